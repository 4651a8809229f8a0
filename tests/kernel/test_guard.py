"""The guard in a real cgroup v2, where a kill by the kernel takes the whole group, as on Kubernetes."""

import os
import signal
import subprocess
import time

import pytest
from kernel.guarded import LIMIT, STEP, Guarded, full_page_cache, guarded, parent_command
from kernel.relay import SUPPLIES
from kernel.watcher import NEVER, Watcher

from support import processes, sizer
from support.project import GIB, MIB, wait_for

each_command = pytest.mark.parametrize("how", ["exec", "watch"])


@pytest.fixture
def start(cleanup, spawn, tmp_path, pod, leaf):
    pod.write("memory.oom.group", 1)
    leaf.write("memory.oom.group", 1)
    return lambda how: cleanup.enter_context(guarded(how, leaf, spawn, tmp_path))


def test_with_no_guard_the_kernel_ends_the_whole_group(spawn, leaf):
    leaf.write("memory.max", 64 * MIB)
    leaf.write("memory.oom.group", 1)
    bystander = spawn([*leaf.enter, "sleep", "infinity"])
    wait_for(leaf.pids, "the bystander")
    assert spawn([*leaf.enter, SUPPLIES / "java", "flood"]).wait() == bystander.wait() == -signal.SIGKILL
    assert leaf.oom_kills() > 0


@each_command
def test_a_full_page_cache_costs_no_fork_and_hides_no_flood(start, leaf, how):
    leaf.write("memory.max", LIMIT)
    tika = start(how)
    fork = tika.start_fork()
    tika.grow(fork, 384 * MIB)
    with full_page_cache(leaf, LIMIT):
        assert processes.is_running(fork)
        assert tika.kills() == []
        os.kill(fork, signal.SIGKILL)
        tika.flood(forks=2)
    tika.flood("children")
    wait_for(lambda: leaf.counters("memory.stat")["anon"] < STEP, "the children to go with their fork")
    assert leaf.oom_kills() == 0


@each_command
def test_a_shrink_a_growth_and_memory_high_move_the_trip_line(start, leaf, how):
    leaf.write("memory.max", GIB)
    tika = start(how)
    tika.expect_trip_line(GIB)

    leaf.write("memory.max", 512 * MIB)
    tika.expect_trip_line(512 * MIB)
    tika.flood()

    leaf.write("memory.max", GIB)
    tika.expect_trip_line(GIB)
    fork = tika.start_fork()
    tika.grow(fork, 576 * MIB)
    assert processes.is_running(fork)

    # Lower than what the fork holds. The kernel would slow it down, but never end it.
    leaf.write("memory.high", 512 * MIB)
    tika.expect_trip_line(512 * MIB)
    wait_for(lambda: ("fork", fork) in tika.kills(), "the fork to be ended")
    assert (len(tika.kills()), leaf.oom_kills()) == (2, 0)


@each_command
def test_a_limit_on_an_ancestor_is_kept_with_what_a_sibling_holds(start, spawn, pod, how):
    pod.write("memory.max", LIMIT)
    neighbour = spawn([*pod.child("neighbour").enter, SUPPLIES / "ballast", "192"])
    wait_for(lambda: processes.usage(neighbour.pid).pinned > 192 * MIB, "the neighbour to grow")
    tika = start(how)
    tika.expect_trip_line(LIMIT)
    # The guard counts what another holds only once several readings agree.
    wait_for(lambda: sizer.status(tika.path)["usedBytes"] > 192 * MIB, "the guard to count the neighbour")
    tika.flood()
    assert pod.oom_kills() == 0
    assert neighbour.poll() is None


@pytest.mark.parametrize(("how", "holder"), [("exec", "process"), ("watch", "tmpfs")])
def test_memory_that_is_not_tikas_is_reported_and_costs_no_fresh_fork(
    start, spawn, leaf, tmp_path, how, holder
):
    limit = 512 * MIB
    leaf.write("memory.max", limit)
    tika = start(how)
    forks = [tika.start_fork()]

    size = (tika.plan()["guard"]["tripBytes"] + limit) // 2 - leaf.pinned()
    if holder == "tmpfs":
        file = tmp_path / "spooled"  # all that the guest writes is in a tmpfs
        subprocess.run([*leaf.enter, "fallocate", "--length", str(size), file], check=True)
        release = file.unlink
    else:
        release = spawn([*leaf.enter, SUPPLIES / "ballast", str(size // MIB)]).kill
    tika.expect_finding("guard-cannot-help")

    forks += [tika.start_fork() for _ in range(2)]
    time.sleep(1)  # the guard looks many times a second here
    assert "guard-cannot-help" in tika.codes()
    release()
    tika.expect_finding("guard-cannot-help", stands=False)
    assert all(map(processes.is_running, forks))
    assert (tika.kills(), leaf.oom_kills()) == ([], 0)
    assert tika.log().count("warning: guard-cannot-help") == 1


def test_without_a_guard_a_kill_by_the_kernel_is_told_from_any_other(spawn, tmp_path, leaf):
    leaf.write("memory.max", 256 * MIB)
    output = tmp_path / "out"
    parent = spawn([*leaf.enter, *parent_command(output)], stdin=subprocess.PIPE)
    wait_for(leaf.pids, "the parent")
    Watcher(spawn, tmp_path, ["--pid", parent.pid], interval=NEVER)
    tika = Guarded(output, parent.pid, parent.stdin, None)
    wait_for(tika.is_ready, "the files")
    for count, (how, reason) in enumerate([(signal.SIGUSR1, "kernel"), (signal.SIGKILL, "unknown")], 1):
        fork = tika.start_fork()
        sizer.status(output)  # which makes it look
        os.kill(fork, how)
        assert sizer.ends_of(output, count)[-1] == (fork, reason)
    assert sizer.status(output)["recommendation"]["lowerBound"]
