"""Python objects as JSON data, such that two that can behave differently never look alike.

Text, whole numbers, booleans and None stand for themselves. Everything else is a list that starts
with the name of its kind. Keys rest on this form, so it can never change.
"""

import collections
import copyreg
import enum
import functools
import hashlib
import io
import json
import os
import re
import sys
import threading
import types
import weakref
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any

from ._clients import client_of, is_credential, may_be_credential, options_of, past_gateway
from ._names import Names, is_installed, is_users, is_users_module
from ._variables import GLOBAL_LOADS, uses_in

#: Packages whose objects pace or watch a call, and have no say in its answer.
MACHINERY = (
    "_thread",
    "aiolimiter",
    "anyio",
    "asyncio",
    "concurrent",
    "logging",
    "loguru",
    "multiprocessing",
    "queue",
    "rich",
    "runlock",
    "structlog",
    "threading",
    "tqdm",
)
#: The classes of those packages that hold data.
HOLDERS = re.compile(r"Future|Task|.*Proxy|Synchronized.*")
#: Types whose repr() says all there is to say.
BY_REPR = {
    "builtins.complex",
    "builtins.ellipsis",
    "builtins.range",
    "builtins.slice",
    "datetime.date",
    "datetime.datetime",
    "datetime.time",
    "datetime.timedelta",
    "decimal.Decimal",
    "fractions.Fraction",
    "uuid.UUID",
}
PLAIN = (str, int, float, bool, bytes, type(None), enum.Enum)
DEEPEST = 60

schemas: weakref.WeakKeyDictionary[type, str] = weakref.WeakKeyDictionary()


class Unkeyable(TypeError):
    """What is wrong with a value, and where that value is."""

    def __init__(self, what: str, place: str = "") -> None:
        super().__init__(what, place)
        self.what, self.place = what, place

    def __str__(self) -> str:
        return f"{self.place[:200]} {self.what}"


class TooLarge(Exception):
    pass


def is_plain(value: object) -> bool:
    return isinstance(value, PLAIN) or (type(value) is tuple and all(map(is_plain, value)))


def is_plain_collection(value: Any) -> bool:
    parts = [*value, *value.values()] if type(value) is dict else value
    return type(value) in (dict, list) and all(is_plain(p) or is_plain_collection(p) for p in parts)


def is_pydantic(kind: type) -> bool:
    return hasattr(kind, "__pydantic_validator__") and hasattr(kind, "model_json_schema")


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


