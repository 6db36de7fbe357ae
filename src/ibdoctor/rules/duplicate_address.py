from collections import defaultdict

from ibdoctor.fabric.model import Node, Port
from ibdoctor.rules.case import NO_TOPOLOGY, Case
from ibdoctor.rules.link_state import waiting_state
from ibdoctor.rules.rule import Fault, Judged, Rule, Skipped
from ibdoctor.rules.sm_log import recent_errors
from ibdoctor.words import count, listing

_FIX_GUID = "Unplug one of the two, and burn a GUID of its own into it with flint"


def judge(case: Case) -> Judged | Skipped:
    fabric = case.fabric
    faults = _same_lid(case) + _same_guid(case)
    if not faults and not fabric.has_topology:
        return Skipped(NO_TOPOLOGY)
    return Judged(faults, len(fabric.nodes), len(fabric.nodes))


def _same_lid(case: Case) -> list[Fault]:
    faults = []
    for lid, owners in case.fabric.by_lid.items():
        # The planes of an XDR device share a LID, and a LID from before a restart means nothing.
        subnets: dict[int | None, dict[object, Node | Port]] = defaultdict(dict)
        for owner in owners if len(owners) > 1 else ():
            node = owner.node if isinstance(owner, Port) else owner
            ports = [owner] if isinstance(owner, Port) else node.linked_ports()
            if node.any_guid and any(port.peer and not waiting_state(port) for port in ports):
                device = node if ports[0].is_plane else owner
                subnets[owner.subnet].setdefault(
                    node.chassis if node.chassis and not node.module else device, owner
                )
        for holders in (list(found.values()) for found in subnets.values() if len(found) > 1):
            faults.append(
                Fault(
                    "critical",
                    f"{listing(holders)} have the same LID, {lid}",
                    holders,
                    f"LID {lid} on {count(len(holders), 'port')}",
                    "a LID for each",
                    [holder.where for holder in holders],
                    [
                        "Check that only one subnet manager runs",
                        "Restart it with --reassign_lids, which interrupts traffic",
                    ],
                )
            )
    return faults


def _same_guid(case: Case) -> list[Fault]:
    by_node = defaultdict(list)
    for port, one, other, where in case.fabric.duplicate_guids:
        if not port.internal:
            by_node[port.node].append((port, one, other, where))
    faults = [
        Fault(
            "critical",
            f"Two devices have the GUID of {node}",
            [node, clashes[0][1], clashes[0][2]],
            f"{clashes[0][0]} is on both {clashes[0][1]} and {clashes[0][2]}",
            "a GUID for each",
            [where for *_, where in clashes],
            [_FIX_GUID],
            key=node.identity,
        )
        for node, clashes in by_node.items()
    ]
    logged = [error for error in recent_errors(case) if error.record.cause == "duplicate guid"]
    if logged and not faults:
        total = sum(error.record.count for error in logged)
        faults.append(
            Fault(
                "critical" if total > 2 else "warning",
                f"The subnet manager found a duplicate GUID ({count(total, 'time')})",
                list(dict.fromkeys(error.subject for error in logged if error.subject)),
                f"last at {max(error.last for error in logged):%b %d %H:%M:%S}: {logged[0].record.text}",
                "a GUID for each device",
                [error.where for error in logged],
                [
                    "The next lines of the log give both routes; once only, it can be a cable moved during "
                    "a sweep",
                    _FIX_GUID,
                ],
                key="log",
            )
        )
    return faults


RULE = Rule(
    "duplicate-address",
    "Subnet manager",
    "Two devices have the same GUID or LID",
    "Traffic for one reaches the other, and the subnet manager may stop sweeping.",
    "Any topology, or opensm.log.",
    "Within one subnet. LIDs 0 and 65535 mean that none is assigned, and are no duplicates.",
    "Give one device a new GUID, or let a single subnet manager reassign the LIDs.",
    judge,
)
