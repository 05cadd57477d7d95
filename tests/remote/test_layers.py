import os
import tarfile

import pytest

from images import MANIFEST, Link, declaring, freeze_image, tar_of

OLD, NEW = {MANIFEST: declaring("old")}, declaring("new")
STACKS = {
    "dotted name": ([{"./" + MANIFEST: NEW}], "new"),
    "directory deleted": ([OLD, {".wh.app": ""}], None),
    "opaque directory": ([OLD, {"app/.wh..wh..opq": ""}], None),
    "opaque, and written again": ([OLD, {MANIFEST: NEW, "app/.wh..wh..opq": ""}], "new"),
    "a neighbour deleted": ([OLD, {"app/.wh.manifest": ""}], "old"),
    "directory replaced by a file": ([OLD, {"app": ""}], None),
    "link to a lower layer": ([{"etc/m": NEW}, OLD, {MANIFEST: Link("../etc/m")}], "new"),
    "link whose target is replaced": ([{"m": "old", MANIFEST: Link("/m")}, {"m": NEW}], "new"),
    "linked directory": ([OLD, {"srv/manifest.yaml": NEW, "app": Link("srv")}], "new"),
    "hard link": ([{"m": NEW, MANIFEST: Link("m", tarfile.LNKTYPE)}, {"m": "later"}], "new"),
    "link loop": ([{MANIFEST: Link("manifest.yaml")}], None),
}


@pytest.mark.parametrize("name", STACKS)
def test_layers_stack_as_the_image_specification_says(lab, layout, name):
    layers, expected = STACKS[name]
    layout.add("a", layers)
    if expected:
        assert freeze_image(lab, "oci:images:a")["egress"] == [expected]
    else:
        assert "has no /app/manifest.yaml" in freeze_image(lab, "oci:images:a", status=2)


@pytest.mark.parametrize("compression", ["", "+gzip", "+zstd"])
def test_each_compression_is_read_and_no_absolute_path_is_locked(lab, layout, compression):
    pinned = layout.add("a", [OLD], compression)
    assert freeze_image(lab, f"oci:{layout.path}:a")["image"] == f"oci:images@{pinned}"


@pytest.mark.parametrize("name", ["Upper/Case", "https://localhost/pack", "pack@sha256:12", "a b"])
def test_a_bad_name_is_refused_before_any_request(lab, name):
    assert "is not an image name" in freeze_image(lab, name, status=2)


@pytest.mark.parametrize("engine", ["docker", "podman"])
def test_a_local_image_comes_from_a_stand_in_engine(lab, engine):
    lab.write("export.tar", tar_of(OLD))
    lab.write(
        f"bin/{engine}",
        f"""#!/bin/sh
    echo "$1" >> calls
    case $1 in
      image) echo '[{{"Id": "{"a" * 64}", "RepoDigests": []}}]' ;;
      create) echo container ;;
      export) cat export.tar ;;
    esac""",
    ).chmod(0o755)
    env = {"PATH": f"{lab.root}/bin:{os.environ['PATH']}"}
    pack = freeze_image(lab, "local_pack:1.0", "--engine", engine, env=env)
    assert (pack["image"], pack["egress"]) == ("local_pack@sha256:" + "a" * 64, ["old"])
    assert (lab / "calls").read_text().split() == ["image", "create", "export", "rm"]
