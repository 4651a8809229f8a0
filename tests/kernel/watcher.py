"""A running `tika-sizer watch`, seen through its files and its log."""

import json
import re
import subprocess
from pathlib import Path

from kernel.inotify import OPEN, Inotify

from support.project import MIB, SIZER, wait_for

# Longer than the guest lives, so that only inotify can explain an update.
NEVER = 86400


class Output:
    """An output directory."""

    def __init__(self, path):
        self.path = Path(path)

    def plan(self):
        return json.loads((self.path / "plan.json").read_text())

    def limits(self):
        """The CPUs and bytes that were planned for."""
        plan = self.plan()
        return plan["cpu"]["millicores"] / 1000, plan["memory"]["bytes"]

    def codes(self):
        return {finding["code"] for finding in self.plan()["findings"]}

    def is_ready(self):
        return subprocess.run([SIZER, "ready", "--output-dir", self.path], check=False).returncode == 0

    def expect(self, cpus, memory):
        """Waits for a plan for these limits, and checks that the next fork would get it."""
        wait_for(lambda: self.limits() == (cpus, memory), f"a plan for {cpus} CPUs and {memory // MIB} MiB")
        assert self.next_fork_heap() == self.plan()["perFork"]["ceilingBytes"]

    def fork_argfile(self):
        """As the config names it to a fork, with its @."""
        return json.loads((self.path / "tika-config.json").read_text())["pipes"]["forkedJvmArgs"][-1]

    def next_fork_heap(self):
        options = Path(self.fork_argfile().removeprefix("@")).read_text()
        [mib] = re.findall(r"(?m)^-Xmx(\d+)m$", options)
        return int(mib) * MIB


class Watcher(Output):
    def __init__(self, spawn, work, options, *, wrapper=(), interval=NEVER, output=None):
        super().__init__(output or work / "out")
        self._log = work / "sizer.log"
        command = [*wrapper, SIZER, "watch", "--output-dir", self.path, "--interval", interval, *options]
        with self._log.open("w") as log:
            self.process = spawn([str(word) for word in command], stderr=log)
        self.expect_log("pipes-cpu-sizing")

    def log(self):
        return self._log.read_text()

    def expect_log(self, text):
        wait_for(lambda: text in self.log() or self.process.poll() is not None, f"'{text}' in the log")
        assert text in self.log()

    def let_it_poll(self, times=5):
        """Each round opens parent.args, to see whether it must be written."""
        for _ in range(times):
            with Inotify([self.path / "parent.args"], OPEN) as inotify:
                wait_for(inotify.masks, "a poll")
