"""Finding modules whose files were edited after they were imported.

A check reads files, and would pass while the process still runs the code that they held before.
"""

import ast
import marshal
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType

from ._exact import is_plain
from ._names import code_within, compile_file, is_installed, shape_of


def start_of_process() -> float:
    try:
        ticks = int(Path("/proc/self/stat").read_text().rpartition(")")[2].split()[19])
    except OSError:
        return 0
    age = time.clock_gettime(time.CLOCK_BOOTTIME) - ticks / os.sysconf("SC_CLK_TCK")
    return time.time() - age - 1


# Times only spare the work of comparing. What differs is decided by the code.
STARTED = start_of_process()

#: By name: the module's spec, which a reload replaces, and its code when it was first seen.
first_seen: dict[str, tuple[object, str]] = {}


def own_modules() -> Iterator[tuple[str, ModuleType, str]]:
    for name, module in [*sys.modules.items()]:
        # Asking a lazy module for an attribute would load it.
        scope = object.__getattribute__(module, "__dict__") if type(module) is ModuleType else {}
        file = scope.get("__file__")
        if isinstance(file, str) and file.endswith(".py") and not is_installed(file):
            if name.partition(".")[0] != "runlock":
                yield name, module, os.path.abspath(file)


def loaded_code(module: ModuleType) -> Iterator[CodeType]:
    """Of its functions and methods, and its top level if that is still running."""
    members = [*vars(module).values()]
    for kind in [m for m in members if type(m) is type and m.__module__ == module.__name__]:
        members += vars(kind).values()
    for member in members:
        while type(member) is FunctionType:
            if member.__globals__ is vars(module):
                yield member.__code__
            member = vars(member).get("__wrapped__")
    frame = sys._getframe()
    while frame := frame.f_back:  # type: ignore[assignment]
        if frame.f_globals is vars(module):
            yield frame.f_code


def has_other_constants(module: ModuleType, file: str) -> bool:
    """Whether a name that the file sets once, to a literal, has another value."""
    tree = ast.parse(Path(file).read_bytes())
    stores = [n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and type(n.ctx) is ast.Store]
    for node in tree.body:
        match node:
            case ast.Assign([ast.Name(name)], ast.Constant(value)) if stores.count(name) == 1:
                loaded = vars(module).get(name, value)
                if type(loaded) is type(value) and is_plain(value) and loaded != value:
                    return True
    return False


def compiled_before_edit(module: ModuleType, edited: float) -> CodeType | None:
    """What the import left in __pycache__, unless another has been there since the edit."""
    cached = Path(vars(module).get("__cached__") or "")
    if sys.dont_write_bytecode or not cached.is_file() or cached.stat().st_ctime > edited:
        return None
    code: CodeType = marshal.loads(cached.read_bytes()[16:])
    return code


def is_stale(name: str, module: ModuleType, file: str, edited: float) -> bool:
    if (whole := compile_file(file)) is None:
        return False  # The check itself will say what is wrong with the file.
    spec, then = first_seen.get(name, (None, ""))
    if then and spec is module.__spec__:
        return then != shape_of(whole)
    # A loader of its own, such as pytest's, may have rewritten the code.
    if type(module.__loader__).__name__ != "SourceFileLoader":
        return False
    if compiled := compiled_before_edit(module, edited):
        return shape_of(compiled) != shape_of(whole)
    shapes = {shape_of(code) for code in code_within(whole)}
    own = (code for code in loaded_code(module) if os.path.abspath(code.co_filename) == file)
    if any(shape_of(code) not in shapes for code in own) or has_other_constants(module, file):
        return True
    first_seen[name] = module.__spec__, shape_of(whole)
    return False


def stale_modules() -> dict[str, str]:
    """Their names, by their files."""
    stale = {}
    for name, module, file in own_modules():
        try:
            edited = os.stat(file).st_ctime
            if edited > STARTED and is_stale(name, module, file, edited):
                stale[file] = name
        except (FileNotFoundError, EOFError, ValueError):
            continue
    return stale
