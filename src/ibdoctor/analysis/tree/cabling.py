"""Holds one tree against its own pattern: wrong cables, then missing switches and cables."""

from collections import Counter
from dataclasses import dataclass, field

from ibdoctor.analysis.tree.gaps import Gap, GapFinder
from ibdoctor.analysis.tree.gone import GoneSwitch, certain_ports, gone_members, gone_parents
from ibdoctor.analysis.tree.siblings import Pod, far_node, far_port, find_pods
from ibdoctor.analysis.tree.strays import Stray, Wrong, off_tier_cables, wrong_uplinks
from ibdoctor.analysis.tree.tiers import Tree
from ibdoctor.config import SwitchDesign
from ibdoctor.model.devices import Node, Port


@dataclass
class Cabling:
    tree: Tree
    pods: list[Pod] = field(default_factory=list)
    strays: list[Stray] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    gone: list[GoneSwitch] = field(default_factory=list)
    thin: list[tuple[Node, int, int]] = field(default_factory=list)  # built with fewer uplinks: has, usual

    @property
    def can_judge(self) -> bool:
        return self.tree.is_whole and not self.tree.no_tree and self.tree.height > 1

    def pods_by_member(self) -> dict[Node, Pod]:
        return {member: pod for pod in self.pods for member in pod.members}


def design_of(switch: Node, designs: tuple[SwitchDesign, ...]) -> list[SwitchDesign]:
    return [design for design in designs if switch.matches(design.name)]


def check_cabling(tree: Tree, designs: tuple[SwitchDesign, ...]) -> Cabling:
    cabling = Cabling(tree)
    strays = off_tier_cables(tree)
    if cabling.can_judge:
        cabling.pods = find_pods(tree)
        strays += [
            stray
            for pod in cabling.pods
            for stray in wrong_uplinks(pod)
            if stray.port.node not in _idle_leaves(pod, tree)
        ]
    else:
        strays = [stray for stray in strays if stray.kind is Wrong.LOOP]
    cabling.strays = [
        stray
        for stray in strays
        if not any(design.any_cabling for end in stray.port.ends for design in design_of(end.node, designs))
    ]
    if not cabling.can_judge:
        return cabling

    def reserved(switch: Node) -> set[int]:
        return {number for design in design_of(switch, designs) for number in design.unused_ports}

    finder = GapFinder(cabling.pods, {end for stray in cabling.strays for end in stray.port.ends}, reserved)
    _place_wrong_uplinks(cabling, finder)
    _find_gone_parents(cabling, finder)
    # No missing cable is to be sent to the ports of a switch that is gone.
    vacated = {
        port
        for pod in cabling.pods
        for gone in gone_members(pod, finder.free_numbers)
        for port in certain_ports(gone)
    }
    finder.claim(vacated)
    _find_gaps(cabling, finder, designs)
    finder.release(vacated)
    _find_gone_members(cabling, finder)
    _find_hosts_on_spines(cabling)
    return cabling


def _idle_leaves(pod: Pod, tree: Tree) -> list[Node]:
    """Those still waiting for hosts, among leaves that have theirs. Their cabling may be provisional."""
    idle = [member for member in pod.members if pod.tier == 1 and not tree.hosts[member]]
    return idle if len(idle) < len(pod.members) else []


def _place_wrong_uplinks(cabling: Cabling, finder: GapFinder) -> None:
    pod_of = cabling.pods_by_member()
    uplinks = [
        stray for stray in cabling.strays if stray.kind in (Wrong.POD, Wrong.PARENT) and not stray.moves
    ]
    for stray in uplinks:
        switch = stray.port.node
        pod, spread = pod_of[switch], Counter(pod_of[switch].spread[switch])
        if far := finder.far_end(pod, switch, stray.port.number, spread, avoid=far_node(stray.port))[0]:
            stray.moves.append((stray.port, far))
    holders = {far_port(stray.port): stray for stray in uplinks}
    for stray in uplinks:
        other = holders.get(stray.moves[0][1]) if stray.moves else None
        if other and other is not stray and not other.swapped_with and not stray.swapped_with:
            stray.swapped_with, other.swapped_with = other, stray


def _find_gaps(cabling: Cabling, finder: GapFinder, designs: tuple[SwitchDesign, ...]) -> None:
    holders: dict[Port, Stray] = {end: stray for stray in cabling.strays for end in stray.port.ends}
    explained = Counter(port.node for gone in cabling.gone for port in gone.ports)
    for pod in cabling.pods:
        in_full = pod.usual_count()
        for switch in pod.members:
            has, usual = len(pod.uplinks[switch]), in_full - explained[switch]
            stated = next((d.uplinks for d in design_of(switch, designs) if d.uplinks is not None), None)
            stated = stated and max(has, stated - explained[switch])
            if has >= (usual if stated is None else stated):
                continue
            lost_only_the_gone = pod.lost[switch] <= explained[switch]
            if stated is None and lost_only_the_gone and finder.is_thin_by_design(pod, switch, usual):
                cabling.thin.append((switch, has, usual))
                continue
            for gap in finder.find(pod, switch, stated or usual, insist=stated is not None):
                if gap.far and (stray := holders.get(gap.port) or holders.get(gap.far)):
                    stray.moves.append((gap.port, gap.far))
                cabling.gaps.append(gap)


def _find_gone_parents(cabling: Cabling, finder: GapFinder) -> None:
    for pod in cabling.pods:
        others = [other for other in cabling.pods if other.tier == pod.tier]
        for gone in gone_parents(pod, others, finder.free_numbers):
            pod.lost.update(port.node for port in gone.ports)
            if not gone.survives:
                cabling.gone.append(gone)
                finder.claim(gone.ports)


def _find_gone_members(cabling: Cabling, finder: GapFinder) -> None:
    finder.claim(gap.port for gap in cabling.gaps)
    from_above = [gone for pod in cabling.pods for gone in gone_members(pod, finder.free_numbers)]
    for gone in from_above:  # in a pod that is still being built, a gap is a leaf yet to come
        gone.doubtful |= 4 * len(_idle_leaves(gone.pod, cabling.tree)) >= len(gone.pod.members)
    for gone in cabling.gone:
        # A spine is missed by its cores too: likeliest those that the rest of its pod does not reach.
        parents = set(gone.pod.parents)
        twins = [
            other
            for other in from_above
            if other.tier == gone.tier and (not other.doubtful or parents.isdisjoint(other.pod.members))
        ]
        if twins:
            twin = min(twins, key=lambda other: (other.doubtful, not parents.isdisjoint(other.pod.members)))
            from_above.remove(twin)
            gone.ports += twin.ports
    cabling.gone += from_above


def _find_hosts_on_spines(cabling: Cabling) -> None:
    """Swapping a host's cable with an uplink joins two leaves, and puts the host among a spine's leaves."""
    pod_of = cabling.pods_by_member()
    for stray in (stray for stray in cabling.strays if stray.kind in (Wrong.LEVEL, Wrong.LOOP)):
        for uplink, other in (stray.port.ends, stray.port.ends[::-1]):
            pod = pod_of.get(uplink.node)
            if pod is None or pod.tier > 1 or pod.share(uplink.number) < 0.5 or pod.share(other.number):
                continue
            spine = pod.pattern[uplink.number].most_common(1)[0][0]
            hosts = [port for port in spine.linked if not far_node(port).is_switch]
            if len(hosts) == 1:
                stray.moves = [(uplink, hosts[0]), (other, far_port(hosts[0]))]
                cabling.gaps = [gap for gap in cabling.gaps if gap.port != uplink]
