"""check and suggest. tests/tika holds the model of check to the real server."""

import pytest
import yaml

from support.fakes import TIKA_COMMAND, put
from support.mock_server import MockServer, answer, certificate, drip, flood, hang
from support.project import GIB, MIB
from support.sizer import codes, finding, plan, refusal, run

ROOMY = {"pipes": {"numClients": 3, "forkedJvmArgs": ["-Xmx1g"]}}
STATED = ("--cpus", 8, "--memory", "12Gi")


def check(*options, **settings):
    return plan(*options, command="check", **{"status": None} | settings)


def sizes(result):
    fork = result["perFork"]
    return (
        result["forks"],
        fork["activeProcessorCount"],
        fork["heapBytes"] // MIB,
        result["parent"]["heapBytes"] // MIB,
    )


@pytest.mark.parametrize(
    ("cpus", "memory", "version", "pipes", "expected"),
    [
        (2, "2000Mi", "latest", {}, (1, 2, 1200, 500)),
        (4, "4Gi", "4", {}, (1, 2, 2457, 1024)),
        (8, "4Gi", "4.1.0-1-full", {}, (3, 2, 1024, 1024)),
        (16, "12Gi", "4.2", {}, (4, 3, 2211, 3072)),
        (32, "64Gi", "apache/tika:4.1.0@sha256:00", {}, (4, 7, 11796, 16384)),
        (16, "16Gi", "4.1.0", {"numClients": 8}, (8, 2, 1474, 4096)),
        (16, "16Gi", "4.0.0-full", {"numClients": 8}, (8, 16, 1474, 4096)),
        (8, "16Gi", "4.0.0", {"numClients": 1}, (1, 6, 9830, 4096)),
        (8, "16Gi", "4.0.0-alpha-1", {"numClients": 1}, (1, 8, 4096, 4096)),
        (4, "16Gi", "4.0.0-beta-1", {}, (4, 4, 4096, 4096)),
        (8, "16Gi", "4.1", {"useSharedServer": True}, (1, 8, 4096, 4096)),
        (8, "16Gi", "4.1", {"forkedJvmArgs": ["-XX:MaxRAMPercentage=10"]}, (3, 2, 1638, 4096)),
    ],
)
def test_each_version_is_modelled(config, cpus, memory, version, pipes, expected):
    options = ("--cpus", cpus, "--memory", memory, *config({"pipes": pipes}))
    result = check(*options, "--tika-version", version)
    assert sizes(result) == expected
    assert result["sized"] == plan(*options, "--tika-version", version)


def test_tika_3_has_one_child_with_the_jvms_default_heap():
    options = ("--cpus", 2, "--memory", "2000Mi", "--tika-version", "3.3.0.0-full")
    assert sizes(check(*options, status=0))[:3] == (1, 2, 500)
    assert sizes(check(*options, env={"JAVA_TOOL_OPTIONS": "-Xmx1g"}, status=0))[:3] == (1, 2, 1024)


def test_each_of_two_pools_sizes_itself_as_if_alone(config):
    result = check(*STATED, *config({"server": {"allowPipes": True}}), status=3)
    assert sizes(result) == (6, 2, 3072, 3072)
    assert codes(result) == ["does-not-fit", "heap-overcommit", "over-provisioned"]


def test_without_limits_tika_sizes_for_the_node(machine):
    result = check(*machine.options, status=3)
    assert sizes(result)[:2] == (4, 15)
    assert "sized for 64" in finding(result, "no-cpu-limit")["message"]


@pytest.mark.parametrize(
    ("variable", "heap_of_config"),
    [("JAVA_TOOL_OPTIONS", 1024), ("JDK_JAVA_OPTIONS", 1024), ("_JAVA_OPTIONS", 5120)],
)
def test_an_inherited_heap_beats_the_percentage_and_only_one_beats_the_config(
    config, variable, heap_of_config
):
    env = {variable: "-Xmx5g"}
    assert sizes(check(*STATED, env=env, status=3)) == (3, 2, 5120, 5120)
    result = check(*STATED, *config(ROOMY), env=env, status=3)
    assert sizes(result)[2] == heap_of_config
    assert variable in finding(result, "inherited-jvm-options")["message"]


def test_a_config_that_fits_passes_and_the_report_shows_both_plans(config):
    lines = [
        line.split()
        for line in run("check", *STATED, *config(ROOMY), "--override-config").stdout.splitlines()
    ]
    assert ["unaided", "fixed", "heaps"] in lines
    assert ["heap", "for", "each", "1024", "MiB", "2730", "MiB"] in lines


