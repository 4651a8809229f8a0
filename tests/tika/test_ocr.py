"""The OCR queue between real Tika 3 and real tesseract. test_tika4_ocr.py runs the same tests on Tika 4.

A wrapper before the real tesseract can make a page slow, or make it take too much memory.
"""

import contextlib
import http.client
import json
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support import corpus, guard, scans, sizer, tika, workers
from support.project import STATIC, require, wait_for
from support.tika_server import PATIENCE_SECONDS
from tika.deployment import QUICK_START, UNGATED, guarded

TIMEOUT_SECONDS = 15
LIMIT_MIB = 1400
FLOOD = f"{sys.executable} -c 'held = [b\"x\" * 2**20 for _ in range({LIMIT_MIB})]'"
NEVER_ENDS = "while sleep 0.1; do i=0; while [ $((i += 1)) -lt 10000 ]; do :; done; done"

WRAPPER = """case $1 in '' | -*) exec {real} "$@" ;; esac
echo "$2" >>{folder}/calls
echo "$*" >{folder}/arguments
if mv {folder}/next {folder}/taken 2>/dev/null; then . {folder}/taken; fi
exec {real} "$@"
"""


class Ocr:
    """A guarded Tika with one turn, and a time-out for OCR that a test can wait for."""

    def __init__(self, folder, stack, *options):
        self.folder = folder
        self.out = folder / "sizer"
        (folder / "calls").touch()
        wrapper = workers.script(
            folder / "bin/tesseract", WRAPPER.format(real=require("tesseract"), folder=folder)
        )
        env = {"PATH": f"{wrapper.parent}:{sizer.environment()['PATH']}", "JAVA_TOOL_OPTIONS": QUICK_START}
        env |= UNGATED  # the gate would keep pages from waiting, and hide an end
        options = [
            "--output-dir",
            self.out,
            "--cpus",
            1,
            "--memory",
            f"{LIMIT_MIB}Mi",
            *self.configure(),
            *options,
        ]
        self.server = stack.enter_context(
            self.kind(self.out, folder / "tika", env=env, wrapper=[STATIC, "exec", *options, "--"])
        )

    def send(self, method, path, body, headers):
        """(status, body); the status is None if the server hangs up."""
        connection = http.client.HTTPConnection("127.0.0.1", self.server.port, timeout=PATIENCE_SECONDS)
        with contextlib.closing(connection):
            try:
                connection.request(method, path, body, headers)
                reply = connection.getresponse()
                return reply.status, reply.read().decode()
            except ConnectionError:
                return None, ""

    def parts(self, document, **settings):
        """The content and the metadata of each part, without what differs from one request to the next."""
        status, body = self.rmeta(document, **settings)
        assert status == 200, (body, self.server.log())
        parts = json.loads(re.sub(r"[\w/.-]*apache-tika-[\w.]+|/proc/\d+/fd/\d+", "", body))
        return [
            {name: value for name, value in part.items() if not re.search("time|Modified", name)}
            for part in parts
        ]

    def text(self, document, **settings):
        return json.dumps(self.parts(document, **settings))

    def next_run_begins_with(self, command):
        (self.folder / "next").write_text(command)

    def calls(self):
        return (self.folder / "calls").read_text().splitlines()

    def leftovers(self):
        """What is still there of the results of all calls so far."""
        outputs = {Path(call.removesuffix(".late")) for call in self.calls()}
        return {path for output in outputs for path in output.parent.glob(f"{output.name}.*")}

    def last_output(self):
        return (self.folder / "arguments").read_text().split()[-1]

    def counts(self):
        return sizer.status(self.out)["ocr"]


class OcrOnTika3(Ocr):
    kind = tika.Tika3

    def configure(self):
        (self.folder / "tika").mkdir()
        parser = "org.apache.tika.parser.ocr.TesseractOCRParser"
        (self.folder / "tika/tika-config.xml").write_text(f"""<properties><parsers>
          <parser class="org.apache.tika.parser.DefaultParser"><parser-exclude class="{parser}"/></parser>
          <parser class="{parser}">
            <params><param name="timeout" type="int">{TIMEOUT_SECONDS}</param></params>
          </parser>
        </parsers></properties>""")
        return []

    def rmeta(self, document, output="txt"):
        return self.send("PUT", "/rmeta", document, {"X-Tika-OCRoutputType": output})

    def warm_up(self):
        pass


def zipped(count):
    """A zip of small scans, and their markers."""
    pages = [scans.small_page(marker) for marker in scans.MARKERS[:count]]
    content = corpus.zip_of({f"{number}.png": page.content for number, page in enumerate(pages)})
    return scans.Scan("scans.zip", content, tuple(scans.MARKERS[:count]))


