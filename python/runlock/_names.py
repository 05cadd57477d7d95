"""Names for functions and classes that are the same in every process and on every machine."""

import functools
import hashlib
import os
import sys
import sysconfig
import tokenize
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import CodeType, FunctionType

STANDARD_LIBRARY = sysconfig.get_path("stdlib") + os.sep
MAIN = ("__main__", "__mp_main__")


def is_installed(file: str) -> bool:
    """Whether the file is Python's own or a package's, and so not the user's."""
    installed = ("/site-packages/", "/dist-packages/", "<frozen ")
    return file.startswith(STANDARD_LIBRARY) or any(part in file for part in installed)


def is_users(kind: type) -> bool:
    """Whether a class is the user's own. One that was typed into an interpreter has no file."""
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    if kind.__module__.partition(".")[0] == "runlock":
        return False
    return not is_installed(file) if isinstance(file, str) else kind.__module__ in MAIN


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
    """A file below one of `roots` is named by its path there, however it came to be imported."""

    def __init__(self, roots: Sequence[Path] = (), locked: Sequence[Path] = ()) -> None:
        self.roots = roots
        self.locked = {self.work_out("", str(file)) for file in locked}
        self.modules: dict[tuple[str, str], str] = {}
        self.definitions: dict[str, list[str]] = {}

    def of_module(self, name: str, file: object) -> str:
        if not isinstance(file, str):
            return "__main__" if name in MAIN else name
        if (name, file) not in self.modules:
            self.modules[name, file] = self.work_out(name, file)
        return self.modules[name, file]

    def work_out(self, name: str, file: str) -> str:
        if is_installed(file) and name not in MAIN:
            return name
        for path in (Path(os.path.abspath(file)), Path(file).resolve()):
            for root in self.roots:
                if path.is_relative_to(root):
                    return str(path.relative_to(root))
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
        is_pinned = module in self.locked or is_installed(code.co_filename)
        return (
            name if is_pinned and self.is_defined_once(code) else f"{name}:{digest_of_code(code)}"
        )

    def is_defined_once(self, code: CodeType) -> bool:
        """Never so for a lambda, nor for what was typed into an interpreter or a notebook."""
        file = code.co_filename
        if code.co_name == "<lambda>":
            return False
        if file not in self.definitions:
            whole = compile_file(file) if file.endswith(".py") and "ipykernel" not in file else None
            self.definitions[file] = [c.co_qualname for c in code_within(whole)] if whole else []
        return self.definitions[file].count(code.co_qualname) == 1
