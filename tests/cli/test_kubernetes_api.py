"""The API client against a mock server on loopback. tests/cluster has the real one."""

import contextlib
import socket

import pytest

from support.fakes import DownwardVolume, put
from support.mock_server import MockServer, answer, certificate, drip, flood, hang
from support.project import SIZER, missing, wait_for
from support.sizer import Watch, codes, finding, limits, plan, refusal, run

POD = ("GET", "/api/v1/namespaces/docs/pods/tika-0")
EVENTS = ("POST", "/api/v1/namespaces/docs/events")
TOKEN = "first.secret-token"


def pod(spec, status=None, *, whole=None, whole_status=None, requests=None):
    other = {"name": "other", "resources": {"limits": {"cpu": "100m", "memory": "32Mi"}}}
    tika = {"name": "tika", "resources": {"limits": spec, "requests": requests or {}}}
    states = [] if status is None else [other, {"name": "tika", "resources": {"limits": status}}]
    return answer(
        200,
        {
            "metadata": {"name": "tika-0", "uid": "uid-1"},
            "spec": {"containers": [other, tika], "resources": {"limits": whole or {}}},
            "status": {"containerStatuses": states}
            | ({"resources": {"limits": whole_status}} if whole_status else {}),
        },
    )


class Cluster:
    def __init__(self, server, account, machine):
        self.server = server
        self.account = account
        self.env = {"KUBERNETES_SERVICE_HOST": server.host, "KUBERNETES_SERVICE_PORT": str(server.port)}
        self.options = (
            *machine.options,
            "--kube-container=tika",
            "--kube-pod=tika-0",
            "--kube-account-dir",
            account,
        )
        server.routes[EVENTS] = answer(201, {})

    def serve(self, behaviour):
        self.server.routes[POD] = behaviour

    def plan(self, *options):
        return plan(*self.options, *options, env=self.env)

    def watch(self, out, *options, **settings):
        return Watch(out, *self.options, "--interval", 0.05, *options, env=self.env, **settings)

    def seen(self, route):
        return [request for request in self.server.requests if (request.method, request.path) == route]

    def wait_for_polls(self, count):
        wanted = len(self.seen(POD)) + count
        wait_for(lambda: len(self.seen(POD)) >= wanted, "more polls", 60)


@pytest.fixture
def make_cluster(tmp_path, machine):
    def make(host="127.0.0.1", *, serves=None, trusts=None):
        trusts = trusts or certificate(tmp_path, "api")
        put(tmp_path / "account/ca.crt", trusts[0].read_text())
        put(tmp_path / "account/token", f"{TOKEN}\n")
        put(tmp_path / "account/namespace", "docs")
        return Cluster(
            servers.enter_context(MockServer(host, serves or trusts)), tmp_path / "account", machine
        )

    with contextlib.ExitStack() as servers:
        yield make


@pytest.fixture
def cluster(make_cluster):
    return make_cluster()


@pytest.fixture
def volume(tmp_path):
    return DownwardVolume(tmp_path / "limits", cpus=4, mib=8192)


def test_the_pod_gives_the_limits_in_any_spelling(cluster):
    cluster.serve(pod({"cpu": "2500m", "memory": "8589934592000m"}))
    result = cluster.plan()
    assert (limits(result), result["cpu"]["source"], codes(result)) == ((2.5, 8192), "kubernetes", [])
    assert cluster.seen(POD)[0].authorization == f"Bearer {TOKEN}"
    assert not cluster.seen(EVENTS)


def test_an_ipv6_address_works(make_cluster):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        missing("the IPv6 loopback address")
    cluster = make_cluster("::1")
    cluster.serve(pod({"cpu": "4", "memory": "8Gi"}))
    assert limits(cluster.plan()) == (4, 8192)


def test_the_status_beats_a_larger_spec_and_a_shrink_counts_at_once(cluster):
    cluster.serve(pod({"cpu": "24", "memory": "6Gi"}, {"cpu": "4", "memory": "8Gi"}))
    result = cluster.plan()
    assert (limits(result), codes(result)) == ((4, 6144), ["resize-pending"])


def test_an_absent_limit_is_certain_and_a_node_sized_one_is_believed(cluster, volume):
    volume.set(cpus=63, mib=8192)
    cluster.serve(pod({"memory": "8Gi"}, requests={"cpu": "12"}))
    result = cluster.plan(*volume.options)
    assert (limits(result), codes(result)) == ((12, 8192), ["no-cpu-limit"])
    cluster.serve(pod({"cpu": "63", "memory": "8Gi"}))
    assert limits(cluster.plan(*volume.options)) == (63, 8192)


