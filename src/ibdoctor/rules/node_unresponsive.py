from collections import defaultdict

from ibdoctor.fabric.model import Host, Node, Port
from ibdoctor.fabric.naming import host_key
from ibdoctor.rules.case import Case
from ibdoctor.rules.rule import Fault, Judged, Rule, Skipped, identity
from ibdoctor.words import count, listing, printable


def judge(case: Case) -> Judged | Skipped:
    silent = [port for port in case.fabric.ports if port.peer_silent]
    links = [port for port in case.fabric.cables if port.state and (port.peer or port.peer_silent)]
    if not links and not silent and not case.fabric.unreachable:
        return Skipped("nothing shows which links are up: run iblinkinfo")
    behind: dict[Node | None, list[Port]] = defaultdict(list)
    for port in case.silent_trunks:
        behind[case.intended[port][0].node if port in case.intended else None].append(port)
    faults = [_hung_switch(switch, ports) for switch, ports in behind.items()]
    for port in sorted(set(silent).difference(case.silent_trunks)):
        peer = port.peer or (case.intended[port][0] if port in case.intended else None)
        faults.append(
            Fault(
                "critical",
                f"{peer.node if peer else 'The device'} on {port} does not answer",
                [port, *([peer] if peer else [])],
                "the link is up, but management queries time out",
                "an answer",
                [port.peer_silent or port.where],
                [
                    "Follow the cable from this port to find the device",
                    "Remove power from that host or switch: a reboot does not reset a hung adapter",
                    "If it hangs again, update its firmware, then replace it",
                ][bool(peer) :],
                key=identity(port),
                on_cable=True,
            )
        )
    judged = max(len(links), len(silent), len(case.fabric.unreachable))
    return Judged(faults + _unreachable_hosts(case), judged, judged)


def _hung_switch(switch: Node | None, ports: list[Port]) -> Fault:
    steps = [
        f"Follow the cable from {ports[0]} to find the switch",
        "Power-cycle the switch",
        "If it hangs again, update its firmware, then replace it",
    ]
    return Fault(
        "critical",
        f"{switch or f'The switch behind {listing(ports, 2)}'} does not answer",
        [*filter(None, [switch]), *ports],
        f"{count(len(ports), 'link')} to it up, but management queries time out",
        "an answer",
        [port.peer_silent or port.where for port in ports],
        steps[bool(switch) :],
        key=identity(*ports),
        on_cable=True,
    )


def _unreachable_hosts(case: Case) -> list[Fault]:
    failures = dict(sorted(case.fabric.unreachable.items()))
    hosts = [
        case.fabric.hosts.get(host_key(name)) or Host(printable(name), host_key(name)) for name in failures
    ]
    fault = Fault(
        "warning",
        f"{listing(hosts, 3)} could not be read",
        hosts,
        listing((f"{name}: {why}" for name, (why, _) in failures.items()), 3),
        "an answer",
        [where for _, where in failures.values()],
        [
            "Check that these hosts are up, that ssh reaches them with no question asked, and that the "
            "command exists there"
        ],
        key="ssh",
    )
    return [fault] if hosts else []


RULE = Rule(
    "node-unresponsive",
    "Link state",
    "A device has a link but does not answer",
    "The switch sees a physical link, but the adapter or switch behind it ignores management queries: it is "
    "hung.",
    'iblinkinfo ("Port not available"), or the time-out lines that discovery prints on standard error.',
    "Any such port is critical. Hosts that `scan --hosts`, pdsh or clush could not reach are one warning.",
    "Remove power from the device. A reboot is not enough.",
    judge,
    "ibdoctor scan --quick",
)
