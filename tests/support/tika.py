"""Real Tika servers for tests. tika_server.Server has the interface that they share.

with tika.forking_server()(output_dir, tmp_path) as server:
    assert "hello" in server.parse(b"hello").text
    [fork] = server.forks()
"""

import json
import re
import sys
import uuid
from xml.sax.saxutils import escape

from . import tika_jars
from .project import missing, wait_for
from .tika_server import PATIENCE_SECONDS, Reply, Server

PATIENCE_MILLIS = PATIENCE_SECONDS * 1000


def forking_server():
    """Tika4 where its jars can be had, else StandIn."""
    return Tika4 if tika_jars.tika4() else StandIn


def patient_config(**pipes):
    """A user's config whose time-outs a slow machine does not reach: no fork idles out or is given up on."""
    waits = ("socketTimeoutMillis", "startupTimeoutMillis", "maxWaitForClientMillis")
    return {
        "server": {},
        "parse-context": {"timeout-limits": {"progressTimeoutMillis": PATIENCE_MILLIS}},
        "pipes": dict.fromkeys(waits, PATIENCE_MILLIS) | pipes,
    }


def two_pool_config(work):
    """A user's config with the /async pool beside the sync one, for a server with this work directory."""
    return {
        "server": {"allowPipes": True},
        "plugin-roots": "plugins",  # the sync pool finds them alone; /async does not start without this
        "fetchers": {"in": {"file-system-fetcher": {"basePath": f"{work}/in"}}},
        "emitters": {"out": {"file-system-emitter": {"basePath": f"{work}/out", "fileExtension": "json"}}},
    }


def sizing_lines(log):
    """The fields of each pipes-cpu-sizing summary that Tika 4 logged: one for each pool."""
    lines = re.findall(r"^INFO .* pipes-cpu-sizing: (hostCores=.*)", log, re.MULTILINE)
    return [dict(field.split("=", 1) for field in line.split(", ")) for line in lines]


def sizing_warnings(log):
    """What Tika 4 and its forks have said against their own sizes."""
    return re.findall(r"^WARN .* (?:pipes-cpu-sizing:|forked JVM max heap) (.*)", log, re.MULTILINE)


class Pooled(Server):
    """A server whose forks can fetch from work/in and emit to work/out."""

    def parse_async(self, document):
        """The text of a document, parsed in the /async pool. Needs two_pool_config()."""
        task = self.submit_async(document)
        return Reply(200, wait_for(lambda: self._emitted(task), "the /async result", PATIENCE_SECONDS))

    def submit_async(self, document):
        """Queues a document in the /async pool, and does not wait for it."""
        task = self._task(document)
        reply = self._post("/async", self._batch([task]))
        assert reply.ok, reply
        return task

    def _batch(self, tasks):
        raise NotImplementedError

    def _task(self, document):
        key = uuid.uuid4().hex
        (self.work / "in" / key).write_bytes(document)
        return {"id": key, "fetcher": "in", "fetchKey": key, "emitter": "out", "emitKey": key}

    def _post(self, path, value):
        return self.request("POST", path, json.dumps(value).encode(), "application/json")

    def _emitted(self, task):
        """The emitted text; None until the whole file is there."""
        try:
            parts = json.loads((self.work / "out" / f"{task['id']}.json").read_bytes())
        except (FileNotFoundError, ValueError):
            return None
        texts = (part.get("tk:content") or part.get("X-TIKA:content", "") for part in parts)
        return "".join(f"{text.strip()}\n" for text in texts)


class Tika4(Pooled):
    name = "Tika 4"
    fork_class = "org.apache.tika.pipes.core.server.PipesServer"

    def _jars(self):
        return tika_jars.tika4() or missing("Tika 4's server: Maven refuses it, and TIKA4_HOME is not set")

    def _arguments(self):
        config = self._output_file("tika-config.json")
        return ["-c", config] if config else []

    def _batch(self, tasks):
        return {"tuples": tasks}


class Tika3(Server):
    """Tika 3 as it comes: the parent is the watchdog, and the one fork serves and parses.

    It takes work/tika-config.xml as its config, if that is there.
    """

    name = f"Tika {tika_jars.TIKA3_VERSION}"
    fork_class = "org.apache.tika.server.core.TikaServerProcess"

    def parse(self, document):
        reply = self.request("PUT", "/tika/text", document)
        return Reply(reply.status, json.loads(reply.text).get("X-TIKA:content", "")) if reply.ok else reply

    def _jars(self):
        return tika_jars.tika3()

    def _arguments(self):
        config = self.work / "tika-config.xml"
        return ["-c", config] if config.exists() else []


class StandIn(Pooled):
    """A stand-in for Tika 4: the /pipes and /async pools of a real Tika 3, from which Tika 4's grew.

    It shows that real forks take numClients and forkedJvmArgs, which are carried over into its XML config.
    It cannot show that Tika 4 accepts the JSON, nor its log lines, its injected flags or its shared mode.
    """

    name = f"Tika {tika_jars.TIKA3_VERSION} pipes (a stand-in for Tika 4)"
    fork_class = "org.apache.tika.pipes.PipesServer"
    is_stand_in = True

    CONFIG = """<properties>
      <server><params><enableUnsecureFeatures>true</enableUnsecureFeatures>
        <endpoints>{endpoints}</endpoints></params></server>
      <fetchers><fetcher class="org.apache.tika.pipes.fetcher.fs.FileSystemFetcher">
        <params><name>in</name><basePath>{work}/in</basePath></params></fetcher></fetchers>
      <emitters><emitter class="org.apache.tika.pipes.emitter.fs.FileSystemEmitter">
        <params><name>out</name><basePath>{work}/out</basePath></params></emitter></emitters>
      <pipes><params>{pool}</params></pipes>
      <async><params>{pool}</params></async>
    </properties>"""

    def parse(self, document):
        task = self._task(document)
        reply = self._post("/pipes", task)
        if not reply.ok:
            return reply
        # /pipes reports a lost fork in the body of a 200. Tika 4 answers 503.
        return (
            Reply(200, self._emitted(task))
            if json.loads(reply.text)["status"] == "ok"
            else Reply(503, reply.text)
        )

    def _jars(self):
        return tika_jars.tika3()

    def _arguments(self):
        config = json.loads((self.output / "tika-config.json").read_text())
        pipes = config["pipes"]
        if pipes.get("useSharedServer"):
            raise ValueError(f"{self.name} has no shared-server mode")
        endpoints = ["version", "pipes"] + (["async"] if config["server"].get("allowPipes") else [])
        xml = self.CONFIG.format(
            endpoints=_elements("endpoint", endpoints),
            work=escape(str(self.work)),
            pool=_elements("numClients", [pipes["numClients"]])
            + f"<forkedJvmArgs>{_elements('arg', pipes['forkedJvmArgs'])}</forkedJvmArgs>"
            + _elements("timeoutMillis", [PATIENCE_MILLIS])
            + _elements("maxForEmitBatchBytes", [0]),  # forks emit every result themselves, as /pipes demands
        )
        (self.work / "tika-config.xml").write_text(xml)
        # Without a watchdog, the process that was started is the forks' parent, as in Tika 4.
        return ["-noFork", "-c", self.work / "tika-config.xml"]

    def _batch(self, tasks):
        return tasks


def _elements(tag, values):
    return "".join(f"<{tag}>{escape(str(value))}</{tag}>" for value in values)


if __name__ == "__main__":
    # For scripts: succeeds if Tika 4 is there or could be fetched.
    sys.exit(0 if tika_jars.tika4() else "Tika 4's server cannot be had, and TIKA4_HOME is not set")
