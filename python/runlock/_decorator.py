"""Caching a function's answers in the current run."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

from ._run import current
from ._values import Cost, Validator

Function = TypeVar("Function", bound=Callable[..., Any])


def cached(
    step: str, model: str, *,
    instrument: str | None = None, validate: Validator = None, cost: Cost = None,
) -> Callable[[Function], Function]:
    """Caches a function, plain or async, in whichever run is current when it is called.

    The payload is its qualified name and its arguments by name, defaults included. One called
    `replicate` chooses the replicate instead.
    """

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)

        def through(method: Callable[..., Any], args: Any, kwargs: Any) -> Any:
            bound = signature.bind(*args, **kwargs)
            bound.apply_defaults()
            arguments = dict(bound.arguments)
            replicate = arguments.pop("replicate", 0)
            payload = {"function": function.__qualname__, "arguments": arguments}
            return method(
                step, model, payload, lambda: function(*args, **kwargs),
                replicate=replicate, instrument=instrument, validate=validate, cost=cost,
            )

        def plain(*args: Any, **kwargs: Any) -> Any:
            return through(current().cache.get_or_compute, args, kwargs)

        async def awaited(*args: Any, **kwargs: Any) -> Any:
            return await through(current().cache.get_or_compute_async, args, kwargs)

        wrapper = awaited if inspect.iscoroutinefunction(function) else plain
        return cast(Function, functools.wraps(function)(wrapper))

    return decorate
