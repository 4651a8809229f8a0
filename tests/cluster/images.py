"""Assembles the images that the cluster cannot pull. Run before the VM boots, as emulation would be slow.

The Tika images hold real Tika, with the layout, user and entrypoint of the official ones. They differ in
having this machine's JDK, no operating system beyond a shell, and for Tika 4 only the text parser
and LoadParser.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from support import image, tika_jars
from support.chart import SIZER_IMAGE
from support.project import BUILD, require

ARCHIVES = BUILD / "cluster-images"
TIKA4_TAG = tika_jars.TIKA4_VERSION
TIKA3_TAG = tika_jars.TIKA3_VERSION

JAVA_MODULES = "java.se,jdk.charsets,jdk.management,jdk.unsupported,jdk.zipfs"


def add_libraries(root, *binaries):
    """Copies what the binaries load from outside root."""
    listing = subprocess.run(["ldd", *binaries], capture_output=True, text=True, check=False).stdout
    for library in set(re.findall(r"(/\S+) \(0x", listing)):
        if not Path(library).is_relative_to(root):
            add_file(root, library)


def add_file(root, path):
    target = root / Path(path).relative_to("/")
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(path, target)


def add_programs(root, *programs):
    for program in programs:
        add_file(root, program)
    add_libraries(root, *programs)


def add_java(root):
    home = root / "opt/java"
    options = ["--add-modules", JAVA_MODULES, "--strip-debug", "--no-man-pages", "--output", home]
    subprocess.run([require("jlink"), *options], check=True)
    subprocess.run([home / "bin/java", "-Xshare:dump"], check=True, capture_output=True)
    add_libraries(root, home / "bin/java", home / "lib/server/libjvm.so", home / "lib/libzip.so")


def official_settings(version, classpath):
    server = "org.apache.tika.server.core.TikaServerCli"
    return {
        "User": "35002:35002",
        "Env": ["PATH=/opt/java/bin:/usr/local/bin:/bin", f"TIKA_VERSION={version}"],
        "Entrypoint": [
            "/bin/sh",
            "-c",
            f'exec java -cp "{classpath}:/tika-extras/*" {server} -h 0.0.0.0 $0 $@',
        ],
    }


def tika4(root):
    jars = tika_jars.tika4() or sys.exit("set TIKA4_HOME to an unpacked Tika 4 server: Maven has none")
    add_java(root)
    add_programs(root, "/bin/sh", "/bin/bash")
    shutil.copytree(tika_jars.text_only(jars).home, root / "opt/tika-server")
    (root / "tika-extras").mkdir()
    load_parser = [
        "--create",
        "--file",
        root / "tika-extras/load.jar",
        "-C",
        tika_jars.load_parser(jars),
        ".",
    ]
    subprocess.run([require("jar"), *load_parser], check=True)
    settings = official_settings(TIKA4_TAG, "/opt/tika-server/*:/opt/tika-server/lib/*")
    return settings | {"WorkingDir": "/opt/tika-server"}


def tika3(root):
    add_java(root)
    add_programs(root, "/bin/sh", "/bin/bash")
    shutil.copy(tika_jars.tika3().home / f"tika-server-standard-{TIKA3_TAG}.jar", root)
    return official_settings(TIKA3_TAG, "/tika-server-standard-${TIKA_VERSION}.jar")


def sizer(root):
    image.stage_sizer(root)
    return image.sizer_settings()


def pause(root):
    """A stand-in for Kubernetes' pause image. Like that one, it waits and leaves no zombies."""
    add_programs(root, "/usr/bin/env", "/bin/sleep")
    return {"User": "65535", "Entrypoint": ["/usr/bin/env", "--ignore-signal=CHLD", "/bin/sleep", "infinity"]}


def main():
    ARCHIVES.mkdir(exist_ok=True)
    for name, fill in {
        "pause:stand-in": pause,
        SIZER_IMAGE: sizer,
        f"apache/tika:{TIKA4_TAG}": tika4,
        f"apache/tika:{TIKA3_TAG}": tika3,
    }.items():
        with tempfile.TemporaryDirectory() as folder:
            root = Path(folder)
            image.write_archive(ARCHIVES / f"{fill.__name__}.tar", name, root, fill(root))


if __name__ == "__main__":
    main()