def test_a_pod_level_limit_is_shared(cluster):
    cluster.serve(pod({"cpu": "4"}, whole={"cpu": "8", "memory": "8Gi"}))
    result = cluster.plan()
    assert limits(result) == (4, 8192)
    assert "limit of memory 8192 MiB is the whole pod's" in finding(result, "shared-limit")["message"]


def test_a_status_that_leaves_the_limits_out_lifts_none(cluster, out):
    cluster.serve(pod({"cpu": "4", "memory": "4Gi"}, {"cpu": "4", "memory": "4Gi"}))
    with cluster.watch(out) as watch:
        cluster.serve(pod({"cpu": "4", "memory": "32Gi"}, {}))
        assert limits(watch.until_finding("resize-pending")) == (4, 4096)
    with cluster.watch(out) as watch:
        cluster.wait_for_polls(3)
        assert limits(watch.plan()) == (4, 4096)


def test_a_pod_level_growth_waits_for_the_pods_status(cluster):
    cluster.serve(pod({"cpu": "4"}, {"cpu": "4"}, whole={"memory": "32Gi"}, whole_status={"memory": "4Gi"}))
    result = cluster.plan()
    assert limits(result) == (4, 4096) and "resize-pending" in codes(result)


def test_a_wrong_container_or_a_refusal_is_named_when_the_api_is_the_only_source(cluster):
    cluster.serve(pod({}))
    line = refusal("plan", *cluster.options, "--kube-container", "tikka", env=cluster.env, status=1)
    assert "no container named 'tikka'" in line
    cluster.serve(answer(403))
    assert "403" in refusal("plan", *cluster.options, env=cluster.env, status=1)


def test_write_posts_its_warnings(cluster, out):
    cluster.serve(pod({"memory": "4Gi"}))
    run("write", "--output-dir", out, *cluster.options, env=cluster.env)
    (event,) = [request.body for request in cluster.seen(EVENTS)]
    assert (event["type"], event["reason"]) == ("Warning", "NoCpuLimit")
    assert event["message"].startswith("no-cpu-limit: ")
    assert event["involvedObject"] == {
        "apiVersion": "v1",
        "kind": "Pod",
        "name": "tika-0",
        "namespace": "docs",
        "uid": "uid-1",
    }


def test_watch_posts_a_warning_once_and_a_restart_repeats_its_name(cluster, volume, out):
    volume.set(cpus=63, mib=8192)
    cluster.serve(pod({"memory": "8Gi"}))
    with cluster.watch(out, *volume.options):
        cluster.wait_for_polls(6)
    assert [request.body["reason"] for request in cluster.seen(EVENTS)] == ["NoCpuLimit"]

    cluster.server.routes[EVENTS] = answer(409)
    with cluster.watch(out, *volume.options) as watch:
        cluster.wait_for_polls(6)
        assert "api-unavailable" not in watch.log()
    first, second = [request.body["metadata"]["name"] for request in cluster.seen(EVENTS)]
    assert first == second


def test_forbidden_events_are_a_finding_and_the_pod_still_counts(cluster, out):
    cluster.serve(pod({"memory": "8Gi"}, {"memory": "8Gi"}))
    cluster.server.routes[EVENTS] = answer(403)
    with cluster.watch(out) as watch:
        assert (
            "POST events: HTTP 403"
            in finding(watch.until_finding("api-unavailable"), "api-unavailable")["message"]
        )
        cluster.serve(pod({"cpu": "4", "memory": "16Gi"}, {"cpu": "4", "memory": "16Gi"}))
        watch.until_limits(4, 16384)
        watch.until_cleared("api-unavailable")


def test_the_token_is_read_afresh(cluster, out):
    cluster.serve(pod({"cpu": "4", "memory": "8Gi"}))
    with cluster.watch(out):
        put(cluster.account / "token", "rotated")
        cluster.wait_for_polls(2)
    assert cluster.seen(POD)[-1].authorization == "Bearer rotated"


def test_watch_waits_for_its_only_source_and_then_outlasts_an_outage(cluster, out):
    cluster.serve(answer(500))
    with cluster.watch(out, wait=False) as watch:
        watch.until_logged("warning: api-unavailable")
        assert not out.exists()
        cluster.serve(pod({"cpu": "4", "memory": "8Gi"}, {"cpu": "4", "memory": "8Gi"}))
        watch.until_limits(4, 8192)
        cluster.serve(answer(500))
        assert limits(watch.until_finding("api-unavailable")) == (4, 8192)


