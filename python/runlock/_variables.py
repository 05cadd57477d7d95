"""The outside variables that a function's code names, going by its bytecode."""

import collections
import dis
import functools
import itertools
import queue
from collections.abc import Iterator
from dataclasses import dataclass
from types import CodeType

from ._names import code_within

Steps = list[dis.Instruction]

#: By exact type, the methods that put something into a container and give nothing of it back.
RECORDING: dict[type, tuple[str, ...]] = {
    list: ("append", "extend"),
    set: ("add",),
    collections.deque: ("append", "appendleft", "extend"),
    queue.Queue: ("put", "put_nowait"),
}
ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD")
GLOBAL_LOADS = ("LOAD_GLOBAL", "LOAD_NAME")


@dataclass(frozen=True)
class Use:
    """One place where code names a variable, such as `os` in `os.environ["MODEL"]`."""

    name: str
    #: What is taken of it in turn: (".", an attribute) or ("[", a constant).
    path: tuple[tuple[str, object], ...] = ()
    #: The text that the end of the path is called with, as in `getenv("MODEL", "small")`.
    called_with: str | None = None
    #: Whether this is the name in `total += cost`.
    is_added_to: bool = False

    def only_writes(self, value: object) -> bool:
        """Whether nothing of the value can reach an answer from here."""
        if self.is_added_to:
            return type(value) in (int, float, str, list)
        return any(self.path == ((".", method),) for method in RECORDING.get(type(value), ()))


@dataclass(frozen=True)
class Import:
    """A name that an import inside a function binds."""

    module: str
    level: int
    #: What is taken from the module; None for the module itself.
    member: str | None
    #: Whether the name is bound to the top package, as `import os.path` binds `os`.
    binds_package: bool


def steps_of(code: CodeType) -> Iterator[Steps]:
    """Its own instructions, and those of each function inside it."""
    for part in code_within(code):
        yield [step for step in dis.get_instructions(part) if step.opname != "EXTENDED_ARG"]


def is_added_to(steps: Steps, at: int) -> bool:
    load = steps[at]
    store = load.opname.replace("LOAD", "STORE")
    for before, step in itertools.pairwise(steps[at:]):
        if (step.opname, step.argval) == (store, load.argval):
            # The load and the store of such a statement are both of one name in the source.
            return before.argrepr in ("+=", "-=") and step.positions == load.positions
    return False


def text_argument(steps: Steps) -> str | None:
    """The first argument of the call that begins with these steps, if that is constant text."""
    first, *rest = [step for step in steps if step.opname != "PUSH_NULL"] or [steps[0]]
    if first.opname != "LOAD_CONST" or not isinstance(first.argval, str):
        return None
    for count, step in enumerate(rest[:2], 1):
        if step.opname in ("PRECALL", "CALL"):
            return first.argval if step.arg == count else None
        if not step.opname.startswith("LOAD_") or step.opname in ATTRIBUTE_LOADS:
            break
    return None


def use_at(steps: Steps, at: int, name: str) -> Use:
    path: list[tuple[str, object]] = []
    end = at + 1
    while True:
        step, following = steps[end], steps[min(end + 1, len(steps) - 1)]
        is_subscript = following.opname == "BINARY_SUBSCR" or following.argrepr == "[]"
        if step.opname in ATTRIBUTE_LOADS:
            path.append((".", step.argval))
            end += 1
        elif step.opname in ("LOAD_CONST", "LOAD_SMALL_INT") and is_subscript:
            path.append(("[", None if isinstance(step.argval, slice) else step.argval))
            end += 2
        else:
            called_with = text_argument(steps[end : end + 5])
            return Use(name, tuple(path), called_with, is_added_to(steps, at))


@functools.lru_cache(maxsize=4096)
def uses_in(code: CodeType, loads: tuple[str, ...]) -> tuple[Use, ...]:
    """The uses of names by instructions that start with one of `loads`, such as LOAD_DEREF."""
    uses: list[Use] = []
    for steps in steps_of(code):
        for at, step in enumerate(steps):
            if any(load in step.opname for load in loads):
                # Later Pythons join two instructions into one, which then has two names.
                *earlier, last = step.argval if isinstance(step.argval, tuple) else [step.argval]
                if step.opname.startswith("LOAD"):
                    uses += map(Use, earlier)
                uses.append(use_at(steps, at, last))
    return tuple(dict.fromkeys(uses))


@functools.lru_cache(maxsize=4096)
def imports_in(code: CodeType) -> tuple[tuple[str, Import], ...]:
    found = []
    for steps in steps_of(code):
        for at, step in enumerate(steps):
            if step.opname != "IMPORT_NAME":
                continue
            level, is_from = steps[at - 2].argval, steps[at - 1].argval is not None
            member = None
            for later in steps[at + 1 :]:
                if later.opname == "IMPORT_FROM":
                    member = later.argval
                elif later.opname.startswith("STORE_"):
                    name = later.argval[0] if isinstance(later.argval, tuple) else later.argval
                    taken = member if is_from else None
                    found.append((name, Import(step.argval, level, taken, member is None)))
                    if not is_from:
                        break
                elif is_from:
                    break
    return tuple(found)
