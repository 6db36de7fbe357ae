"""What an earlier diagnosis changes: which moves were repairs, and which findings are fixed."""

from collections.abc import Collection, Sequence

from ibdoctor.analysis.case import Case
from ibdoctor.diagnose.candidate import Candidate
from ibdoctor.domain.message import Message, msg
from ibdoctor.model.devices import Port
from ibdoctor.rules.kit.traits import Trait


def excuse_repairs(candidates: list[Candidate], earlier: Sequence[Candidate], cases: Sequence[Case]) -> None:
    before = [port for own in earlier if own.fault.on_cable for port in own.fault.ports]
    ports = {case.fabric.same_port(port) for case in cases for port in before}
    for own in candidates:
        if own.fault.if_a_repair and not ports.isdisjoint(own.fault.ports):
            own.fault = own.fault._replace(severity="info", actions=own.fault.if_a_repair)


def find_fixed(
    earlier: Sequence[Candidate],
    now: Collection[Candidate],
    skipped: Collection[tuple[str, Case]],
    cases: Sequence[Case],
) -> tuple[list[Candidate], list[Message]]:
    """A finding is fixed only if its rule ran again, and nothing worse has taken its place."""
    ids = {own.id for own in now}
    troubled = {
        p for own in now if own.has(Trait.REMOVES_LINK) and own.fault.on_cable for p in own.fault.ports
    }
    fixed, notes = [], []
    for own in earlier:
        if own.severity == "info" or any(member.id in ids for member in own.members):
            continue
        case = next((case for case in cases if case.baseline is own.case.fabric), None)
        ports = (
            [case.fabric.same_port(port) for port in own.fault.ports] if case and own.fault.on_cable else []
        )
        unseen = not case or (own.rule.id, case) in skipped or (None in ports and not case.is_whole)
        untouched = own.has(Trait.INFERRED) and ports and not _was_recabled(own, ports)
        if unseen or untouched or (not ports and any(other.fabric.problems for other in cases)):
            notes.append(msg("not checked again, so not known to be fixed: {title}", title=own.fault.title))
        elif troubled.isdisjoint(ports):
            fixed.append(own)
    return fixed, notes


def _was_recabled(candidate: Candidate, now: list[Port | None]) -> bool:
    for before, port in zip(candidate.fault.ports, now, strict=True):
        old, new = (end.peer.identity if end and end.peer else None for end in (before, port))
        if old != new and (new or candidate.has(Trait.STRAY)):
            return True
    return False
