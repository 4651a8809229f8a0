"""The chart's metrics port."""

import pytest

from support import chart
from support.chart import render

ON = {"enabled": True, "port": 9000}
PORTS = [{"name": "metrics", "containerPort": 9000}]


@pytest.mark.parametrize("mode", chart.MODES)
@pytest.mark.parametrize("values", [{}, {"metrics": None}], ids=["default", "left-out"])
def test_nothing_listens_unasked(mode, values):
    rendered = render(sizer={"mode": mode}, **values)
    assert "listen" not in str(rendered.pod) and not rendered.other_containers


def test_a_sidecar_listens_itself():
    rendered = render(metrics=ON)
    assert "--listen=:9000" in rendered.sizer_arguments
    assert (rendered.sizer["ports"], rendered.other_containers) == (PORTS, [])


def test_in_exec_mode_tikas_container_listens():
    rendered = render(metrics=ON, sizer={"mode": "exec"})
    assert "--listen=:9000" in rendered.sizer_arguments
    assert (rendered.tika["ports"][1:], rendered.other_containers) == (PORTS, [])


@pytest.mark.parametrize("sizer", [{"mode": "init"}, {"mode": "exec", "guard": False}])
def test_metrics_are_refused_where_no_sizer_stays(sizer):
    assert "metrics.enabled needs" in chart.helm("template", "tika", metrics=ON, sizer=sizer).stderr
