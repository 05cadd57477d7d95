"""Agents whose prompts and tools vary from run to run."""

import json

import pytest

from gateway import replying
from provider import Provider, chat
from recipes import IDS


def search_twice_and_answer(call):
    reply = chat(call.json, f"answer {call.number}", call.json["model"])
    turns = call.json["messages"]
    if (searches := sum(turn["role"] == "tool" for turn in turns)) < 2:
        arguments = json.dumps({"query": f"{turns[1]['content']} {searches}"})
        function = {"name": "search", "arguments": arguments}
        tool_call = {"id": f"call_{call.number}", "type": "function", "function": function}
        message = {"role": "assistant", "content": None, "tool_calls": [tool_call]}
        reply["choices"] = [{"index": 0, "finish_reason": "tool_calls", "message": message}]
    return reply


@pytest.mark.parametrize("framework", ["openai-agents", "pydantic-ai"])
def test_the_suggested_lines_make_a_rerun_free_and_a_replay_exact(
    harness, provider, monkeypatch, framework
):
    def run(*options):
        before = len(provider.calls), len(search.calls)
        done = harness("run", *options, "--", "python", "with_agents.py", framework)
        return len(provider.calls) - before[0], len(search.calls) - before[1], done

    search = Provider(replying(lambda call: {"hits": [call.path], "took_ms": call.number}))
    provider.tamper = replying(search_twice_and_answer)
    monkeypatch.setenv("SEARCH_BASE_URL", search.url)
    harness("init")
    assert run("--freeze", *IDS)[:2] == (30, 20)
    paid, _, done = run(*IDS)
    suggested = done.err.rpartition("make them not count:\n")[2]
    assert paid == 30 and "volatile = ['uuid']" in suggested and "record = true" in suggested
    with open(harness / "runlock.toml", "a") as settings:
        settings.write(suggested)
    first = run(*IDS)[2].out
    assert run(*IDS)[:2] == (0, 0)
    provider.close(), search.close()
    assert run("--replay", "last")[2].out == first
