"""What status says of what the sizer observes. Real JVMs stand in for Tika's."""

import contextlib
import json
import os
import re
import signal
import time

import pytest

from support import guard, processes, sizer, stand_in
from support.mock_server import NAMES_TIKA, MockServer
from support.project import MIB, SIZER, STATIC, missing, wait_for
from support.sizer import Watch, ends_of, refusal, run, status, status_when

LIMITS = ("--cpus", 8, "--memory", "1600Mi", "--num-clients", 3, "--min-heap", "256Mi")
ROOMY = ("--cpus", 8, "--memory", "8Gi")
KERNEL_TELLS_EXIT_STATUS = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) >= (6, 15)
# Under another root the sizer uses no pidfd, so this stands in for a kernel that tells no exit status.
NO_EXIT_STATUS = ("--root", "/", "--interval", "0.5")


@pytest.fixture
def guarded(start, out):
    def start_guarded(*options, limits=LIMITS, **settings):
        tika = start(
            wrapper=(SIZER, "exec", "--guard", "--output-dir", out, *limits, *options, "--"), **settings
        )
        guard.processes_of(out)
        return tika

    return start_guarded


@pytest.fixture
def watched(start, out):
    with contextlib.ExitStack() as stack:

        def start_watched(*options):
            watch = stack.enter_context(Watch(out, "--pid", "auto", *ROOMY, "--interval", "0.5", *options))
            tika = start()
            status_when(out, lambda now: now["processes"], "the parent")
            return tika, watch

        yield start_watched


@pytest.fixture
def answering(config):
    """The options for a Tika whose port answers, so that status finds it healthy. A mock has that port."""
    with MockServer() as server:
        server.routes.update(NAMES_TIKA)
        yield config({"server": {"port": server.port}})


def forks(now):
    return {process["pid"]: process for process in now["processes"] if process["role"] == "fork"}


def seen(out, fork):
    fork.tell("begin")
    status_when(out, lambda now: forks(now).get(fork.pid, {}).get("started"), "the fork")
    return fork


def kill(fork):
    os.kill(fork.pid, signal.SIGKILL)
    wait_for(lambda: not fork.runs(), "its end")


def overflow(tika, fork):
    fork.tell("overflow")
    wait_for(lambda: "overflowed" in tika.log(), "the error")


def test_a_fork_is_weighed_with_its_children_and_keeps_the_peak_that_only_the_guard_saw(guarded, out):
    tika = guarded()
    fork = tika.fork().take(100)
    child = fork.start_child(300)
    with_child = forks(status(out))[fork.pid]
    assert with_child["childrenBytes"] == pytest.approx(305 * MIB, abs=10 * MIB)
    assert with_child["bytes"] - with_child["childrenBytes"] > 100 * MIB

    second = fork.start_child(400)
    time.sleep(1)
    for pid in (child, second):
        os.kill(pid, signal.SIGKILL)
    wait_for(lambda: not processes.descendants(fork.pid), "the children's end")
    now = status(out)
    assert forks(now)[fork.pid]["bytes"] < 200 * MIB
    assert 800 * MIB < forks(now)[fork.pid]["peakBytes"] < now["peaks"]["usedBytes"] < 1000 * MIB


def test_a_new_fork_takes_the_lowest_free_slot_and_shows_whether_it_works(guarded, out):
    tika = guarded()
    first, second = (seen(out, tika.fork()) for _ in range(2))
    kill(first)
    third = tika.fork().work()

    def states(now):
        return {pid: (fork["slot"], fork["state"]) for pid, fork in forks(now).items()}

    expected = {third.pid: (0, "busy"), second.pid: (1, "idle")}
    assert status_when(out, lambda now: states(now) == expected, expected)


def test_a_kill_by_the_guard_is_logged_once_and_makes_the_limit_a_lower_bound(guarded, out):
    tika = guarded()
    flood = tika.fork("-DpipesClientId=7").take(2000)
    assert ends_of(out, 1) == [(flood.pid, "guard")]
    now = status(out)
    assert tika.log().count(f"fork {flood.pid}") == 1
    assert (now["guardKills"]["fork"], now["exits"]["guard"], now["ends"][0]["clientId"]) == (1, 1, 7)
    assert now["recommendation"]["lowerBound"] and now["recommendation"]["forFailedBytes"] >= 2400 * MIB
    assert json.loads((out / ".seen").read_text())["ends"] == now["ends"]
    assert "others ran out of memory in 1600 MiB" in run("status", "--output-dir", out, status=None).stdout


