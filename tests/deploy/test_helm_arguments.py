"""The real sizer, run with the arguments that the chart renders."""

import json
from itertools import pairwise

import pytest

from support import chart_trial
from support.chart import MODES, render
from support.manual import namespaces
from support.project import GIB

each_mode = pytest.mark.parametrize("mode", MODES)


@each_mode
def test_the_defaults_give_a_plan_with_no_warning(mode, tmp_path):
    trial = chart_trial.run(render(sizer={"mode": mode}), tmp_path)
    assert (trial.plan["cpu"]["millicores"], trial.plan["memory"]["bytes"]) == (4000, 4 * GIB)
    assert {"tika-config.json", "parent.args"} <= trial.files.keys()
    assert "pipes-cpu-sizing" in trial.log
    assert "warning" not in trial.log


@pytest.mark.parametrize(
    ("sizer", "guarded", "elastic"),
    [
        ({}, True, True),
        ({"resources": {"limits": {"cpu": "250m"}}}, True, False),
        ({"mode": "exec"}, True, True),
        ({"mode": "exec", "extraArgs": ["--fixed-heaps"]}, True, False),
        ({"mode": "exec", "guard": False}, False, False),
        ({"mode": "init"}, False, False),
    ],
)
def test_the_guard_and_the_heaps_follow_the_values(sizer, guarded, elastic, tmp_path):
    chart = render(sizer=sizer, resources={"limits": {"cpu": 8}, "requests": {"memory": "2Gi"}})
    trial = chart_trial.run(chart, tmp_path)
    assert ("guard" in trial.plan, trial.is_elastic) == (guarded, elastic)
    assert ("request-below-limit" in trial.codes) == elastic


@each_mode
def test_no_cpu_limit_gives_exactly_that_warning(mode, tmp_path):
    trial = chart_trial.run(render(sizer={"mode": mode}, resources={"limits": {"cpu": None}}), tmp_path)
    assert "warning: no-cpu-limit:" in trial.log
    assert "limit-unconfirmed" not in trial.codes


@each_mode
def test_a_limit_as_large_as_the_node_is_believed(mode, tmp_path):
    resources = {"limits": {"cpu": chart_trial.NODE_CPUS, "memory": "250Gi"}, "requests": {"cpu": "500m"}}
    trial = chart_trial.run(render(sizer={"mode": mode}, resources=resources), tmp_path)
    assert trial.plan["cpu"]["cores"] == chart_trial.NODE_CPUS
    assert not {"no-cpu-limit", "limit-unconfirmed"} & trial.codes


@each_mode
def test_the_config_the_tag_and_extra_options_reach_the_plan(mode, tmp_path):
    chart = render(
        sizer={"mode": mode, "extraArgs": ["--num-clients", "2"]},
        image={"tag": "4.1.0-1-full"},
        config={"inline": '{"pipes": {"socketTimeoutMillis": 5}} // mine'},
    )
    trial = chart_trial.run(chart, tmp_path)
    assert json.loads(trial.files["tika-config.json"])["pipes"]["socketTimeoutMillis"] == 5
    assert trial.plan["numClients"] == 2
    assert trial.plan["externalBytes"] > 0


@each_mode
def test_tika_3_gets_a_heap_and_no_config(mode, tmp_path):
    chart = render(sizer={"mode": mode}, image={"tag": "3.3.0.0-full"}, config={"inline": "<properties/>"})
    trial = chart_trial.run(chart, tmp_path)
    assert "-Xmx" in trial.files["parent.args"]
    assert "tika-config.json" not in trial.files


@pytest.mark.parametrize("guard", [True, False])
@pytest.mark.parametrize("tag", ["4.1.0-1", "3.3.0.0"])
@pytest.mark.parametrize("own_script", [False, True], ids=["stock", "a script with a branch"])
def test_exec_mode_hands_java_the_files(own_script, tag, guard, tmp_path):
    script = ["/bin/sh", "-c", 'if true; then exec java -jar tika-server.jar "$@"; fi', "sh"]
    values = {"command": script} if own_script else {}
    trial = chart_trial.run(
        render(sizer={"mode": "exec", "guard": guard}, image={"tag": tag}, **values), tmp_path
    )
    out = tmp_path / "run/tika-sizer/out"
    assert trial.java.count(f"@{out}/parent.args") == 1
    configs = [value for option, value in pairwise(trial.java) if option == "-c"]
    assert configs == ([f"{out}/tika-config.json"] if tag.startswith("4") else [])
    assert "warning" not in trial.log


@each_mode
@pytest.mark.parametrize("permissions", [0o777, 0o2777, 0o1777, 0o3777], ids=oct)
def test_an_empty_dir_that_is_open_to_every_user_is_taken_as_it_is(mode, permissions, tmp_path):
    out = tmp_path / "run/tika-sizer/out"
    out.mkdir(parents=True)
    out.chmod(permissions)
    mounted = [*namespaces("--mount"), "/bin/sh", "-ec", '/bin/mount --bind "$0" "$0"; exec "$@"', out]
    assert chart_trial.run(render(sizer={"mode": mode}), tmp_path, wrapper=mounted).plan["fits"]
    assert out.stat().st_mode & 0o7777 == permissions


def test_recycling_is_accepted(tmp_path):
    trial = chart_trial.run(render(sizer={"recycleForks": True, "recycleGraceSeconds": 45}), tmp_path)
    assert trial.plan["fits"]


@pytest.mark.parametrize("mode", ["sidecar", "init"])
def test_an_api_out_of_reach_does_not_hold_tika_back(mode, tmp_path):
    trial = chart_trial.run(render(sizer={"mode": mode, "kubernetesApi": True}), tmp_path)
    assert "KUBERNETES_SERVICE_HOST" in trial.log
    assert trial.plan["cpu"]["millicores"] == 4000
