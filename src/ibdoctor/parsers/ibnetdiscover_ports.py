"""ibnetdiscover -p.

SW     3  4 0x0000000000200001 4x HDR - SW     1  4 0x0000000000200000 ( 'leaf2' - 'leaf1' )
CA     6  1 0x0000000000100007 4x HDR - SW     3  1 0x0000000000200001 ( 'node04 mlx5_0' - 'leaf2' )
SW     3  6 0x0000000000200001 4x SDR                                    'leaf2'
"""

import re

from ibdoctor.hardware.devices import Kind
from ibdoctor.hardware.rates import parse_rate
from ibdoctor.parsers import values
from ibdoctor.parsers.ibnetdiscover import check_both_ends
from ibdoctor.parsers.lines import Lines
from ibdoctor.parsers.records import Address, Dump, NodeRecord, PortRecord

_END = r"(SW|CA|RT)\s*(\d{1,5})\s+(\d{1,3})\s+0x([0-9a-fA-F]{16})"
SIGNATURE = rf"\s*{_END}\s"

_ROW = re.compile(rf"\s*{_END}\s+(\S+)\s+(\S+)\s+(?:- {_END} \( '(.*?)' - '(.*)' \)\s*|(?!-)(\S.*))$")
_KINDS = {"SW": Kind.SWITCH, "CA": Kind.ADAPTER, "RT": Kind.ROUTER}


def parse(lines: Lines, dump: Dump) -> None:
    dump.lists_every_link = True
    switches: dict[int, NodeRecord] = {}
    for line in lines.short():
        if row := _ROW.match(line):
            at = _address(row[1], row[2], row[3], row[4], row[11] if row[7] else row[13].strip().strip("'"))
            record = PortRecord(at, lines.number)
            if row[7]:  # without a peer, the width and speed mean nothing
                record.peer, record.rate = _address(*row.group(7, 8, 9, 10, 12)), parse_rate(row[5] + row[6])
            dump.ports.append(record)
            if at.node_guid:
                switch = switches.setdefault(at.node_guid, NodeRecord(at, lines.number))
                switch.port_count = max(switch.port_count or 0, int(row[3]))
        elif re.match(r"\s*(?:SW|CA|RT)\s+\d", line):
            lines.broken(line, dump)
        elif lines.ends_dump(line, dump):
            break
    dump.nodes = list(switches.values())
    check_both_ends(dump)


def _address(kind: str, lid: str, number: str, guid: str, name: str) -> Address:
    at = Address(int(number), None, int(guid, 16), values.lid(lid), name.strip(), _KINDS[kind])
    if at.kind is Kind.SWITCH:
        at.node_guid = at.port_guid
    return at
