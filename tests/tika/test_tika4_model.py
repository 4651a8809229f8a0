"""`check` foretells what Tika 4 does unaided. JVM flags stand in for the container's limits."""

import pytest

from support import sizer, tika
from support.tika import Tika4
from tika.deployment import assert_parses, has_heap

# cores, MiB, the config's pipes section, inherited options
CASES = {
    "one core": (1, 2000, {}, ""),
    "the chart's default size": (2, 2000, {}, ""),
    "one fork, capped": (5, 4096, {}, ""),
    "three forks": (8, 4096, {}, ""),
    "no more than four forks": (32, 8192, {}, ""),
    "too many clients": (6, 4096, {"numClients": 4}, ""),
    "the user's percentage": (8, 4096, {"forkedJvmArgs": ["-XX:MaxRAMPercentage=10"]}, ""),
    "an inherited heap": (8, 4096, {}, "-Xmx600m"),
    "shared server": (8, 4096, {"useSharedServer": True}, ""),
}


def start_and_check(deployment, cores, mib, config, inherited=""):
    """Tika unaided, and what `check` makes of its config and version."""
    files = deployment.own_files(config)
    container = f"-XX:ActiveProcessorCount={cores} -XX:MaxRAM={mib}m"
    server = deployment.start(Tika4, files=files, env={"JAVA_TOOL_OPTIONS": f"{container} {inherited}"})
    verdict = sizer.plan(
        *("--cpus", cores, "--memory", f"{mib}Mi", "--config", files / "tika-config.json"),
        *("--tika-url", server.url),
        command="check",
        status=None,
        env={"JAVA_TOOL_OPTIONS": inherited},
    )
    return server, verdict


def assert_foretold(server, verdict):
    assert has_heap(server.parent(), verdict["parent"]["heapBytes"])
    forks = server.forks()
    assert len(forks) == verdict["pools"]
    for fork in forks:
        assert has_heap(fork, verdict["perFork"]["heapBytes"]), (fork, verdict["perFork"])
        assert fork.cpus == verdict["perFork"]["activeProcessorCount"]


@pytest.mark.parametrize(("cores", "mib", "pipes", "inherited"), CASES.values(), ids=CASES)
def test_check_foretells_tikas_sizing_line_warnings_and_heaps(deployment, cores, mib, pipes, inherited):
    server, verdict = start_and_check(deployment, cores, mib, tika.patient_config(**pipes), inherited)
    assert_parses(server.parse)

    assert_foretold(server, verdict)
    logged = [(int(line["hostCores"]), int(line["numClients"])) for line in tika.sizing_lines(server.log())]
    assert logged == ([] if pipes.get("useSharedServer") else [(cores, verdict["numClients"])])
    warnings = "\n".join(tika.sizing_warnings(server.log()))
    assert ("over-provisioned" in warnings) == ("over-provisioned" in sizer.codes(verdict))
    assert ("below the practical minimum" in warnings) == ("too-few-cores" in sizer.codes(verdict))


def test_check_foretells_that_each_of_two_pools_takes_the_whole_host(deployment):
    config = tika.patient_config() | tika.two_pool_config(deployment.folder / "tika")
    server, verdict = start_and_check(deployment, 8, 4096, config)
    assert_parses(server.parse)
    assert_parses(server.parse_async)

    assert_foretold(server, verdict)
    clients = [int(line["numClients"]) for line in tika.sizing_lines(server.log())]
    assert clients == [verdict["numClients"]] * 2
    assert "heap-overcommit" in sizer.codes(verdict)

    # Given only the process, it finds the config and the environment for itself.
    running = sizer.plan("--pid", server.pid, "--cpus", 8, "--memory", "4Gi", command="check", status=3)
    assert (running["forks"], running["perFork"]) == (sum(clients), verdict["perFork"])
    assert {fork["pid"] for fork in running["running"]["forks"]} == set(server.fork_pids())
