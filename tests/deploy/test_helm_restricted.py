"""The restricted Pod Security profile, with the values that users bring."""

import re

import pytest

from support.chart import MODES, Manifests, assert_restricted, helm, notes, render
from support.project import ROOT

# As in the values.yaml of apache/tika-helm 3.3.0, which many users copy whole.
OFFICIAL_SECURITY = {
    "podSecurityContext": {},
    "securityContext": {
        "allowPrivilegeEscalation": True,
        "capabilities": {"drop": ["ALL"]},
        "readOnlyRootFilesystem": True,
        "runAsNonRoot": True,
        "runAsUser": 35002,
        "runAsGroup": 35002,
    },
}


def fixes(**values):
    paragraph = notes(**values).partition("To meet it:\n")[2].partition("\n\n")[0]
    return [line.strip() for line in paragraph.splitlines()]


def test_the_manuals_upgrades_make_a_copy_of_the_official_values_restricted():
    page = (ROOT / "docs/moving.md").read_text().replace("\\\n", "").replace('"$REGISTRY/tika-sizer"', "a")
    upgrades = re.findall(r"helm upgrade tika ./helm --reset-then-reuse-values (.*)", page)
    assert len(upgrades) == 2
    for options in upgrades:
        chart = render(*options.split(), **OFFICIAL_SECURITY)
        assert_restricted(chart.pod)
        assert_restricted(chart.by_kind["Pod"]["spec"])


def test_privilege_escalation_that_the_values_ask_for_stands_and_the_notes_give_the_fix():
    done = helm("template", "--kube-version=1.33.0", "tika", officialDefaults=True, **OFFICIAL_SECURITY)
    assert Manifests(done.stdout).tika["securityContext"]["allowPrivilegeEscalation"]
    fix = "set securityContext.allowPrivilegeEscalation=false"
    assert fixes(officialDefaults=True, **OFFICIAL_SECURITY) == [fix]


@pytest.mark.parametrize("official", [False, True])
@pytest.mark.parametrize("mode", MODES)
def test_the_defaults_need_no_fix(mode, official):
    assert "restricted" not in notes(sizer={"mode": mode}, officialDefaults=official)


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"securityContext": {"privileged": True}}, ["privileged=false"]),
        ({"securityContext": {"capabilities": {"drop": ["NET_RAW"]}}}, ["add ALL"]),
        ({"securityContext": {"capabilities": {"add": ["NET_BIND_SERVICE", "KILL"]}}}, ["take KILL out"]),
        ({"securityContext": {"runAsNonRoot": False}}, ["set securityContext.runAsNonRoot=true"]),
        ({"securityContext": {"seccompProfile": {"type": "Unconfined"}}}, ["set securityContext.seccomp"]),
        ({"securityContext": None}, ["allowPrivilegeEscalation", "add ALL"]),
        ({"podSecurityContext": {"runAsUser": 0}}, ["podSecurityContext.runAsUser"]),
        ({"podSecurityContext": None}, ["runAsNonRoot=true", "RuntimeDefault"]),
        ({"extraContainers": [{"name": "a"}]}, ["extraContainers[0]"] * 2),
        ({"extraInitContainers": [{"name": "a"}]}, ["extraInitContainers[0]"] * 2),
        ({"extraPorts": [{"name": "a", "containerPort": 1, "hostPort": 1}]}, ["hostPort"]),
        ({"extraVolumes": [{"name": "a", "nfs": {}}, {"name": "b", "emptyDir": {}}]}, ["nfs volume a"]),
    ],
)
def test_the_notes_name_each_value_that_breaks_the_profile(values, named):
    for name, fix in zip(named, fixes(**values), strict=True):
        assert name in fix
