"""A container's worth of Tika and sizer, as plain processes on this machine."""

import json

from support import sizer, tika
from support.fakes import DownwardVolume
from support.project import MIB, STATIC
from support.tika_holds import Hold

# These JVMs live for seconds, so the optimising compiler would only take CPU from the tests.
QUICK_START = "-XX:TieredStopAtLevel=1"

UNGATED = {"TIKA_SIZER_GATE": "false"}

# The JVM rounds a heap up to its collector's alignment.
HEAP_ALIGNMENT = 4 * MIB


class Deployment:
    """Two forks of 780 MiB to begin with. Memory comes from a downward volume, as it would in a pod.

    The CPUs are stated, since this machine's own would bound a limit. What it starts ends with `stack`.
    """

    CPUS = 6
    MIB = 3072
    # Too little for even one fork at its old size beside one at the new size.
    SHRUNK_MIB = 2100

    def __init__(self, folder, stack):
        self.folder = folder
        self.output = folder / "sizer's files"
        self.config = folder / "user-config.json"
        self.config.write_text(json.dumps(tika.patient_config()))
        self.volume = DownwardVolume(folder / "limits", mib=self.MIB)
        self.options = [
            *("--config", self.config, "--cpus", self.CPUS, "--min-heap", "256Mi"),
            *(*self.volume.options, "--declared-limits", "memory"),
        ]
        self.enter = stack.enter_context

    def write(self, *options):
        """Writes the files, and returns their plan."""
        sizer.run("write", "--output-dir", self.output, *self.options, *options)
        return json.loads((self.output / "plan.json").read_text())

    def watch(self, *options, **keywords):
        return self.enter(sizer.Watch(self.output, *self.options, "--interval", "0.2", *options, **keywords))

    def start(self, kind=None, *, files=None, name="tika", env=None, **keywords):
        """Starts a server from the sizer's files, or from those in `files`. It works in folder/name."""
        env = dict(env or {})
        env["JAVA_TOOL_OPTIONS"] = f"{QUICK_START} {env.get('JAVA_TOOL_OPTIONS', '')}"
        kind = kind or tika.forking_server()
        return self.enter(kind(files or self.output, self.folder / name, env=env, **keywords))

    def own_files(self, config):
        """A folder that holds this config and nothing of the sizer's."""
        folder = self.folder / "own"
        folder.mkdir()
        (folder / "tika-config.json").write_text(json.dumps(config))
        return folder


def has_heap(jvm, heap_bytes):
    return abs(jvm.max_heap - heap_bytes) < HEAP_ALIGNMENT


def assert_planned(fork, plan):
    assert has_heap(fork, plan["perFork"]["heapBytes"]), (fork, plan["perFork"])
    assert fork.cpus == plan["perFork"]["activeProcessorCount"]


def assert_parses(parse):
    reply = parse(b"a quiet harbour")
    assert reply.ok and "a quiet harbour" in reply.text, reply


def guarded(deployment, kind, config=None, wrapper=(), env=None):
    """A server behind `exec`."""
    options = ["--output-dir", deployment.output, "--cpus", 2, "--memory", "2Gi"]
    if config:
        (deployment.folder / "config.json").write_text(json.dumps(config))
        options += ["--config", deployment.folder / "config.json"]
    return deployment.start(kind, wrapper=[*wrapper, STATIC, "exec", *options, "--"], env=env)


def endless(deployment):
    """A document whose parse never ends."""
    (deployment.folder / "held").touch()
    return f"%LOAD hold {deployment.folder}/held".encode()


def until_failing(out, code):
    """The status, once it has that finding. It then exits 3, and a metric has the finding too."""
    now = sizer.status_when(out, lambda now: code in sizer.codes(now), code)
    sizer.run("status", "--output-dir", out, status=3)
    assert f'finding{{code="{code}",level="warning"}} 1' in sizer.run("metrics", "--output-dir", out).stdout
    return now


def assert_drains(server, isolation, parse=None):
    """drain finds the port by itself."""
    with Hold(server, parse) as held:
        sizer.run("drain", "--timeout", 5, status=1, wrapper=isolation.enter)
    sizer.run("drain", "--timeout", 60, wrapper=isolation.enter)
    assert held.reply.ok
