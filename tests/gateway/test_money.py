"""What calls cost, and budgets that hold."""

import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from gateway import CHAT, Gateway, chat_reply, question, replying, upstream_at, upstreams
from lab import PYTHON

MESSAGES = "anthropic/v1/messages"
RATES = {
    "input_cost_per_token": 1e-6,
    "output_cost_per_token": 4e-6,
    "cache_read_input_token_cost": 1e-7,
    "cache_creation_input_token_cost": 1.25e-6,
    "cache_creation_input_token_cost_above_1hr": 2e-6,
    "input_cost_per_token_priority": 2e-6,
    "output_cost_per_token_priority": 8e-6,
    "input_cost_per_token_above_200k_tokens": 3e-6,
    "input_cost_per_token_above_200k_tokens_priority": 6e-6,
    "input_cost_per_token_above_200k_tokens_flex": 1.5e-6,
    "input_cost_per_audio_token": 1e-5,
    "output_cost_per_image_token": 3e-5,
    "output_cost_per_reasoning_token": 5e-6,
    "provider_specific_entry": {"fast": 2, "us": 1.1},
    "max_input_tokens": 400_000,
    "max_output_tokens": 2000,
}
M = 1_000_000


def chat(tier=None, model="m", **usage):
    return CHAT, chat_reply(model, usage=usage, service_tier=tier)


def claude(**usage):
    return MESSAGES, {"type": "message", "model": "m", "stop_reason": "end_turn", "usage": usage}


def gemini(**usage):
    reply = {"candidates": [{"finishReason": "STOP"}], "usageMetadata": usage}
    return "google/v1beta/models/m:generateContent", reply


def of(modality, count):
    return [{"modality": modality, "tokenCount": count}]


COSTS = {
    "image tokens": (
        gemini(
            promptTokenCount=0, candidatesTokenCount=1000, candidatesTokensDetails=of("IMAGE", 1000)
        ),
        0.03,
    ),
    "audio": (gemini(promptTokenCount=3000, promptTokensDetails=of("AUDIO", 1000)), 0.012),
    "thoughts": (gemini(promptTokenCount=0, thoughtsTokenCount=M), 5),
    "Gemini's tier": (gemini(promptTokenCount=100_000, trafficType="ON_DEMAND_PRIORITY"), 0.2),
    "an hour's cache": (
        claude(
            cache_creation_input_tokens=100_000,
            cache_creation={"ephemeral_1h_input_tokens": 100_000},
        ),
        0.2,
    ),
    "fast": (claude(output_tokens=M, speed="fast"), 8),
    "in the US": (claude(output_tokens=M, inference_geo="us"), 4.4),
    "iterations": (claude(output_tokens=5, iterations=[{"output_tokens": M}] * 2), 8),
    "cache writes": (
        chat(prompt_tokens=100_000, prompt_tokens_details={"cache_write_tokens": 100_000}),
        0.125,
    ),
    "DeepSeek's hits": (chat(prompt_tokens=100_000, prompt_cache_hit_tokens=90_000), 0.019),
    "long, at priority": (chat("priority", prompt_tokens=M), 6),
    "long, at flex": (chat("flex", prompt_tokens=M), 1.5),
    "OpenRouter's own": (chat(prompt_tokens=M, cost=0.18), 0.18),
    "Groq's usage": ((CHAT, chat_reply(x_groq={"usage": {"completion_tokens": M}})), 4),
    "a deployment": (
        chat(model="gpt-4o-2024-08-06", prompt_tokens=1000, completion_tokens=1000),
        0.0125,
    ),
    "fine-tuned": (chat(model="ft:gpt-4o-2024-08-06:team::id", prompt_tokens=100_000), 0.375),
    "ranges": (chat(model="dashscope/qwen-flash", prompt_tokens=M), 0.25),
    "an error in a 200": ((CHAT, {"error": {"message": "the model fell over"}}), 0),
}


@pytest.fixture
def prices(frozen):
    return "--prices", frozen.write("prices.json", json.dumps({"m": RATES}))


@pytest.mark.parametrize("call, cost", COSTS.values(), ids=COSTS)
def test_a_call_costs_what_its_answer_says_that_it_used(gateway, provider, prices, call, cost):
    provider.tamper = replying(call[1])
    run = gateway(*prices)
    run.ask(question(), call[0])
    tally = run.close(0 if cost else 123)["gateway"]
    assert (tally["spent"], tally["estimated"]) == (pytest.approx(cost), 0)


def test_dollars_are_shown_without_a_flag_by_model_and_in_sql(frozen, gateway):
    for line in (
        "spent $0.000075, saved $0.00, and the cost of 1 call is unknown",
        "saved $0.000075",
    ):
        run = gateway()
        run.ask(question(model="gpt-4o")), run.ask(question(model="my own"))
        run.close()
        assert line in run.err
    shown = frozen("show", "last").out
    assert (
        "gpt-4o: 0 calls paid; spent $0.00, saved $0.000075" in shown
        and "built in, of 2026-" in shown
    )
    assert frozen.sql("SELECT sum(unpriced_calls) FROM run_costs") == [(1,)]


