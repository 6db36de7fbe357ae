"""Plants one fault under a job on a simulated fabric, and scores what `triage --log` makes of its logs."""

import itertools
import random
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from ibdoctor.domain.jobs import Job
from ibdoctor.pipeline import examine, read_settings
from ibdoctor.report.answers.triage import triage
from ibdoctor.report.build import make_report
from tests.bed import fabrics, jobs, rerouting, routing
from tests.bed.simulator import Simulator, own_guids

DROP, HUNG, XID, OOM, TRUNK, SOFTWARE = FAULTS = (
    "port drop",
    "hung host",
    "XID",
    "no memory",
    "bad trunk",
    "software",
)


@dataclass
class Score:
    counts: Counter = field(default_factory=Counter)
    wrongs: list = field(default_factory=list)


@dataclass
class Planted:
    kind: str
    net: fabrics.Net
    hosts: list
    rails: int
    culprit: str
    rail: int
    trunk: set = field(default_factory=set)
    tables: dict = field(default_factory=dict)

    def adapter(self, host, rail):
        return next(
            name for name, device in self.net.devices.items() if device.description == f"{host} mlx5_{rail}"
        )

    def hops(self, one, other, rail):
        ends = self.adapter(one, rail), self.adapter(other, rail)
        return {hop for pair in (ends, ends[::-1]) for hop in routing.walk(self.net, self.tables, *pair)[0]}

    def breaks(self, one, other, rail):
        if self.kind == TRUNK:
            return not self.trunk.isdisjoint(self.hops(one, other, rail))
        return self.culprit in (one, other) and (rail == self.rail or self.kind in (HUNG, XID, OOM))


def write_log(planted, pairs, rng, log):
    """Returns how many pairs of hosts failed."""
    kind, culprit = planted.kind, planted.culprit
    log.begin(with_info=rng.random() < 0.8)
    if kind == DROP:
        log.port_error(culprit, planted.rail)
    elif kind == OOM:
        log.say(culprit, f"srun: error: {culprit}: task 7: Out Of Memory", seconds=-5)
    elif kind == SOFTWARE:
        log.fail(culprit, next(b for a, b in pairs if a == culprit), planted.rail, status=4, seconds=-5)
    broken = [(a, b, rail) for a, b in pairs for rail in range(planted.rails) if planted.breaks(a, b, rail)]
    silent = {culprit} if kind in (HUNG, XID, OOM, SOFTWARE) else set()
    victims = []
    for sender, receiver, rail in rng.sample(broken, len(broken)):
        # A receiver sends too: it tells the sender where the data goes.
        for host, peer in [(sender, receiver), (receiver, sender)][
            : 1 + (sender in silent or rng.random() < 0.5)
        ]:
            if host not in silent:
                log.fail(host, peer, rail, seconds=rng.randint(0, 2)).fail(
                    host, peer, rail, status=5, seconds=3
                )
                victims.append(host)
    for host, peer in pairs:
        if host not in (*victims, *silent, culprit) and peer in victims:
            (log.lose(host, peer) if rng.random() < 0.7 else log.fail(host, peer, seconds=40))
    return len({frozenset(pair[:2]) for pair in broken})


def answer(logs, capture):
    settings = read_settings()._replace(job=Job((), logs=(logs,)))
    diagnosis, job = triage(examine([capture] if capture else [], settings))
    return make_report(diagnosis).findings, job.exclude


def is_right(planted, findings, exclude):
    first = findings[0] if findings else None
    if not first or "job-network-error" not in {first.rule, *(symptom.rule for symptom in first.symptoms)}:
        return False
    if planted.kind == TRUNK:
        return {(end.name, end.port) for end in first.ends} == planted.trunk and not exclude
    is_unfit = planted.kind in (DROP, HUNG, XID)
    says_why = planted.kind in (DROP, HUNG) or "Not the fabric" in str(first.title)
    hosts = {end.host for end in first.ends} - {None}
    return hosts == {planted.culprit} and says_why and exclude == [planted.culprit] * is_unfit


