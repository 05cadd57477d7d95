"""Finding the answers that the first release's decorator stored.

Its payload had only a function's qualified name, and was blind to the order of keys and to the
difference between 1 and 1.0. Such an answer is served where only one function can be meant, and
then to only one of the calls that share its key.
"""

import inspect
import re
import weakref
from collections.abc import Callable, Iterator
from typing import Any

from . import _native
from ._cache import Cache
from ._typed import is_typed

#: Every decorated function of this process, by its step, model and qualified name.
namesakes: dict[tuple[str, str, str], weakref.WeakSet[Any]] = {}


def is_bound_to_data(described: Any) -> bool:
    """Whether a function's description holds more than names of code and of clients."""
    if not isinstance(described, list) or not described:
        return True
    if described[0] == "wrapper":
        return is_bound_to_data(described[3])
    if described[0] == "function":
        return any(is_bound_to_data(value) for _, value in described[2])
    return described[0] not in ("cached", "class", "client", "machinery", "module")


class ReleasedAnswers:
    """Those of one function."""

    def __init__(self, step: str, model: str, function: Callable[..., Any]) -> None:
        self.step, self.model, self.function = step, model, function
        self.name = getattr(function, "__qualname__", "")
        self.namesakes = namesakes.setdefault((step, model, self.name), weakref.WeakSet())
        self.namesakes.add(self)
        self.usable: weakref.WeakKeyDictionary[Cache, bool] = weakref.WeakKeyDictionary()
        self.taken: dict[str, str] = {}

    def definitions(self, cache: Cache) -> Iterator[str]:
        """Those of its name in locked files that use the decorator, imported here or not."""
        outer, _, name = self.name.rpartition(".")
        indent = r"[ \t]+" if outer else ""
        pattern = re.compile(rf"^{indent}(?:async +)?def +{re.escape(name)}\b", re.MULTILINE)
        for file in cache._run.locked_python_files():
            if "cached" in (text := file.read_text(errors="replace")):
                yield from pattern.findall(text)

    def may_be_in(self, cache: Cache) -> bool:
        if cache not in self.usable:
            self.usable[cache] = (
                inspect.isfunction(self.function)
                and "<lambda>" not in self.name
                and cache._run.follows_first_release()
                and len([*self.definitions(cache)]) <= 1
            )
        return self.usable[cache] and len(self.namesakes) == 1

    def find(
        self,
        cache: Cache,
        exact: _native.Measurement,
        arguments: dict[str, object],
        replicate: int | None,
        instrument: str | None,
    ) -> _native.Measurement | None:
        if is_typed(arguments) or cache._native.holds(exact):
            return None
        payload = {"function": self.name, "arguments": arguments}
        try:
            released = _native.Measurement(self.step, self.model, payload, replicate, instrument)
        except (TypeError, ValueError):
            return None
        if not cache._native.holds(released):
            return None
        first_asker = self.taken.setdefault(released.key(""), exact.key(""))
        return released if first_asker == exact.key("") else None
