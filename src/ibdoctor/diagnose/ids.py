"""Finding ids. Users store them in waivers, so what goes into one must never change."""

import hashlib
from collections import defaultdict

from ibdoctor.fabric.model import Host
from ibdoctor.rules.rule import Fault, Subject


def _place(end: Subject) -> str:
    return end.key if isinstance(end, Host) else end.identity


def _digest(rule: str, key: str) -> str:
    return f"{rule}-{hashlib.sha256(key.encode()).hexdigest()[:12]}"


def assign_ids(faults: list[Fault]) -> None:
    same = defaultdict(list)
    for fault in faults:
        key = " ".join(sorted(map(_place, fault.ends))) if fault.key is None else fault.key
        same[fault.rule, key].append(fault)
    for (rule, key), group in same.items():
        # One class can occur in each of several subnets.
        group.sort(
            key=lambda fault: (min(map(_place, [*fault.ends, *fault.explains]), default=""), fault.title)
        )
        for number, fault in enumerate(group):
            fault.id = _digest(rule, f"{key} #{number}" if number else key)
