"""What someone at the rack needs to know beyond the finding itself."""

import shlex
from collections import defaultdict
from dataclasses import dataclass

from ibdoctor.fabric.model import Host, Node, Port
from ibdoctor.rules.case import Case
from ibdoctor.rules.rule import Fault, Subject
from ibdoctor.words import fold_hosts, is_plain_host_name

_ON_A_HOST = {"pcie-degraded", "gpu-fault", "rdma-transport-errors"}


@dataclass
class Impact:
    cage_mates: list[Port]  # other links that go down when the plugs are pulled
    cut_off: list[Host | Node]  # left with no link at all meanwhile
    hosts: list[Host]  # every host that the fault or the repair touches


class Site:
    def __init__(self, case: Case) -> None:
        self._case = case
        self._planes: dict[object, list[Node]] = defaultdict(list)
        for switch in case.fabric.switches:
            if switch.chassis and not switch.module:
                self._planes[switch.chassis].append(switch)

    def location(self, subject: Subject) -> str | None:
        thing = subject.node if isinstance(subject, Port) else subject
        planned = self._case.plan.locations if self._case.plan else {}
        nodes = [thing] if isinstance(thing, Node) else thing.nodes
        stated = (place for pattern, place in self._case.config.locations.items() if thing.matches(pattern))
        return next((planned[node] for node in nodes if node in planned), None) or next(stated, None)

    def impact(self, fault: Fault) -> Impact:
        if not fault.on_cable:
            hosts = [host for end in fault.ends if (host := host_of(end))] if fault.rule in _ON_A_HOST else []
            return Impact([], [], list(dict.fromkeys(hosts)))
        own = {end for port in fault.ports for end in port.ends()}
        mates = [
            mate
            for port in fault.ports
            if port.node.is_switch and port.number and self._case.is_present(port.node)
            for chip in self._planes.get(port.node.chassis, [port.node])
            for number in port.node.panel.cage_mates(port.number)
            if (mate := chip.ports.get(number)) and mate.peer and mate not in own
        ]
        mates = list(
            dict.fromkeys(mate for mate in mates if not (mate.peer in mates and mate.ends()[0] is not mate))
        )
        pulled = sorted(own | {end for mate in mates for end in mate.ends()})
        hosts = [host for end in (*fault.ends, *pulled) if (host := host_of(end))]
        cut_off = self._cut_off(pulled)
        hosts += [thing for thing in cut_off if isinstance(thing, Host)]
        return Impact(mates, cut_off, list(dict.fromkeys(hosts)))

    @staticmethod
    def _cut_off(pulled: list[Port]) -> list[Host | Node]:
        lost: dict[Host | Node, None] = {}
        gone = set(pulled)
        for node in dict.fromkeys(port.node for port in pulled if port.peer):
            if not node.is_switch:
                cards = node.host.nodes if node.host else [node]
                if all(port in gone for card in cards for port in card.linked_ports()):
                    lost[node.host or node] = None
                continue
            links = [(port, port.peer.node) for port in node.linked_ports() if port.peer]
            uplinks = [port for port, other in links if other.is_switch and other is not node]
            if uplinks and gone.issuperset(uplinks):
                lost |= dict.fromkeys(other.host or other for _, other in links if not other.is_switch)
        return list(lost)


def host_of(subject: Subject) -> Host | None:
    return (
        subject
        if isinstance(subject, Host)
        else (subject.node if isinstance(subject, Port) else subject).host
    )


def drain_command(fault: Fault, hosts: list[Host]) -> str | None:
    """Printed, never run. Any host can set its own name, so only plain ones go into a command."""
    names = [host.name for host in hosts if host.named and is_plain_host_name(host.name)]
    if not names or fault.severity == "info":
        return None
    return f"scontrol update nodename={shlex.quote(fold_hosts(names))} state=drain reason={fault.id}"
