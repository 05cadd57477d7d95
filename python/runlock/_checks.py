"""Freezing and verifying."""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from . import _native
from ._findings import Finding

StrPath = str | os.PathLike[str]
Locks = StrPath | Iterable[StrPath]
Extractors = Mapping[str, Callable[[bytes, str], bytes | str]]
Observe = Mapping[str, str | Callable[[], str]] | Callable[[], Mapping[str, str]]


@dataclass(frozen=True)
class Frozen:
    """A lock's path and digest. `changed` is false when its files had these bytes already."""

    lock: Path
    digest: str
    changed: bool


@dataclass(frozen=True)
class Report:
    """What `verify` saw, and what a pass leaves open. It is true when the check passed."""

    passed: bool
    findings: list[Finding]
    limits: list[dict[str, str]]

    def __bool__(self) -> bool:
        return self.passed


def resolve(observe: Observe) -> dict[str, str]:
    if callable(observe):
        return {name: str(value) for name, value in observe().items()}
    return {name: str(value()) for name, value in observe.items() if callable(value)}


def check_options(
    extractors: Extractors | None = None,
    observe: Observe | None = None,
    binary: StrPath | None = None,
    release: bool = False,
    strict: bool = False,
) -> _native.CheckOptions:
    options = _native.CheckOptions()
    for name, extractor in (extractors or {}).items():
        options.add_extractor(name, extractor)
    if observe is not None:
        options.add_resolver(partial(resolve, observe))
    if isinstance(observe, Mapping):
        options.observed = {k: str(v) for k, v in observe.items() if not callable(v)}
    if release and binary is None:
        raise ValueError("release judges a build; name it with binary")
    options.binary = "" if binary is None else os.fspath(binary)
    options.release = release
    options.strict = strict
    return options


def load_locks(locks: Iterable[Locks], root: StrPath | None) -> list[_native.FrozenLock]:
    paths: list[StrPath] = []
    for item in locks or [""]:
        paths += [item] if isinstance(item, (str, os.PathLike)) else item
    loaded = [_native.load_lock(path, root) for path in paths]
    for warning in filter(None, map(_native.stale_lock_warning, loaded)):
        warnings.warn(warning, stacklevel=3)
    return loaded


def ledger_path(path: StrPath | None) -> StrPath:
    return _native.Ledger.locate() if path is None else path


def verify(
    *locks: Locks,
    root: StrPath | None = None,
    observe: Observe | None = None,
    extractors: Extractors | None = None,
    binary: StrPath | None = None,
    release: bool = False,
) -> Report:
    """Checks the locks, by default the one here, and records nothing.

    `observe` maps dimensions to values or to functions that give them, or is one function that
    gives such a map. An extractor is called with a file's bytes and the entry's argument.
    """
    options = check_options(extractors, observe, binary, release)
    seen = _native.verify(load_locks(locks, root), options)
    return Report(seen["pass"], [Finding(**fields) for fields in seen["findings"]], seen["limits"])


def freeze(
    spec: StrPath = "instrument.yaml",
    *,
    output: StrPath | None = None,
    root: StrPath | None = None,
    extractors: Extractors | None = None,
    keep_version: str | None = None,
    ledger: StrPath | None = None,
) -> Frozen:
    """Turns a spec or a plan into a lock, beside it or in the directory `output`."""
    text = Path(spec).read_bytes()
    if _native.is_plan(text, os.fspath(spec)):
        frozen = _native.freeze_plan(spec, text, output or Path(spec).parent, ledger_path(ledger))
    else:
        options = check_options(extractors)
        frozen = _native.freeze_spec(spec, output, root, options, keep_version, ledger_path(ledger))
    lock, digest, changed, remarks = frozen
    for remark in remarks:
        warnings.warn(remark, stacklevel=2)
    return Frozen(lock, digest, changed)
