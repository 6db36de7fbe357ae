"""saquery SMIR.

SMInfoRecord dump:
        GUID..................0x0000000000100001
        SMState...............3
"""

import re

from ibdoctor.parsers import values
from ibdoctor.parsers.lines import Lines
from ibdoctor.parsers.records import Dump, SmRecord
from ibdoctor.parsers.sminfo import SM_STATES

SIGNATURE = r"\s*SMInfoRecord dump:"


def parse(lines: Lines, dump: Dump) -> None:
    blocks: list[tuple[int, dict[str, str]]] = []
    for line in lines.short():
        if re.match(SIGNATURE, line):
            blocks.append((lines.number, {}))
        elif found := re.match(r"\s*(\w+)\.{2,}(\S+)", line):
            blocks[-1][1][found[1]] = found[2]
        elif line.strip() not in ("RID", "SMInfo dump:") and lines.ends_dump(line, dump):
            break
    for number, fields in blocks:
        guid, state = values.guid(fields.get("GUID")), values.integer(fields.get("SMState"))
        if guid is None or state is None:
            dump.damaged(f"is cut off in the record on line {number}")
            continue
        priority, lid = values.integer(fields.get("Priority")), values.lid(fields.get("LID"))
        dump.sms.append(SmRecord(guid, number, SM_STATES.get(state, "inactive"), priority, lid))
    dump.lists_every_sm = not dump.problems
