"""A rule in words, for `ibdoctor explain` and the rule reference."""

from enum import Enum
from typing import NamedTuple

from ibdoctor.domain.message import Message, msg


class Area(Enum):
    LINK_STATE = msg("Link state")
    LINK_QUALITY = msg("Link quality")
    VERSIONS = msg("Versions")
    SUBNET_MANAGER = msg("Subnet manager")
    TOPOLOGY = msg("Topology")
    ROUTES = msg("Routes and traffic")
    SWITCH = msg("Switch")
    HOST = msg("Host")
    OTHER = msg("Other")


class Description(NamedTuple):
    area: Area
    summary: Message
    meaning: Message
    evidence: Message
    thresholds: Message
    repair: Message
    verify: str = "ibdoctor scan"  # the command that shows whether a repair worked
