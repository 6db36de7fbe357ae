"""Splits one text into the dumps in it: several commands, several hosts, and the shell's chatter between."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from ibdoctor.errors import IbdoctorError
from ibdoctor.parsers import values
from ibdoctor.parsers.formats import PARSERS, recognise
from ibdoctor.parsers.lines import LONGEST, Lines
from ibdoctor.parsers.records import Dump

MAX_HOSTS = 50_000

_PROMPT = re.compile(
    r"(?:\(\S+\) )?(?:\[[\w.-]+@(?P<a>[\w.-]+)[ :][^\]]*\] ?[#$%]|[\w.-]+@(?P<b>[\w.-]+):[^#$%]*[#$%]"
    r"|(?P<c>[\w.-]+):[~/]\S* ?[#$>]|PS [A-Z/][^>]*>|(?:ba)?sh-[\d.]+[#$]|[$%]"
    r"|#(?= (?:sudo )?(?:ib(?!doctor)[a-z_]+|perfquery|m(?:lx|st)link|vendstat|sminfo|saquery)\b))(?: "
    r"+(?P<command>.*)|$)"
)
_DATE = re.compile(
    r"[A-Z][a-z]{2},? [\w ]{5,12} \d\d?:\d\d:\d\d(?: [AP]M)? [-+\w]{3,6}(?: \d{4})?\s*$"
    r"|\d{4}-\d\d-\d\d[T ]\d\d:\d\d:[\d.]+(?:Z|[-+][\d:]+)?\s*$"
)
_HOST_PREFIX = re.compile(r"(\w[\w.,\[\]-]{0,200}): ?(.*)")  # with clush -bL, a set of hosts
_DASHES = re.compile(r"-{15,16}\s*$")  # clush -b and dshbak
_HOST_SET = re.compile(r"([\w.,\[\]-]+)(?: \(\d+\))?\s*$")
_SAMPLE = re.compile(r"# ibdoctor host (\S+) at (\S+)(?: failed: (.*))?")
_IBDIAGNET_HEADER = "# This database file was automatically generated"
_IBDIAGNET_HEADER_LINES = 200


@dataclass
class _Context:
    """What the lines between dumps say about the next one."""

    hosts: tuple[str, ...] = ()
    prompt_host: str | None = None
    command: str = ""
    time: datetime | None = None
    ibdiagnet_header: int | None = None
    awaits_footer: bool = False


def split(numbered: Iterator[tuple[int, str]], file: str, hosts: tuple[str, ...] = ()) -> list[Dump]:
    lines = Lines(numbered, _starts_other if not hosts else _starts_other_on_host)
    context = _Context(hosts)
    loose = Dump("messages", file, 1, hosts=hosts)
    dumps: list[Dump] = []
    for line in _until_given_up(lines):
        head = line[:LONGEST]
        if name := recognise(head):
            lines.hold(line)
            dumps.append(_parse(name, lines, file, context))
        elif not hosts and _has_host_prefix(head):
            lines.hold(line)
            dumps += _split_by_host(lines, file)
        elif not _read_context(head, lines, context, loose):
            lines.pass_over(head.strip(), loose)
            if (
                not dumps
                and lines.number - (context.ibdiagnet_header or lines.number) > _IBDIAGNET_HEADER_LINES
            ):
                break  # one of ibdiagnet's large files that repeat db_csv
    if context.ibdiagnet_header and not dumps:
        return [Dump("ibdiagnet2.other", file, 1, context.time, from_ibdiagnet=True)]
    if context.awaits_footer and not dumps[-1].problems:
        dumps[-1].damaged('is cut off: it has no "File closed at" line')
    return _with_loose_lines([dump for dump in dumps if dump.format != "json" or dump.problems], loose, lines)


def _until_given_up(lines: Lines) -> Iterator[str]:
    # A parser may hand a line back, so each line needs a fresh look at the cursor.
    while not lines.gave_up and (line := next(iter(lines), None)) is not None:
        yield line


def _parse(name: str, lines: Lines, file: str, context: _Context) -> Dump:
    dump = Dump(name, file, lines.number, context.time, context.command, context.hosts, context.prompt_host)
    dump.from_ibdiagnet = context.ibdiagnet_header is not None
    PARSERS[name](lines, dump)
    if lines.number == dump.line and (stuck := next(iter(lines), None)) is not None:
        if lines.number == dump.line:  # the parser refused its own first line
            lines.count_unread(stuck, dump)
        else:
            lines.hold(stuck)
    return dump


def _starts_other_on_host(line: str, dump: Dump) -> bool:
    return bool(
        recognise(line) not in (None, dump.format)
        or _PROMPT.match(line)
        or _DATE.match(line)
        or (_DASHES.match(line) and dump.format != "mlxlink")
        or line.startswith(("# ibdoctor ", "# File closed at", _IBDIAGNET_HEADER))
    )


def _starts_other(line: str, dump: Dump) -> bool:
    return _starts_other_on_host(line, dump) or _has_host_prefix(line)


def _has_host_prefix(line: str) -> bool:
    found = _HOST_PREFIX.match(line)
    return bool(found and (recognise(found[2]) or found[2].startswith((_IBDIAGNET_HEADER, "ibpanic: "))))


def _read_context(line: str, lines: Lines, context: _Context, loose: Dump) -> bool:
    if prompt := _PROMPT.match(line):
        context.command, context.hosts = prompt["command"] or "", loose.hosts
        remote = re.match(r"(?:sudo )?ssh (?:\S+@)?(\w[\w.-]*) ", context.command)
        context.prompt_host = remote[1] if remote else prompt["a"] or prompt["b"] or prompt["c"]
    elif _DATE.match(line):
        context.time = values.timestamp(line)
    elif sample := _SAMPLE.match(line):
        context.hosts, context.time = (sample[1],), values.timestamp(sample[2])
        if sample[3]:
            loose.unreachable[sample[1]] = sample[3], lines.number
    elif line.startswith("# ibdoctor command "):
        context.command = line.removeprefix("# ibdoctor command ")
    elif line.startswith(_IBDIAGNET_HEADER):
        context.ibdiagnet_header = lines.number
    elif line.startswith(("# Running timestamp", "# Timestamp")):
        context.time = values.timestamp(line)
    elif line.startswith(("# File created at", "# File closed at")):
        context.awaits_footer = "created" in line and context.ibdiagnet_header is not None
    elif _DASHES.match(line):
        following = next(iter(lines), "")
        if not recognise(following[:LONGEST]) and (names := _HOST_SET.match(following)):
            context.hosts = expand_hosts(names[1])
            following = next(iter(lines), "")
        if not _DASHES.match(following):
            lines.hold(following)
    else:
        return False
    return True


def expand_hosts(text: str) -> tuple[str, ...]:
    from ClusterShell.NodeSet import RESOLVER_NOGROUP, NodeSet, NodeSetException

    size = 1
    for first, last in re.findall(r"(\d{1,18})-(\d{1,18})(?=[\d,/-]*\])", text[:LONGEST]):
        size = max(size, int(last) - int(first))
    try:
        hosts = NodeSet(text, resolver=RESOLVER_NOGROUP) if size <= MAX_HOSTS else None
    except (NodeSetException, ValueError):
        return (text,)
    if hosts is None or len(hosts) > MAX_HOSTS:
        raise IbdoctorError(f"{text[:60]} names more than the limit of {MAX_HOSTS:,} hosts")
    return tuple(hosts)


def _split_by_host(lines: Lines, file: str) -> list[Dump]:
    """pdsh and clush interleave hosts. A prefix counts as a host once it has begun a known format."""
    by_host: dict[str, list[tuple[int, str]]] = defaultdict(list)
    rest = []
    for line in lines:
        found = _HOST_PREFIX.match(line)
        if found and (found[1] in by_host or _has_host_prefix(line[:LONGEST])):
            by_host[found[1]].append((lines.number, found[2]))
        elif not (found and found[2].strip() in ("", "#")):
            rest.append((lines.number, line))
    dumps = [dump for host, own in by_host.items() for dump in split(iter(own), file, expand_hosts(host))]
    others = split(iter(rest), file)
    if not others:  # nothing but stray lines, which still must be counted
        stray = [
            (number, line) for number, line in rest if line.strip() and not _PROMPT.match(line[:LONGEST])
        ]
        if stray and dumps:
            dumps[0].unread += len(stray)
            dumps[0].first_unread = dumps[0].first_unread or (stray[0][0], stray[0][1][:100])
    return dumps + others


def _with_loose_lines(dumps: list[Dump], loose: Dump, lines: Lines) -> list[Dump]:
    if not dumps:
        said = loose.problems and not lines.gave_up
        if said or loose.silent_routes or loose.sm_silent or loose.unreachable or loose.failed_lids:
            return [loose]
        return []
    first = dumps[0]
    first.unread += loose.unread
    first.first_unread = min(filter(None, [first.first_unread, loose.first_unread]), default=None)
    first.problems += loose.problems
    first.silent_routes += loose.silent_routes
    first.failed_lids |= loose.failed_lids
    first.unreachable |= loose.unreachable
    first.sm_silent = first.sm_silent or loose.sm_silent
    return dumps
