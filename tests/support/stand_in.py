"""Real JVMs that stand in for Tika: they have its class names and its options, and start in a moment."""

import contextlib
import functools
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from . import processes, sizer, tika_jars
from .fakes import FORK_CLASS, TIKA_COMMAND
from .project import MIB, require, wait_for

DATA = Path(__file__).with_name("data")
TIKA_3_SERVER = "org.apache.tika.server.core.TikaServerProcess"
ORDERS_NAME = "stand-in.orders"
QUIET = ("-XX:TieredStopAtLevel=1", "-Xlog:disable")


@functools.cache
def classes():
    source = tika_jars.JAVA_SOURCES / "StandInTika.java"

    def compile_into(folder):
        for main in (TIKA_COMMAND[-1], FORK_CLASS, TIKA_3_SERVER):
            package, _, name = main.rpartition(".")
            renamed = folder / f"{name}.java"
            renamed.write_text(f"package {package};\n{source.read_text().replace('StandInTika', name)}")
        options = ["-source", "11", "-target", "11", "-XDstringConcat=inline", "-d", folder]
        subprocess.run([require("javac"), *options, *folder.glob("*.java")], check=True, capture_output=True)

    return tika_jars.cached(f"stand-in-{tika_jars.digest(source.read_bytes())}", compile_into)


def make_jar(path):
    """A jar that runs as Tika's server. Its orders are in ORDERS_NAME, in the folder where it is started."""
    subprocess.run([require("jar"), "cfe", path, TIKA_COMMAND[-1], "-C", classes(), "org"], check=True)


@dataclass(frozen=True)
class Fork:
    pid: int
    heap_mib: int
    orders: int | None = None

    def runs(self):
        return processes.is_running(self.pid)

    def tell(self, *words):
        os.write(self.orders, "\t".join(map(str, words)).encode() + b"\n")

    def take(self, mib, begun=True):
        """Takes this much more native memory, as if for a document. Returns once it has it, or has ended."""
        wanted = processes.usage(self.pid).pinned + mib * MIB
        if begun:
            self.tell("begin")
        self.tell("take", mib)
        wait_for(
            lambda: not self.runs() or processes.usage(self.pid).pinned >= wanted - 2 * MIB, f"{mib} MiB"
        )
        return self

    def work(self):
        """From now on it looks busy, and takes no more orders."""
        self.tell("work", 0)
        return self

    def start_child(self, mib):
        """The id of a child process that holds this much, and that would outlive the fork."""
        before = set(processes.descendants(self.pid))
        self.tell("run", sys.executable, "-c", f"import time; held = b'x' * {mib * MIB}; time.sleep(120)")
        [child] = wait_for(lambda: set(processes.descendants(self.pid)) - before, "the child")
        wait_for(lambda: holds(child, mib) or not processes.is_running(child), f"{mib} MiB")
        return child


def holds(pid, mib):
    return "-c" in processes.command_line(pid) and processes.usage(pid).pinned >= mib * MIB


class Parent:
    """wired: True for both of the sizer's files, "config" or "parent" for one, False for neither.

    wrapper: a command that execs the rest, or runs it.
    """

    def __init__(self, out, options, wired, env, wrapper, java):
        self._java = java or require("java")
        self._config = out / "tika-config.json" if wired in (True, "config") else None
        self._scratch = tempfile.TemporaryDirectory()
        self._log = Path(self._scratch.name, "log")
        self._forks = []
        inherited = (
            {"JDK_JAVA_OPTIONS": f"@{out}/parent.args"} if wired in (True, "parent") and not wrapper else {}
        )
        command = [
            *wrapper,
            *self._command(options, TIKA_COMMAND[-1]),
            *(["-c", self._config] if self._config else []),
        ]
        with open(self._log, "wb") as log:
            self.process = subprocess.Popen(
                [str(word) for word in command],
                env=sizer.environment(inherited | (env or {})),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        self.pid, self.heap_mib = self._started()
        self._fork_args = (
            json.loads(self._config.read_text())["pipes"]["forkedJvmArgs"] if self._config else []
        )

    def fork(self, *options, main=FORK_CLASS, through_script=False, serves_async=False, names_config=True):
        time.sleep(0.03)  # start times are in ticks, and one in the tick of a write counts as the larger heap
        script = ["sh", "-c", '"$@"; exit', "sh"] if through_script else []
        orders = Path(self._scratch.name, f"orders-{len(self._forks)}")
        os.mkfifo(orders)
        command = self._command([*self._fork_args, *options, f"-Dorders={orders}"], main)
        config = self._config if serves_async else "tika-config-merged-1.json"
        self.tell("run", *script, *command, 4000, *[config] * names_config)
        self._forks.append(Fork(*self._started(), os.open(orders, os.O_RDWR)))
        return self._forks[-1]

    def tell(self, *words):
        print(*words, sep="\t", file=self.process.stdin, flush=True)

    def adopt_restarted(self):
        """Takes the JVM that the wrapper has started in place of the last."""
        self.pid, self.heap_mib = self._started()

    def log(self):
        return self._log.read_text()

    def stop(self):
        if processes.is_running(self.pid):
            for pid in processes.descendants(self.pid):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
        while self._forks:
            os.close(self._forks.pop().orders)
        self.process.stdin.close()
        self.process.stdout.close()
        self.process.wait()
        self._scratch.cleanup()

    def _started(self):
        line = self.process.stdout.readline()
        assert line, self.log()
        pid, heap, _ = map(int, line.split()[1:])
        return pid, heap // MIB

    def _command(self, options, main):
        return [self._java, *QUIET, *options, "-cp", classes(), main]


class Launcher(contextlib.ExitStack):
    """Starts parents from an output directory, and ends them when it is left."""

    def __init__(self, out):
        super().__init__()
        self._out = out

    def start(self, *options, wired=True, env=None, wrapper=(), java=None):
        parent = Parent(self._out, options, wired, env, wrapper, java)
        self.callback(parent.stop)
        return parent
