"""Whether the run of a real harness can be relied on, when its provider has a bad day."""

import json
from collections import Counter

import pytest

from recipes import IDS, RECIPES, scores

HARNESSES = ["Inspect", "lm-eval", "DSPy", "promptfoo"]
TOO_LONG = {
    "message": "This model's maximum context length is 8192 tokens.",
    "type": "invalid_request_error",
    "param": "messages",
    "code": "context_length_exceeded",
}


def reject(call, status, error):
    call.status, call.pieces = status, [json.dumps({"error": error}).encode()]
    call.reply_headers = {"content-type": "application/json", "retry-after": "0"}


def evaluate(harness, command, *options, status=0):
    return harness("run", "--gateway", *IDS, *options, "--", "sh", "-c", command, status=status)


def doubts(harness):
    return [doubt["kind"] for doubt in harness.json("show")["doubts"]]


@pytest.fixture(autouse=True)
def lock(harness):
    harness.freeze("*.txt", "cases.jsonl")


@pytest.mark.parametrize("name", HARNESSES)
def test_a_storm_that_its_retries_outlast_leaves_it_reliable(harness, provider, name):
    tries = Counter()

    def storm(call):
        tries[call.body] += 1
        if tries[call.body] <= 2:
            reject(call, 429, {"message": "slow down", "code": "rate_limit_exceeded"})

    provider.tamper = storm
    first = scores(harness, name, evaluate(harness, RECIPES[name]))
    assert doubts(harness) == [] and max(tries.values()) > 2
    again = evaluate(harness, RECIPES[name], "--replay", "last")
    assert doubts(harness) == [] and scores(harness, name, again) == first


@pytest.mark.parametrize("name", ["Inspect", "promptfoo"])
def test_a_prompt_that_is_too_long_is_part_of_the_measurement(harness, provider, name):
    # With three rejections of nine, the run would have the doubt `rejected-calls`.
    provider.tamper = lambda call: call.number == 1 and reject(call, 400, TOO_LONG)
    # promptfoo exits with 100 when a test fails, unless it is told not to.
    command = "PROMPTFOO_FAILED_TEST_EXIT_CODE=0 " + RECIPES[name]
    evaluate(harness, command)
    assert doubts(harness) == [] and any(call.status == 400 for call in provider.calls)
    evaluate(harness, command, "--replay", "last")
    assert doubts(harness) == []


def test_inspects_probe_may_be_rejected(harness, provider):
    unverified = {
        "message": "Your organization must be verified to generate reasoning summaries.",
        "type": "invalid_request_error",
        "param": "reasoning.summary",
        "code": "unsupported_value",
    }
    provider.tamper = lambda call: b"hello, world" in call.body and reject(call, 400, unverified)
    command = RECIPES["Inspect"].replace("gpt-4o-mini", "gpt-5")
    for options in ([], ["--replay", "last"]):
        evaluate(harness, command, *options)
        assert doubts(harness) == []
    assert [call.status for call in provider.calls].count(400) == 1


def test_a_stream_that_is_left_on_purpose(harness, provider):
    # The model goes on writing. After a silence, leaving would be taken for a timeout.
    def goes_on(call):
        call.pieces[1:2], call.gap = call.pieces[1:2] * 100, 0.1

    provider.tamper = goes_on
    harness.write(
        "first_words.py",
        """import litellm
stream = litellm.completion("gpt-4o-mini", [{"role": "user", "content": "hi"}], stream=True)
print(next(chunk for chunk in stream if chunk.choices[0].delta.content))
stream.completion_stream.close()""",
    )
    evaluate(harness, "python first_words.py")
    assert doubts(harness) == []


@pytest.mark.parametrize("log_format", ["json", "eval"])
def test_inspect_out_of_credit_and_then_retried(harness, provider, log_format):
    def runs_dry(call):
        if call.number >= 9:
            reject(call, 402, {"message": "out of credit"})

    command = RECIPES["Inspect"].replace("3", "6 --max-connections 1").replace("json", log_format)
    provider.tamper = runs_dry
    evaluate(harness, command, status=123)
    assert doubts(harness) == ["failed", "unanswered-call"]
    provider.tamper = lambda call: None
    [log] = harness.root.glob("logs/2*")
    retry = f"inspect eval-retry logs/{log.name} --max-connections 1"
    failed = harness.json("show")["id"]
    evaluate(harness, retry, status=123)
    assert doubts(harness) == ["repeated-samples", "rests-on"]
    evaluate(harness, retry, "--resume", failed)
    assert doubts(harness) == []
    # A plain restart is served all that was paid for, and pays for the rest.
    done = evaluate(harness, command.replace("format eval", "format json"))
    assert doubts(harness) == [] and len(set(scores(harness, "Inspect", done)[1])) == 18
    assert [call.status for call in provider.calls].count(200) == 18
