"""Where the tests get Tika's jars: $TIKA4_HOME, or Maven and then the cache."""

import functools
import hashlib
import os
import re
import shutil
import subprocess
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

from .project import CACHE, missing, require

TIKA4_VERSION = os.environ.get("TIKA4_VERSION") or "4.0.0"
TIKA3_VERSION = "3.3.2"
JAVA_SOURCES = Path(__file__).with_name("java")

# This version copies a jar without resolving its POMs, which Tika 3's all-in-one jar does not need.
DEPENDENCY_PLUGIN = "org.apache.maven.plugins:maven-dependency-plugin:2.8"
FILE_SYSTEM_PLUGIN = "tika-pipes-file-system"
SLOW_TO_LOAD = re.compile(r"tika-parser-(?!text-).*-module-|tika-(vlm|inference)-|bc(prov|pkix)-|poi-")

POM = """<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>test</groupId><artifactId>fetch</artifactId><version>0</version>
  <dependencies><dependency>
    <groupId>org.apache.tika</groupId><artifactId>tika-server-standard</artifactId><version>{}</version>
  </dependency></dependencies>
</project>
"""

LOAD_MIME_TYPE = """<mime-info><mime-type type="application/x-load">
  <magic priority="90"><match value="%LOAD " type="string" offset="0"/></magic>
</mime-type></mime-info>
"""


class Refused(Exception):
    """Maven did not deliver."""


@dataclass(frozen=True)
class Jars:
    """A Tika laid out as in the official image: jars in ./ and ./lib, and ./plugins."""

    home: Path

    @property
    def classpath(self):
        return f"{self.home}/*:{self.home}/lib/*"


@functools.cache
def tika4():
    """Tika 4's server, or None when Maven refuses it."""
    if home := os.environ.get("TIKA4_HOME"):
        assert list(Path(home).glob("**/tika-server*.jar")), f"TIKA4_HOME={home} holds no Tika server"
        return Jars(Path(home).resolve())
    try:
        return Jars(cached(f"tika-{TIKA4_VERSION}", _fetch_tika4))
    except Refused as refusal:
        print(f"Maven does not serve Tika {TIKA4_VERSION}: {refusal}")
        return None


@functools.cache
def tika3():
    try:
        return Jars(cached(f"tika-{TIKA3_VERSION}", _fetch_tika3))
    except Refused as refusal:
        return missing(f"Tika {TIKA3_VERSION} from Maven: {refusal}")


def text_only(jars):
    """A copy of Tika 4 with no parser but that for text, which starts far sooner."""

    def copy_into(folder):
        slow = shutil.ignore_patterns(*filter(SLOW_TO_LOAD.match, names))
        shutil.copytree(jars.home, folder, ignore=slow, dirs_exist_ok=True)

    names = sorted(jar.name for jar in jars.home.glob("**/*.jar"))
    return Jars(cached(f"tika-text-only-{digest(str(names).encode())}", copy_into))


@functools.cache
def load_parser(jars):
    """A classpath entry that adds LoadParser to this Tika."""
    source = JAVA_SOURCES / "LoadParser.java"

    def compile_into(folder):
        options = ["--release", "17", "-proc:none", "-cp", jars.classpath, "-d", folder]
        subprocess.run([require("javac"), *options, source], check=True)
        (folder / "custom-mimetypes.xml").write_text(LOAD_MIME_TYPE)
        (folder / "META-INF/services").mkdir(parents=True)
        (folder / "META-INF/services/org.apache.tika.parser.Parser").write_text("LoadParser\n")

    return cached(f"load-parser-{digest(source.read_bytes() + bytes(jars.home))}", compile_into)


def digest(content):
    return hashlib.sha256(content).hexdigest()[:12]


def cached(name, fill):
    """CACHE/name, filled aside and then renamed, so that a broken download never looks complete."""
    target = CACHE / name
    if not target.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            folder = Path(scratch, name)
            folder.mkdir()
            fill(folder)
            if not target.exists():
                folder.rename(target)
    return target


def _maven(folder, goal, *options):
    command = [require("mvn"), "--batch-mode", "--quiet", f"{DEPENDENCY_PLUGIN}:{goal}", *options]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise Refused((done.stdout + done.stderr).strip().partition("\n")[0])


def _copy_jar(artifact, version, folder):
    _maven(folder, "copy", f"-Dartifact=org.apache.tika:{artifact}:{version}", f"-DoutputDirectory={folder}")
    return folder / f"{artifact}-{version}.jar"


def _fetch_tika3(home):
    _copy_jar("tika-server-standard", TIKA3_VERSION, home)


def _fetch_tika4(home):
    (home / "pom.xml").write_text(POM.format(TIKA4_VERSION))
    _maven(home, "copy-dependencies", "-DincludeScope=runtime", "-DexcludeTypes=pom", "-DoutputDirectory=lib")
    _lay_out_plugin(_copy_jar(FILE_SYSTEM_PLUGIN, TIKA4_VERSION, home), home / "plugins" / FILE_SYSTEM_PLUGIN)


def _lay_out_plugin(jar, plugin):
    """Maven has the plugin as a jar; the forks want the folder that the server's zip has."""
    with zipfile.ZipFile(jar) as archive:
        archive.extract("plugin.properties", plugin)
        archive.extract("META-INF/extensions.idx", plugin / "classes")
    (plugin / "lib").mkdir()
    shutil.move(jar, plugin / "lib")
