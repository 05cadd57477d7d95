"""Runs: the block that brackets one, and finding the current one."""

import asyncio
import json
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from contextvars import ContextVar
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal

from . import _native
from ._cache import Cache, warn_or_raise
from ._checks import (
    Extractors,
    Locks,
    Observe,
    StrPath,
    check_options,
    ledger_path,
    lock_paths,
    notices,
)
from ._errors import Error, Invalid, Refused, warn
from ._findings import Finding, Verdict, findings_in, verdict_in
from ._map import Campaign
from ._values import Cost, Validator
from ._worker import Job, WorkerCheck


class Run:
    """A run that passed its preflight. It can be pickled, so other processes here can join it."""

    def __init__(
        self, native: _native.Run,
        extractors: Extractors | None = None, observe: Observe | None = None,
    ) -> None:
        self._native = native
        self._callbacks = extractors, observe
        self.id: str = native.id
        self.cache = Cache(native.cache())
        #: Set when the block is left.
        self.verdict: Verdict | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return join, (self._environment()["RUNLOCK_LEDGER"], self.id)

    def _environment(self) -> dict[str, str]:
        return {name: os.fsdecode(value) for name, value in self._native.environment().items()}

    @property
    def root(self) -> Path:
        """Where to read the locked files: under `runlock run --custody`, the run's own copy."""
        return self._native.root()

    @property
    def preflight(self) -> list[Finding]:
        """The preflight's advisory findings."""
        return findings_in(self._native.preflight())

    def checkpoint(self) -> None:
        """Checks again and vouches for the entries so far. Raises Invalid, so spending stops."""
        try:
            verdict = verdict_in(self._native.checkpoint())
        except Error as error:
            return warn_or_raise(error, "the checkpoint was not recorded")
        self._require_sound(verdict)

    def map(
        self, executor: Executor, step: str, model: str, payloads: Iterable[Any],
        fn: Callable[[Any], object], *,
        replicate: int = 0, instrument: str | None = None, validate: Validator = None,
        cost: Cost = None, batch_size: int = 8, root: StrPath | Callable[[], StrPath] | None = None,
    ) -> list[Any]:
        """`fn(payload)` for each payload, in order: hits from the cache, misses from `executor`.

        Each worker checks its own copy of the apparatus around each batch; `root` says where that
        is, as a path or a function that the worker calls. See docs/clusters.md.
        """
        if batch_size < 1:
            raise ValueError("batch_size must be at least 1")
        job = Job(WorkerCheck.of(self._native, *self._callbacks, root), fn, validate, cost)
        campaign = Campaign(self._native, executor, job, step, model, replicate, instrument)
        return campaign.results(list(payloads), batch_size)

    def _require_sound(self, verdict: Verdict, cause: BaseException | None = None) -> None:
        if verdict.attribution != "invalid":
            return
        lines = _native.describe(json.dumps([asdict(finding) for finding in verdict.findings]))
        message = f"run {self.id[:12]} is invalid: {verdict.reason}\n{lines}".rstrip()
        raise Invalid(message, self.id, verdict.findings) from cause


joined: dict[tuple[StrPath, str], Run] = {}


def join(ledger: StrPath, run_id: str) -> Run:
    if (ledger, run_id) not in joined:
        opened = _native.Ledger.open(ledger)
        joined[ledger, run_id] = Run(opened.join(run_id, check_options()))
    return joined[ledger, run_id]


class OpenBlocks:
    """The blocks that are open in this process, and the variables that its children inherit."""

    NAMES = ("RUNLOCK_RUN", "RUNLOCK_LEDGER", "RUNLOCK_ROOT")

    def __init__(self) -> None:
        self.here: ContextVar[tuple[Run, ...]] = ContextVar("runlock", default=())
        self.chains: dict[Run, tuple[Run, ...]] = {}
        self.outside: list[str | None] = []
        self.renew_lock()
        os.register_at_fork(after_in_child=self.renew_lock)

    def renew_lock(self) -> None:
        self.lock = threading.RLock()

    def innermost(self) -> Run | None:
        """Nothing when blocks are open side by side: a guess could use another lock's cache."""
        with self.lock:
            holds_all = (r for r, chain in self.chains.items() if set(self.chains) <= set(chain))
            return next(holds_all, None)

    def change(self, run: Run, entering: bool) -> None:
        chain = tuple(other for other in self.here.get() if other is not run)
        self.here.set((*chain, run) if entering else chain)
        with self.lock:
            if not self.chains:
                self.outside = [os.environ.get(name) for name in self.NAMES]
            if entering:
                self.chains[run] = self.here.get()
            else:
                del self.chains[run]
            values = [None, *self.outside[1:]] if self.chains else self.outside
            if inner := self.innermost():
                values = [*map(inner._environment().get, self.NAMES)]
            for name, value in zip(self.NAMES, values):
                if value is None:
                    os.environ.pop(name, None)
                else:
                    os.environ[name] = value


