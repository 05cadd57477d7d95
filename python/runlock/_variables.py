"""Which outside variables a function's answer can depend on, going by its bytecode."""

import dis
import functools
import itertools
from collections.abc import Iterator
from types import CodeType

from ._names import code_within

#: Methods that put something into a container and give nothing of it back.
RECORDING = {"append", "appendleft", "add", "extend", "put", "put_nowait"}
CHANGING = (*RECORDING, "update", "setdefault", "pop", "popleft", "clear")
ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD")


def steps_of(code: CodeType) -> Iterator[list[dis.Instruction]]:
    """Its own, and those of each function inside it."""
    for part in code_within(code):
        yield [step for step in dis.get_instructions(part) if step.opname != "EXTENDED_ARG"]


def only_records(steps: list[dis.Instruction], at: int) -> bool:
    """Whether a load, at that place, is of `log` in `log.append(...)`."""
    after = steps[at + 1]
    return after.opname in ATTRIBUTE_LOADS and after.argval in RECORDING


def only_counts(steps: list[dis.Instruction], at: int) -> bool:
    """Whether a load, at that place, is of `total` in `total += ...`."""
    load = steps[at]
    store = load.opname.replace("LOAD", "STORE")
    for before, step in itertools.pairwise(steps[at:]):
        if (step.opname, step.argval) == (store, load.argval):
            # The load and the store of such a statement are both of one name in the source.
            return before.argrepr in ("+=", "-=") and step.positions == load.positions
    return False


@functools.lru_cache(maxsize=4096)
def variables_read(code: CodeType, load: str) -> tuple[str, ...]:
    """The names that `load`, such as LOAD_GLOBAL, reads for more than keeping a log or a count."""
    read = {
        step.argval
        for steps in steps_of(code)
        for at, step in enumerate(steps)
        if step.opname == load and not only_records(steps, at) and not only_counts(steps, at)
    }
    return tuple(sorted(read))


@functools.lru_cache(maxsize=4096)
def attributes_of(code: CodeType) -> tuple[frozenset[str], frozenset[str]]:
    """The names of the attributes that it reads, and of those that it sets or adds to."""
    named, changed = set(), set()
    for steps in steps_of(code):
        # Where each `x[...]` that is assigned to begins, in the source.
        targets = {start_of(step) for step in steps if step.opname == "STORE_SUBSCR"}
        for step, after in itertools.pairwise(steps):
            if step.opname in ATTRIBUTE_LOADS:
                named.add(step.argval)
                is_called_on = after.opname in ATTRIBUTE_LOADS and after.argval in CHANGING
                if is_called_on or start_of(step) in targets:
                    changed.add(step.argval)
            elif step.opname == "STORE_ATTR":
                changed.add(step.argval)
    return frozenset(named), frozenset(changed)


def start_of(step: dis.Instruction) -> object:
    return step.positions and (step.positions.lineno, step.positions.col_offset)


#: A global's name, and the attributes and constant subscripts that are taken of it in turn.
Access = tuple[tuple[str, object], ...]


def access_at(steps: list[dis.Instruction]) -> Access | None:
    """From the load of a global on. Nothing where that only leads to a store, or to a count."""
    access: list[tuple[str, object]] = [(".", steps[0].argval)]
    at = 1
    while not only_records(steps, at - 1):
        step, following = steps[at], steps[min(at + 1, len(steps) - 1)]
        is_subscript = following.opname == "BINARY_SUBSCR" or following.argrepr == "[]"
        if step.opname in ATTRIBUTE_LOADS:
            access.append((".", step.argval))
            at += 1
        elif step.opname in ("LOAD_CONST", "LOAD_SMALL_INT") and is_subscript:
            access.append(("[", step.argval))
            at += 2
        else:
            sets_attribute = (
                step.opname == "STORE_ATTR"
                or following.opname == "LOAD_ATTR"
                and step.opname == "COPY"
            )
            sets_item = following.opname == "STORE_SUBSCR" or (following.opname, following.arg) == (
                "COPY",
                2,
            )
            return None if sets_attribute or sets_item else tuple(access)
    return None


@functools.lru_cache(maxsize=4096)
def globals_read(code: CodeType) -> tuple[Access, ...]:
    """Such as `args.temperature` or `CONFIG["prompt"]`, each as far as the code spells it out."""
    found = []
    for steps in steps_of(code):
        found += [
            access_at(steps[at : at + 20] + steps[-1:] * 3)
            for at, step in enumerate(steps)
            if step.opname == "LOAD_GLOBAL" and not only_counts(steps, at)
        ]
    return tuple(dict.fromkeys(access for access in found if access))
