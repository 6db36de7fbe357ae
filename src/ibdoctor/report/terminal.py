"""The report as an admin reads it at a shell."""

from rich.text import Text

from ibdoctor.report import verdict
from ibdoctor.report.screen import STYLES, Screen
from ibdoctor.result import Finding, Result
from ibdoctor.words import count, listing

MOST_FINDINGS = 20
MOST_ITEMS = 10
MOST_SYMPTOMS = 3


def report(result: Result, everything: bool = False) -> Screen:
    screen = Screen()
    most = None if everything else MOST_ITEMS
    screen.add(
        verdict.headline(result),
        Text(f"{verdict.verdict_word(result.status)}: ", STYLES[result.status]),
        "bold",
    )
    screen.add(f"{result.fabric}, captured {verdict.captured(result)}")
    for line in verdict.shape(result):
        screen.add(line, "  ")
    screen.heading("Acceptance checks")
    for check in verdict.acceptance(result):
        lead = Text(f"  {check.status.upper() if check.status == 'failed' else check.status:16}")
        lead.stylize(STYLES.get(check.status, "yellow"))
        screen.add(Text.assemble(check.title, (f" ({check.detail})" if check.detail else "", "dim")), lead)
    screen.bullets("Why the run is incomplete", result.problems, most)

    faults = verdict.to_fix(result)
    shown = faults if everything else faults[:MOST_FINDINGS]
    for number, finding in enumerate(shown, 1):
        add_finding(screen, finding, number, everything)
    if rest := faults[len(shown) :]:
        screen.add()
        rules = listing(dict.fromkeys(finding.rule for finding in rest))
        screen.add(f"And {len(rest):,} more ({rules}): see them with --all, or -o report.html", style="bold")

    others = [finding for finding in result.findings if finding.severity == "info" and not finding.waived]
    screen.bullets("For information", [f"{finding.title} ({finding.rule})" for finding in others], most)
    waived = [f"{f.title} ({f.id}): {f.waived.reason}" for f in result.findings if f.waived]
    screen.bullets("Waived", waived, most)
    screen.bullets("Fixed since the baseline", [finding.title for finding in result.fixed or ()], most)
    screen.bullets(
        "Not checked, or only in part", [f"{rules}: {why}" for rules, why in verdict.not_checked(result)]
    )
    screen.bullets("Notes", [*result.notes, *verdict.unread(result)], most)
    return screen


def add_finding(screen: Screen, finding: Finding, number: int, everything: bool) -> None:
    screen.add()
    marks = "  ".join(filter(None, [finding.id, finding.change, "waived" if finding.waived else None]))
    screen.add(
        Text.assemble((finding.severity.upper(), STYLES[finding.severity]), (f"  {marks}", "dim")),
        f"{number:2}. ",
    )
    screen.add(finding.title, "    ", "bold")

    def field(name: str, text: str) -> None:
        screen.add(text, f"    {name:10}")

    field("Observed", finding.observed)
    field("Expected", finding.expected)
    if places := [f"{end.name} ({end.location})" for end in finding.ends if end.location]:
        field("Where", listing(dict.fromkeys(places), 2))
    symptoms = finding.symptoms if everything else finding.symptoms[:MOST_SYMPTOMS]
    for position, symptom in enumerate(symptoms):
        field("" if position else "Explains", symptom.title)
    if rest := len(finding.symptoms) - len(symptoms):
        field("", f"and {count(rest, 'more symptom')}: see them with --all")
    if finding.affected:
        field("Affects", listing(finding.affected))
    for position, action in enumerate(finding.actions if everything else finding.actions[:1]):
        field("Then" if position else "Next", action)
    if finding.drain:
        screen.command(finding.drain, f"    {'Drain':10}")
    # A whole class is more often a design than a fault, so its config line is worth the space.
    if finding.accept and (everything or len(finding.ends) > 4):
        for position, line in enumerate(finding.accept.split("\n")):
            field("" if position else "If meant", line)
    if finding.evidence:
        field("Evidence", verdict.evidence_text(finding, 20 if everything else 2))
