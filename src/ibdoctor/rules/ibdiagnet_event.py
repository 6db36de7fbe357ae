import re

from ibdoctor.analysis.case import Case
from ibdoctor.domain.devices import Kind
from ibdoctor.domain.message import Text, msg
from ibdoctor.model.devices import Port, Subject
from ibdoctor.model.snapshot import PlacedEvent
from ibdoctor.rules.kit.fault import Crowd, Fault
from ibdoctor.rules.kit.keys import Cause
from ibdoctor.rules.kit.rule import Judged, Rule, Verdict
from ibdoctor.view.rule import Area, Description

# What a working fabric gives, by event name or, in the log, by the name of the check.
_NOISE = re.compile(
    r"DUPLICATED_NODE_DESC|PORT_HIERARCHY|NOT_SUPPORT|BER_VALUE_ZERO|BER_NO_|PM_BASE_COUNTER_OVERFLOW|^VS_CAPABILITY_GMP$"
)


_UNLIKE_ANY_RULE = re.compile("PCI|CABLE_FW|TRANSCEIVER")  # though their names speak of speeds and cables


def _ibdiagnet(case: Case) -> Text | None:
    return msg("no ibdiagnet output: run NVIDIA's ibdiagnet") if case.fabric.events is None else None


def judge(case: Case) -> Verdict:
    events = case.fabric.events or ()
    return Judged(
        [_fault(event) for event in events if not _is_noise(event)], max(1, len(events)), max(1, len(events))
    )


def _is_noise(event: PlacedEvent) -> bool:
    node = event.subject.node if isinstance(event.subject, Port) else event.subject
    return bool(_NOISE.search(event.record.name)) or (node is not None and node.kind is Kind.AGGREGATION)


def _fault(event: PlacedEvent) -> Fault:
    record, subject = event.record, event.subject
    ends: tuple[Subject, ...] = subject.ends if isinstance(subject, Port) else (subject,) if subject else ()
    name = f"{record.name} {record.check}"
    return Fault(
        "warning" if record.is_error or re.search("BER|PCI|TEMPERATURE", name) else "info",
        msg("ibdiagnet reports of {device}: {said}", device=subject, said=record.text[:160])
        if subject
        else msg("ibdiagnet reports: {said}", said=record.text[:160]),
        ends,
        f"{record.name}: {record.text}",
        msg("no such event"),
        [event.where],
        [
            msg(
                "Look up {event} in the ibdiagnet manual; ibdoctor has no rule of its own for this",
                event=record.name,
            )
        ],
        # With no place, only ibdiagnet's own words tell two events apart.
        key=Cause(record.name, subject or re.sub(r"[0-9]+", "", record.text)[:200]),
        crowd=Crowd(record.name, msg("{event} events from ibdiagnet", event=record.name), 2),
        event="" if _UNLIKE_ANY_RULE.search(name) else name,
    )


RULE = Rule(
    "ibdiagnet-event",
    Description(
        Area.OTHER,
        msg("ibdiagnet reported something that no other rule covers"),
        msg(
            "Its errors and warnings are merged into the findings that they are about. The rest are passed "
            "on, one finding per kind, routing errors from `ibdiagnet -r` among them."
        ),
        msg("The ERRORS and WARNINGS sections of db_csv, and ibdiagnet2.log."),
        msg(
            "Its errors, and its BER, PCIe and temperature warnings, are warnings; the rest are `info`. "
            "Repeated factory names, silent aggregation nodes, missing port labels and unsupported features "
            "are dropped."
        ),
        msg("See the ibdiagnet manual for the event."),
        "ibdiagnet",
    ),
    judge,
    needs=[_ibdiagnet],
)
