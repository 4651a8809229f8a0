"""The Compose examples, as the real Compose reads them. tests/host starts them."""

import json
import os
import re
import shlex
import shutil
import subprocess

import pytest
import yaml

from support.chart_trial import in_own_network, moved
from support.project import BUILD, ROOT, require

TIKA_CLASS = "org.apache.tika.server.core.TikaServerCli"
# The guard ends with Tika, so the stand-in for java runs the health check and keeps the plan.
STAND_IN = """#!/bin/sh -e
{health_check}
/bin/cp {output}/plan.json {output}/while-running.json
[ ! -S {output}/.queue ] || command -v tesseract >{output}/queued-by
printf "%s\\n" "$JDK_JAVA_OPTIONS" "$@"
"""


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


def test_the_sizer_is_pid_1_and_so_reaps_what_the_guard_ends(project):
    tika = project["services"]["tika"]
    assert "init" not in tika and tika["entrypoint"] == ["/opt/tika-sizer/tika-sizer-static"]


def test_the_sizers_image_is_built_from_this_checkout(project):
    build = project["services"]["sizer"]["build"]
    assert build["context"] == str(ROOT)
    assert (ROOT / build["dockerfile"]).is_file()


def add_program(path, text):
    path.write_text(text)
    path.chmod(0o755)


def is_queued(output):
    """Whether the queue listened while java ran, and java would have found its stand-in."""
    record = output / "queued-by"
    return record.exists() and record.read_text() == f"{output}/tesseract\n"


@pytest.mark.parametrize("has_tesseract", [False, True])
def test_the_real_program_takes_the_arguments_and_hands_java_the_plan(project, has_tesseract, tmp_path):
    sizer, tika = project["services"]["sizer"], project["services"]["tika"]
    version = ".".join(tika["image"].partition(":")[2].partition("-")[0].split(".")[:3])
    output = tmp_path / "out"
    environment = {
        "PATH": os.pathsep.join([str(tmp_path), str(BUILD)]),
        "TIKA_VERSION": version,
        "TIKA_SIZER_OUTPUT_DIR": str(output),
        # In place of the container's cgroup.
        "TIKA_SIZER_CPUS": str(tika["cpus"]),
        "TIKA_SIZER_MEMORY": str(tika["mem_limit"]),
        "TIKA_SIZER_STRICT": "true",
    }

    def localise(words):
        words = [word.replace("$$", "$") for word in words]
        return [word.replace("/opt/tika-sizer", str(tmp_path / "volume")) for word in words]

    def run(words):
        return subprocess.check_output(
            [*in_own_network(), *localise(words)], env=environment, text=True
        ).splitlines()

    form, program, check = localise(tika["healthcheck"]["test"])
    assert (form, check) == ("CMD", "health")
    health_check = [program, "ready"]  # the part of it that the stand-in can pass
    add_program(tmp_path / "java", STAND_IN.format(health_check=shlex.join(health_check), output=output))
    if has_tesseract:
        add_program(tmp_path / "tesseract", "#!/bin/sh\n")
    run(sizer["entrypoint"])
    options, *arguments = run(tika["entrypoint"] + tika["command"])
    plan = json.loads((output / "while-running.json").read_text())

    if project["name"] == "tika-4":
        assert options == ""
        options = arguments.pop(0)
    assert options == f"@{output}/parent.args"
    assert (plan["externalBytes"] > 0) == is_queued(output) == has_tesseract
    assert plan["fits"]
    assert plan["perFork"]["ceilingBytes"] > plan["perFork"]["heapBytes"]
    arguments = moved(arguments)
    assert arguments[2:5] == [TIKA_CLASS, "-h", "127.0.0.1"]
    if project["name"] == "tika-4":
        assert arguments[5:] == ["-c", str(output / "tika-config.json")]
        assert (output / "tika-config.json").is_file()
    else:
        assert arguments[1] == f"/tika-server-standard-{version}.jar:/tika-extras/*"
        assert not (output / "tika-config.json").exists()


@pytest.mark.parametrize("has_config", [False, True])
@pytest.mark.parametrize(("version", "config"), [("4.1.0", "{}"), ("3.3.0", "<properties/>")])
def test_the_guarded_images_entrypoint_hands_java_the_plan(version, config, has_config, tmp_path):
    recipe = (ROOT / "deploy/Containerfile.tika").read_text()
    entrypoint = json.loads(re.search(r"(?m)^ENTRYPOINT (.*)", recipe)[1])
    output, mine = tmp_path / "out", tmp_path / "my-config"
    environment = dict(word.split("=") for word in re.search(r"(?m)^ENV (.*)", recipe)[1].split()) | {
        "PATH": os.pathsep.join([str(tmp_path), str(BUILD)]),
        "TIKA_VERSION": version,
        "TIKA_SIZER_OUTPUT_DIR": str(output),
        "TIKA_SIZER_CPUS": "2",
        "TIKA_SIZER_MEMORY": "2Gi",
        "TIKA_SIZER_STRICT": "true",
    }
    mine.write_text(config)
    add_program(tmp_path / "tesseract", "#!/bin/sh\n")
    add_program(tmp_path / "java", STAND_IN.format(health_check="tika-sizer ready", output=output))
    command = ["-c", str(mine)] if has_config else []
    options, *arguments = subprocess.check_output(
        [*in_own_network(), *entrypoint, *command], env=environment, text=True
    ).splitlines()
    plan = json.loads((output / "while-running.json").read_text())

    assert options == f"@{output}/parent.args"
    assert plan["perFork"]["ceilingBytes"] > plan["perFork"]["heapBytes"]
    assert is_queued(output)
    expected = ["-c", f"{output}/tika-config.json"] if version.startswith("4") else command
    assert moved(arguments)[2:] == [TIKA_CLASS, "-h", "127.0.0.1", *expected]


@pytest.mark.parametrize("stack", ["paperless-ngx", "open-webui"])
def test_an_override_changes_five_lines_and_keeps_tika_3(stack, tmp_path):
    override = ROOT / f"deploy/compose/{stack}.override.yaml"
    stock = {"image": "apache/tika:latest", "restart": "always"}
    (tmp_path / "docker-compose.yml").write_text(yaml.safe_dump({"services": {"tika": stock}}))
    (tmp_path / ".env").write_text(f"TIKA_SIZER_CHECKOUT={ROOT}\n")
    shutil.copy(override, tmp_path / "docker-compose.override.yml")
    project = json.loads(subprocess.check_output([*compose(), "config", "--format=json"], cwd=tmp_path))
    [tika] = project["services"].values()

    assert len(override.read_text().partition("  tika:\n")[2].splitlines()) == 5
    assert tika["build"]["args"]["TIKA_IMAGE"].startswith("apache/tika:3.")
    assert (ROOT / "deploy/Containerfile.tika").samefile(
        f"{tika['build']['context']}/{tika['build']['dockerfile']}"
    )
    assert tika["restart"] == "always" and not (tika.get("volumes") or tika.get("command"))
    # So it has the guard and the OCR queue as the image gives them.
    assert not (tika.get("entrypoint") or tika.get("environment"))


@pytest.mark.parametrize("file", sorted((ROOT / "deploy/compose").glob("*.yaml")), ids=lambda file: file.stem)
def test_docker_waits_for_longer_than_the_five_minutes_of_a_drain(file):
    grace = yaml.safe_load(file.read_text())["services"]["tika"]["stop_grace_period"]
    assert int(grace.removesuffix("s")) > 300
