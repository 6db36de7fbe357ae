from collections import defaultdict
from datetime import timedelta
from typing import NamedTuple

from ibdoctor.analysis.case import Case
from ibdoctor.domain import phrases
from ibdoctor.domain.message import Message, msg, plural
from ibdoctor.domain.phrases import listing
from ibdoctor.model.devices import Port
from ibdoctor.model.snapshot import LogError, Timeline
from ibdoctor.parsers.log_records import Cause
from ibdoctor.rules.kit import keys, needs
from ibdoctor.rules.kit.fault import Fault
from ibdoctor.rules.kit.repairs import (
    link_steps,
)
from ibdoctor.rules.kit.rule import Judged, Rule, Skipped, Trait, Verdict
from ibdoctor.view.rule import Area, Description


class _Meaning(NamedTuple):
    words: Message
    action: Message
    warn_from: int = 1
    ends_with_a_sweep: bool = False  # a later successful sweep shows that it is over


_TIMEOUT = _Meaning(
    msg("Devices do not answer the subnet manager"),
    msg("Check those devices: each is hung, restarting, or behind a bad link"),
    3,
)
_MEANINGS: dict[str, _Meaning] = {
    Cause.TIMEOUT: _TIMEOUT,
    Cause.LID_TIMEOUT: _TIMEOUT._replace(
        words=msg("Messages that the subnet manager sent by LID were lost"), warn_from=100
    ),
    Cause.LINK_TRAP: _Meaning(
        msg("A port reports integrity errors, overruns or a stalled link"), msg("Check that link")
    ),
    Cause.ROUTING_FALLBACK: _Meaning(
        msg("The configured routing engine failed, and routing fell back to minhop"),
        msg("Fix the cabling or the root list that the engine complains of; minhop balances a tree badly"),
    ),
    Cause.NO_ROUTE: _Meaning(
        msg("Path queries met missing routes"),
        msg("Look for a switch or link that was lost at that time"),
        100,
    ),
    Cause.MULTICAST: _Meaning(
        msg("Hosts were refused a multicast group"),
        msg("Compare those hosts' rate and MTU with the group's"),
        100,
    ),
    Cause.BAD_KEY: _Meaning(
        msg("Ports report packets with a wrong key"),
        msg("Compare the partition and key configuration with the hosts'"),
        100,
    ),
    Cause.FOREIGN_SM: _Meaning(
        msg("Another subnet manager has a different sm_key"), msg("Stop it, or give it the same sm_key")
    ),
    Cause.SET_FAILED: _Meaning(
        msg("Devices refused the subnet manager's settings"),
        msg("Check their firmware and management key"),
        10,
    ),
    Cause.BIND_FAILED: _Meaning(
        msg("OpenSM could not take its port"), msg("Look for another OpenSM on the same port"), 1, True
    ),
    Cause.SM_PORT: _Meaning(
        msg("The subnet manager's own port is down or unknown"),
        msg("Check that port; a virtual function cannot run OpenSM"),
        1,
        True,
    ),
    Cause.SWEEP_FAILED: _Meaning(
        msg("Sweeps of the subnet failed"), msg("Read the errors just before this one in the log"), 1, True
    ),
}


def judge(case: Case) -> Verdict:
    timeline = case.fabric.timeline
    assert timeline
    groups: dict[tuple[str, Port | None], list[LogError]] = defaultdict(list)
    for error in case.recent_errors:
        cause, port = error.record.cause, error.subject if isinstance(error.subject, Port) else None
        # What happens at one bad port belongs with that port's finding.
        if cause is not Cause.DUPLICATE_GUID:  # which has a rule of its own
            groups[cause, port if port and (cause is Cause.LINK_TRAP or port.peer_silent) else None].append(
                error
            )
    faults = [_fault(cause, port, errors, timeline) for (cause, port), errors in groups.items()]
    return Skipped(timeline.blind) if timeline.blind and not faults else Judged(faults, 1, 1, timeline.blind)


def _fault(cause: str, port: Port | None, errors: list[LogError], timeline: Timeline) -> Fault:
    meaning = _MEANINGS.get(cause) or _Meaning(
        msg("The subnet manager logs {code}", code=cause), msg("Read the lines around it in the log"), 10
    )
    errors = sorted(errors, key=lambda error: -error.record.entries)
    total, is_timeout = sum(error.record.entries for error in errors), cause is Cause.TIMEOUT
    first, last = min(error.first for error in errors), max(error.last for error in errors)
    subjects = list(dict.fromkeys(error.subject for error in errors if error.subject))
    places = [
        msg("{device} on {port}", device=s.peer.node, port=s)
        if isinstance(s, Port) and s.peer and is_timeout
        else s.called
        for s in subjects
    ]
    routes = (error.record.route for error in errors if error.record.route and not error.subject)
    places += [msg("route {route}", route=",".join(map(str, route))) for route in routes]
    over = meaning.ends_with_a_sweep and timeline.last_sweep is not None and timeline.last_sweep >= last
    if cause is Cause.ROUTING_FALLBACK:
        over = timeline.engine not in (None, "minhop")
    serious = bool(port) or (
        _keeps_timing_out(errors) if is_timeout else total >= meaning.warn_from and not over
    )
    what = msg("The subnet manager's queries time out") if port and is_timeout else meaning.words
    what = msg("{trouble} at {port}", trouble=what, port=port) if port else what
    how_often = msg("{times}, since recovered", times=phrases.times(total)) if over else phrases.times(total)
    on_cable = port is not None and cause is Cause.LINK_TRAP
    return Fault(
        "warning" if serious else "info",
        msg("{trouble} ({times})", trouble=what, times=how_often),
        port.ends if port else [end for s in subjects for end in (s.ends if isinstance(s, Port) else (s,))],
        plural(
            "{n:,} entry from {first:%b %d %H:%M:%S} to {last:%b %d %H:%M:%S}: {about}",
            "{n:,} entries from {first:%b %d %H:%M:%S} to {last:%b %d %H:%M:%S}: {about}",
            total,
            first=first,
            last=last,
            about=listing(places) or errors[0].record.text,
        ),
        msg("no such entries"),
        [error.where for error in errors],
        link_steps(port) if port and on_cable else [meaning.action],
        key=keys.Cause(cause, port),
        on_cable=on_cable,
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
        total = sum(error.record.entries for error in group)
        span = max(error.last for error in group) - min(error.first for error in group)
        if (total >= fewest and span >= timedelta(minutes=1)) or max(
            error.record.entries for error in group
        ) >= 100:
            return True
    return False


RULE = Rule(
    "sm-log-errors",
    Description(
        Area.SUBNET_MANAGER,
        msg("The subnet manager logs errors"),
        msg(
            "A flood of log lines becomes one finding per cause, with its count and first and last time, and "
            "with directed routes resolved to devices. A fall-back from the configured routing engine to "
            "minhop is one cause."
        ),
        msg("The master's opensm.log."),
        msg(
            "Causes last seen within `flaps.hours` (24) of the capture. What a later sweep recovered from, a "
            "short burst of time-outs, and fewer than 10 of an unknown error are `info`."
        ),
        msg("Each finding gives the step for its cause."),
    ),
    judge,
    needs=[needs.sm_log],
    precedence=150,
    caused_by=Trait.DEVICE_HUNG | Trait.DEVICE_GONE | Trait.FLAPS,
)
