"""exec takes the command that the user has. A script stands in for java here; tests/tika starts real Tika."""

import json
import os
import zipfile

import pytest

from support.project import MIB
from support.sizer import codes, finding, run

MAIN = "org.apache.tika.server.core.TikaServerCli"
TIKA_4 = ("java", "-jar", "tika-server-standard-4.0.0.jar")
TIKA_3 = ("java", "-jar", "tika-server-standard-3.3.2.jar")
STOCK_LINE = f'exec java -cp "/opt/tika-server/*:/tika-extras/*" {MAIN} -h 0.0.0.0 $0 $@'
MINE = {"server": {}, "pipes": {"queueSize": 7}}


class Place:
    def __init__(self, folder):
        self.folder = folder
        self.ours = str(folder / "out/tika-config.json")
        self.script("java", 'printf "%s\\n" "$@"')
        (folder / "mine.json").write_text(json.dumps(MINE))

    def script(self, name, text):
        (self.folder / name).write_text(f"#!/bin/sh\n{text}\n")
        (self.folder / name).chmod(0o755)

    def exec(self, *command, options=(), env=None, status=0):
        """java's arguments. Sets `plan`."""
        env = {"PATH": f"{self.folder}:{os.environ['PATH']}"} | (env or {})
        options = ("--guard=false", "--output-dir", "out", "--cpus", 4, "--memory", "4Gi", *options)
        done = run("exec", *options, "--", *command, env=env, cwd=self.folder, status=status)
        self.plan = json.loads((self.folder / "out/plan.json").read_text())
        return done.stdout.splitlines()

    def has_my_config(self):
        return json.loads((self.folder / self.ours).read_text())["pipes"].get("queueSize") == 7


@pytest.fixture
def place(tmp_path):
    return Place(tmp_path)


class TestVersion:
    @pytest.mark.parametrize(
        "command",
        [
            TIKA_3,
            ("env", "A=1", "java", "-jar", "/opt/tika-server-standard-2.9.4.jar"),
            ("java", "-cp", "a.jar:/x/tika-server-standard-3.3.2.jar:/extras/*", MAIN),
            ("sh", "-c", f'V=3.3.2; exec java -cp "/tika-server-standard-${{V}}.jar" {MAIN}'),
            ("java", "-cp", "jars/*", MAIN),
            ("java", "-jar", "tika-server-link.jar"),
            ("java", "-jar", "tika-server.jar"),
            ("java", "-cp", "none", MAIN, "-noFork"),
            ("java", "-cp", "none", MAIN, "-c", "mine.xml"),
        ],
    )
    def test_tika_3_is_known_and_its_command_is_left_alone(self, place, command):
        (place.folder / "jars").mkdir()
        (place.folder / "jars/tika-server-standard-3.3.2.jar").touch()
        (place.folder / "tika-server-link.jar").symlink_to("jars/tika-server-standard-3.3.2.jar")
        (place.folder / "mine.xml").write_text("<properties/>")
        with zipfile.ZipFile(place.folder / "tika-server.jar", "w") as jar:
            jar.writestr("org/apache/tika/server/core/TikaServerWatchDog.class", "")
        assert place.ours not in place.exec(*command)
        assert (place.plan["mode"], codes(place.plan)) == ("watchdog", [])

    def test_the_jar_beats_the_images_variable(self, place):
        place.exec(*TIKA_3, env={"TIKA_VERSION": "4.1.0"})
        assert (place.plan["mode"], codes(place.plan)) == ("watchdog", [])

    @pytest.mark.parametrize(
        ("command", "stated", "mode", "real"),
        [
            (TIKA_3, "4", "watchdog", "3"),
            (TIKA_4, "3", "per-client", "4.0"),
            (TIKA_4, "4.1", "per-client", "4.0"),
        ],
    )
    def test_the_jar_beats_a_wrong_option_and_is_named(self, place, command, stated, mode, real):
        arguments = place.exec(*command, options=("--tika-version", stated))
        assert (place.plan["mode"], place.ours in arguments) == (mode, command == TIKA_4)
        assert finding(place.plan, "likely-slip")["message"].endswith(f"the jar is Tika {real}")

    @pytest.mark.parametrize("stated", ["4", "4.0.0", "latest"])
    def test_an_option_that_agrees_with_the_jar_is_no_slip(self, place, stated):
        place.exec(*TIKA_4, options=("--tika-version", stated))
        assert codes(place.plan) == []

    @pytest.mark.parametrize("jar", ["tika-server-standard.jar", "/none/server.jar"])
    def test_a_missing_jar_is_named(self, place, jar):
        place.exec("java", "-jar", jar)
        found = finding(place.plan, "not-wired")
        assert found["message"] == f"the command's jar, {jar}, does not exist" and "--" not in found["fix"]

    def test_each_port_is_a_server_with_a_heap_of_its_own(self, place):
        place.exec(*TIKA_3, "-p", "9990-9992")
        assert (place.plan["forks"], place.plan["fits"]) == (3, True)


