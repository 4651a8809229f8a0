#!/usr/bin/env python3
"""Measures what real Tika needs beyond its heaps, and judges the planner's predictions by it.

Exits 1 when a target is missed. docs/benchmarks.md has the current figures. One JDK takes about 7 minutes
and 10 GiB.

Tika 4's JVMs start with their heaps full (-XX:+AlwaysPreTouch), so every peak outside a heap falls on top of
one. Tika 3's do not, as its watchdog would inherit the flags. Each run sends a generated corpus twice, twelve
requests at a time (a soak, 30 times), then a scanned PDF and up to 32 MiB of text. Last, a parser fills the
heap until it throws. With 14 CPUs the fork is a shared server, and glibc has the arenas of a node with 64.
The largest result is 99 MiB of text with a Greek letter in each kilobyte, so two bytes a character in Java.
"""

import argparse
import contextlib
import functools
import json
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support import corpus, tika, tika_jars  # noqa: E402
from support.processes import Peaks  # noqa: E402
from support.project import BUILD, MIB, STATIC, require  # noqa: E402

# (collector, CPUs, heap in MiB). The JVM picks Serial under 1792 MiB or with one CPU, and G1 otherwise.
SHAPES = [
    *[("G1", 14, heap) for heap in (256, 1024, 4096)],
    *[("G1", 2, heap) for heap in (512, 2048)],
    *[("Serial", 2, heap) for heap in (256, 1024)],
]
WARM_ROUNDS = 2
SOAK_ROUNDS = 40
PAYLOAD_BYTES = 100 * MIB  # Tika's default maxIpcPayloadBytes
TIGHT_FROM_MIB = 1024
TIGHT_RATIO = 1.15

# glibc allows eight malloc arenas for each CPU of the node, whatever the container's quota. This is 64 CPUs.
LARGE_NODE = {"MALLOC_ARENA_MAX": "512", "OMP_THREAD_LIMIT": "1"}


@functools.cache
def documents():
    jars = tika_jars.tika4()
    return corpus.ordinary() | corpus.binary_office(jars)


@functools.cache
def scans(lines_per_page):
    return corpus.scanned_page(tika_jars.tika4(), lines_per_page)


def jvm_args(collector, cpus, heap, touched=True):
    """With the heap touched from the start, every peak outside it falls on top of a full heap."""
    initial = [f"-Xms{heap}m", "-XX:+AlwaysPreTouch"] if touched else ["-Xms0"]
    return [f"-Xmx{heap}m", *initial, f"-XX:ActiveProcessorCount={cpus}", f"-XX:+Use{collector}GC"]


@contextlib.contextmanager
def tika4(jdk, parent_args, fork_args, env=None, **pipes):
    with tempfile.TemporaryDirectory() as work:
        # On a busy machine one full collection can outlast the default time-outs.
        patient = {"socketTimeoutMillis": 600_000, "maxWaitForClientMillis": 600_000}
        config = {"server": {}, "pipes": {"numClients": 1, "forkedJvmArgs": fork_args, **patient, **pipes}}
        Path(work, "tika-config.json").write_text(json.dumps(config))
        env = LARGE_NODE | (env or {})
        with tika.Tika4(work, work, env=env, jvm_args=parent_args, java_home=jdk) as server:
            yield server


def parse_all(server, files, at_once):
    def parse(name):
        reply = server.parse(files[name])
        assert reply.ok and corpus.MARKER in reply.text, f"{name}: {reply.status} {reply.text[:300]}"

    with ThreadPoolExecutor(at_once) as pool:
        list(pool.map(parse, files))


