"""Draining, monitoring, scaling, and the values that pass through."""

import json
import subprocess

import pytest
import yaml

from support.chart import CHART, MODES, assert_restricted, assert_wired, by_name, mounts, notes, render
from support.project import BUILD

ON = {"enabled": True}
DIGEST = f"sha256:{'a' * 64}"
LOCKED = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}, "runAsNonRoot": True}
VARIABLE = {"name": "TIKA_SIZER_MIN_HEAP", "value": "512Mi"}
EVERYTHING = {
    "image": {"digest": DIGEST},
    "metrics": ON | {"podMonitor": ON | {"labels": {"release": "x"}}, "rules": ON, "dashboard": ON},
    "autoscaling": ON
    | {"targetBusyForks": 0.7, "behavior": {"scaleDown": {"stabilizationWindowSeconds": 60}}},
    "podDisruptionBudget": ON,
    "ingress": ON,
    "networkPolicy": ON | {"metricsFrom": [{"namespaceSelector": {}}]},
    "serviceAccount": {"annotations": {"role": "reader"}},
    "automountServiceAccountToken": True,
    "additionalConfigs": {"a.txt": "a"},
    "envFrom": [{"secretRef": {"name": "mine"}}],
    "extraPorts": [{"name": "tika-metrics", "containerPort": 9404}],
    "service": {"extraPorts": [{"name": "tika-metrics", "port": 9404}], "annotations": {"a": "b"}},
    "extraContainers": [{"name": "proxy", "image": "proxy", "securityContext": LOCKED}],
    "extraInitContainers": [{"name": "jars", "image": "jars", "securityContext": LOCKED}],
    "lifecycle": {"postStart": {"exec": {"command": ["true"]}}},
    "priorityClassName": "high",
    "resizePolicy": [{"resourceName": "cpu", "restartPolicy": "NotRequired"}],
    "tmpSizeLimit": "10Gi",
}

each_mode = pytest.mark.parametrize("mode", MODES)


@each_mode
def test_tika_drains_within_its_grace_period(mode):
    chart = render(sizer={"mode": mode}, drain={"delaySeconds": 0, "timeoutSeconds": 3_000_000})
    hook = chart.tika["lifecycle"]["preStop"]["exec"]["command"]
    assert hook[1:] == ["drain", "--tika-port=9998", "--delay=0", "--timeout=3000000"]
    assert chart.pod["terminationGracePeriodSeconds"] == 3_000_015
    assert chart.by_kind["Deployment"]["spec"]["strategy"]["rollingUpdate"]["maxUnavailable"] == 0


@each_mode
def test_the_sizers_container_leaves_the_program_that_the_hook_runs(mode, tmp_path):
    chart = render(sizer={"mode": mode})
    volume = mounts(chart.sizer)["sizer-bin"]
    assert mounts(chart.tika)["sizer-bin"] == volume

    def run(words):
        words = [word.replace(volume, str(tmp_path)) for word in words]
        return subprocess.check_output(words, env={"PATH": str(BUILD)}, text=True)

    assert ("tika-sizer" in run(chart.sizer["command"] + ["--version"] * (mode != "exec"))) == (
        mode != "exec"
    )
    assert "--timeout" in run([*chart.tika["lifecycle"]["preStop"]["exec"]["command"], "--help"])


def test_without_the_drain_nothing_of_it_is_rendered():
    chart = render(drain={"enabled": False})
    assert "sizer-bin" not in json.dumps(chart.pod)
    assert "lifecycle" not in chart.tika and "terminationGracePeriodSeconds" not in chart.pod


def test_a_users_hook_grace_period_and_strategy_stand_and_the_notes_tell_the_cost():
    hook = {"preStop": {"sleep": {"seconds": 5}}}
    chart = render(lifecycle=hook, terminationGracePeriodSeconds=20, strategy={"type": "Recreate"})
    assert (chart.tika["lifecycle"], chart.pod["terminationGracePeriodSeconds"]) == (hook, 20)
    assert chart.by_kind["Deployment"]["spec"]["strategy"] == {"type": "Recreate"}
    assert "replaces the chart's hook" in notes(lifecycle=hook)
    assert "set it to 320" in notes(terminationGracePeriodSeconds=20)


