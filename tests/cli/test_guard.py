"""Whom the guard ends. Real JVMs with real memory stand in for Tika's; tests/tika has real Tika."""

import contextlib
import os
import re
import signal
import subprocess
import time

import pytest

from support import guard, processes, sizer, stand_in
from support.fakes import Cgroup, DownwardVolume, put
from support.project import MIB, SIZER, wait_for
from support.sizer import Watch, run

# Three forks whose share is 340 MiB, and a trip line of 1520.
LIMITS = (
    "--cpus",
    8,
    "--memory",
    "1600Mi",
    "--num-clients",
    3,
    "--parent-heap",
    "128Mi",
    "--max-heap",
    "110Mi",
)
SETTLE_SECONDS = 1.2


@pytest.fixture
def guarded(start, out):
    def start_guarded(*options, limits=LIMITS, script=(), **settings):
        wrapper = (SIZER, "exec", "--guard", "--output-dir", out, *limits, *options, "--", *script)
        tika = start(wrapper=wrapper, **settings)
        guard.processes_of(out)
        return tika

    return start_guarded


def kills_after(log, count):
    """The kills, a while after so many have been logged."""
    wait_for(lambda: len(guard.kills(log())) >= count, f"{count} kills")
    time.sleep(SETTLE_SECONDS)
    return guard.kills(log())


@pytest.mark.parametrize("script", [(), ("sh", "-c", '"$@"; exit', "sh")], ids=["direct", "behind a script"])
def test_one_flood_costs_one_fork_and_the_log_has_the_sizes(guarded, script):
    tika = guarded(script=script)
    ordinary = [tika.fork().take(250).work() for _ in range(2)]
    flood = tika.fork().take(2000)
    assert kills_after(tika.log, 1) == [("fork", flood.pid)]
    assert [fork.runs() for fork in (*ordinary, flood)] == [True, True, False]
    assert "of 1600 MiB; the parent held" in tika.log()
    assert "guard-" not in tika.log()


def test_a_fork_far_above_its_share_is_left_alone_while_there_is_room(guarded):
    tika = guarded()
    fork = tika.fork().take(1300)
    assert (kills_after(tika.log, 0), fork.runs()) == ([], True)


def test_an_idle_fork_above_its_share_goes_before_a_larger_busy_one(guarded):
    tika = guarded()
    idle, busy = tika.fork().take(500), tika.fork().take(800)
    time.sleep(2 * SETTLE_SECONDS)
    busy.take(300)
    assert kills_after(tika.log, 1) == [("fork", idle.pid)]
    assert "(idle, " in tika.log()


def test_a_fork_is_weighed_with_its_children_and_they_go_with_it(guarded):
    tika = guarded()
    larger, fork = tika.fork().take(500).work(), tika.fork()
    children = [fork.start_child(600), fork.start_child(600)]
    assert kills_after(tika.log, 1) == [("fork", fork.pid)]
    assert larger.runs() and not any(map(processes.is_running, children))


def test_an_orphan_goes_first(guarded):
    tika = guarded()
    gone = tika.fork()
    orphan = gone.start_child(400)
    time.sleep(SETTLE_SECONDS)
    os.kill(gone.pid, signal.SIGKILL)
    fork = tika.fork().take(1200)
    assert (kills_after(tika.log, 1), fork.runs()) == ([("orphan", orphan)], True)


@pytest.mark.parametrize("noun", ["server", "fork"], ids=["Tika 3", "shared"])
def test_where_a_jvm_serves_many_requests_a_child_is_never_ended_without_it(guarded, config, noun):
    if noun == "server":
        tika = guarded("--tika-version", 3, wired="parent")
        jvm = tika.fork(main=stand_in.TIKA_3_SERVER)
    else:
        tika = guarded(*config({"pipes": {"useSharedServer": True}}))
        jvm = tika.fork()
    child = jvm.take(1100).start_child(500)
    assert kills_after(tika.log, 1) == [(noun, jvm.pid)]
    assert not processes.is_running(child)


def test_a_fork_of_async_is_spared_where_another_will_do(guarded, config):
    tika = guarded(*config({"server": {"allowPipes": True}}))
    tika.fork(serves_async=True).take(800).work()
    sync = tika.fork().take(900)
    assert kills_after(tika.log, 1) == [("fork", sync.pid)]


