"""The Compose examples, as the real Compose reads them. No container is started."""

import json
import os
import shutil
import subprocess

import pytest

from support.project import BUILD, ROOT, require

TIKA_CLASS = "org.apache.tika.server.core.TikaServerCli"


def compose():
    """Docker's plugin where there is one, else the same program on its own."""
    plugin = ["docker", "compose"]
    if shutil.which("docker") and subprocess.run([*plugin, "version"], capture_output=True).returncode == 0:
        return plugin
    return [require("docker-compose")]


@pytest.fixture(scope="module", params=["tika-4", "tika-3"])
def project(request):
    command = [*compose(), "--file", ROOT / f"deploy/compose/{request.param}.yaml", "config", "--format=json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


def test_ports_are_bound_to_loopback(project):
    ports = [port for service in project["services"].values() for port in service.get("ports", [])]
    assert [port["host_ip"] for port in ports] == ["127.0.0.1"]


def test_tika_waits_for_the_program_and_cannot_change_it(project):
    sizer, tika = project["services"]["sizer"], project["services"]["tika"]
    [written], [read] = sizer["volumes"], tika["volumes"]
    assert tika["depends_on"]["sizer"]["condition"] == "service_completed_successfully"
    assert (written["source"], written["target"]) == (read["source"], sizer["entrypoint"][-1])
    assert read["read_only"]
    assert sizer["user"] == "0:0", "a new volume belongs to root"


def test_the_sizers_image_is_built_from_this_checkout(project):
    build = project["services"]["sizer"]["build"]
    assert build["context"] == str(ROOT)
    assert (ROOT / build["dockerfile"]).is_file()


def test_the_real_program_takes_the_arguments_and_hands_java_the_plan(project, tmp_path):
    sizer, tika = project["services"]["sizer"], project["services"]["tika"]
    version = ".".join(tika["image"].partition(":")[2].partition("-")[0].split(".")[:3])
    stand_in = tmp_path / "java"
    stand_in.write_text('#!/bin/sh\nprintf "%s\\n" "$JDK_JAVA_OPTIONS" "$@"\n')
    stand_in.chmod(0o755)
    output = tmp_path / "out"
    environment = {
        "PATH": os.pathsep.join([str(tmp_path), str(BUILD), os.defpath]),
        "TIKA_VERSION": version,
        # In place of the container's cgroup.
        "TIKA_SIZER_CPUS": str(tika["cpus"]),
        "TIKA_SIZER_MEMORY": str(tika["mem_limit"]),
        "TIKA_SIZER_STRICT": "true",
    }

    def run(words):
        words = [word.replace("/tmp/tika-sizer", str(output)).replace("$$", "$") for word in words]
        words = [word.replace("/opt/tika-sizer", str(tmp_path / "volume")) for word in words]
        return subprocess.check_output(words, env=environment, text=True).splitlines()

    run(sizer["entrypoint"])
    options, *arguments = run(tika["entrypoint"] + tika["command"])

    assert options == f"@{output}/parent.args"
    assert json.loads((output / "plan.json").read_text())["fits"]
    assert arguments[2:5] == [TIKA_CLASS, "-h", "0.0.0.0"]
    if project["name"] == "tika-4":
        assert arguments[5:] == ["-c", str(output / "tika-config.json")]
        assert (output / "tika-config.json").is_file()
    else:
        assert arguments[1] == f"/tika-server-standard-{version}.jar:/tika-extras/*"
        assert not (output / "tika-config.json").exists()
