"""The small charts, as positions from 0 to 100 along a track."""

import math
from collections import defaultdict
from datetime import timedelta
from typing import NamedTuple

from ibdoctor.report.html.orders import Order
from ibdoctor.rules.case import Case
from ibdoctor.rules.rule import Fault, Measure, between
from ibdoctor.words import listing, natural, ratio_text

MOST_ROWS = 30
_BER_EXPONENTS = (-16, 0)


class Chart(NamedTuple):
    rows: list[dict[str, object]]
    axis: list[str]  # evenly spaced labels
    hidden: int


def _chart(rows: list[dict[str, object]], axis: list[str]) -> Chart | None:
    return Chart(rows[:MOST_ROWS], axis, max(0, len(rows) - MOST_ROWS)) if rows else None


def _faults(orders: list[Order]) -> list[tuple[Order, Fault]]:
    return [(o, fault) for o in orders for fault in (o.fault, *o.fault.symptoms) if fault.tag != "group"]


def _percent(share: float) -> float:
    return round(100 * min(1, max(0, share)), 1)


def _name(fault: Fault) -> str:
    return between(fault.ports[0]) if fault.ports else listing(fault.ends)


def flaps(case: Case, orders: list[Order]) -> Chart | None:
    flapping = [(order, fault) for order, fault in _faults(orders) if fault.times]
    if not flapping or not case.fabric.timeline:
        return None
    end = case.fabric.timeline.now
    span = max(1.1 * (end - min(fault.times[0] for _, fault in flapping)), timedelta(seconds=4))
    start = end - span
    rows: list[dict[str, object]] = [
        {
            "order": order,
            "name": _name(fault),
            "drops": len(fault.times),
            "ticks": sorted({_percent((time - start) / span) for time in fault.times}),
        }
        for order, fault in flapping
    ]
    style = (
        "%H:%M:%S" if span < timedelta(minutes=20) else "%H:%M" if span < timedelta(days=1) else "%b %d %H:%M"
    )
    return _chart(rows, [(start + span * step / 4).strftime(style) for step in range(5)])


def ber(orders: list[Order]) -> Chart | None:
    low, high = _BER_EXPONENTS

    def place(value: float) -> float:
        return _percent((math.log10(value) - low) / (high - low)) if value > 0 else 0

    def row(order: Order, fault: Fault, measure: Measure) -> dict[str, object]:
        return {
            "order": order,
            "name": _name(fault),
            "text": f"{measure.what} {f'{measure.value:.0e}' if measure.value else 'clean'}, limit "
            f"{measure.limit:.0e}",
            "value": place(measure.value),
            "limit": place(measure.limit),
            "over": measure.value > measure.limit,
        }

    rows = [row(order, fault, measure) for order, fault in _faults(orders) for measure in fault.ber]
    return _chart(rows, [f"1e{exponent}" if exponent else "1" for exponent in range(low, high + 1, 4)])


def leaves(case: Case) -> Chart | None:
    """Leaves with the same figures share a row, and the worst come first."""
    alike = defaultdict(list)
    for load in case.loads.values():
        if load.tier == 1 and load.down:
            alike[load.down, load.up, load.design_up].append(load.switch.title)
    top = max((max(figures) for figures in alike), default=1)
    rows: list[dict[str, object]] = [
        {
            "name": listing(sorted(alike[down, up, design], key=natural), 2),
            "text": f"{down:,g} down, {up:,g} up" + (f" of {design:,g}" if up < design else ""),
            "ratio": ratio_text(down / up),
            "down": _percent(down / top),
            "up": _percent(up / top),
            "design": _percent(design / top),
        }
        for down, up, design in sorted(alike, key=lambda f: (f[1] / f[2], f[1] / f[0]))
    ]
    return _chart(rows, [f"{top * step / 4:,.0f}" for step in range(5)])
