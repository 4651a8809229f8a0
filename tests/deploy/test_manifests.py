"""The plain manifests, and the Kustomize components for the official chart."""

import json
import re
import shutil
import subprocess

import pytest

from support import chart_trial
from support.chart import (
    QUEUE_MOUNT,
    Manifests,
    assert_restricted,
    assert_wired,
    render,
)
from support.project import GIB, MIB, ROOT, require

FOLDER = ROOT / "deploy/kubernetes"
PARENT_ARGS = "@/run/tika-sizer/out/parent.args"
OUR_CONFIG = ["-c", "/run/tika-sizer/out/tika-config.json"]

each_plain = pytest.mark.parametrize("mode", ["sidecar", "init"])


def plain(mode):
    return Manifests((FOLDER / f"{mode}.yaml").read_text())


@each_plain
def test_a_plain_manifest_is_wired_as_the_chart_is(mode):
    manifest, chart = plain(mode), render(sizer={"mode": mode})
    assert_restricted(manifest.pod)
    assert manifest.sizer.items() <= chart.sizer.items()
    assert manifest.tika.items() <= chart.tika.items()
    for field in ("shareProcessNamespace", "securityContext", "volumes", "terminationGracePeriodSeconds"):
        assert manifest.pod.get(field) == chart.pod.get(field)
    assert manifest.tika["lifecycle"] == chart.tika["lifecycle"]
    assert manifest.by_kind["Service"]["spec"]["selector"] == manifest.template["metadata"]["labels"]


@each_plain
def test_the_sizer_accepts_a_plain_manifests_arguments(mode, tmp_path):
    trial = chart_trial.run(plain(mode), tmp_path)
    assert (trial.plan["cpu"]["millicores"], trial.plan["memory"]["bytes"]) == (4000, 4 * GIB)
    assert trial.is_elastic == (mode == "sidecar")


def test_the_one_word_manifest_has_the_stock_command_and_drains():
    manifest, chart = plain("tika"), render(sizer={"mode": "exec"})
    program, *command = manifest.tika["command"]
    assert_restricted(manifest.pod)
    assert command == chart.tika["command"][chart.tika["command"].index("--") + 1 :]
    assert manifest.tika["lifecycle"]["preStop"]["exec"]["command"][:2] == [program, "drain"]
    assert manifest.pod["terminationGracePeriodSeconds"] == chart.pod["terminationGracePeriodSeconds"]


def test_every_example_names_the_charts_tag_of_tika_4():
    tag = render().tika["image"].partition(":")[2]
    files = [file for folder in ("deploy", "helm") for file in (ROOT / folder).rglob("*") if file.is_file()]
    for file in [*files, *ROOT.glob("docs/*.md")]:
        assert set(re.findall(r"\b4\.\d+\.\d+-\d+\b", file.read_text())) <= {tag}, file


def test_the_sidecars_lines_for_ocr_wire_it_as_the_chart_does():
    text = (FOLDER / "sidecar.yaml").read_text().replace("4.1.0-1", "4.1.0-1-full")
    manifest = Manifests(re.sub(r"(?m)# (- .*) # OCR$", r"\1", text))
    chart = render(image={"tag": "4.1.0-1-full"})
    assert QUEUE_MOUNT in manifest.tika["volumeMounts"]
    assert manifest.sizer.items() <= chart.sizer.items()
    assert manifest.tika.items() <= chart.tika.items()


def official_stand_in(config=None, env=None, mount=None):
    """A stand-in for what the official chart 3.3.0 renders: the fields that the components touch."""
    tika = {
        "name": "tika",
        "image": "apache/tika",
        "volumeMounts": [{"name": "sec-ctx-vol", "mountPath": "/tmp"}],
        "resources": {
            "limits": {"cpu": "2", "memory": "2000Mi"},
            "requests": {"cpu": "1", "memory": "1500Mi"},
        },
    }
    pod = {"securityContext": {}, "containers": [tika], "volumes": [{"name": "sec-ctx-vol", "emptyDir": {}}]}
    metadata = {"name": "any-release", "labels": {"app.kubernetes.io/name": "tika"}}
    items = [
        {
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": metadata,
            "spec": {"template": {"spec": pod}},
        }
    ]
    if mount:
        tika["volumeMounts"].append(mount)
    if env:
        tika["env"] = [{"name": name, "value": value} for name, value in env.items()]
    if config:
        tika["args"] = ["-c", "/tika-config/tika-config.xml"]
        tika["volumeMounts"].append({"name": "tika-config", "mountPath": "/tika-config"})
        pod["volumes"].append({"name": "tika-config", "configMap": {"name": "tika-config"}})
        data = {"tika-config.xml": config}
        items.append(
            {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "tika-config"}, "data": data}
        )
    return {"apiVersion": "v1", "kind": "List", "items": items}


