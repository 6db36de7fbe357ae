"""What the fabric is made of, counted."""

from collections import Counter, defaultdict
from typing import NamedTuple

from ibdoctor.fabric.fabric import Fabric
from ibdoctor.fabric.model import Host, Node
from ibdoctor.parsers.records import PcieRecord
from ibdoctor.words import guid_text, listing, natural


class Table(NamedTuple):
    title: str
    columns: tuple[str, ...]
    rows: list[tuple[object, ...]]


def inventory(fabric: Fabric) -> list[Table]:
    devices: dict[tuple[str, ...], list[Node]] = defaultdict(list)
    for node in fabric.switches + fabric.adapters:
        model = (
            node.model.name
            if node.model
            else f"device {node.device_id:#06x}"
            if node.device_id
            else "unknown"
        )
        kind = "switch" if node.is_switch else "adapter"
        devices[kind, model, node.psid or "", node.firmware or "not read"].append(node)
    drivers: dict[str, list[Host]] = defaultdict(list)
    for host in fabric.hosts.values():
        if host.driver:
            drivers[host.driver[0]].append(host)
    rates = Counter(
        (port.rate.in_full(), "switches" if all(end.node.is_switch for end in port.ends()) else "hosts")
        for port in fabric.cables
        if port.rate
    )
    tables = [
        Table(
            "Models and firmware",
            ("Kind", "Model", "PSID", "Firmware", "Count", "Such as"),
            [(*key, len(nodes), listing(nodes, 2)) for key, nodes in sorted(devices.items())],
        ),
        Table(
            "Drivers",
            ("Version", "Hosts", "Such as"),
            [(version, len(hosts), listing(hosts, 2)) for version, hosts in sorted(drivers.items())],
        ),
        Table("Link rates", ("Rate", "To", "Links"), [(*key, links) for key, links in rates.most_common()]),
        Table(
            "Subnet managers",
            ("State", "Runs on", "Priority"),
            [(sm.state, sm.node or guid_text(sm.port_guid), sm.priority) for sm in fabric.sms],
        ),
    ]
    return [table for table in tables if table.rows]


def pcie_text(link: PcieRecord) -> str:
    def one(lanes: int | None, speed: float | None) -> str:
        return " ".join(filter(None, [f"x{lanes}" if lanes else "", f"{speed:g} GT/s" if speed else ""]))

    now, best = one(link.lanes, link.speed), one(link.max_lanes, link.max_speed)
    return f"PCIe {now or 'unknown'}" + (f" of {best}" if best and best != now else "")


class HostRow(NamedTuple):
    host: Host
    adapters: list[str]
    gpus: str


def host_row(host: Host) -> HostRow:
    pcie = {node: pcie_text(link) for link, node, _ in host.pcie if node}
    adapters = []
    for node in sorted(host.nodes, key=lambda node: natural(node.device or node.name)):
        for _, port in sorted(node.ports.items()):
            state = port.state.value if port.state else "no link"
            link = (
                f"{port.rate or 'linked'} to {port.peer}"
                if port.peer
                else f"{'RoCE, ' * port.ethernet}{state}"
            )
            facts = [link, pcie.get(node), node.firmware and f"firmware {node.firmware}"]
            adapters.append(f"{node.device or node.name}: {', '.join(filter(None, facts))}")
    return HostRow(host, adapters, ", ".join(gpu_models(host)))


def gpu_models(host: Host) -> list[str]:
    models = Counter(samples[0][0].model or "GPU" for samples in host.gpus.values())
    return [f"{number} x {model}" for model, number in models.items()]
