"""The transport's own counters, which RoCE ports have too."""

from collections.abc import Collection, Mapping

from ibdoctor.analysis.case import Case
from ibdoctor.analysis.growth import is_fast
from ibdoctor.domain.counters import amount
from ibdoctor.domain.message import Message, msg
from ibdoctor.domain.phrases import listing, within
from ibdoctor.model.devices import Port, Window
from ibdoctor.rules.kit.rule import Need


def sampled(case: Case, names: Collection[str]) -> list[Port]:
    compared = case.fabric.coverage.compared
    return sorted(
        port for port in compared if port.counters and any(n in port.counters.totals for n in names)
    )


def two_samples_of(names: Collection[str]) -> Need:
    lack = msg("no two samples of the hosts' RDMA counters: scan with --hosts or --prometheus")
    return lambda case: None if sampled(case, names) else lack


def grown(port: Port, names: Collection[str], per_hour: float) -> tuple[dict[str, int], Window | None]:
    for window in port.windows:
        if fast := {n: window.growth[n] for n in names if is_fast(window.growth.get(n, 0), window, per_hour)}:
            return fast, window
    return {}, None


def growth_words(growth: Mapping[str, int], window: Window) -> Message:
    events = listing(amount(name, value) for name, value in growth.items())
    return msg("{events} {within}", events=events, within=within(window.seconds))
