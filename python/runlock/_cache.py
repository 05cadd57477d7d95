"""One run's view of the measurement cache."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator
from typing import Any

from . import _native
from ._errors import Error, warn
from ._values import Cost, Validator, decode, encode, require_valid

UNSTORED = "the answer was not stored, and will be paid for again"
UNREAD = "the cache could not be read, so this is a miss"


def key(step: str, model: str, payload: object, *, instrument_version: str) -> str:
    """The key of a measurement, as `runlock cache key` prints it."""
    return _native.Measurement(step, model, payload, 0, None).key(instrument_version)


def pauses() -> Iterator[float]:
    pause = 0.001
    while True:
        yield pause
        pause = min(2 * pause, 0.05)


def pass_on_warning(attempt: _native.Attempt) -> None:
    if attempt.warning:
        warn(attempt.warning.decode(errors="backslashreplace"))


def store_answer(attempt: _native.Attempt, value: object, cost: Cost) -> Any:
    """Stores a fresh answer, and returns it as a later hit will. It is returned come what may."""
    try:
        attempt.fulfil(encode(value, cost))
        pass_on_warning(attempt)
        return decode(attempt.value())
    except (TypeError, ValueError) as error:
        warn(f"{UNSTORED}: {error}")
        return value
    finally:
        attempt.release()


def warn_or_raise(error: Error, loss: str = UNSTORED) -> None:
    """Turns trouble with the ledger into a warning. A caller's mistake is raised again."""
    if error.code not in ("io", "ledger-busy", "ledger-damaged", "not-found"):
        raise error
    warn(f"{loss}: {error}")


class Cache:
    """Safe to use from threads and after fork.

    A payload is strict JSON data, or bytes to be taken raw. A value is bytes or JSON data, with
    NaN, large integers and lone surrogates; a tuple comes back as a list. `instrument` names the
    lock whose cache to use when the run has several. `cost` is a number or a function of the value.
    """

    def __init__(self, native: _native.Cache) -> None:
        self._native = native

    def get(
        self, step: str, model: str, payload: object, *,
        replicate: int = 0, instrument: str | None = None, default: object = None,
    ) -> Any:
        """The stored value, or `default`. A failing ledger only warns."""
        try:
            stored = self._native.get(step, model, payload, replicate, instrument)
        except Error as error:
            warn_or_raise(error, UNREAD)
            return default
        return default if stored is None else decode(stored)

    def put(
        self, step: str, model: str, payload: object, value: object, *,
        replicate: int = 0, instrument: str | None = None, cost: Cost = None,
    ) -> bool:
        """Whether the value was stored. The first write wins; a failing ledger only warns."""
        measurement = _native.Measurement(step, model, payload, replicate, instrument)
        try:
            return self._native.put(measurement, encode(value, cost))
        except Error as error:
            warn_or_raise(error)
            return False

    def get_many(
        self, step: str, model: str, payloads: Iterable[object], *,
        replicate: int = 0, instrument: str | None = None, default: object = None,
    ) -> list[Any]:
        """As `get` for each payload."""
        return [
            self.get(step, model, p, replicate=replicate, instrument=instrument, default=default)
            for p in payloads
        ]

    def put_many(
        self, step: str, model: str, items: Iterable[tuple[object, object]], *,
        replicate: int = 0, instrument: str | None = None, cost: Cost = None,
    ) -> list[bool]:
        """As `put` for each (payload, value), in one transaction."""
        encoded = [
            (_native.Measurement(step, model, payload, replicate, instrument), encode(value, cost))
            for payload, value in items
        ]
        try:
            return self._native.put_many(encoded)
        except Error as error:
            warn_or_raise(error)
            return [False] * len(encoded)

    def get_or_compute(
        self, step: str, model: str, payload: object, compute: Callable[[], object], *,
        replicate: int = 0, instrument: str | None = None,
        validate: Validator = None, cost: Cost = None,
    ) -> Any:
        """Serves the entry, or calls `compute()` and stores its answer.

        Concurrent callers in one run make one call. If `compute` raises nothing is stored, nor if
        `validate(answer)` is false, which raises Rejected.
        """
        measurement = _native.Measurement(step, model, payload, replicate, instrument)
        waits = pauses()
        while (attempt := self._native.attempt(measurement)).must_wait:
            time.sleep(next(waits))
        if not attempt.must_compute:
            return decode(attempt.value())
        try:
            value = compute()
            if asyncio.iscoroutine(value):
                value.close()
                raise TypeError("compute is async; await get_or_compute_async instead")
            require_valid(value, validate)
        except BaseException:
            attempt.release()
            raise
        return store_answer(attempt, value, cost)

    async def get_or_compute_async(
        self, step: str, model: str, payload: object, compute: Callable[[], Awaitable[object]], *,
        replicate: int = 0, instrument: str | None = None,
        validate: Validator = None, cost: Cost = None,
    ) -> Any:
        """As `get_or_compute`, awaiting `compute()` and never blocking the event loop."""
        measurement = _native.Measurement(step, model, payload, replicate, instrument)
        waits = pauses()
        while (attempt := await asyncio.to_thread(self._native.attempt, measurement)).must_wait:
            await asyncio.sleep(next(waits))
        if not attempt.must_compute:
            return decode(attempt.value())
        try:
            value = await compute()
            require_valid(value, validate)
        except BaseException:
            attempt.release()
            raise
        # It has been paid for, so even a cancelled task sees it stored before the run can close.
        storing = asyncio.get_running_loop().run_in_executor(None, store_answer, attempt, value, cost)
        try:
            return await asyncio.shield(storing)
        finally:
            await asyncio.shield(storing)
