"""The limits of Tika's own that the sizer moves: a fork's cache, and the deadline of a document."""

import json

import pytest

from support import sizer

LIMITS = ("--cpus", 8, "--memory", "4Gi")
CACHE = "-Dtika.pipes.cacheMemoryBudgetBytes="
UNBOUNDED = {"totalTaskTimeoutMillis": 2**63 - 1}


def cache_budgets(out):
    words = sizer.argfile_of(out).read_text().split()
    return [int(word.removeprefix(CACHE)) for word in words if word.startswith(CACHE)]


def test_a_forks_cache_is_a_quarter_of_its_assured_heap(out):
    sizer.write_guarded(out, *LIMITS, "--tika-version", "4.1")
    fork = json.loads((out / "plan.json").read_text())["perFork"]
    assert cache_budgets(out) == [fork["heapBytes"] // 4] and fork["ceilingBytes"] > fork["heapBytes"]


@pytest.mark.parametrize(
    ("options", "arguments", "env"),
    [
        (("--tika-version", "4.0"), [], {}),
        (("--fixed-heaps",), [], {}),
        ((), [f"{CACHE}0"], {}),
        ((), [], {"JAVA_TOOL_OPTIONS": f"{CACHE}1000"}),
    ],
    ids=["no cache", "fixed heaps", "in the config", "in a variable"],
)
def test_the_cache_is_otherwise_left_alone(out, config, options, arguments, env):
    sizer.write_guarded(out, *LIMITS, *options, *config({"pipes": {"forkedJvmArgs": arguments}}), env=env)
    assert cache_budgets(out) == []


@pytest.mark.parametrize(
    ("options", "own", "added"),
    [
        ((), {}, UNBOUNDED),
        ((), {"progressTimeoutMillis": 5000}, UNBOUNDED),
        ((), {"totalTaskTimeoutMillis": 5000}, {}),
        ((), {"throwOnDeadline": True}, {}),
        (("--ocr-queue=false",), {}, {}),
        (("--tika-version", "4.0.0-beta-1-full"), {}, {}),
    ],
)
def test_a_page_that_waits_has_no_deadline_to_spend_but_the_users_own(out, config, options, own, added):
    mine = config({"parse-context": {"timeout-limits": own}})
    sizer.write_guarded(out, *LIMITS, "--tika-version", "4.0.0-full", *options, *mine)
    copy = json.loads((out / "tika-config.json").read_text())
    assert copy["parse-context"]["timeout-limits"] == own | added
