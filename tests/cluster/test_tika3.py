import subprocess

import pytest
from cluster.images import ARCHIVES, TIKA3_TAG
from cluster.pod import is_as_planned
from cluster.release import installed

# One parser, which is quick to load, and patience for an emulated start.
CONFIG = """<properties>
  <parsers><parser class="org.apache.tika.parser.txt.TXTParser"/></parsers>
  <server><params><maxForkedStartupMillis>400000</maxForkedStartupMillis></params></server>
</properties>"""


@pytest.fixture(scope="module", autouse=True)
def image():
    subprocess.run(["ctr", "--namespace", "k8s.io", "images", "import", ARCHIVES / "tika3.tar"], check=True)


@pytest.fixture
def pod(mode):
    with installed(
        f"tika3-{mode}", image={"tag": TIKA3_TAG}, sizer={"mode": mode}, config={"inline": CONFIG}
    ) as pod:
        yield pod


@pytest.mark.parametrize("mode", ["sidecar", "exec"])
def test_the_child_parses_with_the_planned_heap_and_the_users_xml(pod):
    pod.wait_ready()
    assert "hello" in pod.parse("hello")
    assert is_as_planned(pod.jvms()[-1], pod.planned_fork())
    assert "/run/tika-sizer/config/tika-config.xml" in pod.log("tika")
    assert "tika-config.json" not in pod.files()
