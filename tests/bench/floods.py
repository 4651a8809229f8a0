#!/usr/bin/env python3
"""Floods every fork at once, guarded and unaided, and exits 1 if a target is missed.

tests/bench/floods.py [--rounds FRACTION] [--only TEXT] [--trace]

No kernel enforces the limits here, so a peak shows how far each side would go. oom.py has a real limit.
"""

import argparse
import contextlib
import functools
import itertools
import os
import re
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from bench import trial  # noqa: E402
from bench.trial import GUARDED, UNAIDED, Container  # noqa: E402

from support import corpus, guard, processes  # noqa: E402
from support.project import MIB, wait_for  # noqa: E402
from support.tika_server import PATIENCE_SECONDS  # noqa: E402

KINDS = ("heap", "direct", "native", "children")
BEFORE_EXEC = 0x40
SMALL = corpus.text(2000)
SERIALS = itertools.count()

# Each flood costs a start of every fork, which these shorten. The flood itself spends its time in the
# kernel, taking pages.
QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"

TRACED = Container(2, 2048)

# Guarded rounds of each kind: 200 in all. With no CPU limit, a JVM sees the host's 16 cores.
ROUNDS = {
    Container(2, 1024): 14,
    Container(2, 2048): 8,
    Container(8, 4096): 5,
    Container(16, 1024): 14,
    Container(16, 2048): 4,
    Container(2, 2048, tika=3, timeout_millis=45_000): 5,
}


class Peak:
    """While entered, sums a tree's memory every millisecond. A process stays in it when its parent dies."""

    def __init__(self, root):
        self.mib = 0
        self.samples = []  # (monotonic seconds, MiB)
        self.members = {root}
        self._strangers = set()
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._run)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._thread.join()

    def _run(self):
        while not self._done.wait(0.001):
            self._adopt({int(name) for name in os.listdir("/proc") if name.isdigit()})
            mib = sum(map(self._weigh, self.members)) // MIB
            self.mib = max(self.mib, mib)
            self.samples.append((time.monotonic(), mib))

    def _adopt(self, present):
        self.members &= present
        self._strangers &= present
        for pid in sorted(present - self.members - self._strangers):
            with contextlib.suppress(OSError):
                parent = int(self._stat(pid)[1])
                (self.members if parent in self.members else self._strangers).add(pid)

    def _weigh(self, pid):
        try:
            return 0 if int(self._stat(pid)[6]) & BEFORE_EXEC else processes.usage(pid).pinned
        except OSError:
            return 0

    @staticmethod
    def _stat(pid):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def serve(side, container):
    env = {name: f"{value} {QUICK_START}" for name, value in container.environment.items()}
    return trial.serve(side, container, env=env, ocr=False, tika4=trial.TextOnlyTika4)


def flood_document(kind, container):
    """What no JVM bounds stops at a quarter more than the limit, so that the machine survives.

    Each is new, as the gate would run one that it knows alone.
    """
    return f"%LOAD fill-{kind} {container.mib * 5 // 4}".encode() + b" " * next(SERIALS)


def answers(server):
    """Tika 3 has no server while its watchdog starts the next."""
    seconds = PATIENCE_SECONDS if server.name.startswith("Tika 3") else 0
    try:
        return wait_for(lambda: trial.status_of(server.parse, SMALL) == 200, "an answer", seconds)
    except AssertionError:
        return False


def one_round(server, container, kind):
    """The peak in MiB, and whether the server answers afterwards."""
    forks = server.fork_pids() if container.tika == 3 else trial.start_every_fork(server)
    send = functools.partial(trial.status_of, server.parse)
    with Peak(server.pid) as peak, ThreadPoolExecutor(len(forks)) as senders:
        list(senders.map(send, [flood_document(kind, container) for _ in forks]))
        if container.tika == 3:  # its server may live on for a moment with all that it took
            wait_for(lambda: not any(map(processes.is_running, forks)), "its end", PATIENCE_SECONDS)
    for pid in peak.members - {server.pid, *processes.descendants(server.pid)}:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    return peak.mib, answers(server)


