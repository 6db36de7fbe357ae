"""What the logs and the capture show to be wrong, and so could have broken a job's transfers."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from ibdoctor.analysis.case import Case
from ibdoctor.analysis.flaps.drops import find_drops
from ibdoctor.analysis.kernel import complaints
from ibdoctor.analysis.link_errors import FEWEST_EVENTS
from ibdoctor.analysis.rates import Expectations
from ibdoctor.domain.clock import seconds_between
from ibdoctor.domain.counters import DOWNED, PHYSICAL
from ibdoctor.domain.message import Message, msg
from ibdoctor.domain.transfers import FLUSHED, RECEIVER_NOT_READY, RETRIES_EXCEEDED
from ibdoctor.domain.xids import UNKNOWN_XID, XIDS, XidCause
from ibdoctor.model.devices import Host, Node, Port, Where
from ibdoctor.model.logs import Logged, Logs
from ibdoctor.parsers.log_events import NO_YEAR, Sign

# Retries can take minutes to run out, and hosts' clocks differ.
_SECONDS_BEFORE, _SECONDS_AFTER = 900, 300
_WIDEST_ZONE = 14 * 3600
COMPLAINTS = (
    Sign.FAILED,
    Sign.PEER_CLOSED,
    Sign.GAVE_UP,
    Sign.NO_ANSWER,
    Sign.PORT_DOWN,
    Sign.ADAPTER_FATAL,
)
_MANY_PORTS = 3  # that drop in one job. Cables seldom fail together, so they share a cause


class Cause(Enum):
    # A log or the capture shows these.
    PORT_DROP = auto()
    MANY_DROPS = auto()  # of several hosts' ports, on one switch if `switch` is set
    BAD_ADAPTER = auto()
    BAD_LINK = auto()
    DEATH = auto()  # a process or a host ended, for a reason that is not the fabric
    SOFTWARE = auto()  # a memory or protocol error
    NOT_READY = auto()
    NO_CONNECTION = auto()  # over TCP, so the job never came to its transfers
    # These are only what the failed transfers have in common.
    HOST = auto()
    TRUNK = auto()
    SWITCH = auto()
    RAIL = auto()
    PAIR = auto()
    UNCLEAR = auto()
    ENDED = auto()  # no transfer failed, and a host closed its connections


@dataclass(eq=False)
class Suspect:
    cause: Cause
    hosts: list[Host] = field(default_factory=list)
    ports: list[Port] = field(default_factory=list)  # an adapter's, or a trunk's first end
    switch: Node | None = None
    signs: list[Logged] = field(default_factory=list)  # the log lines that show it
    seen: tuple[Message, Sequence[Where]] | None = None  # what the capture shows
    is_strong: bool = True  # else what shows it may be much older than the job
    was_rerouted: bool = False  # it is a trunk that dropped
    is_a_guess: bool = False  # which of the host's adapters it is
    failures: list[Logged] = field(default_factory=list)  # those that it explains
    followers: list[Logged] = field(default_factory=list)  # errors of ranks whose peer was one of its victims


def from_the_job(case: Case, failures: Sequence[Logged]) -> list[Suspect]:
    """What the job's own log shows. Each is a fault, even if no transfer failed."""
    logs = case.fabric.logs
    errors = logs.of_job(Sign.FAILED)
    software = [
        error for error in errors if error.event.code not in (FLUSHED, RETRIES_EXCEEDED, RECEIVER_NOT_READY)
    ]
    by_cause = [
        (Cause.SOFTWARE, software + logs.of_job(Sign.LOCKED_MEMORY, Sign.NOT_REGISTERED)),
        (Cause.NOT_READY, [error for error in errors if error.event.code == RECEIVER_NOT_READY]),
        *(
            (Cause.DEATH, logs.of_job(sign))
            for sign in (Sign.GPU_FAILED, Sign.HOST_FAILED, Sign.OUT_OF_MEMORY)
        ),
    ]
    # A program can catch this one, as it does to find its batch size.
    if failures or logs.of_job(Sign.PEER_CLOSED, Sign.GAVE_UP):
        by_cause.append((Cause.DEATH, logs.of_job(Sign.OUT_OF_GPU_MEMORY)))
    # Each of these also follows from any of the causes above.
    if not any(signs for _, signs in by_cause):
        by_cause.append((Cause.DEATH, _ended_on_their_own(logs)))
    if not any(signs for _, signs in by_cause) and not failures and not logs.of_job(Sign.PORT_DOWN):
        by_cause.append((Cause.NO_CONNECTION, logs.of_job(Sign.NO_ANSWER)))
    return [
        *_port_drops(case),
        *(_at_port(Cause.BAD_ADAPTER, signs) for signs in _by_port(logs.of_job(Sign.ADAPTER_FATAL))),
        *(Suspect(cause, _hosts(signs, cause), signs=signs) for cause, signs in by_cause if signs),
    ]


