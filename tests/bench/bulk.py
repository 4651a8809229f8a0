#!/usr/bin/env python3
"""A bulk import of scans through real tesseract, after large pages have filled the heap: unaided and guarded.

A document is whole if the text of every page comes back, and silent if a 200 lacks any. Tika's time-outs are
its own. No kernel enforces the limits, so a peak shows how far each side would go.
Exits 1 when a target is missed.
"""

import argparse
import collections
import functools
import http.client
import itertools
import json
import os
import re
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from bench import trial  # noqa: E402
from bench.trial import GUARDED, ONE_THREAD, UNAIDED, UNGATED, Container  # noqa: E402

from support import corpus, processes, scans, sizer  # noqa: E402
from support.metrics import samples  # noqa: E402
from support.project import MIB, STATIC  # noqa: E402
from support.tika_server import PATIENCE_SECONDS  # noqa: E402

# Each container, and the megabytes of two HTML pages that unaided Tika parses in it: see ladder.py.
ROWS = {
    "tika3/2/1Gi": (Container(2, 1024, tika=3), (16, 8)),
    "tika3/2/2Gi": (Container(2, 2048, tika=3), (32, 16)),
    "tika3/16/2Gi": (Container(16, 2048, tika=3), (32, 16)),
    "tika4/2/1Gi": (Container(2, 1024), (26, 13)),
    "tika4/2/2Gi": (Container(2, 2048), (52, 26)),
    "tika4/16/2Gi": (Container(16, 2048), (26, 13)),
}
HTML_ROWS_PER_MB = 7580

AT_ONCE = 8
# The most time that the guarded side may take, as a share of another's. Without the gate, forks are separate.
TIME_SHARES = {
    "tika3/2/2Gi": {UNAIDED: 1},
    "tika4/2/1Gi": {UNGATED: 1},
    "tika4/2/2Gi": {UNAIDED: 0.4, ONE_THREAD: 0.6},
    "tika4/16/2Gi": {UNGATED: 1},
}

MANY = 80
MAIL_ROWS = ["tika3/2/1Gi", "tika4/2/1Gi"]
MAIL_PAGES_MB = (26, 13)

# Unaided Tika 3 starts a tesseract for every request, and this is their mean size.
MIB_PER_REQUEST = 250

PAUSE_SECONDS = 1
BEFORE_EXEC = 0x40  # PF_FORKNOEXEC, in the flags of /proc/PID/stat
CONTENT_KEYS = ("X-TIKA:content", "tk:content")
TIMED_OUT = "ocr-timed-out"
WHOLE, FAILED, SILENT = "whole", "failed", "silent"


class Peaks(processes.Peaks):
    """Also counts a child with its parent's arguments, as the real tesseract is to its stand-in."""

    SAMPLES_PER_SEARCH = 5

    @staticmethod
    def _mirrors_parent(pid, command):
        try:
            flags = int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[6])
        except OSError:
            return True
        return flags & BEFORE_EXEC and processes.Peaks._mirrors_parent(pid, command)


@dataclass(frozen=True)
class Load:
    pages_mb: tuple[int, ...]
    documents: list[scans.Scan]
    at_once: int


@dataclass(frozen=True)
class Outcome:
    name: str
    verdict: str
    detail: str = ""


@dataclass(frozen=True)
class Run:
    pages_parsed: int
    outcomes: list[Outcome]
    peak: int  # of the HTML pages and the scans
    seconds: float  # of the scans alone
    metrics: dict[str, float]

    def having(self, verdict):
        return [outcome for outcome in self.outcomes if outcome.verdict == verdict]

    def series(self, prefix):
        return {name: value for name, value in self.metrics.items() if name.startswith(prefix)}


