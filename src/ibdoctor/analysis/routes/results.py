"""What is found in the routes. This module is light, so that rules can import it without NumPy."""

from enum import Enum
from typing import NamedTuple

from ibdoctor.model.devices import Node, Port


class Fate(str, Enum):
    """Of a route. The values go into finding ids, and into the JSON of a path."""

    ARRIVES = "arrives"
    UNKNOWN = "unknown"  # it meets a row that was not read
    NO_ENTRY = "no entry"
    DEAD_PORT = "dead port"  # which is empty, not Active, the switch's own, or another adapter's
    LOOP = "loop"


class Way(NamedTuple):
    ports: list[Port]  # that it leaves by, the adapter's first
    fate: Fate


class Traffic(NamedTuple):
    """Among some adapters."""

    trunks: frozenset[Port]  # between switches, that it leaves by
    stops: frozenset[Node]  # the switches whose tables cut some of it
    is_exact: bool  # else the trunks are those that it may use


class Break(NamedTuple):
    fate: Fate
    switches: list[Node]  # whose tables are wrong; the one that cuts the most comes first
    ports: list[Port]  # that those tables name
    lid: int  # one that the first switch has wrong
    sources: list[Port]
    targets: list[Port]
    pairs: int  # of adapter ports, one way
    cycle: tuple[Node, ...] = ()


class Reach(NamedTuple):
    pairs: int
    untraced: int  # their route meets a row that was not read
    breaks: list[Break]


class CreditLoop(NamedTuple):
    ports: list[Port]  # each waits for room in the next
    closing: Port | None  # a cable that the design has no place for
    routes: list[tuple[int, int]]  # for each wait, the source and target LID of a route that causes it


class Share(NamedTuple):
    """Of line rate."""

    delivered: float
    allowed: float

    @property
    def ratio(self) -> float:
        return self.delivered / self.allowed if self.allowed else 1


class HotLink(NamedTuple):
    port: Port
    load: float  # as a multiple of its rate
    lids: int  # that the table sends there
    fair_lids: float


class Lopsided(NamedTuple):
    switch: Node
    share: Share  # of the traffic that it sends on
    links: list[HotLink]


class Balance(NamedTuple):
    share: Share
    links: list[HotLink]  # those with far more load than the cables call for, the hottest first
    lopsided: list[Lopsided]
