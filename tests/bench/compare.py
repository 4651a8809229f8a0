#!/usr/bin/env python3
"""Fills every fork's heap at once, in Tika unaided and in Tika with the sizer, and compares their memory.

No limit is enforced here, so a peak above it can be seen; oom.py shows what the kernel then does.
Needs about 11 GiB of free memory. Exits 1 when a target is missed.
"""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from bench import trial  # noqa: E402
from bench.trial import Container  # noqa: E402

from support import corpus  # noqa: E402
from support.processes import Peaks  # noqa: E402
from support.project import MIB  # noqa: E402

CONTAINERS = [Container(2, 2000), Container(8, 4096), Container(8, 12288), Container(8, 4096, pools=2)]


def measure(side, container, rounds):
    """Prints one row, and yields what it misses."""
    documents = list(corpus.ordinary().values())
    hungry, ordinary = [], []
    with trial.serve(side, container) as server, Peaks(server.pid) as peaks:
        trial.start_every_fork(server, container)
        heaps = trial.describe_heaps(server)
        for _ in range(rounds):
            filled, others = trial.fill_every_heap(server, container, documents)
            hungry += filled
            ordinary += others
    peak = peaks.tree.pinned / MIB
    failed = trial.failures(hungry), trial.failures(ordinary)
    share = f"{peak / container.mib:.0%}"
    trial.print_row(container, side, heaps, round(peak), share, *failed, peaks.tree.threads)

    if side == trial.SIZED and peak > container.mib:
        yield f"{container}: the peak is above the limit"
    if side == trial.SIZED and set(ordinary) != {200}:
        yield f"{container}: an ordinary request failed"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=1, help="how often to fill the heaps (default: 1)")
    rounds = parser.parse_args().rounds
    trial.need_tika4()
    trial.print_heading(
        "Container", "Tika", "Heaps, MiB: forks + parent", "Peak, MiB", "Of the limit",
        "Hungry requests failed", "Ordinary requests failed", "Threads",
    )  # fmt: skip
    return trial.conclude(
        [
            miss
            for container in CONTAINERS
            for side in trial.SIDES
            for miss in measure(side, container, rounds)
        ]
    )


if __name__ == "__main__":
    sys.exit(main())
