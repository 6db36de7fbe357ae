"""smpquery pkeys. The output does not say which port answered; the command line does.

   0: 0x7fff 0x8010 0x0000 0x0000 0x0000 0x0000 0x0000 0x0000
64 pkeys capacity for this port
"""

import re
from collections.abc import Iterator

from ibdoctor.domain.message import msg
from ibdoctor.domain.routing import DEFAULT_KEY
from ibdoctor.parsers import queries
from ibdoctor.parsers.format import Format
from ibdoctor.parsers.lines import Lines
from ibdoctor.parsers.records import Record
from ibdoctor.parsers.route_records import KeyTable

_SIGNATURE = r"\s*0:(?: 0x[0-9a-f]{4}){1,8}\s*$"

_ROW = re.compile(r"\s*(\d{1,5}):((?:\s+0x[0-9a-f]{4}){1,8})\s*$")


def parse(lines: Lines) -> Iterator[Record]:
    slots: list[str] = []
    for line in lines:
        if (row := _ROW.match(line)) and int(row[1]) == len(slots):
            slots += row[2].split()
        elif (closing := re.match(r"\s*(\d{1,5}) pkeys capacity", line)) and int(closing[1]) <= len(slots):
            keys = frozenset(key for key in (int(slot, 16) for slot in set(slots)) if key & DEFAULT_KEY)
            yield KeyTable(queries.target_of(lines.draft.command), lines.draft.line, keys)
            return
        elif re.match(_SIGNATURE, line):
            lines.put_back()
            break
        elif lines.ends_dump(line):
            break
    lines.damaged(msg("is cut off in the block on line {line}", line=lines.draft.line))


FORMAT = Format("pkeys", _SIGNATURE, parse, {KeyTable: 30})
