"""The listener, and the metrics that it serves."""

import contextlib
import re
import socket
import subprocess

import pytest

from support import guard, manual, metrics, sizer
from support.nginx import is_listening
from support.project import MIB, ROOT, SIZER, STATIC, require, wait_for
from support.sizer import Watch, refusal, run
from support.tika_server import free_port

LIMITS = ("--cpus", 8, "--memory", "1600Mi", "--num-clients", 3, "--min-heap", "256Mi")


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def watch(out, machine, port):
    machine.own.set(8, 8192)
    with Watch(out, *machine.options, "--listen", f"127.0.0.1:{port}") as running:
        yield running


def connect(stack, port, sent=b""):
    client = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
    with contextlib.suppress(ConnectionError):
        client.sendall(sent)
    return client


def is_closed(client):
    with contextlib.suppress(ConnectionError):
        while client.recv(65536):
            pass
    return True


def test_a_guarded_tika_has_every_metric_in_the_manual_and_promtool_finds_no_fault(start, out, port):
    options = ("--guard", "--pid", "auto", *LIMITS, "--listen", f"127.0.0.1:{port}")
    with Watch(out, *options, env={"TIKA_SIZER_SLIP": "1"}):
        tika = start()
        tika.fork().take(200).work()
        tika.fork().take(2000)
        wait_for(lambda: metrics.scrape(port)['fork_exits_total{reason="guard"}'], "the kill")
        _, text = metrics.fetch(port)
    done = subprocess.run(
        [require("promtool"), "check", "metrics"], input=text, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout + done.stderr) == (0, "")

    now = metrics.samples(text)
    first_cells = re.findall(r"^\| (.*?) \|", (ROOT / "docs/monitoring.md").read_text(), re.M)
    listed = re.findall(r"`([a-z_]+)[`{]", " ".join(first_cells))
    assert {series.partition("{")[0] for series in now} <= set(listed)
    assert now["memory_limit_bytes"] == 1600 * MIB > now["memory_trip_bytes"]
    assert (
        200 * MIB < now['fork_memory_bytes{slot="0"}'] < now["memory_used_bytes"] < now["memory_peak_bytes"]
    )
    assert now['guard_kills_total{victim="fork"}'] == now['forks{state="busy"}'] == now["guard_active"] == 1
    assert now['finding{code="likely-slip",level="notice"}'] == now["memory_recommended_is_lower_bound"] == 1
    assert all(re.fullmatch(r"[a-z-]+|\d", label) for label in re.findall(r'="(.*?)"', text))


def test_only_get_and_head_of_metrics_are_served(watch, port):
    assert metrics.fetch(port, "HEAD") == (200, "")
    assert metrics.fetch(port, path="/metrics?any=query")[0] == 200
    assert [metrics.fetch(port, path=path)[0] for path in ("/", "/metrics/", "/../plan.json")] == [404] * 3
    assert [metrics.fetch(port, method)[0] for method in ("POST", "PUT", "DELETE")] == [405] * 3


@pytest.mark.parametrize(
    "sent",
    [
        b"",
        b"GET /metrics HTTP/1.1\r\nHost: s",
        b"GET /metrics HTTP/1.1\r\nLong: " + b"x" * 50_000,
        b"GET /metrics HTTP/1.1\r\nHost: s\r\nContent-Length: 999999999\r\n\r\nsome",
    ],
    ids=["idle", "unfinished", "long header", "long body"],
)
def test_a_crowd_of_bad_clients_holds_up_neither_a_scrape_nor_an_update(watch, machine, port, sent):
    with contextlib.ExitStack() as stack:
        first, *_ = (connect(stack, port, sent) for _ in range(300))
        assert metrics.scrape(port)["up"] == 1
        machine.own.set(8, 4096)
        watch.until_limits(8, 4096)
        wait_for(lambda: metrics.scrape(port)["memory_limit_bytes"] == 4096 * MIB, "the new limit")
        first.settimeout(5)
        assert is_closed(first)


def test_an_idle_client_is_dropped(watch, port):
    with contextlib.ExitStack() as stack:
        client = connect(stack, port)
        client.settimeout(60)
        assert client.recv(1) == b""


def test_a_port_in_use_is_an_error_before_anything_is_written(watch, port, tmp_path):
    told = refusal("watch", "--output-dir", tmp_path / "other", "--listen", f"127.0.0.1:{port}", status=1)
    assert f"--listen: cannot listen on 127.0.0.1:{port}: Address already in use" in told
    assert not (tmp_path / "other").exists()


@pytest.mark.parametrize(
    "address", ["9464", "127.0.0.1", "127.0.0.1:0", "127.0.0.1:65536", "::1:9464", "[::1]"]
)
def test_a_bad_address_is_refused(out, address):
    assert "is not an address and a port" in refusal("watch", "--output-dir", out, "--listen", address)


def test_beside_exec_a_listener_that_only_reads_gives_the_daemons_metrics_and_says_when_it_is_gone(
    start, out
):
    with metrics.listener(out) as port:
        assert metrics.scrape(port) == {"up": 0} and not out.exists()
        tika = start(wrapper=(SIZER, "exec", "--guard", "--output-dir", out, *LIMITS, "--"))
        guard.processes_of(out)
        tika.fork().take(200)
        wait_for(lambda: metrics.scrape(port).get('fork_memory_bytes{slot="0"}', 0) > 200 * MIB, "the fork")
        printed = metrics.samples(run("metrics", "--output-dir", out).stdout)
        assert printed.keys() == metrics.scrape(port).keys()
        tika.stop()
        wait_for(lambda: metrics.scrape(port) == {"up": 0}, "the daemon's end")


@pytest.mark.release_build
def test_the_static_program_prints_the_metrics_and_serves_them(watch, out):
    assert metrics.samples(sizer.run("metrics", "--output-dir", out, program=STATIC).stdout)["up"] == 1
    port = free_port()
    with subprocess.Popen(
        [STATIC, "metrics", "--output-dir", out, "--listen", f"127.0.0.1:{port}"]
    ) as server:
        try:
            wait_for(lambda: is_listening(port), "the port")
            assert metrics.scrape(port)["up"] == 1
        finally:
            server.terminate()


@pytest.mark.release_build
def test_with_no_address_it_listens_on_ipv4_and_ipv6(tmp_path):
    """The network is the test's own, and has only a loopback."""
    script = f"""
        {SIZER} metrics --output-dir . --listen :9464 & await_port 9464
        curl -fsS --noproxy '*' http://127.0.0.1:9464/metrics 'http://[::1]:9464/metrics'"""
    done = manual.run_alone(script, tmp_path)
    assert done.stdout.count("tika_sizer_up 0") == 2, done.stderr
