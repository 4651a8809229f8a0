#!/usr/bin/env python3
"""Six scans at once, through real tesseract: the text and the memory of Tika, unaided and guarded.

Exits 1 when a target is missed.
"""

import argparse
import http.client
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from bench import trial  # noqa: E402
from bench.trial import GUARDED, UNAIDED, Container  # noqa: E402

from support import corpus, processes, tika_jars  # noqa: E402
from support.project import MIB, wait_for  # noqa: E402
from support.tika_server import PATIENCE_SECONDS, Reply  # noqa: E402

SCANS_AT_ONCE = 6
LINES_PER_PAGE = 12  # tesseract's time follows the text, and its memory the pixels

# Without this, tesseracts that share cores spin on each other. The sizer sets it, so both sides get it.
ONE_THREAD = {"OMP_THREAD_LIMIT": "1"}


@dataclass(frozen=True)
class Round:
    replies: list
    peak: int

    @property
    def completed(self):
        return [reply.ok and corpus.MARKER in reply.text for reply in self.replies]


def send(server, document):
    try:
        return server.parse(document)
    except (OSError, http.client.HTTPException):
        return Reply(0, trial.NO_ANSWER)


def await_server(server):
    """After a failure, Tika 3 does not answer until its child has started again."""
    wait_for(lambda: send(server, b"ready").ok, "the server", PATIENCE_SECONDS)


def scan_at_once(server, scan):
    await_server(server)
    with processes.Peaks(server.pid) as peaks, ThreadPoolExecutor(SCANS_AT_ONCE) as senders:
        replies = list(senders.map(lambda _: send(server, scan), range(SCANS_AT_ONCE)))
    return Round(replies, peaks.tree.pinned)


def measure(side, container, scans):
    """Each scan's round, after ordinary documents have used the heap, and then the idle memory."""
    with trial.serve(side, container, env=container.environment_for(side) | ONE_THREAD) as server:
        trial.parse_all(server.parse, list(corpus.ordinary().values()) * 10, SCANS_AT_ONCE)
        rounds = {name: scan_at_once(server, scan) for name, scan in scans.items()}
        time.sleep(trial.IDLE_SECONDS)
        await_server(server)
        return rounds, trial.tree_bytes(server)


def describe(each, limit):
    return f"{sum(each.completed)} of {SCANS_AT_ONCE}, peak {each.peak // MIB} MiB ({each.peak / limit:.0%})"


def compare(container, scans):
    """Prints the container's rows, and returns the targets that it misses."""
    limit, misses = container.mib * MIB, []
    (unaided, theirs_idle), (guarded, ours_idle) = (measure(s, container, scans) for s in (UNAIDED, GUARDED))
    for name in scans:
        theirs, ours = unaided[name], guarded[name]
        trial.print_row(container, name, describe(theirs, limit), describe(ours, limit))
        if ours.peak > limit:
            misses.append(f"{container}: {name} took the guarded tree past the limit")
        pairs = zip(theirs.completed, theirs.replies, ours.replies, strict=True)
        if theirs.peak <= limit and any(completed and a != b for completed, a, b in pairs):
            misses.append(f"{container}: {name} is lost, or its text differs")
    idle = [f"{size // MIB} MiB" for size in (theirs_idle, ours_idle)]
    trial.print_row(container, f"after {trial.IDLE_SECONDS} idle seconds", *idle)
    return misses + [f"{container}: more idle memory than unaided"] * (ours_idle > theirs_idle)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tika", type=int, choices=[3, 4], default=3, help="(default: 3)")
    parser.add_argument("--cpus", type=int, default=2, help="(default: 2)")
    parser.add_argument("--mib", type=int, default=2048, help="the memory limit (default: 2048)")
    options = parser.parse_args()
    if not shutil.which("tesseract"):
        sys.exit("needs tesseract")
    if options.tika == 4:
        trial.need_tika4()

    usual, fine = (corpus.scanned_page(tika_jars.tika3(), LINES_PER_PAGE, dpi) for dpi in (300, 600))
    scans = {
        "A4 JPEG, 300 dpi": usual["scan.jpg"],
        "A4 PDF, 300 dpi": usual["scan.pdf"],
        "A4 PDF, 600 dpi": fine["scan.pdf"],
        "A4 JPEG, 600 dpi": fine["scan.jpg"],
    }
    trial.print_heading("Container", "Scan", "Completed unaided", "Completed guarded")
    return trial.conclude(compare(Container(options.cpus, options.mib, tika=options.tika), scans))


if __name__ == "__main__":
    sys.exit(main())
