from collections import defaultdict
from datetime import timedelta
from typing import NamedTuple

from ibdoctor.fabric.model import Port
from ibdoctor.fabric.timeline import LogError, Timeline
from ibdoctor.rules.case import Case
from ibdoctor.rules.repairs import link_steps
from ibdoctor.rules.rule import Fault, Judged, Rule, Skipped, identity
from ibdoctor.words import count, listing


class _Cause(NamedTuple):
    words: str
    action: str
    warn_from: int = 1
    ends_with_a_sweep: bool = False  # a later successful sweep shows that it is over


_TIMEOUT = _Cause(
    "Devices do not answer the subnet manager",
    "Check those devices: each is hung, restarting, or behind a bad link",
    3,
)
_CAUSES = {
    "timeout": _TIMEOUT,
    "lid timeout": _TIMEOUT._replace(
        words="Messages that the subnet manager sent by LID were lost", warn_from=100
    ),
    "link trap": _Cause("A port reports integrity errors, overruns or a stalled link", "Check that link"),
    "routing fallback": _Cause(
        "The configured routing engine failed, and routing fell back to minhop",
        "Fix the cabling or the root list that the engine complains of; minhop balances a tree badly",
    ),
    "no route": _Cause(
        "Path queries met missing routes", "Look for a switch or link that was lost at that time", 100
    ),
    "multicast": _Cause(
        "Hosts were refused a multicast group", "Compare those hosts' rate and MTU with the group's", 100
    ),
    "bad key": _Cause(
        "Ports report packets with a wrong key",
        "Compare the partition and key configuration with the hosts'",
        100,
    ),
    "foreign sm": _Cause(
        "Another subnet manager has a different sm_key", "Stop it, or give it the same sm_key"
    ),
    "set failed": _Cause(
        "Devices refused the subnet manager's settings", "Check their firmware and management key", 10
    ),
    "bind failed": _Cause(
        "OpenSM could not take its port", "Look for another OpenSM on the same port", 1, True
    ),
    "sm port": _Cause(
        "The subnet manager's own port is down or unknown",
        "Check that port; a virtual function cannot run OpenSM",
        1,
        True,
    ),
    "sweep failed": _Cause(
        "Sweeps of the subnet failed", "Read the errors just before this one in the log", 1, True
    ),
}
_ELSEWHERE = {"duplicate guid"}


def recent_errors(case: Case) -> list[LogError]:
    timeline = case.fabric.timeline
    start = timeline.hours_ago(case.config.flaps.hours) if timeline else None
    return [error for error in timeline.errors if error.last >= start] if timeline and start else []


def judge(case: Case) -> Judged | Skipped:
    timeline = case.fabric.timeline
    if timeline is None:
        return Skipped(case.fabric.absent.get("log", "no subnet manager log: add the master's opensm.log"))
    groups: dict[tuple[str, Port | None], list[LogError]] = defaultdict(list)
    for error in recent_errors(case):
        cause, subject = error.record.cause, error.subject
        # What happens at one bad port belongs with that port's finding.
        own = isinstance(subject, Port) and (cause == "link trap" or subject.peer_silent)
        if cause not in _ELSEWHERE:
            groups[cause, subject if own and isinstance(subject, Port) else None].append(error)
    faults = [_fault(cause, port, errors, timeline) for (cause, port), errors in groups.items()]
    return Skipped(timeline.blind) if timeline.blind and not faults else Judged(faults, 1, 1, timeline.blind)


def _fault(name: str, port: Port | None, errors: list[LogError], timeline: Timeline) -> Fault:
    cause = _CAUSES.get(name) or _Cause(
        f"The subnet manager logs {name}", "Read the lines around it in the log", 10
    )
    errors.sort(key=lambda error: -error.record.count)
    total = sum(error.record.count for error in errors)
    first, last = min(error.first for error in errors), max(error.last for error in errors)
    subjects = list(dict.fromkeys(error.subject for error in errors if error.subject))
    places = [
        f"{s.peer.node} on {s}" if isinstance(s, Port) and s.peer and name == "timeout" else str(s)
        for s in subjects
    ]
    places += [
        f"route {','.join(map(str, error.record.route))}"
        for error in errors
        if error.record.route and not error.subject
    ]
    over = cause.ends_with_a_sweep and timeline.last_sweep is not None and timeline.last_sweep >= last
    if name == "routing fallback":
        over = timeline.engine not in (None, "minhop")
    serious = bool(port) or (
        _keeps_timing_out(errors) if name == "timeout" else total >= cause.warn_from and not over
    )
    words = "The subnet manager's queries time out" if port and name == "timeout" else cause.words
    return Fault(
        "warning" if serious else "info",
        f"{words}{f' at {port}' if port else ''} "
        f"({count(total, 'time')}{', since recovered' if over else ''})",
        port.ends()
        if port
        else [end for s in subjects for end in (s.ends() if isinstance(s, Port) else (s,))],
        f"{count(total, 'entry', 'entries')} from {first:%b %d %H:%M:%S} to {last:%b %d %H:%M:%S}: "
        + (listing(places) if places else errors[0].record.text),
        "no such entries",
        [error.where for error in errors],
        link_steps(port) if port and name == "link trap" else [cause.action],
        key=f"{name} {identity(port) if port else ''}",
        on_cable=bool(port) and name == "link trap",
        causes=subjects if len(subjects) == 1 else (),
        weight=total,
    )


def _keeps_timing_out(errors: list[LogError]) -> bool:
    """A device that restarts during a sweep gives a short burst, and answers again afterwards."""
    unresolved = [error for error in errors if error.subject is None]
    groups = [(20, [error]) for error in errors if error.subject] + [(_TIMEOUT.warn_from, unresolved)] * bool(
        unresolved
    )
    for fewest, group in groups:
        total = sum(error.record.count for error in group)
        span = max(error.last for error in group) - min(error.first for error in group)
        if (total >= fewest and span >= timedelta(minutes=1)) or max(
            error.record.count for error in group
        ) >= 100:
            return True
    return False


RULE = Rule(
    "sm-log-errors",
    "Subnet manager",
    "The subnet manager logs errors",
    "A flood of log lines becomes one finding per cause, with its count and first and last time, and with "
    "directed routes resolved to devices. A fall-back from the configured routing engine to minhop is one "
    "cause.",
    "The master's opensm.log.",
    "Causes last seen within `flaps.hours` (24) of the capture. What a later sweep recovered from, a short "
    "burst of time-outs, and fewer than 10 of an unknown error are `info`.",
    "Each finding gives the step for its cause.",
    judge,
)
