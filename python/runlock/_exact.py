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
import sys
import types
import weakref
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from ._clients import client_of, is_credential, may_be_credential, options_of
from ._names import Names, is_installed, is_users
from ._variables import variables_read

#: Packages whose objects pace or watch a call, and have no say in its answer.
MACHINERY = (
    "_thread",
    "asyncio",
    "concurrent",
    "logging",
    "multiprocessing",
    "queue",
    "runlock",
    "threading",
    "tqdm",
)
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
    """Raised at the object, and given its place on the way up."""

    def __init__(self, what: str, place: str = "") -> None:
        super().__init__(what, place)
        self.what, self.place = what, place

    def __str__(self) -> str:
        return f"{self.place[:200]} {self.what}"


def is_plain(value: object) -> bool:
    return isinstance(value, PLAIN) or (type(value) is tuple and all(map(is_plain, value)))


def is_pydantic(kind: type) -> bool:
    return hasattr(kind, "__pydantic_validator__") and hasattr(kind, "model_json_schema")


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


class Describer:
    """One pass over a payload. Variables, arguments and attributes in `ignore` are left out."""

    def __init__(self, names: Names, ignore: Collection[str] = ()) -> None:
        self.names, self.ignore = names, ignore
        self.path: list[int] = []
        #: The user's own functions and classes among all that it has described, by their ids.
        self.met: dict[int, Any] = {}

    def at(self, place: str, value: object) -> Any:
        try:
            return self.of(value)
        except Unkeyable as error:
            raise Unkeyable(error.what, place + error.place) from None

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
        if kind is str:
            return value if value.isascii() else self.of_text(value)
        if value is None or kind is bool or kind is int:
            return value
        if kind is float:
            return ["float", repr(value)]
        if id(value) in self.path:
            return ["again", self.path.index(id(value))]
        if len(self.path) == DEEPEST:
            raise Unkeyable(f"is nested past the limit of {DEEPEST}")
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
            return ["dict", *([self.of(k), self.under(k, f"[{k!r}]", v)] for k, v in value.items())]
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
            return ["module", self.names.of_module(value.__name__, vars(value).get("__file__"))]
        if isinstance(value, type):
            return self.of_class(value)
        if type(value).__module__ in ("typing", "types") and hasattr(value, "__args__"):
            return ["generic", repr(getattr(value, "__origin__", "")), self.of(value.__args__)]
        return None

    def of_function(self, function: types.FunctionType) -> list[Any]:
        code = function.__code__
        if function.__globals__.get("__name__") == "runlock._decorator":
            return ["cached", self.of(vars(function)["__wrapped__"])]
        if is_installed(code.co_filename) and hasattr(function, "__wrapped__"):
            # A library's decorator, such as one that retries, keeps statistics beside its settings.
            settings = self.named((n, v) for n, v in closed_over(function).items() if is_plain(v))
            return ["wrapper", code.co_qualname, settings, self.of(function.__wrapped__)]
        if not is_installed(code.co_filename):
            self.met[id(function)] = function
        outside = outside_variables(function)
        if code.co_name == "<lambda>":
            outside |= plain_globals(function)
        return ["function", self.names.of_function(function), self.named(outside.items(), " -> ")]

    def of_class(self, kind: Any) -> list[Any]:
        described: list[Any] = ["class", self.names.of_class(kind)]
        if is_users(kind):
            self.met[id(kind)] = kind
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
        if isinstance(value, enum.Enum):
            return ["member", name, value.name, self.of(value.value)]
        if "pathlib" in packages:
            return ["path", str(value)]
        if kind.__module__.partition(".")[0] in MACHINERY and not hasattr(value, "get_lock"):
            return ["machinery", kind.__name__]
        if isinstance(value, io.IOBase) and "r" not in getattr(value, "mode", "r"):
            return ["machinery", "file"]
        if (client := client_of(value)) is not None:
            # Its key must not be in a payload, and its connections differ from call to call.
            return ["client", name, digest(options_of(client).encode())]
        if is_users(kind):
            self.met[id(kind)] = kind
        if "numpy" in packages and hasattr(value, "tobytes") and not value.dtype.hasobject:
            return ["array", name, str(value.dtype), [*value.shape], digest(value.tobytes())]
        if is_pydantic(kind):
            extra, private = value.__pydantic_extra__, value.__pydantic_private__
            members = vars(value) | (extra or {}) | (private or {})
            return ["model", name, self.named(members.items()), sorted(value.model_fields_set)]
        home = getattr(sys.modules.get(kind.__module__), "__file__", "")
        if is_installed(home) and "__wrapped__" in getattr(value, "__dict__", ()):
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
            raise Unkeyable(f"is a {type(value).__qualname__}, which has no exact key") from None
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
    read = variables_read(function.__code__, "LOAD_DEREF")
    cells = zip(function.__code__.co_freevars, function.__closure__ or ())
    return {n: cell.cell_contents for n, cell in cells if n in read and cell != types.CellType()}


def outside_variables(function: types.FunctionType) -> dict[str, object]:
    """What it closes over, and its defaults."""
    positional = function.__code__.co_varnames[: function.__code__.co_argcount]
    defaults = dict(zip(reversed(positional), reversed(function.__defaults__ or ())))
    return closed_over(function) | defaults | (function.__kwdefaults__ or {})


def plain_globals(function: types.FunctionType) -> dict[str, object]:
    """The globals that the function itself reads, if they are numbers, text and the like."""
    scope = function.__globals__
    names = variables_read(function.__code__, "LOAD_GLOBAL")
    return {name: scope[name] for name in names if name in scope and is_plain(scope[name])}


@dataclass(frozen=True)
class Exact:
    """A payload that is keyed as `cached` keys arguments: by its order and its types too.

    It may hold whatever those may, such as integer keys, enums and pydantic models.
    """

    payload: object

    def as_data(self, names: Names) -> list[Any]:
        return ["exact", Describer(names).at("payload", self.payload)]
