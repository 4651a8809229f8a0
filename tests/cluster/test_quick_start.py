"""The manual's first commands, with a real Docker engine and a registry on the node's loopback."""

import json
import os
import subprocess

import pytest
from cluster import kube

from support import manual
from support.docker import start_engine

REGISTRY = "127.0.0.1:5000"


def test_it_ends_in_a_parsed_document_and_the_status(tmp_path):
    start_engine(["base"], "--iptables=false", "--bridge=none")  # the network is the cluster's
    settings = {
        "version": "0.1",
        "storage": {"inmemory": {}},
        "http": {"addr": REGISTRY},
        "log": {"level": "error"},
    }
    (tmp_path / "registry.yaml").write_text(json.dumps(settings))
    with subprocess.Popen(["docker-registry", "serve", tmp_path / "registry.yaml"]) as registry:
        try:
            variables = {"REGISTRY": REGISTRY, "KUBECONFIG": str(kube.NODE / "kubeconfig")}
            printed = manual.quick_start("kubernetes.md", env=os.environ | variables)
        finally:
            registry.terminate()
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(kube, "NAMESPACE", "default")
                kube.tool("helm", "uninstall", "tika", "--ignore-not-found")
                kube.delete_workloads()
    assert "sized and parsing" in printed
    assert "the guard is on" in printed and "fork 0" in printed
