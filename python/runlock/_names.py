"""Names for functions and classes that are the same in every process and on every machine."""

import contextlib
import functools
import hashlib
import os
import re
import sys
import sysconfig
import tokenize
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType

from . import _native

DEFINITION = re.compile(r"^\s*(?:async\s+def|def|class)\s+(\w+)", re.M)
STANDARD_LIBRARY = sysconfig.get_path("stdlib") + os.sep
MAIN = ("__main__", "__mp_main__")


def is_installed(file: str) -> bool:
    """Whether the file is Python's own or a package's, and so not the user's."""
    installed = ("/site-packages/", "/dist-packages/", "<frozen ")
    return file.startswith(STANDARD_LIBRARY) or any(part in file for part in installed)


def is_users_module(module: object) -> bool:
    """One that was typed into an interpreter has no file, nor has a bare directory of modules."""
    scope = getattr(module, "__dict__", {})
    if str(scope.get("__name__")).partition(".")[0] == "runlock":
        return False
    file = scope.get("__file__") or next(iter(scope.get("__path__") or ()), None)
    return not is_installed(file) if isinstance(file, str) else scope.get("__name__") in MAIN


def is_users(kind: type) -> bool:
    """A class counts as the user's if its module is missing from sys.modules, too."""
    return kind.__module__ not in sys.modules or is_users_module(sys.modules[kind.__module__])


def code_within(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from code_within(constant)


def shape_of(constant: object) -> str:
    """What code does, without where it stands in its file."""
    if isinstance(constant, CodeType):
        names = constant.co_names, constant.co_varnames, constant.co_freevars
        return f"{constant.co_code.hex()}{names}{shape_of(constant.co_consts)}"
    if isinstance(constant, frozenset):
        return f"set{sorted(map(shape_of, constant))}"
    return f"{[*map(shape_of, constant)]}" if isinstance(constant, tuple) else repr(constant)


@functools.lru_cache(maxsize=4096)
def digest_of_code(code: CodeType) -> str:
    return hashlib.sha256(shape_of(code).encode()).hexdigest()


def compile_file(file: str) -> CodeType | None:
    try:
        with tokenize.open(file) as source:
            return compile(source.read(), file, "exec", dont_inherit=True)
    except (FileNotFoundError, NotADirectoryError, SyntaxError, ValueError):
        return None


class Names:
    """For one step of a run. A file below one of its roots is named by its path there."""

    def __init__(
        self, run: _native.Run | None = None, instrument: str | None = None, step: str = ""
    ) -> None:
        self.run, self.instrument, self.step = run, instrument, step
        self.roots = run.roots(instrument) if run else []
        self.pinned: dict[str, bool] = {}
        self.modules: dict[tuple[str, str], str] = {}
        self.definitions: dict[str, list[str]] = {}

    def pins_path(self, path: str) -> bool:
        """Whether the step's answers are served only while that file, below a root, is the same."""
        if path not in self.pinned:
            self.pinned[path] = bool(self.run and self.run.pins(self.instrument, self.step, path))
        return self.pinned[path]

    def pins(self, function: FunctionType) -> bool:
        """Whether its name and the lock are enough to say what it does."""
        code, scope = function.__code__, function.__globals__
        file = scope.get("__file__")
        is_locked = self.pins_path(self.of_module(str(scope.get("__name__")), file))
        return (is_locked or is_installed(code.co_filename)) and self.is_defined_once(code)

    @functools.cached_property
    def defined(self) -> Counter[str]:
        """How often the locked files define each name."""
        names: Counter[str] = Counter()
        for file in self.run.locked_python_files() if self.run else ():
            with contextlib.suppress(OSError):
                names.update(DEFINITION.findall(file.read_text(errors="replace")))
        return names

    def is_known_as(self, code: FunctionType | type, name: str) -> bool:
        """Whether `name` can only mean this function or class, which the lock holds."""
        if code.__qualname__ != name or self.defined[name] != 1:
            return False
        if isinstance(code, type):
            return self.pins_path(self.of_class(code).partition(":")[0])
        return not is_installed(code.__code__.co_filename) and self.pins(code)

    def path_in_root(self, file: str) -> str | None:
        """Nothing for a file that is outside the roots, or is a package's."""
        for path in (
            () if is_installed(file) else (Path(os.path.abspath(file)), Path(file).resolve())
        ):
            for root in self.roots:
                if path.is_relative_to(root):
                    return str(path.relative_to(root))
        return None

    def of_module(self, name: str, file: object) -> str:
        if not isinstance(file, str):
            return "__main__" if name in MAIN else name
        if (name, file) not in self.modules:
            self.modules[name, file] = self.work_out(name, file)
        return self.modules[name, file]

    def work_out(self, name: str, file: str) -> str:
        if is_installed(file) and name not in MAIN:
            return name
        if path := self.path_in_root(file):
            return path
        if name not in MAIN:
            return name
        return os.path.relpath(file, self.roots[-1]) if self.roots else os.path.basename(file)

    def of_class(self, kind: type) -> str:
        file = getattr(sys.modules.get(kind.__module__), "__file__", None)
        return f"{self.of_module(kind.__module__, file)}:{kind.__qualname__}"

    def of_function(self, function: FunctionType) -> str:
        """Its code counts only where its name and the lock are not enough."""
        code, scope = function.__code__, function.__globals__
        module = self.of_module(str(scope.get("__name__")), scope.get("__file__"))
        name = f"{module}:{code.co_qualname}"
        return name if self.pins(function) else f"{name}:{digest_of_code(code)}"

    def is_defined_once(self, code: CodeType) -> bool:
        """A name is never enough for a lambda, or for code from an interpreter or a notebook."""
        file = code.co_filename
        if code.co_name == "<lambda>":
            return False
        if file not in self.definitions:
            whole = compile_file(file) if file.endswith(".py") and "ipykernel" not in file else None
            self.definitions[file] = [c.co_qualname for c in code_within(whole)] if whole else []
        return self.definitions[file].count(code.co_qualname) == 1
