"""Everything that rules may look at. The costly views are worked out once, on first use."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from ibdoctor.analysis.bandwidth import Load, find_loads
from ibdoctor.analysis.cabling.intent import Cabling
from ibdoctor.analysis.lost_rails import LostRail, lost_rails
from ibdoctor.analysis.rails import Rails, ShortHost
from ibdoctor.analysis.states import PortStates
from ibdoctor.analysis.tree.tiers import MAX_TIERS, find_trees
from ibdoctor.config import Config, stated_for
from ibdoctor.domain.clock import Period
from ibdoctor.domain.jobs import Job
from ibdoctor.domain.message import Message, msg
from ibdoctor.domain.routing import is_adaptive
from ibdoctor.model.devices import Host, Node, Port, Where
from ibdoctor.model.past import Past
from ibdoctor.model.snapshot import LogError, Snapshot

if TYPE_CHECKING:
    from ibdoctor.analysis.routes.routes import Routes
    from ibdoctor.analysis.routes.ways import Ways
    from ibdoctor.model.plan import Plan

BASELINE, PLAN, OTHER_DUMP = msg("the baseline"), msg("the plan"), msg("another dump of this input")


class Intended(NamedTuple):
    """Where a port's cable should go, and what shows that."""

    peer: Port
    where: Where
    source: Message
    is_planned: bool = False


