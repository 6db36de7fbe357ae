"""What a format declares, and what comes of reading one."""

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from types import MappingProxyType
from typing import Any, NamedTuple, TypeVar

from ibdoctor.domain.message import Text
from ibdoctor.parsers.lines import Lines
from ibdoctor.parsers.records import Record

R = TypeVar("R", bound=Record)


class Json(NamedTuple):
    """How to tell and read a format's JSON form."""

    mark: str  # text that shows a document to be this format's even if it is cut off
    is_own: Callable[[dict[str, Any]], bool]
    parse: Callable[[dict[str, Any], Lines], Iterable[Record]]


class Format(NamedTuple):
    name: str
    signature: str | None = None  # a line that can begin it
    parse: Callable[[Lines], Iterable[Record]] = lambda lines: ()
    # For each kind of record: where dumps of one time disagree, the higher number wins. The default is 0.
    authority: Mapping[type, int] = MappingProxyType({})
    json: Json | None = None
    from_ibdiagnet: bool = False
    empty_is_an_answer: bool = True  # as "no errors" is; a metrics page with no known series is not


class Dump(NamedTuple):
    """The output of one command: where it comes from, and its records in a batch for each kind."""

    format: Format
    file: str
    line: int
    batches: Mapping[type, tuple[Any, ...]] = MappingProxyType({})
    time: datetime | None = None
    hosts: tuple[str, ...] = ()  # from a pdsh prefix or a clush header
    prompt_host: str | None = None
    from_ibdiagnet: bool = False
    is_damaged: bool = False  # so what it leaves out may still exist
    problems: tuple[Text, ...] = ()  # each follows the file's name, and makes the run incomplete
    unread: int = 0
    first_unread: tuple[int, str] | None = None
    stale: bool = False

    def batch(self, kind: type[R]) -> tuple[R, ...]:
        return self.batches.get(kind, ())
