"""What the systemd quick start begins with, and LoadParser. Tika 4 has only its text parser."""

import shutil
import subprocess

from support import tika_jars
from support.project import BUILD

DOWNLOADS = BUILD / "downloads"
LOAD_PARSER = DOWNLOADS / "load.jar"

if __name__ == "__main__":
    shutil.rmtree(DOWNLOADS, ignore_errors=True)
    subprocess.run(
        ["cpack", "-G", "DEB", "--config", BUILD / "CPackConfig.cmake", "-B", DOWNLOADS], check=True
    )
    name = DOWNLOADS / f"tika-server-standard-{tika_jars.TIKA4_VERSION}"
    shutil.make_archive(name, "zip", tika_jars.text_only(tika_jars.tika4()).home)
    classes = tika_jars.load_parser(tika_jars.tika4())
    subprocess.run(["jar", "--create", "--file", LOAD_PARSER, "-C", classes, "."], check=True)
