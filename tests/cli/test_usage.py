"""Options, variables, help and the plan that people read."""

import os
import pty
import subprocess

import pytest

from support.project import GIB, MIB, SIZER, STATIC
from support.sizer import codes, environment, finding, limits, plan, refusal, run

STATED = ("--cpus", 8, "--memory", "12Gi")
COMMANDS = ["plan", "write", "watch", "exec", "ready", "check", "suggest", "install", "completion"]


def test_json_has_the_published_shape():
    overhead = {"overheadBytes": 361 * MIB}
    assert plan(*STATED) == {
        "schema": 1,
        "cpu": {"millicores": 8000, "cores": 8, "limit": "set", "source": "stated", "origin": "--cpus"},
        "memory": {"bytes": 12 * GIB, "limit": "set", "source": "stated", "origin": "--memory"},
        "mode": "per-client",
        "numClients": 3,
        "numClientsBoundBy": "cpu",
        "pools": 1,
        "forks": 3,
        "perFork": {"activeProcessorCount": 2, "heapBytes": 2730 * MIB, "ceilingBytes": 2730 * MIB}
        | overhead,
        "parent": {"heapBytes": GIB, "ceilingBytes": GIB, "overheadBytes": 276 * MIB},
        "externalBytes": 0,
        "reserveBytes": 615 * MIB,
        "totalBytes": (3 * (2730 + 361) + 1024 + 276 + 615) * MIB,
        "fits": True,
        "largestResultBytes": 100 * MIB,
        "forkedJvmArgs": ["-Xmx2730m", "-XX:ActiveProcessorCount=2"],
        "parentJvmArgs": ["-Xms0", "-Xmx1024m", "-XX:ActiveProcessorCount=8"],
        "findings": [],
    }


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ((), "no command"),
        (("resize-it",), "'resize-it'"),
        (("plan", "--cpu", "2"), "unknown option --cpu;"),
        (("plan", "-c"), "unknown option -c"),
        (("plan", "--cpus"), "--cpus needs a value"),
        (("plan", "--cpus", "--json"), "--cpus needs a value"),
        (("plan", "--cpus", "0"), "--cpus: '0'"),
        (("plan", "--cpus", "-1"), "--cpus: '-1'"),
        (("plan", "--cpus", "1,5"), "--cpus: '1,5'"),
        (("plan", "--memory", "4 gigs"), "--memory: '4 gigs'"),
        (("plan", "--memory", "512"), "--memory: '512'"),
        (("plan", "--memory", "99999999Ti"), "--memory"),
        (("plan", "--memory", "4\nGi"), "4\\x0aGi"),
        (("plan", "--num-clients", "0"), "--num-clients"),
        (("plan", "--reserve", "80%"), "--reserve"),
        (("plan", "--ocr=maybe"), "--ocr"),
        (("plan", "--tika-version", "1.28.5"), "--tika-version"),
        (("plan", "--declared-limits", "gpu"), "--declared-limits"),
        (("plan", "--min-heap", "2Gi", "--max-heap", "1Gi"), "--min-heap"),
        (("plan", "--num-clients", "3", "--max-clients", "2"), "--max-clients"),
        (("plan", "--interval", "5"), "does not apply to plan"),
        (("plan", "extra"), "'extra'"),
        (("write",), "--output-dir"),
        (("exec", "--output-dir", "x"), "a command to run"),
        (("write", "--output-dir", "x", "--pid", "auto"), "second source"),
        (("watch", "--output-dir", "x", "--pid", "auto", "--cpus", "2"), "second source"),
        (("watch", "--output-dir", "x", "--recycle-forks"), "--pid"),
        (("watch", "--output-dir", "x", "--interval", "0"), "--interval"),
        (("write", "--output-dir", b"caf\xe9"), "not UTF-8"),
        (("suggest", "--heap", "1Gi"), "--num-clients"),
        (("completion", "fish"), "'fish'"),
    ],
)
def test_bad_usage_gets_one_line_that_names_it(arguments, named, tmp_path):
    assert named in refusal(*arguments, cwd=tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_flag_beats_its_variable_and_empty_means_unset():
    env = {"TIKA_SIZER_CPUS": "4", "TIKA_SIZER_MEMORY": "8Gi", "TIKA_SIZER_NUM_CLIENTS": ""}
    assert limits(plan(env=env)) == (4, 8192)
    assert limits(plan("--cpus=6", "--memory=", env=env | {"TIKA_SIZER_CPUS": "junk"})) == (6, 8192)


def test_variables_that_are_not_settings_are_ignored():
    env = {
        "TIKA_SIZER_PORT": "tcp://x",
        "TIKA_SIZER_JSON": "1",
        "TIKA_SIZER_ROOT": "/none",
        "TIKA_SIZER_HELP": "1",
    }
    assert run("plan", env=env).stdout.startswith("Limits")


def test_a_bad_variable_is_named():
    assert "TIKA_SIZER_MAX_HEAP: 'lots'" in refusal("plan", env={"TIKA_SIZER_MAX_HEAP": "lots"})
    assert "TIKA_VERSION: 'x'" in refusal("plan", env={"TIKA_VERSION": "x"})


def test_the_images_version_variable_is_the_default():
    env = {"TIKA_VERSION": "3.3.0"}
    assert plan(*STATED, env=env)["mode"] == "watchdog"
    assert plan(*STATED, "--tika-version", "latest-full", env=env)["mode"] == "per-client"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (("--max-clients", 2), {"numClients": 2, "numClientsBoundBy": "user"}),
        (("--num-clients", 5), {"numClients": 5, "numClientsBoundBy": "user"}),
        (("--cpus-per-fork", 3), {"numClients": 2, "numClientsBoundBy": "cpu"}),
        (("--min-heap", "4Gi"), {"numClients": 2, "numClientsBoundBy": "memory"}),
        (("--pools", 3), {"numClients": 1, "forks": 3}),
        (("--ocr",), {"externalBytes": 3 * 256 * MIB}),
        (("--ocr", "--external-memory", 0), {"externalBytes": 0}),
        (("--external-memory", "1Gi"), {"externalBytes": 3 * GIB}),
        (("--reserve", "1Gi"), {"reserveBytes": GIB}),
        (("--reserve", "25%"), {"reserveBytes": 3 * GIB}),
        (("--reserve", "0"), {"reserveBytes": 0}),
        (("--max-heap", "1g"), {"forkedJvmArgs": ["-Xmx1024m", "-XX:ActiveProcessorCount=2"]}),
        (("--parent-heap", "2g"), {"parentJvmArgs": ["-Xms0", "-Xmx2048m", "-XX:ActiveProcessorCount=8"]}),
    ],
)
def test_each_sizing_option_reaches_the_plan(options, expected):
    result = plan(*STATED, *options)
    assert {key: result[key] for key in expected} == expected


