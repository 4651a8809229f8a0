#!/usr/bin/env python3
"""Fills every fork's heap at once under a real memory.max with memory.oom.group=1, as Kubernetes sets it.

It boots the guest of tests/vm/run and makes its cgroups there. Exits 1 when a target is missed.
"""

import argparse
import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from bench import trial  # noqa: E402
from bench.trial import Container  # noqa: E402

from support import corpus, tika_jars  # noqa: E402
from support.project import MIB, ROOT  # noqa: E402

CGROUPS = Path("/sys/fs/cgroup")
GUEST_SPARE_MIB = 1536  # so that the cgroup runs out before the guest does
# Tika gives a fork 60 seconds to connect, whatever its config says, and the guest's CPUs are emulated.
QUICK_START = (
    "-XX:TieredStopAtLevel=1 -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"
    " -Dlog4j2.loggerContextFactory=org.apache.logging.log4j.simple.SimpleLoggerContextFactory"
    " -Dlog4j2.simplelogLevel=INFO"
)


def make_cgroup(name, container):
    (CGROUPS / "cgroup.subtree_control").write_text("+memory")
    cgroup = CGROUPS / name
    cgroup.mkdir()
    (cgroup / "memory.max").write_text(f"{container.mib}M")
    (cgroup / "memory.oom.group").write_text("1")
    return cgroup


def measure(side, container):
    """Prints one row, and yields what it misses."""
    cgroup = make_cgroup(side, container)
    enter = ["sh", "-c", 'echo $$ >"$0" && exec "$@"', cgroup / "cgroup.procs"]
    # The JVMs and the sizer read the memory limit from the kernel. The CPUs are stated: the guest has fewer.
    limits = ["--pid", "self", "--cpus", container.cpus]
    env = {"JAVA_TOOL_OPTIONS": f"-XX:ActiveProcessorCount={container.cpus} {QUICK_START}"}
    text = corpus.text(20_000)
    with trial.serve(side, container, enter, limits, env) as server:
        trial.start_every_fork(server, container)
        heaps = trial.describe_heaps(server)
        hungry, ordinary = trial.fill_every_heap(server, container, [text] * 4)
        answers = trial.status_of(server.parse, text) == 200
    events = dict(line.split() for line in (cgroup / "memory.events").read_text().splitlines())
    peak = int((cgroup / "memory.peak").read_text()) // MIB
    failed = trial.failures(hungry), trial.failures(ordinary)
    trial.print_row(
        container, side, heaps, peak, events["oom_group_kill"], *failed, "yes" if answers else "no"
    )

    if side == trial.SIZED and events["oom_kill"] != "0":
        yield "the kernel killed Tika"
    if side == trial.SIZED and not answers:
        yield "Tika does not answer afterwards"


def boot_guest(container):
    tika_jars.load_parser(tika_jars.tika4())  # compiled here, where it is quick and stays cached
    settings = {"VM_MIB": str(container.mib + GUEST_SPARE_MIB), "VM_CPUS": "2", "VM_SECONDS": "3600"}
    run = ROOT / "tests/vm/run"
    os.execve(run, [run, sys.executable, __file__, *sys.argv[1:]], settings | os.environ)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpus", type=int, default=8, help="(default: 8)")
    parser.add_argument("--mib", type=int, default=2048, help="memory.max (default: 2048)")
    parser.add_argument("--pools", type=int, choices=(1, 2), default=1, help="2 adds /async (default: 1)")
    parser.add_argument("--only", choices=trial.SIDES, help="run one side, as each takes minutes")
    options = vars(parser.parse_args())
    sides = [only] if (only := options.pop("only")) else trial.SIDES
    container = Container(**options)
    trial.need_tika4()
    if not Path("/run/vm").is_dir():
        boot_guest(container)
    trial.print_heading(
        "Container", "Tika", "Heaps, MiB: forks + parent", "memory.peak, MiB", "Container kills",
        "Hungry requests failed", "Ordinary requests failed", "Parses afterwards",
    )  # fmt: skip
    return trial.conclude([miss for side in sides for miss in measure(side, container)])


if __name__ == "__main__":
    sys.exit(main())
