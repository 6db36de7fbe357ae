"""The ticks and notes that an HTML report saves.

{"format": "ibdoctor-notes", "version": 1, "notes": [
 {"id": "link-down-...", "time": "2026-01-15T10:00:00Z", "steps": ["Reseat..."], "did": null, "text": ""}]}
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from ibdoctor.errors import IbdoctorError


class NewNote(NamedTuple):
    id: str  # of a finding
    text: str
    did: str | None
    time: float


@dataclass
class _Note:
    id: str
    time: datetime
    steps: tuple[str, ...] = ()
    did: Literal["reseated", "cleaned", "replaced"] | None = None
    text: str = ""


@dataclass
class _File:
    format: Literal["ibdoctor-notes"]
    version: Literal[1]
    notes: list[_Note]


def parse_notes(text: str, file: str) -> list[NewNote]:
    from pydantic import TypeAdapter, ValidationError

    try:
        notes = TypeAdapter(_File).validate_json(text).notes
    except ValidationError as error:
        first = error.errors()[0]
        why = f"{'.'.join(map(str, first['loc']))}: {first['msg']}".lstrip(": ")
        raise IbdoctorError(
            f"{file} is not a file of notes that this ibdoctor's report saves ({why})"
        ) from None
    return [
        NewNote(
            own.id, " ".join([own.text, *(f"✔ {step}" for step in own.steps)]), own.did, own.time.timestamp()
        )
        for own in notes
    ]
