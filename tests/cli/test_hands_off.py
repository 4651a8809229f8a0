"""Either Tika gets our config, or every JVM starts as it does unaided. A script stands in for java."""

import json
import os
import random
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from support import sizer
from support.sizer import codes, finding

JAR_4, JAR_3, JAR_1 = (
    "tika-server-standard-4.3.0.jar",
    "tika-server-standard-3.3.2.jar",
    "tika-server-1.28.4.jar",
)
MINE = {"server": {}, "pipes": {"queueSize": 7}}
# All that a JVM or Tika takes from the environment by itself.
VARIABLES = ("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS", "TIKA_CONFIG", "OMP_THREAD_LIMIT")
JAVA = f"""#!/bin/sh
printf '%s\\0' "$(pwd)" {" ".join(f'"${name}"' for name in VARIABLES)} "$@" >"$RECORD"
"""


@dataclass
class Start:
    """How java was started."""

    folder: Path
    variables: dict
    arguments: list

    @property
    def config(self):
        """Tika takes the first."""
        return (
            self.folder / self.arguments[self.arguments.index("-c") + 1] if "-c" in self.arguments else None
        )

    @property
    def heaps(self):
        """The argfiles, in which alone the sizer gives a heap."""
        words = [*self.variables["JDK_JAVA_OPTIONS"].split(), *self.arguments]
        return [word for word in words if word.startswith("@")]

    @property
    def rest(self):
        """The arguments but for the argfiles and the config."""
        words = [word for word in self.arguments if word not in self.heaps]
        return words[: words.index("-c")] + words[words.index("-c") + 2 :] if self.config else words


class Place:
    def __init__(self, folder):
        self.folder = folder
        self.out = folder / "out"
        self.ours = self.out / "tika-config.json"
        self.env = {"PATH": f"{folder}/bin:{os.environ['PATH']}", "RECORD": str(folder / "record")}
        self.save("bin/java", JAVA)
        for name in ("mine.json", "opt/conf/tika-config.json", "opt/out/tika-config.json"):
            self.save(name, json.dumps(MINE))

    def save(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755)
        return str(path)

    def unaided(self, command, env=None):
        environment = sizer.environment(self.env | (env or {}))
        subprocess.run(command, env=environment, cwd=self.folder, check=True, capture_output=True)
        return self._take_record()

    def sized(self, command, *options, env=None):
        """Sets `plan`."""
        options = ("--output-dir", "out", "--cpus", 18, "--memory", "32Gi", *options)
        sizer.run("exec", *options, "--", *command, env=self.env | (env or {}), cwd=self.folder)
        self.plan = json.loads((self.out / "plan.json").read_text())
        return self._take_record()

    def assert_hands_off(self, command, cause, env=None):
        assert self.sized(command, env=env) == self.unaided(command, env)
        assert cause in finding(self.plan, "not-wired")["message"]

    def _take_record(self):
        record = self.folder / "record"
        folder, *words = record.read_text().split("\0")[:-1]
        record.unlink()
        return Start(Path(folder), dict(zip(VARIABLES, words, strict=False)), words[len(VARIABLES) :])


@pytest.fixture
def place(tmp_path):
    return Place(tmp_path)


class TestAnApplicationThatStartsTika3:
    COMMAND = (sys.executable, "-c", f"import subprocess; subprocess.run(['java', '-jar', '{JAR_3}'])")

    def test_it_gets_no_config_and_no_heap(self, place):
        place.assert_hands_off(self.COMMAND, "no java command can be read")

    def test_it_gets_the_heap_once_the_version_is_stated(self, place):
        start = place.sized(self.COMMAND, "--tika-version", 3)
        assert (start.heaps, start.variables["TIKA_CONFIG"]) == ([f"@{place.out}/parent.args"], "")
        assert (place.plan["mode"], codes(place.plan)) == ("watchdog", [])


def test_a_service_script_with_an_array_is_left_alone(place):
    script = f'#!/bin/bash\nJAVA=java JAR={JAR_4}\nFLAGS=(-Dx=1)\nexec "$JAVA" "${{FLAGS[@]}}" -jar $JAR\n'
    place.assert_hands_off([place.save("service", script)], "no java command can be read")


def test_a_line_after_options_of_the_shell_is_read(place):
    place.assert_hands_off(["sh", "-e", "-c", f"exec java -jar {JAR_4}"], "cannot be made to give Tika 4")
    start = place.sized(["sh", "-e", "-c", f'exec java -jar {JAR_4} "$@"'])
    assert (start.config, codes(place.plan)) == (place.ours, [])


