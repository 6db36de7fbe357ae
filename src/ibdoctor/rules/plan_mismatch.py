from ibdoctor.fabric.model import Port, Where
from ibdoctor.rules.case import CUT_OFF, NO_TOPOLOGY, Case
from ibdoctor.rules.repairs import CABLE
from ibdoctor.rules.rule import Crowd, Fault, Judged, Rule, Skipped, between, identity
from ibdoctor.words import listing

_Cable = tuple[Port, Port, Where]


def judge(case: Case) -> Judged | Skipped:
    if not case.plan and not case.earlier_cables:
        return Skipped("no plan: give --plan or --baseline")
    if not case.fabric.has_topology:
        return Skipped(NO_TOPOLOGY)
    cables = case.plan.cables if case.plan else case.earlier_cables
    source = "plan" if case.plan else "baseline"
    wrong = [cable for cable in cables if cable[0].peer is not cable[1]]
    faults, touched = [], set()
    for group in _tangles(wrong, case):
        actual = list(
            dict.fromkeys(
                end.ends()[0]
                for cable in group
                for end in cable[:2]
                if end.peer and case.is_present(end.node)
            )
        )
        touched.update(actual)
        if actual:
            faults.append(_moved(group, actual, source))
        elif case.plan and case.is_whole:
            faults.append(_missing(group[0], case))
    if case.plan:
        planned = {end for cable in cables for end in cable[:2]}
        extra = [
            port
            for port in case.fabric.links
            if port not in planned and port not in touched and not port.on_backplane
        ]
        faults += [
            _extra(port)
            for port in extra
            if not any(end.is_plane and _plane_is_planned(end, planned) for end in port.ends())
        ]
    return Judged(faults, len(cables), len(cables), None if case.is_whole else CUT_OFF)


def _plane_is_planned(port: Port, planned: set[Port]) -> bool:
    """A plan lists an XDR cable once, though it is four links."""
    return any(other in planned for other in port.node.ports.values() if other.cage() == port.cage())


def _tangles(wrong: list[_Cable], case: Case) -> list[list[_Cable]]:
    """Planned cables whose ports are now joined to each other: two swapped cables are one fault."""
    by_port = {end: cable for cable in wrong for end in cable[:2]}
    groups, seen = [], set()
    for cable in wrong:
        group, pending = [], [cable]
        while pending:
            current = pending.pop()
            if current[0] not in seen:
                seen.add(current[0])
                group.append(current)
                pending += [
                    by_port[end.peer]
                    for end in current[:2]
                    if end.peer in by_port and case.is_present(end.node)
                ]
        if group:
            groups.append(group)
    return groups


def _moved(group: list[_Cable], actual: list[Port], source: str) -> Fault:
    wanted = [f"{one} to {other}" for one, other, _ in group]
    ends = list(
        dict.fromkeys(
            [*(end for port in actual for end in port.ends()), *(end for c in group for end in c[:2])]
        )
    )
    if len(group) == len(actual) == 2:
        title = f"Two cables are swapped against the {source}: {listing(map(between, actual))}"
    else:
        title = (
            f"{listing(map(between, actual), 2)} {'differs' if len(actual) == 1 else 'differ'} "
            f"from the {source}"
        )
    return Fault(
        "warning",
        title,
        ends,
        listing(map(between, actual), 10),
        listing(wanted, 10),
        [*(port.where for port in actual), *(where for *_, where in group)],
        [
            *(f"Connect {cable}" for cable in wanted),
            "Or, if the fabric is right, "
            f"{'correct the plan' if source == 'plan' else 'take a new baseline'}",
        ],
        key=identity(*(end for cable in group for end in cable[:2])),
        on_cable=True,
        tag=f"moved since the {source}",
    )


def _missing(cable: _Cable, case: Case) -> Fault:
    one, other = sorted(cable[:2], key=lambda end: not end.node.is_switch)
    absent = [end.node for end in (one, other) if not case.is_present(end.node)]
    return Fault(
        "warning",
        f"The planned cable from {one} to {other} is missing",
        [one, other],
        f"{listing(absent)} is not on the fabric" if absent else "no link",
        "a link",
        [cable[2]],
        [f"If there is no cable, connect {one} to {other}", *CABLE],
        on_cable=True,
        tag="missing",
    )


def _extra(port: Port) -> Fault:
    return Fault(
        "warning",
        f"{between(port)} is not in the plan",
        port.ends(),
        "a link",
        "no cable",
        [port.where],
        ["Add the cable to the plan, or remove it"],
        on_cable=True,
        crowd=Crowd("extra", "cables are not in the plan"),
    )


RULE = Rule(
    "plan-mismatch",
    "Topology",
    "The cabling differs from the plan",
    "A cable is missing, extra or moved. Without a plan, cables that moved since the baseline are reported "
    "here.",
    "Any topology, with --plan or --baseline.",
    "Any difference. Swapped cables are one finding. A move that repaired one of the baseline's findings is "
    "`info`.",
    "Recable as planned, or correct the plan.",
    judge,
    "ibdoctor scan --quick --plan PLAN",
)
