"""A guarded stand-in for Tika that calls a stand-in for tesseract, makes garbage or gets stuck.

The JVMs are those of stand_in.py. Here each order is a job for a thread, and the test can read its outcome.
"""

import contextlib
import itertools
import json
import os
import signal
import subprocess
import sys
import zlib
from pathlib import Path

from . import guard, processes, sizer
from .fakes import FORK_CLASS, TIKA_COMMAND
from .project import MIB, SIZER, require, wait_for
from .stand_in import QUIET, TIKA_3_SERVER, classes

LIMIT_MIB = 700
TOO_MUCH_MIB = 2 * LIMIT_MIB


def script(path, text, interpreter="/bin/sh"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!{interpreter}\n{text}\n")
    path.chmod(0o755)
    return path


def stand_in_tesseract(folder):
    source = Path(__file__).with_name("stand_in_tesseract.py").read_text()
    return script(folder / "tesseract", source, f"{os.path.realpath(sys.executable)} -SI")


def image_of(width, height):
    """A header that claims this size."""
    return f"P6\n{width} {height}\n255\n".encode()


def until_gone(*pids):
    wait_for(lambda: not any(map(processes.is_running, pids)), f"the end of {pids}")


def read_when_there(path):
    wait_for(path.exists, path, 60)
    return path.read_text()


class Page:
    """A call of tesseract, which lasts until release().

    mib:    what each run takes; the last stands for all further runs.
    hangs:  it uses no CPU, and never ends.
    """

    def __init__(self, folder, *, image=None, name="page.pnm", kind="txt", mib=(0,), status=0, hangs=False):
        folder.mkdir()
        self.folder = folder
        self.image = folder / name
        self.image.write_bytes(image_of(100, 100) if image is None else image)
        self.text = f"text of\n{zlib.crc32(self.image.read_bytes())}\n"
        self.result = folder / f"out.{kind}"
        self.report = folder / "report"
        (folder / "plan.json").write_text(json.dumps({"mib": mib, "status": status, "hangs": hangs}))
        last = ["--psm", "0"] if kind == "osd" else ["--psm", "1", kind]
        self.arguments = [str(self.image), str(folder / "out"), "-c", f"page={folder}", *last]

    @property
    def pid(self):
        """Of the process that the JVM started."""
        return int(read_when_there(self.folder / "report.pid"))

    def runs(self):
        path = self.folder / "runs"
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []

    def started(self, count=1):
        """The id of the tesseract of that run."""
        wait_for(lambda: len(self.runs()) >= count, f"run {count} of {self.folder.name}", 60)
        return self.runs()[count - 1]["pid"]

    def release(self):
        (self.folder / "go").touch()
        return self

    def answer(self):
        """(exit status, "timeout" or "unreadable", text), as the JVM has them."""
        status, _, text = read_when_there(self.report).partition("\n")
        return int(status) if status.isdigit() else status, text

    def comes_whole(self):
        return self.release().answer() == (0, self.text)

    def until_late(self):
        wait_for(self.result.is_fifo, "the FIFO")
        until_gone(self.pid)
        return self

    def leftovers(self):
        return [path.name for path in self.folder.glob("out*")]


class Jvm:
    def __init__(self, tika):
        self._tika = tika
        self.orders = tika.new_path("orders")
        os.mkfifo(self.orders)
        self._fd = os.open(self.orders, os.O_RDWR)
        tika.callback(os.close, self._fd)
        self.pid = self.own_pid = None

    def command(self, options, main):
        return [
            self._tika.java,
            *QUIET,
            *options,
            "-Dsilent=true",
            f"-Dorders={self.orders}",
            "-cp",
            classes(),
            main,
        ]

    def greet(self, top):
        self.own_pid = int(self.do("pid"))
        *_, self.pid = (
            pid
            for pid in (top, *processes.descendants(top))
            if f"-Dorders={self.orders}" in processes.command_line(pid) and processes.name_of(pid) == "java"
        )
        return self

    def begin(self, *words, report=None):
        report = report or self._tika.new_path("report")
        os.write(self._fd, "\t".join(map(str, ("job", report, *words))).encode() + b"\n")
        return report

    def do(self, *words):
        return read_when_there(self.begin(*words))

    def runs(self):
        return processes.is_running(self.pid)

    def mib(self):
        return processes.usage(self.pid).pinned // MIB

    def recognise(self, program="tesseract", timeout=600, **plan):
        page = Page(self._tika.new_path("page"), **plan)
        self.call(timeout, page.result, program, *page.arguments, report=page.report)
        return page

    def call(self, timeout, result, *command, report=None):
        """Runs a program as Tika runs tesseract. Returns the path of the report."""
        report = report or self._tika.new_path("report")
        return self.begin("call", report, timeout * 1000, result, *command, report=report)


class Tika(contextlib.ExitStack):
    """Ends what it has started when it is left. `path` is the PATH that it is started with."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.out = folder / "out"
        self.tesseract = stand_in_tesseract(folder / "bin")
        self.path = f"{self.tesseract.parent}:{os.environ['PATH']}"
        self.java = require("java")
        self.parent = None
        self._numbers = itertools.count()
        self._log = folder / "log"
        self._version = 4

    def new_path(self, kind):
        return self.folder / f"{kind}-{next(self._numbers)}"

    def options(self, cpus=1, config=None, version=4):
        self._version = version
        options = ["--cpus", cpus, "--memory", f"{LIMIT_MIB}Mi", "--tika-version", version, "--ocr=false"]
        if config:
            (self.folder / "config").write_text(config if isinstance(config, str) else json.dumps(config))
            options += ["--config", self.folder / "config"]
        return options

    def under_exec(self, *more, wrapper=(), fork_options=(), **settings):
        """Starts the parent behind exec, and returns a fork."""
        self._start(
            [SIZER, "exec", "--output-dir", self.out, *self.options(**settings), *more, "--", *wrapper]
        )
        guard.processes_of(self.out)
        return self.fork(*fork_options)

    def beside_watch(self, *more, wrapper=(), **settings):
        """Starts the parent and then watch, and returns a fork."""
        options = [*self.options(**settings), *more]
        sizer.write_guarded(self.out, *self.options(**settings))
        self.path = f"{self.out}:{self.path}"
        self._start(wrapper, {"JDK_JAVA_OPTIONS": f"@{self.out}/parent.args"})
        self._watch_options = ["--guard", "--pid", self.parent.pid, *options]
        self.start_watch()
        return self.fork()

    def start_watch(self):
        self.watch = self.enter_context(sizer.Watch(self.out, *self._watch_options))
        self.until(lambda now: now.get("guarding") and now["processes"], "watch to guard")

    def fork(self, *options):
        jvm = Jvm(self)
        # Its initial heap, which Serial never gives back, is a share of the limit in a real container.
        options = [f"-XX:MaxRAM={LIMIT_MIB}m", *options]
        if self._version == 3:
            command = jvm.command(options, TIKA_3_SERVER)
        else:
            planned = json.loads((self.out / "tika-config.json").read_text())["pipes"]["forkedJvmArgs"]
            command = [*jvm.command([*planned, *options], FORK_CLASS), 4000, "tika-config-merged-1.json"]
        self.parent.do("run", *command)
        return jvm.greet(self.parent.pid)

    def log(self):
        return self._log.read_text()

    def status(self):
        return sizer.status(self.out)

    def until(self, condition, what, seconds=60):
        try:
            return sizer.status_when(self.out, condition, what, seconds)
        except AssertionError as error:
            raise AssertionError(f"{error}\nlog:\n{self.log()}\nstatus: {self.status()}") from None

    def until_queue(self, running, waiting):
        def holds(now):
            return "ocr" in now and (now["ocr"]["running"], now["ocr"]["waiting"]) == (running, waiting)

        return self.until(holds, f"{running} running and {waiting} waiting")

    def _start(self, wrapper, env=None):
        self.parent = Jvm(self)
        config = ["-c", self.out / "tika-config.json"] if self._version == 4 else []
        command = [*wrapper, *self.parent.command([], TIKA_COMMAND[-1]), *config]
        with open(self._log, "wb") as log:
            process = subprocess.Popen(
                [str(word) for word in command],
                env=sizer.environment({"PATH": self.path} | (env or {})),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self.callback(self._stop, process)
        self.parent.greet(process.pid)

    def _stop(self, process):
        for pid in [*processes.descendants(process.pid), process.pid]:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        process.wait()
        for folder in self.folder.glob("page-*"):
            (folder / "go").touch()
        for report in ("runtime error:", "AddressSanitizer", "LeakSanitizer"):
            for log in (self._log, *self.folder.glob("page-*/report.err")):
                assert report not in log.read_text(), log.read_text()


def metrics_of(directory):
    """Each series without the prefix, and its value."""
    lines = sizer.run("metrics", "--output-dir", directory).stdout.splitlines()
    pairs = (line.rpartition(" ") for line in lines if not line.startswith("#"))
    return {series.removeprefix("tika_sizer_"): float(value) for series, _, value in pairs}
