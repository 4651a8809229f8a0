#!/usr/bin/env python3
"""Measures what `watch --guard --listen` costs, and exits 1 if a target is missed.

tests/kernel/stand_in.c stands in for Tika, as no JVM starts ten thousand times in a benchmark.
"""

import argparse
import multiprocessing
import os
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from bench import trial  # noqa: E402
from bench.guard_cost import total  # noqa: E402

from support import guard, metrics, processes, sizer  # noqa: E402
from support.fakes import TIKA_COMMAND  # noqa: E402
from support.project import ROOT, wait_for  # noqa: E402
from support.tika_server import free_port  # noqa: E402

MOST_PRIVATE_KIB = 4096
MOST_SCRAPE_RATIO = 2
FORKS_AT_ONCE = 50
SETTLING_SHARE = 10  # a tenth as much again comes first, to fill malloc's caches


def seconds_to_fetch(port):
    began = time.perf_counter()
    with socket.create_connection(("127.0.0.1", port)) as client:
        client.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
        while client.recv(65536):
            pass
    return time.perf_counter() - began


def serve_file(listener, path):
    """About the least that a server can do."""
    while True:
        with listener.accept()[0] as client:
            client.recv(4096)
            client.sendall(b"HTTP/1.0 200 OK\r\n\r\n" + path.read_bytes())


def scrape_times(port, folder):
    """The medians of a scrape and of a static file, which take turns."""
    (folder / "static").write_text(metrics.fetch(port)[1])
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = multiprocessing.Process(target=serve_file, args=(listener, folder / "static"), daemon=True)
        server.start()
        pairs = [(seconds_to_fetch(port), seconds_to_fetch(listener.getsockname()[1])) for _ in range(3000)]
        server.terminate()
    return [statistics.median(column) for column in zip(*pairs, strict=True)]


def restart_forks(parent, out, count):
    def forks_seen():
        return [process["pid"] for process in sizer.status(out)["processes"][1:]]

    ended = sum(sizer.status(out)["exits"].values())
    for _ in range(count // FORKS_AT_ONCE):
        print(f"@{sizer.argfile_of(out)}\n" * FORKS_AT_ONCE, end="", file=parent.stdin, flush=True)
        wait_for(lambda: len(forks_seen()) == FORKS_AT_ONCE, "the forks")
        for pid in processes.descendants(parent.pid):
            os.kill(pid, signal.SIGKILL)
        wait_for(lambda: not forks_seen(), "their end")
    sizer.status_when(out, lambda now: sum(now["exits"].values()) == ended + count, "every end")


def private_kib_after(scrapes, restarts, parent, out, port):
    restart_forks(parent, out, restarts)
    for _ in range(scrapes):
        seconds_to_fetch(port)
    return total(guard.processes_of(out), "smaps_rollup", "Anonymous:")


def measure(folder, scrapes, restarts):
    out, java, port = folder / "out", folder / "java", free_port()
    subprocess.run(
        ["cc", "-D_GNU_SOURCE", "-pthread", "-o", java, ROOT / "tests/kernel/stand_in.c"], check=True
    )
    command = [java, TIKA_COMMAND[-1], "-c", out / "tika-config.json"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, text=True) as parent:
        options = [
            "--guard",
            "--pid",
            parent.pid,
            "--cpus",
            8,
            "--memory",
            "8Gi",
            "--listen",
            f"127.0.0.1:{port}",
        ]
        with sizer.Watch(out, *options):
            first = private_kib_after(
                scrapes // SETTLING_SHARE, restarts // SETTLING_SHARE, parent, out, port
            )
            last = private_kib_after(scrapes, restarts, parent, out, port)
            return first, last, *scrape_times(port, folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scrapes", type=int, default=100_000)
    parser.add_argument("--restarts", type=int, default=10_000, help="a multiple of 500")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        first, last, scrape, static = measure(Path(folder), options.scrapes, options.restarts)
    print(f"private memory of watch and its guard: {first} KiB once settled, and {last} KiB at the end")
    print(f"a scrape: {scrape * 1e6:.0f} us, {scrape / static:.2f} times a static file")
    targets = {
        f"at most {MOST_PRIVATE_KIB} KiB": last <= MOST_PRIVATE_KIB,
        "memory unchanged": last <= first,
        f"a scrape at most {MOST_SCRAPE_RATIO} times a static file": scrape <= MOST_SCRAPE_RATIO * static,
    }
    return trial.conclude([target for target, met in targets.items() if not met])


if __name__ == "__main__":
    sys.exit(main())
