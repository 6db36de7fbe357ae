from ibdoctor.fabric.siblings import far_port
from ibdoctor.fabric.strays import Stray
from ibdoctor.rules.case import Case
from ibdoctor.rules.rule import Crowd, Fault, Judged, Rule, Skipped, between, identity, toml
from ibdoctor.words import listing

_WRONG = {
    "loop": "is a cable from a switch to itself",
    "level": "joins two switches of the same tier",
    "skip": "skips a tier",
    "pod": "goes to the wrong pod",
    "spine": "goes to the wrong switch",
}


def judge(case: Case) -> Judged | Skipped:
    planned = {(one, other) for one, other, _ in case.plan.cables} if case.plan else set()
    faults = []
    for stray in (stray for cabling in case.cablings for stray in cabling.strays):
        port, other = stray.port, stray.swapped_with
        if (port, port.peer) in planned or (port.peer, port) in planned:
            continue
        if other is None:
            faults.append(_one_cable(stray))
        elif port < other.port:
            faults.append(_swap(stray, other))
    if not faults and (reason := case.why_no_tree()):
        return Skipped(reason)
    links = sum(port.ends()[-1].node.is_switch for port in case.fabric.links)
    return Judged(faults, links, links)


def _one_cable(stray: Stray) -> Fault:
    port, far = stray.port, far_port(stray.port)
    ends = [port, far] if stray.kind in ("pod", "spine", "skip") else list(port.ends())
    moves = [f"{one} to {other}" for one, other in stray.moves]
    if stray.kind in ("pod", "spine", "skip") and len(stray.moves) == 1 and stray.moves[0][0] is port:
        actions = [f"Move the end at {far} to {stray.moves[0][1]}"]
    else:
        actions = [
            "Unplug this "
            f"cable{' and connect ' + listing(moves) if moves else ', unless it is there on purpose'}"
        ]
    return Fault(
        "warning",
        f"{ends[0]} to {ends[1]} {_WRONG[stray.kind]}",
        list(dict.fromkeys([*ends, *(end for move in stray.moves for end in move)])),
        between(port),
        listing(moves) or "no such cable",
        [port.where, far.where],
        actions,
        key=identity(port, far),
        accept=toml("[[tree.switches]]", name=port.node.title, any_cabling=True),
        on_cable=True,
        crowd=None if stray.moves else Crowd(stray.kind, f"cables are alike: each {_WRONG[stray.kind]}"),
    )


def _swap(one: Stray, other: Stray) -> Fault:
    ports = [one.port, far_port(one.port), other.port, far_port(other.port)]
    return Fault(
        "warning",
        f"Two cables are swapped at {ports[1]} and {ports[3]}",
        ports,
        f"{ports[0]} to {ports[1]}, and {ports[2]} to {ports[3]}",
        f"{ports[0]} to {ports[3]}, and {ports[2]} to {ports[1]}",
        [port.where for port in ports],
        [f"Swap the plugs in {ports[1]} and {ports[3]}"],
        accept=toml("[[tree.switches]]", name=one.port.node.title, any_cabling=True),
        on_cable=True,
    )


RULE = Rule(
    "tree-miswired",
    "Topology",
    "A cable between switches goes to the wrong place",
    "Leaf to leaf, a switch to itself, past a tier, or to the wrong spine or pod. Fat-tree routing avoids "
    "such a cable or gives up. Two swapped cables are one finding.",
    "Any whole topology.",
    "Any such cable that the plan does not list; accept with `any_cabling` in `[[tree.switches]]`. Cables "
    "that only trade ports between the same switches change nothing, and are not reported.",
    "Move the cable to the port named.",
    judge,
    "ibdoctor scan --quick",
)
