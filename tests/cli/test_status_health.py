"""status is not green while health fails. A real JVM stands in for Tika, and a mock for its port."""

import pytest

from support import sizer
from support.mock_server import NAMES_TIKA, MockServer, answer
from support.sizer import Watch, run, status, status_when
from support.tika_server import free_port

OPTIONS = ("--pid", "auto", "--cpus", 8, "--memory", "8Gi", "--interval", "0.5")


def assert_both_fail(out, cause):
    assert cause in run("health", "--output-dir", out, status=1).stderr
    assert cause in run("status", "--output-dir", out, status=3).stdout.partition("not healthy: ")[2]
    assert cause in status(out)["unhealthy"]


def test_it_is_red_while_no_tika_runs_or_none_answers(out, config, start):
    with Watch(out, *OPTIONS, *config({"server": {"port": free_port()}})):
        assert_both_fail(out, "no Tika runs")
        start()
        status_when(out, lambda now: now["processes"], "the parent")
        assert_both_fail(out, "does not answer on port")


@pytest.mark.parametrize("is_tika", [True, False])
def test_it_is_green_only_if_what_answers_is_tika(out, config, start, is_tika):
    with MockServer() as server, Watch(out, *OPTIONS, *config({"server": {"port": server.port}})):
        server.routes.update(NAMES_TIKA if is_tika else {("GET", "/version"): answer(200, "2.1")})
        start()
        status_when(out, lambda now: now["processes"], "the parent")
        if is_tika:
            assert "not healthy" not in run("status", "--output-dir", out).stdout
        else:
            assert_both_fail(out, "is not Tika")


def test_it_is_red_while_a_file_is_missing(out):
    run("write", "--output-dir", out, "--cpus", 2, "--memory", "2Gi")
    sizer.argfile_of(out).unlink()
    assert_both_fail(out, "not ready")
