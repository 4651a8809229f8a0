"""Real JVMs that stand in for Tika: they have its class names and its options, and start in a moment."""

import contextlib
import functools
import json
import os
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from . import processes, sizer, tika_jars
from .fakes import FORK_CLASS, TIKA_COMMAND
from .project import MIB, require

DATA = Path(__file__).with_name("data")
TIKA_3_SERVER = "org.apache.tika.server.core.TikaServerProcess"
QUIET = ("-XX:TieredStopAtLevel=1", "-Xlog:disable")


@functools.cache
def classes():
    source = tika_jars.JAVA_SOURCES / "StandInTika.java"

    def compile_into(folder):
        for main in (TIKA_COMMAND[-1], FORK_CLASS, TIKA_3_SERVER):
            package, _, name = main.rpartition(".")
            renamed = folder / f"{name}.java"
            renamed.write_text(f"package {package};\n{source.read_text().replace('StandInTika', name)}")
        subprocess.run([require("javac"), "-d", folder, *folder.glob("*.java")], check=True)

    return tika_jars.cached(f"stand-in-{tika_jars.digest(source.read_bytes())}", compile_into)


@dataclass(frozen=True)
class Fork:
    pid: int
    heap_mib: int

    def runs(self):
        return processes.is_running(self.pid)


class Parent:
    """wired: True for both of the sizer's files, "config" or "parent" for one, False for neither."""

    def __init__(self, out, options, wired, env):
        config = out / "tika-config.json"
        with_config = wired in (True, "config")
        self._fork_args = json.loads(config.read_text())["pipes"]["forkedJvmArgs"] if with_config else []
        inherited = {"JDK_JAVA_OPTIONS": f"@{out}/parent.args"} if wired in (True, "parent") else {}
        self.process = subprocess.Popen(
            [*self._command(options, TIKA_COMMAND[-1]), *(["-c", config] if with_config else [])],
            env=sizer.environment(inherited | (env or {})),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        started = self._started()
        self.pid, self.heap_mib = started.pid, started.heap_mib

    def fork(self, main=FORK_CLASS, through_script=False):
        time.sleep(0.03)  # start times are in ticks, and one in the tick of a write counts as the larger heap
        script = ["sh", "-c", '"$@"; exit', "sh"] if through_script else []
        print(*script, *self._command(self._fork_args, main), sep="\t", file=self.process.stdin, flush=True)
        return self._started()

    def stop(self):
        for pid in processes.descendants(self.pid):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.process.communicate()

    def _started(self):
        pid, heap = map(int, self.process.stdout.readline().split())
        return Fork(pid, heap // MIB)

    @staticmethod
    def _command(options, main):
        return [require("java"), *QUIET, *options, "-cp", classes(), main]


class Launcher(contextlib.ExitStack):
    """Starts parents from an output directory, and ends them when it is left."""

    def __init__(self, out):
        super().__init__()
        self._out = out

    def start(self, *options, wired=True, env=None):
        parent = Parent(self._out, options, wired, env)
        self.callback(parent.stop)
        return parent