class TestWiring:
    @pytest.mark.parametrize(
        "command",
        [
            TIKA_4,
            ("sh", "-c", STOCK_LINE),
            ("sh", "-c", STOCK_LINE, "-p", "80"),
            ("sh", "-ec", f'cd /; exec java -cp x {MAIN} "$@"'),
        ],
    )
    def test_a_server_without_a_config_gets_ours(self, place, command):
        assert place.exec(*command, env={"TIKA_VERSION": "4.1.0"})[-2:] == ["-c", place.ours]
        assert codes(place.plan) == []

    @pytest.mark.parametrize("start", [TIKA_4, ("sh", "-c", STOCK_LINE)], ids=["java", "stock"])
    @pytest.mark.parametrize("form", ["-c {}", "--config {}", "--config={}", "-config {}", "-c{}"])
    def test_the_users_config_is_taken_and_replaced_by_its_copy(self, place, start, form):
        arguments = place.exec(*start, *form.format("mine.json").split(), "-p", "80")
        assert " ".join(arguments).endswith(f"{form.format(place.ours)} -p 80")
        assert place.has_my_config() and codes(place.plan) == []

    def test_a_wired_command_gains_only_the_parents_heap(self, place):
        rest = [*TIKA_4[1:], "-c", "out/tika-config.json"]
        for _ in range(2):
            assert place.exec("java", *rest) == [f"@{place.folder}/out/parent.args", *rest]
        assert codes(place.plan) == []

    def test_a_config_after_ours_is_not_dropped(self, place):
        place.exec(*TIKA_4, "-c", place.ours, "-c", "mine.json")
        assert place.has_my_config()

    def test_two_configs_are_not_chosen_between(self, place, config):
        assert place.exec(*TIKA_4, "-c", "mine.json", options=config({}))[-1] == "mine.json"
        assert "two files" in finding(place.plan, "not-wired")["fix"]

    def test_tika_grpc_keeps_the_config_in_its_variable(self, place):
        place.script("start", 'exec java -jar /libs/tika-grpc-4.0.0.jar -c "$TIKA_CONFIG"')
        for command in (["start"], ["java", "-jar", "tika-grpc-4.0.0.jar"]):
            assert place.exec(*command, env={"TIKA_CONFIG": "mine.json"})[-1] == place.ours
            assert place.has_my_config() and codes(place.plan) == []

    @pytest.mark.parametrize("rest", ["", "-c mine.json"])
    def test_a_command_that_cannot_be_changed_is_called_out_at_once(self, place, rest):
        line = f"JAR=tika-server-standard-4.0.0.jar\n# java\nexec java \\\n -jar $JAR {rest}"
        place.script("start", line)
        for command in (["start"], ["sh", "./start"], ["sh", "-c", line]):
            assert place.ours not in place.exec(*command)
            assert codes(place.plan) == ["not-wired"]

    def test_a_script_that_cannot_be_followed_is_not_accused_once_it_is_said_to_be_wired(self, place):
        place.script("start", f"exec {' '.join(TIKA_4)} $(echo -c out/tika-config.json)")
        place.exec("start", options=("--strict", "--wired"))
        assert codes(place.plan) == []

    @pytest.mark.parametrize(
        ("version", "arguments", "variable", "pools"),
        [
            ("4.3.0", (), "true", 2),
            ("4.3.0", ("--serverSetting", "allowPipes=true"), "", 2),
            ("4.3.0", ("--serverSetting=allowPipes=false",), "true", 1),
            ("4.2.0", (), "true", 1),
        ],
    )
    def test_the_overrides_of_tika_4_3_change_the_pools(self, place, version, arguments, variable, pools):
        env = {"TIKA_SERVER_SETTING_ALLOW_PIPES": variable}
        place.exec("java", "-jar", f"tika-server-standard-{version}.jar", *arguments, env=env)
        assert place.plan["pools"] == pools