class TestRunning:
    @pytest.fixture
    def options(self, machine, config, tmp_path):
        machine.tika.set(8, 12288)
        command = (
            "java",
            "-Xmx1g",
            "-Djava.io.tmpdir=/proc",
            *TIKA_COMMAND[1:],
            "--config",
            config(ROOMY)[1],
        )
        machine.start(7, command, env={"PATH": f"/none:{tmp_path}", "TIKA_VERSION": "4.0.0"})
        machine.start_fork(10, ["-Xmx1g", "-XX:ActiveProcessorCount=2"], parent=7)
        return *machine.options, "--pid", "auto"

    def test_it_takes_config_version_and_sizes_from_the_process(self, options):
        result = check(*options, status=0)
        assert (sizes(result), result["tikaVersion"]) == ((3, 2, 1024, 1024), "4.0")
        assert [(fork["pid"], fork["heapBytes"]) for fork in result["running"]["forks"]] == [(10, GIB)]
        assert "fork   10" in run("check", *options).stdout

    def test_it_reports_throttling_kills_and_ocr_threads(self, machine, options, tmp_path):
        put(machine.tika.path / "cpu.stat", "usage_usec 1\nnr_periods 1000\nnr_throttled 400\n")
        put(machine.tika.path / "memory.events", "oom 9\noom_kill 2\noom_group_kill 0\n")
        put(machine.tika.path / "memory.current", f"{GIB}\n")
        (tmp_path / "tesseract").touch(0o755)
        result = check(*options, status=3)
        assert codes(result) == ["cpu-throttled", "oom-killed", "ocr-threads-unlimited"]
        assert "40% of 1000" in finding(result, "cpu-throttled")["message"]
        assert (result["running"]["oomKills"], result["running"]["memoryBytes"]) == (2, GIB)

    def test_a_process_that_is_no_jvm_is_refused(self, machine):
        machine.start(7, ("sleep", "9"))
        assert "--pid 7: not a Java process" in refusal("check", *machine.options, "--pid", 7)

    def test_busy_forks_that_use_no_cpu_are_waiting(self, options):
        with MockServer() as server:
            server.routes["GET", "/metrics"] = answer(200, metrics(busy=3, idle=0))
            assert codes(check(*options, "--metrics-url", f"{server.url}/metrics")) == ["forks-waiting"]


def metrics(busy=0, idle=3, rejected=0, heap_used=1e8, **restarts):
    """Stands in for the metrics port of Tika 4.1, with the meters that its documentation lists."""
    lines = [
        '# HELP tika_pipes_workers {state="busy"} 9',
        f'tika_pipes_workers{{pool="sync",state="busy"}} {busy}.0',
        f'tika_pipes_workers{{pool="sync",state="idle",}} {idle}.0',
        f'tika_server_rejected_total{{reason="busy_429"}} {rejected}.0',
        'tika_server_rejected_total{reason="payload_413"} 5.0',
        f'jvm_memory_used_bytes{{area="heap",id="G1 Old Gen"}} {heap_used:E}',
        'jvm_memory_max_bytes{area="heap",id="G1 Old Gen"} 1.073741824E9',
        'jvm_memory_max_bytes{area="heap",id="G1 Eden Space"} -1.0',
        'jvm_memory_max_bytes{area="nonheap",id="Metaspace"} 9.0E9',
    ]
    for reason, count in ({"idle": 50} | restarts).items():
        lines += [
            f'tika_pipes_worker_restarts_total{{pool="{pool}",reason="{reason}"}} {count}' for pool in "ab"
        ]
    return "\n".join(lines)


