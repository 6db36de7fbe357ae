"""The sentences that every kind of report shares."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from ibdoctor.domain import phrases
from ibdoctor.domain.claims import Answer, Claim, Overall, Topic, applies, claim_on
from ibdoctor.domain.message import Message, Text, joined, msg, plural
from ibdoctor.domain.names import fold_hosts
from ibdoctor.domain.phrases import clauses, listing, port_name, ratio, tier_name
from ibdoctor.domain.result import End, Tier
from ibdoctor.domain.shapes import Shape
from ibdoctor.report.content import DetailedFinding, Report, Triage
from ibdoctor.report.load import LinkLoad, TierLoad

# The words for the JSON's statuses, severities and changes.
WORDS = {
    "ok": msg("OK"),
    "unknown": msg("incomplete"),
    "critical": msg("critical"),
    "warning": msg("warning"),
    "info": msg("info"),
    "waived": msg("waived"),
    "fixed": msg("fixed"),
    "new": msg("new"),
    "persisting": msg("persisting"),
    "worse": msg("worse"),
}
OBSERVED, EXPECTED, EXPLAINS, AFFECTS = msg("Observed"), msg("Expected"), msg("Explains"), msg("Affects")
BLOCKING = msg("The placement crosses a blocking tier")
MENDED = msg("Wrong in the job's time, and over now")
BY_TIER, UNEVEN, BUSY = (
    msg("Load by tier"),
    msg("Uplinks that are used unevenly"),
    msg("Busy links on its routes"),
)
WAS, NONE_UNFIT = msg("Was"), msg("No host to exclude: none of these findings makes one unfit.")
BUSIEST = msg("Busiest links")
PAST, NOTED, CABLE_ID = msg("Past"), msg("Noted"), msg("Cable ID")
FOR_INFORMATION, WAIVED, FIXED = msg("For information"), msg("Waived"), msg("Fixed since last time")
WHERE, EVIDENCE = msg("Where"), msg("Evidence")
INCOMPLETE, NOT_CHECKED, NOTES = (
    msg("Why the run is incomplete"),
    msg("Not checked, or only in part"),
    msg("Notes"),
)


def tally(report: Report) -> Counter[str]:
    return Counter(finding.kind for finding in report.findings)


def in_words(verdict: Overall, clear: Text, faults: Callable[[Text], Text] | None = None) -> Text:
    """A verdict as a sentence. `clear` is said if the run is complete and has no fault, not even a waived
    one. `faults` puts the count of faults into a sentence.
    """
    parts = [msg("{n:,} critical", n=verdict.critical)] if verdict.critical else []
    parts += [plural("{n:,} warning", "{n:,} warnings", verdict.warnings)] if verdict.warnings else []
    said: Text
    if parts:
        said = faults(listing(parts)) if faults else msg("{faults} to fix", faults=listing(parts))
        said = said if verdict.is_complete else msg("{faults}, and the run is incomplete", faults=said)
    elif verdict.waived and not verdict.is_complete:
        said = msg("{faults}, and the run is incomplete", faults=waived_faults(verdict))
    elif verdict.waived:
        said = (
            faults(waived_faults(verdict))
            if faults
            else msg("{faults}, and no other found", faults=waived_faults(verdict))
        )
    else:
        said = (
            clear if verdict.is_complete else msg("no fault found, but that is no pass: evidence is missing")
        )
    return clauses(said, unrecognised(verdict))


def waived_faults(verdict: Overall) -> Message:
    return plural("{n:,} waived fault", "{n:,} waived faults", verdict.waived)


def unrecognised(verdict: Overall) -> Message | None:
    files = verdict.unrecognised
    return (
        plural("{n:,} file was not recognised", "{n:,} files were not recognised", files) if files else None
    )


def lead(report: Report) -> str:
    """The word before the headline. A job with only waived faults is not "OK": they still slow it."""
    return "waived" if report.triage and report.status == "ok" and report.verdict.waived else report.status


def headline(report: Report) -> Text:
    if triage := report.triage:

        def on_the_job(faults: Text) -> Text:
            if triage.is_off_fabric:
                return msg("{faults}, in the job or its hosts and not in the fabric", faults=faults)
            return msg("{faults} on its hosts or the routes between them", faults=faults)

        if triage.exclude and not report.to_fix:
            return labelled(triage.name, msg("some of its hosts are off the fabric"))
        return labelled(triage.name, in_words(report.verdict, _of_a_sound_job(triage), on_the_job))
    if not report.has_infiniband:
        what = gpu_count(report.summary.gpus.total) if report.summary.gpus else msg("the host data")
        if report.summary.gpus and (judged := gpu_health(report).judged) < report.summary.gpus.total:
            what = msg("{part} of {whole}", part=judged, whole=what)
        clear = msg(
            "no fault found in {what}. The input has no InfiniBand evidence, so no fabric was checked",
            what=what,
        )
        return in_words(report.verdict, clear)
    ran, apply = _rules_run(report)
    clear = msg("no fault found by the {n} of {all} rules that had evidence", n=ran, all=apply)
    verdict = in_words(report.verdict, clear)
    if report.to_fix or not report.unconfirmed:
        return verdict
    doubt = plural(
        "{n:,} earlier fault is not known to be fixed",
        "{n:,} earlier faults are not known to be fixed",
        len(report.unconfirmed),
    )
    return clauses(verdict, doubt)


def _rules_run(report: Report) -> tuple[int, int]:
    ran = sum(check.status != "skipped" for check in report.checks)
    return ran, sum(applies(check.claim.reason) for check in report.checks)


def extent(report: Report) -> Text:
    """How much was checked."""
    ran, apply = _rules_run(report)
    partial = sum(check.status != "skipped" and check.claim.is_partial for check in report.checks)
    return clauses(
        msg("{n} of {all} rules had evidence", n=ran, all=apply),
        msg("{n:,} in part", n=partial) if partial else None,
    )


def _of_a_sound_job(triage: Triage) -> Message:
    if triage.has_only_logs:
        return msg("its log shows no network fault. The fabric itself was not checked")
    if triage.has_poor_routes:
        return msg("no fault found, but the routing engine may be what slows it")
    if triage.busy:
        return msg("no fault found, but links on its routes are busy")
    if triage.blocking:
        return msg("no fault found, but its placement crosses a blocking tier")
    return msg("the fabric is not the cause, as far as it was checked")


def gpu_health(report: Report) -> Claim:
    return claim_on(Topic.GPUS, report.checks)


def faulty_gpus(report: Report) -> Message:
    gpus, health = report.summary.gpus, gpu_health(report)
    assert gpus
    if not health.judged:
        return msg("faults not checked")
    sick = msg("{n:,} faulty", n=gpus.faulty)
    if gpus.faulty:
        sick = msg("{gpus} on {hosts}", gpus=sick, hosts=phrases.hosts(gpus.hosts_with_a_fault))
    return clauses(
        sick, msg("faults checked on {n:,}", n=health.judged) if health.judged < health.of else None
    )


def grounds(triage: Triage) -> list[Message]:
    """What a triage checked, and what it had no evidence for."""
    titles = {msg("Checked"): triage.checked, msg("Not read"): triage.unread}
    return [labelled(title, clauses(*items)) for title, items in titles.items() if items]


def about_the_job(triage: Triage) -> dict[Message, Sequence[Text]]:
    """What may have slowed it, and is no finding."""
    return {MENDED: triage.mended, BLOCKING: triage.blocking, BUSY: triage.busy}


def exclude_option(triage: Triage) -> str:
    return f"--exclude={fold_hosts(list(triage.exclude))}"


def captured(report: Report) -> Message:
    when = report.time.strftime("%Y-%m-%d %H:%M:%S %Z").strip() if report.time else msg("at an unknown time")
    return msg("{fabric}, captured {when}", fabric=report.fabric, when=when)


def since(report: Report) -> Message:
    if not report.last_time:
        return msg("Changed since last time")
    return msg("Changed since {time:%Y-%m-%d %H:%M}", time=report.last_time)


def shape(report: Report, in_full: bool = True) -> list[Message]:
    """The lines that describe the fabric: its size, tiers, subnet managers and GPUs."""
    summary, lines = report.summary, []
    if summary.switches or summary.adapters or summary.links:
        sizes = (
            phrases.switches(summary.switches),
            phrases.adapters(summary.adapters),
            phrases.links(summary.links),
        )
        lines.append(joined(sizes))
    if in_full and summary.shape and Shape(summary.shape) not in (Shape.SINGLE_SWITCH, Shape.FAT_TREE):
        lines.append(msg("Shape: {shape}", shape=Shape(summary.shape).called))
    if in_full and len(summary.tiers) > 1:
        lines.append(msg("{n} tiers: {tiers}", n=len(summary.tiers), tiers=joined(map(_tier, summary.tiers))))
    if (worst := report.worst_case) and worst.up < (worst.down if in_full else worst.design_up):
        lines.append(
            msg(
                "Worst case: {name} has {up:,g} Gb/s to the rest for {down:,g} Gb/s of hosts; the design "
                "gives {design_up:,g}",
                **worst._asdict(),
            )
        )
    if in_full and summary.subnet_managers:
        managers = (
            msg(
                "{name} ({role}, priority {priority})",
                name=sm.name or sm.guid,
                role=sm.state,
                priority=str(sm.priority),
            )
            for sm in summary.subnet_managers
        )
        lines.append(msg("Subnet manager: {managers}", managers=listing(managers)))
    if gpus := summary.gpus:
        sick = faulty_gpus(report)
        lines.append(
            msg("{gpus}: {n:,} in use, {sick}", gpus=gpu_count(gpus.total), n=gpus.in_use, sick=sick)
        )
    return lines


def affects(finding: DetailedFinding, most: int = 4) -> Text:
    parts = [*([gpu_count(finding.gpus)] if finding.gpus else []), listing(finding.affected, most)]
    return clauses(*parts) if any(parts) else ""


def gpu_count(n: int) -> Message:
    return plural("{n:,} GPU", "{n:,} GPUs", n)


def _tier(tier: Tier) -> Message:
    size = plural("{n:,} {tier} switch", "{n:,} {tier} switches", tier.switches, tier=tier_name(tier.name))
    worst = tier.oversubscription
    return msg("{switches} (at worst {ratio})", switches=size, ratio=ratio(worst)) if worst else size


_Table = tuple[list[Text], list[list[object]]]


def _share(share: float | None) -> str | None:
    return None if share is None else f"{share:.0%}" if share >= 0.095 or not share else f"{share:.1%}"


def _count(number: float | None, digits: int = 0) -> str | None:
    return None if number is None else f"{number:,.{digits}f}"


def averaged(seconds: float) -> Message:
    return msg("averaged over {duration}", duration=phrases.duration(seconds))


def link_table(links: Sequence[LinkLoad]) -> _Table:
    """A column that nothing was measured for is left out."""
    columns: dict[Text, list[object]] = {
        "Gb/s": [_count(link.gbps, 1) for link in links],
        msg("Of rate"): [_share(link.share) for link in links],
        msg("Waits"): [_share(link.wait) for link in links],
        msg("Errors"): [_count(link.errors) for link in links],
        msg("New"): [
            _count(link.new_errors) if any(other.new_errors for other in links) else None for link in links
        ],
        msg("Link"): [link.name for link in links],
        msg("Traffic of"): [_users(link) for link in links],
    }
    shown = {heading: cells for heading, cells in columns.items() if any(cell is not None for cell in cells)}
    return list(shown), [list(row) for row in zip(*shown.values(), strict=True)]


def _users(link: LinkLoad) -> Text | None:
    """A host's own link names the host already."""
    hosts = [] if link.sender.host or link.receiver.host else link.hosts
    return listing(link.jobs or hosts, 2) or None


