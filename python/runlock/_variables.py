"""Which outside variables a function's answer can depend on, going by its bytecode."""

import dis
import functools
from types import CodeType

from ._names import code_within

#: Methods that put something into a container and give nothing of it back.
RECORDING = {"append", "appendleft", "add", "extend", "put", "put_nowait"}


def only_records(steps: list[dis.Instruction]) -> bool:
    """Whether the steps from the load of a variable on are `log.append(...)` or `count += 1`."""
    load, after = steps[0], steps[1:]
    if after[0].opname in ("LOAD_METHOD", "LOAD_ATTR") and after[0].argval in RECORDING:
        return True
    return (
        len(after) == 3
        and after[0].opname in ("LOAD_CONST", "LOAD_SMALL_INT")
        and after[1].argrepr in ("+=", "-=")
        and after[2].argval == load.argval
    )


@functools.lru_cache(maxsize=4096)
def variables_read(code: CodeType, load: str) -> tuple[str, ...]:
    """The names that `load`, such as LOAD_GLOBAL, reads for more than keeping a log or a count."""
    read = set()
    for part in code_within(code):
        steps = [step for step in dis.get_instructions(part) if step.opname != "EXTENDED_ARG"]
        for at, step in enumerate(steps):
            if step.opname == load and not only_records(steps[at : at + 4]):
                read.add(step.argval)
    return tuple(sorted(read))


#: A global's name, and the attributes and constant subscripts that are taken of it in turn.
Access = tuple[tuple[str, object], ...]


def access_at(steps: list[dis.Instruction]) -> Access | None:
    """From the load of a global on. Nothing where that only leads to a store, or to a count."""
    access: list[tuple[str, object]] = [(".", steps[0].argval)]
    at = 1
    while not only_records([steps[0], *steps[at : at + 3]]):
        step, following = steps[at], steps[min(at + 1, len(steps) - 1)]
        is_subscript = following.opname == "BINARY_SUBSCR" or following.argrepr == "[]"
        if step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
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
    for part in code_within(code):
        steps = [step for step in dis.get_instructions(part) if step.opname != "EXTENDED_ARG"]
        found += [
            access_at(steps[at : at + 20] + steps[-1:] * 3)
            for at, step in enumerate(steps)
            if step.opname == "LOAD_GLOBAL"
        ]
    return tuple(dict.fromkeys(access for access in found if access))
