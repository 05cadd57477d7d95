"""Hearing of the files that this process opens, through Python's audit hook."""

import functools
import os
import sys
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from pathlib import Path
from types import FrameType
from typing import Any, Self

from ._names import is_installed

READS = ("open", "sqlite3.connect", "os.listdir", "os.scandir")
SYSTEM = ("/dev/", "/etc/", "/proc/", "/sys/", "/usr/lib/", "/usr/share/", "/usr/local/lib/")
#: These read code and packages' metadata, for an import or a traceback.
CODE_READERS = ("importlib", "_frozen_importlib", "linecache", "zipimport", "inspect", "pkgutil")

#: Each open block that records outputs, with what to tell of a file that is being written.
writers: dict[object, Callable[[str], None]] = {}


class Reads:
    """While it is entered, gathers what the current code reads, also in threads that it starts."""

    def __init__(self) -> None:
        self.paths: set[str] = set()
        self.made: set[str] = set()
        self.entries = 0
        listen()

    def __enter__(self) -> Self:
        self.entries += 1
        watching.set((*watching.get(), self))
        return self

    def __exit__(self, *error: object) -> None:
        self.entries -= 1
        watching.set(tuple(other for other in watching.get() if other is not self))


watching: ContextVar[tuple[Reads, ...]] = ContextVar("watching", default=())


def current_watchers() -> list[Reads]:
    return [reads for reads in watching.get() if reads.entries]


def watched(work: Callable[..., Any]) -> Callable[..., Any]:
    """`work` for another thread, with the watchers of the code that hands it over."""
    watchers = tuple(current_watchers())

    def run(*args: Any, **kwargs: Any) -> Any:
        before = watching.set(watchers)
        try:
            return work(*args, **kwargs)
        finally:
            watching.reset(before)

    return run if watchers else work


def follow_threads() -> None:
    """A thread inherits no context, and no audit event says who has given it its work."""
    start, submit = threading.Thread.start, ThreadPoolExecutor.submit

    @functools.wraps(start)
    def start_watched(thread: threading.Thread) -> None:
        if current_watchers():
            vars(thread)["run"] = watched(thread.run)
        start(thread)

    def submit_watched(pool: ThreadPoolExecutor, work: Any, /, *args: Any, **kwargs: Any) -> Any:
        return submit(pool, watched(work), *args, **kwargs)

    threading.Thread.start = start_watched  # type: ignore[method-assign, assignment]
    ThreadPoolExecutor.submit = submit_watched  # type: ignore[method-assign, assignment]


def is_for_code(frame: FrameType | None) -> bool:
    while frame is not None:
        module = str(frame.f_globals.get("__name__"))
        if module.partition(".")[0] in CODE_READERS or module == "runlock._names":
            return True
        if not is_installed(frame.f_code.co_filename):
            return False
        frame = frame.f_back
    return False


def hear(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in READS and event != "os.rename":
        return
    watchers = current_watchers()
    given = arguments[1 if event == "os.rename" else 0]
    if not (watchers or writers) or not isinstance(given, (str, bytes, os.PathLike, type(None))):
        return
    try:
        path = os.path.abspath(os.fsdecode(given or "."))
    except OSError:
        return
    flags = arguments[2] if event == "open" else os.O_WRONLY if event == "os.rename" else 0
    if flags & os.O_ACCMODE != os.O_RDONLY:
        for tell in [*writers.values()]:
            tell(path)
    if not watchers:
        return
    is_made = event == "os.rename" or flags & (os.O_TRUNC | os.O_EXCL) or not os.path.exists(path)
    is_read = flags & os.O_ACCMODE != os.O_WRONLY and not is_for_code(sys._getframe(1))
    for reads in watchers:
        if is_made:
            reads.made.add(path)
        elif is_read and path not in reads.made:
            reads.paths.add(path)


@functools.cache
def listen() -> None:
    """A hook cannot be removed, so it is added only once it is needed."""
    sys.addaudithook(hear)
    follow_threads()


def is_of_the_machine(path: str) -> bool:
    """Whether it is the system's, a package's, or one of the user's settings and caches."""
    if path.startswith(SYSTEM) or is_installed(path + os.sep) or path == tempfile.gettempdir():
        return True
    return path.startswith(f"{Path.home()}{os.sep}.")
