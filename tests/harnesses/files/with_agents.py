"""An agent with a search tool and a session id in its prompt, in one of two frameworks."""

import json
import os
import sys
import urllib.parse
import urllib.request
import uuid

INSTRUCTIONS = f"You are a research assistant. Your session is {uuid.uuid4()}."


def search(query: str) -> str:
    """Searches the web."""
    url = f"{os.environ['SEARCH_BASE_URL']}/find?{urllib.parse.urlencode({'q': query})}"
    with urllib.request.urlopen(url) as reply:
        return reply.read().decode()


if sys.argv[1] == "openai-agents":
    import agents

    agents.set_tracing_disabled(True)
    agents.set_default_openai_api("chat_completions")
    tools = [agents.function_tool(search)]
    agent = agents.Agent("researcher", instructions=INSTRUCTIONS, model="gpt-4o-mini", tools=tools)
    answers = [agents.Runner.run_sync(agent, f"Topic {n}?").final_output for n in range(10)]
else:
    import pydantic_ai

    agent = pydantic_ai.Agent("openai-chat:gpt-4o-mini", instructions=INSTRUCTIONS, tools=[search])
    answers = [agent.run_sync(f"Topic {n}?").output for n in range(10)]
print(json.dumps(answers))
