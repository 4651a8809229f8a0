"""The manual describes today's program."""

import json
import re

import pytest

from support import manual
from support.manual import PAGES
from support.project import MIB, ROOT
from support.sizer import GATED, codes, plan, run

DOCS = ROOT / "docs"
ONE_WORD = "tika-sizer java -jar tika-server-standard.jar"
# As a reader has it. Each script has a loopback of its own, so the gate takes no port of this machine.
WITH_GATE = "unset TIKA_SIZER_GATE\n"


def test_every_finding_is_listed_with_its_level_and_cause():
    table = (ROOT / "src/advice/findings.c").read_text()
    coded = {(code, level.lower()) for code, level in re.findall(r'\{"([a-z-]+)", LEVEL_(\w+)\}', table)}
    listed = re.findall(r"^\| `([a-z-]+)` \| (\w+) \| [^|]+ \|$", (DOCS / "findings.md").read_text(), re.M)
    assert len(coded) == len(
        re.findall(r"^    FINDING_\w+,", (ROOT / "src/advice/findings.h").read_text(), re.M)
    )
    assert set(listed) == coded


def test_every_command_and_option_is_listed_and_no_other():
    page = (DOCS / "options.md").read_text()
    commands = re.findall(r"^  ([a-z]+)  ", run("--help").stdout, re.M)
    helps = "".join(run(command, "--help").stdout for command in commands)
    first_cells = "".join(re.findall(r"^\| (`--.*?) \| ", page, re.M))
    assert re.findall(r"^\| `([a-z]+)` \|", page, re.M) == commands
    assert set(re.findall(r"--[a-z-]+", first_cells)) == set(re.findall(r"^  (--[a-z-]+)", helps, re.M))


def sizing_examples(columns):
    lines = re.findall(r"^\| (\d+ \|.*) \|$", (DOCS / "sizing.md").read_text(), re.M)
    return [cells for line in lines if len(cells := line.split(" | ")) == columns]


def heaps(result, field):
    return ", ".join(str(result[part][field] // MIB) for part in ("perFork", "parent"))


def summary(result):
    return f"{result['forks']} x {heaps(result, 'heapBytes')}"


def test_the_sizing_examples_are_what_the_program_gives():
    rows = sizing_examples(6)
    assert len(rows) == 5
    for cpus, memory, *expected in rows:
        fixed, guarded = (
            plan(*guard, "--cpus", cpus, "--memory", memory, command="check", status=None, env=GATED)
            for guard in ([], ["--guard"])
        )
        sizes = [summary(each) for each in (fixed, fixed["sized"], guarded["sized"])]
        assert [*sizes, heaps(guarded["sized"], "ceilingBytes")] == expected


@pytest.mark.parametrize("page", [DOCS / "check.md", DOCS / "how-it-works.md"], ids=lambda page: page.name)
def test_a_sample_of_output_is_what_the_program_prints(page):
    command, sample = re.search(r"```console\n\$ tika-sizer (.*?)\n(.*?)```", page.read_text(), re.S).groups()
    assert sample.removeprefix("...\n") in run(*command.split(), status=None, env=GATED).stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-").lower() for text in headings]


def test_the_readme_leads_to_every_page():
    linked = {ROOT / path for path in re.findall(r"\]\(([^)#]*)", (ROOT / "README.md").read_text())}
    assert set(PAGES) - linked == {ROOT / "README.md"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reader")
    manual.lay_out_readers_folder(folder)
    return folder


def assert_works(command, folder):
    """A command that starts Tika must leave it sized and guarded. Any other runs beside such a Tika."""
    name = command.split()[1]
    named = re.search(r"--output-dir[ =](\S+)", command)
    directory = f"--output-dir {named[1]}" if named else ""
    is_ours = name in re.findall(r"^  ([a-z]+)  ", run("--help").stdout, re.M)
    if command.endswith("&"):  # two Tikas, which tests/tika runs
        command = command.partition(" &")[0]
    if name in ("exec", "watch") or not is_ours:
        # The gate's port is open before its daemon answers, and a daemon takes a moment to find Tika.
        script = f"""
            ( {command}
            ) >&2 & await_port 9998
            for _ in $(seq 100); do
              tika-sizer status --json {directory} >status.json || true
              grep -q '"role": *"parent"' status.json && break || sleep 0.1
            done
            cat status.json"""
        done = manual.run_alone(WITH_GATE + script, folder)
        assert done.returncode == 0, done.stderr
        status = json.loads(done.stdout)
        assert status["guarding"] and status["processes"], done.stderr
        assert "not-wired" not in done.stderr, done.stderr
        assert status["sizesTika"] and "not-wired" not in codes(status)
        return

    script = f"tika-sizer {directory} {ONE_WORD.partition(' ')[2]} &\n"
    script += f"until tika-sizer health {directory}; do kill -0 $!; sleep 0.1; done\n"
    port = re.search(r"--listen[ =]\S*:(\d+)", command)
    script += f"{command} & await_port {port[1]}" if port else command
    done = manual.run_alone(WITH_GATE + script, folder)
    # Those two also exit 3 for a warning, as of this machine's missing limits.
    assert done.returncode in ((0, 3) if name in ("check", "status") else (0,)), done.stderr


def test_commands_are_found_wherever_the_manual_prints_them():
    assert {
        ONE_WORD,
        "tika-sizer health",
        "tika-sizer-static status",
        "tika-sizer-static java -jar tika-server-standard.jar",
        "tika-sizer plan --guard --cpus 8 --memory 4Gi",
        "tika-sizer plan --cpus 8 --memory 12Gi --ocr",
    } <= set(manual.sizer_commands())
    assert any(command.startswith("tika-sizer watch") for command in manual.sizer_commands())


@pytest.mark.release_build
@pytest.mark.parametrize("command", manual.sizer_commands(), ids=lambda command: command.partition("\n")[0])
def test_every_command_works_as_typed(command, folder):
    assert_works(command, folder)


@pytest.mark.release_build
@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        ("tika-sizer watch --guard --pid auto --output-dir sizer", "needs a second source"),
        ("tika-sizer ready", "needs --output-dir"),
        ("tika-sizer ./start-tika.sh", "warning: not-wired"),
    ],
)
def test_a_command_that_is_refused_or_sizes_nothing_would_fail(command, complaint, folder):
    with pytest.raises(AssertionError, match=complaint):
        assert_works(command, folder)
