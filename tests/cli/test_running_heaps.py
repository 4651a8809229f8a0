"""Which heap a running JVM has. The JVMs are real, under Tika's class names; tests/tika has real Tika."""

import json
import os
import subprocess
import time

import pytest

from support import stand_in
from support.fakes import DownwardVolume
from support.project import MIB, ROOT, require
from support.sizer import Watch, argfile_of, codes, finding, heap_mib, plan, run

CPUS = ("--cpus", 8)


@pytest.fixture
def volume(tmp_path):
    return DownwardVolume(tmp_path / "limits", mib=12288)


@pytest.fixture
def sources(volume):
    return *CPUS, *volume.options, "--declared-limits", "memory"


def write(out, memory, *options):
    run("write", "--output-dir", out, *CPUS, "--memory", memory, *options)


def check(tika, memory, *options, **settings):
    return plan(
        "--pid", tika.pid, *CPUS, "--memory", memory, *options, command="check", status=None, **settings
    )


def fork_heaps(verdict):
    return {fork["pid"]: fork["heapBytes"] // MIB for fork in verdict["running"]["forks"]}


def test_after_a_second_write_each_fork_has_the_heap_that_it_started_with(start, out):
    write(out, "12Gi")
    tika = start()
    old = [tika.fork(), tika.fork()]
    write(out, "6Gi")
    new = tika.fork()

    verdict = check(tika, "6Gi")
    assert fork_heaps(verdict) == {old[0].pid: 2730, old[1].pid: 2730, new.pid: 1194}
    assert [abs(fork.heap_mib - fork_heaps(verdict)[fork.pid]) < 4 for fork in (*old, new)] == [True] * 3
    assert not verdict["fits"] and "restart-needed" in codes(verdict)


def test_a_larger_heap_in_a_reloaded_config_does_not_overcommit_the_shape_that_runs(
    start, out, sources, config
):
    with Watch(out, *sources, *config({})) as watch:
        tika = start()
        config({"pipes": {"forkedJvmArgs": ["-Xmx7g"]}})
        watch.reload()
        watch.until(lambda now: now["numClients"] == 1, "the new config")
        assert heap_mib(argfile_of(out)) == 7168
        forks = [tika.fork() for _ in range(3)]
    assert all(2730 <= fork.heap_mib < 3300 for fork in forks)
    assert check(tika, "12Gi")["fits"]


def test_forks_behind_a_script_that_does_not_exec_are_found_and_recycled(start, out, volume, sources):
    write(out, "12Gi")
    tika = start()
    forks = [tika.fork(through_script=True) for _ in range(2)]
    assert fork_heaps(check(tika, "12Gi")) == {fork.pid: 2730 for fork in forks}
    with Watch(out, *sources, "--pid", tika.pid, "--recycle-forks") as watch:
        volume.set(mib=6144)
        watch.until_logged("cleared: restart-needed")
    assert not any(fork.runs() for fork in forks)


class TestWallClock:
    """A preloaded library steps the sizer's wall clock, and leaves the files' times and the boot clock."""

    @pytest.mark.release_build
    @pytest.mark.parametrize("step", ["+60", "-60"])
    def test_a_step_changes_no_heap_and_recycles_only_the_old_forks(
        self, start, out, volume, sources, tmp_path, step
    ):
        library, steps = tmp_path / "clock.so", tmp_path / "steps"
        source = ROOT / "tests/support/stepped_clock.c"
        subprocess.run([require("gcc"), "-shared", "-fPIC", "-o", library, source], check=True)
        env = {"LD_PRELOAD": str(library), "STEP_FILE": str(steps), "STEP_SECONDS": step}
        write(out, "12Gi")
        tika = start()
        old = [tika.fork(), tika.fork()]
        with Watch(out, *sources, "--pid", tika.pid, "--interval", 0.05, env=env) as watch:
            volume.set(mib=6144)
            watch.until_finding("restart-needed")
            new = tika.fork()
            steps.write_text("1")
            verdict = check(tika, "6Gi", env=env)
        assert fork_heaps(verdict) == {old[0].pid: 2730, old[1].pid: 2730, new.pid: 1194}

        with Watch(out, *sources, "--pid", tika.pid, "--recycle-forks", env=env) as watch:
            watch.until_logged("cleared: restart-needed")
        assert [fork.runs() for fork in (*old, new)] == [False, False, True]


def test_the_recycler_never_ends_a_replacement_and_says_that_it_has_given_up(start, out, sources):
    """A history that dates the shrink an hour ahead makes every fork look oversized."""
    write(out, "24Gi", "--num-clients", 3)
    tika = start()
    first = tika.fork()
    write(out, "12Gi")
    boot, *entries = (out / ".heaps").read_text().splitlines()
    ahead = [
        f"{name} {int(since) and int(since) + 3_600_000} {value}"
        for name, since, value in map(str.split, entries)
    ]
    (out / ".heaps").write_text("\n".join([boot, *ahead, ""]))

    with Watch(out, *sources, "--pid", tika.pid, "--recycle-forks", "--interval", 0.05) as watch:
        watch.until_logged("cleared: restart-needed")
        replacement = tika.fork()
        watch.until_logged("fix: restart Tika\n")
        time.sleep(1.5)
    assert (first.runs(), replacement.runs(), watch.log().count("recycling")) == (False, True, 1)


def test_a_history_from_another_boot_is_dropped(start, out):
    write(out, "12Gi")
    write(out, "6Gi")
    name = argfile_of(out).name
    (out / ".heaps").write_text(f"boot another\n{name} 0 {9000 * MIB}\n{name} {1 << 50} {MIB}\n")
    tika = start()
    fork = tika.fork()
    assert fork_heaps(check(tika, "6Gi")) == {fork.pid: heap_mib(out / name)}


@pytest.mark.parametrize("collector", ["G1", "Serial", "Parallel"])
@pytest.mark.parametrize("percent", [4, 20])
def test_a_percentage_heap_is_the_one_that_the_jvm_took_whatever_the_limit_is_now(start, collector, percent):
    tika = start(f"-XX:MaxRAMPercentage={percent}", f"-XX:+Use{collector}GC", wired=False)
    assert check(tika, "300Mi")["running"]["parent"]["heapBytes"] // MIB == tika.heap_mib


def test_a_parent_above_the_limit_needs_a_restart_with_no_fork_running(start, out, volume, sources):
    volume.set(mib=3072)
    with Watch(out, *sources):
        tika = start(wired="parent")
    volume.set(mib=500)
    with Watch(out, *sources, "--pid", tika.pid) as watch:
        assert f"parent {tika.pid} (576 MiB)" in finding(watch.plan(), "restart-needed")["message"]


class TestAdvice:
    @pytest.mark.parametrize("wired", [True, "config"])
    def test_a_parent_with_its_own_heap_is_not_wired_and_no_restart_helps(self, start, out, sources, wired):
        write(out, "12Gi")
        tika = start("-Xmx6g", wired=wired, env={"JAVA_TOOL_OPTIONS": "-Xmx1g"})
        with Watch(out, *sources, "--pid", tika.pid) as watch:
            results = watch.plan(), check(tika, "12Gi")
        for result in results:
            assert finding(result, "not-wired")["fix"] == (
                f"take -Xmx out of Tika's command line, "
                f"put @{out}/parent.args last in Tika's JDK_JAVA_OPTIONS, and restart it"
            )
            assert "a restart alone keeps its own heaps" in finding(result, "restart-needed")["fix"]
            assert "replace it" not in finding(result, "inherited-jvm-options")["message"]

    def test_the_planned_heap_as_a_plain_option_is_wired(self, start, out):
        write(out, "12Gi")
        tika = start(*json.loads((out / "plan.json").read_text())["parentJvmArgs"], wired="config")
        assert "not-wired" not in codes(check(tika, "12Gi"))

    def test_a_restart_from_files_for_another_limit_is_not_advised(self, start, out):
        write(out, "12Gi")
        tika = start()
        assert finding(check(tika, "2Gi"), "restart-needed")["fix"].startswith(
            "write the sizer's files again"
        )
        write(out, "2Gi")
        assert finding(check(tika, "2Gi"), "restart-needed")["fix"] == "restart Tika"

    def test_a_shared_server_gains_no_forks_from_a_restart(self, start, out, config):
        shared = config({"pipes": {"useSharedServer": True}})
        write(out, "3Gi", *shared)
        tika = start()
        verdict = check(tika, "12Gi")
        assert (verdict["numClients"], verdict["sized"]["numClients"]) == (1, 3)
        assert "restart-adds-forks" not in codes(verdict)

    def test_tika_3_has_a_watchdog_and_a_server(self, start, out):
        write(out, "12Gi", "--tika-version", 3)
        tika = start(wired="parent")
        server = tika.fork(main=stand_in.TIKA_3_SERVER)
        message = finding(check(tika, "2Gi"), "restart-needed")["message"]
        assert message.startswith(f"watchdog {tika.pid} (64 MiB), server {server.pid} (")
        assert (
            "fork"
            not in run("check", "--pid", tika.pid, *CPUS, "--memory", "12Gi", status=None).stdout.split(
                "Findings"
            )[0]
        )

    def test_check_takes_the_settings_that_tika_was_sized_with(self, start, out, config):
        users = config({"pipes": {"numClients": 2}})[1]
        env = {"TIKA_SIZER_OCR": "true", "TIKA_SIZER_CONFIG": str(users), "TIKA_SIZER_RESERVE": "wrong"}
        write(out, "12Gi", "--ocr", "--config", users)
        tika = start(env=env)
        verdict = check(tika, "12Gi")
        assert (verdict["externalBytes"], verdict["sized"]["numClients"]) == (512 * MIB, 2)
        assert "restart-adds-forks" not in codes(verdict)
        assert check(tika, "12Gi", "--ocr=false")["externalBytes"] == 0


def test_a_directory_of_format_1_is_taken_over_under_a_running_tika(start, out, sources):
    """The files are those that release 87c6625 leaves after a shrink from 12Gi to 6Gi. Never change them."""

    def now_ms():
        time.sleep(0.05)
        return int(time.time() * 1000)

    def install(stage):
        files = json.loads((stand_in.DATA / "format-1.json").read_text())[stage]
        for name, content in files.items():
            (out / name).write_text(content.replace("/OUT", str(out)))

    out.mkdir()
    install("12Gi")
    first_ms = now_ms()
    tika = start()
    old = [tika.fork(), tika.fork()]
    second_ms = now_ms()
    install("6Gi")
    history = (out / ".history").read_text().replace("FIRST", str(first_ms)).replace("SECOND", str(second_ms))
    (out / ".history").write_text(history)
    now_ms()
    new = tika.fork()
    expected = {old[0].pid: 2730, old[1].pid: 2730, new.pid: 1194}
    assert fork_heaps(check(tika, "6Gi")) == expected

    with Watch(out, *sources, "--pid", 1 << 22) as watch:
        assert watch.plan()["memory"]["bytes"] == 6144 * MIB, "the limit that was last enforced"
    os.remove(out / ".history")
    assert fork_heaps(check(tika, "6Gi")) == expected
    assert tika.fork().heap_mib in range(1194, 1198)
    run("ready", "--output-dir", out)
