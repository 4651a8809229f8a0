"""status and the metrics, in each mode whose sizer stays."""

import pytest
from cluster.release import installed


@pytest.mark.parametrize(("mode", "container"), [("sidecar", "sizer"), ("exec", "tika")])
def test_a_fork_that_runs_out_of_heap_is_in_the_status_and_the_metrics(mode, container):
    sizer = {"mode": mode, "extraArgs": ["--max-heap=512Mi"]}
    with installed(f"status-{mode}", sizer=sizer, metrics={"enabled": True}) as pod:
        pod.wait_ready()
        assert "before" in pod.parse("before")
        assert pod.load("use-heap 900") == 503
        pod.wait_logged(container, "has ended: it ran out of heap")

        status = pod.sizer_status(container)
        assert status["guarding"] and status["recommendation"]["lowerBound"]
        assert status["recommendation"]["settings"][0].startswith("resources:")
        assert pod.metrics()['fork_exits_total{reason="out-of-memory"}'] == 1
