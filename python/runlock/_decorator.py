"""Caching a function's answers in the current run."""

import functools
import inspect
import os
import typing
from collections.abc import Callable, Collection
from typing import Any, Literal, TypeVar, cast

from . import _native
from ._cache import Cache
from ._call_key import CallKey, KeyChanged
from ._computing import Question
from ._run import current, is_in_a_run
from ._typed import Unpacker
from ._values import Cost, Validator

Function = TypeVar("Function", bound=Callable[..., Any])

#: How often a call is keyed anew because its key changed before it could start.
MOST_RESTARTS = 2


def is_async(function: Callable[..., Any]) -> bool:
    """Whether it is an async function, or an object with an async __call__."""
    forms = function, type(function).__call__
    return any(inspect.iscoroutinefunction(form) for form in forms)


def is_called_straight(outside_run: str) -> bool:
    """Under `runlock init --trace` too, the function is simply called when there is no run."""
    return not is_in_a_run() and (outside_run == "call" or "RUNLOCK_INIT" in os.environ)


class Cached:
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
        depends_on: Callable[..., object] | None,
    ) -> None:
        self.function, self.step, self.model, self.instrument = function, step, model, instrument
        self.validate, self.cost, self.ignore, self.depends_on = validate, cost, ignore, depends_on
        self.name = getattr(function, "__qualname__", type(function).__qualname__)
        self.signature = inspect.signature(function)
        #: Whether a decorated function that calls it can key it as any other helper.
        self.is_plain = not ignore and depends_on is None
        #: The files that its calls have read. A later call may be using what one of them kept.
        self.files_read: set[str] = set()
        #: How many of its answers were not stored, counting those under way together as one.
        self.objections = 0
        self.has_been_called = False

    def __reduce__(self) -> tuple[Any, ...]:
        """Dask sends a script's functions to its workers by value."""
        options = self.instrument, self.validate, self.cost, self.ignore, self.depends_on
        return Cached, (self.function, self.step, self.model, *options)

    @functools.cached_property
    def unpacker(self) -> Unpacker:
        try:
            return Unpacker(typing.get_type_hints(self.function).get("return"))
        except Exception:  # An annotation may name what is imported only for a type checker.
            return Unpacker(self.signature.return_annotation)

    def ask(self, cache: Cache, args: Any, kwargs: Any) -> tuple[Question, CallKey]:
        key = CallKey(self, cache._names_for(self.instrument, self.step), args, kwargs)
        wanted = _native.Measurement(
            self.step, self.model, key.payload, key.replicate, self.instrument
        )
        return Question(self.step, wanted, self.validate, self.cost, self.unpacker, key), key

    def answer(self, args: Any, kwargs: Any, restarts: int = MOST_RESTARTS) -> Any:
        cache = current().cache
        question, key = self.ask(cache, args, kwargs)

        def compute() -> object:
            with key.watching(may_restart=restarts > 0):
                return self.function(*args, **kwargs)

        try:
            return cache._computer.answer(question, compute)
        except KeyChanged:
            return self.answer(args, kwargs, restarts - 1)

    async def answer_async(self, args: Any, kwargs: Any, restarts: int = MOST_RESTARTS) -> Any:
        cache = current().cache
        question, key = self.ask(cache, args, kwargs)

        async def compute() -> object:
            with key.watching(may_restart=restarts > 0):
                return await self.function(*args, **kwargs)

        try:
            return await cache._computer.answer_async(question, compute)
        except KeyChanged:
            return await self.answer_async(args, kwargs, restarts - 1)


def cached(
    step: str,
    model: str,
    *,
    instrument: str | None = None,
    validate: Validator = None,
    cost: Cost = None,
    ignore: str | Collection[str] = (),
    depends_on: Callable[..., object] | None = None,
    outside_run: Literal["raise", "call"] = "raise",
) -> Callable[[Function], Function]:
    """Caches a function, plain or async, in whichever run is current when it is called.

    The key has the function, its arguments with their order and types, your own code that it
    reaches, and the whole of every global that this code names. An argument called `replicate`
    chooses the replicate instead. What cannot be keyed is a TypeError, with two ways out. `ignore`
    names the arguments, variables, attributes and files that no answer depends on. `depends_on` is
    a function whose result joins the key in their place; it gets those of the call's arguments
    that it has parameters for. With `outside_run="call"`, the function is simply called when there
    is no run, as in a unit test.
    """
    if outside_run not in ("raise", "call"):
        raise ValueError(f"outside_run must be 'raise' or 'call', not {outside_run!r}")
    if not (depends_on is None or callable(depends_on)):
        raise TypeError("depends_on must be a function, such as `lambda: index.version`")
    ignored = frozenset([ignore] if isinstance(ignore, str) else ignore)

    def decorate(function: Function) -> Function:
        if isinstance(function, (staticmethod, classmethod)):
            return cast(Function, type(function)(decorate(function.__func__)))
        call = Cached(function, step, model, instrument, validate, cost, ignored, depends_on)

        def plain(*args: Any, **kwargs: Any) -> Any:
            if is_called_straight(outside_run):
                return function(*args, **kwargs)
            return call.answer(args, kwargs)

        async def awaited(*args: Any, **kwargs: Any) -> Any:
            if is_called_straight(outside_run):
                return await function(*args, **kwargs)
            return await call.answer_async(args, kwargs)

        wrapper = functools.wraps(function)(awaited if is_async(function) else plain)
        vars(wrapper)["__runlock__"] = call
        return cast(Function, wrapper)

    return decorate
