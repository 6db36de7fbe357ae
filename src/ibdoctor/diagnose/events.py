"""Merges ibdiagnet's events into the findings that are about the same thing."""

import re
from collections import defaultdict

from ibdoctor.fabric.model import Where
from ibdoctor.rules.rule import Fault, Subject

# An event, the rules that cover it, and whether their silence overrules it. ibdiagnet also flags
# designs and harmless counters, but it knows BER limits and readings that the rules may lack.
_COVERED = [
    (r"FW_VERSION |FW_CHECK", ("firmware-mismatch",), True),
    (r"SPEED|WIDTH", ("link-degraded",), True),
    (r"LOGICAL_STATE|^LINKS_CHECK|PORT_LID_ZERO", ("link-init", "link-down", "sm-missing"), True),
    (r"^PM_|PORTS_COUNTERS", ("link-errors", "link-ber", "link-flapping", "congestion"), True),
    (r"SM_NOT_FOUND", ("sm-missing",), True),
    (r"MANY_MASTERS", ("sm-multiple-masters",), True),
    (r"BER", ("link-ber",), False),
    (r"DUPLICATED", ("duplicate-address",), False),
    (r"NO_RESPONSE|BAD_LINK", ("node-unresponsive",), False),
    (r"CABLE", ("cable-health",), False),
]


def merge_events(faults: list[Fault], rules_that_ran: set[str]) -> list[Fault]:
    at: dict[tuple[str, Subject], Fault] = {}
    own = [fault for fault in faults if fault.rule != "ibdiagnet-event"]
    for fault in own:
        at |= {(fault.rule, end): fault for end in fault.ends if fault.tag not in ("unused", "minor")}
    more_evidence: dict[Fault, list[Where]] = defaultdict(list)
    no_sm = any(fault.rule == "sm-missing" for fault in own)
    for event in (fault for fault in faults if fault.rule == "ibdiagnet-event"):
        unrelated = re.search("PCI|CABLE_FW|TRANSCEIVER", event.tag)
        rules, overrules = next(
            ((r, o) for pattern, r, o in _COVERED if re.search(pattern, event.tag) and not unrelated),
            ((), False),
        )
        same = next((at[rule, end] for rule in rules for end in event.ends if (rule, end) in at), None)
        if same:
            more_evidence[same] += event.evidence
        elif not (overrules and (rules[0] in rules_that_ran or ("sm-missing" in rules and no_sm))):
            own.append(event)
    for fault, evidence in more_evidence.items():
        fault.evidence = [*fault.evidence, *evidence]
    return own
