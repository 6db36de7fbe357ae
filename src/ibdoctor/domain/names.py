"""Names of devices and hosts, as text."""

import re
import shlex
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import groupby

from ibdoctor.domain.errors import IbdoctorError
from ibdoctor.domain.message import msg

Guid = int
MAX_HOSTS = 50_000

# Controls, line separators, bidirectional overrides, and what XML cannot hold.
_UNPRINTABLE = "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"


def printable(text: str) -> str:
    return text if text.isprintable() else re.sub(_UNPRINTABLE, " ", text)


def guid_text(guid: Guid) -> str:
    return f"0x{guid:016x}"


def count(number: int, noun: str, plural: str = "") -> str:
    """'1 port' or '3 ports', in English only, for errors and progress. Reports use `plural`."""
    return f"1 {noun}" if number == 1 else f"{number:,} {plural or noun + 's'}"


def natural(text: str) -> list[str | int]:
    """A sort key that puts leaf2 before leaf10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]{1,18})", text))]


def ranges(numbers: Iterable[int], label: Callable[[int], str] = str) -> str:
    """'1-4, 7'."""
    runs = [
        [label(number) for _, number in run]
        for _, run in groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0])
    ]
    return ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else run[0] for run in runs)


def family(name: str) -> str:
    """The name with its numbers masked, so that node017 and node203 are equal."""
    return re.sub(r"\d+", "#", name)


def host_key(name: str) -> str:
    """A key under which node01.example.org and NODE01 are one host. An IP address stays whole."""
    is_address = ":" in name or not name.strip("0123456789.")
    return name.lower() if is_address else name.lower().partition(".")[0]


def expand_hosts(text: str) -> tuple[str, ...]:
    """Expand a node set such as node[01-04]. Text that is no node set comes back as one name."""
    from ClusterShell.NodeSet import RESOLVER_NOGROUP, NodeSet, NodeSetException

    size = 1
    for first, last in re.findall(r"(\d{1,18})-(\d{1,18})(?=[\d,/-]*\])", text[:4000]):
        size = max(size, int(last) - int(first))
    try:
        hosts = NodeSet(_evenly_padded(text), resolver=RESOLVER_NOGROUP) if size <= MAX_HOSTS else None
    except (NodeSetException, ValueError):
        return (text,)
    if hosts is None or len(hosts) > MAX_HOSTS:
        raise IbdoctorError(
            msg("{text} names more than the limit of {limit:,} hosts", text=text[:60], limit=MAX_HOSTS)
        )
    return tuple(hosts)


def _evenly_padded(text: str) -> str:
    """Slurm prints gpu[01-128], which ClusterShell reads only as gpu[01-99,100-128]."""

    def split(found: re.Match[str]) -> str:
        first, last = found[1], found[2]
        if not first.startswith("0") or not 1 < len(first) < len(last) or last.startswith("0"):
            return found[0]
        unpadded = 10 ** len(first)
        return f"{first}-{unpadded - 1},{unpadded}-{last}"

    def split_ranges(brackets: re.Match[str]) -> str:
        return re.sub(r"(?<=[\[,])(\d{1,18})-(\d{1,18})(?=[,\]])", split, brackets[0])

    return re.sub(r"\[[^\[\]]*\]", split_ranges, text)


def node_set(text: str) -> tuple[str, ...]:
    """Expand a node set that a user typed, perhaps with spaces between the names. Refuse anything else."""
    names = expand_hosts(re.sub(r"\s*,\s*|\s+", ",", text.strip()))
    if not names or any(re.search(r"[\[\],*]", name) for name in names):
        raise IbdoctorError(
            msg('"{text}" is not a node set: write it as node[001-064],login1', text=text[:60])
        )
    return names


@lru_cache(1024)
def _node_set(pattern: str) -> frozenset[str]:
    """The host keys in a node set. Empty for a plain name, or a wildcard pattern such as `node0[01]*`."""
    is_set = re.search(r"\[[\d,/-]+\]|,", pattern) and not re.search(r"[*?\s]", pattern)
    return frozenset(map(host_key, expand_hosts(pattern))) if is_set else frozenset()


def fits(pattern: str, *names: str) -> bool:
    """Whether any of the names matches the pattern, which is a name, a wildcard pattern or a node set."""
    members = _node_set(pattern)
    if members and any(host_key(name) in members for name in names):
        return True
    # leaf[01-12] names twelve, and not leaf0, leaf1 and leaf2 as well.
    is_set_only = members and re.search(r"\d\d-\d|\d-\d\d|,", pattern)
    return pattern in names or (not is_set_only and any(fnmatchcase(name, pattern) for name in names))


def fold_hosts(names: list[str]) -> str:
    """Fold names into a node set such as node[01-03,07], as Slurm and ClusterShell write it."""
    if len(set(names)) == 1:
        return names[0]
    from ClusterShell.NodeSet import RESOLVER_NOGROUP, NodeSet

    # Slurm takes a range only at the very end of a name.
    numbered = [name for name in names if re.search(r"(?<!\d)\d{1,9}$", name)]
    hosts = NodeSet.fromlist(numbered, resolver=RESOLVER_NOGROUP)
    hosts.fold_axis = [-1]
    return ",".join(filter(None, [str(hosts), *sorted(set(names) - set(numbered), key=natural)]))


def drain_line(names: list[str], reason: str) -> str:
    return f"scontrol update nodename={shlex.quote(fold_hosts(names))} state=drain reason={reason}"


def is_plain_host_name(name: str) -> bool:
    """Whether the name is safe in a command or a Slurm file. ALL is not: to scontrol it means every node."""
    return bool(re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]*", name)) and name.upper() != "ALL"


def slurm_name(name: str) -> str | None:
    """What `hostname -s` would print. None for an address, a container's id or an exporter's pod."""
    is_no_host = re.fullmatch(r"[\d.]+|[0-9a-f]{12}|[0-9a-f]{64}|localhost(?:\..*)?|.*exporter.*", name)
    short = name.partition(".")[0]
    return short if is_plain_host_name(short) and is_plain_host_name(name) and not is_no_host else None
