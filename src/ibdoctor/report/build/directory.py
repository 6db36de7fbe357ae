"""Every device and what it is plugged into, so that a page can be searched for a sound one too."""

from collections.abc import Iterator

from ibdoctor.analysis.case import Case
from ibdoctor.domain.message import Text, msg
from ibdoctor.domain.names import guid_text, is_plain_host_name, natural
from ibdoctor.domain.phrases import links, location
from ibdoctor.model.devices import Host, Node, Port, Subject, host_of
from ibdoctor.report.atlas import ListedPort, Listing
from ibdoctor.report.build.site import Site


def key_of(subject: Subject) -> str:
    thing = subject.node if isinstance(subject, Port) else subject
    return f"host {thing.key}" if isinstance(thing, Host) else f"node {thing.key}"


def directory(case: Case) -> Iterator[Listing]:
    site, fabric = Site(case), case.fabric

    def listing(thing: Node | Host, name: Text, other_names: list[str]) -> Listing:
        place, host = site.location(thing), host_of(thing)
        keys = dict.fromkeys(map(key_of, filter(None, [thing, host])))
        rack = rack_in(place or "").removeprefix("rack ")
        exact = dict.fromkeys([*names_of(thing), *other_names, *([f"rack {rack}", rack] if place else [])])
        return Listing(list(keys), name, other_names, list(exact), place and location(place))

    for switch in sorted(fabric.switches, key=lambda node: natural(node.title)):
        ports = [port for port in switch.ports.values() if port.number]
        yield listing(switch, switch.title, [*_guids(switch), *_lid(switch.lid)])._replace(
            peer=links(len(switch.linked)), ports=list(map(_listed, ports)), is_switch=True
        )
    for node in sorted(fabric.adapters, key=lambda node: natural(node.title)):
        host = node.host.name if node.host and node.host.name not in node.title else None
        for port in node.ports.values() or [node.port(0)]:
            serials = dict.fromkeys(end.module[0].serial for end in port.ends if end.module)
            names = [*filter(None, [host, *serials]), *_guids(node, port), *_lid(port.lid or node.lid)]
            yield listing(node, port.called, names)._replace(
                peer=port.peer.called if port.peer else None, state=_state(port), ports=[_listed(port)]
            )
    for host_alone in (host for host in fabric.hosts.values() if not host.nodes):
        yield listing(host_alone, host_alone.name, [])


def names_of(thing: Node | Host) -> list[str]:
    """Its own name, and its host's, with and without a domain."""
    host, own = host_of(thing), thing.name if isinstance(thing, Host) else thing.title
    named = host.name if host else own
    return list(dict.fromkeys([own, named, named.partition(".")[0] if is_plain_host_name(named) else named]))


def rack_in(place: str) -> str:
    return place.partition(",")[0]


def _lid(lid: int | None) -> list[str]:
    return [f"LID {lid}"] if lid else []


def _listed(port: Port) -> ListedPort:
    label = "" if port.label == str(port.number) else port.label
    return ListedPort(port.number, label, (key_of(port.peer), port.peer.number) if port.peer else None)


def _guids(node: Node, port: Port | None = None) -> list[str]:
    return [guid_text(guid) for guid in dict.fromkeys([node.any_guid, port.guid if port else None]) if guid]


def _state(port: Port) -> Text:
    if port.is_up:
        return " ".join(filter(None, [port.rate and port.rate.called, port.state and port.state.value]))
    return port.phys.value if port.phys else port.state.value if port.state else msg("no link")
