"""The settings that a function reads from globals, which may differ while its file does not."""

import argparse
import dataclasses
import inspect
import re
from collections.abc import Collection
from pathlib import PurePath
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

from ._exact import is_plain, is_pydantic
from ._names import is_installed
from ._variables import Access, globals_read

#: Anything larger is taken for a dataset, and going through it at each call would be slow.
MOST_ITEMS = 1000
CREDENTIAL = re.compile(r"(api_?key|secret|password|\btoken|_token)\W*$", re.IGNORECASE)


def is_small_data(value: object) -> bool:
    items: list[Any] = [value]
    for item in items:
        if (
            isinstance(item, (argparse.Namespace, SimpleNamespace))
            or is_pydantic(type(item))
            or dataclasses.is_dataclass(type(item))
        ):
            item = getattr(item, "__dict__", {})
        if isinstance(item, (dict, list, tuple, set, frozenset)):
            if len(items) + len(item) > MOST_ITEMS:
                return False
            items += item.values() if isinstance(item, dict) else item
        elif not (is_plain(item) or isinstance(item, PurePath)):
            return False
    return True


def follow(scope: dict[str, Any], access: Access) -> tuple[list[str], object]:
    """As far as that goes without running any of the user's code."""
    names = [str(access[0][1])]
    value = scope.get(names[0], follow)  # Any function will do for what is not there.
    for kind, key in access[1:]:
        if isinstance(value, ModuleType) and is_installed(
            vars(value).get("__file__") or "<frozen "
        ):
            break
        if kind == "[" and isinstance(value, dict) and key in value:
            value = dict.get(value, key)
        elif kind == "." and not hasattr(
            found := inspect.getattr_static(value, str(key), follow), "__get__"
        ):
            value = found
        elif kind == "." and isinstance(value, ModuleType):
            value = found
        else:
            break
        names.append(str(key))
    return names, value


def settings_of(function: FunctionType, ignore: Collection[str]) -> dict[str, object]:
    """Those that it reads itself, and through the user's own functions that it names."""
    settings: dict[str, object] = {}
    reached = [function]
    for number, one in enumerate(reached):
        for access in globals_read(one.__code__):
            names, value = follow(one.__globals__, access)
            if any(name in ignore for name in names) or CREDENTIAL.search(names[-1]):
                continue
            if isinstance(value, FunctionType):
                inner = inspect.unwrap(value)
                if (
                    isinstance(inner, FunctionType)
                    and inner not in reached
                    and not is_installed(inner.__code__.co_filename)
                ):
                    reached.append(inner)
            elif is_small_data(value):
                settings[".".join(names) + (f" in {one.__qualname__}" if number else "")] = value
    return dict(sorted(settings.items()))
