"""A model provider on loopback, which speaks each format and never gives the same answer twice."""

import asyncio
import contextlib
import gzip
import json
import threading
import zlib
from dataclasses import dataclass, field

from more_providers import AMAZON, amazon_chunks, cohere, converse, interaction


def event(data, name=None):
    return (f"event: {name}\n" if name else "") + f"data: {json.dumps(data)}\n\n"


def chat(body, text, model):
    head = {"id": "c", "created": 1, "model": model}
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
    if not body.get("stream"):
        message = {"role": "assistant", "content": text}
        choices = [{"index": 0, "finish_reason": "stop", "message": message, "text": text}]
        return head | {"object": "chat.completion", "choices": choices, "usage": usage}
    head["object"] = "chat.completion.chunk"
    deltas = [{"role": "assistant", "reasoning_content": "hm"}, {"content": text}, {}]
    chunks = [
        {"choices": [{"index": 0, "delta": d, "finish_reason": None if d else "stop"}]}
        for d in deltas
    ]
    if body.get("stream_options", {}).get("include_usage"):
        chunks.append({"choices": [], "usage": usage})
    return [event(head | chunk) for chunk in chunks] + ["data: [DONE]\n\n"]


def responses(body, text, model):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    item = {"type": "message", "id": "m", "role": "assistant", "status": "completed"}
    whole = {
        "id": "r",
        "object": "response",
        "created_at": 1,
        "model": model,
        "status": "completed",
        "error": None,
        "output": [item | {"content": content}],
        "tools": [],
        "tool_choice": "auto",
        "parallel_tool_calls": False,
        "usage": {
            "input_tokens": 10,
            "output_tokens": 5,
            "total_tokens": 15,
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        },
    }
    if not body.get("stream"):
        return whole
    events = [
        {"type": "response.created", "response": whole | {"status": "in_progress", "usage": None}},
        {"type": "response.output_text.delta", "delta": text},
        {"type": "response.completed", "response": whole},
    ]
    return [event(one, one["type"]) for one in events]


def messages(body, text, model):
    whole = {
        "id": "m",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [{"type": "text", "text": text}],
        "stop_reason": "end_turn",
        "usage": {"input_tokens": 10, "output_tokens": 5},
    }
    if not body.get("stream"):
        return whole
    start = {"content": [], "stop_reason": None, "usage": {"input_tokens": 10, "output_tokens": 1}}
    events = [
        {"type": "message_start", "message": whole | start},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}},
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "end_turn"},
            "usage": {"output_tokens": 5},
        },
        {"type": "message_stop"},
    ]
    return [event(one, one["type"]) for one in events]


def gemini(path, text, model):
    def piece(part, **more):
        content = {"role": "model", "parts": [{"text": part}]}
        return {"candidates": [{"content": content, **more}], "modelVersion": model}

    usage = {"promptTokenCount": 10, "cachedContentTokenCount": 4, "candidatesTokenCount": 3}
    end = {"usageMetadata": usage | {"thoughtsTokenCount": 2}}
    if "stream" not in path:
        return piece(text, finishReason="STOP") | end
    pieces = [piece(text), piece("", finishReason="STOP") | end]
    return [event(one).replace("\n", "\r\n") for one in pieces] if "alt=sse" in path else pieces


def ollama(body, text, model):
    first = {"model": model, "message": {"role": "assistant", "content": text}, "done": False}
    end = {"done": True, "prompt_eval_count": 10, "eval_count": 5}
    if body.get("stream") is False:
        return first | end
    last = first | end | {"message": {"role": "assistant", "content": ""}}
    return [json.dumps(first) + "\n", json.dumps(last) + "\n"]


@dataclass
class Call:
    """A request, and the reply to it, which a provider's `tamper` may change."""

    number: int
    method: str
    path: str
    headers: dict
    body: bytes
    status: int = 200
    reply_headers: dict = field(default_factory=dict)
    pieces: list = field(default_factory=list)
    #: Before this piece is sent, the connection is cut, or the provider waits for `go_on`.
    cut_at: int | None = None
    stall_at: int | None = None
    #: The seconds before the reply, and after each of its pieces.
    delay: float = 0
    gap: float = 0
    compressed: bool = False
    delivered: bool = False

    @property
    def json(self):
        return json.loads(self.body)


