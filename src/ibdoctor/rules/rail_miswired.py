from collections import defaultdict

from ibdoctor.fabric.model import Host, Port
from ibdoctor.fabric.rails import WrongRail
from ibdoctor.rules.case import NO_TOPOLOGY, Case
from ibdoctor.rules.rule import Fault, Judged, Rule, Skipped, toml
from ibdoctor.words import listing


def judge(case: Case) -> Judged | Skipped:
    if not case.fabric.has_topology:
        return Skipped(NO_TOPOLOGY)
    if not case.config.tree.rails:
        return Skipped("turned off in the config")
    wrong, judged = case.rails.wrong_rails()
    if not judged:
        return Skipped("the fabric is not evidently rail-optimised")
    by_host: dict[Host, list[WrongRail]] = defaultdict(list)
    for entry in wrong:
        if not any(design.any_rail and entry.host.matches(design.name) for design in case.config.hosts):
            by_host[entry.host].append(entry)
    lone = {(own[0].port.node, own[0].leaf): host for host, own in by_host.items() if len(own) == 1}
    faults = []
    for host in list(by_host):
        entries = by_host.pop(host, [])
        if (
            len(entries) == 1
            and entries[0].leaf
            and (partner := lone.get((entries[0].leaf, entries[0].port.node)))
        ):
            entries += by_host.pop(partner, [])
        if entries:
            faults.append(_fault(entries, case))
    return Judged(faults, judged, len(case.fabric.adapters))


def _target(entry: WrongRail, entries: list[WrongRail], case: Case) -> Port | None:
    vacated = next((other.port for other in entries if other.port.node is entry.leaf), None)
    if vacated or entry.leaf is None:
        return vacated
    free = entry.leaf.free_numbers()
    own = [port.number for port in case.rails.layouts[entry.host].values() if port is not entry.port]
    return next((entry.leaf.port(number) for number in (*own, *free) if number in free), None)


def _fault(entries: list[WrongRail], case: Case) -> Fault:
    names = [f"{entry.host} {entry.device}" for entry in entries]
    targets = [_target(entry, entries, case) for entry in entries]
    places = [
        target or entry.leaf or f"a leaf of rail {entry.device}"
        for entry, target in zip(entries, targets, strict=True)
    ]
    swapped = len(entries) == 2 and targets == [entries[1].port, entries[0].port]
    wrong = "is on the wrong rail" if len(names) == 1 else "are on the wrong rails"
    cables = [end for entry in entries for end in entry.port.ends()]
    return Fault(
        "warning",
        f"{listing(names)} {'are swapped between rails' if swapped else wrong}",
        list(dict.fromkeys([*cables, *filter(None, targets)])),
        listing(
            f"{name} on {entry.port}, a leaf of rail {entry.rail_there}"
            for name, entry in zip(names, entries, strict=True)
        ),
        listing(f"{name} on {place}" for name, place in zip(names, places, strict=True)),
        [entry.port.where for entry in entries],
        [
            f"Swap the cables of {listing(names)}, at the adapters or at {entries[0].port} and "
            f"{entries[1].port}"
        ]
        if swapped
        else [
            f"Move the cable of {name} from {entry.port} to {place}"
            for name, entry, place in zip(names, entries, places, strict=True)
        ],
        key=" ".join(sorted(port.identity for port in cables)),
        accept=toml("[[hosts]]", name=entries[0].host.name, any_rail=True),
        on_cable=True,
    )


RULE = Rule(
    "rail-miswired",
    "Topology",
    "An adapter is on another rail's leaf",
    "In a rail-optimised fabric each leaf serves the same adapter of every host. One on the wrong leaf "
    "sends its collective traffic over the spines.",
    "Any topology whose node descriptions give host and device names.",
    "Only among hosts with the same device names, where at least 85% of adapters follow the rails. Accept "
    "with `any_rail` in `[[hosts]]`, or `tree.rails = false`.",
    "Swap or move the cables named.",
    judge,
    "ibdoctor scan --quick",
)
