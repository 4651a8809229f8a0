"""Where the gate listens, where Tika goes, and when there is no gate. A small JVM stands in for Tika."""

import json
import socket
import subprocess

import pytest

from support import processes, sizer, stand_in
from support.fakes import TIKA_COMMAND
from support.gate import LIMITS, Client, Gated, option_of
from support.project import MIB, require
from support.sizer import GATED, Watch, codes, finding
from support.tika_server import free_port
from support.upstream import Upstream, receipt

ON_LOOPBACK = ("-h", "127.0.0.1")
TIKA_3 = ("--tika-version", 3)


def assert_relays(gate, host="127.0.0.1"):
    assert gate.connect(host).put(b"words").answer().body == receipt(b"words")
    assert option_of(gate.process.pid, "-h") == "127.0.0.1"
    assert sizer.status(gate.out)["port"] == gate.port


def why_ungated(gate):
    now = gate.status_when(lambda now: "not-gated" in codes(now))
    assert not now["gated"] and "requests" not in now
    return finding(now, "not-gated")["message"]


class TestAddress:
    @pytest.mark.parametrize(
        ("arguments", "env"),
        [
            (("-p", "{port}"), {}),
            (("--serverSetting", "port={port}"), {}),
            ((), {"TIKA_SERVER_SETTING_PORT": "{port}"}),
            (("-p", "{port}"), {"TIKA_SERVER_SETTING_PORT": "1"}),
        ],
    )
    def test_it_is_the_one_that_tika_would_have_had(self, out, arguments, env):
        with Gated(out, arguments=arguments, env=env) as gate:
            assert_relays(gate)

    def test_it_may_come_from_the_config(self, out, config):
        port = free_port()
        with Gated(out, *config({"server": {"port": port, "host": "127.0.0.2"}}), arguments=()) as gate:
            gate.port = port
            assert_relays(gate, "127.0.0.2")
            with pytest.raises(ConnectionRefusedError):
                Client(port)

    def test_it_may_come_from_tika_3s_config(self, out, tmp_path):
        port, path = free_port(), tmp_path / "tika-config.xml"
        path.write_text(f"<properties><server><params><port>{port}</port></params></server></properties>")
        with Gated(out, *TIKA_3, arguments=("-c", path)) as gate:
            gate.port = port
            assert_relays(gate)

    def test_it_may_be_of_ipv6(self, out):
        with Gated(out, arguments=("-h", "[::1]", "-p", "{port}")) as gate:
            assert_relays(gate, "::1")

    def test_a_shell_line_like_the_stock_images_has_its_host_replaced(self, out):
        gate = Gated(out, arguments=())
        java = gate.command[gate.command.index("--") + 1 :]
        line = f"exec {' '.join(java)} -h 127.0.0.2 $0 $@"
        gate.command[-len(java) :] = ["/bin/sh", "-c", line, "-p", str(gate.port)]
        with gate:
            assert_relays(gate, "127.0.0.2")

    def test_a_port_in_use_is_an_error_before_tika_starts(self, out):
        with socket.create_server(("127.0.0.1", 0)) as other:
            port = other.getsockname()[1]
            result = sizer.run(*Gated(out, arguments=("-p", port)).command[1:], env=GATED, status=1)
        assert result.stdout == "" and f"localhost:{port}: Address already in use" in result.stderr

    @pytest.mark.parametrize("word", ["--help", "-?"])
    def test_tikas_help_needs_no_port(self, out, word):
        with socket.create_server(("127.0.0.1", 0)) as other:
            command = Gated(out, arguments=("-p", other.getsockname()[1], word)).command
            assert sizer.run(*command[1:], env=GATED, stdin=subprocess.DEVNULL).stdout


class TestGateAddress:
    def test_exec_leaves_tika_where_it_is(self, out):
        tikas = free_port()
        with Gated(out, "--gate-address", "127.0.0.1:{port}", arguments=(*ON_LOOPBACK, "-p", tikas)) as gate:
            assert_relays(gate)
            assert option_of(gate.process.pid, "-p") == str(tikas)

    def test_watch_relays_to_the_tika_that_it_guards(self, out, config):
        port, tikas = free_port(), free_port()
        options = (*LIMITS, *config({"server": {"port": tikas}}), "--guard")
        sizer.run("write", "--output-dir", out, *options[:-1])
        with stand_in.Launcher(out) as launcher, Upstream(tikas):
            following = ("--pid", launcher.start().pid, "--gate-address", f"127.0.0.1:{port}")
            with Watch(out, *options, *following, env=GATED), Client(port) as client:
                assert client.put(b"words").answer().body == receipt(b"words")

    def test_tikas_own_address_is_not_taken(self, out):
        with Gated(out, "--gate-address", "127.0.0.1:{port}", serves=False) as gate:
            assert "Tika has the address" in why_ungated(gate)

    def test_it_needs_the_guard(self, out):
        assert "needs --guard" in sizer.refusal("watch", "--output-dir", out, "--gate-address", "127.0.0.1:1")


class TestNoGate:
    @pytest.mark.parametrize("option", ["--gate=false", "--guard=false"])
    def test_an_option_leaves_tika_its_port_without_a_word(self, out, option):
        with Gated(out, option, serves=False) as gate:
            assert option_of(gate.process.pid, "-p") == str(gate.port) and "not-gated" not in gate.log()

    def test_with_tls(self, out, config):
        with Gated(out, *config({"server": {"tlsConfig": {"active": True}}}), serves=False) as gate:
            assert "TLS" in why_ungated(gate) and option_of(gate.process.pid, "-p") == str(gate.port)

    def test_with_several_ports(self, out):
        with Gated(out, *TIKA_3, arguments=("-p", "1001-1002"), serves=False) as gate:
            assert "several ports" in why_ungated(gate)

    def test_with_a_script_that_passes_nothing_on(self, out, tmp_path):
        script = tmp_path / "start"
        java = f"{require('java')} -cp {stand_in.classes()} {TIKA_COMMAND[-1]} -h 127.0.0.2 -c $TIKA_CONFIG"
        script.write_text(f"#!/bin/sh\nexec {java}\n")
        script.chmod(0o755)
        gate = Gated(out, serves=False)
        gate.command[gate.command.index("--") + 1 :] = [script]
        with gate:
            assert "cannot be made to move" in why_ungated(gate)
            assert "-p" not in processes.command_line(gate.process.pid)


def test_the_plan_counts_the_gate():
    gated, ungated = (sizer.plan(*LIMITS, "--guard", f"--gate={on}") for on in ("true", "false"))
    assert gated["reserveBytes"] - ungated["reserveBytes"] == 16 * MIB


@pytest.mark.parametrize("has_gate", [True, False])
def test_tikas_limit_for_inline_uploads_is_lowered_only_without_the_gate(out, has_gate):
    with Gated(out, f"--gate={str(has_gate).lower()}", serves=False):
        pipes = json.loads((out / "tika-config.json").read_text())["pipes"]
        assert (pipes["maxInlineBytes"] == 10 * MIB) == has_gate


def test_metrics_that_cannot_be_served_leave_a_finding_and_tika_starts(out):
    with socket.create_server(("127.0.0.1", 0)) as other:
        address = f"127.0.0.1:{other.getsockname()[1]}"
        with Gated(out, "--listen", address) as gate:
            assert address in finding(sizer.status(out), "listen-failed")["message"]
            assert_relays(gate)
