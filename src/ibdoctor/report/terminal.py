"""The report as an admin reads it at a shell."""

from rich.text import Text as Styled

from ibdoctor.domain.message import Text, joined, msg, plural
from ibdoctor.domain.phrases import listing
from ibdoctor.report import verdict
from ibdoctor.report.language import say
from ibdoctor.report.screen import STYLES, Screen, padded
from ibdoctor.view.device import Dossier
from ibdoctor.view.report import Answer, Entry, Report

MOST_FINDINGS = 20
MOST_ITEMS = 10
MOST_SYMPTOMS = 3


def render(report: Report) -> str:
    return screen_of(report, everything=True).plain()


def opening(status: str, headline: Text) -> Screen:
    screen = Screen()
    screen.add(headline, Styled(f"{say(verdict.WORDS[status]).upper()}: ", STYLES[status]), "bold")
    return screen


def screen_of(report: Report, everything: bool = False) -> Screen:
    screen = opening(report.status, verdict.headline(report))
    most = None if everything else MOST_ITEMS
    screen.add(verdict.captured(report))
    for line in verdict.shape(report):
        screen.add(line, "  ")
    if report.has_infiniband:
        screen.heading(msg("Acceptance checks"))
    for question, answer, detail in report.acceptance if report.has_infiniband else ():
        word = say(answer.value).upper() if answer is Answer.FAILED else answer.value
        lead = Styled(f"  {padded(word, 16)}", STYLES.get(answer.name.lower(), "yellow"))
        screen.add(Styled.assemble(say(question), (f" ({say(detail)})" if detail else "", "dim")), lead)
    screen.bullets(verdict.INCOMPLETE, report.problems, most)

    shown = report.to_fix[: None if everything else MOST_FINDINGS]
    for number, entry in enumerate(shown, 1):
        _add_finding(screen, entry, number, everything)
    if rest := report.to_fix[len(shown) :]:
        rules = listing(dict.fromkeys(entry.rule for entry in rest))
        screen.heading(
            msg("And {n:,} more ({rules}): see them with --all, or -o report.html", n=len(rest), rules=rules)
        )
    for title, items in verdict.closing(report).items():
        screen.bullets(title, items, None if title is verdict.NOT_CHECKED else most)
    return screen


def _add_finding(screen: Screen, entry: Entry, number: int, everything: bool) -> None:
    marks = "  ".join([entry.id, *([say(verdict.WORDS[entry.change])] if entry.change else [])])
    severity = say(verdict.WORDS[entry.severity]).upper()
    screen.add()
    screen.add(Styled.assemble((severity, STYLES[entry.severity]), (f"  {marks}", "dim")), f"{number:2}. ")
    screen.add(entry.title, "    ", "bold")

    def field(name: Text, *texts: Text, then: Text = "") -> None:
        for position, text in enumerate(filter(None, texts)):
            screen.add(text, f"    {padded(then if position else name, 10)}")

    field(verdict.OBSERVED, entry.observed)
    field(verdict.EXPECTED, entry.expected)
    field(
        verdict.WHERE,
        listing(dict.fromkeys(verdict.aside(e.name, e.location) for e in entry.ends if e.location), 2),
    )
    symptoms = [symptom.title for symptom in entry.symptoms[: None if everything else MOST_SYMPTOMS]]
    if rest := len(entry.symptoms) - len(symptoms):
        symptoms.append(
            plural(
                "and {n:,} more symptom: see it with --all",
                "and {n:,} more symptoms: see them with --all",
                rest,
            )
        )
    field(verdict.EXPLAINS, *symptoms)
    field(verdict.AFFECTS, listing(entry.affected))
    field(msg("Next"), *entry.actions[: None if everything else 1], then=msg("Then"))
    if entry.drain:
        screen.command(entry.drain, "    " + padded(msg("Drain"), 10))
    field("" if entry.drain else msg("Drain"), verdict.no_drain(entry))
    # A whole class is more often a design than a fault, so its config line is worth the space.
    if entry.accept and (everything or len(entry.ends) > 4):
        field(msg("If meant"), *entry.accept.split("\n"))
    field(verdict.EVIDENCE, verdict.evidence_text(entry, 20 if everything else 2))


def dossier_screen(dossier: Dossier) -> Screen:
    faults = [entry for entry in dossier.findings if entry.needs_work]
    status = faults[0].severity if faults else "unknown" if dossier.problems else "ok"
    answer = (
        plural("{n:,} finding", "{n:,} findings", len(faults))
        if faults
        else msg("no fault found in what was read")
    )
    screen = opening(status, verdict.labelled(dossier.name, answer))
    for host in dossier.hosts:
        screen.bullets(host.title, host.facts)
    for node in dossier.nodes:
        screen.heading(node.title)
        for fact in node.facts:
            screen.add(fact, "  ")
        for port in node.ports:
            screen.add(port.link, padded(f"  {say(port.name)} ", 10))
            for reading in port.readings:
                screen.add(reading, "    - ")
    if dossier.more_nodes:
        screen.add(msg("and {n:,} more devices of that name: ask for one by its GUID", n=dossier.more_nodes))
    for number, entry in enumerate(faults[:MOST_FINDINGS], 1):
        _add_finding(screen, entry, number, everything=len(faults) < 4)
    others = (own for own in dossier.findings if not own.needs_work)
    screen.bullets(
        msg("Also"),
        [verdict.aside(own.title, verdict.WORDS["waived"] if own.waived else None) for own in others],
    )
    screen.bullets(verdict.INCOMPLETE, dossier.problems)
    gaps = {msg("Not read for it"): dossier.unread, msg("Rules that had no evidence"): dossier.skipped}
    screen.bullets(
        msg("Not checked"), [verdict.labelled(title, joined(own)) for title, own in gaps.items() if own]
    )
    return screen
