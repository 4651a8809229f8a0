"""Real cgroups in the guest."""

from dataclasses import dataclass
from pathlib import Path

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
    def enter(self):
        """The words to put before a command to run it in this cgroup."""
        return ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', self.path]