@pytest.fixture
def kustomize(tmp_path_factory):
    def run(*components, **official):
        folder = tmp_path_factory.mktemp("overlay")
        shutil.copytree(FOLDER / "official-chart", folder / "sizer")
        (folder / "tika.yaml").write_text(json.dumps(official_stand_in(**official)))
        overlay = {"resources": ["tika.yaml"], "components": [f"sizer/{name}" for name in components]}
        (folder / "kustomization.yaml").write_text(json.dumps(overlay))
        return subprocess.run([require("kubectl"), "kustomize", folder], capture_output=True, text=True)

    return run


def patched(done):
    assert done.returncode == 0, done.stderr
    manifests = Manifests(done.stdout)
    assert_wired(manifests)
    assert_restricted(manifests.pod, only=[manifests.sizer])
    assert manifests.pod["shareProcessNamespace"]
    for field in ("resources", "livenessProbe"):
        assert manifests.sizer[field] == plain("sidecar").sizer[field]
    return manifests


def test_tika_4_gets_the_sidecar_and_its_config(kustomize, tmp_path):
    manifests = patched(kustomize("tika-4"))
    assert manifests.by_kind.keys() == {"Deployment"}
    assert manifests.tika["args"] == OUR_CONFIG
    assert manifests.tika_env["JDK_JAVA_OPTIONS"].split() == [PARENT_ARGS]
    trial = chart_trial.run(manifests, tmp_path)
    assert (trial.plan["cpu"]["millicores"], trial.plan["memory"]["bytes"]) == (2000, 2000 * MIB)
    assert trial.is_elastic
    assert "request-below-limit" in trial.codes


def test_tika_4_keeps_the_users_config_and_java_options(kustomize, tmp_path):
    env = {"JDK_JAVA_OPTIONS": "-Da=b -Dc=d"}
    manifests = patched(kustomize("tika-4-config", config='{"pipes": {"socketTimeoutMillis": 5}}', env=env))
    assert manifests.tika["args"] == OUR_CONFIG
    assert manifests.tika_env == {"JDK_JAVA_OPTIONS": f"-Da=b -Dc=d {PARENT_ARGS}"}
    config = json.loads(chart_trial.run(manifests, tmp_path).files["tika-config.json"])
    assert config["pipes"]["socketTimeoutMillis"] == 5


def test_tika_3_keeps_its_xml_and_takes_parent_args(kustomize, tmp_path):
    manifests = patched(kustomize("tika-3", "ocr", config="<properties/>"))
    assert manifests.tika["args"] == ["-c", "/tika-config/tika-config.xml"]
    assert manifests.tika_env["JDK_JAVA_OPTIONS"].split() == [PARENT_ARGS]
    assert manifests.tika_env["OMP_THREAD_LIMIT"] == "1"
    trial = chart_trial.run(manifests, tmp_path)
    assert "tika-config.json" not in trial.files
    assert trial.plan["externalBytes"] > 0
    assert QUEUE_MOUNT in manifests.tika["volumeMounts"] and trial.has_stand_in


@pytest.mark.parametrize("component", ["tika-3", "tika-4"])
def test_the_sidecar_has_the_gate_unless_a_component_takes_it_out(kustomize, component):
    gated, ungated = patched(kustomize(component)), patched(kustomize(component, "no-gate"))
    assert gated.sizer["env"] == [{"name": "TIKA_SIZER_GATE_ADDRESS", "value": ":9998"}]
    assert gated.tika["command"][-5:] == plain("sidecar").tika["command"][-5:]
    assert not ungated.sizer.get("env") and "command" not in ungated.tika
    for manifests in (gated, ungated):
        assert manifests.tika["lifecycle"]["preStop"]["exec"]["command"][1] == "drain"


def test_only_the_ocr_component_mounts_the_queue(kustomize):
    assert QUEUE_MOUNT not in patched(kustomize("tika-4")).tika["volumeMounts"]
    assert QUEUE_MOUNT in patched(kustomize("tika-4", "ocr")).tika["volumeMounts"]


def test_the_ocr_component_does_not_replace_a_users_mount(kustomize):
    own = {"name": "tools", "mountPath": QUEUE_MOUNT["mountPath"]}
    assert own in Manifests(kustomize("tika-4", "ocr", mount=own).stdout).tika["volumeMounts"]


@pytest.mark.parametrize(("component", "config"), [("tika-4", "{}"), ("tika-4-config", None)])
def test_the_wrong_component_fails_rather_than_lose_a_config(kustomize, component, config):
    done = kustomize(component, config=config)
    assert done.returncode != 0
    assert "containers/0/args" in done.stderr
