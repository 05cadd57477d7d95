"""The SDKs' clients, and the names under which credentials are kept."""

import re
from typing import Any

SDKS = ("openai", "anthropic")
CREDENTIAL = re.compile(r"(api.?key|(access|secret).key|(api|auth|access|hf).token)$", re.I)
#: A name that is also that of ordinary data, such as `answer_key` or `stop_token`.
MAYBE_CREDENTIAL = re.compile(r"(key|secret|password|token|authorization)$", re.I)
#: The headers that say who is asking, and with which SDK.
ABOUT_THE_CALLER = re.compile(
    r"x-stainless-|user-agent$|authorization$|.*api-key$|openai-(organization|project)$", re.I
)


def is_credential(name: object, value: object) -> bool:
    return type(name) is str and type(value) is str and bool(CREDENTIAL.search(name))


def may_be_credential(name: object, value: object) -> bool:
    return type(name) is str and type(value) is str and bool(MAYBE_CREDENTIAL.search(name))


def client_of(value: object) -> Any:
    """The client that it is, or is a part of, as `client.chat` is. None for anything else."""
    if not any(base.__module__.partition(".")[0] in SDKS for base in type(value).__mro__):
        return None
    client = getattr(value, "_client", None) if not hasattr(value, "base_url") else value
    return client if hasattr(client, "default_query") else None


def is_behind_gateway(client: Any) -> bool:
    """Its address is then another in each run."""
    return bool(re.match(r"http://[\d.]+:\d+/[0-9a-f]{32}[./]", str(client.base_url)))


def options_of(client: Any) -> str:
    """What it sends with every call. That may hold a secret."""
    headers = client.default_headers.items()
    sent = sorted(
        (n.lower(), v) for n, v in headers if type(v) is str and not ABOUT_THE_CALLER.match(n)
    )
    return repr([str(client.base_url), client.default_query, sent])
