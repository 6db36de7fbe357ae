"""ibdiagnet2.net_dump: every switch port, the down ones too.

"leaf1", Mellanox, 0x2c90300000010, LID 24
  #     : IB# : Sta  : PhysSta : MTU : LWA : LSA : FEC mode : Retran : Neighbor Guid   : N# : ...
  1/1/1 : 1   : ACT  : LINK UP : 5   : 4x  : 100 : NO-FEC   : NO-RTR : 0x2c90300000020 : 1  : ...
"""

import re

from ibdoctor.hardware.ber import FEC_CODES
from ibdoctor.hardware.devices import Kind
from ibdoctor.hardware.rates import parse_phys, parse_state
from ibdoctor.parsers import values
from ibdoctor.parsers.lines import Lines
from ibdoctor.parsers.records import Address, Dump, NodeRecord, PortRecord

SIGNATURE = r'"(.*)", [^",]*, 0x([0-9a-fA-F]{1,16}), LID (\d+)\s*$'

_HEADER = re.compile(SIGNATURE)


def parse(lines: Lines, dump: Dump) -> None:
    dump.from_ibdiagnet = True
    columns: list[str] = []
    switch = NodeRecord(Address(), 0)
    for line in lines.short():
        if header := _HEADER.match(line):
            at = Address(
                None, int(header[2], 16), None, values.lid(header[3]), header[1].strip(), Kind.SWITCH
            )
            switch = NodeRecord(at, lines.number)
            dump.nodes.append(switch)
        elif re.match(r"\s*#\s*: IB#\s*:", line):
            columns = [name.strip() for name in line.split(":")]
        elif columns and re.match(r"\s*\S+\s*: *\d+ *:", line):
            cells = [cell.strip() for cell in line.split(":", len(columns) - 1)]
            if len(cells) == len(columns):
                dump.ports.append(_port(dict(zip(columns, cells, strict=True)), switch, lines.number))
            else:
                lines.broken(line, dump)
        elif lines.ends_dump(line, dump):
            break
    _number_peers(dump)


def _port(row: dict[str, str], switch: NodeRecord, line: int) -> PortRecord:
    number = values.port_number(row["IB#"])
    switch.port_count = max(switch.port_count or 0, number or 0)
    record = PortRecord(
        Address(number, switch.at.node_guid, kind=Kind.SWITCH, label=values.given(row["#"])),
        line,
        parse_state(row.get("Sta", "")),
        parse_phys(row.get("PhysSta", "")),
        values.ibdiagnet_rate(row.get("LWA", ""), row.get("LSA", "")),
        fec=FEC_CODES.get(row.get("FEC mode", "")),
    )
    if guid := values.guid(row.get("Neighbor Guid")):
        name = row.get("Neighbor Description", "").removeprefix('"').removesuffix('"').strip()
        record.peer = Address(
            None, None, guid, values.lid(row.get("NLID")), name, label=values.given(row.get("N#"))
        )
    return record


def _number_peers(dump: Dump) -> None:
    """The far port is given by label. A switch's own rows translate it; an adapter's ends in its number."""
    by_label = {(port.at.node_guid, port.at.label): port.at for port in dump.ports}
    switches = {node.at.node_guid for node in dump.nodes}
    whole = True
    for port in dump.ports:
        if not (peer := port.peer):
            continue
        number = values.port_number(re.split(r"\D", peer.label or "1")[-1])
        if (peer.port_guid, peer.label) in by_label:
            port.peer = by_label[peer.port_guid, peer.label]
        elif (
            peer.port_guid in switches
            or not number
            or number > 4
            or re.fullmatch(r"\d+/\d+/\d+", peer.label or "")
        ):
            port.peer, whole = None, False
        else:
            peer.number, peer.kind = number, Kind.ADAPTER
    dump.lists_every_link = not dump.problems
    if not whole:
        dump.damaged("is cut off: it has links to switches that never appear")
