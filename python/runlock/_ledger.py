"""Questions to a ledger. Answers have the shape that the commands print under --json."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, cast

from . import _native
from ._checks import Extractors, Observe, StrPath, check_options, ledger_path
from ._exact import Exact
from ._findings import Verdict, verdict_in
from ._names import Names

Record = dict[str, Any]


def listed(choice: str | Iterable[str]) -> list[str]:
    return [choice] if isinstance(choice, str) else list(choice)


def record(text: str) -> Record:
    return cast(Record, json.loads(text))


def records(text: str) -> list[Record]:
    return cast(list[Record], json.loads(text))


class Ledger:
    """An existing ledger: the one named, else $RUNLOCK_LEDGER, else the nearest one.

    A `run` is an id, a unique prefix, or "last".
    """

    def __init__(self, path: StrPath | None = None) -> None:
        self._native = _native.Ledger.open(ledger_path(path))

    @property
    def path(self) -> Path:
        return self._native.path

    def runs(
        self, *, attribution: str | Iterable[str] = (), state: str | Iterable[str] = (),
        instrument: str | None = None, version: str | None = None, digest: str | None = None,
        labels: Mapping[str, str] | None = None, since: str | None = None, until: str | None = None,
        finding: str | None = None, path: str | None = None, limit: int | None = None,
    ) -> list[Record]:
        """Newest first. The filters are those of `runlock runs`."""
        return records(self._native.runs(
            listed(attribution), listed(state), instrument, version, digest, dict(labels or {}),
            since, until, finding, path, limit,
        ))

    def show(self, run: str = "last") -> Record:
        return record(self._native.show(run))

    def compare(self, run: str, other: str) -> Record:
        return record(self._native.compare(run, other))

    def log(self, run: str | None = None) -> list[Record]:
        return records(self._native.log(run))

    def cache_stats(self) -> list[Record]:
        return records(self._native.cache_stats())

    def explain(
        self, step: str, model: str, payload: object, *,
        replicate: int | None = None, instrument: str | None = None, run: str = "last",
    ) -> Record:
        """Why `run` hits or misses."""
        if isinstance(payload, Exact):
            joined = self._native.join(self.show(run)["id"], check_options())
            payload = payload.as_data(Names(joined.roots(instrument)))
        measurement = _native.Measurement(step, model, payload, replicate, instrument)
        return record(self._native.explain(run, measurement))

    def audit(self, heads: Iterable[str] = ()) -> Record:
        return record(self._native.audit(listed(heads)))

    def recover(
        self, run: str, *, observe: Observe | None = None, extractors: Extractors | None = None,
    ) -> Verdict:
        """Gives an abandoned run its late postflight."""
        return verdict_in(self._native.recover(run, check_options(extractors, observe)))

    def revoke(self, run: str, reason: str) -> list[str]:
        """Makes a run invalid, with all that its entries reached, and returns their ids."""
        return self._native.revoke(run, reason)

    def vouch(self, run: str, reason: str) -> int:
        """Releases a closed run's quarantined entries on your word, and returns how many."""
        return self._native.vouch(run, reason)

    def backup(self, target: StrPath, *, force: bool = False) -> None:
        """`force` replaces an earlier backup, in one step."""
        (self._native.replace_backup if force else self._native.backup)(target)

    def merge(self, *sources: StrPath) -> Record:
        return record(self._native.merge(list(sources)))
