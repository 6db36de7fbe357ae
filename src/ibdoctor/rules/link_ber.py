from statistics import mode

from ibdoctor.config import Ber
from ibdoctor.fabric.model import Port
from ibdoctor.hardware.ber import Limits, limits_for
from ibdoctor.hardware.counters import SYMBOL, is_saturated
from ibdoctor.rules.case import Case
from ibdoctor.rules.growth import FEWEST_EVENTS, steady_windows
from ibdoctor.rules.repairs import link_steps
from ibdoctor.rules.rule import RANK, Fault, Judged, Measure, Rule, Severity, Skipped, between
from ibdoctor.words import count, duration

_NO_DATA = "BER not measured: run ibdiagnet --get_phy_info or mlxlink -c, or take two counter samples"


def judge(case: Case) -> Judged | Skipped:
    fabric, coverage = case.fabric, case.fabric.coverage
    read = dict.fromkeys(port.ends()[0] for port in fabric.ports if port.ber)
    grown = dict.fromkeys(port.ends()[0] for port in fabric.ports if port.counters and port.counters.windows)
    faults = [fault for port in read | grown if (fault := _worst(port, case.config.ber))]
    rates = [port.rate.gbps for port in fabric.cables if port.rate]
    total = max(len(fabric.cables), len(read))
    if read and 2 * len(read) >= total:
        return Judged(faults, len(read), total)
    if not (coverage.seconds and rates):
        return Judged(faults, len(read), total) if read else Skipped(fabric.absent.get("counters", _NO_DATA))
    # No errors in a window of n bits shows, with 95% confidence, a BER under 3/n.
    proven = FEWEST_EVENTS / (mode(rates) * 1e9 * coverage.seconds)
    note = (
        f"estimated from symbol errors: {duration(coverage.seconds)} without one proves a BER under "
        f"{proven:.0e}, no better"
    )
    if proven > 3e-12 and not faults and not read:
        return Skipped(
            f"BER not measured, and only {note}; run ibdiagnet --get_phy_info, or use a longer --interval"
        )
    stuck = {
        p.ends()[0]
        for p in fabric.ports
        if p.counters and is_saturated(SYMBOL, p.counters.totals.get(SYMBOL, 0))
    }
    judged = min(len(rates), coverage.window_ports) - len(stuck - set(read))
    return Judged(faults, max(judged, len(faults)), total, note)


def _limits(port: Port, config: Ber) -> Limits:
    record = port.ber[0] if port.ber else None
    rate = (record and record.rate) or port.rate
    fec = port.fec if record is None or record.fec is None else record.fec
    model = port.node.model
    copper = port.module[0].copper if port.module else None
    limits = limits_for(rate.speed if rate else None, fec, model.process_nm if model else None, copper)
    return Limits(
        config.raw or limits.raw,
        config.effective or limits.effective,
        config.symbol or limits.symbol,
        limits.published,
    )


def _worst(port: Port, config: Ber) -> Fault | None:
    faults = [
        fault for end in port.ends() for fault in (_measured(end, config), _estimated(end, config)) if fault
    ]
    return min(faults, key=lambda fault: (RANK[fault.severity], -fault.weight), default=None)


def _severity(measure: Measure, limits: Limits) -> Severity:
    over = measure.value > measure.limit
    if measure.what == "raw":  # FEC still corrects these: the link has lost its margin, not data
        return "warning" if over else "info"
    return "critical" if over and limits.published else "warning"


def _measured(port: Port, config: Ber) -> Fault | None:
    if port.ber is None:
        return None
    (record, where), limits = port.ber, _limits(port, config)
    readings = zip(
        ("raw", "effective", "symbol"), (record.raw, record.effective, record.symbol), limits, strict=False
    )
    measures = [Measure(what, value, limit) for what, value, limit in readings if value is not None and limit]
    high = [measure for measure in measures if measure.value > measure.limit / 2]
    if not high:
        return None
    measure = min(high, key=lambda m: (RANK[_severity(m, limits)], -m.value / m.limit))
    parts = [f"{m.what} {m.value:.0e}" if m.value else f"no {m.what} errors" for m in measures]
    fault = _fault(port, measure, _severity(measure, limits), f"{', '.join(parts)}, at {port}")
    fault.evidence, fault.ber = [where], measures
    return fault


def _estimated(port: Port, config: Ber) -> Fault | None:
    limits = _limits(port, config)
    for window in steady_windows(port):
        errors = window.growth.get(SYMBOL, 0)
        if port.rate and window.seconds and errors >= FEWEST_EVENTS:
            measure = Measure("symbol", errors / (port.rate.gbps * 1e9 * window.seconds), limits.symbol)
            if measure.value > measure.limit / 2:
                observed = (
                    f"about {measure.value:.0e}: {count(errors, 'symbol error')} in "
                    f"{duration(window.seconds)}, at {port}"
                )
                fault = _fault(port, measure, _severity(measure, limits), observed)
                fault.evidence, fault.ber = [window.where], [measure]
                return fault
    return None


def _fault(port: Port, measure: Measure, severity: Severity, observed: str) -> Fault:
    position = "over" if measure.value > measure.limit else "close to"
    return Fault(
        severity,
        f"{between(port)} has {'an' if measure.what == 'effective' else 'a'} {measure.what} BER of "
        f"{measure.value:.0e}, {position} the limit of {measure.limit:.0e}",
        port.ends(),
        observed,
        f"{measure.what} BER under {measure.limit:.0e}",
        [],
        link_steps(port),
        on_cable=True,
        weight=measure.value / measure.limit,
    )


RULE = Rule(
    "link-ber",
    "Link quality",
    "A link's bit error rate is too high",
    "Raw BER is before FEC, effective BER is what FEC leaves, and symbol BER is what applications feel. "
    "Without a reading, symbol BER is estimated from counter growth. A lifetime count is never turned into "
    "a BER.",
    "ibdiagnet2.net_dump_ext, PHY_DB16 in db_csv, mlxlink -c, or two counter samples.",
    "NVIDIA's 2023 field limits by chip, speed, FEC and medium; where one of those is unknown, the most "
    "lenient row that fits. Links before EDR use 1e-12. Effective and symbol BER are critical over the "
    "limit and a warning over half of it; raw BER is a warning and `info`. XDR has no published limits, so "
    "it only ever warns, at 1e-11 effective and 1e-12 symbol. `[ber]` overrides each. An estimate needs 3 "
    "errors.",
    "Clean and reseat both ends, cross-test, then replace the cable.",
    judge,
    "ibdoctor scan --interval 600",
)
