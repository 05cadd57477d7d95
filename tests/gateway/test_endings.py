"""Which answers are stored, going by how they end and by what their requests rest on."""

import json

import pytest

from gateway import CHAT, chat_reply, question, replying, upstream_at
from more_providers import amazon_chunks, amazon_event

MESSAGES = "anthropic/v1/messages"


def chunk(ending, **more):
    return {"choices": [{"index": 0, "delta": {"content": "a"}, "finish_reason": ending}], **more}


GIVEN_UP = {
    **{name: (CHAT, chat_reply(ending=name)) for name in ("abort", "insufficient_system_resource")},
    "network_error": (CHAT, [chunk(None), chunk("network_error"), "[DONE]"]),
    "x_groq": (CHAT, [chunk("stop", x_groq={"error": "over capacity"}), "[DONE]"]),
    "schema": (MESSAGES, {"type": "message", "stop_reason": "schema_enforcement_failed"}),
    "only the end": (CHAT, ["[DONE]"]),
    "Cohere": ("cohere/v2/chat", {"finish_reason": "TIMEOUT"}),
    "an interaction": ("google/v1beta/interactions", {"status": "failed"}),
}
UNKNOWN = {
    "'sunspots'": (CHAT, [chunk("sunspots"), "[DONE]"]),
    "'OTHER'": (
        "google/v1beta/models/m:generateContent",
        {"candidates": [{"finishReason": "OTHER"}]},
    ),
    "a shape that runlock does not know": ("bedrock/model/m/invoke", {"generation": "a"}),
}


@pytest.mark.parametrize("name", GIVEN_UP | UNKNOWN)
def test_only_an_ending_that_is_known_to_be_good_is_stored(frozen, gateway, provider, name):
    path, reply = (GIVEN_UP | UNKNOWN)[name]
    provider.tamper = replying(reply)
    run = gateway(*upstream_at("cohere", provider), *upstream_at("bedrock", provider))
    got = run.ask(question(), path)
    assert got.is_whole and got.body == b"".join(provider.calls[0].pieces)
    run.close(123 if name in GIVEN_UP else 0)
    assert frozen.sql("SELECT * FROM entries") == [] and (name in GIVEN_UP or name in run.err)


@pytest.mark.parametrize("damage", ["exception", "cut", "length"])
def test_an_amazon_stream_that_goes_wrong_is_not_stored(frozen, gateway, provider, damage):
    def tamper(call):
        thrown = amazon_event("throttlingException", {"message": "no"}, "exception")
        call.pieces[-1] = {"exception": thrown, "cut": call.pieces[-1][:30], "length": bytes(20)}[
            damage
        ]

    provider.tamper = tamper
    run = gateway(*upstream_at("bedrock", provider))
    assert run.ask(question(), "bedrock/model/m/converse-stream").body == b"".join(
        provider.calls[0].pieces
    )
    run.close(123)
    assert frozen.sql("SELECT * FROM entries") == []


def test_a_stream_that_has_finished_needs_no_terminator(gateway, provider):
    provider.tamper = replying([chunk(None), chunk("stop")])
    for cache in ("miss", "hit"):
        run = gateway()
        got = run.ask(question(stream=True))
        assert (got.cache, got.is_whole) == (cache, True) and run.close()


def test_blank_lines_before_a_plain_answer_pass_as_they_come(frozen, gateway, provider):
    provider.tamper = lambda call: vars(call).update(pieces=[b"\n", *call.pieces], stall_at=2)
    run = gateway()
    reply = run.send().getresponse()
    assert reply.read(1) == b"\n"
    provider.go_on()
    assert json.loads(reply.read())["choices"]
    assert run.close()["cache"]["written"] == 1


def part(**more):
    return {"messages": [{"role": "user", "content": [more]}]}


@pytest.mark.parametrize(
    "path, more, cache",
    [
        (CHAT, {"plugins": [{"id": "web"}]}, "pass"),
        (CHAT, part(type="file", file={"file_data": "https://example.com/a.pdf"}), "pass"),
        (CHAT, part(type="file", file={"file_data": "JVBERi0="}), "miss"),
        (CHAT, part(type="document_url", document_url="https://example.com/a.pdf"), "pass"),
        (CHAT, {"model": "sonar"}, "pass"),
        (MESSAGES, {"thread": {"id": "t"}}, "pass"),
        ("openai/responses", {"tools": [{"type": "apply_patch"}]}, "miss"),
        (
            "openai/responses",
            {"tools": [{"type": "namespace", "tools": [{"type": "function"}]}]},
            "miss",
        ),
        ("google/v1beta/interactions", {"input": "hi"}, "miss"),
        ("google/v1beta/interactions", {"previous_interaction_id": "i"}, "pass"),
        ("google/v1beta/interactions", {"input": [{"type": "image", "uri": "gs://a"}]}, "pass"),
    ],
)
def test_what_rests_on_outside_state_is_passed_through(gateway, path, more, cache):
    assert gateway().ask(question() | more, path).cache == cache


@pytest.mark.parametrize("ending, cache", [("stop", "hit"), ("abort", "miss")])
def test_an_answer_that_an_earlier_release_should_not_have_stored_is_a_miss(
    frozen, gateway, ending, cache
):
    frozen.write("runlock.toml", 'store = ["requests"]')
    run = gateway("--trial", "1")
    run.ask(), run.close()
    [(request,)] = frozen.sql("SELECT CAST(bytes AS TEXT) FROM requests")
    value = '{"content_type":"application/json","model":"m"}\n' + json.dumps(
        chat_reply(ending=ending)
    )
    place = [
        "--step",
        "gateway",
        "--model",
        "m",
        "--raw",
        "--payload",
        request[request.index("{") :],
    ]
    frozen("run", "--", "runlock", "cache", "put", *place, input=value)
    for expected in (cache, "hit"):
        run = gateway()
        assert run.ask().cache == expected and run.close()


def test_a_whole_stream_of_an_unknown_shape_is_not_cut(gateway, provider):
    provider.tamper = lambda call: vars(call).update(
        pieces=amazon_chunks(['data: {"generation": "a"}'])
    )
    run = gateway(*upstream_at("bedrock", provider))
    assert run.ask(question(), "bedrock/model/meta.llama/invoke-with-response-stream").is_whole
    assert run.close()["cache"]["written"] == 0 and "does not know" in run.err


def test_anthropics_base_url_may_end_in_its_version(frozen, provider):
    script = "curl -s $ANTHROPIC_BASE_URL/messages -d {}"
    for _ in range(2):
        frozen(
            "run", "--gateway", *upstream_at("anthropic", provider, "/v1"), "--", "sh", "-c", script
        )
    assert [call.path for call in provider.calls] == ["/v1/messages"]
