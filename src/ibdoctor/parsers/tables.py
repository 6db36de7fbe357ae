"""The rows of a forwarding table, which three formats print in their own ways. A fabric has millions."""

import re
from bisect import bisect_left
from functools import cache
from operator import lt

from ibdoctor.domain.message import Message, msg
from ibdoctor.domain.names import Guid, guid_text
from ibdoctor.domain.routing import NO_ROUTE, UNREAD
from ibdoctor.parsers.lines import Lines
from ibdoctor.parsers.route_records import ForwardingTable

SEVERAL_TABLES = msg("has several forwarding tables for one switch (PLFT), which ibdoctor cannot follow")


class _Numbers(dict[str, int]):
    def __missing__(self, text: str) -> int:
        number = NO_ROUTE if text == "UNREACHABLE" else int(text, 16 if "x" in text else 10)
        return self.setdefault(text, number)


_NUMBERS = _Numbers()  # every table has the same few thousand


@cache
def _patterns(row: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    return re.compile(rf"\n[ \t]*{row}"), re.compile(r"\n(?![ \t]*(?:0x|\d+[ \t]+\d))")


class Rows:
    def __init__(self, switch_guid: Guid, lines: Lines) -> None:
        self.switch_guid, self._lines, self.line = switch_guid, lines, lines.number
        self.lids: list[int] = []
        self._ports: list[int] = []
        self._first_row = 0
        self.is_whole = True

    def take(self, row: str) -> str:
        """The rows that come next, by a pattern with groups for the LID and the port. Returns their text."""
        rows, other = _patterns(row)
        lines, numbers, taken = self._lines, _NUMBERS, []
        for text, start in lines.blocks():
            stop = other.search(text, start - 1)
            end = stop.end() if stop and not lines.is_open else start
            found = rows.findall(text, start - 1, end)
            if len(found) != text.count("\n", start, end):
                self.damaged(msg("a row cannot be read"))
            self._first_row = self._first_row or (lines.number + 1 if found else 0)
            self.lids += [numbers[lid] for lid, _ in found]
            self._ports += [numbers[port] for _, port in found]
            taken.append(text[start:end])
            lines.skip_to(end)
            if end < len(text):
                break
        return "".join(taken)

    def add(self, lid: str, port: str) -> None:
        self.lids.append(_NUMBERS[lid])
        self._ports.append(_NUMBERS[port])

    def damaged(self, why: Message) -> None:
        if self.is_whole:
            self._lines.damaged(
                msg(
                    "has a damaged table for switch {guid}, from line {line}: {why}",
                    guid=guid_text(self.switch_guid),
                    line=self.line,
                    why=why,
                )
            )
        self.is_whole = False

    def check_order(self) -> None:
        """Keeps only the rows from before the trouble."""
        lids = self.lids
        if not all(map(lt, lids, lids[1:])):
            place = next(n for n in range(len(lids)) if lids[n] >= lids[n + 1])
            self.damaged(msg("LID {lid:#06x} is repeated or out of order", lid=lids[place + 1]))
            del lids[bisect_left(lids, min(lids[place + 1 :]), hi=place + 1) :]

    def table(self, span: range = range(0)) -> ForwardingTable:
        """A LID of the span that has no row has no route, if the table is whole."""
        self.check_order()
        lids, ports = self.lids, self._ports
        if max(ports, default=0) > NO_ROUTE:
            self.damaged(msg("a row cannot be read"))
            lids = []
        exits = bytearray([UNREAD]) * max(span.stop, lids[-1] + 1 if lids else 0)
        if self.is_whole:
            exits[span.start : span.stop] = bytes([NO_ROUTE]) * len(span)
        for lid, port in zip(lids, ports, strict=False):
            exits[lid] = port
        listed = range(lids[0], lids[-1] + 1) if lids and lids[-1] - lids[0] == len(lids) - 1 else None
        return ForwardingTable(
            self.switch_guid, self.line, bytes(exits), self._first_row or self.line, listed, self.is_whole
        )
