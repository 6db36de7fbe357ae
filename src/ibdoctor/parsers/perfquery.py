"""perfquery: plain, -x, -E and -D.

# Port counters: Lid 1 port 2 (CapMask: 0x1300)
PortSelect:......................2
SymbolErrorCounter:..............0
"""

import re

from ibdoctor.hardware import counters
from ibdoctor.parsers import values
from ibdoctor.parsers.lines import Lines
from ibdoctor.parsers.records import Address, CounterRecord, Dump

SIGNATURE = r"\s*# (Port[\w -]{0,50}?) counters: Lid (\d{1,5})\b.*? port (\d{1,3})"

_HEADER = re.compile(SIGNATURE)
_FIELD = re.compile(r"\s*(\w+):\.+(\S*)")
_ALL_PORTS = 255
# The last field that every version prints, by the block's title.
_LAST_FIELD = {
    "Port": "RcvPkts",
    "Port extended": "RcvPkts",
    "PortRcvErrorDetails": "PortLoopingErrors",
    "PortXmitDiscardDetails": "PortSwHOQLifetimeLimitDiscards",
}


def parse(lines: Lines, dump: Dump) -> None:
    record, title, awaited = CounterRecord(Address(), 0, {}), "", ""
    seen = set()
    for line in lines.short():
        if header := _HEADER.match(line):
            if awaited or header.groups() in seen:  # the same port again is a second sample
                lines.hold(line)
                break
            seen.add(header.groups())
            title, awaited = header[1], _LAST_FIELD.get(header[1], "")
            record = CounterRecord(Address(int(header[3]), lid=int(header[2])), lines.number, {})
            if record.at.number != _ALL_PORTS:
                dump.counters.append(record)
        elif found := _FIELD.match(line):
            name, value = counters.BY_OLD_NAME.get(found[1], found[1]), values.integer(found[2])
            if name in counters.COUNTERS and value is not None and value < counters.BROKEN:
                record.values[name + counters.WIDE * (title == "Port extended")] = value
            if name.endswith(awaited):
                awaited = ""
        elif lines.ends_dump(line, dump):
            break
    if awaited:
        dump.damaged(f"is cut off in the counters of LID {record.at.lid} port {record.at.number}")