def tier_table(tiers: Sequence[TierLoad]) -> _Table:
    headings: list[Text] = [
        msg("Links"),
        msg("Measured"),
        msg("Up, Gb/s"),
        msg("Of rate"),
        msg("Down, Gb/s"),
        msg("Of rate"),
        msg("Busiest"),
    ]
    rows: list[list[object]] = []
    for tier in tiers:
        ways = (
            (_count(gbps), _share(gbps / tier.capacity if tier.capacity else None))
            for gbps in (tier.up, tier.down)
        )
        measured = msg("{part} of {whole}", part=f"{tier.measured:,}", whole=f"{tier.links:,}")
        rows.append([tier.name, measured, *(cell for way in ways for cell in way), _share(tier.busiest)])
    return headings, rows


def gaps(report: Report) -> list[tuple[list[str], Text]]:
    """Rules and what they lacked; those skipped for one reason share a line."""
    skipped = defaultdict(list)
    partial: list[tuple[list[str], Text]] = []
    for rule, claim, _ in report.checks:
        if not applies(claim.reason):
            continue
        if claim.answer is Answer.NOT:
            skipped[claim.reason or ""].append(rule)
        elif claim.judged < claim.of or claim.reason:
            share = msg("judged {n:,} of {all:,}", n=claim.judged, all=claim.of)
            partial.append(([rule], clauses(share if claim.judged < claim.of else None, claim.reason)))
    return [(rules, reason) for reason, rules in skipped.items()] + partial


