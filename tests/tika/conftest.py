"""Tests on real Tika servers. Those in test_tika4*.py need Tika 4; for the others a stand-in will do."""

import contextlib

import pytest

from support import tika as servers

pytest.register_assert_rewrite("tika.deployment", "tika.gate_checks")

from tika.deployment import Deployment  # noqa: E402
from tika.isolation import isolated  # noqa: E402


@pytest.fixture
def deployment(tmp_path):
    with contextlib.ExitStack() as stack:
        yield Deployment(tmp_path, stack)


@pytest.fixture
def isolation(deployment):
    """For a command that looks for Tika or its sizer by itself."""
    return deployment.enter(isolated(deployment.folder))


def pytest_terminal_summary(terminalreporter):
    reports = [report for outcome in ("passed", "failed") for report in terminalreporter.getreports(outcome)]
    if any("tests/tika/" in report.nodeid for report in reports) and servers.forking_server().is_stand_in:
        terminalreporter.section("STAND-IN: no test here ran on Tika 4", sep="!", yellow=True, bold=True)
        terminalreporter.line(f"The forks were those of {servers.StandIn.name}.")
        terminalreporter.line("Set TIKA4_HOME to an unpacked Tika 4 server to test the real one.")
