"""What status and health say of real Tika 3. test_tika4_status.py has Tika 4."""

import contextlib
import http.client
import socket

import pytest

from support import sizer, tika
from support.project import MIB
from tika.deployment import UNGATED, endless, guarded, until_failing


def start(deployment, parameters):
    (deployment.folder / "tika").mkdir()
    config = f"<properties><server><params>{parameters}</params></server></properties>"
    (deployment.folder / "tika/tika-config.xml").write_text(config)
    return guarded(deployment, tika.Tika3)


@pytest.mark.parametrize("pulse", [500, 5000])
def test_a_time_out_is_known_on_any_kernel_and_the_fix_names_the_setting(deployment, pulse):
    limits = {"taskTimeoutMillis": 8000, "minimumTimeoutMillis": 1000, "taskPulseMillis": pulse}
    server = start(deployment, "".join(f"<{name}>{value}</{name}>" for name, value in limits.items()))
    with contextlib.suppress(OSError, http.client.HTTPException):
        assert not server.parse(endless(deployment)).ok
    now = until_failing(deployment.output, "fork-timeout-restarts")
    assert "taskTimeoutMillis" in sizer.finding(now, "fork-timeout-restarts")["fix"]
    assert now["ends"][-1]["reason"] == "timeout"


def test_health_knows_a_tika_without_the_version_endpoint_and_is_no_reason_to_shrink_it(deployment):
    server = start(deployment, "<endpoints><endpoint>tika</endpoint></endpoints>")
    assert server.request("GET", "/version").status == 404
    sizer.run("health", "--output-dir", deployment.output)
    now = sizer.status(deployment.output)
    assert not now["hasWorked"] and now["recommendation"]["bytes"] == 2048 * MIB


def test_without_the_gate_a_port_that_is_in_use_is_named_as_the_cause(deployment):
    taken = deployment.enter(socket.create_server(("127.0.0.1", 0)))

    class OnTakenPort(tika.Tika3):
        def __init__(self, *arguments, **keywords):
            super().__init__(*arguments, **keywords)
            self.port = taken.getsockname()[1]

        def _answers(self):
            return "has ended" in self.log()

    guarded(deployment, OnTakenPort, env=UNGATED)
    now = until_failing(deployment.output, "fork-crash-restarts")
    finding, end = sizer.finding(now, "fork-crash-restarts"), now["ends"][0]
    assert end["reason"] == "no-start"
    if "waitStatus" in end:  # a kernel before 6.15 may lose it
        assert "cannot bind its port" in finding["message"] and "forkedJvmArgs" not in finding["fix"]
    else:
        assert "a port that is in use" in finding["fix"]
