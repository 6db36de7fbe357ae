"""Counter samples, to totals and growth."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise

from ibdoctor.fabric.fabric import Coverage, Fabric
from ibdoctor.fabric.model import Counters, Port, Where, Window
from ibdoctor.fabric.sources import epoch
from ibdoctor.hardware.counters import WIDE
from ibdoctor.parsers.records import CounterRecord, Dump
from ibdoctor.words import count


@dataclass
class Sample:
    """One dump's totals. Only samples of one format are subtracted: tools choose different counters."""

    dump: Dump
    time: float | None
    users: tuple[str, ...] = ()
    values: dict[Port, tuple[dict[str, int], int]] = field(default_factory=dict)
    failed_lids: set[int] = field(default_factory=set)

    def counts_absent_as_zero(self, port: Port) -> bool:
        sweep = self.dump.sweep
        if sweep is None or (port.lid or port.node.lid) in self.failed_lids:
            return False
        return not sweep.failures or bool(self.failed_lids)


def merge_counters(
    records: list[tuple[Dump, CounterRecord, Port]], dumps: list[Dump], fabric: Fabric
) -> list[Sample]:
    failed = {lid for dump in dumps for lid in dump.failed_lids}
    samples: dict[tuple[object, ...], Sample] = {
        (id(dump), None, ()): Sample(dump, _epoch(dump), failed_lids=failed) for dump in dumps if dump.sweep
    }
    for dump, record, port in records:
        if record.seconds:
            _add_window(
                port, Window(_merge_twins(record.values), record.seconds, Where(dump.file, record.line))
            )
            continue
        key = id(dump), record.time, record.users
        if key not in samples:
            samples[key] = Sample(dump, epoch(record.time) if record.time else _epoch(dump), record.users)
        earlier, line = samples[key].values.get(port, ({}, record.line))
        samples[key].values[port] = earlier | record.values if earlier else record.values, line
    ordered = sorted(
        samples.values(), key=lambda sample: (sample.time or 0, sample.dump.file, sample.dump.line)
    )
    _cover(ordered, fabric)
    for port, series in _by_port(ordered).items():
        for run in _runs(series):
            _total(port, run)
            if len(run) > 1 and _order_is_known(run):
                _subtract(port, run, fabric.coverage)
    for run in _runs([sample for sample in ordered if sample.dump.sweep]):
        if len(run) > 1 and _order_is_known(run):
            _cover_window(fabric.coverage, run[0], run[-1], fabric.coverage.ports)
        elif len(run) > 1:
            fabric.notes.append(
                f"{run[0].dump.file} and {run[1].dump.file} carry no times, so they were not subtracted; "
                "give the older one as --baseline"
            )
    return ordered


def subtract_baseline(before: list[Sample], baseline: Fabric, now: list[Sample], fabric: Fabric) -> None:
    ports = [port for node in baseline.nodes for port in node.ports.values()]
    twins = {port: twin for port in ports if (twin := fabric.same_port(port))}
    moved = [
        Sample(
            sample.dump,
            sample.time if sample.time is not None else _epoch(baseline),
            sample.users,
            {twins[port]: value for port, value in sample.values.items() if port in twins},
            sample.failed_lids,
        )
        for sample in before
    ]
    present = {twin for port, twin in twins.items() if port.is_up or not baseline.has_topology}
    earlier = _by_port(moved)
    sweeps = [sample for sample in moved if sample.dump.sweep]
    for port, series in _by_port(now).items():
        if port in present or not baseline.has_topology:
            for run in _runs(series):
                old = [s for s in earlier.get(port, sweeps) if _kind(s) == _kind(run[0])]
                if old:
                    _subtract(port, [old[-1], _dated(run[-1], fabric)], fabric.coverage)
    for sample in now:
        for old_sweep in sweeps:
            if sample.dump.sweep and _kind(old_sweep) == _kind(sample):
                _cover_window(fabric.coverage, old_sweep, _dated(sample, fabric), fabric.coverage.ports)


def _epoch(source: Dump | Fabric) -> float | None:
    return epoch(source.time) if source.time else None


def _dated(sample: Sample, fabric: Fabric) -> Sample:
    time = sample.time if sample.time is not None else _epoch(fabric)
    return Sample(sample.dump, time, sample.users, sample.values, sample.failed_lids)


def _kind(sample: Sample) -> tuple[object, ...]:
    return sample.dump.format, sample.users


