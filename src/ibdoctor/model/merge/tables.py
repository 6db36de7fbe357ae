"""Gives each switch one forwarding table, without the rows that cannot be trusted."""

import posixpath
from collections import defaultdict
from collections.abc import Sequence
from statistics import median_high

from ibdoctor.domain.message import Text, msg
from ibdoctor.domain.names import guid_text
from ibdoctor.domain.phrases import listing
from ibdoctor.domain.routing import BLOCK, NO_ROUTE, UNREAD
from ibdoctor.model.devices import Node, Port
from ibdoctor.model.merge.dating import age, disagreement
from ibdoctor.model.merge.index import by_authority
from ibdoctor.model.routing import Table
from ibdoctor.model.snapshot import Snapshot
from ibdoctor.parsers.format import Dump
from ibdoctor.parsers.route_records import ForwardingTable, LidOwners, UnreadBlock


def merge_tables(dumps: Sequence[Dump], fabric: Snapshot, problems: list[Text]) -> dict[Node, Table]:
    doubts = _Doubts(dumps, fabric)
    accounts: dict[Node, list[tuple[Dump, Table]]] = defaultdict(list)
    strangers: dict[str, list[str]] = defaultdict(list)
    for dump, record in by_authority(dumps, ForwardingTable) if fabric.has_topology else ():
        if (switch := fabric.by_guid.get(record.switch_guid)) and switch.is_switch:
            accounts[switch].append((dump, Table(record, dump.file, doubts.trusted(record, dump, switch))))
        else:
            strangers[dump.file].append(guid_text(record.switch_guid))
    if not fabric.has_topology and (unused := by_authority(dumps, ForwardingTable)):
        problems.append(
            msg(
                "{file} has forwarding tables, which need a topology: add ibnetdiscover's output",
                file=unused[-1][0].file,
            )
        )
    tables, rivals = {}, {}
    for switch, own in sorted(accounts.items()):
        own.sort(key=lambda entry: (entry[1].record.is_whole, not entry[1].record.is_intended))
        last, tables[switch] = own[-1]
        for dump, table in own[:-1]:
            if not age(dump, last) and _contradict(table, tables[switch]):
                rivals[dump.file, last.file] = msg("the forwarding table of {switch}", switch=switch)
    problems += [disagreement(*files, about) for files, about in rivals.items()]
    problems += [
        msg(
            "{file} has other LIDs than the topology, so the two are not of one time: read both again", file=f
        )
        for f in doubts.outdated
    ]
    if all(switch.listed for switch in fabric.switches):
        problems += [
            msg(
                "{file} has tables of switches that the topology lacks: {guids}",
                file=file,
                guids=listing(own),
            )
            for file, own in strangers.items()
        ]
    return _to_the_top(tables)


def _to_the_top(tables: dict[Node, Table]) -> dict[Node, Table]:
    """A table that ends before most others lacks routes. Where all end early, a range was asked for."""
    sizes: dict[int | None, list[int]] = defaultdict(list)
    for switch, table in tables.items():
        sizes[switch.subnet].append(len(table.exits))
    usual = {subnet: median_high(own) for subnet, own in sizes.items()}
    return {
        switch: table._replace(exits=table.exits.ljust(usual[switch.subnet], bytes([NO_ROUTE])))
        if table.record.is_bounded
        else table
        for switch, table in tables.items()
    }


def _contradict(one: Table, other: Table) -> bool:
    """The subnet manager's own dump is often old, and gives way to the switch's without a word."""
    return (
        one.record.is_intended == other.record.is_intended
        and one.exits != other.exits
        and any(a != b and UNREAD not in (a, b) for a, b in zip(one.exits, other.exits, strict=False))
    )


class _Doubts:
    def __init__(self, dumps: Sequence[Dump], fabric: Snapshot) -> None:
        self.outdated: dict[str, None] = {}
        # Standard error may be in a file of its own, and ibroute's does not name the switch.
        self._unread: dict[tuple[str, int | None], set[int]] = defaultdict(set)
        for dump, own in by_authority(dumps, UnreadBlock):
            self._unread[_stem(dump.file), own.switch_guid].add(own.block)
            self._unread["", own.switch_guid or 0].add(own.block)
        self._reassigned: dict[str, set[int]] = defaultdict(set)
        for dump, owners in by_authority(dumps, LidOwners):
            for lid, guid in owners.port_guids.items():
                holders = fabric.by_lid.get(lid, ())
                guids = [own.guid if isinstance(own, Port) else own.any_guid for own in holders]
                if holders and all(isinstance(own, Port) for own in holders) and not {None, guid} & {*guids}:
                    self._reassigned[dump.file].add(lid)
                    self.outdated[dump.file] = None

    def trusted(self, record: ForwardingTable, dump: Dump, switch: Node) -> bytes:
        exits = bytearray(record.exits)
        blocks = self._unread[_stem(dump.file), None] | self._unread["", record.switch_guid]
        lids = {lid for block in blocks for lid in range(block * BLOCK, (block + 1) * BLOCK)}
        for lid in lids | self._reassigned[dump.file]:
            if lid < len(exits):
                exits[lid] = UNREAD
        # A switch takes in its own LID, and no other.
        own = exits[switch.lid] if switch.lid and switch.lid < len(exits) else UNREAD
        if own not in (0, UNREAD) and exits.count(0) == 1 and not _repeats(exits, switch.lid or 0):
            self.outdated[dump.file] = None
            return bytes([UNREAD]) * len(exits)
        return bytes(exits)


def _repeats(exits: bytearray, lid: int) -> bool:
    """As a block does that got no answer."""
    start = lid - lid % BLOCK
    block = exits[start : start + BLOCK]
    return bool(start) and exits[start - BLOCK : start].startswith(block)


def _stem(file: str) -> str:
    return posixpath.splitext(file)[0]
