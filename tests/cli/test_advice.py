"""Advice works, and silence means that all is well."""

import itertools
import json
import re

import pytest

from support.project import MIB, STATIC
from support.sizer import codes, finding, plan, run

CONFIGS = [
    {},
    {"pipes": {"numClients": 4}},
    {"pipes": {"forkedJvmArgs": ["-XX:MaxRAMPercentage=60"]}},
    {"pipes": {"forkedJvmArgs": ["-XX:MaxRAMPercentage=90"]}},
    {"pipes": {"forkedJvmArgs": ["-Xmx2g"], "numClients": 2}},
    {"pipes": {"forkedJvmArgs": ["-Xmx128m"]}},
    {"pipes": {"useSharedServer": True, "numClients": 3}},
    {"pipes": {"maxIpcPayloadBytes": 80_000_000}},
    {"pipes": {"forkedJvmArgs": ["-XX:MaxDirectMemorySize=1g"]}},
    {"server": {"allowPipes": True}},
]
OPTIONS = [(), ("--guard",), ("--ocr",), ("--max-heap", "300Mi"), ("--guard", "--tika-version", "4.0.0-full")]
TIKA_3 = "--tika-version=3"
MEMORY = ["256Mi", "768Mi", "1Gi", "1536Mi", "3g", "6Gi"]


class SetUp:
    """Options and forkedJvmArgs, changed as an operator would by following a fix to the letter."""

    def __init__(self, path, options, config):
        self.path, self.options, self.config = path, list(options), config

    def levels_and_fixes(self):
        pipes = self.config.get("pipes", {})
        arguments = "".join(f"<arg>{each}</arg>" for each in pipes.get("forkedJvmArgs", []))
        xml = f"<properties><server><forkedJvmArgs>{arguments}</forkedJvmArgs></server></properties>"
        self.path.write_text(xml if TIKA_3 in self.options else json.dumps(self.config))
        result = plan(*self.options, "--config", self.path, program=STATIC)
        return {each["code"]: (each["level"], each["fix"]) for each in result["findings"]}

    def after(self, way):
        options, pipes = list(self.options), dict(self.config.get("pipes", {}))
        for step in re.sub(r" \(.*?\)", "", way).split(", and "):
            arguments = pipes.get("forkedJvmArgs", [])
            if match := re.fullmatch(r"pass (.*)", step):
                options += match[1].split()
            elif match := re.fullmatch(r"set resources.limits.(cpu|memory) to (\S+)", step):
                options += ["--cpus" if match[1] == "cpu" else "--memory", match[2]]
            elif match := re.fullmatch(r"put (\S+) last in the config's forkedJvmArgs", step):
                pipes["forkedJvmArgs"] = [*arguments, match[1]]
            elif match := re.fullmatch(r"set pipes.(\w+) to (\d+)", step):
                pipes[match[1]] = int(match[2])
            elif step in ("lower those options", "keep -Xmx out of <forkedJvmArgs>"):
                pipes["forkedJvmArgs"] = []
            else:
                assert step == "the heap follows the limit", f"no operator could follow: {way}"
        return SetUp(self.path, options, self.config | {"pipes": pipes})


def serious(findings):
    return {code for code, (level, _) in findings.items() if level != "notice"}


@pytest.mark.release_build
@pytest.mark.parametrize("config", CONFIGS, ids=json.dumps)
def test_each_way_in_a_fix_clears_its_finding_and_raises_no_warning(tmp_path, config):
    followed = 0
    tika_3 = [(TIKA_3,), (TIKA_3, "--guard")]
    for cpus, memory, options in itertools.product([1, 4, 16], MEMORY, OPTIONS + tika_3):
        set_up = SetUp(tmp_path / "config", ["--cpus", cpus, "--memory", memory, *options], config)
        before = set_up.levels_and_fixes()
        for code, (_, fix) in before.items():
            for way in fix.split("; or "):
                after = set_up.after(way).levels_and_fixes()
                assert code not in after, (set_up.options, code, way)
                # Without its -Xmx, a Tika 3 in too small a limit has other troubles than with it.
                assert serious(after) <= serious(before) or code == "xml-heap-wins", (
                    set_up.options,
                    code,
                    way,
                )
                followed += 1
    assert followed > 100


