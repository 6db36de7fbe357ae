"""Drops that are no fault of a cable: a switch restarting, a host rebooting, a rack powering up."""

from bisect import bisect_left
from collections import Counter, defaultdict
from datetime import datetime, timedelta
from statistics import median

from ibdoctor.fabric.model import Host, Node, Port
from ibdoctor.fabric.timeline import LinkChange
from ibdoctor.parsers.records import Change

SWEEP = timedelta(seconds=30)  # from a trap to the sweep that reports its result
_TOGETHER = timedelta(seconds=60)  # the ports of a host or a rack going down
_RACK_HOSTS = 5


def is_near(times: list[datetime], time: datetime, before: timedelta, after: timedelta) -> bool:
    position = bisect_left(times, time - before)
    return position < len(times) and times[position] <= time + after


def switch_restarts(changes: list[LinkChange]) -> dict[Host | Node, list[LinkChange]]:
    restarts: dict[Host | Node, list[LinkChange]] = defaultdict(list)
    for change in changes:
        if change.change is Change.REMOVED and isinstance(change.subject, Node):
            restarts[change.subject].append(change)
    return dict(restarts)


def discount_restarts(named: dict[Port, list[LinkChange]], changes: list[LinkChange]) -> None:
    restarts = {switch: [event.time for event in own] for switch, own in switch_restarts(changes).items()}
    everywhere = sorted(time for times in restarts.values() for time in times)
    for port, events in named.items():
        ends = port.ends()
        own = sorted(t for end in ends for t in restarts.get(end.node, ())) if len(ends) == 2 else everywhere
        events[:] = [event for event in events if not is_near(own, event.time, SWEEP, SWEEP)]


def discount_reboots(named: dict[Port, list[LinkChange]]) -> dict[Host | Node, list[LinkChange]]:
    """All the links of a host, or of a switch, going down together is that device restarting."""
    reboots: dict[Host | Node, list[LinkChange]] = defaultdict(list)
    by_device: dict[Host | Node, list[Port]] = defaultdict(list)
    for port in named:
        for end in port.ends():
            by_device[end.node.host or end.node].append(port)
    for device, cables in by_device.items():
        nodes = [device] if isinstance(device, Node) else device.nodes
        links = {port.cage() for node in nodes for port in node.linked_ports()}
        cages = {
            end.cage()
            for cable in cables
            for end in cable.ends()
            if end.node in nodes or end.node.host is device
        }
        fewest = 4 if isinstance(device, Node) and device.is_switch and not links else 2
        if len(cages) < max(fewest, len(links)):
            continue
        quietest = min(cables, key=lambda cable: len(named[cable]))
        for event in list(named[quietest]):
            nearest = [
                min(named[c], key=lambda other: abs(other.time - event.time), default=None) for c in cables
            ]
            if all(other and abs(other.time - event.time) <= _TOGETHER for other in nearest):
                reboots[device].append(event)
                for cable, other in zip(cables, nearest, strict=True):
                    named[cable] = [drop for drop in named[cable] if drop is not other]
    return dict(reboots)


def discount_racks(named: dict[Port, list[LinkChange]]) -> None:
    """Many hosts at once is power or maintenance. A port that keeps dropping meanwhile still counts."""
    events = sorted(
        ((event, port) for port, own in named.items() for event in own), key=lambda pair: pair[0].time
    )
    bursts: list[list[tuple[LinkChange, Port]]] = []
    for event, port in events:
        if not bursts or event.time - bursts[-1][-1][0].time > _TOGETHER:
            bursts.append([])
        bursts[-1].append((event, port))
    excused: set[int] = set()
    for burst in bursts:
        drops = Counter(port for _, port in burst)
        if len({port.ends()[-1].node.host or port for port in drops}) >= _RACK_HOSTS:
            # A booting host brings its link up in firmware, and again when the driver loads.
            allowed = 3 if median(drops.values()) == 2 else 2
            excused.update(id(event) for event, port in burst if drops[port] <= allowed)
    for port, own in named.items():
        named[port] = [event for event in own if id(event) not in excused]
