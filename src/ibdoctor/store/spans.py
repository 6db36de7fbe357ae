"""Facts that hold from one run to a later one. Runs can come in any order, and leave the same rows."""

import math
from collections.abc import Mapping
from sqlite3 import Connection

OPEN = math.inf


def observe(database: Connection, kind: str, time: float) -> float:
    """Notes that this run read a kind of fact. Returns the time of the next run that did."""
    database.execute("INSERT INTO observed VALUES (?, ?)", (kind, time))
    query = "SELECT min(time) FROM observed WHERE kind = ? AND time > ?"
    following = database.execute(query, (kind, time)).fetchone()[0]
    return OPEN if following is None else float(following)


def last_observed(database: Connection, kind: str, before: float) -> float | None:
    query = "SELECT max(time) FROM observed WHERE kind = ? AND time < ?"
    return database.execute(query, (kind, before)).fetchone()[0]  # type: ignore[no-any-return]


def holding(database: Connection, kind: str, time: float) -> dict[str, str]:
    query = "SELECT subject, value FROM spans WHERE kind = ? AND until > ? AND since <= ?"
    return dict(database.execute(query, (kind, time, time)))


def put(database: Connection, kind: str, time: float, facts: Mapping[str, str]) -> None:
    """These facts held at this time, and no others of their kind."""
    following, held = observe(database, kind, time), holding(database, kind, time)
    row = "kind = :kind AND subject = :subject"
    for subject in (subject for subject, value in held.items() if facts.get(subject) != value):
        at = {"kind": kind, "subject": subject, "time": time, "next": following}
        covering = f"{row} AND since < :time AND until > :time"
        # What the next run found still stands.
        database.execute(
            f"INSERT INTO spans SELECT kind, subject, value, :next, until FROM spans WHERE {covering} "
            "AND until > :next",
            at,
        )
        database.execute(f"UPDATE spans SET until = :time WHERE {covering}", at)
    for subject, value in facts.items():
        if held.get(subject) != value:
            at = {"kind": kind, "subject": subject, "value": value, "time": time, "next": following}
            same_next = f"UPDATE spans SET since = :time WHERE {row} AND since = :next AND value = :value"
            if following == OPEN or not database.execute(same_next, at).rowcount:
                database.execute("INSERT INTO spans VALUES (:kind, :subject, :value, :time, :next)", at)
