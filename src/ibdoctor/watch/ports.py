"""A local port's counter files."""

import os
import re
from pathlib import Path

from ibdoctor.domain.counters import BROKEN, BY_SYSFS, COUNTERS, FLOW_CONTROL, TRANSPORT, WAIT
from ibdoctor.domain.names import natural, printable

_STUCK = 2**32 - 1  # where a 32-bit counter stays once it is full
DATA, PACKETS = ("port_rcv_data", "port_xmit_data"), ("port_rcv_packets", "port_xmit_packets")
WAITING = COUNTERS[WAIT].sysfs
ERRORS = (*(name for name in BY_SYSFS if name != WAITING), *TRANSPORT)
CONGESTION = tuple(name for name in FLOW_CONTROL if not name.endswith("_pause"))  # only ethtool has those
_FILES = {
    **{name: f"counters/{name}" for name in (*DATA, *PACKETS, *BY_SYSFS)},
    **{name: f"hw_counters/{name}" for name in (*TRANSPORT, *CONGESTION)},
}


def port_folders(root: Path) -> list[Path]:
    folders = [
        path for path in root.glob("*/ports/*") if path.name.isdecimal() and (path / "counters").is_dir()
    ]
    return sorted(folders, key=lambda path: natural(str(path)))


class PortFiles:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.device, self.number = printable(folder.parents[1].name), int(folder.name)
        # Kept open: opening a file costs four times what reading it does.
        self._files: list[int | None] = [None, None]

    def words(self, direction: int, before: int | None = None) -> int | None:
        """Four-byte words received (0) or sent (1) so far. None if that cannot be known."""
        file = self._files[direction]
        try:
            if file is None:
                path = self.folder / "counters" / DATA[direction]
                file = self._files[direction] = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
            value = int(os.pread(file, 32, 0))
            # A sysfs file of a removed device fails; an ordinary one that was replaced would go on unchanged.
            if value == before and not os.fstat(file).st_nlink:
                value = -1
        except (OSError, ValueError):
            value = -1
        if value < 0:
            self._close(direction)
        return value if 0 <= value < 2**64 - 1 and value != _STUCK else None

    def close(self) -> None:
        self._close(0)
        self._close(1)

    def _close(self, direction: int) -> None:
        if (file := self._files[direction]) is not None:
            self._files[direction] = None
            os.close(file)

    def link_mbps(self) -> float | None:
        found = re.match(r"(\d+(?:\.\d+)?) Gb/sec", self._text("rate"))
        return 1000 * float(found[1]) or None if found else None

    def states(self) -> tuple[int, int]:
        """The codes of the logical and the physical state, or 0."""
        state, physical = (self._text(name).partition(":")[0] for name in ("state", "phys_state"))
        return int(state) if state.isdecimal() else 0, int(physical) if physical.isdecimal() else 0

    def counts(self) -> dict[str, int]:
        texts = {name: self._text(path) for name, path in _FILES.items()}
        return {name: int(text) for name, text in texts.items() if text.isdecimal() and int(text) < BROKEN}

    def _text(self, path: str) -> str:
        try:
            with open(f"{self.folder}/{path}", "rb", buffering=0) as stream:
                return stream.read(64).decode("ascii", "ignore").strip()
        except OSError:
            return ""
