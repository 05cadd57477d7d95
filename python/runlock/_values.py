"""Values as they are stored: bytes as they are, and anything else as JSON."""

import json
import math
from collections.abc import Callable
from typing import Any

from . import _native
from ._errors import Rejected, warn

Cost = float | Callable[[Any], float] | None
Validator = Callable[[Any], object] | None
# The bytes, whether they are JSON, and the cost.
Encoded = tuple[bytes, bool, float | None]

# Without escapes, a lone surrogate cannot pair up with its neighbour on the way back.
to_json = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode
from_json = json.JSONDecoder().decode


def cost_of(value: object, cost: Cost) -> float | None:
    """A cost that cannot be had is no reason to lose the answer."""
    if cost is None:
        return None
    try:
        number = float(cost(value) if callable(cost) else cost)
        if not (math.isfinite(number) and number >= 0):
            raise ValueError(f"{number} is not a number from 0 up")
        return number
    except Exception as error:
        warn(f"the answer is stored without a cost: {error!r}")
        return None


def encode(value: object, cost: Cost) -> Encoded:
    if isinstance(value, (bytes, bytearray, memoryview)):
        return bytes(value), False, cost_of(value, cost)
    _native.check_value(value)
    return to_json(value).encode("utf-8", "surrogatepass"), True, cost_of(value, cost)


def decode(stored: bytes | str) -> Any:
    return from_json(stored) if isinstance(stored, str) else stored


def require_valid(value: object, validate: Validator) -> None:
    if validate is not None and not validate(value):
        raise Rejected("the validator rejected the answer, so nothing was stored", value)
