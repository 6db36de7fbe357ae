from collections import defaultdict

from ibdoctor.fabric.model import Host, Node, Where
from ibdoctor.parsers.records import PcieRecord
from ibdoctor.rules.case import Case
from ibdoctor.rules.rule import Crowd, Fault, Judged, Rule, Severity, Skipped, Subject, toml
from ibdoctor.words import listing

NO_HOST_DATA = "scan with --hosts or --prometheus"


def judge(case: Case) -> Judged | Skipped:
    faults, judged = [], 0
    for host in case.fabric.hosts.values():
        # The functions of one card are separate devices on one PCIe link.
        cards = defaultdict(list)
        for link, node, where in host.pcie:
            if link.lanes and link.max_lanes and link.lanes <= 32 and not (node and node.is_virtual):
                cards[
                    (node.system_guid or node) if node else link.slot, link.is_gpu, link.lanes, link.speed
                ].append((link, node, where))
        judged += len(cards)
        for functions in cards.values():
            nodes = list(dict.fromkeys(node for _, node, _ in functions if node))
            if fault := _judge_card(functions[0][0], nodes, functions[0][2], host, case):
                faults.append(fault)
    if not judged:
        return Skipped(f"no PCIe data: {NO_HOST_DATA}, or add `lspci -vv` run as root")
    return Judged(faults, judged, max(judged, len(case.fabric.adapters)))


def _text(speed: float | None, lanes: int | None) -> str:
    return f"{speed:g} GT/s x{lanes}" if speed else f"x{lanes}"


def _is_socket_direct(link: PcieRecord, nodes: list[Node]) -> bool:
    """Such a card takes two slots. Without its product name, it shows as two devices for each port."""
    lids = [port.lid for node in nodes for port in node.ports.values() if port.lid]
    return "socket direct" in link.product.lower() or len(lids) > len(set(lids))


def _judge_card(link: PcieRecord, nodes: list[Node], where: Where, host: Host, case: Case) -> Fault | None:
    designs = [design for design in case.config.hosts if host.matches(design.name)]
    lanes = next((design.pcie_lanes for design in designs if design.pcie_lanes), link.max_lanes or 0)
    speed = next((design.pcie_speed for design in designs if design.pcie_speed), link.max_speed or 0)
    narrow = (link.lanes or 0) < min(lanes, link.max_lanes or 0)
    # An idle GPU lowers its speed to save power, but never its width.
    slow = not link.is_gpu and link.speed is not None and link.speed < min(speed, link.max_speed or 0)
    if not narrow and not slow:
        return None
    gbps = (link.speed or 0) * (link.lanes or 0) * (128 / 130 if (link.speed or 0) >= 8 else 0.8)
    rates = [
        port.rate.gbps if port.rate else (port.host_view[0].gbps or 0) if port.host_view else 0
        for node in nodes
        for port in node.ports.values()
        if port.is_up
    ]
    caps = 0 < gbps < max(rates, default=0)
    by_design = not narrow and (link.speed or 0) >= 8 and _is_socket_direct(link, nodes)
    severity: Severity = "info" if by_design else "critical" if caps else "warning"
    card = listing(nodes) or f"{'GPU' if link.is_gpu else 'The adapter at'} {link.slot} in {host}"
    now, best = (
        _text(link.speed, link.lanes),
        _text(link.speed if link.is_gpu else link.max_speed, link.max_lanes),
    )
    ends: list[Subject] = [*nodes] or [host]
    return Fault(
        severity,
        f"{card} has a PCIe link of {now}, not {best}",
        ends,
        now
        + (
            f", which carries {gbps:.0f} Gb/s of the link's {max(rates):.0f}"
            if caps and not by_design
            else ""
        ),
        best,
        [where],
        ["Nothing to do: a Socket Direct card gets its bandwidth from two slots"]
        if by_design
        else [
            "Check that the slot can do that speed and width, and the BIOS's settings for it",
            "Power the host off and reseat the card and its riser",
            "Try another slot, then another card",
        ],
        key=nodes[0].identity if nodes else f"{host.key} {link.slot}",
        accept=toml(
            "[[hosts]]",
            name=host.name,
            **({"pcie_lanes": link.lanes} if narrow else {}),
            **({"pcie_speed": link.speed} if slow else {}),
        ),
        crowd=Crowd(f"{now} {best}", f"cards have a PCIe link of {now}, not {best}"),
    )


RULE = Rule(
    "pcie-degraded",
    "Host",
    "An adapter or GPU has a slow or narrow PCIe link",
    "The network looks fine, but the host cannot feed it.",
    "sysfs, `lspci -vv` as root, or the mlp_node_exporter metrics.",
    "An adapter below its speed or width, critical when that caps its link's rate. A GPU only below its "
    "width. A Socket Direct card at 8 GT/s is `info`. Accept with `pcie_lanes` or `pcie_speed` in "
    "`[[hosts]]`.",
    "Check the slot and the BIOS, then reseat the card.",
    judge,
    "ibdoctor scan --hosts NODESET",
)
