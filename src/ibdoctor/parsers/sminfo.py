"""sminfo.

sminfo: sm lid 2 sm guid 0x100001, activity count 129 priority 0 state 3 SMINFO_MASTER
"""

import re

from ibdoctor.parsers import values
from ibdoctor.parsers.lines import Lines
from ibdoctor.parsers.records import Dump, SmRecord

SIGNATURE = r"\s*sminfo: sm lid (\d+) sm guid 0x([0-9a-fA-F]{1,16}), .*priority (\d{1,2}) state (\d)"
SM_STATES = {0: "inactive", 1: "discovering", 2: "standby", 3: "master"}


def parse(lines: Lines, dump: Dump) -> None:
    for line in lines.short():
        if found := re.match(SIGNATURE, line):
            state = SM_STATES.get(int(found[4]), "inactive")
            dump.sms.append(
                SmRecord(int(found[2], 16), lines.number, state, int(found[3]), values.lid(found[1]))
            )
        elif lines.ends_dump(line, dump):
            break
