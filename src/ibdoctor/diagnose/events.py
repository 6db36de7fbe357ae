"""Merges ibdiagnet's events into the faults that are about the same thing."""

import re
from collections import defaultdict
from collections.abc import Sequence

from ibdoctor.diagnose.candidate import Candidate
from ibdoctor.model.devices import Subject, Where
from ibdoctor.rules.kit.rule import Rule


def merge_events(candidates: list[Candidate], rules_that_ran: Sequence[Rule]) -> list[Candidate]:
    kept = [own for own in candidates if not own.fault.event]
    at: dict[Subject | None, list[Candidate]] = defaultdict(list)
    for own in sorted(kept, key=lambda own: (own.precedence, own.rule.id)):
        if own.rule.events and not own.fault.leftover:
            ends: Sequence[Subject | None] = own.fault.ends or [None]
            for end in ends:
                at[end].append(own)
    overruled = [rule.events.overruled for rule in rules_that_ran if rule.events and rule.events.overruled]
    more: dict[Candidate, list[Where]] = defaultdict(list)
    for event in candidates:
        if not (name := event.fault.event):
            continue
        there = (own for end in event.fault.ends for own in at.get(end, ()))
        if same := next((own for own in there if _covers(own, name)), None):
            more[same] += event.fault.evidence
        elif not any(_covers(own, name) for own in at[None]) and not any(
            re.search(p, name) for p in overruled
        ):
            kept.append(event)
    for own, evidence in more.items():
        own.fault = own.fault._replace(evidence=[*own.fault.evidence, *evidence])
    return kept


def _covers(candidate: Candidate, event: str) -> bool:
    return bool(candidate.rule.events and re.search(candidate.rule.events.covered, event))
