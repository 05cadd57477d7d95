"""Exceptions and warnings. All can be pickled, so they can come home from a worker."""

import sys
import warnings
from collections.abc import Sequence

from ._findings import Finding


class Error(Exception):
    """runlock could not act. `code` is stable, such as "bad-input" or "ledger-busy"."""

    def __init__(self, message: str, code: str = "") -> None:
        super().__init__(message)
        self.code = code


class CacheMiss(Error):
    """A miss in a run that must not spend."""


class Rejected(Error):
    """The caller's validator rejected an answer, so it was not stored. `value` is that answer."""

    def __init__(self, message: str, value: object = None) -> None:
        super().__init__(message, "rejected")
        self.value = value


class Refused(Error):
    """A check failed before any work was done."""

    def __init__(self, message: str, run_id: str = "", findings: Sequence[Finding] = ()) -> None:
        super().__init__(message, "refused")
        self.run_id = run_id
        self.findings = list(findings)


class Invalid(Error):
    """The run cannot be attributed. An exception that ended its block is the `__cause__`."""

    def __init__(self, message: str, run_id: str = "", findings: Sequence[Finding] = ()) -> None:
        super().__init__(message, "invalid")
        self.run_id = run_id
        self.findings = list(findings)


class CacheWarning(UserWarning):
    """The cache could not do its part, and the work went on without it."""


def warn(message: str, category: type[Warning] = CacheWarning) -> None:
    """Never raises, even where warnings are errors: that would lose an answer or a run in hand."""
    try:
        warnings.warn(message, category, stacklevel=level_of_caller())
    except category:
        print(f"runlock: warning: {message}", file=sys.stderr)


def level_of_caller() -> int:
    """The stack level, as seen from `warn`, of the first frame that is the user's."""
    level, frame = 1, sys._getframe(1)
    ours = ("runlock.", "contextlib")
    while frame.f_back and str(frame.f_globals.get("__name__")).startswith(ours):
        level, frame = level + 1, frame.f_back
    return level
