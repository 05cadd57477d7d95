"""Under a limit, the command holds no key that works, and a key goes only to its own provider."""

import json

import pytest

from gateway import upstreams
from lab import PYTHON

SCRIPT = """import json, os, sys, urllib.request
print(json.dumps(dict(os.environ)))
for name, path in [("OPENAI", "/chat/completions"), ("ANTHROPIC", "/v1/messages?key=GEMINI")]:
    url = os.environ[name + "_BASE_URL"] + path.replace("GEMINI", os.environ["GEMINI_API_KEY"])
    headers = {"authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
    headers["x-api-key"] = os.environ["ANTHROPIC_API_KEY"]
    urllib.request.urlopen(urllib.request.Request(url, b'{"model": "gpt-4o"}', headers))
"""
KEYS = {
    "OPENAI_API_KEY": "real-of-openai",
    "GEMINI_API_KEY": "real-of-google",
    "GROQ_API_KEY": "real-groq",
}


@pytest.mark.parametrize("limit", ["--max-cost", "--max-calls"])
@pytest.mark.parametrize("limit_is", ["alone", "outside", "inside"])
def test_a_key_reaches_its_own_provider_and_nobody_else(frozen, provider, limit, limit_is):
    frozen.write(".env", "MINE='of-anthropic'\nANTHROPIC_API_KEY=real-${MINE}\n")
    limited, other = [limit, "5"], ["--", "runlock", "run", "--gateway"]
    options = {"alone": limited, "outside": limited + other, "inside": other + limited}[limit_is]
    done = frozen(
        "run", "--gateway", *upstreams(provider), *options, "--", PYTHON, "-c", SCRIPT, env=KEYS
    )
    assert "real-" not in done.out + done.err and "only to its own provider" in done.err
    sent = [call.path + json.dumps(call.headers) for call in provider.calls]
    assert [
        (text.count("real-"), name in text)
        for text, name in zip(sent, ["real-of-openai", "real-of-anthropic"])
    ] == [(1, True)] * 2
    for mode in (["--cache", "require"], ["--replay", "last"]):
        done = frozen(
            "run", "--gateway", *upstreams(provider), *mode, "--", PYTHON, "-c", SCRIPT, env=KEYS
        )
        assert "real-" not in done.out and len(provider.calls) == 2


def test_a_user_of_azure_alone_gets_no_dummy_for_openai(frozen):
    azure = {
        "AZURE_OPENAI_ENDPOINT": "https://team.openai.azure.com",
        "AZURE_OPENAI_API_KEY": "real",
    }
    script = "import openai; openai.api_version = '1'; print(type(openai._load_client()).__name__)"
    assert (
        "Azure"
        in frozen(
            "run", "--gateway", "--cache", "require", "--", PYTHON, "-c", script, env=azure
        ).out
    )
