"""The alert rules, under the real promtool."""

import json
import re
import subprocess

import pytest
import yaml

from support.project import ROOT, require

RULES = ROOT / "deploy/monitoring/alerts.yaml"
ALERTS = {rule["alert"]: rule for rule in yaml.safe_load(RULES.read_text())["groups"][0]["rules"]}

# A sample each minute: series at which the alert fires after half an hour, then some at which none does.
CASES = {
    "TikaDocumentsFailing": (
        {'tika_sizer_documents_failed_total{reason="crash"}': "0x25 1x10"},
        {'tika_sizer_documents_failed_total{reason="crash"}': "0x5 1x35"},
    ),
    "TikaRequestsWaiting": (
        {"tika_sizer_requests_waiting": "0x10 3x30"},
        {"tika_sizer_requests_waiting": "9x20 0 9x20"},
    ),
    "TikaGuardKilling": (
        {'tika_sizer_guard_kills_total{victim="fork"}': "0x25 1x10"},
        {
            'tika_sizer_guard_kills_total{victim="fork"}': "2x40",
            'tika_sizer_guard_kills_total{victim="child"}': "0x25 1x10",
        },
    ),
    "TikaGuardBlind": (
        {'tika_sizer_finding{code="guard-blind"}': "1x40"},
        {'tika_sizer_finding{code="guard-blind"}': "_x28 1x10"},
    ),
    "TikaGuardCannotHelp": (
        {'tika_sizer_finding{code="guard-cannot-help"}': "_x28 1 stale"},
        {'tika_sizer_finding{code="guard-cannot-help"}': "1x5 stale"},
    ),
    "TikaOcrTimedOut": (
        {'tika_sizer_finding{code="ocr-timed-out",level="error"}': "1x40"},
        {
            'tika_sizer_finding{code="ocr-timed-out",level="error"}': "1x15 stale",
            "tika_sizer_ocr_timeouts_total": "1x40",
            "tika_sizer_ocr_reruns_total": "0+1x40",
        },
    ),
    "TikaAsyncDocumentLost": (
        {"tika_sizer_async_documents_lost_total": "0x25 1x10"},
        {"tika_sizer_async_documents_lost_total": "0x5 1x35"},
    ),
    "TikaMemoryNearLimit": (
        {"tika_sizer_memory_used_bytes": "900x40", "tika_sizer_memory_limit_bytes": "1000x40"},
        {"tika_sizer_memory_used_bytes": "500x22 940x18", "tika_sizer_memory_limit_bytes": "1000x40"},
    ),
    "TikaForksFailing": (
        {'tika_sizer_fork_exits_total{reason="out-of-memory"}': "0x25 1x10"},
        {'tika_sizer_fork_exits_total{reason="idle"}': "0+1x40"},
    ),
    "TikaForksVanishing": (
        {'tika_sizer_fork_exits_total{reason="unknown"}': "0+1x40"},
        {'tika_sizer_fork_exits_total{reason="unknown"}': "0x18 1x7 2x15"},
    ),
    "TikaSizerWarning": (
        {'tika_sizer_finding{code="small-heap",level="warning"}': "1x40"},
        {'tika_sizer_finding{code="likely-slip",level="notice"}': "1x40"},
    ),
    "TikaSizerGone": (
        {'up{job="tika"}': "1x10 0x30", 'tika_sizer_up{job="tika"}': "1x10 stale"},
        {'up{job="other"}': "0x40", 'up{job="tika"}': "1x40", 'tika_sizer_up{job="tika"}': "1x40"},
    ),
}


def test_forks_that_cannot_start_alert_at_once_and_for_as_long_as_that_lasts(tmp_path):
    assert_firing(
        tmp_path, {'tika_sizer_fork_exits_total{reason="no-start"}': "0x25 3x10"}, ["TikaForksFailing"]
    )
    standing = {'tika_sizer_finding{code="fork-crash-restarts",level="warning"}': "1x40"}
    assert_firing(tmp_path, standing, ["TikaSizerWarning"])


def assert_firing(folder, series, alerts):
    expected = [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in alerts]
    firing = 'count by (alertname) (ALERTS{alertstate="firing"})'
    case = {
        "interval": "1m",
        "input_series": [{"series": name, "values": values} for name, values in series.items()],
        "promql_expr_test": [{"expr": firing, "eval_time": "30m", "exp_samples": expected}],
    }
    path = folder / "case.yaml"
    path.write_text(json.dumps({"rule_files": [str(RULES)], "tests": [case]}))
    done = subprocess.run([require("promtool"), "test", "rules", path], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("name", ALERTS)
def test_an_alert_fires_for_its_cause_and_not_for_the_like_of_it(tmp_path, name):
    cause, harmless = CASES[name]
    assert_firing(tmp_path, cause, [name])
    assert_firing(tmp_path, harmless, [])


def test_a_listener_that_gets_no_answer_from_the_sizer_counts_as_its_absence(tmp_path):
    assert_firing(tmp_path, {"up": "1x40", "tika_sizer_up": "0x40"}, ["TikaSizerGone"])


@pytest.mark.parametrize("name", ALERTS)
def test_an_alert_links_to_its_entry_in_the_manual(name):
    page, _, anchor = ALERTS[name]["annotations"]["runbook"].partition("#")
    assert anchor == name.lower()
    assert re.search(rf"^### {name}$", (ROOT / page).read_text(), re.M)
