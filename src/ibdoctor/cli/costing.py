"""gpus."""

import json
import time
from pathlib import Path
from typing import Annotated

import typer

from ibdoctor.cli import options
from ibdoctor.cli.console import Exit, Spinner
from ibdoctor.describe.capacity import make_capacity
from ibdoctor.errors import IbdoctorError
from ibdoctor.parsers.format import Dump
from ibdoctor.parsers.formats.prometheus import FITNESS_QUERY, QUERY, SCHEDULE_QUERY
from ibdoctor.parsers.reading import read_material
from ibdoctor.parsers.split import split
from ibdoctor.pipeline import examine_material, read_settings
from ibdoctor.report import capacity
from ibdoctor.sources.prometheus import Prometheus, QueryFailed

_TIMEOUT = 60
# Each answer's name, its query, and how many seconds ago: errors grow between two.
_QUESTIONS = [
    ("earlier", QUERY, 600),
    ("hosts", QUERY, 0),
    ("schedule", SCHEDULE_QUERY, 0),
    ("verdicts", FITNESS_QUERY, 0),
]


def gpus(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[PATH]...", help="Metrics, Slurm's output, and a capture of the fabric."),
    ] = None,
    prometheus: Annotated[str | None, typer.Option(metavar="URL", help="Read the metrics from here.")] = None,
    cluster: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="With --prometheus: only series with this cluster label."),
    ] = None,
    baseline: options.Baseline = None,
    plan: options.PlanFile = None,
    *,
    answering: options.Answering,
) -> None:
    if not paths and not prometheus:
        raise IbdoctorError("give saved metrics or Slurm's output, or --prometheus URL")
    if cluster and not prometheus:
        raise IbdoctorError("--cluster needs --prometheus")
    settings = read_settings(answering.config, answering.node_name_map, plan, baseline)
    with Spinner() as progress:
        answers = _ask(Prometheus(prometheus, _TIMEOUT), cluster) if prometheus else []
        material = read_material(paths or [], progress)
        material = material._replace(
            dumps=(*material.dumps, *answers), origin=material.origin or "its answer"
        )
        report = make_capacity(examine_material(material, settings))
    answering.print(settings.config, lambda: capacity.screen_of(report), lambda: capacity.render_json(report))
    raise typer.Exit({"ok": Exit.OK, "unknown": Exit.INCOMPLETE}.get(capacity.status(report), Exit.FINDINGS))


def _ask(server: Prometheus, cluster: str | None) -> list[Dump]:
    now, dumps = round(time.time(), 3), []
    try:
        for name, query, ago in _QUESTIONS:
            selector = (
                f"{query[:-1]},cluster={json.dumps(cluster, ensure_ascii=False)}}}" if cluster else query
            )
            dumps += split((f"{line}\n" for line in server.query(selector, now - ago)), f"prometheus-{name}")
        if not dumps:
            raise QueryFailed("its answer is empty: it has no Kubernetes or GPU metrics")
    except QueryFailed as error:
        raise IbdoctorError(f"Prometheus at {server.url} gave no evidence: {error}") from None
    return dumps
