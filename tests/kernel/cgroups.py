"""Real cgroups in the guest."""

import contextlib
import os
import signal
from dataclasses import dataclass
from pathlib import Path

from support.project import wait_for

V2 = Path("/sys/fs/cgroup")


def quota(cpus):
    """As cpu.max spells it."""
    return f"{round(cpus * 100_000)} 100000"


@dataclass(frozen=True)
class Cgroup:
    path: Path

    def child(self, name):
        (self.path / name).mkdir()
        return Cgroup(self.path / name)

    def delegate(self):
        """Gives the children their limit files."""
        self.write("cgroup.subtree_control", "+cpu +cpuset +memory")

    def write(self, name, value):
        (self.path / name).write_text(str(value))

    def limit(self, cpus, memory):
        self.write("cpu.max", quota(cpus))
        self.write("memory.max", memory)

    def counters(self, name):
        return {key: int(value) for key, value in map(str.split, (self.path / name).read_text().splitlines())}

    @property
    def is_v1(self):
        return not (self.path / "cgroup.controllers").exists()

    def used(self):
        """With the page cache."""
        return int((self.path / ("memory.usage_in_bytes" if self.is_v1 else "memory.current")).read_text())

    def pinned(self):
        """What the kernel cannot reclaim, in v2."""
        stat = self.counters("memory.stat")
        return stat["anon"] + stat["shmem"] + stat["kernel"] - stat["slab_reclaimable"]

    def oom_kills(self):
        return self.counters("memory.oom_control" if self.is_v1 else "memory.events")["oom_kill"]

    def pids(self):
        return [int(pid) for pid in (self.path / "cgroup.procs").read_text().split()]

    def end_processes(self):
        def is_empty():
            for pid in (pids := self.pids()):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            return not pids

        wait_for(is_empty, "the cgroup to empty")

    @property
    def enter(self):
        """The words to put before a command to run it in this cgroup."""
        return ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', self.path]
