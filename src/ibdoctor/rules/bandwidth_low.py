from ibdoctor.analysis.bandwidth_tests import Blame, Suspect, Trial, blame, trials
from ibdoctor.analysis.case import Case
from ibdoctor.domain.message import Message, Text, msg, plural
from ibdoctor.domain.phrases import listing
from ibdoctor.model.devices import Host, Port, Subject, host_of
from ibdoctor.model.routing import PairResult
from ibdoctor.rules.kit.fault import AnyLinkOf, Crowd, Fault, between
from ibdoctor.rules.kit.keys import At
from ibdoctor.rules.kit.rule import Judged, Rule, Skipped, Verdict
from ibdoctor.rules.kit.traits import Trait
from ibdoctor.view.rule import Area, Description

_SETTINGS = msg(
    "If every test is as slow, look at how they ran: on the adapter's NUMA node, with -q 4 for the fastest "
    "links, and for NCCL with GPUDirect and no NCCL_IB_DISABLE"
)


def judge(case: Case) -> Verdict:
    routing = case.fabric.routing
    if not routing.tests and not routing.unfit_tests:
        return Skipped(msg("no bandwidth test: add the output of ib_write_bw or nccl-tests"))
    found = trials(case)
    note = listing(routing.unfit_tests, 2) or None
    return Judged(
        list(map(_fault, blame(found))), len(found), len(routing.tests) + len(routing.unfit_tests), note
    )


def _tested(trial: Trial) -> list[Subject]:
    return [*trial.test.ports] if isinstance(trial.test, PairResult) else sorted(trial.test.ranks, key=repr)


def _figure(trial: Trial) -> Message:
    among, gbps, allowed = listing(_tested(trial), 2), trial.test.gbps, trial.allowed
    if isinstance(trial.test, PairResult):
        return msg("{gbps:,.0f} of {most:,.0f} Gb/s between {pair}", gbps=gbps, most=allowed, pair=among)
    return msg(
        "{rate:,.0f} of {most:,.0f} GB/s of bus bandwidth among {hosts}",
        rate=gbps / 8,
        most=allowed / 8,
        hosts=among,
    )


def _adapter(suspect: Suspect) -> Port | Host | None:
    return (
        suspect
        if isinstance(suspect, Host)
        else next((e for e in suspect.ends if not e.node.is_switch), None)
    )


def _name(suspect: Suspect) -> Text:
    adapter = _adapter(suspect)
    return adapter.called if adapter else between(suspect) if isinstance(suspect, Port) else ""


def _fault(blamed: Blame) -> Fault:
    suspects, slow = blamed
    places: list[Subject] = [
        end for own in suspects for end in (own.ends if isinstance(own, Port) else [own])
    ]
    hosts = list(dict.fromkeys(filter(None, map(host_of, places))))
    culprit = suspects[0] if len(suspects) == 1 else None
    if culprit:
        adapter = _adapter(culprit)
        title = plural(
            "{part} is slow: the rest of the path of {n:,} slow test was fast in others",
            "{part} is slow: {n:,} slow tests share it",
            len(slow),
            part=_name(culprit),
        )
        steps = [
            msg(
                "Look at {host} first: its PCIe link, its NUMA placement and other work on it; then at its "
                "cable",
                host=adapter,
            )
            if adapter
            else msg("See whether other traffic or errors slow this link: ibdoctor scan --interval 600")
        ]
    else:
        title = msg("A test reached only {figure}", figure=_figure(slow[0]))
        steps = [
            msg(
                "Test each of {parts} with another partner, to see which it follows",
                parts=listing(map(_name, suspects)),
            )
            if suspects
            else msg("Run it again when the fabric is idle: all that it crossed was fast in other tests"),
            _SETTINGS,
        ]
    ends = places if culprit else _tested(slow[0])
    return Fault(
        "warning",
        title,
        ends,
        listing(map(_figure, slow), 3),
        msg("at least {share:.0%} of what the path allows", share=slow[0].least),
        [trial.test.where for trial in slow],
        steps,
        key=At(ends),
        weight=len(slow),
        causes=[*places, *hosts, *(AnyLinkOf(own) for own in suspects if isinstance(own, Host))],
        unfit=hosts if culprit else (),
        crowd=None if culprit else Crowd("apart", msg("bandwidth tests that share nothing are slow"), 3),
    )


RULE = Rule(
    "bandwidth-low",
    Description(
        Area.ROUTES,
        msg("A bandwidth test is well under what its path allows"),
        msg(
            "perftest is held to the narrowest link of its route, or without tables, of any shortest path. "
            "nccl-tests is held to the adapters that each host's ranks can use. A fast test clears what it "
            "crossed, and the host or link that the slow ones share is named."
        ),
        msg(
            "The output of ib_write_bw, ib_read_bw, ib_send_bw or nccl-tests, with a topology of the same "
            "time."
        ),
        msg(
            "perftest's best average from 64 kB under 70%; nccl-tests' bus bandwidth at its largest size, "
            "from "
            "128 MB, under 50%. Tests over Ethernet or within one host are not judged."
        ),
        msg("Look at the host or link that is named, or test each suspect with another partner."),
        "ib_write_bw",
    ),
    judge,
    traits=Trait.DRAINS_HOST,
    caused_by=Trait.SLOW_HOST | Trait.SLOW_LINK | Trait.CORRUPTS | Trait.FLAPS,
)
