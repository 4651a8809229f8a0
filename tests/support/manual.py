"""The commands that the manual prints."""

import re
import subprocess

from .project import ROOT


def commands(page, heading):
    """The sh blocks of one section, as a script."""
    section = (ROOT / "docs" / page).read_text().partition(f"# {heading}\n")[2].partition("\n##")[0]
    blocks = re.findall(r"(?ms)^```sh\n(.*?)^```", section)
    assert blocks, f"{page} has no commands under {heading}"
    return "".join(blocks)


def quick_start(page, cwd=ROOT, env=None):
    """What the page's quick start prints. Every command must succeed."""
    script = ["bash", "-exo", "pipefail", "-c", commands(page, "Quick start")]
    done = subprocess.run(
        script, cwd=cwd, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    assert done.returncode == 0, done.stdout
    return done.stdout
