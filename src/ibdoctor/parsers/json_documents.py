"""JSON, which is mlxlink's, Prometheus's, or a capture's manifest. The content decides."""

import json
from typing import Any

from ibdoctor.parsers import metrics, mlxlink
from ibdoctor.parsers.lines import Lines
from ibdoctor.parsers.records import Dump

SIGNATURE = r'\{\s*(?:$|"(?:result|status|format|data)")'
MAX_DOCUMENT = 2**30

_MARKS = ('"resultType"', '"Operational Info"', '"ibdoctor-capture"')


def parse(lines: Lines, dump: Dump) -> None:
    text = _take_document(lines)
    try:
        document: Any = json.loads(text)
        if document.get("format") == "ibdoctor-capture":
            dump.format, dump.manifest = "manifest", document
        elif "resultType" in document.get("data", ()):
            dump.format = "prometheus"
            metrics.read_json(document, dump.line, dump)
        elif "output" in document.get("result", ()):
            dump.format = "mlxlink"
            mlxlink.read_json(document, dump.line, dump)
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError, OverflowError) as error:
        if dump.format != "json" or any(mark in text[:2000] for mark in _MARKS):
            dump.damaged(f"is damaged or cut off: {error}")


def _take_document(lines: Lines) -> str:
    taken: list[str] = []
    size = 0
    for line in lines:
        taken.append(line)
        size += len(line) + 64
        # Printed JSON closes at the margin; compact JSON closes on its first line.
        closed = line.startswith(("}", "]}")) or (len(taken) == 1 and line.rstrip().endswith("}"))
        if closed or size > MAX_DOCUMENT:
            break
    return "\n".join(taken)
