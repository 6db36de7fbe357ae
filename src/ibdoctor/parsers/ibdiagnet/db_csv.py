"""ibdiagnet2.db_csv: the framing. `sections` reads the rows.

START_LINKS
NodeGuid1,PortNum1,NodeGuid2,PortNum2
0x0002c90300000010,1,0x0002c90300000020,1
"""

import re
from collections.abc import Iterator

from ibdoctor.parsers import messages
from ibdoctor.parsers.ibdiagnet.sections import Database
from ibdoctor.parsers.ibdiagnet.table import Table
from ibdoctor.parsers.lines import Lines
from ibdoctor.parsers.records import Dump

SIGNATURE = r"# INDEX_TABLE offset|START_(?:RUN_INFO|NODES|PORTS|LINKS|PM_INFO|[A-Z]+_[A-Z_0-9()]+),*\s*$"


def parse(lines: Lines, dump: Dump) -> None:
    dump.from_ibdiagnet = dump.lists_every_link = True
    database = Database(dump)
    index_promised = False
    for line in lines:
        if line.startswith("START_"):
            name = line[len("START_") :].strip(" \t,")
            rows = _rows(lines, dump, name)
            if header := next(
                (row for row in rows if not messages.read(row[:400], lines.number, dump)), None
            ):
                database.read(name, Table(header, rows, lines, dump))
            for _ in rows:
                pass
            index_promised &= name != "INDEX_TABLE"
        elif line.startswith("# INDEX_TABLE"):
            index_promised = True
        elif re.match(r"(?i)NodeGuid,PortGuid,PortNum,.*\bSN\b", line[:4000]):
            # A cable's stray bytes have been seen to damage this section's START line.
            database.read("CABLE_INFO", Table(line, _rows(lines, dump, "CABLE_INFO"), lines, dump))
        elif lines.ends_dump(line.strip(","), dump):
            break
    if index_promised and not dump.problems:
        dump.damaged("is cut off: it ends before its index")
    database.finish()


def _rows(lines: Lines, dump: Dump, name: str) -> Iterator[str]:
    for line in lines:
        if line.startswith(("END_", "START_")):
            if line.startswith("END_"):
                return
            lines.hold(line)
            break
        if line:
            yield line
    dump.damaged(f"is cut off: section {name[:60]} has no END_ line")
