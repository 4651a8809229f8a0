"""Real Tika 3 as it comes: a watchdog, and one child that serves and parses."""

from support import processes, sizer
from support.project import MIB, STATIC
from support.tika import Tika3
from tika.deployment import assert_parses, assert_planned, has_heap

LIMITS = ("--cpus", 4, "--memory", "2Gi")
OPTIONS = (*LIMITS, "--tika-version", "3.3.2.0-full")

XML_WITH_HEAP = """<properties><server><params>
  <forkedJvmArgs><!-- <arg>-Xmx1g</arg> --><arg>-Xmx300m</arg></forkedJvmArgs>
</params></server></properties>"""


def start_behind_exec(deployment, *options):
    entrypoint = [STATIC, "exec", "--output-dir", deployment.output, *OPTIONS, *options, "--"]
    return deployment.start(Tika3, wrapper=entrypoint)


def test_behind_exec_the_child_has_the_planned_heap_and_the_watchdog_fits_its_room(deployment):
    plan = sizer.plan(*OPTIONS)
    server = start_behind_exec(deployment)

    assert_parses(server.parse)
    [child] = server.forks()
    assert_planned(child, plan)
    room = plan["parent"]["heapBytes"] + plan["parent"]["overheadBytes"]
    assert 0 < processes.usage(server.pid).pinned_peak <= room

    verdict = sizer.plan("--pid", server.pid, *LIMITS, command="check", status=None)
    assert verdict["running"]["wired"] and verdict["fits"]


def test_a_heap_in_the_xml_wins_and_the_plan_says_so(deployment):
    config = deployment.folder / "tika/tika-config.xml"
    config.parent.mkdir()
    config.write_text(XML_WITH_HEAP)
    plan = sizer.plan(*OPTIONS, "--config", config)
    # The sizer that starts Tika is not shown the XML, so parent.args holds a larger heap.
    server = start_behind_exec(deployment)

    [child] = server.forks()
    assert child.max_heap == plan["perFork"]["heapBytes"] == 300 * MIB
    assert sizer.heap_mib(deployment.output / "parent.args") > 300
    assert "this config has one" in sizer.finding(plan, "xml-heap-wins")["message"]
    verdict = sizer.plan("--pid", server.pid, *LIMITS, command="check", status=None)
    assert verdict["perFork"]["heapBytes"] == child.max_heap


def test_check_tells_an_unaided_tika_3_by_its_processes_or_by_its_url(deployment):
    server = deployment.start(Tika3, env={"JAVA_TOOL_OPTIONS": "-XX:MaxRAM=2g"})
    [child] = server.forks()

    by_pid = sizer.plan("--pid", server.pid, *LIMITS, command="check", status=None)
    by_url = sizer.plan("--tika-url", server.url, *LIMITS, command="check")
    for verdict in (by_pid, by_url):
        assert verdict["tikaVersion"].startswith("3")
        assert has_heap(child, verdict["perFork"]["heapBytes"])
    assert [fork["pid"] for fork in by_pid["running"]["forks"]] == [child.pid]
    assert not by_pid["running"]["wired"]
