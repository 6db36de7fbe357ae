"""Judges the host that it runs on, by the rules of `check`, with its earlier samples as the baseline."""

import os
import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path

from ibdoctor.analysis.case import Case
from ibdoctor.config import Config, HostDesign, LinkRate
from ibdoctor.describe import make_report
from ibdoctor.diagnose.diagnosis import diagnose
from ibdoctor.domain.counters import COUNTERS, DOWNED
from ibdoctor.domain.message import msg
from ibdoctor.domain.names import fits
from ibdoctor.domain.rates import Rate
from ibdoctor.model.merge import build
from ibdoctor.model.merge.naming import host_in
from ibdoctor.model.snapshot import Snapshot
from ibdoctor.parsers.format import Dump
from ibdoctor.parsers.formats.sysfs import FORMAT
from ibdoctor.parsers.reading import Material
from ibdoctor.parsers.records import NoAdapters
from ibdoctor.parsers.split import parse_as
from ibdoctor.pipeline import Settings
from ibdoctor.rules import all_rules
from ibdoctor.rules.kit.rule import Rule, Verdict
from ibdoctor.sources import sysfs, this_host
from ibdoctor.store.samples import Sample
from ibdoctor.view.report import Report

_MOST_SAMPLES = 20


class NodeCheck:
    def __init__(self, root: Path, settings: Settings, adapters: int | None, rate: Rate | None) -> None:
        self._root, self.settings, self._adapters, self._rate = root, settings, adapters, rate
        self.samples: Sequence[Sample] = ()  # the last, after those that a drop followed

    def judge(self, lines: Sequence[str]) -> Report:
        now, name = Sample(time.time(), this_host.boot_id(), lines), self._name(lines)
        before = self._remember(now)
        fabric = self._snapshot(now, name, [self._snapshot(before, name, [])] if before else [])
        case = Case(fabric, self._config(name), fabrics=[fabric])
        diagnosis = diagnose([case], date.today(), rules=map(_sparing, all_rules().values()))
        if not fabric.ports and not any(own.is_alarm for own in diagnosis.findings):
            lack = msg("{host} has no InfiniBand port under {folder}", host=name, folder=str(self._root))
            diagnosis = diagnosis._replace(problems=(lack, *diagnosis.problems))
        return make_report(diagnosis)._replace(fabric=name)

    def _remember(self, now: Sample) -> Sample | None:
        """Returns the one to compare with. Drops add up over runs, or a slow flap would never show."""
        # Counters start again with the host, and a link that trains counts errors.
        known = [
            own for own in self.samples if own.boot == now.boot and 0 < own.time < now.time and own.lines
        ]
        since = now.time - 3600 * self.settings.config.flaps.hours
        followed = [own for own in known[:-1] if own.time >= since][-_MOST_SAMPLES:]
        if known and _drops(known[-1]) != _drops(now):
            self.samples = [*followed, known[-1], now]
            return self.samples[0]
        self.samples = [*followed, now]
        return known[-1] if known else None

    def _snapshot(self, sample: Sample, name: str, baselines: Sequence[Snapshot]) -> Snapshot:
        file = str(self._root)
        bare = Dump(FORMAT, file, 1, {NoAdapters: (NoAdapters(),)})
        dump = parse_as(FORMAT, sample.lines, file) if sample.lines else bare
        dump = dump._replace(hosts=(name,), time=datetime.fromtimestamp(sample.time).astimezone())
        return build(Material(file, (dump,), {}, (), ()), self.settings.names, baselines)[0]

    def _name(self, lines: Sequence[str]) -> str:
        """In a container, or from a copied tree, only the adapters know which host they are in."""
        described = {host_in(line.partition(":")[2]) for line in lines if "/node_desc:" in line}
        is_other = self._root != sysfs.LIVE and len(described) == 1
        names = [*filter(None, described - {"localhost"} if is_other else ()), os.uname().nodename]
        designs = self.settings.config.hosts
        names = [name.partition(".")[0] for name in names] + names
        return max(names, key=lambda name: any(fits(own.name, name) for own in designs))

    def _config(self, name: str) -> Config:
        """Options come last, and so prevail."""
        config = self.settings.config
        hosts = [HostDesign(name, self._adapters)] if self._adapters is not None else []
        links = [LinkRate(str(self._rate))] if self._rate else []
        return replace(
            config,
            hosts=(*config.hosts, *hosts),
            links=(*config.links, *links),
            require=(),
            expect_hosts=None,
        )


def _drops(sample: Sample) -> list[str]:
    return [line for line in sample.lines if f"/{COUNTERS[DOWNED].sysfs}:" in line]


def _sparing(rule: Rule) -> Rule:
    """Draining a host mends neither errors that have stopped growing nor what other hosts' traffic does."""

    def judge(case: Case) -> Verdict:
        verdict = rule.judge(case)
        return verdict._replace(
            faults=[
                own._replace(severity="info") if own.is_old or own.from_elsewhere else own
                for own in verdict.faults
            ]
        )

    return rule._replace(judge=judge)
