"""ibdiagnet2.net_dump_ext: BER by port.

Ty : #     : #IB : GUID               : LID       : Sta : ... : Raw BER : Effective BER : ... : Node Desc
SW : 1/1/1 : 1   : 0x0002c90300000010 : 24 (0x18) : ACT : ... : 2e-9    : 1.5e-254      : ... : "leaf1"
"""

from collections import Counter

from ibdoctor.hardware.ber import FEC_CODES
from ibdoctor.hardware.devices import Kind
from ibdoctor.hardware.rates import parse_phys, parse_state
from ibdoctor.parsers import values
from ibdoctor.parsers.lines import Lines
from ibdoctor.parsers.records import Address, BerRecord, Dump, PortRecord

SIGNATURE = r"\s*Ty\s*: #\s*: #IB\s*: GUID"


def parse(lines: Lines, dump: Dump) -> None:
    dump.from_ibdiagnet = True
    columns: list[str] = []
    far_ends: list[tuple[PortRecord, str]] = []
    for line in lines.short():
        if not columns:
            columns = [name.strip() for name in line.split(":")]
        elif line.partition(":")[0].strip() in ("SW", "CA", "RT") and ":" in line:
            cells = [cell.strip() for cell in line.split(":", len(columns) - 1)]
            if len(cells) < len(columns):
                lines.broken(line, dump)
                continue
            row = dict(zip(columns, cells, strict=True))
            far_ends.append((_read_row(row, lines.number, dump), row.get("Conn LID (#)", "")))
        elif lines.ends_dump(line, dump):
            break
    by_lid = {f"{port.at.lid}({port.at.label})": port.at for port in dump.ports if port.at.lid}
    for port, far_end in far_ends:
        port.peer = by_lid.get(far_end.replace(" ", ""))
    # SHARP nodes have no rows, and there is at most one on each switch.
    lone = Counter(
        port.at.port_guid for port, far_end in far_ends if port.rate and port.at.lid and not port.peer
    )
    if any(links > 1 for links in lone.values()) and not dump.problems:
        dump.damaged("is cut off: it has links whose far ends never appear")


def _read_row(row: dict[str, str], line: int, dump: Dump) -> PortRecord:
    guid, is_switch = values.guid(row.get("GUID")), row["Ty"] == "SW"
    at = Address(
        values.port_number(row["#IB"]),
        guid if is_switch else None,
        guid,
        values.lid(row.get("LID", "").partition("(")[0].strip()),
        row.get("Node Desc", "").removeprefix('"').removesuffix('"').strip(),
        Kind.SWITCH if is_switch else Kind.ADAPTER,
        values.given(row["#"]),
    )
    rate, fec = (
        values.ibdiagnet_rate(row.get("LWA", ""), row.get("LSA", "")),
        FEC_CODES.get(row.get("FEC mode", "")),
    )
    record = PortRecord(
        at, line, parse_state(row.get("Sta", "")), parse_phys(row.get("PhysSta", "")), rate, fec=fec
    )
    dump.ports.append(record)
    raw, effective, symbol = (values.ber(row.get(f"{kind} BER")) for kind in ("Raw", "Effective", "Symbol"))
    if rate and (raw, effective, symbol) != (None, None, None):
        dump.ber.append(BerRecord(at, line, raw, effective, symbol, rate, fec))
    return record
