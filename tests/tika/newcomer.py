"""A new user's machine: the static program on PATH, and nothing else of ours."""

import json
import os
import shutil
import signal
import subprocess
import sys

from support import processes, sizer
from support.project import MIB, SIZER, STATIC, require, wait_for
from support.tika_server import PATIENCE_SECONDS
from tika.deployment import QUICK_START
from tika.isolation import entered_by, isolated

URL = "http://localhost:9998"
TLS_URL = "https://localhost:9998"

# G1 rounds a heap up to whole regions, and a heap as large as the machine has large ones.
LARGEST_REGION = 32 * MIB

# SIOCSIFFLAGS with IFF_UP, as not every machine has `ip`.
LOOPBACK_UP = """
import fcntl, socket, struct
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))
"""


class Newcomer:
    """The network is its own too, so a command can run as typed, on Tika's default port."""

    def __init__(self, deployment):
        self.home = deployment.folder / "home"
        (self.home / "bin").mkdir(parents=True)
        shutil.copy(STATIC, self.home / "bin/tika-sizer")
        self._env = {"PATH": f"{self.home}/bin:{os.environ['PATH']}", "JAVA_TOOL_OPTIONS": QUICK_START}
        self._env |= sizer.GATED
        self._isolation = deployment.enter(isolated(deployment.folder, network=True))
        self._process, self._url = None, URL
        self.run(sys.executable, "-c", LOOPBACK_UP)

    def _inside(self, directory):
        return [*self._isolation.enter, "env", f"--chdir={directory}"]

    def run(self, program, *arguments, **options):
        wrapper = self._inside(self.home)
        return sizer.run(*arguments, program=program, wrapper=wrapper, env=self._env, **options)

    def start(self, line, directory=None, url=URL):
        """Types a command that starts Tika, and waits for Tika."""
        self._url = url
        with open(self.home / "log", "wb") as log:
            self._process = subprocess.Popen(
                [*self._inside(directory or self.home), "sh", "-c", f"exec {line}"],
                env=sizer.environment(self._env),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

        def answers():
            assert self._process.poll() is None, self.log()
            return self._curl("version", "--retry", 1, "--retry-connrefused", status=None).returncode == 0

        wait_for(answers, "Tika to start", PATIENCE_SECONDS)

    def _curl(self, path, *arguments, **options):
        return self.run(
            require("curl"), "-fsSk", "--noproxy", "*", *arguments, f"{self._url}/{path}", **options
        )

    def log(self):
        return (self.home / "log").read_text(errors="replace")

    def status(self):
        return json.loads(self.run("tika-sizer", "status", "--json", status=None).stdout)

    def fork(self, kind):
        below = processes.descendants(self._process.pid)
        [pid] = [pid for pid in below if kind.fork_class in processes.command_line(pid)]
        return processes.inspect_jvm(pid)

    def parses(self):
        return self._curl("tika/text", "-T", "-", input="words", status=None).returncode == 0

    def tls_settings(self):
        """Tika's tlsConfig, with a new key."""
        store, password = self.home / "keys.p12", "not-a-secret"
        options = ["-genkeypair", "-keyalg", "RSA", "-dname", "CN=localhost", "-storepass", password]
        self.run(require("keytool"), *options, "-keystore", store)
        return {
            "active": "true",
            "keyStoreType": "PKCS12",
            "keyStorePassword": password,
            "keyStoreFile": str(store),
        }

    def health(self):
        """The exit statuses of both programs."""
        return [self.run(program, "health", status=None).returncode for program in ("tika-sizer", SIZER)]

    def assert_parses(self):
        assert "a quiet harbour" in self._curl("tika/text", "-T", "-", input="a quiet harbour").stdout

    def assert_is_sized_and_guarded(self, kind):
        self.assert_parses()
        self.run("tika-sizer", "health")
        assert "the guard is on" in self.run("tika-sizer", "status", status=None).stdout
        status = self.status()
        assert (status["guarding"], status["port"]) == (True, 9998)
        assert "not-wired" not in self.log()
        fork = self.fork(kind)
        assert 0 <= fork.max_heap - status["plan"]["perFork"]["ceilingBytes"] < LARGEST_REGION
        assert fork.cpus == status["plan"]["perFork"]["activeProcessorCount"]

    def assert_leaves_nothing(self):
        """Ends the command as a service manager would."""
        assert len(self._isolation.private_directories()) == 1
        os.kill(entered_by(self._process.pid), signal.SIGTERM)
        self._process.wait(PATIENCE_SECONDS)
        wait_for(lambda: not self._isolation.private_directories(), "the private directory to go", 120)
        assert "no sizer runs here" in self.run("tika-sizer", "status", status=2).stderr
