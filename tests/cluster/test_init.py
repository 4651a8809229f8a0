import json

import pytest
from cluster import kube
from cluster.pod import is_as_planned
from cluster.release import LIMITS, PATIENT_CONFIG, installed


@pytest.fixture
def pod():
    secret = {"metadata": {"name": "mine"}, "stringData": {"my.json": json.dumps(PATIENT_CONFIG)}}
    kube.api("POST", kube.collection("secrets"), secret)
    with installed(
        "init", sizer={"mode": "init"}, config={"existingSecret": "mine", "key": "my.json"}
    ) as pod:
        yield pod


def test_tika_is_ready_with_the_planned_flags_and_the_config_from_a_secret(pod):
    pod.wait_ready()
    assert pod.planned_limits() == LIMITS
    assert is_as_planned(pod.jvms()[0], pod.planned_parent())
    assert json.loads(pod.files()["tika-config.json"])["pipes"].items() >= PATIENT_CONFIG["pipes"].items()
    assert "no-cpu-limit" not in pod.log("sizer")
