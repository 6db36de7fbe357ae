"""Renders a `Report`. Nothing here sees the fabric, or decides what is a fault."""

import importlib
from enum import Enum
from pathlib import Path

from ibdoctor.errors import IbdoctorError
from ibdoctor.view.report import Report


class Format(str, Enum):
    TERMINAL = "terminal"
    JSON = "json"
    HTML = "html"
    JUNIT = "junit"
    CSV = "csv"
    MARKDOWN = "markdown"
    PROMETHEUS = "prometheus"


# Each format's file extension, and the module whose `render` writes it.
_WRITERS = {
    Format.HTML: (".html", "html.page"),
    Format.JSON: (".json", "result"),
    Format.JUNIT: (".xml", "junit"),
    Format.CSV: (".csv", "spreadsheet"),
    Format.MARKDOWN: (".md", "markdown"),
    Format.PROMETHEUS: (".prom", "prometheus"),
    Format.TERMINAL: (".txt", "terminal"),
}


def format_of(path: Path) -> Format:
    formats = {extension: format for format, (extension, _) in _WRITERS.items()}
    if path.suffix.lower() not in formats:
        raise IbdoctorError(f"cannot tell the format of {path}: end its name in one of {' '.join(formats)}")
    return formats[path.suffix.lower()]


def render(format: Format, report: Report) -> str:
    return str(importlib.import_module(f"{__name__}.{_WRITERS[format][1]}").render(report))
