"""Kubernetes' own autoscaler follows the requests that wait in the gate."""

import json
import subprocess
from pathlib import Path

import pytest
from cluster import adapter, kube
from cluster.client import Client
from cluster.release import installed

from support import tika
from support.project import require, wait_for

RELEASE = "tika-scaled"
AUTOSCALING = {
    "enabled": True,
    "maxReplicas": 2,
    "targetWaitingRequests": 2,
    "targetCPUUtilizationPercentage": 0,  # this cluster has no metrics server
    "behavior": {"scaleDown": {"stabilizationWindowSeconds": 0}},
}


@pytest.fixture
def autoscaler():
    """The controller runs for this test alone, as it costs emulated time."""
    command = [require("kube-controller-manager"), "--kubeconfig", kube.NODE / "kubeconfig"]
    options = ["--leader-elect=false", "--secure-port=0", "--controllers=horizontalpodautoscaling"]
    with adapter.serving(), subprocess.Popen([*command, *options], stderr=subprocess.DEVNULL) as controller:
        yield
        controller.terminate()


def scale():
    """What the autoscaler last read, and how many pods the Deployment is to have."""
    autoscalers = kube.collection("horizontalpodautoscalers", "apis/autoscaling/v2")
    read = kube.api("GET", f"{autoscalers}/{RELEASE}")["status"].get("currentMetrics") or [{}]
    deployment = kube.api("GET", f"{kube.collection('deployments', 'apis/apps/v1')}/{RELEASE}")
    return read[0].get("pods", {}).get("current", {}).get("averageValue"), deployment["spec"]["replicas"]


def test_a_backlog_adds_a_pod_which_goes_again_afterwards(autoscaler):
    config = {"inline": json.dumps(tika.patient_config())}
    with installed(RELEASE, config=config, metrics={"enabled": True}, autoscaling=AUTOSCALING) as pod:
        pod.wait_ready()
        assert "warm" in pod.parse("warm")
        wait_for(lambda: Client(RELEASE).send("served").result() == 200, "the Service to have the pod")
        wait_for(lambda: scale() == ("0", 1), "the autoscaler to read an idle gate")

        client = Client(RELEASE)
        backlog = [client.send(f"%LOAD hold /tmp/hold-{number}") for number in range(12)]
        wait_for(lambda: scale()[1] == 2, "the autoscaler to add a pod")
        print(f"{pod.metrics()['requests_waiting']:g} requests wait")
        wait_for(lambda: len(kube.pods(RELEASE)) == 2, "the second pod")

        folder = Path(f"/proc/{pod.pid('tika')}/root/tmp")

        def is_worked_off():
            for hold in folder.glob("hold-*"):
                hold.unlink()
            return all(request.done() for request in backlog)

        wait_for(is_worked_off, "the backlog to be parsed")
        client.assert_none_failed()
        wait_for(lambda: scale() == ("0", 1), "the autoscaler to take the pod away")
