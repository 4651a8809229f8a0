"""A script that stands in for tesseract. It recognises nothing, and does what the folder in `-c page=` says.

That folder has plan.json. Each run adds a line to `runs`, and lasts until `go` is there.
"""

import json
import os
import sys
import time
import zlib


def work_a_little():
    until = time.process_time() + 0.003
    while time.process_time() < until:
        pass
    time.sleep(0.03)


def recognise(image, output, *options):
    [folder] = [word.removeprefix("page=") for word in options if word.startswith("page=")]
    with open(f"{folder}/plan.json") as file:
        plan = json.load(file)
    extension = "osd" if options[options.index("--psm") + 1] == "0" else options[-1]
    # It appends, so whatever an earlier run has left would show.
    with open(f"{output}.{extension}", "a", buffering=1) as result, open(f"{folder}/runs", "a+") as runs:
        runs.seek(0)
        number = len(runs.readlines())
        result.write("text of\n")
        run = {"pid": os.getpid(), "output": output, "threads": os.environ.get("OMP_THREAD_LIMIT")}
        print(json.dumps(run), file=runs, flush=True)
        held = [b"x" * (1 << 20) for _ in range(plan["mib"][min(number, len(plan["mib"]) - 1)])]
        if plan["hangs"]:
            time.sleep(600)
        while not os.path.exists(f"{folder}/go"):
            work_a_little()
        with open(image, "rb") as file:
            result.write(f"{zlib.crc32(file.read())}\n")
    del held
    print("to stdout")
    print("to stderr", file=sys.stderr)
    return plan["status"]


if __name__ == "__main__":
    if any(word.startswith("page=") for word in sys.argv):
        sys.exit(recognise(*sys.argv[1:]))
    print(json.dumps({"pid": os.getpid(), "arguments": sys.argv[1:]}))
    sys.exit(0 if sys.argv[1:] else 1)
