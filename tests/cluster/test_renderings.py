"""The API server judges all that tests/deploy has rendered, which tests/cluster/run has collected."""

import json
import time
import urllib.error

from cluster import kube

from support.project import BUILD

OPERATOR = "monitoring.coreos.com"
IRREGULAR = {"Ingress": "ingresses", "NetworkPolicy": "networkpolicies"}


def plural(kind):
    return IRREGULAR.get(kind, f"{kind.lower()}s")


def define_stand_in(kind):
    """For the Prometheus Operator's definition. It checks the metadata, and takes any spec."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": OPERATOR,
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural(kind)},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    definition = {"metadata": {"name": f"{plural(kind)}.{OPERATOR}"}, "spec": spec}
    kube.api("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition)


def with_its_pod(manifest):
    """Only a pod is refused by the restricted profile. Its account need not exist for that."""
    yield manifest
    if manifest["kind"] == "Deployment":
        template = manifest["spec"]["template"]
        spec = {key: value for key, value in template["spec"].items() if key != "serviceAccountName"}
        yield {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": template["metadata"] | {"name": "pod"},
            "spec": spec,
        }


def complaint(manifest):
    group = "api/v1" if manifest["apiVersion"] == "v1" else f"apis/{manifest['apiVersion']}"
    path = f"/{group}/namespaces/renderings/{plural(manifest['kind'])}?dryRun=All&fieldValidation=Strict"
    try:
        kube.api("POST", path, manifest | {"metadata": manifest["metadata"] | {"namespace": "renderings"}})
    except urllib.error.HTTPError as error:
        return f"{manifest['kind']}: {json.load(error)['message']}"
    return None


def test_every_rendering_is_accepted_in_the_restricted_profile(monkeypatch):
    monkeypatch.setattr(kube, "NAMESPACE", "renderings")
    kube.create_restricted_namespace()
    for kind in ("PodMonitor", "PrometheusRule"):
        define_stand_in(kind)
    kube.api("POST", "/apis/scheduling.k8s.io/v1/priorityclasses", {"metadata": {"name": "high"}, "value": 1})
    time.sleep(10)  # for the definitions to be served

    renderings = [json.loads(file.read_text()) for file in (BUILD / "renderings").iterdir()]
    manifests = {
        json.dumps(each) for rendering in renderings for top in rendering for each in with_its_pod(top)
    }
    print(f"{len(renderings)} renderings, with {len(manifests)} different objects")
    assert len(renderings) > 100
    assert {complaint(json.loads(text)) for text in manifests} == {None}
