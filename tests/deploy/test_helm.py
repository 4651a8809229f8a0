"""What the chart renders in each mode."""

import json
import re

import pytest
import yaml

from support.chart import (
    CHART,
    MODES,
    SIZER_IMAGE,
    assert_restricted,
    assert_wired,
    by_name,
    helm,
    mounts,
    notes,
    refusal,
    render,
)

PARENT_ARGS = "@/run/tika-sizer/out/parent.args"
OUR_CONFIG = ["-c", "/run/tika-sizer/out/tika-config.json"]

each_mode = pytest.mark.parametrize("mode", MODES)
outside_tika = pytest.mark.parametrize("mode", ["sidecar", "init"])


@each_mode
def test_lint_passes(mode):
    done = helm("lint", "--strict", sizer={"mode": mode}, config={"inline": "{}"})
    assert done.returncode == 0, done.stdout + done.stderr


@each_mode
def test_every_pod_meets_the_restricted_profile_as_one_user(mode):
    chart = render(sizer={"mode": mode})
    assert_restricted(chart.pod)
    assert_restricted(chart.by_kind["Pod"]["spec"])
    assert chart.pod["securityContext"]["runAsUser"] == 35002
    assert not any("runAsUser" in container["securityContext"] for container in (chart.sizer, chart.tika))


@each_mode
@pytest.mark.parametrize("tag", ["4.1.0-1", "3.3.0.0-full"])
def test_the_paths_in_the_arguments_are_mounted(mode, tag):
    assert_wired(render(sizer={"mode": mode}, image={"tag": tag}, config={"existingConfigMap": "mine"}))


def test_the_default_is_a_native_sidecar_that_holds_tika_back():
    chart = render()
    assert chart.sizer["image"] == SIZER_IMAGE
    assert chart.sizer["restartPolicy"] == "Always"
    assert chart.sizer["startupProbe"]["exec"]["command"][1] == "ready"
    assert chart.sizer["resources"]["limits"]["memory"] == "64Mi"
    assert chart.sizer_arguments[0] == "watch"
    assert "--pid=auto" in chart.sizer_arguments
    assert chart.pod["shareProcessNamespace"]
    assert chart.tika["args"] == OUR_CONFIG


def test_init_mode_writes_once_and_shares_no_processes():
    chart = render(sizer={"mode": "init"})
    assert chart.sizer_arguments[0] == "write"
    assert not {"restartPolicy", "startupProbe"} & chart.sizer.keys()
    assert "shareProcessNamespace" not in chart.pod
    assert chart.tika["args"] == OUR_CONFIG


def test_exec_mode_wraps_the_entrypoint_and_restarts_on_a_memory_resize():
    chart = render(sizer={"mode": "exec"})
    assert chart.sizer["command"] == ["tika-sizer-static", "install", mounts(chart.sizer)["sizer-bin"]]
    assert chart.tika["command"][:2] == [f"{mounts(chart.tika)['sizer-bin']}/tika-sizer-static", "exec"]
    assert chart.tika["command"][-3:] == ["org.apache.tika.server.core.TikaServerCli", "-h", "0.0.0.0"]
    assert chart.tika["args"] == OUR_CONFIG
    assert chart.tika["resizePolicy"] == [{"resourceName": "memory", "restartPolicy": "RestartContainer"}]
    assert "JDK_JAVA_OPTIONS" not in chart.tika_env
    assert "shareProcessNamespace" not in chart.pod


@each_mode
def test_the_output_is_in_memory_and_temp_files_are_on_disk(mode):
    chart = render(sizer={"mode": mode})
    assert chart.volumes["sizer-out"]["emptyDir"]["medium"] == "Memory"
    assert mounts(chart.tika)["tika-tmp"] == "/tmp"
    assert chart.volumes["tika-tmp"]["emptyDir"] == {}


def test_the_service_and_probes_reach_tika_and_not_the_test_pod():
    chart = render(service={"port": 80}, podLabels={"team": "docs", "app.kubernetes.io/name": "other"})
    service = chart.by_kind["Service"]["spec"]
    assert service["ports"] == [{"name": "http", "port": 80, "targetPort": "http"}]
    assert chart.tika["ports"] == [{"name": "http", "containerPort": 9998}]
    assert chart.template["metadata"]["labels"] == service["selector"] | {"team": "docs"}
    assert not service["selector"].items() <= chart.by_kind["Pod"]["metadata"]["labels"].items()
    for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
        assert chart.tika[probe]["httpGet"] == {"path": "/version", "port": "http"}


