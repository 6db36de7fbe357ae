"""Writes files so that a failure never damages what was there before."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from ibdoctor.errors import IbdoctorError


def check_writable(path: Path) -> None:
    """Before long work, so that a typing error does not cost it."""
    folder = Path(os.path.realpath(path)).parent
    if path.is_dir():
        raise IbdoctorError(f"cannot write {path}: it is a folder")
    if not folder.is_dir():
        raise IbdoctorError(f"cannot write {path}: there is no folder {path.parent}")
    if not os.access(path if _is_special(path) else folder, os.W_OK):
        raise IbdoctorError(f"cannot write {path}: permission denied")


def check_not_an_input(path: Path, inputs: Iterable[Path | None]) -> None:
    if path.is_file() and any(other and other.is_file() and path.samefile(other) for other in inputs):
        raise IbdoctorError(f"{path} is one of the inputs, and writing it would lose it: choose another name")


def _is_special(path: Path) -> bool:
    return path.exists() and not path.is_file()


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    target = Path(os.path.realpath(path))
    # The suffix keeps node_exporter from reading half a .prom file.
    partial = target.with_name(f".ibdoctor-{os.urandom(4).hex()}.part")
    try:
        if _is_special(path):  # a device or a pipe must not be replaced by a file
            with path.open("wb") as stream:
                yield stream
            return
        try:
            with partial.open("xb") as stream:
                if target.exists():
                    shutil.copymode(target, partial)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise IbdoctorError(f"cannot write {path}: {error.strerror}") from None


def write(path: Path, content: str | bytes) -> None:
    with replacing(path) as stream:
        stream.write(content.encode(errors="replace") if isinstance(content, str) else content)
