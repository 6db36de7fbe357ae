"""Findings that the site has decided to live with."""

from datetime import date
from fnmatch import fnmatchcase

from ibdoctor.config import Waiver
from ibdoctor.fabric.model import Port
from ibdoctor.rules.rule import Fault, Subject


class Waivers:
    def __init__(self, waivers: tuple[Waiver, ...], today: date) -> None:
        self._waivers = waivers
        self._today = today
        self._used: set[Waiver] = set()
        self.granted: dict[Fault, Waiver] = {}

    def waive(self, fault: Fault) -> bool:
        for waiver in self._waivers:
            if _covers(waiver, fault):
                self._used.add(waiver)
                if not self._has_expired(waiver):
                    self.granted.setdefault(fault, waiver)
        return fault in self.granted

    def notes(self) -> list[str]:
        notes = []
        for waiver in self._waivers:
            name = waiver.id or " ".join(
                str(part) for part in (waiver.rule, waiver.node, waiver.port) if part is not None
            )
            if self._has_expired(waiver):
                notes.append(f"the waiver for {name} expired on {waiver.expires} ({waiver.reason})")
            elif waiver not in self._used:
                notes.append(f"the waiver for {name} is unused: it matches no finding ({waiver.reason})")
        return notes

    def _has_expired(self, waiver: Waiver) -> bool:
        return waiver.expires is not None and waiver.expires < self._today


def _covers(waiver: Waiver, fault: Fault) -> bool:
    if waiver.id:
        return waiver.id == fault.id
    if waiver.rule != fault.rule:
        return False
    if waiver.node is None and waiver.port is None:
        return True
    # A finding about many devices is not excused by a waiver for one of them.
    enough = any if fault.on_cable or len(fault.ends) <= 2 else all
    return bool(fault.ends) and enough(_fits(waiver, end) for end in fault.ends)


def _fits(waiver: Waiver, end: Subject) -> bool:
    if not isinstance(end, Port):
        return waiver.port is None and end.matches(waiver.node or "*")
    pattern = "*" if waiver.port is None else str(waiver.port)
    return end.node.matches(waiver.node or "*") and any(
        fnmatchcase(text, pattern) for text in (str(end.number), end.label)
    )
