"""What `ibdoctor node` remembers between runs. It is a cache: one that cannot be used is started anew."""

import json
import os
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ibdoctor.errors import IbdoctorError
from ibdoctor.sources import output


class Sample(NamedTuple):
    time: float
    boot: str
    lines: Sequence[str]  # of sysfs


def default_path(root: Path) -> Path:
    """By host, since a home folder is often shared by all of them."""
    folder = Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "ibdoctor")
    return folder / f"node-{os.uname().nodename}-{zlib.crc32(os.fsencode(root.resolve())):08x}.json"


def load(path: Path) -> list[Sample]:
    try:
        kept = json.loads(path.read_bytes())["ibdoctor-samples"]
        return [Sample(float(time), str(boot), list(map(str, lines))) for time, boot, lines in kept]
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return []


def save(path: Path, samples: Sequence[Sample]) -> None:
    start = b'{"ibdoctor-samples"'
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_file() and not start.startswith(path.read_bytes()[: len(start)]):
            raise IbdoctorError(f"{path} is some other file, and was left alone")
    except OSError as error:
        raise IbdoctorError(f"cannot write {path}: {error.strerror}") from None
    with output.replacing(path, is_cache=True) as stream:
        stream.write(json.dumps({"ibdoctor-samples": samples}).encode())
