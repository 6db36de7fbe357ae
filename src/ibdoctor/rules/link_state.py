"""Links that are physically there but carry nothing."""

from ibdoctor.fabric.model import Port
from ibdoctor.hardware.rates import Phys, State
from ibdoctor.rules.case import Case
from ibdoctor.rules.repairs import CABLE, RESEAT, enable_command
from ibdoctor.rules.rule import Crowd, Fault, Judged, Rule, Skipped, between, identity

NO_STATES = Skipped("no port states: run iblinkinfo")


def states(port: Port) -> list[tuple[State, Phys | None]]:
    """What the fabric says of a port, and what its host says."""
    if port.host_view is None:
        return [(port.state, port.phys)] if port.state else []
    seen = [(port.state, port.phys), (port.host_view[0].state, port.host_view[0].phys)]
    # A virtual function is Down whenever its hypervisor says so; only Active tells of the link.
    return [
        (state, phys) for state, phys in seen if state and (state is State.ACTIVE or not port.node.is_virtual)
    ]


def waiting_state(port: Port) -> State | None:
    """The state of a link that is physically up but not Active."""
    for end in (port, port.peer or port):
        for state, phys in states(end):
            if state is not State.ACTIVE and phys is Phys.LINK_UP:
                return state
    return None


def stated_links(case: Case) -> list[Port]:
    ports = case.fabric.cables + [
        p for p in case.fabric.ports if p.state is State.DOWN and p.phys is Phys.LINK_UP and not p.peer
    ]
    return [port for port in ports if states(port) or (port.peer and states(port.peer))]


def card_has_other_link(port: Port) -> bool:
    """Newer two-port cards are two devices that share a system image GUID."""
    node = port.node
    twins = [
        other
        for other in (node.host.nodes if node.host else ())
        if node.system_guid and other.system_guid == node.system_guid
    ]
    return any(other.is_up for card in (node, *twins) for other in card.ports.values() if other is not port)


def is_unsplit_half(port: Port) -> bool:
    """In a split profile, a port that is not split takes the odd number and leaves the even one dead."""
    first = port.node.ports.get(port.number - 1)
    return (
        port.node.panel.halves == 2
        and port.number % 2 == 0
        and bool(first and first.rate and first.rate.lanes == 4)
    )


def judge_init(case: Case) -> Judged | Skipped:
    links = stated_links(case)
    if not links:
        return NO_STATES
    faults = [
        Fault(
            "critical",
            f"{between(port)} is stuck in {state.value}",
            port.ends(),
            f"{state.value}, physically LinkUp",
            "Active",
            [end.where for end in port.ends()],
            [
                "Scan again after the subnet manager's next sweep, in case the link has only just come up",
                "If it stays so, compare the firmware at both ends and update the older device",
                RESEAT,
            ],
            on_cable=True,
        )
        for port in links
        if (state := waiting_state(port))
    ]
    return Judged(faults, len(links), max(len(links), len(case.fabric.cables)))


def judge_disabled(case: Case) -> Judged | Skipped:
    ports = [port for port in case.fabric.ports if states(port)]
    if not ports:
        return NO_STATES
    disabled = [
        port
        for port in ports
        if (port.phys is Phys.DISABLED or port.host_view)
        and any(phys is Phys.DISABLED for _, phys in states(port))
        and not is_unsplit_half(port)
    ]
    both = set(disabled)
    faults = [
        _disabled(port, case) for port in disabled if not (port.peer in both and port.ends()[0] is not port)
    ]
    return Judged(faults, len(ports), len(ports))


def _disabled(port: Port, case: Case) -> Fault:
    peer = port.peer or (case.intended[port][0] if port in case.intended else None)
    if port.node.is_switch:
        actions = [
            "Find out who or what disabled the port: an admin, UFM, or the subnet manager's policy for "
            "noisy ports",
            f"If the reason is gone, enable it: {enable_command(port)}",
        ]
    else:
        actions = [
            "Check whether the switch port at the far end is disabled, and why",
            "Compare `mlxconfig query` with a good host and reset any changed setting; reburn the firmware "
            "last",
            *CABLE,
        ]
    spare = not port.node.is_switch and card_has_other_link(port)
    return Fault(
        "critical" if peer else "info" if spare else "warning",
        f"{port} is disabled" + (f", which cuts its link to {peer}" if peer else ""),
        [port, *([peer] if peer else [])],
        "Disabled",
        "LinkUp" if peer else "LinkUp, or Polling if unused",
        [port.where],
        actions,
        key=identity(port),
        on_cable=True,
        crowd=None if peer else Crowd("unused", "ports are disabled, with no sign of a cable", 4),
    )


INIT = Rule(
    "link-init",
    "Link state",
    "A link is stuck in Init or Armed",
    "The cable works, but the subnet manager has not configured the port, so it carries no data.",
    "iblinkinfo, ibdiagnet, or a host's own view.",
    "Any link that is physically up and not Active. Virtual functions that are not Active are left out. "
    "With no subnet manager, these are symptoms of `sm-missing`.",
    "Update the firmware of the older end, above all across generations.",
    judge_init,
    "ibdoctor scan --quick",
)
DISABLED = Rule(
    "link-disabled",
    "Link state",
    "A port is switched off",
    "An admin, the subnet manager or firmware disabled the port.",
    "iblinkinfo, ibdiagnet2.net_dump, or a host's own view.",
    "Critical where a link belongs, else a warning. Four or more with no sign of a cable are one finding.",
    "Find out why, then enable it with `ibportstate`. ibdoctor prints the command and never runs it.",
    judge_disabled,
    "ibdoctor scan --quick",
)
