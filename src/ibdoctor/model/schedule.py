"""What a scheduler says of the hosts. It knows hosts that are on no fabric, so it is kept beside them."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple


class Allotment(NamedTuple):
    """Of one host's whole GPUs. None where the input does not say."""

    name: str
    total: int | None
    allocatable: int | None
    allocated: int | None
    is_closed: bool
    is_sliced: bool
    users: frozenset[str]  # pods and jobs


class Schedule(NamedTuple):
    hosts: Mapping[str, Allotment] = MappingProxyType({})  # by their keys
    ended: frozenset[str] = frozenset()  # pods
    lacks_phases: bool = False  # so pods that have ended still count
    # Whether ibdoctor, running elsewhere, found each host unfit. None stands for all the others.
    unfit: Mapping[str | None, bool] = MappingProxyType({})
