"""Who can reach Tika, and what Tika can reach."""

import re
import shutil

import pytest
import yaml

from support.chart import CHART, Manifests, helm, notes, refusal, render
from support.project import ROOT

ON = {"enabled": True}
CLIENTS = {"podSelector": {"matchLabels": {"tika-client": "true"}}}
CONTROLLER = {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "ingress-nginx"}}}
OFFICE = {"ipBlock": {"cidr": "192.0.2.0/24", "except": ["192.0.2.0/28"]}}
DNS = {"to": [{"namespaceSelector": {}, "podSelector": {}}], "ports": [{"port": 53, "protocol": "UDP"}]}


def policy(**values):
    return render(**values).by_kind["NetworkPolicy"]["spec"]


def test_peers_join_the_labelled_clients_on_tikas_ports_and_not_on_the_metrics():
    rules = ON | {"from": [CONTROLLER, OFFICE], "metricsFrom": [{"podSelector": {}}]}
    assert policy(networkPolicy=rules, metrics=ON)["ingress"] == [
        {"ports": [{"port": 9998}], "from": [CLIENTS, CONTROLLER, OFFICE]},
        {"ports": [{"port": 9464}], "from": [{"podSelector": {}}]},
    ]


@pytest.mark.parametrize(
    ("given", "egress"),
    [({}, [{}]), ({"egress": None}, [{}]), ({"egress": []}, []), ({"egress": [DNS]}, [DNS])],
)
def test_egress_is_open_until_it_is_given_and_an_empty_list_closes_it(given, egress):
    spec = policy(networkPolicy=ON | given)
    assert (spec["egress"], spec["policyTypes"]) == (egress, ["Ingress", "Egress"])


def test_the_manuals_example_admits_the_controller_and_closes_egress():
    [example] = re.findall(r"(?s)```yaml\n(networkPolicy:.*?)```", (ROOT / "docs/kubernetes.md").read_text())
    spec = policy(**yaml.safe_load(example))
    assert (spec["ingress"][0]["from"], spec["egress"]) == ([CLIENTS, CONTROLLER], [])


@pytest.mark.parametrize("release", ["87c6625", "0b990fc"])
@pytest.mark.parametrize(("given", "egress"), [({}, [{}]), ({"egress": []}, [])])
def test_stored_values_keep_their_open_egress_and_can_close_it(release, given, egress, tmp_path):
    """With --reuse-values, the earlier chart's values take the place of this one's."""
    chart = shutil.copytree(CHART, tmp_path / "chart")
    shutil.copy(ROOT / f"tests/support/data/values-{release}.yaml", chart / "values.yaml")
    done = helm("template", "--kube-version=1.33.0", "tika", chart=chart, networkPolicy=ON | given)
    assert done.returncode == 0, done.stderr
    spec = Manifests(done.stdout).by_kind["NetworkPolicy"]["spec"]
    assert (spec["ingress"][0]["from"], spec["egress"]) == ([CLIENTS], egress)


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({"allowExternal": True, "from": [CONTROLLER]}, "would keep nobody out"),
        ({"from": [{"namespaceSelector": {"name": "ingress-nginx"}}]}, "namespaceSelector"),
        ({"from": [{"from": [CONTROLLER]}]}, "from"),
        ({"egress": [OFFICE]}, "ipBlock"),
        ({"egress": [{"ports": [{"number": 53}]}]}, "number"),
    ],
)
def test_a_rule_that_would_allow_more_than_it_says_is_refused(given, named):
    assert named in refusal(networkPolicy=ON | given)


@pytest.mark.parametrize("exposed", [{"ingress": ON}, {"service": {"type": "LoadBalancer"}}])
@pytest.mark.parametrize(
    ("given", "warns"), [({}, True), ({"from": [CONTROLLER]}, False), ({"allowExternal": True}, False)]
)
def test_the_notes_warn_when_the_policy_blocks_the_way_in(exposed, given, warns):
    assert ("to networkPolicy.from" in notes(networkPolicy=ON | given, **exposed)) == warns


@pytest.mark.parametrize("given", [{}, {"from": [CONTROLLER]}, {"egress": []}, {"metricsFrom": [CONTROLLER]}])
def test_the_notes_warn_of_rules_in_a_policy_that_is_off(given):
    assert ("networkPolicy.enabled=true" in notes(networkPolicy=given)) == bool(given)


@pytest.mark.parametrize("given", [{}, {"egress": [DNS]}])
def test_the_notes_say_that_the_api_client_needs_egress(given):
    text = notes(networkPolicy=ON | given, sizer={"kubernetesApi": True})
    assert ("allows the API server" in text) == bool(given)
