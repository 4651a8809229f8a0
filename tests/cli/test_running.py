"""Judging a running Tika, on a fake /proc. tests/tika does the same with the real server."""

import json

import pytest

from support.fakes import TIKA_COMMAND
from support.project import MIB
from support.sizer import Watch, codes, finding, plan


@pytest.fixture
def options(machine):
    machine.tika.set(8, 12288)
    return *machine.options, "--cgroup", machine.tika.path, "--pid", "auto", "--interval", 0.05


class FakeTika:
    """Starts as the real one would, from what the output directory holds at that moment."""

    def __init__(self, machine, out, env=None):
        self.machine = machine
        self.env = {"JDK_JAVA_OPTIONS": f"@{out}/parent.args"} | (env or {})
        self.fork_args = json.loads((out / "tika-config.json").read_text())["pipes"]["forkedJvmArgs"]
        machine.start(7, (*TIKA_COMMAND, "-c", out / "tika-config.json"), env=self.env)

    def fork(self, *pids):
        for pid in pids:
            self.machine.start_fork(pid, self.fork_args, parent=7, env=self.env)


def test_restart_needed_names_what_does_not_fit_and_clears_when_it_does(machine, options, out):
    with Watch(out, *options) as watch:
        tika = FakeTika(machine, out)
        tika.fork(10, 11, 12)
        machine.tika.set_memory(6144)
        message = finding(watch.until_finding("restart-needed"), "restart-needed")["message"]
        assert "parent 7 (1024 MiB)" in message
        assert all(f"fork {pid} (2730 MiB)" in message for pid in (10, 11, 12))

        for old in (10, 11):
            machine.stop(old)
        tika.fork(20)
        expected = ("fork 20 (1194 MiB)", "fork 12 (2730 MiB)", "and 1 fork yet to start")
        watch.until(
            lambda now: all(part in finding(now, "restart-needed")["message"] for part in expected), "a mix"
        )
        machine.stop(12)
        assert codes(watch.until_cleared("restart-needed")) == []
    assert watch.log().count("warning: restart-needed") == 1


def test_a_forks_heap_is_known_after_many_resizes_and_a_restart_of_the_sizer(machine, options, out):
    with Watch(out, *options) as watch:
        tika = FakeTika(machine, out)
        machine.tika.set_memory(16384)
        watch.until_limits(8, 16384)
        tika.fork(10)
        for mib in range(8000, 8900, 3):
            machine.tika.set_memory(mib)
            watch.until_limits(8, mib)
    assert len((out / ".heaps").read_text().splitlines()) <= 270
    with Watch(out, *options) as watch:
        assert "fork 10 (3754 MiB)" in finding(watch.plan(), "restart-needed")["message"]
    checked = plan(*machine.options, "--pid", 7, command="check", status=3)
    assert [fork["heapBytes"] for fork in checked["running"]["forks"]] == [3754 * MIB]
    assert "restart-needed" in codes(checked)


def test_a_shape_that_cannot_fit_needs_a_restart_even_with_no_fork_running(machine, options, out):
    with Watch(out, *options) as watch:
        FakeTika(machine, out)
        machine.tika.set(2, 2048)
        result = watch.until_limits(2, 2048)
        assert finding(result, "restart-needed")["fix"] == "restart Tika"
        assert "3 clients" in finding(result, "over-provisioned")["message"]


def test_a_growth_that_allows_more_forks_is_a_notice(machine, options, out):
    with Watch(out, *options) as watch:
        FakeTika(machine, out)
        machine.tika.set(16, 32768)
        result = watch.until_limits(16, 32768)
        assert codes(result) == ["restart-adds-forks"]
        assert "numClients=3, and the limits now allow 7" in result["findings"][0]["message"]


def test_a_tika_that_misses_either_file_is_not_wired(machine, options, out):
    with Watch(out, *options) as watch:
        machine.start(7, env={"JDK_JAVA_OPTIONS": f"@{out}/parent.args"})
        assert (
            "its forks get the parent's heap"
            in finding(watch.until_finding("not-wired"), "not-wired")["message"]
        )
        machine.stop(7)
        watch.until_cleared("not-wired")
        FakeTika(machine, out, {"JDK_JAVA_OPTIONS": ""})
        assert f"@{out}/parent.args" in finding(watch.until_finding("not-wired"), "not-wired")["fix"]


def test_inherited_options_come_from_tikas_own_environment(machine, options, out):
    with Watch(out, *options) as watch:
        FakeTika(machine, out, {"JAVA_TOOL_OPTIONS": "-Dpassword=hunter2 -Xmx4g"})
        assert codes(watch.until_finding("inherited-jvm-options")) == ["inherited-jvm-options"]
    assert "hunter2" not in watch.log()


def test_recycling_signals_nothing_but_a_real_process(machine, options, out):
    """A fake /proc/PID is no pidfd, so the kernel refuses and the sizer says so once."""
    with Watch(out, *options, "--recycle-forks", "--recycle-grace", 0) as watch:
        FakeTika(machine, out).fork(4_000_010)
        machine.tika.set_memory(6144)
        watch.until_logged("cannot recycle fork 4000010")
        machine.tika.set_memory(6000)
        assert finding(watch.until_limits(8, 6000), "restart-needed")["fix"] == "restart Tika"
    assert watch.log().count("cannot recycle") == 1
