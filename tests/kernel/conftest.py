"""These tests change cgroups, sysctls and mounts, so their bodies and fixtures run only in a VM.

On the host, pytest collects them as usual, and relay.py runs the chosen ones in a guest.
"""

import contextlib
import itertools
import subprocess
from pathlib import Path

import pytest
from kernel import relay
from kernel.cgroups import V2, Cgroup
from kernel.watcher import Watcher

_numbers = itertools.count()


def pytest_runtest_protocol(item):
    if relay.IN_GUEST or not relay.is_ours(item):
        return None
    relay.replay(item)
    return True


def pytest_runtest_logreport(report):
    if relay.IN_GUEST:
        relay.send(report)


@pytest.fixture(scope="session", autouse=True)
def _only_in_the_guest():
    assert relay.IN_GUEST


@pytest.fixture
def cleanup():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def pod():
    """A new cgroup below the root. The guest is thrown away, so nothing removes it."""
    Cgroup(V2).delegate()
    return Cgroup(V2).child(f"pod{next(_numbers)}")


@pytest.fixture
def leaf(pod):
    pod.delegate()
    return pod.child("tika")


@pytest.fixture
def spawn(cleanup):
    """Like Popen, but the process ends with the test."""

    def start(command, **options):
        process = cleanup.enter_context(subprocess.Popen(command, text=True, **options))
        cleanup.callback(process.kill)
        return process

    return start


@pytest.fixture
def watch(spawn, tmp_path):
    return lambda *options, **settings: Watcher(spawn, tmp_path, options, **settings)


@pytest.fixture
def sysctl(cleanup):
    def change(name, value):
        path = Path("/proc/sys", *name.split("."))
        cleanup.callback(path.write_text, path.read_text())
        path.write_text(str(value))

    return change
