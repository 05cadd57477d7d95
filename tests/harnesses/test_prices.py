"""The built-in prices, against LiteLLM's own function for costs."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from gateway import Gateway, chat_reply, question, replying


def test_every_model_and_kind_of_rate_costs_what_litellm_says(harness, provider):
    cases = json.loads(harness.sh("python", "litellm_costs.py").out)

    def reply(call):
        number = call.json["case"]
        case = cases[number]
        return chat_reply(
            case["model"], usage=case["usage"], service_tier=case["service_tier"], id=number
        )

    provider.tamper = replying(reply)
    harness.freeze("*.txt")
    door = Gateway(harness, provider, "--router", "openai")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: door.ask(question(case=n)), range(len(cases))))
    door.close()
    ours = {
        json.loads(value.partition(b"\n")[2])["id"]: cost
        for value, cost in harness.sql("SELECT value, cost FROM cache_entries")
    }
    differing = {
        case["model"]: (case["service_tier"], case["usage"]["prompt_tokens"], case["cost"], ours[n])
        for n, case in enumerate(cases)
        if ours[n] != pytest.approx(case["cost"], rel=1e-3)
    }
    assert len(cases) > 15_000 and differing == {}