@pytest.mark.parametrize("official", [False, True])
@pytest.mark.parametrize("mode", ["sidecar", "exec"])
def test_every_option_at_once(mode, official):
    sizer = {
        "mode": mode,
        "extraEnv": [VARIABLE],
        "image": {"digest": DIGEST},
        "kubernetesApi": mode != "exec",
    }
    chart = render(**EVERYTHING, sizer=sizer, officialDefaults=official)
    assert_restricted(chart.pod)
    assert_wired(chart)
    assert chart.tika["image"].endswith(f"@{DIGEST}") and chart.sizer["image"].endswith(f"@{DIGEST}")
    assert VARIABLE in chart.sizing_container["env"]
    assert chart.other_containers[-1:] == EVERYTHING["extraContainers"]
    assert chart.other_init_containers == EVERYTHING["extraInitContainers"]
    assert chart.tika["envFrom"] == EVERYTHING["envFrom"]
    assert chart.tika["lifecycle"].keys() == {"postStart", "preStop"}
    assert [each["resourceName"] for each in chart.tika["resizePolicy"]] == ["cpu"] + ["memory"] * (
        mode == "exec"
    )
    assert (
        by_name(chart.tika["ports"]).keys() - {"metrics"}
        == by_name(chart.by_kind["Service"]["spec"]["ports"]).keys()
    )
    assert chart.volumes["tika-tmp"]["emptyDir"] == {"sizeLimit": "10Gi"}
    assert (chart.pod["priorityClassName"], chart.pod["automountServiceAccountToken"]) == ("high", True)
    assert chart.by_kind["ServiceAccount"]["metadata"]["annotations"] == {"role": "reader"}


def test_monitoring_reaches_the_port_and_ships_the_tested_rules_and_dashboard():
    chart = render(**EVERYTHING)
    monitor = chart.by_kind["PodMonitor"]
    assert monitor["metadata"]["labels"]["release"] == "x"
    assert monitor["spec"]["selector"] == chart.by_kind["Deployment"]["spec"]["selector"]
    assert monitor["spec"]["podMetricsEndpoints"][0]["port"] in by_name(chart.sizer["ports"])
    assert {"ports": [{"port": 9464}], "from": [{"namespaceSelector": {}}]} in chart.by_kind["NetworkPolicy"][
        "spec"
    ]["ingress"]
    assert chart.by_kind["PrometheusRule"]["spec"] == yaml.safe_load(
        (CHART / "monitoring/alerts.yaml").read_text()
    )
    [dashboard] = [each for each in chart.objects if "grafana_dashboard" in each["metadata"]["labels"]]
    assert list(dashboard["data"].values()) == [(CHART / "monitoring/dashboard.json").read_text()]


def test_autoscaling_is_on_cpu_and_busy_forks_and_not_on_memory():
    cpu, forks = render(**EVERYTHING).by_kind["HorizontalPodAutoscaler"]["spec"]["metrics"]
    assert cpu["resource"]["name"] == "cpu"
    assert forks["pods"] == {
        "metric": {"name": "tika_sizer_forks", "selector": {"matchLabels": {"state": "busy"}}},
        "target": {"type": "AverageValue", "averageValue": "0.7"},
    }
    assert "autoscaling on memory" not in notes(autoscaling=ON)


@pytest.mark.parametrize(("given", "budget"), [({}, {"maxUnavailable": 1}), ({"minAvailable": "50%"},) * 2])
def test_the_disruption_budget_has_one_bound(given, budget):
    spec = render(podDisruptionBudget=ON | given).by_kind["PodDisruptionBudget"]["spec"]
    assert spec == budget | {"selector": spec["selector"]}
