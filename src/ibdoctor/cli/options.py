"""Arguments and options that several commands share."""

import math
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from ibdoctor.report import Format


class FailOn(str, Enum):
    CRITICAL = "critical"
    WARNING = "warning"
    NEVER = "never"

    @property
    def severities(self) -> frozenset[str]:
        return frozenset(
            {"critical": ["critical"], "warning": ["critical", "warning"], "never": []}[self.value]
        )


def finite(value: float) -> float:
    if not math.isfinite(value):
        raise typer.BadParameter("give a finite number")
    return value


Paths = Annotated[
    list[Path], typer.Argument(metavar="PATH...", help="Files, folders, archives, or - for standard input.")
]
FormatOption = Annotated[Format, typer.Option("--format", help="What goes to standard output.")]
Outputs = Annotated[
    list[Path] | None,
    typer.Option(
        "-o",
        "--output",
        metavar="FILE",
        help="Also write this file: .html .json .xml .csv .md .prom or .txt. Repeatable.",
    ),
]
FailOnOption = Annotated[FailOn, typer.Option(help="The least severity that gives exit status 1.")]
ConfigFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="TOML: expectations, thresholds and waivers.")
]
Baseline = Annotated[Path | None, typer.Option(metavar="PATH", help="An earlier capture of the same fabric.")]
PlanFile = Annotated[Path | None, typer.Option(metavar="FILE", help="The intended cabling, as CSV or xlsx.")]
NameMap = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Names by GUID, in the infiniband-diags format.")
]
Everything = Annotated[bool, typer.Option("--all", help="Print every finding and step, not only the first.")]
