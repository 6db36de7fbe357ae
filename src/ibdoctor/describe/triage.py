"""The report on one job: its hosts, and the routes between them."""

from collections.abc import Callable, Sequence

from ibdoctor.analysis.case import Case
from ibdoctor.analysis.lookup import find_hosts
from ibdoctor.analysis.placement import Narrows, find_narrows, leaves_of
from ibdoctor.diagnose.diagnosis import Diagnosis
from ibdoctor.diagnose.focus import Scope, narrowed, scope_of, unfit_hosts, union, with_lost_trunks
from ibdoctor.domain import phrases
from ibdoctor.domain.clock import Period
from ibdoctor.domain.counters import TRANSPORT
from ibdoctor.domain.jobs import Job
from ibdoctor.domain.message import Message, Text, msg, plural
from ibdoctor.domain.names import fold_hosts, is_plain_host_name, printable
from ibdoctor.domain.phrases import listing
from ibdoctor.model.devices import Host, Port
from ibdoctor.rules.kit import rdma
from ibdoctor.rules.kit.traits import Trait
from ibdoctor.view.traffic import Triage


def triage(asked: Job, diagnosis: Diagnosis) -> tuple[Diagnosis, Triage]:
    cases, (names, job, period) = diagnosis.cases, asked
    known = find_hosts(names, cases)
    hosts = {host for own in known.values() for host in own}
    adapters = {
        case: [
            port
            for host in case.fabric.hosts.values()
            if host in hosts
            for node in host.nodes
            for port in node.linked
        ]
        for case in cases
    }
    between = (with_lost_trunks(scope_of(ports, case), case) for case, ports in adapters.items())
    scope = union([Scope(frozenset(hosts)), *between])
    on_fabric = {port.node.host for ports in adapters.values() for port in ports}
    is_short = any(on_fabric.isdisjoint(known.get(name, ())) for name in names)
    diagnosis = narrowed(diagnosis, scope._replace(lacks_hosts=is_short))
    unfit = unfit_hosts(diagnosis)
    exclude = [
        name for name, own in known.items() if not unfit.keys().isdisjoint(own) and is_plain_host_name(name)
    ]
    not_found = [name for name in names if name not in known]
    unlinked = [name for name, own in known.items() if on_fabric.isdisjoint(own) and name not in exclude]
    is_whole = all(case.is_whole for case in cases)
    exclude += [name for name in unlinked if is_whole and is_plain_host_name(name)]  # known, and gone
    problems = [
        *([_not_found(not_found)] if not_found else []),
        *([msg("the input shows no link of {hosts}", hosts=_folded(unlinked))] if unlinked else []),
    ]
    checked, unread = _evidence(known, adapters, scope, diagnosis)
    return diagnosis._replace(problems=(*problems, *diagnosis.problems)), Triage(
        msg("job {id}", id=job) if job else _folded(names),
        job,
        list(map(printable, names)),
        list(map(printable, not_found)),
        exclude,
        _facts(names if job else (), [port for ports in adapters.values() for port in ports], period),
        [_blocking(own) for case, ports in adapters.items() for own in find_narrows(ports, case)],
        any(own.has(Trait.POOR_ROUTES) for own in diagnosis.findings),
        checked,
        unread,
    )


def _folded(names: Sequence[str]) -> Text:
    return fold_hosts(list(names)) if all(map(is_plain_host_name, names)) else listing(names, 20)


def _not_found(names: Sequence[str]) -> Message:
    return plural(
        "{hosts} is not in this input: it is off the fabric, or its adapters do not carry its name (see "
        "--node-name-map)",
        "{hosts} are not in this input: they are off the fabric, or their adapters do not carry their names "
        "(see --node-name-map)",
        len(names),
        hosts=_folded(names),
    )


def _facts(names: Sequence[str], adapters: Sequence[Port], period: Period | None) -> list[Text]:
    facts: list[Text] = [_folded(names)] if names else []
    if leaves := leaves_of(adapters):
        facts.append(
            msg(
                "{adapters} on {switches}",
                adapters=phrases.adapters(len({port.node for port in adapters})),
                switches=listing(leaves),
            )
        )
    if period and period.end:
        facts.append(
            msg(
                "from {start:%Y-%m-%d %H:%M:%S} to {end:%Y-%m-%d %H:%M:%S}",
                start=period.start,
                end=period.end,
            )
        )
    elif period:
        facts.append(msg("running since {start:%Y-%m-%d %H:%M:%S}", start=period.start))
    return facts


def _blocking(narrows: Narrows) -> Message:
    return msg(
        "{place} has {up:,g} Gb/s to the rest for {wanted:,g} Gb/s of these hosts ({ratio})",
        place=msg("the pod of {switch}", switch=narrows.leaf) if narrows.is_pod else narrows.leaf,
        up=narrows.up,
        wanted=narrows.wanted,
        ratio=phrases.ratio(narrows.wanted / narrows.up),
    )


def _evidence(
    known: dict[str, list[Host]], adapters: dict[Case, list[Port]], scope: Scope, diagnosis: Diagnosis
) -> tuple[list[Text], list[Text]]:
    """What was read of these hosts and links, and what was not."""
    links = {place.ends[0] for place in scope.places if isinstance(place, Port) and place.peer}
    cases = [case for case, ports in adapters.items() if ports] or diagnosis.cases
    fabrics = [case.fabric for case in cases]
    is_swept = all(fabric.coverage.ports >= len(fabric.links) > 0 for fabric in fabrics)
    checked: list[Text] = [msg("the rates of {links}", links=phrases.links(len(links)))] if links else []
    unread: list[Text] = []
    if not scope.is_exact:
        unread.append(
            msg("the ports that adaptive routing chose, so every shortest path was counted")
            if any(case.is_adaptive for case in cases)
            else msg("the routes (scan --routes), so every shortest path was counted")
        )
    period, times = cases[0].job and cases[0].job.period, [fabric.time for fabric in fabrics if fabric.time]
    if period and times and max(time.replace(tzinfo=None) for time in times) < period.start:
        unread.append(msg("anything since the capture, which is older than the job"))
    kinds = {
        msg("the routes"): (bool(scope.crossed) and scope.is_exact) or None,
        msg("partitions"): all(port in case.fabric.routing.keys for case in cases for port in adapters[case]),
        msg("MTUs"): any(end.limits for link in links for end in link.ends),
        msg("port states"): any(end.state for link in links for end in link.ends),
        msg("error counters"): is_swept or any(end.counters for link in links for end in link.ends),
        msg("flaps during the job") if period else msg("flaps"): all(map(_shows_flaps, cases)),
    }
    for what, is_read in kinds.items():
        if is_read is not None:
            (checked if is_read and known else unread).append(what)
    counted = {port.node.host for case in diagnosis.cases for port in rdma.sampled(case, TRANSPORT)}
    on_hosts: dict[Message, Callable[[Host], object]] = {
        msg("PCIe links"): lambda host: host.pcie,
        msg("GPUs"): lambda host: host.gpus,
        msg("RDMA counters"): counted.__contains__,
    }
    for what, was_read in on_hosts.items():
        count = sum(any(map(was_read, own)) for own in known.values())
        if 0 < count < len(known):
            checked.append(
                msg("{what} on {n:,} of {hosts}", what=what, n=count, hosts=phrases.hosts(len(known)))
            )
        else:
            (checked if count else unread).append(what)
    return checked, unread


def _shows_flaps(case: Case) -> bool:
    timeline, period = case.fabric.timeline, case.job_period
    return bool(timeline and not timeline.blind and (not period or period.start <= timeline.now))
