"""Switches that are gone altogether, seen from the same gap on every neighbour."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from itertools import pairwise, takewhile
from statistics import median

from ibdoctor.analysis.tree.siblings import Pod, far_node, far_port
from ibdoctor.model.devices import Node, Port

_Free = Callable[[Node], list[int]]
_Rows = dict[Node, dict[int, Node]]  # each neighbour's ports, to who is on them
_Slot = tuple[Node | None, Node | None]  # a hole is named by who is on either side


@dataclass(eq=False)
class GoneSwitch:
    tier: int
    ports: list[Port]
    pod: Pod  # the pod that it was a member or a parent of
    # At the end of the ports in use, or wider than one switch: as likely room to grow.
    doubtful: bool = False
    # A few of the pod still reach a parent in this place, so it has only lost most of its links.
    survives: bool = False

    def distance_from(self, switches: Collection[Node]) -> float:
        """In ports, on one of its neighbours: the leaves of one group of hosts are cabled side by side."""
        hole = self.ports[0]
        near = (port for port in hole.node.linked if far_node(port) in switches)
        return min((abs(port.number - hole.number) for port in near), default=math.inf)


def gone_members(pod: Pod, free: _Free) -> list[GoneSwitch]:
    rows: _Rows = {parent: {} for parent in pod.parents}
    for member, ports in pod.uplinks.items():
        for port in ports:
            rows.get(far_node(port), {})[far_port(port).number] = member
    size, holes = pod.usual_count(), _holes(rows, free)
    for switch, row in rows.items():
        width = max(1, round(size / len(rows)))
        if row and len(after := _run(switch, range(max(row) + 1, max(row) + 1 + width), free)) == width:
            holes[row[max(row)], None] += after
    found = [
        GoneSwitch(pod.tier, ports, pod, doubtful=right is None or 4 * len(ports) > 5 * size)
        for (left, right), ports in holes.items()
        if left is not right and _is_everywhere(ports, rows) and 4 * len(ports) >= 3 * size
    ]
    return _unless_a_habit(found, len(pod.members))


def certain_ports(gone: GoneSwitch) -> list[Port]:
    """Those whose number is empty on every neighbour, unless a member is short of that many links."""
    pod, uses = gone.pod, Counter(port.number for port in gone.ports)
    shortest = min(len(pod.uplinks[member]) + pod.lost[member] for member in pod.members)
    if gone.doubtful or 2 * shortest <= pod.usual_count():
        return []
    return [port for port in gone.ports if uses[port.number] == len(pod.parents)]


def gone_parents(pod: Pod, others: list[Pod], free: _Free) -> list[GoneSwitch]:
    rows = {member: {port.number: far_node(port) for port in ports} for member, ports in pod.uplinks.items()}
    size = median(sum(pod.spread[member][parent] for member in pod.members) for parent in pod.parents)
    found = []
    for (left, right), ports in _holes(rows, free).items():
        if left and left is not right and 2 * len({port.node for port in ports}) >= len(rows):
            ports += _wrapped_round(rows, (left, right), Counter(port.node for port in ports), size, free)
            if _is_everywhere(ports, rows) and 3 * size <= 4 * len(ports) <= 5 * size:
                survives = any(_lies_between(row, (left, right)) for row in rows.values())
                found.append(GoneSwitch(pod.tier + 1, sorted(ports), pod, survives=survives))
    if not found and (ports := _as_in_other_pods(pod, others, free) or _at_an_edge(pod, rows, size, free)):
        found.append(GoneSwitch(pod.tier + 1, ports, pod))
    return _unless_a_habit(found, len(pod.parents))


def _holes(rows: _Rows, free: _Free) -> dict[_Slot, list[Port]]:
    holes: dict[_Slot, list[Port]] = defaultdict(list)
    for switch, row in rows.items():
        empty = set(free(switch))
        for before, after in pairwise([0, *sorted(row)]):
            between = range(before + 1, after)
            if between and empty.issuperset(between):
                holes[row.get(before), row[after]] += map(switch.port, between)
    return holes


def _run(switch: Node, numbers: Iterable[int], free: _Free) -> list[Port]:
    """The ports, up to the first that is in use."""
    return list(map(switch.port, takewhile(set(free(switch)).__contains__, numbers)))


def _is_everywhere(ports: list[Port], rows: _Rows) -> bool:
    return 4 * len({port.node for port in ports}) >= 3 * len(rows) and len(rows) > 1


def _unless_a_habit(found: list[GoneSwitch], switches: int) -> list[GoneSwitch]:
    """Several such holes are how it was cabled, such as leaving every other port empty."""
    return found if sum(not gone.doubtful for gone in found) <= max(1, switches // 8) else []


def _lies_between(row: dict[int, Node], slot: _Slot) -> bool:
    order = [
        parent for before, parent in pairwise([None, *(row[n] for n in sorted(row))]) if parent is not before
    ]
    return slot in zip(order, order[2:], strict=False)


def _wrapped_round(rows: _Rows, slot: _Slot, holes: Counter[Node], size: float, free: _Free) -> list[Port]:
    """Where uplinks go to the parents in turn, the gone one's turn can also come first or last."""
    first, last = min(map(min, rows.values())), max(map(max, rows.values()))
    even = len({min(row) for row in rows.values()}) == 1 == len({max(row) for row in rows.values()})
    ports = []
    for switch, row in rows.items():
        own = _run(switch, range(min(row) - 1, first - 1 - even, -1), free) * (row[min(row)] is slot[1])
        own += _run(switch, range(max(row) + 1, last + 1 + even), free) * (row[max(row)] is slot[0])
        ports += own[: max(0, math.ceil(size / len(rows)) - holes[switch])]
    return ports


