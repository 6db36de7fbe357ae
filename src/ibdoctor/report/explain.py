"""The rules in words, for `ibdoctor explain` and for docs/rules.md."""

from itertools import groupby

from rich.text import Text

from ibdoctor.report.screen import Screen
from ibdoctor.rules import all_rules
from ibdoctor.rules.rule import Rule


def _parts(rule: Rule) -> dict[str, str]:
    return {
        "Meaning": rule.meaning,
        "Evidence": rule.evidence,
        "Thresholds": rule.thresholds,
        "Repair": rule.repair,
        "Verify": f"`{rule.verify}`",
    }


def rule_list() -> Screen:
    screen = Screen()
    screen.add("ibdoctor explain RULE gives a rule's meaning, evidence, thresholds and repair.")
    for area, rules in groupby(all_rules().values(), lambda rule: rule.area):
        screen.heading(area)
        for rule in rules:
            screen.add(rule.summary, Text(f"  {rule.id:23}", "cyan"))
    return screen


def one_rule(rule: Rule) -> Screen:
    screen = Screen()
    screen.add(f"{rule.id}: {rule.summary}", style="bold")
    for name, text in _parts(rule).items():
        screen.add()
        screen.add(text, f"{name:12}")
    return screen


def reference() -> str:
    lines = ["# Rules", "", "`make docs` writes this page from the text that `ibdoctor explain` prints."]
    for area, rules in groupby(all_rules().values(), lambda rule: rule.area):
        lines += ["", f"## {area}"]
        for rule in rules:
            lines += ["", f"### {rule.id}", "", f"{rule.summary}.", ""]
            lines += [f"- **{name}:** {text}" for name, text in _parts(rule).items()]
    return "\n".join(lines) + "\n"
