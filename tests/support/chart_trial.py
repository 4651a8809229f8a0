"""Runs the real sizer with a manifest's arguments. Folders stand in for the volumes and the node."""

import json
import os
import shlex
import subprocess
from dataclasses import dataclass

from support import tika_jars
from support.chart import mounts
from support.manual import namespaces
from support.project import GIB, MIB, SIZER, STATIC, require, wait_for

NODE_CPUS = 64
NODE_BYTES = 256 * GIB

# Stands in for java. It is no script, as the daemon reads its command line.
STAND_IN = r"""
#include <stdio.h>
#include <stdlib.h>

int main(int count, char **words) {
    FILE *log = fopen(getenv("JAVA_LOG"), "w");
    fprintf(log, "%s\n", getenv("JDK_JAVA_OPTIONS") ?: "");
    for (int i = 1; i < count; i++)
        fprintf(log, "%s\n", words[i]);
    return system(getenv("JAVA_WORK")) != 0;
}
"""


@dataclass(frozen=True)
class Trial:
    log: str
    plan: dict
    files: dict
    java: list  # in exec mode: its JDK_JAVA_OPTIONS, and then its arguments
    has_stand_in: bool  # for tesseract, as a copy: a link would lead nowhere in another container

    @property
    def codes(self):
        return {finding["code"] for finding in self.plan["findings"]}

    @property
    def is_elastic(self):
        return self.plan["perFork"]["ceilingBytes"] > self.plan["perFork"]["heapBytes"]


def in_own_network():
    """A wrapper with nothing but a loopback of its own, since the gate takes port 9998 on every address."""
    script = f'{require("ip")} link set lo up && exec "$@"'
    return [*namespaces("--net"), "/bin/sh", "-c", script, "sh"]


def moved(arguments):
    """Tika's arguments without the port that exec has chosen for it behind the gate."""
    at = arguments.index("-p")
    assert arguments[at + 1] != "9998"
    return arguments[:at] + arguments[at + 2 :]


def run(manifests, folder, wrapper=()):
    """What the sizer first publishes. With --root, it sees none of this machine's processes."""
    mounted = mounts(manifests.sizing_container)
    volumes = {name: folder / path.lstrip("/") for name, path in mounted.items()}
    _lay_out_volumes(manifests, volumes)
    _lay_out_node(folder)

    wrapper = [*wrapper, *in_own_network()]
    arguments = [argument.replace("=/", f"={folder}/") for argument in manifests.sizer_arguments]
    arguments.append(f"--root={folder}")
    # A guard that stops may rewrite the files, so they are copied while it runs.
    kept = folder / "kept"
    keep_the_files = [
        "/bin/sh",
        "-c",
        '/bin/mkdir "$1" && /bin/cp -P "$0"/* "$1"',
        volumes["sizer-out"],
        kept,
    ]
    if arguments[0] == "exec":
        log = _finish(
            [*wrapper, STATIC, *arguments, "--", *_tika_command(manifests, folder)],
            env={
                "PATH": str(_stand_in_for_java()),
                "JAVA_LOG": str(folder / "java.log"),
                "JAVA_WORK": shlex.join(map(str, keep_the_files)),
            },
        )
    elif arguments[0] == "write":
        log = _finish([*wrapper, SIZER, *arguments])
        _finish(keep_the_files)
    else:
        probe = [
            argument.replace("=/", f"={folder}/")
            for argument in manifests.sizer["startupProbe"]["exec"]["command"]
        ]
        assert probe[0] == STATIC.name
        log = _watch_until([*wrapper, SIZER, *arguments], [STATIC, *probe[1:]], then=keep_the_files)

    files = {file.name: file.read_text() for file in kept.iterdir() if file.name != "tesseract"}
    has_stand_in = os.access(kept / "tesseract", os.X_OK) and not (kept / "tesseract").is_symlink()
    java = (folder / "java.log").read_text().splitlines() if arguments[0] == "exec" else []
    return Trial(log, json.loads(files["plan.json"]), files, java, has_stand_in)


def _tika_command(manifests, folder):
    command = manifests.tika["command"]
    words = command[command.index("--") + 1 :] + manifests.tika["args"]
    return [word.replace("/run/tika-sizer", f"{folder}/run/tika-sizer") for word in words]


def _stand_in_for_java():
    """Returns a folder that has it, and no tesseract."""

    def compile_into(folder):
        subprocess.run(
            [require("cc"), "-xc", "-", "-o", folder / "java"], input=STAND_IN, text=True, check=True
        )

    return tika_jars.cached(f"chart-java-{tika_jars.digest(STAND_IN.encode())}", compile_into)


def _finish(command, env=None):
    done = subprocess.run(command, env=env or {}, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stderr


def _watch_until(command, probe, then):
    def is_settled():
        return daemon.poll() is not None or subprocess.run(probe, capture_output=True).returncode == 0

    with subprocess.Popen(command, env={}, stderr=subprocess.PIPE, text=True) as daemon:
        try:
            wait_for(is_settled, "the startup probe")
            subprocess.run(then, check=False)
        finally:
            daemon.terminate()
        log = daemon.stderr.read()
    assert daemon.returncode == 0, log
    return log


def _lay_out_node(root):
    for path, text in {
        "proc/meminfo": f"MemTotal: {NODE_BYTES // 1024} kB\n",
        "proc/self/cgroup": "0::/\n",
        "proc/self/mountinfo": "1 0 0:1 / /sys/fs/cgroup ro - cgroup2 cgroup2 rw\n",
        "sys/devices/system/cpu/online": f"0-{NODE_CPUS - 1}\n",
        # As with exclusive CPUs, the cgroup does not show limits.cpu.
        "sys/fs/cgroup/cpu.max": "max 100000\n",
        "sys/fs/cgroup/memory.max": "max\n",
    }.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)


def _lay_out_volumes(manifests, volumes):
    for folder in volumes.values():
        folder.mkdir(parents=True, exist_ok=True)
    for name, source in manifests.downward_files.items():
        amount = _downward_amount(manifests.tika.get("resources", {}), source["resource"])
        (volumes["sizer-limits"] / name).write_text(str(amount))
    if "tika-config" in volumes:
        data, source = manifests.by_kind["ConfigMap"]["data"], manifests.volumes["tika-config"]["configMap"]
        for item in source.get("items") or [{"key": key, "path": key} for key in data]:
            (volumes["tika-config"] / item["path"]).write_text(data[item["key"]])


def _downward_amount(resources, field):
    """As the kubelet has it: the node's size stands in for a limit that is not set."""
    section, resource = field.split(".")
    quantity = str(resources.get(section, {}).get(resource, ""))
    if not quantity:
        return 0 if section == "requests" else {"cpu": NODE_CPUS * 1000, "memory": NODE_BYTES}[resource]
    number = quantity.rstrip("mMGi")
    return int(number) * {"": 1000, "m": 1, "Mi": MIB, "Gi": GIB}[quantity.removeprefix(number)]
