"""Renders a diagnosis. Nothing here decides what is a fault."""

from enum import Enum
from pathlib import Path

from ibdoctor.diagnose.diagnosis import Diagnosis
from ibdoctor.errors import IbdoctorError
from ibdoctor.report import json_report, junit, markdown, prometheus, spreadsheet, terminal
from ibdoctor.report.html import page


class Format(str, Enum):
    TERMINAL = "terminal"
    JSON = "json"
    HTML = "html"
    JUNIT = "junit"
    CSV = "csv"
    MARKDOWN = "markdown"
    PROMETHEUS = "prometheus"


_BY_EXTENSION = {
    ".html": Format.HTML,
    ".json": Format.JSON,
    ".xml": Format.JUNIT,
    ".csv": Format.CSV,
    ".md": Format.MARKDOWN,
    ".prom": Format.PROMETHEUS,
    ".txt": Format.TERMINAL,
}


def format_of(path: Path) -> Format:
    if path.suffix.lower() not in _BY_EXTENSION:
        raise IbdoctorError(
            f"cannot tell the format of {path}: end its name in one of {' '.join(_BY_EXTENSION)}"
        )
    return _BY_EXTENSION[path.suffix.lower()]


def render(format: Format, diagnosis: Diagnosis, failing: frozenset[str]) -> str:
    """`failing` holds the severities that fail the run."""
    result = diagnosis.result
    match format:
        case Format.TERMINAL:
            return terminal.report(result, everything=True).plain()
        case Format.JSON:
            return json_report.render(result)
        case Format.HTML:
            return page.render(diagnosis)
        case Format.JUNIT:
            return junit.render(result, failing)
        case Format.CSV:
            return spreadsheet.render(result)
        case Format.MARKDOWN:
            return markdown.render(result)
        case Format.PROMETHEUS:
            return prometheus.render(diagnosis)
