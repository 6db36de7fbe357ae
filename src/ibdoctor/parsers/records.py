"""What parsers produce: statements of one dump, not yet joined to any other."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum
from typing import Any, NamedTuple

from ibdoctor.hardware.devices import Kind
from ibdoctor.hardware.rates import Phys, Rate, Speed, State


@dataclass(slots=True)
class Address:
    """As much of a port's identity as a line gives. No format gives all of it."""

    number: int | None = None
    node_guid: int | None = None
    port_guid: int | None = None
    lid: int | None = None
    description: str | None = None
    kind: Kind | None = None
    label: str | None = None
    device: str | None = None  # the host's name for the adapter
    host: str | None = None


@dataclass(slots=True)
class NodeRecord:
    at: Address
    line: int
    device_id: int | None = None
    system_guid: int | None = None
    port_count: int | None = None
    firmware: str | None = None
    psid: str | None = None


class Ability(NamedTuple):
    """The speeds and widths that a port enables."""

    speeds: frozenset[Speed]
    lanes: frozenset[int]


class Hint(NamedTuple):
    """iblinkinfo's 'Could be'. Both are None where it printed empty brackets."""

    lanes: int | None
    speed: Speed | None


@dataclass(slots=True)
class PortRecord:
    at: Address
    line: int
    state: State | None = None
    phys: Phys | None = None
    rate: Rate | None = None
    peer: Address | None = None
    peer_silent: bool = False
    hint: Hint | None = None
    enabled: Ability | None = None
    fec: int | None = None


@dataclass(slots=True)
class HostPortRecord:
    """A port as its own host sees it."""

    node: NodeRecord
    line: int
    state: State | None = None
    phys: Phys | None = None
    rate: Rate | None = None
    gbps: float | None = None
    ethernet: bool | None = None


@dataclass(slots=True)
class CounterRecord:
    at: Address
    line: int
    values: dict[str, int]
    # Set where the values are growth over this long, not totals.
    seconds: float | None = None
    time: datetime | None = None
    users: tuple[str, ...] = ()  # pods and jobs


@dataclass(slots=True)
class Sweep:
    """A read of every port's counters that lists only those above zero."""

    ports: int
    hidden: frozenset[str] = frozenset()  # by a threshold or suppression: absent is not zero
    failures: int = 0
    seconds: float | None = None  # set if the dump also has every port's growth over this long


@dataclass(slots=True)
class BerRecord:
    """None is 'not measured'; 0.0 is 'no errors'."""

    at: Address
    line: int
    raw: float | None
    effective: float | None
    symbol: float | None
    rate: Rate | None = None
    fec: int | None = None


class Reading(NamedTuple):
    what: str
    value: float
    unit: str
    low: float | None = None
    high: float | None = None


@dataclass(slots=True)
class CableRecord:
    at: Address
    line: int
    vendor: str | None = None
    part: str | None = None
    serial: str | None = None
    length: str | None = None
    copper: bool | None = None
    temperature: Reading | None = None
    power: list[Reading] = field(default_factory=list)
    alarms: list[str] = field(default_factory=list)
    diagnosis: str | None = None  # the port firmware's own, through mlxlink


@dataclass(slots=True)
class SensorRecord:
    node_guid: int
    line: int
    part: str  # "temperature", "fan" or "power supply"
    name: str
    reading: Reading | None = None
    problem: str | None = None


@dataclass(slots=True)
class SmRecord:
    port_guid: int
    line: int
    state: str  # "master", "standby", "discovering" or "inactive"
    priority: int | None = None
    lid: int | None = None


@dataclass(slots=True)
class EventRecord:
    """A warning or error of ibdiagnet's own."""

    name: str
    line: int
    is_error: bool
    text: str
    at: Address | None = None
    check: str = ""


class Change(Enum):
    TRAP = "trap"  # a switch saw some link change
    REPORTED = "reported"  # the same trap again, with the GUID
    REMOVED = "removed"
    DISCOVERED = "discovered"
    PORT_DOWN = "port down"
    PORT_UP = "port up"


class LogTime(NamedTuple):
    """opensm.log has no year; `year` counts the New Years since the file's first line."""

    year: int
    month: int
    day: int
    second: int


@dataclass(slots=True)
class ChangeRecord:
    change: Change
    time: LogTime
    microsecond: int
    line: int
    at: Address


@dataclass(slots=True)
class LogErrorRecord:
    """Every line of one cause and place, counted."""

    cause: str
    text: str
    line: int
    first: LogTime
    last: LogTime
    at: Address | None = None
    route: tuple[int, ...] = ()
    count: int = 1


@dataclass(slots=True)
class SmLog:
    last: LogTime
    changes: list[ChangeRecord]
    errors: list[LogErrorRecord]
    port_guid: int | None
    last_state: str | None
    last_engine: str | None
    last_sweep: LogTime | None


@dataclass(slots=True)
class PcieRecord:
    at: Address
    line: int
    slot: str | None = None
    is_gpu: bool = False
    speed: float | None = None  # GT/s
    max_speed: float | None = None
    lanes: int | None = None
    max_lanes: int | None = None
    product: str = ""


@dataclass(slots=True)
class GpuRecord:
    host: str | None
    gpu: str
    line: int
    metric: str
    value: float
    time: datetime | None = None
    model: str = ""
    users: tuple[str, ...] = ()


@dataclass(slots=True)
class DriverRecord:
    host: str | None
    line: int
    version: str


@dataclass
class Dump:
    """The output of one command."""

    format: str
    file: str
    line: int
    time: datetime | None = None
    command: str = ""
    hosts: tuple[str, ...] = ()  # from a pdsh prefix or a clush header
    prompt_host: str | None = None
    from_ibdiagnet: bool = False

    nodes: list[NodeRecord] = field(default_factory=list)
    ports: list[PortRecord] = field(default_factory=list)
    lists_every_link: bool = False
    origin: Address | None = None  # where directed routes start
    silent_routes: list[tuple[tuple[int, ...], int]] = field(default_factory=list)

    counters: list[CounterRecord] = field(default_factory=list)
    sweep: Sweep | None = None
    failed_lids: set[int] = field(default_factory=set)
    ber: list[BerRecord] = field(default_factory=list)
    cables: list[CableRecord] = field(default_factory=list)
    sensors: list[SensorRecord] = field(default_factory=list)
    events: list[EventRecord] = field(default_factory=list)

    sms: list[SmRecord] = field(default_factory=list)
    lists_every_sm: bool = False
    sm_silent: int | None = None  # the line on which a query to the subnet manager failed
    log: SmLog | None = None

    host_ports: list[HostPortRecord] = field(default_factory=list)
    pcie: list[PcieRecord] = field(default_factory=list)
    gpus: list[GpuRecord] = field(default_factory=list)
    drivers: list[DriverRecord] = field(default_factory=list)
    jobs: dict[str, str] = field(default_factory=dict)  # by pod
    unreachable: dict[str, tuple[str, int]] = field(default_factory=dict)  # host: why, and the line

    manifest: dict[str, Any] | None = None

    problems: list[str] = field(default_factory=list)  # each makes the run incomplete
    unread: int = 0
    first_unread: tuple[int, str] | None = None
    stale: bool = False

    def damaged(self, problem: str) -> None:
        self.lists_every_link = False
        if len(self.problems) < 3 and problem not in self.problems:
            self.problems.append(problem)
