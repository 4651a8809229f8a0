"""The gate when it is hurt, has no disk or has clients that misbehave, before a stand-in for Tika."""

import contextlib
import hashlib
import http.client
import os
import signal
import socket
import struct
from pathlib import Path

import pytest

from support import guard, processes, sizer
from support.gate import Client, Gated, gate_of, head
from support.project import GIB, MIB, require, wait_for
from support.upstream import receipt

ONE_FORK = ("--num-clients", 1)
LARGE = bytes(range(256)) * (24 * MIB // 256)


def descriptors_of(pid):
    targets = []
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            targets.append(os.readlink(link))
    return targets


def spools_of(pid):
    return [target for target in descriptors_of(pid) if "tika-gate." in target]


def vanish(client):
    client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    client.close()


def refuses(port):
    with contextlib.suppress(ConnectionError), Client(port):
        return False
    return True


class TestProcesses:
    @pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP])
    def test_a_gate_that_is_hurt_under_load_refuses_nobody_and_cuts_no_answer_in_silence(self, out, how):
        def fetch_until_done():
            whole = 0
            while not done:
                with contextlib.suppress(ConnectionResetError, BrokenPipeError), Client(gate.port) as client:
                    assert client.put(b"size 300000", version="1.0").answer().body == b"x" * 300000
                    whole += 1
            return whole

        done = False
        with Gated(out) as gate:
            senders = [gate.later(fetch_until_done) for _ in range(4)]
            try:
                pid = gate_of(out)
                for _ in range(3):
                    count = len(gate.tika.arrivals)
                    wait_for(lambda count=count: len(gate.tika.arrivals) > count + 20, "some load")
                    os.kill(pid, how)
                    pid = gate_of(out, other_than=pid)
            finally:
                done = True
            assert all(each.result() for each in senders)
            assert gate.put(b"words").status == 200 and gate.log().count("starting another") == 3

    def test_an_answer_that_ends_with_its_connection_is_reset_when_the_gate_is_killed(self, out):
        with Gated(out) as gate:
            answer = gate.connect().put(b"size 100000000", version="1.0").begin()
            os.kill(gate_of(out), signal.SIGKILL)
            with pytest.raises(ConnectionResetError):
                answer.read()

    @pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP])
    def test_requests_go_on_while_the_daemon_is_replaced(self, out, how):
        with Gated(out, *ONE_FORK) as gate:
            held, (daemon, _) = gate.hold(), guard.processes_of(out)
            os.kill(daemon, how)
            assert gate.get().status == 200
            guard.processes_of(out, other_than=[daemon]) if how == signal.SIGKILL else os.kill(
                daemon, signal.SIGCONT
            )
            gate.tika.release()
            assert held.answer().body == receipt(b"hold ")
            assert gate.put(b"oom").status == 503 and gate.failed(1)

    def test_the_port_closes_and_the_gate_ends_when_tika_has_gone(self, out):
        with Gated(out) as gate:
            pid, idle = gate_of(out), gate.connect()
            assert idle.put(b"words").answer().status == 200
            gate.process.kill()
            gate.process.wait()
            wait_for(lambda: not processes.is_running(pid), "the gate to end")
            assert wait_for(lambda: refuses(gate.port), "the port to close") and idle.read() == b""

    @pytest.mark.release_build  # as it takes a minute
    def test_a_tika_that_never_comes_back_costs_a_503_and_a_finding(self, out):
        with Gated(out, serves=False) as gate:
            probe, parse = gate.later(gate.get), gate.later(gate.put, b"words")
            assert probe.result().status == parse.result().status == 503
            assert gate.get().status == 503
            gate.status_when(lambda now: "tika-unreachable" in sizer.codes(now))
            gate.serve()
            assert gate.put(b"words").status == 200


