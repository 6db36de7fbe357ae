"""Findings through time, with what they said and what was done about them."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import astuple
from functools import lru_cache
from sqlite3 import Connection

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
        spans.put(
            database, FINDING + rule, time, {key: json.dumps(sighting) for key, sighting in own.items()}
        )
    database.executemany(
        """INSERT INTO cards VALUES (?, ?, ?)
           ON CONFLICT (id) DO UPDATE SET time = excluded.time, card = excluded.card
           WHERE excluded.time > time""",
        ((id, time, _card_text(card)) for id, card in cards.items()),
    )


def _card_text(card: Card) -> str:
    texts = {name: to_plain(getattr(card, name)) for name in ("title", "observed", "expected")}
    return json.dumps(card._asdict() | texts | {"ends": [*map(astuple, card.ends)]})


def read_cards(database: Connection, ids: Iterable[str]) -> dict[str, Card]:
    cards = {}
    for id in ids:
        for (text,) in database.execute("SELECT card FROM cards WHERE id = ?", (id,)):
            own = json.loads(text)
            own |= {name: from_plain(own[name]) for name in ("title", "observed", "expected")}
            own |= {
                "ends": [End(*end) for end in own["ends"]],
                "places": [Place(*at) for at in own["places"]],
            }
            cards[id] = Card(**own)
    return cards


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