def _ended_on_their_own(logs: Logs) -> list[Logged]:
    """The processes that crashed, or that exited before any rank complained, on hosts with no complaint."""
    errors = logs.of_job(*COMPLAINTS)
    complainers = {error.host for error in errors}
    firsts = {error.where.file: error for error in reversed(errors)}.values()
    return [
        end
        for end in logs.of_job(Sign.CRASHED, Sign.EXITED)
        if end.host not in complainers
        and (end.sign is Sign.CRASHED or (errors and all(_is_before(end, first) for first in firsts)))
    ]


def _is_before(one: Logged, other: Logged) -> bool:
    if one.where.file == other.where.file:
        return one.where.line < other.where.line
    return bool(one.time and other.time and seconds_between(one.time, other.time) > 0)


def _hosts(signs: Sequence[Logged], cause: Cause) -> list[Host]:
    is_of_the_peer = cause in (Cause.NOT_READY, Cause.NO_CONNECTION)
    hosts = ((sign.peer or sign.host) if is_of_the_peer else sign.host for sign in signs)
    return list(dict.fromkeys(filter(None, hosts)))


def _by_port(signs: Sequence[Logged]) -> list[list[Logged]]:
    groups = defaultdict(list)
    for sign in signs:
        groups[sign.port or sign.host].append(sign)
    return list(groups.values())


def _at_port(cause: Cause, signs: list[Logged]) -> Suspect:
    return Suspect(cause, _hosts(signs, cause), [signs[0].port] if signs[0].port else [], signs=signs)


def _port_drops(case: Case) -> list[Suspect]:
    """NCCL also reports on the adapters that it opened and does not use."""
    logs = case.fabric.logs
    used = {(logged.host, logged.event.device) for logged in logs.of_job(Sign.ADAPTER)}
    listed = {host for host, _ in used}
    signs = [
        drop
        for drop in logs.of_job(Sign.PORT_DOWN)
        if not drop.event.device or drop.host not in listed or (drop.host, drop.event.device) in used
    ]
    drops = [_at_port(Cause.PORT_DROP, group) for group in _by_port(signs)]
    on_switch: dict[Node | None, list[Suspect]] = defaultdict(list)  # None for those on no known switch
    for drop in drops:
        links = drop.ports or [port for host in drop.hosts for node in host.nodes for port in node.linked]
        leaves: Sequence[Node | None] = sorted({link.peer.node for link in links if link.peer})
        for leaf in leaves or [None]:
            on_switch[leaf].append(drop)
    shared = []
    for switch, group in sorted(on_switch.items(), key=lambda entry: -len(entry[1])):
        group = [drop for drop in group if drop in drops]
        hosts = list(dict.fromkeys(host for drop in group for host in drop.hosts))
        if len(hosts) >= _MANY_PORTS:
            drops = [drop for drop in drops if drop not in group]
            ports, lines = (
                [p for drop in group for p in drop.ports],
                [s for drop in group for s in drop.signs],
            )
            shared.append(Suspect(Cause.MANY_DROPS, hosts, ports, switch, lines))
    return shared + drops


def from_the_kernel(case: Case, errors: Sequence[Logged]) -> Iterator[Suspect]:
    """What the kernels said at the time of the job's errors."""
    hardware = (Sign.DEAD, Sign.HUNG, Sign.MODULE_ERROR, Sign.CARRIER_LOST, Sign.UNPLUGGED)
    found = complaints(case.fabric, case.config.flaps.hours, *hardware, Sign.XID, Sign.OUT_OF_MEMORY)
    for complaint in found:
        sign = complaint.last.sign
        if sign is Sign.XID and XIDS.get(complaint.last.event.code, UNKNOWN_XID).blames is XidCause.NOTHING:
            continue
        cause = Cause.BAD_ADAPTER if sign in hardware else Cause.DEATH
        if timely := [line for line in complaint.lines if _is_at_that_time(line, errors)]:
            yield _at_port(cause, timely)
        elif complaint.standing and _is_at_that_time(complaint.last, errors) is None:
            # Sound hosts print these at boot, or on any day, so only their time could tie them to the job.
            is_common = sign in (Sign.UNPLUGGED, Sign.CARRIER_LOST, Sign.OUT_OF_MEMORY)
            suspect = _at_port(cause, complaint.standing)
            suspect.is_strong = not is_common
            if sign is not Sign.UNPLUGGED:
                yield suspect