@each_mode
@pytest.mark.parametrize(
    ("resources", "files", "declared"),
    [
        ({}, {"cpu_limit", "memory_limit"}, ["--declared-limits=cpu,memory"]),
        (
            {"requests": {"cpu": 0.5}},
            {"cpu_limit", "cpu_request", "memory_limit"},
            ["--declared-limits=cpu,memory"],
        ),
        ({"limits": {"cpu": None}}, {"memory_limit"}, ["--declared-limits=memory"]),
        ({"limits": {"cpu": "0"}}, {"memory_limit"}, ["--declared-limits=memory"]),
        ({"limits": {"memory": None}}, {"cpu_limit", "memory_limit"}, ["--declared-limits=cpu"]),
        ({"limits": None}, {"memory_limit"}, []),
        (None, {"memory_limit"}, []),
    ],
)
def test_only_what_the_values_set_is_projected_and_declared(mode, resources, files, declared):
    chart = render(sizer={"mode": mode}, resources=resources)
    assert chart.downward_files.keys() == files
    assert [option for option in chart.sizer_arguments if "declared" in option] == declared


@pytest.mark.parametrize(("limit", "warns"), [(None, True), (2, False)])
def test_the_notes_warn_of_a_missing_cpu_limit(limit, warns):
    text = notes(sizer={"mode": "init"}, resources={"limits": {"cpu": limit}})
    assert "http://tika." in text
    assert ("warning: no-cpu-limit" in text) == warns


@outside_tika
@pytest.mark.parametrize(("own", "expected"), [(None, PARENT_ARGS), ("-Da=b", f"-Da=b {PARENT_ARGS}")])
def test_our_java_options_come_after_the_users(mode, own, expected):
    env = [{"name": "JDK_JAVA_OPTIONS", "value": own}] if own else []
    assert render(sizer={"mode": mode}, extraEnv=env).tika_env == {"JDK_JAVA_OPTIONS": expected}


def test_java_options_from_a_reference_are_kept():
    source = {"secretKeyRef": {"name": "mine", "key": "options"}}
    assert render(extraEnv=[{"name": "JDK_JAVA_OPTIONS", "valueFrom": source}]).tika["env"] == [
        {"name": "USER_JDK_JAVA_OPTIONS", "valueFrom": source},
        {"name": "JDK_JAVA_OPTIONS", "value": f"$(USER_JDK_JAVA_OPTIONS) {PARENT_ARGS}"},
    ]


@pytest.mark.parametrize(
    ("values", "version", "ocr"),
    [
        ({"image": {"tag": "4.1.0-1"}}, "4.1.0-1", False),
        ({"image": {"tag": "4.1.0-1-full"}}, "4.1.0-1-full", True),
        ({"image": {"tag": "latest-full"}}, "latest-full", True),
        ({"image": {"tag": f"3.3.0.0-full@sha256:{'0' * 64}"}}, "3.3.0.0-full", True),
        ({"image": {"tag": "build-17"}, "sizer": {"tikaVersion": "4.0.0-full"}}, "4.0.0-full", True),
    ],
)
def test_the_tag_gives_the_version_and_ocr(values, version, ocr):
    chart = render(**values)
    assert chart.tika["image"] == f"apache/tika:{values['image']['tag']}"
    assert f"--tika-version={version}" in chart.sizer_arguments
    assert ("--ocr" in chart.sizer_arguments) == ocr
    assert chart.tika_env.get("OMP_THREAD_LIMIT") == ("1" if ocr else None)


def test_the_users_thread_limit_stays():
    chart = render(image={"tag": "4.1.0-full"}, extraEnv=[{"name": "OMP_THREAD_LIMIT", "value": "2"}])
    assert chart.tika_env["OMP_THREAD_LIMIT"] == "2"


@each_mode
@pytest.mark.parametrize("tag", ["3.3.0.0", "2.9.2.1"])
def test_tika_3_takes_the_users_xml_or_no_config(mode, tag):
    values = {"sizer": {"mode": mode}, "image": {"tag": tag}}
    assert render(**values).tika["args"] == []
    chart = render(**values, config={"inline": "<properties/>"})
    assert chart.tika["args"] == ["-c", "/run/tika-sizer/config/tika-config.xml"]
    assert chart.by_kind["ConfigMap"]["data"] == {"tika-config.xml": "<properties/>"}


