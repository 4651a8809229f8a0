"""Scrapes a listener on loopback."""

import contextlib
import http.client
import subprocess

from . import sizer
from .project import SIZER, wait_for
from .tika_server import free_port


def fetch(port, method="GET", path="/metrics", **options):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=8)) as connection:
        connection.request(method, path, **options)
        reply = connection.getresponse()
        return reply.status, reply.read().decode()


def samples(text):
    """Each series without the prefix, and its value."""
    lines = (line.rpartition(" ") for line in text.splitlines() if not line.startswith("#"))
    return {series.removeprefix("tika_sizer_"): float(value) for series, _, value in lines}


def scrape(port):
    """The samples, or none while nothing listens."""
    try:
        return samples(fetch(port)[1])
    except ConnectionRefusedError:
        return {}


@contextlib.contextmanager
def listener(directory):
    """The port of `metrics --listen` on an output directory."""
    port = free_port()
    command = [SIZER, "metrics", "--output-dir", directory, "--listen", f"127.0.0.1:{port}"]
    with subprocess.Popen(command, env=sizer.environment()) as process:
        try:
            wait_for(lambda: scrape(port), "the listener")
            yield port
        finally:
            process.terminate()
    assert process.returncode == 0