def _is_at_that_time(line: Logged, errors: Sequence[Logged]) -> bool | None:
    """None if the clocks cannot tell."""
    first = next((error.time for error in errors if error.time), None)
    if not (line.time and first) or (line.time.year == NO_YEAR) != (first.year == NO_YEAR):
        return None
    before = seconds_between(line.time, first)
    if -_SECONDS_AFTER <= before <= _SECONDS_BEFORE:
        return True
    is_another_zone = bool(line.time.tzinfo) != bool(first.tzinfo) and abs(before) <= _WIDEST_ZONE
    return None if is_another_zone else False


def from_the_capture(case: Case) -> list[Suspect]:
    """The links that dropped, count errors, run slow or are gone; each once, by its plainest sign."""
    found: dict[Port | Host, Suspect] = {}
    for suspect in (*_logged_drops(case), *_counted(case), *_down(case), *_worn(case)):
        found.setdefault(suspect.ports[0].ends[0] if suspect.ports else suspect.hosts[0], suspect)
    return list(found.values())


def _on_link(port: Port, what: Message, where: Sequence[Where], is_strong: bool = True) -> Suspect:
    adapter = next((end for end in port.ends if not end.node.is_switch), None)
    hosts = [adapter.node.host] if adapter and adapter.node.host else []
    return Suspect(Cause.BAD_LINK, hosts, [adapter or port.ends[0]], seen=(what, where), is_strong=is_strong)


def _logged_drops(case: Case) -> Iterator[Suspect]:
    timeline, job = case.fabric.timeline, case.job_time
    if not timeline or timeline.blind:
        return
    job = job if timeline.is_dated else None
    hours = max(case.config.flaps.hours, (timeline.now - job.start).total_seconds() / 3600 if job else 0)
    for drops in find_drops(case.fabric, timeline, hours, case.missing_trunks, every_drop=True):
        periods = job.periods_at(drops.ports) if job else []
        if job and not any(period.holds(time) for period in periods for time in drops.times):
            continue
        what = msg("the subnet manager saw it drop")
        if isinstance(drops.restarts, Host):
            yield Suspect(Cause.BAD_LINK, [drops.restarts], seen=(what, drops.where), is_strong=bool(job))
        elif drops.restarts:
            yield Suspect(Cause.SWITCH, switch=drops.restarts, seen=(what, drops.where), is_strong=bool(job))
        for port in dict.fromkeys(port.ends[0] for port in drops.ports if not drops.restarts):
            suspect = _on_link(port, what, drops.where)
            suspect.was_rerouted = True
            yield suspect


def _counted(case: Case) -> Iterator[Suspect]:
    for port in case.fabric.counted:
        for window in port.windows:
            if window.growth.get(DOWNED):
                suspect = _on_link(port, msg("its counters show that it dropped"), [window.where])
                suspect.was_rerouted = True
                yield suspect
            elif sum(window.growth.get(name, 0) for name in PHYSICAL) >= FEWEST_EVENTS:
                yield _on_link(port, msg("its error counters are growing"), [window.where])


def _down(case: Case) -> Iterator[Suspect]:
    """The job's adapters that have no link now. A trunk may have been missing since long before the job."""
    logs, gone = case.fabric.logs, msg("it has no link now")
    lacking = {(short.host, device) for short in case.short_hosts for device in short.lacks}
    for port in dict.fromkeys(p for logged in logs.job for p in (logged.port, logged.peer_port) if p):
        is_there = case.fabric.is_present(port.node)
        if not port.is_up if is_there else (port.node.host, port.node.device) in lacking:
            yield _on_link(port, gone, [port.where])
    is_logged = case.job_time and case.job_time.is_logged()  # then its drop would have shown
    for port, *_ in () if is_logged else case.missing_trunks:
        yield _on_link(port, gone, [port.where], is_strong=False)


def _worn(case: Case) -> Iterator[Suspect]:
    """Lifetime counts and a slow link say which link is poor, and nothing of the job's time."""
    for port in case.fabric.counted:
        if port.counters and sum(map(port.total, PHYSICAL)) >= case.config.errors.lifetime:
            yield _on_link(port, msg("it has counted many errors"), [port.counters.where], is_strong=False)
    rated = [port for port in case.fabric.cables if port.rate]
    for port in Expectations(rated, case.config.links, case.earlier).slow_links():
        yield _on_link(port, msg("it runs below its rate"), [port.where], is_strong=False)
