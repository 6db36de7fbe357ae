"""From the rules' faults, which hold the fabric's objects, to findings, which hold only text."""

from collections.abc import Iterable
from dataclasses import dataclass

from ibdoctor.config import Waiver
from ibdoctor.diagnose.work_orders import Site, drain_command, host_of
from ibdoctor.fabric.model import Host, Port
from ibdoctor.result import Cable, End, Evidence, Finding, Severity, Waived
from ibdoctor.rules import all_rules
from ibdoctor.rules.repairs import BACKPLANE, CABLE
from ibdoctor.rules.rule import RANK, Fault, Subject, worst
from ibdoctor.words import guid_text, natural, printable

MOST_EVIDENCE = 20
# Among equally severe findings, what stops the most traffic comes first.
_URGENT = [
    "sm-missing",
    "sm-multiple-masters",
    "duplicate-address",
    "node-missing",
    "node-unresponsive",
    "link-down",
    "link-flapping",
]


def order(fault: Fault) -> tuple[object, ...]:
    rules = [*_URGENT, *all_rules()]
    return RANK[overall(fault)], rules.index(fault.rule), -fault.weight, natural(fault.title), fault.id


def overall(fault: Fault) -> Severity:
    return worst(fault.severity, *(symptom.severity for symptom in fault.symptoms))


@dataclass
class Writer:
    site: Site
    waived: dict[Fault, Waiver]
    earlier_ids: set[str] | None  # the baseline's

    def finding(self, fault: Fault) -> Finding:
        impact, waiver = self.site.impact(fault), self.waived.get(fault)
        users = sorted(
            user for host in impact.hosts or filter(None, map(host_of, fault.ends[:2])) for user in host.users
        )
        known = self.earlier_ids is not None and any(
            f.id in self.earlier_ids for f in (fault, *fault.symptoms) if f is fault or fault.tag == "group"
        )
        evidence = sorted(set(fault.evidence))[:MOST_EVIDENCE]
        return Finding(
            fault.id,
            fault.rule,
            overall(fault),
            printable(fault.title),
            tuple(map(self._end, fault.ends)),
            printable(fault.observed),
            printable(fault.expected),
            tuple(Evidence(printable(where.file), where.line) for where in evidence),
            tuple(map(printable, _steps(fault))),
            tuple(map(self.finding, sorted(fault.symptoms, key=order))),
            all_rules()[fault.rule].verify,
            fault.accept and "\n".join(map(printable, fault.accept.split("\n"))),
            tuple(_cables(fault.ports)) if fault.on_cable else (),
            tuple(dict.fromkeys(users)),
            drain_command(fault, impact.hosts),
            None if self.earlier_ids is None else "persisting" if known else "new",
            Waived(printable(waiver.reason), waiver.expires.isoformat() if waiver.expires else None)
            if waiver
            else None,
        )

    def _end(self, subject: Subject) -> End:
        place = self.site.location(subject)
        location = place and printable(place)
        if isinstance(subject, Host):
            guid = next((node.any_guid for node in subject.nodes if node.any_guid), None)
            return End(
                guid_text(guid) if guid else None, subject.name, None, None, None, subject.name, location
            )
        port = subject if isinstance(subject, Port) else None
        node = subject.node if isinstance(subject, Port) else subject
        guid = node.guid or (port and port.guid) or node.any_guid
        numbered = port if port and port.number else None
        return End(
            guid_text(guid) if guid else None,
            node.name,
            numbered.number if numbered else None,
            printable(numbered.label) if numbered else None,
            printable(node.description) or None,
            node.host.name if node.host and node.host.named else None,
            location,
        )


def _steps(fault: Fault) -> list[str]:
    """One list for a cable with several faults: what is particular to each, then the common steps once."""
    sharing = (
        [s for s in fault.symptoms if s.on_cable and s.rule == "cable-health"] if fault.tag != "group" else []
    )
    steps = list(
        dict.fromkeys([*fault.actions, *(step for symptom in sharing for step in symptom.actions[:-1])])
    )
    if fault.rule in ("tree-miswired", "rail-miswired", "plan-mismatch"):
        steps += [
            step
            for s in fault.symptoms
            if s.rule.startswith("link-") and s.rule != "link-down"
            for step in s.actions
            if step in CABLE + BACKPLANE
        ]
    return list(dict.fromkeys(steps))


def _cables(ports: list[Port]) -> Iterable[Cable]:
    for port in ports:
        if port.module:
            module = port.module[0]
            vendor, part, serial = (
                text and printable(text) for text in (module.vendor, module.part, module.serial)
            )
            yield Cable(str(port), vendor, part, serial, module.length, port.module_is_stale)