def await_server(server):
    """After a failure, Tika 3 does not answer until its child has started again."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline and processes.is_running(server.pid):
        time.sleep(PAUSE_SECONDS)
        if trial.status_of(lambda path: server.request("GET", path), "/version") == 200:
            return


@functools.lru_cache(2)
def html_page(mb):
    return corpus.html(mb * HTML_ROWS_PER_MB)


def parse_page(server, mb):
    parsed = trial.status_of(server.parse, html_page(mb)) == 200
    if not parsed:
        await_server(server)
    return parsed


def put(server, content):
    """The first reply that is not a 429, while patience lasts."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while (reply := server.request("PUT", "/rmeta/text", content)).status == 429:
        if time.monotonic() > deadline:
            break
        time.sleep(PAUSE_SECONDS)
    return reply


def judge(scan, reply):
    if not reply.ok:
        return Outcome(scan.name, FAILED, str(reply.status))
    try:
        parts = json.loads(reply.text)
    except ValueError:
        return Outcome(scan.name, FAILED, "not JSON")
    if scan.is_whole("\n".join(part.get(key) or "" for part in parts for key in CONTENT_KEYS)):
        return Outcome(scan.name, WHOLE)
    noted = any("exception" in key.lower() for part in parts for key in part)
    return Outcome(scan.name, SILENT, "exception in the metadata" if noted else "no sign")


def send(server, scan):
    try:
        outcome = judge(scan, put(server, scan.content))
    except (OSError, http.client.HTTPException):
        outcome = Outcome(scan.name, FAILED, trial.NO_ANSWER)
    if outcome.verdict == FAILED:
        await_server(server)
    return outcome


def read_metrics(server):
    """Each series without the prefix, and its value; none if the sizer does not answer."""
    text = sizer.run("metrics", "--output-dir", server.output, program=STATIC, status=None).stdout
    return samples(text)


def measure(side, container, load):
    with trial.serve(side, replace(container, timeout_millis=None)) as server:
        with Peaks(server.pid) as peaks, ThreadPoolExecutor(load.at_once) as senders:
            pages_parsed = sum(parse_page(server, mb) for mb in load.pages_mb)
            start = time.monotonic()
            outcomes = list(senders.map(functools.partial(send, server), load.documents))
            seconds = time.monotonic() - start
        metrics = read_metrics(server) if side == GUARDED else {}
    return Run(pages_parsed, outcomes, peaks.tree.pinned, seconds, metrics)


def describe_outcomes(outcomes):
    """Such as "3 (503: 2, no answer: 1)"."""
    details = collections.Counter(outcome.detail for outcome in outcomes)
    counts = ", ".join(f"{detail}: {count}" for detail, count in sorted(details.items()))
    return f"{len(outcomes)} ({counts})" if outcomes else "0"


def describe_guard(run):
    """Such as "kills: child 2; ocr_reruns_total 2; ocr-timed-out"."""
    if not run.metrics.get("up"):
        return "no metrics"
    counts = run.series("guard_kills_total").items()
    kills = [" ".join([*re.findall(r'"(.*?)"', name), f"{count:g}"]) for name, count in counts if count]
    ocr = [f"{name} {value:g}" for name, value in run.series("ocr_").items()]
    return "; ".join([f"kills: {', '.join(kills) or 'none'}", *ocr, *[TIMED_OUT] * timed_out(run)])


def timed_out(run):
    return any(TIMED_OUT in name and value for name, value in run.series("finding").items())


def print_run(container, side, load, run):
    trial.print_row(
        container,
        side,
        f"{run.pages_parsed} of {len(load.pages_mb)}",
        f"{len(run.having(WHOLE))} of {len(run.outcomes)}",
        describe_outcomes(run.having(FAILED)),
        describe_outcomes(run.having(SILENT)),
        f"{run.peak // MIB} MiB ({run.peak / (container.mib * MIB):.0%})",
        f"{run.seconds:.1f}",
        describe_guard(run) if side == GUARDED else "",
    )


def names(outcomes):
    return ", ".join(sorted({outcome.name for outcome in outcomes}))


