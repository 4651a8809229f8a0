"""The guard beside real Tika 4, with no gate to hide an end."""

import contextlib
import json
import os
import signal
import time
from pathlib import Path

import pytest

from support import guard, processes, sizer, tika
from support.project import STATIC, wait_for
from support.tika_holds import Hold
from support.tika_server import PATIENCE_SECONDS
from tika.deployment import UNGATED, assert_parses
from tika.isolation import entered_by, pid_inside

LIMITS = ("--cpus", 6, "--memory", "2Gi")
NATIVE_FLOOD = b"%LOAD fill-native 3000"
CHILD_FLOOD = b"%LOAD fill-children 3000"


def start(deployment, config, *options):
    path = deployment.folder / "config.json"
    path.write_text(json.dumps(config))
    options = ["--output-dir", deployment.output, "--config", path, *LIMITS, *options]
    return deployment.start(tika.Tika4, wrapper=[STATIC, "exec", *options, "--"], env=UNGATED)


def sleepers(deployment):
    """The children of this deployment's floods, wherever they are now."""

    def is_ours(pid):
        with contextlib.suppress(OSError):
            return b"TIKA_SIZED_BY=" + bytes(deployment.output) in Path(f"/proc/{pid}/environ").read_bytes()

    pids = [int(name) for name in os.listdir("/proc") if name.isdigit()]
    return {pid for pid in pids if processes.command_line(pid) == ["sleep", "300"] and is_ours(pid)}


def kills(server):
    return wait_for(lambda: guard.kills(server.log()), "a kill", PATIENCE_SECONDS)


@pytest.mark.parametrize("flood", [NATIVE_FLOOD, CHILD_FLOOD], ids=["native", "children"])
def test_a_flood_costs_its_own_request_and_leaves_nothing_behind(deployment, flood):
    server = start(deployment, tika.patient_config())
    with Hold(server) as held:
        assert server.parse(flood).status == 503
    [(what, victim)] = kills(server)
    assert held.reply.ok and (what, victim != held.pid) == ("fork", True)
    wait_for(lambda: not sleepers(deployment), "the children's end")
    assert len(list(server.work.glob("tmp/pipes-server-*/jvm-args.txt"))) == 1
    with Hold(server):
        assert_parses(server.parse)
    assert tika.sizing_warnings(server.log()) == []
    assert "guard-" not in server.log()


def test_an_idle_fork_above_its_share_goes_first_and_no_request_notices(deployment):
    server = start(deployment, tika.patient_config())
    with Hold(server) as first, Hold(server) as second:
        pass
    with Hold(server) as busy:
        assert server.parse(b"%LOAD leak-native 900").ok
        [idle] = {first.pid, second.pid} - {busy.pid}
        time.sleep(5)  # for its compiler to come to rest
    # Tika gives the next request to the client that was used last.
    assert server.parse(b"%LOAD leak-native 1000").ok
    assert kills(server) == [("fork", idle)]
    with Hold(server):
        assert_parses(server.parse)


def test_in_shared_mode_children_go_with_the_fork_and_the_request_fails(deployment):
    server = start(deployment, tika.patient_config(useSharedServer=True))
    assert server.parse(b"%LOAD start-children 2304").status == 503
    assert [what for what, _ in kills(server)] == ["fork"]
    assert_parses(server.parse)


def test_with_two_pools_the_fork_of_async_is_spared_where_the_other_will_do(deployment):
    config = tika.patient_config() | tika.two_pool_config(deployment.folder / "tika")
    server = start(deployment, config, "--num-clients", 1, "--max-heap", "256Mi", "--memory", "3Gi")
    # At the trip line this fork is then the further above its share, by about a third.
    assert server.parse_async(b"%LOAD leak-native 1350").ok
    with Hold(server, server.parse_async) as held:
        assert server.parse(NATIVE_FLOOD).status == 503
    assert held.reply.ok and held.pid not in [pid for _, pid in kills(server)]


def test_watch_finds_tika_guards_it_and_check_knows(deployment, isolation):
    options = ("--guard", "--pid", "auto", *LIMITS)
    wiring = {"JDK_JAVA_OPTIONS": f'"@{deployment.output}/parent.args"'}
    inside = {"wrapper": isolation.enter}
    with sizer.Watch(deployment.output, *options, **inside) as watch:
        for count in (1, 2):
            server = deployment.start(tika.Tika4, wrapper=isolation.enter, env=wiring)
            assert server.parse(NATIVE_FLOOD).status == 503
            watch.until_logged("guard: ended fork", count)
            parent = pid_inside(entered_by(server.pid))
            verdict = sizer.plan("--pid", parent, *LIMITS, command="check", status=None, **inside)
            assert verdict["fits"] and "guard" in verdict
            server.stop()
        assert "guard-" not in watch.log()
        os.kill(entered_by(watch.process.pid), signal.SIGTERM)
        assert watch.process.wait(60) == 0
