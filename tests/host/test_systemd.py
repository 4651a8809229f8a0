import subprocess
from pathlib import Path

from host.downloads import DOWNLOADS

from support import manual


def test_the_quick_start_parses_a_document_under_the_guard():
    # Or dpkg would have the guest index every man page of the host.
    Path("/var/lib/man-db/auto-update").unlink(missing_ok=True)
    try:
        printed = manual.quick_start("systemd.md", cwd=DOWNLOADS)
    finally:
        subprocess.run(["journalctl", "--lines=30", "--unit=tika", "--unit=tika-sizer"], check=True)
        subprocess.run(["systemctl", "stop", "tika.slice"], check=True)
    assert "\nHello from Tika" in printed
    assert "the guard is on" in printed and "fork 0" in printed
