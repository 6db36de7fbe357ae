"""Nodes, ports and hosts."""

from __future__ import annotations

from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import NamedTuple

from ibdoctor.hardware.devices import MODELS, VIRTUAL_FUNCTIONS, Kind, Model
from ibdoctor.hardware.panels import Panel
from ibdoctor.hardware.rates import Phys, Rate, Speed, State
from ibdoctor.parsers.records import (
    Ability,
    BerRecord,
    CableRecord,
    GpuRecord,
    Hint,
    HostPortRecord,
    PcieRecord,
    SensorRecord,
)
from ibdoctor.words import guid_text

# Looking a member up on its enum is slow, and these are asked for millions of times.
_SWITCH, _NOT_UP, _PLANE = Kind.SWITCH, (None, State.DOWN), Rate(1, Speed.XDR)


class Where(NamedTuple):
    file: str
    line: int


@dataclass(slots=True)
class Window:
    """How a port's counters grew between two samples."""

    growth: dict[str, int]
    seconds: float | None
    where: Where


@dataclass(slots=True)
class Counters:
    where: Where
    totals: dict[str, int] = field(default_factory=dict)
    windows: list[Window] = field(default_factory=list)


@dataclass(slots=True, eq=False, repr=False)
class Node:
    key: int | str  # the node GUID, else a port GUID, else whatever the input had
    where: Where
    guid: int | None = None
    kind: Kind | None = None
    description: str = ""
    name: str = ""
    title: str = ""  # the name, made unique
    device_id: int | None = None
    system_guid: int | None = None
    port_count: int = 0
    lid: int | None = None
    firmware: str | None = None
    psid: str | None = None
    firmware_where: Where | None = None
    ports: dict[int, Port] = field(default_factory=dict)
    panel: Panel = field(default=Panel(0))
    chassis: int | str | None = None  # shared by the chips of a director, or the planes of an XDR switch
    module: str | None = None  # a director's slot, such as L01
    host: Host | None = None
    device: str | None = None
    sensors: tuple[tuple[SensorRecord, Where], ...] = ()
    listed: bool = False  # a whole dump gave all of its links
    subnet: int | None = None
    order: int = 0  # by key, so that nothing depends on the order of the input

    def __lt__(self, other: Node) -> bool:
        return self.order < other.order

    def __repr__(self) -> str:
        return self.title or self.description

    @property
    def is_switch(self) -> bool:
        return self.kind is _SWITCH

    @property
    def is_switchlike(self) -> bool:
        """A plan does not say what a device is, but no adapter has this many ports."""
        return self.kind is _SWITCH or len(self.ports) > 4

    @property
    def is_virtual(self) -> bool:
        return self.device_id in VIRTUAL_FUNCTIONS

    @property
    def model(self) -> Model | None:
        return MODELS.get(self.device_id or 0)

    @property
    def any_guid(self) -> int | None:
        return self.key if isinstance(self.key, int) else None

    @property
    def identity(self) -> str:
        return self.ports[min(self.ports)].identity.partition("/")[0] if self.ports else _key_text(self.key)

    def port(self, number: int) -> Port:
        """Also a port that no dump lists: ibnetdiscover leaves out the empty ones."""
        found = self.ports.get(number)
        if found is None:
            found = self.ports[number] = Port(self, number, self.where)
        return found

    def linked_ports(self) -> list[Port]:
        return [port for _, port in sorted(self.ports.items()) if port.peer and not port.internal]

    def free_numbers(self) -> list[int]:
        taken = {number for number, port in self.ports.items() if port.peer}
        return [number for number in range(1, self.panel.last_port + 1) if number not in taken]

    def matches(self, pattern: str) -> bool:
        if pattern.lower().startswith("0x"):
            guids = [self.any_guid, *(port.guid for port in self.ports.values())]
            if any(guid and f"{guid:x}" == pattern[2:].lower().lstrip("0") for guid in guids):
                return True
        names = [self.name, self.description, self.title, *([self.host.name] if self.host else [])]
        return pattern in names or any(fnmatchcase(name, pattern) for name in names)


