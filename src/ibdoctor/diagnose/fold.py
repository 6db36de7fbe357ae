"""Which finding explains which."""

from collections import defaultdict

from ibdoctor.fabric.model import Node, Port
from ibdoctor.rules.rule import RANK, Fault, Subject

# Of several faults on one cable, the earliest here is the thing to fix and the rest are its symptoms.
_ON_ONE_CABLE = [
    "node-unresponsive",
    "node-missing",
    "link-disabled",
    "link-down",
    "tree-miswired",
    "rail-miswired",
    "plan-mismatch",
    "link-degraded",
    "link-flapping",
    "link-ber",
    "link-errors",
    "link-init",
    "cable-health",
    "tree-missing-uplink",
    "sm-log-errors",
]
_BAD_LINK = {
    "link-degraded",
    "link-flapping",
    "link-ber",
    "link-errors",
    "cable-health",
    "link-down",
    "link-init",
}
_LOST_LINK = {
    "node-missing",
    "node-unresponsive",
    "link-disabled",
    "plan-mismatch",
    "tree-miswired",
    "tree-missing-uplink",
}
# For a rule's faults that name where a cause would be: the rules whose faults can be that cause.
_CAUSED_BY = {
    "tree-oversubscribed": {"link-degraded", "link-down", "link-init"} | _LOST_LINK,
    "congestion": {"link-degraded", "pcie-degraded"},
    "link-errors": {"link-errors", "link-ber"},
    "link-down": {"node-missing"},
    "link-flapping": {"link-down"},
    "sm-log-errors": {"node-unresponsive", "node-missing", "link-flapping"},
    "rdma-transport-errors": _BAD_LINK,
    "rdma-congestion": {"pcie-degraded"},
}
# What a fault explains at the places that it names beyond its own ends.
_EXPLAINS = {"sm-missing": {"link-init"}, "node-missing": set(_ON_ONE_CABLE) - {"node-unresponsive"}}


def fold(faults: list[Fault]) -> list[Fault]:
    """Hangs each fault under the one that explains it, and returns those that stand alone."""
    parent: dict[Fault, Fault] = {}

    def root(fault: Fault) -> Fault:
        while fault in parent:
            fault = parent[fault]
        return fault

    def adopt(cause: Fault, fault: Fault) -> None:
        if fault not in parent and root(cause) is not fault:
            parent[fault] = cause

    at: dict[Subject, list[Fault]] = defaultdict(list)
    for fault in faults:
        for place in _places(fault):
            at[place].append(fault)
    for cause in faults:
        for place in cause.explains:
            for fault in at.get(place, ()):
                if fault.rule in _EXPLAINS[cause.rule] and fault.rule != cause.rule:
                    adopt(cause, fault)
    owners: dict[Port, Fault] = {}
    for fault in sorted((f for f in faults if f.on_cable and f not in parent), key=_precedence):
        if owner := _owner(fault, owners):
            adopt(owner, fault)
        for port in fault.ports:
            owners.setdefault(port, fault)
    for fault in faults:
        possible = _CAUSED_BY.get(fault.rule, set())
        causes = (
            c
            for place in fault.causes
            for c in at.get(place, ())
            if c.rule in possible and c is not fault and c.severity != "info" and not c.causes
        )
        if found := next(causes, None):
            adopt(found, fault)
    for fault in parent:
        root(fault).symptoms.append(fault)
    return [fault for fault in faults if fault not in parent]


def _places(fault: Fault) -> list[Subject]:
    hosts = [
        end.host for end in fault.ends if isinstance(end, Node) and end.host and fault.rule == "pcie-degraded"
    ]
    return [*fault.ends, *hosts]


def _precedence(fault: Fault) -> tuple[object, ...]:
    # A wrong cable leaves its right ports empty, which is no second fault.
    rule = (
        "plan-mismatch" if fault.rule == "link-down" and fault.key and len(fault.ports) == 1 else fault.rule
    )
    return fault.severity == "info", _ON_ONE_CABLE.index(rule), RANK[fault.severity], fault.id


def _owner(fault: Fault, owners: dict[Port, Fault]) -> Fault | None:
    found = [owners[port] for port in fault.ports if port in owners]
    # A switch that lost six links is not explained by the one of them that is disabled.
    if fault.rule == "tree-missing-uplink" and 2 * len(found) < len(fault.ports):
        return None
    return found[0] if found else None
