"""Follows packets that were marked as damaged back to the link that damaged them."""

from collections import defaultdict
from collections.abc import Collection
from functools import cache

from ibdoctor.domain.counters import PHYSICAL
from ibdoctor.model.devices import Node, Port


def by_source(marked: Collection[Port]) -> dict[Port | Node | None, list[Port]]:
    """The ports that received such packets, by the link to blame, else the last switch that they led to."""
    if not marked:
        return {}
    import networkx

    came_from: networkx.DiGraph[Node] = networkx.DiGraph(
        (port.node, port.peer.node) for port in marked if port.peer
    )

    @cache
    def source(switch: Node) -> Port | Node:
        for level in map(sorted, networkx.bfs_layers(came_from, switch)):
            if suspects := [
                port for node in level for port in node.linked if _errors(port) or _is_stuck(port)
            ]:
                return max(suspects, key=_errors)
        return level[0]

    found = defaultdict(list)
    for port in marked:
        found[source(port.peer.node) if port.peer else None].append(port)
    return found


def _errors(port: Port) -> int:
    return sum(window.growth.get(name, 0) for window in port.windows for name in PHYSICAL)


def _is_stuck(port: Port) -> bool:
    return any(port.is_saturated(name) for name in PHYSICAL)