@pytest.mark.parametrize(
    ("code", "reason"),
    [(0, "recycled"), (17, "timeout"), (18, "out-of-memory"), (19, "crash"), (24, "idle"), (1, "unknown")],
)
def test_the_exit_status_gives_the_reason_where_the_kernel_tells_it(watched, out, code, reason):
    tika, watch = watched()
    fork = seen(out, tika.fork())
    fork.tell("exit", code)
    [(pid, told)] = ends_of(out, 1)
    assert pid == fork.pid and (told == reason or (told == "unknown" and not KERNEL_TELLS_EXIT_STATUS))
    assert watch.log().count(f"fork {fork.pid} has ended") == 1


def test_on_any_kernel_the_jvm_says_that_it_ran_out_of_heap_though_tika_then_kills_it(watched, out):
    tika, _ = watched(*NO_EXIT_STATUS)
    silent, full = (seen(out, tika.fork()) for _ in range(2))
    kill(silent)
    overflow(tika, full)
    kill(full)
    assert dict(ends_of(out, 2)) == {silent.pid: "unknown", full.pid: "out-of-memory"}
    assert status(out)["recommendation"]["lowerBound"]


def test_on_any_kernel_the_jvm_says_that_it_crashed_and_the_users_own_command_still_runs(
    watched, out, tmp_path
):
    tika, _ = watched(*NO_EXIT_STATUS)
    own = (
        f"-XX:OnError=touch {tmp_path}/own",
        f"-XX:ErrorFile={tmp_path}/report",
        "-XX:-CreateCoredumpOnCrash",
    )
    fork = seen(out, tika.fork(*own))
    fork.tell("crash")
    assert ends_of(out, 1) == [(fork.pid, "crash")]
    assert (tmp_path / "own").exists()
    assert not status(out)["recommendation"]["lowerBound"]


@pytest.mark.parametrize("kernel", [(), NO_EXIT_STATUS], ids=["this kernel", "no exit status"])
def test_a_fork_is_called_idle_only_after_tikas_time_out(watched, out, config, kernel):
    tika, _ = watched(*config({"pipes": {"socketTimeoutMillis": 5000}}), *kernel)
    late = seen(out, tika.fork())
    time.sleep(7)
    early = seen(out, tika.fork())
    for fork in (late, early):
        fork.tell("exit", 0)
    ends = dict(ends_of(out, 2))
    assert ends[late.pid] == "idle" and ends[early.pid] in ("recycled", "unknown")


def test_a_fork_that_runs_out_of_heap_and_lives_on_makes_the_limit_a_lower_bound(watched, out):
    tika, _ = watched()
    overflow(tika, seen(out, tika.fork()))
    assert status_when(out, lambda now: now["recommendation"]["lowerBound"], "a lower bound")["ends"] == []


def test_a_jvm_does_not_wait_for_a_sizer_that_has_gone(watched):
    tika, watch = watched()
    watch.kill()
    overflow(tika, tika.fork())


def test_only_tikas_user_can_say_that_memory_has_run_out(watched, out):
    watched()
    marks = (out / ".marks").stat()
    assert (marks.st_mode & 0o777, marks.st_uid) == (0o600, os.getuid())


def test_a_root_sizer_hears_a_tika_of_another_user(out, start):
    if os.geteuid() != 0:
        missing("root, to start Tika as another user")
    become = ("setpriv", "--reuid=35002", "--inh-caps=+dac_override", "--ambient-caps=+dac_override")
    start(wrapper=(SIZER, "exec", "--output-dir", out, *LIMITS, "--wired", "--", *become))
    wait_for(lambda: (out / ".marks").stat().st_uid == 35002, "the FIFO to be Tika's")


