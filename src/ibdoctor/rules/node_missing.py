from collections import defaultdict

from ibdoctor.fabric.gone import GoneSwitch
from ibdoctor.fabric.model import Host, Node, Port, Where
from ibdoctor.rules.case import CUT_OFF, NO_TOPOLOGY, Case
from ibdoctor.rules.rule import Fault, Judged, Rule, Skipped, Subject, identity, toml
from ibdoctor.words import count, listing

_SWITCH_STEPS = [
    "Check the switch's power and status LEDs",
    "Power-cycle it, and replace it if it stays dark",
]


def judge(case: Case) -> Judged | Skipped:
    if not case.is_whole:
        return Skipped(CUT_OFF if case.fabric.has_topology else NO_TOPOLOGY)
    cables = case.earlier_cables or (case.plan.cables if case.plan else [])
    if not cables and (reason := case.why_no_tree()):
        return Skipped(f"{reason}, and there is no --baseline or --plan")
    faults = _known_to_be_gone(case.earlier_cables, case, "the baseline")
    explained = {port: fault for fault in faults for port in fault.ports}
    for planned in _known_to_be_gone(case.plan.cables if case.plan else [], case, "the plan"):
        if same := next((explained[port] for port in planned.ports if port in explained), None):
            same.explains = [*same.explains, *planned.explains]
        else:
            faults.append(planned)
    # Hosts that all lack one rail settle a doubt.
    hosts = {gap: [short.host for short in shorts] for shorts, gap in case.lost_rails if gap}
    for cabling in case.cablings if not case.plan else ():
        faults += [
            _from_gap(gone, cabling.tree.tier_name(gone.tier), hosts.get(gone, []))
            for gone in cabling.gone
            if (gone in hosts or not gone.doubtful) and explained.keys().isdisjoint(gone.ports)
        ]
    judged = len(case.fabric.switches) + (len(case.fabric.adapters) if cables else 0)
    return Judged(faults, judged, judged)


def _known_to_be_gone(cables: list[tuple[Port, Port, Where]], case: Case, source: str) -> list[Fault]:
    """Absent devices that are cabled to each other went together: a dead switch takes its hosts along."""
    from networkx.utils import UnionFind

    together: UnionFind[Node | Host] = UnionFind()
    absent = [
        (end, other, where)
        for a, b, where in cables
        for end, other in ((a, b), (b, a))
        if not case.is_present(end.node)
    ]
    for end, other, _ in absent:
        together.union(end.node, *([] if case.is_present(other.node) else [other.node]))
        if end.node.host and end.node.host.key not in case.fabric.hosts:
            together.union(end.node, end.node.host)
    groups = defaultdict(list)
    for end, other, where in absent:
        groups[together[end.node]].append((end, other, where))
    faults = []
    for group in groups.values():
        nodes = sorted({end.node for end, _, _ in group})
        facing = [(end, other) for end, other, _ in group if case.is_present(other.node)]
        switches = [node for node in nodes if node.is_switchlike]
        # One adapter is a cable that is down; ports that are in use again show a replacement.
        if (switches or len(nodes) > 1) and facing and not all(other.peer for _, other in facing):
            faults.append(
                _gone(switches, [node for node in nodes if node not in switches], group, facing, source)
            )
    return faults


def _gone(
    switches: list[Node],
    behind: list[Node],
    group: list[tuple[Port, Port, Where]],
    facing: list[tuple[Port, Port]],
    source: str,
) -> Fault:
    first = [switch for switch in switches if any(end.node is switch for end, _ in facing)] or switches
    hosts = list(dict.fromkeys(node.host or node for node in behind))
    gone: list[Node | Host] = [*first] if switches else hosts
    rest = [
        count(len(nodes), noun)
        for nodes, noun in ((switches[len(first) :], "more switch"), (behind, "adapter"))
        if nodes
    ]
    ends: list[Subject] = [*gone, *(other for _, other in facing)]
    return Fault(
        "critical" if source == "the baseline" else "warning",
        f"{listing(gone, 2)} {'is' if len(gone) == 1 else 'are'} gone from the fabric"
        + (f", with {listing(rest)} behind" if switches and rest else ""),
        ends,
        f"{count(len(facing), 'port')} that led there have no link"
        + (f"; also gone: {listing(behind, 8)}" if behind else ""),
        f"present, as in {source}",
        [where for *_, where in group],
        _SWITCH_STEPS
        if switches
        else [
            "Check whether the host is off on purpose; if not, power it on and check that its driver loads"
        ],
        key=" ".join(node.identity for node in first or behind),
        explains=[end for end, _, _ in group],
        on_cable=True,
    )


def _from_gap(gone: GoneSwitch, tier: str, hosts: list[Host]) -> Fault:
    neighbours = sorted({port.node for port in gone.ports})
    numbers = sorted({port.number for port in gone.ports})
    same = len(numbers) * len(neighbours) == len(gone.ports)
    where = f"{'port' if len(numbers) == 1 else 'ports'} {listing(numbers)}" if same else "the same place"
    return Fault(
        "critical" if hosts or gone.tier > 1 else "warning",
        f"A {tier} switch seems to be gone: {len(neighbours)} switches have a gap at {where}",
        [*gone.ports, *hosts],
        f"no link on {listing(gone.ports)}"
        + (f"; {count(len(hosts), 'host')} lack an adapter" if hosts else ""),
        "a switch there, as on the ports either side",
        [node.where for node in neighbours],
        [f"Follow the cable from {gone.ports[0]} to find the switch", *_SWITCH_STEPS],
        key=identity(*gone.ports),
        accept=toml("[[tree.switches]]", name=neighbours[0].title if not same else "*", unused_ports=numbers),
        on_cable=True,
    )


RULE = Rule(
    "node-missing",
    "Topology",
    "A switch or a whole host is gone",
    "A dead switch is one finding, with all that was behind it. Without a baseline or a plan, the same gap "
    "in the ports of every neighbour shows it.",
    "A whole topology; --baseline or --plan to name the device.",
    "Without a baseline, the gap must be as wide as one switch and lie between ports in use, unless hosts "
    "lack the adapter that it served. Accept a gap with `unused_ports` in `[[tree.switches]]`.",
    "Check the device's power, then replace it.",
    judge,
    "ibdoctor scan --quick",
)
