import json

import pytest

from support.fakes import Machine
from support.jdks import java  # noqa: F401
from support.stand_in import Launcher


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path / "root")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def config(tmp_path):
    """Saves a config given as a dict, a string or bytes, and returns the options that name it."""

    def save(content):
        path = tmp_path / "config.json"
        content = json.dumps(content) if isinstance(content, dict) else content
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return "--config", path

    return save


@pytest.fixture
def start(out):
    """Starts a real JVM that stands in for Tika, from the output directory."""
    with Launcher(out) as launcher:
        yield launcher.start