def notes(report: Report) -> list[Text]:
    unread = (
        plural(
            "{file}: {n:,} line not understood, the first on line {line}: {text}",
            "{file}: {n:,} lines not understood, the first on line {line}: {text}",
            source.unread_lines,
            file=source.file,
            line=source.first_unread_line or 0,
            text=source.first_unread_text or "",
        )
        for source in report.sources
        if source.unread_lines
    )
    triage, others = report.triage, (note for note in report.notes if note not in report.changes)
    if not triage:
        return [*others, *unread]
    on_job = (labelled(title, line) for title, lines in about_the_job(triage).items() for line in lines)
    return [
        *([exclude_option(triage)] if triage.exclude else []),
        *on_job,
        *grounds(triage),
        *others,
        *unread,
    ]


def closing(report: Report) -> dict[Message, list[Text]]:
    """The lists that follow the findings."""
    return {
        FOR_INFORMATION: [
            aside(finding.title, finding.rule) for finding in report.findings if finding.kind == "info"
        ],
        WAIVED: [labelled(aside(f.title, f.id), f.waived.reason) for f in report.findings if f.waived],
        FIXED: [finding.title for finding in report.fixed or ()],
        NOT_CHECKED: [labelled(", ".join(rules), why) for rules, why in gaps(report)],
        NOTES: notes(report),
    }


def aside(text: Text, remark: Text | None) -> Text:
    return msg("{text} ({remark})", text=text, remark=remark) if remark else text


def labelled(name: Text, facts: Text) -> Message:
    return msg("{name}: {facts}", name=name, facts=facts)


def past_of(finding: DetailedFinding) -> dict[Message, Text]:
    """The lines that every kind of report adds where there is a plan or a past."""
    lines = {
        CABLE_ID: listing(finding.cable_ids, 8),
        WAS: finding.was,
        PAST: finding.past,
        NOTED: finding.notes and clauses(*finding.notes[-3:]),
    }
    return {name: text for name, text in lines.items() if text}


def no_drain(finding: DetailedFinding) -> Text:
    return finding.undrained and msg("could not tell what Slurm calls {hosts}", hosts=finding.undrained)


def end_text(end: End) -> Text:
    return port_name(end.name, end.port, end.label) if end.port else end.name


def evidence_text(finding: DetailedFinding, most: int = 4) -> Text:
    # A history file has no lines.
    places = ", ".join(f"{at.file}:{at.line}" if at.line else at.file for at in finding.evidence[:most])
    return msg("{places} and more", places=places) if finding.evidence[most:] else places
