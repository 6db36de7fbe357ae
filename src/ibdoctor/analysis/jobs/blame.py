"""Picks the culprits of a job's failed transfers, and leaves out the victims."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from ibdoctor.analysis.case import Case
from ibdoctor.analysis.jobs.paths import Paths
from ibdoctor.analysis.jobs.suspects import (
    COMPLAINTS,
    Cause,
    Suspect,
    from_the_capture,
    from_the_job,
    from_the_kernel,
)
from ibdoctor.domain.clock import seconds_between
from ibdoctor.domain.transfers import RETRIES_EXCEEDED
from ibdoctor.model.devices import Host, Node, Port
from ibdoctor.model.logs import Logged
from ibdoctor.parsers.log_events import Sign

_MOST_CULPRITS = 10
_HOSTS_TRIED = 8  # those with most partners
_ENOUGH_PAIRS = 3  # for a rail, a switch, or one of several hosts, to be more than chance
# The two ends of a broken link give up within seconds of each other. A rank whose peer gave up much earlier
# failed because that peer was gone.
_SECONDS_TO_FOLLOW = 20
# How much a suspect counts, among those that explain as many errors.
_WEAK, _IN_COMMON, _SHOWN = range(3)


class _Fit(NamedTuple):
    """How well one suspect explains the failures. The greatest wins."""

    explained: int
    weight: int
    firm_pairs: int  # that would not have failed just because the suspect's own process had ended
    pairs: int


def blame(case: Case) -> list[Suspect]:
    logs = case.fabric.logs
    failures = [error for error in logs.of_job(Sign.FAILED) if error.event.code == RETRIES_EXCEEDED]
    closed = logs.of_job(Sign.PEER_CLOSED)
    culprits = from_the_job(case, failures)
    if not (failures or closed or culprits or logs.of_job(Sign.GAVE_UP)):
        return []
    errors = failures or closed or logs.of_job(Sign.GAVE_UP, Sign.PORT_DOWN)
    kernel, capture = list(from_the_kernel(case, errors)), from_the_capture(case)
    for found in _Search(case, _with_likely_peers(failures), [*culprits, *kernel, *capture]).culprits():
        culprits += [found] if found not in culprits else []
    if not culprits:
        culprits = _without_failures(closed, [suspect for suspect in kernel if suspect.is_strong], case)
    for culprit in culprits:
        _complete(culprit, [*kernel, *capture])
    return culprits


def _pairs(failures: Collection[Logged]) -> set[frozenset[Host | None]]:
    return {frozenset((failure.host, failure.peer)) for failure in failures}


def _fewest_pairs(failures: Collection[Logged]) -> int:
    """A LID is one adapter's, so those that a host lost on different rails may all be one peer's."""
    by_lid = [f for f in failures if f.event.lid and f.peer and not f.peer.named]
    peers = Counter((host, rail) for host, rail, _ in {(f.host, f.event.device, f.peer) for f in by_lid})
    on_one_rail = {host: count for (host, _), count in reversed(peers.most_common())}
    return sum(on_one_rail.values()) + sum(None not in pair for pair in _pairs({*failures} - {*by_lid}))


def _with_likely_peers(failures: list[Logged]) -> list[Logged]:
    """Without NCCL's INFO lines, no address has a name. If every host blames one address, except one host
    that blames several others, the address is that host's.
    """
    blamed = Counter(peer for peer, _ in {(f.peer, f.host) for f in failures if f.peer and not f.peer.named})
    if not blamed:
        return failures
    address, reporters = blamed.most_common(1)[0]
    others = {f.host for f in failures} - {f.host for f in failures if f.peer is address}
    if reporters < 2 or len(others) != 1 or _fewest_pairs([f for f in failures if f.host in others]) < 2:
        return failures
    return [f._replace(peer=next(iter(others))) if f.peer is address else f for f in failures]


class _Search:
    def __init__(self, case: Case, failures: Sequence[Logged], suspects: Sequence[Suspect]) -> None:
        self._case, self._paths, self._suspects = case, Paths(case), suspects
        self._suspected = {host for suspect in suspects for host in suspect.hosts}
        self._addressed = case.fabric.logs.hosts_with(Sign.ADDRESS)
        self._job_hosts = set(case.fabric.logs.job_hosts)
        self._first: dict[Host | None, Logged] = {failure.host: failure for failure in reversed(failures)}
        self._accusers = Counter(peer for _, peer in {(failure.host, failure.peer) for failure in failures})
        self._blamed_by: dict[Host | None, set[Host | None]] = defaultdict(set)
        for failure in failures:
            self._blamed_by[failure.host].add(failure.peer)
        self._complainers = {line.host for line in case.fabric.logs.of_job(*COMPLAINTS)}
        self._late = [failure for failure in failures if self._is_late(failure)]
        self._keep([failure for failure in failures if not self._is_late(failure)])

    def _keep(self, failures: list[Logged]) -> None:
        self._left = failures
        self._touching: dict[Host | None, list[Logged]] = defaultdict(list)
        for failure in failures:
            for host in {failure.host, failure.peer}:
                self._touching[host].append(failure)
        self._anonymous = [failure for failure in failures if not (failure.peer and failure.peer.named)]

    def _is_late(self, failure: Logged) -> bool:
        """Whether it failed only because its peer had given up already."""
        first = self._first.get(failure.peer) if failure.peer else None
        if not first or failure.host in self._blamed_by[failure.peer]:
            return False
        if first.time and failure.time:
            return seconds_between(first.time, failure.time) > _SECONDS_TO_FOLLOW
        # With no clock: the peer lost a host that never spoke, and none of those that now blame it.
        is_after = first.where.file != failure.where.file or first.where.line < failure.where.line
        lost = self._blamed_by[failure.peer]
        if self._accusers[failure.peer] > 1:
            return is_after and self._first.keys().isdisjoint(lost)
        # A ring through the peer's own bad link looks alike, but its next host would live to complain.
        is_silent = len(lost) == 1 and self._complainers.isdisjoint(lost)
        return is_after and is_silent and failure.peer not in self._suspected

    def culprits(self) -> list[Suspect]:
        found: list[Suspect] = []
        while self._left and len(found) < _MOST_CULPRITS and (best := self._best()):
            found.append(best)
            explained = {*best.failures, *best.followers}
            self._keep([failure for failure in self._left if failure not in explained])
        if self._left:
            found.append(self._in_common(self._left))
        if found:
            found[0].followers += self._late
        return found

    def _best(self) -> Suspect | None:
        fits = []
        for suspect in (*self._suspects, *self._much_blamed()):
            if direct := self._direct(suspect):
                followers = self._followers(suspect, direct)
                if fit := self._fit(suspect, direct, followers):
                    fits.append((fit, suspect, direct, followers))
        if not fits:
            return None
        _, best, direct, followers = max(fits, key=lambda entry: entry[0])
        best.failures, best.followers = direct, followers
        return best

    def _much_blamed(self) -> Iterator[Suspect]:
        partners = {host: len(_pairs(failures)) for host, failures in self._touching.items() if host}
        for host in sorted(partners, key=lambda host: (-partners[host], host.key))[:_HOSTS_TRIED]:
            yield Suspect(Cause.HOST, [host])

    def _direct(self, suspect: Suspect) -> list[Logged]:
        """The failures whose transfers the suspect carried, or was an end of."""
        if suspect.cause is Cause.SWITCH:
            return [f for f in self._left if any(suspect.switch in side for side in self._paths.leaves(f))]
        if suspect.cause is Cause.BAD_LINK and suspect.ports and suspect.ports[0].node.is_switch:
            rerouted = suspect.was_rerouted or not suspect.ports[0].peer
            return [f for f in self._left if self._paths.may_cross(f, suspect.ports[0], rerouted)]
        direct = [
            f for host in suspect.hosts for f in self._touching.get(host, ()) if _may_use(f, host, suspect)
        ]
        direct += [f for f in self._anonymous if f.peer_port in suspect.ports]
        if suspect.cause is Cause.DEATH and not suspect.hosts:  # so it may be any peer that fell silent
            direct += [f for f in self._left if f.peer not in self._first]
        if self._may_be_the_unknown_peer(suspect):
            direct += [f for f in self._anonymous if not (f.peer_port and f.peer_port.peer)]
        return list(dict.fromkeys(direct))

    def _may_be_the_unknown_peer(self, suspect: Suspect) -> bool:
        if suspect.cause is Cause.HOST or not suspect.is_strong:
            return False
        if not suspect.hosts:
            return suspect.cause is Cause.DEATH
        is_peer_unsaid = any(failure.peer is None or failure.event.lid for failure in self._anonymous)
        # Where the log lists its hosts' addresses, a host that it does not list is not in the job.
        in_job = [host for host in suspect.hosts if host in self._job_hosts or not self._addressed]
        return any(is_peer_unsaid or host not in self._addressed for host in in_job)

    def _followers(self, suspect: Suspect, direct: Sequence[Logged]) -> list[Logged]:
        """A victim ends, and then transfers to it fail too."""
        known = dict.fromkeys(direct)
        victims = list(dict.fromkeys(failure.host for failure in direct))
        seen = set(victims)
        for victim in victims:
            for failure in self._touching[victim]:
                if failure.peer is victim and failure not in known:
                    known[failure] = None
                    victims += [failure.host] if failure.host not in seen else []
                    seen.add(failure.host)
        if any(not host.named for host in suspect.hosts):
            # Where no address has a name, one that a single host blames may be a victim's.
            strays = [f for f in self._anonymous if f not in known and self._accusers[f.peer] == 1]
            known |= dict.fromkeys(strays if len(_pairs(strays)) <= len(_pairs(direct)) else ())
        return list(known)[len(direct) :]

    def _fit(self, suspect: Suspect, direct: list[Logged], followers: list[Logged]) -> _Fit | None:
        """None if the suspect is not worth naming."""
        pairs, explained = _pairs(direct), len(direct) + len(followers)
        is_all = explained == len(self._left)
        is_trunk = not suspect.hosts and bool(suspect.ports)
        if suspect.cause is Cause.HOST:
            weight = _IN_COMMON
            if _fewest_pairs(direct) < 2 or (self._is_alive(suspect) and self._are_mutual(followers)):
                return None
            if not is_all and not self._is_one_of_two(suspect, direct, followers):
                return None
        elif suspect.is_strong:
            weight = _SHOWN
        else:
            is_on_the_routes = is_trunk and suspect.ports[0].peer and all(map(self._paths.route, direct))
            weight = _SHOWN if is_on_the_routes else _WEAK
            if not is_all or (is_trunk and not is_on_the_routes and len(pairs) < 2):
                return None
        firm = [f for f in direct if f.host in suspect.hosts or f.peer not in self._first]
        # A trunk only may have been crossed, so at equal weight a host's own sign comes first.
        return _Fit(explained, weight, 0 if is_trunk else len(_pairs(firm)), len(pairs))

    def _is_alive(self, suspect: Suspect) -> bool:
        return suspect.hosts[0] in self._first

    def _are_mutual(self, failures: list[Logged]) -> bool:
        """Two hosts that blame each other were both alive, so something between them is broken too."""
        return any(f.host and f.peer and f.host in self._blamed_by[f.peer] for f in failures)

    def _is_one_of_two(self, suspect: Suspect, direct: list[Logged], followers: list[Logged]) -> bool:
        """Whether the other failures are those of a second bad host, or a stray few. A bad trunk also fails
        many transfers to a few hosts, but from the same senders.
        """
        explained = {*direct, *followers}
        rest = [failure for failure in self._left if failure not in explained]
        hosts = {host for pair in _pairs(direct) for host in pair}
        pairs = _pairs(rest)
        if any(hosts & pair for pair in pairs) or self._in_common(self._left).cause in (
            Cause.TRUNK,
            Cause.SWITCH,
        ):
            return False
        if len(pairs) == 1:
            return len(_pairs(direct)) >= _ENOUGH_PAIRS
        # Two live hosts that fail at once more likely share a link than have a bad one each.
        second = frozenset.intersection(*pairs)
        return bool(second) and not (self._is_alive(suspect) and second <= self._first.keys())

    def _in_common(self, failures: list[Logged]) -> Suspect:
        """Where nothing is known to be wrong, and no one host is in them all."""
        pairs = _pairs(failures)
        hosts = list(dict.fromkeys(host for f in failures for host in (f.host, f.peer) if host))
        found = Suspect(Cause.UNCLEAR, hosts, failures=failures)
        routes = [self._paths.route(failure) or frozenset() for failure in failures]
        trunks = sorted(frozenset.intersection(*routes))
        switches = frozenset.intersection(*map(self._switches, failures))
        devices = {failure.event.device for failure in failures}
        if any(None in pair for pair in pairs):
            return found
        # An address with no name may be one of the other hosts, and then a pair is counted twice.
        is_many = len(pairs) >= _ENOUGH_PAIRS * (1 if all(host.named for host in hosts) else 2)
        if len(hosts) == 2:
            found.cause = Cause.PAIR
        elif trunks:
            found.cause, found.ports = Cause.TRUNK, trunks
        elif is_many and len(switches) == 1 and len(self._case.fabric.switches) > 1:
            found.cause, (found.switch,) = Cause.SWITCH, switches
        elif is_many and len(devices) == 1 and None not in devices and self._has_rails():
            found.cause = Cause.RAIL
        return found

    def _switches(self, failure: Logged) -> frozenset[Node]:
        """Those that it is known to have crossed."""
        leaves = [side for side in self._paths.leaves(failure) if len(side) == 1]
        return frozenset(end.node for port in self._paths.route(failure) or () for end in port.ends).union(
            *leaves
        )

    def _has_rails(self) -> bool:
        """If every host has one adapter, its name says nothing."""
        used = {logged.event.device for logged in self._case.fabric.logs.of_job(Sign.ADAPTER)}
        return len(used) != 1 and all(len(host.nodes) != 1 for host in self._job_hosts)


def _may_use(failure: Logged, host: Host, suspect: Suspect) -> bool:
    """Whether the transfer may have used the suspect's adapter in this host."""
    port = failure.port if failure.host is host else failure.peer_port
    if suspect.is_strong and failure.host is not host and not port:
        return True  # a peer's adapter need not have the same name
    port = port or (None if failure.host is host else failure.peer_rail)
    known = {suspected.node.host for suspected in suspect.ports}
    return not port or host not in known or port in suspect.ports


