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
            if step.opname == load and not only_records(steps[at:at + 4]):
                read.add(step.argval)
    return tuple(sorted(read))
