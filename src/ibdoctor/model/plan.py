"""A cable plan's rows, matched to the fabric's ports."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ibdoctor.domain.names import host_key
from ibdoctor.errors import IbdoctorError
from ibdoctor.model.devices import Node, Port, Where, seal
from ibdoctor.model.merge.index import add_port
from ibdoctor.model.snapshot import Snapshot
from ibdoctor.parsers import values
from ibdoctor.parsers.plan import PlanEnd, PlanRow


class Plan(NamedTuple):
    """Planned devices that are not on the fabric have nodes of their own, outside it."""

    cables: Sequence[tuple[Port, Port, Where]]
    locations: Mapping[Node, str]


def match_plan(rows: Sequence[PlanRow], file: str, fabric: Snapshot) -> Plan:
    cables = []
    matcher = _Matcher(fabric, file)
    seen: dict[Port, tuple[Port, int]] = {}
    for row in rows:
        one, other = matcher.ports(row)
        for port, peer in ((one, other), (other, one)):
            planned, line = seen.setdefault(port, (peer, row.line))
            if planned != peer:
                raise IbdoctorError(
                    f"{file} row {row.line}: {port} already has a cable, to {planned} in row {line}"
                )
        if seen[one][1] == row.line:  # some plans list each cable from both ends
            cables.append((one, other, Where(file, row.line)))
    absent = set(matcher.absent.values())
    if fabric.has_topology and all(port.node in absent for port in seen):
        raise IbdoctorError(
            f"none of the devices in {file} is on this fabric: check the names, or give a --node-name-map"
        )
    seal(absent)
    return Plan(tuple(cables), matcher.locations)


class _Matcher:
    def __init__(self, fabric: Snapshot, file: str) -> None:
        self._fabric, self._file = fabric, file
        self.absent: dict[str, Node] = {}
        self.locations: dict[Node, str] = {}
        self._names: dict[str, list[Node]] = defaultdict(list)
        for node in fabric.nodes:
            for name in {_fold(text) for text in (node.name, node.title, node.description)}:
                self._names[name].append(node)

    def ports(self, row: PlanRow) -> tuple[Port, Port]:
        found = [self._candidates(end, row.line) for end in row.ends]
        one, other = (self._port(end, nodes, row.line) for end, nodes in zip(row.ends, found, strict=True))
        for end, port in zip(row.ends, (one, other), strict=True):
            unit = f"U{end.unit}" if end.unit.isdecimal() else end.unit
            rack = end.rack if not end.rack or "rack" in end.rack.lower() else f"rack {end.rack}"
            if rack or unit:
                self.locations[port.node] = ", ".join(filter(None, [rack, unit]))
        return one, other

    def _candidates(self, end: PlanEnd, line: int) -> Sequence[Node]:
        for text in (end.guid, end.name):
            guid = values.guid(text) if re.fullmatch(r"0[xX]\w+|[0-9a-fA-F]{16}", text) else None
            if guid in self._fabric.by_guid:
                return [self._fabric.by_guid[guid or 0]]
        device = _device(end)
        name = _fold(f"{end.name} {device}")
        host = self._fabric.hosts.get(host_key(end.name)) if not device and " " not in end.name else None
        nodes = self._names.get(name) or (host.nodes if host else [])
        if not nodes and device and (owner := self._fabric.hosts.get(host_key(end.name))):
            nodes = [node for node in owner.nodes if _fold(node.device or "") == _fold(device)]
        if len(nodes) > 1 and end.guid:
            return []  # the GUID says that it is none of these namesakes
        if len(nodes) > 1:
            raise IbdoctorError(
                f'{self._file} row {line}: "{end.name}" fits {len(nodes)} devices, such as {nodes[0]} '
                f"and {nodes[1]}; "
                "add the adapter's name, or use the GUID or a --node-name-map"
            )
        return nodes

    def _port(self, end: PlanEnd, nodes: Sequence[Node], line: int) -> Port:
        text = "" if _device(end) == end.port else end.port
        if nodes:
            node = nodes[0]
        else:
            name = f"{end.name} {_device(end)}".strip() or end.guid
            key = _fold(f"{name} {end.guid}")
            order = len(self._fabric.nodes) + len(self.absent)
            guid = values.guid(end.guid)
            node = self.absent.setdefault(
                key, Node(guid or key, Where(self._file, line), name=name, title=name, order=order)
            )
        number = _port_number(text, node) if nodes else _absent_port_number(text, node)
        if number is None:
            problem = f'{node} has no port "{text}"' if text else f"no port is given for {node}"
            raise IbdoctorError(f"{self._file} row {line}: {problem}")
        return node.port(number) if nodes else add_port(node, number)


def _device(end: PlanEnd) -> str:
    """Plans often put an adapter's name where its port would go."""
    return end.adapter or (end.port if re.fullmatch(r"(?i)(?:mlx\d_|HCA-)\w+", end.port) else "")


def _fold(name: str) -> str:
    return " ".join(name.casefold().split())


def _port_number(text: str, node: Node) -> int | None:
    label = re.sub(r"(?i)^(?:port|ib|p)\s*", "", text)
    if not label:
        return None if node.is_switch else 1
    if label.isdecimal() and len(label) < 4:
        return int(label) if 1 <= int(label) <= (node.port_count if node.is_switch else 4) else None
    parts = _parts(label)
    for number in range(1, node.panel.last_port + 1):
        own = _parts(node.ports[number].label if number in node.ports else node.panel.label(number))
        # With or without the leading chip number, and a first half with or without its suffix.
        if (parts and parts in (own, own[1:], [1, *own])) or (
            node.panel.halves > 1 and [*parts, 1] in (own, own[1:])
        ):
            return number
    return None


def _absent_port_number(text: str, node: Node) -> int | None:
    parts = _parts(text) or [1]
    return 2 * parts[-2] + parts[-1] - 2 if len(parts) == 3 else parts[-1]


def _parts(label: str) -> list[int]:
    return [int(part) for part in re.findall(r"[0-9]{1,4}", label)]
