#!/usr/bin/env python3
"""Whether Tika 4's shared fork gives the answers of a separate one, with many documents at once.

A separate fork parses each document twice. Whatever differs between those two answers, such as a time, is
left out of the comparison. Exits 1 if the shared fork's answer ever differs in anything else.
"""

import argparse
import functools
import json
import random
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from bench import trial  # noqa: E402
from bench.trial import GUARDED, Container  # noqa: E402

CONTAINER = Container(4, 4096, timeout_millis=None)
AT_ONCE = 16
TIME = "tk:parse-time-millis"


def steady(key, value):
    """A stack trace names the classes that differ between the modes, and the addresses of objects.

    The XHTML repeats the metadata, in an order that varies in either mode.
    """
    if "exception" in key:
        return re.sub(r"@[0-9a-f]+|(\n|\\n).*", "", str(value), flags=re.DOTALL)
    return re.sub(r"<meta name=.*\n", "", value) if key == "tk:content" else value


def answer(server, path):
    """Each field of the document and of all that is embedded in it."""
    reply = server.request("PUT", "/rmeta/xml", path.read_bytes())
    parts = enumerate(json.loads(reply.text) if reply.ok else [])
    fields = {
        (at, key): steady(key, value) for at, part in parts for key, value in part.items() if key != TIME
    }
    return fields | {"status": reply.status}


def answers(server, paths):
    with ThreadPoolExecutor(AT_ONCE) as senders:
        return dict(zip(paths, senders.map(functools.partial(answer, server), paths), strict=True))


def differing(one, other):
    return {key for key in one.keys() | other.keys() if one.get(key) != other.get(key)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=Path, required=True, metavar="DIR")
    parser.add_argument("--rounds", type=int, default=5, help="(default: 5)")
    options = parser.parse_args()
    trial.need_tika4()
    paths = sorted(path for path in options.documents.rglob("*") if path.is_file())
    with trial.serve(
        GUARDED, CONTAINER, limits=[*CONTAINER.options, "--shared-server=false"], ocr=False
    ) as alone:
        first, second = answers(alone, paths), answers(alone, paths)
    unsteady = {path: differing(first[path], second[path]) for path in paths}

    misses = []
    trial.print_heading("Round", "Documents", "Fields", "Left out", "Documents that differ")
    with trial.serve(GUARDED, CONTAINER, ocr=False) as shared:
        assert "Starting shared server with 4" in (shared.parse(b"words") and shared.log())
        for number in range(options.rounds):
            # In every other round each document is sent four times at once, as it then meets its own parser.
            order = random.Random(number).sample(paths, len(paths)) if number % 2 == 0 else sorted(paths * 4)
            with ThreadPoolExecutor(AT_ONCE) as senders:
                got = zip(order, senders.map(functools.partial(answer, shared), order), strict=True)
                wrong = [
                    (path, keys)
                    for path, each in got
                    if (keys := differing(first[path], each) - unsteady[path])
                ]
            counts = (sum(len(each[path]) for path in order) for each in (first, unsteady))
            trial.print_row(number + 1, len(order), *counts, len(wrong))
            misses += [f"{path.name} differs in {sorted(map(str, keys))[:4]}" for path, keys in wrong]
    return trial.conclude(misses)


if __name__ == "__main__":
    sys.exit(main())
