"""saquery -p and --src-to-dst, for each path's service level.

PathRecord dump:
        slid....................2
        sl......................0x0
"""

import re
from collections.abc import Iterator

from ibdoctor.domain.message import msg
from ibdoctor.parsers import queries, values
from ibdoctor.parsers.format import Format
from ibdoctor.parsers.lines import Lines
from ibdoctor.parsers.records import Record
from ibdoctor.parsers.route_records import ServiceLevel

_SIGNATURE = r"\s*PathRecord dump:"


def parse(lines: Lines) -> Iterator[Record]:
    fields: dict[str, str] = {}
    start = None  # of a record that has not come to its end
    for line in lines:
        if re.match(_SIGNATURE, line):
            fields, start = {}, start or lines.number
        elif found := queries.FIELD.match(line):
            fields[found[1]] = found[2].strip()
            if found[1] == "mtu":  # follows all that is needed
                source, target, level = (values.integer(fields.get(name)) for name in ("slid", "dlid", "sl"))
                if source and target and level is not None:
                    start = None
                    yield ServiceLevel(source, target, level)
        elif lines.ends_dump(line):
            break
    if start:
        lines.damaged(msg("is cut off in the record on line {line}", line=start))


FORMAT = Format("path-records", _SIGNATURE, parse)
