"""GUIDs that were blanked or replaced by one value tell no devices apart. LIDs and names may still."""

from collections import defaultdict
from types import MappingProxyType

from ibdoctor.domain.message import msg
from ibdoctor.parsers.format import Dump
from ibdoctor.parsers.records import Address, CounterRecord, HostPortRecord, Links, PcieRecord


def without_masked_guids(dump: Dump) -> Dump:
    if any(map(_is_masked, dump.batch(Links))):
        kept = [_by_lid_and_name(links) for links in dump.batch(Links)]
        if any(links.rows for links in kept):
            return dump._replace(batches=MappingProxyType({**dump.batches, Links: tuple(kept)}))
        problem = msg("has GUIDs that are masked or all alike, so its devices cannot be told apart")
        return dump._replace(batches={}, problems=(problem,), is_damaged=True)
    cards = {
        (port.node.at.node_guid, port.node.at.port_guid, port.node.at.device)
        for port in dump.batch(HostPortRecord)
    }
    if len(cards) > 1 and len({card[:2] for card in cards}) == 1:
        batches = dict(dump.batches)
        batches[HostPortRecord] = tuple(
            own._replace(node=own.node._replace(at=_bare(own.node.at), system_guid=None))
            for own in batches[HostPortRecord]
        )
        for kind in {CounterRecord, PcieRecord} & set(batches):
            batches[kind] = tuple(own._replace(at=_bare(own.at)) for own in batches[kind])
        return dump._replace(batches=MappingProxyType(batches))
    return dump


def _bare(at: Address) -> Address:
    return at._replace(node_guid=None, port_guid=None)


def _is_masked(links: Links) -> bool:
    """A GUID that two devices really share is listed once, since discovery takes them for one."""
    names = defaultdict(set)
    for at in [node.at for node in links.nodes[:1000]] + [row.at for row in links.rows[:1000]]:
        if at.description:
            names[at.node_guid or at.port_guid or 0].add(at.description)
    return 2 * sum(len(own) for own in names.values() if len(own) > 1) > sum(map(len, names.values()))


def _by_lid_and_name(links: Links) -> Links:
    def is_told(at: Address | None) -> bool:
        return at is None or bool(at.lid and at.description)

    nodes = [node._replace(at=_bare(node.at), system_guid=None) for node in links.nodes if is_told(node.at)]
    rows = [
        row._replace(at=_bare(row.at), far=row.far and _bare(row.far))
        for row in links.rows
        if is_told(row.at) and is_told(row.far)
    ]
    return Links(nodes, rows, links.scope)
