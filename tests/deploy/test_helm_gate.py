"""Where the chart gives Tika the gate, and what it says where it cannot."""

import re
import shutil

import pytest

from support import chart_trial
from support.chart import CHART, Manifests, helm, mounts, notes, refusal, render
from support.project import ROOT

ON = {"enabled": True}
BEHIND_THE_GATE = ["-h", "127.0.0.1", "-p", "19998"]
TCP_PROBES = {name: {"scheme": "TCP"} for name in ("livenessProbe", "readinessProbe")}

OBSTACLES = {
    "https-probe": {"livenessProbe": {"scheme": "HTTPS"}},
    "tls-config": {"config": {"inline": '{"server": {"tlsConfig": {"active": true}}}'}},
    "tls-variable": {"extraEnv": [{"name": "TIKA_SERVER_SETTING_TLS_CONFIG", "value": "{}"}]},
    "metrics-port": {"config": {"inline": '{"server": {"metricsPort": 9404}}'}},
    "command": {"command": ["/start"]},
    "port": {"extraArgs": ["-p", "9998"]},
    "sizer-option": {"sizer": {"extraArgs": ["--gate=false"]}},
    "sizer-variable": {"sizer": {"extraEnv": [{"name": "TIKA_SIZER_GATE", "value": "false"}]}},
}
DOUBTS = {
    "own-image": {"image": {"repository": "example/own"}},
    "extra-port": {"extraPorts": [{"name": "more", "containerPort": 9404}]},
    "probed-port": {"readinessProbe": {"httpGet": {"port": 8080}}},
    "unseen-config": {"config": {"existingSecret": "mine"}, **TCP_PROBES},
    "little-memory": {"sizer": {"resources": {"limits": {"memory": "32Mi"}}}},
    "little-cpu": {"sizer": {"resources": {"limits": {"cpu": "100m"}}}},
}


def is_gated(chart):
    """Half a gate would leave nothing, or two programs, on Tika's port."""
    listens = any(option.startswith("--gate-address") for option in chart.sizer_arguments)
    assert (
        listens == (chart.tika.get("command", [])[-4:] == BEHIND_THE_GATE) == ("sizer-tmp" in chart.volumes)
    )
    return listens


@pytest.mark.parametrize("tag", ["4.0.0", "3.3.2.0"])
def test_the_sidecar_takes_tikas_port_and_has_a_disk_for_uploads(tag):
    chart = render(image={"tag": tag}, networkPolicy=ON)
    [port] = chart.tika["ports"]
    assert is_gated(chart) and f"--gate-address=:{port['containerPort']}" in chart.sizer_arguments
    assert chart.by_kind["NetworkPolicy"]["spec"]["ingress"][0]["ports"] == [{"port": port["containerPort"]}]
    assert (mounts(chart.sizer)["sizer-tmp"], chart.volumes["sizer-tmp"]["emptyDir"]) == ("/tmp", {})
    assert "not-gated" not in notes(image={"tag": tag})


def test_the_gate_follows_the_port_of_the_official_charts_values():
    values = {"officialDefaults": True, "tikaConfig": "<properties/>", "service": {"port": 8080}}
    assert "--gate-address=:8080" in render(sizer={"mode": "sidecar"}, **values).sizer_arguments


@pytest.mark.parametrize("tag", ["4.0.0", "3.3.2.0"])
@pytest.mark.parametrize(("gate", "host"), [("default", "127.0.0.1"), (False, "0.0.0.0")])
def test_in_exec_mode_the_sizer_moves_tika_unless_the_gate_is_off(tag, gate, host, tmp_path):
    trial = chart_trial.run(render(image={"tag": tag}, sizer={"mode": "exec", "gate": gate}), tmp_path)
    assert trial.java[trial.java.index("-h") + 1] == host
    assert "not-gated" not in trial.codes


@pytest.mark.parametrize("sizer", [{"gate": False}, {"guard": False}, {"mode": "init"}], ids=str)
def test_turned_off_it_leaves_the_entrypoint_and_says_nothing(sizer):
    chart = render(sizer=sizer)
    assert not is_gated(chart) and "command" not in chart.tika
    assert chart.sizer["resources"]["limits"]["memory"] == "32Mi"
    assert "not-gated" not in notes(sizer=sizer)


@pytest.mark.parametrize("name", OBSTACLES | DOUBTS)
def test_the_notes_say_why_there_is_none_and_only_a_doubt_can_be_overruled(name):
    values = (OBSTACLES | DOUBTS)[name]
    assert not is_gated(render(**values))
    assert re.search(r"notice: not-gated: \w.*\n  fix: [\w-]", notes(**values))
    assert is_gated(render("--set", "sizer.gate=true", **values)) == (name in DOUBTS)


def test_a_plain_http_probe_vouches_for_a_config_that_the_chart_cannot_see():
    assert is_gated(render(config={"existingSecret": "mine"}))


@pytest.mark.parametrize("release", ["87c6625", "0b990fc"])
def test_stored_values_keep_their_small_sidecar_until_it_is_given_room_for_the_gate(release, tmp_path):
    """With --reuse-values, the earlier chart's values take the place of this one's."""
    chart = shutil.copytree(CHART, tmp_path / "chart")
    shutil.copy(ROOT / f"tests/support/data/values-{release}.yaml", chart / "values.yaml")

    def upgraded(**sizer):
        done = helm("template", "--kube-version=1.33.0", "tika", chart=chart, sizer=sizer)
        assert done.returncode == 0, done.stderr
        return Manifests(done.stdout)

    assert not is_gated(upgraded())
    assert is_gated(upgraded(resources=render().sizer["resources"]))


@pytest.mark.parametrize("mode", ["sidecar", "exec"])
def test_the_autoscaler_can_follow_the_waiting_requests_of_a_gate(mode):
    autoscaling = ON | {"targetWaitingRequests": 2, "targetCPUUtilizationPercentage": 0}
    chart = render(autoscaling=autoscaling, metrics=ON, sizer={"mode": mode})
    [metric] = chart.by_kind["HorizontalPodAutoscaler"]["spec"]["metrics"]
    assert metric["pods"] == {
        "metric": {"name": "tika_sizer_requests_waiting"},
        "target": {"type": "AverageValue", "averageValue": "2"},
    }
    for values in ({"sizer": {"mode": mode}}, {"sizer": {"mode": mode, "gate": False}, "metrics": ON}):
        assert "needs metrics.enabled and the gate" in refusal(autoscaling=autoscaling, **values)
