"""with_sdks.py NAME: asks one provider through its own SDK, plainly and then for a stream."""

import sys

MESSAGES = [{"role": "user", "content": "The capital of Peru is"}]


def with_anthropic(client, model):
    asked = {"model": model, "messages": MESSAGES, "max_tokens": 9}
    yield client.messages.create(**asked).content[0].text
    with client.messages.stream(**asked) as stream:
        yield "".join(stream.text_stream)


def with_chat(create, model):
    yield create(model=model, messages=MESSAGES).choices[0].message.content
    chunks = create(model=model, messages=MESSAGES, stream=True)
    yield "".join(chunk.choices[0].delta.content or "" for chunk in chunks if chunk.choices)


def vertex_gemini():
    from google import genai
    from google.oauth2.credentials import Credentials

    client = genai.Client(credentials=Credentials("token"))
    asked = {"model": "gemini-2.5-flash", "contents": "The capital of Peru is"}
    yield client.models.generate_content(**asked).text
    yield "".join(piece.text for piece in client.models.generate_content_stream(**asked))


def interactions():
    from google import genai

    client = genai.Client(vertexai=False)
    asked = {"model": "gemini-2.5-flash", "input": "The capital of Peru is"}
    yield client.interactions.create(**asked).output_text
    events = client.interactions.create(**asked, stream=True)
    yield "".join(event.delta.text for event in events if event.event_type == "step.delta")


def vertex_anthropic():
    from anthropic import AnthropicVertex

    client = AnthropicVertex(region="us-east5", project_id="project", access_token="token")
    return with_anthropic(client, "claude-haiku-4-5@20251001")


def bedrock_anthropic():
    from anthropic import AnthropicBedrock

    return with_anthropic(AnthropicBedrock(), "us.anthropic.claude-haiku-4-5-20251001-v1:0")


def bedrock_converse():
    import boto3

    client = boto3.client("bedrock-runtime")
    messages = [{"role": "user", "content": [{"text": "The capital of Peru is"}]}]
    asked = {"modelId": "amazon.nova-lite-v1:0", "messages": messages}
    yield client.converse(**asked)["output"]["message"]["content"][0]["text"]
    events = [
        event for event in client.converse_stream(**asked)["stream"] if "contentBlockDelta" in event
    ]
    yield "".join(event["contentBlockDelta"]["delta"]["text"] for event in events)


def foundry():
    from anthropic import AnthropicFoundry

    return with_anthropic(AnthropicFoundry(), "claude-haiku-4-5")


def groq():
    from groq import Groq

    return with_chat(Groq().chat.completions.create, "openai/gpt-oss-20b")


def together():
    from together import Together

    return with_chat(Together().chat.completions.create, "openai/gpt-oss-120b")


def fireworks():
    from fireworks import Fireworks

    return with_chat(Fireworks().chat.completions.create, "accounts/fireworks/models/deepseek-v3")


def cohere():
    from cohere import ClientV2

    asked = {"model": "command-a-03-2025", "messages": MESSAGES}
    yield ClientV2().chat(**asked).message.content[0].text
    events = [event for event in ClientV2().chat_stream(**asked) if event.type == "content-delta"]
    yield "".join(event.delta.message.content.text for event in events)


def litellm(model):
    from litellm import completion

    return with_chat(completion, model)


def agents():
    from agents import Agent, Runner

    for _ in range(2):
        yield Runner.run_sync(
            Agent(name="a", model="gpt-4o-mini"), "The capital of Peru is"
        ).final_output


print(*globals()[sys.argv[1]](*sys.argv[2:]), sep="\n")
