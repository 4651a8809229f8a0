"""These tests exist only in the guest that tests/cluster/run boots."""

import re
import subprocess
from pathlib import Path

import pytest
from cluster import kube

from support.guest import pytest_runtest_logreport  # noqa: F401
from support.stand_in_images import ARCHIVES

collect_ignore_glob = [] if Path("/run/vm").is_dir() else ["test_*.py"]


@pytest.fixture(scope="session", autouse=True)
def node():
    images = [ARCHIVES / f"{name}.tar" for name in ("pause", "sizer", "tika4")]
    subprocess.run([Path(__file__).with_name("start-node"), *images], check=True)
    kube.create_restricted_namespace()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """Adds the containers' logs and the events to a failure: they go with the guest."""
    report = yield
    if report.failed and (kube.NODE / "kubelet.log").exists():
        for log in sorted(Path("/var/log/pods").glob("*/*/*.log")):
            lines = re.sub(r" std(out|err) F", "", log.read_text()).splitlines()
            report.sections.append((str(log), "\n".join(lines[-60:])))
        events = kube.api("GET", kube.collection("events"))["items"]
        told = [f"{event['involvedObject']['name']}: {event['message']}" for event in events]
        report.sections.append(("events", "\n".join(line for line in told[-40:] if "ClusterDNS" not in line)))
    return report
