"""A sysfs tree, live or copied, as the `path:value` lines that `grep -r` would print."""

import re
from collections.abc import Iterator
from pathlib import Path

LIVE = Path("/sys/class/infiniband")

# Only these are read: the tree has loops, and some files in it act when they are read.
PATTERNS = (
    "fw_ver",
    "board_id",
    "hca_type",
    "node_guid",
    "sys_image_guid",
    "node_desc",
    "device/current_link_*",
    "device/max_link_*",
    "device/device",
    "ports/*/state",
    "ports/*/phys_state",
    "ports/*/rate",
    "ports/*/link_layer",
    "ports/*/lid",
    "ports/*/gids/0",
    "ports/*/counters/*",
    "ports/*/hw_counters/*",
)
_MEMBER = re.compile(rf"(?:(.*)/)?([^/]+/(?:{'|'.join(PATTERNS).replace('*', '[^/]+')}))")


def is_device(folder: Path) -> bool:
    return (folder / "ports").is_dir() and any(folder.glob("ports/*/state"))


def device_lines(folder: Path) -> Iterator[str]:
    for pattern in PATTERNS:
        for path in sorted(folder.glob(pattern)):
            try:
                if path.is_file():
                    with path.open("rb") as stream:
                        yield line(f"{folder.name}/{path.relative_to(folder)}", stream.read(256))
            except OSError:
                continue  # a down port's rate, or a counter that the device lacks


def split_member(name: str) -> tuple[str, str] | None:
    """The tree's root and the path within it, if an archive member is part of a sysfs tree."""
    found = _MEMBER.fullmatch(name)
    return (found[1] or "", found[2]) if found else None


def line(path: str, content: bytes) -> str:
    return f"{LIVE}/{path}:{' '.join(content.decode(errors='ignore').split())}"
