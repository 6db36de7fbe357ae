from collections import Counter, defaultdict

from ibdoctor.fabric.cabling import Cabling
from ibdoctor.fabric.gaps import GUESS, LIKELY, SURE, Gap
from ibdoctor.fabric.model import Node, Port, share_backplane
from ibdoctor.rules.case import Case
from ibdoctor.rules.repairs import BACKPLANE, CABLE
from ibdoctor.rules.rule import Fault, Judged, Rule, Skipped, identity, toml
from ibdoctor.words import count, listing


def judge(case: Case) -> Judged | Skipped:
    if reason := case.why_no_tree():
        return Skipped(reason)
    faults, unfinished, thin = [], [], []
    for cabling in case.cablings:
        for gap in cabling.gaps:
            known = case.intended.get(gap.port)
            if known and case.is_present(known[0].node) and not known[0].peer:
                gap.far, gap.confidence = known[0], f"certain, from {known[2]}"
        idle = _idle_switches(cabling, case)
        unfinished += [gap for gap in cabling.gaps if gap.port.node in idle]
        faults += _group([gap for gap in cabling.gaps if gap.port.node not in idle])
        thin += [
            (switch, has, usual)
            for switch, has, usual in cabling.thin
            if switch in idle or not _has_twin(switch, has, cabling)
        ]
    if unfinished or thin:
        faults.append(_probably_meant(unfinished, thin))
    judged = sum(len(pod.members) for cabling in case.cablings for pod in cabling.pods)
    return Judged(faults, judged, judged)


def _has_twin(switch: Node, has: int, cabling: Cabling) -> bool:
    return any(other is not switch and count == has for other, count, _ in cabling.thin)


def _idle_switches(cabling: Cabling, case: Case) -> set[Node]:
    """With no hosts below them, unless the whole fabric is still waiting for its hosts."""
    members = [member for pod in cabling.pods for member in pod.members]
    idle = {
        member
        for member in members
        if member in case.loads and not case.loads[member].down and not member.module
    }
    return idle if 2 * len(idle) < len(members) else set()


def _group(gaps: list[Gap]) -> list[Fault]:
    """What missing links share is the likelier cause: a switch first, then a twin-port cage."""
    by_switch: dict[Node, list[Gap]] = defaultdict(list)
    for gap in gaps:
        for port in gap.ports():
            by_switch[port.node].append(gap)
    faults = []
    taken: set[Port] = set()
    for switch in sorted(by_switch, key=lambda switch: (-len(by_switch[switch]), switch)):
        own = [gap for gap in by_switch[switch] if gap.port not in taken]
        plugs = len({port.cage() for gap in own for port in gap.ports() if port.node is switch})
        links = len(own) + sum(
            port.peer is not None and port.peer.node.is_switch for port in switch.linked_ports()
        )
        if plugs >= 5 or (plugs >= 3 and len(own) >= 0.15 * links) or (plugs >= 2 and 2 * len(own) >= links):
            faults.append(_many(switch, own))
            taken.update(gap.port for gap in own)
    left = [gap for gap in gaps if gap.port not in taken]
    cages = Counter(port.cage() for gap in left for port in gap.ports())
    by_cage = defaultdict(list)
    for gap in left:
        by_cage[max((port.cage() for port in gap.ports()), key=cages.__getitem__)].append(gap)
    return faults + [_one_plug(own) for own in by_cage.values()]


def _route(gap: Gap) -> str:
    return f"{gap.port} to {gap.far or 'a port that is not known'}"


def _fault(title: str, gaps: list[Gap], actions: list[str], key: str) -> Fault:
    first = gaps[0]
    confidence = next(
        (level for level in (GUESS, LIKELY, SURE) if any(gap.confidence == level for gap in gaps)),
        first.confidence,
    )
    lone = len({gap.port.node for gap in gaps}) == 1
    return Fault(
        "warning",
        title,
        [port for gap in gaps for port in gap.ports()],
        f"{first.port.node} has {count(first.has, 'uplink')}"
        if lone
        else f"{count(len(gaps), 'link')} missing",
        f"{f'{first.should_have}, as its siblings have; ' if lone else ''}{listing(map(_route, gaps))} (the "
        f"ports are {confidence})",
        [port.where for gap in gaps for port in gap.ports()],
        actions,
        key=key,
        accept=toml("[[tree.switches]]", name=first.port.node.title, uplinks=first.has) if lone else None,
        on_cable=True,
        weight=len(gaps),
    )


def _one_plug(gaps: list[Gap]) -> Fault:
    first = gaps[0]
    switch = first.port.node
    if first.far and share_backplane(switch, first.far.node):
        actions = list(BACKPLANE)
    else:
        actions = [f"If there is no cable, connect {listing(map(_route, gaps))}", *CABLE]
    if len(gaps) == 1:
        title = f"The uplink from {_route(first)} is missing"
    else:
        title = (
            f"{len(gaps)} uplinks that share one cage are missing, from "
            f"{listing(dict.fromkeys(gap.port.node for gap in gaps))}"
        )
        title += f" to {first.far.node}" if first.far else ""
    return _fault(title, gaps, actions, identity(*(gap.port for gap in gaps)))


def _many(switch: Node, gaps: list[Gap]) -> Fault:
    actions = [
        f"Look at {switch} first: so many lost links point at the switch, a module, or one bundle of cables",
        f"Reseat or connect {listing(map(_route, gaps), 40)}",
    ]
    return _fault(
        f"{switch} has lost {len(gaps)} of its links to other switches", gaps, actions, switch.identity
    )


def _probably_meant(gaps: list[Gap], thin: list[tuple[Node, int, int]]) -> Fault:
    counts = {gap.port.node: (gap.has, gap.should_have) for gap in gaps} | {
        s: (has, usual) for s, has, usual in thin
    }
    switches = sorted(counts)
    return Fault(
        "info",
        f"{count(len(switches), 'switch')} with no hosts yet, or built thinner, "
        f"{'has' if len(switches) == 1 else 'have'} fewer uplinks than usual",
        [*switches, *(port for gap in gaps for port in gap.ports())],
        listing(f"{switch} has {counts[switch][0]} of {counts[switch][1]}" for switch in switches),
        "as many as their siblings, before hosts depend on them",
        [switch.where for switch in switches],
        ["Finish their cabling before adding hosts"],
        key="thin",
    )


RULE = Rule(
    "tree-missing-uplink",
    "Topology",
    "A switch has fewer uplinks than its siblings",
    "A cable is dead, unplugged or was never laid. The likely ports at both ends come from the siblings' "
    "pattern and the free ports, with how sure that is. Both ports of a cage are one finding, and so is a "
    "switch that lost many.",
    "Any whole topology.",
    "Fewer uplinks than usual under the same parents, or than `uplinks` in `[[tree.switches]]`. Switches "
    "with no hosts below them, and lone ones that are evenly but thinly cabled, are `info`. Several built "
    "thin alike are a design.",
    "Reseat the cable at the ports named, or lay it.",
    judge,
    "ibdoctor scan --quick",
)
