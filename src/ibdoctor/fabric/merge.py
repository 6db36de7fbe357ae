"""Builds the fabric from dumps, in any order."""

import re
from collections import defaultdict
from dataclasses import replace

from ibdoctor.fabric.counters import Sample, merge_counters
from ibdoctor.fabric.fabric import Event, Fabric, SubnetManager, follow
from ibdoctor.fabric.hosts import HostJoin
from ibdoctor.fabric.index import Index, describe
from ibdoctor.fabric.links import merge_links
from ibdoctor.fabric.model import Node, Port, Where
from ibdoctor.fabric.naming import classify, find_hosts, give_names
from ibdoctor.fabric.timeline import build_timeline
from ibdoctor.hardware.devices import Kind
from ibdoctor.parsers.records import Address, Dump, SensorRecord
from ibdoctor.words import listing


def merge(all_dumps: list[Dump], name_map: dict[int, str], fabric: Fabric) -> list[Sample]:
    """Fills in the fabric. Returns the counter samples, for subtracting a baseline."""
    dumps = sorted((dump for dump in all_dumps if not dump.stale), key=lambda d: (d.format, d.file, d.line))
    dumps = [copy for dump in dumps for copy in _per_host(dump)]
    index = Index(dumps)
    merge_links(dumps, index, fabric)
    for dump in dumps:
        dump.ports = []  # the largest part of a dump, and now merged
    for dump in dumps:
        for record in dump.counters:
            if record.values and not record.at.device and (record.at.node_guid or record.at.port_guid):
                index.node(record.at, Where(dump.file, record.line))
    classify(_nodes(index))
    fabric.hosts = find_hosts(_nodes(index), name_map)
    hosts = HostJoin(dumps, index, fabric)
    hosts.merge()
    finder = _Finder(index, hosts, fabric)
    counters = [
        (dump, record, finder.port(record.at, dump, record.line))
        for dump in dumps
        for record in dump.counters
        if record.values
    ]
    for dump, record, _ in counters:
        if record.users:
            hosts.note_users(record.at.host, dump, record.users)
    _merge_readings(dumps, index, finder)
    _borrow_stale_cables(all_dumps, index)
    _finish_nodes(index, name_map, fabric)
    _number_subnets(fabric)
    _merge_reports(dumps, index, fabric)
    fabric.timeline = build_timeline(dumps, fabric)
    return merge_counters(counters, dumps, fabric)


def _per_host(dump: Dump) -> list[Dump]:
    return [replace(dump, hosts=(host,)) for host in dump.hosts] if len(dump.hosts) > 1 else [dump]


def _nodes(index: Index) -> list[Node]:
    return list(dict.fromkeys(index.nodes.values()))


class _Finder:
    """For records that name their port by LID, by device, or only on the command line."""

    def __init__(self, index: Index, hosts: HostJoin, fabric: Fabric) -> None:
        self._index, self._hosts, self._fabric = index, hosts, fabric
        self._by_lid: dict[int, list[Node]] | None = None

    def port(self, at: Address, dump: Dump, line: int) -> Port:
        if (
            target := re.search(r"lid-(\d{1,5})\S*(?: .*?-p (\S+))?", dump.command)
            if dump.format == "mlxlink"
            else None
        ):
            node = self.by_lid(int(target[1]), dump, line)
            ports = range(1, node.panel.last_port + 1)
            number = next((n for n in ports if node.panel.mlxlink_port(n) == target[2]), None)
            own = next((port for port in node.ports.values() if port.lid == int(target[1])), None)
            return node.port(number) if number else own or node.port(0)
        if at.device or dump.format == "mlxlink":
            return self._hosts.port(at, dump, line)
        if at.node_guid or at.port_guid:
            return self._index.port(at, Where(dump.file, line))
        return self.by_lid(at.lid or 0, dump, line).port(at.number or 0)

    def by_lid(self, lid: int, dump: Dump, line: int) -> Node:
        if self._by_lid is None:
            self._by_lid = {}
            for node in _nodes(self._index):
                for own in {node.lid, *(port.lid for port in node.ports.values())}:
                    self._by_lid.setdefault(own or -1, []).append(node)
        nodes = self._by_lid.get(lid, [])
        if len(nodes) == 1:
            return nodes[0]
        if nodes:
            self._fabric.notes.append(f"{dump.file} names LID {lid}, which several devices in the input have")
        node = self._index.add(f"lid {lid}", Where(dump.file, line), f"LID {lid}")
        node.lid = lid or None
        return node


def _merge_readings(dumps: list[Dump], index: Index, finder: _Finder) -> None:
    # In order of format name, so that named BER columns and mlxlink replace db_csv's PHY_DB16.
    for dump in dumps:
        for ber in dump.ber:
            if (ber.raw, ber.effective, ber.symbol) != (None, None, None):
                finder.port(ber.at, dump, ber.line).ber = ber, Where(dump.file, ber.line)
        for cable in dump.cables:
            finder.port(cable.at, dump, cable.line).module = cable, Where(dump.file, cable.line)
        sensors: dict[int, list[tuple[SensorRecord, Where]]] = {}
        for sensor in dump.sensors:
            sensors.setdefault(sensor.node_guid, []).append((sensor, Where(dump.file, sensor.line)))
        for guid, own in sensors.items():
            index.node(Address(node_guid=guid), own[0][1]).sensors += tuple(own)
        if dump.format == "vendstat":
            target = re.search(r"vendstat .* (\d{1,5})\s*$", dump.command)
            for record in dump.nodes if target else ():
                node = finder.by_lid(int(target[1]) if target else 0, dump, record.line)
                describe(node, record, Where(dump.file, record.line))