class TestCommandLineWins:
    JAR = "-jar tika-server-standard-4.0.0.jar -c out/tika-config.json"

    @pytest.mark.parametrize(
        ("command", "named"),
        [
            (("sh", "-c", f"exec java -Xmx9g {JAR}"), "the command has -Xmx9g"),
            (("java", "@mine.args", *JAR.split()), "the command has -Xmx9g"),
            (("java", "-mx9g", *JAR.split()), "the command has -mx9g"),
            (("sh", "-c", f"exec java $JAVA_OPTS {JAR}"), "JAVA_OPTS has -Xmx8g"),
            (("start",), "JAVA_OPTS has -Xmx8g"),
        ],
    )
    def test_it_is_found(self, place, command, named):
        (place.folder / "mine.args").write_text("-Xmx9g\n")
        place.script("start", f'exec "$(command -v java)" $JAVA_OPTS {self.JAR}')
        options = ["--wired"] if command == ("start",) else []
        place.exec(*command, options=options, env={"JAVA_OPTS": "-Dx=1 -Xmx8g"})
        found = finding(place.plan, "command-line-wins")
        assert (found["level"], found["message"].split(",")[0]) == ("warning", named)

    @pytest.mark.parametrize("option", ["-XX:MaxRAMPercentage=90", "-Xms64m", "-Xmx9g @out/parent.args"])
    def test_what_changes_nothing_is_not_named(self, place, option):
        place.exec("java", *option.split(), *self.JAR.split(), options=("--strict",))
        assert codes(place.plan) == []

    def test_a_heap_for_the_watchdog_and_an_unread_java_opts_are_notices(self, place):
        place.exec(
            "sh", "-c", f"java -Xmx1g -jar {TIKA_3[2]}", options=("--strict",), env={"JAVA_OPTS": "-Xmx2g"}
        )
        assert codes(place.plan) == ["command-line-wins", "java-opts-ignored"]


def test_limits_outside_the_heap_enter_the_budget_where_there_is_room(place):
    place.exec(*TIKA_4)
    plain = place.plan
    place.exec(*TIKA_4, env={"JAVA_TOOL_OPTIONS": "-XX:MaxDirectMemorySize=256m -XX:MaxMetaspaceSize=196m"})
    assert place.plan["parent"]["overheadBytes"] == plain["parent"]["overheadBytes"] + 356 * MIB
    assert place.plan["fits"] and place.plan["perFork"]["heapBytes"] < plain["perFork"]["heapBytes"]
    place.exec(*TIKA_4, options=("--strict",), env={"JAVA_TOOL_OPTIONS": "-XX:MaxDirectMemorySize=2g"})
    assert (place.plan["perFork"], codes(place.plan)) == (plain["perFork"], ["off-heap-not-budgeted"])


def test_a_temp_directory_in_memory_is_a_notice(place):
    place.exec("java", "-Djava.io.tmpdir=/dev/shm", *TIKA_4[1:], options=("--strict",))
    assert finding(place.plan, "temp-on-tmpfs")["level"] == "notice"