def _fabric(rng):
    if rng.random() < 0.5:
        rails = rng.choice([2, 4])
        return fabrics.rail_optimised(rng.randint(2, 3), rails, 8, base=own_guids()), rails
    if rng.random() < 0.5:
        return fabrics.three_tier(rng.randint(2, 3), 4, base=own_guids()), 1
    return fabrics.two_tier(rng.randint(4, 7), 4, 8, 8, base=own_guids()), 1


def trial(seed, folder):
    rng, folder, score = random.Random(seed), Path(folder), Score()
    net, rails = _fabric(rng)
    everyone = sorted({d.description.split()[0] for d in net.devices.values() if not d.is_switch})
    hosts = rng.sample(everyone[1:], rng.randint(8, min(24, len(everyone) - 1)))  # the first runs OpenSM
    hosts = sorted(hosts) if rng.random() < 0.5 else hosts
    planted = Planted(FAULTS[seed % len(FAULTS)], net, hosts, rails, rng.choice(hosts), rng.randrange(rails))
    capture, start = _capture(planted, everyone[0], rng, folder)
    lids = {(h, rail): net.devices[planted.adapter(h, rail)].lid for h in hosts for rail in range(rails)}
    for number, (dialect, shape) in enumerate(itertools.product(jobs.DIALECTS, (jobs.ring, jobs.tree))):
        log = jobs.JobLog(hosts, rails, dialect, rng.choice(list(jobs.PREFIXES)), start, lids)
        if not (pairs := write_log(planted, shape(hosts), rng, log)):
            continue
        (logs := folder / f"logs{number}").mkdir()
        for host in hosts if rng.random() < 0.3 else [None]:
            (logs / f"{host or 'slurm'}.out").write_text(log.text(host))
        if planted.kind == XID:
            line = "NVRM: Xid (PCI:0000:9a:00): 79, pid=1, GPU has fallen off the bus."
            (logs / "dmesg.txt").write_text(f"{planted.culprit}: [{start:%a %b %d %H:%M:%S %Y}] {line}\n")
        case = f"seed {seed}, {planted.kind}, {dialect}, {shape.__name__}, {log.prefix}"
        # A host that only falls silent shows in nothing but its peers' errors.
        names_it = dialect in ("ucx", "openib") or (dialect != "2.9" and "Bootstrap" in log.text())
        _score(score, case, planted, logs, capture, planted.kind != HUNG or (pairs > 1 and names_it))
    return score


def _score(score, case, planted, logs, capture, can_be_known):
    findings, exclude = answer(logs, capture)
    score.counts["logs" if can_be_known else "cannot be known"] += 1
    if can_be_known and not is_right(planted, findings, exclude):
        score.counts["wrong"] += 1
        score.wrongs.append(f"{case}: {[str(finding.title) for finding in findings[:2]]} {exclude}")
    for how, names in (("with the capture", exclude), ("from the log alone", answer(logs, None)[1])):
        if victims := set(names) - ({planted.culprit} if planted.kind != TRUNK else set()):
            score.counts[f"a victim excluded {how}"] += 1
            score.wrongs.append(f"{case}: excludes {sorted(victims)} {how}")


def _capture(planted, manager, rng, folder):
    net = planted.net
    with Simulator(net, folder / "simulator", planted.adapter(manager, 0)) as simulator:
        simulator.start_sm(*rerouting.DUMPS)
        planted.tables = rerouting.read_tables(simulator)
        start = datetime.now()
        if planted.kind == DROP:
            simulator.bounce(*net.peers[planted.adapter(planted.culprit, planted.rail), 1])
        hops = {hop for pair in jobs.ring(planted.hosts) for hop in planted.hops(*pair, planted.rail)}
        end = rng.choice(sorted(hop for hop in hops if net.devices[net.peers[hop][0]].is_switch))
        planted.trunk = net.ends(*end)

        def grow():
            if planted.kind == TRUNK:
                simulator.set_counter(*end, "SymbolErrorCounter", 900)

        simulator.scan("--routes", "--interval", 1, "--sm-log", simulator.log, during=grow)
        return simulator.folder / "capture", start