def test_a_setting_that_passes_through_a_shell_line_is_planned_for(place):
    line = ["sh", "-c", f'exec java -jar {JAR_4} "$0" "$@"']
    start = place.sized([*line, "--serverSetting", "allowPipes=true"], "--num-clients", 4)
    assert (start.config, place.plan["pools"], place.plan["forks"]) == (place.ours, 2, 8)


def test_tika_1_keeps_its_heap_and_its_own_variable(place):
    script = place.save("service", f'#!/bin/sh\nexec java -jar {JAR_1} "$@"\n')
    env = {"TIKA_CONFIG": "mine.xml", "TIKA_VERSION": "1.28.4"}
    place.assert_hands_off([script], "does not run a server of Tika 2 or later", env)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (("java", "-jar", "app.jar"), "does not run a server"),
        (("java", "-jar", "tika-app-3.3.2.jar"), "does not run a server"),
        (("java", "-jar", "tika-server.jar"), "which Tika this is"),
    ],
)
def test_a_jvm_that_is_not_known_for_a_server_of_some_version_is_left_alone(place, command, cause):
    place.save(command[-1], "")
    place.assert_hands_off(command, cause)


def test_a_tesseract_on_path_has_memory_in_the_plan_or_a_finding(place):
    place.save("bin/tesseract", "#!/bin/sh\n")
    place.sized(["java", "-jar", JAR_4])
    assert (place.plan["externalBytes"] > 0, codes(place.plan)) == (True, [])
    place.sized(["java", "-jar", JAR_4], "--memory", "900Mi", "--guard=false")
    assert place.plan["externalBytes"] == 0 and "ocr-not-budgeted" in codes(place.plan)


@pytest.mark.parametrize("config", ["conf/tika-config.json", "out/tika-config.json"])
def test_a_config_with_our_name_in_a_scripts_own_directory_is_not_ours(place, config):
    script = place.save("service", f'#!/bin/sh\ncd opt\nexec java -jar {JAR_4} -c {config} "$@"\n')
    place.assert_hands_off([script], "cannot be made to give Tika 4")


@pytest.mark.parametrize("also_here", [False, True])
def test_a_config_in_the_variable_is_kept_where_a_script_finds_it_from_its_own_directory(place, also_here):
    if also_here:
        place.save("conf/tika-config.json", "{}")
    script = place.save("service", f'#!/bin/sh\ncd opt\nexec java -jar {JAR_4} -c "$TIKA_CONFIG"\n')
    place.assert_hands_off(
        [script], "cannot be made to give Tika 4", {"TIKA_CONFIG": "conf/tika-config.json"}
    )


def test_a_shell_line_that_ends_in_our_configs_name_is_not_our_config(place):
    line = f"exec $(command -v java) -jar {JAR_4} -c {place.folder}/opt/conf/tika-config.json"
    place.assert_hands_off(["sh", "-c", line], "no java command can be read")


class TestAnUnreadableScriptInFrontOfJava:
    def command(self, place, last):
        return [place.save("entrypoint", f"#!/bin/sh\nif true; then :; fi\n{last}\n"), "java", "-jar", JAR_4]

    def test_it_is_passed_if_it_ends_in_its_arguments(self, place):
        assert place.sized(self.command(place, 'exec "$@"')).config == place.ours

    def test_it_keeps_the_config_that_it_adds(self, place):
        place.assert_hands_off(self.command(place, 'exec "$@" -c mine.json'), "no java command can be read")


