"""plan and export."""

import sys
from collections.abc import Iterator
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from ibdoctor.analysis.case import Case
from ibdoctor.cli import options
from ibdoctor.cli.console import Exit, Spinner, language, printing, say
from ibdoctor.domain import phrases
from ibdoctor.domain.message import Message, joined, msg, plural
from ibdoctor.errors import IbdoctorError
from ibdoctor.exports.bad_hosts import Style, bad_hosts
from ibdoctor.exports.graphml import graphml
from ibdoctor.exports.inventory import inventory_rows
from ibdoctor.exports.names import name_map
from ibdoctor.exports.plan import intended_rows, plan_rows
from ibdoctor.exports.slurm import slurm
from ibdoctor.pipeline import examine, load, read_settings
from ibdoctor.planner import Design, design_tree
from ibdoctor.report import spreadsheet
from ibdoctor.report.language import say as in_words
from ibdoctor.report.language import speaking
from ibdoctor.rules.kit.needs import NO_TOPOLOGY
from ibdoctor.sources import output


class PlanFormat(str, Enum):
    TERMINAL = "terminal"
    CSV = "csv"


class Export(str, Enum):
    PLAN = "plan"
    SLURM = "slurm"
    GRAPHML = "graphml"
    NAMES = "names"
    INVENTORY = "inventory"
    BAD_HOSTS = "bad-hosts"


def _write_table(path: Path, rows: list[list[object]]) -> None:
    is_workbook = path.suffix.lower() == ".xlsx"
    output.write(
        path, spreadsheet.workbook(rows) if is_workbook else spreadsheet.BOM + spreadsheet.table(rows)
    )


def _ratio(text: str) -> float:
    down, _, up = text.partition(":")
    try:
        ratio = float(down) / float(up or 1)
    except (ValueError, ZeroDivisionError):
        ratio = 0
    if not 1 <= ratio <= 1000:
        raise IbdoctorError(f'--oversubscription "{text}" should be a ratio of 1 or more, such as 2 or 3:1')
    return ratio


def plan(
    nodes: Annotated[int, typer.Option(metavar="N", min=1, max=49_000, help="How many adapters to connect.")],
    ports: Annotated[int, typer.Option(metavar="N", min=4, max=254, help="Ports on each switch.")],
    oversubscription: Annotated[
        str, typer.Option(metavar="RATIO", help="At the leaves, such as 2 or 3:1.")
    ] = "1",
    tiers: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=3, help="Default: the fewest that fit.")
    ] = None,
    format: Annotated[
        PlanFormat, typer.Option(help="The sizes, or the cable plan itself.")
    ] = PlanFormat.TERMINAL,
    path: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="FILE", help="Write the plan, as .csv or .xlsx.")
    ] = None,
    lang: options.Lang = None,
) -> None:
    design = design_tree(nodes, ports, _ratio(oversubscription), tiers)
    rows: list[list[object]] = [["From", "From port", "To", "To port"], *map(list[object], design.cables)]
    if path:
        _write_table(path, rows)
    with printing(), speaking(language(lang)):
        if format is PlanFormat.CSV:
            sys.stdout.write(spreadsheet.table(rows))
        else:
            written = msg("The plan is in {file}: check against it with --plan.", file=str(path))
            for line in (*_sizes(design), written if path else msg("Write the plan with -o plan.csv.")):
                print(in_words(line))


def _sizes(design: Design) -> Iterator[Message]:
    n = {role: len(design.switches.get(role, ())) for role in ("leaf", "spine", "core")}
    sizes = {
        "leaf": plural("{n:,} leaf", "{n:,} leaves", n["leaf"]),
        "spine": plural("{n:,} spine", "{n:,} spines", n["spine"]),
        "core": plural("{n:,} core", "{n:,} cores", n["core"]),
    }
    yield plural(
        "{n:,} node on {ports}-port switches: {switches}",
        "{n:,} nodes on {ports}-port switches: {switches}",
        design.nodes,
        ports=design.ports,
        switches=joined(sizes[role] for role in design.switches),
    )
    if design.up:
        ratio = design.down / design.up
        yield msg(
            "A full leaf has {down} hosts and {up}: {ratio}",
            down=design.down,
            up=phrases.uplinks(design.up),
            ratio=msg("non-blocking") if ratio <= 1 else phrases.ratio(ratio),
        )
    yield plural(
        "{n:,} cable: {down:,} to hosts, {between:,} between switches",
        "{n:,} cables: {down:,} to hosts, {between:,} between switches",
        len(design.cables),
        down=design.nodes,
        between=len(design.cables) - design.nodes,
    )


def export(
    what: Annotated[
        Export,
        typer.Argument(
            help="A cable plan, Slurm's topology.conf, GraphML, a name map, an inventory, or bad hosts."
        ),
    ],
    paths: options.Paths,
    path: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="FILE", help="In place of standard output.")
    ] = None,
    intended: Annotated[
        bool, typer.Option("--intended", help="For a plan: the cabling that the fabric's pattern calls for.")
    ] = False,
    style: Annotated[
        Style | None,
        typer.Option("--as", help="For bad-hosts: a node set (the default), or commands to review."),
    ] = None,
    config: options.ConfigFile = None,
    baseline: options.Baseline = None,
    plan: options.PlanFile = None,
    node_name_map: options.NameMap = None,
) -> None:
    if intended and what is not Export.PLAN:
        raise IbdoctorError("--intended goes with `export plan` only")
    if (style or baseline or (plan and what is not Export.INVENTORY)) and what is not Export.BAD_HOSTS:
        raise IbdoctorError("--as and --baseline go with `export bad-hosts`, and --plan with `inventory` too")
    settings = read_settings(config, node_name_map, plan, baseline)
    if path:
        output.check_not_an_input(path, [*paths, config, node_name_map, plan, baseline])
    with Spinner() as progress:
        if what is Export.BAD_HOSTS:
            cases, (text, problems) = (
                [],
                bad_hosts(examine(paths, settings, progress), style or Style.NODESET),
            )
        else:
            cases = load(paths, settings, progress)
            if what is not Export.INVENTORY and not any(case.fabric.has_topology for case in cases):
                raise IbdoctorError(str(NO_TOPOLOGY))
            text = _text(what, cases, settings.names, intended)
            problems = [problem for case in cases for problem in case.fabric.problems]
    if path and what in (Export.PLAN, Export.INVENTORY):
        _write_table(path, _rows(what, cases, intended))
    elif path:
        output.write(path, text)
    else:
        with printing():
            sys.stdout.write(text)
    for problem in problems:
        say(f"incomplete: {problem}")
    raise typer.Exit(Exit.INCOMPLETE if problems else Exit.OK)


def _rows(what: Export, cases: list[Case], intended: bool) -> list[list[object]]:
    if what is Export.INVENTORY:
        return inventory_rows(cases)
    return intended_rows(cases) if intended else plan_rows(cases)


def _text(what: Export, cases: list[Case], names: dict[int, str], intended: bool) -> str:
    match what:
        case Export.PLAN | Export.INVENTORY:
            return spreadsheet.table(_rows(what, cases, intended))
        case Export.SLURM:
            return slurm(cases)
        case Export.GRAPHML:
            return graphml(cases)
        case _:
            return name_map(cases, names)
