#!/usr/bin/env python3
"""What the OCR queue costs real Tika 3: the time of a turn, and the memory of a stand-in that waits.

A script that reads nothing stands in for tesseract, so that a request is little more than its turn. Two
guarded servers take turns, one with --ocr-queue=false. They have no gate, which would keep the pages from
the queue. Exits 1 when a target is missed.
"""

import os
import re
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from bench import trial  # noqa: E402
from bench.trial import UNGATED, Container  # noqa: E402

from support import processes, scans, sizer  # noqa: E402
from support.project import wait_for  # noqa: E402

CONTAINER = Container(2, 2048, tika=3)
REQUESTS = 300
WAITING = 10
MOST_TURN_MS = 10
MOST_WAITING_KIB = 1024

TESSERACT = """#!/bin/sh
[ $# -gt 1 ] || exit 0
while [ -e "${0%/*}/hold" ]; do :; done
echo read >"$2.txt"
"""


def milliseconds(server, page):
    began = time.perf_counter()
    assert "read" in server.parse(page).text
    return (time.perf_counter() - began) * 1000


def private_kib(pid):
    return int(re.search(r"^Anonymous:\s*(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.M)[1])


def waiting_kib(server, page, hold):
    """The most that any stand-in holds, while the turns are taken."""
    hold.touch()
    with ThreadPoolExecutor(WAITING + CONTAINER.cpus) as senders:
        for _ in range(WAITING + CONTAINER.cpus):
            senders.submit(server.parse, page)
        try:
            wait_for(lambda: sizer.status(server.output)["ocr"]["waiting"] == WAITING, "the pages to wait")
            below = processes.descendants(server.pid)
            return max(private_kib(pid) for pid in below if processes.name_of(pid) == "tika-ocr")
        finally:
            hold.unlink()


def main():
    page = scans.small_page().content
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "tesseract").write_text(TESSERACT)
        Path(folder, "tesseract").chmod(0o755)
        env = CONTAINER.environment | {"PATH": f"{folder}:{os.environ['PATH']}"}
        with (
            trial.serve(UNGATED, CONTAINER, env=env) as queued,
            trial.serve(UNGATED, CONTAINER, env=env | {"TIKA_SIZER_OCR_QUEUE": "false"}) as direct,
        ):
            pairs = [(milliseconds(direct, page), milliseconds(queued, page)) for _ in range(2 * REQUESTS)]
            kib = waiting_kib(queued, page, Path(folder, "hold"))
    without, with_it = (statistics.median(times) for times in zip(*pairs[REQUESTS:], strict=True))
    trial.print_heading("A request without the queue", "With it", "A turn", "A waiting stand-in")
    trial.print_row(f"{without:.1f} ms", f"{with_it:.1f} ms", f"{with_it - without:.1f} ms", f"{kib} KiB")
    checks = {
        "a turn's time": with_it - without < MOST_TURN_MS,
        "a stand-in's memory": kib < MOST_WAITING_KIB,
    }
    return trial.conclude([name for name, met in checks.items() if not met])


if __name__ == "__main__":
    sys.exit(main())
