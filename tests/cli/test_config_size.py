"""Any config within the stated limits runs in the chart's 32 MiB, and any other is refused."""

import json

import pytest

from support.sizer import Watch, refusal, run

pytestmark = pytest.mark.release_build

# The rest of the 32 MiB is for the files on the tmpfs, the guard and the kernel.
CAP = ("sh", "-c", 'ulimit -d 22528 && exec "$@"', "sh")
MOST_FILES_BYTES = 4 << 20
TIKA_3 = ("--tika-version", 3)


def dense(value):
    return json.dumps(value, separators=(",", ":"))


WITHIN = {
    "many keys": dense({f"k{n}": f"v{n:08}" for n in range(49_000)}),
    "many objects": dense({f"{n}": {} for n in range(19_000)} | {f"k{n}": "" for n in range(11_000)}),
    "deep and wide": '{"a":' + "[" * 98 + ",".join(["0.1"] * 49_000) + "]" * 98 + "}",
    "one string": dense({"a": "x" * 1_040_000}),
    "many arguments": dense({"pipes": {"forkedJvmArgs": ["-D" + "'" * 28] * 4096}}),
}


@pytest.mark.parametrize("content", WITHIN.values(), ids=WITHIN)
def test_watch_takes_it_and_takes_it_again(config, machine, out, content):
    machine.own.set(2, 2048)
    with Watch(out, *machine.options, *config(content), wrapper=CAP) as watch:
        watch.reload()
        machine.own.set(2, 4096)
        watch.until_limits(2, 4096)
    assert sum(path.stat().st_size for path in out.iterdir()) < MOST_FILES_BYTES
    written = json.loads((out / "tika-config.json").read_text())
    assert written | {"pipes": 0, "server": 0} == json.loads(content) | {"pipes": 0, "server": 0}


@pytest.mark.parametrize(
    "content",
    [
        "<p>" + "".join(f"<e{n}/>" for n in range(49_000)) + "</p>",
        "<p " + " ".join(f"a{n}=''" for n in range(49_000)) + "/>",
    ],
    ids=["elements", "attributes"],
)
def test_large_xml_is_taken(config, content):
    assert "1 server" in run("plan", *TIKA_3, *config(content), wrapper=CAP).stdout


ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
PAST = {
    "20,000": ((), dense({"a": [{}] * 340_000})),
    "50,000": ((), dense({"a": [0] * 500_000})),
    "4,096 entries": ((), dense({"pipes": {"forkedJvmArgs": ["a"] * 5000}})),
    "128 KiB": ((), dense({"pipes": {"forkedJvmArgs": ["a" * 200_000]}})),
    "100 levels": (TIKA_3, "<a>" * 300_000),
    "50,000 elements": (TIKA_3, "<p>" + "<a/>" * 200_000),
    "more attributes": (TIKA_3, "<p " + " ".join(f"a{n}=''" for n in range(90_000)) + "/>"),
    "amplification": (TIKA_3, f'<!DOCTYPE p [<!ENTITY e0 "x">{ENTITIES}]><p>&e9;</p>'),
}


@pytest.mark.parametrize("limit", PAST)
def test_one_past_a_limit_is_refused_by_name(config, limit):
    options, content = PAST[limit]
    assert limit in refusal("plan", *options, *config(content), wrapper=CAP)
