"""Text that varies and means nothing is left out of keys, and never causes a wrong hit."""

import random
import uuid

import pytest

from gateway import chat_reply, question, replying


@pytest.mark.parametrize(
    "options, text",
    [
        ([], "[BEGIN TASK ({0:.8})] User ({0:.8}): hi"),
        (["--volatile", "uuid"], "id {0}, again {0}"),
        (["--volatile", r"Session (\S+)"], "Session {0}\nhi"),
    ],
)
def test_a_rerun_with_other_values_pays_nothing(gateway, provider, options, text):
    for cache in ("miss", "hit"):
        run, asked = gateway(*options), text.format(str(uuid.uuid4()))
        assert run.ask(question(asked)).cache == cache
        assert run.ask(question(asked + cache)).cache == "miss" and run.close()
        assert provider.calls[-1].json == question(asked + cache)


@pytest.mark.parametrize("is_streamed", [False, True])
def test_an_answer_that_repeats_a_value_is_served_only_with_it_or_in_a_replay(
    gateway, provider, is_streamed
):
    def repeat(call):
        said = call.json["messages"][0]["content"]
        chunks = [{"choices": [{"delta": {"content": part}}]} for part in (said[:9], said[9:])]
        return [*chunks, chat_reply(), "[DONE]"] if is_streamed else chat_reply(said=said.upper())

    provider.tamper = replying(repeat)
    one, other, third = (question(str(uuid.uuid4())) for _ in range(3))
    for asked, cache, *more in [
        (one, "miss"),
        (other, "miss"),
        (one, "hit"),
        (other, "hit"),
        (third, "hit", "--replay", "last"),
    ]:
        run = gateway("--volatile", "uuid", *more)
        assert run.ask(asked).cache == cache and run.close()


def test_requests_share_an_answer_just_if_they_differ_only_in_their_values(gateway):
    chance, answers = random.Random(0), {}
    run = gateway("--volatile", "uuid")
    for _ in range(600):
        ids = [str(uuid.UUID(int=chance.getrandbits(128))) for _ in range(3)]
        parts = chance.choices([*ids, "a", "\x010\x01", "\\"], k=chance.randint(1, 3))
        order = [*dict.fromkeys(part for part in parts if part in ids)]
        shape = tuple(order.index(part) if part in ids else part for part in parts)
        got = run.ask(question(" ".join(parts)), headers={"x-runlock-replicate": "0"}).body
        assert answers.setdefault(shape, got) == got
    assert len(set(answers.values())) == len(answers) > 60


@pytest.mark.parametrize("pattern", ["(", "(a)(b)", ".*", r"\w+", r'"content":"(.*)"'])
def test_a_bad_pattern_is_refused_before_anything_runs(frozen, pattern):
    assert (
        "volatile pattern"
        in frozen("run", "--gateway", "--volatile", pattern, "--", "true", status=125).err
    )
    assert frozen.json("runs") == []
