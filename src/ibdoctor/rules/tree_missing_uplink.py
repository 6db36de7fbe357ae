from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from ibdoctor.analysis.case import Case
from ibdoctor.analysis.tree.cabling import Cabling
from ibdoctor.analysis.tree.gaps import Confidence, Gap
from ibdoctor.domain import phrases
from ibdoctor.domain.message import Message, msg, plural
from ibdoctor.domain.phrases import cable, clauses, listing
from ibdoctor.model.devices import Node, Port, share_backplane
from ibdoctor.rules.kit import needs
from ibdoctor.rules.kit.fault import Fault, Whole, toml
from ibdoctor.rules.kit.keys import At, Key, Only
from ibdoctor.rules.kit.repairs import (
    BACKPLANE,
    CABLE,
    LED_OFF,
)
from ibdoctor.rules.kit.rule import Bearing, Judged, Question, Rule, Trait, Verdict
from ibdoctor.view.rule import Area, Description

_CONFIDENCE = {
    Confidence.GUESS: msg("a guess"),
    Confidence.LIKELY: msg("likely"),
    Confidence.SURE: msg("almost certain"),
}


def judge(case: Case) -> Verdict:
    faults, unfinished, thin = [], [], []
    for cabling in case.cablings:
        gaps, idle = [_as_intended(gap, case) for gap in cabling.gaps], _idle_switches(cabling, case)
        unfinished += [gap for gap in gaps if gap.port.node in idle]
        faults += _faults([gap for gap in gaps if gap.port.node not in idle])
        thin += [
            (switch, has, usual)
            for switch, has, usual in cabling.thin
            if switch in idle or not _has_twin(switch, has, cabling)
        ]
    if unfinished or thin:
        faults.append(_probably_meant(unfinished, thin))
    judged = sum(len(pod.members) for cabling in case.cablings for pod in cabling.pods)
    return Judged(faults, judged, judged)


def _as_intended(gap: Gap, case: Case) -> Gap:
    known = case.intended.get(gap.port)
    if known and case.fabric.is_present(known.peer.node) and not known.peer.peer:
        return replace(gap, far=known.peer, source=known.source)
    return gap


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


def _faults(gaps: list[Gap]) -> list[Fault]:
    """A fault for each link, so that its id stays whatever else is missing.

    What missing links share is the likelier cause: a switch first, then a twin-port cage.
    """
    by_port = {gap.port: gap for gap in gaps}

    def whole(key: Key, describe: Callable[[list[Gap]], Fault]) -> Whole:
        return Whole(key, lambda parts: describe([by_port[part.ports[0]] for part in parts]))

    wholes: dict[Port, Whole] = {}
    for switch, own in _lost_by_one_switch(gaps):
        wholes |= dict.fromkeys((gap.port for gap in own), whole(At([switch]), partial(_many, switch)))
    for own in _by_cage([gap for gap in gaps if gap.port not in wholes]):
        if len(own) > 1:
            wholes |= dict.fromkeys(
                (gap.port for gap in own), whole(At([gap.port for gap in own]), _one_plug)
            )
    # A waiver for a cage goes on matching when further faults make the cage part of a larger finding.
    cages = {gap.port: At([mate.port for mate in own]) for own in _by_cage(gaps) for gap in own}
    return [
        _one_plug([gap])._replace(
            key=At([gap.port]), former_keys=[cages[gap.port]], part_of=wholes.get(gap.port)
        )
        for gap in gaps
    ]


def _lost_by_one_switch(gaps: list[Gap]) -> Iterator[tuple[Node, list[Gap]]]:
    by_switch: dict[Node, list[Gap]] = defaultdict(list)
    for gap in gaps:
        for port in gap.ports():
            by_switch[port.node].append(gap)
    taken: set[Port] = set()
    for switch in sorted(by_switch, key=lambda switch: (-len(by_switch[switch]), switch)):
        own = [gap for gap in by_switch[switch] if gap.port not in taken]
        plugs = len({port.cage() for gap in own for port in gap.ports() if port.node is switch})
        links = len(own) + sum(port.peer is not None and port.peer.node.is_switch for port in switch.linked)
        if plugs >= 5 or (plugs >= 3 and len(own) >= 0.15 * links) or (plugs >= 2 and 2 * len(own) >= links):
            yield switch, own
            taken.update(gap.port for gap in own)


def _by_cage(gaps: list[Gap]) -> Iterable[list[Gap]]:
    cages = Counter(port.cage() for gap in gaps for port in gap.ports())
    by_cage = defaultdict(list)
    for gap in gaps:
        by_cage[max((port.cage() for port in gap.ports()), key=cages.__getitem__)].append(gap)
    return by_cage.values()


