"""opensm.log on the capture's clock, with its LIDs, GUIDs and routes resolved to devices."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import cache

from ibdoctor.domain.devices import Kind
from ibdoctor.domain.message import msg
from ibdoctor.model.devices import Node, Port, Where, seal
from ibdoctor.model.merge.index import add_port, by_authority, set_kind
from ibdoctor.model.merge.naming import classify, find_hosts, give_names
from ibdoctor.model.snapshot import LinkChange, LogError, Snapshot, SubnetManager, Timeline, follow
from ibdoctor.parsers.format import Dump
from ibdoctor.parsers.log_records import Change, ChangeRecord, LogTime, Mention, SmLog
from ibdoctor.parsers.records import Role

# For a log with no dated dump beside it. The years either side are not leap years.
_SOME_YEAR = 2002


def build_timeline(dumps: Sequence[Dump], fabric: Snapshot, sms: Sequence[SubnetManager]) -> Timeline | None:
    logs = by_authority(dumps, SmLog)
    if not logs:
        return None
    now = fabric.time.replace(tzinfo=None) if fabric.time else _latest([log.last for _, log in logs])
    last_sweep = engine = blind = None
    devices = _Devices(fabric)
    logs.sort(key=lambda pair: (_date(pair[1].last, _first_year(pair[1], now)), pair[0].file))
    sm_guid = next((log.port_guid for _, log in reversed(logs) if log.port_guid), None)
    masters = [sm.port_guid for sm in sms if sm.role is Role.MASTER]
    sm_node = fabric.by_guid.get(sm_guid or (masters[0] if masters else 0))
    records: dict[tuple[object, ...], tuple[datetime, ChangeRecord, str]] = {}
    errors: dict[tuple[object, ...], LogError] = {}
    for dump, log in logs:
        year = _first_year(log, now)
        for record in log.changes:
            time = _date(record.time, year)
            at = record.at  # as a key, because a copy of a log repeats its entries
            records[time, record.change, at.guid, at.lid, at.number] = time, record, dump.file
        for error in log.errors:
            subject = follow(sm_node, error.route) if error.route else devices.find(error.at)
            first, last = _date(error.first, year), _date(error.last, year)
            errors[error.cause, error.route, subject, first] = LogError(
                error, first, last, subject, Where(dump.file, error.line)
            )
        last_sweep = _date(log.last_sweep, year) if log.last_sweep else last_sweep
        engine = log.last_engine or engine
    changes = devices.resolve(sorted(records.values(), key=lambda entry: entry[0]))
    state = next((log.last_state for _, log in reversed(logs) if log.last_state), None)
    if state == "STANDBY":
        blind = msg("the log is a standby subnet manager's, which sees no link changes: use the master's")
    elif sm_guid and masters and sm_guid not in masters:
        blind = msg("the log is not that of the master subnet manager: use the master's")
    return Timeline(now, changes, tuple(errors.values()), last_sweep, engine, blind)


@cache
def _midnight(year: int, month: int, day: int) -> datetime:
    return datetime(year, month, 1) + timedelta(days=day - 1)


def _date(time: LogTime, first_year: int) -> datetime:
    year = min(max(first_year + time.year, 1900), 9000)
    return _midnight(year, time.month or 1, time.day) + timedelta(
        seconds=time.second, microseconds=time.microsecond
    )


def _first_year(log: SmLog, now: datetime) -> int:
    """The log ends no later than the capture, give or take a month of wrong clocks and late copying."""
    this_year = _date(log.last._replace(year=0), now.year)
    late = this_year - now
    return now.year - log.last.year - (late > timedelta(days=31)) + (late < timedelta(days=-334))


def _latest(ends: list[LogTime]) -> datetime:
    """Among rotated files with no year, the newest is the one before the longest gap in the calendar."""
    dates = sorted(_date(end._replace(year=0), _SOME_YEAR) for end in ends)
    following = [*dates[1:], dates[0] + timedelta(days=365)]
    return max(zip(dates, following, strict=True), key=lambda pair: pair[1] - pair[0])[0]


class _Devices:
    """The log also names devices that are not on the fabric now. They get nodes of their own, outside it."""

    def __init__(self, fabric: Snapshot) -> None:
        self._fabric = fabric
        self._absent: dict[int | str, Node] = {}

    def find(self, at: Mention | None) -> Node | Port | None:
        if at is None:
            return None
        node = self._fabric.by_guid.get(at.guid) if at.guid else self._fabric.node_with_lid(at.lid)
        return node.port(at.number) if node and at.number else node

    def resolve(self, records: list[tuple[datetime, ChangeRecord, str]]) -> tuple[LinkChange, ...]:
        switches = {r.at.guid for _, r, _ in records if r.change in (Change.REPORTED, Change.PORT_DOWN)}
        # LIDs get reassigned, so a trap belongs to whoever the log itself last showed holding its LID.
        holders: dict[int | None, int | None] = {}
        changes = []
        for position, (time, record, file) in enumerate(records):
            at, where = record.at, Where(file, record.line)
            if record.change is Change.TRAP:
                reports = (
                    r.at for _, r, _ in records[position + 1 : position + 4] if r.change is Change.REPORTED
                )
                guid = next((report.guid for report in reports if report.lid == at.lid), holders.get(at.lid))
                changes.append(
                    LinkChange(time, record.change, self._node(Mention(guid, at.lid), True, where), where)
                )
                continue
            holders[at.lid] = None if record.change is Change.REMOVED else at.guid
            if record.change is not Change.REPORTED:
                node = self._node(at, at.guid in switches or at.number is not None, where)
                changes.append(LinkChange(time, record.change, self._port_of(node, at), where))
        absent = list(self._absent.values())
        classify(absent)
        hosts = find_hosts(absent, {})
        for host in hosts.values():
            for node in host.nodes:
                node.host = self._fabric.hosts.get(host.key, host)
        give_names(absent, {})
        seal(absent, hosts.values())
        return tuple(changes)

    def _node(self, at: Mention, is_switch: bool, where: Where) -> Node:
        known = self._fabric.by_guid.get(at.guid) if at.guid else self._fabric.node_with_lid(at.lid)
        if known and (known.is_switch or not is_switch):
            return known
        key = at.guid or f"lid {at.lid}"
        if key not in self._absent:
            kind = Kind.SWITCH if is_switch or (at.description or "").startswith("MF0;") else Kind.ADAPTER
            self._absent[key] = Node(key, where, order=len(self._fabric.nodes) + len(self._absent))
            set_kind(self._absent[key], kind)
        node = self._absent[key]
        node.description = (
            at.description or node.description or (f"the switch with LID {at.lid}" if is_switch else "")
        )
        return node

    def _port_of(self, node: Node, at: Mention) -> Node | Port:
        if node.is_switch and not at.number:
            return node
        with_guid = (port.number for port in node.ports.values() if port.guid == at.guid)
        number = (at.number or 0) if node.is_switch else next(with_guid, min(node.ports, default=0))
        return node.port(number) if self._fabric.is_present(node) else add_port(node, number)
