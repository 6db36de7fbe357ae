"""The whole fabric, as one input showed it."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from ibdoctor.fabric.model import Host, Node, Port, Where
from ibdoctor.hardware.devices import Kind
from ibdoctor.parsers.records import EventRecord

if TYPE_CHECKING:
    import networkx

    from ibdoctor.fabric.timeline import Timeline


class SubnetManager(NamedTuple):
    port_guid: int
    state: str
    priority: int | None
    node: Node | None
    subnet: int | None
    where: Where


class Event(NamedTuple):
    record: EventRecord
    subject: Node | Port | None
    where: Where


@dataclass
class Coverage:
    """How much the counters can prove."""

    ports: int = 0
    window_ports: int = 0
    seconds: float | None = None  # the longest window
    compared: set[Port] = field(default_factory=set)  # ports with two samples of their own
    hidden: frozenset[str] = frozenset()


@dataclass
class Fabric:
    nodes: list[Node] = field(default_factory=list)
    hosts: dict[str, Host] = field(default_factory=dict)
    time: datetime | None = None
    origin: Node | None = None
    has_topology: bool = False
    subnet_count: int = 0
    sms: list[SubnetManager] = field(default_factory=list)
    lists_every_sm: bool = False
    sm_silent: Where | None = None
    events: list[Event] = field(default_factory=list)
    ibdiagnet_ran: bool = False
    coverage: Coverage = field(default_factory=Coverage)
    timeline: Timeline | None = None
    unreachable: dict[str, tuple[str, Where]] = field(default_factory=dict)
    duplicate_guids: list[tuple[Port, Port, Port, Where]] = field(default_factory=list)
    # Why some evidence is absent, by kind, where `scan` knows better than "run this command".
    absent: dict[str, str] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)  # each makes the run incomplete
    notes: list[str] = field(default_factory=list)

    @cached_property
    def switches(self) -> list[Node]:
        return [node for node in self.nodes if node.is_switch]

    @cached_property
    def adapters(self) -> list[Node]:
        """On a fabric, those that are linked to it; from a host's files alone, its InfiniBand cards."""
        cards = [node for node in self.nodes if node.kind is Kind.ADAPTER]
        if self.links:
            return [node for node in cards if any(port.peer for port in node.ports.values())]
        return [node for node in cards if not all(port.ethernet for port in node.ports.values())]

    @cached_property
    def ports(self) -> list[Port]:
        """Every InfiniBand port that can take a cable or a backplane link."""
        return [
            port
            for node in self.nodes
            for _, port in sorted(node.ports.items())
            if not port.internal and not port.ethernet
        ]

    @cached_property
    def links(self) -> list[Port]:
        """Each link once, by its first end."""
        return [port for port in self.ports if port.peer and port.ends()[0] is port]

    @cached_property
    def cables(self) -> list[Port]:
        """The links, and the ports that are up towards something that the input does not name."""
        return self.links + [port for port in self.ports if not port.peer and port.is_up]

    @cached_property
    def by_guid(self) -> dict[int, Node]:
        found = {port.guid: node for node in self.nodes for port in node.ports.values() if port.guid}
        return found | {node.any_guid: node for node in self.nodes if node.any_guid}

    @cached_property
    def by_title(self) -> dict[str, Node]:
        return {node.title: node for node in self.nodes}

    @cached_property
    def by_lid(self) -> dict[int, list[Node | Port]]:
        """A switch has one LID; an adapter has one per port. They repeat between subnets."""
        found: dict[int, list[Node | Port]] = defaultdict(list)
        for node in self.nodes:
            ports = [port for port in node.ports.values() if port.lid]
            owners: list[Node | Port] = [node] if node.is_switch or not ports else [*ports]
            for owner in owners:
                if owner.lid:
                    found[owner.lid].append(owner)
        return dict(found)

    def same_port(self, other: Port) -> Port | None:
        """This fabric's own object for a port of another capture."""
        node = self.same_node(other.node)
        return node.port(other.number) if node else None

    def same_node(self, other: Node) -> Node | None:
        guids = [other.any_guid, *(() if other.is_switch else (port.guid for port in other.ports.values()))]
        found = next((self.by_guid[guid] for guid in guids if guid in self.by_guid), None)
        return (
            found or self._same_lid(other) or self.by_title.get(other.title)
        )  # a replacement keeps the name

    def _same_lid(self, other: Node) -> Node | None:
        """perfquery names a device by LID alone."""
        nodes = [o.node if isinstance(o, Port) else o for o in self.by_lid.get(other.lid or 0, [])]
        return nodes[0] if len(nodes) == 1 and not (nodes[0].any_guid and other.any_guid) else None

    def graph(self) -> networkx.MultiGraph[Node]:
        """Nodes and cables; each edge's `port` is the cable's first end."""
        import networkx  # slow to import, and `--help` and `explain` have no need of it

        graph: networkx.MultiGraph[Node] = networkx.MultiGraph()
        graph.add_nodes_from(self.switches + self.adapters)
        for port in self.links:
            if port.peer:
                graph.add_edge(port.node, port.peer.node, port=port)
        return graph


def follow(start: Node | None, route: tuple[int, ...]) -> Port | None:
    """The last exit port of a directed route, or None if the known cables do not lead that far."""
    node, port = start, None
    for number in route[1:]:
        if node is None or number > max(node.port_count, *node.ports, 0):
            return None
        port = node.port(number)
        node = port.peer.node if port.peer else None
    return port
