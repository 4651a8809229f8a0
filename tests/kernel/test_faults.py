"""Faults that the kernel really produces: watch keeps a usable set, says so once, and recovers."""

import errno
import os
import signal
import subprocess

import pytest
from kernel.inotify import OVERFLOW, Inotify

from support.project import GIB, MIB

POLL = 0.1


def mount(*arguments):
    subprocess.run(["mount", *arguments], check=True)


@pytest.fixture
def disk(tmp_path):
    """A small file system of its own."""
    path = tmp_path / "disk"
    path.mkdir()
    mount("-t", "tmpfs", "-o", "size=128k", "none", path)
    return path


def fill(disk):
    with pytest.raises(OSError) as refusal:
        (disk / "ballast").write_bytes(bytes(MIB))
    assert refusal.value.errno == errno.ENOSPC


def test_a_cgroup_that_is_removed_and_made_again_keeps_the_last_plan_meanwhile(watch, pod, leaf):
    leaf.limit(3, 1536 * MIB)
    sizer = watch("--cgroup", leaf.path, interval=POLL)
    leaf.path.rmdir()
    sizer.expect_log("warning: limit-unreadable")
    sizer.let_it_poll()
    assert sizer.limits() == (3, 1536 * MIB)
    assert sizer.log().count("pipes-cpu-sizing") == 1
    assert sizer.is_ready()

    pod.child(leaf.path.name).limit(2, GIB)
    sizer.expect(2, GIB)
    sizer.expect_log("cleared: limit-unreadable")
    assert sizer.log().count("warning: limit-unreadable") == 1


def test_the_poll_carries_on_while_inotify_instances_are_exhausted(watch, leaf, sysctl):
    leaf.limit(3, 1536 * MIB)
    sysctl("fs.inotify.max_user_instances", 1)
    with Inotify():
        sizer = watch("--cgroup", leaf.path, interval=POLL)
        leaf.limit(2, GIB)
        sizer.expect(2, GIB)
        assert "polling-only" in sizer.codes()
    sizer.expect_log("cleared: polling-only")
    assert sizer.log().count("notice: polling-only") == 1


def test_the_poll_carries_on_while_inotify_watches_are_exhausted(watch, leaf, sysctl):
    leaf.limit(3, 1536 * MIB)
    sysctl("fs.inotify.max_user_watches", 1)
    sizer = watch("--cgroup", leaf.path, interval=POLL)
    sizer.expect_log("polling-only: inotify is not available (no watches are left)")
    leaf.limit(2, GIB)
    sizer.expect(2, GIB)


def test_an_overflowed_inotify_queue_ends_on_the_last_value(watch, leaf, sysctl):
    leaf.limit(3, 1536 * MIB)
    sysctl("fs.inotify.max_queued_events", 16)
    sizer = watch("--cgroup", leaf.path)
    sizer.process.send_signal(signal.SIGSTOP)
    os.waitpid(sizer.process.pid, os.WUNTRACED)
    with Inotify([leaf.path / "cpu.max", leaf.path / "memory.max"]) as same_queue:
        for step in range(1, 101):
            leaf.limit(2, GIB + step * MIB)
        assert OVERFLOW in same_queue.masks()
    sizer.process.send_signal(signal.SIGCONT)
    sizer.expect(2, GIB + 100 * MIB)

    leaf.limit(1, GIB)
    sizer.expect(1, GIB)


@pytest.mark.parametrize(
    ("cause", "spoil", "mend"),
    [
        (errno.ENOSPC, fill, lambda disk: (disk / "ballast").unlink()),
        (
            errno.EROFS,
            lambda disk: mount("-o", "remount,ro", disk),
            lambda disk: mount("-o", "remount,rw", disk),
        ),
    ],
    ids=["full", "read-only"],
)
def test_a_disk_that_takes_no_writes_keeps_the_last_set(watch, leaf, disk, cause, spoil, mend):
    leaf.limit(3, 1536 * MIB)
    sizer = watch("--cgroup", leaf.path, interval=POLL, output=disk / "out")
    before = {file: file.read_bytes() for file in sizer.path.iterdir() if file.is_file()}
    spoil(disk)
    leaf.limit(2, GIB)
    sizer.expect_log("error: write-failed")
    sizer.let_it_poll()
    assert os.strerror(cause) in sizer.log()
    assert {file: file.read_bytes() for file in before} == before
    assert sizer.is_ready()

    mend(disk)
    sizer.expect(2, GIB)
    sizer.expect_log("cleared: write-failed")
    assert sizer.log().count("error: write-failed") == 1