class TestServer:
    @pytest.fixture
    def server(self):
        with MockServer() as server:
            server.routes["GET", "/version"] = answer(200, "Apache Tika 4.0.0")
            yield server

    @pytest.mark.parametrize(
        ("meters", "expected"),
        [
            ({}, []),
            ({"busy": 3, "idle": 0}, []),
            ({"busy": 3, "idle": 0, "rejected": 6}, ["pool-saturated"]),
            ({"rejected": 6}, ["requests-rejected"]),
            ({"oom": 2}, ["fork-oom-restarts"]),
            ({"timeout": 1, "crash": 1}, ["fork-timeout-restarts", "fork-crash-restarts"]),
            ({"heap_used": 1e9}, ["parent-heap-high"]),
        ],
    )
    def test_metrics_at_the_configs_port_become_advice(self, server, config, meters, expected):
        with MockServer() as port:
            port.routes["GET", "/metrics"] = answer(200, metrics(**meters))
            options = config(ROOMY | {"server": {"metricsPort": port.port}})
            result = check(*STATED, *options, "--tika-url", server.url + "/")
        assert (codes(result), result["tikaVersion"]) == (expected, "4.0")
        assert result["metrics"]["restarts"]["oom"] == 2 * meters.get("oom", 0)

    def test_a_server_without_a_metrics_port_is_no_fault(self, server, config):
        assert "none read" in run("check", *STATED, *config(ROOMY), "--tika-url", server.url).stdout

    @pytest.mark.parametrize(
        ("behaviour", "cause"),
        [
            (hang, "Timeout"),
            (drip, "Timeout"),
            (flood, "larger than 2 MiB"),
            (answer(200, "<html>"), "does not name Apache Tika"),
            *[(answer(status, Location="/moved"), f"HTTP {status}") for status in (302, 401, 403, 429, 500)],
        ],
    )
    def test_a_bad_answer_is_a_finding_beside_the_verdict(self, server, config, behaviour, cause):
        server.routes["GET", "/version"] = behaviour
        url = server.url.replace("//", "//user:hunter2@")
        text = run("check", *STATED, *config(ROOMY), "--tika-url", url, status=3).stdout
        assert "warning: tika-unreachable" in text
        assert cause in text
        assert "hunter2" not in text
        assert [request.path for request in server.requests] == ["/version"]

    def test_an_unknown_certificate_is_refused(self, tmp_path):
        with MockServer(tls=certificate(tmp_path, "stranger")) as server:
            result = check(*STATED, "--tika-url", server.url)
        assert "certificate" in finding(result, "tika-unreachable")["message"]


class TestSuggest:
    @pytest.mark.parametrize(
        "extra", [(), ("--ocr",), ("--pools", 2), ("--cpus-per-fork", 3), ("--tika-version", 3)]
    )
    @pytest.mark.parametrize(("clients", "heap_mib"), [(1, 2048), (4, 2048), (15, 3072)])
    def test_plan_on_the_suggested_limits_gives_that_plan_back(self, clients, heap_mib, extra):
        suggested = plan("--num-clients", clients, "--heap", f"{heap_mib}Mi", *extra, command="suggest")
        assert (suggested["numClients"], suggested["perFork"]["heapBytes"]) == (clients, heap_mib * MIB)
        fixed = ("--num-clients", clients) if "--tika-version" in extra else ()
        again = plan(
            "--cpus", suggested["cpu"]["cores"], "--memory", suggested["memory"]["bytes"], *extra, *fixed
        )
        assert again | {"cpu": 0, "memory": 0} == suggested | {"cpu": 0, "memory": 0}

    def test_a_heap_under_the_default_minimum_comes_with_the_setting_that_allows_it(self):
        suggested = plan("--num-clients", 3, "--heap", "512Mi", command="suggest")
        assert "--min-heap 512Mi" in finding(suggested, "setting-needed")["fix"]
        again = plan("--cpus", 8, "--memory", suggested["memory"]["bytes"], "--min-heap", "512Mi")
        assert (again["numClients"], again["perFork"]["heapBytes"]) == (3, 512 * MIB)

    def test_the_settings_can_be_pasted(self):
        text = run("suggest", "--num-clients", 4, "--heap", "2Gi").stdout
        kubernetes, systemd, compose = [block.split("\n", 1)[1] for block in text.split("\n# ")[1:]]
        amounts = {"cpu": "10", "memory": "12Gi"}
        assert yaml.safe_load(kubernetes) == {"resources": {"requests": amounts, "limits": amounts}}
        assert systemd.split() == ["CPUQuota=1000%", "MemoryMax=12288M"]
        assert yaml.safe_load(compose) == {"cpus": 10, "mem_limit": "12288m"}

    def test_what_no_limit_can_give_is_refused(self, config):
        assert "--max-heap" in refusal("suggest", "--num-clients", 1, "--heap", "40Gi")
        assert "--heap" in refusal("suggest", "--num-clients", 1, "--heap", "100Mi")
        assert "--override-config" in refusal("suggest", "--num-clients", 1, "--heap", "1Gi", *config(ROOMY))