class Provider:
    def __init__(self, tamper=None, text=lambda call: f"answer {call.number}", context=None):
        self.tamper, self.text = tamper or (lambda call: None), text
        self.calls = []
        self.serves = None
        self.in_flight = self.most_in_flight = 0
        self.loop = asyncio.new_event_loop()
        self.released = asyncio.Event()
        start = asyncio.start_server(
            self.serve, "127.0.0.1", 0, backlog=4096, limit=1 << 20, ssl=context
        )
        self.server = self.loop.run_until_complete(start)
        scheme = "https" if context else "http"
        self.url = f"{scheme}://127.0.0.1:{self.server.sockets[0].getsockname()[1]}"
        threading.Thread(target=self.loop.run_forever, daemon=True).start()

    def go_on(self):
        self.loop.call_soon_threadsafe(self.released.set)

    def close(self):
        self.go_on()
        self.loop.call_soon_threadsafe(self.server.close)

    def answer(self, call):
        path = call.path.partition("?")[0]
        body = call.json if call.body.startswith(b"{") else {}
        model = self.serves or body.get("model") or path.split("/")[-1].partition(":")[0]
        model = "claude" if "/invoke" in path else model
        text = self.text(call)
        kind = "text/event-stream"
        if path.endswith("completions"):
            reply = chat(body, text, model)
        elif path.endswith("/responses"):
            reply = responses(body, text, model)
        elif path.endswith(("/messages", "awPredict", "/invoke")):
            reply = messages(body, text, model)
        elif path.endswith("/invoke-with-response-stream"):
            reply, kind = amazon_chunks(messages({"stream": True}, text, model)), AMAZON
        elif "/converse" in path:
            reply, kind = converse(path.endswith("stream"), text), AMAZON
        elif path.endswith("/v2/chat"):
            reply = cohere(body, text)
            if body.get("stream") and "litellm" in call.headers.get("request-source", ""):
                reply = [piece.partition("data: ")[2][:-1] for piece in reply[:-1]]
                kind = "application/stream+json"
        elif path.endswith("/interactions"):
            reply = interaction(body, text, model)
        elif path.lower().endswith("generatecontent"):
            reply = gemini(call.path, text, model)
        elif path.endswith(("/api/chat", "/api/generate")):
            reply, kind = ollama(body, text, model), "application/x-ndjson"
        elif path.endswith("/embeddings"):
            data = [{"object": "embedding", "index": 0, "embedding": [call.number, 0.5]}]
            usage = {"prompt_tokens": 10, "total_tokens": 10}
            reply = {"object": "list", "data": data, "model": model, "usage": usage}
        else:
            reply = {"object": "list", "data": [], "text": text}
        if isinstance(reply, dict) or isinstance(reply[0], dict):
            whole, kind = json.dumps(reply), "application/json"
            reply = [whole[:20], whole[20:]]
        call.pieces = [piece if isinstance(piece, bytes) else piece.encode() for piece in reply]
        call.reply_headers["content-type"] = kind

    async def reply(self, call, writer):
        await asyncio.sleep(call.delay)
        if call.compressed:
            packer = zlib.compressobj(wbits=31)
            pieces = [packer.compress(p) + packer.flush(zlib.Z_SYNC_FLUSH) for p in call.pieces]
            call.pieces = [*pieces[:-1], pieces[-1] + packer.flush()]
            call.reply_headers["content-encoding"] = "gzip"
            assert gzip.decompress(b"".join(call.pieces))
        lines = "".join(f"{name}: {value}\r\n" for name, value in call.reply_headers.items())
        head = f"HTTP/1.1 {call.status} Said\r\ntransfer-encoding: chunked\r\n{lines}\r\n".encode()
        chunks = [b"%x\r\n%s\r\n" % (len(piece), piece) for piece in call.pieces]
        for at, data in enumerate([head, *chunks, b"0\r\n\r\n"]):
            if at == call.stall_at:
                await self.released.wait()
            if at == call.cut_at:
                raise ConnectionError
            writer.write(data)
            await writer.drain()
            if call.gap:
                await asyncio.sleep(call.gap)
        call.delivered = True

    async def serve(self, reader, writer):
        with contextlib.closing(writer), contextlib.suppress(ConnectionError, EOFError):
            while True:
                first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().splitlines()[:-1]
                headers = {n.lower(): v.strip() for n, _, v in (x.partition(":") for x in lines)}
                body = await reader.readexactly(int(headers.get("content-length", 0)))
                call = Call(len(self.calls), *first.split()[:2], headers, body)
                self.calls.append(call)
                self.answer(call)
                self.tamper(call)
                self.in_flight += 1
                self.most_in_flight = max(self.most_in_flight, self.in_flight)
                try:
                    await self.reply(call, writer)
                finally:
                    self.in_flight -= 1