@dataclass(frozen=True, eq=False)
class Case:
    fabric: Snapshot
    config: Config
    baseline: Snapshot | None = None
    plan: Plan | None = None
    fabrics: Sequence[Snapshot] = ()  # all of the input's, since a host can be on several
    past: Past | None = None  # from a history file
    job: Job | None = None  # that is asked about

    @cached_property
    def states(self) -> PortStates:
        return PortStates(self.fabric)

    @cached_property
    def cablings(self) -> list[Cabling]:
        trees = find_trees(self.fabric, self.config.tree.roots)
        if not trees:
            return []
        from ibdoctor.analysis.cabling.infer import infer_cabling

        known = {port: own.peer for port, own in self.intended.items()}
        return [infer_cabling(tree, self.config.tree.switches, known) for tree in trees]

    @cached_property
    def routes(self) -> list[Routes]:
        """For each set of connected switches that has tables."""
        routing = self.fabric.routing
        if not routing.tables:
            return []
        from ibdoctor.analysis.routes.routes import Routes  # NumPy is slow to import

        routed = (own for own in self.cablings if not routing.tables.keys().isdisjoint(own.tree.switches))
        return [Routes(cabling, routing, self.odd_trunks) for cabling in routed]

    @cached_property
    def ways(self) -> Ways:
        from ibdoctor.analysis.routes.ways import Ways

        return Ways(self.cablings, self.routes, self.is_adaptive)

    @cached_property
    def odd_trunks(self) -> list[Port]:
        """One end of each cable between switches that the pattern or the plan has no place for."""
        planned = {port: own.peer for port, own in self.intended.items() if own.is_planned}
        odd = [own.port for cabling in self.cablings for own in cabling.odd]
        odd += [port for port, peer in planned.items() if port.peer and port.peer != peer]
        trunks = (
            port
            for port in odd
            if planned.get(port) != port.peer and all(end.node.is_switch for end in port.ends)
        )
        return list(dict.fromkeys(port.ends[0] for port in trunks))

    @cached_property
    def lost_trunks(self) -> list[Port]:
        """The ports that should lead to another switch, and do not."""
        cables = [cable for own in self.cablings for cable in (*own.missing_uplinks, *own.trunks)]
        ports = [*(end for cable in cables for end in cable[:2]), *self.silent_trunks]
        ports += [port for own in self.cablings for gone in own.gone for port in gone.ports]
        ports += [
            port for port, own in self.intended.items() if own.peer.node.is_switchlike and not port.peer
        ]
        ports += [port for port in self.states.waiting if all(end.node.is_switch for end in port.ends)]
        return [port for port in dict.fromkeys(ports) if port.node.is_switch]

    @cached_property
    def engine(self) -> str | None:
        """The routing engine, if the master's log names it."""
        timeline = self.fabric.timeline
        return timeline.engine if timeline and not timeline.blind else None

    @property
    def job_period(self) -> Period | None:
        """On the log's clock, which has no year of its own where no dump is dated."""
        period, timeline = self.job and self.job.period, self.fabric.timeline
        if not period or not timeline or self.fabric.time:
            return period
        shift = datetime(timeline.now.year, 3, 1) - datetime((period.end or period.start).year, 3, 1)
        return Period(period.start + shift, period.end and period.end + shift)

    @property
    def is_adaptive(self) -> bool:
        return bool(self.fabric.routing.adaptive) or is_adaptive(self.engine or "")

    @cached_property
    def has_fallen_back(self) -> bool:
        """From the routing engine that was configured."""
        timeline = self.fabric.timeline
        return timeline is not None and any(map(timeline.still_holds, timeline.errors))

    @cached_property
    def loads(self) -> dict[Node, Load]:
        return {
            load.switch: load
            for cabling in self.cablings
            for load in find_loads(cabling, self._intended_uplinks(cabling.tree.tier))
        }

    @cached_property
    def silent_trunks(self) -> list[Port]:
        """Ports with a hung switch behind them: known so, or several where no switch has a host."""
        silent = [port for port in self.fabric.ports if port.peer_silent and not port.peer]
        if not silent:
            return []
        to_hosts = [a for a, b in self.fabric.links if not b.node.is_switch]
        numbers, leaves = {port.number for port in to_hosts}, {port.node for port in to_hosts}
        known = [
            port for port in silent if port in self.intended and self.intended[port].peer.node.is_switchlike
        ]
        unknown = [port for port in silent if port not in self.intended]
        likely = [port for port in unknown if port.number not in numbers or port.node not in leaves]
        return known + (likely if len({port.node for port in likely}) > 1 else [])

    def _intended_uplinks(self, tier: dict[Node, int]) -> list[Port]:
        """Empty ports that should lead up. A switch that is gone was above unless it had hosts."""
        leaves = {port.node for port, (peer, *_) in self.intended.items() if not peer.node.is_switchlike}
        return [port for port in self.silent_trunks if tier.get(port.node) == 1] + [
            port
            for port, (peer, *_) in self.intended.items()
            if port.node in tier
            and not port.peer
            and peer.node.is_switchlike
            and tier.get(peer.node, 0 if peer.node in leaves else MAX_TIERS + 1) > tier[port.node]
        ]

    @cached_property
    def lost_rails(self) -> list[LostRail]:
        gone = [own for cabling in self.cablings for own in cabling.gone if own.tier == 1]
        bare = [
            leaf
            for own in self.cablings
            for leaf in own.counts
            if own.tree.tier[leaf] == 1 and not own.tree.hosts[leaf]
        ]
        return (
            lost_rails(self.rails, self.short_hosts, gone, bare, self._is_known_short)
            if self.is_whole
            else []
        )

    @cached_property
    def rails(self) -> Rails:
        return Rails(self.fabric)

    @cached_property
    def is_whole(self) -> bool:
        """Only then does the absence of a link mean anything."""
        fabric = self.fabric
        cut_off = not fabric.switches and bool(fabric.problems)
        return fabric.has_topology and not cut_off and all(switch.listed for switch in fabric.switches)

    @cached_property
    def short_hosts(self) -> list[ShortHost]:
        shorts = self.rails.short_hosts() if self.is_whole else []
        return [short for short in shorts if not self._is_known_short(short)]

    def _is_known_short(self, short: ShortHost) -> bool:
        stated = stated_for(short.host, self.config.hosts, "adapters")
        before = self.baseline.hosts.get(short.host.key) if self.baseline else None
        lost = before is not None and sum(bool(node.linked) for node in before.nodes) > short.has
        return lost or (stated is not None and stated <= self.adapters_of(short.host))

    def adapters_of(self, host: Host) -> int:
        """Those with an InfiniBand link, on any of the input's fabrics."""
        cards = (node for own in self.fabrics if host.key in own.hosts for node in own.hosts[host.key].nodes)
        linked = [
            own for own in cards if any(port.is_up and not port.ethernet for port in own.ports.values())
        ]
        # Virtual functions stand in for cards only in a guest, which has nothing else.
        return sum(not own.is_virtual for own in linked) or len(linked)

    @cached_property
    def former_cables(self) -> list[tuple[Port, Port, Where]]:
        """Those that only an older dump of this input has, with all that was behind a device that is gone."""
        ports = [port for port in self.fabric.ports if port.former_peer and not port.peer_silent]
        seen = {port.node for port in ports}
        for port in ports:
            if (far := port.former_peer) and far.node not in seen and not self.fabric.is_present(far.node):
                seen.add(far.node)
                ports += [own for own in far.node.ports.values() if own.former_peer]
        return [(ends[0], ends[1], ends[1].where) for ends in dict.fromkeys(port.ends for port in ports)]

    @cached_property
    def earlier_cables(self) -> list[tuple[Port, Port, Where]]:
        """The baseline's links, by this fabric's own ports wherever the device is still here."""
        same = self.fabric.same_port
        links = self.baseline.links if self.baseline else ()
        return [(same(one) or one, same(other) or other, one.where) for one, other in links]

    @cached_property
    def intended(self) -> dict[Port, Intended]:
        found = {}
        for one, other, where in self.earlier_cables:
            found[one], found[other] = Intended(other, where, BASELINE), Intended(one, where, BASELINE)
        for one, other, where in self.plan.cables if self.plan else ():
            found[one], found[other] = Intended(other, where, PLAN, True), Intended(one, where, PLAN, True)
        for port in self.fabric.ports:
            if port.former_peer:
                found[port] = Intended(port.former_peer, port.former_peer.where, OTHER_DUMP)
        return found

    def peer_of(self, port: Port) -> Port | None:
        """What is, or should be, at the other end."""
        return port.peer or (self.intended[port].peer if port in self.intended else None)

    @cached_property
    def recent_errors(self) -> list[LogError]:
        """A routing failure is logged once, and lasts."""
        if not (timeline := self.fabric.timeline):
            return []
        start = timeline.hours_ago(self.config.flaps.hours)
        return [error for error in timeline.errors if error.last >= start or timeline.still_holds(error)]
