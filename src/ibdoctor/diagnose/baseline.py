"""What the diagnosis of a baseline changes."""

from collections.abc import Sequence

from ibdoctor.analysis.case import Case
from ibdoctor.diagnose.candidate import Candidate


def excuse_repairs(candidates: list[Candidate], earlier: Sequence[Candidate], cases: Sequence[Case]) -> None:
    before = [port for own in earlier if own.fault.on_cable for port in own.fault.ports]
    ports = {case.fabric.same_port(port) for case in cases for port in before}
    for own in candidates:
        if own.fault.if_a_repair and not ports.isdisjoint(own.fault.ports):
            own.fault = own.fault._replace(severity="info", actions=own.fault.if_a_repair)
