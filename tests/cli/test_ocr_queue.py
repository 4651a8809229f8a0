"""Turns, re-runs and late deliveries. A real JVM stands in for Tika, and a script for tesseract.

tests/tika has the real ones.
"""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import time

import pytest

from support import guard, processes, sizer, workers
from support.project import missing, wait_for
from support.workers import TOO_MUCH_MIB, image_of, script, until_gone

# Long enough for several of the daemon's steps, in which it would give a turn.
SETTLE_SECONDS = 0.4
SILENCE_SECONDS = 5
TIMEOUT = 4
IMPATIENT = {"parsers": [{"tesseract-ocr-parser": {"timeoutMillis": TIMEOUT * 1000}}]}
IMPATIENT_XML = f"""<properties><parsers><parser class="org.apache.tika.parser.ocr.TesseractOCRParser">
  <params><param name="timeout" type="int">{TIMEOUT}</param></params>
</parser></parsers></properties>"""


@pytest.fixture
def tika(tmp_path):
    with workers.Tika(tmp_path) as stand_in:
        yield stand_in


def line_up(tika, fork, count, first_kind="txt", **plan):
    """A page with the only turn, and so many that wait behind it in order."""
    pages = [fork.recognise(kind=first_kind)]
    pages[0].started()
    for waiting in range(1, count + 1):
        pages.append(fork.recognise(**plan))
        tika.until_queue(1, waiting)
    return pages


def line_up_late(tika, fork, count, **plan):
    """The first page is of a kind that is never late. So it keeps its turn, however long it waited for it."""
    return line_up(tika, fork, count, first_kind="pdf", timeout=TIMEOUT, **plan)


def still_wait(*pages):
    time.sleep(SETTLE_SECONDS)
    return not any(page.runs() for page in pages)


def assert_served_in_order(pages):
    for number, page in enumerate(pages):
        page.started()
        assert not any(later.runs() for later in pages[number + 1 :])
        assert page.comes_whole()


def assert_served_one_at_a_time(running, waiting):
    time.sleep(SILENCE_SECONDS + 1)
    while waiting:
        time.sleep(1)  # a page tries twice a second
        assert still_wait(*waiting) and running.comes_whole()
        [running] = wait_for(lambda: [page for page in waiting if page.runs()], "the next page")
        waiting.remove(running)
    assert running.comes_whole()


def wrap(tika, text, interpreter="/bin/sh"):
    """Puts the user's own tesseract on PATH, before the one that stands in for the real."""
    wrapper = script(tika.folder / "wrappers/tesseract", text, interpreter)
    tika.path = f"{wrapper.parent}:{tika.path}"
    return wrapper


def ends(tika, count):
    now = tika.until(lambda now: len(now["ends"]) >= count, f"{count} ends")
    return sorted((end["role"], end["pid"], end["reason"]) for end in now["ends"])