@pytest.mark.parametrize(
    ("source", "kind", "field"),
    [("existingConfigMap", "configMap", "name"), ("existingSecret", "secret", "secretName")],
)
def test_an_existing_config_is_mounted_and_not_copied(source, kind, field):
    chart = render(config={source: "mine", "key": "my.json"})
    items = [{"key": "my.json", "path": "tika-config.json"}]
    assert chart.volumes["tika-config"][kind] == {field: "mine", "items": items}
    assert "--config=/run/tika-sizer/config/tika-config.json" in chart.sizer_arguments
    assert "ConfigMap" not in chart.by_kind


def test_a_changed_inline_config_replaces_the_pods():
    assert render(config={"inline": "{}"}).template != render(config={"inline": '{"server": {}}'}).template


@each_mode
@pytest.mark.parametrize("text", ["  {{ .Release.Name }}\n---\nkind: 'x' # \"é\"\\\t\n\n", "yes", "010"])
def test_the_users_text_stays_text(mode, text):
    chart = render(
        sizer={"mode": mode, "extraArgs": [text]},
        config={"inline": text},
        extraEnv=[{"name": "MINE", "value": text}],
        extraArgs=[text],
        command=["start", text],
        podAnnotations={"mine": text},
    )
    assert chart.by_kind["ConfigMap"]["data"]["tika-config.json"] == text
    assert chart.sizer_arguments[-1] == text
    assert chart.tika_env["MINE"] == text
    assert chart.tika["args"] == [*OUR_CONFIG, text]
    assert chart.tika["command"][-2:] == ["start", text]
    assert chart.template["metadata"]["annotations"]["mine"] == text


def test_extra_volumes_and_placement_pass_through():
    placement = {
        "imagePullSecrets": [{"name": "pull"}],
        "nodeSelector": {"pool": "big"},
        "tolerations": [{"operator": "Exists"}],
        "affinity": {"nodeAffinity": {}},
        "topologySpreadConstraints": [
            {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "ScheduleAnyway"}
        ],
    }
    volume, mount = {"name": "jars", "emptyDir": {}}, {"name": "jars", "mountPath": "/tika-extras"}
    chart = render(extraVolumes=[volume], extraVolumeMounts=[mount], **placement)
    assert chart.volumes["jars"] == volume
    assert mount in chart.tika["volumeMounts"]
    assert placement.items() <= chart.pod.items()


@pytest.mark.parametrize("count", [None, 0, 3])
def test_replicas_can_be_left_to_an_autoscaler(count):
    assert render(replicaCount=count).by_kind["Deployment"]["spec"].get("replicas") == count


@each_mode
def test_there_is_no_rbac_and_no_token_by_default(mode):
    chart = render(sizer={"mode": mode})
    assert chart.by_kind.keys() == {"Deployment", "Service", "Pod"}
    assert chart.pod["automountServiceAccountToken"] is False
    assert "serviceAccountToken" not in json.dumps(chart.pod)


