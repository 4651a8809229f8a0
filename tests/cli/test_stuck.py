"""The guard ends a JVM that can no longer work. Real JVMs stand in for Tika's."""

import contextlib
import time

import pytest

from support import guard, sizer, workers

# The guard's patience is 10 s, and 10 more for each GiB. It looks every 2 s.
PAST_PATIENCE_SECONDS = 16

JOBS = {
    "thrashes with Serial": (4, "Serial", [("collect", 0)]),
    "thrashes with G1": (3, "G1", [("collect", 0)]),
    "still after the error": (4, "Serial", [("overflow",)]),
    "still after the error in Tika 3": (3, "Serial", [("overflow",)]),
    "busy": (4, "Serial", [("work", 25)]),
    "works on after the error": (4, "Serial", [("overflow",), ("work", 15)]),
    "collects now and then": (3, "Serial", [("collect", 300)]),
    "idle": (4, "Serial", []),
}


@pytest.fixture(scope="module")
def forks(tmp_path_factory):
    """A Tika and its fork for each job. They all run at once, as each must be watched for long."""
    with contextlib.ExitStack() as stack:
        started = {}
        for name, (version, collector, _) in JOBS.items():
            tika = stack.enter_context(workers.Tika(tmp_path_factory.mktemp("stuck")))
            fork = tika.under_exec(version=version, fork_options=[f"-XX:+Use{collector}GC"])
            started[name] = tika, fork
        for name, (_, _, jobs) in JOBS.items():
            for job in jobs:
                started[name][1].begin(*job)
        time.sleep(PAST_PATIENCE_SECONDS)
        yield started


@pytest.mark.parametrize("name", [name for name in JOBS if name.startswith(("thrashes", "still"))])
def test_a_jvm_that_cannot_work_is_ended_as_out_of_memory(forks, name):
    tika, fork = forks[name]
    assert sizer.ends_of(tika.out, 1) == [(fork.pid, "out-of-memory")]
    assert [pid for _, pid in guard.kills(tika.log())] == [fork.pid]
    assert "which was out of memory and could no longer work" in tika.log()
    assert not fork.runs() and tika.parent.runs()


@pytest.mark.parametrize("name", ["busy", "works on after the error", "collects now and then", "idle"])
def test_a_jvm_that_can_work_is_left_alone(forks, name):
    tika, fork = forks[name]
    assert ("java.lang.OutOfMemoryError" in tika.log()) == ("error" in name)
    assert (fork.runs(), guard.kills(tika.log()), tika.status()["ends"]) == (True, [], [])
