"""The shapes that a fabric can have."""

from enum import Enum

from ibdoctor.domain.message import Message, msg


class Shape(str, Enum):
    """The values are in the JSON report."""

    SINGLE_SWITCH = "single switch"
    PAIR = "pair"
    FAT_TREE = "fat tree"
    JOINED_TREES = "joined trees"
    DRAGONFLY_PLUS = "dragonfly+"
    DRAGONFLY = "dragonfly"
    TORUS = "torus"
    FULL_MESH = "full mesh"
    RING = "ring"
    IRREGULAR = "irregular"

    @property
    def called(self) -> Message:
        return _NAMES[self]


_NAMES = {
    Shape.SINGLE_SWITCH: msg("a single switch"),
    Shape.PAIR: msg("a pair of switches"),
    Shape.FAT_TREE: msg("a fat tree"),
    Shape.JOINED_TREES: msg("trees joined at their tops"),
    Shape.DRAGONFLY_PLUS: msg("a dragonfly+"),
    Shape.DRAGONFLY: msg("a dragonfly"),
    Shape.TORUS: msg("a torus or grid"),
    Shape.FULL_MESH: msg("a full mesh"),
    Shape.RING: msg("a ring"),
    Shape.IRREGULAR: msg("of no regular shape"),
}