class Describer:
    """One pass over a payload. Variables, arguments and attributes in `ignore` are left out."""

    def __init__(self, names: Names, ignore: Collection[str] = ()) -> None:
        self.names, self.ignore = names, set(ignore)
        self.path: list[int] = []
        #: The user's own functions, classes and modules among all that it has described. Each comes
        #: with whether it was met itself, and not only through an instance.
        self.met: dict[tuple[int, bool], tuple[Any, bool]] = {}
        #: The modules of the other packages' objects that it has met.
        self.packages: set[str] = set()
        #: The decorated functions that it has met and left undescribed, since they have their own
        #: `ignore` or `depends_on`.
        self.cached: list[Any] = []
        #: What clears the memo of each function that has one.
        self.memos: list[Callable[[], None]] = []
        #: What belongs in the key besides the descriptions, by its place.
        self.besides: dict[str, list[Any]] = {}
        #: Whether to add the content of each file that a value names, and those that were added.
        self.keys_files = False
        self.files: set[str] = set()
        #: Once this is a list, what cannot be keyed is gathered in it instead of being raised.
        self.unkeyable: list[Unkeyable] | None = None
        self.places: list[str] = []
        self.room = float("inf")

    def meet(self, thing: object, whole: bool) -> None:
        self.met.setdefault((id(thing), whole), (thing, whole))

    def at(self, place: str, value: object) -> Any:
        self.places.append(place)
        try:
            return self.of(value)
        finally:
            self.places.pop()

    def within(self, room: int, place: str, value: object) -> Any:
        """As at(), for a value of at most so many objects."""
        self.room = room
        try:
            return self.at(place, value)
        except TooLarge:
            raise Unkeyable(f"is over the limit of {room:,} objects for a global", place) from None
        finally:
            self.room = float("inf")

    def refuse(self, what: str) -> list[Any]:
        error = Unkeyable(what, "".join(self.places))
        if self.unkeyable is None:
            raise error
        self.unkeyable.append(error)
        return ["unkeyable"]

    def add_file(self, name: str) -> None:
        if os.path.isfile(name) and not self.names.pins_path(self.names.path_in_root(name) or ""):
            with open(name, "rb") as file:
                content = hashlib.file_digest(file, "sha256").hexdigest()
            self.besides[f"the file {name!r}"] = [content]
            self.files.add(os.path.realpath(name))

    def named(self, members: Iterable[tuple[str, object]], prefix: str = ".") -> list[Any]:
        return [
            [name, self.under(name, prefix + name, value)]
            for name, value in members
            if name not in self.ignore and not is_credential(name, value)
        ]

    def under(self, name: object, place: str, value: Any) -> Any:
        """A payload can be stored, so it has only the digest of what may be a secret."""
        if may_be_credential(name, value):
            return ["hidden", digest(value.encode("utf-8", "surrogatepass"))]
        return self.at(place, value)

    def of(self, value: Any) -> Any:
        kind = type(value)
        self.room -= 1
        if self.room < 0:
            raise TooLarge
        if kind is str:
            if self.keys_files and len(value) < 1024 and "\n" not in value:
                self.add_file(value)
            if value.startswith("http://"):
                value = past_gateway(value)
            return value if value.isascii() else self.of_text(value)
        if value is None or kind is bool or kind is int:
            return value
        if kind is float:
            return ["float", repr(value)]
        if id(value) in self.path:
            return ["again", self.path.index(id(value))]
        if len(self.path) == DEEPEST:
            return self.refuse(f"is nested past the limit of {DEEPEST}")
        self.path.append(id(value))
        try:
            return self.of_builtin(value, kind) or self.of_code(value) or self.of_object(value)
        finally:
            self.path.pop()

    @staticmethod
    def of_text(text: str) -> Any:
        try:
            text.encode()
        except UnicodeEncodeError:
            return ["text", text.encode("utf-8", "surrogatepass").hex()]
        return text

    def of_builtin(self, value: Any, kind: type) -> list[Any] | None:
        if kind is dict or kind is types.MappingProxyType:
            items = [*value.items()]  # Another thread may be changing it.
            return ["dict", *([self.of(k), self.under(k, f"[{k!r}]", v)] for k, v in items)]
        if kind is list or kind is tuple or kind is collections.deque:
            return [kind.__name__, *map(self.of, value)]
        if kind is set or kind is frozenset:
            return [kind.__name__, *sorted(map(self.of, value), key=json.dumps)]
        if kind is bytes or kind is bytearray:
            return [kind.__name__, digest(value)]
        if f"{kind.__module__}.{kind.__name__}" in BY_REPR:
            return ["repr", repr(value)]
        return None

    def of_code(self, value: Any) -> list[Any] | None:
        if isinstance(value, types.FunctionType):
            return self.of_function(value)
        if isinstance(value, types.MethodType):
            return ["method", self.of(value.__func__), self.at("self", value.__self__)]
        if isinstance(value, types.BuiltinFunctionType):
            return ["builtin", value.__qualname__, self.of(value.__self__)]
        if isinstance(value, functools.partial):
            keywords = self.named(value.keywords.items(), " ")
            return ["partial", self.of(value.func), self.of(value.args), keywords]
        if isinstance(value, types.ModuleType):
            if is_users_module(value):
                self.meet(value, whole=True)
            else:
                self.packages.add(value.__name__)
            return ["module", self.names.of_module(value.__name__, vars(value).get("__file__"))]
        if isinstance(value, type):
            return self.of_class(value)
        if type(value).__module__ in ("typing", "types") and hasattr(value, "__args__"):
            return ["generic", repr(getattr(value, "__origin__", "")), self.of(value.__args__)]
        return None

    def of_function(self, function: types.FunctionType) -> list[Any]:
        code = function.__code__
        if function.__globals__.get("__name__") == "runlock._decorator":
            cached = vars(function)["__runlock__"]
            if cached.is_plain:
                return ["cached", self.of(cached.function)]
            self.cached.append(cached)
            return ["cached", cached.name]
        if is_installed(code.co_filename) and hasattr(function, "__wrapped__"):
            # A library's decorator, such as one that retries, keeps statistics beside its settings.
            held = closed_over(function).items()
            settings = self.named((n, v) for n, v in held if is_plain(v))
            if options := self.named((n, v) for n, v in held if is_plain_collection(v) and v):
                self.besides.setdefault(f"the options of {code.co_qualname}", []).append(options)
            return ["wrapper", code.co_qualname, settings, self.of(function.__wrapped__)]
        if is_installed(code.co_filename):
            self.packages.add(function.__module__ or "")
        else:
            self.meet(function, whole=True)
        outside = outside_variables(function)
        if code.co_name == "<lambda>":
            outside |= plain_globals(function)
        return ["function", self.names.of_function(function), self.named(outside.items(), " -> ")]

    def of_class(self, kind: Any) -> list[Any]:
        described: list[Any] = ["class", self.names.of_class(kind)]
        if is_users(kind):
            self.meet(kind, whole=True)
        if is_pydantic(kind):
            # An SDK sends the schema, with its descriptions and its order.
            if kind not in schemas:
                schemas[kind] = digest(json.dumps(kind.model_json_schema()).encode())
            return [*described, schemas[kind]]
        if issubclass(kind, enum.Enum):
            return [*described, self.named((m.name, m.value) for m in kind)]
        fields = getattr(kind, "__annotations__", None) or getattr(kind, "_fields", None)
        return [*described, repr(fields), self.made_with(kind)]

    def made_with(self, kind: type) -> list[Any]:
        """What tells apart the classes that one function makes."""
        if "<locals>" not in kind.__qualname__:
            return []
        return self.named(
            (name, member)
            for name, member in vars(kind).items()
            if not name.startswith("_") or name == "__call__"
            if is_plain(member) or isinstance(member, (types.FunctionType, dict, list))
        )

    def of_object(self, value: Any) -> list[Any]:
        kind = type(value)
        name = self.names.of_class(kind)
        packages = {base.__module__.partition(".")[0] for base in kind.__mro__}
        if is_users(kind):
            self.meet(kind, whole=False)
        if isinstance(value, enum.Enum):
            return ["member", name, value.name, self.of(value.value)]
        if "pathlib" in packages:
            if self.keys_files:
                self.add_file(str(value))
            return ["path", str(value)]
        if value is os.environ:
            return self.refuse("is the whole environment")
        if isinstance(value, threading.local):
            return ["object", name, self.named(vars(value).items())]
        if kind.__module__.partition(".")[0] in MACHINERY and not HOLDERS.fullmatch(kind.__name__):
            return ["machinery", kind.__name__]
        if isinstance(value, io.IOBase) and "r" not in getattr(value, "mode", "r"):
            return ["machinery", "file"]
        if (client := client_of(value)) is not None:
            # Its key must not be in a payload, and its connections differ from call to call.
            return ["client", name, digest(options_of(client).encode())]
        if callable(value) or hasattr(value, "invoke"):
            self.packages.add(kind.__module__)
        if "numpy" in packages and hasattr(value, "tobytes") and not value.dtype.hasobject:
            self.room -= value.nbytes // 160
            return ["array", name, str(value.dtype), [*value.shape], digest(value.tobytes())]
        if is_pydantic(kind):
            extra, private = value.__pydantic_extra__, value.__pydantic_private__
            members = vars(value) | (extra or {}) | (private or {})
            return ["model", name, self.named(members.items()), sorted(value.model_fields_set)]
        home = getattr(sys.modules.get(kind.__module__), "__file__", "")
        if is_installed(home) and "__wrapped__" in getattr(value, "__dict__", ()):
            if hasattr(value, "cache_clear"):
                self.memos.append(value.cache_clear)
            return ["wrapper", name, [], self.of(value.__wrapped__)]
        return ["object", name, self.made_with(kind), *self.state_of(value)]

    def state_of(self, value: Any) -> list[Any]:
        """All that a copy of it would be made from. Nothing is pickled."""
        if isinstance(value, (set, frozenset)):
            return [self.of(frozenset(value)), self.of(getattr(value, "__dict__", None))]
        try:
            reduce = copyreg.dispatch_table.get(type(value), lambda v: v.__reduce_ex__(4))
            parts = reduce(value)
        except Exception:
            return self.refuse(f"is a {type(value).__qualname__}, which has no exact key")
        if isinstance(parts, str):
            return [parts]
        padded: list[Any] = [*parts, None, None, None]
        arguments, state, items, members = padded[1:5]
        states = state if type(state) is tuple and len(state) == 2 else (state,)
        return [
            self.of([a for a in arguments if a is not type(value)]),
            [self.named(s.items()) if is_attributes(s) else self.of(s) for s in states],
            self.of(list(items or ())),
            self.of(list(members or ())),
        ]


