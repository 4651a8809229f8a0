"""Real clients, and odd ways to speak HTTP. Each takes a port, and returns what its user would see."""

import contextlib
import gzip
import json
import re
import select
import socket
import subprocess
import sys

from support import corpus, tika_jars
from support.gate import Client, head
from support.nginx import nginx
from support.project import MIB, require

PACKAGES = ("tika==3.3.2", "tika-client[httpx]==1.0.0")
DOCUMENT = corpus.docx(200)
LARGE_DOCUMENT = corpus.text(600_000)  # past the inline limit that a parent without the gate has in 2Gi
FORM = (
    b'--x\r\nContent-Disposition: form-data; name="file"; filename="a.docx"\r\n\r\n%s\r\n--x--\r\n' % DOCUMENT
)
UPLOAD_LIMIT = 8 * MIB
PARSING = (
    "/tika",
    "/tika/text",
    "/rmeta",
    "/rmeta/text",
    "/meta",
    "/unpack/all",
    "/detect",
    "/detect/stream",
)
QUERIES = ("/", "/version", "/tika", "/mime-types", "/detectors", "/parsers", "/status", "/nowhere")

TIKA_PYTHON = """
import sys
from tika import parser
parsed = parser.from_buffer(sys.stdin.buffer.read(), sys.argv[1])
print(parsed["status"], parsed["content"] or parsed["metadata"]["tk:content"])
"""
TIKA_CLIENT = """
import pathlib, sys, tempfile, tika_client
with tempfile.NamedTemporaryFile(suffix=".docx") as file, tika_client.TikaClient(sys.argv[1]) as client:
    file.write(sys.stdin.buffer.read())
    file.flush()
    for _ in range(2):
        try:
            print(client.tika.as_text.from_file(pathlib.Path(file.name)).content)
        except Exception as error:
            print(type(error))
"""


def steady(body):
    """Without what differs between any two runs: times, and the names of temporary files."""
    if body.startswith(b"PK"):
        return b"an archive"
    body = re.sub(rb'(parse[_-]time[_-]millis"?(?:[:,]| content=)"?)\d+', rb"\1", body)
    return re.sub(rb"(apache-tika|tika-[a-z-]+)-\d+|(127\.0\.0\.1|localhost):\d+|@[0-9a-f]{6,8}\b", b"", body)


def seen(answer):
    """A length is of the body, which is compared."""
    headers = {
        name: value for name, value in answer.headers.items() if name not in ("Date", "Content-Length")
    }
    body = gzip.decompress(answer.body) if headers.get("Content-Encoding") == "gzip" else answer.body
    return answer.status, headers, steady(body)


def exchange(port, *request, method="PUT"):
    with Client(port) as client:
        return seen(client.send(*request).answer(method))


def put(port, path, body, version="1.1", **headers):
    return exchange(port, head(f"PUT {path} HTTP/{version}", Content_Length=len(body), **headers), body)


def every_endpoint(port):
    return {path: put(port, path, DOCUMENT) for path in PARSING} | {
        f"GET {path}": exchange(port, head(f"GET {path} HTTP/1.1")) for path in QUERIES
    }


def multipart(port):
    headers = {"Content-Type": "multipart/form-data; boundary=x", "Content-Length": len(FORM)}
    paths = ("/tika/form", "/rmeta/form", "/meta/form", "/tika/config", "/rmeta/config")
    return {path: exchange(port, head(f"POST {path} HTTP/1.1", **headers), FORM) for path in paths}


def chunked(port):
    body = b"%x\r\n%s\r\n0\r\n\r\n" % (len(DOCUMENT), DOCUMENT)
    return exchange(port, head("PUT /tika HTTP/1.1", Transfer_Encoding="chunked"), body)


def large_upload(port):
    return put(port, "/tika/xml", LARGE_DOCUMENT), put(port, "/tika", LARGE_DOCUMENT)


def gzip_both_ways(port):
    return put(port, "/tika", gzip.compress(DOCUMENT), Content_Encoding="gzip", Accept_Encoding="gzip")


def head_request(port):
    return exchange(port, head("HEAD /version HTTP/1.1"), method="HEAD")


def empty_body(port):
    return put(port, "/tika", b""), exchange(port, head("PUT /rmeta HTTP/1.1"))


def pipelining(port):
    request = head("PUT /tika HTTP/1.1", Content_Length=len(DOCUMENT)) + DOCUMENT
    with Client(port) as client:
        client.send(request, head("GET /version HTTP/1.1"), request)
        return [seen(client.answer()) for _ in range(3)]


def http_1_0(port):
    return put(port, "/tika", DOCUMENT, "1.0"), put(port, "/tika", LARGE_DOCUMENT, "1.0")


def half_closed(port):
    with Client(port) as client:
        client.put(DOCUMENT).socket.shutdown(socket.SHUT_WR)
        return seen(client.answer())


def refused_midway(port):
    """Uploads past UPLOAD_LIMIT, which the gate keeps, and which it passes straight through."""

    def send_until_answered(size):
        with Client(port) as client:
            client.send(head("PUT /tika HTTP/1.1", Content_Length=size))
            with contextlib.suppress(ConnectionError):
                for _ in range(size // MIB):
                    if not select.select([client.socket], [], [], 0)[0]:
                        client.send(b"x" * MIB)
            return client.answer().status

    return send_until_answered(4 * UPLOAD_LIMIT), send_until_answered(2048 * MIB)


def _run(*command, **options):
    done = subprocess.run(
        list(map(str, command)), input=DOCUMENT, capture_output=True, timeout=300, **options
    )
    return done.returncode == 0, steady(done.stdout)  # how a broken connection fails varies from run to run


def _curl(port, *options):
    return _run(require("curl"), "-s", "--noproxy", "*", "-w", "%{http_code}", *options, _url(port) + "/tika")


def _url(port):
    return f"http://127.0.0.1:{port}"


def curl_expecting_100(port):
    return _curl(port, "-T", "-", "-H", "Expect: 100-continue", "--expect100-timeout", 600)


def curl_with_http_2(port):
    """Only Tika 4 speaks it."""
    return [
        _curl(port, "-X", "PUT", "--data-binary", "@-", "-H", "Content-Type:", how)
        for how in ("--http2", "--http2-prior-knowledge")
    ]


def behind_nginx(port):
    with nginx(port) as front:
        return _curl(front, "-T", "-")


def javas_client(port):
    return _run(require("java"), tika_jars.JAVA_SOURCES / "PutDocument.java", _url(port) + "/tika")


def _python(script, port):
    def install(folder):
        subprocess.run(
            [sys.executable, "-m", "pip", "install", "-q", "--target", folder, *PACKAGES], check=True
        )

    folder = tika_jars.cached(f"clients-{tika_jars.digest(json.dumps(PACKAGES).encode())}", install)

    return _run(sys.executable, "-c", script, _url(port), cwd=folder, env={"TIKA_CLIENT_ONLY": "1"})


def tika_python(port):
    return _python(TIKA_PYTHON, port)


def tika_client(port):
    return _python(TIKA_CLIENT, port)


# Each of these gets some document's text, from either Tika.
READING = (
    every_endpoint, multipart, chunked, large_upload, gzip_both_ways, pipelining, http_1_0, half_closed,
    curl_expecting_100, curl_with_http_2, behind_nginx, javas_client, tika_python,
)  # fmt: skip
ALL = (*READING, head_request, empty_body, tika_client)