def _as_in_other_pods(pod: Pod, others: list[Pod], free: _Free) -> list[Port]:
    """A first or last parent leaves no hole, but the other pods show that its ports are uplinks."""
    peers = [other for other in others if other is not pod and len(other.members) > 1]
    fuller = [other for other in peers if len(other.parents) == len(pod.parents) + 1]
    if len(pod.members) < 2 or 2 * len(fuller) <= len(peers):
        return []
    usual = Counter(number for other in fuller for number in other.pattern)
    numbers = [n for n in sorted(usual) if 2 * usual[n] > len(fuller) and n not in pod.pattern]
    is_empty = all(set(numbers) <= set(free(member)) for member in pod.members)
    return [member.port(number) for member in pod.members for number in numbers] if is_empty else []


def _at_an_edge(pod: Pod, rows: _Rows, size: float, free: _Free) -> list[Port]:
    """With nothing to compare: the upper half's empty ports beside the uplinks are just one parent's."""
    if len(pod.parents) < 3 or len(rows) < 3:
        return []
    before = {s: _run(s, range(min(row) - 1, s.panel.last_port // 2, -1), free) for s, row in rows.items()}
    after = {s: _run(s, range(max(row) + 1, s.panel.last_port + 1), free) for s, row in rows.items()}
    for holes in (before, after):
        ports = sorted(port for own in holes.values() for port in own)
        if not _is_everywhere(ports, rows) or abs(len(ports) - size) > size / 8:
            continue
        short = sum(_needs(pod.uplinks[switch], len(holes[switch])) for switch in rows)
        # Uneven counts that the gap evens out are a sign in themselves.
        agree, would_agree = (
            max(Counter(len(row) + filled * len(holes[switch]) for switch, row in rows.items()).values())
            for filled in (0, 1)
        )
        if 2 * short > len(rows) or (would_agree >= len(rows) - 1 >= 5 and 3 * agree <= 2 * len(rows)):
            return ports
    return []


def _needs(uplinks: list[Port], more: int) -> bool:
    """Is the switch oversubscribed, and would so many more uplinks mend that?"""
    total, up = (sum(port.gbps for port in own) for own in (uplinks[0].node.linked, uplinks))
    return up < total - up <= up * (1 + more / len(uplinks)) + 1
