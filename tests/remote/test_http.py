"""What the real registry cannot be made to do: tokens, redirects, delays and lies."""

import json
import threading
import time
from urllib.parse import parse_qs

import pytest

from images import MANIFEST, declaring, freeze_image


@pytest.fixture
def content(layout):
    """Answers as a registry that holds one image."""
    layout.add("1", [{MANIFEST: declaring("a")}])

    def respond(request):
        name = request.path.split("/")[-1]
        return 200, layout.file(layout.tags.get(name, {"digest": name})).read_bytes()

    return respond


def logged_in(lab, server, **entry):
    lab.write("docker/config.json", json.dumps({"auths": {server.host: entry}}))
    return {"DOCKER_CONFIG": str(lab / "docker")}


@pytest.mark.parametrize("login", [{}, {"auth": "dTpw"}, {"identitytoken": "refresh"}])
def test_a_bearer_challenge_is_answered_and_the_token_follows_no_redirect(
    lab, serve, content, login
):
    tokens = serve(lambda _: (200, b'{"access_token": "T"}'))
    storage = serve(content)

    def respond(request):
        if request.headers["Authorization"] != "Bearer T":
            return 401, b"", {"WWW-Authenticate": f'Bearer realm="{tokens.url}/t",service="s,1"'}
        if "/blobs/" in request.path:
            return 307, b"", {"Location": storage.url + request.path}
        return content(request)

    registry = serve(respond)
    env = logged_in(lab, registry, **login)
    assert freeze_image(lab, f"{registry.host}/pack:1", env=env)["egress"] == ["a"]
    [asked] = tokens.requests
    query = parse_qs(asked.body.decode() or asked.path.split("?")[1])
    assert (query["service"], query["scope"]) == (["s,1"], ["repository:pack:pull"])
    assert asked.headers["Authorization"] == ("Basic dTpw" if "auth" in login else None)
    assert query.get("refresh_token", [None]) == [login.get("identitytoken")]
    assert [request.headers["Authorization"] for request in storage.requests] == [None]


def test_a_challenge_from_where_we_were_sent_is_not_answered(lab, serve):
    other = serve(lambda _: (401, b"", {"WWW-Authenticate": f'Bearer realm="{other.url}/t"'}))
    registry = serve(lambda _: (302, b"", {"Location": other.url}))
    freeze_image(lab, f"{registry.host}/p:1", env=logged_in(lab, registry, auth="dTpw"), status=3)
    assert [request.headers["Authorization"] for request in other.requests] == [None]


def test_retries_wait_as_asked_and_are_bounded(lab, serve, content):
    times = []

    def busy_once(request):
        times.append(time.monotonic())
        return (429, b"", {"Retry-After": "1"}) if len(times) == 1 else content(request)

    freeze_image(lab, f"{serve(busy_once).host}/pack:1")
    assert times[1] - times[0] >= 1
    down = serve(lambda _: (503, b""))
    assert "HTTP 503" in freeze_image(lab, f"{down.host}/pack:1", status=3)
    assert len(down.requests) == 4
    away = serve(lambda _: (429, b"", {"Retry-After": "3600"}))
    assert "wait 3600 s" in freeze_image(lab, f"{away.host}/pack:1", status=3)


def test_silence_and_endless_redirects_end(lab, serve):
    over = threading.Event()
    silent = serve(lambda _: over.wait(120) and (200, b""))
    freeze_image(lab, f"{silent.host}/pack:1", env={"RUNLOCK_HTTP_TIMEOUT": "1"}, status=3)
    over.set()
    circle = serve(lambda _: (302, b"", {"Location": "/again"}))
    assert "too many redirects" in freeze_image(lab, f"{circle.host}/pack:1", status=3)


def test_a_manifest_must_have_the_digest_that_names_it(lab, serve, layout, content):
    wrong = "sha256:" + "0" * 64
    body = layout.file(layout.tags["1"]).read_bytes()
    assert "corrupt" in freeze_image(
        lab, f"{serve(lambda _: (200, body)).host}/p@{wrong}", status=3
    )
    claiming = serve(lambda _: (200, body, {"Docker-Content-Digest": wrong}))
    assert "does not have the digest" in freeze_image(lab, f"{claiming.host}/p:1", status=3)


def test_a_tag_that_two_packs_share_is_resolved_once(lab, serve, content):
    registry = serve(content)
    packs = [{"id": name, "image": f"{registry.host}/pack:1"} for name in "ab"]
    lab.write("plan.yaml", json.dumps({"plan_name": "p", "access_tier": "t", "packs": packs}))
    assert "2 packs" in lab("freeze", "plan.yaml").out
    assert [request.path for request in registry.requests].count("/v2/pack/manifests/1") == 1
