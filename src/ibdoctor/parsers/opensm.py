"""opensm.log, upstream's and NVIDIA's.

    Dec 25 10:53:23 541449 [631C6C0] 0x01 -> log_trap_info: Received Generic Notice type:1 num:128 (Link ...
    Dec 25 10:53:23 582521 [3FA36C0] 0x02 -> drop_mgr_remove_port: Removed port with GUID:0x100003 ...
    Dec 25 10:53:23 584322 [3FA36C0] 0x02 -> SUBNET UP

Logs run to gigabytes of the same few messages, so each distinct message is understood once, errors
are counted and not kept, and only the latest link changes are held.
"""

import re
from collections import deque
from collections.abc import Callable
from functools import partial

from ibdoctor.parsers import values
from ibdoctor.parsers.lines import Lines
from ibdoctor.parsers.opensm_messages import Meaning, understand
from ibdoctor.parsers.records import Address, Change, ChangeRecord, Dump, LogErrorRecord, LogTime, SmLog

_STAMP = rf"({'|'.join(values.MONTHS)}) ([ \d]?\d) (\d\d):(\d\d):(\d\d)"
SIGNATURE = rf"{_STAMP} \d{{6}} \[[0-9A-Fa-f]+\] (?:0x\w\w )?-> "

MAX_CHANGES = 200_000
MAX_CAUSES = 20_000

_TIME = re.compile(_STAMP)
_SECONDS = {f"{second:02} ": second for second in range(60)}
_INDENTS = ("\t", " " * 8)
_Handler = Callable[[str], None]


def parse(lines: Lines, dump: Dump) -> None:
    log = _Log(lines)
    handlers: dict[str, _Handler | None] = {}
    stamp = "\n"  # the last entry's second; no line holds this one
    for lines.number, line in lines.numbered():  # noqa: B020
        prefix, arrow, message = line.partition(" -> ")
        if not arrow or stamp not in prefix:
            if not arrow or not log.set_time(prefix):
                # Entries run on over several lines, most of them indented.
                if not line.startswith(_INDENTS) and _ends_log(line, lines, dump):
                    break
                continue
            stamp = prefix[:15]
        if "TID" in message:
            message = message.partition("TID")[0]
        try:
            handler = handlers[message]
        except KeyError:
            if len(handlers) > 100_000:
                handlers.clear()
            handler = log.handler(understand(message[:400]))
            if len(message) <= 400:
                handlers[message] = handler
        if handler:
            handler(prefix)
    dump.log = log.finish()


def _ends_log(line: str, lines: Lines, dump: Dump) -> bool:
    continues = re.match(
        r"\s*(?:\*|Method 0x|Class 0x|Node 0x|Path = |AR Manager|OpenSM |E\w+ing |Error from |Perhaps )", line
    )
    return not continues and lines.ends_dump(line, dump)


class _Log:
    def __init__(self, lines: Lines) -> None:
        self._lines = lines
        self._time = self._minute = LogTime(0, 0, 0, 0)
        self._minute_text = ""
        self._changes: deque[tuple[Change, LogTime, str, int, Address]] = deque(maxlen=MAX_CHANGES)
        self._errors: dict[tuple[object, ...], LogErrorRecord] = {}
        self._facts: dict[str, tuple[str, LogTime]] = {}
        self._awaiting_route = False

    def set_time(self, prefix: str) -> bool:
        if prefix[:13] == self._minute_text and (second := _SECONDS.get(prefix[13:16])) is not None:
            year, month, day, minute = self._minute
            self._time = LogTime(year, month, day, minute + second)
            return True
        found = _TIME.match(prefix)
        if found:
            month = values.MONTHS[found[1]]
            year = self._time.year + (month < self._time.month - 1)
            self._minute = LogTime(year, month, int(found[2]), int(found[3]) * 3600 + int(found[4]) * 60)
            self._minute_text = prefix[:13]
            self._time = self._minute._replace(second=self._minute.second + int(found[5]))
        return bool(found)

    def handler(self, meaning: Meaning | None) -> _Handler | None:
        if meaning is None:
            return None
        if meaning.change and meaning.at:
            return partial(self._change, meaning.change, meaning.at)
        if meaning.fact:
            return partial(self._fact, meaning.fact, meaning.text)
        # A directed-route time-out names its path in the next entry, and is counted there.
        return self._await_route if meaning.cause == "route follows" else self._counter(meaning)

    def _change(self, change: Change, at: Address, prefix: str) -> None:
        self._changes.append((change, self._time, prefix, self._lines.number, at))

    def _fact(self, fact: str, text: str, prefix: str) -> None:
        self._facts[fact] = text, self._time

    def _await_route(self, prefix: str) -> None:
        self._awaiting_route = True

    def _counter(self, meaning: Meaning) -> _Handler:
        lines, has_route = self._lines, bool(meaning.route)
        record: LogErrorRecord | None = None

        def count(prefix: str) -> None:
            nonlocal record
            if self._awaiting_route or not has_route:
                self._awaiting_route = False
                record = record or self._error(meaning)
                record.count += 1
                record.last, record.line = self._time, lines.number

        return count

    def _error(self, meaning: Meaning) -> LogErrorRecord:
        at = meaning.at
        key: tuple[object, ...] = meaning.cause, (at.port_guid, at.lid, at.number) if at else meaning.route
        if len(self._errors) >= MAX_CAUSES and key not in self._errors:
            key, meaning = (meaning.cause,), Meaning(meaning.text, meaning.cause)
        new = LogErrorRecord(
            meaning.cause, meaning.text, 0, self._time, self._time, meaning.at, meaning.route, 0
        )
        return self._errors.setdefault(key, new)

    def finish(self) -> SmLog:
        changes = [
            ChangeRecord(change, time, values.integer(prefix.split()[3]) or 0, line, at)
            for change, time, prefix, line, at in self._changes
            if len(prefix.split()) > 3
        ]
        text = {fact: value for fact, (value, _) in self._facts.items()}
        swept = self._facts["sweep"][1] if "sweep" in self._facts else None
        errors = list(self._errors.values())
        return SmLog(
            self._time,
            changes,
            errors,
            values.guid(text.get("port")),
            text.get("state"),
            text.get("engine"),
            swept,
        )
