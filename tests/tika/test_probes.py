"""health, drain and the demonstration, on real Tika 3. test_tika4_probes.py has Tika 4."""

import subprocess

from support import sizer, tika
from support.project import ROOT
from tika.deployment import assert_drains, guarded


def test_health_and_drain(deployment, isolation):
    server = guarded(deployment, tika.Tika3, wrapper=isolation.enter)
    sizer.run("health", "--output-dir", deployment.output)
    assert_drains(server, isolation)


def test_the_demonstration_brings_a_scan_back_whole_and_names_a_bad_page():
    printed = subprocess.check_output([ROOT / "scripts/demo"], env=sizer.environment(sizer.GATED), text=True)
    assert "Her cargo is in the ledger." in printed and "the guard is on" in printed
    assert "OCR       0 running, 0 waiting" in printed
    assert "huge.html: the document needs more" in printed and "(503)" in printed
