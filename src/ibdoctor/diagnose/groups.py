"""Findings that share a plug, a device or a condition become one, with the others as its symptoms."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

from ibdoctor.fabric.model import Host, Node, Port
from ibdoctor.rules.rule import RANK, Fault, Subject, identity
from ibdoctor.words import count, listing

_PHYSICAL = {
    "link-degraded",
    "link-flapping",
    "link-ber",
    "link-errors",
    "link-down",
    "link-init",
    "cable-health",
}
_BY_PLUG = _PHYSICAL | {
    "link-disabled",
    "node-unresponsive",
    "tree-missing-uplink",
    "tree-miswired",
    "plan-mismatch",
}
_MOST_SYMPTOMS = 500

# Given a proposed group: whether it may stand. A waived group may not, so its members stay as they were.
Admit = Callable[[Fault], bool]


def group(faults: list[Fault], admit: Admit) -> list[Fault]:
    faults = _regroup(faults, _devices, _on_one_device, admit)
    faults = _regroup(faults, _cages, _in_one_cage, admit)
    return _regroup(faults, _crowds, _alike, admit)


def _regroup(
    faults: list[Fault],
    keys: Callable[[Fault], Sequence[Hashable]],
    combine: Callable[[Hashable, list[Fault]], Fault | None],
    admit: Admit,
) -> list[Fault]:
    candidates: dict[Hashable, list[Fault]] = defaultdict(list)
    for fault in faults:
        for key in dict.fromkeys(keys(fault)):
            candidates[key].append(fault)
    taken: set[Fault] = set()
    groups = []
    for key, members in sorted(candidates.items(), key=lambda entry: -len(entry[1])):
        members = sorted(
            (m for m in members if m not in taken), key=lambda m: (RANK[m.severity], -m.weight, m.id)
        )
        if len(members) > 1 and (combined := combine(key, members)) and admit(combined):
            taken.update(members)
            symptoms = [fault for member in members for fault in (member, *member.symptoms)]
            combined.symptoms = symptoms[:_MOST_SYMPTOMS] if combined.rule == "ibdiagnet-event" else symptoms
            for member in members:
                member.symptoms = []
            groups.append(combined)
    return [fault for fault in faults if fault not in taken] + groups


def _combined(members: list[Fault], title: str, key: str, first: Sequence[Subject] = ()) -> Fault:
    return replace(
        members[0],
        title=title,
        ends=list(dict.fromkeys([*first, *(end for member in members for end in member.ends)])),
        evidence=[where for member in members for where in member.evidence],
        key=key,
        accept=None,
        crowd=None,
        symptoms=[],
        tag="group",
        weight=sum(member.weight for member in members),
    )


def _is_one_bad_link(fault: Fault, rules: set[str]) -> bool:
    return fault.on_cable and fault.rule in rules and fault.severity != "info" and fault.tag != "group"


def _devices(fault: Fault) -> list[Hashable]:
    if not _is_one_bad_link(fault, _PHYSICAL):
        return []
    if fault.tag == "lifetime":  # on a switch, old counts pile up from unrelated events
        return [port.node.host for port in fault.ports if port.node.host]
    hosts = [end for end in fault.ends if isinstance(end, Host)]
    return [*hosts, *(_device(port) for port in fault.ports)]


def _device(port: Port) -> Hashable:
    node = port.node
    return (node.chassis, node.module) if node.module else node.host or node


def _on_one_device(device: Hashable, members: list[Fault]) -> Fault | None:
    ports = [port for member in members for port in member.ports if _device(port) == device]
    plugs = len({port.cage() for port in ports}) or len(members)
    nodes = device.nodes if isinstance(device, Host) else list(dict.fromkeys(port.node for port in ports))
    links = {port.cage() for node in nodes for port in node.linked_ports()} | {port.cage() for port in ports}
    if isinstance(device, Host):
        many = (plugs >= 3 and 2 * plugs >= len(links)) or plugs == len(links) > 1
        name, first, key = device.name, [device], device.key
        step = f"Look at {name} first: its power, cooling and risers, and the bundle of cables that leaves it"
    else:
        many = plugs >= 5 or (plugs >= 4 and 4 * plugs >= len(links))
        name, key = (
            f"module {nodes[0].module} of {nodes[0]}" if nodes[0].module else str(nodes[0]),
            nodes[0].identity,
        )
        step = (
            f"Look at {name} first: its temperature, power and firmware; reseat a module, or restart a switch"
        )
    if not many:
        return None
    subjects: list[Subject] = [*first] if isinstance(device, Host) else [*nodes]
    fault = _combined(members, f"{name} has {count(len(members), 'bad link')}", f"device {key}", subjects)
    fault.observed = listing(member.title for member in members)
    fault.expected = "healthy links; this many on one device point at the device, not at its cables"
    fault.actions = [step, "If the device is sound, treat each cable in turn:", *members[0].actions]
    return fault


def _cages(fault: Fault) -> list[Hashable]:
    if not _is_one_bad_link(fault, _BY_PLUG):
        return []
    return [port.cage() for port in fault.ports if port.is_plane or port.node.is_switch]


def _in_one_cage(cage: Hashable, members: list[Fault]) -> Fault | None:
    ports = sorted({port for member in members for port in member.ports if port.cage() == cage})
    if len(ports) < 2:
        return None
    switch: Node = ports[0].node
    place = f"cage {switch.panel.cage(ports[0].number)} of {switch}" if switch.is_switch else str(switch)
    fault = _combined(
        members, f"{len(members)} links that share the plug in {place} are bad", f"cage {identity(ports[0])}"
    )
    fault.observed = listing(member.title for member in members)
    return fault


def _crowds(fault: Fault) -> list[Hashable]:
    return [(fault.rule, fault.crowd.key)] if fault.crowd else []


def _alike(key: Hashable, members: list[Fault]) -> Fault | None:
    crowd = members[0].crowd
    if crowd is None or len(members) < crowd.size:
        return None
    fault = _combined(members, f"{len(members):,} {crowd.title}", f"all {crowd.key}")
    fault.observed = f"the first: {members[0].title} ({members[0].observed})"
    fault.on_cable = False
    return fault
