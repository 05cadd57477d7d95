"""All that a function can read without being given it.

That is the user's own code that it reaches, and the whole of every global that this code names.
Keys rest on how small values are spelt here, and on what is left unsaid, so neither can change.
"""

import argparse
import dataclasses
import enum
import functools
import marshal
import os
import re
import string
import sys
from collections.abc import Iterable
from pathlib import PurePath
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

from ._clients import client_of, is_credential, upstreams_in_environment
from ._exact import Describer, Unkeyable, digest, is_plain, is_pydantic, outside_variables
from ._libraries import ABSENT, imported, is_library, library_name_of, sends_requests
from ._names import code_within, is_installed, is_users
from ._variables import GLOBAL_LOADS, Use, imports_in, uses_in

#: Up to this many items, a container is spelt out. A larger one is digested in one go.
SPELT_OUT = 1000
#: Each call goes through every global, so one that is larger is refused.
MOST_BYTES, MOST_OBJECTS = 16 << 20, 100_000
RECORDS = (argparse.Namespace, SimpleNamespace, string.Template)
#: Each of these can reach a variable or a module that the code does not name.
BY_NAME = ("globals", "eval", "exec", "__import__", "import_module", "input")
#: Names that suggest reading a file.
READING = re.compile(
    r"open$|read|load(?!s$)|from_(file|pretrained|path)|get_template|.?glob$|.*dir$"
)


class NotSmall(Exception):
    pass


@functools.lru_cache(maxsize=4096)
def seems_to_read_files(code: CodeType) -> bool:
    return any(READING.match(name) for part in code_within(code) for name in part.co_names)


