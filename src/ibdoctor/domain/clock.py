"""Times, which tools print with and without a zone."""

from datetime import datetime, timezone


def epoch(time: datetime) -> float:
    """A time without a zone is taken as UTC, never as the analysing machine's own."""
    return (time if time.tzinfo else time.replace(tzinfo=timezone.utc)).timestamp()
