"""What a function can read without being given it, which may differ while its file does not.

That is the globals of the user's own code that it reaches, and the attributes that this code names.
Unlike an argument, such a value may be a connection or a dataset, so whatever is not small data is
passed over.
"""

import argparse
import dataclasses
import functools
import inspect
import re
import string
from collections.abc import Iterable
from pathlib import PurePath
from types import FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

from ._clients import client_of, is_behind_gateway, is_credential
from ._exact import Describer, is_plain, is_pydantic, outside_variables
from ._names import is_installed, is_users
from ._variables import Access, attributes_of, globals_read

#: Anything larger is taken for a dataset, and going through it at each call would be slow.
MOST_ITEMS = 1000
RECORDS = (argparse.Namespace, SimpleNamespace, string.Template)
ABSENT = object()


class TooLarge(Exception):
    pass


def follow(scope: dict[str, Any], access: Access) -> tuple[list[str], object]:
    """As far as that goes without running any of the user's code."""
    names = [str(access[0][1])]
    value = scope.get(names[0], ABSENT)
    for kind, key in access[1:]:
        is_module = isinstance(value, ModuleType)
        if is_module and is_installed(vars(value).get("__file__") or "<frozen "):
            break
        if kind == "[" and isinstance(value, dict):
            found = dict.get(value, key, ABSENT)
        elif kind == "." and client_of(value) is None:
            found = attribute_of(value, str(key))
        else:
            break
        if found is ABSENT or (kind == "." and not is_module and hasattr(type(found), "__get__")):
            break
        value = found
        names.append(str(key))
    return names, value


class Settings:
    """One search, from the functions and objects that a describer has met."""

    def __init__(self, describer: Describer) -> None:
        self.describer = describer
        self.found: dict[str, Any] = {}
        #: Each with the place where it was first found.
        self.functions: dict[FunctionType, str] = {}
        self.objects: dict[int, tuple[str, object]] = {}
        #: The name of each attribute that was found, by its place.
        self.attributes: dict[str, str] = {}
        self.room = 0
        # The describer has all of their own state already.
        for met in [*describer.met.values()]:
            if isinstance(met, FunctionType):
                self.functions[met] = ""
            else:
                self.reach(met, met.__qualname__)
        self.search()

    def search(self) -> None:
        """Attributes go by name, since the bytecode does not say whose they are."""
        searched, asked = 0, set[tuple[int, str]]()
        named, changed = {"__call__", "__str__"}, set[str]()
        while searched < len(self.functions) or len(asked) < len(named) * len(self.objects):
            for function, place in [*self.functions.items()][searched:]:
                searched += 1
                self.read(function, place)
                its_named, its_changed = attributes_of(function.__code__)
                named |= its_named
                changed |= its_changed
            for place, owner in [*self.objects.values()]:
                for name in sorted(named):
                    if (id(owner), name) in asked:
                        continue
                    asked.add((id(owner), name))
                    self.add_attribute(place, owner, name)
        # What the code changes as it goes, such as a total or the time of the last call.
        for place, name in self.attributes.items():
            if name in changed:
                self.found.pop(place, None)

    def read(self, function: FunctionType, place: str) -> None:
        suffix = f" in {function.__qualname__}" if next(iter(self.functions)) != function else ""
        for access in globals_read(function.__code__):
            names, value = follow(function.__globals__, access)
            where = ".".join(names) + suffix
            if dataclasses.is_dataclass(type(value)) and not self.ignores(names):
                self.reach(value, where)
                for field in dataclasses.fields(value):  # type: ignore[arg-type]
                    self.add_attribute(where, value, field.name)
            else:
                self.add(where, names, value)
        for name, value in outside_variables(function).items() if place else ():
            self.add(f"{name} of {place}", [name], value)

    def ignores(self, names: list[str]) -> bool:
        return any(name in self.describer.ignore for name in names)

    def add_attribute(self, place: str, owner: object, name: str) -> None:
        if (value := attribute_of(owner, name)) is not ABSENT:
            self.attributes[f"{place}.{name}"] = name
            self.add(f"{place}.{name}", [name], value)

    def add(self, place: str, names: list[str], value: object) -> None:
        if self.ignores(names) or is_credential(names[-1], value):
            return
        self.room = MOST_ITEMS
        try:
            described = self.of(value, place)
        except (TooLarge, RecursionError):
            return
        if described is not None:
            # Two functions of one name may each have a variable of one name.
            self.found.setdefault(place, []).append(described)

    def each(self, members: Iterable[tuple[Any, object]], place: str) -> list[Any]:
        return [
            [self.of(key, place), self.of(value, f"{place}[{number}]")]
            for number, (key, value) in enumerate(members)
            if not is_credential(key, value)
        ]

    def of(self, value: Any, place: str) -> Any:
        """None for what is passed over, and for what the search will come to by itself."""
        kind = type(value)
        if is_plain(value) or isinstance(value, (PurePath, re.Pattern)):
            return [self.describer.of(value)]
        if isinstance(value, (dict, list, tuple, set, frozenset)):
            self.room -= len(value) or 1
            if self.room < 0:
                raise TooLarge
            if isinstance(value, (set, frozenset)):
                return self.describer.of({member for member in [*value] if is_plain(member)})
            members = [*value.items()] if isinstance(value, dict) else enumerate([*value])
            return [kind.__name__, self.each(members, place)]
        if isinstance(value, functools.partial):
            return self.of((value.func, value.args, value.keywords), place)
        if isinstance(value, MethodType):
            return self.of((value.__self__, value.__func__), place)
        if (client := client_of(value)) is not None:
            return None if is_behind_gateway(client) else self.describer.of(client)
        if isinstance(value, type):
            self.reach(value, place)
            return self.describer.of(value) if is_pydantic(value) else None
        self.reach(value, place)
        if isinstance(value, RECORDS) or is_pydantic(kind) or dataclasses.is_dataclass(kind):
            return self.of(getattr(value, "__dict__", {}), place)
        if isinstance(value, FunctionType) and value in self.functions:
            return value.__qualname__
        return None

    def reach(self, value: object, place: str) -> None:
        """Keeps for the search whatever is of the user's own code."""
        if isinstance(value, FunctionType) and not is_installed_function(value):
            self.functions.setdefault(value, place)
        elif is_users(value if isinstance(value, type) else type(value)):
            self.objects.setdefault(id(value), (place, value))
        elif (inner := inspect.getattr_static(value, "__wrapped__", value)) is not value:
            self.reach(inner, place)


def is_installed_function(function: FunctionType) -> bool:
    is_ours = function.__globals__.get("__package__") == "runlock"
    return is_ours or is_installed(function.__code__.co_filename)


def attribute_of(owner: object, name: str) -> object:
    """For a method or a property, its function."""
    kinds = owner.__mro__ if isinstance(owner, type) else type(owner).__mro__
    scopes = [getattr(owner, "__dict__", {}), *(vars(kind) for kind in kinds)]
    values = [scope[name] for scope in scopes if name in scope] or [ABSENT]
    # Such a property must look the same before and after it has been worked out.
    value = values[-1] if isinstance(values[-1], functools.cached_property) else values[0]
    if inspect.ismemberdescriptor(value) and not isinstance(owner, type):
        return getattr(owner, name, ABSENT)
    if isinstance(value, (staticmethod, classmethod)):
        return value.__func__
    if isinstance(value, functools.cached_property):
        return value.func
    return value.fget if isinstance(value, property) else value
