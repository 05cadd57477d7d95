"""The SDKs' clients, and the names under which credentials are kept."""

import os
import re
import sys
from typing import Any

SDKS = ("openai", "anthropic", "groq", "together", "cerebras")
# These two decide what a key holds, so they cannot follow the definition of a secret as it changes.
CREDENTIAL = re.compile(r"(api.?key|(access|secret).key|(api|auth|access|hf).token)$", re.I)
#: A name that is also that of ordinary data, such as `answer_key` or `stop_token`.
MAYBE_CREDENTIAL = re.compile(r"(key|secret|password|token|authorization)$", re.I)
#: The headers that say who is asking, and with which SDK.
ABOUT_THE_CALLER = re.compile(
    r"x-stainless-|x-goog-api-client$|user-agent$|authorization$|.*api-key$"
    r"|openai-(organization|project)$",
    re.I,
)


GATEWAY_URL = re.compile(r"(http://[\d.]+:\d+/[0-9a-f]{32})[^/]*/([^/]+)(.*)", re.S)
UPSTREAM_VARIABLE = re.compile(r"\w+_(BASE_URL|API_BASE|API_HOST|OPENAI_ENDPOINT)$|OLLAMA_HOST$")

#: By the address of each gateway that this process has begun or joined: its upstreams' identities.
gateways: dict[str, dict[str, str]] = {}


def is_credential(name: object, value: object) -> bool:
    return type(name) is str and type(value) is str and bool(CREDENTIAL.search(name))


def may_be_credential(name: object, value: object) -> bool:
    return type(name) is str and type(value) is str and bool(MAYBE_CREDENTIAL.search(name))


def client_of(value: object) -> Any:
    """The client that it is, or is a part of, as `client.chat` is. None for anything else."""
    if type(value).__module__ in ("google.genai.client", "google.genai.models"):
        return getattr(value, "_api_client", None)
    if not any(base.__module__.partition(".")[0] in SDKS for base in type(value).__mro__):
        return None
    client = getattr(value, "_client", None) if not hasattr(value, "base_url") else value
    return client if hasattr(client, "default_query") else None


def upstreams_in(variable: str) -> dict[str, str]:
    """Reads the value of RUNLOCK_UPSTREAMS."""
    return dict(pair.partition("=")[::2] for pair in variable.split())


def past_gateway(url: str) -> str:
    """A gateway's address is another in each run, so the upstream behind it takes its place."""
    if not (match := GATEWAY_URL.match(url)):
        return url
    known = gateways.get(match[1], {})
    if not known and os.environ.get("RUNLOCK_GATEWAY", "").startswith(match[1]):
        known = upstreams_in(os.environ.get("RUNLOCK_UPSTREAMS", ""))
    return f"upstream {known[match[2]]}{match[3]}" if match[2] in known else url


def upstreams_in_environment() -> list[Any]:
    """Where a client goes that is made during a call, or that a package keeps to itself."""
    urls = {name: url for name, url in os.environ.items() if UPSTREAM_VARIABLE.match(name)}
    for package, name in (("openai", "base_url"), ("litellm", "api_base")):
        if url := vars(sys.modules.get(package, sys)).get(name):
            urls[package] = str(url)
    return sorted([name, past_gateway(url)] for name, url in urls.items() if url)


def options_of(client: Any) -> str:
    """What it sends with every call. That may hold a secret."""
    if google := getattr(client, "_http_options", None):
        url, headers = google.base_url, google.headers or {}
        query = [google.api_version, google.extra_body, client.project, client.location]
    else:
        url, headers, query = client.base_url, client.default_headers, client.default_query
    sent = sorted(
        (name.lower(), value)
        for name, value in headers.items()
        if type(value) is str and not ABOUT_THE_CALLER.match(name)
    )
    return repr([past_gateway(str(url)), query, sent])
