import pytest
from cluster.pod import is_as_planned
from cluster.release import LIMITS, installed


@pytest.fixture(scope="module")
def pod():
    with installed("exec", sizer={"mode": "exec"}) as pod:
        pod.wait_ready()
        yield pod


def test_tika_is_ready_with_the_planned_flags(pod):
    assert pod.planned_limits() == LIMITS
    assert is_as_planned(pod.jvms()[0], pod.planned_parent())
    assert "no-cpu-limit" not in pod.log("tika")


def test_a_memory_resize_restarts_tika_at_the_new_size(pod):
    larger = LIMITS | {"memory": "3072Mi"}
    [before] = pod.jvms()
    pod.resize(limits=larger)
    pod.wait_ready(restarts=1)
    assert pod.planned_limits() == larger
    [after] = pod.jvms()
    assert after["heap"] > before["heap"]
    assert is_as_planned(after, pod.planned_parent())
