"""The commands that the manual prints."""

import re
import shutil
import subprocess
import sys

from . import stand_in
from .project import BUILD, CACHE, ROOT, SIZER, STATIC, missing, require
from .sizer import environment

PAGES = sorted([*ROOT.glob("*.md"), ROOT / "helm/README.md", *ROOT.glob("docs/*.md")])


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


# At the start of a line, or after what runs it somewhere else. A container's path to the program is dropped.
_COMMAND = re.compile(
    r"(?:^(?:\$ )?|^sudo -u \w+ |^kubectl exec .* -- |^docker compose .*exec tika )"
    r"(?:/\S+/)?(tika-sizer(?:-static)? .*)"
)


def _snippets(text):
    """Each sh block that goes on beside a sizer in the background, and every other line or span of code."""
    for language, block in re.findall(r"(?ms)^```(\w*)\n(.*?)^```", text):
        if language == "sh" and " &\n" in block:
            yield block.strip()
        elif language in ("sh", "console"):
            lines = block.replace("\\\n", "").splitlines()
            yield from (line for line in lines if language == "sh" or line.startswith("$ "))
    prose = re.sub(r"(?ms)^```.*?^```", "", text)
    yield from re.findall(r"(?m)^    (\S.*)", prose)
    yield from (" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose))


def sizer_commands():
    """Every tika-sizer command in the pages and the man page's examples, but for the forms with COMMAND."""
    examples = (ROOT / "docs/tika-sizer.1").read_text().partition(".SH EXAMPLES")[2]
    snippets = examples.replace("\\e\n", "").replace("\\-", "-").splitlines()
    snippets += [snippet for page in PAGES for snippet in _snippets(page.read_text())]
    found = [text if "\n" in text else match[1] for text in snippets if (match := _COMMAND.match(text))]
    return sorted({re.sub(r" +# .*", "", command) for command in found if " COMMAND" not in command})


def namespaces(*kinds):
    """The words that run a command as root of new namespaces."""
    words = [require("unshare"), "--map-root-user", *kinds]
    if subprocess.run([*words, "true"], capture_output=True).returncode != 0:
        missing("user namespaces")
    return words


_READERS_FILES = {
    "my-config.json": "{}",
    stand_in.ORDERS_NAME: "serve\nstay\n",
    "start-tika.sh": '#!/bin/sh\nif :; then exec java -jar tika-server-standard.jar -c "$TIKA_CONFIG"; fi\n',
    "app.py": 'import subprocess\nsubprocess.run(["java", "-jar", "tika-server-standard-3.3.2.jar"])\n',
    # Tika 4's jar has no version in its name, and has this beside it.
    "lib/tika-core-4.0.0.jar": "",
}


def lay_out_readers_folder(folder):
    """The programs, and the files that the manual's commands name. The jars hold a stand-in for Tika."""
    for name, text in _READERS_FILES.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
    (folder / "bin").mkdir(exist_ok=True)
    jar = folder / "tika-server-standard.jar"
    stand_in.make_jar(jar)
    shutil.copy(jar, folder / "tika-server-standard-3.3.2.jar")
    for program in (SIZER, STATIC):
        shutil.copy(program, folder / "bin")
    (folder / "bin/python").symlink_to(shutil.which("python3", path="/usr/bin") or sys.executable)


_LOOPBACK_UP = (
    "import fcntl, socket, struct; fcntl.ioctl(socket.socket(), 0x8914, struct.pack('16sH22x', b'lo', 1))"
)

_PRELUDE = """
"$0" -c "$1"
mount -t tmpfs -o mode=755 none /run
cp -r . /run/reader
(
  PATH=/usr/bin:/bin
  cd /tmp # which goes on leading to the old one
  mount -t tmpfs none /tmp
  for kept in "${@:2}"; do mkdir "/tmp/$kept"; mount --no-canonicalize --rbind "./$kept" "/tmp/$kept"; done
)
cd /run/reader
mount -t tmpfs none /dev/shm
PATH=$PWD/bin:$PATH
await_port() { # while the last background job runs
  until (: </dev/tcp/127.0.0.1/$1) 2>/dev/null; do kill -0 $!; sleep 0.05; done
}
"""


def run_alone(script, folder):
    """Runs bash in a copy of the folder, with processes, a loopback, /run, /tmp and /dev/shm of its own.

    So it meets no other sizer or Tika, and all that it starts ends with it.
    """
    alone = namespaces("--pid", "--kill-child", "--mount-proc", "--net")
    kept = {path.parts[2] for path in (BUILD, CACHE) if path.is_relative_to("/tmp")}
    return subprocess.run(
        [*alone, "bash", "-ec", _PRELUDE + script, sys.executable, _LOOPBACK_UP, *kept],
        cwd=folder,
        env=environment({"TMPDIR": "/tmp"}),
        capture_output=True,
        text=True,
        timeout=120,
    )
