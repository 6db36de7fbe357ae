"""What a switch's siblings say that its uplinks should be."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from ibdoctor.analysis.tree.pods import pods
from ibdoctor.analysis.tree.tiers import Tree
from ibdoctor.model.devices import Node, Port


@dataclass
class Pod:
    """Switches of one tier under the same parents."""

    tier: int
    members: list[Node]
    uplinks: dict[Node, list[Port]]
    parents: list[Node] = field(default_factory=list)
    # For each port number, which parents the members reach through it.
    pattern: dict[int, Counter[Node]] = field(default_factory=lambda: defaultdict(Counter))
    spread: dict[Node, Counter[Node]] = field(default_factory=dict)

    # For each member, its ports towards a parent that all or nearly all of them have lost.
    lost: Counter[Node] = field(default_factory=Counter)

    def usual_count(self) -> int:
        """The highest count that a fair share of the members have: faults only ever take links away."""
        counts = Counter(len(self.uplinks[member]) + self.lost[member] for member in self.members)
        most = max(counts.values())
        return max(
            n
            for n, holders in counts.items()
            if holders == most or (holders > 1 and 4 * holders >= len(self.members))
        )

    def share(self, number: int, parent: Node | None = None) -> float:
        """How many of a member's siblings go up through this port (to this parent), from 0 to 1."""
        votes = self.pattern.get(number, Counter())
        return (votes[parent] if parent else votes.total()) / max(1, len(self.members) - 1)


def find_pods(tree: Tree) -> list[Pod]:
    found = []
    for tier in range(1, tree.height):
        spread = {switch: Counter(tree.links_to(switch, tier + 1)) for switch in tree.at(tier)}
        own = []
        for members in pods({switch: parents for switch, parents in spread.items() if parents}):
            uplinks = {s: [p for p in s.linked if p.peer and p.peer.node in spread[s]] for s in members}
            pod = Pod(tier, members, uplinks, spread={switch: spread[switch] for switch in members})
            for port in (port for ports in uplinks.values() for port in ports):
                pod.pattern[port.number][far_node(port)] += 1
            own.append(pod)
        _assign_parents(own)
        found += own
    return found


def _assign_parents(tier: list[Pod]) -> None:
    """A parent that one member of a pod reaches, and more members of another, is the other pod's."""
    reach = [Counter(parent for member in pod.members for parent in pod.spread[member]) for pod in tier]
    best: Counter[Node] = Counter()
    for pod, counts in zip(tier, reach, strict=True):
        best |= Counter(
            {parent: 100 * n // len(pod.members) for parent, n in counts.items() if len(pod.members) > 1}
        )
    for pod, counts in zip(tier, reach, strict=True):
        shares = {parent: 100 * n // len(pod.members) for parent, n in counts.items()}
        pod.parents = sorted(
            parent for parent, share in shares.items() if share > 50 or share >= best[parent]
        )


def far_node(port: Port) -> Node:
    assert port.peer
    return port.peer.node


def far_port(port: Port) -> Port:
    assert port.peer
    return port.peer
