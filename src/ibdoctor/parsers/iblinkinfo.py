"""iblinkinfo, by default and with -l.

Switch: 0x0000000000200000 leaf1:
       1    3[  ] ==( 4X  25.78125 Gbps Active/  LinkUp)==>   5    1[  ] "n3 mlx5_0" ( Could be 53.125 Gbps)
       1    6[  ] ==(                Down/ Polling)==>             [  ] "" ( )
"""

import re
from collections import Counter, defaultdict
from functools import lru_cache

from ibdoctor.hardware.devices import Kind
from ibdoctor.hardware.rates import Phys, Rate, Speed, State, parse_phys, parse_state
from ibdoctor.parsers import values
from ibdoctor.parsers.lines import Lines
from ibdoctor.parsers.records import Address, Dump, Hint, NodeRecord, PortRecord

_HEAD = r"\s*(?:Switch:? +0x([0-9a-fA-F]{1,16}) ?|(CA|Router): (?!'))(.*):\s*$"
SIGNATURE = rf"{_HEAD}|\s*0x[0-9a-f]{{16}} .*\] ==\("

_HEADER = re.compile(_HEAD)
_PORT = r"(\d{1,5}) +([\w/]{1,30}) ?\[[ \d]*\]"
_ROW = re.compile(
    rf'\s*(?:0x([0-9a-fA-F]{{1,16}}) +(?:"(.*?)" +)?)?{_PORT} ?==\((.*?)\)(?: ?\(HOQ[^)]*\))?==> *(?:'
    rf'(?:0x([0-9a-fA-F]{{1,16}}) +)?{_PORT} "(.*)" ?\((.*)\)|\[ *\] "" ?\( *\)|("Port not available"))\s*$'
)
_LINK = re.compile(r"\s*(?:(\d+X|undefined \(\d+\))\s+(.*?)\s*)?([A-Za-z]+|\?\(\d+\))\s*/\s*(\S+)\s*")
_SPEEDS = {
    "2.5 Gbps": Speed.SDR,
    "5.0 Gbps": Speed.DDR,
    "10.0 Gbps": Speed.QDR,
    "10.0 Gbps (FDR10)": Speed.FDR10,
    "FDR10": Speed.FDR10,
    "14.0625 Gbps": Speed.FDR,
    "25.78125 Gbps": Speed.EDR,
    "53.125 Gbps": Speed.HDR,
    "106.25 Gbps": Speed.NDR,
    "212.5 Gbps": Speed.XDR,
    # A tool that is older than the hardware prints the code.
    "undefined (4)": Speed.HDR,
    "undefined (8)": Speed.NDR,
    "undefined (32)": Speed.XDR,
}
_LANES = {"1X": 1, "2X": 2, "4X": 4, "8X": 8, "12X": 12, "undefined (16)": 2}
_MOST_ADAPTER_PORTS = 4


def parse(lines: Lines, dump: Dump) -> None:
    dump.lists_every_link = True
    rows: dict[tuple[int | None, int | None], PortRecord] = {}
    header = Address()
    for line in lines.short():
        if "==(" in line and (record := read_row(line, lines.number)):
            at = record.at
            if at.description is None:
                at.description, at.kind, at.node_guid = header.description, header.kind, header.node_guid
            if at.node_guid or at.port_guid:
                rows[at.node_guid or at.port_guid, at.number] = record
            else:
                lines.broken(line, dump)
        elif found := _HEADER.match(line):
            kind = Kind.SWITCH if found[1] else Kind.ADAPTER if found[2] == "CA" else Kind.ROUTER
            header = Address(node_guid=values.guid(found[1]), description=found[3].strip(), kind=kind)
        elif "==(" in line or ")==>" in line:
            lines.broken(line, dump)
        elif lines.ends_dump(line, dump):
            break
    dump.ports = list(rows.values())
    _find_switches(dump)
    _pair_rows(dump)


def read_row(line: str, number: int) -> PortRecord | None:
    """One port's row. ibqueryerrors -r prints the same shape."""
    row = _ROW.match(line)
    if not row or not (link := _read_link(row[5])):
        return None
    guid, name, lid, port, _, peer_guid, peer_lid, peer_port, peer_name, hint, silent = row.groups()
    at = _address(guid, lid, port, name)
    record = PortRecord(at, number, *link, peer_silent=bool(silent))
    if peer_port:
        record.peer = _address(peer_guid, peer_lid, peer_port, peer_name)
        record.hint = _read_hint(hint)
    return record


