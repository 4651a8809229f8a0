"""watch follows a real cgroup v2. The poll never comes, so each update here is inotify's."""

import subprocess

import pytest
from kernel.cgroups import quota

from support.project import GIB, MIB


@pytest.fixture(params=["own", "named"])
def follow(request, watch):
    """Starts a watch from inside a cgroup, or from outside with --cgroup."""
    if request.param == "own":
        return lambda cgroup: watch(wrapper=cgroup.enter)
    return lambda cgroup: watch("--cgroup", cgroup.path)


@pytest.mark.parametrize("level", ["leaf", "ancestor"])
def test_a_shrink_and_a_growth_reach_the_files(follow, pod, leaf, level):
    limited = leaf if level == "leaf" else pod
    limited.limit(3, 1536 * MIB)
    sizer = follow(leaf)
    sizer.expect(3, 1536 * MIB)
    limited.write("cpu.max", quota(1.5))
    sizer.expect(1.5, 1536 * MIB)
    limited.write("memory.max", 1280 * MIB)
    sizer.expect(1.5, 1280 * MIB)
    limited.limit(2, 1792 * MIB)
    sizer.expect(2, 1792 * MIB)


def test_the_smallest_limit_on_the_way_up_wins_whatever_its_period(follow, pod, leaf):
    leaf.limit(2, GIB)
    pod.limit(3, 1536 * MIB)
    sizer = follow(leaf)
    sizer.expect(2, GIB)
    pod.write("cpu.max", "500000 1000000")
    leaf.write("memory.max", "max")
    sizer.expect(0.5, 1536 * MIB)


def test_memory_high_counts_as_a_limit(follow, leaf):
    leaf.limit(2, 1536 * MIB)
    sizer = follow(leaf)
    leaf.write("memory.high", GIB)
    sizer.expect(2, GIB)
    leaf.write("memory.high", "max")
    sizer.expect(2, 1536 * MIB)


@pytest.mark.parametrize("level", ["leaf", "ancestor"])
def test_a_cpuset_bounds_the_quota(follow, pod, leaf, level):
    pinned = leaf if level == "leaf" else pod
    leaf.limit(3, GIB)
    sizer = follow(leaf)
    pinned.write("cpuset.cpus", "0,2")
    sizer.expect(2, GIB)
    pinned.write("cpuset.cpus", "0-3")
    sizer.expect(3, GIB)


def test_a_controller_that_is_switched_on_later_is_followed(follow, pod):
    leaf = pod.child("tika")
    assert not (leaf.path / "cpu.max").exists()
    sizer = follow(leaf)
    assert {"no-cpu-limit", "no-memory-limit"} <= sizer.codes()
    pod.delegate()
    leaf.limit(2, GIB)
    sizer.expect(2, GIB)
    sizer.expect_log("cleared: no-cpu-limit")


@pytest.mark.parametrize("sizer_is_contained", [False, True], ids=["from-the-host", "from-a-sidecar"])
def test_a_pid_is_followed_through_its_cgroup_namespace(watch, spawn, pod, leaf, sizer_is_contained):
    # As a container runtime does: the cgroup is the root of its own namespace, and is mounted read-only.
    script = 'umount /sys/fs/cgroup && mount -t cgroup2 -o ro none /sys/fs/cgroup && echo && exec "$@"'
    contain = ["unshare", "--cgroup", "--mount", "sh", "-c", script, "sh"]
    leaf.limit(3, 1536 * MIB)
    sidecar = pod.child("sidecar")
    sidecar.limit(1, 64 * MIB)
    tika = spawn([*leaf.enter, *contain, "sleep", "infinity"], stdout=subprocess.PIPE)
    assert tika.stdout.readline() == "\n"

    sizer = watch("--pid", tika.pid, wrapper=[*sidecar.enter, *contain] if sizer_is_contained else [])
    sizer.expect(3, 1536 * MIB)
    assert sizer.plan()["memory"]["source"] == "process"
    leaf.limit(2, GIB)
    sizer.expect(2, GIB)
