"""Cables that go where no cable of a tree should."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from enum import Enum

from ibdoctor.analysis.tree.siblings import Pod, far_node, far_port
from ibdoctor.analysis.tree.tiers import Tree
from ibdoctor.model.devices import Node, Port


class Wrong(str, Enum):
    """The values go into finding ids."""

    LOOP = "loop"
    LEVEL = "level"
    SKIP = "skip"
    POD = "pod"
    PARENT = "spine"


@dataclass(eq=False)
class Stray:
    port: Port  # the lower end
    kind: Wrong
    # Each end that should stay, with the port where its cable should go.
    moves: list[tuple[Port, Port]] = field(default_factory=list)
    swapped_with: "Stray | None" = None


def off_tier_cables(tree: Tree) -> list[Stray]:
    strays = []
    for switch in tree.switches:
        for port in switch.linked:
            other = far_node(port)
            if other is switch and port < far_port(port):
                strays.append(Stray(port, Wrong.LOOP))
            elif (
                other.is_switch
                and not tree.no_tree
                and not {switch, other} & tree.side
                and not port.on_backplane
            ):
                step = tree.tier[other] - tree.tier[switch]
                if step > 1 or (step == 0 and switch < other):
                    strays.append(Stray(port, Wrong.SKIP if step else Wrong.LEVEL))
    return strays


def wrong_uplinks(pod: Pod) -> list[Stray]:
    swapped = _out_of_place(pod)
    explained = {stray.port.node for stray in swapped}
    return swapped + [stray for stray in _against_the_counts(pod) if stray.port.node not in explained]


def _out_of_place(pod: Pod) -> list[Stray]:
    """Where a switch's cables sit side by side on each parent, two in each other's row are swapped."""
    uplinks = [port for own in pod.uplinks.values() for port in own]
    alone = [port for port in uplinks if port.node not in _beside(far_port(port))]
    if len(alone) > min(40, len(uplinks) // 10):
        return []
    pairs = [
        (one, other)
        for one in alone
        for switch in _beside(far_port(one))
        for other in pod.uplinks.get(switch, ())
        if far_node(other) is not far_node(one)
        and one.node in _beside(far_port(other))
        and _mends_the_rows(pod, one, other)
    ]

    def gain(pair: tuple[Port, Port]) -> float:
        """How much better the lower ends would fit their own rows and the siblings' pattern."""
        return sum(_fit(pod, a, far_node(b)) - _fit(pod, a, far_node(a)) for a, b in (pair, pair[::-1]))

    strays: list[Stray] = []
    for one, other in sorted(pairs, key=gain, reverse=True):
        if gain((one, other)) > 0 and not any(stray.port.node in (one.node, other.node) for stray in strays):
            first, second = (
                Stray(a, Wrong.PARENT, [(a, far_port(b))]) for a, b in ((one, other), (other, one))
            )
            first.swapped_with, second.swapped_with = second, first
            strays += [first, second]
    return strays


def _mends_the_rows(pod: Pod, one: Port, other: Port) -> bool:
    """Swapped back, would each switch have one unbroken row on each parent, of a usual length?"""
    lengths = Counter(links for spread in pod.spread.values() for links in spread.values())
    for port, partner in ((one, other), (other, one)):
        if len(pod.uplinks[port.node]) < pod.usual_count():  # a missing cable breaks a row too
            return False
        rows = defaultdict(list)
        for far in (far_port(partner if own is port else own) for own in pod.uplinks[port.node]):
            rows[far.node].append(far.number)
        for row in rows.values():
            if max(row) - min(row) >= len(row) or 10 * lengths[len(row)] < lengths.total() or len(row) < 2:
                return False
    return True


def _beside(port: Port) -> list[Node]:
    """Who is on the two ports next to this one."""
    ports = (port.node.ports.get(port.number + step) for step in (-1, 1))
    return [other.peer.node for other in ports if other and other.peer]


def _fit(pod: Pod, port: Port, parent: Node) -> float:
    own_vote = (far_node(port) is parent) / max(1, len(pod.members) - 1)
    return pod.share(port.number, parent) - own_vote + _beside(port).count(parent)


def _against_the_counts(pod: Pod) -> list[Stray]:
    if len(pod.members) < 2:
        return []
    shapes = Counter(_shape(pod, member) for member in pod.members)
    shape, holders = max(sorted(shapes.items()), key=lambda entry: (entry[1], -max(entry[0], default=0)))
    # With two or three links to each spine, which spines get three varies from leaf to leaf.
    regular = 2 * holders >= len(pod.members) or (len(set(shape)) == 1 and len(pod.members) <= 4)
    even = Counter({parent: -(-sum(shape) // len(pod.parents)) for parent in pod.parents})
    allowed = max(shape, default=0) if regular else None
    if not regular and len(pod.members) <= 3 and sum(shape) % len(pod.parents) == 0:
        allowed = max(even.values())
    usual_links = {parent: _usual_links(pod, parent) for parent in pod.parents}
    strays = []
    for member in pod.members:
        wrong = [Stray(port, Wrong.POD) for port in pod.uplinks[member] if far_node(port) not in pod.parents]
        spread = pod.spread[member]
        lacks = any(spread[parent] < min(shape, default=0) for parent in pod.parents)
        if allowed and len(pod.uplinks[member]) <= sum(shape):
            for parent in pod.parents:
                usual = max(allowed, usual_links[parent])
                if spread[parent] > usual and (lacks or len(set(shape)) > 1):
                    wrong += [
                        Stray(port, Wrong.PARENT)
                        for port in _odd_ones(pod, member, parent)[: spread[parent] - usual]
                    ]
        # More than a few is no slip of the hand: that switch was cabled to another design.
        if len(wrong) <= max(1, len(pod.uplinks[member]) // 4):
            strays += wrong
    odd_members = {stray.port.node for stray in strays}
    return strays if len(odd_members) <= max(2, len(pod.members) // 3) else []


def _shape(pod: Pod, member: Node) -> tuple[int, ...]:
    return tuple(sorted(pod.spread[member][parent] for parent in pod.parents))


def _usual_links(pod: Pod, parent: Node) -> int:
    counts = sorted(pod.spread[member][parent] for member in pod.members)
    return counts[(len(counts) - 1) // 2]


def _odd_ones(pod: Pod, member: Node, parent: Node) -> list[Port]:
    """A member's links to one parent, the least like the pattern first."""
    far_numbers = Counter(far_port(port).number for port in pod.uplinks[member])
    links = [port for port in pod.uplinks[member] if far_node(port) is parent]

    def likeness(port: Port) -> float:
        beside = sum(abs(far_port(other).number - far_port(port).number) == 1 for other in links)
        beside += sum(abs(other.number - port.number) == 1 for other in links)
        return (
            3 * pod.share(port.number, parent)
            + far_numbers[far_port(port).number] / len(pod.parents)
            + beside
        )

    return sorted(links, key=likeness)
