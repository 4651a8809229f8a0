"""The downward API and Tika's process, alone and merged, on fake trees."""

import pytest

from support.fakes import TIKA_COMMAND, DownwardVolume
from support.sizer import Watch, codes, finding, limits, plan, refusal, run

NODE_CPUS, NODE_MIB = 63.5, 250_000  # what the fake machine would have allocatable
SLOW = ("--interval", 3600)
QUICK = ("--interval", 0.05)


@pytest.fixture
def volume(tmp_path):
    return DownwardVolume(tmp_path / "limits", cpus=8, mib=8192)


@pytest.fixture
def sidecar(machine, volume):
    """The options of a sidecar whose own limits are tiny."""
    machine.own.set(0.1, 32)
    machine.tika.set(8, 8192)
    return (*machine.options, *volume.options, "--pid", "auto")


def test_a_downward_volume_gives_tikas_limits_and_not_the_sidecars(machine, volume):
    machine.own.set(0.1, 32)
    result = plan(*machine.options, *volume.options)
    assert (limits(result), result["cpu"]["source"], codes(result)) == ((8, 8192), "downward", [])


def test_a_missing_file_is_no_limit_for_certain_and_a_request_raises_the_bound(machine, volume):
    volume.set(mib=65536, cpu_request=16)
    result = plan(*machine.options, *volume.options)
    assert (limits(result), codes(result)) == ((16, 65536), ["no-cpu-limit"])


def test_a_value_near_the_nodes_size_is_unconfirmed(machine, volume):
    volume.set(cpus=NODE_CPUS, mib=NODE_MIB, cpu_request=1)
    result = plan(*machine.options, *volume.options)
    assert (result["cpu"]["limit"], result["memory"]["limit"]) == ("unconfirmed", "unconfirmed")
    assert (limits(result), codes(result)) == ((10, 128 * 1024), ["limit-unconfirmed"])


def test_an_equal_request_or_a_declaration_confirms_it(machine, volume):
    volume.set(cpus=NODE_CPUS, mib=NODE_MIB, cpu_request=NODE_CPUS)
    result = plan(*machine.options, *volume.options, "--declared-limits", "memory")
    assert (limits(result), codes(result)) == ((NODE_CPUS, NODE_MIB), [])


def test_tikas_cgroup_settles_an_unconfirmed_value(machine, volume, sidecar):
    volume.set(cpus=NODE_CPUS, mib=8192)
    machine.tika.set(None, 8192)
    machine.start(7)
    assert codes(plan(*sidecar)) == ["no-cpu-limit"]


def test_exclusive_cpus_are_a_limit_though_the_cgroup_has_no_quota(machine, volume):
    machine.own.set(None, 8192)
    assert codes(plan(*machine.options, *volume.options, "--pid", "self")) == []


def test_a_bad_downward_volume_is_named(machine, volume, tmp_path):
    (volume.path / "cpu_limit").write_text("2 cores")
    assert "cpu_limit: not a whole number of millicores" in refusal("plan", *volume.options, status=1)
    assert "--downward-dir" in refusal("plan", "--downward-dir", tmp_path / "none", status=1)


def test_the_smallest_source_wins_and_a_larger_announcement_is_a_notice(machine, volume, sidecar):
    machine.start(7)
    volume.set(cpus=24, mib=6000)
    result = plan(*sidecar)
    assert (limits(result), result["cpu"]["source"], result["memory"]["source"]) == (
        (8, 6000),
        "process",
        "downward",
    )
    assert "cpu 24" in finding(result, "resize-pending")["message"]


