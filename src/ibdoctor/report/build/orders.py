"""A finding as a work order: the devices to walk to, and what to look for there."""

from collections.abc import Iterable, Mapping, Sequence

from ibdoctor.domain.message import Message, msg
from ibdoctor.domain.names import guid_text, ranges
from ibdoctor.domain.phrases import cable, listing, location
from ibdoctor.model.devices import Host, Node, Port, Subject, host_of
from ibdoctor.report.atlas import Device, WorkOrder
from ibdoctor.report.build.directory import key_of, names_of, rack_in
from ibdoctor.report.build.site import Impact, Site
from ibdoctor.rules.kit.candidate import Candidate
from ibdoctor.rules.kit.repairs import LED_OFF, RESEAT

MOST_DEVICES = 4  # drawn in full; more would not fit on an A4 page
_MOST_CAGES = 144  # on a front panel that is drawn


def work_order(candidate: Candidate, impact: Impact, site: Site, places: Mapping[Node, int]) -> WorkOrder:
    fault = candidate.fault
    ports = _ports_by_device(fault.ends)
    devices = [_device(thing, ports[thing], fault.on_cable, site.location(thing)) for thing in ports]
    drawn = MOST_DEVICES if fault.on_cable or len(devices) <= 2 else 0
    stops = list(ports) if drawn else []
    racks = (location(rack_in(site.location(thing) or "")) for thing in stops)
    things = _ports_by_device(end for part in (candidate, *candidate.symptoms) for end in part.fault.ends)
    return WorkOrder(
        devices=devices[:drawn],
        other_devices=devices[drawn:],
        led=_led(candidate),
        racks=sorted(dict.fromkeys(racks), key=lambda rack: not rack) or [""],
        switch_names=[thing.title for thing in stops if isinstance(thing, Node) and thing.is_switch] or [""],
        cage_mates=[cable(mate, mate.peer) for mate in impact.cage_mates if mate.peer],
        cut_off=[thing.called for thing in impact.cut_off],
        trunks=_trunks(candidate, places),
        switches=_switches(candidate, places),
        keys=list(map(key_of, things)),
        places=_places(things),
        hosts=[host.key for host in dict.fromkeys(map(host_of, things)) if host],
        named_by_symptoms=[thing.called for thing in things if thing not in ports],
        reseat=RESEAT,
    )


def _ports_by_device(ends: Iterable[Subject]) -> dict[Node | Host, list[Port]]:
    """Every device and host among the ends, even one with no port among them."""
    found: dict[Node | Host, list[Port]] = {}
    for end in ends:
        ports = found.setdefault(end.node if isinstance(end, Port) else end, [])
        if isinstance(end, Port) and end.number:
            ports.append(end)
    return found


def _places(things: Mapping[Node | Host, list[Port]]) -> dict[str, list[str]]:
    places: dict[str, list[str]] = {name: [] for thing in things for name in names_of(thing)}
    for thing, ports in things.items():
        places[names_of(thing)[0]] += dict.fromkeys(text for p in ports for text in (str(p.number), p.label))
    return places


def _led(candidate: Candidate) -> Message | None:
    """What the port's LED shows, if there is a cable to walk to."""
    ports = candidate.fault.ports
    if not candidate.fault.on_cable or all(port.on_backplane for port in ports):
        return None
    is_lit = any(port.is_up for port in ports)
    return candidate.rule.led or (msg("green: it does not show this fault") if is_lit else LED_OFF)


def _trunks(candidate: Candidate, places: Mapping[Node, int]) -> list[tuple[int, int]]:
    pairs = ((a.node, b.node) for a, b in candidate.cables() if b)
    return [(places[a], places[b]) for a, b in pairs if a in places and b in places]


def _switches(candidate: Candidate, places: Mapping[Node, int]) -> list[int]:
    has_ports = bool(candidate.fault.ports)
    switches = (switch for end in candidate.fault.ends for switch in _shown_at(end, has_ports))
    return [places[switch] for switch in dict.fromkeys(switches) if switch in places]


def _shown_at(end: Subject, has_ports: bool) -> Sequence[Node]:
    """The switches that an end is marked on in the picture. A host or an adapter is marked on its leaf."""
    if isinstance(end, Port):
        return [end.node] if end.node.is_switch or not end.peer else [end.peer.node]
    nodes = [] if has_ports else [end] if isinstance(end, Node) else end.nodes[:1]
    return [
        port.peer.node for node in nodes if not node.is_switch for port in node.linked if port.peer
    ] or nodes


def _device(thing: Node | Host, ports: list[Port], on_cable: bool, place: str | None) -> Device:
    where = place and location(place)
    if isinstance(thing, Host):
        return Device(thing.name, msg("Host"), location=where)
    role = msg("Switch") if thing.is_switch else msg("Adapter") if thing.kind else msg("Device")
    if model := thing.model:
        role = (
            msg("{model} switch", model=model.name)
            if thing.is_switch
            else msg("{model} adapter", model=model.name)
        )
    guid = guid_text(thing.any_guid) if thing.any_guid else None
    ports = sorted(set(ports))
    words = [_port_words(port) for port in ports]
    device = Device(
        thing.title, role, guid, where, words, _port_ranges(ports) if ports[2:] else listing(words)
    )
    # A director's chip numbers its ports in its own way, so a drawing would mislead.
    if on_cable and ports and thing.is_switch and not thing.module and 0 < thing.panel.cages <= _MOST_CAGES:
        return device._replace(
            cages=thing.panel.cages, marked=sorted({thing.panel.cage(p.number) for p in ports})
        )
    return device


def _port_ranges(ports: Sequence[Port]) -> Message:
    """By the labels on the chassis."""
    labels = {port.number: port.label for port in ports}
    return msg("ports {ranges}", ranges=ranges(labels, labels.__getitem__))


def _port_words(port: Port) -> Message:
    panel, n = port.node.panel, port.number
    if port.on_backplane:
        return msg("backplane port {n}", n=n)
    if port.label == str(n):
        return msg("port {n}", n=n)
    if panel.ports > 1:
        return msg("port {label} (cage {cage}, IB port {n})", label=port.label, cage=panel.cage(n), n=n)
    return msg("port {label} (IB port {n})", label=port.label, n=n)
