#!/usr/bin/env python3
"""A mixed import to real Tika 3 and real tesseract, under a real memory.max with memory.oom.group=1.

It has scans, web pages, documents that fit alone and not together, and three that cannot fit.
The guarded side is the one word before `java`, with no option. It boots the guest of tests/vm/run and makes
its cgroups there. Exits 1 when a target is missed.
"""

import argparse
import contextlib
import json
import os
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from bench import trial  # noqa: E402
from bench.oom import GUARDED, GUEST_SPARE_MIB, QUICK_START, SIDES  # noqa: E402
from kernel.cgroups import V2, Cgroup  # noqa: E402

from support import imports, scans, sizer, tika, tika_jars  # noqa: E402
from support.imports import FAILED, SILENT, WHOLE  # noqa: E402
from support.project import BUILD, MIB, ROOT, STATIC  # noqa: E402

PATIENCE_SECONDS = 1800
AT_ONCE = 8

# Tesseract takes 420 MiB for each, so three of them alone would pass the default limit.
LAYOUT = {f"page-{number}.png": [("png", 600)] for number in (1, 2, 3, 4)}

# Only the parsers that these need, and time-outs for emulated CPUs.
CONFIG = f"""<properties>
  <parsers>
    <parser class="org.apache.tika.parser.image.ImageParser"/>
    <parser class="org.apache.tika.parser.html.JSoupParser"/>
    <parser class="LoadParser"/>
    <parser class="org.apache.tika.parser.ocr.TesseractOCRParser">
      <params><param name="timeout" type="int">{PATIENCE_SECONDS}</param></params>
    </parser>
  </parsers>
  <server><params>
    <maxForkedStartupMillis>{PATIENCE_SECONDS * 1000}</maxForkedStartupMillis>
    <taskTimeoutMillis>{PATIENCE_SECONDS * 1000}</taskTimeoutMillis>
  </params></server>
</properties>"""


@contextlib.contextmanager
def serve(side, mib):
    Cgroup(V2).write("cgroup.subtree_control", "+memory")
    cgroup = Cgroup(V2).child(side)
    cgroup.write("memory.max", mib * MIB)
    cgroup.write("memory.oom.group", 1)
    wrapper = [*cgroup.enter, *[STATIC] * (side == GUARDED)]
    with tempfile.TemporaryDirectory() as work:
        Path(work, "tika-config.xml").write_text(CONFIG)
        with tika.Tika3(None, work, env={"JAVA_TOOL_OPTIONS": QUICK_START}, wrapper=wrapper) as server:
            try:
                yield server, cgroup
            finally:
                cgroup.end_processes()


def documents(mib):
    good = [imports.Document(scan.name, scan.content, scan.markers) for scan in scans.documents(LAYOUT)]
    good += [imports.heavy(mib * 2 // 5, number) for number in range(2)]
    good += [imports.page(number, 0.05) for number in range(10)]
    return imports.spread([imports.culprit(kind) for kind in ("heap", "native", "crash")], good)


def measure(side, mib):
    """Prints one row, and yields what it misses."""
    with serve(side, mib) as (server, cgroup):
        start = time.monotonic()
        done = imports.run(server.port, documents(mib), AT_ONCE)
        seconds = time.monotonic() - start
        told = sizer.run("status", "--json", program=STATIC, status=None).stdout if side == GUARDED else "{}"
        status = json.loads(told)
        peak = int((cgroup.path / "memory.peak").read_text()) // MIB
        trial.print_row(
            f"{mib}Mi", side, f"{len(done.good(WHOLE))} of {len(done.good(WHOLE, FAILED, SILENT))}",
            len(status.get("failed_documents", [])), cgroup.oom_kills(), peak, f"{seconds:.0f}",
        )  # fmt: skip
        if side == GUARDED and cgroup.oom_kills():
            yield "the kernel killed Tika"
        if side == GUARDED and (faults := done.faults(status)):
            yield f"{faults}\n{server.log()[-4000:]}"
        if side == GUARDED and not status["ocr"]["waitSeconds"]:
            yield "no page waited in the queue"


def boot_guest(mib):
    # Drawn and compiled here, where that is quick and stays cached.
    scans.documents(LAYOUT)
    tika_jars.load_parser(tika_jars.tika3())
    settings = {"VM_MIB": str(mib + GUEST_SPARE_MIB), "VM_CPUS": "2", "VM_SECONDS": "3600"}
    run = ROOT / "tests/vm/run"
    environment = settings | os.environ | {"BUILD_DIR": str(BUILD)}
    os.execve(run, [run, sys.executable, __file__, *sys.argv[1:]], environment)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mib", type=int, default=1024, help="memory.max (default: 1024)")
    parser.add_argument("--only", choices=SIDES, help="run one side, as each takes minutes")
    options = parser.parse_args()
    if not STATIC.exists():
        sys.exit(f"{STATIC} is not built")
    if not Path("/run/vm").is_dir():
        boot_guest(options.mib)
    trial.print_heading("memory.max", "Tika 3", "Whole", "Named", "oom_kill", "memory.peak, MiB", "Seconds")
    sides = [options.only] if options.only else reversed(SIDES)
    return trial.conclude([miss for side in sides for miss in measure(side, options.mib)])


if __name__ == "__main__":
    sys.exit(main())
