"""The .deb, installed with dpkg, and its units under a real systemd and journald.

tika.service is the shipped tika-watched.service; StandInTika.java takes the place of Tika's jars.
Only the tests of the guard change its command, to stand_in.c.
"""

import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from kernel.cgroups import V2, Cgroup
from kernel.guarded import LIMIT, Guarded, full_page_cache, parent_command
from kernel.relay import SUPPLIES
from kernel.watcher import Output

from support.processes import descendants
from support.project import GIB, MIB, wait_for
from support.stand_in import ORDERS_NAME

FINDING_ID = "644355c5d32043f4807f2141d129eb36"
CLEARED_ID = "8451de7474c34a2f89ce761f651e8e52"
SETTINGS = Path("/etc/default/tika-sizer")
ORDERS = Path("/opt/tika-server", ORDERS_NAME)
CONFIG = Path("/etc/tika-config.json")
DPKG_DATABASE = Path("/run/dpkg")
OUTPUT = Output("/run/tika-sizer")


def run(*command):
    return subprocess.check_output(command, text=True).strip()


def show(unit, name):
    return run("systemctl", "show", "--value", "--property", name, unit)


def limit_slice(cpus, memory):
    run("systemctl", "set-property", "--runtime", "tika.slice", f"CPUQuota={cpus:.0%}", f"MemoryMax={memory}")


def journal(unit, *filters):
    """The entries of the unit's present run."""
    own = f"_SYSTEMD_INVOCATION_ID={show(unit, 'InvocationID')}"
    return [json.loads(line) for line in run("journalctl", "--output=json", own, *filters).splitlines()]


def expect_entry(unit, pattern, *filters):
    def find():
        return [entry for entry in journal(unit, *filters) if re.search(pattern, entry["MESSAGE"])]

    return wait_for(find, f"'{pattern}' in the journal")[0]


def configure(pipes):
    CONFIG.write_text(json.dumps({"pipes": pipes}))
    SETTINGS.write_text(f"TIKA_SIZER_CONFIG={CONFIG}\n")


def dpkg(*arguments):
    # The triggers would index every man page on the machine.
    command = ["dpkg", f"--admindir={DPKG_DATABASE}", "--no-triggers", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-500:]


def copy_dpkg_database():
    """Enough to check dependencies. With every package's file list, each dpkg takes the guest a minute."""
    for folder in ("info", "updates"):
        (DPKG_DATABASE / folder).mkdir(parents=True)
    for name in ("status", "info/format"):
        shutil.copy(Path("/var/lib/dpkg", name), DPKG_DATABASE / name)


@pytest.fixture(scope="module", autouse=True)
def state_after_install():
    copy_dpkg_database()
    dpkg("--install", *SUPPLIES.glob("*.deb"))
    state = show("tika-sizer", "UnitFileState"), show("tika-sizer", "ActiveState")
    Path("/opt/tika-server").mkdir(exist_ok=True)
    shutil.copy(SUPPLIES / "stand-in.jar", "/opt/tika-server")
    shutil.copy("/usr/share/tika-sizer/tika-watched.service", "/etc/systemd/system/tika.service")
    return state


@pytest.fixture(autouse=True)
def _fresh_start():
    limit_slice(2, 1536 * MIB)
    ORDERS.write_text("stay\n")
    yield
    print(run("journalctl", "--lines=25", "--unit=tika", "--unit=tika-sizer"))  # shown if the test fails
    run("systemctl", "stop", "tika.slice")
    shutil.rmtree(OUTPUT.path, ignore_errors=True)
    SETTINGS.unlink(missing_ok=True)
    CONFIG.unlink(missing_ok=True)


@pytest.fixture
def stand_in():
    """tika.service, running stand_in.c. Its private /tmp hides the supplies, so that is copied."""
    program = shutil.copy(SUPPLIES / "java", "/opt/tika-server")
    command = " ".join(map(str, [program, *parent_command(OUTPUT.path)[1:]]))
    orders = Path("/run/orders")
    os.mkfifo(orders)
    drop_in = Path("/run/systemd/system/tika.service.d/stand-in.conf")
    drop_in.parent.mkdir(exist_ok=True)
    drop_in.write_text(f"[Service]\nExecStart=\nExecStart={command}\nStandardInput=file:{orders}\n")
    with open(os.open(orders, os.O_RDWR), "w") as pipe:
        limit_slice(2, LIMIT)
        run("systemctl", "daemon-reload")
        run("systemctl", "start", "tika")
        yield Guarded(
            OUTPUT.path,
            int(show("tika", "MainPID")),
            pipe,
            log=lambda: "\n".join(entry["MESSAGE"] for entry in journal("tika-sizer")),
        )
    drop_in.unlink()
    orders.unlink()
    run("systemctl", "daemon-reload")


def test_the_package_enables_and_starts_nothing(state_after_install):
    assert state_after_install == ("disabled", "inactive")


