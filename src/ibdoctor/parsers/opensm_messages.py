"""What one opensm.log message means. Function names and codes change between versions; texts do not."""

import re
from typing import NamedTuple

from ibdoctor.parsers.records import Address, Change


class Meaning(NamedTuple):
    text: str = ""
    cause: str = ""
    change: Change | None = None
    fact: str = ""
    at: Address | None = None
    route: tuple[int, ...] = ()


_GUID = r"0x(?P<guid>[0-9a-fA-F]{1,16})"
_LID = r"(?P<lid>\d{1,5})"
_PORT = r"(?P<port>\d{1,3})"

_CHANGES = {
    rf"Received Generic Notice type:\w+ num:128 .*from LID:{_LID}": Change.TRAP,
    rf"Removed port with GUID:{_GUID} LID range \[{_LID},[^\]]*\] of node: ?(?P<name>.*)": Change.REMOVED,
    rf"Discovered new port with GUID:{_GUID} LID range \[{_LID},[^\]]*\] of "
    r"node: ?(?P<name>.*)": Change.DISCOVERED,
    rf"Switch {_GUID} (?P<name>.*?) ?port {_PORT} ?(?:\(\S*\))? changed state "
    r"from \w+ to DOWN": Change.PORT_DOWN,
    rf"Switch {_GUID} (?P<name>.*?) ?port {_PORT} ?(?:\(\S*\))? changed state from DOWN": Change.PORT_UP,
    # Says whose LID the trap before it came from.
    rf'Notice "Link state change" from switch LID {_LID}, GUID {_GUID}': Change.REPORTED,
    rf"Reporting Generic Notice type:\w+ num:128 .*from LID:{_LID} GID:(?P<gid>[0-9a-f:]+)": Change.REPORTED,
}
_FACTS = {
    r"^(?:\S+: )?Entering (\w+) state": "state",
    r"^(?:\S+: )?(Exiting) SM": "state",
    r"^(?:\S+: )?(SUBNET UP)": "sweep",
    r"(\w+) tables configured on all switches": "engine",
    r"[Bb]inding to port (?:GUID )?(0x\w+)": "port",
}
# The first match wins. An empty cause is noise, or repeats another entry.
_CAUSES = {
    r"DR SMP Send completed with error|ERR 5409: send completed with error": "route follows",
    r"(?:Initial path ?[=:] ?)(?P<route>\d{1,3}(?:,\d{1,3})*)": "timeout",
    rf"Unknown remote side for node {_GUID} ?\((?P<name>.*)\) port {_PORT}": "timeout",
    r"ERR (?:3113|3120|5405|C108|1A11|1B11|3804)": "",
    r"Send completed with error": "lid timeout",
    rf"Received Generic Notice type:\w+ num:(?:129|130|131) .*from LID:{_LID} Port {_PORT}": "link trap",
    r"Received Generic Notice type:\w+ num:25[6-9] ": "bad key",
    r"[Dd]uplicated? (?:node |Port )?GUID": "duplicate guid",
    r"ERR AB\w\w|cannot build lid matrices|Fabric topology is not a fat-tree": "routing fallback",
    r"ERR 1F0[2357]": "no route",
    r"ERR 1B1[023]": "multicast",
    r"ERR 2F18": "foreign sm",
    r"ERR (?:3119|3111)": "set failed",
    r"ERR (?:2E10|3118|5424)": "bind failed",
    r"SM port is down|ERR (?:3308|3309|3320|7526|3E03|3E04)": "sm port",
    r"Errors during initialization": "sweep failed",
    r"ERR 54(?:3[1-9A-C])": "",
}
_KEY = re.compile(r"(?i)(\b\w*_?key\W{1,3})0x[0-9a-f]+")


def understand(message: str) -> Meaning | None:
    for pattern, change in _CHANGES.items():
        if found := re.search(pattern, message):
            return Meaning(change=change, at=_address(found))
    for pattern, fact in _FACTS.items():
        if found := re.search(pattern, message):
            return Meaning(found[1], fact=fact)
    for pattern, cause in _CAUSES.items():
        if found := re.search(pattern, message):
            route = tuple(map(int, found["route"].split(","))) if "route" in found.groupdict() else ()
            return Meaning(_quote(message), cause, at=_address(found), route=route) if cause else None
    code = re.search(r"\bERR [0-9A-F]{4}\b", message)
    return Meaning(_quote(message), code[0]) if code else None


def _quote(message: str) -> str:
    return _KEY.sub(r"\1(hidden)", re.sub(r"^\w+: ", "", message)).strip(" ,")[:200]


def _address(found: re.Match[str]) -> Address | None:
    parts = found.groupdict()
    at = Address(description=parts["name"].strip() if "name" in parts else None)
    at.number = int(parts["port"]) if "port" in parts else None
    at.lid = int(parts["lid"]) if "lid" in parts else None
    if "guid" in parts:
        at.port_guid = int(parts["guid"], 16)
    elif "gid" in parts:
        groups = parts["gid"].split("::")[-1].split(":")[-4:]
        at.port_guid = int("".join(group[-4:].zfill(4) for group in groups), 16)
    return at if at.lid or at.port_guid else None
