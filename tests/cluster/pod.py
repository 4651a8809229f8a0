"""A running Tika pod, seen through the API and through the node's own files."""

import json
import os
import re
import signal
import urllib.error
import urllib.request
from pathlib import Path

from cluster import kube

from support import processes
from support.project import MIB

TASKS = Path("/run/containerd/io.containerd.runtime.v2.task/k8s.io")
FORK_TIMEOUT = "Server did not connect within"


class Pod:
    def __init__(self, selector):
        query = f"{kube.collection('pods')}?labelSelector={selector}"
        [pod] = kube.eventually(lambda: kube.api("GET", query)["items"], f"a pod with {selector}")
        self.name = pod["metadata"]["name"]
        uid = pod["metadata"]["uid"]
        self._output = Path(f"/var/lib/kubelet/pods/{uid}/volumes/kubernetes.io~empty-dir/sizer-out")
        self._logs = Path(f"/var/log/pods/{kube.NAMESPACE}_{self.name}_{uid}")

    def status(self):
        return kube.api("GET", f"{kube.collection('pods')}/{self.name}")["status"]

    def container(self, name):
        status = self.status()
        known = status.get("initContainerStatuses", []) + status.get("containerStatuses", [])
        return next((container for container in known if container["name"] == name), {})

    def restarts(self):
        return {name: self.container(name)["restartCount"] for name in ("sizer", "tika")}

    def wait_ready(self, name="tika", restarts=0):
        def is_ready():
            container = self.container(name)
            assert container.get("restartCount", 0) <= restarts, f"{name} failed: {container['lastState']}"
            return container.get("ready") and container["restartCount"] == restarts

        kube.eventually(is_ready, f"{name} to be ready")

    def pid(self, name):
        """The first process of a container, as the node numbers it."""
        container_id = self.container(name)["containerID"].removeprefix("containerd://")
        return int((TASKS / container_id / "init.pid").read_text())

    def kill(self, name):
        os.kill(self.pid(name), signal.SIGKILL)

    def end_forks(self):
        for pid in processes.descendants(self.pid("tika")):
            os.kill(pid, signal.SIGKILL)

    def cgroup_file(self, name, file):
        return Path(f"/proc/{self.pid(name)}/root/sys/fs/cgroup/{file}").read_text().strip()

    def log(self, name):
        """What a container has printed since its last start: the kubelet may delete older logs."""
        newest = max((self._logs / name).glob("*.log"), key=lambda file: int(file.stem), default=None)
        text = newest.read_text() if newest else ""
        return re.sub(r"(?m)^\S+ std(out|err) [FP] ", "", text)

    def wait_logged(self, name, text):
        kube.eventually(lambda: text in self.log(name), f"{text!r} in the log of {name}")

    def files(self):
        """The sizer's output but for plan.json, which also changes with the findings."""
        names = [file for file in self._output.glob("[!.]*") if file.name != "plan.json"]
        return {file.name: file.read_text() for file in names if file.is_file()}

    def plan(self):
        return json.loads((self._output / "plan.json").read_text())

    def planned_limits(self):
        plan = self.plan()
        return {
            "cpu": f"{plan['cpu']['millicores'] / 1000:g}",
            "memory": f"{plan['memory']['bytes'] // MIB}Mi",
        }

    def planned_parent(self):
        plan = self.plan()
        return {"heap": plan["parent"]["heapBytes"], "cpus": plan["cpu"]["cores"]}

    def planned_fork(self):
        fork = self.plan()["perFork"]
        return {"heap": fork["heapBytes"], "cpus": fork["activeProcessorCount"]}

    def jvms(self):
        """What each JVM in Tika's log said of itself under -XX:+PrintCommandLineFlags, oldest first."""
        found = re.findall(r"-XX:ActiveProcessorCount=(\d+) .*-XX:MaxHeapSize=(\d+)", self.log("tika"))
        return [{"heap": int(heap), "cpus": int(cpus)} for cpus, heap in found]

    def resize(self, **resources):
        patch = json.dumps({"spec": {"containers": [{"name": "tika", "resources": resources}]}})
        kube.tool("kubectl", "patch", "pod", self.name, "--subresource", "resize", "--patch", patch)

    def request(self, method, path, body=None):
        url = f"http://{self.status()['podIP']}:9998{path}"
        request = urllib.request.Request(url, body, {"Content-Type": "text/plain"}, method=method)
        with urllib.request.urlopen(request, timeout=kube.PATIENCE_SECONDS) as reply:
            return reply.read().decode()

    def parse(self, text):
        return self.despite_slow_forks(lambda: self.request("PUT", "/tika", text.encode()))

    def despite_slow_forks(self, action):
        """Tika gives a fork a fixed minute to connect, which an emulated one on a busy host can miss."""
        for _ in range(3):
            timeouts = self.log("tika").count(FORK_TIMEOUT)
            try:
                return action()
            except (urllib.error.HTTPError, AssertionError):
                if self.log("tika").count(FORK_TIMEOUT) == timeouts:
                    raise
        raise AssertionError("this host is too busy for a fork to start in time")


def is_as_planned(jvm, planned):
    """The JVM rounds its heap up to a multiple of 2 MiB."""
    return jvm["cpus"] == planned["cpus"] and 0 <= jvm["heap"] - planned["heap"] < 2 * MIB
