from ibdoctor.fabric.model import Port, Where
from ibdoctor.fabric.rails import ShortHost
from ibdoctor.fabric.timeline import LinkChange
from ibdoctor.hardware.counters import DOWNED
from ibdoctor.hardware.rates import Phys, State
from ibdoctor.parsers.records import Change
from ibdoctor.rules.case import Case
from ibdoctor.rules.expected_rate import configured
from ibdoctor.rules.link_state import NO_STATES, card_has_other_link, is_unsplit_half, states
from ibdoctor.rules.repairs import CABLE, link_steps
from ibdoctor.rules.rule import Fault, Judged, Rule, Severity, Skipped, Subject, identity, toml
from ibdoctor.words import count, listing

_CHECK_POWER = "Check that the device at the far end has power and that the cable is plugged in at both ends"


def judge(case: Case) -> Judged | Skipped:
    ports = [port for port in case.fabric.ports if states(port)]
    faults = _gone_cables(case) + _short_hosts(case)
    if not ports and not faults and not (case.baseline and case.is_whole):
        return NO_STATES
    named = {port for fault in faults for port in fault.ports}
    went_down = {port for port, change in _last_changes(case).items() if change.change is Change.PORT_DOWN}
    unused = []
    for port in ports:
        if port in named or not _is_down(port) or is_unsplit_half(port):
            continue
        if not port.node.is_switch:
            faults.append(_adapter_port(port))
        elif sign := _sign_of_a_cable(port, case, went_down):
            faults.append(_down(sign[0], (port,), f"a link: {sign[1]}", [port.where]))
        else:
            unused.append(port)
    faults += _left_the_fabric(case)
    if unused:
        faults.append(unused_ports(unused))
    judged = len(ports) or len(case.earlier_cables)
    return Judged(faults, judged, judged)


def _is_down(port: Port) -> bool:
    return (port.state is State.DOWN or port.host_view is not None) and any(
        state is State.DOWN and phys not in (Phys.DISABLED, Phys.LINK_UP) for state, phys in states(port)
    )


def _down(severity: Severity, ends: tuple[Port, ...], expected: str, evidence: list[Where]) -> Fault:
    port = ends[0]
    steps = link_steps(*ends)
    return Fault(
        severity,
        f"{' to '.join(map(str, ends))} is down",
        ends,
        f"Down, {port.phys.value}" if port.phys and port.state is State.DOWN else "no link",
        expected,
        evidence,
        (_CHECK_POWER, *steps) if steps is CABLE else steps,
        on_cable=True,
    )


def _gone_cables(case: Case) -> list[Fault]:
    faults = []
    seen: set[Port] = set()
    for port, (peer, where, source) in case.intended.items():
        if port in seen:
            continue
        seen.update((port, peer))
        here = sorted(
            (end for end in (port, peer) if case.is_present(end.node)),
            key=lambda end: (not end.node.is_switch, end),
        )
        # With a plan, a cable that was never seen may only be not laid yet; a moved cable is not down.
        if not here or any(end.peer for end in here) or (source == "the plan" and not _was_seen(port, case)):
            continue
        if case.is_whole or any(end.state is State.DOWN for end in here):
            ends = (here[0], peer if here[0] is port else port)
            faults.append(_down("critical", ends, f"a link: {source} has it", [here[0].where, where]))
    return faults


def _was_seen(port: Port, case: Case) -> bool:
    twin = case.baseline.same_port(port) if case.baseline else None
    return bool(twin and twin.peer)


def _adapter_port(port: Port) -> Fault:
    spare = card_has_other_link(port) and not port.peer
    fault = _down(
        "info" if spare else "warning" if port.peer else "critical",
        port.ends(),
        "Active",
        [port.host_view[1] if port.host_view else port.where],
    )
    if spare:
        fault.title += "; the card's other port is up, so it may be unused"
    elif port.peer:
        fault.title += " as the host sees it, though the fabric saw it up"
    return fault


def _last_changes(case: Case) -> dict[Port, LinkChange]:
    timeline = case.fabric.timeline
    if timeline is None or timeline.blind:
        return {}
    start = timeline.hours_ago(case.config.flaps.hours)
    return {c.subject: c for c in timeline.changes if c.time >= start and isinstance(c.subject, Port)}


