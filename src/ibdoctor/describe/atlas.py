"""Arranges the switches by tier and pod."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from ibdoctor.analysis.cabling.intent import Cabling
from ibdoctor.analysis.case import Case
from ibdoctor.describe.inventory import host_facts, inventory
from ibdoctor.domain.names import natural
from ibdoctor.domain.phrases import tier_name
from ibdoctor.model.devices import Node
from ibdoctor.view.atlas import Atlas, Row, Switch


def make_atlas(cases: Sequence[Case]) -> tuple[Atlas, dict[Node, int]]:
    """With each switch's place in it."""
    fabrics, cablings = [case.fabric for case in cases], [own for case in cases for own in case.cablings]
    trees = [cabling.tree for cabling in cablings]
    hosts = {switch: tree.hosts[switch] for tree in trees for switch in tree.switches}
    places = {switch: place for place, switch in enumerate(hosts)}
    tiers: dict[int, list[list[int]]] = defaultdict(list)
    for cabling in cablings:
        for tier, group in _groups(cabling):
            tiers[tier].append([places[switch] for switch in group])
    tallest = max(trees, key=lambda tree: tree.height, default=None)
    named = tallest if tallest and not tallest.no_tree and len(tiers) > 1 else None
    atlas = Atlas(
        [Switch(switch.title, number) for switch, number in hosts.items()],
        [Row(tier_name(named.tier_name(t)) if named else "", tiers[t]) for t in sorted(tiers, reverse=True)],
        {(places[a], places[b]): n for t in trees for a in t.switches for b, n in t.near[a].items() if a < b},
        inventory(fabrics),
        [host_facts(host) for fabric in fabrics for host in fabric.hosts.values() if host.was_read],
        max((fabric.timeline.now for fabric in fabrics if fabric.timeline), default=None),
    )
    return atlas, places


def _groups(cabling: Cabling) -> list[tuple[int, list[Node]]]:
    """Leaves by pod; above them, switches by the group that they mostly serve."""
    tree = cabling.tree
    group_of = {member: n for n, pod in enumerate(cabling.pods) if pod.tier == 1 for member in pod.members}
    members: dict[tuple[int, int], list[Node]] = defaultdict(list)
    for switch in sorted(tree.switches, key=lambda switch: (tree.tier[switch], natural(switch.title))):
        tier = tree.tier[switch]
        if tier > 1:
            below = Counter(group_of[child] for child in tree.links_to(switch, tier - 1))
            group, share = below.most_common(1)[0] if below else (-1, 0)
            group_of[switch] = group if 2 * share > below.total() else -1
        members[tier, group_of.setdefault(switch, -1)].append(switch)
    first_leaf = {group: natural(own[0].title) for (tier, group), own in members.items() if tier == 1}
    return [
        (key[0], members[key]) for key in sorted(members, key=lambda k: (k[1] < 0, first_leaf.get(k[1], [])))
    ]
