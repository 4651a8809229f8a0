"""The units, as systemd's own tools judge them. tests/kernel and tests/host run them."""

import re
import subprocess

import pytest

from support.project import ROOT, SIZER, require

UNITS = ROOT / "deploy/systemd"


def analyze(*arguments):
    return subprocess.run(
        [require("systemd-analyze"), *arguments], capture_output=True, text=True, check=False
    )


def test_the_sizers_exposure_is_at_most_1_5():
    report = analyze("security", "--offline=true", UNITS / "tika-sizer.service")
    exposure = re.search(r"Overall exposure level for tika-sizer.service: (\d+\.\d)", report.stdout)
    assert exposure, report.stderr
    print(exposure[0])
    assert float(exposure[1]) <= 1.5


def test_systemd_finds_no_fault_in_the_units(tmp_path):
    # verify wants each program to exist, and looks only in the system's directories.
    for name in ("tika-sizer.service", "tika.slice", "tika.service", "tika-watched.service"):
        text = (UNITS / name).read_text()
        if name == "tika-sizer.service":
            text += (UNITS / "gate.conf").read_text()
        text = re.sub(r"(?m)^(Exec\w+=-?)tika-sizer ", rf"\1{SIZER} ", text)
        (tmp_path / name).write_text(text.replace("ExecStart=java ", f"ExecStart={require('java')} "))
    report = analyze("verify", "--man=false", *tmp_path.iterdir())
    # It also remarks on the machine's own units.
    assert [line for line in report.stderr.splitlines() if "tika" in line] == []
    assert report.returncode == 0, report.stderr


def settings(unit, name):
    return re.findall(rf"(?m)^{name}=(.*)", (UNITS / unit).read_text())


def test_tika_finds_the_ocr_queue_first_on_its_path():
    [command] = settings("tika-sizer.service", "ExecStart")
    variables = dict(each.split("=", 1) for each in settings("tika-watched.service", "Environment"))
    first, *others = variables["PATH"].split(":")
    assert f" --output-dir {first} " in command
    assert "/usr/bin" in others


@pytest.mark.parametrize("name", ["User", "Group"])
def test_the_units_share_what_a_jvm_asks_of_whoever_attaches(name):
    assert settings("tika-watched.service", name) == settings("tika-sizer.service", name)
