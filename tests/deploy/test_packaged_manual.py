"""Each way to install carries the manual, and its links work there."""

import re
import subprocess

import pytest

from support.manual import PAGES
from support.project import BUILD, ROOT, require


def run(program, *arguments):
    done = subprocess.run([require(program), *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def pack(generator, pattern, folder):
    run("cpack", "-G", generator, "--config", BUILD / "CPackConfig.cmake", "-B", folder)
    [package] = folder.glob(pattern)
    return package


def from_the_deb(work, root):
    require("dpkg-shlibdeps")
    require("file")
    run("dpkg-deb", "--extract", pack("DEB", "*.deb", work), root)
    return root / "usr"


def from_the_tarball(work, root):
    run("tar", "-xf", pack("TGZ", "*.tar.gz", work), "--strip-components=1", "--directory", root)
    return root


def from_cmake_install(_work, root):
    run("cmake", "--install", BUILD, "--prefix", root)
    return root


@pytest.mark.parametrize("install", [from_the_deb, from_the_tarball, from_cmake_install])
def test_every_page_is_installed_with_all_that_it_links_to(install, tmp_path):
    (tmp_path / "root").mkdir()
    manual = install(tmp_path, tmp_path / "root") / "share/doc/tika-sizer"
    for source in PAGES:
        page = manual / source.relative_to(ROOT)
        assert page.read_text() == source.read_text()
        for path in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / path).is_file(), f"{page.name} links to {path}"
