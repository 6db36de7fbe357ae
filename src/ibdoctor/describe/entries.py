"""A finding in words."""

from collections.abc import Iterable, Mapping

from ibdoctor.describe.inventory import user_names
from ibdoctor.describe.orders import work_order
from ibdoctor.describe.site import Site, drain_command
from ibdoctor.diagnose.candidate import Candidate
from ibdoctor.diagnose.diagnosis import Diagnosis
from ibdoctor.domain.message import Text, msg
from ibdoctor.domain.names import guid_text, printable
from ibdoctor.domain.phrases import listing
from ibdoctor.model.devices import Host, Node, Port, Subject, host_of
from ibdoctor.result import End, Evidence, Waived
from ibdoctor.rules.kit.fault import between
from ibdoctor.rules.kit.repairs import BACKPLANE, CABLE
from ibdoctor.rules.kit.traits import Trait
from ibdoctor.view.report import Entry, Module

MOST_EVIDENCE = 20


class Entries:
    def __init__(self, diagnosis: Diagnosis, places: Mapping[Node, int] | None = None) -> None:
        """Given the switches' places in an atlas, entries have work orders."""
        self._sites = {case: Site(case) for case in diagnosis.cases}
        self._waived, self._places = diagnosis.waived, places
        self._undrained: dict[Host | Node, None] = {}
        self._earlier = {own.id for own in diagnosis.earlier.everything()} if diagnosis.earlier else None

    def entry(self, candidate: Candidate, is_symptom: bool = False) -> Entry:
        fault, site, waiver = candidate.fault, self._sites[candidate.case], self._waived.get(candidate)
        impact = site.impact(candidate)
        undrained = impact.unknown_to_slurm if candidate.is_alarm and not waiver else []
        self._undrained |= dict.fromkeys(undrained)
        known = self._earlier and any(own.id in self._earlier for own in candidate.members)
        is_charted = (fault.ber or fault.times) and not candidate.is_group
        return Entry(
            candidate.id,
            candidate.rule.id,
            candidate.severity,
            fault.title,
            tuple(end_of(end, site) for end in fault.ends),
            fault.observed,
            fault.expected,
            tuple(
                Evidence(printable(file), line) for file, line in sorted(set(fault.evidence))[:MOST_EVIDENCE]
            ),
            _steps(candidate),
            tuple(self.entry(symptom, is_symptom=True) for symptom in candidate.symptoms),
            candidate.rule.about.verify,
            fault.accept and "\n".join(map(printable, fault.accept.split("\n"))),
            tuple(modules(fault.ports if fault.on_cable else ())),
            user_names(impact.hosts or filter(None, map(host_of, fault.ends[:2]))),
            drain_command(candidate, impact.hosts),
            None if self._earlier is None else "persisting" if known else "new",
            Waived(printable(waiver.reason), str(waiver.expires or "") or None) if waiver else None,
            tuple(
                (end_of(one, site), end_of(other, site) if other else None)
                for one, other in candidate.cables()
            ),
            listing(undrained),
            (between(fault.ports[0]) if fault.ports else listing(fault.ends)) if is_charted else "",
            fault.ber if is_charted else (),
            fault.times if is_charted else (),
            None if is_symptom or self._places is None else work_order(candidate, impact, site, self._places),
        )

    def notes(self) -> list[Text]:
        """About the entries made so far."""
        note = msg(
            "could not tell what Slurm calls {hosts}, so no drain line has that name",
            hosts=listing(self._undrained),
        )
        return [note] if self._undrained else []


def end_of(subject: Subject, site: Site) -> End:
    location = (place := site.location(subject)) and printable(place)
    if isinstance(subject, Host):
        guid = next((node.any_guid for node in subject.nodes if node.any_guid), None)
        return End(guid_text(guid) if guid else None, subject.name, None, None, None, subject.name, location)
    port, node = (subject, subject.node) if isinstance(subject, Port) else (None, subject)
    guid = node.guid or (port and port.guid) or node.any_guid
    return End(
        guid_text(guid) if guid else None,
        node.name,
        port.number if port and port.number else None,
        printable(port.label) if port and port.number else None,
        printable(node.description) or None,
        node.host.name if node.host and node.host.named else None,
        location,
    )


def _steps(candidate: Candidate) -> tuple[Text, ...]:
    """One list for a cable with several faults: what is particular to each, then the common steps once."""
    steps = list(candidate.fault.actions)
    for symptom in candidate.symptoms:
        steps += () if candidate.is_group else symptom.fault.own_steps
        if candidate.has(Trait.WRONG_CABLE) and symptom.has(Trait.BAD_LINK) and not symptom.has(Trait.DOWN):
            steps += [step for step in symptom.fault.actions if step in CABLE + BACKPLANE]
    return tuple(dict.fromkeys(steps))


def modules(ports: Iterable[Port]) -> Iterable[Module]:
    for port in ports:
        if port.module:
            own = port.module[0]
            vendor, part, serial = (text and printable(text) for text in (own.vendor, own.part, own.serial))
            yield Module(port.called, vendor, part, serial, own.length, port.module_is_stale)