@pytest.mark.release_build
@pytest.mark.parametrize("version", ["2.9.4", "3", "3.3.2.0-full", "4.0.0", "latest", "4.1.0-1-full"])
def test_a_default_plan_from_2_cpus_and_2_gib_has_no_finding(version):
    sizes = [2048, 2049, 2240, 2560, 3072, 4096, 6144, 16384, 65536]
    for cpus, mib, guard in itertools.product([2, 3, 6, 8, 10, 16, 64], sizes, [(), ("--guard",)]):
        options = ("--cpus", cpus, "--memory", f"{mib}Mi", "--tika-version", version, *guard)
        assert codes(plan(*options, program=STATIC)) == [], options


def test_the_cheapest_fix_comes_first(config):
    options = config({"pipes": {"forkedJvmArgs": ["-XX:MaxRAMPercentage=60"]}})
    fix = finding(plan("--cpus", 2, "--memory", "3g", *options), "heap-overcommit")["fix"]
    assert fix.startswith("pass --parent-heap 448Mi; or ")


def check(*options, **keywords):
    return plan(*options, command="check", status=None, **keywords)


@pytest.mark.parametrize(
    ("cpus", "memory", "risk"),
    [
        (2, "16Gi", "the risk is low"),
        (2, "2Gi", "the risk is moderate"),
        (8, "2Gi", "the risk is high, as 3 large documents at once"),
        (16, "1Gi", "the risk is high, as ordinary documents"),
    ],
)
def test_check_says_how_bad_an_overcommit_is(cpus, memory, risk):
    overcommit = finding(check("--cpus", cpus, "--memory", memory), "heap-overcommit")
    assert overcommit["level"] == "warning" and risk in overcommit["message"]


def test_check_offers_the_sizer_alone_only_where_that_would_do():
    def fix(memory):
        return finding(check("--cpus", 2, "--memory", memory), "does-not-fit")["fix"]

    assert fix("2Gi") == fix("1Gi") == "put tika-sizer in front of the command that starts Tika"
    assert "that starts Tika, and: set resources.limits.memory to " in fix("640Mi")


@pytest.mark.parametrize(
    ("marker", "env", "words"),
    [
        (None, {"KUBERNETES_SERVICE_HOST": "x"}, ["resources.limits.memory"]),
        (".dockerenv", {}, ["mem_limit: ", "docker run -m "]),
        ("run/.containerenv", {}, ["mem_limit: ", "docker run -m "]),
        (None, {"INVOCATION_ID": "1"}, ["MemoryMax="]),
        (
            None,
            {"INVOCATION_ID": ""},
            ["resources.limits.memory", "mem_limit: ", "docker run -m ", "MemoryMax="],
        ),
    ],
)
def test_a_fix_speaks_the_users_platform(machine, out, marker, env, words):
    machine.own.set(2, 600)
    if marker:
        machine.write(marker, "")
    run("write", "--output-dir", out, *machine.options, env=env)
    fix = finding(json.loads((out / "plan.json").read_text()), "does-not-fit")["fix"]
    assert re.findall(r"resources.limits.memory|mem_limit: |docker run -m |MemoryMax=", fix) == words


def test_check_names_a_java_opts_that_nothing_reads():
    assert "java-opts-ignored" in codes(check("--cpus", 2, "--memory", "2Gi", env={"JAVA_OPTS": "-Xmx1g"}))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('/* note */ {"server": {}}', "comments"),
        ("{}", 'no "server"'),
        ('{"server": {"metricsPort": 9999}}', "metricsPort"),
    ],
)
def test_check_names_a_config_that_this_version_refuses(config, content, cause):
    options = ("--cpus", 2, "--memory", "2Gi", *config(content), "--tika-version")
    assert cause in finding(check(*options, "4.0.0"), "config-refused")["message"]
    assert "config-refused" not in codes(check(*options, "4.3.0"))


