"""A local port's counter files."""

import os
import re
from pathlib import Path

from ibdoctor.domain.counters import COUNTERS, TRANSPORT, WAIT
from ibdoctor.domain.names import natural, printable

_STUCK = 2**32 - 1  # where a 32-bit counter stays once it is full
_DATA_FILES = ("port_rcv_data", "port_xmit_data")
_ERROR_FILES = [
    *(f"counters/{counter.sysfs}" for name, counter in COUNTERS.items() if counter.sysfs and name != WAIT),
    *(f"hw_counters/{name}" for name in TRANSPORT),
]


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

    def words(self, direction: int) -> int | None:
        """Four-byte words received (0) or sent (1) so far. None if that cannot be known."""
        file = self._files[direction]
        try:
            if file is None:
                path = self.folder / "counters" / _DATA_FILES[direction]
                file = self._files[direction] = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
            # A sysfs file of a removed device fails; an ordinary one that was replaced would go on unchanged.
            value = int(os.pread(file, 32, 0)) if os.fstat(file).st_nlink else -1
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

    def errors(self) -> dict[str, int]:
        texts = {path.partition("/")[2]: self._text(path) for path in _ERROR_FILES}
        return {name: int(text) for name, text in texts.items() if text.isdecimal()}

    def _text(self, path: str) -> str:
        try:
            with (self.folder / path).open("rb") as stream:
                return stream.read(64).decode("ascii", "ignore").strip()
        except OSError:
            return ""