blocks = OpenBlocks()


def current() -> Run:
    """The run of the enclosing block, else the one that `runlock run` or a parent process began."""
    if chain := blocks.here.get():
        return chain[-1]
    if inner := blocks.innermost():
        return inner
    if run_id := os.environ.get("RUNLOCK_RUN"):
        return join(_native.Ledger.locate(), run_id)
    if blocks.chains:
        raise Error("several runs are open; pass the one you mean to this thread", "run-state")
    raise Error("there is no current run; use `runlock run`, or `with runlock.run():`", "run-state")


def outcome_of(error: BaseException | None) -> tuple[int | None, int | None, str]:
    """The exit code, signal and exception, as they would be if `error` ended the process."""
    if error is None:
        return 0, None, ""
    name = type(error).__qualname__
    if isinstance(error, KeyboardInterrupt):
        return None, signal.SIGINT.value, name
    if isinstance(error, SystemExit) and (error.code is None or isinstance(error.code, int)):
        return (error.code or 0) % 256 or int(bool(error.code)), None, name
    return 1, None, name


class Block:
    """What `run` returns: a context manager, plain or async."""

    def __init__(self, begin: Callable[[], Run]) -> None:
        self._begin = begin
        self._pid = os.getpid()

    def _close(self, error: BaseException | None) -> None:
        if os.getpid() == self._pid:  # A forked child may leave the block too.
            self._run.verdict = verdict_in(self._run._native.finish(*outcome_of(error)))
            self._run._require_sound(self._run.verdict, error)

    def _enter(self, run: Run) -> Run:
        self._run, self._pid = run, os.getpid()
        if "RUNLOCK_RUN" in os.environ and multiprocessing.active_children():
            warn(
                "worker processes were started under an outer run, and `current()` and `cached` "
                "there use its cache; pass them this run, or start them inside its block"
            )
        blocks.change(run, entering=True)
        return run

    def __enter__(self) -> Run:
        return self._enter(self._begin())

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        blocks.change(self._run, entering=False)
        self._close(error)

    async def __aenter__(self) -> Run:
        return self._enter(await asyncio.to_thread(self._begin))

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        blocks.change(self._run, entering=False)
        await asyncio.to_thread(self._close, error)


def run(
    *locks: Locks,
    labels: Mapping[str, object] | None = None,
    root: StrPath | None = None,
    observe: Observe | None = None,
    extractors: Extractors | None = None,
    binary: StrPath | None = None,
    release: bool = False,
    strict: bool = False,
    cache: Literal["use", "refresh", "off", "require"] = "use",
    ledger: StrPath | None = None,
) -> Block:
    """Brackets a block with two checks of the locks, by default the one here, and records it.

    Entering raises Refused if the preflight fails. Leaving records the postflight and how the block
    ended, and raises Invalid if the run cannot be attributed. The options are those of `verify`
    and of `runlock run`.
    """

    def begin() -> Run:
        options = check_options(extractors, observe, binary, release, strict)
        texts = {name: str(value) for name, value in (labels or {}).items()}
        command = [os.fsencode(word) for word in sys.argv]
        with notices() as told:
            native = _native.begin(
                lock_paths(locks), root or "", options, texts, command, str(cache),
                ledger_path(ledger), told,
            )
        if native.refused:
            raise Refused(native.refusal().rstrip(), native.id, findings_in(native.preflight()))
        return Run(native, extractors, observe)

    return Block(begin)