def test_an_answer_that_had_no_price_saves_what_its_tokens_cost_now(frozen, gateway, prices):
    for options in ((), prices):
        run = gateway(*options)
        run.ask()
        shown = run.close()
    assert shown["gateway"]["saved"] == shown["cache"]["saved"] == pytest.approx(3e-5)
    assert frozen.sql("SELECT sum(saved) FROM run_costs") == [(pytest.approx(3e-5),)]


def test_short_streams_without_usage_are_estimated_and_do_not_use_up_the_budget(frozen, gateway):
    run = gateway("--max-cost", "1")
    for n in range(100):
        assert run.ask(question(n, model="gpt-4o", stream=True)).status == 200
    tally = run.close()["gateway"]
    assert 0 < tally["estimated"] == tally["spent"] < 0.08 and "is an estimate" in run.err
    assert frozen.sql("SELECT estimated FROM run_costs") == [(tally["estimated"],)]


def test_a_stream_whose_last_event_has_no_usage_is_an_estimate(gateway, provider, prices):
    provider.text = lambda call: "word" * 1000
    provider.tamper = lambda call: call.pieces.__setitem__(
        4, call.pieces[4].replace(b"usage", b"other")
    )
    run = gateway(*prices)
    run.ask(question(stream=True), MESSAGES)
    assert run.close()["gateway"]["estimated"] == pytest.approx(0.004, rel=0.05)


@pytest.mark.parametrize("name", ["model-router", "gpt-4o-mini", "my-judge"])
def test_a_deployment_is_held_to_the_budget_by_the_model_that_answers(gateway, provider, name):
    usage = {"prompt_tokens": 20, "completion_tokens": 2000}
    provider.tamper = replying(chat_reply("gpt-4o-2024-08-06", usage=usage))
    run = gateway("--max-cost", "0.1", *upstream_at("azure", provider))
    path = f"azure/openai/deployments/{name}/chat/completions"
    with ThreadPoolExecutor(50) as pool:
        list(
            pool.map(lambda n: run.ask(question(n, model=name, max_tokens=2000), path), range(100))
        )
    assert (
        run.close(123)["gateway"]["spent"] == pytest.approx(5 * 0.02005)
        and len(provider.calls) == 5
    )


@pytest.mark.parametrize("limit", ["--max-calls", "--max-cost"])
def test_a_limit_refuses_a_batch_and_nothing_that_is_free(gateway, provider, limit):
    run = gateway(limit, "0")
    free = ["openai/moderations", "openai/responses/r/cancel", "openai/responses/input_tokens"]
    assert {run.ask(path=path).status for path in [*free, MESSAGES + "/count_tokens"]} == {200}
    run.close()
    run = gateway(limit, "100")
    for path in (
        "openai/batches",
        MESSAGES + "/batches",
        "google/v1beta/models/m:batchGenerateContent",
    ):
        assert b"cannot count" in run.ask(path=path).body
    assert run.close(123) and len(provider.calls) == 4


ASK = """import json, os, sys, urllib.request
for n in range(8):
    body = json.dumps({"model": "m", "messages": [n]}).encode()
    try:
        urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body)
    except urllib.error.HTTPError:
        pass
"""


@pytest.mark.parametrize("has_own_upstream", [True, False])
def test_a_run_inside_another_counts_against_the_outer_limit(frozen, provider, has_own_upstream):
    own = upstream_at("openai", provider, "/other") if has_own_upstream else []
    inner = ["runlock", "run", "--gateway", *own, "--", PYTHON, "-c", ASK]
    frozen("run", "--gateway", *upstreams(provider), "--max-calls", "3", "--", *inner, status=123)
    assert [call.path for call in provider.calls] == [
        f"/{'other' if own else 'v1'}/chat/completions"
    ] * 3
    assert "x-runlock-upstream" not in provider.calls[0].headers
    # The inner run's answers have the keys that they would have had without the outer one.
    frozen("run", "--gateway", *(own or upstreams(provider)), "--", PYTHON, "-c", ASK)
    assert len(provider.calls) == 8


