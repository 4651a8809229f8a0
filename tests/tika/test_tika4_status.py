"""Why real Tika 4's forks end."""

import json
import re

from support import corpus, sizer, tika
from support.project import MIB, STATIC
from support.tika_holds import Hold
from tika.deployment import assert_parses, endless, guarded, until_failing


def start(deployment, **pipes):
    out, config = deployment.folder / "out", deployment.folder / "config.json"
    config.write_text(json.dumps(tika.patient_config(**pipes)))
    options = ["--output-dir", out, "--config", config, "--cpus", 2, "--memory", "2Gi"]
    wrapper = [STATIC, "exec", *options, "--max-heap", "512Mi", "--"]
    return deployment.start(tika.Tika4, files=out, wrapper=wrapper), out


def test_an_end_has_its_reason_though_the_next_request_follows_at_once_and_matches_tikas_log(deployment):
    server, out = start(deployment)
    for document in (corpus.use_heap(900), b"%LOAD fill-native 3000"):
        assert server.parse(document).status == 503
    assert_parses(server.parse)
    assert [reason for _, reason in sizer.ends_of(out, 2)] == ["out-of-memory", "guard"]
    crashed = re.findall(r"clientId=(\d+): crash id=\S+ status=", server.log())
    clients = [str(end["clientId"]) for end in reversed(sizer.status(out)["ends"])]
    assert crashed == clients
    until_failing(out, "fork-oom-restarts")


def test_a_fork_that_tika_lets_go_is_idle(deployment):
    server, out = start(deployment, socketTimeoutMillis=20_000, numClients=1)
    assert_parses(server.parse)
    [fork] = server.fork_pids()
    assert sizer.ends_of(out, 1) == [(fork, "idle")]
    assert not sizer.status(out)["recommendation"]["lowerBound"]
    assert sizer.status(out)["recommendation"]["bytes"] == 2048 * MIB, "one word is no work to go by"


def test_status_is_red_for_as_long_as_no_fork_can_start(deployment):
    arguments = deployment.folder / "own.args"
    arguments.write_text("--no-such-option")
    server, out = start(deployment, forkedJvmArgs=[f"@{arguments}"])
    assert not server.parse(b"a quiet harbour").ok
    now = until_failing(out, "fork-crash-restarts")
    assert "no fork can start" in sizer.finding(now, "fork-crash-restarts")["message"]
    assert now["ends"][0]["reason"] == "no-start" and now["recommendation"]["bytes"] >= 2048 * MIB

    arguments.write_text("-Dmended=true")
    assert_parses(server.parse)
    sizer.status_when(out, lambda now: "fork-crash-restarts" not in sizer.codes(now), "it to clear")


def test_behind_the_gate_a_time_out_is_known_on_any_kernel_and_the_fix_names_the_setting(deployment):
    config = tika.patient_config(numClients=1) | {
        "parse-context": {"timeout-limits": {"progressTimeoutMillis": 10_000}}
    }
    server = guarded(deployment, tika.Tika4, config)
    assert_parses(server.parse)
    assert server.parse(endless(deployment)).status == 503
    now = until_failing(deployment.output, "fork-timeout-restarts")
    assert "progressTimeoutMillis" in sizer.finding(now, "fork-timeout-restarts")["fix"]
    assert [document["reason"] for document in now["failed_documents"]] == ["timeout"]
    [(_, reason)] = sizer.ends_of(deployment.output, 1)
    assert reason in ("timeout", "unknown"), "a kernel before 6.15 may lose the exit status"
    assert sizer.status(deployment.output)["ends"][0]["busyMillis"] > 9000


def test_behind_the_gate_an_unknown_kill_that_fails_a_document_raises_a_finding(deployment):
    server = guarded(deployment, tika.Tika4)
    with Hold(server) as held:
        server.end_fork(held.pid)
    assert held.reply.status == 503
    until_failing(deployment.output, "fork-crash-restarts")
    assert sizer.ends_of(deployment.output, 1) == [(held.pid, "unknown")]


def test_a_fork_that_tika_replaces_after_its_fill_of_documents_is_no_failure(deployment):
    server, out = start(deployment, maxFilesProcessedPerProcess=3)
    for _ in range(4):
        assert_parses(server.parse)
    sizer.ends_of(out, 1)
    assert not [code for code in sizer.codes(sizer.status(out)) if code.startswith("fork-")]


def test_a_document_that_cannot_fit_does_not_raise_the_limit_and_a_reset_forgets_it(deployment):
    server, out = guarded(deployment, tika.Tika4), deployment.output
    assert server.parse(corpus.use_heap(300)).ok
    before = sizer.status_when(out, lambda now: now["processes"][-1].get("state") == "idle", "its rest")
    assert server.parse(corpus.use_heap(3000)).status == 503
    sizer.ends_of(out, 1)
    assert_parses(server.parse)
    now = sizer.status(out)
    assert now["servedPeaks"]["usedBytes"] < 1200 * MIB < now["peaks"]["usedBytes"]
    assert now["recommendation"]["bytes"] <= before["recommendation"]["bytes"] + 64 * MIB
    assert now["recommendation"]["forFailedBytes"] >= 3072 * MIB

    assert server.parse(corpus.use_heap(1000)).ok
    sizer.run("status", "--output-dir", out, "--reset")
    assert not sizer.status(out)["recommendation"]["lowerBound"] and not sizer.status(out)["ends"]
    assert_parses(server.parse)
