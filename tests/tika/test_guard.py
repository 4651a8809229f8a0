"""The guard beside real Tika 3, with no gate to hide an end. test_tika4_guard.py has Tika 4."""

import contextlib

import pytest

from support import guard, sizer
from support.project import STATIC, wait_for
from support.tika import Tika3
from support.tika_server import PATIENCE_SECONDS
from tika.deployment import UNGATED, assert_parses

LIMITS = ("--cpus", 2, "--memory", "1Gi")


def start(deployment):
    options = ["--output-dir", deployment.output, *LIMITS, "--tika-version", 3]
    temp = {"JAVA_TOOL_OPTIONS": f"-Djava.io.tmpdir={deployment.folder}/tika/tmp"}  # for the server too
    return deployment.start(Tika3, wrapper=[STATIC, "exec", *options, "--"], env=temp | UNGATED)


def answers(server):
    with contextlib.suppress(OSError):
        return server.parse(b"hello").ok


def test_a_native_flood_ends_the_server_and_its_spool_file_and_the_watchdog_starts_another(deployment):
    server = start(deployment)
    [child] = server.fork_pids()
    verdict = sizer.plan("--pid", server.pid, *LIMITS, command="check")
    assert verdict["fits"] and "guard" in verdict

    with contextlib.suppress(OSError):
        server.parse(b"%LOAD fill-native 2000")
    wait_for(lambda: answers(server), "the next server", PATIENCE_SECONDS)
    assert guard.kills(server.log()) == [("server", child)]
    assert list(server.work.glob("tmp/apache-tika-[0-9]*")) == []
    assert_parses(server.parse)


def test_a_request_whose_children_are_ended_fails_where_the_client_sees_it(deployment):
    server = start(deployment)
    [child] = server.fork_pids()
    with pytest.raises(OSError):
        server.parse(b"%LOAD start-children 1280")
    assert wait_for(lambda: guard.kills(server.log()), "the kill") == [("server", child)]