def flood(side, container, rounds):
    """The worst peak of each kind, how many rounds the server did not answer after, and the guard's kills."""
    with serve(side, container) as server:
        results = {kind: [one_round(server, container, kind) for _ in range(rounds)] for kind in KINDS}
        seen_by_guard = [int(mib) for mib in re.findall(r"guard: ended .*\) at (\d+) MiB", server.log())]
    peaks = [max(mib for mib, _ in results[kind]) for kind in KINDS]
    return peaks, sum(not ok for kind in KINDS for _, ok in results[kind]), seen_by_guard


def every_fork_at_once(containers, fraction):
    trial.print_heading("Container", "Tika", "Floods", *(f"Peak: {kind}" for kind in KINDS), "Guard's kills")
    for container in containers:
        for side, rounds in ((UNAIDED, 1), (GUARDED, max(1, round(ROUNDS[container] * fraction)))):
            peaks, silent, kills = flood(side, container, rounds)
            shares = [f"{mib / container.mib:.0%}" for mib in peaks]
            trial.print_row(
                container, side, rounds * len(KINDS), *shares, len(kills) if side == GUARDED else ""
            )
            if side == GUARDED and max(peaks + kills) > container.mib:
                yield f"{container}: a peak of {max(peaks + kills)} MiB"
            if side == GUARDED and silent:
                yield f"{container}: no answer after {silent} floods"


def among_ordinary_requests(container):
    """The other clients send ordinary documents without a pause while one sends a flood."""
    documents = list(corpus.ordinary().values())
    trial.print_heading("One flood among ordinary requests", "Its status", "Forks ended", "Others failed")
    with trial.serve(GUARDED, container, ocr=False) as server:
        for kind in KINDS:
            forks, statuses, done = trial.start_every_fork(server), [], threading.Event()

            def keep_sending(statuses=statuses, done=done):
                while not done.is_set():
                    statuses.extend(trial.status_of(server.parse, document) for document in documents)

            with ThreadPoolExecutor(len(forks)) as senders:
                for _ in forks[1:]:
                    senders.submit(keep_sending)
                time.sleep(3)
                status = trial.status_of(server.parse, flood_document(kind, container))
                time.sleep(1)
                done.set()
            ended = sum(not processes.is_running(pid) for pid in forks)
            trial.print_row(kind, status, ended, trial.failures(statuses))
            if (status, ended, set(statuses)) != (503, 1, {200}):
                yield f"one flood of {kind}: {ended} forks ended; kills so far: {guard.kills(server.log())}"


def trace(side, container):
    """The highest use in each 20 ms: a second at rest, one flood of native memory, and the next document."""
    with serve(side, container) as server:
        trial.start_every_fork(server)
        with Peak(server.pid) as peak:
            time.sleep(1)
            server.parse(flood_document("native", container))
            assert answers(server)
            time.sleep(1)
    start = peak.samples[0][0]
    ticks = itertools.groupby(peak.samples, lambda sample: int((sample[0] - start) * 50))
    return [[tick / 50, max(mib for _, mib in samples)] for tick, samples in ticks]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rounds", type=float, default=1, help="this fraction of the guarded rounds")
    parser.add_argument("--only", default="", help="the containers with this in their name, such as 1Gi")
    parser.add_argument("--trace", action="store_true", help="only draw docs/flood.svg; needs matplotlib")
    arguments = parser.parse_args()
    trial.need_tika4()
    if arguments.trace:
        from bench import plot

        traces = {side: trace(side, TRACED) for side in (UNAIDED, GUARDED)}
        return plot.draw_flood(TRACED, traces)
    containers = [container for container in ROUNDS if arguments.only in str(container)]
    misses = list(every_fork_at_once(containers, arguments.rounds))
    if Container(8, 4096) in containers:
        print()
        misses += among_ordinary_requests(Container(8, 4096))
    return trial.conclude(misses)


if __name__ == "__main__":
    sys.exit(main())
