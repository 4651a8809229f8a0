"""JVMs give back their garbage when asked. Real JVMs stand in for Tika's, and a script for tesseract."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import guard, processes, sizer, workers
from support.project import MIB, missing, wait_for
from support.workers import TOO_MUCH_MIB, image_of

GARBAGE_MIB = 200
# Of 700 MiB, it fits beside two bare JVMs and not beside the garbage.
LARGE_IMAGE = image_of(6000, 6000)
# With a minute between polls, the daemon does not see a JVM go idle.
NEVER_IDLE = ("--interval", 60)


@pytest.fixture
def tika(tmp_path):
    with workers.Tika(tmp_path) as stand_in:
        yield stand_in


def litter(fork):
    fork.do("litter", GARBAGE_MIB)
    assert fork.mib() > GARBAGE_MIB
    time.sleep(1)  # a JVM that has only just started is not asked


def shrinking(tika):
    return tika.status()["shrinking"]


def assert_shrinks_for_a_page(tika, fork):
    litter(fork)
    page = fork.recognise(image=LARGE_IMAGE)
    page.started()
    wait_for(lambda: fork.mib() < GARBAGE_MIB / 2, "the garbage to go")
    assert page.comes_whole()
    now = shrinking(tika)
    assert now["requests"] >= 1 and "problem" not in now
    assert guard.kills(tika.log()) == []


def test_every_java_gives_back_its_garbage_when_a_page_lacks_room(tika, java):
    tika.java = java
    assert_shrinks_for_a_page(tika, tika.under_exec(*NEVER_IDLE))


def test_the_page_starts_only_afterwards_and_the_metrics_have_the_gain(tika, java):
    tika.java = java
    # Serial has given the memory back by the time it answers, and G1 some time later.
    fork = tika.under_exec(*NEVER_IDLE, fork_options=["-XX:+UseSerialGC"])
    litter(fork)
    fork.recognise(image=LARGE_IMAGE).started()
    assert fork.mib() < GARBAGE_MIB * 3 / 4
    tika.until(lambda now: now["shrinking"]["freedBytes"], "the gain")
    now = workers.metrics_of(tika.out)
    assert now["shrink_requests_total"] >= 1 and now["shrink_freed_bytes_total"] > GARBAGE_MIB / 2 * MIB


@pytest.mark.parametrize("collector", ["Serial", "G1"])
def test_tika_3_gives_it_back_with_either_of_its_usual_collectors(tika, collector):
    fork = tika.under_exec(*NEVER_IDLE, version=3, fork_options=[f"-XX:+Use{collector}GC"])
    assert_shrinks_for_a_page(tika, fork)


def half_alive(tika, *options):
    """A fork that would not shrink by the JVM's own ratios, as over 30% of its heap is alive."""
    fork = tika.under_exec(*NEVER_IDLE, version=3, fork_options=["-Xmx400m", *options])
    fork.do("keep", 130)
    litter(fork)
    return fork


@pytest.mark.parametrize("collector", ["Serial", "G1"])
def test_a_jvm_with_much_alive_gives_back_the_rest_for_a_page(tika, collector):
    fork = half_alive(tika, f"-XX:+Use{collector}GC")
    before = fork.mib()
    page = fork.recognise(image=LARGE_IMAGE)
    page.started()
    wait_for(lambda: fork.mib() < before - 40, "the garbage to go")
    assert page.comes_whole()


@pytest.mark.parametrize(("theirs", "ratio"), [("", 30), ("-XX:MaxHeapFreeRatio=55", 55)])
def test_a_ratio_of_the_users_outlasts_a_shrink(tika, java, theirs, ratio):
    tika.java = java
    fork = tika.under_exec(*NEVER_IDLE, version=3, wrapper=("env", f"JAVA_TOOL_OPTIONS={theirs}"))
    assert_shrinks_for_a_page(tika, fork)
    assert f"-XX:MaxHeapFreeRatio={ratio} " in processes.flags_in_force(fork.pid)


def test_a_page_that_has_room_costs_no_collection(tika):
    fork = tika.under_exec(*NEVER_IDLE)
    litter(fork)
    assert fork.recognise().comes_whole()
    assert shrinking(tika)["requests"] == 0


