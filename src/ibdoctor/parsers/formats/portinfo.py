"""smpquery portinfo and saquery PIR, for their MTUs and virtual lanes.

# Port info: Lid 2 port 1
NeighborMTU:.....................2048
OperVLs:.........................VL0-7
"""

import re
from collections.abc import Iterator

from ibdoctor.domain.message import msg
from ibdoctor.domain.routing import MTU_BY_CODE, Limits
from ibdoctor.parsers import queries, values
from ibdoctor.parsers.format import Format
from ibdoctor.parsers.lines import Lines
from ibdoctor.parsers.records import Record
from ibdoctor.parsers.route_records import PortLimits, Target

_SIGNATURE = r"\s*(?:# Port info: |PortInfoRecord dump:)"

_ASKED = re.compile(r"Port info: (?:Lid (\d{1,5})|DR path .*; ([\d,]{1,300})).* port (\d{1,3})")
_OTHER_LINES = re.compile(r"\s*(?:RID|PortInfo dump:|[A-Z][a-z]\w+)\s*$")  # the last are capabilities
_VLS = {"VL0": 1, "VL0-1": 2, "VL0-3": 4, "VL0-7": 8, "VL0-14": 15}


def parse(lines: Lines) -> Iterator[Record]:
    blocks: list[tuple[str, int, dict[str, str]]] = []
    for line in lines:
        if re.match(_SIGNATURE, line):
            blocks.append((line, lines.number, {}))
        elif found := queries.FIELD.match(line):
            blocks[-1][2][found[1]] = found[2].strip()
        elif not _OTHER_LINES.match(line) and lines.ends_dump(line):
            break
    for heading, number, fields in blocks:
        mtus = [values.integer(fields.get(name)) or 0 for name in ("NeighborMTU", "MtuCap")]
        vls = [_VLS.get(fields.get(name, ""), 0) for name in ("OperVLs", "VLCap")]
        if "OperVLs" not in fields or (lines.may_be_cut and list(fields)[-1] == "OperVLs"):
            lines.damaged(msg("is cut off in the block on line {line}", line=number))
        elif all(vls) and set(mtus) <= set(MTU_BY_CODE.values()):
            yield PortLimits(_target(heading, fields), number, Limits(*mtus, *vls))


def _target(heading: str, fields: dict[str, str]) -> Target:
    if asked := _ASKED.search(heading):
        return Target(values.lid(asked[1]), route=queries.route(asked[2] or ""), number=int(asked[3]))
    return Target(values.lid(fields.get("EndPortLid")), number=values.port_number(fields.get("PortNum")))


FORMAT = Format("portinfo", _SIGNATURE, parse, {PortLimits: 10})
