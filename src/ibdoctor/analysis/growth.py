"""Which counter growth counts against a link."""

from ibdoctor.domain.counters import DOWNED
from ibdoctor.model.devices import Port, Window

# Fewer events than this prove no rate, however short the window.
FEWEST_EVENTS = 3


def went_down(port: Port, window: Window) -> bool:
    """A link that trains counts a burst of errors, so a window with a reboot in it says nothing."""
    seconds = window.seconds or 0
    return any(
        other.growth.get(DOWNED) and abs((other.seconds or 0) - seconds) <= 0.5 * seconds
        for end in port.ends
        for other in end.windows
    )


def steady_windows(port: Port) -> list[Window]:
    return [window for window in port.windows if not went_down(port, window)]


def is_fast(events: int, window: Window, per_hour: float) -> bool:
    """With no known duration, the window is taken as an hour."""
    return events >= FEWEST_EVENTS and events * 3600 / (window.seconds or 3600) >= per_hour