def _left_the_fabric(case: Case) -> list[Fault]:
    """A dead cable and a host that was shut down look the same, and sites power idle hosts off."""
    gone = [
        change
        for port, change in _last_changes(case).items()
        if change.change is Change.REMOVED and case.is_whole and not case.is_present(port.node)
    ]
    nodes = list(dict.fromkeys(change.subject.node for change in gone if isinstance(change.subject, Port)))
    fault = Fault(
        "info",
        f"{listing(nodes, 3)} left the fabric and {'has' if len(nodes) == 1 else 'have'} not come back",
        nodes,
        listing(f"{change.subject} at {change.time:%b %d %H:%M:%S}" for change in gone),
        "present, unless switched off",
        [change.where for change in gone],
        ["If the host is running, reseat its cable; --baseline or --plan names the switch port"],
        key="left",
    )
    return [fault] if gone else []


def _sign_of_a_cable(port: Port, case: Case, went_down: set[Port]) -> tuple[Severity, str] | None:
    stated = configured(port, tuple(rule for rule in case.config.links if rule.ports))
    if stated:
        return "critical", "the config lists this port"
    if port.phys in (Phys.TRAINING, Phys.RECOVERY):
        return "critical", "the port is trying to train with something"
    if port.counters and any(window.growth.get(DOWNED) for window in port.counters.windows):
        return "warning", "it went down between the two counter samples"
    return ("warning", "the subnet manager logged it going down") if port in went_down else None


def _short_hosts(case: Case) -> list[Fault]:
    faults = [
        _short_host(short, device, port)
        for short in case.short_hosts
        if any(short.lacks.values())
        for device, port in short.lacks.items()
    ]
    for shorts, gap in case.lost_rails:
        devices, gone = tuple(shorts[0].lacks), gap.ports if gap else []
        hosts = [short.host for short in shorts]
        # Without a gap where their leaf would be, a whole group with fewer adapters is likely built so.
        likely = bool(gone) or len(hosts) == 1 or shorts[0].has >= 3 * len(devices)
        faults.append(
            Fault(
                "critical" if gone else "warning" if likely else "info",
                f"{listing(hosts, 2)} {'has' if len(hosts) == 1 else 'have'} no "
                f"{listing(devices)} on the fabric",
                hosts,
                count(shorts[0].has, "adapter"),
                f"{shorts[0].has + len(devices)}, as like hosts have",
                [host.nodes[0].where for host in hosts],
                [f"Run ibstat on {hosts[0]}: is the device there, and what is its state?", _CHECK_POWER],
                key=f"{hosts[0].key} {devices}",
                accept=toml("[[hosts]]", name=hosts[0].name, adapters=shorts[0].has),
                causes=gone,
            )
        )
    return faults


def _short_host(short: ShortHost, device: str, port: Port | None) -> Fault:
    host = short.host
    card = next(
        (node.port(1) for node in host.nodes if node.device == device and not node.linked_ports()), None
    )
    ends: list[Subject] = [*([port] if port else []), card or host]
    return Fault(
        "critical",
        f"{host} {device} is not on the fabric" + (f"; it likely belongs on {port}" if port else ""),
        ends,
        f"{count(short.has, 'adapter')} of {host} on the fabric",
        f"{short.has + len(short.lacks)}, as like hosts have",
        [host.nodes[0].where],
        [f"Run ibstat on {host}: if {device} is absent, the card or its slot has failed", *CABLE],
        key=identity(port) if port else f"{host.key} {device}",
        accept=toml("[[hosts]]", name=host.name, adapters=short.has),
        on_cable=True,
    )


def unused_ports(ports: list[Port]) -> Fault:
    switches = len({port.node for port in ports})
    return Fault(
        "info",
        f"{count(len(ports), 'unused port')} on {count(switches, 'switch')}",
        ports,
        "Polling, with nothing to show that a cable belongs",
        "no cable",
        [port.where for port in ports],
        [
            "Nothing to do if these are spare. With --plan or --baseline, a dead cable is told from an "
            "empty port"
        ],
        key="unused",
        tag="unused",
    )


RULE = Rule(
    "link-down",
    "Link state",
    "A port is down where a link belongs",
    "An empty port, a dead cable and a host without power all show as Polling, so this needs a sign that a "
    "link belongs: the baseline, the config, another dump, the log, a counter, or the host's other "
    "adapters.",
    "iblinkinfo, ibdiagnet2.net_dump or a host's own view; a topology for hosts that lack an adapter.",
    "An adapter's InfiniBand port that is Polling is critical, or `info` if the card's other port is up. So "
    "is a host with fewer adapters than hosts like it (accept with `[[hosts]]`). All other Polling ports "
    "are one `info` finding.",
    "Check power and plugs, reseat both ends, cross-test, then replace the cable.",
    judge,
    "ibdoctor scan --quick",
)