class TestTurns:
    @pytest.mark.parametrize("version", [3, 4])
    def test_there_is_one_turn_for_each_cpu(self, tika, version):
        fork = tika.under_exec(cpus=2, version=version)
        pages = [fork.recognise() for _ in range(4)]
        tika.until_queue(2, 2)
        wait_for(lambda: sum(len(page.runs()) for page in pages) >= 2, "two tesseracts")
        time.sleep(SETTLE_SECONDS)
        assert [run["threads"] for page in pages for run in page.runs()] == ["1", "1"]
        assert all(page.comes_whole() for page in [page.release() for page in pages])
        assert tika.until_queue(0, 0)["ocr"]["timeouts"] == 0

    def test_the_first_to_come_is_the_first_served(self, tika):
        pages = line_up(tika, tika.under_exec(), 3)
        assert_served_in_order(pages)

    def test_a_large_page_is_not_starved_by_small_ones(self, tika):
        fork = tika.under_exec(cpus=2)
        [first] = line_up(tika, fork, 0)
        large = fork.recognise(image=image_of(7000, 8000))
        tika.until_queue(1, 1)
        small = fork.recognise()
        tika.until_queue(1, 2)
        assert still_wait(large, small)
        assert first.comes_whole()
        large.started()
        assert still_wait(small)
        assert large.comes_whole() and small.comes_whole()

    def test_others_get_turns_while_one_tesseract_hangs(self, tika):
        fork = tika.under_exec()
        hung = fork.recognise(hangs=True).started()
        assert fork.recognise().comes_whole() and fork.recognise().comes_whole()
        assert processes.is_running(hung)

    def test_a_probe_passes_while_every_turn_is_taken(self, tika):
        fork = tika.under_exec()
        line_up(tika, fork, 1)
        for arguments, status in ([], 1), (["--list-langs"], 0):
            report = fork.call(60, "none", "tesseract", *arguments)
            assert workers.read_when_there(report) == f"{status}\n"
            said = json.loads(report.with_suffix(".out").read_text())
            assert said == {"pid": int(report.with_suffix(".pid").read_text()), "arguments": arguments}

    def test_the_exit_status_and_the_output_are_passed_on(self, tika):
        fork = tika.under_exec()
        failed = fork.recognise(status=3).release()
        assert (failed.answer(), len(failed.runs())) == ((3, ""), 1)
        assert (failed.folder / "report.out").read_text() == "to stdout\n"
        assert (failed.folder / "report.err").read_text() == "to stderr\n"
        crashed = fork.recognise()
        os.kill(crashed.started(), signal.SIGTERM)
        assert (crashed.answer(), len(crashed.runs())) == ((128 + signal.SIGTERM, ""), 1)
        assert fork.runs()

    def test_any_image_with_any_name_gets_its_turn(self, tika):
        fork = tika.under_exec()
        png = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
        images = [
            *(b"", b"\xff\xd8\xff\xc0\0", png, b"II*\0 a TIFF", b"BM" + b"\xff" * 60),
            png + b"\x7f\xff\xff\xff" * 2 + b"\x08\x02\0\0\0" + bytes(16),
            b"GIF89a\xff\xff\xff\xff\0\0\0",
            *(image_of(2**31 - 1, 2**31 - 1), image_of(10**30, 1), image_of(0, 0)),
        ]
        plans = [{"image": image} for image in images] + [{"name": "a scan.pnm"}, {"name": "-scan.pnm"}]
        for plan in plans:
            page = fork.recognise(**plan)
            assert processes.parent_of(page.started()) == page.pid, plan
            assert page.comes_whole(), plan

    def test_the_metrics_count_turns_and_waiting(self, tika):
        pages = line_up(tika, tika.under_exec(), 2)
        now = workers.metrics_of(tika.out)
        assert (now["ocr_running"], now["ocr_waiting"]) == (1, 2)
        assert still_wait(*pages[1:])
        assert all(page.comes_whole() for page in pages)
        tika.until_queue(0, 0)
        now = workers.metrics_of(tika.out)
        assert now["ocr_wait_seconds_total"] >= 2 * SETTLE_SECONDS
        assert [now[f"ocr_{name}"] for name in ("running", "waiting", "reruns_total", "timeouts_total")] == [
            0
        ] * 4


class TestStrangers:
    def test_a_caller_outside_tika_runs_at_once_and_takes_no_turn(self, tika):
        line_up(tika, tika.under_exec(), 0)
        page = workers.Page(tika.new_path("page"))
        env = sizer.environment({"PATH": f"{tika.out}:{tika.path}"})
        with subprocess.Popen(["tesseract", *page.arguments], env=env) as caller:
            try:
                assert page.started() == caller.pid
                tika.until_queue(1, 0)
            finally:
                page.release()
        assert (caller.returncode, page.result.read_text()) == (0, page.text)

    def test_another_user_can_neither_take_nor_block_turns(self, tika):
        if os.geteuid() != 0:
            missing("root, to be another user")
        fork = tika.under_exec()
        tika.out.chmod(0o755)
        with contextlib.ExitStack() as stack:
            directory = os.open(tika.out, os.O_PATH)
            stack.callback(os.close, directory)
            os.seteuid(65534)
            try:
                # More than the daemon has tickets.
                links = [
                    stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET))
                    for _ in range(600)
                ]
                for link in links:
                    link.connect(f"/proc/self/fd/{directory}/.queue")
            finally:
                os.seteuid(0)
            for link in links:
                link.settimeout(60)
                assert int.from_bytes(link.recv(64)[:4], sys.byteorder) == 2  # "not ours"
                assert link.recv(64) == b""
            assert all(page.comes_whole() for page in line_up(tika, fork, 1))