def test_garbage_is_given_back_near_the_trip_line(tika):
    fork = tika.under_exec(*NEVER_IDLE, "--ocr-queue=false")
    litter(fork)
    fork.begin("work", 10)
    held_mib = fork.mib() + tika.parent.mib()
    child = fork.recognise(mib=(workers.LIMIT_MIB - 120 - held_mib,))
    wait_for(lambda: fork.mib() < GARBAGE_MIB * 3 / 4, "the garbage to go")
    assert child.comes_whole() and guard.kills(tika.log()) == []


def test_an_idle_jvm_gives_back_its_garbage_once(tika):
    fork = tika.under_exec("--interval", 0.5)
    litter(fork)
    wait_for(lambda: fork.mib() < GARBAGE_MIB / 2, "the garbage to go", 60)
    time.sleep(2)
    assert shrinking(tika)["requests"] == 1


def test_a_jvm_that_gives_nothing_back_is_asked_less_and_less(tika):
    fork = tika.under_exec(*NEVER_IDLE, cpus=2)
    fork.do("keep", 120)
    fork.begin("work", 10)
    fork.recognise().started()
    fork.recognise(image=image_of(9000, 9000))
    times = []
    for count in (1, 2, 3, 4):
        tika.until(lambda now, count=count: now["shrinking"]["requests"] >= count, f"request {count}")
        times.append(time.monotonic())
        time.sleep(0.9)
    # The gaps are 2, 4 and 8 s, or half as long if the first request has gained something.
    assert times[3] - times[2] > times[1] - times[0] + 1.5
    assert times[3] - times[0] > 6


def test_a_jre_without_the_jdks_tools_gives_back_its_garbage(tika):
    jlink = Path(tika.java).resolve().with_name("jlink")
    if not jlink.exists():
        missing("jlink")
    jre = tika.folder / "jre"
    subprocess.run(
        [jlink, "-J-XX:TieredStopAtLevel=1", "--add-modules", "java.base", "--output", jre], check=True
    )
    assert not (jre / "bin/jcmd").exists() and not (jre / "lib/libattach.so").exists()
    tika.java = jre / "bin/java"
    assert_shrinks_for_a_page(tika, tika.under_exec(*NEVER_IDLE))


def test_a_jvm_with_its_own_process_ids_and_tmp_gives_back_its_garbage(tika, mounts):
    fork = tika.beside_watch(
        *NEVER_IDLE, wrapper=[*mounts.enter, "unshare", "--pid", "--fork", "--mount-proc"]
    )
    assert fork.own_pid != fork.pid
    assert mounts.reach(f"/tmp/.java_pid{fork.own_pid}").is_socket()
    assert_shrinks_for_a_page(tika, fork)


def test_with_a_read_only_tmp_status_says_why_and_the_other_remedies_go_on(tika, mounts):
    mounts.mount("-o", "remount,bind,ro", "/tmp")
    fork = tika.under_exec(*NEVER_IDLE, wrapper=mounts.enter)
    litter(fork)
    page = fork.recognise(image=LARGE_IMAGE, mib=(TOO_MUCH_MIB, 0))
    page.started(2)
    assert page.comes_whole() and fork.runs()
    assert "/tmp is read-only" in shrinking(tika)["problem"]
    assert (
        "cannot shrink the JVMs, as a JVM has no"
        in sizer.run("status", "--output-dir", tika.out, status=None).stdout
    )


def test_a_jvm_without_the_socket_gets_no_sigquit(tika):
    # With -Xrs that signal would end it.
    fork = tika.under_exec(*NEVER_IDLE, fork_options=["-Xrs", "-XX:+DisableAttachMechanism"])
    litter(fork)
    assert fork.recognise(image=LARGE_IMAGE).comes_whole()
    assert "no attach socket" in shrinking(tika)["problem"]
    assert fork.runs() and "Full thread dump" not in tika.log()


def test_the_socket_of_a_dead_fork_is_removed_and_no_other(tika):
    dead, living = tika.under_exec(), tika.fork()
    sockets = [Path(f"/tmp/.java_pid{jvm.pid}") for jvm in (dead, living, tika.parent)]
    tika.until(lambda now: len(now["processes"]) == 3, "both forks")
    assert all(path.is_socket() for path in sockets)
    os.kill(dead.pid, signal.SIGKILL)
    wait_for(lambda: not sockets[0].exists(), "the socket to go")
    assert all(path.is_socket() for path in sockets[1:])
