#!/usr/bin/env python3
"""Runs a load in a roomy limit, then at the limit that `status` recommends, and then in ever smaller ones.

A run passes if every request does, and the tree stays within the limit. Exits 1 when a target is missed.
"""

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from bench import trial  # noqa: E402
from bench.trial import GUARDED, Container  # noqa: E402

from support import corpus, processes, sizer, tika_jars  # noqa: E402
from support.project import MIB  # noqa: E402

ROOMY_MIB = 6144
MOST_RATIO = 1.5
STEP_DOWN = 0.85


def light():
    return 4, 1, list(corpus.ordinary().values()) * 5


def heavy():
    large = [corpus.text(23 * MIB), corpus.html(226_000), corpus.use_heap(700)]
    return 4, 1, [*corpus.ordinary().values(), *large]


def ocr():
    scan = corpus.scanned_page(tika_jars.tika3(), 4, 600)["scan.jpg"]
    return 3, 3, [*corpus.ordinary().values(), scan, scan, scan]


# Each gives Tika's version, how many requests go at once, and the documents.
LOADS = {load.__name__: load for load in (light, heavy, ocr)}


def run(mib, version, at_once, documents):
    """Whether the load passes, and the status afterwards."""
    with trial.serve(GUARDED, Container(2, mib, version), ocr=version == 3) as server:
        with processes.Peaks(server.pid) as peaks, ThreadPoolExecutor(at_once) as senders:
            statuses = set(senders.map(lambda document: trial.status_of(server.parse, document), documents))
        return statuses == {200} and peaks.tree.pinned <= mib * MIB, sizer.status(server.output)


def measure(name):
    """Prints one row, and yields what it misses."""
    load = LOADS[name]()
    passes, roomy = run(ROOMY_MIB, *load)
    assert passes, f"the {name} load fails in {ROOMY_MIB} MiB"
    recommended = roomy["recommendation"]["bytes"] // MIB
    passes, again = run(recommended, *load)
    smallest, next_mib = recommended, int(recommended / MOST_RATIO) - 1
    while run(next_mib, *load)[0]:
        smallest, next_mib = next_mib, int(next_mib * STEP_DOWN)
    trial.print_row(
        name, roomy["peaks"]["usedBytes"] // MIB, recommended, "yes" if passes else "no",
        again["recommendation"]["bytes"] // MIB, smallest, next_mib,
    )  # fmt: skip
    if not passes:
        yield f"{name}: a request fails at the recommendation"
    if smallest < recommended:
        yield f"{name}: the recommendation is {recommended / smallest:.2f} times a limit that passes"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--load", action="append", choices=LOADS, help="(default: all)")
    names = parser.parse_args().load or LOADS
    trial.need_tika4()
    trial.print_heading(
        "Load", "Peak in 6Gi", "Recommended", "Passes there", "Recommended there", "Smallest passed", "Failed"
    )
    return trial.conclude([miss for name in names for miss in measure(name)])


if __name__ == "__main__":
    sys.exit(main())
