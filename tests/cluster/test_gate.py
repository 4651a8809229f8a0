"""The gate in a pod, for clients that never retry."""

import json
import socket
import time

import pytest
from cluster import kube
from cluster.client import KeptClient
from cluster.release import TIKA3_CONFIG, installed

from support import imports, tika
from support.chart import CHART
from support.project import MIB, wait_for
from support.stand_in_images import ARCHIVES, TIKA3_TAG

RELEASE = "tika-gate"
TIKA4 = {"config": {"inline": json.dumps(tika.patient_config())}}
TIKA3 = {
    "image": {"tag": TIKA3_TAG},
    "config": {"inline": TIKA3_CONFIG.replace("</parsers>", '<parser class="LoadParser"/></parsers>')},
}


def text(number):
    """Every fourth is too large for the gate to keep in memory."""
    last = f"last word of text {number}."
    filler = "Some ordinary words.\n" * (20 if number % 4 else 30_000)
    return imports.Document(f"text-{number}.txt", (filler + last).encode(), (last,))


def assert_import_loses_only_its_culprits(pod, container):
    assert "warm" in pod.parse("warm")
    restarts = pod.restarts()
    culprits = [imports.culprit("crash"), imports.culprit("native")]
    documents = imports.spread(culprits, among=[text(number) for number in range(16)])
    done = imports.run(9998, documents, at_once=4, host=pod.status()["podIP"])
    status = pod.sizer_status(container)
    print(status["requests"])
    assert "tika-unreachable" not in pod.log(container), (
        "this host is too busy for Tika to restart in a minute"
    )
    assert done.faults(status) == []
    assert (pod.oom_kills(), pod.restarts()) == (0, restarts)


@pytest.fixture(scope="class")
def pod():
    # An emulated kube-proxy is slow to learn that a pod is going.
    with installed(RELEASE, drain={"delaySeconds": 20}, **TIKA4) as pod:
        pod.wait_ready()
        yield pod


class TestTheDefaultPod:
    def test_tika_cannot_be_reached_past_the_gate(self, pod):
        assert "Apache Tika" in pod.request("GET", "/version")
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection((pod.status()["podIP"], 19998))

    def test_an_import_loses_only_its_culprits(self, pod):
        assert_import_loses_only_its_culprits(pod, "sizer")
        print(f"the sidecar's memory.peak is {int(pod.cgroup_file('sizer', 'memory.peak')) // MIB} MiB")

    def test_a_killed_sidecar_costs_its_restart_and_the_pod_is_not_ready_meanwhile(self, pod):
        restarts, parent, began = pod.restarts(), pod.pid("tika"), time.monotonic()
        pod.kill("sizer")
        wait_for(lambda: not pod.is_ready(), "the pod to leave the Service")
        pod.wait_ready("sizer", restarts["sizer"] + 1)
        wait_for(pod.is_ready, "the pod to be ready again")
        print(f"ready again after {time.monotonic() - began:.0f} s")
        assert "afterwards" in pod.parse("afterwards")
        assert (pod.restarts()["tika"], pod.pid("tika")) == (restarts["tika"], parent)

    def test_a_rollout_loses_nothing_on_a_kept_connection(self, pod):
        """This takes the pod away, so it stays last."""

        def is_served():
            with socket.socket() as probe:
                probe.settimeout(5)
                return probe.connect_ex((kube.service_address(RELEASE), 9998)) == 0

        wait_for(is_served, "the Service to have the pod")
        with KeptClient(RELEASE) as client:
            kube.tool(
                "helm", "upgrade", RELEASE, CHART, "--reuse-values", "--set", "podAnnotations.round=next"
            )
            wait_for(lambda: client.closes, "the old pod to close the connection")
            wait_for(lambda: len(kube.pods(RELEASE)) == 1, "the old pod to go")
        client.assert_none_failed()
        assert not pod.events("FailedPreStopHook")


@pytest.mark.parametrize(
    ("mode", "values"),
    [("exec", TIKA4), ("sidecar", TIKA3), ("exec", TIKA3)],
    ids=["exec-tika4", "sidecar-tika3", "exec-tika3"],
)
def test_an_import_loses_only_its_culprits_and_the_metrics_count_them(mode, values, request):
    if values is TIKA3:
        kube.import_image(ARCHIVES / "tika3.tar")
    name = f"gate-{request.node.callspec.id}"
    with installed(name, sizer={"mode": mode}, metrics={"enabled": True}, **values) as pod:
        pod.wait_ready()
        assert_import_loses_only_its_culprits(pod, "sizer" if mode == "sidecar" else "tika")
        failed = [count for name, count in pod.metrics().items() if name.startswith("documents_failed_total")]
        assert sum(failed) == 2
