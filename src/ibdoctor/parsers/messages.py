"""What the tools print on standard error, wherever it turns up.

ibpanic: [1400] main: stat of IB device 'mlx5_8' failed: No such file or directory
sminfo: iberror: failed: query
src/query_smp.c:195; umad (DR path slid 0; dlid 0; 0,1,31 Attr 0x11:0) bad status 110; Connection timed out
"""

import re

from ibdoctor.parsers.records import Dump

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


def read(line: str, number: int, dump: Dump) -> bool:
    line = _TOOL_PATH.sub("", line)
    if silent := _SILENT.match(line):
        if silent[2] == _NODE_INFO:
            dump.silent_routes.append((tuple(int(hop) for hop in silent[1].split(",") if hop), number))
    elif _NO_SM.match(line):
        dump.sm_silent = dump.sm_silent or number
    elif failed := _COUNTER_FAILED.match(line):
        dump.failed_lids.add(int(failed[1]))
    elif host := _HOST_FAILED.match(line):
        dump.unreachable.setdefault(host[1], (host[2][:200], number))
    elif _NO_ANSWER.match(line):
        pass  # the rule that needed the answer says so
    elif _FATAL.match(line):
        place = f" on {dump.hosts[0]}" if dump.hosts else ""
        dump.damaged(f"shows that a tool failed{place}, on line {number}: {line[:160]}")
    elif not _HARMLESS.match(line):
        return False
    return True
