"""The transport's own counters, which RoCE ports have too."""

from collections.abc import Collection

from ibdoctor.fabric.model import Port, Window
from ibdoctor.hardware.counters import FLOW_CONTROL, TRANSPORT
from ibdoctor.rules.case import Case
from ibdoctor.rules.growth import is_fast, windows
from ibdoctor.rules.pcie_degraded import NO_HOST_DATA
from ibdoctor.rules.rule import Crowd, Fault, Judged, Rule, Severity, Skipped, Subject
from ibdoctor.words import duration, listing

_NO_SAMPLES = Skipped(f"no two samples of the hosts' RDMA counters: {NO_HOST_DATA}")
_PER_HOUR = 3600  # one a second


def _sampled(case: Case, names: Collection[str]) -> list[Port]:
    return sorted(
        port
        for port in case.fabric.coverage.compared
        if port.counters and any(n in port.counters.totals for n in names)
    )


def _grown(port: Port, names: Collection[str], per_hour: float) -> tuple[dict[str, int], Window | None]:
    for window in windows(port):
        if grown := {
            name: window.growth[name]
            for name in names
            if is_fast(window.growth.get(name, 0), window, per_hour)
        }:
            return grown, window
    return {}, None


def _words(grown: dict[str, int], window: Window) -> str:
    span = f"in {duration(window.seconds)}" if window.seconds else "between the two samples"
    return (
        f"{listing(f'{value:,} {(TRANSPORT | FLOW_CONTROL)[name]}' for name, value in grown.items())} {span}"
    )


def _places(port: Port) -> list[Subject]:
    """Where a fault of this host would be: its own link first."""
    host = port.node.host
    return [
        port,
        *(other for node in (host.nodes if host else ()) for other in node.ports.values()),
        *([host] if host else []),
    ]


def judge_transport(case: Case) -> Judged | Skipped:
    ports = _sampled(case, TRANSPORT)
    faults = []
    for port in ports:
        grown, window = _grown(port, TRANSPORT, case.config.errors.per_hour)
        if window:
            only_timeouts = list(grown) == ["local_ack_timeout_err"]
            faults.append(
                Fault(
                    "warning",
                    f"{port} is losing RDMA packets",
                    [port],
                    _words(grown, window),
                    "no growth",
                    [window.where],
                    [
                        *(
                            [
                                "Check whether a peer of this host's job has died: time-outs alone often "
                                "mean that"
                            ]
                            * only_timeouts
                        ),
                        "Look for a bad link on the paths that its job uses, starting with its own",
                    ],
                    causes=_places(port),
                    crowd=Crowd(
                        "loss", "adapters are losing RDMA packets, which points at a link that they share"
                    ),
                    weight=sum(grown.values()),
                )
            )
    return Judged(faults, len(ports), max(len(ports), len(case.fabric.adapters))) if ports else _NO_SAMPLES


# In order of precedence: the counters, how bad, what it means, and where to look.
_CONGESTION: list[tuple[tuple[str, ...], Severity, str, str]] = [
    (
        ("rp_cnp_ignored",),
        "warning",
        "ignores congestion notices",
        "Fix the set-up: enable ECN and congestion control for this priority on the adapter",
    ),
    (
        ("tx_pause",),
        "warning",
        "cannot keep up with its traffic",
        "Look at the host, not the network: its PCIe link, memory bandwidth and CPU",
    ),
    (
        ("rx_pause",),
        "warning",
        "is being paused by congestion in the network",
        "Look at the switches and the receivers of its traffic, not at this host",
    ),
    (
        ("np_ecn_marked_roce_packets", "np_cnp_sent"),
        "info",
        "sees congestion in the network towards it",
        "Look for many senders to this one host",
    ),
    (
        ("rp_cnp_handled",),
        "info",
        "is slowing down for congestion in the network",
        "Look at the receivers of its traffic",
    ),
]


def judge_congestion(case: Case) -> Judged | Skipped:
    ports = _sampled(case, FLOW_CONTROL)
    faults = []
    for port in ports:
        for names, severity, meaning, advice in _CONGESTION:
            setup = names == ("rp_cnp_ignored",)
            grown, window = _grown(port, names, 0 if setup else _PER_HOUR)
            if window:
                faults.append(
                    Fault(
                        severity,
                        f"{port} {meaning}",
                        [port],
                        _words(_grown(port, FLOW_CONTROL, _PER_HOUR)[0] | grown, window),
                        "no growth" if setup else "little growth",
                        [window.where],
                        [advice],
                        key=f"{port.identity} {names[0]}",
                        causes=[port.node.host] if port.node.host and names == ("tx_pause",) else (),
                        crowd=Crowd(names[0], f"adapters are alike: each {meaning}"),
                    )
                )
                if not setup:
                    break
    return Judged(faults, len(ports), max(len(ports), len(case.fabric.adapters))) if ports else _NO_SAMPLES


TRANSPORT_ERRORS = Rule(
    "rdma-transport-errors",
    "Host",
    "An adapter is losing RDMA packets",
    "Sequence errors and ack time-outs show loss somewhere on the path. A bad link on that host explains "
    "them.",
    "Two samples of hw_counters, from sysfs or metrics.",
    "At least 3, and `errors.per_hour` (120).",
    "Fix the bad link on the path, or the dead peer.",
    judge_transport,
    "ibdoctor scan --hosts NODESET",
)
CONGESTION = Rule(
    "rdma-congestion",
    "Host",
    "RDMA traffic is being slowed or paused",
    "Pauses that a host sends mean that it cannot keep up. Pauses that it receives, ECN marks and "
    "congestion notices mean congestion in the network. Ignored notices are a set-up fault.",
    "Two samples of hw_counters and `ethtool -S`, or metrics.",
    "One a second. Pauses are a warning; ECN is congestion control at work, and `info`. Three ignored "
    "notices are a warning.",
    "Each finding says whether to look at the host or the network.",
    judge_congestion,
    "ibdoctor scan --hosts NODESET",
)
