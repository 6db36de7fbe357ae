from collections.abc import Mapping
from dataclasses import replace

from ibdoctor.analysis.case import Case
from ibdoctor.analysis.decay import recurring_drops
from ibdoctor.analysis.flaps.drops import MANY_RESTARTS, Drops, find_drops
from ibdoctor.domain import phrases
from ibdoctor.domain.counters import DOWNED
from ibdoctor.domain.message import Message, joined, msg, plural
from ibdoctor.domain.phrases import cable, listing, within
from ibdoctor.model.devices import Port, Window
from ibdoctor.model.snapshot import Timeline
from ibdoctor.rules.kit import needs
from ibdoctor.rules.kit.fault import Fault, between
from ibdoctor.rules.kit.keys import At
from ibdoctor.rules.kit.repairs import CABLE, CABLE_REPAIR, link_steps
from ibdoctor.rules.kit.rule import Bearing, Events, Judged, Question, Rule, Skipped, Verdict
from ibdoctor.rules.kit.traits import Trait
from ibdoctor.view.rule import Area, Description


def judge(case: Case) -> Verdict:
    fabric, flaps, timeline = case.fabric, case.config.flaps, case.fabric.timeline
    lack = timeline.blind if timeline else needs.sm_log(case)
    faults = _logged(timeline, case) if timeline and not lack else []
    logged = {port for fault in faults for port in fault.ports}
    counted = dict.fromkeys(port.ends[0] for port in fabric.counted if port.windows and port not in logged)
    faults += [fault for port in counted if (fault := _from_counters(port, case))]
    named = {port for fault in faults for port in fault.ports}
    faults += [_recurring(link, drops) for link, drops in recurring_drops(fabric) if link not in named]
    links = max(len(fabric.cables), len(faults), 1)
    if not lack:
        return Judged(faults, links, links)
    if faults or max(fabric.coverage.seconds or 0, fabric.coverage.remembered) >= 3600 * flaps.hours:
        return Judged(faults, links, links, msg("from the growth of LinkDowned, with no log"))
    return Skipped(lack)


def _logged(timeline: Timeline, case: Case) -> list[Fault]:
    """For a job, each drop in its time counts, and none outside it."""
    flaps, period = case.config.flaps, case.job_period if timeline.is_dated else None
    hours = max(flaps.hours, (timeline.now - period.start).total_seconds() / 3600 if period else 0)
    faults = []
    for drops in find_drops(case.fabric, timeline, hours, _missing_cables(case)):
        if during := [time for time in drops.times if period and period.holds(time)]:
            fault = _from_log(replace(drops, times=during), case, is_during_job=True)
            faults.append(fault if len(during) >= flaps.drops else fault._replace(severity="warning"))
        elif len(drops.times) >= flaps.drops:
            fault = _from_log(drops, case)
            outside = msg("{flap}, but not during the job", flap=fault.title)
            faults.append(fault._replace(severity="info", title=outside) if period else fault)
    return faults


def _missing_cables(case: Case) -> list[tuple[Port, ...]]:
    gaps = {port: far for own in case.cablings for port, far, _ in (*own.missing_uplinks, *own.trunks)}
    known = {port: peer for port, (peer, *_) in case.intended.items() if not port.peer and not peer.peer}
    cables = (gaps | known).items()
    return list(
        dict.fromkeys(tuple(sorted(ends)) for ends in cables if all(end.node.is_switch for end in ends))
    )


def _from_log(drops: Drops, case: Case, is_during_job: bool = False) -> Fault:
    ports, flaps = drops.ports, case.config.flaps
    one_cable = 0 < len(ports) <= 2
    actions: tuple[Message, ...]
    if device := drops.restarts:
        subject = msg("{device} keeps restarting: all its links", device=device)
        actions = (
            msg("Look at {device} itself, not its cables: its power, temperature and own log", device=device),
        )
    elif one_cable:
        subject, actions = cable(*ports), link_steps(*ports)
    else:
        switches = drops.switches or (ports[0].node, ports[1].node)
        subject = msg("A link of {switch}", switch=switches[0])
        if len(switches) > 1:
            subject = msg("One of the cables between {switches}", switches=listing(switches))
        actions = (
            msg("Find the cable: scan again with --baseline after the next drop, or watch the port LEDs"),
            *CABLE,
        )
    seen = plural(
        "{n:,} drop from {first:%b %d %H:%M:%S} to {last:%b %d %H:%M:%S}",
        "{n:,} drops from {first:%b %d %H:%M:%S} to {last:%b %d %H:%M:%S}",
        len(drops.times),
        first=drops.times[0],
        last=drops.times[-1],
    )
    is_dated = bool(case.fabric.timeline and case.fabric.timeline.is_dated)
    untimed = msg(
        "{link} dropped {times}, in a log with no timestamps",
        link=subject,
        times=phrases.times(len(drops.times)),
    )
    seen = seen if is_dated else plural("{n:,} drop", "{n:,} drops", len(drops.times))
    title = _dropped(subject, len(drops.times), flaps.hours * 3600) if is_dated else untimed
    during = msg("{link} dropped {times} during the job", link=subject, times=phrases.times(len(drops.times)))
    return Fault(
        "critical" if is_dated else "warning",
        during if is_during_job else title,
        [device] if device else [*ports, *drops.switches],
        msg("{drops} ({method})", drops=seen, method=drops.method) if drops.method else seen,
        msg("none") if is_during_job else msg("fewer than {n}", n=MANY_RESTARTS if device else flaps.drops),
        drops.where,
        actions,
        key=At(ports) if ports else None,
        on_cable=one_cable,
        # An adapter that is off the fabric now is already missed by its host.
        causes=[port.node.host for port in ports if port.node.host and not case.fabric.is_present(port.node)],
        times=drops.times if is_dated else (),
        weight=len(drops.times),
        level=len(drops.times) * 24 / flaps.hours,
        quiet=flaps.hours * 3600,
        age=(case.fabric.timeline.now - drops.times[-1]).total_seconds() if case.fabric.timeline else 0,
    )


