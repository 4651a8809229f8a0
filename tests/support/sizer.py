"""Runs tika-sizer as a user would, and reads what it writes."""

import json
import os
import signal
import subprocess
from pathlib import Path

from .project import MIB, SIZER, wait_for

_SETTINGS = (
    "TIKA_",
    "KUBERNETES_",
    "JAVA_TOOL",
    "JDK_JAVA",
    "_JAVA",
    "OMP_",
    "JOURNAL_",
    "NOTIFY_",
    "NO_COLOR",
)

GATED = {"TIKA_SIZER_GATE": None}


def environment(extra=None):
    """This environment without anything that the sizer reads, and then `extra`.

    The gate is off unless `extra` has GATED, as it would take this machine's port 9998 for a stand-in.
    """
    clean = {name: value for name, value in os.environ.items() if not name.startswith(_SETTINGS)}
    merged = clean | {"TIKA_SIZER_GATE": "false"} | (extra or {})
    return {name: value for name, value in merged.items() if value is not None}


def run(*arguments, status=0, env=None, program=SIZER, wrapper=(), **options):
    """Runs the sizer to its end and checks its exit status, unless `status` is None."""
    command = [
        os.fspath(word) if isinstance(word, Path | bytes) else str(word)
        for word in (*wrapper, program, *arguments)
    ]
    result = subprocess.run(
        command, env=environment(env), capture_output=True, encoding="utf-8", timeout=120, **options
    )
    assert status in (None, result.returncode), f"exit {result.returncode}\n{result.stdout}{result.stderr}"
    return result


def plan(*arguments, command="plan", **options):
    """The JSON of plan, or of check or suggest."""
    return json.loads(run(command, "--json", *arguments, **options).stdout)


def status(directory, **options):
    return plan("--output-dir", directory, command="status", status=None, **options)


def status_when(directory, condition, what, seconds=60):
    """The first status for which the condition holds."""
    return wait_for(lambda: condition(now := status(directory)) and now, what, seconds)


def ends_of(directory, count):
    """The reason of each end, oldest first, once there are so many."""
    now = status_when(directory, lambda now: len(now["ends"]) >= count, f"{count} ends")
    return [(end["pid"], end["reason"]) for end in reversed(now["ends"])]


def refusal(*arguments, status=2, **options):
    """The one line with which the sizer refuses."""
    result = run(*arguments, status=status, **options)
    assert result.stdout == ""
    assert result.stderr.count("\n") == 1, result.stderr
    return result.stderr


def codes(a_plan):
    return [finding["code"] for finding in a_plan["findings"]]


def finding(a_plan, code):
    (found,) = [each for each in a_plan["findings"] if each["code"] == code]
    return found


def limits(a_plan):
    """(CPUs, MiB) that were planned for."""
    return a_plan["cpu"]["millicores"] / 1000, a_plan["memory"]["bytes"] / MIB


def argfile_of(directory):
    """The argfile that the config in an output directory names."""
    config = json.loads((directory / "tika-config.json").read_text())
    return Path(config["pipes"]["forkedJvmArgs"][-1].removeprefix("@"))


def heap_mib(argfile):
    (flag,) = [word for word in argfile.read_text().split() if word.startswith("-Xmx")]
    return int(flag.removeprefix("-Xmx").removesuffix("m"))


def snapshot(directory):
    """Every file's identity and content, to show that nothing was touched."""
    return {
        path.name: (path.stat().st_ino, path.read_bytes()) for path in directory.iterdir() if path.is_file()
    }


class Watch:
    """`watch` on an output directory, while entered. On leaving, SIGTERM must end it with status 0."""

    def __init__(self, output, *arguments, env=None, wrapper=(), stderr=None, wait=True, program=SIZER):
        self.output = Path(output)
        self._log = self.output.with_name(f"{self.output.name}.log")
        self._command = [
            str(word) for word in (*wrapper, program, "watch", "--output-dir", output, *arguments)
        ]
        self._env = env
        self._stderr = stderr
        self._wait = wait
        self.process = None

    def __enter__(self):
        with open(self._log, "wb") as log:
            self.process = subprocess.Popen(
                self._command, env=environment(self._env), stderr=self._stderr or log
            )
        try:
            if self._wait:
                self.until(lambda _: self._stderr or "pipes-cpu-sizing" in self.log(), "the first plan")
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, failure, *_):
        if failure:
            self.kill()
        elif self.process.returncode is None:
            self.process.terminate()
            assert self.process.wait(60) == 0, self.log()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def reload(self):
        self.process.send_signal(signal.SIGHUP)

    def log(self):
        return self._log.read_text()

    def plan(self):
        """plan.json, or None while there is none."""
        try:
            return json.loads((self.output / "plan.json").read_text())
        except FileNotFoundError:
            return None

    def until(self, condition, what, seconds=60):
        """The first plan for which the condition holds."""

        def holds():
            assert self.process.poll() is None, f"watch exited with {self.process.returncode}:\n{self.log()}"
            current = self.plan()
            return current and condition(current) and current

        try:
            return wait_for(holds, what, seconds)
        except AssertionError as error:
            raise AssertionError(f"{error}\nlog:\n{self.log()}\nplan: {self.plan()}") from None

    def until_limits(self, cpus, mib):
        return self.until(
            lambda current: limits(current) == (cpus, mib), f"a plan for {cpus} CPUs and {mib} MiB"
        )

    def until_finding(self, code):
        return self.until(lambda current: code in codes(current), f"{code} to be raised")

    def until_cleared(self, code):
        return self.until(lambda current: code not in codes(current), f"{code} to clear")

    def until_logged(self, text, times=1):
        try:
            wait_for(lambda: self.log().count(text) >= times, f"the log to say {text!r}", 60)
        except AssertionError as error:
            raise AssertionError(f"{error}\nlog:\n{self.log()}") from None


def write_guarded(out, *options, env=None):
    """Leaves the files as they are while `exec` runs its command. Its daemon then takes the heaps back."""
    kept = out.with_name("kept")
    keep = ("sh", "-c", 'cp "$0"/* "$1"', out, kept)
    kept.mkdir(parents=True, exist_ok=True)
    run("exec", "--wired", "--output-dir", out, *options, "--", *keep, env=env)
    for path in kept.iterdir():
        path.replace(out / path.name)
