"""The key of one call of a decorated function, and whether its answer may be stored under that."""

import inspect
import json
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ._errors import warn
from ._exact import Describer, Unkeyable, digest
from ._names import Names
from ._opens import Reads, is_of_the_machine
from ._reach import Reach

if TYPE_CHECKING:
    from ._decorator import Cached

WAYS_OUT = (
    "List it in `ignore=[...]` if no answer depends on it, or give `depends_on=` a function whose "
    "result stands for it"
)


class KeyChanged(Exception):
    """Another call has changed something in the key since the lookup, as by making a client."""


def call_with(function: Callable[..., object], arguments: dict[str, object]) -> object:
    """Gives it those of the arguments that it has parameters for."""
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:  # Some of Python's own functions have no signature.
        return function()
    takes_all = any(p.kind in (p.VAR_KEYWORD, p.VAR_POSITIONAL) for p in parameters.values())
    if any(p.kind is p.VAR_POSITIONAL for p in parameters.values()):
        return function(*arguments.values())
    return function(**{n: v for n, v in arguments.items() if takes_all or n in parameters})


class CallKey:
    def __init__(self, cached: "Cached", names: Names, args: Any, kwargs: Any) -> None:
        self.cached, self.names = cached, names
        bound = cached.signature.bind(*args, **kwargs)
        self.replicate = bound.arguments.get("replicate")
        bound.apply_defaults()
        self.arguments = dict(bound.arguments)
        if (default := self.arguments.pop("replicate", None)) and self.replicate is None:
            self.replicate = default
        #: The files whose content is in the key, or that `depends_on` has read.
        self.keyed_files: set[str] = set()
        self.payload = self.work_out()

    def work_out(self) -> list[Any]:
        self.memos: list[Callable[[], None]] = []
        self.ignored: set[str] = set()
        return [*self.describe(self.cached, self.arguments, [self.cached])]

    def describe(self, cached: "Cached", arguments: dict[str, Any], seen: list["Cached"]) -> Any:
        """`seen` has this function, and the decorated ones through which it was reached."""
        describer = Describer(self.names, {name for outer in seen for name in outer.ignore})
        describer.unkeyable = []
        function = describer.at(cached.name, cached.function)
        describer.keys_files = True
        given = describer.named(arguments.items(), "the argument ")
        describer.keys_files = False
        reach = Reach(describer)
        found = reach.found | describer.besides
        unkeyable = describer.unkeyable + reach.unkeyable
        for inner in describer.cached:
            try:
                if inner not in seen:
                    found.setdefault(inner.name, []).append(
                        self.describe(inner, {}, [*seen, inner])
                    )
            except TypeError:
                unkeyable.append(
                    Unkeyable("has a `depends_on` that needs its arguments", inner.name)
                )
        if cached.depends_on:
            unkeyable = []
            found["depends_on"] = self.result_of(cached.depends_on, arguments)
        if reach.variables and not (
            cached.depends_on and self.names_environment(cached.depends_on)
        ):
            unkeyable += reach.variables
        if unkeyable:
            causes = "; ".join(dict.fromkeys(map(str, unkeyable[:10])))
            raise TypeError(f"{cached.name} cannot be keyed: {causes}. {WAYS_OUT}")
        self.keyed_files |= describer.files
        self.ignored |= describer.ignore
        self.memos += describer.memos if reach.may_read_files else ()
        # The key has only their digests, since it may be stored and a setting may be a secret.
        settings = [[name, digest(json.dumps(found[name]).encode())] for name in sorted(found)]
        return ["cached", function, given, settings]

    def result_of(self, stand_in: Callable[..., object], arguments: dict[str, Any]) -> list[Any]:
        describer = Describer(self.names)
        describer.keys_files = True
        with Reads() as reads:
            result = call_with(stand_in, arguments)
        described = describer.at(f"the result of {self.cached.name}'s depends_on", result)
        self.keyed_files |= describer.files | set(map(os.path.realpath, reads.paths))
        return [described, describer.besides]

    def names_environment(self, stand_in: Callable[..., object]) -> bool:
        describer = Describer(self.names)
        describer.unkeyable = []
        describer.of(stand_in)
        return Reach(describer).names_environment

    def watching(self, may_restart: bool) -> Reads:
        """To be entered whenever the function's own code runs."""
        if may_restart and self.work_out() != self.payload:
            raise KeyChanged
        if not self.cached.has_been_called:
            # What a helper has remembered from before must be read again, where it can be seen.
            for forget in self.memos:
                forget()
        self.cached.has_been_called = True
        self.objections_before = self.cached.objections
        self.reads = Reads()
        return self.reads

    def is_unkeyed(self, path: str) -> bool:
        real, ignored = os.path.realpath(path), self.ignored
        if real in self.keyed_files or any(
            real.startswith(os.path.realpath(n) + os.sep) for n in ignored
        ):
            return False
        if os.path.basename(path) in ignored or real in map(os.path.realpath, ignored):
            return False
        inside = self.names.path_in_root(path)
        return not (self.names.pins_path(inside) if inside else is_of_the_machine(real))

    def objection(self) -> str | None:
        """Why a hit would not be the same as this call, now that the call has been made."""
        cached = self.cached
        cached.files_read |= set(filter(self.is_unkeyed, self.reads.paths))
        if unkeyed := sorted(filter(self.is_unkeyed, [*cached.files_read])):
            return (
                f"{cached.name} read {os.path.relpath(unkeyed[0])}, which is not in its key. Lock "
                f"that file, and under `reuse` put it in the step's basis. Or else: {WAYS_OUT}"
            )
        try:
            after = self.work_out()
        except Exception as error:  # The answer has been paid for, and must still be returned.
            return str(error)
        if after == self.payload:
            return None
        return (
            f"{first_difference(self.payload, after) or 'an argument'} changed during a call of "
            f"{cached.name}, and a hit would skip that change. Leave it unchanged, or list it in "
            "`ignore=[...]` if no answer depends on it"
        )

    def permits(self, lose: Callable[[str], None]) -> bool:
        """Whether the answer may be stored. If not, the user is told why."""
        if (objection := self.objection()) is None:
            return True
        if self.objections_before == self.cached.objections:
            self.cached.objections += 1
            lose(objection)
        else:
            warn(f"the answer was not stored, and will be paid for again: {objection}")
        return False


def first_difference(before: Any, after: Any) -> str | None:
    """The innermost variable, argument or attribute in which two descriptions differ."""
    if not (isinstance(before, list) and isinstance(after, list)) or before[:1] == ["dict"]:
        return None
    for one, other in zip(before, after):
        if one != other:
            is_pair = isinstance(one, list) and len(one) == 2 and isinstance(one[0], str)
            is_named = is_pair and one[0] not in ("list", "tuple", "dict", "set", "float")
            return first_difference(one, other) or (one[0] if is_named else None)
    return None
