"""Whose fault an error is, and how many rejections a run can have."""

import pytest

from gateway import question, replying
from lab import doubts, eventually

NO_CREDIT = "Your credit balance is too low to access the Anthropic API."
TOO_LONG = "This model's maximum prompt length is 131072 but the request contains 200000 tokens."
OPTION = {"message": "Unsupported parameter: 'max_tokens'", "param": "max_tokens"}


def rejecting(error, when):
    def tamper(call):
        if when(call):
            replying({"error": error})(call)
            call.status = 400

    return tamper


@pytest.mark.parametrize(
    "error, failing, found",
    [
        (
            {"message": f"litellm.BadRequestError: {NO_CREDIT}", "param": "None"},
            1,
            ["unanswered-call"],
        ),
        ({"message": NO_CREDIT, "param": ""}, 24, ["unanswered-call"]),
        ({"message": NO_CREDIT, "param": "billing"}, 1, ["unanswered-call"]),
        (TOO_LONG, 3, []),
        ({"message": "the request exceeds the available context size"}, 3, []),
        ({"message": "You uploaded an unsupported image.", "code": "image_parse_error"}, 3, []),
        (TOO_LONG, 4, ["rejected-calls"]),
        (TOO_LONG, 30, ["rejected-calls"]),
        (OPTION, 2, []),
        (OPTION, 15, ["rejected-calls"]),
    ],
)
def test_a_few_requests_may_be_at_fault_and_an_account_never_is(
    gateway, provider, error, failing, found
):
    provider.tamper = rejecting(error, lambda call: call.number < failing)
    run = gateway()
    for number in range(30):
        run.ask(question(str(number), max_tokens=5))
    assert doubts(run.close(123 if found else 0)) == found


def test_an_option_that_is_tried_and_dropped_each_time_is_no_doubt(gateway, provider):
    provider.tamper = rejecting(OPTION, lambda call: "max_tokens" in call.json)
    for options in [(), ("--replay", "last")]:
        run = gateway(*options)
        for text in "abcde":
            assert [
                run.ask(question(text, max_tokens=5)).status,
                run.ask(question(text)).status,
            ] == [400, 200]
        assert run.close()["reliable"]


@pytest.mark.parametrize("rejected", [{0}, {1}, {2}, {0, 1}])
def test_a_replay_has_the_samples_that_were_asked_for_beside_a_rejected_one(
    gateway, provider, rejected
):
    def tamper(call):
        rejecting(TOO_LONG, lambda call: call.number in rejected)(call)
        call.stall_at = 0

    provider.tamper = tamper
    run, waiting = gateway(), []
    for _ in range(3):
        waiting.append(run.send())
        eventually(lambda: len(provider.calls) == len(waiting))
    provider.go_on()
    first = [connection.getresponse().read() for connection in waiting]
    assert run.close()["reliable"]
    replay = gateway("--replay", "last")
    assert [replay.ask().body for _ in range(3)] == first
    assert replay.close()["reliable"]


def test_a_person_can_accept_rejected_calls(frozen, gateway, provider):
    provider.tamper = rejecting(TOO_LONG, lambda call: True)
    run = gateway()
    assert [run.ask(question(text)).status for text in "abc"] and run.close(123)
    frozen("vouch", "last", "--reason", "they are meant to be too long")
    assert doubts(frozen.json("show")) == ["vouched"]
