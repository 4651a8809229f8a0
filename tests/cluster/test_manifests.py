import os

import pytest
import yaml
from cluster import kube
from cluster.pod import Pod, is_as_planned
from cluster.release import JAVA_OPTIONS, REQUESTS

from support.project import ROOT
from support.stand_in_images import TIKA4_TAG


@pytest.fixture
def pod(manifest):
    """The manifest's pod, changed only to suit this small, slow node and its one Tika image."""
    deployment, service = yaml.safe_load_all((ROOT / "deploy/kubernetes" / manifest).read_text())
    [tika] = deployment["spec"]["template"]["spec"]["containers"]
    tika["image"] = f"apache/tika:{TIKA4_TAG}"
    tika["resources"]["requests"] = REQUESTS
    tika["env"][0]["value"] = f"{JAVA_OPTIONS} {tika['env'][0]['value']}"
    kube.tool(
        "kubectl", "apply", "--warnings-as-errors", "-f", "-", stdin=yaml.dump_all([deployment, service])
    )
    yield Pod("app.kubernetes.io/name=tika")
    kube.delete_workloads()


@pytest.mark.parametrize("manifest", ["sidecar.yaml", "init.yaml"])
def test_tika_starts_with_the_planned_flags(pod):
    parent, *_ = kube.eventually(pod.jvms, "Tika's JVM")
    assert pod.planned_limits() == {"cpu": str(min(4, os.cpu_count())), "memory": "4096Mi"}
    assert is_as_planned(parent, pod.planned_parent())
    assert "warning" not in pod.log("sizer")
