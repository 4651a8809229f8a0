"""What must hold of the gate before either Tika."""

import contextlib

from support import corpus, imports, sizer
from support.project import STATIC
from tika import clients
from tika.deployment import Deployment, guarded


@contextlib.contextmanager
def both_sides(folder, kind, config=None):
    """The ports of an unaided Tika and of one behind the gate."""
    with contextlib.ExitStack() as stack:
        deployment = Deployment(folder, stack)
        gated = guarded(deployment, kind, config)
        arguments = ["-c", folder / "config.json"] if config else []
        yield deployment.start(kind, name="unaided", arguments=arguments).port, gated.port


def assert_alike(client, sides):
    unaided, gated = map(client, sides)
    assert gated == unaided
    assert client not in clients.READING or corpus.MARKER in str(gated)


def start(deployment, kind, memory="2Gi", *options, **keywords):
    options = ["--output-dir", deployment.output, "--cpus", 2, "--memory", memory, *options]
    return deployment.start(kind, wrapper=[STATIC, "exec", *options, "--"], **keywords)


def assert_keeps_the_promise(deployment, server, documents, at_once, path="/rmeta/text"):
    """Returns the status afterwards."""
    done = imports.run(server.port, documents, at_once, path)
    status = sizer.status(deployment.output)
    assert not done.faults(status), server.log()[-8000:]
    return status


def assert_names_each_kind_of_culprit(deployment, server):
    culprits = [imports.culprit(kind, number) for number, kind in enumerate(imports.CULPRITS)]
    documents = imports.spread(culprits, [imports.page(number, 0.2) for number in range(60)])
    failed = assert_keeps_the_promise(deployment, server, documents, 8)["failed_documents"]
    assert {each["name"].partition("-")[0]: each["reason"] for each in failed} == {
        "heap": "out-of-memory",
        "direct": "out-of-memory",
        "native": "guard",
        "crash": "crash",
        "hang": "timeout",
    }
