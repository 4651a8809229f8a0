"""`watch --recycle-forks` ends oversized forks, and nothing else."""

import re
import time

from support import processes, sizer
from support.project import MIB
from support.tika_holds import Hold, start_forks
from tika.deployment import assert_parses, has_heap

# Five of the recycler's steps. On a slow machine the test sees fewer, and still passes.
CHANCE_TO_ERR_SECONDS = 2


def recycled(watch):
    return [(state, int(pid)) for state, pid in re.findall(r"recycling (idle|busy) fork (\d+)", watch.log())]


def test_idle_forks_go_first_and_neither_the_parent_nor_another_tika_is_touched(deployment):
    deployment.write()
    server = deployment.start()
    # From the same files, so that its fork is just as oversized.
    neighbour = deployment.start(name="neighbour")
    neighbours_forks = start_forks(neighbour, 1)
    forks = start_forks(server, 2)
    watch = deployment.watch("--pid", server.pid, "--recycle-forks", "--recycle-grace", 3600)

    with Hold(server) as busy:
        [idle] = set(forks) - {busy.pid}
        deployment.volume.set(mib=deployment.SHRUNK_MIB)
        watch.until(lambda _: not processes.is_running(idle), "the idle fork to end")
        time.sleep(CHANCE_TO_ERR_SECONDS)
        assert recycled(watch) == [("idle", idle)]
        assert "restart-needed" in sizer.codes(watch.plan())
    assert busy.reply.ok

    watch.until_logged("cleared: restart-needed")
    assert recycled(watch) == [("idle", idle), ("idle", busy.pid)]
    assert_parses(server.parse)
    assert neighbour.fork_pids() == neighbours_forks


def test_a_busy_fork_goes_after_the_grace_and_costs_one_request(deployment):
    deployment.options += ["--num-clients", 1]
    deployment.write()
    server = deployment.start()
    argfile = sizer.argfile_of(deployment.output)
    watch = deployment.watch("--pid", server.pid, "--recycle-forks", "--recycle-grace", 1)

    with Hold(server) as busy:
        deployment.volume.set(mib=deployment.SHRUNK_MIB)
        watch.until_logged("cleared: restart-needed")
    assert busy.reply.status == 503
    assert [pid for _, pid in recycled(watch)] == [busy.pid]

    assert_parses(server.parse)
    [fork] = server.forks()
    assert has_heap(fork, sizer.heap_mib(argfile) * MIB)
    time.sleep(CHANCE_TO_ERR_SECONDS)
    assert server.fork_pids() == [fork.pid]
