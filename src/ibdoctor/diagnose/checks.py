"""What each rule came to, and from that the four answers of a fabric's acceptance."""

from collections.abc import Collection, Sequence

from ibdoctor.diagnose.candidate import Candidate
from ibdoctor.domain.message import Message, Text, joined, msg
from ibdoctor.domain.phrases import clauses
from ibdoctor.rules.kit.rule import Bearing, Judged, Question, Rule, Skipped, Verdict
from ibdoctor.view.report import Acceptance, Answer, Outcome

NOTHING_TO_JUDGE = msg("no rule found evidence to judge in this input")


def outcome(rule: Rule, verdicts: Sequence[Verdict], failed: bool) -> Outcome:
    """Over all the fabrics."""
    ran = [own for own in verdicts if isinstance(own, Judged)]
    lacks = [own.reason for own in verdicts if isinstance(own, Skipped)]
    if not ran:
        return Outcome(
            rule.id, "skipped", sum(own.judged for own in verdicts), sum(own.of for own in verdicts), lacks[0]
        )
    notes = [own.note for own in ran if own.note][:1]
    if lacks:
        notes.append(
            msg("skipped on {n} of {all} fabrics: {why}", n=len(lacks), all=len(verdicts), why=lacks[0])
        )
    total = sum(own.of if isinstance(own, Judged) else max(1, own.of) for own in verdicts)
    reason = clauses(*notes) if notes else None
    return Outcome(rule.id, "failed" if failed else "passed", sum(own.judged for own in ran), total, reason)


def skips_that_matter(
    checks: Sequence[Outcome], required: Collection[str], remarks: Sequence[Text]
) -> list[Text]:
    skipped = [check for check in checks if check.status == "skipped"]
    if len(skipped) == len(checks):
        return [*remarks, NOTHING_TO_JUDGE]
    return [
        msg("the config requires {rule}, which was skipped: {why}", rule=check.rule, why=check.reason or "")
        for check in skipped
        if check.rule in required
    ]


def acceptance(
    checks: Sequence[tuple[Rule, Outcome]], standing: Sequence[Candidate], is_complete: bool
) -> tuple[Acceptance, ...]:
    # A mere symptom does not fail a question that its rule only bears on.
    alarming = {own.rule.id for own in standing if own.severity != "info" and not own.fault.off_fabric}
    answers = []
    for question in Question:
        needed, settling, also = (
            [check for rule, check in checks if rule.acceptance == (question, bearing)]
            for bearing in (Bearing.NEEDED, Bearing.SETTLES, Bearing.ALSO)
        )
        failed = [check.rule for check in needed if check.status == "failed"]
        failed += [check.rule for check in settling + also if check.rule in alarming]
        evidence = (*needed, *settling, *also)
        needed = [check for check in settling if check.status != "skipped"] or needed
        gaps = [check for check in needed if check.status == "skipped" or check.judged < check.of]
        if failed:
            answers.append(Acceptance(question.value, Answer.FAILED, joined(failed), rules=failed))
        elif all(check.status == "skipped" for check in needed):
            answers.append(Acceptance(question.value, Answer.NOT))
        elif gaps or not is_complete:
            why = joined(map(_gap, gaps) if gaps else [msg("incomplete input")])
            answers.append(Acceptance(question.value, Answer.PARTLY, why, rules=[own.rule for own in gaps]))
        else:
            answers.append(Acceptance(question.value, Answer.PASSED))
        answers[-1] = answers[-1]._replace(evidence=evidence)
    return tuple(answers)


def _gap(check: Outcome) -> Message:
    if check.status == "skipped":
        return msg("{rule} not run", rule=check.rule)
    return msg("{rule} {judged:,} of {all:,}", rule=check.rule, judged=check.judged, all=check.of)
