"""These tests exist only in the guest that tests/host/run boots."""

from pathlib import Path

from support.guest import pytest_runtest_logreport  # noqa: F401

collect_ignore_glob = [] if Path("/run/vm").is_dir() else ["test_*.py"]