class TestDisk:
    @pytest.mark.parametrize("options", ["ro", "size=1m", "size=1g"], ids=["read-only", "full", "tmpfs"])
    def test_with_no_room_to_keep_them_bodies_pass_straight_through(self, out, mounts, options):
        mounts.mount("-t", "tmpfs", "-o", options, "none", "/dev/shm")
        with Gated(out, env={"TMPDIR": "/dev/shm"}, wrapper=mounts.enter) as gate:
            uploads = [gate.later(gate.put, LARGE + b"%d" % number) for number in range(4)]
            assert [each.result().body for each in uploads] == [receipt(LARGE + b"%d" % n) for n in range(4)]
            assert gate.put(b"size 50000000").body == b"x" * 50000000

    def test_a_tmpfs_is_kept_to_a_small_part_of_the_memory_limit(self, out, mounts):
        mounts.mount("-t", "tmpfs", "-o", "size=4g", "none", "/dev/shm")
        with Gated(out, *ONE_FORK, env={"TMPDIR": "/dev/shm"}, wrapper=mounts.enter) as gate:
            gate.hold()
            uploads = [gate.later(gate.put, LARGE) for _ in range(8)]
            gate.until_requests(waiting=8)
            disk = os.statvfs(mounts.reach("/dev/shm"))
            assert 0 < (disk.f_blocks - disk.f_bfree) * disk.f_bsize <= 2 * GIB // 64 + MIB
            gate.tika.release()
            assert {each.result().body for each in uploads} == {receipt(LARGE)}

    @pytest.mark.parametrize("version", ["1.0", "1.1"])
    def test_an_answer_that_is_passed_on_and_then_cut_ends_in_a_reset(self, out, version):
        with Gated(out, env={"TMPDIR": "/nowhere"}) as gate, pytest.raises(ConnectionResetError):
            gate.put(b"cut 50000000", version=version)

    def test_an_upload_that_was_not_kept_is_not_sent_twice(self, out):
        with Gated(out, env={"TMPDIR": "/nowhere"}) as gate:
            assert gate.put(b"crash " + LARGE).status == 503
            assert len(gate.tika.starts()) == 1

    @pytest.mark.parametrize(("folder", "copies"), [("/tmp", 1), ("/tmp", 6), ("/nowhere", 1)])
    @pytest.mark.parametrize("chunked", [False, True], ids=["length", "chunks"])
    def test_a_large_culprit_is_named_by_the_hash_of_its_body(self, out, folder, copies, chunked):
        body = b"oom " + copies * LARGE
        with Gated(out, *ONE_FORK, env={"TMPDIR": folder}) as gate:
            with contextlib.closing(http.client.HTTPConnection("127.0.0.1", gate.port)) as client:
                client.request("PUT", "/tika", iter([body[:1000], body[1000:]]) if chunked else body)
                assert client.getresponse().status == 503
            assert gate.failed(1)[0]["sha256"] == hashlib.sha256(body).hexdigest()
            read_bytes = int(Path(f"/proc/{gate_of(out)}/io").read_text().split()[1])
            assert read_bytes < len(body) + 65 * MIB, "the gate would seem to hang on a slow disk"

    def test_no_document_has_a_name_on_disk_or_stays_there(self, out, tmp_path):
        (spool := tmp_path / "spool").mkdir()
        with Gated(out, *ONE_FORK, env={"TMPDIR": spool}) as gate:
            gate.hold()
            gate.connect().put(LARGE)
            gate.until_requests(waiting=1)
            pid = gate_of(out)
            [kept] = spools_of(pid)
            assert kept.startswith(str(spool)) and kept.endswith("(deleted)")
            os.kill(pid, signal.SIGKILL)
            assert not spools_of(gate_of(out, other_than=pid)) and not list(spool.iterdir())

    @pytest.mark.release_build
    def test_an_upload_of_2_gib_arrives_whole(self, out):
        piece, digest = LARGE[:MIB], hashlib.sha256()
        with Gated(out) as gate:
            client = gate.connect().send(head("PUT /tika HTTP/1.1", Content_Length=2 * GIB))
            for _ in range(2 * GIB // MIB):
                digest.update(piece)
                client.send(piece)
            assert client.answer().body == f"{digest.hexdigest()} {2 * GIB}".encode()

    @pytest.mark.release_build
    def test_a_slow_reader_of_500_mib_gets_all_of_it_and_holds_no_turn(self, out):
        with Gated(out, *ONE_FORK) as gate:
            answer = gate.connect().put(b"size %d" % (500 * MIB)).begin()
            assert gate.put(b"next").status == 200
            assert sum(len(piece) for piece in iter(lambda: answer.read(MIB), b"")) == 500 * MIB


class TestClients:
    REQUEST = head("PUT /tika HTTP/1.1", Content_Length=12) + b"size 9000000"

    def test_clients_that_vanish_at_any_point_leave_nothing_behind(self, out):
        with Gated(out, *ONE_FORK) as gate:
            assert gate.get().status == 200
            pid = gate_of(out)
            before = len(descriptors_of(pid))
            for length in range(len(self.REQUEST) + 1):
                gate.connect().send(self.REQUEST[:length]).close()
                vanish(gate.connect().send(self.REQUEST[:length]))
            vanish(gate.connect().send(head("PUT /tika HTTP/1.1", Content_Length=GIB), LARGE))
            (reader := gate.connect().send(self.REQUEST)).begin()
            vanish(reader)
            assert gate.put(b"next").status == 200
            assert not gate.until_requests(unfinished=0)["failed_documents"]
            wait_for(lambda: len(descriptors_of(pid)) <= before, "the gate to close what they left")

    def test_clients_that_stall_at_any_point_hold_no_turn(self, out):
        with Gated(out, *ONE_FORK) as gate:
            for length in range(len(self.REQUEST) + 1):
                gate.connect().send(self.REQUEST[:length])
            assert gate.put(b"next").status == 200

    def test_a_client_that_stalls_with_a_turn_loses_it_to_one_that_waits(self, out):
        with Gated(out, *ONE_FORK, env={"TMPDIR": "/nowhere"}) as gate:
            uploader = gate.connect().send(head("PUT /tika HTTP/1.1", Content_Length=GIB), LARGE)
            gate.until_requests(running=1)
            assert gate.put(b"next").status == 200
            reader = gate.connect().put(b"size 500000000").begin()
            assert gate.put(b"next").status == 200
            for read in (uploader.read, reader.read):
                with pytest.raises((ConnectionResetError, http.client.IncompleteRead)):
                    read()

    def test_more_connections_than_descriptors_keep_nobody_out(self, out):
        with Gated(out, wrapper=[require("prlimit"), "--nofile=128"]) as gate:
            for _ in range(150):
                gate.connect().send(b"PUT /ti")
            assert gate.put(LARGE).body == receipt(LARGE)

    def test_past_the_length_of_the_line_a_request_gets_a_429_and_a_probe_its_answer(self, out):
        with Gated(out, *ONE_FORK, wrapper=[require("prlimit"), "--nofile=128"]) as gate:
            gate.hold()
            clients = [gate.connect().put(b"words", Connection="close") for _ in range(100)]
            assert gate.get().status == 200
            gate.status_when(lambda now: now["requests"]["codes"].get("429"))
            gate.tika.release()
            assert {client.answer().status for client in clients} == {200, 429}
