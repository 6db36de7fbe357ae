"""What descriptions give away: short names, hosts, models, chassis, and ports that take no cable."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from ibdoctor.fabric.model import Host, Node
from ibdoctor.hardware.devices import AGGREGATION_NODE, DESCRIPTION_MARKS, QUANTUM_3, Kind
from ibdoctor.hardware.panels import panel_of
from ibdoctor.words import guid_text, printable

_MANAGED = re.compile(r"MF0;([^:]*):[^/]*(?:/([LS]\d+))?/(U\d+)")
_ADAPTER = re.compile(r"(\w[\w.-]*)(?: +((?:mlx|hfi|qib|mthca|ib|HCA|hca|roce|bnxt)[\w-]*))?")
_FACTORY = re.compile(r"\s*Mellanox Technologies$|^Voltaire \d+ - .*|^QLogic \d+ GUID=.*")


def host_key(name: str) -> str:
    """node01.example.org and NODE01 are one host; an IP address stays whole."""
    return name.lower() if re.fullmatch(r"[\d.]+|.*:.*", name) else name.lower().partition(".")[0]


def has_factory_name(node: Node) -> bool:
    return not node.name or bool(_FACTORY.search(node.name))


def classify(nodes: Iterable[Node]) -> None:
    by_chassis: dict[int | str, list[Node]] = defaultdict(list)
    for node in nodes:
        last = max(node.ports, default=0)
        node.port_count = max(node.port_count, last)
        node.kind = node.kind or _guess_kind(node, last)
        if node.is_switch:
            node.guid = node.any_guid
            node.device_id = node.device_id or _model_by_description(node.description)
            node.panel = panel_of(node.device_id, node.port_count)
            managed = _MANAGED.fullmatch(node.description)
            named = managed[1] if managed and (managed[2] or node.device_id == QUANTUM_3) else None
            by_chassis[node.system_guid or named or node.key].append(node)
        elif node.device_id == AGGREGATION_NODE or node.description.endswith("Aggregation Node"):
            node.kind = Kind.AGGREGATION
    for chassis, chips in by_chassis.items():
        _mark_chassis(chassis, chips)
        for chip in chips:
            _mark_internal_ports(chip)


def _guess_kind(node: Node, last_port: int) -> Kind | None:
    if last_port > 4 or _MANAGED.match(node.description):
        return Kind.SWITCH
    return (
        Kind.ADAPTER
        if node.description and _ADAPTER.fullmatch(node.description) and " " in node.description
        else None
    )


def _model_by_description(description: str) -> int | None:
    return next((device for mark, device in DESCRIPTION_MARKS.items() if re.search(mark, description)), None)


def _mark_chassis(chassis: int | str, chips: list[Node]) -> None:
    if len(chips) == 1:
        return
    planes = any(
        chip.device_id == QUANTUM_3 or any(p.is_plane for p in chip.ports.values()) for chip in chips
    )
    for chip in chips:
        chip.chassis = chassis
        if not planes:
            managed = _MANAGED.fullmatch(chip.description)
            chip.module = (managed and managed[2]) or f"of chip {guid_text(chip.any_guid or 0)}"


def _mark_internal_ports(switch: Node) -> None:
    last_port = switch.panel.last_port
    for port in switch.ports.values():
        peer = port.peer
        behind_panel = port.number > last_port
        if peer and behind_panel and peer.node.any_guid == (switch.any_guid or 0) + 8:
            peer.node.kind = Kind.AGGREGATION  # renamed by a name map
        to_sharp = peer is not None and peer.node.kind is Kind.AGGREGATION
        management = (port.printed_label or "").startswith("FNM") or (
            behind_panel and switch.device_id == QUANTUM_3
        )
        if to_sharp or management or (behind_panel and not peer):
            port.internal = True
            if peer:
                peer.internal = True


def find_hosts(nodes: list[Node], name_map: dict[int, str]) -> dict[str, Host]:
    claims: dict[str, list[tuple[Node, str, str | None]]] = defaultdict(list)
    for node in nodes:
        if node.kind is Kind.ADAPTER:
            text = name_map.get(node.any_guid or 0) or node.description
            if found := _ADAPTER.fullmatch(text):
                claims[host_key(found[1])].append((node, found[1], found[2]))
    hosts = {}
    for key, cards in claims.items():
        devices = [device for _, _, device in cards if device]
        # Many machines that were never given a name all claim to be one host.
        if key != "localhost" and len(devices) == len(set(devices)):
            host = hosts[key] = Host(min(name for _, name, _ in cards), key)
            for node, _, device in cards:
                node.host, node.device = host, device
                host.nodes.append(node)
    return hosts


def give_names(nodes: list[Node], name_map: dict[int, str]) -> None:
    for node in nodes:
        node.name = printable(name_map.get(node.any_guid or 0) or _short_name(node))
    uses = Counter(node.name for node in nodes)
    for node in nodes:
        guid = guid_text(node.any_guid) if node.any_guid else ""
        node.title = node.name
        if guid and (uses[node.name] > 1 or has_factory_name(node)):
            node.title = f"{' '.join(_FACTORY.sub('', node.name).split()) or node.name} {guid}".strip()
        node.name = node.name or node.title


def _short_name(node: Node) -> str:
    if managed := _MANAGED.fullmatch(node.description):
        name, module, chip = managed.groups()
        return "/".join(filter(None, [name, module, chip if module or node.chassis else None]))
    if node.description:
        return node.description
    host = node.host.name if node.host and (node.host.named or node.host.key) else None
    return " ".join(filter(None, [host, node.device]))
