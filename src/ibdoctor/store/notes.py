"""What was done about a finding."""

import time
from collections.abc import Sequence
from pathlib import Path

from ibdoctor.domain.message import Text
from ibdoctor.domain.names import printable
from ibdoctor.errors import IbdoctorError
from ibdoctor.model.past import Repair, Story
from ibdoctor.store.file import transaction
from ibdoctor.store.stories import read_card, read_stories

LONGEST = 2000


def add_note(path: Path, id: str, text: str, did: Repair | None) -> Text:
    """Returns the finding's title."""
    if len(text) > LONGEST:
        raise IbdoctorError(f"the note is over the limit of {LONGEST:,} characters")
    with transaction(path, writes=True) as database:
        told = read_stories(database)
        story = _story(id.strip(), told, path)
        card = read_card(database, story.spans[-1])
        # What was done to a group was done to each of its members.
        keys = [story.key, *(own.key for own in told if own.last.id in card.members)]
        after = database.execute("SELECT max(time) FROM runs").fetchone()[0]
        rows = [(key, time.time(), after, printable(text).strip(), did and did.value) for key in keys]
        database.executemany("INSERT INTO notes (story, time, after, text, did) VALUES (?, ?, ?, ?, ?)", rows)
    return card.title


def _story(id: str, told: Sequence[Story], path: Path) -> Story:
    """By any id that it has had. If a place has had two faults, the later."""
    found = [
        (span.since or 0, story.key, story)
        for story in told
        for span in story.spans
        if span.sighting.id == id
    ]
    if not found:
        raise IbdoctorError(f'{path} has no finding "{id[:80]}": `ibdoctor history` lists the ids')
    return max(found, key=lambda own: own[:2])[2]
