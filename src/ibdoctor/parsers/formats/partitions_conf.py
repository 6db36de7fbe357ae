"""OpenSM's partitions.conf, read as OpenSM reads it: a line at a time, and any start of a word will do.

Default=0x7fff, ipoib : ALL=limited, SELF=full ;
compute=0x0010, defmember=full : 0x0002c90300000061,
    0x0002c90300000071=limited ;
"""

import re
from collections.abc import Iterator

from ibdoctor.domain.message import Message, msg
from ibdoctor.domain.routing import DEFAULT_KEY
from ibdoctor.parsers import values
from ibdoctor.parsers.format import Format
from ibdoctor.parsers.lines import CUT_IN_LAST_LINE, Lines
from ibdoctor.parsers.records import Record
from ibdoctor.parsers.route_records import Everyone, Member, Partition, PartitionFile

_MEMBERS = r"(?:ALL|SELF|0x[0-9a-fA-F]{8}|mgid=)"
_SIGNATURE = (
    r"\s*(?:Default|[\w.-]{0,64}\s*=\s*(?:0x[0-9a-fA-F]{1,4}|\d{1,5}))\s*"
    rf"(?::\s*(?:{_MEMBERS}|;|#|$)|,\s*(?:ipoib|indx0|(?:def\w*|rate|mtu|sl|scope)\s*=)|\s{_MEMBERS})"
)

_FLAGS = ("ipoib", "indx0", "defmember", "rate", "mtu", "sl", "scope", "Q_Key", "TClass", "FlowLabel")
_GROUPS = {"ALL": Everyone.ADAPTERS, "ALL_CAS": Everyone.ADAPTERS, "SELF": Everyone.MANAGER}
_NO_ADAPTERS = ("ALL_SWITCHES", "ALL_ROUTERS", "ALL_VCAS")


class _Discarded(Exception):
    def __init__(self, why: Message) -> None:
        self.why = why


def parse(lines: Lines) -> Iterator[Record]:
    file = _File()
    for line in lines.take(2**24):
        if lines.starts_other(line[:200]):
            lines.put_back()
            break
        text = line.partition("#")[0].strip()
        if lines.may_be_cut and text and not text.endswith(";"):
            lines.damaged(CUT_IN_LAST_LINE)
            return
        if line.lstrip().startswith("#"):
            lines.ignore()
        if file.mistake or re.fullmatch(r"```\w*", text):
            continue
        if text and not re.search("[=;]|0x|ALL|SELF", text) and not text.endswith(":"):
            lines.ignore()
            lines.damaged(
                msg(
                    "has text that is no entry on line {line}: if partitions.conf itself has it, OpenSM "
                    "discards "
                    "the file",
                    line=lines.number,
                )
            )
        else:
            file.read(text, lines.number)
    if file.members is not None and file.last_text.endswith((",", ":")) and not file.mistake:
        lines.damaged(msg("is cut off in the block on line {line}", line=file.partitions[-1][0].line))
        return
    partitions = [own._replace(members=tuple(members)) for own, members in file.partitions]
    yield PartitionFile(partitions, file.mistake)


class _File:
    def __init__(self) -> None:
        self.partitions: list[tuple[Partition, list[Member]]] = []
        self.members: list[Member] | None = None  # of the entry that has not met its `;` yet
        self.mistake: tuple[int, Message] | None = None
        self.last_text = ""
        self._is_full = False

    def read(self, text: str, line: int) -> None:
        self.last_text = text or self.last_text
        *closed, rest = (part.strip() for part in text.split(";"))
        try:
            for part in closed:
                if not part:
                    raise _Discarded(msg("a `;` has nothing before it on its line"))
                self._read_part(part, line)
                self.members = None
            if rest:
                self._read_part(rest, line)
        except _Discarded as error:
            self.mistake = line, error.why

    def _read_part(self, text: str, line: int) -> None:
        if self.members is None:
            heading, colon, text = text.partition(":")
            if not colon:
                raise _Discarded(msg("an entry has no `:` on its first line"))
            self.members = []
            self.partitions.append((self._heading(heading, line), self.members))
        for name, value in map(_setting, text.split(",")):
            if name == "mgid":  # the rest of the line is about the multicast group
                break
            who = next((own for word, own in _GROUPS.items() if word.startswith(name)), None)
            if name and (who or not any(word.startswith(name) for word in _NO_ADAPTERS)):
                is_full = _means_full(value) if value else self._is_full
                self.members.append(Member(who or _guid(name, text), is_full, line))

    def _heading(self, text: str, line: int) -> Partition:
        (name, number), *flags = map(_setting, text.split(","))
        name, number = ("", name) if not number and name[:1].isdigit() else (name, number)
        if number and values.integer(number.lower()) is None:
            raise _Discarded(msg('"{text}" is no P_Key', text=number[:40]))
        key = (values.integer(number.lower()) or 0) & DEFAULT_KEY or (name == "Default") * DEFAULT_KEY
        ignored, self._is_full = [], False
        for flag, value in flags:
            if flag and "defmember".startswith(flag) and (_means_full(value) or "limited".startswith(value)):
                self._is_full = _means_full(value)
            elif "defmember".startswith(flag or "?") or not any(own.startswith(flag) for own in _FLAGS):
                ignored.append(f"{flag}={value}".strip("=")[:40])
        return Partition(name, key or None, line, (), tuple(ignored))


def _setting(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    return name.strip(), value.strip()


def _means_full(value: str) -> bool:
    return bool(value) and ("full".startswith(value) or "both".startswith(value))


def _guid(word: str, text: str) -> int:
    if guid := re.fullmatch(r"0[xX][0-9a-fA-F]+|\d+", word) and values.integer(word.lower()):
        return guid
    if ":" in text:
        raise _Discarded(msg("the entry before it has no closing `;`"))
    raise _Discarded(msg('"{text}" is no port GUID', text=word[:60]))


FORMAT = Format("partitions.conf", _SIGNATURE, parse)