def test_a_missing_cpu_limit_reaches_the_journal_as_a_warning_with_its_fields():
    run("systemctl", "set-property", "--runtime", "tika.slice", "CPUQuota=")
    run("systemctl", "start", "tika-sizer")
    entry = expect_entry("tika-sizer", "no-cpu-limit", f"MESSAGE_ID={FINDING_ID}")
    assert entry["PRIORITY"] == "4"
    assert entry["TIKA_SIZER_CODE"] == "no-cpu-limit"
    assert entry["TIKA_SIZER_MILLICORES"] == str(os.cpu_count() * 1000)
    assert entry["TIKA_SIZER_MEMORY_BYTES"] == str(1536 * MIB)
    assert entry["TIKA_SIZER_HEAP_BYTES"] == str(OUTPUT.plan()["perFork"]["heapBytes"])
    assert "CPUQuota=" in entry["TIKA_SIZER_FIX"]
    warnings = run("journalctl", "-p", "warning", "-u", "tika-sizer")
    assert "no-cpu-limit" in warnings
    assert "pipes-cpu-sizing" not in warnings

    limit_slice(2, 1536 * MIB)
    expect_entry("tika-sizer", "cleared: no-cpu-limit", f"MESSAGE_ID={CLEARED_ID}")


def test_set_property_on_the_slice_rewrites_the_files():
    SETTINGS.write_text("TIKA_SIZER_INTERVAL=86400\n")
    run("systemctl", "start", "tika-sizer")
    assert OUTPUT.limits() == (2, 1536 * MIB)
    limit_slice(1.5, GIB)
    OUTPUT.expect(1.5, GIB)
    wait_for(lambda: "cpus=1.5, memory=1Gi" in show("tika-sizer", "StatusText"), "the new status")


def test_reload_reads_the_config_again_and_survives_a_bad_one():
    configure({"numClients": 1})
    run("systemctl", "start", "tika-sizer")
    pid = show("tika-sizer", "MainPID")
    configure({"numClients": 2})
    run("systemctl", "reload", "tika-sizer")
    wait_for(lambda: OUTPUT.plan()["numClients"] == 2, "the new config")

    CONFIG.write_text("{")
    run("systemctl", "reload", "tika-sizer")
    wait_for(lambda: "reload-failed" in OUTPUT.codes(), "the finding")
    assert OUTPUT.plan()["numClients"] == 2
    assert show("tika-sizer", "MainPID") == pid


@pytest.mark.parametrize(
    ("owner", "group", "mode"),
    [("root", "tika", 0o640), ("tika", "root", 0o600)],
    ids=["by-group", "by-owner"],
)
def test_tika_can_read_the_copies_of_a_private_config_and_others_cannot(owner, group, mode):
    configure({})
    shutil.chown(CONFIG, owner, group)
    CONFIG.chmod(mode)
    run("systemctl", "start", "tika-sizer")

    def can_read(user, group, name):
        command = ["cat", OUTPUT.path / name]
        done = subprocess.run(
            command, user=user, group=group, extra_groups=[], capture_output=True, check=False
        )
        return done.returncode == 0

    assert can_read("nobody", "nogroup", "parent.args")
    for name in ("tika-config.json", "tika.env", "plan.json"):
        assert can_read("tika", "tika", name)
        assert not can_read("nobody", "nogroup", name)


def test_the_watchdog_is_fed():
    # A sizer that wakes often feeds it after a quarter of its time, rather than three quarters.
    SETTINGS.write_text("TIKA_SIZER_INTERVAL=1\n")
    run("systemctl", "start", "tika-sizer")
    pid = show("tika-sizer", "MainPID")
    assert show("tika-sizer", "WatchdogUSec") == "1min"
    first = show("tika-sizer", "WatchdogTimestampMonotonic")
    wait_for(lambda: show("tika-sizer", "WatchdogTimestampMonotonic") != first, "a feeding")
    assert (show("tika-sizer", "MainPID"), show("tika-sizer", "Result")) == (pid, "success")


def test_tika_waits_for_the_sizer_and_starts_with_the_planned_flags():
    SETTINGS.write_text("TIKA_SIZER_GUARD=false\n")
    limit_slice(1, 1536 * MIB)
    run("systemctl", "start", "tika")
    sizer_ready = int(show("tika-sizer", "ActiveEnterTimestampMonotonic"))
    assert 0 < sizer_ready <= int(show("tika", "ExecMainStartTimestampMonotonic"))

    *_, heap, cpus = expect_entry("tika", "^stand-in")["MESSAGE"].split()
    planned_heap = OUTPUT.plan()["parent"]["ceilingBytes"]
    assert int(cpus) == 1
    # A JVM rounds its heap up to its collector's alignment. Unaided, it would take 384 MiB.
    assert planned_heap <= int(heap) < planned_heap + 4 * MIB < 0.9 * 384 * MIB

    # From inside its sandbox, the sizer finds that process and judges it.
    limit_slice(1, GIB)
    OUTPUT.expect(1, GIB)
    expect_entry("tika-sizer", f"restart-needed: parent {show('tika', 'MainPID')} ")
    assert not OUTPUT.codes() & {"not-wired", "limit-unreadable"}


