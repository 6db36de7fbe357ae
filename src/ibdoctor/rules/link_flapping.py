from ibdoctor.fabric.drops import MANY_RESTARTS, Drops, find_drops
from ibdoctor.fabric.model import Port
from ibdoctor.hardware.counters import DOWNED
from ibdoctor.rules.case import Case
from ibdoctor.rules.growth import windows
from ibdoctor.rules.repairs import CABLE, link_steps
from ibdoctor.rules.rule import Fault, Judged, Rule, Skipped, between, identity
from ibdoctor.words import count, duration, listing

_NO_LOG = "no subnet manager log: add the master's opensm.log"


def judge(case: Case) -> Judged | Skipped:
    fabric, flaps = case.fabric, case.config.flaps
    timeline = fabric.timeline
    drops = (
        find_drops(timeline, flaps.hours, _missing_cables(case)) if timeline and not timeline.blind else []
    )
    faults = [_from_log(found, case) for found in drops if len(found.times) >= flaps.drops]
    logged = {port for fault in faults for port in fault.ports}
    counted = dict.fromkeys(port.ends()[0] for port in fabric.ports if windows(port) and port not in logged)
    faults += [fault for port in counted if (fault := _from_counters(port, case))]
    links = max(len(fabric.cables), len(faults), 1)
    if timeline and not timeline.blind:
        return Judged(faults, links, links)
    if faults or (fabric.coverage.seconds or 0) >= 3600 * flaps.hours:
        return Judged(faults, links, links, "from the growth of LinkDowned, with no log")
    return Skipped((timeline and timeline.blind) or fabric.absent.get("log", _NO_LOG))


def _missing_cables(case: Case) -> list[tuple[Port, ...]]:
    gaps = {gap.port: gap.far for cabling in case.cablings for gap in cabling.gaps if gap.far}
    known = {port: peer for port, (peer, _, _) in case.intended.items() if not port.peer and not peer.peer}
    cables = (gaps | known).items()
    return list(
        dict.fromkeys(tuple(sorted(ends)) for ends in cables if all(end.node.is_switch for end in ends))
    )


def _from_log(drops: Drops, case: Case) -> Fault:
    ports, flaps = drops.ports, case.config.flaps
    one_cable = 0 < len(ports) <= 2
    actions: tuple[str, ...]
    if drops.restarts:
        subject = f"{drops.restarts} keeps restarting: all its links"
        actions = (f"Look at {drops.restarts} itself, not its cables: its power, temperature and own log",)
    elif one_cable:
        subject, actions = " to ".join(map(str, ports)), link_steps(*ports)
    else:
        switches = drops.switches or (ports[0].node, ports[1].node)
        subject = f"{'A link of' if len(switches) == 1 else 'One of the cables between'} {listing(switches)}"
        actions = (
            "Find the cable: scan again with --baseline after the next drop, or watch the port LEDs",
            *CABLE,
        )
    return Fault(
        "critical",
        f"{subject} dropped {count(len(drops.times), 'time')} in {duration(flaps.hours * 3600)}",
        [drops.restarts] if drops.restarts else [*ports, *drops.switches],
        f"{count(len(drops.times), 'drop')} from {drops.times[0]:%b %d %H:%M:%S} to "
        f"{drops.times[-1]:%b %d %H:%M:%S}" + (f" ({drops.method})" if drops.method else ""),
        f"fewer than {MANY_RESTARTS if drops.restarts else flaps.drops}",
        drops.where,
        actions,
        key=identity(*ports) if ports else None,
        on_cable=one_cable,
        # An adapter that is off the fabric now is already missed by its host.
        causes=[port.node.host for port in ports if port.node.host and not case.is_present(port.node)],
        times=drops.times,
        weight=len(drops.times),
    )


def _from_counters(port: Port, case: Case) -> Fault | None:
    flaps = case.config.flaps
    grown = [
        (window.growth[DOWNED], window)
        for end in port.ends()
        for window in windows(end)
        if DOWNED in window.growth
    ]
    for downs, window in sorted(grown, key=lambda pair: -pair[0]):
        # Over a window longer than the period, the drops must be as dense as a flap's.
        if downs >= flaps.drops * max(
            1, (window.seconds or 0) / (3600 * flaps.hours)
        ) and not _device_restarted(port, downs):
            span = f"in {duration(window.seconds)}" if window.seconds else "between the two samples"
            return Fault(
                "critical",
                f"{between(port)} dropped {count(downs, 'time')} {span}",
                port.ends(),
                f"LinkDowned grew by {downs}",
                f"fewer than {flaps.drops} drops",
                [window.where],
                link_steps(port),
                on_cable=True,
                weight=downs,
            )
    return None


def _device_restarted(port: Port, downs: int) -> bool:
    """Every link of the host or switch went down about as often."""

    def drops(link: Port) -> int:
        return max(
            (window.growth.get(DOWNED, 0) for end in link.ends() for window in windows(end)), default=0
        )

    for end in port.ends():
        nodes = end.node.host.nodes if end.node.host else [end.node]
        others = [link for node in nodes for link in node.linked_ports() if link.cage() != end.cage()]
        if others and all(drops(link) >= downs - 1 for link in others):
            return True
    return False


RULE = Rule(
    "link-flapping",
    "Link quality",
    "A link keeps going down and up",
    "Each drop breaks connections and makes the subnet manager reroute. Upstream OpenSM names the port only "
    "for adapters; for a cable between switches, the two switches' traps are paired and LinkDowned picks "
    "the cable.",
    "The master's opensm.log, rotated and gzipped files too, or the growth of LinkDowned.",
    "`flaps.drops` (3) within the last `flaps.hours` (24) of the capture. A host whose ports all drop "
    "together, a switch restart, and five or more hosts dropping once or twice together do not count. Three "
    "reboots of a host with one port cannot be told from a flap.",
    "Reseat both ends, cross-test, then replace the cable.",
    judge,
    "ibdoctor scan  # a day later",
)
