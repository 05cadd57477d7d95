"""Caching a function's answers in the current run."""

import functools
import inspect
import json
import os
import typing
from collections.abc import Callable, Collection
from typing import Any, Literal, TypeVar, cast

from . import _native
from ._cache import Cache
from ._computing import Question
from ._errors import warn
from ._exact import Describer, Unkeyable, digest
from ._released import ReleasedAnswers, is_bound_to_data
from ._run import current, is_in_a_run
from ._settings import Settings
from ._typed import Unpacker, family_of
from ._values import Cost, Validator

Function = TypeVar("Function", bound=Callable[..., Any])


def is_async(function: Callable[..., Any]) -> bool:
    """Also for an object with an async __call__."""
    forms = function, type(function).__call__
    return any(inspect.iscoroutinefunction(form) for form in forms)


def is_called_straight(outside_run: str) -> bool:
    """Also under `runlock init --trace`, which is there to find out what a run would lock."""
    return not is_in_a_run() and (outside_run == "call" or "RUNLOCK_INIT" in os.environ)


class Call:
    """What is the same in each call of one decorated function."""

    def __init__(
        self,
        function: Callable[..., Any],
        step: str,
        model: str,
        instrument: str | None,
        validate: Validator,
        cost: Cost,
        ignore: Collection[str],
    ) -> None:
        self.function, self.step, self.model, self.instrument = function, step, model, instrument
        self.validate, self.cost, self.ignore = validate, cost, ignore
        self.name = getattr(function, "__qualname__", type(function).__qualname__)
        self.signature = inspect.signature(function)
        self.released = ReleasedAnswers(step, model, function)
        self.first_settings: list[Any] | None = None
        self.has_warned = False

    def __reduce__(self) -> tuple[Any, ...]:
        """Dask sends a script's functions to its workers by value."""
        settings = self.instrument, self.validate, self.cost, self.ignore
        return Call, (self.function, self.step, self.model, *settings)

    @functools.cached_property
    def unpacker(self) -> Unpacker:
        try:
            return Unpacker(typing.get_type_hints(self.function).get("return"))
        except Exception:  # An annotation may name what is imported only for a type checker.
            return Unpacker(self.signature.return_annotation)

    def settings(self, describer: Describer) -> list[Any]:
        """By their digests, since a request may be stored and a setting may be a secret."""
        found = sorted(Settings(describer).found.items())
        return [[name, digest(json.dumps(value).encode())] for name, value in found]

    def warn_once(self, message: str) -> None:
        if not self.has_warned:
            self.has_warned = True
            warn(f"{message}, or list it in `ignore` if no answer depends on it")

    def question(self, cache: Cache, args: Any, kwargs: Any) -> tuple[Question, list[Any]]:
        """With its payload."""
        bound = self.signature.bind(*args, **kwargs)
        replicate = bound.arguments.get("replicate")
        bound.apply_defaults()
        arguments = dict(bound.arguments)
        default = arguments.pop("replicate", None)
        if replicate is None and default:
            replicate = default
        describer = Describer(cache._names_for(self.instrument), self.ignore)
        try:
            function = describer.at(self.name, self.function)
            given = describer.named(arguments.items(), f"{self.name}: the argument ")
            settings = self.settings(describer)
        except Unkeyable as error:
            raise TypeError(
                f"{error}. Pass what the answer depends on as data, and list the rest by name in "
                "`ignore`"
            ) from None
        payload = ["cached", function, given, settings]
        if self.first_settings is None:
            self.first_settings = settings
        wanted = _native.Measurement(self.step, self.model, payload, replicate, self.instrument)
        if (
            self.released.may_be_in(cache)
            and settings == self.first_settings
            and not self.has_state(describer)
        ):
            found = self.released.find(cache, wanted, arguments, replicate, self.instrument)
            wanted = found or wanted
        return Question(self.step, wanted, self.validate, self.cost, self.unpacker), payload

    def has_state(self, describer: Describer) -> bool:
        apart = Describer(describer.names, {*self.ignore, *self.signature.parameters})
        return is_bound_to_data(apart.of(self.function))

    def after_paying(self, cache: Cache, args: Any, kwargs: Any, before: list[Any]) -> None:
        """A counter or a log among a function's objects would make each later run pay again."""
        if self.has_warned:
            return
        try:
            after = self.question(cache, args, kwargs)[1]
        except Exception:  # The answer has been paid for, and the next call will say what is wrong.
            return
        if after != before:
            name = first_difference(before, after) or "an argument"
            self.warn_once(
                f"{name} changed during a call of {self.name}, and is part of its key, so a later "
                "run may pay again; leave it unchanged"
            )

    def as_annotated(self, answer: object) -> object:
        """The first release stored a named tuple as a list."""
        kind = self.unpacker.annotation
        if type(answer) is list and isinstance(kind, type) and family_of(kind) == "namedtuple":
            return kind(*answer)
        return answer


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


def cached(
    step: str,
    model: str,
    *,
    instrument: str | None = None,
    validate: Validator = None,
    cost: Cost = None,
    ignore: str | Collection[str] = (),
    outside_run: Literal["raise", "call"] = "raise",
) -> Callable[[Function], Function]:
    """Caches a function, plain or async, in whichever run is current when it is called.

    The key has the function, the variables that it reads or is bound to, and its arguments with
    their order and types. An argument called `replicate` chooses the replicate instead. `ignore`
    names the arguments, variables and attributes that no answer depends on. With
    `outside_run="call"`, the function is simply called when there is no run, as in a unit test.
    """
    if outside_run not in ("raise", "call"):
        raise ValueError(f"outside_run must be 'raise' or 'call', not {outside_run!r}")
    ignored = frozenset([ignore] if isinstance(ignore, str) else ignore)

    def decorate(function: Function) -> Function:
        if isinstance(function, (staticmethod, classmethod)):
            return cast(Function, type(function)(decorate(function.__func__)))
        call = Call(function, step, model, instrument, validate, cost, ignored)

        def plain(*args: Any, **kwargs: Any) -> Any:
            if is_called_straight(outside_run):
                return function(*args, **kwargs)
            cache = current().cache
            question, payload = call.question(cache, args, kwargs)
            answer = cache._computer.answer(question, lambda: function(*args, **kwargs))
            if question.was_paid:
                call.after_paying(cache, args, kwargs, payload)
            return call.as_annotated(answer)

        async def awaited(*args: Any, **kwargs: Any) -> Any:
            if is_called_straight(outside_run):
                return await function(*args, **kwargs)
            cache = current().cache
            question, payload = call.question(cache, args, kwargs)
            answer = await cache._computer.answer_async(question, lambda: function(*args, **kwargs))
            if question.was_paid:
                call.after_paying(cache, args, kwargs, payload)
            return call.as_annotated(answer)

        return cast(Function, functools.wraps(function)(awaited if is_async(function) else plain))

    return decorate
