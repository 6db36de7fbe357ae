"""What the tools print on standard error, wherever it turns up.

ibpanic: [1400] main: stat of IB device 'mlx5_8' failed: No such file or directory
sminfo: iberror: failed: query
src/query_smp.c:195; umad (DR path slid 0; dlid 0; 0,1,31 Attr 0x11:0) bad status 110; Connection timed out
"""

import re

from ibdoctor.domain.message import Message, msg
from ibdoctor.parsers.records import Record, SilentLid, SilentRoute, SmSilent, Unreachable

_TOOL_PATH = re.compile(r"^\S*/(?=\w+: iberror)")  # a tool names itself as it was called
_SILENT = re.compile(r"\S+\.c:\d+; u?mad \(DR path .*; ([\d,]{1,300}) Attr 0x(\w+):\w+\) bad status")
_NO_SM = re.compile(r"sminfo: iberror: failed: query|Query SA failed: |ibwarn: .*No SM/SA found")
_COUNTER_FAILED = re.compile(r"ibwarn: .*query failed on .*Lid (\d{1,5})")
_NO_ANSWER = re.compile(r"ibpanic: .*Failed to bind to the SA|vendstat: |smpquery: iberror")
_FATAL = re.compile(
    r"ibpanic: |\w+: iberror: |ibwarn: .*(?:[Cc]an't open (?:\w+ )?UMAD port|stat of IB device)|Fatal error: "
    r"|discover failed|Failed to open \S+ port|Failed to find port"
    r"|(?:\S+: )?(?:line \d+: )?(?:ib|sm|sa|perf)\w+: (?:command )?not found"
)
_HARMLESS = re.compile(
    r"ibwarn: |\S+\.c:\d+; |DR path slid |\w+ BUILD VERSION|WARNING failed to|Warning: Permanently added"
    r"|Last login: |Script (?:started|done) on |Connection to \S+ closed|\[sudo\] password|login as: "
    r"|\S+ password:|=~=~=.* PuTTY log |(?:exit|logout)$|\[\w{3} .*\]\[0x\w+ 0x\w+\] -> "
)
_HOST_FAILED = re.compile(r"(?:pdsh@\S+|clush): (\S+?)(?: \(\d+\))?: (.*)")
_NODE_INFO = "11"


def read(line: str, number: int, hosts: tuple[str, ...]) -> list[Record | Message] | None:
    """What the line shows: a record, a problem, or nothing that matters. None if it is no complaint."""
    line = _TOOL_PATH.sub("", line)
    if silent := _SILENT.match(line):
        route = tuple(int(hop) for hop in silent[1].split(",") if hop)
        return [SilentRoute(route, number)] if silent[2] == _NODE_INFO else []
    if _NO_SM.match(line):
        return [SmSilent(number)]
    if failed := _COUNTER_FAILED.match(line):
        return [SilentLid(int(failed[1]), number)]
    if host := _HOST_FAILED.match(line):
        return [Unreachable(host[1], host[2][:200], number)]
    if _NO_ANSWER.match(line):
        return []  # the rule that needed the answer says so
    if _FATAL.match(line):
        what = msg("a tool failed on {host}", host=hosts[0]) if hosts else msg("a tool failed")
        return [msg("shows that {what}, on line {line}: {said}", what=what, line=number, said=line[:160])]
    return [] if _HARMLESS.match(line) else None
