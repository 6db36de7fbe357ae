"""Runs the rules, and settles what they found."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import NamedTuple

from ibdoctor.analysis.case import Case
from ibdoctor.analysis.states import unjudged_adapters
from ibdoctor.config import Waiver
from ibdoctor.diagnose import baseline, checks
from ibdoctor.diagnose.candidate import Candidate
from ibdoctor.diagnose.events import merge_events
from ibdoctor.diagnose.fold import fold
from ibdoctor.diagnose.groups import group, join_parts
from ibdoctor.diagnose.ids import assign_ids
from ibdoctor.diagnose.unmatched import unmatched
from ibdoctor.diagnose.waivers import Waivers
from ibdoctor.domain.message import Text, render
from ibdoctor.domain.names import natural
from ibdoctor.rules import all_rules
from ibdoctor.rules.kit.fault import RANK
from ibdoctor.rules.kit.rule import Judged, Rule, Verdict
from ibdoctor.view.report import Acceptance, Outcome


class Diagnosis(NamedTuple):
    cases: Sequence[Case]  # one for each fabric
    findings: Sequence[Candidate]  # worst first, then the waived
    waived: Mapping[Candidate, Waiver]
    checks: tuple[Outcome, ...]
    acceptance: tuple[Acceptance, ...]
    problems: tuple[Text, ...]
    notes: tuple[Text, ...]
    earlier: Diagnosis | None  # the baseline's
    fixed: Sequence[Candidate]

    def everything(self) -> list[Candidate]:
        return _with_symptoms(self.findings)


def diagnose(
    cases: Sequence[Case], today: date, earlier: Diagnosis | None = None, rules: Iterable[Rule] | None = None
) -> Diagnosis:
    config, fabrics = cases[0].config, [case.fabric for case in cases]
    verdicts = {(rule.id, case): rule.run(case) for rule in rules or all_rules().values() for case in cases}
    candidates = [own for case in cases for own in _gather(verdicts, case)]
    assign_ids(candidates)
    if earlier:
        baseline.excuse_repairs(candidates, earlier.everything(), cases)
    waivers = Waivers(config.waivers, today)

    def admit(proposed: Candidate) -> bool:
        assign_ids([proposed])
        return not waivers.waive(proposed)

    standing = _in_order(group(fold([own for own in candidates if not waivers.waive(own)]), admit))
    failed = {own.rule.id for own in candidates if own.is_alarm and own not in waivers.granted}
    waived = _rejoined(waivers.granted)
    findings = standing + _in_order(waived)
    outcomes = [
        (rule, checks.outcome(rule, [verdicts[rule.id, case] for case in cases], rule.id in failed))
        for rule in all_rules().values()
    ]
    ran = tuple(outcome for _, outcome in outcomes)
    remarks = [remark for fabric in fabrics for remark in unjudged_adapters(fabric)]
    problems = [
        *(own for fabric in fabrics for own in fabric.problems),
        *(own for case in cases if case.is_whole for routes in case.routes for own in routes.problems),
        *checks.skips_that_matter(ran, config.require, remarks),
    ]
    skipped = {key for key, verdict in verdicts.items() if not isinstance(verdict, Judged)}
    fixed, unsure = baseline.find_fixed(
        earlier.findings if earlier else (), _with_symptoms(findings), skipped, cases
    )
    notes = [
        *(own for fabric in fabrics for own in fabric.notes),
        *(own for own in remarks if own not in problems),
    ]
    notes += [*unsure, *waivers.notes(), *unmatched(cases, outcomes)]
    return Diagnosis(
        cases,
        findings,
        waived,
        ran,
        checks.acceptance(outcomes, standing, not problems),
        tuple(dict.fromkeys(problems)),
        tuple(dict.fromkeys(notes)),
        earlier,
        fixed,
    )


def _gather(verdicts: Mapping[tuple[str, Case], Verdict], case: Case) -> list[Candidate]:
    rules = all_rules().values()
    found = [Candidate(rule, case, fault) for rule in rules for fault in verdicts[rule.id, case].faults]
    found = merge_events(found, [rule for rule in rules if isinstance(verdicts[rule.id, case], Judged)])
    # A port that some finding names is neither unused nor a minor matter.
    named = {port for own in found if own.fault.on_cable for port in own.fault.ports}
    kept = [own for own in found if not own.fault.leftover]
    for own in found:
        if own.fault.leftover and (rest := [port for port in own.fault.ports if port not in named]):
            kept.append(Candidate(own.rule, case, own.fault.leftover(rest)))
    return kept


def _rejoined(granted: Mapping[Candidate, Waiver]) -> dict[Candidate, Waiver]:
    """Waived parts are shown as their whole too, which is what the waiver names."""
    joined = join_parts(list(granted), lambda whole: True)
    assign_ids([own for own in joined if own not in granted])
    return {own: granted[own if own in granted else own.symptoms[0]] for own in joined}


def _with_symptoms(findings: Iterable[Candidate]) -> list[Candidate]:
    return [own for finding in findings for own in (finding, *finding.symptoms)]


def _in_order(candidates: Iterable[Candidate]) -> list[Candidate]:
    place = {id: number for number, id in enumerate(all_rules())}

    def order(own: Candidate) -> tuple[object, ...]:
        names = natural(render(own.fault.title))  # in English, so the order is the same in every language
        return RANK[own.severity], own.rule.urgency, place[own.rule.id], -own.fault.weight, names, own.id

    ordered = sorted(candidates, key=order)
    for own in ordered:
        own.symptoms.sort(key=order)
    return ordered
