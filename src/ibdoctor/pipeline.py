"""Joins the layers: read, parse, merge, judge."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import NamedTuple

from ibdoctor.analysis.case import Case
from ibdoctor.config import Config, parse_config
from ibdoctor.diagnose.diagnosis import Diagnosis, diagnose
from ibdoctor.domain.clock import Period
from ibdoctor.model.merge import build
from ibdoctor.model.plan import match_plan
from ibdoctor.model.snapshot import Snapshot
from ibdoctor.parsers.name_map import parse_name_map
from ibdoctor.parsers.plan import PlanRow, parse_csv, parse_xlsx
from ibdoctor.parsers.reading import read_material
from ibdoctor.rules import all_rules
from ibdoctor.sources.files import Progress
from ibdoctor.sources.text import read_side_file, side_text


class Settings(NamedTuple):
    """Read before a scan starts, so that a typing error does not cost the scan."""

    config: Config
    names: dict[int, str]
    plan: tuple[list[PlanRow], str] | None = None
    baselines: Sequence[Snapshot] = ()
    period: Period | None = None  # of the job that is asked about


def _quiet(message: str) -> None:
    pass


def read_settings(
    config: Path | None = None,
    name_map: Path | None = None,
    plan: Path | None = None,
    baseline: Path | None = None,
    progress: Progress = _quiet,
) -> Settings:
    def text(path: Path) -> tuple[str, str]:
        return side_text(read_side_file(path), path), str(path)

    stated = parse_config(*text(config), list(all_rules())) if config else Config()
    names = parse_name_map(*text(name_map)) if name_map else {}
    cables = (_read_plan(plan), plan.name) if plan else None
    with _no_cycle_collection():
        earlier = (
            build(read_material([baseline], progress, "baseline/"), names, is_baseline=True)
            if baseline
            else ()
        )
    return Settings(stated, names, cables, earlier)


def _read_plan(path: Path) -> list[PlanRow]:
    data = read_side_file(path)
    is_workbook = data.startswith(b"PK\x03\x04")
    return parse_xlsx(data, str(path)) if is_workbook else parse_csv(side_text(data, path), str(path))


def load(paths: Sequence[Path], settings: Settings, progress: Progress = _quiet) -> list[Case]:
    with _no_cycle_collection():
        material = read_material(paths, progress)
        progress("Building the fabric")
        return _cases(build(material, settings.names, settings.baselines), settings)


def examine(paths: Sequence[Path], settings: Settings, progress: Progress = _quiet) -> Diagnosis:
    with _no_cycle_collection():
        cases, today = load(paths, settings, progress), date.today()
        progress("Judging the fabric")
        before = _cases(settings.baselines, settings._replace(baselines=())) if settings.baselines else None
        return diagnose(cases, today, diagnose(before, today) if before else None)


def _cases(fabrics: Sequence[Snapshot], settings: Settings) -> list[Case]:
    plans = match_plan(*settings.plan, fabrics) if settings.plan else [None] * len(fabrics)
    return [
        Case(fabric, settings.config, fabric.counterpart(settings.baselines), plan, fabrics, settings.period)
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