def test_the_guard_ends_floods_from_inside_its_sandbox(stand_in):
    tika_slice = Cgroup(V2 / "tika.slice")
    service = Cgroup(tika_slice.path / "tika.service")
    service.write("memory.oom.group", 1)
    stand_in.expect_trip_line(LIMIT)
    with full_page_cache(service, LIMIT):
        stand_in.flood(forks=2)

    limit_slice(2, 512 * MIB)
    stand_in.expect_trip_line(512 * MIB)
    owner = int(show("tika-sizer", "MainPID"))
    [guard] = descendants(owner)
    os.kill(guard, signal.SIGKILL)
    wait_for(lambda: set(descendants(owner)) - {guard} and OUTPUT.is_ready(), "another guard")
    stand_in.flood("children")
    assert tika_slice.oom_kills() == 0
    assert "guard-blind" not in stand_in.log()

    told = subprocess.run(["tika-sizer", "status", "--json"], capture_output=True, check=False)
    status = json.loads(told.stdout)
    assert status["guardKills"]["fork"] == 3 and Path(OUTPUT.path, ".marks").is_fifo()
    assert status["recommendation"]["settings"][0].startswith("MemoryMax=")


@pytest.mark.parametrize("run_is", ["exec", "noexec"])
def test_tesseract_is_queued_and_a_jvm_is_shrunk_from_inside_the_sandbox(cleanup, run_is):
    """The tesseract is a stand-in that only waits. Debian mounts /run noexec."""
    for path, text in {"/opt/tika-server/page.png": "", "/usr/local/bin/tesseract": "exec sleep 600"}.items():
        Path(path).write_text(f"#!/bin/sh\n{text}\n")
        Path(path).chmod(0o755)
        cleanup.callback(os.unlink, path)
    cleanup.callback(run, "mount", "-o", "remount,bind,exec", "/run")
    run("mount", "-o", f"remount,bind,{run_is}", "/run")
    ORDERS.write_text("litter\t200\nrun\ttesseract\tpage.png\t/tmp/page\t--psm\t1\ttxt\nstay\n")
    SETTINGS.write_text("TIKA_SIZER_INTERVAL=1\n")
    run("systemctl", "start", "tika")

    def status():
        told = subprocess.run(["tika-sizer", "status", "--json"], capture_output=True, check=False)
        return json.loads(told.stdout)

    wait_for(lambda: status()["ocr"]["running"] == 1, "a turn")
    assert (OUTPUT.path / "tesseract").is_symlink() == (run_is == "noexec")
    wait_for(lambda: status()["shrinking"]["freedBytes"] > 100 * MIB, "the garbage")
    assert not status()["shrinking"].get("problem")
    assert "ocr-not-queued" not in OUTPUT.codes()


def test_the_files_and_tika_outlive_the_sizer_with_fixed_heaps():
    run("systemctl", "start", "tika")
    pid = show("tika", "MainPID")
    fork = OUTPUT.plan()["perFork"]
    assert OUTPUT.next_fork_heap() == fork["ceilingBytes"] > fork["heapBytes"]
    run("systemctl", "stop", "tika-sizer")
    assert show("tika-sizer", "Result") == "success"
    assert OUTPUT.is_ready()
    assert OUTPUT.next_fork_heap() == OUTPUT.plan()["perFork"]["heapBytes"] < fork["ceilingBytes"]
    assert show("tika", "MainPID") == pid != "0"


def test_a_stalled_journal_does_not_stop_the_updates():
    run("systemctl", "start", "tika-sizer")
    journald = int(show("systemd-journald", "MainPID"))
    tika_slice = Cgroup(V2 / "tika.slice")
    os.kill(journald, signal.SIGSTOP)
    try:
        # Each of these logs a plan, and a finding as it comes or goes.
        for memory in [256 * MIB, 1792 * MIB] * 170:
            tika_slice.write("memory.max", memory)
            OUTPUT.expect(2, memory)
    finally:
        os.kill(journald, signal.SIGCONT)

    # It owns up with the first line that finds room.
    run("journalctl", "--sync")
    limit_slice(2, GIB)
    lost = int(expect_entry("tika-sizer", "messages lost", "PRIORITY=5")["MESSAGE"].split()[-1])
    assert lost + len(journal("tika-sizer")) > 2 * 2 * 170


def test_tika_runs_on_while_the_package_is_upgraded_and_removed():
    """This takes the package away, so it stays last."""
    run("systemctl", "start", "tika")
    tika, sizer = show("tika", "MainPID"), show("tika-sizer", "MainPID")
    dpkg("--install", *SUPPLIES.glob("*.deb"))
    assert show("tika-sizer", "MainPID") not in (sizer, "0")

    dpkg("--remove", "tika-sizer")
    assert not Path("/usr/bin/tika-sizer").exists()
    assert show("tika-sizer", "ActiveState") == "inactive"
    assert OUTPUT.is_ready()
    assert show("tika", "MainPID") == tika != "0"
