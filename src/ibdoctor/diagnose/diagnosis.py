"""Runs the rules over a case, and assembles the result."""

from dataclasses import dataclass, replace
from datetime import date
from typing import Literal

from ibdoctor.diagnose.events import merge_events
from ibdoctor.diagnose.findings import Writer, order
from ibdoctor.diagnose.fold import fold
from ibdoctor.diagnose.groups import group
from ibdoctor.diagnose.ids import assign_ids
from ibdoctor.diagnose.summary import summarise
from ibdoctor.diagnose.unmatched import unmatched
from ibdoctor.diagnose.waivers import Waivers
from ibdoctor.diagnose.work_orders import Site
from ibdoctor.fabric.fabric import Fabric
from ibdoctor.fabric.model import Port
from ibdoctor.result import Check, Finding, Result, Source
from ibdoctor.rules import all_rules
from ibdoctor.rules.case import Case
from ibdoctor.rules.link_down import unused_ports
from ibdoctor.rules.link_errors import minor_errors
from ibdoctor.rules.rule import Fault, Judged, Skipped
from ibdoctor.words import printable

SCHEMA_VERSION = 1
_NO_LINK = {"link-down", "node-missing", "node-unresponsive", "link-disabled", "tree-missing-uplink"}
_CABLING = {"tree-miswired", "rail-miswired", "tree-missing-uplink"}
_LEFTOVERS = {"unused": unused_ports, "minor": minor_errors}


@dataclass
class Diagnosis:
    """The result, and for the reports that draw pictures, what it was made from."""

    result: Result
    case: Case
    site: Site
    faults: dict[str, Fault]  # by id, symptoms too


def diagnose(
    case: Case, sources: tuple[Source, ...], today: date, earlier: Diagnosis | None = None
) -> Diagnosis:
    verdicts = {rule.id: rule.judge(case) for rule in all_rules().values()}
    faults = _gather(verdicts)
    if earlier:
        _excuse_repairs(faults, earlier, case.fabric)
    waivers = Waivers(case.config.waivers, today)

    def admit(proposed: Fault) -> bool:
        assign_ids([proposed])
        return not waivers.waive(proposed)

    standing = group(fold([fault for fault in faults if not waivers.waive(fault)]), admit)
    everything = {fault.id: fault for top in (*standing, *waivers.granted) for fault in (top, *top.symptoms)}
    site = Site(case)
    writer = Writer(site, waivers.granted, set(earlier.faults) if earlier else None)
    findings = tuple(
        writer.finding(fault) for part in (standing, waivers.granted) for fault in sorted(part, key=order)
    )
    failed = {fault.rule for fault in faults if fault.severity != "info" and fault not in waivers.granted}
    checks = tuple(_check(rule, verdict, rule in failed) for rule, verdict in verdicts.items())
    problems = [*case.fabric.problems, *_skips_that_matter(checks, case)]
    fixed, unsure = _fixed(earlier, everything, checks, case) if earlier else (None, [])
    severities = {finding.severity for finding in findings if not finding.waived}
    status: Literal["ok", "warning", "critical", "unknown"] = (
        "critical"
        if "critical" in severities
        else "warning"
        if "warning" in severities
        else "unknown"
        if problems
        else "ok"
    )
    result = Result(
        SCHEMA_VERSION,
        status,
        not problems,
        printable(case.config.name or _fabric_name(case.fabric)),
        case.fabric.time.isoformat(timespec="seconds") if case.fabric.time else None,
        summarise(case, faults),
        findings,
        fixed,
        checks,
        sources,
        tuple(map(printable, dict.fromkeys(problems))),
        tuple(
            map(printable, dict.fromkeys([*case.fabric.notes, *unsure, *waivers.notes(), *unmatched(case)]))
        ),
    )
    return Diagnosis(result, case, site, everything)


