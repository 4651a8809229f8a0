#!/usr/bin/env python3
"""How long Tika 4 takes over a document after two idle minutes, and what it holds by then.

All sides idle together. Exits 1 when the target is missed.
"""

import contextlib
import statistics
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from bench import trial  # noqa: E402
from bench.trial import GUARDED, UNAIDED, Container  # noqa: E402

from support import corpus  # noqa: E402
from support.project import MIB  # noqa: E402

CONTAINER = Container(2, 2048, timeout_millis=None)
SIDES = {
    "unaided": (UNAIDED, []),
    "a shared fork": (GUARDED, []),
    "separate forks": (GUARDED, ["--shared-server=false"]),
}
IDLE_SECONDS = 120
MOST_TIMES_WARM, SPARE_SECONDS = 2, 0.05
DOCUMENT = corpus.docx(1000)


def seconds_to_parse(server):
    start = time.perf_counter()
    trial.parse_all(server.parse, [DOCUMENT], 1)
    return time.perf_counter() - start


def main():
    trial.need_tika4()
    misses, servers, warm = [], {}, {}
    with contextlib.ExitStack() as stack:
        for name, (side, options) in SIDES.items():
            servers[name] = stack.enter_context(
                trial.serve(side, CONTAINER, limits=CONTAINER.options + options)
            )
        for name, server in servers.items():
            warm[name] = statistics.median([seconds_to_parse(server) for _ in range(60)][-20:])
        time.sleep(IDLE_SECONDS)
        trial.print_heading("Side", "Warm, s", f"After {IDLE_SECONDS} idle seconds, s", "Idle, MiB")
        for name, server in servers.items():
            mib, first = trial.tree_bytes(server) // MIB, seconds_to_parse(server)
            trial.print_row(name, f"{warm[name]:.3f}", f"{first:.3f}", mib)
            if SIDES[name][0] == GUARDED and first > MOST_TIMES_WARM * warm[name] + SPARE_SECONDS:
                misses.append(f"{name}: the first request is slow")
    return trial.conclude(misses)


if __name__ == "__main__":
    sys.exit(main())
