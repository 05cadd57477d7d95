"""Against the real registry, filled with skopeo."""

import base64
import json

import pytest

from images import MANIFEST, declaring, freeze_image
from lab import eventually
from registry import LOGIN, Registry


@pytest.fixture
def registry(lab):
    return Registry(lab)


def test_a_tag_is_pinned_and_a_repointed_one_gives_another_hash(lab, layout, registry):
    first = layout.add("first", [{MANIFEST: declaring("first")}])
    image = registry.push("first")
    pinned = f"{registry.host}/team/pack@{first}"
    assert freeze_image(lab, image)["image"] == pinned
    lab.sh("shasum", "-a", "256", "-c", "PLAN.sha256", cwd=lab / "out")
    assert lab.json("log")[0]["body"]["resolved"] == {image: pinned}
    again = lab.json("freeze", "plan.yaml", "-o", "out")
    assert not again["changed"]
    layout.add("second", [{MANIFEST: declaring("second")}])
    registry.push("second")
    assert lab.json("freeze", "plan.yaml", "-o", "new")["digest"] != again["digest"]
    assert 'a.egress  ["first"] -> ["second"]' in lab("diff", "out", "new", status=1).out
    assert freeze_image(lab, pinned)["egress"] == ["first"]
    assert "no such image" in freeze_image(lab, image + "1", status=2)


@pytest.mark.parametrize("push", [[], ["--format=v2s2"]], ids=["oci", "docker"])
def test_a_multi_platform_image_pins_its_index(lab, layout, registry, push):
    layout.add_index(
        "both",
        [
            layout.image([{MANIFEST: declaring(name)}], architecture=name)
            for name in ("arm64", "amd64")
        ],
    )
    image = registry.push("both", *push)
    default, arm = freeze_image(lab, image), freeze_image(lab, image, "--platform", "linux/arm64")
    assert (default["egress"], arm["egress"]) == (["amd64"], ["arm64"])
    assert default["image"] == arm["image"]
    assert push or arm["image"].endswith(layout.tags["both"]["digest"])
    assert "linux/arm64, linux/amd64" in freeze_image(
        lab, image, "--platform", "linux/s390x", status=2
    )


def test_the_exact_platform_wins_over_an_earlier_variant_or_none(lab, layout):
    anywhere, variant, exact = (layout.image([{MANIFEST: declaring(name)}]) for name in "abc")
    del anywhere["platform"]
    variant["platform"]["variant"] = "v3"
    layout.add_index("all", [anywhere, variant, exact])
    assert freeze_image(lab, f"oci:{layout.path}:all")["egress"] == ["c"]


def test_a_password_comes_from_dockers_config_or_its_helper(lab, layout):
    layout.add("a", [{MANIFEST: declaring("a")}])
    registry = Registry(lab, password=True)
    image = registry.push("a")
    env = {"DOCKER_CONFIG": str(lab / "docker")}
    assert "docker login" in freeze_image(lab, image, env=env, status=3)
    auth = {registry.host: {"auth": base64.b64encode(LOGIN.encode()).decode()}}
    lab.write("docker/config.json", json.dumps({"auths": auth}))
    assert freeze_image(lab, image, env=env)["egress"] == ["a"]
    lab.write("docker/config.json", json.dumps({"credHelpers": {registry.host: "test"}}))
    helper = f"""#!/bin/sh
    [ "$1 $(cat)" = "get {registry.host}" ] && echo '{{"Username": "user", "Secret": "hunter2"}}'"""
    lab.write("bin/docker-credential-test", helper).chmod(0o755)
    lab.sh("sh", "-c", "PATH=$PWD/bin:$PATH runlock freeze plan.yaml -o out", env=env)
    assert "hunter2" not in json.dumps(lab.json("log"))


def test_a_certificate_must_be_trusted(lab, layout):
    layout.add("a", [{MANIFEST: declaring("a")}])
    image = Registry(lab, tls=True).push("a")
    assert "certificate" in freeze_image(lab, image, status=3)
    assert freeze_image(lab, image, env={"SSL_CERT_FILE": "cert.pem"})["egress"] == ["a"]


def test_a_later_layer_replaces_or_deletes_the_manifest(lab, layout, registry):
    layout.add("replaced", [{MANIFEST: declaring("old")}, {MANIFEST: declaring("new")}, {"b": ""}])
    assert freeze_image(lab, registry.push("replaced"))["egress"] == ["new"]
    layout.add("deleted", [{MANIFEST: declaring("old")}, {"app/.wh.manifest.yaml": ""}])
    assert "cannot be frozen" in freeze_image(lab, registry.push("deleted"), status=2)


def test_a_corrupt_blob_freezes_nothing(lab, layout, registry):
    layout.add("a", [{MANIFEST: declaring("right")}], compression="")
    image = registry.push("a")
    [stored] = (lab / "storage").rglob(f"{layout.layers[0]['digest'][7:]}/data")
    stored.write_bytes(stored.read_bytes().replace(b"right", b"wrong"))
    assert "corrupt" in freeze_image(lab, image, status=3)
    assert not (lab / "out").exists()


def test_a_pinned_manifest_must_have_its_digest(lab, layout):
    right, wrong = (layout.image([{MANIFEST: declaring(name)}]) for name in ("right", "wrong"))
    layout.tag("alone", right)
    layout.add_index("listed", [right])
    layout.file(right).write_bytes(layout.file(wrong).read_bytes())
    for image in ("oci:images:alone", "oci:images:listed", f"oci:images@{right['digest']}"):
        assert "corrupt" in freeze_image(lab, image, status=3)


def test_a_large_layer_under_the_manifest_is_not_downloaded(lab, layout, registry):
    layout.add("a", [{"weights": bytes(500_000_000)}, {MANIFEST: declaring("a")}], compression="")
    assert freeze_image(lab, registry.push("a"))["egress"] == ["a"]
    large, top = (f"GET /v2/team/pack/blobs/{layer['digest']}" for layer in layout.layers)
    eventually(lambda: top in registry.log.read_text())
    assert large not in registry.log.read_text()
    lab.sh("rm", "-r", "images", "storage")
