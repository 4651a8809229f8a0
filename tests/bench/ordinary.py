#!/usr/bin/env python3
"""Ordinary documents, six at a time: the answers, speed and memory of Tika, guarded and unaided.

Both servers run throughout and take turns, so that other load on the machine falls on both alike.
Exits 1 when a target is missed.
"""

import argparse
import random
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from math import inf
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from bench import trial  # noqa: E402
from bench.trial import GUARDED, UNAIDED, Container  # noqa: E402

from support import corpus, processes  # noqa: E402
from support.project import MIB  # noqa: E402

LEAST_SPEED = 1
# By the container's CPUs and MiB: the most memory at the peak, and when idle, as shares of unaided Tika's.
MOST_MEMORY = {(8, 4096): (0.75, 0.7), (16, 2048): (0.5, 0.7)}

# A turn is kept well below the five seconds after which a guarded JVM counts as idle and gives memory back.
DOCUMENTS_PER_TURN = 30


class Side:
    """One server, and what has been seen of it."""

    def __init__(self, server, at_once):
        self.server, self.at_once = server, at_once
        self.forks = trial.start_every_fork(server)
        self.answers = []
        self.seconds = []
        self.peak = 0

    def take_turn(self, documents):
        with processes.Peaks(self.server.pid) as peaks, ThreadPoolExecutor(self.at_once) as senders:
            start = time.perf_counter()
            replies = list(senders.map(self.server.parse, documents))
            self.seconds.append(time.perf_counter() - start)
        self.answers += [trial.essence(reply) for reply in replies]
        self.peak = max(self.peak, peaks.tree.pinned)

    def forks_ended(self):
        return sum(not processes.is_running(pid) for pid in self.forks)


def take_turns(sides, documents, passes):
    """Sends the documents so many times, in a new order each time. Who goes first alternates."""
    order, chance = list(sides), random.Random(1)
    for _ in range(passes):
        shuffled = chance.sample(documents, len(documents))
        for start in range(0, len(shuffled), DOCUMENTS_PER_TURN):
            for side in order:
                side.take_turn(shuffled[start : start + DOCUMENTS_PER_TURN])
            order.reverse()


def report(unaided, guarded, timed_documents, most_peak=inf, most_idle=inf):
    """Prints the table, and returns the targets that are missed."""
    sides = (unaided, guarded)
    rows = {
        "documents a second": [timed_documents / sum(side.seconds) for side in sides],
        "peak, MiB": [side.peak / MIB for side in sides],
        f"after {trial.IDLE_SECONDS} idle seconds, MiB": [trial.tree_bytes(s.server) / MIB for s in sides],
    }
    trial.print_heading("", "Unaided", "Guarded", "Ratio")
    for name, (theirs, ours) in rows.items():
        trial.print_row(name, f"{theirs:.1f}", f"{ours:.1f}", f"{ours / theirs:.2f}")
    trial.print_row("heaps, MiB", *(trial.describe_heaps(side.server) for side in sides), "")
    trial.print_row("forks ended", *(side.forks_ended() for side in sides), "")
    trial.print_row("failed", *(trial.failures([status for status, _ in s.answers]) for s in sides), "")

    differing = sum(a != b for a, b in zip(unaided.answers, guarded.answers, strict=True))
    low, _, high = statistics.quantiles(a / b for a, b in zip(unaided.seconds, guarded.seconds, strict=True))
    print(f"\n{differing} answers differ; the middle half of the turns' speeds is {low:.2f} to {high:.2f}")
    speed, peak, idle = (ours / theirs for theirs, ours in rows.values())
    targets = {
        "the same answers": not differing,
        "no fork ended": not guarded.forks_ended(),
        f"at least {LEAST_SPEED} of the speed": speed >= LEAST_SPEED,
        f"at most {most_peak} of the peak": peak <= most_peak,
        f"at most {most_idle} of the idle memory": idle <= most_idle,
    }
    return [target for target, met in targets.items() if not met]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpus", type=int, default=8, help="(default: 8)")
    parser.add_argument("--mib", type=int, default=4096, help="the memory limit (default: 4096)")
    parser.add_argument("--documents", type=Path, help="a folder with real documents, at any depth, to add")
    parser.add_argument("--small", action="store_true", help="only generated documents of a few kB")
    parser.add_argument("--at-once", type=int, default=6, help="(default: 6)")
    parser.add_argument("--warm-passes", type=int, default=4, help="passes before timing (default: 4)")
    parser.add_argument("--passes", type=int, default=6, help="passes that are timed (default: 6)")
    options = parser.parse_args()
    trial.need_tika4()
    container = Container(options.cpus, options.mib)
    real = corpus.real(options.documents, 120) if options.documents else []
    documents = corpus.small() * 60 if options.small else [*corpus.ordinary().values()] * 3 + real

    with (
        trial.serve(UNAIDED, container, ocr=False) as unaided,
        trial.serve(GUARDED, container, ocr=False) as guarded,
    ):
        sides = [Side(server, options.at_once) for server in (unaided, guarded)]
        take_turns(sides, documents, options.warm_passes)
        for side in sides:
            side.seconds.clear()
        take_turns(sides, documents, options.passes)
        time.sleep(trial.IDLE_SECONDS)
        print(f"{container}: {len(documents)} documents in a pass, {len(real)} of them real\n")
        most = MOST_MEMORY.get((container.cpus, container.mib), ())
        return trial.conclude(report(*sides, options.passes * len(documents), *most))


if __name__ == "__main__":
    sys.exit(main())
