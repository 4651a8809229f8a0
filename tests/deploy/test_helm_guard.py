"""When the chart turns the guard on, when it gives elastic heaps, and how a lost guard shows."""

import re
import shutil

import pytest

from support.chart import CHART, MODES, Manifests, helm, notes, render
from support.project import ROOT

ELASTIC, FIXED, UNGUARDED = ["--guard"], ["--guard", "--fixed-heaps"], []
STARVED = {"resources": {"requests": {"cpu": "10m"}, "limits": {"cpu": "250m"}}}
VERSION_CHECK = {"path": "/version", "port": "http"}


def guard_options(chart):
    return [option for option in chart.sizer_arguments if option in FIXED]


@pytest.mark.parametrize(("mode", "options"), [("sidecar", ELASTIC), ("exec", ELASTIC), ("init", UNGUARDED)])
@pytest.mark.parametrize("value", [{}, {"guard": True}, {"guard": None}], ids=["default", "on", "left-out"])
def test_the_guard_is_on_wherever_the_sizer_keeps_running(mode, options, value):
    assert guard_options(render(sizer={"mode": mode} | value)) == options


@pytest.mark.parametrize("mode", MODES)
def test_with_the_guard_off_nothing_of_it_is_rendered(mode):
    chart = render(sizer={"mode": mode, "guard": False}, resources={"requests": {"memory": "1Gi"}})
    assert guard_options(chart) == UNGUARDED
    assert "livenessProbe" not in chart.sizer
    assert chart.tika["livenessProbe"]["httpGet"] == VERSION_CHECK
    assert "memory_request" not in chart.downward_files


@pytest.mark.parametrize(
    ("sizer", "cpu_request", "cpu_limit"),
    [
        ({}, "250m", "1"),
        ({"guard": False}, "10m", "250m"),
        ({"mode": "exec"}, "10m", "250m"),
        ({"mode": "init"}, "10m", "250m"),
        ({"resources": {"limits": {"cpu": "100m"}}}, "10m", "100m"),
    ],
)
def test_only_a_sidecar_that_guards_asks_for_more_cpu_and_never_past_its_limit(sizer, cpu_request, cpu_limit):
    resources = render(sizer=sizer).sizer["resources"]
    assert (resources["requests"]["cpu"], resources["limits"]["cpu"]) == (cpu_request, cpu_limit)


@pytest.mark.parametrize("release", ["87c6625", "0b990fc"])
@pytest.mark.parametrize("mode", MODES)
def test_the_stored_values_of_a_released_chart_upgrade(release, mode, tmp_path):
    """With --reuse-values, the earlier chart's values take the place of this one's."""
    chart = shutil.copytree(CHART, tmp_path / "chart")
    shutil.copy(ROOT / f"tests/support/data/values-{release}.yaml", chart / "values.yaml")
    options = ["template", "--kube-version=1.33.0", "--set", f"sizer.mode={mode}"]
    done = helm(*options, "tika", chart=chart)
    assert done.returncode == 0, done.stderr
    upgraded = Manifests(done.stdout)
    assert upgraded.sizer["resources"]["limits"]["cpu"] == "250m"
    assert guard_options(upgraded) == {"sidecar": FIXED, "exec": ELASTIC, "init": UNGUARDED}[mode]


@pytest.mark.parametrize(
    ("cpu_request", "cpu_limit", "options"),
    [
        ("250m", None, ELASTIC),
        (0.25, None, ELASTIC),
        ("0.25", None, ELASTIC),
        ("250m", 1, ELASTIC),
        (None, "1500m", ELASTIC),
        ("249m", None, FIXED),
        ("100000u", None, FIXED),
        (None, None, FIXED),
        (0, 2, FIXED),
        ("250m", "250m", FIXED),
        ("500m", 0.999, FIXED),
    ],
)
def test_a_sidecar_that_is_short_of_cpu_keeps_the_heaps_fixed(cpu_request, cpu_limit, options):
    resources = {"requests": {"cpu": cpu_request}, "limits": {"cpu": cpu_limit}}
    assert guard_options(render(sizer={"resources": resources})) == options


@pytest.mark.parametrize("resources", [None, {"requests": None, "limits": None}])
def test_a_sidecar_with_no_resources_keeps_the_heaps_fixed(resources):
    assert guard_options(render(sizer={"resources": resources})) == FIXED


def test_the_notes_give_the_values_that_lift_fixed_heaps():
    [values] = re.findall(r"elastic heaps: --set (\S+)", notes(sizer=STARVED))
    assert guard_options(render("--set", values, sizer=STARVED)) == ELASTIC
    assert "fixed heaps" not in notes()


def test_each_install_command_in_the_manual_gives_elastic_heaps():
    pages = "".join(page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    commands = re.findall(r"(?m)^ *helm install .*", pages.replace("\\\n", ""))
    assert commands
    for command in commands:
        options = [f"--set={values}" for values in re.findall(r"--set (\S+)", command)]
        assert guard_options(render(*options)) == ELASTIC, command


@pytest.mark.parametrize("mode", ["sidecar", "exec"])
def test_a_memory_request_is_projected_for_the_guard(mode):
    chart = render(sizer={"mode": mode}, resources={"requests": {"memory": "1Gi"}})
    assert chart.downward_files["memory_request"]["resource"] == "requests.memory"


def test_a_lost_guard_restarts_the_sidecar_and_not_tika():
    chart = render()
    assert chart.sizer["livenessProbe"]["exec"] == chart.sizer["startupProbe"]["exec"]
    assert chart.tika["livenessProbe"]["httpGet"] == VERSION_CHECK


def test_a_sidecar_that_hangs_is_not_given_the_time_that_tika_has_to_drain():
    assert render().sizer["livenessProbe"]["terminationGracePeriodSeconds"] == 5


@pytest.mark.parametrize("scheme", [{}, {"scheme": "HTTPS"}, {"httpGet": {"scheme": "HTTPS"}}])
def test_in_exec_mode_the_liveness_probe_is_health(scheme):
    chart = render(sizer={"mode": "exec"}, livenessProbe={"periodSeconds": 7} | scheme)
    probe = chart.tika["livenessProbe"]
    program, *arguments = probe.pop("exec")["command"]
    assert probe == {"periodSeconds": 7, "timeoutSeconds": 10, "failureThreshold": 6}
    assert program == chart.tika["command"][0]
    assert arguments == ["health", "--output-dir=/run/tika-sizer/out", "--tika-port=9998"]


@pytest.mark.parametrize(
    "values",
    [
        {"livenessProbe": {"httpGet": {"path": "/status"}}},
        {"livenessProbe": {"httpGet": None, "tcpSocket": {"port": "http"}}},
        {"livenessProbe": None},
        {"command": ["start-tika"]},
    ],
)
def test_in_exec_mode_a_users_probe_or_image_is_left_alone_and_the_notes_say_so(values):
    guarded, unguarded = (render(sizer={"mode": "exec", "guard": on}, **values) for on in (True, False))
    assert guarded.tika.get("livenessProbe") == unguarded.tika.get("livenessProbe")
    assert "tika-sizer-static health" in notes(sizer={"mode": "exec"}, **values)
