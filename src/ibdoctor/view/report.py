"""Everything that a report says."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from enum import Enum
from typing import Literal, NamedTuple

from ibdoctor.domain.ber import Measure
from ibdoctor.domain.message import Message, Text, msg
from ibdoctor.result import End, Evidence, Severity, Source, Summary, Waived
from ibdoctor.view.atlas import Atlas, WorkOrder
from ibdoctor.view.traffic import Triage

Status = Literal["ok", "warning", "critical", "unknown"]


class Module(NamedTuple):
    """What the plug at one end of a cable says of itself."""

    at: Text
    vendor: str | None
    part_number: str | None
    serial: str | None
    length: str | None
    stale: bool


class Entry(NamedTuple):
    """A finding, before it is put into a language."""

    id: str
    rule: str
    severity: Severity
    title: Text
    ends: tuple[End, ...]
    observed: Text
    expected: Text
    evidence: tuple[Evidence, ...]
    actions: tuple[Text, ...]
    symptoms: tuple[Entry, ...]
    verify: str
    accept: str | None
    modules: tuple[Module, ...]
    affected: tuple[Text, ...]
    drain: str | None
    change: Literal["new", "persisting"] | None
    waived: Waived | None
    cables: tuple[tuple[End, End | None], ...]
    undrained: Text = ""  # who is affected, and left out of the drain line for want of a Slurm name
    # What charts plot, and what they call it.
    subject: Text = ""
    ber: Sequence[Measure] = ()
    times: Sequence[datetime] = ()
    order: WorkOrder | None = None  # where the report has an atlas

    @property
    def needs_work(self) -> bool:
        return self.severity != "info" and not self.waived

    @property
    def kind(self) -> str:
        return "waived" if self.waived else self.severity


def status_of(findings: Sequence[Entry], problems: Sequence[Text]) -> Status:
    """The findings come worst first."""
    if worst := next((entry for entry in findings if entry.needs_work), None):
        return "critical" if worst.severity == "critical" else "warning"
    return "unknown" if problems else "ok"


class Outcome(NamedTuple):
    rule: str
    status: Literal["passed", "failed", "skipped"]
    judged: int
    of: int
    reason: Text | None


class Answer(Enum):
    PASSED = msg("passed")
    FAILED = msg("failed")
    PARTLY = msg("partly checked")
    NOT = msg("not checked")


class Acceptance(NamedTuple):
    question: Message
    answer: Answer
    detail: Text = ""


class Bandwidth(NamedTuple):
    """Of a switch or a pod, in data Gb/s."""

    name: Text
    tier: int
    down: float
    up: float
    design_up: float


class Report(NamedTuple):
    status: Status
    fabric: Text
    time: datetime | None
    summary: Summary  # but for its worst case
    worst_case: Bandwidth | None
    loads: tuple[Bandwidth, ...]
    findings: tuple[Entry, ...]
    fixed: tuple[Entry, ...] | None  # None without a baseline
    checks: tuple[Outcome, ...]
    acceptance: tuple[Acceptance, ...]
    sources: tuple[Source, ...]
    problems: tuple[Text, ...]  # why the run is incomplete
    notes: tuple[Text, ...]
    has_infiniband: bool  # else it is about hosts alone
    atlas: Atlas | None = None  # slow to make for a large fabric, and only pages need it
    triage: Triage | None = None  # if it is limited to one job
    fail_on: frozenset[str] = frozenset({"critical", "warning"})

    def fails(self, entry: Entry) -> bool:
        return entry.kind in self.fail_on

    @property
    def to_fix(self) -> list[Entry]:
        return [entry for entry in self.findings if entry.needs_work]
