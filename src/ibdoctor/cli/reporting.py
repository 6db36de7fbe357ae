"""The options and the ending that scan, check and demo share."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from ibdoctor.cli.console import Exit, Spinner, printing, say
from ibdoctor.cli.options import Baseline, ConfigFile, NameMap, PlanFile
from ibdoctor.describe import make_report
from ibdoctor.describe.triage import triage
from ibdoctor.pipeline import Settings, examine, read_settings
from ibdoctor.report import Format, format_of, render, terminal
from ibdoctor.sources import output


class FailOn(str, Enum):
    CRITICAL = "critical"
    WARNING = "warning"
    NEVER = "never"


_FAILING = {FailOn.CRITICAL: ["critical"], FailOn.WARNING: ["critical", "warning"], FailOn.NEVER: []}
_OUTPUT = "Also write this file: .html .json .xml .csv .md .prom or .txt. Repeatable."


@dataclass
class Reporting:
    format: Annotated[Format, typer.Option("--format", help="What goes to standard output.")] = (
        Format.TERMINAL
    )
    outputs: Annotated[list[Path] | None, typer.Option("-o", "--output", metavar="FILE", help=_OUTPUT)] = None
    fail_on: Annotated[FailOn, typer.Option(help="The least severity that gives exit status 1.")] = (
        FailOn.WARNING
    )
    config: ConfigFile = None
    baseline: Baseline = None
    plan: PlanFile = None
    node_name_map: NameMap = None
    everything: Annotated[
        bool, typer.Option("--all", help="Print every finding and step, not only the first.")
    ] = False

    def prepare(self, inputs: Sequence[Path | None]) -> Settings:
        for path in self.outputs or ():
            format_of(path)
            output.check_writable(path)
            output.check_not_an_input(
                path, [*inputs, self.config, self.baseline, self.plan, self.node_name_map]
            )
        with Spinner() as progress:
            return read_settings(self.config, self.node_name_map, self.plan, self.baseline, progress)

    def finish(
        self, paths: list[Path], settings: Settings, hosts: Sequence[str] = (), job: str | None = None
    ) -> NoReturn:
        """Given hosts, the report is limited to them and the routes between them."""
        outputs = {path: format_of(path) for path in self.outputs or ()}
        with Spinner() as progress:
            diagnosis, focus = examine(paths, settings, progress), None
            if hosts:
                diagnosis, focus = triage(hosts, job, diagnosis)
            report = make_report(diagnosis, Format.HTML in (self.format, *outputs.values()))
        report = report._replace(triage=focus, fail_on=frozenset(_FAILING[self.fail_on]))
        for path in outputs:  # a scan has only now written its own
            output.check_not_an_input(path, paths)
        with printing():
            if self.format is Format.TERMINAL:
                terminal.screen_of(report, self.everything).show()
            else:
                sys.stdout.write(render(self.format, report))
        for path, format in outputs.items():
            output.write(path, render(format, report))
            say(f"wrote {path}")
        if self.format in (Format.CSV, Format.PROMETHEUS):  # these have no place to say it
            for problem in report.problems:
                say(f"incomplete: {problem}")
        if any(map(report.fails, report.findings)):
            raise typer.Exit(Exit.FINDINGS)
        raise typer.Exit(Exit.INCOMPLETE if report.problems else Exit.OK)
