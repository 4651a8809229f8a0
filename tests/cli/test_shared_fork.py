"""When the plan has clients share a fork. tests/tika/test_tika4_shared.py has such a Tika."""

import json

import pytest

from support import sizer
from support.gate import Gated
from support.sizer import GATED, codes

SMALL = ("--cpus", 2, "--memory", "2Gi")


def plan(*options):
    return sizer.plan("--guard", *options, env=GATED)


def shape(a_plan):
    return a_plan["mode"], a_plan["forks"], a_plan["numClients"]


@pytest.mark.parametrize("ocr", ["--ocr", "--ocr=false"])
@pytest.mark.parametrize(
    ("cpus", "memory", "clients", "bound"),
    [
        (1, "2Gi", 1, "cpu"),
        (2, "768Mi", 1, "memory"),
        (2, "1000Mi", 2, "cpu"),
        (2, "2Gi", 2, "cpu"),
        (4, "8Gi", 4, "cpu"),
        (16, "2Gi", 4, "memory"),
    ],
)
def test_a_small_container_has_a_client_for_each_cpu_and_the_heaps_of_one_fork(
    cpus, memory, clients, bound, ocr
):
    limits = ("--cpus", cpus, "--memory", memory, ocr)
    shared, alone = plan(*limits), plan(*limits, "--num-clients", 1)
    assert (*shape(shared), shared["numClientsBoundBy"]) == ("shared", 1, clients, bound)
    for field in ("parent", "largestResultBytes", "totalBytes", "fits"):
        assert shared[field] == alone[field]
    assert shared["perFork"] == alone["perFork"] | {"activeProcessorCount": cpus}
    assert codes(shared) == codes(alone)


@pytest.mark.parametrize(
    "reason",
    [
        ("--shared-server=false",),
        ("--gate=false",),
        ("--fixed-heaps",),
        ("--num-clients", 1),
        {"pipes": {"numClients": 1}},
        {"pipes": {"useSharedServer": False}},
        {"server": {"allowPipes": True}},
        {"server": {"allowPipes": True, "endpoints": ["pipes"]}},
    ],
    ids=str,
)
def test_forks_stay_separate_for(config, reason):
    assert plan(*SMALL, *(config(reason) if isinstance(reason, dict) else reason))["mode"] == "per-client"


def test_a_container_that_suits_several_forks_keeps_them():
    assert shape(plan("--cpus", 8, "--memory", "8Gi")) == ("per-client", 3, 3)


def test_plans_without_the_guard_are_not_shared():
    assert sizer.plan(*SMALL, env=GATED)["mode"] == "per-client"


def test_the_users_bounds_hold():
    limits = ("--cpus", 4, "--memory", "4Gi")
    assert plan(*limits, "--max-clients", 3)["numClients"] == 3
    assert plan(*limits, "--cpus-per-fork", 2)["numClients"] == 2


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (SMALL, "the fork is shared, as these limits suit only one"),
        ((*SMALL, "--shared-server=false"), "no fork is shared, because of your options"),
        (("--cpus", 8, "--memory", "8Gi"), "no fork is shared, as these limits suit several"),
    ],
)
def test_the_plan_says_which_it_chose_and_why(options, words):
    assert words in sizer.run("plan", "--guard", *options, env=GATED).stdout


def test_the_limit_that_the_plan_names_for_one_more_client_gives_it():
    limits = ("--cpus", 16, "--memory")
    assert (
        "numClients=5 needs a limit of 2500Mi"
        in sizer.run("plan", "--guard", *limits, "2Gi", env=GATED).stdout
    )
    assert plan(*limits, "2500Mi")["numClients"] == 5


def test_suggest_gives_each_client_a_heap_of_its_own():
    suggested = sizer.plan("--guard", "--num-clients", 3, "--heap", "1Gi", command="suggest", env=GATED)
    assert shape(suggested) == ("per-client", 3, 3)


def test_tikas_config_has_the_mode_and_the_sizer_does_not_warn_of_its_own_choice(out):
    with Gated(out) as gate:
        pipes = json.loads((out / "tika-config.json").read_text())["pipes"]
        assert (pipes["useSharedServer"], pipes["numClients"]) == (True, 2)
        assert codes(gate.status_when(lambda now: now["processes"])) == []
        assert codes(sizer.plan("--pid", gate.process.pid, *SMALL, command="check", env=GATED)) == []
