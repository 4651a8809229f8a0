"""A server that starts from the sizer's files runs as planned."""

import json

from support import corpus, processes, tika
from support.tika_holds import start_forks
from tika.deployment import assert_parses, assert_planned, has_heap

COMMENTED_CONFIG = r"""// Tika's own samples have comments, which its server then refuses.
{
  "pipes": {
    /* Quoted, as Tika allows. */ "numClients": "1",
    "socketTimeoutMillis": 600000,
    "forkedJvmArgs": ["-Dgreeting=it's a \"quiet\" harbour", "-Dlink=http://a/*b*/ #c", "-Xmx400m"]
  }
}
"""


def test_every_jvm_has_its_planned_heap_and_cpus(deployment):
    plan = deployment.write()
    server = deployment.start()

    reply = server.parse(corpus.pdf(1))
    assert reply.ok and corpus.MARKER in reply.text
    start_forks(server, plan["numClients"])
    forks = server.forks()
    assert len(forks) == plan["forks"] == 2
    for fork in forks:
        assert_planned(fork, plan)
    parent = server.parent()
    assert has_heap(parent, plan["parent"]["heapBytes"])
    assert parent.cpus == deployment.CPUS


def test_a_heap_filling_document_costs_one_request(deployment):
    plan = deployment.write("--num-clients", 1, "--max-heap", "256Mi")
    server = deployment.start()

    assert server.parse(corpus.FILL_HEAP).status == 503
    assert_parses(server.parse)
    [fork] = server.forks()
    assert_planned(fork, plan)


def test_two_pools_share_one_budget(deployment):
    config = tika.patient_config() | tika.two_pool_config(deployment.folder / "tika")
    deployment.config.write_text(json.dumps(config))
    plan = deployment.write()
    server = deployment.start()

    assert (plan["pools"], plan["numClients"], plan["forks"], plan["fits"]) == (2, 1, 2, True)
    assert_parses(server.parse)
    assert_parses(server.parse_async)
    forks = server.forks()
    assert len(forks) == 2
    for fork in forks:
        assert_planned(fork, plan)


def test_a_users_commented_config_and_own_arguments_reach_the_fork(deployment):
    deployment.config.write_text(COMMENTED_CONFIG)
    plan = deployment.write()
    server = deployment.start()

    assert_parses(server.parse)
    [fork] = server.forks()
    arguments = processes.command_line(fork.pid)
    assert '-Dgreeting=it\'s a "quiet" harbour' in arguments
    assert "-Dlink=http://a/*b*/ #c" in arguments
    assert (plan["numClients"], fork.max_heap >> 20) == (1, 400)
    assert_planned(fork, plan)
