"""ibdiagnet2.log, or what ibdiagnet prints. It caps its lists; db_csv has them whole.

-E- Subnet Manager Check finished with errors
-E- Not found master subnet manager in fabric
Master SM: Port=0 LID=180 GUID=0x0002c90300000010 devid=54002 Priority:12 Node_Type=SW ...
"""

import re

from ibdoctor.parsers import values
from ibdoctor.parsers.lines import Lines
from ibdoctor.parsers.records import Address, Dump, EventRecord, SmRecord

SIGNATURE = (
    r"Running(?: version)?: +\"?(?:IBDIAGNET|\S*ibdiagnet)|-[IWE]- (?:.* finished |Start "
    r"Fabric|Failed to init)"
)

_CHECK = re.compile(r"-[IWE]- (.*?) finished (?:with|successfully)")
_SM = re.compile(r"\s*(Master SM|Standby SM)?\s*:?\s*Port=\d+ LID=(\d+) GUID=(0x\w+) .*?Priority:(\d{1,2})")
_UNNAMED_PORT = re.compile(r"S[0-9a-f]{16}/N([0-9a-f]{16})(?:/P(\d{1,3})(?![\d/]))?")


def parse(lines: Lines, dump: Dump) -> None:
    dump.from_ibdiagnet = True
    check, role = "", "master"
    awaits_summary = False  # of a log that is there from its start; a pasted part has neither
    for line in lines.short():
        awaits_summary = line.startswith("Running") or (awaits_summary and "-I- Stage" not in line)
        if line.startswith("Running timestamp"):
            dump.time = values.timestamp(line)
        elif found := _CHECK.match(line):
            check = "_".join(found[1].upper().split())
        elif re.match(r"-E- (?:A fatal error|Failed to initialize|Fabric Discover failed)", line):
            if not dump.problems:
                dump.damaged(f"shows that ibdiagnet failed, on line {lines.number}: {line[4:164]}")
        elif "Not found master subnet manager" in line:
            dump.sm_silent = lines.number
        elif line.startswith(("-E- ", "-W- ")):
            if not re.match(r"-.- (?:Note:|All other )", line):
                port = _UNNAMED_PORT.search(line)
                at = Address(values.port_number(port[2]), int(port[1], 16)) if port else None
                name = check or "IBDIAGNET"
                dump.events.append(
                    EventRecord(name, lines.number, line[1] == "E", line[4:].strip(), at, check)
                )
        elif sm := _SM.match(line):
            role = (sm[1] or role).split()[0].lower()
            dump.sms.append(
                SmRecord(values.guid(sm[3]) or 0, lines.number, role, int(sm[4]), values.lid(sm[2]))
            )
        elif line.startswith("Standby SM"):
            role, dump.lists_every_sm = "standby", True
        elif line.startswith("---"):
            check = ""
        elif line.strip() and lines.starts_other(line, dump):  # the rest is prose
            lines.hold(line)
            break
    if awaits_summary and not dump.problems:
        dump.damaged("is cut off: it ends before its summary")