def is_attributes(state: object) -> bool:
    return type(state) is dict and all(type(name) is str for name in state)


def closed_over(function: types.FunctionType) -> dict[str, object]:
    """A variable that the function only adds to, such as a total or a log, is left out."""
    uses = uses_in(function.__code__, ("LOAD_DEREF",))
    cells = zip(function.__code__.co_freevars, function.__closure__ or ())
    held = {name: cell.cell_contents for name, cell in cells if is_filled(cell)}
    return {
        name: value
        for name, value in held.items()
        if any(use.name == name and not use.only_writes(value) for use in uses)
    }


def is_filled(cell: types.CellType) -> bool:
    return cell != types.CellType()


def outside_variables(function: types.FunctionType) -> dict[str, object]:
    """What it closes over, and its defaults."""
    positional = function.__code__.co_varnames[: function.__code__.co_argcount]
    defaults = dict(zip(reversed(positional), reversed(function.__defaults__ or ())))
    return closed_over(function) | defaults | (function.__kwdefaults__ or {})


def plain_globals(function: types.FunctionType) -> dict[str, object]:
    """The globals that the function itself reads, if they are numbers, text and the like."""
    scope = function.__globals__
    uses = [use for use in uses_in(function.__code__, GLOBAL_LOADS) if use.name in scope]
    names = sorted({use.name for use in uses if not use.only_writes(scope[use.name])})
    return {name: scope[name] for name in names if is_plain(scope[name])}


@dataclass(frozen=True)
class Exact:
    """A payload that is keyed as `cached` keys arguments: by its order and its types too.

    It may hold whatever those may, such as integer keys, enums and pydantic models.
    """

    payload: object

    def as_data(self, names: Names) -> list[Any]:
        describer = Describer(names)
        describer.keys_files = True
        described = describer.at("payload", self.payload)
        return ["exact", described, *([describer.besides] if describer.besides else ())]
