"""The OCR queue from a sidecar: real Tika 4 and real tesseract, in a limit that holds one page at a time."""

import contextlib
import json
import urllib.request
import uuid
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest
from cluster import kube, large_scans
from cluster.release import REQUESTS, installed

from support import tika
from support.project import MIB, wait_for
from support.stand_in_images import ARCHIVES, TIKA4_TAG

FORKS = 2
LIMIT_MIB = 1728
PATIENCE_SECONDS = 1500


def patient_config():
    millis = PATIENCE_SECONDS * 1000
    config = tika.patient_config(numClients=FORKS, maxWaitForClientMillis=millis, socketTimeoutMillis=millis)
    config["parse-context"] = {
        "timeout-limits": {"progressTimeoutMillis": millis},
        "tesseract-ocr-parser": {"timeoutMillis": millis},
    }
    return config


@pytest.fixture(scope="module")
def pod():
    kube.import_image(ARCHIVES / "tika4_full.tar")
    with installed(
        "ocr",
        image={"tag": f"{TIKA4_TAG}-full"},
        # A CPU for each fork, so that only memory can make a page wait.
        resources={"limits": {"cpu": str(FORKS), "memory": f"{LIMIT_MIB}Mi"}, "requests": REQUESTS},
        config={"inline": json.dumps(patient_config())},
        metrics={"enabled": True},
    ) as pod:
        pod.wait_ready()
        pod.despite_slow_forks(lambda: start_forks(pod))
        yield pod


def start_forks(pod):
    """One after the other, or none would start in time. Tika starts a fork only when the others are busy."""
    root = Path(f"/proc/{pod.pid('tika')}/root")
    with ThreadPoolExecutor(FORKS) as senders, contextlib.ExitStack() as holds:
        for _ in range(FORKS):
            name = f"tmp/hold-{uuid.uuid4().hex}"
            request = senders.submit(pod.load, f"hold /{name}")
            holds.callback((root / name).unlink, missing_ok=True)
            wait_for(lambda r=request, name=name: r.done() or (root / name).exists(), "a fork")
            assert not request.done(), request.result()


def recognise(pod, scan):
    url = f"http://{pod.status()['podIP']}:9998/tika"
    request = urllib.request.Request(url, scan.content, {"Content-Type": "image/png"}, method="PUT")
    with urllib.request.urlopen(request, timeout=PATIENCE_SECONDS) as reply:
        return reply.read().decode()


def test_the_sidecar_gets_a_forks_garbage_back(pod):
    before = pod.metrics()["shrink_freed_bytes_total"]
    assert pod.load("use-heap 300") == 200
    wait_for(lambda: pod.metrics()["shrink_freed_bytes_total"] > before + 200 * MIB, "the garbage")
    shrinking = pod.sizer_status("sizer")["shrinking"]
    print(shrinking)
    assert shrinking["requests"] and not shrinking.get("problem")


def test_scans_that_would_not_fit_at_once_take_turns_and_come_back_whole(pod):
    documents, restarts, seen = large_scans.documents(), pod.restarts(), set()
    with ThreadPoolExecutor(len(documents)) as senders:
        requests = [senders.submit(recognise, pod, scan) for scan in documents]
        while not all(request.done() for request in requests):
            now = pod.metrics()
            seen.add((now["ocr_running"], now["ocr_waiting"]))
            wait(requests, timeout=3)
    after = pod.metrics()
    peak_mib = int(pod.cgroup_file("tika", "memory.peak")) // MIB
    print(f"memory.peak is {peak_mib} MiB of {LIMIT_MIB}; running and waiting were {sorted(seen)}")
    print(f"the sidecar's memory.peak is {int(pod.cgroup_file('sizer', 'memory.peak')) // MIB} MiB")
    print({name: value for name, value in after.items() if value and not name.startswith("memory")})

    assert [scan.missing(each.result()) for scan, each in zip(documents, requests, strict=True)] == [[]] * 3
    assert pod.cgroup_file("tika", "memory.max") == str(LIMIT_MIB * MIB)
    assert (pod.oom_kills(), pod.restarts()) == (0, restarts)
    assert (1, 1) in seen and after["ocr_wait_seconds_total"] > 0
    assert after["ocr_timeouts_total"] == after['guard_kills_total{victim="fork"}'] == 0
    assert "ocr-not-queued" not in pod.log("sizer")
    # The premise: a fork for each page, each at the peak of this one, would have passed the limit.
    assert FORKS * after["fork_memory_peak_bytes"] > LIMIT_MIB * MIB
