"""PortExtendedSpeedsCounters, which perfquery and ibdiagnet name a little differently."""

from collections import Counter
from collections.abc import Iterable

from ibdoctor.parsers.records import Address, LaneRecord


def lane_record(at: Address, line: int, counts: Iterable[tuple[str, int, int]]) -> LaneRecord:
    """From each counter's name in lower case, its lane and its value."""
    raw, lost = Counter[int](), Counter[int]()
    for name, lane, value in counts:
        if value:
            (lost if name.startswith(("errordetection", "fecuncorrect")) else raw)[lane] += value
    return LaneRecord(
        at, line, *(tuple(own[lane] for lane in range(max(own, default=-1) + 1)) for own in (raw, lost))
    )
