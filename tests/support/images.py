"""OCI image layouts, built byte by byte, and plans that use them."""

import gzip
import io
import json
import subprocess
import tarfile
from dataclasses import dataclass

from lab import as_bytes, digest

MANIFEST = "app/manifest.yaml"
OCI = "application/vnd.oci.image."
COMPRESS = {
    "": bytes,
    "+gzip": lambda data: gzip.compress(data, mtime=0),
    "+zstd": lambda data: subprocess.check_output(["zstd", "-c"], input=data),
}


@dataclass
class Link:
    target: str
    type: bytes = tarfile.SYMTYPE


def declaring(host):
    """A pack manifest that can be told apart in a lock."""
    return f"name: pack\nversion: '1'\nnetwork: {{egress: [{host}]}}\n"


def tar_of(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, Link):
                member.type, member.linkname, content = content.type, content.target, b""
            member.size = len(as_bytes(content))
            archive.addfile(member, io.BytesIO(as_bytes(content)))
    return buffer.getvalue()


class Layout:
    def __init__(self, path):
        self.path = path
        self.tags = {}
        self.layers = []
        (path / "blobs/sha256").mkdir(parents=True)
        (path / "oci-layout").write_text('{"imageLayoutVersion": "1.0.0"}')

    def file(self, descriptor):
        return self.path / "blobs/sha256" / descriptor["digest"][7:]

    def blob(self, kind, content):
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        descriptor = {"mediaType": OCI + kind, "digest": digest(data), "size": len(data)}
        self.file(descriptor).write_bytes(data)
        return descriptor

    def image(self, layers, compression="+gzip", architecture="amd64"):
        """`layers` are maps of names to contents, the last on top."""
        archives = [tar_of(files) for files in layers]
        self.layers = [
            self.blob("layer.v1.tar" + compression, COMPRESS[compression](a)) for a in archives
        ]
        platform = {"os": "linux", "architecture": architecture}
        rootfs = {"type": "layers", "diff_ids": [digest(archive) for archive in archives]}
        return self.blob(
            "manifest.v1+json",
            {
                "schemaVersion": 2,
                "mediaType": OCI + "manifest.v1+json",
                "layers": self.layers,
                "config": self.blob("config.v1+json", platform | {"rootfs": rootfs}),
            },
        ) | {"platform": platform}

    def tag(self, name, descriptor):
        self.tags[name] = descriptor | {"annotations": {"org.opencontainers.image.ref.name": name}}
        index = {"schemaVersion": 2, "manifests": list(self.tags.values())}
        (self.path / "index.json").write_text(json.dumps(index))
        return descriptor["digest"]

    def add(self, name, layers, compression="+gzip"):
        return self.tag(name, self.image(layers, compression))

    def add_index(self, name, images):
        index = {"schemaVersion": 2, "mediaType": OCI + "index.v1+json", "manifests": images}
        return self.tag(name, self.blob("index.v1+json", index))


def freeze_image(lab, image, *options, **more):
    """Freezes a plan of one pack into out/, and returns that pack or else the error."""
    lab.write("plan.yaml", f"plan_name: p\naccess_tier: t\npacks: [{{id: a, image: '{image}'}}]\n")
    done = lab("freeze", "plan.yaml", "-o", "out", *options, **more)
    if done.returncode:
        return done.err
    return json.loads((lab / "out/plan.lock.json").read_text())["packs"][0]
