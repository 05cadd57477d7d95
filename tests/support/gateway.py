"""A run with a gateway that a test talks to itself."""

import contextlib
import http.client
import json
import subprocess
from urllib.parse import urlsplit

CHAT = "openai/chat/completions"
PRICES = {"m": {"input_cost_per_token": 0.001, "output_cost_per_token": 0.002}}
#: What a call to the test provider costs at those prices.
COST = 0.02


def upstreams(provider):
    options = []
    for name, below in [("openai", "/v1"), ("anthropic", ""), ("google", ""), ("ollama", "")]:
        options += ["--upstream", f"{name}={provider.url}{below}", "--upstream-id", f"{name}=test"]
    return options


def question(text="hi", **more):
    return {"model": "m", "messages": [{"role": "user", "content": text}], **more}


def replying(body, kind="application/json"):
    """A `tamper` for the provider. A list is sent as a stream of events."""

    def tamper(call):
        given = body(call) if callable(body) else body
        texts = [one if isinstance(one, str) else json.dumps(one) for one in given]
        is_stream = isinstance(given, list)
        pieces = [f"data: {text}\n\n" for text in texts] if is_stream else [json.dumps(given)]
        call.pieces = [piece.encode() for piece in pieces]
        call.reply_headers["content-type"] = "text/event-stream" if is_stream else kind

    return tamper


def chat_reply(model="m", ending="stop", usage=None, **more):
    choice = {"index": 0, "finish_reason": ending, "message": {"content": "hello"}}
    return {"model": model, "choices": [choice], "usage": usage, **more}


def upstream_at(name, provider, below=""):
    return ["--upstream", f"{name}={provider.url}{below}", "--upstream-id", f"{name}=test"]


class Gateway:
    """The wrapped command prints the gateway's address, and waits for its input to end."""

    def __init__(self, lab, provider, *options, **more):
        self.lab = lab
        self.process = lab.start(
            "runlock",
            "run",
            "--gateway",
            *upstreams(provider),
            *options,
            "--",
            "sh",
            "-c",
            "echo {gateway}; cat",
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            **more,
        )
        self.url = urlsplit(self.process.stdout.readline().decode().strip())
        assert self.url.port, self.process.stderr.read()

    def send(self, body=None, path=CHAT, headers=None, method="POST"):
        """Returns the connection, whose reply has not been read."""
        connection = http.client.HTTPConnection(self.url.netloc, timeout=60)
        data = body if isinstance(body, bytes) else json.dumps(body or question()).encode()
        target = f"{self.url.path}/{path}"
        connection.request(method, target, data if method == "POST" else None, headers or {})
        return connection

    def ask(self, *asked, **more):
        """The reply, with its `body` as far as it came, and whether it `is_whole`."""
        with contextlib.closing(self.send(*asked, **more)) as connection:
            reply = connection.getresponse()
            try:
                reply.body, reply.is_whole = reply.read(), True
            except http.client.IncompleteRead as cut:
                reply.body, reply.is_whole = cut.partial, False
        reply.cache = reply.headers["x-runlock-cache"]
        return reply

    def close(self, status=0):
        self.err = self.process.communicate(timeout=120)[1].decode()
        assert self.process.returncode == status, self.err
        return self.lab.json("show", "last")
