"""Joins the layers: read, parse, merge, judge."""

import gc
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from os import PathLike
from pathlib import Path

from ibdoctor.collect.files import Progress, read_paths
from ibdoctor.collect.text import read_side_file, side_text
from ibdoctor.config import Config, parse_config
from ibdoctor.diagnose.diagnosis import Diagnosis, diagnose
from ibdoctor.errors import IbdoctorError
from ibdoctor.fabric.counters import Sample, subtract_baseline
from ibdoctor.fabric.fabric import Fabric
from ibdoctor.fabric.merge import merge
from ibdoctor.fabric.plan import match_plan
from ibdoctor.fabric.sources import epoch, settle
from ibdoctor.parsers.formats import READABLE
from ibdoctor.parsers.name_map import parse_name_map
from ibdoctor.parsers.plan import PlanRow, parse_csv, parse_xlsx
from ibdoctor.parsers.records import Dump
from ibdoctor.parsers.split import split
from ibdoctor.result import Result, Source
from ibdoctor.rules import all_rules
from ibdoctor.rules.case import Case
from ibdoctor.words import listing, printable

StrPath = str | PathLike[str]


def check(
    paths: StrPath | Iterable[StrPath],
    *,
    config: StrPath | None = None,
    baseline: StrPath | None = None,
    plan: StrPath | None = None,
    node_name_map: StrPath | None = None,
) -> Result:
    """Diagnoses saved dumps, as `ibdoctor check` does. Raises IbdoctorError where that exits with 2."""
    inputs = [Path(paths)] if isinstance(paths, str | PathLike) else [Path(path) for path in paths]
    settings = read_settings(_path(config), _path(baseline), _path(plan), _path(node_name_map))
    return examine(inputs, settings).result


def _path(given: StrPath | None) -> Path | None:
    return Path(given) if given else None


@dataclass
class Capture:
    fabric: Fabric
    samples: list[Sample]
    sources: tuple[Source, ...]


@dataclass
class Settings:
    """Read before a scan starts, so that a typing error does not cost the scan."""

    config: Config
    names: dict[int, str]
    plan: tuple[list[PlanRow], str] | None = None
    baseline: Capture | None = None
    files: tuple[Path | None, ...] = ()  # where these came from


def _quiet(message: str) -> None:
    pass


def read_settings(
    config: Path | None,
    baseline: Path | None,
    plan: Path | None,
    name_map: Path | None,
    progress: Progress = _quiet,
) -> Settings:
    settings = Settings(
        parse_config(side_text(read_side_file(config)), str(config), list(all_rules()))
        if config
        else Config(),
        parse_name_map(side_text(read_side_file(name_map)), str(name_map)) if name_map else {},
    )
    settings.files = config, baseline, plan, name_map
    if plan:
        data = read_side_file(plan)
        is_workbook = data.startswith(b"PK\x03\x04")
        settings.plan = (
            parse_xlsx(data, str(plan)) if is_workbook else parse_csv(side_text(data), str(plan)),
            plan.name,
        )
    if baseline:
        settings.baseline = load([baseline], settings.names, progress, "baseline/")
    return settings


def examine(paths: Sequence[Path], settings: Settings, progress: Progress = _quiet) -> Diagnosis:
    with _no_cycle_collection():
        capture = load(paths, settings.names, progress)
        fabric, before = capture.fabric, settings.baseline
        progress("Judging the fabric")
        earlier = None
        if before:
            _check_baseline(before.fabric, fabric)
            subtract_baseline(before.samples, before.fabric, capture.samples, fabric)
            earlier = diagnose(_case(before.fabric, settings, None), before.sources, date.today())
        return diagnose(
            _case(fabric, settings, before.fabric if before else None), capture.sources, date.today(), earlier
        )


def load(
    paths: Sequence[Path], names: dict[int, str], progress: Progress = _quiet, prefix: str = ""
) -> Capture:
    fabric = Fabric()
    dumps: list[Dump] = []
    files, ignored = set(), []
    with _no_cycle_collection():
        for text in read_paths(paths, progress):
            name = prefix + text.name
            files.add(name)
            found = split(text.lines, name) if text.lines else []
            dumps += found
            if text.damage:
                fabric.problems.append(f"{name} {text.damage}")
                for dump in found:
                    dump.lists_every_link = False
            elif not found and text.named_by_user:
                fabric.problems.append(f"{name} is {'empty or unrecognised' if text.lines else 'binary'}")
            elif not found:
                ignored.append(name)
        ignored = sorted(set(ignored) - settle(dumps, files, fabric))
        if not any(map(_says_something, dumps)):
            why = "; ".join(fabric.problems[:3]) or f"nothing recognisable in {listing(paths)}"
            raise IbdoctorError(f"{why}. ibdoctor reads: {READABLE}")
        if ignored:
            fabric.notes.append(f"not recognised, and left out: {listing(ignored)}")
        progress("Building the fabric")
        return Capture(fabric, merge(dumps, names, fabric), _sources(dumps))


def _says_something(dump: Dump) -> bool:
    records = (
        dump.nodes,
        dump.ports,
        dump.counters,
        dump.ber,
        dump.cables,
        dump.sensors,
        dump.events,
        dump.sms,
    )
    host_records = dump.host_ports, dump.pcie, dump.gpus, dump.drivers
    whole = (
        not dump.problems
        and not dump.stale
        and dump.format
        not in (
            "manifest",
            "messages",
            "ibdiagnet2.other",
            "prometheus",
        )
    )
    return any((*records, *host_records)) or bool(dump.sm_silent or dump.unreachable) or whole


def _sources(dumps: list[Dump]) -> tuple[Source, ...]:
    grouped: dict[tuple[str, str], list[Dump]] = {}
    for dump in dumps:
        grouped.setdefault((dump.file, dump.format), []).append(dump)
    sources = []
    for (file, format), own in sorted(grouped.items()):
        line, text = min((dump.first_unread for dump in own if dump.first_unread), default=(None, None))
        unread = sum(dump.unread for dump in own)
        sources.append(
            Source(printable(file), format, unread, line, text and printable(text), all(d.stale for d in own))
        )
    return tuple(sources)


def _case(fabric: Fabric, settings: Settings, baseline: Fabric | None) -> Case:
    return Case(
        fabric, settings.config, baseline, match_plan(*settings.plan, fabric) if settings.plan else None
    )


def _check_baseline(baseline: Fabric, fabric: Fabric) -> None:
    if baseline.has_topology and fabric.has_topology and baseline.by_guid.keys().isdisjoint(fabric.by_guid):
        raise IbdoctorError("the baseline is of another fabric: the two share no device")
    zoned = baseline.time and fabric.time and baseline.time.tzinfo and fabric.time.tzinfo
    if (
        baseline.time
        and fabric.time
        and epoch(baseline.time) - epoch(fabric.time) > (0 if zoned else 14 * 3600)
    ):
        raise IbdoctorError(
            f"the baseline ({baseline.time:%Y-%m-%d %H:%M:%S}) is newer than the input: swap them"
        )
    fabric.notes += [f"the baseline is incomplete: {problem}" for problem in baseline.problems]


@contextmanager
def _no_cycle_collection() -> Iterator[None]:
    """Millions of objects are made and none is garbage; searching them again and again doubles the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