def _borrow_stale_cables(dumps: list[Dump], index: Index) -> None:
    """An old serial number still helps to find a cable, as long as it is shown as old."""
    for dump in dumps:
        for cable in dump.cables if dump.stale else ():
            node = index.known(cable.at)
            port = node.ports.get(cable.at.number or 0) if node else None
            if port and not port.module:
                port.module, port.module_is_stale = (cable, Where(dump.file, cable.line)), True


def _finish_nodes(index: Index, name_map: dict[int, str], fabric: Fabric) -> None:
    nodes = sorted(_nodes(index), key=lambda node: (isinstance(node.key, str), node.key))
    classify(node for node in nodes if node.kind is None or (node.is_switch and not fabric.has_topology))
    give_names(nodes, name_map)
    # A node's order is its place in `fabric.nodes`, so those that are left out of it come last.
    for order, node in enumerate(sorted(nodes, key=lambda node: node.kind is Kind.AGGREGATION)):
        node.order = order
    for host in fabric.hosts.values():
        host.nodes.sort()
    fabric.hosts = dict(sorted(fabric.hosts.items()))
    fabric.nodes = [node for node in nodes if node.kind is not Kind.AGGREGATION]


def _number_subnets(fabric: Fabric) -> None:
    """Adapters and routers do not forward, so only switches join a subnet together."""
    if not fabric.has_topology:
        return
    from networkx.utils import UnionFind

    subnets: UnionFind[object] = UnionFind()
    pairs = [(port.node, port.peer.node) for port in fabric.links if port.peer]
    near = defaultdict(list)
    for one, other in pairs:
        if one.is_switch == other.is_switch:
            near[one].append(other)
    for node, others in near.items():
        subnets.union(node, *others)
    for switch in fabric.switches:
        if switch.chassis:
            subnets.union(switch, switch.chassis)
    numbers: dict[object, int] = {}
    for node in (*fabric.switches, *(node for pair in pairs if not pair[0].is_switch for node in pair)):
        node.subnet = numbers.setdefault(subnets[node], len(numbers))
    for switch, other in pairs:
        if other.subnet is None:
            other.subnet = switch.subnet
    fabric.subnet_count = len(numbers)
    if len(numbers) > 1:
        files = sorted({node.where.file for node in fabric.nodes if node.subnet is not None})
        fabric.notes.append(
            f"the input holds {len(numbers)} separate subnets or fabrics ({listing(files)}); each was "
            "judged on its own"
        )


def _merge_reports(dumps: list[Dump], index: Index, fabric: Fabric) -> None:
    fabric.origin = next((index.known(dump.origin) for dump in dumps if dump.origin), None)
    sms = {}
    has_database = any(dump.format == "ibdiagnet2.db_csv" for dump in dumps)
    in_database = {
        event.check for dump in dumps if dump.format == "ibdiagnet2.db_csv" for event in dump.events
    }
    for dump in dumps:
        for route, line in dump.silent_routes:
            port = follow(index.known(dump.origin) if dump.origin else fabric.origin, route)
            if port and not port.peer:
                port.peer_silent = port.peer_silent or Where(dump.file, line)
        for sm in dump.sms:
            node = fabric.by_guid.get(sm.port_guid)
            owner = next((p for p in node.ports.values() if p.guid == sm.port_guid), node) if node else None
            subnet = owner.subnet if owner else None
            sms[sm.port_guid] = SubnetManager(
                sm.port_guid, sm.state, sm.priority, node, subnet, Where(dump.file, sm.line)
            )
        fabric.lists_every_sm |= dump.lists_every_sm
        if dump.sm_silent:
            fabric.sm_silent = fabric.sm_silent or Where(dump.file, dump.sm_silent)
        fabric.ibdiagnet_ran |= dump.format in ("ibdiagnet2.db_csv", "ibdiagnet2.log")
        for event in dump.events:
            # The log repeats db_csv, but alone has the errors of the routing checks.
            if (
                dump.format == "ibdiagnet2.log"
                and has_database
                and (event.check in in_database or not event.is_error)
            ):
                continue
            node = index.known(event.at) if event.at else None
            subject = node.port(event.at.number) if node and event.at and event.at.number else node
            fabric.events.append(Event(event, subject, Where(dump.file, event.line)))
        for host, (why, line) in dump.unreachable.items():
            fabric.unreachable.setdefault(host, (why, Where(dump.file, line)))
    fabric.sms = sorted(
        sms.values(), key=lambda sm: (sm.state != "master", -(sm.priority or 0), sm.port_guid)
    )
    if fabric.unreachable:
        fabric.problems.append(f"could not read {listing(sorted(fabric.unreachable))}")
