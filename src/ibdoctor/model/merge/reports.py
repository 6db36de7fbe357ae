"""What other programs report of the fabric: its subnet managers, and ibdiagnet's events."""

from collections.abc import Sequence

from ibdoctor.model.devices import Where
from ibdoctor.model.merge.index import Index, by_authority
from ibdoctor.model.snapshot import PlacedEvent, Snapshot, SubnetManager
from ibdoctor.parsers.format import Dump
from ibdoctor.parsers.records import Events, Role, SmRecord


def subnet_managers(dumps: Sequence[Dump], fabric: Snapshot) -> tuple[SubnetManager, ...]:
    found = {}
    for dump, sm in by_authority(dumps, SmRecord):
        node = fabric.by_guid.get(sm.port_guid)
        owner = (
            next((port for port in node.ports.values() if port.guid == sm.port_guid), node) if node else None
        )
        subnet = owner.subnet if owner else None
        found[sm.port_guid] = SubnetManager(
            sm.port_guid, sm.role, sm.priority, node, subnet, Where(dump.file, sm.line)
        )
    return tuple(
        sorted(found.values(), key=lambda sm: (sm.role is not Role.MASTER, -(sm.priority or 0), sm.port_guid))
    )


def placed_events(dumps: Sequence[Dump], index: Index) -> tuple[PlacedEvent, ...] | None:
    lists = by_authority(dumps, Events)
    whole = [own for _, own in lists if not own.is_capped]
    covered = {event.check for own in whole for event in own.events}
    placed = []
    for dump, own in lists:
        for event in own.events:
            # The log repeats db_csv, but alone has the errors of the routing checks.
            if own.is_capped and whole and (event.check in covered or not event.is_error):
                continue
            node = index.known(event.at) if event.at else None
            subject = node.port(event.at.number) if node and event.at and event.at.number else node
            placed.append(PlacedEvent(event, subject, Where(dump.file, event.line)))
    return tuple(placed) if lists else None
