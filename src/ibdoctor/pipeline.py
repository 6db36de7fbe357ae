"""Joins the layers: read, parse, merge, judge."""

from __future__ import annotations

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ibdoctor.analysis.case import Case
from ibdoctor.config import Config, parse_config
from ibdoctor.diagnose.chronicle import as_past, with_findings
from ibdoctor.diagnose.diagnosis import Diagnosis, diagnose
from ibdoctor.diagnose.record import facts_of
from ibdoctor.domain.clock import epoch, seconds_between
from ibdoctor.domain.jobs import Job
from ibdoctor.domain.message import msg
from ibdoctor.domain.names import node_set
from ibdoctor.model.merge import Recall, build
from ibdoctor.model.snapshot import Snapshot
from ibdoctor.parsers.name_map import parse_name_map
from ibdoctor.parsers.reading import Material, read_material
from ibdoctor.rules import all_rules
from ibdoctor.sources import Progress
from ibdoctor.sources.fingerprint import last_changed
from ibdoctor.sources.output import check_writable
from ibdoctor.sources.text import read_side_file, side_text

if TYPE_CHECKING:
    from ibdoctor.model.plan import Plan
    from ibdoctor.parsers.plan import PlanRow
    from ibdoctor.store.history import History


class Settings(NamedTuple):
    """Read before a scan starts, so that a typing error does not cost the scan."""

    config: Config
    names: dict[int, str]
    plan: tuple[list[PlanRow], str] | None = None
    baselines: Sequence[Snapshot] = ()
    job: Job | None = None  # that is asked about
    history: History | None = None


def _quiet(message: str) -> None:
    pass


def read_settings(
    config: Path | None = None,
    name_map: Path | None = None,
    plan: Path | None = None,
    baseline: Path | None = None,
    progress: Progress = _quiet,
    history: Path | None = None,
    expect_hosts: str | None = None,
) -> Settings:
    def text(path: Path) -> tuple[str, str]:
        return side_text(read_side_file(path), path), str(path)

    stated = parse_config(*text(config), list(all_rules())) if config else Config()
    stated = replace(stated, expect_hosts=expect_hosts or stated.expect_hosts)
    if stated.expect_hosts:
        node_set(stated.expect_hosts)  # refused now if it is none
    names = parse_name_map(*text(name_map)) if name_map else {}
    cables = (_read_plan(plan), plan.name) if plan else None
    with _no_cycle_collection():
        earlier = (
            build(read_material([baseline], progress, "baseline/"), names, is_baseline=True)
            if baseline
            else ()
        )
    return Settings(stated, names, cables, earlier, history=_open(history) if history else None)


def _open(path: Path) -> History:
    from ibdoctor.store.history import History

    check_writable(path)
    return History(path)


def _read_plan(path: Path) -> list[PlanRow]:
    from ibdoctor.parsers.plan import parse_csv, parse_xlsx

    data = read_side_file(path)
    is_workbook = data.startswith(b"PK\x03\x04")
    return parse_xlsx(data, str(path)) if is_workbook else parse_csv(side_text(data, path), str(path))


def load(paths: Sequence[Path], settings: Settings, progress: Progress = _quiet) -> list[Case]:
    with _no_cycle_collection():
        return _cases(_build(paths, settings, progress), settings)


def _build(
    paths: Sequence[Path], settings: Settings, progress: Progress, recall: Recall | None = None
) -> Sequence[Snapshot]:
    material = read_material(paths, progress)
    progress("Building the fabric")
    return build(material, settings.names, settings.baselines, recall=recall)


def examine(paths: Sequence[Path], settings: Settings, progress: Progress = _quiet) -> Diagnosis:
    """With a history file, the run is also recorded."""
    with _no_cycle_collection():
        if not (history := settings.history):
            return _judge(load(paths, settings, progress), settings, progress)
        from ibdoctor.store.file import CannotWrite

        recall = Recall(history.counters, last_changed(paths))
        cases = _cases(_build(paths, settings, progress, recall), settings)
        time = _time([case.fabric for case in cases])
        run = facts_of(cases, epoch(time) if time else recall.undated)
        past = history.recall(run, all_rules())
        diagnosis = _judge([replace(case, past=past) for case in cases], settings, progress)
        progress("Recording the run")
        try:
            history.record(with_findings(run, diagnosis))
        except CannotWrite as error:  # the report is still worth having
            unrecorded = msg("this run was not recorded: {why}", why=str(error))
            return diagnosis._replace(problems=(*diagnosis.problems, unrecorded))
        undated = msg("the input has no date, so the history has it at the time that its files were written")
        return diagnosis._replace(notes=(*diagnosis.notes, *[undated] * (not time)))


def examine_material(material: Material, settings: Settings) -> Diagnosis:
    """For input that was read already. Nothing is recorded."""
    with _no_cycle_collection():
        return _judge(_cases(build(material, settings.names, settings.baselines), settings), settings, _quiet)


def _time(fabrics: Sequence[Snapshot]) -> datetime | None:
    return max((fabric.time for fabric in fabrics if fabric.time), key=epoch, default=None)


def _judge(cases: Sequence[Case], settings: Settings, progress: Progress) -> Diagnosis:
    progress("Judging the fabric")
    if not settings.baselines:
        return diagnose(cases, date.today())
    before = diagnose(_cases(settings.baselines, settings._replace(baselines=())), date.today())
    then, now = _time(settings.baselines), _time([case.fabric for case in cases])
    start = epoch(then) if then else None
    end = start + seconds_between(then, now) if start and then and now else None
    return diagnose(cases, date.today(), (before, as_past(before, start, end)))


def _cases(fabrics: Sequence[Snapshot], settings: Settings) -> list[Case]:
    plans: Sequence[Plan | None] = [None] * len(fabrics)
    if settings.plan:
        from ibdoctor.model.plan import match_plan

        plans = match_plan(*settings.plan, fabrics)
    return [
        Case(
            fabric,
            settings.config,
            fabric.counterpart(settings.baselines),
            plan,
            fabrics,
            job=settings.job,
        )
        for fabric, plan in zip(fabrics, plans, strict=True)
    ]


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
