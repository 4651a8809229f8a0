"""No option of the user's, wherever it is put, stops a real JVM that starts from our files."""

import json
import random
import shlex

import pytest

from support import sizer
from support.jdks import flags_of, parse_flags
from support.project import MIB

VARIABLES = ("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS")
PLACES = (*VARIABLES, "command line", "argfile", "JAVA_OPTS", "config")
OPTIONS = """
    -Xms64m -Xms1500m -XX:InitialHeapSize=900m -XX:MinHeapSize=900m -XX:SoftMaxHeapSize=1500m -Xmx2g
    -XX:MaxHeapSize=1600m -XX:MaxRAMPercentage=70 -XX:InitialRAMPercentage=5 -XX:MaxRAM=8g
    -XX:MaxRAMFraction=2 -Xmn900m -XX:NewSize=900m -XX:MinHeapFreeRatio=50 -XX:+UseSerialGC
    -XX:MaxDirectMemorySize=128m -XX:MaxMetaspaceSize=256m -XX:ActiveProcessorCount=3
""".split()  # noqa: SIM905
# It reports its flags and its environment, and then finds no such class.
TIKA = "-XX:+PrintFlagsFinal -cp none org.apache.tika.server.core.TikaServerCli"


def save_config(path, tika_3, arguments):
    items = "".join(f"<arg>{each}</arg>" for each in arguments)
    xml = f"<properties><server><params><forkedJvmArgs>{items}</forkedJvmArgs></params></server></properties>"
    path.write_text(xml if tika_3 else json.dumps({"pipes": {"forkedJvmArgs": arguments}}))


def start_both(java, folder, chosen, options):
    """The flags of the first JVM, started by exec, and of a JVM started as that one starts its forks."""
    tika_3, out = "3" in options, folder / "out"
    env = {name: " ".join(chosen.get(name, [])) for name in (*VARIABLES, "JAVA_OPTS")}
    (folder / "mine.args").write_text("\n".join(chosen.get("argfile", [])))
    save_config(folder / "config", tika_3, chosen.get("config", []))
    words = " ".join(chosen.get("command line", []))
    line = f'exec {shlex.quote(str(java))} $JAVA_OPTS @mine.args {words} {TIKA} "$@"'
    command = ("--", "sh", "-c", line, "sh", "-c", "config")
    first = sizer.run("exec", "--output-dir", out, *options, *command, env=env, cwd=folder, status=1)
    assert "Could not find or load main class" in first.stderr, (
        chosen,
        options,
        first.stdout[:300],
        first.stderr,
    )

    env["JDK_JAVA_OPTIONS"] += f" @{out}/parent.args"
    plan = json.loads((out / "plan.json").read_text())
    fork = flags_of(java, chosen.get("config", []) if tika_3 else plan["forkedJvmArgs"], env)
    assert fork, (chosen, options)
    return parse_flags(first.stdout), fork, plan


def starts_unaided(java, chosen):
    """But for the option that newer JVMs have dropped, which we are to make harmless."""
    env = {name: " ".join(chosen.get(name, [])) for name in VARIABLES}
    first = [word for place in ("JAVA_OPTS", "argfile", "command line") for word in chosen.get(place, [])]
    lenient = ["-XX:+IgnoreUnrecognizedVMOptions"]
    return all(flags_of(java, lenient + words, env) for words in (first, chosen.get("config", [])))


@pytest.mark.parametrize("seed", range(4))
def test_whatever_starts_unaided_starts_sized_and_has_the_planned_heap_or_a_warning(java, tmp_path, seed):
    chance, tried = random.Random(seed), 0
    while tried < 15:
        chosen = {}
        for option in chance.sample(OPTIONS, chance.randint(1, 4)):
            chosen.setdefault(chance.choice(PLACES), []).append(option)
        options = [
            "--cpus",
            2,
            "--memory",
            chance.choice(["1Gi", "2Gi"]),
            "--tika-version",
            chance.choice("34"),
        ]
        options += chance.choice([[], ["--guard"]])
        if not starts_unaided(java, chosen):
            continue
        tried += 1
        folder = tmp_path / str(tried)
        folder.mkdir()
        _, fork, plan = start_both(java, folder, chosen, options)
        as_planned = abs(int(fork["MaxHeapSize"]) - plan["perFork"]["ceilingBytes"]) < 4 * MIB
        assert as_planned or "inherited-jvm-options" in sizer.codes(plan), (chosen, options)


@pytest.mark.parametrize("version", "34")
@pytest.mark.parametrize("option", ["-Xms1500m", "-XX:SoftMaxHeapSize=1500m", "-XX:MaxRAMFraction=2"])
def test_each_option_that_would_stop_a_jvm_is_harmless_in_every_place(java, tmp_path, version, option):
    for place in PLACES:
        start_both(
            java, tmp_path, {place: [option]}, ["--cpus", 2, "--memory", "1Gi", "--tika-version", version]
        )


def test_the_printed_arguments_start_a_jvm_without_the_argfile(java, config):
    options = config({"pipes": {"forkedJvmArgs": ["-Xms2g", "-XX:SoftMaxHeapSize=2g"]}})
    arguments = sizer.plan("--cpus", 8, "--memory", "4Gi", *options)["forkedJvmArgs"]
    assert int(flags_of(java, arguments, {})["MaxHeapSize"]) == 1148 * MIB


@pytest.mark.parametrize("mib", [128, 249, 251, 400, 512, 600])
def test_the_unaided_heap_is_the_jvms_own_in_a_small_container(java, mib):
    result = sizer.plan("--cpus", 2, "--memory", f"{mib}Mi", command="check", status=None)
    for jvm, options in (("parent", []), ("perFork", ["-XX:MaxRAMPercentage=60"])):
        real = int(flags_of(java, [f"-XX:MaxRAM={mib}m", "-XX:+UseSerialGC", *options], {})["MaxHeapSize"])
        assert 0 <= real - result[jvm]["heapBytes"] <= 2 * MIB
