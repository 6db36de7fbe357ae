"""Merges what the fabric-wide dumps say about nodes, ports and links."""

from ibdoctor.fabric.fabric import Fabric
from ibdoctor.fabric.index import Index, describe
from ibdoctor.fabric.model import Port, Where
from ibdoctor.fabric.sources import epoch
from ibdoctor.hardware.rates import State
from ibdoctor.parsers.records import Address, Dump, PortRecord
from ibdoctor.words import count

# Where dumps disagree the later one wins; without times, the one that knows more about a link.
_AUTHORITY = [
    "ibqueryerrors",
    "ibdiagnet2.net_dump_ext",
    "ibnetdiscover-p",
    "ibnetdiscover",
    "ibdiagnet2.net_dump",
    "ibdiagnet2.db_csv",
    "iblinkinfo",
]


def merge_links(dumps: list[Dump], index: Index, fabric: Fabric) -> None:
    dumps = [dump for dump in dumps if dump.format in _AUTHORITY]
    dated = all(dump.time for dump in dumps)
    dumps.sort(
        key=lambda d: (epoch(d.time) // 60 if dated and d.time else 0, _AUTHORITY.index(d.format), d.file)
    )
    moved: list[tuple[str, str]] = []
    for dump in dumps:
        fabric.has_topology |= dump.format != "ibqueryerrors" and bool(dump.ports)
        for described in dump.nodes:
            where = Where(dump.file, described.line)
            node = index.node(described.at, where)
            describe(node, described, where)
            node.listed |= dump.lists_every_link
        # Every listed port first, so that a far end given by LID alone finds its node.
        ports = [index.port(record.at, Where(dump.file, record.line)) for record in dump.ports]
        linked: set[Port] = set()
        # With no times, nothing says which of two dumps by one tool is the current one.
        rivals = {
            d.file for d in dumps if d.format == dump.format and d.file != dump.file and d.time == dump.time
        }
        for port, record in zip(ports, dump.ports, strict=True):
            where = Where(dump.file, record.line)
            if port.where.file in rivals and _contradicts(port, record):
                moved.append((port.where.file, dump.file))
            _update(port, record, where)
            if not record.peer or (port in linked and _is_mirror(port.peer, record.peer)):
                continue
            peer = index.port(record.peer, where)
            if port.peer is not peer:
                for end, new in ((port, peer), (peer, port)):
                    if end.peer and end in linked:
                        fabric.duplicate_guids.append((end, end.peer, new, where))
                    elif end.peer:
                        moved.append((end.peer.where.file, dump.file))
                _connect(port, peer)
            peer.rate = port.rate or peer.rate
            linked.update((port, peer))
    if moved:
        fabric.problems.append(
            f"{moved[0][0]} and {moved[0][1]} disagree about {count(len(moved), 'cable end')}, "
            "so they are of different times or fabrics; check them apart, or use --baseline"
        )


def _contradicts(port: Port, record: PortRecord) -> bool:
    return any(
        old and new and old != new for old, new in ((port.rate, record.rate), (port.state, record.state))
    )


def _is_mirror(peer: Port | None, at: Address) -> bool:
    """Most formats print a link from both ends, and the second row names nothing new."""
    return peer is not None and peer.number == at.number and peer.node.key == at.node_guid


def _update(port: Port, record: PortRecord, where: Where) -> None:
    if record.state or record.rate:
        port.where = where
    if record.state:
        port.state, port.phys = record.state, record.phys
    if record.state is State.DOWN:
        port.rate = None
        if (peer := port.peer) and not record.peer:
            port.former_peer, peer.former_peer, port.peer, peer.peer = peer, port, None, None
            peer.state = peer.phys = peer.rate = None
    elif record.peer and port.state is State.DOWN:
        port.state = port.phys = None
    if record.peer_silent:
        port.peer_silent = where
    port.rate = record.rate or port.rate
    port.hint = record.hint or port.hint
    port.enabled = record.enabled or port.enabled
    port.fec = port.fec if record.fec is None else record.fec


def _connect(port: Port, peer: Port) -> None:
    for end in (port, peer):
        if end.peer:
            end.peer.peer = None
    port.peer, peer.peer, port.former_peer, peer.former_peer = peer, port, None, None
