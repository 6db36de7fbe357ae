"""The result, field for field. docs/report.schema.json describes it."""

import dataclasses
import json
from typing import Any

from ibdoctor.result import Result


def render(result: Result) -> str:
    return json.dumps(result, default=_fields, indent=2, allow_nan=False) + "\n"


def _fields(value: Any) -> dict[str, Any]:
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