@outside_tika
@pytest.mark.parametrize("account", ["", "mine"])
def test_the_api_gets_the_least_rights_and_only_the_sizer_mounts_the_token(mode, account):
    chart = render(sizer={"mode": mode, "kubernetesApi": True}, serviceAccountName=account)
    assert chart.by_kind["Role"]["rules"] == [
        {"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]},
        {"apiGroups": [""], "resources": ["events"], "verbs": ["create"]},
    ]
    name = account or "tika"
    assert chart.by_kind["RoleBinding"]["subjects"] == [
        {"kind": "ServiceAccount", "name": name, "namespace": "docs"}
    ]
    assert chart.pod["serviceAccountName"] == name
    assert ("ServiceAccount" in chart.by_kind) == (not account)
    assert "--kube-container=tika" in chart.sizer_arguments
    assert "TIKA_SIZER_KUBE_POD" in by_name(chart.sizer["env"])
    assert "sizer-account" in mounts(chart.sizer).keys() - mounts(chart.tika).keys()


@pytest.mark.parametrize(
    ("sizer", "options"),
    [
        ({}, []),
        ({"recycleForks": True}, ["--recycle-forks"]),
        ({"recycleForks": True, "recycleGraceSeconds": 0}, ["--recycle-forks", "--recycle-grace=0"]),
    ],
)
def test_recycling_is_opt_in(sizer, options):
    assert [option for option in render(sizer=sizer).sizer_arguments if "recycle" in option] == options


DIGEST = f"sha256:{'0' * 64}"
OPTIONAL = {"configMapKeyRef": {"name": "mine", "key": "options", "optional": True}}


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"sizer": {"mode": "daemon"}}, "mode"),
        ({"sizer": {"guard": "no"}}, "guard"),
        ({"sizer": {"recycleFork": True}}, "recycleFork"),
        ({"config": {"inline": {"server": {}}}}, "inline"),
        ({"config": {"inline": "{}", "existingSecret": "mine"}}, "only one of"),
        ({"image": {"tag": "build-17"}}, "sizer.tikaVersion"),
        ({"image": {"tag": "1.28.5"}}, "Tika 2 or later"),
        ({"image": {"tag": ""}}, "image.tag"),
        ({"sizer": {"mode": "exec", "kubernetesApi": True}}, "sizer.kubernetesApi"),
        ({"sizer": {"mode": "init", "recycleForks": True}}, "sizer.recycleForks"),
        ({"extraEnv": [{"name": "JDK_JAVA_OPTIONS", "valueFrom": OPTIONAL}]}, "cannot be optional"),
        ({"config": {"inline": "\ufeff\r\n<?xml version='1.0'?><properties/>"}}, "config.inline is XML"),
        ({"tikaConfig": "<properties/>"}, "tikaConfig is XML"),
        ({"image": {"tag": "3.3.0.0"}, "config": {"inline": "// mine\n{}"}}, "config.inline is JSON"),
        ({"extraArgs": ["-c", "/mine.json"]}, "extraArgs has a -c"),
        ({"extraArgs": ["--config=/mine.json"], "sizer": {"mode": "init"}}, "extraArgs has a -c"),
        (
            {"extraArgs": ["-c/x"], "image": {"tag": "3.3.0.0"}, "config": {"inline": "<a/>"}},
            "extraArgs has a -c",
        ),
        ({"image": {"tag": f"4.1.0@{DIGEST}", "digest": DIGEST}}, "image.digest"),
        ({"metrics": {"podMonitor": {"enabled": True}}}, "needs metrics.enabled"),
        ({"autoscaling": {"enabled": True, "targetBusyForks": 0.7}}, "needs metrics.enabled"),
        ({"handover": "overlap"}, "needs officialDefaults"),
        ({"sizer": {"kubernetesApi": True}, "serviceAccount": {"create": False}}, "serviceAccount.create"),
    ],
)
def test_values_that_cannot_work_are_refused_by_name(values, named):
    assert named in refusal(**values)


@each_mode
def test_only_the_sidecar_needs_kubernetes_1_29(mode):
    done = helm("template", "--kube-version", "v1.28.9-eks-1", "tika", sizer={"mode": mode})
    assert (done.returncode != 0) == ("Kubernetes 1.29" in done.stderr) == (mode == "sidecar")


@pytest.mark.parametrize("values", [{"image": {"tag": "3.3.0.0"}}, {"sizer": {"mode": "exec"}}])
def test_a_users_c_is_kept_where_it_takes_effect(values):
    assert render(extraArgs=["-c", "/mine"], **values).tika["args"][-2:] == ["-c", "/mine"]


@pytest.mark.parametrize(
    ("tag", "stated", "warns"),
    [
        ("7.1-corp", "", True),
        ("3-corp", "", True),
        (f"latest@{DIGEST}", "", True),
        ("latest-full", "", True),
        ("7.1-corp", "3.3.0.0", False),
        (f"3.3.0.0-full@{DIGEST}", "", False),
        ("4.1.0-1-full", "", False),
        ("4.0.0-beta-1-0", "", False),
    ],
)
def test_a_version_is_never_guessed_in_silence(tag, stated, warns):
    assert ("set sizer.tikaVersion" in notes(image={"tag": tag}, sizer={"tikaVersion": stated})) == warns


def test_the_charts_readme_lists_every_value_and_no_other():
    def paths(schema, prefix=""):
        schema = definitions["image"] if schema.get("$ref", "").endswith("/image") else schema
        if prefix and "properties" not in schema:
            return {prefix[:-1]}
        return {path for key, part in schema["properties"].items() for path in paths(part, f"{prefix}{key}.")}

    schema = json.loads((CHART / "values.schema.json").read_text())
    definitions, values = schema["definitions"], yaml.safe_load((CHART / "values.yaml").read_text())
    first_cells = re.findall(r"(?m)^\| (`.*?) \|", (CHART / "README.md").read_text())
    listed = set(re.findall(r"`(.*?)`", "".join(first_cells)))
    assert listed == paths(schema) - {"global", "enabled"} | {
        "global.imageRegistry",
        "global.imagePullSecrets",
    }
    assert values.keys() == schema["properties"].keys() - {"global", "enabled"}


@pytest.mark.parametrize("official", [False, True])
def test_the_word_default_reaches_no_manifest(official):
    assert '"default"' not in json.dumps(
        render(officialDefaults=official, autoscaling={"enabled": True}).objects
    )
