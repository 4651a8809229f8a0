import pytest
from cluster import kube
from cluster.pod import is_as_planned
from cluster.release import TIKA3_CONFIG, installed

from support.stand_in_images import ARCHIVES, TIKA3_TAG


@pytest.fixture(scope="module", autouse=True)
def image():
    kube.import_image(ARCHIVES / "tika3.tar")


@pytest.fixture
def pod(mode):
    with installed(
        f"tika3-{mode}", image={"tag": TIKA3_TAG}, sizer={"mode": mode}, config={"inline": TIKA3_CONFIG}
    ) as pod:
        yield pod


@pytest.mark.parametrize("mode", ["sidecar", "exec"])
def test_the_child_parses_with_the_planned_heap_and_the_users_xml(pod):
    pod.wait_ready()
    assert "hello" in pod.parse("hello")
    assert is_as_planned(pod.jvms()[-1], pod.planned_fork())
    assert "/run/tika-sizer/config/tika-config.xml" in pod.log("tika")
    assert "tika-config.json" not in pod.files()