def _dropped(link: Message, times: int, seconds: float | None) -> Message:
    return msg(
        "{link} dropped {times} {within}", link=link, times=phrases.times(times), within=within(seconds)
    )


def _from_counters(port: Port, case: Case) -> Fault | None:
    flaps = case.config.flaps
    grown = [
        (window.growth[DOWNED], window)
        for end in port.ends
        for window in end.windows
        if DOWNED in window.growth
    ]
    for downs, window in sorted(grown, key=lambda pair: -pair[0]):
        # Over a window longer than the period, the drops must be as dense as a flap's.
        periods = max(1, (window.seconds or 0) / (3600 * flaps.hours))
        if downs >= flaps.drops * periods and not _device_restarted(port, downs):
            return Fault(
                "critical",
                _dropped(between(port), downs, window.seconds),
                port.ends,
                msg("LinkDowned grew by {n}", n=downs),
                msg("fewer than {n} drops", n=flaps.drops),
                [window.where],
                link_steps(port),
                on_cable=True,
                weight=downs,
                level=downs * 24 / flaps.hours / periods,
                quiet=flaps.hours * 3600,
                age=window.seconds or 0,
            )
    for downs, window in grown:
        if downs >= flaps.drops and _is_no_reboot(port, window) and not _device_restarted(port, downs):
            seconds = window.seconds or 0
            return _recurring(port, {(0, seconds): downs})
    return None


def _is_no_reboot(port: Port, window: Window) -> bool:
    """An adapter begins to count again when its host restarts, so it shows no drops from that."""
    counts = [
        max((own.growth.get(DOWNED, 0) for own in end.windows), default=0)
        for end in port.ends
        if not end.node.is_switch
    ]
    return bool(port.peer) and all(2 * count > window.growth[DOWNED] for count in counts)


def _recurring(port: Port, drops: Mapping[tuple[float, float], int]) -> Fault:
    total, seconds = sum(drops.values()), max(drops)[1] - min(drops)[0]
    each = (msg("{n} {within}", n=n, within=within(until - since)) for (since, until), n in drops.items())
    return Fault(
        "warning",
        _dropped(between(port), total, seconds),
        port.ends,
        msg("LinkDowned grew by {n}", n=joined(each)),
        msg("no drops but at a restart"),
        [end.counters.where for end in port.ends if end.counters],
        link_steps(port),
        on_cable=True,
        weight=total,
        level=total * 86400 / seconds,
        quiet=max(3 * seconds / total, 86400),  # three drops were due
        age=max(drops)[1] - max(since for (since, _), n in drops.items() if n),
    )


def _device_restarted(port: Port, downs: int) -> bool:
    """Every link of the host or switch went down about as often."""

    def drops(link: Port) -> int:
        return max((window.growth.get(DOWNED, 0) for end in link.ends for window in end.windows), default=0)

    for end in port.ends:
        nodes = end.node.host.nodes if end.node.host else [end.node]
        others = [link for node in nodes for link in node.linked if link.cage() != end.cage()]
        if others and all(drops(link) >= downs - 1 for link in others):
            return True
    return False


RULE = Rule(
    "link-flapping",
    Description(
        Area.LINK_QUALITY,
        msg("A link keeps going down and up"),
        msg(
            "Each drop breaks connections and makes the subnet manager reroute. Upstream OpenSM names the "
            "port only for adapters; for a cable between switches, the two switches' traps are paired and "
            "LinkDowned picks the cable."
        ),
        msg("The master's opensm.log, rotated and gzipped files too, or the growth of LinkDowned."),
        msg(
            "`flaps.drops` (3) within the last `flaps.hours` (24) of the capture. A host whose ports all "
            "drop together, a switch restart, and five or more hosts dropping once or twice together do not "
            "count. Three reboots of a host with one port cannot be told from a flap. Over a longer time it "
            "is a warning: as many drops between switches or counted by the adapter too; or, with a history, "
            "drops in three periods of the last five weeks, beyond one for a host and beyond what its "
            "neighbours had."
        ),
        CABLE_REPAIR,
        "ibdoctor scan  # a day later",
    ),
    judge,
    worse_by=2,
    traits=Trait.BAD_LINK | Trait.SHARES_PLUG | Trait.FLAPS,
    precedence=90,
    urgency=70,
    caused_by=Trait.DOWN,
    acceptance=(Question.STABILITY, Bearing.NEEDED),
    events=Events(r"^PM_|PORTS_COUNTERS"),
    led=msg("green, going off or amber now and then"),
)
