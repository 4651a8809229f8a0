"""Container images assembled without a container engine."""

import hashlib
import io
import json
import subprocess
import tarfile

from support.project import BUILD, ROOT, require


def stage_sizer(root):
    """Lays out the sizer's image under root, as the Containerfile does."""
    for program in ("dpkg-query", "ldd", "strip"):
        require(program)
    subprocess.run([ROOT / "deploy/stage-image", BUILD, root], check=True)


def sizer_settings():
    """The image configuration that the Containerfile's last stage states."""
    stage = (ROOT / "deploy/Containerfile").read_text().rpartition("\nFROM ")[2]
    stated = dict(line.split(" ", 1) for line in stage.splitlines() if " " in line)
    return {
        "User": stated["USER"],
        "Env": stated["ENV"].split(),
        "Entrypoint": json.loads(stated["ENTRYPOINT"]),
        "Cmd": json.loads(stated["CMD"]),
    }


def layer(root):
    """The tree under root as an uncompressed layer, owned by root."""

    def disown(member):
        member.uid = member.gid = 0
        member.uname = member.gname = ""
        return member

    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for entry in sorted(root.iterdir()):
            tar.add(entry, entry.name, filter=disown)
    return packed.getvalue()


def write_archive(path, names, root, settings):
    """Writes a one-layer image in the format of `docker save`."""
    files = layer(root)
    config = {
        "os": "linux",
        "architecture": "amd64",
        "config": settings,
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(files).hexdigest()}"]},
    }
    manifest = [{"RepoTags": names, "Config": "config.json", "Layers": ["layer.tar"]}]
    members = {
        "manifest.json": json.dumps(manifest).encode(),
        "config.json": json.dumps(config).encode(),
        "layer.tar": files,
    }
    with tarfile.open(path, "w") as tar:
        for member_name, content in members.items():
            member = tarfile.TarInfo(member_name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
