"""Serves the last window's statistics to Prometheus."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.metrics_core import Metric
from prometheus_client.registry import Collector

from ibdoctor.errors import IbdoctorError
from ibdoctor.watch.sampler import Window

_BYTES_PER_MEGABIT = 125_000
_PORT = ["device", "port"]


def parse_address(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    if not (port.isascii() and port.isdecimal() and 0 < int(port[:6]) < 65536):
        raise IbdoctorError(f'--listen "{text}" should be PORT or ADDRESS:PORT')
    return host.strip("[]") or "127.0.0.1", int(port)


class Exporter(Collector):
    def __init__(self, address: str) -> None:
        self._windows: list[Window] = []
        self._totals: dict[tuple[str, str, str, str], int] = {}
        host, port = parse_address(address)
        registry = CollectorRegistry()
        registry.register(self)
        try:
            start_http_server(port, host, registry)
        except OSError as error:
            raise IbdoctorError(f"cannot listen on {host}:{port}: {error.strerror}") from None

    def update(self, windows: list[Window]) -> None:
        # Replaced whole, never changed in place: the server reads them from its own thread.
        totals = dict(self._totals)
        for window in windows:
            grown = [("late", "", window.late), ("gaps", "", window.gaps)]
            for kind, counter, number in grown + [("errors", name, n) for name, n in window.errors.items()]:
                key = kind, window.device, str(window.port), counter
                totals[key] = totals.get(key, 0) + number
        self._windows, self._totals = windows, totals

    def collect(self) -> Iterator[Metric]:
        rates = GaugeMetricFamily(
            "ibdoctor_watch_bytes_per_second",
            "Traffic in the last window.",
            labels=[*_PORT, "direction", "stat"],
        )
        links = GaugeMetricFamily("ibdoctor_watch_link_bytes_per_second", "The link's rate.", labels=_PORT)
        ends = GaugeMetricFamily(
            "ibdoctor_watch_window_end_timestamp_seconds", "When the last window ended.", labels=_PORT
        )
        for window in self._windows:
            port = [window.device, str(window.port)]
            ends.add_metric(port, window.end.timestamp())
            if window.link_mbps:
                links.add_metric(port, window.link_mbps * _BYTES_PER_MEGABIT)
            for direction, stats in (("rx", window.rx), ("tx", window.tx)):
                for stat, mbps in stats._asdict().items() if stats else ():
                    rates.add_metric([*port, direction, stat], mbps * _BYTES_PER_MEGABIT)
        counters = {
            "late": CounterMetricFamily(
                "ibdoctor_watch_late_samples", "Samples missed or taken late.", labels=_PORT
            ),
            "gaps": CounterMetricFamily("ibdoctor_watch_gaps", "Samples that gave no rate.", labels=_PORT),
            "errors": CounterMetricFamily(
                "ibdoctor_watch_errors", "Growth of error counters.", labels=[*_PORT, "counter"]
            ),
        }
        for (kind, *labels), total in self._totals.items():
            counters[kind].add_metric(labels, total)
        yield from (rates, links, ends, *counters.values())
