from collections import defaultdict

from ibdoctor.fabric.model import Host, Where
from ibdoctor.hardware.xids import UNKNOWN_XID, XIDS
from ibdoctor.parsers.records import GpuRecord
from ibdoctor.rules.case import Case
from ibdoctor.rules.rule import RANK, Fault, Judged, Rule, Severity, Skipped
from ibdoctor.words import listing

_Problem = tuple[Severity, str, str, Where]
_Samples = list[tuple[GpuRecord, Where]]

_DIAGNOSE = (
    "Drain the host, reset the GPU and run `dcgmi diag -r 3`; replace the GPU if it fails or this recurs"
)
_COOLING = "Check the host's fans, airflow and inlet temperature"
_XID_BLAME: dict[str, tuple[Severity, str]] = {
    "hardware": ("critical", _DIAGNOSE),
    "either": (
        "warning",
        "Read the kernel log around the XID; if it recurs with other jobs, run `dcgmi diag -r 3`",
    ),
    "application": ("info", "Tell the job's owner: this is an application error, not a hardware fault"),
}
# Metrics that are bad whenever they are above zero, and those that are bad when they grow.
_FLAGS: dict[str, tuple[Severity, str, str]] = {
    "ROW_REMAP_FAILURE": ("critical", "a failed row remap", "Replace the GPU"),
    "RETIRED_PENDING": ("warning", "memory pages waiting to be retired", "Reset the GPU when its job ends"),
    "RETIRED_DBE": ("warning", "pages retired after double-bit errors", _DIAGNOSE),
    "ECC_DBE_VOL_TOTAL": ("critical", "double-bit ECC errors", _DIAGNOSE),
    "UNCORRECTABLE_REMAPPED_ROWS": (
        "info",
        "rows remapped after uncorrectable errors",
        "Nothing to do unless there are more",
    ),
    "RETIRED_SBE": ("info", "pages retired after single-bit errors", "Nothing to do unless there are more"),
    "CLOCK_EVENTS_COUNT:hw_thermal": ("warning", "thermal throttling", _COOLING),
    "CLOCK_EVENTS_COUNT:sw_thermal": ("warning", "thermal throttling", _COOLING),
    "CLOCK_EVENTS_COUNT:hw_power_brake": (
        "warning",
        "power-brake throttling",
        "Check the host's power supplies and feeds",
    ),
}
_GROWING: dict[str, tuple[int, str, str]] = {
    "PCIE_REPLAY_COUNTER": (3, "growing PCIe replays", "Power the host off and reseat the GPU and its riser"),
    "THERMAL_VIOLATION": (1, "thermal throttling", _COOLING),
}


def judge(case: Case) -> Judged | Skipped:
    gpus = [
        (host, gpu, samples)
        for host in case.fabric.hosts.values()
        for gpu, samples in sorted(host.gpus.items())
    ]
    if not gpus:
        return Skipped("no GPU data: scan with --prometheus, or add dcgm-exporter's metrics page")
    faults = [_fault(host, gpu, problems) for host, gpu, samples in gpus if (problems := _problems(samples))]
    telling = ("XID_ERRORS", *_FLAGS, *_GROWING)
    judged = sum(any(record.metric.startswith(telling) for record, _ in samples) for *_, samples in gpus)
    return (
        Judged(faults, judged, len(gpus))
        if judged
        else Skipped("the GPU metrics include no XID, memory or PCIe errors", (), 0, len(gpus))
    )


def _problems(samples: _Samples) -> list[_Problem]:
    series: dict[str, _Samples] = defaultdict(list)
    for record, where in sorted(samples, key=lambda pair: pair[0].time.timestamp() if pair[0].time else 0):
        series[record.metric].append((record, where))
    problems: list[_Problem] = []
    for metric, points in series.items():
        (first, _), (last, where) = points[0], points[-1]
        grew = last.value - first.value
        # The plain metric holds the last code; the others count one code each.
        code = (
            last.value
            if metric == "XID_ERRORS"
            else metric.partition(":")[2]
            if metric.startswith("XID") and last.value
            else 0
        )
        if code and str(code).replace(".", "", 1).isdecimal() and (number := int(float(code))):
            xid = XIDS.get(number, UNKNOWN_XID)
            severity, step = _XID_BLAME[xid.blames]
            problems.append((severity, f"XID {number} ({xid.meaning})", step, where))
        elif metric in _FLAGS and last.value:
            severity, words, step = _FLAGS[metric]
            problems.append(("warning" if grew > 0 and severity == "info" else severity, words, step, where))
        elif metric in _GROWING and grew >= _GROWING[metric][0]:
            problems.append(("warning", *_GROWING[metric][1:], where))
    return sorted(
        {problem[1]: problem for problem in problems}.values(), key=lambda problem: RANK[problem[0]]
    )


def _fault(host: Host, gpu: str, problems: list[_Problem]) -> Fault:
    severity, first, _, _ = problems[0]
    words = listing((text for _, text, _, _ in problems), 8)
    return Fault(
        severity,
        f"GPU {gpu} in {host} has {first}",
        [host],
        words + ("; the exporter keeps showing an XID after the GPU has recovered" if "XID" in words else ""),
        "no errors",
        [where for *_, where in problems],
        list(dict.fromkeys(step for _, _, step, _ in problems)),
        key=f"{host.key} gpu {gpu}",
    )


RULE = Rule(
    "gpu-fault",
    "Host",
    "A GPU reports a fault",
    "A sick GPU stalls a whole collective job, and is easily taken for a slow network.",
    "dcgm-exporter's metrics, from Prometheus or a saved page.",
    "Hardware XIDs, double-bit errors and failed row remaps are critical. Growing PCIe replays, thermal and "
    "power-brake throttling, retired pages and unclear XIDs are warnings. Application XIDs are `info`. "
    "Ordinary power capping is normal.",
    "Drain the host, reset the GPU and run `dcgmi diag`.",
    judge,
    "dcgmi diag -r 3",
)
