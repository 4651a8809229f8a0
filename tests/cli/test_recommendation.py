"""The recommended limit, and starting it afresh. Real JVMs stand in for Tika's."""

import json
import os
import signal

import pytest

from support import guard, processes, workers
from support.project import MIB, SIZER, wait_for
from support.sizer import Watch, ends_of, run, status, status_when

LIMITS = ("--cpus", 2, "--memory", "2Gi")


@pytest.fixture
def tika(start, out):
    tika = start(wrapper=(SIZER, "exec", "--output-dir", out, *LIMITS, "--"))
    guard.processes_of(out)
    return tika


def printed(out, *options):
    return run("status", "--output-dir", out, *options, status=None).stdout.partition("Recommended limit")[2]


def stored(out, **peaks):
    """The recommendation of a sizer that takes up these peaks, in MiB, and how it is printed."""
    out.mkdir()
    in_bytes = {f"{name}Bytes": mib * MIB for name, mib in peaks.items()}
    (out / ".seen").write_text(json.dumps({"peaks": in_bytes | {"forks": 1}, "hasWorked": True, "ends": []}))
    with Watch(out, *LIMITS, "--guard", "--pid", "auto"):
        return status(out)["recommendation"], printed(out)


def test_a_document_that_cannot_fit_is_kept_apart_from_those_that_came_back(tika, out):
    fork = tika.fork().take(600)
    before = status_when(out, lambda now: now["processes"][-1].get("state") == "idle", "its rest")
    fork.take(3000)
    assert ends_of(out, 1) == [(fork.pid, "guard")]
    now = status(out)
    assert now["peaks"]["usedBytes"] > 1900 * MIB
    assert now["servedPeaks"]["usedBytes"] == pytest.approx(before["peaks"]["usedBytes"], abs=32 * MIB)
    assert now["recommendation"]["bytes"] == before["recommendation"]["bytes"]
    assert now["recommendation"]["forFailedBytes"] == 3072 * MIB
    assert "for the documents that came back" in printed(out)
    assert "others ran out of memory in 2048 MiB; if you need them, try 3072 MiB" in printed(out)

    tika.fork().take(1000)
    assert 1000 * MIB < status(out)["servedPeaks"]["usedBytes"] < 1400 * MIB


def test_the_peaks_that_a_failure_spoilt_in_an_earlier_release_are_not_taken_for_the_load(out):
    advice, _ = stored(out, used=1945, forkHeap=1561, failedLimit=2048)
    assert (advice["bytes"], advice["forFailedBytes"]) == (2048 * MIB, 3072 * MIB)


def test_a_lower_limit_comes_with_what_it_costs(out):
    advice, text = stored(out, used=960)
    assert advice["bytes"] == 1216 * MIB and "forFailedBytes" not in advice
    assert "at that limit, the largest result falls from 100 MiB to 48 MiB" in text
    assert "at that limit, the heap for a large document falls from 1561 MiB to 771 MiB" in text


def test_it_is_no_lower_than_a_limit_that_held_tika_back(out):
    advice, text = stored(out, used=960, heldBackLimit=2048)
    assert (advice["bytes"], advice["costs"]) == (2048 * MIB, [])
    assert "work has waited for memory in 2048 MiB" in text


def test_a_page_that_waits_for_memory_shows_that_the_limit_holds_tika_back(tmp_path):
    with workers.Tika(tmp_path) as tika:
        fork = tika.under_exec(cpus=2)
        fork.recognise().started()
        assert status(tika.out)["peaks"]["heldBackLimitBytes"] == 0
        fork.recognise(image=workers.image_of(7000, 8000))
        now = status_when(tika.out, lambda now: now["peaks"]["heldBackLimitBytes"], "the wait")
    assert (
        now["peaks"]["heldBackLimitBytes"] == now["plan"]["memory"]["bytes"] <= now["recommendation"]["bytes"]
    )


def test_a_reset_forgets_peaks_and_failures_while_tika_and_its_guard_go_on(tika, out):
    survivor = tika.fork().take(50)
    child = survivor.start_child(700)
    status(out)
    os.kill(child, signal.SIGKILL)
    wait_for(lambda: not processes.descendants(survivor.pid), "the child's end")
    tika.fork().take(3000)
    ends_of(out, 1)

    now = json.loads(run("status", "--output-dir", out, "--reset", "--json", status=None).stdout)
    assert (now["ends"], now["findings"], now["exits"]["guard"]) == ([], [], 1)
    assert now["guarding"] and not now["recommendation"]["lowerBound"] and not (out / ".seen").exists()
    assert now["peaks"]["usedBytes"] < 500 * MIB and now["peaks"]["forkBytes"] < 300 * MIB

    flood = tika.fork().take(3000)
    assert ends_of(out, 1) == [(flood.pid, "guard")] and survivor.runs()


def test_after_a_reset_no_lower_limit_is_recommended_until_tika_has_worked_again(tika, out):
    fork = tika.fork().take(50)
    # The garbage of its work would end the thread by which a stand-in shows that it has started.
    status_when(out, lambda now: now["processes"][-1].get("started"), "its start")
    fork.tell("work", 100)
    assert status_when(out, lambda now: now["hasWorked"], "work")["recommendation"]["bytes"] < 2048 * MIB
    os.kill(fork.pid, signal.SIGSTOP)
    now = json.loads(run("status", "--output-dir", out, "--reset", "--json", status=None).stdout)
    assert not now["hasWorked"] and now["recommendation"]["bytes"] == 2048 * MIB


def test_a_reset_with_no_sizer_running_removes_what_the_last_one_saw(out):
    stored(out, used=960)
    assert "none, until a fork has been seen" in printed(out, "--reset")
    assert not (out / ".seen").exists()