def misses_of_import(runs, shares):
    ours = runs[GUARDED]
    if lost := ours.having(FAILED) + ours.having(SILENT):
        yield f"{len(lost)} not whole: {names(lost)}"
    for side, most in shares.items():
        if side in runs and ours.seconds > most * runs[side].seconds:
            yield f"{ours.seconds / runs[side].seconds:.2f} of the time {side}, not at most {most}"


def misses_of_many(ours, theirs):
    pairs = zip(ours.outcomes, theirs.outcomes, strict=True) if theirs else []
    if lost := [our for our, their in pairs if our.verdict == SILENT and their.verdict == WHOLE]:
        yield f"{len(lost)} silent that unaided Tika returns whole: {names(lost)}"
    if ours.having(SILENT) and not timed_out(ours):
        yield f"text is missing from a 200, and {TIMED_OUT} is not raised"


def compare(row, load, options):
    """Prints the row's sides, and returns the targets that it misses. Some need both sides."""
    container, runs = ROWS[row][0], {}
    shares = TIME_SHARES.get(row, {}) if load.at_once == AT_ONCE else {}
    for side in options.side or dict.fromkeys([UNAIDED, *shares, GUARDED]):
        runs[side] = measure(side, container, load)
        print_run(container, side, load, runs[side])
    ours, theirs = runs.get(GUARDED), runs.get(UNAIDED)
    if not ours:
        return []

    misses = list(misses_of_many(ours, theirs) if options.many else misses_of_import(runs, shares))
    if ours.peak > container.mib * MIB:
        misses.append("the guarded tree went past the limit")
    if theirs and ours.pages_parsed < theirs.pages_parsed:
        misses.append("an HTML page is lost that unaided Tika parses")
    return [f"{container}: {miss}" for miss in misses]


def load_for(row, options):
    if options.mails:
        return Load(MAIL_PAGES_MB, list(scans.mails()), len(scans.mails()))
    if options.many:
        return Load(ROWS[row][1], list(itertools.islice(itertools.cycle(scans.bulk()), MANY)), MANY)
    return Load(ROWS[row][1], list(scans.bulk()), options.at_once)


def need_memory(requests):
    available = int(re.search(r"MemAvailable:\s+(\d+)", Path("/proc/meminfo").read_text())[1]) // 1024
    if available < requests * MIB_PER_REQUEST:
        sys.exit(f"unaided Tika 3 may take {requests * MIB_PER_REQUEST} MiB, and {available} are available")


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--row", action="append", choices=ROWS, help="Tika, CPUs and memory (default: all)")
    parser.add_argument("--side", action="append", choices=[UNAIDED, GUARDED], help="(default: all)")
    case = parser.add_mutually_exclusive_group()
    case.add_argument("--at-once", type=int, default=AT_ONCE, metavar="N", help=f"(default: {AT_ONCE})")
    case.add_argument("--many", action="store_true", help=f"{MANY} documents at once")
    case.add_argument("--mails", action="store_true", help="three mails at once, by default in 1Gi")
    options = parser.parse_args()
    if options.at_once < 1:
        parser.error("--at-once must be at least 1")
    options.row = options.row or (MAIL_ROWS if options.mails else list(ROWS))
    return options


def main():
    options = parse_options()
    versions = {ROWS[row][0].tika for row in options.row}
    if not shutil.which("tesseract"):
        sys.exit("needs tesseract")
    if not STATIC.exists():
        sys.exit(f"{STATIC} is not built")
    if 4 in versions:
        trial.need_tika4()
    if options.many and 3 in versions and options.side != [GUARDED]:
        need_memory(MANY)
    os.environ.pop("OMP_THREAD_LIMIT", None)  # it would help unaided Tika

    trial.print_heading(
        "Container",
        "Side",
        "HTML pages",
        "Whole",
        "Failed visibly",
        "Silent 200s",
        "Peak",
        "Seconds",
        "Guard",
    )
    misses = [miss for row in options.row for miss in compare(row, load_for(row, options), options)]
    return trial.conclude(misses)


if __name__ == "__main__":
    sys.exit(main())