class TestOcr:
    setup = OcrOnTika3

    @pytest.fixture(scope="class")
    def unqueued(self, tmp_path_factory):
        """What a Tika without the queue answers: to a scan, for each output, and when memory runs out."""
        scan = zipped(1)
        with contextlib.ExitStack() as stack:
            ocr = self.setup(tmp_path_factory.mktemp("unqueued"), stack, "--ocr-queue=false")
            answers = {output: ocr.parts(scan.content, output=output) for output in ("txt", "hocr")}
            ocr.next_run_begins_with(FLOOD)
            answers["flood"] = ocr.rmeta(scan.content)
            answers["kills"] = wait_for(lambda: guard.kills(ocr.server.log()), "a kill")
        return answers

    @pytest.fixture(scope="class")
    def ocr(self, tmp_path_factory):
        with contextlib.ExitStack() as stack:
            ocr = self.setup(tmp_path_factory.mktemp("queued"), stack)
            ocr.warm_up()
            yield ocr

    def test_a_child_that_cannot_be_run_again_fails_its_request(self, unqueued):
        assert unqueued["flood"][0] in (None, 503)
        assert [what for what, _ in unqueued["kills"]] in (["server"], ["fork"])

    @pytest.mark.parametrize("output", ["txt", "hocr"])
    def test_the_content_and_the_metadata_are_those_without_the_queue(self, unqueued, ocr, output):
        scan = zipped(1)
        parts = ocr.parts(scan.content, output=output)
        assert parts == unqueued[output]
        assert all(word in json.dumps(parts) for word in scan.markers[0].split())
        assert ocr.last_output() == output
        assert "ocr-not-queued" not in ocr.server.log()

    def test_several_scans_at_once_come_back_whole(self, ocr):
        documents = [zipped(2), scans.small_page(scans.MARKERS[0]), scans.small_page(scans.MARKERS[1])]
        waited = ocr.counts()["waitSeconds"]
        ocr.next_run_begins_with("sleep 1")
        with ThreadPoolExecutor(len(documents)) as pool:
            texts = pool.map(ocr.text, [scan.content for scan in documents])
        assert [scan.missing(text) for scan, text in zip(documents, texts, strict=True)] == [[]] * 3
        assert ocr.counts()["waitSeconds"] > waited

    def test_a_run_again_is_invisible_to_the_client(self, unqueued, ocr):
        reruns = ocr.counts()["reruns"]
        ocr.next_run_begins_with(FLOOD)
        assert ocr.parts(zipped(1).content) == unqueued["txt"]
        assert ocr.counts()["reruns"] == reruns + 1
        assert [what for what, _ in guard.kills(ocr.server.log())] == ["child"]

    @pytest.mark.parametrize("output", ["txt", "hocr"])
    def test_a_page_that_is_given_up_is_reported_and_one_behind_it_comes_late_and_whole(
        self, unqueued, ocr, output
    ):
        document = zipped(1).content
        timeouts, calls = ocr.counts()["timeouts"], len(ocr.calls())
        ocr.next_run_begins_with(NEVER_ENDS)
        with ThreadPoolExecutor(2) as pool:
            given_up = pool.submit(ocr.text, document)
            wait_for(
                lambda: len(ocr.calls()) > calls and not (ocr.folder / "next").exists(), "the first page", 60
            )
            ocr.next_run_begins_with("sleep 2")
            began = time.monotonic()
            assert ocr.parts(document, output=output) == unqueued[output]
            assert time.monotonic() - began > TIMEOUT_SECONDS
        assert ocr.calls()[-1].endswith(".late")
        assert not zipped(1).is_whole(given_up.result())
        now = sizer.status_when(ocr.out, lambda now: "ocr-timed-out" in sizer.codes(now), "the finding")
        assert now["ocr"]["timeouts"] == timeouts + 1
        wait_for(lambda: not ocr.leftovers(), "the results to be removed")

    def test_a_corrupt_image_that_comes_late_fails_as_it_does_in_time_and_ends_no_jvm(self, ocr):
        page = scans.small_page()
        corrupt = page.content[: len(page.content) // 3]
        in_time = ocr.send("PUT", "/tika", corrupt, {})[0], ocr.text(corrupt)
        assert in_time[0] == 422 and "bad exit value" in in_time[1]
        forks = ocr.server.fork_pids()
        left = ocr.leftovers()  # Tika does not remove the result of a tesseract that has failed

        def behind_a_slow_page(send):
            calls = len(ocr.calls())
            ocr.next_run_begins_with(f"timeout 6 sh -c '{NEVER_ENDS}'")
            with ThreadPoolExecutor(1) as pool:
                slow = pool.submit(ocr.text, page.content)
                wait_for(lambda: len(ocr.calls()) > calls, "the slow page", 60)
                answer = send()
            assert page.is_whole(slow.result()) and ocr.calls()[-1].endswith(".late")
            return answer

        assert behind_a_slow_page(lambda: ocr.send("PUT", "/tika", corrupt, {}))[0] == 422
        assert "exception" in behind_a_slow_page(lambda: ocr.text(corrupt)).lower()
        assert ocr.server.fork_pids() == forks
        wait_for(lambda: ocr.leftovers() == left, "the results to be removed")


def test_a_server_that_collects_while_it_waits_for_a_long_tiff_is_not_taken_for_stuck(deployment):
    """The collections are then nearly all the CPU that the JVM uses."""
    scan = scans.long_tiff()
    server = guarded(deployment, tika.Tika3, env=UNGATED)
    [pid] = server.fork_pids()
    with ThreadPoolExecutor(1) as pool:
        reply = pool.submit(server.parse, scan.content)
        sizer.status_when(deployment.output, lambda now: now["ocr"]["running"], "tesseract")
        time.sleep(4)  # for the JVM to finish compiling what the request has used
        subprocess.run([require("jcmd"), str(pid), "GC.run\n" * 150], capture_output=True, check=True)
    assert reply.result().text.count(scan.markers[0]) == len(scan.markers)
    assert server.fork_pids() == [pid] and sizer.status(deployment.output)["ends"] == []