TESSERACT = "org.apache.tika.parser.ocr.TesseractOCRParser"
EXCLUDED = {"default-parser": {"exclude": ["tesseract-ocr-parser"]}}
SKIPPED = f'<parser class="{TESSERACT}"><params><param name="skipOcr">true</param></params></parser>'


@pytest.mark.parametrize(
    ("options", "content", "mib", "hint"),
    [
        (("--tika-version", "4.1.0-1-full"), {}, 256, False),
        (("--tika-version", "4.1.0-1-full", "--ocr=false"), {}, 0, False),
        (("--tika-version", "4.1.0-1-full", "--memory", "1400Mi"), {}, 0, True),
        ((), {"parsers": [{"tesseract-ocr-parser": {}}]}, 0, True),
        (("--ocr",), {"parsers": [EXCLUDED, {"tesseract-ocr-parser": {}}]}, 256, False),
        (("--ocr",), {"parsers": [EXCLUDED]}, 0, False),
        (("--ocr",), {"parsers": [{"tesseract-ocr-parser": {"skipOcr": True}}]}, 0, False),
        (("--external-memory", "64Mi"), {"parsers": [EXCLUDED]}, 64, False),
        (("--tika-version", 3), f'<properties><parser class="{TESSERACT}"/></properties>', 0, True),
        (("--tika-version", "3-full"), f'<p><parser-exclude class="{TESSERACT}"/></p>', 0, False),
        (("--tika-version", "3-full"), f"<properties>{SKIPPED}</properties>", 0, False),
    ],
)
def test_ocr_is_budgeted_where_it_can_run(config, options, content, mib, hint):
    result = plan("--strict", "--cpus", 2, "--memory", "4Gi", *options, *config(content))
    in_vain = "--ocr" in options and not mib
    assert result["externalBytes"] == mib * MIB
    assert codes(result) == ["ocr-not-budgeted"] * hint + ["likely-slip"] * in_vain


@pytest.mark.parametrize("option", [("--pools", 2), ("--parent-heap", "512Mi")])
@pytest.mark.parametrize("version", [3, 4])
def test_an_option_that_tika_3_has_no_use_for_is_named(option, version):
    result = plan("--cpus", 8, "--memory", "8Gi", "--tika-version", version, *option)
    slips = [each["fix"] for each in result["findings"] if each["code"] == "likely-slip"]
    assert slips == [f"leave out {option[0]}"] * (version == 3)


@pytest.mark.parametrize("command", ["plan", "check"])
def test_a_report_without_the_guard_says_so_and_gives_the_plan_that_exec_writes(command, out):
    limits = ("--cpus", 2, "--memory", "2Gi")
    own, _, of_exec = run(command, *limits, status=None).stdout.partition("With `tika-sizer java ...`")
    run("exec", "--output-dir", out, *limits, "--wired", "--", "cp", out / "plan.json", out.parent)
    ceiling_mib = json.loads((out.parent / "plan.json").read_text())["perFork"]["ceilingBytes"] // MIB
    assert "`tika-sizer write`" in own and "fixed heaps" in own
    assert f"1 fork with up to {ceiling_mib} MiB of heap" in of_exec and "that fits" in of_exec


@pytest.mark.parametrize("command", ["plan", "check"])
def test_a_report_with_the_guard_is_about_exec_alone(command):
    text = run(command, "--guard", "--cpus", 2, "--memory", "2Gi", status=None).stdout
    assert "`tika-sizer java ...`" in text and "write" not in text and "you would get" not in text


def test_a_report_says_where_the_memory_is_too_small_for_exec_too():
    assert "the memory is too small for that" in run("plan", "--cpus", 2, "--memory", "512Mi").stdout
