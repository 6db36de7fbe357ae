"""Which open ports of a switch look as if a cable to a given switch belongs in them."""

from collections.abc import Sequence
from typing import NamedTuple

from ibdoctor.analysis.cabling.intent import Confidence
from ibdoctor.analysis.cabling.matching import Offer, OpenPorts
from ibdoctor.analysis.cabling.rows import Order, Rows
from ibdoctor.model.devices import Node, Port

# Grades of evidence. Lying between ports in use adds one to a place that the other rows foretell.
SPARE, POSSIBLE, HOLE, PLAIN_HOLE = 0, 1, 2, 3

FITS, FITS_WELL = 0.2, 0.65  # shares of the other rows' votes
_IN_USE, _IN_FULL_USE = 0.3, 0.75  # shares of the other rows that use a port number


class Hole(NamedTuple):
    port: Port
    grade: int
    score: float
    is_foretold: bool
    is_firm: bool  # not merely where this row ends and longer ones go on


def holes(rows: Rows, pod: Rows, switch: Node, far: Node, ports: OpenPorts) -> list[Hole]:
    """`rows` are those like the switch's own. All of the `pod` tell in which order the far switches come."""
    found, follows = [], pod.order_of(switch)
    for number in sorted(ports.of(switch)):
        share, is_inner, beside = (
            rows.share(switch, number),
            rows.is_inner(switch, number),
            rows.beside(switch, number),
        )
        port = switch.port(number)
        if not port.peer and (known := ports.known.get(port)):
            found += [Hole(port, PLAIN_HOLE, 8, True, True)] * (known.node is far)
            continue
        fit = pod.fit(switch, number, far) if share or is_inner or (beside and rows is not pod) else 0
        if follows:
            grade = max(HOLE * (fit >= FITS), share >= (_IN_USE if is_inner else _IN_FULL_USE)) + is_inner
        else:
            is_unwitnessed = len(rows.rows) < 3 and bool(beside)
            grade = (
                HOLE + (is_inner and share >= _IN_USE)
                if share >= _IN_USE or is_inner
                else POSSIBLE * is_unwitnessed
            )
        if far in beside and not share and len(pod.rows[switch]) >= max(map(len, pod.rows.values())):
            grade = max(grade, POSSIBLE)  # no other row is long enough to bear witness
        continues = (
            is_inner and far in beside and follows is Order.NUMBER and not share
        )  # though every row has lost this port
        grade = max(grade, HOLE * continues)
        if grade >= HOLE or (not port.peer and (grade or beside or share)):
            # Of equals, the lowest: ports are filled from the first.
            score = 3 * fit + share + is_inner / 2 + len(beside) / 8 + (far in beside) / 8 - number / 1000
            score += bool(port.peer)  # a repair that leaves no port empty is the likelier
            is_amid = is_inner or share >= _IN_FULL_USE
            is_firm = continues or (
                fit >= FITS and (is_amid or follows is Order.NUMBER) if follows else is_amid
            )
            found.append(Hole(port, grade, score, fit >= FITS_WELL, is_firm))
    return found


def offers(found: Sequence[Hole], least_grade: int, cables: int) -> list[Offer]:
    """`cables` of them are needed.

    With no more holes than that, they are sure though no pattern foretells them.
    """
    is_forced = sum(hole.grade >= HOLE for hole in found) <= cables

    def confidence(hole: Hole) -> Confidence:
        if hole.grade < HOLE:
            return Confidence.GUESS
        return Confidence.SURE if hole.is_foretold or is_forced else Confidence.LIKELY

    return [
        Offer(own.port, own.score + own.grade, confidence(own)) for own in found if own.grade >= least_grade
    ]
