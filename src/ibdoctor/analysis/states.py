"""What the fabric and the hosts say of each port's state."""

from functools import cached_property

from ibdoctor.domain.rates import Phys, State
from ibdoctor.model.devices import Port
from ibdoctor.model.snapshot import Snapshot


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


def is_unsplit_half(port: Port) -> bool:
    """In a split profile, a port that is not split takes the odd number and leaves the even one dead."""
    if port.node.panel.halves != 2 or port.number % 2:
        return False
    first = port.node.ports.get(port.number - 1)
    return bool(first and first.rate and first.rate.lanes == 4)


class PortStates:
    def __init__(self, fabric: Snapshot) -> None:
        self._fabric = fabric
        self.known = tuple(port for port in fabric.ports if (states(port) if port.host_view else port.state))
        active, up = State.ACTIVE, Phys.LINK_UP
        # Nearly all are plainly Active, and no rule needs another look at those.
        self.unusual = tuple(
            p for p in self.known if p.state is not active or p.phys is not up or p.host_view
        )

    @cached_property
    def links(self) -> tuple[Port, ...]:
        """The links that are physically up and have a known state, each by its first end."""
        if len(self.known) == len(self._fabric.ports):
            cables = self._fabric.cables
        else:
            known = set(self.known)
            cables = tuple(port for port in self._fabric.cables if port in known or port.peer in known)
        lone = (p for p in self.unusual if p.state is State.DOWN and p.phys is Phys.LINK_UP and not p.peer)
        return (*cables, *lone)

    @cached_property
    def waiting(self) -> dict[Port, State]:
        ports = (
            port.ends[0] if port.peer else port
            for port in self.unusual
            if port.is_up or port.state is State.DOWN
        )
        return {port: state for port in sorted(set(ports)) if (state := waiting_state(port))}

    def card_has_other_link(self, port: Port) -> bool:
        return any(other is not port for other in self._up_by_card.get(_card(port), [])[:2])

    @cached_property
    def _up_by_card(self) -> dict[object, list[Port]]:
        found: dict[object, list[Port]] = {}
        for node in self._fabric.nodes:
            for port in node.ports.values() if not node.is_switch else ():
                if port.is_up:
                    found.setdefault(_card(port), []).append(port)
        return found


def _card(port: Port) -> object:
    """Newer two-port cards are two devices that share a system image GUID."""
    node = port.node
    return (node.host, node.system_guid) if node.host and node.system_guid else node