class Reach:
    """One search, from the functions, classes and modules that a describer has met."""

    def __init__(self, describer: Describer) -> None:
        self.describer = describer
        #: By its place, such as "config.MODEL in helper", what has been found there.
        self.found: dict[str, list[Any]] = {}
        #: What cannot be keyed: variables of the environment, and all the rest.
        self.variables: list[Unkeyable] = []
        self.unkeyable: list[Unkeyable] = []
        self.names_environment = self.may_read_files = False
        #: Each with the place where it was first found; empty if the describer has its closure.
        self.functions: dict[FunctionType, str] = {}
        self.room = 0
        self.search()

    def search(self) -> None:
        met, searched = 0, 0
        while met < len(self.describer.met) or searched < len(self.functions):
            for thing, whole in [*self.describer.met.values()][met:]:
                met += 1
                if isinstance(thing, FunctionType):
                    self.functions.setdefault(thing, "")
                elif isinstance(thing, type):
                    self.read_class(thing, whole)
                else:
                    self.read_module(thing)
            for function, place in [*self.functions.items()][searched:]:
                searched += 1
                self.read_function(function, place)
        if any(map(sends_requests, self.describer.packages)):
            self.found["the upstreams"] = upstreams_in_environment()
        if self.may_read_files:
            # An answer that an earlier release stored may rest on a file that no key holds.
            self.found["files that it reads"] = ["watched"]

    def read_function(self, function: FunctionType, place: str) -> None:
        code = function.__code__
        suffix = f" in {function.__qualname__}" if next(iter(self.functions)) != function else ""
        self.may_read_files |= seems_to_read_files(code)
        spelt = set()
        for use in uses_in(code, GLOBAL_LOADS):
            value = function.__globals__.get(use.name, ABSENT)
            if value is ABSENT and use.name in BY_NAME:
                self.refuse(use.name, use.name + suffix, "can reach what the code does not name")
            elif value is not ABSENT and not use.only_writes(value):
                is_new = (use.name, use.path) not in spelt
                spelt.add((use.name, use.path))
                self.follow(use, value, suffix, is_new)
        for name, source in imports_in(code):
            for use in uses_in(code, ("LOAD_FAST", "LOAD_DEREF")):
                if use.name == name and name not in self.describer.ignore:
                    self.follow_import(use, imported(source, function.__globals__), suffix)
        outside = outside_variables(function)
        for use in uses_in(code, ("LOAD_FAST", "LOAD_DEREF")) if outside else ():
            if is_library(outside.get(use.name)):
                self.follow(use, outside[use.name], suffix)
        for name, value in outside.items() if place else ():
            if not is_library(value):
                self.add(f"{name} of {place}", [name], value)
        for name, value in vars(function).items():
            if not name.startswith("__"):
                self.add(f"{function.__qualname__}.{name}", [name], value)

    def follow_import(self, use: Use, value: Any, suffix: str) -> None:
        if isinstance(value, str):  # The name of a package that is left for the function to load.
            self.describer.packages.add(value)
        elif value is not ABSENT:
            self.follow(use, value[0], suffix)

    def follow(self, use: Use, value: Any, suffix: str, is_new: bool = True) -> None:
        """A module's attribute is a global of that module. Any other value counts whole."""
        names, path, owner = [use.name], [*use.path], None
        if use.name in self.describer.ignore:
            return
        if (name := library_name_of(value)) and name.rpartition(".")[2] != use.name:
            self.found[f"the name {use.name}{suffix}"] = [name]
        while isinstance(value, ModuleType) and path and path[0][0] == ".":
            if (member := getattr(value, str(path[0][1]), ABSENT)) is ABSENT:
                break
            owner, value = value, member
            names.append(str(path.pop(0)[1]))
        place = ".".join(names) + suffix
        if self.ignores(names):
            return
        if value is os.environ or value is os.getenv:
            self.read_variable(place, path, use.called_with)
        elif value is sys.argv or value is argparse or value is argparse.ArgumentParser:
            self.found["sys.argv"] = [self.describer.of(sys.argv[1:])]
        elif is_library(value) and value in (os, sys) or value is sys.modules:
            self.refuse(names[-1], place, "can reach what the code does not name")
        elif (name := library_name_of(value)) or is_library(owner):
            self.read_library(
                place, names, name or f"{owner and owner.__name__}.{names[-1]}", value
            )
        elif is_new:
            self.add(place, names, value)

    def read_variable(self, place: str, path: list[Any], called_with: str | None) -> None:
        self.names_environment = True
        name = path[0][1] if path and path[0][0] == "[" else None
        if path in ([], [(".", "get")]):
            name = called_with
        if not isinstance(name, str):
            self.variables.append(Unkeyable("is read under a name that is not spelt out", place))
        elif name not in self.describer.ignore and not is_credential(name, ""):
            self.found[f"${name}"] = [self.describer.of(os.environ.get(name))]

    def read_library(self, place: str, names: list[str], name: str, value: object) -> None:
        """Another package's code is not in the key, and its settings are."""
        package, _, _ = name.partition(".")
        is_standard = package in sys.stdlib_module_names
        if name.rpartition(".")[2] in BY_NAME and package in ("builtins", "importlib"):
            self.refuse(names[-1], place, "can reach what the code does not name")
        elif isinstance(value, type) and issubclass(value, BaseException) or names[-1].isupper():
            return
        elif callable(value) or isinstance(value, ModuleType) or package == "openai":
            self.describer.packages.add(name)
        elif not is_standard or name == "sys.stdin":
            self.add(place, names, value)

    def read_class(self, kind: Any, whole: bool) -> None:
        """Unless `whole`, only its instances were met, and those hold their own fields."""
        fields = {} if whole else getattr(kind, "__dataclass_fields__", {})
        for base in filter(is_users, kind.__bases__):
            self.add(f"a base of {kind.__qualname__}", [], base)
        for name, member in [*vars(kind).items()]:
            if name not in fields and name not in self.describer.ignore:
                self.read_member(kind, name, member)
        declared = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
        for field in (
            (kind.model_fields.values() if is_pydantic(kind) else declared) if whole else ()
        ):
            if isinstance(field.default_factory, FunctionType):
                self.add(f"a default of {kind.__qualname__}", [], field.default_factory)

    def read_member(self, kind: type, name: str, member: object) -> None:
        place = f"{kind.__qualname__}.{name}"
        if functions := [f for f in functions_of(member) if not is_generated(f)]:
            for function in functions:
                if function.__qualname__ == place and self.describer.names.pins(function):
                    self.functions.setdefault(function, place)
                else:
                    self.add(place, [name], function)
        elif not (functions_of(member) or is_bookkeeping(kind, name, member)):
            self.add(place, [name], member)

    def read_module(self, module: ModuleType) -> None:
        """For one that is used other than by its attributes, any of which may then be read."""
        for name, value in [*vars(module).items()]:
            if not name.startswith("__") and not library_name_of(value):
                self.add(f"{module.__name__}.{name}", [name], value)

    def ignores(self, names: list[str]) -> bool:
        return any(name in self.describer.ignore for name in names)

    def refuse(self, name: str, place: str, why: str) -> None:
        if name not in self.describer.ignore:
            self.unkeyable.append(Unkeyable(why, place))

    def add(self, place: str, names: list[str], value: object) -> None:
        if self.ignores(names) or (names and is_credential(names[-1], value)):
            return
        try:
            described = self.of_global(place, names, value)
        except Unkeyable as error:
            self.unkeyable.append(error)
        else:
            if described is not None:
                # Two functions of one name may each have a variable of one name.
                self.found.setdefault(place, []).append(described)

    def of_global(self, place: str, names: list[str], value: Any) -> Any:
        """None for what has no say in an answer, and for what its name and the lock stand for."""
        inner = vars(value).get("__runlock__") if isinstance(value, FunctionType) else None
        code = inner.function if inner and inner.is_plain else value
        if isinstance(code, (FunctionType, type)) and not is_pydantic(value):
            if self.describer.names.is_known_as(code, names[-1] if names else ""):
                if isinstance(code, type):
                    return self.describer.meet(code, whole=True)
                self.functions.setdefault(code, place)
                return None if inner else code.__qualname__
        try:
            self.room = SPELT_OUT
            return self.of_small(value)
        except (NotSmall, RecursionError):
            pass
        if type(value) in (list, tuple, dict, set, frozenset) and (whole := marshalled(value)):
            if len(whole) > MOST_BYTES:
                raise Unkeyable(f"is over the limit of {MOST_BYTES >> 20} MiB for a global", place)
            return ["data", digest(whole)]
        described = self.describer.within(MOST_OBJECTS, place, value)
        return None if described[0] == "machinery" else ["whole", described]

    def of_small(self, value: Any) -> Any:
        kind = type(value)
        if is_plain(value) or isinstance(value, (PurePath, re.Pattern)):
            return [self.describer.of(value)]
        if client_of(value) is not None or (isinstance(value, type) and is_pydantic(value)):
            return self.describer.of(value)
        if kind in RECORDS:
            return self.of_small(vars(value))
        if kind not in (dict, list, tuple, set, frozenset):
            raise NotSmall
        self.room -= len(value) or 1
        if self.room < 0 or (kind in (set, frozenset) and not all(map(is_plain, [*value]))):
            raise NotSmall
        if kind in (set, frozenset):
            return self.describer.of(set(value))
        members: Iterable[Any] = [*value.items()] if kind is dict else enumerate([*value])
        kept = [(k, v) for k, v in members if not is_credential(k, v) and not self.ignores([k])]
        return [kind.__name__, [[self.of_small(k), self.of_small(v)] for k, v in kept]]


