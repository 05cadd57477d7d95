"""Telling other packages' code from the user's own, and what an import inside a function gives."""

import importlib
import importlib.util
import random
import re
import sys
from types import ModuleType
from typing import Any

from ._names import is_users_module
from ._variables import Import

ABSENT: Any = object()
#: Packages that choose where to send a request by variables of the environment.
SENDERS = re.compile(
    r"(openai|anthropic|google\.genai|litellm|dspy|langchain\w*|llama_index|instructor|agents"
    r"|pydantic_ai|groq|together|mistralai|cohere|ollama|inspect_ai)(\.|$)"
)


def sends_requests(name: str) -> bool:
    return bool(SENDERS.match(name))


def is_library(value: object) -> bool:
    """Whether it is a module, and not one of the user's own."""
    return isinstance(value, ModuleType) and not is_users_module(value)


def library_name_of(value: Any) -> str:
    """The full name of a library's module, or of a function or class in one; else empty."""
    if isinstance(value, ModuleType):
        return value.__name__ if is_library(value) else ""
    if not callable(value):
        return ""
    name = getattr(value, "__name__", None) or getattr(value, "_name", None)
    for module in (sys.modules.get(str(getattr(value, "__module__", ""))), random):
        if module and is_library(module) and vars(module).get(str(name)) is value:
            return f"{module.__name__}.{name}"
    return ""


def imported(source: Import, scope: dict[str, Any]) -> object:
    """What the import binds, as the only item of a tuple. It is ABSENT if the import would fail.

    A package that is not the user's or Python's own may be slow to load, and a hit does not need
    it. For one of those, this gives only its name.
    """
    try:
        name = importlib.util.resolve_name("." * source.level + source.module, scope["__package__"])
        top = name.partition(".")[0]
        if top not in sys.stdlib_module_names and not is_users_package(top):
            return f"{name}.{source.member}" if source.member else name
        module = importlib.import_module(name)
        if source.member is None:
            return (sys.modules[top] if source.binds_package else module,)
        if hasattr(module, source.member):
            return (getattr(module, source.member),)
        return (importlib.import_module(f"{name}.{source.member}"),)
    except (ImportError, KeyError):
        return ABSENT


def is_users_package(name: str) -> bool:
    if name in sys.modules:
        return is_users_module(sys.modules[name])
    spec = importlib.util.find_spec(name)
    if spec is None:
        raise ImportError(name)
    stand_in = ModuleType(name)
    vars(stand_in).update(__file__=spec.origin, __path__=spec.submodule_search_locations)
    return is_users_module(stand_in)
