"""ibqueryerrors, with or without -r, --data and --counters.

Errors for 0x200000 "leaf1"
   GUID 0x200000 port 2: [SymbolErrorCounter == 65535] [PortRcvErrors == 70000 (68.359K)]
## Summary: 7 nodes checked, 2 bad nodes found
"""

import re

from ibdoctor.hardware import counters
from ibdoctor.hardware.devices import Kind
from ibdoctor.parsers.iblinkinfo import read_row
from ibdoctor.parsers.lines import Lines
from ibdoctor.parsers.records import Address, CounterRecord, Dump, Sweep

_HEAD = r'\s*(Errors|Data Counters) for (?:0x([0-9a-fA-F]{1,16}) )?"(.*)"\s*$'
SIGNATURE = rf"{_HEAD}|\s*## Summary: \d+ nodes checked|\s*Suppressing:"

_HEADER = re.compile(_HEAD)
_ROW = re.compile(r"\s*GUID 0x([0-9a-fA-F]{1,16}) port (\d{1,3}|ALL):((?: *\[[^\[\]]*\])*)\s*$")
_VALUE = re.compile(r"\[(\w+) == (\d{1,20})( \()?")


def parse(lines: Lines, dump: Dump) -> None:
    header, data_only, old_version = Address(), False, False
    sums: list[CounterRecord] = []
    for line in lines.short():
        if row := _ROW.match(line):
            record = _record(row, header, data_only, lines.number)
            old_version |= any(f"[{name} " in line for name in counters.BY_OLD_NAME)
            (sums if record.at.number is None else dump.counters).append(record)
        elif dump.sweep and (_HEADER.match(line) or "## Summary" in line):
            lines.hold(line)  # a second run
            break
        elif found := _HEADER.match(line):
            data_only = found[1] != "Errors"
            header = Address(node_guid=int(found[2], 16) if found[2] else None, description=found[3].strip())
        elif (
            "Link info:" in line and dump.counters and (link := read_row(line.split(":", 1)[1], lines.number))
        ):
            dump.counters[-1].at.lid, link.at = link.at.lid, dump.counters[-1].at
            dump.ports.append(link)
        elif line.lstrip().startswith("##"):
            _read_summary(line, dump)
        elif "Suppressing:" in line:
            old_version = True
        elif re.match(r"\s*(?:GUID 0x|Link info:|Errors for )|.* == \d+\]", line):
            lines.broken(line, dump)
        elif lines.ends_dump(line, dump):
            break
    _keep_unexplained_sums(sums, dump)
    if data_only:
        dump.sweep = None  # says nothing about errors
    elif not (dump.sweep and dump.sweep.ports) and not old_version:
        dump.damaged("is cut off: it has no closing summary of the ports checked")
    if dump.problems:
        dump.sweep = None


def _record(row: re.Match[str], header: Address, data_only: bool, line: int) -> CounterRecord:
    guid, number = int(row[1], 16), None if row[2] == "ALL" else int(row[2])
    at = Address(number, header.node_guid, None if data_only else guid, description=header.description)
    if not header.node_guid:
        at.kind = Kind.ADAPTER
    elif number is None or not 1 <= number <= 4:
        at.kind = Kind.SWITCH
    found = {}
    for printed, value, wide in _VALUE.findall(row[3]):
        name = counters.BY_OLD_NAME.get(printed, printed)
        # --details prints its counters under each other's names, so none of them is taken.
        if name in counters.COUNTERS and name != counters.LOCAL_PHYSICAL and int(value) < counters.BROKEN:
            found[name + counters.WIDE * bool(wide)] = int(value)
    return CounterRecord(at, line, found)


def _read_summary(line: str, dump: Dump) -> None:
    sweep = dump.sweep = dump.sweep or Sweep(0)
    if ports := re.search(r"(\d{1,9}) ports checked", line):
        sweep.ports = int(ports[1])
    elif failures := re.search(r"(\d{1,9}) PMA query failures", line):
        sweep.failures = int(failures[1])
    elif "Thresholds:" in line:
        sweep.hidden |= set(re.findall(r"\[(\w+) = [1-9]", line))
    elif "Suppressed:" in line:
        sweep.hidden |= set(line.split(":")[1].split())


def _keep_unexplained_sums(sums: list[CounterRecord], dump: Dump) -> None:
    """'port ALL' repeats the port rows, and matters only where thresholds hid every one of them."""
    itemised = {record.at.node_guid for record in dump.counters}
    switches = {record.at.node_guid for record in sums}
    for record in dump.counters:
        if record.at.node_guid in switches:
            record.at.kind = Kind.SWITCH
    dump.counters += [record for record in sums if record.at.node_guid not in itemised]
