#!/usr/bin/env python3
"""Floods every fork at once under a real memory.max, with memory.oom.group=1 and the page cache full.

It boots the guest of tests/vm/run and makes its cgroups there. Exits 1 when a target is missed.
"""

import argparse
import contextlib
import itertools
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from bench import trial  # noqa: E402
from kernel.cgroups import V2, Cgroup  # noqa: E402

from support import processes, tika, tika_jars  # noqa: E402
from support.project import BUILD, MIB, ROOT, STATIC  # noqa: E402

UNAIDED, GUARDED = SIDES = ("unaided", "guarded")
FLOODS = ("heap", "direct", "native", "children")
SUPPLIES = BUILD / "oom"
GUEST_SPARE_MIB = 1536  # so that the cgroup runs out before the guest does
# Tika gives a fork 60 seconds to connect, whatever its config says, and the guest's CPUs are emulated.
QUICK_START = (
    "-XX:TieredStopAtLevel=1 -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"
    " -Dlog4j2.loggerContextFactory=org.apache.logging.log4j.simple.SimpleLoggerContextFactory"
    " -Dlog4j2.simplelogLevel=INFO"
)

_numbers = itertools.count()


@contextlib.contextmanager
def serve(side, container):
    """Tika 4 in a new cgroup."""
    Cgroup(V2).write("cgroup.subtree_control", "+memory")
    cgroup = Cgroup(V2).child(f"tika{next(_numbers)}")
    cgroup.write("memory.max", container.mib * MIB)
    cgroup.write("memory.oom.group", 1)
    # The JVMs and the sizer read the memory limit from the kernel. The CPUs are stated: the guest has fewer.
    env = {"JAVA_TOOL_OPTIONS": f"-XX:ActiveProcessorCount={container.cpus} {QUICK_START}"}
    with tempfile.TemporaryDirectory() as folder:
        output = work = Path(folder)
        config = work / "tika-config.json"
        config.write_text(json.dumps(tika.patient_config()))
        wrapper = cgroup.enter
        if side == GUARDED:
            output = work / "sizer"
            options = ["--ocr=false", "--output-dir", output, "--config", config, "--cpus", container.cpus]
            wrapper = [*wrapper, STATIC, "exec", *options, "--"]
        with tika.Tika4(output, work, env=env, wrapper=wrapper) as server:
            try:
                yield server, cgroup
            finally:
                cgroup.end_processes()


def fill_page_cache(cgroup):
    """Returns how many MiB the cgroup then holds."""
    with open(SUPPLIES / "sparse", "rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        subprocess.run([*cgroup.enter, "dd", "of=/dev/null", "bs=4M", "status=none"], stdin=file, check=True)
    return cgroup.used() // MIB


def flood(side, container, kind, server, cgroup):
    """Prints one row, and yields what it misses."""
    forks = len(trial.start_every_fork(server))
    kills_before = server.log().count("guard: ended")
    used = fill_page_cache(cgroup)
    with ThreadPoolExecutor(forks) as senders:
        documents = [f"%LOAD fill-{kind}".encode() + b" " * number for number in range(forks)]
        statuses = list(senders.map(lambda document: trial.status_of(server.parse, document), documents))
    answers = trial.status_of(server.parse, b"an ordinary document") == 200
    guard_kills = server.log().count("guard: ended") - kills_before
    trial.print_row(
        container, side, kind, forks, used, ", ".join(map(str, statuses)),
        guard_kills if side == GUARDED else "", cgroup.oom_kills(), "yes" if answers else "no",
    )  # fmt: skip
    if side == GUARDED and cgroup.oom_kills():
        yield f"{kind}: the kernel killed Tika"
    if side == GUARDED and not answers:
        yield f"{kind}: Tika does not answer afterwards"


def measure(side, container, kinds):
    """One server takes flood after flood, for as long as it lives."""
    waiting = list(kinds)
    while waiting:
        with serve(side, container) as (server, cgroup):
            while waiting and processes.is_running(server.pid):
                yield from flood(side, container, waiting.pop(0), server, cgroup)


def lay_out_supplies(container):
    """A Tika with only its text parser, to start in time, and a file that is larger than the limit."""
    jars = tika_jars.text_only(tika_jars.tika4())
    tika_jars.load_parser(jars)  # compiled here, where it is quick and stays cached
    SUPPLIES.mkdir(exist_ok=True)
    with open(SUPPLIES / "sparse", "wb") as file:
        file.truncate(container.mib * MIB)
    return jars.home


def boot_guest(container):
    settings = {"VM_MIB": str(container.mib + GUEST_SPARE_MIB), "VM_CPUS": "2", "VM_SECONDS": "3600"}
    places = {"TIKA4_HOME": str(lay_out_supplies(container)), "BUILD_DIR": str(BUILD)}
    run = ROOT / "tests/vm/run"
    os.execve(run, [run, sys.executable, __file__, *sys.argv[1:]], settings | os.environ | places)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpus", type=int, default=2, help="(default: 2)")
    parser.add_argument("--mib", type=int, default=1024, help="memory.max (default: 1024)")
    parser.add_argument("--floods", nargs="+", choices=FLOODS, default=FLOODS, help="(default: one of each)")
    parser.add_argument("--only", choices=SIDES, help="run one side, as each takes minutes")
    options = parser.parse_args()
    container = trial.Container(options.cpus, options.mib)
    trial.need_tika4()
    if not Path("/run/vm").is_dir():
        boot_guest(container)
    trial.print_heading(
        "Container", "Tika", "Flood", "Forks", "In use before, MiB", "Answers to the floods",
        "Ended by the guard", "oom_kill", "Parses afterwards",
    )  # fmt: skip
    sides = [options.only] if options.only else SIDES
    return trial.conclude([miss for side in sides for miss in measure(side, container, options.floods)])


if __name__ == "__main__":
    sys.exit(main())
