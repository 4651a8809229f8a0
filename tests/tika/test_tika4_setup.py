"""A wrong --tika-version and the lifted deadline, on real Tika 4."""

import json

from support import sizer, tika, workers
from support.project import STATIC
from tika.deployment import assert_parses
from tika.test_ocr import zipped


def exec_with(deployment, *options):
    return [STATIC, "exec", "--output-dir", deployment.output, "--cpus", 2, "--memory", "2Gi", *options, "--"]


def test_the_jar_beats_a_wrong_version(deployment):
    server = deployment.start(tika.Tika4, wrapper=exec_with(deployment, "--tika-version", 3), arguments=[])
    assert_parses(server.parse)
    now = sizer.status(deployment.output)
    assert now["plan"]["mode"] == "shared" and "not-wired" not in sizer.codes(now)
    assert "the jar is Tika 4" in sizer.finding(now, "likely-slip")["message"]


def test_a_wrong_version_for_a_script_that_cannot_be_read_is_a_warning(deployment):
    script = workers.script(deployment.folder / "start", 'if true; then exec "$@"; fi')
    deployment.start(tika.Tika4, wrapper=[*exec_with(deployment, "--tika-version", 3), script], arguments=[])
    now = sizer.status_when(deployment.output, lambda now: "not-wired" in sizer.codes(now), "the warning")
    assert "the jar that runs is Tika 4" in sizer.finding(now, "not-wired")["message"]
    assert now["plan"]["mode"] == "per-client"
    sizer.run("status", "--output-dir", deployment.output, status=3)


def test_tika_takes_the_lifted_deadline_and_does_not_cap_it_as_it_would_a_requests(deployment):
    deployment.config.write_text(json.dumps(tika.patient_config(maxTotalTaskTimeoutMillis=1)))
    server = deployment.start(tika.Tika4, wrapper=exec_with(deployment, "--config", deployment.config))
    copy = json.loads((deployment.output / "tika-config.json").read_text())
    assert copy["parse-context"]["timeout-limits"]["totalTaskTimeoutMillis"] == 2**63 - 1
    scan = zipped(2)
    assert scan.missing(server.parse(scan.content).text) == []