def test_a_failing_server_is_asked_less_and_less_often(cluster, volume, out):
    """Counted in polls of the daemon's own, which run at the interval that the API's start from."""
    cluster.serve(answer(429))
    with cluster.watch(out, *volume.options) as watch:
        for _ in range(40):
            (out / "plan.json").unlink()
            watch.until(lambda _: True, "the next poll")
        assert 2 <= len(cluster.seen(POD)) <= 12


def test_a_server_that_hangs_holds_nothing_up(cluster, volume, out):
    cluster.serve(hang)
    with cluster.watch(out, *volume.options) as watch:
        cluster.wait_for_polls(1 - len(cluster.seen(POD)))
        volume.set(cpus=2, mib=4096)
        assert "api-unavailable" not in codes(watch.until_limits(2, 4096)), (
            "published while the request was open"
        )
        assert "Timeout" in finding(watch.until_finding("api-unavailable"), "api-unavailable")["message"]


@pytest.mark.parametrize(
    ("behaviour", "cause"),
    [
        (hang, "Timeout"),
        (drip, "Timeout"),
        (flood, "larger than 2 MiB"),
        *[(answer(status, {"message": TOKEN}), f"HTTP {status}") for status in (401, 403, 404, 429, 500)],
        (answer(200, f"<html>{TOKEN}"), "not JSON"),
        (answer(200, {"spec": 5}), "no container"),
        (pod({"cpu": TOKEN}), "not a quantity"),
    ],
)
def test_a_bad_answer_is_a_finding_and_the_token_stays_secret(cluster, volume, out, behaviour, cause):
    cluster.serve(behaviour)
    log = run("write", "--output-dir", out, *cluster.options, *volume.options, env=cluster.env).stderr
    assert "warning: api-unavailable" in log
    assert cause in log
    assert "cpus=4, memory=8Gi" in log
    assert TOKEN not in log + "".join(path.read_text() for path in out.iterdir())


def test_neither_a_redirect_nor_a_proxy_takes_the_token_elsewhere(cluster, volume):
    with MockServer() as elsewhere:
        cluster.env |= {"https_proxy": elsewhere.url, "ALL_PROXY": elsewhere.url, "no_proxy": ""}
        cluster.serve(answer(307, Location=elsewhere.url + POD[1]))
        assert "a redirect" in finding(cluster.plan(*volume.options), "api-unavailable")["message"]
        assert elsewhere.requests == []


@pytest.mark.parametrize("fault", ["another authority", "another name"])
def test_a_wrong_certificate_gets_no_request(make_cluster, volume, tmp_path, fault):
    if fault == "another authority":
        cluster = make_cluster(serves=certificate(tmp_path, "stranger"))
    else:
        cluster = make_cluster(trusts=certificate(tmp_path, "api", "IP:127.0.0.2"))
    cluster.serve(pod({"cpu": "1", "memory": "1Gi"}))
    result = cluster.plan(*volume.options)
    assert "certificate" in finding(result, "api-unavailable")["message"]
    assert (limits(result), cluster.server.requests) == ((4, 8192), [])


@pytest.mark.parametrize(
    ("name", "content"), [("token", "a\r\nX-Injected: b"), ("token", ""), ("namespace", "a/../b")]
)
def test_a_malformed_account_file_is_named_and_not_sent(cluster, volume, name, content):
    put(cluster.account / name, content)
    message = finding(cluster.plan(*volume.options), "api-unavailable")["message"]
    assert f"/{name}: empty, or not a {name}" in message
    assert cluster.server.requests == []


@pytest.mark.parametrize("command", ["watch", "exec"])
def test_a_kill_is_an_event_and_a_hanging_server_delays_none(cluster, start, out, command):
    size = {"cpu": "2", "memory": "1Gi"}
    cluster.serve(pod(size, size))
    real = ("--guard", *cluster.options[2:])  # without --root

    def kill_events():
        bodies = [request.body for request in cluster.seen(EVENTS)]
        return [body["message"] for body in bodies if body["reason"] == "GuardKill"]

    with contextlib.ExitStack() as stack:
        if command == "watch":
            run("write", "--output-dir", out, "--cpus", 2, "--memory", "1Gi")
            tika = start()
            watch = stack.enter_context(
                Watch(out, *real, "--pid", tika.pid, "--interval", 0.2, env=cluster.env)
            )
            watch.until_limits(2, 1024)
        else:
            tika = start(wrapper=(SIZER, "exec", "--output-dir", out, *real, "--"), env=cluster.env)
        first = tika.fork().take(1500)
        assert wait_for(kill_events, "the Event")[0].startswith(f"ended fork {first.pid} (")
        cluster.serve(hang)
        cluster.wait_for_polls(1)
        second = tika.fork().take(1500)
        wait_for(lambda: not second.runs(), "the second kill")
