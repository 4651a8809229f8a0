"""A gate under `exec`, before a stand-in for Tika, and clients that do what a test needs of them."""

import contextlib
import http.client
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from . import guard, processes, sizer, stand_in
from .fakes import TIKA_COMMAND
from .project import SIZER, require, wait_for
from .tika_server import free_port
from .upstream import Upstream

PATIENCE_SECONDS = 120
LIMITS = ("--cpus", 2, "--memory", "2Gi")


@dataclass(frozen=True)
class Answer:
    status: int
    headers: dict
    body: bytes


class Client(contextlib.AbstractContextManager):
    """One connection, on which a test writes what it likes."""

    def __init__(self, port, host="127.0.0.1"):
        self.socket = socket.create_connection((host, port), PATIENCE_SECONDS)
        self._reader = self.socket.makefile("rb")

    def __exit__(self, *_):
        self._reader.close()
        self.socket.close()

    close = __exit__

    def send(self, *parts):
        self.socket.sendall(b"".join(parts))
        return self

    def put(self, body, path="/tika", version="1.1", **headers):
        return self.send(head(f"PUT {path} HTTP/{version}", Content_Length=len(body), **headers), body)

    def begin(self, method="PUT"):
        """The next answer, with its body still to be read."""
        response = http.client.HTTPResponse(self, method=method)
        response.begin()
        return response

    def answer(self, method="PUT"):
        response = self.begin(method)
        return Answer(response.status, dict(response.headers), response.read())

    def read(self, size=-1):
        return self._reader.read(size)

    def makefile(self, _):
        """For HTTPResponse, which would close the reader and lose the start of the next answer."""
        return _Unclosed(self._reader)


class _Unclosed:
    def __init__(self, reader):
        self.read, self.readline, self.readinto = reader.read, reader.readline, reader.readinto

    def close(self):
        pass

    flush = close


def head(line, **headers):
    """An underscore in a header's name is a dash."""
    lines = [f"{name.replace('_', '-')}: {value}" for name, value in ({"Host": "tika"} | headers).items()]
    return "\r\n".join([line, *lines, "", ""]).encode("utf-8", "surrogateescape")


def gate_of(directory, other_than=None):
    """The gate's process, once the daemon has one."""

    def find():
        below = processes.descendants(daemon) if (daemon := guard.daemon_of(directory)) else []
        gates = [pid for pid in below if processes.name_of(pid) == "tika-gate" and processes.is_running(pid)]
        return next((pid for pid in gates if pid != other_than), None)

    return wait_for(find, "the gate", 60)


def option_of(pid, name):
    words = processes.command_line(pid)
    return words[words.index(name) + 1]


class Gated(contextlib.ExitStack):
    """Runs while entered. A small JVM has Tika's command line, and `tika` answers on its port.

    arguments: Tika's, in place of -h and -p. "{port}" is the port that the clients use.
    """

    def __init__(self, out, *options, arguments=None, env=None, wrapper=(), program=SIZER, serves=True):
        super().__init__()
        self.out, self.port = out, free_port()
        self._log = out.with_name("log")
        arguments = ("-h", "127.0.0.1", "-p", "{port}") if arguments is None else arguments
        version = () if "--tika-version" in options else ("--tika-version", 4)
        words = [
            *(*wrapper, program, "exec", "--output-dir", out, *LIMITS, *version, *options, "--"),
            *(require("java"), *stand_in.QUIET, "-cp", stand_in.classes(), TIKA_COMMAND[-1], *arguments),
        ]
        self.command = [self._fill(word) for word in words]
        self._env = sizer.GATED | {name: self._fill(value) for name, value in (env or {}).items()}
        self._serves = serves

    def _fill(self, word):
        return str(word).replace("{port}", str(self.port))

    def __enter__(self):
        with open(self._log, "wb") as log:
            self.process = subprocess.Popen(
                self.command,
                env=sizer.environment(self._env),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        self.callback(self.process.communicate)
        self._senders = self.enter_context(ThreadPoolExecutor(64))
        try:
            assert self.process.stdout.readline(), self.log()
            self.tika = self.serve() if self._serves else None
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *failure):
        super().__exit__(*failure)
        assert "Sanitizer" not in self.log() and "runtime error" not in self.log(), self.log()

    def serve(self, port=None):
        port = port or int(option_of(self.process.pid, "-p"))
        assert port != self.port, self.log()
        self.tika = self.enter_context(Upstream(port))
        return self.tika

    def log(self):
        return self._log.read_text()

    def connect(self, host="127.0.0.1"):
        return self.enter_context(Client(self.port, host))

    def put(self, body, *arguments, **headers):
        with Client(self.port) as client:
            return client.put(body, *arguments, **headers).answer()

    def later(self, function, *arguments, **keywords):
        return self._senders.submit(function, *arguments, **keywords)

    def get(self, path="/version"):
        with Client(self.port) as client:
            return client.send(head(f"GET {path} HTTP/1.1")).answer()

    def hold(self, name="", **keywords):
        """A client whose request Tika is at work on."""
        count = len(self.tika.starts())
        client = self.connect().put(f"hold {name}".encode(), **keywords)
        wait_for(lambda: len(self.tika.starts()) > count, "the request to reach Tika")
        return client

    def metrics(self):
        return sizer.run("metrics", "--output-dir", self.out).stdout

    def status_when(self, condition, what="the status"):
        return sizer.status_when(self.out, condition, what)

    def until_requests(self, **counts):
        return self.status_when(lambda now: counts.items() <= now["requests"].items(), f"requests {counts}")

    def failed(self, count):
        """The failed documents, the oldest first, once there are so many."""
        now = self.status_when(lambda now: len(now["failed_documents"]) >= count, f"{count} failed documents")
        return now["failed_documents"][::-1]