def _route(gap: Gap) -> Message:
    return cable(gap.port, gap.far or msg("a port that is not known"))


def _fault(title: Message, gaps: list[Gap], actions: Sequence[Message]) -> Fault:
    first = gaps[0]
    inferred = [gap.confidence for gap in gaps if not gap.source]
    confidence = (
        _CONFIDENCE[min(inferred)] if inferred else msg("certain, from {source}", source=first.source or "")
    )
    routes = msg(
        "{links} (the ports are {confidence})", links=listing(map(_route, gaps)), confidence=confidence
    )
    lone = len({gap.port.node for gap in gaps}) == 1
    return Fault(
        "warning",
        title,
        [port for gap in gaps for port in gap.ports()],
        msg("{switch} has {uplinks}", switch=first.port.node, uplinks=phrases.uplinks(first.has))
        if lone
        else msg("{links} missing", links=phrases.links(len(gaps))),
        clauses(msg("{n}, as its siblings have", n=first.should_have), routes) if lone else routes,
        [port.where for gap in gaps for port in gap.ports()],
        actions,
        accept=toml("[[tree.switches]]", name=first.port.node.title, uplinks=first.has) if lone else None,
        on_cable=True,
        weight=len(gaps),
    )


def _one_plug(gaps: list[Gap]) -> Fault:
    first = gaps[0]
    actions: Sequence[Message] = (
        msg("If there is no cable, connect {links}", links=listing(map(_route, gaps))),
        *CABLE,
    )
    if first.far and share_backplane(first.port.node, first.far.node):
        actions = BACKPLANE
    if len(gaps) == 1:
        return _fault(msg("The uplink from {link} is missing", link=_route(first)), gaps, actions)
    span = cable(
        listing(dict.fromkeys(gap.port.node for gap in gaps)), *([first.far.node] if first.far else [])
    )
    return _fault(
        msg("{n} uplinks that share one cage are missing, from {switches}", n=len(gaps), switches=span),
        gaps,
        actions,
    )


def _many(switch: Node, gaps: list[Gap]) -> Fault:
    actions = [
        msg(
            "Look at {switch} first: so many lost links point at the switch, a module, or one bundle of "
            "cables",
            switch=switch,
        ),
        msg("Reseat or connect {links}", links=listing(map(_route, gaps), 40)),
    ]
    return _fault(
        msg("{switch} has lost {n} of its links to other switches", switch=switch, n=len(gaps)), gaps, actions
    )


def _probably_meant(gaps: list[Gap], thin: list[tuple[Node, int, int]]) -> Fault:
    counts = {gap.port.node: (gap.has, gap.should_have) for gap in gaps} | {
        s: (has, usual) for s, has, usual in thin
    }
    switches = sorted(counts)
    return Fault(
        "info",
        plural(
            "{n:,} switch with no hosts yet, or built thinner, has fewer uplinks than usual",
            "{n:,} switches with no hosts yet, or built thinner, have fewer uplinks than usual",
            len(switches),
        ),
        [*switches, *(port for gap in gaps for port in gap.ports())],
        listing(
            msg("{switch} has {n} of {usual}", switch=s, n=counts[s][0], usual=counts[s][1]) for s in switches
        ),
        msg("as many as their siblings, before hosts depend on them"),
        [switch.where for switch in switches],
        [msg("Finish their cabling before adding hosts")],
        key=Only("thin"),
    )


RULE = Rule(
    "tree-missing-uplink",
    Description(
        Area.TOPOLOGY,
        msg("A switch has fewer uplinks than its siblings"),
        msg(
            "A cable is dead, unplugged or was never laid. The likely ports at both ends come from the "
            "siblings' pattern and the free ports, with how sure that is. Both ports of a cage are one "
            "finding, and so is a switch that lost many."
        ),
        msg("Any whole topology."),
        msg(
            "Fewer uplinks than usual under the same parents, or than `uplinks` in `[[tree.switches]]`. "
            "Switches with no hosts below them, and lone ones that are evenly but thinly cabled, are `info`. "
            "Several built thin alike are a design."
        ),
        msg("Reseat the cable at the ports named, or lay it."),
        "ibdoctor scan --quick",
    ),
    judge,
    needs=[needs.tree],
    settings=["tree.switches.uplinks"],
    traits=Trait.SHARES_PLUG | Trait.REMOVES_LINK | Trait.INFERRED,
    precedence=140,
    acceptance=(Question.CABLING, Bearing.NEEDED),
    led=LED_OFF,
)