def warm(server, heap, rounds, at_once):
    for _ in range(rounds):
        parse_all(server, documents(), at_once)
    # A scan loads the native imaging libraries. A few lines are enough for that, and keep tesseract brief.
    large = {"scan.pdf": scans(2)["scan.pdf"], "large.txt": corpus.text(min(heap // 32, 32) * MIB)}
    parse_all(server, large, 1)


def exhaust(server, document=corpus.FILL_HEAP):
    reply = server.parse(document)
    assert not reply.ok and re.search("OOM|OutOfMemory", reply.text + server.log()), reply.text[:300]


def record(role, used, **shape):
    return {"role": role, **shape, "peak": used.pinned_peak, "files": used.files, "threads": used.threads}


def measure_shape(jdk, collector, cpus, heap, note="", rounds=WARM_ROUNDS, env=None):
    """Parent and fork at one size. With many CPUs the fork is a shared server, parsing several at once."""
    args = jvm_args(collector, cpus, heap)
    clients = min(cpus // 2, heap // 128)
    pipes = {"useSharedServer": clients > 1, "numClients": clients}
    with tika4(jdk, args, args, env, **pipes) as server, Peaks(server.pid) as peaks:
        warm(server, heap, rounds, at_once=12)
        exhaust(server)
    shape = {"collector": collector, "cpus": cpus, "heap": heap, "note": note}
    yield record("fork", peaks.of(server.fork_class), **shape)
    yield record("parent", peaks.by_pid[server.pid], **shape)


def measure_overhead(jdk):
    for shape in SHAPES:
        yield from measure_shape(jdk, *shape)


def measure_soak(jdk):
    """Compiled code, and the compilers' own memory, keep growing long after the first documents."""
    yield from measure_shape(jdk, "G1", 14, 1024, "soak", SOAK_ROUNDS)


def measure_levers(jdk):
    """What the budget leaves unbounded, and what the two usual remedies change."""
    yield from measure_shape(jdk, "G1", 14, 1024, "MALLOC_ARENA_MAX=2", env={"MALLOC_ARENA_MAX": "2"})
    for cap in ([], ["-XX:MaxDirectMemorySize=64m"]):
        args = jvm_args("G1", 2, 1024) + cap
        with tika4(jdk, ["-Xmx256m"], args) as server, Peaks(server.pid) as peaks:
            warm(server, 256, 1, at_once=1)
            exhaust(server, corpus.FILL_DIRECT_BUFFERS)
        yield record("direct buffers", peaks.of(server.fork_class), heap=1024, note="".join(cap))


def holds_largest_result(jdk, collector, heap):
    document = corpus.text(PAYLOAD_BYTES * 99 // 100)
    with tika4(jdk, jvm_args(collector, 2, heap, touched=False), ["-Xmx3g", "-XX:+UseParallelGC"]) as server:
        for path in ("/rmeta/text", "/tika/text"):
            try:
                reply = server.request("PUT", path, document)
                if reply.ok and len(reply.text) >= 0.99 * len(document):
                    continue
                failure = f"{reply.status} {reply.text[:300]}"
            except OSError as error:  # a parent that is out of heap may drop the upload
                failure = error
            assert "OutOfMemoryError" in server.log(), f"{path}: {failure}"
            return False
    return True


def measure_result(jdk):
    """The smallest parent heap, in whole payloads, that passes on a result of the largest size allowed."""
    for collector in ("G1", "Serial"):
        fails, passes = 4, 12
        while passes - fails > 1:
            middle = (fails + passes) // 2
            if holds_largest_result(jdk, collector, middle * PAYLOAD_BYTES // MIB):
                passes = middle
            else:
                fails = middle
        assert passes < 12, "no heap that was tried held the result"
        yield {"role": "largest result", "collector": collector, "multiple": passes}


def measure_ocr(jdk):
    require("tesseract")
    for name, scan in scans(55).items():
        with tika4(jdk, ["-Xmx256m"], ["-Xmx1g"]) as server, Peaks(server.pid) as peaks:
            parse_all(server, {name: scan}, 1)
        used = peaks.of("tesseract")
        assert used.pinned, "Tika did not run tesseract"
        yield record("tesseract", used, note=name)


def measure_tika3(jdk):
    """Both JVMs inherit the same options, so no heap is touched in advance: the watchdog's stays empty."""
    for heap in (512, 4096):
        env = LARGE_NODE | {"JDK_JAVA_OPTIONS": " ".join(jvm_args("G1", 14, heap, touched=False))}
        with (
            tempfile.TemporaryDirectory() as work,
            tika.Tika3(None, work, env=env, java_home=jdk) as server,
            Peaks(server.pid) as peaks,
        ):
            warm(server, heap, WARM_ROUNDS, at_once=heap // 512)
            exhaust(server)
        shape = {"collector": "G1", "cpus": 14, "heap": heap}
        yield record("Tika 3 child", peaks.of(server.fork_class), **shape)
        yield record("Tika 3 watchdog", peaks.by_pid[server.pid], **shape)


PARTS = {
    "overhead": measure_overhead,
    "soak": measure_soak,
    "result": measure_result,
    "ocr": measure_ocr,
    "tika3": measure_tika3,
    "levers": measure_levers,
}


def jdk_version(jdk):
    return re.search(r'JAVA_VERSION="(.*)"', Path(jdk, "release").read_text())[1]


def measure(jdks, parts, path):
    """Writes each measurement as a line of JSON as soon as it is made."""
    if not tika_jars.tika4():
        sys.exit("calibrate: needs the real Tika 4 server; set TIKA4_HOME to its unpacked distribution")
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as out:
        for part in parts:
            for jdk in jdks:
                for row in PARTS[part](jdk):
                    line = json.dumps({"jdk": jdk_version(jdk), **row})
                    print(line, file=out, flush=True)
                    print(line, file=sys.stderr)


def plan(*options):
    command = [STATIC, "plan", "--json", "--memory", "64Gi", "--num-clients", "1", *options]
    return json.loads(subprocess.check_output(command, env={}, stderr=subprocess.DEVNULL))


@functools.cache
def predicted(role, cpus, heap):
    """The bytes that the planner sets aside for a process, heap included."""
    if role == "tesseract":
        return plan("--cpus", "2", "--ocr")["externalBytes"]
    sizes = ["--cpus", str(cpus), "--max-heap", f"{heap}Mi"]
    if role.startswith("Tika 3"):
        planned = plan(*sizes, "--tika-version", "3")
    else:
        planned = plan(*sizes, "--parent-heap", f"{heap}Mi")
    jvm = planned["perFork" if role in ("fork", "Tika 3 child") else "parent"]
    assert role == "Tika 3 watchdog" or jvm["heapBytes"] == heap * MIB, (
        f"{role}: planned {jvm}, not {heap} MiB"
    )
    return jvm["heapBytes"] + jvm["overheadBytes"]


def judge_peaks(rows):
    """Prints the worst peak of each process and size beside its prediction; returns the misses."""
    groups = {}
    for row in rows:
        if "peak" in row and row["role"] != "direct buffers":
            groups.setdefault((row["role"], row.get("heap", 0)), []).append(row)
    misses = []
    print("| Process | Heap, MiB | Runs | Worst peak, MiB | Predicted, MiB | Predicted / worst |")
    print("|---|--:|--:|--:|--:|--:|")
    for (role, heap), group in sorted(groups.items()):
        predictions = [predicted(role, row.get("cpus"), heap) for row in group]
        worst, most = max(row["peak"] for row in group), max(predictions)
        cells = (role, heap or "", len(group), round(worst / MIB), round(most / MIB), f"{most / worst:.2f}")
        print("|", " | ".join(map(str, cells)), "|")
        if any(row["peak"] > prediction for row, prediction in zip(group, predictions, strict=True)):
            misses.append(f"{role} at {heap} MiB: a peak is above its prediction")
        if heap >= TIGHT_FROM_MIB and role != "Tika 3 watchdog" and most > TIGHT_RATIO * worst:
            misses.append(f"{role} at {heap} MiB: the prediction is over {TIGHT_RATIO} times the worst peak")
    return misses


def judge_results(rows):
    """A parent heap that failed on the largest result must not be said to hold it."""
    misses = []
    for row in rows:
        if row["role"] == "largest result":
            print(
                f"largest result, JDK {row['jdk']}, {row['collector']}: needs {row['multiple']} x the payload"
            )
            too_small = (row["multiple"] - 1) * PAYLOAD_BYTES
            if plan("--cpus", "2", "--parent-heap", str(too_small))["largestResultBytes"] >= PAYLOAD_BYTES:
                misses.append(f"a parent heap of {too_small // MIB} MiB failed, yet is said to be enough")
    return misses


def report_direct_buffers(rows):
    for row in rows:
        if row["role"] == "direct buffers":
            beyond = row["peak"] // MIB - row["heap"]
            print(f"direct buffers, JDK {row['jdk']}, {row['note'] or 'no cap'}: heap + {beyond} MiB")


def judge(path):
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    if not rows:
        sys.exit(f"calibrate: {path} holds no measurements")
    misses = judge_peaks(rows) + judge_results(rows)
    report_direct_buffers(rows)
    print("\n".join(f"MISSED: {miss}" for miss in misses) or "every target is met")
    return 1 if misses else 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--jdk", action="append", type=Path, help="a JDK's home; repeatable (default: java's)"
    )
    parser.add_argument("--only", action="append", choices=PARTS, help="measure this part alone; repeatable")
    parser.add_argument("--file", type=Path, default=BUILD / "calibration.jsonl", help="the measurements")
    parser.add_argument("--judge", action="store_true", help="judge the file as it is, without measuring")
    options = parser.parse_args()
    if not options.judge:
        jdks = options.jdk or [Path(require("java")).resolve().parents[1]]
        measure(jdks, options.only or PARTS, options.file)
    if not STATIC.exists():
        sys.exit(f"calibrate: {STATIC} is not built; build it, then pass --judge")
    return judge(options.file)


if __name__ == "__main__":
    sys.exit(main())
