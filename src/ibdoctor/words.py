"""Wording that every layer shares."""

import re
from collections.abc import Iterable

# Controls, line separators, bidirectional overrides, and what XML cannot hold.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    return text if text.isprintable() else _UNPRINTABLE.sub(" ", text)


def count(number: int, noun: str, plural: str = "") -> str:
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {plural or noun + ('es' if noun.endswith('ch') else 's')}"


def listing(items: Iterable[object], most: int = 4) -> str:
    """'a, b and c', or 'a, b, c, d and 7 more'."""
    names = [str(item) for item in items]
    if len(names) > most + 1:
        names[most:] = [f"{len(names) - most:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def duration(seconds: float) -> str:
    for unit, size in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= 2 * size:
            return count(round(seconds / size), unit)
    return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.2g} s"


def ratio_text(ratio: float) -> str:
    return f"{ratio:.2f}".rstrip("0").rstrip(".") + ":1"


def guid_text(guid: int) -> str:
    return f"0x{guid:016x}"


def natural(text: str) -> list[str | int]:
    """A sort key that puts leaf2 before leaf10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]{1,18})", text))]


def fold_hosts(names: list[str]) -> str:
    """node[01-03,07], as Slurm and ClusterShell write it."""
    if len(names) == 1:
        return names[0]
    from ClusterShell.NodeSet import RESOLVER_NOGROUP, NodeSet

    hosts = NodeSet.fromlist(names, resolver=RESOLVER_NOGROUP)
    hosts.fold_axis = [-1]  # older Slurm takes a range only in a name's last number
    return str(hosts)


def is_plain_host_name(name: str) -> bool:
    """Safe in a command or a Slurm file. To scontrol, ALL is every node."""
    return bool(re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]*", name)) and name.upper() != "ALL"