def _by_port(samples: list[Sample]) -> dict[Port, list[Sample]]:
    """Each port's samples in order, among them the sweeps that left it out for being zero."""
    ports: dict[Port, list[Sample]] = {port: [] for sample in samples for port in sample.values}
    for sample in samples:
        for port in ports if sample.dump.sweep else sample.values:
            if port in sample.values or sample.counts_absent_as_zero(port):
                ports[port].append(sample)
    return ports


def _runs(samples: list[Sample]) -> list[list[Sample]]:
    if len(samples) == 1:
        return [samples]
    runs = defaultdict(list)
    for sample in samples:
        runs[_kind(sample)].append(sample)
    return list(runs.values())


def _order_is_known(run: list[Sample]) -> bool:
    times = [sample.time for sample in run]
    return (None not in times and times[0] != times[-1]) or len({sample.dump.file for sample in run}) == 1


def _merge_twins(values: dict[str, int]) -> dict[str, int]:
    if not any(name.endswith(WIDE) for name in values):
        return values  # not copied: a full subnet has a quarter of a million of these
    merged: dict[str, int] = {}
    for name, value in values.items():
        name = name.removesuffix(WIDE)
        if value > merged.get(name, -1):
            merged[name] = value
    return merged


def _total(port: Port, run: list[Sample]) -> None:
    for sample in run[-1:] if len(run) > 1 and _order_is_known(run) and run[0].dump.sweep else run:
        if port not in sample.values:
            continue
        values, line = sample.values[port]
        if port.counters is None:
            port.counters = Counters(Where(sample.dump.file, line), _merge_twins(values))
            continue
        if not port.counters.totals:
            port.counters.where = Where(sample.dump.file, line)
        known = port.counters.totals
        port.counters.totals = known | {n: max(v, known.get(n, 0)) for n, v in _merge_twins(values).items()}


def _subtract(port: Port, run: list[Sample], coverage: Coverage) -> None:
    growth: dict[str, int] = defaultdict(int)
    compared = False
    for earlier, later in pairwise(run):
        old, new = (sample.values.get(port, ({}, 0))[0] for sample in (earlier, later))
        sweep = earlier.dump.sweep
        for name, value in new.items():
            is_zero = (
                sweep and name.removesuffix(WIDE) not in sweep.hidden and earlier.counts_absent_as_zero(port)
            )
            if name in old or is_zero:
                compared = True
                # Counters stick and never wrap, so a lower value means a reset: all of it is new.
                growth[name] += value - old.get(name, 0) if value >= old.get(name, 0) else value
    if compared and not run[0].dump.sweep:
        coverage.compared.add(port)
        _cover_window(coverage, run[0], run[-1], len(coverage.compared))
    if grown := {name: value for name, value in _merge_twins(growth).items() if value}:
        last = next(sample for sample in reversed(run) if port in sample.values)
        _add_window(
            port, Window(grown, _seconds(run[0], run[-1]), Where(last.dump.file, last.values[port][1]))
        )


def _seconds(first: Sample, last: Sample) -> float | None:
    return last.time - first.time if first.time and last.time and last.time > first.time else None


def _add_window(port: Port, window: Window) -> None:
    port.counters = port.counters or Counters(window.where)
    port.counters.windows.append(window)


def _cover_window(coverage: Coverage, first: Sample, last: Sample, ports: int) -> None:
    coverage.window_ports = min(coverage.ports, max(coverage.window_ports, ports))
    coverage.seconds = max(coverage.seconds or 0, _seconds(first, last) or 0) or None


def _cover(samples: list[Sample], fabric: Fabric) -> None:
    coverage = fabric.coverage
    coverage.ports = len({port for sample in samples for port in sample.values})
    sweeps = [(sample, sample.dump.sweep) for sample in samples if sample.dump.sweep]
    for sample, sweep in sweeps:
        ports = sweep.ports
        if fabric.has_topology:
            up = [port for port in fabric.ports if port.is_up and (port.peer or port.node.is_switch)]
            ports = min(ports, sum((port.lid or port.node.lid) not in sample.failed_lids for port in up))
        coverage.ports = max(coverage.ports, ports) if not fabric.has_topology else max(ports, 1)
        if sweep.seconds:
            coverage.window_ports = coverage.ports
            coverage.seconds = max(coverage.seconds or 0, sweep.seconds)
    if sweeps:
        coverage.hidden = frozenset.intersection(*(sweep.hidden for _, sweep in sweeps))
        sample, sweep = sweeps[-1]
        if sweep.failures:
            fabric.notes.append(
                f"{sample.dump.file}: {count(sweep.failures, 'counter query', 'counter queries')} failed"
            )
