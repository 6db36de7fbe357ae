"""Switches that are gone altogether, seen from the same gap on every neighbour."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from ibdoctor.fabric.model import Node, Port
from ibdoctor.fabric.siblings import Pod, far_node, far_port


@dataclass
class GoneSwitch:
    tier: int
    ports: list[Port]
    pod: Pod  # the pod that it was a member or a parent of
    # At the end of the ports in use, or wider than one switch: as likely room to grow.
    doubtful: bool = False


def gone_members(pod: Pod, free: Callable[[Node], list[int]]) -> list[GoneSwitch]:
    rows: dict[Node, dict[int, Node]] = {parent: {} for parent in pod.parents}
    for member, ports in pod.uplinks.items():
        for port in ports:
            rows.get(far_node(port), {})[far_port(port).number] = member
    return _holes(rows, free, pod.usual_count(), pod.tier, pod)


def gone_parents(pod: Pod, others: list[Pod], free: Callable[[Node], list[int]]) -> list[GoneSwitch]:
    rows = {member: {port.number: far_node(port) for port in ports} for member, ports in pod.uplinks.items()}
    size = round(median(sum(pod.spread[member][parent] for member in pod.members) for parent in pod.parents))
    found = [gone for gone in _holes(rows, free, size, pod.tier + 1, pod) if not gone.doubtful]
    # A first or last parent leaves no hole, but the other pods show that its ports are uplinks.
    fuller = [
        other for other in others if len(other.parents) == len(pod.parents) + 1 and len(other.members) > 1
    ]
    peers = [other for other in others if other is not pod and len(other.members) > 1]
    if not found and len(pod.members) > 1 and 2 * len(fuller) > len(peers):
        usual = Counter(number for other in fuller for number in other.pattern)
        numbers = [n for n in sorted(usual) if 2 * usual[n] > len(fuller) and n not in pod.pattern]
        if numbers and all(set(numbers) <= set(free(member)) for member in pod.members):
            found.append(GoneSwitch(pod.tier + 1, [m.port(n) for m in pod.members for n in numbers], pod))
    return found


def _holes(
    rows: dict[Node, dict[int, Node]], free: Callable[[Node], list[int]], size: int, tier: int, pod: Pod
) -> list[GoneSwitch]:
    """`rows` maps each neighbour's ports to who is on them. A hole is named by who is on either side."""
    holes: dict[tuple[Node | None, Node | None], list[Port]] = defaultdict(list)
    for switch, row in rows.items():
        empty = set(free(switch))
        numbers = [0, *sorted(row)]
        for before, after in pairwise(numbers):
            between = range(before + 1, after)
            if between and empty.issuperset(between):
                holes[row.get(before), row[after]] += [switch.port(number) for number in between]
        width = max(1, round(size / len(rows)))
        if row and empty.issuperset(trailing := range(numbers[-1] + 1, numbers[-1] + 1 + width)):
            holes[row[numbers[-1]], None] += [switch.port(number) for number in trailing]
    found = []
    for (left, right), ports in holes.items():
        everywhere = 4 * len({port.node for port in ports}) >= 3 * len(rows) and len(rows) > 1
        if everywhere and left is not right and 4 * len(ports) >= 3 * size:
            found.append(GoneSwitch(tier, ports, pod, doubtful=right is None or 4 * len(ports) > 5 * size))
    # Several such holes are a habit of whoever cabled it, such as leaving every other port empty.
    return (
        found
        if sum(not gone.doubtful for gone in found)
        <= max(1, len(set().union(*(r.values() for r in rows.values()))) // 8)
        else []
    )
