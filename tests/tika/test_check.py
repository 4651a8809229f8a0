"""`check --pid` reports the JVMs that really run."""

from support import sizer
from support.tika_holds import start_forks
from tika.deployment import has_heap


def test_check_reads_each_running_heap_also_where_they_differ(deployment):
    deployment.write()
    server = deployment.start()
    watch = deployment.watch()
    start_forks(server, 1)
    deployment.volume.set(mib=deployment.SHRUNK_MIB)
    watch.until_limits(deployment.CPUS, deployment.SHRUNK_MIB)
    start_forks(server, 2)

    version = ("--tika-version", 4) if server.is_stand_in else ()  # whose jars are Tika 3's
    verdict = sizer.plan("--pid", server.pid, *deployment.options, *version, command="check", status=3)
    running = verdict["running"]
    reported = {jvm["pid"]: jvm for jvm in [running["parent"], *running["forks"]]}
    real = [server.parent(), *server.forks()]
    assert len({jvm.max_heap for jvm in real}) == len(reported) == 3
    for jvm in real:
        assert has_heap(jvm, reported[jvm.pid]["heapBytes"])
        assert reported[jvm.pid]["residentBytes"] > 0
    assert running["wired"]
    assert "restart-needed" in sizer.codes(verdict)