def test_the_log_has_times_if_they_are_asked_for(watched):
    _, watch = watched("--timestamps")
    assert re.match(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ tika-sizer: pipes-cpu-sizing", watch.log())


def test_no_lower_limit_is_recommended_until_tika_has_worked(watched, out):
    tika, _ = watched()
    fork = seen(out, tika.fork())
    assert status(out)["recommendation"]["bytes"] == 8192 * MIB
    fork.tell("work", 100)
    assert status_when(out, lambda now: now["hasWorked"], "work")["recommendation"]["bytes"] < 4096 * MIB


def test_a_kill_that_may_be_tikas_own_is_listed_as_unknown_and_raises_nothing(watched, answering, out):
    tika, _ = watched(*answering)
    fork = seen(out, tika.fork())
    kill(fork)
    assert ends_of(out, 1) == [(fork.pid, "unknown")]
    run("status", "--output-dir", out)


def test_a_peak_above_the_limit_is_a_warning(guarded, out):
    tika = guarded(limits=("--cpus", 2, "--memory", "700Mi"))
    tika.tell("take", 720)  # the guard never ends the parent
    now = status_when(out, lambda now: "limit-exceeded" in sizer.codes(now), "the finding")
    assert sizer.finding(now, "limit-exceeded")["level"] == "warning"
    assert now["peaks"]["usedBytes"] > 700 * MIB


def test_forks_that_go_with_tika_are_no_failure(watched, out):
    tika, _ = watched()
    fork = seen(out, tika.fork())
    tika.process.send_signal(signal.SIGSTOP)
    kill(fork)
    tika.process.kill()
    assert ends_of(out, 1) == [(fork.pid, "with-tika")]


def test_peaks_and_ends_outlive_the_sizer_and_the_counters_start_again(watched, out):
    tika, watch = watched()
    fork = seen(out, tika.fork().take(500))
    kill(fork)
    ends_of(out, 1)
    assert not (out / ".seen").exists(), "nothing was killed for memory, and no minute has passed"
    watch.process.terminate()
    watch.process.wait()

    last = status(out)
    assert not last["running"] and last["peaks"]["forkBytes"] > 500 * MIB
    printed = run("status", "--output-dir", out).stdout
    assert re.match(r"No sizer is running\. .* \d+ seconds? ago", printed)
    with Watch(out, "--pid", "auto", *ROOMY):
        now = status(out)
    assert now["running"] and now["ends"] == last["ends"] and now["exits"]["unknown"] == 0
    assert now["peaks"]["forkBytes"] == last["peaks"]["forkBytes"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[: len(text) // 2],
        lambda text: "[]",
        lambda text: text + " " * MIB,
        lambda text: text.replace('"forkBytes": ', '"forkBytes": 99999999'),
        lambda text: text.replace('"reason": "unknown"', '"reason": "whim"'),
    ],
    ids=["cut", "no object", "huge", "absurd peak", "odd reason"],
)
def test_a_damaged_record_is_ignored(out, damage):
    peaks = ("usedBytes", "forkBytes", "forkHeapBytes", "parentHeapBytes", "failedLimitBytes")
    sound = json.dumps(
        {"peaks": dict.fromkeys(peaks, 500 * MIB) | {"forks": 1}, "ends": [{"pid": 5, "reason": "unknown"}]}
    )
    out.mkdir()
    for text, ends in ((sound, 1), (damage(sound), 0)):
        (out / ".seen").write_text(text)
        with Watch(out, *ROOMY) as watch:
            now = status(out)
        assert (len(now["ends"]), now["peaks"]["forks"]) == (ends, ends)
        assert watch.log().count("\n") == 1


def test_many_forks_and_ends_fit_one_screen(watched, answering, out):
    tika, _ = watched(*answering, "--memory", "64Gi", "--max-heap", "1Gi")
    many = [seen(out, tika.fork()) for _ in range(13)]
    for fork in many[:6]:
        kill(fork)
    ends_of(out, 6)
    printed = run("status", "--output-dir", out, status=None).stdout
    lines = printed.splitlines()
    assert len(lines) <= 24 and max(map(len, lines[: lines.index("Findings")])) <= 80, printed
    assert "  and 4 more, which --json lists" in lines


def test_tika_3s_server_is_observed_too(guarded, out):
    tika = guarded("--tika-version", 3, limits=("--cpus", 2, "--memory", "2Gi"), wired="parent")
    server = seen(out, tika.fork(main=stand_in.TIKA_3_SERVER))
    overflow(tika, server)
    server.tell("exit", 4)
    assert ends_of(out, 1) == [(server.pid, "out-of-memory")]
    assert f"server {server.pid} has ended" in tika.log()
    assert "OnError" not in (out / "tika.env").read_text()


def test_the_status_holds_none_of_the_users_arguments(out, config):
    with Watch(out, *ROOMY, *config({"pipes": {"forkedJvmArgs": ["-Dpassword=hunter2"]}})) as watch:
        assert "hunter2" in json.dumps(watch.plan())
        assert "hunter2" not in json.dumps(status(out))


def test_a_warning_gives_status_3_whether_the_sizer_runs_or_not(out):
    with Watch(out, "--cpus", 2, "--memory", "512Mi"):
        assert "does-not-fit" in run("status", "--output-dir", out, status=3).stdout
    assert "No sizer is running" in run("status", env={"TIKA_SIZER_OUTPUT_DIR": str(out)}, status=3).stdout


def test_a_directory_with_nothing_in_it_is_an_error(out):
    assert "no sizer runs on" in refusal("status", "--output-dir", out, status=1)


@pytest.mark.release_build
@pytest.mark.parametrize("usual", ["/run/tika-sizer/out", "/run/tika-sizer", "/tmp/tika-sizer"])
def test_the_static_program_finds_the_directory_of_each_deployment(usual):
    program = "/proc/self/fd/3"
    script = (
        f'exec 3<"$0"; mount -t tmpfs none /run; mount -t tmpfs none /tmp; {program} status 2>&1; '
        f"{program} write --output-dir {usual} --cpus 2 --memory 2Gi; {program} status"
    )
    told = sizer.run(
        wrapper=("unshare", "--map-root-user", "--mount", "sh", "-c", script), program=STATIC
    ).stdout
    assert "pass --output-dir" in told and "Sized for 1 fork" in told
