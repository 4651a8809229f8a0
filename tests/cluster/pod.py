"""A running Tika pod, seen through the API and through the node's own files."""

import contextlib
import json
import os
import re
import signal
import urllib.error
import urllib.request
from pathlib import Path

from cluster import kube

from support import processes
from support.metrics import samples
from support.project import MIB, WAIT_SECONDS, wait_for
from support.tika import Tika4

TASKS = Path("/run/containerd/io.containerd.runtime.v2.task/k8s.io")
FORK_TIMEOUT = "Server did not connect within"
KILL = "tika-sizer: guard: ended "


class Pod:
    def __init__(self, selector):
        query = f"{kube.collection('pods')}?labelSelector={selector}"
        [pod] = wait_for(lambda: kube.api("GET", query)["items"], f"a pod with {selector}")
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

        wait_for(is_ready, f"{name} to be ready")

    def pid(self, name):
        """The first process of a container, as the node numbers it."""
        container_id = self.container(name)["containerID"].removeprefix("containerd://")
        return int((TASKS / container_id / "init.pid").read_text())

    def kill(self, name):
        os.kill(self.pid(name), signal.SIGKILL)

    def end_forks(self):
        for pid in self.forks():
            os.kill(pid, signal.SIGKILL)

    def forks(self):
        below = processes.descendants(self.pid("tika"))
        return [pid for pid in below if Tika4.fork_class in processes.command_line(pid)]

    def sizer_processes(self, name):
        """The guard and its daemon among a container's processes, as the node numbers them.

        In Tika's container the first process is neither: there, exec stays as the init.
        """
        init = self.pid(name) if name == "tika" else None
        pids = map(int, Path(f"/proc/{self.pid(name)}/root/sys/fs/cgroup/cgroup.procs").read_text().split())
        return [pid for pid in pids if pid != init and process_name(pid) in ("tika-sizer", "tika-guard")]

    def sizer_status(self, name):
        command = ("tika-sizer", "status", "--json")
        return json.loads(
            kube.tool("kubectl", "exec", self.name, "-c", name, "--", *command, statuses=(0, 3))
        )

    def metrics(self):
        return metrics_at(self.status()["podIP"])

    def is_ready(self):
        return any(
            (each["type"], each["status"]) == ("Ready", "True") for each in self.status()["conditions"]
        )

    def oom_kills(self):
        return int(re.search(r"oom_kill (\d+)", self.cgroup_file("tika", "memory.events"))[1])

    def is_elastic(self):
        fork = self.plan()["perFork"]
        return fork["ceilingBytes"] > fork["heapBytes"]

    def cgroup_file(self, name, file):
        return Path(f"/proc/{self.pid(name)}/root/sys/fs/cgroup/{file}").read_text().strip()

    def log(self, name):
        """What a container has printed since its last start: the kubelet may delete older logs."""
        newest = max((self._logs / name).glob("*.log"), key=lambda file: int(file.stem), default=None)
        text = newest.read_text() if newest else ""
        return re.sub(r"(?m)^\S+ std(out|err) [FP] ", "", text)

    def events(self, reason):
        query = f"fieldSelector=involvedObject.name={self.name},reason={reason}"
        return kube.api("GET", f"{kube.collection('events')}?{query}")["items"]

    def last_ending(self, name):
        """Why a container last ended, and its exit status. The kubelet rations the Events that say more."""
        ending = self.container(name)["lastState"]["terminated"]
        return ending["reason"], ending["exitCode"]

    def wait_logged(self, name, text):
        wait_for(lambda: text in self.log(name), f"{text!r} in the log of {name}")

    def files(self):
        """The sizer's output but for a program, and plan.json, which also changes with the findings."""
        names = [file for file in self._output.glob("[!.]*") if file.name not in ("plan.json", "tesseract")]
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
        return {"heap": plan["parent"]["ceilingBytes"], "cpus": plan["cpu"]["cores"]}

    def planned_fork(self):
        fork = self.plan()["perFork"]
        return {"heap": fork["ceilingBytes"], "cpus": fork["activeProcessorCount"]}

    def jvms(self):
        """What each JVM in Tika's log said of itself under -XX:+PrintCommandLineFlags, oldest first."""
        found = re.findall(r"-XX:ActiveProcessorCount=(\d+) .*-XX:MaxHeapSize=(\d+)", self.log("tika"))
        return [{"heap": int(heap), "cpus": int(cpus)} for cpus, heap in found]

    def resize(self, **resources):
        patch = json.dumps({"spec": {"containers": [{"name": "tika", "resources": resources}]}})
        kube.tool("kubectl", "patch", "pod", self.name, "--subresource", "resize", "--patch", patch)

    def request(self, method, path, body=None, content_type="text/plain"):
        url = f"http://{self.status()['podIP']}:9998{path}"
        request = urllib.request.Request(url, body, {"Content-Type": content_type}, method=method)
        with urllib.request.urlopen(request, timeout=WAIT_SECONDS) as reply:
            return reply.read().decode()

    def parse(self, text):
        return self.despite_slow_forks(lambda: self.request("PUT", "/tika", text.encode()))

    def load(self, action):
        """The status of a request to LoadParser, or None if the connection is lost."""
        try:
            self.request("PUT", "/tika", f"%LOAD {action}".encode(), "application/octet-stream")
        except urllib.error.HTTPError as error:
            return error.code
        except ConnectionError:
            return None
        return 200

    def assert_survives_flood(self, action, logger):
        """One fork ends, and with it one request. logger: the container whose log the guard's daemon has."""
        assert "before" in self.parse("before")
        restarts, kills = self.restarts(), self.log(logger).count(KILL)
        assert self.cgroup_file("tika", "memory.oom.group") == "1"
        assert self.load(action) == 503
        assert "after" in self.parse("after")
        assert self.log(logger).count(KILL) == self.log(logger).count(f"{KILL}fork ") == kills + 1
        assert (self.oom_kills(), self.restarts()) == (0, restarts)
        peak = int(self.cgroup_file("tika", "memory.peak")) // MIB
        print(f"{action}: memory.peak is {peak} MiB of {self.planned_limits()['memory']}")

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


def metrics_at(address):
    with urllib.request.urlopen(f"http://{address}:9464/metrics", timeout=WAIT_SECONDS) as reply:
        return samples(reply.read().decode())


def process_name(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/comm").read_text().strip()


def is_as_planned(jvm, planned):
    """The JVM rounds its heap up to a multiple of 2 MiB."""
    return jvm["cpus"] == planned["cpus"] and 0 <= jvm["heap"] - planned["heap"] < 2 * MIB
