"""Markdown, for a CI job's summary or a ticket."""

import re
from collections.abc import Sequence

from ibdoctor.report import verdict
from ibdoctor.result import Finding, Result
from ibdoctor.words import listing

# GitHub cuts a job summary off at 1 MiB.
MOST_FINDINGS = 200
MOST_ITEMS = 50

# An underscore inside a word, as in mlx5_0, marks nothing up.
_MARKUP = re.compile(r"[\\`*\[\]|#~!$]|(?<![^\W_])_|_(?![^\W_])")
# Entities, where a backslash would not stop a link or a mention from being made.
_ENTITY = re.compile(r"[<>&@]|:(?=//)|(?<=www)\.")


def _text(text: str) -> str:
    return _ENTITY.sub(lambda found: f"&#{ord(found[0])};", _MARKUP.sub(r"\\\g<0>", text))


def render(result: Result) -> str:
    lines = [f"# {verdict.verdict_word(result.status)}: {verdict.headline(result)}", ""]
    lines += [f"Fabric: {_text(result.fabric)}, captured {verdict.captured(result)}", ""]
    lines += [f"- {_text(line)}" for line in verdict.shape(result)]
    lines += ["", "| Acceptance check | Result | |", "|---|---|---|"]
    lines += [f"| {check.title} | {check.status} | {check.detail} |" for check in verdict.acceptance(result)]
    lines += _section("Why the run is incomplete", result.problems)
    faults = verdict.to_fix(result)
    for number, finding in enumerate(faults[:MOST_FINDINGS], 1):
        lines += _finding(finding, number)
    if len(faults) > MOST_FINDINGS:
        lines += [
            "",
            f"**{len(faults) - MOST_FINDINGS:,} more findings are in the JSON, CSV and HTML reports.**",
        ]
    others = [f"{f.title} ({f.id})" for f in result.findings if f.severity == "info" and not f.waived]
    lines += _section("For information", others)
    lines += _section(
        "Waived", [f"{f.title} ({f.id}): {f.waived.reason}" for f in result.findings if f.waived]
    )
    lines += _section("Fixed since the baseline", [finding.title for finding in result.fixed or ()])
    lines += _section(
        "Not checked, or only in part", [f"{rules}: {why}" for rules, why in verdict.not_checked(result)]
    )
    lines += _section("Notes", [*result.notes, *verdict.unread(result)])
    return "\n".join(lines) + "\n"


def _section(title: str, items: Sequence[str]) -> list[str]:
    rest = [f"- and {len(items) - MOST_ITEMS:,} more, in the JSON report"] if len(items) > MOST_ITEMS else []
    return (
        ["", f"## {title}", "", *(f"- {_text(item)}" for item in items[:MOST_ITEMS]), *rest] if items else []
    )


def _finding(finding: Finding, number: int) -> list[str]:
    ends = (verdict.end_text(end) + (f" ({end.location})" if end.location else "") for end in finding.ends)
    facts = {
        "Where": listing(ends, 8),
        "Observed": finding.observed,
        "Expected": finding.expected,
        "Explains": listing((symptom.title for symptom in finding.symptoms), 5),
        "Affects": listing(finding.affected),
        "Evidence": verdict.evidence_text(finding),
    }
    return [
        "",
        f"## {number}. {finding.severity.capitalize()}: {_text(finding.title)}",
        "",
        f"`{finding.id}`" + (f" ({finding.change})" if finding.change else ""),
        "",
        *(f"- **{name}:** {_text(text)}" for name, text in facts.items() if text),
        *([f"- **Drain first:** `{finding.drain}`"] if finding.drain else []),
        *(f"- [ ] {_text(action)}" for action in finding.actions),
        f"- [ ] Verify: `{finding.verify}`",
    ]
