#!/usr/bin/env python3
"""An import of good documents with some among them that cannot fit, by a client that never retries.

The 104 good ones are web pages and scans. The culprits fill the heap, fill native memory, crash and hang.
With --crowd, the documents instead each fit alone, and not together. No kernel enforces the limits.
Exits 1 when a target is missed.
"""

import argparse
import json
import os
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from bench import trial  # noqa: E402
from bench.bulk import ROWS, Peaks  # noqa: E402
from bench.trial import GUARDED, UNAIDED  # noqa: E402

from support import imports, sizer  # noqa: E402
from support.imports import FAILED, SILENT, WHOLE  # noqa: E402
from support.project import MIB, STATIC  # noqa: E402

TIMEOUT_MILLIS = 45_000  # for the hang, which Tika's defaults would let take five minutes
TIME_SHARE = 1.25
CROWD = 8
CROWD_SHARE = 0.4  # of the limit, for each


class Container(trial.Container):
    def write_config(self, work):
        path = super().write_config(work)
        if self.tika == 4:
            limits = {"timeout-limits": {"progressTimeoutMillis": self.timeout_millis}}
            path.write_text(json.dumps({"server": {}, "parse-context": limits}))
        return path


def documents_for(container, options):
    if options.crowd:
        heavy = [imports.heavy(int(container.mib * CROWD_SHARE), number) for number in range(CROWD)]
        return heavy + imports.pages(CROWD)
    culprits = [imports.culprit(kind, number) for number, kind in enumerate(options.culprit)]
    return imports.spread(culprits, imports.spread(imports.scanned(), imports.pages(92)))


def measure(side, container, at_once, options):
    """Prints a row, and returns the seconds and the faults."""
    documents = documents_for(container, options)
    with trial.serve(side, container) as server:
        start = time.monotonic()
        with Peaks(server.pid) as peaks:
            done = imports.run(server.port, documents, at_once, options.path)
        seconds = time.monotonic() - start
        status = sizer.status(server.output, program=STATIC) if side == GUARDED else None
        if options.log:
            print(*(line for line in server.log().splitlines() if "tika-sizer" in line), sep="\n")
    share = peaks.tree.pinned / (container.mib * MIB)
    trial.print_row(
        container,
        at_once,
        side,
        f"{len(done.good(WHOLE))} of {len(done.good(WHOLE, FAILED, SILENT))}",
        len(done.good(SILENT) + done.culprits(SILENT)),
        len(status["failed_documents"]) if status else "",
        status["requests"]["reruns"] if status else "",
        f"{share:.0%}",
        f"{seconds:.0f}",
    )
    return seconds, done.faults(status) + ["past the limit"] * (share > 1) if status else []


def compare(container, at_once, options):
    """Yields the targets that are missed."""
    seconds = {}
    for side in options.side or [UNAIDED, GUARDED]:
        seconds[side], faults = measure(side, container, at_once, options)
        yield from faults
    # Unaided Tika 3 is quick, as it fails most of the documents.
    if container.tika == 4 and len(seconds) == 2 and not options.crowd:
        share = seconds[GUARDED] / seconds[UNAIDED]
        yield from [f"{share:.2f} of unaided Tika's time, not at most {TIME_SHARE}"] * (share > TIME_SHARE)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--row", action="append", choices=ROWS, help="Tika, CPUs and memory (default: all)")
    parser.add_argument("--side", action="append", choices=[UNAIDED, GUARDED], help="(default: both)")
    parser.add_argument("--at-once", action="append", type=int, metavar="N", help="(default: 8 and 80)")
    parser.add_argument(
        "--culprit", action="append", choices=imports.CULPRITS, help="(default: all but direct)"
    )
    parser.add_argument("--crowd", action="store_true")
    parser.add_argument("--path", default="/rmeta/text")
    parser.add_argument("--log", action="store_true", help="also print the sizer's log")
    options = parser.parse_args()
    options.culprit = options.culprit or ["heap", "native", "crash", "hang"]
    rows = [ROWS[row][0] for row in options.row or ROWS]
    if any(row.tika == 4 for row in rows):
        trial.need_tika4()
    os.environ.pop("OMP_THREAD_LIMIT", None)  # it would help unaided Tika

    trial.print_heading(
        "Container", "At a time", "Side", "Whole", "Silent 200s", "Named", "Run again", "Peak", "Seconds"
    )
    misses = [
        f"{row}, {at_once} at a time: {miss}"
        for row in rows
        for at_once in options.at_once or ([CROWD] if options.crowd else [8, 80])
        for miss in compare(Container(row.cpus, row.mib, row.tika, TIMEOUT_MILLIS), at_once, options)
    ]
    return trial.conclude(misses)


if __name__ == "__main__":
    sys.exit(main())
