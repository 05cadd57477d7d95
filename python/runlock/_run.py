"""Runs: the block that brackets one, and finding the current one."""

import asyncio
import contextvars
import functools
import json
import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal

from . import _native
from ._blocks import OpenBlocks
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
from ._modules import stale_modules
from ._tasks import checkers
from ._values import Cost, Validator
from ._worker import Job, WorkerCheck


def describe(findings: list[Finding]) -> str:
    return _native.describe(json.dumps([asdict(finding) for finding in findings])).rstrip()


class Run:
    """A run that passed its preflight. It can be pickled, so other processes here can join it."""

    def __init__(
        self, native: _native.Run,
        extractors: Extractors | None = None, observe: Observe | None = None,
        outer: _native.Run | None = None,
    ) -> None:
        self._native, self._outer = native, outer
        self._remarked: set[Finding] = set()
        self._callbacks = extractors, observe
        self.id: str = native.id
        self.cache = Cache(native)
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
        replicate: int | None = None, instrument: str | None = None, validate: Validator = None,
        cost: Cost = None, batch_size: int = 8, root: StrPath | Callable[[], StrPath] | None = None,
    ) -> list[Any]:
        """`fn(payload)` for each payload, in order: hits from the cache, misses from `executor`.

        Each worker checks its own copy of the apparatus around each batch; `root` says where that
        is, as a path or a function that the worker calls. See docs/clusters.md.
        """
        if batch_size < 1:
            raise ValueError("batch_size must be at least 1")
        job = Job(WorkerCheck.of(self._native, *self._callbacks, root), fn, validate, cost)
        campaign = Campaign(self.cache, executor, job, step, model, replicate, instrument)
        return campaign.results(list(payloads), batch_size)

    def _require_sound(self, verdict: Verdict, cause: BaseException | None = None) -> None:
        if verdict.attribution != "invalid":
            self._remarked.update(self.preflight)
            if remarks := [f for f in verdict.findings if f not in self._remarked]:
                self._remarked.update(remarks)
                warn(f"the check passed, with remarks\n{describe(remarks)}", UserWarning)
            return
        lines = describe(verdict.findings)
        message = f"run {self.id[:12]} is invalid: {verdict.reason}\n{lines}".rstrip()
        raise Invalid(message, self.id, verdict.findings) from cause


@functools.lru_cache(maxsize=8)
def join(ledger: StrPath, run_id: str) -> Run:
    return Run(_native.Ledger.open(ledger).join(run_id, check_options()))


blocks: OpenBlocks[Run] = OpenBlocks()


def is_in_a_run() -> bool:
    return bool(blocks.chains or os.environ.get("RUNLOCK_RUN"))


def could_mean_an_outer_run(inner: Run) -> bool:
    """A thread that is older than a block may be working for it or for what is around it."""
    if not blocks.predates(inner):
        return False
    if len(blocks.chains) > 1:
        return True
    outer = inner._outer
    return outer is not None and outer.lock_digests() != inner._native.lock_digests()


def current() -> Run:
    """The run of the enclosing block, else the one that `runlock run` or a parent process began."""
    if run := blocks.enclosing():
        return run
    if (inner := blocks.innermost()) and not could_mean_an_outer_run(inner):
        return inner
    if blocks.chains:
        raise Error("several runs are open; pass the one you mean to this thread", "run-state")
    if run_id := os.environ.get("RUNLOCK_RUN"):
        return join(os.environ.get("RUNLOCK_LEDGER") or _native.Ledger.locate(), run_id)
    raise Error("there is no current run; use `runlock run`, or `with runlock.run():`", "run-state")


def outer_run() -> _native.Run | None:
    """What a block that begins now is inside."""
    if run := blocks.enclosing():
        return run._native
    if not blocks.chains:
        return _native.run_in_environment()
    # Another thread's block has put its own run into the environment.
    inner = blocks.innermost()
    if inner and not blocks.predates(inner):
        return inner._native
    return next(iter([*blocks.chains]))._outer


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

    def __init__(self, begin: Callable[[_native.Run | None], Run]) -> None:
        self._begin = begin
        self._pid = os.getpid()

    def _close(self, error: BaseException | None) -> None:
        if os.getpid() != self._pid:  # A forked child may leave the block too.
            return
        run = self._run
        try:
            run.cache._computer.under_way.wait()
        finally:
            run._outer = None
            run.verdict = verdict_in(run._native.finish(*outcome_of(error)))
        run._require_sound(run.verdict, error)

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
        return self._enter(self._begin(outer_run()))

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            self._close(error)
        finally:
            blocks.change(self._run, entering=False)

    async def __aenter__(self) -> Run:
        begin = functools.partial(contextvars.copy_context().run, self._begin, outer_run())
        return self._enter(await asyncio.wrap_future(checkers.submit(begin)))

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        close = functools.partial(contextvars.copy_context().run, self._close, error)
        closing = asyncio.wrap_future(checkers.submit(close))
        try:
            await asyncio.shield(closing)
        except asyncio.CancelledError:
            self._run.cache._computer.under_way.must_hurry = True
            await asyncio.shield(closing)
            raise
        finally:
            blocks.change(self._run, entering=False)


def run(
    *locks: Locks,
    labels: Mapping[str, object] | None = None,
    root: StrPath | None = None,
    observe: Observe | None = None,
    extractors: Extractors | None = None,
    binary: StrPath | None = None,
    release: bool = False,
    strict: bool = False,
    cache: Literal["use", "refresh", "off", "require"] | None = None,
    ledger: StrPath | None = None,
) -> Block:
    """Brackets a block with two checks of the locks, by default the one here, and records it.

    Entering raises Refused if the preflight fails. Leaving records the postflight and how the block
    ended, and raises Invalid if the run cannot be attributed. The options are those of `verify`
    and of `runlock run`. Inside another run, `cache` is that run's mode by default, and always if
    that must not spend.
    """

    def begin(outer: _native.Run | None) -> Run:
        options = check_options(extractors, observe, binary, release, strict)
        texts = {name: str(value) for name, value in (labels or {}).items()}
        command = [os.fsencode(word) for word in sys.argv]
        with notices() as told:
            native = _native.begin(
                lock_paths(locks), root or "", options, texts, command,
                None if cache is None else str(cache), ledger_path(ledger), outer, stale_modules(),
                told,
            )
        if native.refused:
            raise Refused(native.refusal().rstrip(), native.id, findings_in(native.preflight()))
        return Run(native, extractors, observe, outer)

    return Block(begin)
