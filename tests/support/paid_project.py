"""A project with answers from the gateway and the decorator, a bundle and a shared directory.

every_event.py keeps one among the fixtures of each format. Later releases must serve its answers.
"""

import json

from gateway import CHAT, Gateway, question
from provider import Provider

#: Each function's answer is new at every call, so an equal answer can only be a hit.
DECORATED = """\
import json
import logging
import os
import threading
import uuid

import openai
import runlock

MODEL, OPTIONS = "m", {"temperature": 0.5, "stop": ["x"]}
ROWS = [{"n": n, "a": "a", "b": "b"} for n in range(400)]
client = openai.OpenAI(api_key="none", base_url="http://127.0.0.1:1/v1")
log, turns, asked = logging.getLogger("judge"), threading.Semaphore(2), []
cached = runlock.cached("judge", "m")


def shout(text):
    return text.upper() + MODEL.strip()


@cached
def plain(text, options=None):
    return f"{text} {uuid.uuid4()}"


@cached
def ordinary(text):
    with turns:
        log.debug("asking")
        asked.append(text)
        return [shout(text), MODEL, dict(OPTIONS), str(client.base_url), str(uuid.uuid4())]


@cached
def by_row(number):
    return f"{ROWS[number]} {uuid.uuid4()}"


@cached
def by_variable():
    return f"{os.environ['TONE']} {uuid.uuid4()}"


whole = [plain("a"), plain("a", {"k": (1, 2.0)}), ordinary("b")]
print(json.dumps({"whole": whole, "partial": [by_row(3), by_variable()]}))
"""

REQUESTS = [
    (CHAT, question("plain"), {}),
    (CHAT, question("plain"), {}),
    (CHAT, question("streamed", stream=True), {"openai-beta": "b", "x-team": "evals"}),
    (CHAT, question("nested", extra_body={"api_key": "planted"}, token="planted"), {}),
    ("openai/responses", {"model": "m", "input": "hi"}, {}),
    ("anthropic/v1/messages", question(max_tokens=9), {"anthropic-version": "2023-06-01"}),
    ("google/v1beta/models/m:generateContent?key=k", {"contents": []}, {}),
    ("ollama/api/chat", question(stream=False), {}),
]


def ask_gateway(lab, provider, *options):
    gateway = Gateway(lab, provider, *options)
    bodies = [gateway.ask(body, path, headers).body.decode() for path, body, headers in REQUESTS]
    return bodies, gateway.close()


def ask_decorator(lab):
    return json.loads(lab("run", "--", "python3", "decorated.py", env={"TONE": "dry"}).out)


def make(lab):
    lab.write("runlock.toml", 'store = ["files", "requests"]\nsync = "shared"\n')
    lab.write("decorated.py", DECORATED)
    lab.write("prompt.txt", "Grade this.\n")
    lab.freeze("prompt.txt", "decorated.py", reuse={"gateway": []})
    provider = Provider()
    bodies, run = ask_gateway(lab, provider)
    provider.close()
    lab("bundle", run["id"], "-o", "run.bundle")
    answers = {"run": run["id"], "gateway": bodies, "decorator": ask_decorator(lab)}
    lab.write("answers.json", json.dumps(answers, indent=1) + "\n")
    lab("backup", "ledger.db")