def _without_failures(closed: Sequence[Logged], kernel: Sequence[Suspect], case: Case) -> list[Suspect]:
    """The job ended with no failed transfer. A host that others lost, and that lost nobody, went first."""
    logs = case.fabric.logs
    complainers = {logged.host for logged in closed}
    first = list(dict.fromkeys(line.peer for line in closed if line.peer and line.peer not in complainers))
    hosts = {*logs.job_hosts} if not first or not all(host.named for host in first) else {*first}
    for suspect in kernel:
        if not hosts.isdisjoint(suspect.hosts):
            suspect.followers = list(closed)
            return [suspect]
    signs = [line for line in closed if line.peer in first]
    return [Suspect(Cause.ENDED, first, signs=signs)] if first else []


def _complete(culprit: Suspect, others: Sequence[Suspect]) -> None:
    """Adds what else is known of a culprit's host: more signs, and which of its adapters it is."""
    if (
        culprit.cause not in (Cause.PORT_DROP, Cause.BAD_ADAPTER, Cause.HOST, Cause.BAD_LINK)
        or not culprit.hosts
    ):
        return
    host, failures = culprit.hosts[0], culprit.failures
    same = [
        other
        for other in others
        if other is not culprit
        and other.cause is not Cause.DEATH
        and other.hosts == [host]
        and (not other.ports or not culprit.ports or other.ports == culprit.ports)
    ]
    sure = [failure.port if failure.host is host else failure.peer_port for failure in failures]
    shown = [port for other in same if other.is_strong for port in other.ports]
    likely = [failure.peer_rail for failure in failures if failure.peer is host]
    for ports in (culprit.ports, sure, shown, likely):
        if distinct := _distinct(ports):
            culprit.ports, culprit.is_a_guess = distinct if len(distinct) == 1 else [], ports is likely
            break
    for other in (other for other in same if other.ports in ([], culprit.ports)):
        culprit.signs += other.signs
        culprit.seen = culprit.seen or other.seen


def _distinct(ports: Sequence[Port | None]) -> list[Port]:
    return list(dict.fromkeys(filter(None, ports)))
