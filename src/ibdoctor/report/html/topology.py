"""Lays the switches out by tier. Hosts fold into their leaves, and healthy cables into bundles."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from ibdoctor.fabric.cabling import Cabling
from ibdoctor.fabric.model import Node, Port
from ibdoctor.report.html.orders import Order
from ibdoctor.rules.case import Case
from ibdoctor.words import count, natural

WIDTH = 1100
MOST_NAMED = 36  # switches in a tier; past that they are small squares, boxed by pod
_MOST_BOXES = 14
_MOST_BUNDLES = 3000
_MARGIN, _SQUARE, _LETTER, _BETWEEN_TIERS = 64, 17, 6.6, 120

Point = tuple[float, float]


@dataclass
class Tile:
    """One switch."""

    switch: Node
    x: float
    y: float
    width: float
    height: float
    hosts: int
    label: str = ""
    slanted: bool = False
    orders: list[Order] = field(default_factory=list)  # about the switch itself, or its hosts

    def anchor(self, upwards: bool) -> Point:
        return self.x + self.width / 2, self.y + (0 if upwards else self.height)


@dataclass(eq=False)
class Box:
    x: float
    y: float
    width: float
    height: float
    label: str

    def anchor(self, upwards: bool) -> Point:
        return self.x + self.width / 2, self.y + (0 if upwards else self.height)


class Line(NamedTuple):
    path: str
    width: float
    order: Order | None = None
    mark: Point = (0, 0)


@dataclass
class Picture:
    width: float = WIDTH
    height: float = 0
    rows: list[tuple[str, float]] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)
    tiles: dict[Node, Tile] = field(default_factory=dict)
    bundles: list[Line] = field(default_factory=list)
    faulty: list[Line] = field(default_factory=list)


def draw(case: Case, orders: list[Order]) -> Picture | None:
    if not case.cablings:
        return None
    tiers: dict[int, list[list[Node]]] = defaultdict(list)
    for cabling in case.cablings:
        for tier, own in _groups(cabling).items():
            tiers[tier] += own
    tree = max((cabling.tree for cabling in case.cablings), key=lambda tree: tree.height)
    picture = Picture()
    box_of: dict[Node, Box] = {}
    boxed = any(sum(map(len, groups)) > MOST_NAMED for groups in tiers.values())
    y = 50.0
    for tier in sorted(tiers, reverse=True):
        picture.rows.append(("" if tree.no_tree or len(tiers) == 1 else tree.tier_name(tier), y + 18))
        place = _place_boxes if boxed else _place_named
        y += place(tiers[tier], y, tree.hosts, picture, box_of) + _BETWEEN_TIERS
    picture.height = y - _BETWEEN_TIERS + (20 if boxed else 60)
    _bundle(tree.near, box_of, picture)
    _mark(orders, picture)
    return picture


def _groups(cabling: Cabling) -> dict[int, list[list[Node]]]:
    """Leaves by pod; above them, switches by the group that they mostly serve."""
    tree = cabling.tree
    group_of = {
        member: number for number, pod in enumerate(cabling.pods) if pod.tier == 1 for member in pod.members
    }
    members: dict[tuple[int, int], list[Node]] = defaultdict(list)
    for switch in sorted(tree.switches, key=lambda switch: (tree.tier[switch], natural(switch.title))):
        tier = tree.tier[switch]
        if tier > 1:
            below = Counter(group_of[child] for child in tree.links_to(switch, tier - 1))
            group, share = below.most_common(1)[0] if below else (-1, 0)
            group_of[switch] = group if 2 * share > below.total() else -1
        members[tier, group_of.setdefault(switch, -1)].append(switch)
    first_leaf = {group: natural(own[0].title) for (tier, group), own in members.items() if tier == 1}
    groups = defaultdict(list)
    for tier, group in sorted(members, key=lambda key: (key[1] < 0, first_leaf.get(key[1], []))):
        groups[tier].append(members[tier, group])
    return groups


def _place_named(
    groups: list[list[Node]], y: float, hosts: dict[Node, int], picture: Picture, box_of: dict[Node, Box]
) -> float:
    switches = [switch for group in groups for switch in group]
    step = (WIDTH - _MARGIN - 30) / len(switches)
    width = min(step - 5, 190)
    fits = int((width - 4) / _LETTER)
    longest = max(len(switch.title) for switch in switches)
    slanted = longest > fits and fits < 12
    for position, switch in enumerate(switches):
        x = _MARGIN + step * position + (step - width) / 2
        room = 22 if slanted else fits
        label = switch.title if len(switch.title) <= room else "…" + switch.title[1 - room :]
        picture.tiles[switch] = Tile(switch, x, y, width, 28, hosts[switch], label, slanted)
        box_of[switch] = Box(x, y, width, 28, "")
    return 28 + slanted * min(longest, 22) * _LETTER * 0.8


def _place_boxes(
    groups: list[list[Node]], top: float, hosts: dict[Node, int], picture: Picture, box_of: dict[Node, Box]
) -> float:
    per_row = math.ceil(len(groups) / math.ceil(len(groups) / _MOST_BOXES))
    step = (WIDTH - _MARGIN - 6) / per_row
    y = top
    for start in range(0, len(groups), per_row):
        tallest = 0.0
        for position, group in enumerate(groups[start : start + per_row]):
            columns = min(max(len(group), 4), int((step - 14) // _SQUARE))
            width, height = columns * _SQUARE + 8, math.ceil(len(group) / columns) * _SQUARE + 24
            adapters = sum(hosts[switch] for switch in group)
            label = count(adapters, "HCA") if adapters > len(group) else count(len(group), "switch")
            box = Box(_MARGIN + step * position + (step - width) / 2, y, width, height, label)
            picture.boxes.append(box)
            for index, switch in enumerate(group):
                row, column = divmod(index, columns)
                x, own_y = box.x + 5 + column * _SQUARE, y + 5 + row * _SQUARE
                picture.tiles[switch] = Tile(switch, x, own_y, _SQUARE - 2, _SQUARE - 2, hosts[switch])
                box_of[switch] = box
            tallest = max(tallest, height)
        y += tallest + 12
    return y - top - 12


def _route(one: Tile | Box, other: Tile | Box, along: float = 0.5) -> tuple[str, Point]:
    """The path between two things, and a point on it. Within a row it is an arch."""
    if abs(one.y - other.y) < 2 * _SQUARE:
        (x1, y1), (x2, y2) = one.anchor(True), other.anchor(True)
        spread = 16 if x1 == x2 else 0
        path = (
            f"M{x1:.0f} {y1:.0f}C{x1 - spread:.0f} {y1 - 44:.0f} {x2 + spread:.0f} {y2 - 44:.0f} "
            f"{x2:.0f} {y2:.0f}"
        )
        return path, ((x1 + x2) / 2, (y1 + y2) / 2 - 33)
    lower, upper = (one, other) if one.y > other.y else (other, one)
    (x1, y1), (x2, y2) = lower.anchor(True), upper.anchor(False)
    return f"M{x1:.0f} {y1:.0f}L{x2:.0f} {y2:.0f}", (x1 + (x2 - x1) * along, y1 + (y2 - y1) * along)


def _bundle(near: dict[Node, Counter[Node]], box_of: dict[Node, Box], picture: Picture) -> None:
    cables: Counter[tuple[Box, Box]] = Counter()
    for switch, others in near.items():
        for other, number in others.items():
            one, two = sorted((box_of[switch], box_of[other]), key=lambda box: (box.y, box.x))
            if switch < other and one is not two:
                cables[one, two] += number
    for (one, two), number in cables.most_common(_MOST_BUNDLES):
        picture.bundles.append(Line(_route(one, two)[0], round(min(9, 0.4 + math.sqrt(number) / 2.5), 1)))


def _mark(orders: list[Order], picture: Picture) -> None:
    tiles = picture.tiles
    for order in orders:
        cables = [(a, b) for a, b in order.fault.cables if b and a.node in tiles and b.node in tiles]
        for one, other in dict.fromkeys((one.node, other.node) for one, other in cables[:20]):
            # Staggered, so that the numbers of neighbouring cables do not cover each other.
            path, mark = _route(tiles[one], tiles[other], 0.25 + 0.13 * (order.number % 5))
            picture.faulty.append(Line(path, 2, order, mark))
        drawn = {port.node for cable in cables for port in cable}
        switches = dict.fromkeys(switch for end in order.fault.ends for switch in _switches_of(end, order))
        for switch in switches if len(switches) <= 40 else ():
            if switch in tiles and (switch not in drawn or picture.boxes):
                tiles[switch].orders.append(order)


def _switches_of(end: object, order: Order) -> list[Node]:
    """A fault on a host or an adapter shows on its leaf."""
    if isinstance(end, Port):
        return [end.node] if end.node.is_switch or not end.peer else [end.peer.node]
    if order.fault.ports:
        return []
    nodes = [end] if isinstance(end, Node) else getattr(end, "nodes", [])[:1]
    leaves = [
        port.peer.node for node in nodes if not node.is_switch for port in node.linked_ports() if port.peer
    ]
    return leaves or nodes
