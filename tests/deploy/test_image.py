"""The image's files, staged by the script that the Containerfile runs. No container engine is involved."""

import gzip
import re
import subprocess
from pathlib import Path

import pytest

from support import image
from support.chart import SIZER_IMAGE
from support.project import ROOT, SIZER


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("image")
    image.stage_sizer(root)
    return root


def test_it_is_at_most_15_mb_compressed(root):
    size = len(gzip.compress(image.layer(root), compresslevel=6))
    print(f"the image is {size / 1e6:.1f} MB compressed")
    assert size <= 15_000_000


def test_it_holds_the_two_programs_and_no_other(root):
    programs = {str(path.relative_to(root)) for path in root.glob("**/*bin/*")}
    assert programs == {"usr/bin/tika-sizer", "usr/bin/tika-sizer-static"}


def test_any_user_can_read_it_and_none_can_change_it(root):
    assert {path.stat().st_mode & 0o7777 for path in root.rglob("*")} == {0o644, 0o755}


def test_the_daemon_runs_on_the_staged_libraries_alone(root):
    [loader] = root.rglob("ld-linux*")
    folders = {str(library.parent) for library in root.rglob("lib*.so*") if library.is_file()}
    start = [loader, "--inhibit-cache", "--library-path", ":".join(folders)]
    program = root / "usr/bin/tika-sizer"

    loaded = re.findall(r"=> (\S+)", subprocess.check_output([*start, "--list", program], text=True))
    assert any("libcurl" in library for library in loaded)
    assert all(Path(library).is_relative_to(root) for library in loaded)
    assert b'"forks"' in subprocess.check_output(
        [*start, program, "plan", "--json", "--cpus=2", "--memory=2Gi"]
    )


def test_the_static_program_installs_itself_with_no_shell(root, tmp_path):
    subprocess.run([root / "usr/bin/tika-sizer-static", "install", tmp_path], env={}, check=True)
    assert b"tika-sizer" in subprocess.check_output([tmp_path / "tika-sizer-static", "--version"], env={})


def test_each_library_comes_with_its_licence_and_version(root):
    packages = {path.name for path in (root / "var/lib/dpkg/status.d").iterdir()}
    assert "libc6" in packages
    assert {path.parent.name for path in root.glob("usr/share/doc/*/copyright")} == packages


def test_the_notice_names_each_library(root):
    def stems(names):  # a name's ending changes with Debian's release
        return {re.match(r"[a-z]+", name)[0] for name in names}

    named = re.findall(r"\bz?lib\S+", (root / "usr/share/doc/tika-sizer/NOTICE").read_text())
    assert stems(path.name for path in (root / "var/lib/dpkg/status.d").iterdir()) <= stems(named)


@pytest.mark.parametrize("name", ["Containerfile", "Containerfile.tika"])
def test_the_base_is_an_exact_tag_and_only_source_comes_before_the_compiler(name):
    text = (ROOT / "deploy" / name).read_text()
    assert re.search(r"(?m)^ARG BUILD_IMAGE=debian:\d+\.\d+-slim$", text)
    assert re.findall(r"(?m)^COPY (\S+)", text.partition("RUN cmake")[0]) == [
        "CMakeLists.txt",
        "cmake",
        "src",
    ]


def test_the_containerfile_ships_the_staged_files_and_runs_as_tikas_user():
    text = (ROOT / "deploy/Containerfile").read_text()
    assert "deploy/stage-image /build /image" in text
    assert re.findall(r"(?m)^(?:COPY|ADD|RUN) .*", text.split("FROM scratch")[1]) == [
        "COPY --from=build /image /"
    ]
    settings = image.sizer_settings()
    assert settings["User"] == "35002:35002"
    assert settings["Entrypoint"] == ["tika-sizer"]
    assert settings["Env"] == ["PATH=/usr/bin"]


def test_every_mention_of_the_image_has_the_programs_version():
    assert SIZER_IMAGE.split(":")[1] in subprocess.check_output([SIZER, "--version"], text=True).split()
    for file in (
        ROOT / "deploy/Containerfile",
        ROOT / "docs/kubernetes.md",
        *ROOT.glob("deploy/**/*.yaml"),
    ):
        assert set(re.findall(r"tika-sizer:[\d.]+", file.read_text())) <= {SIZER_IMAGE}, file
    assert f'image.version="{SIZER_IMAGE.split(":")[1]}"' in (ROOT / "deploy/Containerfile").read_text()
