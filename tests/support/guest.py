"""What the suites share that run for a long time in a VM."""

import time

from .project import wait_for


def wait_slowly(condition, what, seconds):
    """wait_for, at a pace that leaves the emulated CPUs to what is under test."""
    print(time.strftime("%T"), "waiting for", what, flush=True)
    return wait_for(lambda: condition() or time.sleep(3), what, seconds)


def pytest_runtest_logreport(report):
    """Says why at once, as the summary may be many minutes away."""
    if report.failed:
        print(f"\n{report.longreprtext}\n{report.capstdout[-6000:]}", flush=True)
