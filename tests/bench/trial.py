"""What the benchmarks on real Tika share: a container's size, the sides, and the load."""

import collections
import contextlib
import http.client
import json
import os
import re
import shutil
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from support import corpus, processes, tika, tika_jars
from support.project import MIB, STATIC
from support.tika import PATIENCE_MILLIS
from support.tika_holds import start_forks

UNAIDED, SIZED = SIDES = ("unaided", "tika-sizer")
GUARDED = "guarded"
UNGATED = "guarded, no gate"
ONE_THREAD = "unaided, OMP_THREAD_LIMIT=1"
NO_ANSWER = "no answer"
IDLE_SECONDS = 30

# Under this much memory, or with one CPU, a JVM that is left to choose takes the Serial collector.
SERVER_CLASS_MIB = 1792

TIKA3_CONFIG = """<properties><server><params>
  <taskTimeoutMillis>{}</taskTimeoutMillis>
</params></server></properties>"""


@dataclass(frozen=True)
class Container:
    cpus: int
    mib: int
    tika: int = 4
    # A full heap can end the thread with which a fork would exit. Its parent then waits for this long.
    # None leaves every time-out at Tika's default.
    timeout_millis: int | None = PATIENCE_MILLIS

    def __str__(self):
        memory = f"{self.mib}Mi" if self.mib % 1024 else f"{self.mib // 1024}Gi"
        return f"{self.cpus} CPUs / {memory}" + ", Tika 3" * (self.tika == 3)

    @property
    def options(self):
        return ["--cpus", str(self.cpus), "--memory", f"{self.mib}Mi"]

    @property
    def java_home(self):
        """TIKA3_JAVA_HOME or TIKA4_JAVA_HOME, as the images of the two differ. None is the Java on PATH."""
        return os.environ.get(f"TIKA{self.tika}_JAVA_HOME")

    @property
    def environment(self):
        """Makes every JVM size itself as it would in this container. Nothing enforces it."""
        options = f"-XX:ActiveProcessorCount={self.cpus} -XX:MaxRAM={self.mib}m"
        # A JVM picks its collector by the real machine, whatever those two say.
        if self.cpus == 1 or self.mib < SERVER_CLASS_MIB:
            options += " -XX:+NeverActAsServerClassMachine"
        return {"JAVA_TOOL_OPTIONS": options}

    def write_config(self, work):
        """The user's config, which sets no size. Tika unaided takes it as it is."""
        patient = self.timeout_millis is not None
        if self.tika == 3:
            path = work / "tika-config.xml"
            path.write_text(
                TIKA3_CONFIG.format(self.timeout_millis) if patient else "<properties></properties>"
            )
            return path
        path = work / "tika-config.json"
        config = tika.patient_config(socketTimeoutMillis=self.timeout_millis) if patient else {"server": {}}
        path.write_text(json.dumps(config))
        return path


def need_tika4():
    if not STATIC.exists():
        sys.exit(f"{STATIC} is not built")
    if not tika_jars.tika4():
        sys.exit("needs the real Tika 4 server; set TIKA4_HOME to its unpacked distribution")


class TextOnlyTika4(tika.Tika4):
    """Its forks start in a third of the time."""

    def _jars(self):
        return tika_jars.text_only(super()._jars())


def path_without_tesseract(work):
    """A folder with java, and with what LoadParser starts."""
    (work / "bin").mkdir()
    for name in ("java", "sh", "dd", "head", "sleep"):
        (work / "bin" / name).symlink_to(shutil.which(name))
    return work / "bin"


@contextlib.contextmanager
def serve(side, container, wrapper=(), limits=None, env=None, ocr=True, tika4=tika.Tika4):
    """Tika unaided, behind `tika-sizer exec --guard=false`, or behind `tika-sizer exec`.

    `limits` and `env` replace the container's stated size. Without `ocr`, Tika finds no tesseract.
    """
    # The guard ends a moment after Tika, and may write until then.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        output = work = Path(folder)
        config = container.write_config(work)
        env = env or container.environment
        if not ocr:
            env = env | {"PATH": str(path_without_tesseract(work))}
        if side == ONE_THREAD:
            env = env | {"OMP_THREAD_LIMIT": "1"}
        elif side != UNAIDED:
            output = work / "sizer"
            options = ["--output-dir", output, "--config", config, *(limits or container.options)]
            options += ["--guard=false"] * (side == SIZED) + ["--tika-version", "3"] * (container.tika == 3)
            options += ["--gate=false"] * (side == UNGATED)
            wrapper = [*wrapper, STATIC, "exec", *options, "--"]
        kind = tika.Tika3 if container.tika == 3 else tika4
        with kind(output, work, env=env, wrapper=wrapper, java_home=container.java_home) as server:
            yield server


def num_clients(server):
    """The size of each pool, from Tika 4's own log."""
    if shared := re.search(r"Starting shared server with (\d+) connections", server.log()):
        return int(shared[1])
    return int(tika.sizing_lines(server.log())[0]["numClients"])


def start_every_fork(server):
    """The fork of each client, which is the same one where they share it."""
    server.parse(b"a first document")
    return start_forks(server, num_clients(server))


def describe_heaps(server):
    """Such as "3 x 1024 + 1024": the forks' heaps and the parent's, in MiB, as the JVMs report them."""
    heaps = collections.Counter(fork.max_heap // MIB for fork in server.forks())
    forks = [f"{count} x {heap}" for heap, count in heaps.items()]
    return " + ".join([*forks, str(server.parent().max_heap // MIB)])


def status_of(parse, document):
    try:
        return parse(document).status
    except (OSError, http.client.HTTPException):
        return NO_ANSWER


def essence(reply):
    """What two servers must agree on. The text of a failure names temporary files."""
    return reply.status, hash(reply.text) if reply.ok else None


def tree_bytes(server):
    """What the server and all below it hold now."""
    return sum(processes.usage(pid).pinned for pid in [server.pid, *processes.descendants(server.pid)])


def parse_all(parse, documents, at_once):
    with ThreadPoolExecutor(at_once) as senders:
        for reply in senders.map(parse, documents):
            assert reply.ok and corpus.MARKER in reply.text, f"{reply.status} {reply.text[:300]}"


def take_turns(servers, documents, clients, turns):
    """The seconds that each side took for the documents, in each turn. Who goes first alternates."""
    seconds = {side: [] for side in servers}
    for turn in range(turns):
        for side in list(servers)[:: -1 if turn % 2 else 1]:
            start = time.perf_counter()
            parse_all(servers[side].parse, documents, clients)
            seconds[side].append(time.perf_counter() - start)
    return seconds


def failures(statuses):
    """Such as "2 of 40 (503)"."""
    failed = [str(status) for status in statuses if status != 200]
    kinds = f" ({', '.join(sorted(set(failed)))})" if failed else ""
    return f"{len(failed)} of {len(statuses)}{kinds}"


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_heading(*titles):
    print_row(*titles)
    print("|" + "---|" * len(titles))


def conclude(misses):
    """Prints the verdict, and returns the exit status."""
    print(f"\nload average: {os.getloadavg()[1]:.1f} on {os.cpu_count()} CPUs")
    print("\n".join(f"MISSED: {miss}" for miss in misses) or "every target is met")
    return 1 if misses else 0
