#!/usr/bin/env python3
"""Follows the limit that `status` recommends: up from one that is too small, and down from a roomy one.

A run passes if all the text of every document comes back, and the tree stays within the limit.
Exits 1 when a target is missed.
"""

import argparse
import functools
import http.client
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from bench import bulk, trial  # noqa: E402
from bench.trial import GUARDED, Container  # noqa: E402

from support import corpus, scans, sizer  # noqa: E402
from support.project import MIB  # noqa: E402

ROOMY_MIB = 6144
MOST_RATIO = 1.5
MOST_RAISES = 2
LOADS_WITH_A_SECOND_RAISE = 1


@dataclass(frozen=True)
class Load:
    tika: int
    small_mib: int
    documents: list[scans.Scan]
    at_once: int = 1


def ordinary(*large):
    """Ordinary documents for some seconds, and then these."""
    documents = [*list(corpus.ordinary().values()) * 5, *large]
    return [
        scans.Scan("", each, ("done" if each.startswith(b"%LOAD") else corpus.MARKER,)) for each in documents
    ]


LOADS = {
    "light": lambda: Load(4, 384, ordinary()),
    "heavy": lambda: Load(
        4, 1024, ordinary(corpus.text(23 * MIB), corpus.html(226_000), corpus.use_heap(700))
    ),
    "PDF": lambda: Load(4, 1024, ordinary(corpus.pdf(1, 45_000))),
    "HTML on Tika 3": lambda: Load(3, 1024, ordinary(corpus.html(640_000))),
    "scans on Tika 3": lambda: Load(3, 512, list(scans.bulk()[:5]), 5),
    "scans on Tika 4": lambda: Load(4, 640, list(scans.bulk()[:5]), 5),
}


def comes_whole(server, scan):
    try:
        reply = server.parse(scan.content)
    except (OSError, http.client.HTTPException):
        return False
    return reply.ok and scan.is_whole(reply.text)


def run(load, mib):
    """Whether the load passes, and the MiB that are recommended afterwards."""
    with trial.serve(GUARDED, Container(2, mib, load.tika), ocr=load.at_once > 1) as server:
        with bulk.Peaks(server.pid) as peaks, ThreadPoolExecutor(load.at_once) as senders:
            whole = list(senders.map(functools.partial(comes_whole, server), load.documents))
        advice = sizer.status(server.output)["recommendation"]
    return all(whole) and peaks.tree.pinned <= mib * MIB, advice.get("forFailedBytes", advice["bytes"]) // MIB


def describe(limits, outcome):
    return ", ".join(f"{mib} {'passes' if outcome(mib)[0] else 'fails'}" for mib in limits)


def measure(name):
    """Prints one row, and returns how many raises it took and what it misses."""
    load = LOADS[name]()
    outcome = functools.cache(functools.partial(run, load))
    up = [load.small_mib]
    while not outcome(up[-1])[0] and len(up) <= MOST_RAISES + 1:
        up.append(outcome(up[-1])[1])
    down = outcome(ROOMY_MIB)[1]
    below = {mib: int(mib / MOST_RATIO) - 1 for mib in (up[-1], down)}
    trial.print_row(name, *(describe(limits, outcome) for limits in (up, [down], below.values())))

    misses = [f"following it takes over {MOST_RAISES} raises"] * (len(up) > MOST_RAISES + 1)
    misses += [f"it fails at {down} MiB, the advice from a roomy limit"] * (not outcome(down)[0])
    misses += [
        f"{mib} MiB is over {MOST_RATIO} times a limit that passes" for mib in below if outcome(below[mib])[0]
    ]
    return len(up) - 1, [f"{name}: {miss}" for miss in misses]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--load", action="append", choices=LOADS, help="(default: all)")
    names = parser.parse_args().load or LOADS
    trial.need_tika4()
    trial.print_heading("Load", "Up from too little", "Down from 6Gi", "Just under two thirds of those")
    results = [measure(name) for name in names]
    misses = [miss for _, each in results for miss in each]
    if (again := sum(raises > 1 for raises, _ in results)) > LOADS_WITH_A_SECOND_RAISE:
        misses.append(f"{again} loads need a second raise")
    return trial.conclude(misses)


if __name__ == "__main__":
    sys.exit(main())
