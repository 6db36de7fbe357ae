from collections import defaultdict

from ibdoctor.fabric.model import Node, Port, Window
from ibdoctor.hardware import counters
from ibdoctor.hardware.counters import COUNTERS, DOWNED, PHYSICAL, REMOTE, SYMBOL, is_saturated
from ibdoctor.hardware.rates import State
from ibdoctor.rules.case import Case
from ibdoctor.rules.growth import is_fast, steady_windows, went_down, windows
from ibdoctor.rules.repairs import link_steps
from ibdoctor.rules.rule import Fault, Judged, Rule, Severity, Skipped, between
from ibdoctor.words import count, duration, listing

# These count whole episodes, each of which interrupts traffic, and stick at 255 or 15.
_EPISODES = {counters.RECOVERY: 100, counters.INTEGRITY: 10, counters.OVERRUN: 10}
_LONG_QUIET = 3600


def judge(case: Case) -> Judged | Skipped:
    fabric = case.fabric
    if not fabric.coverage.ports:
        return Skipped(fabric.absent.get("counters", "no error counters: run ibqueryerrors"))
    counted = [port for port in fabric.ports if port.counters]
    faults, minor = [], []
    for port in dict.fromkeys(port.ends()[0] for port in counted if _has_physical_errors(port)):
        if fault := _growing(port, case) or _lifetime(port, case):
            faults.append(fault)
        else:
            minor += [end for end in port.ends() if _has_physical_errors(end)]
    faults += _damaged_upstream(counted, case)
    if minor:
        faults.append(minor_errors(minor))
    hidden = sorted(fabric.coverage.hidden.intersection(PHYSICAL))
    note = (
        f"ibqueryerrors ran with thresholds, which hide low counts of {listing(hidden)}" if hidden else None
    )
    total = (
        sum(port.is_up for port in fabric.ports if port.peer or port.node.is_switch)
        if fabric.has_topology
        else 0
    )
    return Judged(faults, fabric.coverage.ports, max(total, fabric.coverage.ports), note)


def _has_physical_errors(port: Port) -> bool:
    if port.counters is None:
        return False
    return any(map(port.counters.totals.get, PHYSICAL)) or any(
        name in window.growth for window in port.counters.windows for name in PHYSICAL
    )


def _words(values: dict[str, int], saturation: bool = False) -> str:
    return listing(
        f"{value:,} {COUNTERS[name].words}"
        + (" (saturated)" if saturation and is_saturated(name, value) else "")
        for name, value in values.items()
    )


def _growing(port: Port, case: Case) -> Fault | None:
    worst: tuple[int, Port, Window, dict[str, int]] | None = None
    for end in port.ends():
        for window in steady_windows(end):
            # Symbol errors have a rule of their own wherever they can be turned into a BER.
            names = [name for name in PHYSICAL if name != SYMBOL or not (end.rate and window.seconds)]
            grown = {name: window.growth[name] for name in names if name in window.growth}
            serious = any(name in _EPISODES and name != counters.RECOVERY for name in grown)
            fast = any(
                is_fast(value, window, 1 if name in _EPISODES else case.config.errors.per_hour)
                for name, value in grown.items()
            )
            if (serious or fast) and (worst is None or sum(grown.values()) > worst[0]):
                worst = sum(grown.values()), end, window, grown
    if worst is None:
        return None
    events, end, window, grown = worst
    span = f"in {duration(window.seconds)}" if window.seconds else "between the two samples"
    severe = bool(window.seconds and events / window.seconds >= 1) or any(name in _EPISODES for name in grown)
    return Fault(
        "critical" if severe else "warning",
        f"{between(port)} has growing errors: {_words(grown)} {span}",
        port.ends(),
        f"{_words(grown)} {span}, counted at {end}",
        "no growth",
        [window.where],
        link_steps(port),
        on_cable=True,
    )


