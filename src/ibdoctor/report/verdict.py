"""The sentences that open every report."""

from collections import Counter, defaultdict
from datetime import datetime
from typing import NamedTuple

from ibdoctor.result import Check, End, Finding, Result
from ibdoctor.words import count, listing, ratio_text


class _Question(NamedTuple):
    title: str
    rests_on: tuple[str, ...]  # it is fully checked only if all of these ran
    also: tuple[str, ...] = ()  # a finding of these fails it too


_ACCEPTANCE = (
    _Question(
        "Link speed, width and state", ("link-degraded", "link-init"), ("link-disabled", "node-unresponsive")
    ),
    _Question(
        "Cabling",
        ("tree-missing-uplink", "tree-miswired"),
        ("plan-mismatch", "link-down", "node-missing", "rail-miswired", "tree-oversubscribed"),
    ),
    _Question("Firmware and drivers", ("firmware-mismatch", "driver-mismatch")),
    _Question("Link stability", ("link-errors", "link-ber", "link-flapping"), ("cable-health",)),
)


class Acceptance(NamedTuple):
    title: str
    status: str  # "passed", "failed", "partly checked" or "not checked"
    detail: str


def acceptance(result: Result) -> list[Acceptance]:
    checks = {check.rule: check for check in result.checks}
    # Not a mere symptom, nor a host that only ssh could not reach.
    standing = {
        f.rule for f in to_fix(result) if f.rule != "node-unresponsive" or any(end.port for end in f.ends)
    }
    answers = []
    for question in _ACCEPTANCE:
        needed = [checks[rule] for rule in question.rests_on]
        if "plan-mismatch" in question.also and checks["plan-mismatch"].status != "skipped":
            needed = [checks["plan-mismatch"]]  # a plan says more than any inference
        failed = [rule for rule in question.rests_on if checks[rule].status == "failed"]
        failed += [rule for rule in question.also if rule in standing]
        gaps = [_gap(check) for check in needed if check.status == "skipped" or check.judged < check.of]
        if failed:
            answers.append(Acceptance(question.title, "failed", ", ".join(failed)))
        elif all(check.status == "skipped" for check in needed):
            answers.append(Acceptance(question.title, "not checked", ""))
        elif gaps or not result.complete:
            answers.append(
                Acceptance(question.title, "partly checked", ", ".join(gaps) or "incomplete input")
            )
        else:
            answers.append(Acceptance(question.title, "passed", ""))
    return answers


def _gap(check: Check) -> str:
    return (
        f"{check.rule} not run"
        if check.status == "skipped"
        else f"{check.rule} {check.judged:,} of {check.of:,}"
    )


def tally(result: Result) -> Counter[str]:
    return Counter("waived" if finding.waived else finding.severity for finding in result.findings)


def to_fix(result: Result) -> list[Finding]:
    return [finding for finding in result.findings if finding.severity != "info" and not finding.waived]


def verdict_word(status: str) -> str:
    return "INCOMPLETE" if status == "unknown" else status.upper()


def headline(result: Result) -> str:
    found = tally(result)
    parts = [f"{found['critical']:,} critical"] if found["critical"] else []
    parts += [count(found["warning"], "warning")] if found["warning"] else []
    if parts:
        return f"{listing(parts)} to fix" + ("" if result.complete else ", and the run is incomplete")
    if not result.complete:
        return "no fault found, but that is no pass: evidence is missing"
    ran = sum(check.status != "skipped" for check in result.checks)
    return f"no fault found by the {ran} of {len(result.checks)} rules that had evidence"


def captured(result: Result) -> str:
    if result.captured_at is None:
        return "at an unknown time"
    return datetime.fromisoformat(result.captured_at).strftime("%Y-%m-%d %H:%M:%S %Z").strip()


def shape(result: Result) -> list[str]:
    summary = result.summary
    sizes = (summary.switches, "switch"), (summary.adapters, "adapter"), (summary.links, "link")
    lines = [", ".join(count(size, noun) for size, noun in sizes)] if any(size for size, _ in sizes) else []
    if len(summary.tiers) > 1:
        tiers = [
            count(tier.switches, f"{tier.name} switch")
            + (f" (at worst {ratio_text(tier.oversubscription)})" if tier.oversubscription else "")
            for tier in summary.tiers
        ]
        lines.append(f"{len(tiers)} tiers: {', '.join(tiers)}")
    if (worst := summary.worst_case) and worst.gbps < worst.hosts_gbps:
        lines.append(
            f"Worst case: {worst.name} has {worst.gbps:,g} Gb/s to the rest for {worst.hosts_gbps:,g} "
            "Gb/s of hosts; "
            f"the design gives {worst.design_gbps:,g}"
        )
    if summary.subnet_managers:
        managers = (
            f"{sm.name or sm.guid} ({sm.state}, priority {sm.priority})" for sm in summary.subnet_managers
        )
        lines.append(f"Subnet manager: {listing(managers)}")
    if gpus := summary.gpus:
        sick = f" on {count(gpus.hosts_with_a_fault, 'host')}" if gpus.faulty else ""
        lines.append(f"{count(gpus.total, 'GPU')}: {gpus.in_use:,} in use, {gpus.faulty:,} faulty{sick}")
    return lines


def not_checked(result: Result) -> list[tuple[str, str]]:
    """Rules and what they lacked; those skipped for one reason share a line."""
    skipped = defaultdict(list)
    partial = []
    for check in result.checks:
        if check.status == "skipped":
            skipped[check.reason or ""].append(check.rule)
        elif check.judged < check.of or check.reason:
            share = f"judged {check.judged:,} of {check.of:,}" if check.judged < check.of else ""
            partial.append((check.rule, "; ".join(filter(None, [share, check.reason]))))
    return [(", ".join(rules), reason) for reason, rules in skipped.items()] + partial


def unread(result: Result) -> list[str]:
    return [
        f"{source.file}: {count(source.unread_lines, 'line')} not understood, "
        f"the first on line {source.first_unread_line}: {source.first_unread_text}"
        for source in result.sources
        if source.unread_lines
    ]


def end_text(end: End) -> str:
    label = f" [{end.label}]" if end.label not in (None, str(end.port)) else ""
    return end.name + (f" port {end.port}{label}" if end.port else "")


def evidence_text(finding: Finding, most: int = 4) -> str:
    places = [f"{evidence.file}:{evidence.line}" for evidence in finding.evidence]
    return ", ".join(places[:most]) + " and more" * (len(places) > most)


def cable_text(vendor: str | None, part: str | None, serial: str | None, length: str | None) -> str:
    return ", ".join(filter(None, [vendor, part and f"part {part}", serial and f"serial {serial}", length]))
