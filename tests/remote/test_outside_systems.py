"""Where runlock must agree with Docker, podman, OCI and Touchstone."""

import base64
import json

import pytest

from images import MANIFEST, declaring, freeze_image, tar_of
from registry import LOGIN, Registry
from servers import Calendar

GOOD, BAD = ({"auth": base64.b64encode(login.encode()).decode()} for login in (LOGIN, "user:no"))


def test_podmans_pins_run_and_are_those_of_the_registry(lab, layout):
    storage = f'[storage]\ndriver="vfs"\nrunroot="{lab / "run"}"\ngraphroot="{lab / "graph"}"\n'
    env = {"CONTAINERS_STORAGE_CONF": str(lab.write("storage.conf", storage))}
    env["DOCKER_CONFIG"] = str(lab.write("config.json", "{}").parent)
    lab.write("files.tar", tar_of({MANIFEST: declaring("local")}))
    if lab.sh("podman", "import", "files.tar", "local_pack:1", env=env, status=None).returncode:
        pytest.skip("podman cannot keep images on this machine")
    pinned = freeze_image(lab, "local_pack:1", "--engine", "podman", env=env)["image"]
    lab.sh("podman", "create", "--pull=never", pinned, "true", env=env)
    registry = Registry(lab)
    for n in range(3):  # podman lists the two digests in sorted order.
        images = [
            layout.image([{MANIFEST: declaring(n)}], architecture=a) for a in ("amd64", "arm64")
        ]
        index = layout.add_index("both", images)
        image = registry.push("both")
        lab.sh("podman", "pull", "--tls-verify=false", "--arch=amd64", image, env=env)
        assert freeze_image(lab, image, "--engine", "podman", env=env)["image"].endswith(index)
    options = ["--engine", "podman", "--platform", "linux/arm64"]
    assert "not linux/arm64" in freeze_image(lab, image, *options, env=env, status=2)


def test_credentials_are_found_where_docker_and_podman_find_them(lab, layout):
    registry = Registry(lab, password=True)
    layout.add("a", [{MANIFEST: declaring("a")}])
    image, host = registry.push("a"), registry.host
    in_file = {"DOCKER_CONFIG": str(lab.root)}
    for config, env in [
        ({"auths": {f"http://{host}": BAD, host: GOOD, f"{host}/else": BAD}}, in_file),
        ({"auths": {host: GOOD}, "credsStore": "absent", "credHelpers": {host: ""}}, in_file),
        (
            {"auths": {host: BAD}},
            in_file | {"DOCKER_AUTH_CONFIG": json.dumps({"auths": {host: GOOD}})},
        ),
        ({"auths": {host: BAD, f"{host}/team": GOOD}}, {"REGISTRY_AUTH_FILE": "config.json"}),
    ]:
        lab.write("config.json", json.dumps(config))
        assert freeze_image(lab, image, env=env)["egress"] == ["a"]
    assert "it says: authentication required" in freeze_image(lab, image, status=3)


def test_a_layer_that_is_cut_in_transfer_is_fetched_again(lab, layout, serve):
    top = layout.add("a", [{"app/large": "x" * 300_000, MANIFEST: declaring("a")}], "")
    cuts = [100_000, 200_000]

    def respond(request):
        name = request.path.rpartition(":")[2] if "blobs" in request.path else top[7:]
        data = (layout.path / "blobs/sha256" / name).read_bytes()
        cut = cuts.pop() if cuts and "blobs" in request.path else None
        return 200, data[:cut], {"Content-Length": len(data)}

    assert freeze_image(lab, f"{serve(respond).host}/pack:1")["egress"] == ["a"] and not cuts


def test_a_layer_without_padding_is_read(lab, layout, monkeypatch):
    monkeypatch.setattr("images.tar_of", lambda files: tar_of(files).rstrip(b"\0"))
    layout.add("a", [{MANIFEST: declaring("a")}])
    assert freeze_image(lab, "oci:images:a")["egress"] == ["a"]


def test_an_attestation_is_not_offered_as_a_platform(lab, layout):
    image = layout.image([{MANIFEST: declaring("a")}], architecture="arm64")
    unknown = {"os": "unknown", "architecture": "unknown"}
    layout.add_index("a", [image, image | {"platform": unknown}])
    assert freeze_image(lab, "oci:images:a", status=2).endswith(": linux/arm64\n")


def test_a_slot_may_take_several_types_of_system(lab, layout):
    slot = "input_systems: [{name: subject, type: [llm_api, agent], required: false}]"
    layout.add("a", [{MANIFEST: declaring("a") + slot}])
    assert freeze_image(lab, "oci:images:a")["egress"] == ["a"]


def test_an_anchored_plan_is_replaced_only_by_force(lab, layout, serve):
    for name in "ab":
        layout.add(name, [{MANIFEST: declaring(name)}])
    freeze_image(lab, "oci:images:a", "--anchor", *Calendar(serve).option)
    freeze_image(lab, "oci:images:a")
    assert "is anchored" in freeze_image(lab, "oci:images:b", status=1)
    assert freeze_image(lab, "oci:images:b", "--force")["egress"] == ["b"]