def _lifetime(port: Port, case: Case) -> Fault | None:
    large: dict[Port, dict[str, int]] = {}
    for end in port.ends():
        totals = end.counters.totals if end.counters else {}
        for name in PHYSICAL:
            value = totals.get(name, 0)
            from_reboot = max((w.growth.get(name, 0) for w in windows(end) if went_down(end, w)), default=0)
            if is_saturated(name, value) or value - from_reboot >= _EPISODES.get(
                name, case.config.errors.lifetime
            ):
                large.setdefault(end, {})[name] = value
    if not large:
        return None
    end, values = max(large.items(), key=lambda entry: sum(entry[1].values()))
    saturated = any(is_saturated(name, value) for own in large.values() for name, value in own.items())
    grew = any(name in window.growth for own in large for window in windows(own) for name in PHYSICAL)
    seconds = case.fabric.coverage.seconds
    if saturated:
        age = "their age is unknown, and a saturated counter cannot show growth"
    elif grew or not seconds:
        age = "their age is unknown"
    else:
        age = f"their age is unknown, and none were added in {duration(seconds)}"
    is_history = port.state is State.DOWN or (not saturated and not grew and (seconds or 0) >= _LONG_QUIET)
    severity: Severity = "info" if is_history else "warning"
    largest = dict([max(values.items(), key=lambda entry: entry[1])])
    downs = end.counters.totals.get(DOWNED, 0) if end.counters else 0
    check = "ibdoctor scan --clear-counters --interval 600" if saturated else "ibdoctor scan --interval 600"
    return Fault(
        severity,
        f"{between(port) if port.number else f'Some port of {port}'} has {_words(largest, True)} "
        "of unknown age",
        port.ends(),
        "; ".join(f"{_words(own, True)} at {where}" for where, own in large.items())
        + (f", and {count(downs, 'link-down')}" if downs else "")
        + f": {age}",
        f"fewer than {case.config.errors.lifetime:,} errors since the counters were last cleared",
        [own.counters.where for own in large if own.counters],
        [f"Have an admin see whether they still grow under load: {check}", *link_steps(port)],
        on_cable=True,
        tag="lifetime",
        weight=sum(values.values()),
    )


def _damaged_upstream(counted: list[Port], case: Case) -> list[Fault]:
    """A switch marks a bad packet and passes it on, so the ports that count these are not to blame."""
    growing = {
        port: window
        for port in counted
        for window in steady_windows(port)
        if is_fast(window.growth.get(REMOTE, 0), window, case.config.errors.per_hour)
    }
    by_source: dict[Port | Node | None, list[Port]] = defaultdict(list)
    sources: dict[Node, Port | Node] = {}
    for port in growing:
        switch = port.peer.node if port.peer else None
        if switch and switch not in sources:
            sources[switch] = _follow_upstream(switch, growing)
        by_source[sources[switch] if switch else None].append(port)
    faults = []
    for source, ports in by_source.items():
        packets = sum(growing[port].growth[REMOTE] for port in ports)
        origin = (
            between(source)
            if isinstance(source, Port)
            else f"a link into {source}"
            if source
            else "a link further up"
        )
        faults.append(
            Fault(
                "warning",
                f"{count(len(ports), 'port')} received packets that were damaged on {origin}",
                ports if not isinstance(source, Node) else [source],
                f"{packets:,} remote physical errors, counted at {listing(ports)}",
                "no growth",
                [growing[port].where for port in ports],
                [f"Leave the cables that counted these alone, and look for receive errors on {origin}"],
                key=f"upstream {source.identity if source else ''}",
                causes=[source] if isinstance(source, Port) else [],
                tag="downstream",
            )
        )
    return faults


def _follow_upstream(switch: Node, marked: dict[Port, Window]) -> Port | Node:
    def own_errors(port: Port) -> int:
        return sum(window.growth.get(name, 0) for window in windows(port) for name in PHYSICAL)

    def stuck(port: Port) -> bool:
        totals = port.counters.totals if port.counters else {}
        return any(is_saturated(name, totals.get(name, 0)) for name in PHYSICAL)

    level, seen = [switch], {switch}
    while True:
        ports = [port for node in level for port in node.linked_ports()]
        if suspects := [port for port in ports if own_errors(port) or stuck(port)]:
            return max(suspects, key=own_errors)
        further = sorted({port.peer.node for port in ports if port in marked and port.peer} - seen)
        if not further:
            return level[0]
        level = further
        seen.update(level)


def minor_errors(ports: list[Port]) -> Fault:
    return Fault(
        "info",
        f"Physical errors that prove no fault, at {listing(ports, 2)}",
        ports,
        "too few to matter, or counted while a link came up",
        "none",
        [port.counters.where for port in ports if port.counters],
        ["Nothing to do unless they grow: keep this capture and give it as --baseline later"],
        key="minor",
        tag="minor",
    )


RULE = Rule(
    "link-errors",
    "Link quality",
    "A link has physical errors",
    "Symbol errors, receive errors, retrains, integrity errors and buffer overruns blame the link that "
    "counts them. Discards, relay errors, VL15 drops, PortXmitWait and lifetime link-downs do not, and are "
    "left out. Remote physical errors are followed upstream to the link that causes them.",
    "ibqueryerrors, perfquery, ibdiagnet2.db_csv, sysfs or metrics. Two samples give a rate.",
    "Growth: at least 3 errors and `errors.per_hour` (120), 3 retrains, or any integrity error or overrun; "
    "critical from one error a second. A window in which the link went down is not judged. Lifetime: "
    "`errors.lifetime` (1,000), 100 retrains, 10 integrity errors or overruns, or a saturated counter, is a "
    "warning of unknown age; it is `info` once it has stood still for an hour.",
    "Reseat both ends, cross-test, then replace the cable.",
    judge,
    "ibdoctor scan --clear-counters --interval 600",
)