def _gather(verdicts: dict[str, Judged | Skipped]) -> list[Fault]:
    faults = []
    for rule, verdict in verdicts.items():
        for fault in verdict.faults:
            fault.rule = rule
            faults.append(fault)
    faults = merge_events(faults, {rule for rule, verdict in verdicts.items() if isinstance(verdict, Judged)})
    # A port that some finding names is neither unused nor a minor matter.
    named = {port for fault in faults if fault.on_cable for port in fault.ports}
    kept = [fault for fault in faults if fault.tag not in _LEFTOVERS]
    for fault in faults:
        if fault.tag in _LEFTOVERS and (rest := [port for port in fault.ports if port not in named]):
            kept.append(replace(_LEFTOVERS[fault.tag](rest), rule=fault.rule))
    assign_ids(kept)
    return kept


def _check(rule: str, verdict: Judged | Skipped, failed: bool) -> Check:
    if isinstance(verdict, Skipped):
        return Check(rule, "skipped", verdict.judged, verdict.of, printable(verdict.reason))
    return Check(rule, "failed" if failed else "passed", verdict.judged, verdict.of, verdict.note)


def _skips_that_matter(checks: tuple[Check, ...], case: Case) -> list[str]:
    skipped = [check for check in checks if check.status == "skipped"]
    if len(skipped) == len(checks):
        return ["no rule found evidence to judge in this input"]
    return [
        f"the config requires {c.rule}, which was skipped: {c.reason}"
        for c in skipped
        if c.rule in case.config.require
    ]


def _excuse_repairs(faults: list[Fault], earlier: Diagnosis, fabric: Fabric) -> None:
    """Moving a cable is how a miswiring is mended and how a bad port is avoided."""
    ports = {
        fabric.same_port(port) for fault in earlier.faults.values() if fault.on_cable for port in fault.ports
    }
    for fault in faults:
        if fault.tag == "moved since the baseline" and not ports.isdisjoint(fault.ports):
            fault.severity = "info"
            fault.actions = ["Nothing to do if this was the repair; take a new baseline"]


def _fixed(
    earlier: Diagnosis, now: dict[str, Fault], checks: tuple[Check, ...], case: Case
) -> tuple[tuple[Finding, ...], list[str]]:
    """A finding is fixed only if its rule ran again, and nothing worse has taken its place."""
    skipped = {check.rule for check in checks if check.status == "skipped"}
    troubled = {
        port for fault in now.values() if fault.rule in _NO_LINK and fault.on_cable for port in fault.ports
    }
    fixed, notes = [], []
    for finding in earlier.result.findings:
        fault = earlier.faults[finding.id]
        members = [fault, *(fault.symptoms if fault.tag == "group" else ())]
        if finding.severity == "info" or any(member.id in now for member in members):
            continue
        ports = [case.fabric.same_port(port) for port in fault.ports] if fault.on_cable else []
        unseen = any(port is None for port in ports) and not case.is_whole
        untouched = finding.rule in _CABLING and ports and not _was_recabled(fault, ports)
        if finding.rule in skipped or unseen or untouched or (case.fabric.problems and not ports):
            notes.append(f"not checked again, so not known to be fixed: {finding.title}")
        elif not any(port in troubled for port in ports):
            fixed.append(finding)
    return tuple(fixed), notes


def _was_recabled(fault: Fault, now: list[Port | None]) -> bool:
    """Another fault can hide a cabling fault, which only a new link mends, or pulling a stray cable."""
    for before, port in zip(fault.ports, now, strict=True):
        old, new = (end.peer.identity if end and end.peer else None for end in (before, port))
        if old != new and (new or fault.rule == "tree-miswired"):
            return True
    return False


def _fabric_name(fabric: Fabric) -> str:
    master = next((sm.node for sm in fabric.sms if sm.state == "master" and sm.node), None)
    if master or fabric.origin:
        node = master or fabric.origin
        return f"Fabric {'managed by' if master else 'seen from'} {node and (node.host or node)}"
    return f"Fabric of {fabric.switches[0]}" if fabric.switches else "InfiniBand fabric"