def test_a_fork_that_names_no_config_as_in_tika_4_2_may_be_of_async(guarded, config, out):
    tika = guarded(*config({"server": {"allowPipes": True}}))
    fork = tika.fork(names_config=False).take(2000)
    assert kills_after(tika.log, 1) == [("fork", fork.pid)]
    assert "/async may have lost its document" in tika.log()
    assert sizer.status(out)["asyncLost"] == 1


def test_the_parent_a_fresh_fork_and_a_starting_one_are_never_ended(guarded):
    tika = guarded()
    forks = [tika.fork().take(50), tika.fork().take(260, begun=False)]
    tika.tell("take", 1300)
    wait_for(lambda: "guard-cannot-help" in tika.log(), "the finding")
    assert kills_after(tika.log, 0) == []
    assert all(fork.runs() for fork in forks) and tika.process.poll() is None
    assert tika.log().count("guard-cannot-help") == 1 and "the parent held 1" in tika.log()


def test_a_second_tika_of_the_same_user_is_neither_counted_nor_signalled(guarded, start):
    tika = guarded()
    other = start(wired=False).fork().take(1600)
    assert kills_after(tika.log, 0) == []
    flood = tika.fork().take(2000)
    assert (kills_after(tika.log, 1), other.runs()) == ([("fork", flood.pid)], True)


def test_the_victim_has_a_signal_before_its_arguments_or_files_are_read(guarded, config, out, tmp_path):
    tika = guarded(*config({"server": {"allowPipes": True}}))
    fork = tika.fork().take(50)
    sizer.status_when(out, lambda now: len(now["processes"]) == 2, "the fork")
    _, pid = guard.processes_of(out)
    trace = ["strace", "-p", str(pid), "-o", tmp_path / "calls", "-e", "trace=openat,pidfd_send_signal"]
    with subprocess.Popen(trace, stderr=subprocess.PIPE, text=True) as tracer:
        try:
            assert "attached" in tracer.stderr.readline()
            fork.take(2000)
            assert kills_after(tika.log, 1) == [("fork", fork.pid)]
        finally:
            tracer.terminate()
    steps = re.findall(
        rf'SIGSTOP|SIGKILL|(?<=/proc/{fork.pid}/)(?:cmdline|fd)(?=")', (tmp_path / "calls").read_text()
    )
    assert steps[:4] == ["SIGSTOP", "cmdline", "fd", "SIGKILL"]


def test_a_killed_forks_temp_files_go_and_no_others(guarded, tmp_path):
    tika = guarded()
    own, other = tmp_path / "pipes-server-0-1", tmp_path / "kept"
    put(own / "deep/apache-tika-1.tmp", "spooled")
    put(other / "file", "kept")
    (own / "link").symlink_to(other)
    tika.fork(f"-Djava.io.tmpdir={own}").take(2000)
    tika.fork(f"-Djava.io.tmpdir={other}").take(2000)
    assert len(kills_after(tika.log, 2)) == 2
    assert ([path.name for path in own.rglob("*")], (other / "file").read_text()) == (["deep"], "kept")


