"""Where the chart's images come from, and what it says of them."""

import re
import shutil

import pytest

from support.chart import CHART, MODES, SIZER_IMAGE, Manifests, helm, notes, render
from support.project import ROOT

MIRROR = {"global": {"imageRegistry": "mirror.example:5000/hub"}}


def pods(chart):
    return chart.pod, chart.by_kind["Pod"]["spec"]


def images(chart):
    return {
        each["image"] for pod in pods(chart) for each in pod["containers"] + pod.get("initContainers", [])
    }


@pytest.mark.parametrize("mode", MODES)
def test_the_global_registry_reaches_every_container_of_the_chart(mode):
    values = MIRROR | {"sizer": {"mode": mode}, "metrics": {"enabled": mode != "init"}}
    plain = images(render())
    assert images(render(**values)) == {f"mirror.example:5000/hub/{image}" for image in plain}
    assert "entrypoint of" not in notes(**values)


@pytest.mark.parametrize(
    ("repository", "prefix"),
    [
        ("team/tika", "mirror.example/"),
        ("tika.custom", "mirror.example/"),
        ("docker.io/apache/tika", ""),
        ("registry:5000/tika", ""),
        ("localhost/tika", ""),
    ],
)
def test_a_repository_that_names_its_registry_keeps_it(repository, prefix):
    image = {"repository": repository, "tag": "4.0.0"}
    chart = render(image=image, sizer={"image": image}, **{"global": {"imageRegistry": "mirror.example/"}})
    assert images(chart) == {f"{prefix}{repository}:4.0.0"}


def test_global_pull_secrets_in_either_form_join_the_charts_own():
    shared = {"global": {"imagePullSecrets": ["a", {"name": "b"}, "own"]}}
    for pod in pods(render(imagePullSecrets=[{"name": "own"}], **shared)):
        assert pod["imagePullSecrets"] == [{"name": "own"}, {"name": "a"}, {"name": "b"}]


@pytest.mark.parametrize("value", [None, "", {"host": "a"}])
def test_globals_that_are_empty_or_mean_something_else_change_nothing(value):
    shared = {"global": {"imageRegistry": value, "imagePullSecrets": value, "other": 1}}
    assert render(**shared).objects == render().objects


def test_a_parent_charts_registry_reaches_the_subchart(tmp_path):
    shutil.copytree(CHART, tmp_path / "charts/tika-sizer")
    (tmp_path / "Chart.yaml").write_text("{apiVersion: v2, name: parent, version: 1.0.0}")
    done = helm("template", "--kube-version=1.33.0", "tika", chart=tmp_path, **MIRROR)
    assert done.returncode == 0, done.stderr
    assert Manifests(done.stdout).sizer["image"] == f"mirror.example:5000/hub/{SIZER_IMAGE}"


def versions_run():
    cells = re.findall(r"(?m)^\| Tika \d \| (.*?) \|", (ROOT / "docs/versions.md").read_text())
    return re.findall(r"\d+\.\d+\.\d+", " ".join(cells))


@pytest.mark.parametrize(
    "page", ["helm/values.yaml", "helm/README.md", "docs/kubernetes.md", "docs/moving.md"]
)
def test_each_place_that_offers_the_tag_says_what_has_been_run(page):
    text = " ".join((ROOT / page).read_text().split())
    assert f"tested with Tika {' and '.join(versions_run())}" in text and "never been run" in text


@pytest.mark.parametrize("values", [{}, {"officialDefaults": True}, {"image": {"tag": "4.0.0-beta-1-0"}}])
def test_the_notes_say_that_a_version_has_never_been_run(values):
    tag = render(**values).tika["image"].partition(":")[2]
    assert f"Tika {' and '.join(versions_run())}, and has never been run with {tag}" in notes(**values)


@pytest.mark.parametrize("suffix", ["", ".0", "-1-full"])
@pytest.mark.parametrize("version", versions_run())
def test_the_notes_do_not_say_so_of_a_tested_version(version, suffix):
    assert "never been run" not in notes(image={"tag": version + suffix})
