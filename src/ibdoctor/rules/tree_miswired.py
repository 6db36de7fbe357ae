from ibdoctor.analysis.case import Case
from ibdoctor.analysis.tree.siblings import far_port
from ibdoctor.analysis.tree.strays import Stray, Wrong
from ibdoctor.domain.message import msg
from ibdoctor.domain.phrases import cable, listing
from ibdoctor.rules.kit import needs
from ibdoctor.rules.kit.fault import Crowd, Fault, between, toml
from ibdoctor.rules.kit.keys import At
from ibdoctor.rules.kit.rule import Bearing, Judged, Question, Rule, Skipped, Trait, Verdict
from ibdoctor.view.rule import Area, Description

_WRONG = {
    Wrong.LOOP: msg("is a cable from a switch to itself"),
    Wrong.LEVEL: msg("joins two switches of the same tier"),
    Wrong.SKIP: msg("skips a tier"),
    Wrong.POD: msg("goes to the wrong pod"),
    Wrong.PARENT: msg("goes to the wrong switch"),
}


def judge(case: Case) -> Verdict:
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
    if not faults and (reason := needs.tree(case)):
        return Skipped(reason)
    links = sum(b.node.is_switch for _, b in case.fabric.links)
    return Judged(faults, links, links)


def _one_cable(stray: Stray) -> Fault:
    port, far = stray.port, far_port(stray.port)
    goes_up = stray.kind in (Wrong.POD, Wrong.PARENT, Wrong.SKIP)
    ends = (port, far) if goes_up else port.ends
    moves = listing(cable(*move) for move in stray.moves)
    if goes_up and len(stray.moves) == 1 and stray.moves[0][0] is port:
        action = msg("Move the end at {port} to {target}", port=far, target=stray.moves[0][1])
    elif moves:
        action = msg("Unplug this cable and connect {links}", links=moves)
    else:
        action = msg("Unplug this cable, unless it is there on purpose")
    return Fault(
        "warning",
        msg("{link} {is_wrong}", link=cable(*ends), is_wrong=_WRONG[stray.kind]),
        list(dict.fromkeys([*ends, *(end for move in stray.moves for end in move)])),
        between(port),
        moves or msg("no such cable"),
        [port.where, far.where],
        [action],
        key=At([port, far]),
        accept=toml("[[tree.switches]]", name=port.node.title, any_cabling=True),
        on_cable=True,
        crowd=None
        if moves
        else Crowd(stray.kind.value, msg("cables are alike: each {is_wrong}", is_wrong=_WRONG[stray.kind])),
    )


def _swap(one: Stray, other: Stray) -> Fault:
    a, b, c, d = ports = [one.port, far_port(one.port), other.port, far_port(other.port)]
    return Fault(
        "warning",
        msg("Two cables are swapped at {one} and {other}", one=b, other=d),
        ports,
        msg("{one}, and {other}", one=cable(a, b), other=cable(c, d)),
        msg("{one}, and {other}", one=cable(a, d), other=cable(c, b)),
        [port.where for port in ports],
        [msg("Swap the plugs in {one} and {other}", one=b, other=d)],
        accept=toml("[[tree.switches]]", name=a.node.title, any_cabling=True),
        on_cable=True,
    )


RULE = Rule(
    "tree-miswired",
    Description(
        Area.TOPOLOGY,
        msg("A cable between switches goes to the wrong place"),
        msg(
            "Leaf to leaf, a switch to itself, past a tier, or to the wrong spine or pod. Fat-tree routing "
            "avoids such a cable or gives up. Two swapped cables are one finding."
        ),
        msg("Any whole topology."),
        msg(
            "Any such cable that the plan does not list; accept with `any_cabling` in `[[tree.switches]]`. "
            "Cables that only trade ports between the same switches change nothing, and are not reported."
        ),
        msg("Move the cable to the port named."),
        "ibdoctor scan --quick",
    ),
    judge,
    traits=Trait.SHARES_PLUG | Trait.WRONG_CABLE | Trait.INFERRED | Trait.STRAY,
    precedence=50,
    acceptance=(Question.CABLING, Bearing.NEEDED),
)
