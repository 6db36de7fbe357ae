"""Merges what the fabric-wide dumps say about nodes, ports and links."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ibdoctor.domain.clock import epoch
from ibdoctor.domain.message import Text, plural
from ibdoctor.domain.rates import State
from ibdoctor.model.devices import Port, Where
from ibdoctor.model.merge.index import Index, by_authority, describe, ports_of
from ibdoctor.model.snapshot import GuidClash
from ibdoctor.parsers.format import Dump
from ibdoctor.parsers.records import Links, PortRow, Scope, Status

_DOWN = State.DOWN  # looking a member up on its enum is slow


@dataclass
class LinkMerge:
    index: Index
    has_topology: bool = False
    clashes: list[GuidClash] = field(default_factory=list)
    _disagreements: list[tuple[str, str]] = field(default_factory=list)

    def merge(self, dumps: Sequence[Dump]) -> list[Text]:
        """Where dumps disagree the later one wins; without times, the one with more authority."""
        surveys = by_authority(dumps, Links)
        if all(dump.time for dump, _ in surveys):
            surveys.sort(key=lambda pair: epoch(pair[0].time) // 60 if pair[0].time else 0)
        files: dict[tuple[object, ...], set[str]] = {}
        for dump, links in surveys:
            # With no times, nothing says which of two dumps by one tool is the current one.
            rivals = files.setdefault((dump.format.name, dump.time), set())
            self._merge(dump, links, rivals)
            rivals.add(dump.file)
        if not self._disagreements:
            return []
        one, other = self._disagreements[0]
        return [
            plural(
                "{one} and {other} disagree about {n:,} cable end, so they are of different times or "
                "fabrics; "
                "check them apart, or use --baseline",
                "{one} and {other} disagree about {n:,} cable ends, so they are of different times or "
                "fabrics; "
                "check them apart, or use --baseline",
                len(self._disagreements),
                one=one,
                other=other,
            )
        ]

    def _merge(self, dump: Dump, links: Links, rivals: set[str]) -> None:
        file, index = dump.file, self.index
        self.has_topology |= links.scope is not Scope.INCIDENTAL and bool(links.rows)
        is_whole = links.scope is Scope.EVERY_LINK and not dump.is_damaged
        for record in links.nodes:
            node = index.node(record.at, None, file, record.line)
            describe(node, record, file)
            node.listed |= is_whole
        # Every listed port first, so that a far end given by LID alone finds its node.
        ports = self._own_ports(links.rows, file)
        linked: set[Port] = set()
        for port, (_, _, line, status, far, far_number, label) in zip(ports, links.rows, strict=True):
            if label:
                port.printed_label = label
            if status:
                if rivals and port.file in rivals and port.file != file and _contradicts(port, status):
                    self._disagreements.append((port.file, file))
                _update(port, status, far is not None, file, line)
            if far is None:
                continue
            peer = port.peer
            # Most formats print a link from both ends, and the second row names nothing new.
            if not (peer and peer.number == far_number and peer.node.key == far.node_guid):
                peer = index.port(far, far_number, file, line)
                if port.peer is not peer:
                    if port.peer or peer.peer:
                        self._displace(port, peer, linked, Where(file, line))
                    port.peer, peer.peer, port.former_peer, peer.former_peer = peer, port, None, None
            elif port in linked:
                continue
            peer.rate = port.rate or peer.rate
            linked.add(port)
            linked.add(peer)

    def _own_ports(self, rows: Sequence[PortRow], file: str) -> list[Port]:
        found = []
        switch = None
        for at, number, line, _, _, _, _ in rows:
            if at is not switch:
                port = self.index.port(at, number, file, line)
                node = port.node
                switch, ports = at if node.is_switch else None, ports_of(node)
            elif (port := ports.get(number)) is None:  # type: ignore[assignment]
                port = ports[number] = Port(node, number, file, line)
            found.append(port)
        return found

    def _displace(self, port: Port, peer: Port, linked: set[Port], where: Where) -> None:
        for end, new in ((port, peer), (peer, port)):
            if end.peer and end in linked:
                self.clashes.append(GuidClash(end, end.peer, new, where))
            elif end.peer:
                self._disagreements.append((end.peer.file, where.file))
        for end in (port, peer):
            if end.peer:
                end.peer.peer = None


def _contradicts(port: Port, status: Status) -> bool:
    pairs = (port.rate, status.rate), (port.state, status.state)
    return any(old and new and old != new for old, new in pairs)


def _update(port: Port, status: Status, is_linked: bool, file: str, line: int) -> None:
    state, phys, rate, hint, enabled, fec, peer_silent = status
    if state is _DOWN:
        port.rate = None
        if (peer := port.peer) and not is_linked:
            port.former_peer, peer.former_peer, port.peer, peer.peer = peer, port, None, None
            peer.state = peer.phys = peer.rate = None
    elif is_linked and port.state is _DOWN:
        port.state = port.phys = None
    if state:
        port.state, port.phys, port.file, port.line = state, phys, file, line
    if rate:
        port.rate, port.file, port.line = rate, file, line
    if peer_silent:
        port.peer_silent = Where(file, line)
    if hint:
        port.hint = hint
    if enabled:
        port.enabled = enabled
    if fec is not None:
        port.fec = fec
