"""What each bandwidth test should have reached, and what the slow ones share."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ibdoctor.analysis.case import Case
from ibdoctor.analysis.routes.results import Fate
from ibdoctor.model.devices import Host, Port
from ibdoctor.model.routing import GroupResult, PairResult

# Sound links reach over 90% of their data rate in perftest. A collective has more overheads.
_PAIR_LOW, _GROUP_LOW = 0.7, 0.5

Suspect = Host | Port  # a host, or a link's first end


class Trial(NamedTuple):
    test: PairResult | GroupResult
    allowed: float  # Gb/s
    surely: frozenset[Suspect]  # what its data crossed
    perhaps: frozenset[Suspect]  # with those; perftest does not say which way the data went

    @property
    def least(self) -> float:
        return _PAIR_LOW if isinstance(self.test, PairResult) else _GROUP_LOW

    @property
    def is_slow(self) -> bool:
        return self.test.gbps < self.allowed * self.least


class Blame(NamedTuple):
    suspects: list[Suspect]  # any one of them would explain it
    trials: list[Trial]


def trials(case: Case) -> list[Trial]:
    tests = case.fabric.routing.tests
    found = (_pair(test, case) if isinstance(test, PairResult) else _group(test) for test in tests)
    return [trial for trial in found if trial.allowed]


def _pair(test: PairResult, case: Case) -> Trial:
    one, other = test.ports
    own = frozenset(port.ends[0] for port in test.ports)
    ways = [case.ways.routed(one, other), case.ways.routed(other, one)]
    known = [{port.ends[0] for port in way.ports} for way in ways if way and way.fate is Fate.ARRIVES]
    if len(known) == 2 and not case.is_adaptive:
        surely, perhaps = known[0] & known[1], known[0] | known[1]
        crossed = perhaps
    else:
        surely, perhaps, crossed = set(), set(), set(case.ways.among(test.ports).trunks)
    # An XDR adapter spreads one flow over its planes.
    planes = min(len(port.node.linked) if port.is_plane else 1 for port in test.ports)
    rates = [port.gbps for port in (*test.ports, *crossed)]
    allowed = planes * min(rates) if one.node is not other.node else 0
    return Trial(test, allowed, own | surely, own | perhaps)


def _group(test: GroupResult) -> Trial:
    def allowed(host: Host, ranks: int) -> float:
        """A rank sends through one adapter. Slower ones are often for storage, and may not be used."""
        rates = [
            sum(p.gbps for p in node.linked) if node.linked[0].is_plane else node.linked[0].gbps
            for node in host.nodes
            if node.linked
        ]
        best = max(rates, default=0)
        return best * min(rates.count(best), ranks if test.uses_every_rail else 1)

    hosts = frozenset(test.ranks)
    return Trial(test, min(allowed(*own) for own in test.ranks.items()), hosts, hosts)


def blame(every: Sequence[Trial]) -> list[Blame]:
    """A fast test clears what it crossed. Of the rest, what most slow tests share explains those."""
    fast = [own for own in every if not own.is_slow]
    cleared = {suspect for own in fast for suspect in own.surely}
    doubted = Counter(suspect for own in fast for suspect in own.perhaps)
    # One pair tested many times, or from both ends, is one piece of evidence.
    alike: dict[frozenset[Suspect], list[Trial]] = {}
    crossing: dict[Suspect, set[frozenset[Suspect]]] = {}
    for own in (own for own in every if own.is_slow):
        alike.setdefault(own.perhaps, []).append(own)
        for suspect in own.perhaps - cleared:
            crossing.setdefault(suspect, set()).add(own.perhaps)
    found = []
    for suspect in sorted(crossing, key=lambda own: (-len(crossing[own]), doubted[own], repr(own))):
        groups = [group for group in crossing[suspect] if group in alike]
        # What is left of a suspect's tests, once another explains most, is no case against it.
        if groups and 2 * len(groups) >= len(crossing[suspect]):
            common = frozenset.intersection(*groups) - cleared
            equals = [own for own in common if doubted[own] <= doubted[suspect] or len(groups) == 1]
            tests = sorted(
                (own for group in groups for own in alike.pop(group)), key=lambda own: own.test.where
            )
            found.append(Blame(sorted(equals, key=repr), tests))
    return found + [Blame([], own) for own in alike.values()]
