"""The sizer beside a real JVM in a real cgroup. StandInTika.java takes Tika's place."""

import json
import signal
import subprocess

import pytest
from kernel.cgroups import quota
from kernel.relay import SUPPLIES

from support.project import GIB, MIB, SIZER, STATIC, wait_for

HEALTH = {"cpu-throttled", "oom-killed", "temp-on-tmpfs"}


@pytest.fixture
def start_jvm(spawn, leaf):
    """Gives the process, and the CPUs that it sees."""

    def start(*options):
        command = [
            *leaf.enter, "java", "-Xmx32m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", *options,
            "-cp", SUPPLIES / "stand-in.jar", "org.apache.tika.server.core.TikaServerCli",
        ]  # fmt: skip
        jvm = spawn(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        *_, cpus = jvm.stdout.readline().split()
        return jvm, int(cpus)

    return start


def check(jvm):
    """The findings about the JVM's health, and the figures behind them."""
    done = subprocess.run(
        [SIZER, "check", "--json", "--pid", str(jvm.pid)], stdout=subprocess.PIPE, check=False
    )
    verdict = json.loads(done.stdout)
    codes = HEALTH & {finding["code"] for finding in verdict["findings"]}
    assert done.returncode == 3 or not codes
    return codes, verdict["running"]


@pytest.mark.parametrize(("cpus", "cores"), [(0.5, 1), (1.5, 2), (2.1, 3)])
def test_the_cpu_count_is_the_one_that_a_jvm_sees(leaf, start_jvm, cpus, cores):
    leaf.write("cpu.max", quota(cpus))
    _, seen_by_jvm = start_jvm()
    assert seen_by_jvm == cores
    for program in (SIZER, STATIC):
        plan = json.loads(subprocess.check_output([*leaf.enter, program, "plan", "--json"]))
        assert plan["cpu"]["cores"] == cores


def test_check_reports_throttling(leaf, start_jvm):
    jvm, _ = start_jvm()
    assert check(jvm)[0] == set()

    def mostly_throttled():
        counters = leaf.counters("cpu.stat")
        return counters["nr_throttled"] >= max(100, counters["nr_periods"] / 2)

    leaf.write("cpu.max", "1000 20000")
    print("work\t100", file=jvm.stdin, flush=True)
    wait_for(mostly_throttled, "the kernel to throttle the JVM")
    codes, running = check(jvm)
    leaf.write("cpu.max", "max")
    assert codes == {"cpu-throttled"}
    assert running["throttledPeriods"] >= 100


def test_check_reports_a_kill(leaf, start_jvm):
    jvm, _ = start_jvm()
    leaf.write("memory.max", 192 * MIB)
    hungry_fork = f"echo 1000 >/proc/self/oom_score_adj && exec dd if=/dev/zero of=/dev/null bs={GIB} count=1"
    assert subprocess.run([*leaf.enter, "sh", "-c", hungry_fork], check=False).returncode == -signal.SIGKILL
    codes, running = check(jvm)
    assert codes == {"oom-killed"}
    assert running["oomKills"] == leaf.counters("memory.events")["oom_kill"]


def test_check_reports_a_temp_directory_in_memory(start_jvm):
    jvm, _ = start_jvm("-Djava.io.tmpdir=/dev/shm")
    assert check(jvm)[0] == {"temp-on-tmpfs"}
