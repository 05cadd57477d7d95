"""What checks return."""

import json
from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """One thing that a check saw. An advisory finding never gates."""

    kind: str
    advisory: bool
    instrument: str | None = None
    path: str | None = None
    role: str | None = None
    dimension: str | None = None
    expected: str | None = None
    observed: str | None = None
    detail: str | None = None


@dataclass(frozen=True)
class Doubt:
    """A reason not to rely on a run, such as "unanswered-call"."""

    kind: str
    detail: str


@dataclass(frozen=True)
class Verdict:
    """A recorded check, with the run's attribution and its doubts after it."""

    attribution: str
    reason: str
    findings: list[Finding]
    doubts: list[Doubt]

    @property
    def reliable(self) -> bool:
        return not self.doubts


def findings_in(text: str) -> list[Finding]:
    return [Finding(**fields) for fields in json.loads(text)]


def verdict_in(text: str) -> Verdict:
    fields = json.loads(text)
    findings = [Finding(**finding) for finding in fields["findings"]]
    doubts = [Doubt(**doubt) for doubt in fields["doubts"]]
    return Verdict(fields["attribution"], fields["reason"], findings, doubts)
