import re

from ibdoctor.fabric.fabric import Event
from ibdoctor.fabric.model import Node, Port
from ibdoctor.hardware.devices import Kind
from ibdoctor.rules.case import Case
from ibdoctor.rules.rule import Crowd, Fault, Judged, Rule, Skipped

# What a working fabric gives, by event name or, in the log, by the name of the check.
_NOISE = re.compile(
    r"DUPLICATED_NODE_DESC|PORT_HIERARCHY|NOT_SUPPORT|BER_VALUE_ZERO|BER_NO_|PM_BASE_COUNTER_OVERFLOW|^VS_CAPABILITY_GMP$"
)


def judge(case: Case) -> Judged | Skipped:
    fabric = case.fabric
    if not fabric.ibdiagnet_ran:
        return Skipped("no ibdiagnet output: run NVIDIA's ibdiagnet")
    faults = [_fault(event) for event in fabric.events if not _is_noise(event)]
    return Judged(faults, len(fabric.events), len(fabric.events))


def _is_noise(event: Event) -> bool:
    node = event.subject.node if isinstance(event.subject, Port) else event.subject
    return bool(_NOISE.search(event.record.name)) or (node is not None and node.kind is Kind.AGGREGATION)


def _fault(event: Event) -> Fault:
    record, subject = event.record, event.subject
    ends: tuple[Port | Node, ...] = (
        subject.ends() if isinstance(subject, Port) else (subject,) if subject else ()
    )
    return Fault(
        "warning"
        if record.is_error or re.search("BER|PCI|TEMPERATURE", record.name + record.check)
        else "info",
        f"ibdiagnet reports{f' of {subject}' if subject else ''}: {record.text[:160]}",
        ends,
        f"{record.name}: {record.text}",
        "no such event",
        [event.where],
        [f"Look up {record.name} in the ibdiagnet manual; ibdoctor has no rule of its own for this"],
        key=f"{record.name} {subject.identity if subject else re.sub(r'[0-9]+', '', record.text)[:200]}",
        crowd=Crowd(record.name, f"{record.name} events from ibdiagnet", 2),
        tag=f"{record.name} {record.check}",
    )


RULE = Rule(
    "ibdiagnet-event",
    "Other",
    "ibdiagnet reported something that no other rule covers",
    "Its errors and warnings are merged into the findings that they are about. The rest are passed on, one "
    "finding per kind, routing errors from `ibdiagnet -r` among them.",
    "The ERRORS and WARNINGS sections of db_csv, and ibdiagnet2.log.",
    "Its errors, and its BER, PCIe and temperature warnings, are warnings; the rest are `info`. Repeated "
    "factory names, silent aggregation nodes, missing port labels and unsupported features are dropped.",
    "See the ibdiagnet manual for the event.",
    judge,
    "ibdiagnet",
)