def test_a_limit_that_the_kernel_rounded_to_pages_is_not_a_pending_growth(machine, volume, sidecar):
    machine.start(7)
    (volume.path / "memory_limit").write_text("8000000001")
    (machine.tika.path / "memory.max").write_text(str(8000000001 // 4096 * 4096))
    assert codes(plan(*sidecar)) == []


@pytest.mark.parametrize(
    "command",
    [
        TIKA_COMMAND,
        ("/opt/java/bin/java", "-Xmx1g", "-jar", "/tika-server-standard-3.3.0.jar", "-h", "0.0.0.0"),
        (
            "java",
            "--add-opens",
            "a/b=c",
            "@args",
            "-cp",
            "x.jar",
            "org.apache.tika.pipes.grpc.TikaGrpcServer",
        ),
    ],
)
def test_auto_finds_tika_among_other_processes(machine, command):
    machine.tika.set(4, 4096)
    machine.start(2, ("sh", "-c", "exec java org.apache.tika.server.core.TikaServerCli"))
    machine.start(3, ("java", "-cp", "tika-core.jar", "com.example.Other"))
    machine.start(4, ("grep", "org.apache.tika.server.core.TikaServerCli"))
    machine.start(7, command)
    machine.start(8, ("java", "org.apache.tika.server.core.TikaServerProcess"), parent=7)
    machine.start_fork(9, [], parent=7)
    assert limits(plan(*machine.options, "--pid", "auto")) == (4, 4096)


def test_auto_does_not_guess(machine):
    assert "no Tika runs" in refusal("plan", *machine.options, "--pid", "auto", status=1)
    assert "--pid 7: No such process" in refusal("plan", *machine.options, "--pid", 7, status=1)
    machine.start(7)
    machine.start(8)
    assert "more than one Tika" in refusal("plan", *machine.options, "--pid", "auto", status=1)


def test_inside_kubernetes_a_sidecar_with_no_source_warns(machine, out, volume):
    machine.own.set(4, 8192)
    env = {"KUBERNETES_SERVICE_HOST": "127.0.0.1"}
    options = ("--output-dir", out, *machine.options)
    assert "warning: own-container" in run("write", *options, env=env).stderr
    assert "own-container" not in run("write", *options, *volume.options, env=env).stderr
    assert "own-container" not in run("exec", *options, "true", env=env).stderr


def test_a_symlink_swap_shrinks_the_plan_without_a_poll(machine, volume, out):
    with Watch(out, *machine.options, *volume.options, *SLOW) as watch:
        volume.set(cpus=4, mib=4096)
        watch.until_limits(4, 4096)
        volume.set(cpus=2, mib=2048)
        watch.until_limits(2, 2048)


def test_a_growth_that_only_the_volume_reports_is_no_new_plan_even_after_a_restart(machine, volume, out):
    with Watch(out, *machine.options, *volume.options, *SLOW) as watch:
        volume.set(cpus=24, mib=32768)
        assert limits(watch.until_finding("resize-pending")) == (8, 8192)
    with Watch(out, *machine.options, *volume.options, *SLOW) as watch:
        assert limits(watch.plan()) == (8, 8192)


def test_a_growth_applies_once_it_is_enforced(machine, volume, sidecar, out):
    machine.start(7)
    with Watch(out, *sidecar, *SLOW) as watch:
        volume.set(cpus=16, mib=16384)
        assert limits(watch.until_finding("resize-pending")) == (8, 8192)
        machine.tika.set(16, 16384)
        assert "resize-pending" not in codes(watch.until_limits(16, 16384))


def test_the_last_enforced_limits_stand_while_tika_is_down(machine, volume, sidecar, out):
    machine.tika.set(4, 4096)
    with Watch(out, *sidecar, *QUICK) as watch:
        assert limits(watch.plan()) == (8, 8192)
        machine.start(7)
        watch.until(lambda now: limits(now) == (4, 4096) and "not-wired" in codes(now), "Tika to be found")
        machine.stop(7)
        assert limits(watch.until_cleared("not-wired")) == (4, 4096)
        assert "limit-unreadable" not in watch.log()
    with Watch(out, *sidecar, *QUICK) as watch:
        assert limits(watch.plan()) == (4, 4096)
        machine.tika.set(6, 6000)
        machine.start(70)
        watch.until_limits(6, 6000)


@pytest.mark.parametrize("damage", ["", "{", '{"cpu": {"limit": {"amount": -1, "source": "process"}}}'])
def test_damaged_private_files_are_ignored(sidecar, out, damage):
    out.mkdir()
    for name in (".limits", ".history", ".heaps"):
        (out / name).write_text(damage)
    with Watch(out, *sidecar) as watch:
        assert limits(watch.plan()) == (8, 8192)


def test_a_reused_process_id_is_not_taken_for_tika(machine, out):
    machine.tika.set(4, 4096)
    machine.start(7)
    with Watch(out, *machine.options, "--pid", 7, *QUICK) as watch:
        machine.stop(7)
        watch.until_finding("limit-unreadable")
        machine.start(7, ("sleep", "9"))
        machine.tika.set(32, 65536)
        (out / "plan.json").unlink()
        result = watch.until(lambda _: True, "the next poll")
        assert limits(result) == (4, 4096)
        assert "the process has ended" in finding(result, "limit-unreadable")["message"]