class TestChanges:
    @pytest.fixture
    def volume(self, tmp_path):
        return DownwardVolume(tmp_path / "limits", mib=2048)

    @pytest.fixture
    def cgroup(self, tmp_path):
        """A stand-in that holds nothing but Tika."""
        cgroup = Cgroup(tmp_path / "cgroup", 2, 2048)
        put(cgroup.path / "memory.stat", "anon 0\n")
        return cgroup

    def test_a_shrink_that_is_only_announced_is_acted_on(self, start, out, cgroup, volume):
        run("write", "--output-dir", out, "--cgroup", cgroup.path)
        tika = start()
        with Watch(out, "--guard", "--pid", tika.pid, "--cgroup", cgroup.path, *volume.options) as watch:
            fork = tika.fork().take(1100)
            assert kills_after(watch.log, 0) == []
            volume.set(mib=1024)
            assert kills_after(watch.log, 1) == [("fork", fork.pid)]

    def test_under_exec_a_growth_and_a_shrink_move_the_trip_line(self, guarded, cgroup):
        cgroup.set_memory(1024)
        tika = guarded(limits=("--cgroup", cgroup.path))
        cgroup.set_memory(2048)
        wait_for(lambda: "trip=1945Mi" in tika.log(), "the growth")
        fork = tika.fork().take(1100)
        assert kills_after(tika.log, 0) == []
        cgroup.set_memory(1024)
        assert kills_after(tika.log, 1) == [("fork", fork.pid)]

    def test_the_rest_of_the_cgroup_counts_and_page_cache_does_not(self, guarded, cgroup):
        put(cgroup.path / "memory.current", str(2048 * MIB))
        put(
            cgroup.path / "memory.stat",
            f"anon 0\nfile {2000 * MIB}\nkernel {900 * MIB}\nslab_reclaimable {890 * MIB}\n",
        )
        tika = guarded(limits=("--cgroup", cgroup.path))
        fork = tika.fork().take(1100)
        assert kills_after(tika.log, 0) == []
        put(cgroup.path / "memory.stat", f"anon 0\nshmem {1950 * MIB}\n")
        assert kills_after(tika.log, 1) == [("fork", fork.pid)]
        successor = tika.fork().take(50)
        assert (len(kills_after(tika.log, 1)), successor.runs()) == (1, True)
        assert "a tmpfs or shared memory held 1950 MiB" in tika.log()

    def test_a_read_of_the_cgroup_that_stalls_does_not_hold_the_guard_up(self, guarded, out, cgroup):
        """A tracer that holds the reading thread stands in for a slow kernel."""
        tika = guarded(limits=("--cgroup", cgroup.path))
        _, pid = guard.processes_of(out)
        [thread] = wait_for(lambda: set(os.listdir(f"/proc/{pid}/task")) - {str(pid)}, "the thread")
        stall = ["strace", "-p", thread, "-e", "trace=openat", "-e", "inject=openat:delay_enter=600s"]
        with subprocess.Popen(stall, stderr=subprocess.PIPE, text=True) as tracer:
            try:
                assert "attached" in tracer.stderr.readline() and tracer.stderr.read(6) == "openat"
                fork = tika.fork().take(2500)
                assert kills_after(tika.log, 1) == [("fork", fork.pid)]
            finally:
                tracer.kill()

    def test_the_tree_follows_a_restart_of_tika(self, guarded):
        """A script that starts Tika again. tests/kernel has the same for --pid auto."""
        tika = guarded(script=("sh", "-c", '"$@"; "$@"; exit', "sh"))
        os.kill(tika.pid, signal.SIGKILL)
        tika.adopt_restarted()
        fork = tika.fork().take(2000)
        assert kills_after(tika.log, 1) == [("fork", fork.pid)]


class TestADaemonThatIsHeldUp:
    @pytest.fixture
    def tika(self, start, out):
        run("write", "--output-dir", out, *LIMITS)
        return start()

    def test_a_stopped_daemon_delays_no_kill_and_logs_it_later(self, tika, out):
        """This is as held up as a stalled log, disk or API server can make it."""
        with Watch(out, "--guard", "--pid", tika.pid, *LIMITS) as watch:
            watch.process.send_signal(signal.SIGSTOP)
            fork = tika.fork().take(2000)
            wait_for(lambda: not fork.runs(), "the kill")
            watch.process.send_signal(signal.SIGCONT)
            assert kills_after(watch.log, 1) == [("fork", fork.pid)]

    def test_a_log_that_nobody_reads_delays_no_kill(self, tika, out):
        reader, writer = os.pipe2(os.O_NONBLOCK)
        with contextlib.suppress(BlockingIOError):
            while True:
                os.write(writer, b"x" * 4096)
        os.set_blocking(writer, True)
        with Watch(out, "--guard", "--pid", tika.pid, *LIMITS, stderr=writer):
            guard.processes_of(out)
            forks = [tika.fork().take(2000) for _ in range(2)]
            wait_for(lambda: not any(fork.runs() for fork in forks), "both kills")
        os.close(reader)
        os.close(writer)

    def test_a_shrink_reaches_the_guard_when_no_file_can_be_written(self, tika, out, tmp_path):
        volume = DownwardVolume(tmp_path / "limits", mib=2048)
        with Watch(out, "--guard", "--pid", tika.pid, *volume.options) as watch:
            fork = tika.fork().take(1100)
            (out / ".tmp-parent.args").mkdir()
            volume.set(mib=1024)
            assert kills_after(watch.log, 1) == [("fork", fork.pid)]
            assert "write-failed" in watch.log()
            (out / ".tmp-parent.args").rmdir()
