"""Builds the snapshot from dumps, in any order. Records go by their kind, whatever format gave them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from types import MappingProxyType

from ibdoctor.domain.clock import epoch
from ibdoctor.domain.message import Text, msg, render
from ibdoctor.domain.names import printable
from ibdoctor.domain.phrases import listing
from ibdoctor.errors import IbdoctorError
from ibdoctor.model.devices import Where, seal
from ibdoctor.model.merge import readings, reports, wiring
from ibdoctor.model.merge.counters import CounterMerge
from ibdoctor.model.merge.dating import Dating
from ibdoctor.model.merge.hosts import HostJoin
from ibdoctor.model.merge.index import Index, by_authority
from ibdoctor.model.merge.links import LinkMerge
from ibdoctor.model.merge.log import build_timeline
from ibdoctor.model.merge.naming import classify, find_hosts, give_names
from ibdoctor.model.snapshot import Snapshot
from ibdoctor.parsers.format import Dump
from ibdoctor.parsers.reading import Material
from ibdoctor.parsers.records import Events, Links, Remark, SmList, SmSilent, Unreachable
from ibdoctor.parsers.registry import readable
from ibdoctor.result import Source

_WIDEST_ZONE = 14 * 3600


def build(
    material: Material, names: dict[int, str], baseline: Snapshot | None = None, is_baseline: bool = False
) -> Snapshot:
    dating = Dating(material)
    if not any(map(_says_something, dating.dumps)):
        why = "; ".join(map(render, dating.problems[:3])) or f"nothing recognisable in {material.origin}"
        raise IbdoctorError(f"{why}. ibdoctor reads: {readable()}")
    current = sorted((d for d in dating.dumps if not d.stale), key=lambda d: (d.format.name, d.file, d.line))
    # clush -b prints one block for all the hosts that gave the same output.
    dumps = [
        dump._replace(hosts=(host,)) if host else dump for dump in current for host in dump.hosts or [""]
    ]
    problems, notes = dating.problems, dating.notes

    index = Index(dumps)
    links = LinkMerge(index)
    problems += links.merge(dumps)
    counters, background = readings.counter_records(dumps, is_baseline or baseline is not None)
    for dump, record in counters:
        if not record.at.is_on_host and (record.at.node_guid or record.at.port_guid):
            index.node(record.at, record.at.number, dump.file, record.line)
    classify(index.nodes())
    hosts = HostJoin(dumps, index, find_hosts(index.nodes(), names))
    problems += hosts.merge()
    counted = [(dump, own, readings.port_at(own.at, dump, own.line, index, hosts)) for dump, own in counters]
    readings.merge_readings(dumps, [dump for dump in dating.dumps if dump.stale], index, hosts)
    readings.mark_silent_ports(dumps, index)
    notes += [
        msg("{file} names LID {lid}, which several devices in the input have", file=file, lid=lid)
        for file, lid in index.shared_lids
    ]

    every_node = index.nodes()
    classify(node for node in every_node if node.kind is None or (node.is_switch and not links.has_topology))
    give_names(every_node, names)
    nodes = wiring.put_in_order(every_node)
    ports, cables = wiring.join_ports(every_node)
    graph = wiring.switch_graph(nodes, cables) if links.has_topology else None
    subnets = wiring.number_subnets(graph, cables) if graph is not None else 0
    by_key = MappingProxyType(dict(sorted(hosts.by_key.items())))
    fabric = Snapshot(nodes, by_key, ports, cables, graph, subnets, dating.time)
    notes += _on_subnets(fabric)

    sms = reports.subnet_managers(dumps, fabric)
    timeline = build_timeline(dumps, fabric, sms)
    samples = CounterMerge(fabric)
    notes += samples.merge(counted, dumps)
    if baseline:
        notes += _check_baseline(baseline, fabric)
        samples.subtract(baseline)
    seal(every_node, by_key.values())

    unreachable = {
        own.host: (own.why, Where(d.file, own.line)) for d, own in by_authority(dumps, Unreachable)[::-1]
    }
    problems += [msg("could not read {hosts}", hosts=listing(sorted(unreachable)))] if unreachable else []
    origin = readings.origin_of(dumps)
    return replace(
        fabric,
        origin=origin and index.known(origin),
        sms=sms,
        lists_every_sm=bool(by_authority(dumps, SmList)),
        sm_silent=next((Where(dump.file, own.line) for dump, own in by_authority(dumps, SmSilent)), None),
        events=reports.placed_events(dumps, index),
        timeline=timeline,
        samples=samples.samples,
        coverage=samples.coverage(),
        background=background,
        unreachable=MappingProxyType(unreachable),
        guid_clashes=tuple(links.clashes),
        absent=MappingProxyType(dating.absent),
        sources=_sources(dating.dumps),
        problems=tuple(problems),
        notes=tuple(notes),
    )


def _says_something(dump: Dump) -> bool:
    kinds = [kind for kind in dump.batches if not issubclass(kind, Remark | Links | Events)]
    lists = any(links.nodes or links.rows for links in dump.batch(Links))
    is_answer = dump.format.empty_is_an_answer and not dump.problems and not dump.stale
    return bool(kinds) or lists or is_answer or any(own.events for own in dump.batch(Events))


def _on_subnets(fabric: Snapshot) -> list[Text]:
    if fabric.subnet_count < 2:
        return []
    files = listing(sorted({node.where.file for node in fabric.nodes if node.subnet is not None}))
    return [
        msg(
            "the input holds {n} separate subnets or fabrics ({files}); each was judged on its own",
            n=fabric.subnet_count,
            files=files,
        )
    ]


def _check_baseline(baseline: Snapshot, fabric: Snapshot) -> list[Text]:
    if baseline.has_topology and fabric.has_topology and baseline.by_guid.keys().isdisjoint(fabric.by_guid):
        raise IbdoctorError("the baseline is of another fabric: the two share no device")
    before, now = baseline.time, fabric.time
    if before and now and epoch(before) - epoch(now) > (0 if before.tzinfo and now.tzinfo else _WIDEST_ZONE):
        raise IbdoctorError(f"the baseline ({before:%Y-%m-%d %H:%M:%S}) is newer than the input: swap them")
    return [msg("the baseline is incomplete: {problem}", problem=problem) for problem in baseline.problems]


def _sources(dumps: Sequence[Dump]) -> tuple[Source, ...]:
    grouped = defaultdict(list)
    for dump in dumps:
        grouped[dump.file, dump.format.name].append(dump)
    sources = []
    for (file, format), own in sorted(grouped.items()):
        line, text = min((dump.first_unread for dump in own if dump.first_unread), default=(None, None))
        unread, stale = sum(dump.unread for dump in own), all(dump.stale for dump in own)
        sources.append(Source(printable(file), format, unread, line, text and printable(text), stale))
    return tuple(sources)
