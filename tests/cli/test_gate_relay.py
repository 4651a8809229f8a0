"""What the gate passes on and what it refuses, before a stand-in for Tika."""

import socket

import pytest

from support.gate import Gated, head
from support.project import MIB, SIZER, STATIC
from support.upstream import receipt


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Gated(tmp_path_factory.mktemp("gate") / "out") as gate:
        yield gate


@pytest.fixture
def gate(running):
    running.tika.arrivals.clear()
    return running


def chunked(body, size):
    pieces = [body[at : at + size] for at in range(0, len(body), size)]
    return b"".join(b"%x;a=b\r\n%s\r\n" % (len(piece), piece) for piece in pieces) + b"0\r\nA: b\r\n\r\n"


@pytest.mark.parametrize("program", [SIZER, pytest.param(STATIC, marks=pytest.mark.release_build)])
def test_both_programs_have_the_gate_by_default(out, program):
    with Gated(out, program=program) as gate:
        assert gate.put(b"words").body == receipt(b"words")
        assert gate.until_requests(codes={"200": 1})["gated"]


@pytest.mark.parametrize("size", [0, 1, 1024, 1025, 128 * 1024 + 1, 9 * MIB])
def test_a_body_arrives_whole_with_a_length_and_in_chunks(gate, size):
    body = bytes(range(251)) * (size // 251) + b"." * (size % 251)
    client = gate.connect()
    assert client.put(body).answer().body == receipt(body)
    client.send(head("PUT /tika HTTP/1.1", Transfer_Encoding="chunked"), chunked(body, 4099))
    assert client.answer().body == receipt(body)


def test_tika_gets_every_header_but_those_of_one_hop(gate):
    own = {"Authorization": "Basic eA==", "X-Tika-OCRLanguage": "deu", "Accept": ""}
    hop = {
        "Connection": "Upgrade, HTTP2-Settings",
        "Upgrade": "h2c",
        "HTTP2-Settings": "AA",
        "TE": "trailers",
    }
    assert gate.put(b"words", "/rmeta/text?a=%20b", **own, **hop).status == 200
    [seen] = gate.tika.arrivals
    assert seen.line == "PUT /rmeta/text?a=%20b HTTP/1.1"
    assert seen.headers == own | {"Host": "tika", "Content-Length": "5"}


def test_a_request_may_come_a_byte_at_a_time(gate):
    client = gate.connect()
    client.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    for byte in head("PUT /tika HTTP/1.1", Transfer_Encoding="chunked") + chunked(b"some words", 3):
        client.send(bytes([byte]))
    assert client.answer().body == receipt(b"some words")


def test_pipelined_requests_are_answered_in_their_order(gate):
    bodies = [b"%d" % number * number for number in range(1, 200)]
    client = gate.connect()
    client.send(*(head("PUT /tika HTTP/1.1", Content_Length=len(body)) + body for body in bodies))
    assert [client.answer().body for _ in bodies] == [receipt(body) for body in bodies]


def test_a_client_that_expects_100_continue_gets_it_once(gate):
    client = gate.connect().send(head("PUT /tika HTTP/1.1", Content_Length=5, Expect="100-continue"))
    interim = b"HTTP/1.1 100 Continue\r\n\r\n"
    assert client.read(len(interim)) == interim
    assert client.send(b"words").read(12) == b"HTTP/1.1 200"


def test_head_has_the_length_and_no_body(gate):
    client = gate.connect().send(head("HEAD /version HTTP/1.1"))
    assert client.answer("HEAD").headers["Content-Length"] == str(len(receipt(b"")))
    assert client.put(b"next").answer().body == receipt(b"next")


def test_http_1_0_gets_no_chunks(gate):
    answer = gate.put(b"size 3000000", version="1.0")
    assert "Transfer-Encoding" not in answer.headers and answer.body == b"x" * 3000000


def test_http_1_0_keeps_its_connection_only_if_it_asks(gate):
    client = gate.connect()
    assert (
        client.put(b"a", version="1.0", Connection="keep-alive").answer().headers["Connection"]
        == "keep-alive"
    )
    assert client.put(b"b", version="1.0").answer().body == receipt(b"b")
    assert client.read() == b""


def test_a_client_that_has_closed_its_half_gets_the_answer(out):
    with Gated(out) as gate:
        client = gate.hold()
        client.socket.shutdown(socket.SHUT_WR)
        client.socket.recv(1, socket.MSG_PEEK)  # with which the gate asks whether it is still there
        gate.tika.release()
        assert client.answer().body == receipt(b"hold ")


@pytest.mark.parametrize(
    ("request_bytes", "status"),
    [
        (head("PUT /tika HTTP/1.1", Content_Length=5, Transfer_Encoding="chunked") + b"0\r\n\r\n", 400),
        (head("PUT /tika HTTP/1.1", Transfer_Encoding="chunked", Content_Length=5) + b"0\r\n\r\n", 400),
        (head("PUT /tika HTTP/1.1", Content_Length=1, content_length=2) + b"ab", 400),
        (head("PUT /tika HTTP/1.1", Content_Length=-1), 400),
        (head("PUT /tika HTTP/1.1", Content_Length=2**64), 400),
        (head("PUT /tika HTTP/1.1", Transfer_Encoding="gzip, chunked") + b"0\r\n\r\n", 400),
        (head("PUT /tika HTTP/1.0", Transfer_Encoding="chunked") + b"0\r\n\r\n", 400),
        (head("PUT /tika HTTP/1.1", Transfer_Encoding="chunked") + b"2\r\nab\r\nzz\r\n", 400),
        (head("PUT /tika HTTP/1.1", Transfer_Encoding="chunked") + b"2\r\nabcd\r\n0\r\n\r\n", 400),
        (b"PUT /tika HTTP/1.1\r\nContent-Length : 0\r\n\r\n", 400),
        (b"\x16\x03\x01\x02\x00\x01\x00\x01\xfc\x03\x03", 400),
        (head("GET /version HTTP/1.1", Cookie="x" * 33 * 1024), 431),
        (b"GET /" + b"x" * MIB, 431),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else value,
)
def test_a_request_with_no_one_meaning_is_refused_and_reaches_no_tika(gate, request_bytes, status):
    client = gate.connect().send(request_bytes)
    answer = client.answer()
    assert (answer.status, answer.headers["Connection"], client.read()) == (status, "close", b"")
    assert answer.body.startswith(b"tika-sizer: ")
    assert gate.put(b"next").status == 200
    assert [arrival.start for arrival in gate.tika.arrivals] == [b"next"]


def test_headers_past_tikas_own_limit_are_tikas_to_refuse(gate):
    assert gate.put(b"words", Cookie="x" * 30 * 1024).status == 200