def marshalled(value: Any) -> bytes:
    """Empty unless it is plain data. Only version 2 of marshal gives the same bytes each time."""
    try:
        return marshal.dumps(value, 2)
    except ValueError:
        return b""


def functions_of(member: object) -> list[FunctionType]:
    """The code behind a member of a class."""
    if isinstance(member, property):
        parts: list[object] = [member.fget, member.fset]
    elif isinstance(member, (staticmethod, classmethod)):
        parts = [member.__func__]
    else:
        parts = [member.func if isinstance(member, functools.cached_property) else member]
    return [part for part in parts if isinstance(part, FunctionType)]


def is_generated(function: FunctionType) -> bool:
    """Such as a dataclass's __init__, or what a library's base class has put there."""
    code = function.__code__
    if inner := vars(function).get("__wrapped__"):
        return isinstance(inner, FunctionType) and is_generated(inner)
    is_made = "__create_fn__" in code.co_qualname or "_tuple_new" in function.__globals__
    return is_made or is_installed(code.co_filename) or "<attrs generated" in code.co_filename


def is_bookkeeping(kind: type, name: str, member: object) -> bool:
    """What Python or a library keeps in a class, and the descriptors of its instances' fields."""
    if name.startswith("_") and (name.endswith("_") or name in ("_abc_impl", "_is_protocol")):
        return True
    if issubclass(kind, enum.Enum):
        return isinstance(member, kind) or type(member).__module__ == "enum"
    is_field = type(member).__name__ in ("member_descriptor", "getset_descriptor", "_tuplegetter")
    is_declaration = name == "_fields" or (name == "_field_defaults" and not member)
    return is_field or is_declaration or (name == "model_config" and is_pydantic(kind))
