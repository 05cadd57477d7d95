"""A stand-in for a paid model: local, deterministic and free. Only its price is pretended."""

from typing import Any

MODEL = "stand-in-1"
PRICE = 0.02
calls = 0


def judge(request: dict[str, Any]) -> dict[str, bool]:
    global calls
    calls += 1
    case = request["case"]
    return {"pass": all(fact in case["answer"] for fact in case["facts"])}
