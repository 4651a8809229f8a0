#!/usr/bin/env python3
"""What the gate alone costs, before a stand-in for Tika: its speed beside nginx's, and its memory.

Exits 1 when a target is missed.
"""

import contextlib
import re
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from bench import trial  # noqa: E402

from support import nginx, processes  # noqa: E402
from support.gate import Gated, gate_of, option_of  # noqa: E402
from support.project import MIB, STATIC, require, wait_for  # noqa: E402

ROUNDS = 7
CONNECTIONS = 32
MOST_ADDED_MS = 0.2
MOST_IDLE_MIB = 2
MOST_BUSY_MIB = 16
UPLOADS = 1000
UPLOAD_BYTES = (1000, 100_000, 4 * MIB)
SCRIPT = 'wrk.method = "PUT"\nwrk.body = string.rep("x", 500)\n'


def requests_a_second(port, connections, script):
    command = [
        require("wrk"),
        "-t1",
        f"-c{connections}",
        "-d2",
        "-s",
        script,
        f"http://127.0.0.1:{port}/tika",
    ]
    report = subprocess.check_output(command, text=True)
    assert "Non-2xx" not in report and "Socket errors" not in report, report
    return float(re.search(r"Requests/sec:\s+(\S+)", report)[1])


def measure_speed(folder):
    """The sides take turns, and each figure is the median of the rounds."""
    program, script = folder / "instant", folder / "put.lua"
    subprocess.run(["cc", "-O2", "-o", program, Path(__file__).with_name("instant.c")], check=True)
    script.write_text(SCRIPT)
    with Gated(
        folder / "speed", "--num-clients", CONNECTIONS, "--memory", "64Gi", program=STATIC, serves=False
    ) as gate:
        port = int(option_of(gate.process.pid, "-p"))
        gate.callback(gate.enter_context(subprocess.Popen([program, str(port)])).kill)
        wait_for(lambda: nginx.is_listening(port), "the stand-in")
        front = gate.enter_context(nginx.nginx(port, **nginx.KEPT_CONNECTIONS))
        sides = {"direct": port, "nginx": front, "gate": gate.port}
        rates = {(side, count): [] for count in (1, CONNECTIONS) for side in sides}
        for _ in range(ROUNDS):
            for (side, count), each in rates.items():
                each.append(requests_a_second(sides[side], count, script))
    rate = {key: statistics.median(each) for key, each in rates.items()}
    added_ms = {side: 1000 / rate[side, 1] - 1000 / rate["direct", 1] for side in sides}
    trial.print_heading("Side", f"Requests a second, {CONNECTIONS} at once", "Added to each, one at a time")
    for side in sides:
        trial.print_row(side, f"{rate[side, CONNECTIONS]:.0f}", f"{added_ms[side]:.3f} ms")
    if rate["gate", CONNECTIONS] < rate["nginx", CONNECTIONS]:
        yield "fewer requests a second than nginx"
    if added_ms["gate"] > MOST_ADDED_MS:
        yield f"more than {MOST_ADDED_MS} ms are added"


def measure_memory(folder):
    trial.print_heading("Waiting uploads", "The gate's memory, MiB")
    for size in (0, *UPLOAD_BYTES):
        with Gated(folder / f"memory-{size}", "--num-clients", 1, program=STATIC) as gate:
            gate.hold()
            for _ in range(UPLOADS if size else 0):
                gate.connect().put(b"x" * size)
            gate.until_requests(waiting=UPLOADS if size else 0)
            mib = processes.usage(gate_of(gate.out)).pinned_peak / MIB
        trial.print_row(f"{UPLOADS} of {size} bytes" if size else "none", f"{mib:.1f}")
        if mib >= (most := MOST_BUSY_MIB if size else MOST_IDLE_MIB):
            yield f"{most} MiB or more, with uploads of {size} bytes"


def main():
    with contextlib.suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (8 * UPLOADS, 8 * UPLOADS))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        misses = list(measure_speed(Path(folder)))
        print()
        return trial.conclude([*misses, *measure_memory(Path(folder))])


if __name__ == "__main__":
    sys.exit(main())
