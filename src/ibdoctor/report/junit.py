"""JUnit XML: a test case for each finding, and one for each rule that has none."""

from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from ibdoctor.report import verdict
from ibdoctor.result import Finding, Result


def render(result: Result, failing: frozenset[str]) -> str:
    suite = Element("testsuite", name=f"ibdoctor: {result.fabric}")
    if result.captured_at:
        suite.set("timestamp", result.captured_at[:19])

    def case(rule: str, name: str) -> Element:
        return SubElement(suite, "testcase", classname=f"ibdoctor.{rule}", name=name)

    for finding in result.findings:
        element = case(finding.rule, finding.id)
        if finding.waived:
            SubElement(element, "skipped", message=f"waived ({finding.waived.reason}): {finding.title}")
        elif finding.severity in failing:
            SubElement(element, "failure", message=finding.title, type=finding.severity).text = _details(
                finding
            )
        else:
            SubElement(element, "system-out").text = _details(finding)
    for check in result.checks:
        if check.status == "skipped":
            SubElement(case(check.rule, check.rule), "skipped", message=check.reason or "")
        elif check.status == "passed":
            SubElement(
                case(check.rule, check.rule), "system-out"
            ).text = f"judged {check.judged} of {check.of}"
    whole = case("run", "the run is complete")
    if result.problems:
        SubElement(whole, "error", message=result.problems[0]).text = "\n".join(result.problems)
    SubElement(suite, "system-out").text = "\n".join([*result.notes, *verdict.unread(result)])
    totals = {"tests": "testcase", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
    root = Element("testsuites", {name: str(len(suite.findall(path))) for name, path in totals.items()})
    suite.attrib |= root.attrib
    root.append(suite)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _details(finding: Finding) -> str:
    return "\n".join(
        [
            f"{finding.severity}: {finding.title}",
            f"Observed: {finding.observed}",
            f"Expected: {finding.expected}",
            *(f"Explains: {symptom.title}" for symptom in finding.symptoms),
            *(f"{number}. {action}" for number, action in enumerate(finding.actions, 1)),
            f"Evidence: {verdict.evidence_text(finding)}",
        ]
    )