class TestDeaths:
    @pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "stopped"])
    def test_under_exec_pages_keep_their_places_when_the_daemon_is_lost(self, tika, how):
        fork = tika.under_exec()
        pages = line_up(tika, fork, 3)
        lost = guard.processes_of(tika.out)
        os.kill(lost[0], how)
        until_gone(lost[0])
        guard.processes_of(tika.out, other_than=lost[:1])
        tika.until_queue(1, 3)
        assert still_wait(*pages[1:])
        assert_served_in_order(pages)
        assert [len(page.runs()) for page in pages] == [1] * 4

    def test_pages_wait_for_a_watch_that_is_restarted(self, tika):
        pages = line_up(tika, tika.beside_watch(), 3)
        tika.watch.process.terminate()
        assert tika.watch.process.wait() == 0
        tika.start_watch()
        tika.until_queue(1, 3)
        assert still_wait(*pages[1:])
        assert_served_in_order(pages)

    def test_waiting_pages_run_one_at_a_time_when_watch_is_killed_for_good(self, tika):
        fork = tika.beside_watch()
        first, *waiting = line_up(tika, fork, 2)
        tika.watch.kill()
        assert fork.recognise().comes_whole()
        assert_served_one_at_a_time(first, waiting)

    def test_pages_run_one_at_a_time_while_watch_is_stopped_and_none_counts_as_given_up(self, tika):
        fork = tika.beside_watch()
        first, waiting = line_up(tika, fork, 1)
        tika.watch.process.send_signal(signal.SIGSTOP)
        unanswered = fork.recognise(timeout=2 * SILENCE_SECONDS).until_late()  # it was told no time-out
        assert_served_one_at_a_time(first, [waiting, unanswered])
        tika.watch.process.send_signal(signal.SIGCONT)
        tika.until_queue(0, 0)
        time.sleep(1.5)  # a page counts as given up a second after its stand-in has gone
        assert all(page.comes_whole() for page in line_up(tika, fork, 1))
        assert tika.status()["ocr"]["timeouts"] == 0

    @pytest.mark.parametrize("wrapped", [False, True], ids=["direct", "below a wrapper"])
    def test_a_stand_in_that_tika_kills_leaves_no_turn_and_no_tesseract(self, tika, wrapped):
        if wrapped:
            wrap(tika, f'{tika.tesseract} "$@"; exit')
        running, waiting, last = line_up(tika, tika.under_exec(), 2)
        os.kill(waiting.pid, signal.SIGKILL)
        tika.until_queue(1, 1)
        os.kill(running.pid, signal.SIGKILL)
        until_gone(running.started())
        assert last.comes_whole() and not waiting.runs()
        tika.until_queue(0, 0)

    @pytest.mark.parametrize("wrapped", [False, True], ids=["direct", "below a wrapper"])
    def test_a_fork_that_dies_leaves_no_turn_no_tesseract_and_no_finding(self, tika, wrapped):
        if wrapped:
            wrap(tika, f'{tika.tesseract} "$@"; exit')
        fork = tika.under_exec()
        running, waiting = line_up(tika, fork, 1)
        os.kill(fork.pid, signal.SIGKILL)
        until_gone(running.pid, running.started(), waiting.pid)
        assert running.leftovers() == waiting.leftovers() == []
        assert tika.fork().recognise().comes_whole()
        ends(tika, 1)
        assert tika.until_queue(0, 0)["ocr"]["timeouts"] == 0

    @pytest.mark.parametrize("wrapped", [False, True], ids=["direct", "through a wrapper"])
    def test_a_page_that_tika_gives_up_on_raises_a_finding(self, tika, wrapped):
        fork = tika.under_exec()
        program = script(tika.folder / "first", 'tesseract "$@"; exit') if wrapped else "tesseract"
        page = fork.recognise(program, timeout=1)
        assert page.answer() == ("timeout", "")
        now = tika.until(lambda now: "ocr-timed-out" in sizer.codes(now), "the finding")
        assert sizer.finding(now, "ocr-timed-out")["level"] == "error"
        assert workers.metrics_of(tika.out)["ocr_timeouts_total"] == 1
        assert "ocr: Tika gave up on a page" in tika.log()
        until_gone(page.started())