def _address(guid: str | None, lid: str, port: str, name: str | None) -> Address:
    at = Address(None, None, int(guid, 16) if guid else None, values.lid(lid), name and name.strip())
    if port.isdecimal():
        at.number = int(port)
    else:
        # ibdiagnet's copy of this format prints labels: a switch's chip/cage/port, or an adapter's
        # PCI address followed by its port.
        parts = [values.integer(part) for part in port.split("/")]
        at.label, at.number = port, parts[-1] or 1
        if len(parts) >= 3 and parts[0] and parts[1] and parts[2]:
            at.number = 2 * parts[1] + parts[2] - 2
            at.number = 2 * at.number + (parts[3] or 1) - 2 if len(parts) > 3 else at.number
    return at


@lru_cache(512)
def _read_link(text: str) -> tuple[State | None, Phys | None, Rate | None] | None:
    link = _LINK.fullmatch(" ".join(text[:200].split()))
    if not link:
        return None
    state, lanes, speed = parse_state(link[3]), _LANES.get(link[1]), _SPEEDS.get(link[2])
    return state, parse_phys(link[4]), Rate(lanes, speed) if lanes and speed and state != State.DOWN else None


@lru_cache(512)
def _read_hint(text: str) -> Hint:
    wishes = [wish.split(" (Found")[0].strip() for wish in text.split("Could be")]
    return Hint(
        next((_LANES[wish] for wish in wishes if wish in _LANES), None),
        next((_SPEEDS[wish] for wish in wishes if wish in _SPEEDS), None),
    )


def _find_switches(dump: Dump) -> None:
    """-l prints no node types, but only a switch has one GUID for many ports."""
    by_guid = defaultdict(list)
    for record in dump.ports:
        by_guid[record.at.node_guid or record.at.port_guid].append(record)
    for guid, records in by_guid.items():
        first, last = records[0], max(record.at.number or 0 for record in records)
        if first.at.kind is None:
            planes = first.rate == Rate(1, Speed.XDR)
            is_switch = last > _MOST_ADAPTER_PORTS or (len(records) > 1 and not planes)
            for record in records:
                record.at.kind = Kind.SWITCH if is_switch else Kind.ADAPTER
                record.at.node_guid = guid if is_switch else None
        if first.at.kind is Kind.SWITCH:
            dump.nodes.append(NodeRecord(first.at, first.line, port_count=last))


def _pair_rows(dump: Dump) -> None:
    """Each link is printed from both ends; the far end is named by LID, port and name alone."""

    def end(at: Address) -> tuple[object, ...]:
        return at.lid, at.number, at.description

    rows = defaultdict(list)
    linked = [(record, record.peer) for record in dump.ports if record.peer]
    for record, peer in linked:
        rows[end(record.at), end(peer)].append(record)
    absent = []
    for record, peer in linked:
        mirrors = rows.get((end(peer), end(record.at)), [])
        if not mirrors:
            absent.append(peer)
            continue
        if len(mirrors) > 1:  # without LIDs, factory names leave only the rate to go by
            mirrors = [m for m in mirrors[:64] if m is not record and m.rate == record.rate]
        if len(mirrors) == 1:
            record.peer = mirrors[0].at
        elif not peer.port_guid:
            record.peer, dump.lists_every_link = None, False
    if absent and _lists_only_switches(dump, absent):
        for peer in absent:
            peer.kind = Kind.ADAPTER
    elif absent:
        dump.damaged(f'is cut off or partial: it has links to "{absent[0].description}", but not its rows')
    elif len(dump.nodes) > 1 and not linked and dump.ports:
        dump.damaged("is partial: it lists only ports that are down, as -d does")
    elif not dump.ports:
        dump.damaged("is cut off: it lists no port")


def _lists_only_switches(dump: Dump, absent: list[Address]) -> bool:
    """--switches-only, and versions before 1.5.9, leave out the adapters' own rows."""
    uses = Counter(peer.lid for peer in absent if peer.lid)
    return (
        all(record.at.kind is Kind.SWITCH for record in dump.ports)
        and all((peer.number or 0) <= 2 for peer in absent)
        and all(times == 1 for times in uses.values())
        and all((node.port_count or 0) >= 8 and (node.port_count or 0) % 4 <= 1 for node in dump.nodes)
    )
