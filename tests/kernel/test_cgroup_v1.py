"""watch and the guard follow real cgroup v1 hierarchies, alone and beside v2."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from kernel.cgroups import V2, Cgroup
from kernel.guarded import LIMIT, full_page_cache, guarded

from support import processes
from support.project import GIB, MIB, wait_for


def cgroup_count(controller):
    rows = map(str.split, Path("/proc/cgroups").read_text().splitlines())
    return next(int(row[2]) for row in rows if row[0] == controller)


def return_to_v2(controller, path):
    if controller == "memory":
        Cgroup(path / "pod").write("memory.force_empty", 1)  # or its page cache would keep it from dying
    (path / "pod/tika").rmdir()
    (path / "pod").rmdir()
    # A hierarchy that is unmounted while its cgroups are still dying keeps the controller.
    wait_for(lambda: cgroup_count(controller) == 1, "the v1 cgroups to go")
    subprocess.run(["umount", path], check=True)
    wait_for(lambda: controller in (V2 / "cgroup.controllers").read_text().split(), f"{controller} in v2")


@pytest.fixture
def hierarchy(cleanup, tmp_path):
    """Mounts a controller as v1 for this test, and gives a cgroup and its child there."""

    def mount(controller):
        path = tmp_path / controller
        path.mkdir()
        subprocess.run(["mount", "-t", "cgroup", "-o", controller, "none", path], check=True)
        cleanup.callback(return_to_v2, controller, path)
        pod = Cgroup(path).child("pod")
        return pod, pod.child("tika")

    return mount


def test_a_named_v1_cgroup_is_followed_in_both_hierarchies(hierarchy, watch):
    _, cpu = hierarchy("cpu")
    memory_above, memory = hierarchy("memory")
    sizer = watch("--cgroup", memory.path)
    assert {"no-cpu-limit", "no-memory-limit"} <= sizer.codes()
    cpu.write("cpu.cfs_quota_us", 150_000)
    memory.write("memory.limit_in_bytes", 1536 * MIB)
    sizer.expect(1.5, 1536 * MIB)
    cpu.write("cpu.cfs_period_us", 50_000)
    memory_above.write("memory.limit_in_bytes", GIB)
    sizer.expect(3, GIB)


@pytest.mark.parametrize(("how", "level"), [("exec", "leaf"), ("watch", "ancestor")])
def test_the_guard_keeps_a_v1_limit_through_a_full_page_cache_and_a_shrink(
    hierarchy, cleanup, spawn, tmp_path, how, level
):
    above, leaf = hierarchy("memory")
    limited = leaf if level == "leaf" else above
    limited.write("memory.limit_in_bytes", LIMIT)
    work = tmp_path / "work"
    work.mkdir()
    cleanup.callback(shutil.rmtree, work)  # files in a tmpfs would keep the cgroup from dying
    tika = cleanup.enter_context(guarded(how, leaf, spawn, work))
    tika.expect_trip_line(LIMIT)

    limited.write("memory.limit_in_bytes", 512 * MIB)
    tika.expect_trip_line(512 * MIB)
    fork = tika.start_fork()
    tika.grow(fork, 320 * MIB)
    with full_page_cache(leaf, 512 * MIB):
        assert processes.is_running(fork)
        assert tika.kills() == []
        os.kill(fork, signal.SIGKILL)
        tika.flood()
    assert leaf.oom_kills() == 0


def test_the_own_cgroup_is_followed_with_cpu_in_v1_and_memory_in_v2(hierarchy, watch):
    cpu_above, cpu = hierarchy("cpu")
    Cgroup(V2).write("cgroup.subtree_control", "+memory")
    memory = Cgroup(V2).child("hybrid")
    sizer = watch(wrapper=[*cpu.enter, *memory.enter])
    cpu_above.write("cpu.cfs_quota_us", 250_000)
    memory.write("memory.max", GIB)
    sizer.expect(2.5, GIB)