class TestWrappers:
    @pytest.mark.parametrize(
        "text",
        [
            'exec {real} "$@"',
            'PATH=${{PATH#*wrappers:}} exec tesseract "$@"',
            'exec {out}/tesseract "$@"',
            'PATH={out}:$PATH; tesseract "$@"; exit',
        ],
        ids=["to the real", "to the next on PATH", "to the stand-in", "to the stand-in on PATH"],
    )
    def test_a_wrapper_runs_once_in_one_turn_wherever_it_leads(self, tika, text):
        calls = tika.folder / "calls"
        wrap(tika, f"echo >>{calls}\n" + text.format(real=tika.tesseract, out=tika.out))
        fork = tika.under_exec()
        page = fork.recognise()
        page.started()
        tika.until_queue(1, 0)
        assert page.comes_whole() and calls.read_text() == "\n"
        assert workers.read_when_there(fork.call(20, "none", "tesseract", "--list-langs")) == "0\n"


class TestReruns:
    @pytest.mark.parametrize("version", [3, 4])
    def test_a_tesseract_that_the_guard_ends_runs_again_first_and_alone(self, tika, version):
        fork = tika.under_exec(cpus=2, version=version)
        [other] = line_up(tika, fork, 0)
        page = fork.recognise(mib=(TOO_MUCH_MIB, 0))
        killed = page.started()
        later = fork.recognise()
        until_gone(killed)
        tika.until(lambda now: now["ocr"]["waiting"] >= 1, "the page to wait again")
        last = fork.recognise()
        assert still_wait(last) and len(page.runs()) == 1
        if later.runs():  # it may have had the turn that was free for an instant
            assert later.comes_whole()
        assert other.comes_whole()
        page.started(2)
        assert still_wait(last)
        assert page.comes_whole() and later.comes_whole() and last.comes_whole()
        assert (guard.kills(tika.log()), fork.runs()) == ([("child", killed)], True)
        assert ends(tika, 1) == [("child", killed, "guard")]
        now = workers.metrics_of(tika.out)
        assert now["ocr_reruns_total"] == now['guard_kills_total{victim="child"}'] == 1

    def test_a_tesseract_below_a_wrapper_runs_again_too(self, tika):
        wrap(tika, f'{tika.tesseract} "$@"; exit')
        page = tika.under_exec().recognise()
        os.kill(page.started(), signal.SIGKILL)
        page.started(2)
        assert page.comes_whole()

    def test_the_guard_ends_the_fork_with_the_last_run_and_every_end_shows(self, tika):
        fork = tika.under_exec()
        page = fork.recognise(mib=(0, 0, TOO_MUCH_MIB))
        for run in (1, 2):
            os.kill(page.started(run), signal.SIGKILL)
        until_gone(page.started(4), fork.pid, page.pid)
        assert not page.report.exists()
        assert ends(tika, 2) == [("child", page.started(3), "guard"), ("fork", fork.pid, "guard")]
        recent = sizer.run("status", "--output-dir", tika.out, status=None).stdout.partition("Recent ends")[2]
        assert "a tesseract, to run it again" in recent and str(fork.pid) in recent

    def test_a_last_run_that_another_kills_ends_the_fork_too(self, tika):
        fork = tika.under_exec()
        page = fork.recognise()
        for run in (1, 2, 3, 4):
            os.kill(page.started(run), signal.SIGKILL)
        until_gone(fork.pid, page.pid)
        assert (page.report.exists(), page.leftovers(), len(page.runs())) == (False, [], 4)
        assert ends(tika, 1) == [("fork", fork.pid, "ocr")]
        now = tika.until(lambda now: "fork-crash-restarts" in sizer.codes(now), "the finding")
        assert "without a scanned page" in sizer.finding(now, "fork-crash-restarts")["message"]

    @pytest.mark.parametrize("bypass", [False, True], ids=["queue off", "bypassed"])
    def test_a_tesseract_outside_the_queue_is_never_ended_without_its_fork(self, tika, bypass):
        fork = tika.under_exec(f"--ocr-queue={str(bypass).lower()}")
        program = tika.tesseract if bypass else "tesseract"
        small = fork.recognise(program, mib=(40,))
        assert small.started() == small.pid
        if bypass:
            now = tika.until(lambda now: "ocr-not-queued" in sizer.codes(now), "the finding")
            assert str(tika.out) in sizer.finding(now, "ocr-not-queued")["fix"]
        page = fork.recognise(program, mib=(TOO_MUCH_MIB,))
        until_gone(page.started(), small.pid, fork.pid)
        assert ends(tika, 1) == [("fork", fork.pid, "guard")]
        assert not page.report.exists() and not small.report.exists()
        assert ("ocr-not-queued" in sizer.codes(tika.status())) == (tika.out / "tesseract").exists() == bypass