def test_the_need_that_does_not_fit_names_is_the_smallest_limit_that_would():
    message = finding(plan("--cpus", 2, "--memory", "512Mi"), "does-not-fit")["message"]
    mib = int(message.split(" needs ")[1].split()[0])
    assert plan("--cpus", 2, "--memory", f"{mib}Mi")["fits"]
    assert not plan("--cpus", 2, "--memory", f"{mib - 1}Mi")["fits"]


def test_strict_turns_a_warning_into_status_3_but_not_a_notice():
    assert codes(plan("--cpus", 2, "--memory", "2000Mi", "--reserve", 10, "--strict")) == ["likely-slip"]
    assert "too-few-cores" in codes(plan("--cpus", 1, "--memory", "4Gi", "--strict", status=3))


@pytest.mark.parametrize("command", COMMANDS)
def test_help_shows_usage_and_examples(command):
    text = run(command, "--help").stdout
    assert text.startswith(f"Usage: tika-sizer {command} ")
    assert f" {command} " in text.split("Examples:")[1]
    assert f"  {command} " in run("--help").stdout


def test_the_report_says_where_limits_came_from_and_what_bounds_the_count(machine):
    machine.pod.set(None, 4096)
    text = run("plan", *machine.options).stdout
    assert f"cgroup: {machine.pod.path}/memory.max" in text
    assert "no limit; 64 usable" in text
    assert "bound by memory: numClients=3 needs a limit of 5474Mi" in text
    assert "2 x 1148    2296 MiB   56%  #####" in text
    assert "warning: no-cpu-limit: " in text
    assert "    fix: set resources.limits.cpu" in text


def on_a_terminal(env):
    master, slave = pty.openpty()
    with open(master, "rb", buffering=0) as terminal:
        subprocess.run([SIZER, "plan", *map(str, STATED)], stdout=slave, env=environment(env), check=True)
        output = b""
        while b"none" not in output:
            output += terminal.read(4096)
    os.close(slave)
    return output


def test_colour_is_for_terminals_and_yields_to_no_color():
    assert b"\033[" in on_a_terminal({"TERM": "xterm"})
    assert b"\033[" not in on_a_terminal({"TERM": "xterm", "NO_COLOR": "1"})
    assert "\033[" not in run("plan", *STATED, env={"TERM": "xterm"}).stdout


def test_output_that_cannot_be_written_is_a_failure():
    line = refusal("plan", *STATED, wrapper=("sh", "-c", 'exec "$@" >/dev/full', "sh"), status=1)
    assert "standard output" in line


@pytest.mark.release_build
class TestStaticProgram:
    def test_it_plans_as_the_full_one_does(self, machine):
        machine.own.set(6, 5000)
        assert plan(*machine.options, program=STATIC) == plan(*machine.options)

    @pytest.mark.parametrize(
        "arguments",
        [
            ("plan", "--kube-container", "x"),
            ("check", "--tika-url", "http://127.0.0.1"),
        ],
    )
    def test_it_says_what_it_lacks(self, arguments):
        assert "tika-sizer-static has no" in refusal(*arguments, program=STATIC)

    def test_it_needs_no_library(self):
        assert b"/ld-" not in STATIC.read_bytes()[:4096]
        assert b"/ld-" in SIZER.read_bytes()[:4096]

    def test_it_installs_a_copy_that_runs(self, out):
        for _ in range(2):
            run("install", out, program=STATIC)
        assert sorted(path.name for path in out.iterdir()) == [".lock", "tika-sizer-static"]
        assert (out / "tika-sizer-static").stat().st_mode & 0o777 == 0o755
        assert plan(*STATED, program=out / "tika-sizer-static") == plan(*STATED)
