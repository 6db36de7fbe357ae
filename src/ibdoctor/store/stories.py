"""Findings through time, with what they said and what was done about them."""

import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import astuple
from functools import lru_cache
from sqlite3 import Connection, DatabaseError

from ibdoctor.domain.message import from_plain, to_plain
from ibdoctor.model.past import Card, Note, Place, Repair, Sighting, Span, Story
from ibdoctor.result import End
from ibdoctor.store import spans

FINDING = "finding "  # and the rule, since each rule runs or is skipped on its own


def put(
    database: Connection,
    time: float,
    sightings: Mapping[str, Mapping[str, Sighting]],
    cards: Mapping[str, Card],
) -> None:
    for rule, own in sightings.items():
        held, texts = (
            spans.holding(database, FINDING + rule, time),
            {key: json.dumps(own[key]) for key in own},
        )
        spans.put(database, FINDING + rule, time, texts)
        changed = {own[key].id for key in own if held.get(key) != texts[key]} & cards.keys()
        database.executemany(
            "INSERT INTO cards VALUES (?, ?, ?)",
            ((id, time, _card_text(cards[id])) for id in sorted(changed)),
        )


def _card_text(card: Card) -> str:
    texts = {name: to_plain(getattr(card, name)) for name in ("title", "observed", "expected")}
    return json.dumps(card._asdict() | texts | {"ends": [*map(astuple, card.ends)]})


def read_card(database: Connection, span: Span) -> Card:
    query = "SELECT card FROM cards WHERE id = ? AND time <= ? ORDER BY time DESC LIMIT 1"
    if not (row := database.execute(query, (span.sighting.id, span.since)).fetchone()):
        raise DatabaseError("a finding's text is lost")
    own = json.loads(row[0])
    own |= {name: from_plain(own[name]) for name in ("title", "observed", "expected")}
    own |= {"ends": [End(*end) for end in own["ends"]], "places": [Place(*at) for at in own["places"]]}
    return Card(**own)


@lru_cache(2**12)
def _sighting(text: str) -> Sighting:
    return Sighting(*json.loads(text))


def read_stories(database: Connection, before: float = spans.OPEN) -> list[Story]:
    """As they stood before this time."""
    notes = defaultdict(list)
    for key, time, after, text, did in database.execute(
        "SELECT story, time, after, text, did FROM notes WHERE after < ? ORDER BY time", (before,)
    ):
        notes[key].append(Note(time, after, text, did and Repair(did)))
    found = defaultdict(list)
    query = "SELECT subject, since, until, value FROM spans WHERE kind GLOB 'finding *' AND since < ?"
    for key, since, until, value in database.execute(f"{query} ORDER BY since", (before,)):
        found[key].append(Span(since, until if until < before else None, _sighting(value)))
    return [Story(key, own, notes[key]) for key, own in sorted(found.items())]
