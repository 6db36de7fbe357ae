"""Runs the rules, and settles what they found."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import NamedTuple

from ibdoctor.analysis.case import Case
from ibdoctor.analysis.states import unjudged_adapters
from ibdoctor.config import Waiver
from ibdoctor.diagnose import baseline, checks
from ibdoctor.diagnose.advice import move_on
from ibdoctor.diagnose.candidate import Candidate
from ibdoctor.diagnose.cost import Costs
from ibdoctor.diagnose.events import merge_events
from ibdoctor.diagnose.fixed import Settled, settle
from ibdoctor.diagnose.fold import find_parents, fold
from ibdoctor.diagnose.groups import group, join_parts
from ibdoctor.diagnose.ids import assign_ids
from ibdoctor.diagnose.memory import Memory
from ibdoctor.diagnose.unmatched import unmatched
from ibdoctor.diagnose.waivers import Waivers
from ibdoctor.domain.message import Text, render
from ibdoctor.domain.names import natural
from ibdoctor.model.past import Past
from ibdoctor.rules import all_rules
from ibdoctor.rules.kit.fault import RANK
from ibdoctor.rules.kit.rule import Judged, Rule, Verdict
from ibdoctor.view.report import Acceptance, Outcome


class Comparison(NamedTuple):
    memory: Memory
    outcome: Settled


class Diagnosis(NamedTuple):
    cases: Sequence[Case]  # one for each fabric
    findings: Sequence[Candidate]  # worst first, then the waived
    waived: Mapping[Candidate, Waiver]
    checks: tuple[Outcome, ...]
    acceptance: tuple[Acceptance, ...]
    problems: tuple[Text, ...]
    notes: tuple[Text, ...]
    earlier: Diagnosis | None  # the baseline's
    baseline: Comparison | None
    history: Comparison | None
    waivers: Mapping[Candidate, Waiver]  # also those that a fault has outgrown, and its symptoms'
    costs: Costs

    @property
    def since(self) -> Comparison | None:
        """What `new` and `fixed` are measured against."""
        return self.baseline or self.history

    def everything(self) -> list[Candidate]:
        return _with_symptoms(self.findings)


def diagnose(
    cases: Sequence[Case],
    today: date,
    earlier: tuple[Diagnosis, Past] | None = None,
    rules: Iterable[Rule] | None = None,
) -> Diagnosis:
    config, fabrics = cases[0].config, [case.fabric for case in cases]
    verdicts = {(rule.id, case): rule.run(case) for rule in rules or all_rules().values() for case in cases}
    candidates = [own for case in cases for own in _gather(verdicts, case)]
    assign_ids(candidates)
    if earlier:
        baseline.excuse_repairs(candidates, earlier[0].everything(), cases)
    memories = [past and Memory(past, candidates) for past in (earlier and earlier[1], cases[0].past)]
    for memory in filter(None, reversed(memories)):
        move_on(candidates, memory)
    waivers = Waivers(config.waivers, today, [*filter(None, memories)])
    standing, waived = _set_aside_waived(candidates, waivers)
    failed = {own.rule.id for own in _with_symptoms(standing) if own.is_alarm}
    costs = Costs(cases)
    findings = _in_order(standing, costs) + _in_order(waived, costs)
    outcomes = [
        (rule, checks.outcome(rule, [verdicts[rule.id, case] for case in cases], rule.id in failed))
        for rule in all_rules().values()
    ]
    ran = tuple(outcome for _, outcome in outcomes)
    remarks = [remark for fabric in fabrics for remark in unjudged_adapters(fabric)]
    required = [
        *config.require,
        *(rule.id for rule, _ in outcomes if config.expect_hosts and "expect_hosts" in rule.settings),
    ]
    problems = [
        *(own for fabric in fabrics for own in fabric.problems),
        *(own for case in cases if case.is_whole for routes in case.routes for own in routes.problems),
        *checks.skips_that_matter(ran, required, remarks),
    ]
    skipped = {key for key, verdict in verdicts.items() if not isinstance(verdict, Judged)}
    now = [*_with_symptoms(findings), *candidates]
    against_baseline, against_history = (
        Comparison(own, settle(own, now, skipped, cases)) if own else None for own in memories
    )
    since = against_baseline or against_history
    notes = [
        *(own for fabric in fabrics for own in fabric.notes),
        *(own for own in remarks if own not in problems),
    ]
    notes += [*(since.outcome.notes if since else ()), *waivers.notes(), *unmatched(cases, outcomes)]
    return Diagnosis(
        cases,
        findings,
        waived,
        ran,
        checks.acceptance(outcomes, standing, not problems),
        tuple(dict.fromkeys(problems)),
        tuple(dict.fromkeys(notes)),
        earlier and earlier[0],
        against_baseline,
        against_history,
        waivers.named,
        costs,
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


def _set_aside_waived(
    candidates: list[Candidate], waivers: Waivers
) -> tuple[list[Candidate], dict[Candidate, Waiver]]:
    """The findings that stand, folded and grouped, and the waived ones with what restates them."""
    named = [own for own in candidates if waivers.waive(own)]
    parents = find_parents(candidates) if named else {}
    children: dict[Candidate, list[Candidate]] = {}
    for own, parent in parents.items():
        children.setdefault(parent, []).append(own)
    for root in named:
        for cause in (covered := [root]):
            covered += [
                own
                for own in children.get(cause, ())
                if own not in waivers.named and waivers.extend(own, cause)
            ]
        root.symptoms = covered[1:]
        for own in root.symptoms:
            own.is_symptom = True
    # Waived parts are shown as their whole too, which is what the waiver names.
    waived = {own: waivers.granted[own.symptoms[0] if own.is_group else own] for own in join_parts(named)}
    standing: list[Candidate] = []
    for own in group(fold([own for own in candidates if own not in waivers.granted])):
        if own.is_group and waivers.waive(own):
            apart = [part for part in own.symptoms if part.is_symptom and not waivers.extend(part, own)]
            own.symptoms = [part for part in own.symptoms if part not in apart]
            standing, waived[own] = standing + apart, waivers.granted[own]
        else:
            standing.append(own)
    return standing, waived


def _with_symptoms(findings: Iterable[Candidate]) -> list[Candidate]:
    return [own for finding in findings for own in (finding, *finding.symptoms)]


def _in_order(candidates: Iterable[Candidate], costs: Costs) -> list[Candidate]:
    place = {id: number for number, id in enumerate(all_rules())}

    def order(own: Candidate) -> tuple[object, ...]:
        names = natural(render(own.fault.title))  # in English, so the order is the same in every language
        gravity = RANK[own.severity], -(costs.of(own) or 0), own.rule.urgency
        return *gravity, place[own.rule.id], -own.fault.weight, names, own.id

    ordered = sorted(candidates, key=order)
    for own in ordered:
        own.symptoms.sort(key=order)
    return ordered
