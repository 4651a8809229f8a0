"""The daemon in fair weather, on fake trees."""

import signal
import socket

import pytest

from support.fakes import put
from support.sizer import Watch, argfile_of, codes, finding, heap_mib, snapshot

SLOW = ("--interval", 3600)


@pytest.fixture(autouse=True)
def _limits(machine):
    machine.own.set(8, 12288)


def test_a_write_to_the_leaf_or_an_ancestor_needs_no_poll(machine, out):
    with Watch(out, *machine.options, *SLOW) as watch:
        first = argfile_of(out)
        (machine.own.path / "cpu.max").write_text("400000 100000\n")
        watch.until_limits(4, 12288)
        machine.pod.set(None, 6144)
        watch.until_limits(4, 6144)
        assert heap_mib(first) == 1194
        machine.pod.set(None, None)
        watch.until_limits(4, 12288)
        assert heap_mib(first) == 2730
        assert "limit-unreadable" not in watch.log()


def test_the_poll_sees_what_inotify_cannot(machine, out):
    with Watch(out, *machine.options, "--interval", 0.05) as watch:
        machine.write("proc/self/status", "Cpus_allowed_list:\t0-3\n")
        watch.until_limits(4, 12288)


def test_a_finding_is_logged_when_it_appears_and_when_it_clears_and_polls_are_silent(machine, out):
    with Watch(out, *machine.options, "--interval", 0.01) as watch:
        machine.own.set(None, 12288)
        watch.until_finding("no-cpu-limit")
        before = snapshot(out)
        for _ in range(5):
            (out / "plan.json").unlink()
            watch.until(lambda _: True, "the next poll")
        assert snapshot(out) | {"plan.json": None} == before | {"plan.json": None}
        machine.own.set(8, 12288)
        watch.until_logged("cleared: no-cpu-limit")
    starts = [line.split(":")[0].strip() for line in watch.log().splitlines()]
    assert starts == ["tika-sizer", "tika-sizer", "warning", "fix", "tika-sizer", "cleared"]


def test_without_pid_each_shrink_asks_for_a_restart(machine, out):
    with Watch(out, *machine.options, *SLOW) as watch:
        for times, mib in enumerate((8192, 6144), 1):
            machine.own.set_memory(mib)
            watch.until_logged("warning: restart-needed", times)
        machine.own.set_memory(16384)
        watch.until_limits(8, 16384)
    assert watch.log().count("restart-needed") == 2


def test_the_config_is_read_again_on_sighup_only(machine, out, config):
    options = config({"pipes": {"numClients": 1}})
    with Watch(out, *machine.options, *options, *SLOW) as watch:
        config({"pipes": {"numClients": 2}})
        machine.own.set_memory(16384)
        assert watch.until_limits(8, 16384)["numClients"] == 1
        watch.reload()
        watch.until(lambda now: now["numClients"] == 2, "the new config")

        config('{"pipes": {"numClients": 3,}}')
        watch.reload()
        result = watch.until_finding("reload-failed")
        assert result["numClients"] == 2
        assert "trailing comma" in finding(result, "reload-failed")["message"]
        config({})
        watch.reload()
        assert watch.until_cleared("reload-failed")["numClients"] == 3


def test_a_config_from_a_pipe_survives_sighup(machine, out):
    feed = ("sh", "-c", """exec "$@" <<END\n{"pipes": {"numClients": 2}}\nEND""", "sh")
    with Watch(out, *machine.options, "--config", "/dev/stdin", *SLOW, wrapper=feed) as watch:
        watch.reload()
        machine.own.set_memory(16384)
        result = watch.until_limits(8, 16384)
        assert (result["numClients"], codes(result)) == (2, [])


def test_strict_judges_only_the_first_plan(machine, out):
    with Watch(out, *machine.options, "--strict", *SLOW) as watch:
        machine.own.set_memory(300)
        watch.until_finding("does-not-fit")


def test_sigint_ends_it_cleanly_and_the_files_stay(machine, out):
    with Watch(out, *machine.options) as watch:
        watch.process.send_signal(signal.SIGINT)
        assert watch.process.wait(60) == 0
    assert argfile_of(out).exists()


def test_it_tells_a_service_manager_when_it_is_ready_and_alive(machine, out, tmp_path):
    """The socket stands in for systemd, which tests/kernel runs for real."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind("")
        manager.settimeout(60)
        env = {"NOTIFY_SOCKET": "@" + manager.getsockname()[1:].decode(), "WATCHDOG_USEC": "200000"}
        with Watch(out, *machine.options, *SLOW, env=env, wait=False):
            messages = (manager.recv(4096).decode() for _ in range(1000))
            ready = next(message for message in messages if "READY=1" in message)
            assert (out / "plan.json").exists()
            assert "STATUS=cpus=8, memory=12Gi, numClients=3" in ready
            assert [next(messages) for _ in range(3)] == ["WATCHDOG=1"] * 3


def test_a_controller_that_is_switched_off_is_no_limit(machine, out):
    with Watch(out, *machine.options, *SLOW) as watch:
        put(machine.own.path / "cgroup.controllers", "cpuset memory\n")
        (machine.own.path / "cpu.max").unlink()
        assert codes(watch.until_finding("no-cpu-limit")) == ["no-cpu-limit"]
