"""stand_in.c in Tika's place, in a real cgroup, with a guard."""

import contextlib
import os
import re
import signal
import subprocess

from kernel.relay import SUPPLIES
from kernel.watcher import NEVER, Output, Watcher

from support import processes
from support.project import MIB, STATIC, wait_for

LIMIT = 768 * MIB
STEP = 16 * MIB
FORK_CLASS = "org.apache.tika.pipes.core.server.PipesServer"
FLOODS = {"own memory": signal.SIGUSR1, "children": signal.SIGUSR2}


def parent_command(output):
    main_class = "org.apache.tika.server.core.TikaServerCli"
    return [SUPPLIES / "java", main_class, "-c", output / "tika-config.json"]


@contextlib.contextmanager
def full_page_cache(cgroup, limit):
    """Reads a file that is larger than the limit from inside the cgroup."""
    with open(SUPPLIES / "sparse", "rb") as file:
        copy = ["dd", "of=/dev/null", "bs=4M", "iflag=count_bytes", f"count={limit + STEP}", "status=none"]
        subprocess.run([*cgroup.enter, *copy], stdin=file, check=True)
        try:
            assert cgroup.used() > 0.97 * limit
            yield
        finally:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


class Guarded(Output):
    """pid: the parent. orders: its input. log: a function that returns what the sizer has logged."""

    def __init__(self, path, pid, orders, log):
        super().__init__(path)
        self.pid, self._orders, self.log = pid, orders, log

    def start_fork(self):
        known = set(processes.descendants(self.pid))

        def new_forks():
            new = set(processes.descendants(self.pid)) - known
            return [pid for pid in new if FORK_CLASS in processes.command_line(pid)]

        print(self.fork_argfile(), file=self._orders, flush=True)
        [fork] = wait_for(new_forks, "a fork")
        return fork

    def grow(self, fork, size):
        """Has a new fork take this much, and waits until it has, or is ended."""
        for _ in range(size // STEP):
            os.kill(fork, signal.SIGRTMIN)
        wait_for(lambda: processes.usage(fork).pinned >= size or not processes.is_running(fork), "the growth")

    def flood(self, kind="own memory", forks=1):
        """Floods from new forks at once, and checks that the guard ends each, and nothing else."""
        earlier = self.kills()
        flooders = [self.start_fork() for _ in range(forks)]
        for fork in flooders:
            os.kill(fork, FLOODS[kind])
        wait_for(lambda: not any(map(processes.is_running, flooders)), "the floods to end")
        assert processes.is_running(self.pid), self.log()
        wait_for(lambda: len(self.kills()) >= len(earlier) + forks, "the kills in the log")
        assert sorted(self.kills()[len(earlier) :]) == sorted(("fork", fork) for fork in flooders)

    def kills(self):
        return [(part, int(pid)) for part, pid in re.findall(r"guard: ended (\w+) (\d+)", self.log())]

    def expect_trip_line(self, limit):
        def is_below_the_limit():
            return 0.9 * limit < self.plan()["guard"]["tripBytes"] < 0.98 * limit

        wait_for(is_below_the_limit, f"a trip line just under {limit // MIB} MiB")

    def expect_finding(self, code, stands=True):
        wait_for(lambda: (code in self.codes()) == stands, f"{code} to {'stand' if stands else 'clear'}")


@contextlib.contextmanager
def guarded(how, cgroup, spawn, work):
    """how: "exec", from inside the cgroup, or "watch", from outside it."""
    output, log = work / "out", work / "sizer.log"
    command = parent_command(output)
    if how == "exec":
        sizer = [STATIC, "exec", "--output-dir", output, "--"]
        with log.open("w") as file:
            parent = spawn([*cgroup.enter, *sizer, *command], stdin=subprocess.PIPE, stderr=file)
    else:
        env = {"JDK_JAVA_OPTIONS": f"@{output}/parent.args"}
        parent = spawn([*cgroup.enter, *command], stdin=subprocess.PIPE, env=os.environ | env)
    try:
        wait_for(lambda: processes.command_line(parent.pid)[:1] == [str(command[0])], "the parent")
        if how == "watch":
            Watcher(spawn, work, ["--guard", "--pid", parent.pid], interval=NEVER)
        tika = Guarded(output, parent.pid, parent.stdin, log.read_text)
        wait_for(tika.is_ready, "the guard")
        yield tika
    finally:
        print(log.read_text())  # shown if the test fails
        cgroup.end_processes()
