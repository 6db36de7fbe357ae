"""From a record's address to the node or port that it means, creating them as needed."""

from collections.abc import Iterable

from ibdoctor.fabric.model import Node, Port, Where
from ibdoctor.hardware.devices import Kind
from ibdoctor.parsers.records import Address, Dump, NodeRecord


class Index:
    def __init__(self, dumps: Iterable[Dump]) -> None:
        self.nodes: dict[int | str, Node] = {}
        # An adapter's port GUID may or may not be its node GUID; only some formats give both.
        self._node_guids: dict[int, int] = {}
        self._cards: dict[tuple[int, str], Node] = {}
        self._by_lid: dict[tuple[int | None, str | None], Node] = {}
        for dump in dumps:
            for at in (*(port.at for port in dump.ports), *(port.node.at for port in dump.host_ports)):
                if at.port_guid and at.node_guid and at.port_guid != at.node_guid:
                    self._node_guids[at.port_guid] = at.node_guid

    def known(self, at: Address) -> Node | None:
        guid = at.node_guid or self._node_guids.get(at.port_guid or 0) or at.port_guid
        return self.nodes.get(guid) if guid else None

    def node(self, at: Address, where: Where) -> Node:
        guid = at.node_guid or self._node_guids.get(at.port_guid or 0)
        node = self.nodes.get(guid or at.port_guid or "")
        if node is None:
            node = self._without_node_guid(at, where) if guid is None else self.add(guid, where)
        node.guid = node.guid or guid
        node.kind = node.kind or at.kind
        if at.description and not node.description:
            node.description = at.description
        if at.lid and not node.lid:
            node.lid = at.lid
            self._by_lid.setdefault((at.lid, at.description or node.description), node)
        return node

    def port(self, at: Address, where: Where) -> Port:
        node = self.node(at, where)
        number = at.number or 0
        port = node.ports.get(number)
        if port is None:
            port = node.ports[number] = Port(node, number, where)
        if node.kind is not Kind.SWITCH:
            port.guid, port.lid = at.port_guid or port.guid, at.lid or port.lid
        if at.label:
            port.printed_label = at.label
        return port

    def add(self, key: int | str, where: Where, description: str = "") -> Node:
        if key not in self.nodes:
            self.nodes[key] = Node(key, where, description=description)
        return self.nodes[key]

    def _without_node_guid(self, at: Address, where: Where) -> Node:
        if not at.port_guid:  # the far end of a row whose own row is missing
            known = self._by_lid.get((at.lid, at.description)) if at.lid else None
            return known or self.add(f"lid {at.lid} {at.description}", where)
        # The ports of a two-port card have GUIDs that count up from the node's.
        card = at.port_guid - (at.number or 1), at.description or ""
        if not at.description or card not in self._cards:
            self._cards[card] = self.add(at.port_guid, where)
        node = self.nodes[at.port_guid] = self._cards[card]
        return node


def describe(node: Node, record: NodeRecord, where: Where) -> None:
    node.device_id = record.device_id or node.device_id
    node.system_guid = record.system_guid or node.system_guid
    node.port_count = max(node.port_count, record.port_count or 0)
    node.psid = record.psid or node.psid
    if record.firmware:
        node.firmware, node.firmware_where = record.firmware, where
