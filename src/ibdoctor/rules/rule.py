"""What a rule is, and what it gives back."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from ibdoctor.fabric.model import Host, Node, Port, Where
from ibdoctor.result import Severity as Severity
from ibdoctor.rules.case import Case

RANK: dict[Severity, int] = {"critical": 0, "warning": 1, "info": 2}
AREAS = ["Link state", "Link quality", "Versions", "Subnet manager", "Topology", "Switch", "Host", "Other"]

Subject = Port | Node | Host


def worst(*severities: Severity) -> Severity:
    return min(severities, key=RANK.__getitem__)


class Crowd(NamedTuple):
    """Faults that become one finding when there are at least `size` of them."""

    key: str
    title: str  # follows the count
    size: int = 6


class Measure(NamedTuple):
    what: str
    value: float
    limit: float


@dataclass(eq=False)
class Fault:
    severity: Severity
    title: str
    ends: Sequence[Subject]
    observed: str
    expected: str
    evidence: Sequence[Where]
    actions: Sequence[str]
    # What the id is made from, where that is not the ends: a class, or the ports that are certain.
    key: str | None = None
    accept: str | None = None  # the config that declares this deliberate
    on_cable: bool = False  # someone has to go to these ports
    causes: Sequence[Subject] = ()  # where the fault that explains this one would be
    explains: Sequence[Subject] = ()  # where, besides its ends, faults would follow from this one
    crowd: Crowd | None = None
    tag: str = ""  # which of its rule's kinds of fault this is
    weight: float = 0  # orders the faults of one rule, heaviest first
    ber: Sequence[Measure] = ()
    times: Sequence[datetime] = ()

    rule: str = ""
    id: str = ""
    symptoms: list["Fault"] = field(default_factory=list)

    @property
    def ports(self) -> list[Port]:
        return [end for end in self.ends if isinstance(end, Port)]

    @property
    def cables(self) -> list[tuple[Port, Port | None]]:
        """The cables at fault. A missing one's two ends follow each other, where both are known."""
        ports = self.ports if self.on_cable or self.rule == "link-degraded" else []
        found: list[tuple[Port, Port | None]] = [(p.ends()[0], p.ends()[1]) for p in ports if p.peer]
        for port in ports if not found else ():
            last, far = found[-1] if found else (port, port)
            if far is None and last.node is not port.node and self.rule != "node-missing":
                found[-1] = last, port
            else:
                found.append((port, None))
        return list(dict.fromkeys(found))


class Judged(NamedTuple):
    faults: list[Fault]
    judged: int
    of: int
    note: str | None = None


class Skipped(NamedTuple):
    reason: str  # with the command that would supply the evidence
    faults: Sequence[Fault] = ()  # why it does not apply, as `info`
    judged: int = 0
    of: int = 0


@dataclass(frozen=True)
class Rule:
    """The texts are what `ibdoctor explain` and the rule reference show."""

    id: str
    area: str
    summary: str
    meaning: str
    evidence: str
    thresholds: str
    repair: str
    judge: Callable[[Case], Judged | Skipped]
    verify: str = "ibdoctor scan"


def toml(table: str, **settings: object) -> str:
    """A config snippet. JSON's strings, numbers and lists are TOML's too."""
    return "\n".join(
        [table, *(f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in settings.items())]
    )


def between(port: Port) -> str:
    return " to ".join(map(str, port.ends()))


def identity(*ports: Port) -> str:
    return " ".join(sorted(port.identity for port in ports))
