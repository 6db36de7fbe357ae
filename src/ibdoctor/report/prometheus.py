"""Metrics for node_exporter's textfile collector. Series grow with faults and switches, never with ports."""

from collections import Counter
from collections.abc import Iterable

from ibdoctor.diagnose.diagnosis import Diagnosis
from ibdoctor.fabric.model import Port
from ibdoctor.fabric.sources import epoch
from ibdoctor.report import verdict
from ibdoctor.rules.rule import RANK, Fault
from ibdoctor.words import guid_text

_BYTES_PER_GBIT = 125e6


def render(diagnosis: Diagnosis) -> str:
    from prometheus_client import CollectorRegistry, Gauge, generate_latest

    registry = CollectorRegistry()

    def gauge(name: str, help: str, labels: str, samples: Iterable[tuple[tuple[object, ...], float]]) -> None:
        metric = Gauge(f"ibdoctor_{name}", help, labels.split(), registry=registry)
        for values, value in samples:
            (metric.labels(*values) if values else metric).set(value)

    result, fabric, summary = diagnosis.result, diagnosis.case.fabric, diagnosis.result.summary
    counts = Counter((finding.rule, finding.severity) for finding in result.findings if not finding.waived)
    every = [(check.rule, severity) for check in result.checks for severity in RANK]
    faults = verdict.to_fix(result)
    gauge("findings", "Findings that are not waived.", "rule severity", ((key, counts[key]) for key in every))
    gauge("findings_waived", "Findings that a waiver covers.", "", [((), verdict.tally(result)["waived"])])
    gauge(
        "finding_info",
        "One series for each warning or critical finding.",
        "id rule severity title",
        (((f.id, f.rule, f.severity, f.title), 1) for f in faults),
    )
    gauge(
        "faulty_link",
        "One series for each cable that a finding names.",
        "id rule severity a_name a_port a_guid b_name b_port b_guid",
        (((f.id, f.rule, f.severity, *ends), 1) for f in faults for ends in _cables(diagnosis.faults[f.id])),
    )
    skipped = (((check.rule,), check.status == "skipped") for check in result.checks)
    gauge("rule_skipped", "1 if the rule had no evidence to judge.", "rule", skipped)
    gauge("scan_complete", "0 if input was damaged or a needed tool failed.", "", [((), result.complete)])
    if fabric.time:
        gauge("scan_timestamp_seconds", "When the capture was taken.", "", [((), epoch(fabric.time))])
    for name, size in (
        ("switches", summary.switches),
        ("adapters", summary.adapters),
        ("links", summary.links),
    ):
        gauge(name, f"How many {name} the fabric has.", "", [((), size)])
    gauge(
        "switch_bandwidth_bytes_per_second",
        "A switch's data rate towards its hosts, up the tree, and up the tree as designed.",
        "switch tier direction",
        (
            ((load.switch.title, load.tier, direction), gbps * _BYTES_PER_GBIT)
            for load in diagnosis.case.loads.values()
            for direction, gbps in (("down", load.down), ("up", load.up), ("design_up", load.design_up))
        ),
    )
    return generate_latest(registry).decode()


def _cables(fault: Fault) -> list[tuple[object, ...]]:
    return [(*_end(one), *_end(other)) for one, other in fault.cables]


def _end(port: Port | None) -> tuple[object, ...]:
    if port is None:
        return "", "", ""
    return (
        port.node.name,
        port.number,
        guid_text(guid) if (guid := port.node.guid or port.node.any_guid) else "",
    )