class Author:
    """Writes start commands in the ways that people do."""

    PRELUDES = """
        set -e
        set -eu
        umask 022
        # java -jar other.jar -c other.json
        echo "starting java" >&2
        if [ -d /nowhere ]; then exit 1; fi
        [ -d . ] || exit 1
        for name in a b; do :; done
        NOW=$(echo now)
        set --
        set -- -p 80 "$@"
        unset TIKA_CONFIG
        export JDK_JAVA_OPTIONS=-Dscript=1
        trap : HUP
        . /dev/null
    """.strip().splitlines()
    JAVAS = ("java", "java", '"$JAVA"', "${NO_JAVA:-java}", "$(command -v java)", "env A=1 java", "nice java")
    TAILS = ("", "$@", '"$@"', '"$@"', '"$@"', "$*", '${1+"$@"}', '"$@" 2>&1', '"$@" | cat', '"$@" & wait')
    WRAPPERS = (
        'exec "$@"',
        '"$@"; exit',
        'if true; then :; fi\nexec "$@"',
        'if true; then exec "$@"; fi',
        'if true; then :; fi\nexec "$@" -h localhost',
    )

    def __init__(self, place, seed):
        self.place = place
        self.chance = random.Random(seed)
        self.jar = self.pick(JAR_4, JAR_4, JAR_4, JAR_4, JAR_3, JAR_1, "app.jar")
        self.env = {"JAVA": "java", "JAR": self.jar} | self.pick({}, {}, {"JDK_JAVA_OPTIONS": "-Dmine=1"})
        self.moves = self.chance.random() < 0.25
        mine = "conf/tika-config.json" if self.moves else "mine.json"
        self.config = self.pick(None, None, mine, f"{place.folder}/opt/conf/tika-config.json")
        if self.jar != JAR_4:
            self.config = None
            self.env |= self.pick({}, {"TIKA_CONFIG": "mine.xml"})

    def pick(self, *choices):
        return self.chance.choice(choices)

    def command(self):
        words = self.pick(["-p", "80"], [])
        named = ["-c", self.config] if self.config else []
        form = self.pick("line", "script", *([] if self.moves else ["java"]))
        if form == "java":
            return self.wrapped(["java", "-jar", self.jar, *words, *named])
        where = self.pick("inside", "variable", "outside") if self.config else None
        self.env |= {"TIKA_CONFIG": self.config} if where == "variable" else {}
        text = self.text({"inside": shlex.join(named), "variable": '-c "$TIKA_CONFIG"'}.get(where, ""))
        words += named if where == "outside" else []
        if form == "line":
            shell = self.pick("sh -c", "sh -ec", "sh -e -c", "bash -o pipefail -c", "bash --norc -c").split()
            return self.wrapped([*shell, text, *(["sh", *words] if words else [])])
        shell = self.pick("/bin/sh", "/bin/sh -e", "/usr/bin/env bash")
        path = self.place.save("bin/start", f"#!{shell}\n{text}\n")
        return self.wrapped([*self.pick([path], ["start"], ["sh", "bin/start"]), *words])

    def text(self, config):
        preludes = [line.strip() for line in self.chance.sample(self.PRELUDES, self.pick(0, 0, 0, 1, 2))]
        lines = [line for line in preludes if "$" not in config or "unset" not in line]
        lines += ["cd opt"] if self.moves else []
        jar = self.pick(self.jar, "$JAR", '"${JAR}"')
        start = (
            f"{self.pick('exec ', '')}{self.pick(*self.JAVAS)} -jar {jar} {config} {self.pick(*self.TAILS)}"
        )
        form = self.pick("{}", "{}", "{}", "{}", 'main() {{ {}; }}\nmain "$@"', "({})", "true && {}")
        return "\n".join([*lines, form.format(start)])

    def wrapped(self, command):
        wrapper = self.place.save("entrypoint", f"#!/bin/sh\n{self.pick(*self.WRAPPERS)}\n")
        return [*self.pick([], [], [], ["env", "A=1"], ["nice"], [wrapper]), *command]


def judge(place, jar, unaided, sized):
    """Which of the allowed outcomes this is."""
    if "not-wired" in codes(place.plan):
        assert sized == unaided
        return "left alone"
    assert sized.rest == unaided.rest
    assert sized.heaps in ([], [f"@{place.out}/parent.args"])
    if jar == JAR_3:
        assert (place.plan["mode"], sized.config) == ("watchdog", None)
        assert sized.variables["TIKA_CONFIG"] == unaided.variables["TIKA_CONFIG"]
        return "Tika 3 is sized"
    assert (jar, sized.config) == (JAR_4, place.ours)
    has_mine = json.loads(place.ours.read_text())["pipes"].get("queueSize") == 7
    assert has_mine or not unaided.config
    return "Tika 4 is sized"


@pytest.mark.parametrize("first_seed", [0, 1000])
def test_any_command_gives_tika_our_config_or_starts_java_as_it_does_unaided(tmp_path, first_seed):
    outcomes = set()
    for seed in range(first_seed, first_seed + int(os.environ.get("COMMANDS_TO_TRY", 100))):
        place = Place(tmp_path / str(seed))
        author = Author(place, seed)
        command = author.command()
        unaided = place.unaided(command, author.env)
        try:
            sized = place.sized(command, "--guard=false", env=author.env)
            outcomes.add(judge(place, author.jar, unaided, sized))
        except AssertionError as error:
            raise AssertionError(f"{command} with {author.env}, in {place.folder}") from error
    assert outcomes == {"left alone", "Tika 3 is sized", "Tika 4 is sized"}