class TestLateDelivery:
    @pytest.mark.parametrize(("version", "config"), [(3, IMPATIENT_XML), (4, IMPATIENT)], ids=["3", "4"])
    def test_pages_that_wait_past_the_time_out_come_whole_and_in_order(self, tika, version, config):
        # This wrapper passes no descriptor on.
        wrap(
            tika,
            f"import subprocess, sys\nsubprocess.run(['{tika.tesseract}', *sys.argv[1:]])",
            sys.executable,
        )
        fork = tika.under_exec(config=config, version=version)
        [first] = line_up_late(tika, fork, 0)
        pages = []
        for kind in ("txt", "hocr", "osd"):
            pages.append(fork.recognise(kind=kind, timeout=TIMEOUT))
            tika.until_queue(1, len(pages))
        for page in pages:
            page.until_late().image.unlink()  # as Tika does with one that it has preprocessed
        time.sleep(TIMEOUT / 2)
        assert first.comes_whole()
        assert_served_in_order(pages)
        wait_for(lambda: not any(page.leftovers() for page in pages), "the files to go")
        assert tika.until_queue(0, 0)["ocr"]["timeouts"] == 0

    def test_a_page_whose_wait_leaves_too_little_time_for_its_run_comes_whole_from_one_run(self, tika):
        first, page = line_up_late(tika, tika.under_exec(config=IMPATIENT), 1)
        time.sleep(TIMEOUT / 8)
        assert first.comes_whole()
        page.started()
        behind = tika.fork().recognise()
        time.sleep(TIMEOUT)
        assert still_wait(behind)
        assert page.comes_whole() and behind.comes_whole()
        assert (len(page.runs()), tika.status()["ocr"]["reruns"]) == (1, 0)

    def test_a_late_page_is_run_again_in_the_queue_even_by_another_daemon(self, tika):
        fork = tika.under_exec(config=IMPATIENT)
        first, page = line_up_late(tika, fork, 1)
        page.until_late()
        assert first.comes_whole()
        tesseract = page.started()
        lost = guard.processes_of(tika.out)
        os.kill(lost[0], signal.SIGKILL)
        guard.processes_of(tika.out, other_than=lost[:1])
        other = fork.recognise()
        tika.until_queue(1, 1)
        os.kill(tesseract, signal.SIGKILL)
        other.release()
        page.started(2)
        assert page.comes_whole() and other.comes_whole()
        assert (tika.status()["ocr"]["reruns"], len(page.runs())) == (1, 2)

    def test_a_failure_after_it_fails_that_page_alone(self, tika, java):
        tika.java = java
        fork = tika.under_exec(config=IMPATIENT)
        first, page = line_up_late(tika, fork, 1, status=1)
        page.until_late().release()
        assert first.comes_whole()
        assert page.answer() == ("unreadable", "")
        wait_for(lambda: not page.leftovers(), "the files to go")
        assert fork.recognise().comes_whole() and tika.status()["ends"] == []

    def test_a_late_page_that_is_killed_at_every_run_ends_the_jvm_and_says_so(self, tika):
        fork = tika.under_exec(config=IMPATIENT)
        first, page = line_up_late(tika, fork, 1)
        page.until_late()
        assert first.comes_whole()
        for run in (1, 2, 3, 4):
            os.kill(page.started(run), signal.SIGKILL)
        assert ends(tika, 1) == [("fork", fork.pid, "ocr")]
        wait_for(lambda: not page.leftovers(), "the files to go")
        assert not page.report.exists()

    def test_a_jvm_that_dies_leaves_nothing_behind(self, tika):
        fork = tika.under_exec(config=IMPATIENT)
        first, running, waiting = line_up_late(tika, fork, 2)
        running.until_late()
        waiting.until_late()
        assert first.comes_whole()
        tesseract = running.started()
        deliverer = processes.parent_of(tesseract)
        os.kill(fork.pid, signal.SIGKILL)
        until_gone(tesseract, deliverer)
        wait_for(lambda: running.leftovers() == waiting.leftovers() == [], "the files to go")
        assert tika.until_queue(0, 0)["ocr"]["timeouts"] == 0
