"""The stand-in provider's replies as Bedrock, Cohere and Gemini's Interactions give them."""

import base64
import json
import struct
import zlib

AMAZON = "application/vnd.amazon.eventstream"


def amazon_event(kind, payload, message="event"):
    named = {
        ":message-type": message,
        f":{message}-type": kind,
        ":content-type": "application/json",
    }
    headers = b"".join(
        struct.pack(f">B{len(name)}sBH", len(name), name.encode(), 7, len(value)) + value.encode()
        for name, value in named.items()
    )
    body = json.dumps(payload).encode()
    data = struct.pack(">II", 16 + len(headers) + len(body), len(headers))
    data += struct.pack(">I", zlib.crc32(data)) + headers + body
    return data + struct.pack(">I", zlib.crc32(data))


def amazon_chunks(events):
    """From a stream of server-sent events."""
    texts = (event.partition("data: ")[2].strip() for event in events)
    return [amazon_event("chunk", {"bytes": base64.b64encode(t.encode()).decode()}) for t in texts]


def converse(is_streamed, text):
    usage = {"inputTokens": 10, "outputTokens": 5, "totalTokens": 15}
    end = {"usage": usage, "metrics": {"latencyMs": 1}}
    if not is_streamed:
        message = {"role": "assistant", "content": [{"text": text}]}
        return {"output": {"message": message}, "stopReason": "end_turn"} | end
    return [
        amazon_event("messageStart", {"role": "assistant"}),
        amazon_event("contentBlockDelta", {"contentBlockIndex": 0, "delta": {"text": text}}),
        amazon_event("messageStop", {"stopReason": "end_turn"}),
        amazon_event("metadata", end),
    ]


def cohere(body, text):
    usage = {"billed_units": {"input_tokens": 10, "output_tokens": 5}}
    end = {"finish_reason": "COMPLETE", "usage": usage}
    if not body.get("stream"):
        message = {"role": "assistant", "content": [{"type": "text", "text": text}]}
        return {"id": "c", "message": message} | end
    events = [
        {"type": "content-delta", "index": 0, "delta": {"message": {"content": {"text": text}}}},
        {"type": "message-end", "delta": end},
    ]
    lines = [f"event: {one['type']}\ndata: {json.dumps(one)}\n\n" for one in events]
    return [*lines, "data: [DONE]\n\n"]


def interaction(body, text, model):
    usage = {"total_input_tokens": 10, "total_output_tokens": 3, "total_thought_tokens": 2}
    whole = {"id": "i", "model": model, "status": "completed", "usage": usage}
    if not body.get("stream"):
        return whole | {
            "steps": [{"type": "model_output", "content": [{"type": "text", "text": text}]}]
        }
    events = [
        {"event_type": "interaction.created", "interaction": {"id": "i", "status": "in_progress"}},
        {"event_type": "step.delta", "index": 0, "delta": {"type": "text", "text": text}},
        {"event_type": "interaction.completed", "interaction": whole},
    ]
    return [f"event: {one['event_type']}\ndata: {json.dumps(one)}\n\n" for one in events]
