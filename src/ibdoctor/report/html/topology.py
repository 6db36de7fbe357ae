"""Lays the switches out by tier. Hosts fold into their leaves, and healthy cables into bundles."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ibdoctor.domain import phrases
from ibdoctor.domain.message import Text, plural
from ibdoctor.report.html.orders import Order
from ibdoctor.view.atlas import Atlas, Switch

WIDTH = 1100
MOST_NAMED = 36  # switches in a tier; past that they are small squares, boxed by pod
_MOST_BOXES = 14
_MOST_BUNDLES = 3000
_MARGIN, _SQUARE, _LETTER, _BETWEEN_TIERS = 64, 17, 6.6, 120

Point = tuple[float, float]


@dataclass(eq=False)
class Box:
    x: float
    y: float
    width: float
    height: float
    label: Text = ""

    def anchor(self, upwards: bool) -> Point:
        return self.x + self.width / 2, self.y + (0 if upwards else self.height)


@dataclass(eq=False, kw_only=True)
class Tile(Box):
    switch: Switch
    box: Box | None = None  # around its pod
    slanted: bool = False
    orders: list[Order] = field(default_factory=list)  # about the switch itself, or its hosts


class Line(NamedTuple):
    path: str
    width: float
    order: Order | None = None
    mark: Point = (0, 0)


@dataclass
class Picture:
    width: float = WIDTH
    height: float = 0
    rows: list[tuple[Text, float]] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)
    tiles: dict[int, Tile] = field(default_factory=dict)
    bundles: list[Line] = field(default_factory=list)
    faulty: list[Line] = field(default_factory=list)


def draw(atlas: Atlas, orders: list[Order]) -> Picture | None:
    if not atlas.rows:
        return None
    picture = Picture()
    boxed = any(sum(map(len, row.groups)) > MOST_NAMED for row in atlas.rows)
    y = 50.0
    for name, groups in atlas.rows:
        picture.rows.append((name, y + 18))
        y += (_place_boxes if boxed else _place_named)(groups, y, atlas, picture) + _BETWEEN_TIERS
    picture.height = y - _BETWEEN_TIERS + (20 if boxed else 60)
    _bundle(atlas, picture)
    _mark(orders, picture)
    return picture


def _place_named(groups: Sequence[Sequence[int]], y: float, atlas: Atlas, picture: Picture) -> float:
    switches = {place: atlas.switches[place] for group in groups for place in group}
    step = (WIDTH - _MARGIN - 30) / len(switches)
    width = min(step - 5, 190)
    fits = int((width - 4) / _LETTER)
    longest = max(len(switch.name) for switch in switches.values())
    slanted = longest > fits and fits < 12
    room = 22 if slanted else fits
    for position, (place, switch) in enumerate(switches.items()):
        x = _MARGIN + step * position + (step - width) / 2
        label = switch.name if len(switch.name) <= room else "…" + switch.name[1 - room :]
        picture.tiles[place] = Tile(x, y, width, 28, label, switch=switch, slanted=slanted)
    return 28 + slanted * min(longest, 22) * _LETTER * 0.8


def _place_boxes(groups: Sequence[Sequence[int]], top: float, atlas: Atlas, picture: Picture) -> float:
    per_row = math.ceil(len(groups) / math.ceil(len(groups) / _MOST_BOXES))
    step = (WIDTH - _MARGIN - 6) / per_row
    y = top
    for start in range(0, len(groups), per_row):
        tallest = 0.0
        for position, group in enumerate(groups[start : start + per_row]):
            columns = min(max(len(group), 4), int((step - 14) // _SQUARE))
            width, height = columns * _SQUARE + 8, math.ceil(len(group) / columns) * _SQUARE + 24
            hosts = sum(atlas.switches[place].hosts for place in group)
            label = (
                plural("{n:,} HCA", "{n:,} HCAs", hosts)
                if hosts > len(group)
                else phrases.switches(len(group))
            )
            box = Box(_MARGIN + step * position + (step - width) / 2, y, width, height, label)
            picture.boxes.append(box)
            for index, place in enumerate(group):
                row, column = divmod(index, columns)
                corner = box.x + 5 + column * _SQUARE, y + 5 + row * _SQUARE
                picture.tiles[place] = Tile(
                    *corner, _SQUARE - 2, _SQUARE - 2, switch=atlas.switches[place], box=box
                )
            tallest = max(tallest, height)
        y += tallest + 12
    return y - top - 12


def _route(one: Box, other: Box, along: float = 0.5) -> tuple[str, Point]:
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


def _bundle(atlas: Atlas, picture: Picture) -> None:
    cables: Counter[tuple[Box, Box]] = Counter()
    for pair, number in atlas.trunks.items():
        tiles = (picture.tiles[place] for place in pair)
        one, two = sorted((tile.box or tile for tile in tiles), key=lambda box: (box.y, box.x))
        if one is not two:
            cables[one, two] += number
    for (one, two), number in cables.most_common(_MOST_BUNDLES):
        picture.bundles.append(Line(_route(one, two)[0], round(min(9, 0.4 + math.sqrt(number) / 2.5), 1)))


def _mark(orders: list[Order], picture: Picture) -> None:
    tiles = picture.tiles
    for order in orders:
        for one, other in dict.fromkeys(order.work.trunks[:20]):
            # Staggered, so that the numbers of neighbouring cables do not cover each other.
            path, mark = _route(tiles[one], tiles[other], 0.25 + 0.13 * (order.number % 5))
            picture.faulty.append(Line(path, 2, order, mark))
        drawn = {place for pair in order.work.trunks for place in pair}
        for place in order.work.switches if len(order.work.switches) <= 40 else ():
            if place not in drawn or picture.boxes:
                tiles[place].orders.append(order)