@pytest.mark.parametrize("seed", range(4))
def test_the_providers_own_bill_passes_the_budget_by_one_call_at_most(
    frozen, provider, prices, seed
):
    """The provider prices each kind of call by its own arithmetic. Odd seeds have no estimates."""
    chance, bills = random.Random(seed), []
    kinds = {
        "image": lambda n: (
            gemini(
                promptTokenCount=9, candidatesTokenCount=n, candidatesTokensDetails=of("IMAGE", n)
            ),
            9e-6 + n * 3e-5,
        ),
        "fast": lambda n: (claude(output_tokens=n, speed="fast", inference_geo="us"), n * 8.8e-6),
        "priority": lambda n: (
            chat("priority", prompt_tokens=9, completion_tokens=n),
            18e-6 + n * 8e-6,
        ),
        "router": lambda n: (chat(model="gpt-4o-2024-08-06", completion_tokens=n), n * 1e-5),
        "silent": lambda n: ((CHAT, chat_reply(padding="x" * n)), n * 4e-6),
    }
    if seed % 2:
        del kinds["silent"]

    def bill(call):
        (_, reply), cost = kinds[call.json["kind"]](call.json["n_out"])
        replying(reply)(call)
        bills.append(cost)
        call.delay = call.json["n_out"] / 20_000

    def ask(drawn):
        kind, count = drawn
        asked = question(
            kind=kind, n_out=count, max_tokens=1000, speed="fast", service_tier="priority"
        )
        path = "router/chat/completions" if kind == "router" else kinds[kind](1)[0][0]
        door.ask(asked | {"generationConfig": {"maxOutputTokens": 1000}}, path)

    provider.tamper = bill
    router = [*upstream_at("router", provider), "--router", "router"]
    # Seeds from 2 on send their calls by way of a run inside the one that has the budget.
    inner = ["--", "runlock", "run", "--gateway", *router] if seed >= 2 else []
    door = Gateway(frozen, provider, *prices, *router, "--max-cost", "1.5", *inner)
    with ThreadPoolExecutor(200) as pool:
        list(
            pool.map(ask, [(chance.choice([*kinds]), chance.randint(1, 1000)) for _ in range(400)])
        )
    door.close(123)
    [tally] = [
        t
        for run in frozen.json("runs")
        if (t := frozen.json("show", run["id"])["gateway"])["refused"]
    ]
    assert (1.4 if seed % 2 else 0.4) < sum(bills) <= 1.5 + max(
        bills
    ) and provider.most_in_flight > 1
    assert (
        (tally["spent"] == pytest.approx(sum(bills))) == (tally["estimated"] == 0) == bool(seed % 2)
    )


def test_reasoning_that_a_requests_limit_does_not_cover_is_reserved(gateway, provider):
    usage = {"prompt_tokens": 1, "completion_tokens": 16, "total_tokens": 2017}
    provider.tamper = replying(chat_reply("grok-4.3", usage=usage))
    run = gateway("--max-cost", "0.01", *upstream_at("xai", provider))
    with ThreadPoolExecutor(30) as pool:
        asked = [question(n, model="grok-4.3", max_tokens=16) for n in range(30)]
        list(pool.map(lambda body: run.ask(body, "xai/chat/completions"), asked))
    tally = run.close(123)["gateway"]
    assert tally["spent"] - tally["spent"] / tally["paid"] < 0.01


def test_a_dropped_call_to_openrouter_leaves_the_rest_of_the_budget(gateway, provider):
    provider.tamper = lambda call: vars(call).update(cut_at=0 if call.number == 0 else None)
    run = gateway("--max-cost", "1", *upstream_at("openrouter", provider))
    asked = question(model="openai/gpt-4o-mini"), "openrouter/chat/completions"
    assert [run.ask(*asked).status for _ in range(2)] == [502, 200] and run.close()


def test_a_host_that_is_dearer_than_the_maker_cannot_pass_the_budget(gateway, provider):
    def bill(call):
        replying(chat_reply("openai/gpt-4o-mini", usage={"total_tokens": 9, "cost": 0.02}))(call)
        call.delay = 0.02

    provider.tamper = bill
    run = gateway("--max-cost", "0.1", *upstream_at("openrouter", provider))
    asked = [question(n, model="openai/gpt-4o-mini", max_tokens=100) for n in range(30)]
    with ThreadPoolExecutor(30) as pool:
        list(pool.map(lambda body: run.ask(body, "openrouter/chat/completions"), asked))
    assert run.close(123) and len(provider.calls) in (5, 6)


def test_a_hosted_search_goes_alone_and_a_fee_that_is_not_known_is_refused(gateway, provider):
    def asking(kind, n=0):
        tools = [{"type": kind, "name": "t"}]
        return run.ask(question(n, model="claude-sonnet-4-5", max_tokens=9, tools=tools), MESSAGES)

    def bill(call):
        used = claude(output_tokens=1, server_tool_use={"web_search_requests": 30})[1]
        replying(used | {"model": "claude-sonnet-4-5"})(call)
        call.delay = 0.02

    provider.tamper = bill
    run = gateway("--max-cost", "100")
    assert b"cannot count" in asking("code_execution_20250825").body and not provider.calls
    run.close(123)
    run = gateway("--max-cost", "1")
    with ThreadPoolExecutor(20) as pool:
        list(pool.map(lambda n: asking("web_search_20250305", n), range(20)))
    assert run.close(123) and (len(provider.calls), provider.most_in_flight) == (4, 1)
