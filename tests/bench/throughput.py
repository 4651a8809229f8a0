#!/usr/bin/env python3
"""Warm documents per second on ordinary files: Tika with the sizer over Tika unaided, at the same fork count.

Both servers run throughout and take turns, so that other load on the machine falls on both alike.
Exits 1 when the target is missed.
"""

import argparse
import statistics
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from bench import trial  # noqa: E402
from bench.trial import SIDES, SIZED, UNAIDED, Container  # noqa: E402

from support import corpus  # noqa: E402

TARGET_RATIO = 0.97


def measure(container, warm_turns, turns):
    """Prints one row, and returns the ratio."""
    documents = list(corpus.ordinary().values())
    with trial.serve(UNAIDED, container, ocr=False) as unaided:
        clients = trial.num_clients(unaided)
        limits = [*container.options, "--num-clients", clients]
        with trial.serve(SIZED, container, limits=limits, ocr=False) as sized:
            servers = {UNAIDED: unaided, SIZED: sized}
            trial.take_turns(servers, documents, clients, warm_turns)
            seconds = trial.take_turns(servers, documents, clients, turns)

    rates = {side: turns * len(documents) / sum(seconds[side]) for side in SIDES}
    ratio = rates[SIZED] / rates[UNAIDED]
    by_turn = [theirs / ours for theirs, ours in zip(seconds[UNAIDED], seconds[SIZED], strict=True)]
    low, _, high = statistics.quantiles(by_turn)
    cells = [f"{rates[side]:.1f}" for side in SIDES]
    trial.print_row(container, clients, *cells, f"{ratio:.3f}", f"{low:.2f} to {high:.2f}")
    return ratio


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpus", type=int, default=2, help="(default: 2)")
    parser.add_argument("--mib", type=int, default=2000, help="the memory limit (default: 2000)")
    parser.add_argument("--warm-turns", type=int, default=80, help="turns before timing (default: 80)")
    parser.add_argument("--turns", type=int, default=120, help="turns that are timed (default: 120)")
    options = parser.parse_args()
    trial.need_tika4()
    trial.print_heading(
        "Container", "Forks", "Unaided, docs/s", "tika-sizer, docs/s", "Ratio", "Middle half of the turns"
    )
    ratio = measure(Container(options.cpus, options.mib), options.warm_turns, options.turns)
    return trial.conclude([] if ratio >= TARGET_RATIO else [f"the ratio is under {TARGET_RATIO}"])


if __name__ == "__main__":
    sys.exit(main())
