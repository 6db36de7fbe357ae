"""A finding as a work order: the devices to walk to, and what to look for there."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from ibdoctor.diagnose.diagnosis import Diagnosis
from ibdoctor.diagnose.work_orders import Impact
from ibdoctor.fabric.model import Host, Node, Port
from ibdoctor.hardware.panels import Panel
from ibdoctor.result import Finding
from ibdoctor.rules.rule import Fault
from ibdoctor.words import guid_text

MOST_DEVICES = 4  # drawn in full; more would not fit on an A4 page

_OFF = "off"
_AMBER = "steady amber"
_TROUBLE = "green, or blinking amber"
_LED_NOW = {
    "link-down": _OFF,
    "link-disabled": _OFF,
    "tree-missing-uplink": _OFF,
    "node-missing": _OFF,
    "link-init": _AMBER,
    "node-unresponsive": _AMBER,
    "link-errors": _TROUBLE,
    "link-ber": _TROUBLE,
    "link-flapping": "green, going off or amber now and then",
}


class Drawing(NamedTuple):
    """A schematic front panel. Cages count down each column, then to the right."""

    cages: int

    @property
    def id(self) -> str:
        return f"panel-{self.cages}"

    @property
    def rows(self) -> int:
        return 4 if self.cages > 48 else 2

    @property
    def width(self) -> int:
        return max(16, -(-self.cages // self.rows)) * 22 + 10

    @property
    def height(self) -> int:
        return self.rows * 20 + 10

    def corner(self, cage: int) -> tuple[int, int]:
        column, row = divmod(cage - 1, self.rows)
        return 6 + 22 * column, 6 + 20 * row


@dataclass
class Device:
    name: str
    role: str
    guid: str | None
    location: str | None
    ports: list[str]
    panel: Drawing | None = None
    marked: tuple[int, ...] = ()


@dataclass
class Order:
    number: int
    finding: Finding
    fault: Fault
    impact: Impact
    devices: list[Device]
    other_devices: list[Device]
    led: str | None
    rack: str
    switch: str

    @property
    def needs_work(self) -> bool:
        return self.finding.severity != "info" and not self.finding.waived

    @property
    def kind(self) -> str:
        return "waived" if self.finding.waived else self.finding.severity


def make_order(number: int, finding: Finding, diagnosis: Diagnosis) -> Order:
    fault = diagnosis.faults[finding.id]
    ports: dict[Node | Host, list[Port]] = defaultdict(list)
    for end in fault.ends:
        own = ports[end.node if isinstance(end, Port) else end]
        own += [end] if isinstance(end, Port) and end.number else []
    devices = [_device(thing, own, fault.on_cable, diagnosis) for thing, own in ports.items()]
    drawn = MOST_DEVICES if fault.on_cable or len(devices) <= 2 else 0
    rack = next((device.location.partition(",")[0] for device in devices[:drawn] if device.location), "")
    switch = next(
        (thing.title for thing in list(ports)[:drawn] if isinstance(thing, Node) and thing.is_switch), ""
    )
    led = None
    if fault.on_cable and not all(port.on_backplane for port in fault.ports):
        linked = any(port.is_up for port in fault.ports)
        led = _LED_NOW.get(fault.rule, "green: it does not show this fault" if linked else _OFF)
    impact = diagnosis.site.impact(fault)
    return Order(number, finding, fault, impact, devices[:drawn], devices[drawn:], led, rack, switch)


def _device(thing: Node | Host, ports: list[Port], on_cable: bool, diagnosis: Diagnosis) -> Device:
    location = diagnosis.site.location(thing)
    if isinstance(thing, Host):
        return Device(thing.name, "Host", None, location, [])
    kind = "switch" if thing.is_switch else "adapter" if thing.kind else "device"
    role = f"{thing.model.name} {kind}" if thing.model else kind.capitalize()
    guid = guid_text(thing.any_guid) if thing.any_guid else None
    device = Device(thing.name, role, guid, location, [_port_words(port) for port in sorted(ports)])
    # A director's chip numbers its ports in its own way, so a drawing would mislead.
    if on_cable and ports and thing.is_switch and not thing.module and 0 < thing.panel.cages <= 144:
        device.panel = Drawing(thing.panel.cages)
        device.marked = tuple(sorted({thing.panel.cage(port.number) for port in ports}))
    return device


def _port_words(port: Port) -> str:
    panel: Panel = port.node.panel
    if port.on_backplane:
        return f"backplane port {port.number}"
    if port.label == str(port.number):
        return f"port {port.number}"
    cage = f"cage {panel.cage(port.number)}, " if panel.ports > 1 else ""
    return f"port {port.label} ({cage}IB port {port.number})"
