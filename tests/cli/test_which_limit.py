"""A growth is never planned before it is enforced, and a shrink is never forgotten. On fake trees."""

import itertools
import random

import pytest

from support.fakes import Cgroup, DownwardVolume, put
from support.project import GIB, MIB
from support.sizer import Watch, codes, finding, limits, plan, run

QUICK = ("--interval", 0.01)


@pytest.fixture
def volume(tmp_path):
    return DownwardVolume(tmp_path / "limits", cpus=8, mib=8192)


def settled(watch):
    """The plan of a run that began after this call."""
    for _ in range(2):
        (watch.output / "plan.json").unlink()
        result = watch.until(lambda _: True, "the next poll")
    return result


def start_in_slice(machine, pid):
    """Tika as systemd runs it: it sees its own cgroup and the slice above."""
    machine.start(pid)
    machine.write(f"proc/{pid}/cgroup", "0::/tika\n")
    machine.write(f"proc/{pid}/mountinfo", f"30 24 0:26 / {machine.pod.path} ro - cgroup2 cgroup2 rw\n")


@pytest.fixture
def in_slice(machine):
    machine.pod.set(8, 32768)
    return *machine.options, "--cgroup", machine.pod.path, "--pid", "auto", *QUICK


def test_a_services_limit_within_a_larger_slice_stands_while_tika_is_down(machine, in_slice, out):
    machine.tika.set(None, 4096)
    start_in_slice(machine, 7)
    with Watch(out, *in_slice) as watch:
        machine.stop(7)
        assert limits(settled(watch)) == (8, 4096)
    with Watch(out, *in_slice) as watch:
        assert limits(watch.plan()) == (8, 4096)


def test_a_slice_that_grows_while_tika_is_down_is_followed(machine, in_slice, out):
    start_in_slice(machine, 7)
    with Watch(out, *in_slice) as watch:
        machine.stop(7)
        machine.pod.set(12, 65536)
        watch.until_limits(12, 65536)


def test_a_shrink_while_tika_is_down_outlasts_a_refused_growth(machine, volume, out):
    machine.tika.set(8, 8192)
    machine.start(7)
    options = (*machine.options, *volume.options, "--pid", "auto", *QUICK)
    with Watch(out, *options) as watch:
        machine.stop(7)
        volume.set(cpus=8, mib=2048)
        watch.until_limits(8, 2048)
        volume.set(cpus=8, mib=32768)
        assert limits(watch.until_finding("resize-pending")) == (8, 2048)
    with Watch(out, *options) as watch:
        assert limits(watch.plan()) == (8, 2048)


def test_a_process_without_mounts_is_ending_and_not_unlimited(machine, volume, out):
    machine.tika.set(4, 4096)
    machine.start(7)
    with Watch(out, *machine.options, *volume.options, "--pid", "auto", *QUICK) as watch:
        machine.write("proc/7/mountinfo", "")
        assert limits(settled(watch)) == (4, 4096)
        machine.stop(7)
        assert limits(settled(watch)) == (4, 4096)


def test_the_memory_high_of_memory_qos_is_no_limit_but_a_units_is(machine):
    nine_tenths = f"{250 * GIB * 9 // 10}\n"
    machine.own.set(4, None)
    put(machine.own.path / "memory.high", nine_tenths)
    result = plan(*machine.options)
    assert (result["memory"]["limit"], codes(result)) == ("none", ["no-memory-limit"])

    unit = Cgroup(machine.root / "sys/fs/cgroup/tika.slice", 4)
    put(unit.path / "memory.high", nine_tenths)
    assert limits(plan(*machine.options, "--cgroup", unit.path)) == (4, 225 * 1024)


def test_check_takes_usage_and_throttling_from_the_cgroup_that_has_the_limit(machine):
    machine.pod.set(2, 4096)
    machine.tika.set(16, None)
    for cgroup, used, throttled in ((machine.pod, 3 * GIB, 900), (machine.tika, GIB, 0)):
        put(cgroup.path / "memory.current", f"{used}\n")
        put(cgroup.path / "cpu.stat", f"nr_periods 1000\nnr_throttled {throttled}\n")
    start_in_slice(machine, 7)
    result = plan(*machine.options, "--pid", 7, command="check", status=3)
    assert (result["running"]["memoryBytes"], result["running"]["throttledPeriods"]) == (3 * GIB, 900)


def test_two_tikas_get_a_fix_that_chooses_one(machine, volume, out):
    machine.start(7)
    machine.start(8)
    log = run("write", "--output-dir", out, *machine.options, *volume.options, "--pid", "auto").stderr
    assert "fix: pass the process id of the Tika to size as --pid N" in log


def test_with_no_limit_no_message_speaks_of_one(machine, out):
    machine.write("proc/self/status", "Cpus_allowed_list:\t0\n")
    machine.start(7, ("java", "-Xmx200g", "org.apache.tika.server.core.TikaServerCli"))
    machine.write("proc/7/status", "Cpus_allowed_list:\t0\n")
    with Watch(out, *machine.options, "--pid", 7) as watch:
        result = watch.plan()
    assert finding(result, "restart-needed")["message"].endswith("with no limit the plan is for 131072 MiB")
    assert finding(result, "too-few-cores")["message"].startswith("with 1 usable CPU")


def test_a_finding_that_gets_worse_is_logged_again(machine, out):
    machine.own.set(None, 600)
    with Watch(out, *machine.options, *QUICK) as watch:
        machine.own.set_memory(400)
        watch.until_logged("and has 400 MiB")
        settled(watch)
    assert [watch.log().count(code) for code in ("error: does-not-fit", "warning: no-cpu-limit")] == [2, 1]


class Node:
    """A model of the kubelet: it announces each request, and later enforces the last feasible one."""

    FEASIBLE_MIB = (1024, 2048, 3072, 4096, 8192, 16384)

    def __init__(self, machine, volume, chance):
        self._machine, self._volume, self._chance = machine, volume, chance
        self._pids = itertools.count(10)
        self.pid = None
        self.announced = self.allocated = self.enforced = 8192
        machine.tika.set(8, self.enforced)

    def request(self):
        self.announced = self.allocated = self._chance.choice(self.FEASIBLE_MIB)
        self._volume.set(cpus=8, mib=self.announced)

    def request_too_much(self):
        self.announced = 65536
        self._volume.set(cpus=8, mib=self.announced)

    def enforce(self):
        self.enforced = self.allocated
        self._machine.tika.set_memory(self.enforced)

    def stop_or_start(self):
        if self.pid:
            self._machine.stop(self.pid)
            self.pid = None
        else:
            self.pid = next(self._pids)
            self._machine.start(self.pid)


@pytest.mark.parametrize("slice_too", [False, True], ids=["sidecar", "within a slice"])
@pytest.mark.parametrize("seed", range(3))
def test_in_any_course_of_events_the_plan_never_passes_what_is_enforced(
    machine, volume, out, seed, slice_too
):
    chance = random.Random(seed)
    node = Node(machine, volume, chance)
    machine.pod.set(None, 131072)
    options = (*machine.options, *volume.options, "--pid", "auto", *QUICK)
    options += ("--cgroup", machine.pod.path) if slice_too else ()
    events = [node.request, node.request_too_much, node.enforce, node.stop_or_start]
    for _restart in range(6):
        with Watch(out, *options) as watch:
            for event in chance.choices(events, k=15):
                event()
                planned = settled(watch)["memory"]["bytes"] // MIB
                assert planned <= min(node.enforced, node.announced), event.__name__
                assert not node.pid or planned == min(node.enforced, node.announced), event.__name__
