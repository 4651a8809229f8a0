#!/usr/bin/env python3
"""What the gate costs a client of real Tika: documents a second with it and without, and bursts of scans.

Exits 1 when a target is missed.
"""

import argparse
import itertools
import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from bench import bulk, trial  # noqa: E402
from bench.trial import GUARDED, UNAIDED, Container  # noqa: E402

from support import corpus, imports, scans  # noqa: E402
from support.tika import patient_config  # noqa: E402

LEAST_SPEED = 0.97
AT_ONCE = 6
MOST_ADDED_SECONDS = 1
BACKLOG = 80
BURST = 30


class Sharing(Container):
    """Its config asks for what the gate brings by default, so that a Tika without the gate is the same."""

    def __str__(self):
        return f"{super().__str__()}, shared"

    def write_config(self, work):
        path = super().write_config(work)
        path.write_text(json.dumps(patient_config(useSharedServer=True, numClients=self.cpus)))
        return path


CONTAINERS = {"tika3": Container(2, 2048, 3), "shared": Sharing(2, 2048), "separate": Container(2, 2048)}


def speed(container, turns):
    """The same guarded Tika has the gate and has none, and the two take turns."""
    options = [*container.options, "--shared-server=false"]
    with (
        trial.serve(GUARDED, container, limits=options, ocr=False) as gated,
        trial.serve(GUARDED, container, limits=[*options, "--gate=false"], ocr=False) as ungated,
    ):
        for name, documents in {"small": corpus.small() * 12, "ordinary": corpus.ordinary().values()}.items():
            sides = {"with": gated, "without": ungated}
            trial.take_turns(sides, list(documents), AT_ONCE, turns)
            seconds = trial.take_turns(sides, list(documents), AT_ONCE, turns)
            rates = [turns * len(documents) / sum(seconds[side]) for side in sides]
            ratio = rates[0] / rates[1]
            trial.print_row(container, name, *(f"{rate:.0f}" for rate in rates), f"{ratio:.3f}")
            if ratio < LEAST_SPEED:
                yield f"{container}, {name} documents: {ratio:.3f} of the speed without the gate"


def seconds_for_text_in_backlog(side):
    """The slowest of three small texts, each sent two seconds after the last."""
    backlog = itertools.islice(itertools.cycle(imports.scanned()), BACKLOG)
    text, seconds = imports.page(0, 0.002), []
    with ThreadPoolExecutor(BACKLOG) as senders, trial.serve(side, Container(2, 2048, 3, None)) as server:
        imports.send(server.port, text)
        for scan in backlog:
            senders.submit(imports.send, server.port, scan)
        for _ in range(3):
            time.sleep(2)
            start = time.monotonic()
            outcome = imports.send(server.port, text)
            seconds.append(time.monotonic() - start if outcome == imports.WHOLE else float("inf"))
    trial.print_row(side, *(f"{each:.2f}" for each in seconds))
    return max(seconds)


def burst(side):
    """Scans of five pages, all at once, to Tika 4 with its own time-outs."""
    [scan] = scans.documents({"five.pdf": [("jpg", 150)] * 5})
    documents = [imports.Document(scan.name, scan.content, scan.markers)] * BURST
    with trial.serve(side, Container(2, 2048, 4, None)) as server:
        start = time.monotonic()
        whole = len(imports.run(server.port, documents, BURST).good(imports.WHOLE))
    trial.print_row(side, f"{whole} of {BURST}", f"{time.monotonic() - start:.0f}")
    return whole


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["speed", "backlog", "burst"])
    parser.add_argument("--container", action="append", choices=CONTAINERS, help="for speed (default: all)")
    parser.add_argument("--turns", type=int, default=60, help="that warm, and that are timed (default: 60)")
    options = parser.parse_args()
    trial.need_tika4()
    os.environ.pop("OMP_THREAD_LIMIT", None)
    misses = []
    if options.only in (None, "speed"):
        trial.print_heading("Container", "Documents", "A second, with the gate", "without", "Ratio")
        for name in options.container or CONTAINERS:
            misses += speed(CONTAINERS[name], options.turns)
    if options.only in (None, "backlog"):
        bulk.need_memory(BACKLOG)
        trial.print_heading(f"Beside {BACKLOG} scans", "Seconds for a small text", "", "")
        theirs, ours = map(seconds_for_text_in_backlog, (UNAIDED, GUARDED))
        misses += ["a small text waits behind the scans"] * (ours > theirs + MOST_ADDED_SECONDS)
    if options.only in (None, "burst"):
        trial.print_heading(f"{BURST} scans at once", "Whole", "Seconds")
        _, whole = map(burst, (UNAIDED, GUARDED))
        misses += ["a burst loses scans"] * (whole < BURST)
    return trial.conclude(misses)


if __name__ == "__main__":
    sys.exit(main())