@dataclass(slots=True, eq=False, repr=False)
class Port:
    node: Node
    number: int  # 0 where the input does not say which port of the node
    where: Where
    guid: int | None = None
    lid: int | None = None
    printed_label: str | None = None
    state: State | None = None
    phys: Phys | None = None
    rate: Rate | None = None
    peer: Port | None = None
    former_peer: Port | None = None  # one dump of the input saw this link, a later one did not
    peer_silent: Where | None = None
    hint: Hint | None = None
    enabled: Ability | None = None
    fec: int | None = None
    internal: bool = False  # to a SHARP node or the chassis's own management: no cable
    ethernet: bool = False
    host_view: tuple[HostPortRecord, Where] | None = None
    counters: Counters | None = None
    ber: tuple[BerRecord, Where] | None = None
    module: tuple[CableRecord, Where] | None = None
    module_is_stale: bool = False

    def __lt__(self, other: Port) -> bool:
        return (self.node.order, self.number) < (other.node.order, other.number)

    def __repr__(self) -> str:
        if not self.number or (not self.node.is_switch and max(self.node.port_count, self.number) <= 1):
            return self.node.title
        label = "" if self.label == str(self.number) else f" [{self.label}]"
        return f"{self.node.title} port {self.number}{label}"

    @property
    def label(self) -> str:
        if not self.node.is_switch:
            return str(self.number)  # ibdiagnet's label for an adapter is a PCI address
        return self.printed_label or self.node.panel.label(self.number)

    @property
    def identity(self) -> str:
        """By the port's own GUID, which every format gives: ids must not depend on the format."""
        owner = self.node.key if self.node.is_switch else self.guid or self.node.key
        return f"{_key_text(owner)}/{self.number}"

    @property
    def subnet(self) -> int | None:
        return self.peer.node.subnet if self.peer and self.peer.node.is_switch else self.node.subnet

    @property
    def is_up(self) -> bool:
        return self.peer is not None or (self.state not in _NOT_UP and self.phys is not Phys.DISABLED)

    @property
    def on_backplane(self) -> bool:
        return bool(self.node.module and self.peer and share_backplane(self.node, self.peer.node))

    @property
    def gbps(self) -> float:
        return self.rate.gbps if self.rate else 0.0

    @property
    def is_plane(self) -> bool:
        return self.rate == _PLANE

    def ends(self) -> tuple[Port, ...]:
        """This port's cable: the switch end first, and always in the same order."""
        peer = self.peer or self.former_peer
        if peer is None:
            return (self,)
        here, there = self.node, peer.node
        if (here.kind is _SWITCH) != (there.kind is _SWITCH):
            is_first = here.kind is _SWITCH
        else:
            is_first = here.order < there.order or (here.order == there.order and self.number < peer.number)
        return (self, peer) if is_first else (peer, self)

    def cage(self) -> tuple[object, ...]:
        """Equal for the ports that go down together when one plug is pulled."""
        node = self.node
        if not node.is_switch:
            return (node, 0 if self.is_plane else self.number)
        return (node.chassis if node.chassis and not node.module else node, node.panel.cage(self.number))


@dataclass(eq=False)
class Host:
    name: str
    key: str  # what finding ids use
    named: bool = True  # False if the name is only that of a file or folder
    nodes: list[Node] = field(default_factory=list)
    driver: tuple[str, Where] | None = None
    pcie: list[tuple[PcieRecord, Node | None, Where]] = field(default_factory=list)
    gpus: dict[str, list[tuple[GpuRecord, Where]]] = field(default_factory=dict)
    users: set[str] = field(default_factory=set)
    was_read: bool = False

    def __repr__(self) -> str:
        return self.name

    def matches(self, pattern: str) -> bool:
        return pattern == self.name or fnmatchcase(self.name, pattern)


def share_backplane(one: Node, other: Node) -> bool:
    return one is not other and one.module is not None and one.chassis == other.chassis


def _key_text(key: int | str) -> str:
    return guid_text(key) if isinstance(key, int) else key
