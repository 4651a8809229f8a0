"""Stand-ins for /proc, /sys and a downward API volume, as plain files. tests/kernel has the real ones."""

import itertools
import shutil
import time
from pathlib import Path

from .project import GIB, MIB

V2_MOUNT = "30 24 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
TIKA_COMMAND = ("java", "-cp", "lib/*", "org.apache.tika.server.core.TikaServerCli")
FORK_CLASS = "org.apache.tika.pipes.core.server.PipesServer"


def put(path, content):
    """Replaces a file whole, as a reader of a kernel file would see it change."""
    path.parent.mkdir(parents=True, exist_ok=True)
    staged = path.with_name(f".{path.name}.new")
    staged.write_text(content)
    staged.replace(path)


class Cgroup:
    """A v2 cgroup's directory."""

    def __init__(self, path, cpus=None, mib=None):
        self.path = Path(path)
        put(self.path / "cgroup.controllers", "cpuset cpu memory\n")
        self.set(cpus, mib)

    def set(self, cpus, mib):
        """None means no limit."""
        self.set_memory(mib)
        put(self.path / "cpu.max", f"{round(cpus * 100000) if cpus else 'max'} 100000\n")

    def set_memory(self, mib):
        put(self.path / "memory.max", f"{mib * MIB if mib else 'max'}\n")


class Machine:
    """A tree for --root: a node of 64 CPUs and 256 GiB, on which the sizer runs in the v2 cgroup /pod/own."""

    def __init__(self, root, cpus=64, gib=256):
        self.root = Path(root)
        self._cpus = cpus
        self.write("sys/devices/system/cpu/online", f"0-{cpus - 1}\n")
        self.write("proc/meminfo", f"MemTotal:       {gib * GIB // 1024} kB\nMemFree:  1 kB\n")
        self.write("proc/self/status", self._status())
        self.write("proc/self/cgroup", "0::/pod/own\n")
        self.write("proc/self/mountinfo", V2_MOUNT)
        self.pod = Cgroup(self.root / "sys/fs/cgroup/pod")
        self.own = Cgroup(self.pod.path / "own")
        self.tika = Cgroup(self.pod.path / "tika")

    @property
    def options(self):
        return "--root", self.root

    def write(self, name, content):
        put(self.root / name, content)

    def start(self, pid, command=TIKA_COMMAND, *, parent=1, env=None):
        """Adds a process that has just started in the cgroup self.tika, and sees our real files."""
        time.sleep(0.02)  # start times have a resolution of 10 ms
        ticks = int(time.clock_gettime(time.CLOCK_BOOTTIME) * 100)
        staged = self.root / "proc/.new"
        name = Path(command[0]).name[:15]
        put(staged / "stat", f"{pid} ({name}) S {parent} {'0 ' * 17}{ticks} 0 25600 0\n")
        put(staged / "cmdline", "".join(f"{word}\0" for word in command))
        put(staged / "environ", "".join(f"{name}={value}\0" for name, value in (env or {}).items()))
        put(staged / "status", self._status())
        put(staged / "cgroup", "0::/../tika\n")
        point = str(self.tika.path).replace(" ", "\\040")
        put(staged / "mountinfo", f"30 24 0:26 /../tika {point} ro - cgroup2 cgroup2 rw\n")
        (staged / "root").symlink_to("/")
        staged.rename(self.root / f"proc/{pid}")
        time.sleep(0.02)

    def start_fork(self, pid, jvm_args, *, parent, env=None):
        self.start(pid, ("java", *jvm_args, FORK_CLASS, "4000", "merged.json"), parent=parent, env=env)

    def stop(self, pid):
        gone = self.root / "proc/.gone"
        (self.root / f"proc/{pid}").rename(gone)
        shutil.rmtree(gone)

    def _status(self):
        return (
            f"Name:\tx\nCpus_allowed:\tffff\nCpus_allowed_list:\t0-{self._cpus - 1}\nMems_allowed_list:\t0\n"
        )


class DownwardVolume:
    """Changes as the kubelet changes one: a new directory, and a swap of the link ..data."""

    def __init__(self, path, **amounts):
        self.path = Path(path)
        self._serial = itertools.count()
        self.set(**amounts)

    @property
    def options(self):
        return "--downward-dir", self.path

    def set(self, cpus=None, mib=None, cpu_request=None):
        files = {
            "cpu_limit": cpus and round(cpus * 1000),
            "memory_limit": mib and mib * MIB,
            "cpu_request": cpu_request and round(cpu_request * 1000),
        }
        data = self.path / f"..{next(self._serial)}"
        data.mkdir(parents=True)
        present = [name for name, amount in files.items() if amount]
        for name in present:
            (data / name).write_text(str(files[name]))
        (self.path / "..data_tmp").symlink_to(data.name)
        (self.path / "..data_tmp").replace(self.path / "..data")
        for name in files:
            if name not in present:
                (self.path / name).unlink(missing_ok=True)
            elif not (self.path / name).is_symlink():
                (self.path / name).symlink_to(f"..data/{name}")
