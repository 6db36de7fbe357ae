from collections.abc import Callable, Sequence

from ibdoctor.analysis.case import Case
from ibdoctor.analysis.jobs.blame import blame
from ibdoctor.analysis.jobs.suspects import Cause, Suspect
from ibdoctor.domain import phrases
from ibdoctor.domain.message import Message, Text, msg, plural
from ibdoctor.domain.phrases import clauses, listing
from ibdoctor.domain.result import Severity
from ibdoctor.domain.xids import UNKNOWN_XID, XIDS, XidCause
from ibdoctor.model.devices import Host, Subject
from ibdoctor.model.logs import Logged
from ibdoctor.parsers.log_events import Sign
from ibdoctor.rules.kit import needs
from ibdoctor.rules.kit.fault import Fault, Folding, Harm, Trait, between
from ibdoctor.rules.kit.keys import At, Only
from ibdoctor.rules.kit.log_words import said, test_between
from ibdoctor.rules.kit.repairs import AIRFLOW, CABLE, link_steps
from ibdoctor.rules.kit.restarts import look_at
from ibdoctor.rules.kit.rule import Area, Description, Judged, Rule, Skipped, Verdict

_ADD_A_CAPTURE = msg("Give triage a capture too, from ibdoctor scan --routes: it can show the link")
_LAST_LINES = msg("Read that rank's own last lines, and the host's dmesg")
_WITH_INFO = msg("Run the job with NCCL_DEBUG=INFO, which names each address's host")


def judge(case: Case) -> Verdict:
    logs = case.fabric.logs
    faults = [_with_pods(_WRITERS[culprit.cause](culprit, case), case) for culprit in blame(case)]
    if not faults and (
        unexplained := logs.of_job(Sign.GAVE_UP, Sign.PEER_CLOSED, Sign.FAILED, Sign.NO_ANSWER)
    ):
        lack = msg(
            "the job failed at {file}:{line}, and no line that ibdoctor knows says why: {remedy}",
            file=unexplained[0].where.file,
            line=unexplained[0].where.line,
            remedy=msg("add its hosts' dmesg")
            if logs.of_job(Sign.ADDRESS)
            else msg("run it with NCCL_DEBUG=INFO, and add its hosts' dmesg"),
        )
        return Skipped(lack, of=1, leaves_it_open=True)
    return Judged(faults, 1, 1)


def _with_pods(fault: Fault, case: Case) -> Fault:
    """A pod cannot be drained, and the log does not say which node it ran on."""
    unfit, all_pods = fault.harm.unfit or (), case.fabric.logs.hosts_with(Sign.POD)
    if not (pods := [host for host in unfit if host in all_pods and not host.nodes]):
        return fault
    find = msg("Find the node of the pod {pods}: kubectl get pods -o wide", pods=listing(pods))
    harm = fault.harm._replace(unfit=[host for host in unfit if host not in pods])
    return fault._replace(actions=[find, *fault.actions], harm=harm)


def _fault(culprit: Suspect, title: Text, ends: Sequence[Subject], steps: Sequence[Text]) -> Fault:
    """No host is unfit, unless the caller says so."""
    evidence = [line.where for line in (*culprit.signs[:6], *culprit.failures[:10])]
    return Fault(
        "critical",
        title,
        ends,
        _observed(culprit),
        msg("no transfer fails"),
        [*evidence, *(culprit.seen[1][:4] if culprit.seen else ())],
        steps,
        key=At(ends) if ends else Only(culprit.cause.name),
        weight=len(culprit.failures),
        harm=Harm(unfit=()),
    )


def _observed(culprit: Suspect) -> Text:
    victims = list(dict.fromkeys(f.host for f in culprit.failures if f.host and f.host not in culprit.hosts))
    failed = None
    if culprit.failures and victims and culprit.hosts:
        failed = msg("retries towards it ran out on {hosts}", hosts=listing(victims))
    elif culprit.failures:
        failed = msg("retries ran out {pairs}", pairs=listing(dict.fromkeys(map(_pair, culprit.failures))))
    followers = dict.fromkeys(line.host for line in culprit.followers if line.host not in culprit.hosts)
    followed = msg("the errors on {hosts} only follow from that", hosts=listing(filter(None, followers)))
    seen = culprit.seen and culprit.seen[0]
    is_told_apart = all(host.named for host in culprit.hosts)  # else one of those may be the culprit
    return clauses(*said(culprit.signs), seen, failed, followed if any(followers) and is_told_apart else None)


def _pair(failure: Logged) -> Message:
    host = failure.host or msg("one of the job's hosts")
    if not failure.peer:
        return msg("on {host}", host=host)
    return msg("from {host} to {peer}", host=host, peer=failure.peer)


def _severity(culprit: Suspect, case: Case) -> Severity:
    """A drop that the job lived through has not hurt it yet."""
    logs = case.fabric.logs
    has_died = logs.of_job(Sign.GAVE_UP, Sign.PEER_CLOSED) or not logs.of_job(Sign.FAILED_OVER)
    return "critical" if culprit.failures and has_died else "warning"


def _broke(culprit: Suspect, place: Text) -> Message:
    if culprit.is_strong:
        return msg("{place} broke the job's transfers", place=place)
    return msg("{place} is the likeliest to have broken the job's transfers", place=place)


def _at_a_host(culprit: Suspect, case: Case) -> Fault:
    """A host, or the link of one of its adapters."""
    if culprit.ports and culprit.ports[0].node.is_switch:
        return _at_a_trunk(culprit, case)
    port = culprit.ports[0] if culprit.ports else None
    host = culprit.hosts[0] if culprit.hosts else None
    far = port and case.peer_of(port)
    place: Subject = port or culprit.hosts[0]
    ends: list[Subject] = [place, *([far] if far else [])]
    name = phrases.cable(port, far) if port and far else place.called
    title = {
        Cause.PORT_DROP: msg("{place} dropped during the job", place=name),
        Cause.HOST: msg("The job's failed transfers all lead to {place}", place=place.called),
    }.get(culprit.cause, _broke(culprit, name))
    fault = _fault(culprit, title, ends, _steps_at(culprit, place, case))
    if culprit.is_a_guess and port:
        guess = msg(
            "the adapter is likely, since the other hosts' errors are on their {device}",
            device=port.node.device or "",
        )
        fault = fault._replace(observed=clauses(fault.observed, guess))
    links = [port] if port else [p for node in (host.nodes if host else ()) for p in node.ports.values()]
    return fault._replace(
        severity=_severity(culprit, case),
        on_cable=bool(port and far),
        harm=Harm(unfit=[host] if host and host.named else ()),
        folding=Folding(explains=[*ends, *links, *(link.node for link in links), *culprit.hosts]),
    )


def _steps_at(culprit: Suspect, place: Subject, case: Case) -> list[Text]:
    host = culprit.hosts[0] if culprit.hosts else None
    cable = link_steps(culprit.ports[0]) if culprit.ports else CABLE
    if any("Temperature" in sign.event.detail for sign in culprit.signs):
        cable = (AIRFLOW, *cable)
    if host and not host.named:
        return [
            msg("Find the host that has {address}, and read its dmesg and ibstat", address=host),
            _WITH_INFO,
        ]
    if culprit.cause is Cause.HOST and not culprit.seen:
        look = msg(
            "Read dmesg and ibstat on {host}: a crash or a hung adapter there looks the same as a bad link",
            host=host or place,
        )
        steps: list[Text] = [
            look,
            msg("If the host is sound, it is its link, or a link that only its routes cross:"),
            *cable,
        ]
        return steps if case.fabric.has_topology else [*steps, _ADD_A_CAPTURE]
    if any(sign.sign in (Sign.ADAPTER_FATAL, Sign.DEAD, Sign.HUNG) for sign in culprit.signs):
        return [msg("Reboot {host}, and replace the adapter if it fails again", host=host or place)]
    find = msg(
        "Find the port: on {host}, it is the one whose link_downed counter has grown", host=host or place
    )
    return list(cable) if culprit.ports else [find, *cable]


def _at_a_trunk(culprit: Suspect, case: Case) -> Fault:
    ports = culprit.ports
    ends = [end for port in ports for end in dict.fromkeys([*port.ends, case.peer_of(port) or port])]
    if culprit.cause is Cause.BAD_LINK:
        title = _broke(culprit, between(ports[0]))
        fault = _fault(culprit, title, ends, link_steps(ports[0]))
        return fault._replace(
            severity=_severity(culprit, case), on_cable=True, folding=Folding(explains=ends)
        )
    title = msg("The job's failed transfers all cross {links}", links=listing(map(between, ports)))
    look = msg("See whether it drops or counts errors under load: ibdoctor scan --interval 600")
    return _fault(culprit, title, ends, [look])._replace(folding=Folding(explains=ends))


def _at_a_switch(culprit: Suspect, case: Case) -> Fault:
    hosts, switch = culprit.hosts, culprit.switch
    if not switch:
        title = msg("The links of {hosts} dropped during the job", hosts=listing(hosts))
        step = msg("See whether they share a switch, before you touch a cable: give triage a topology too")
        return _fault(culprit, title, culprit.ports or hosts, [step])._replace(
            severity=_severity(culprit, case)
        )
    title = msg("The job's failed transfers all cross {links}", links=switch)
    if culprit.cause is Cause.MANY_DROPS:
        title = msg(
            "{switch} dropped the links of {hosts} during the job", switch=switch, hosts=listing(hosts)
        )
    explained: list[Subject] = [switch]
    if culprit.cause is Cause.MANY_DROPS:
        explained += [port for port in switch.linked if port.peer and port.peer.node.host in hosts]
    fault = _fault(culprit, title, [switch], [look_at(switch)])
    return fault._replace(severity=_severity(culprit, case), folding=Folding(explains=explained))


def _on_a_rail(culprit: Suspect, case: Case) -> Fault:
    device = culprit.failures[0].event.device or ""
    ports = list(dict.fromkeys(filter(None, (failure.port for failure in culprit.failures))))
    title = msg(
        "The job's transfers failed on {device} of many hosts, so the fault is on that rail", device=device
    )
    step = msg("Look at the switches of that rail, and the links between them. The hosts are likely sound")
    return _fault(culprit, title, ports, [step, _ADD_A_CAPTURE])


def _between_two(culprit: Suspect, case: Case) -> Fault:
    one, other = culprit.hosts
    title = msg(
        "Transfers failed between {one} and {other}, and either may be the cause", one=one, other=other
    )
    steps = [
        test_between(one, other, culprit.failures[0].event.device),
        msg(
            "The host that fails with the third too has the fault. If neither does, it is between the "
            "switches"
        ),
    ]
    return _fault(culprit, title, culprit.hosts, steps if one.named and other.named else [_WITH_INFO, *steps])


def _unclear(culprit: Suspect, case: Case) -> Fault:
    title = msg("The job's transfers failed, and no one host is in them all")
    steps = [msg("Exclude none of these hosts: the fault is likely between the switches"), _ADD_A_CAPTURE]
    if any(not (failure.host and failure.peer and failure.peer.named) for failure in culprit.failures):
        title = msg("The job's transfers failed, and its log does not say between which hosts")
        steps = [
            msg("Exclude none of these hosts yet: those that complain are often the victims"),
            *(() if case.fabric.logs.of_job(Sign.ADDRESS) else [_WITH_INFO]),
            _ADD_A_CAPTURE,
        ]
    return _fault(culprit, title, [host for host in culprit.hosts if host.named], steps)


def _not_the_fabric(culprit: Suspect, title: Text, step: Text, unfit: Sequence[Host] = ()) -> Fault:
    fault = _fault(culprit, msg("Not the fabric: {cause}", cause=title), culprit.hosts, [step])
    return fault._replace(harm=Harm(unfit=unfit, off_fabric=True))


def _died(culprit: Suspect, case: Case) -> Fault:
    sign, hosts = culprit.signs[0].sign, listing(culprit.hosts) or msg("one of the job's hosts")
    if sign in (Sign.OUT_OF_MEMORY, Sign.OUT_OF_GPU_MEMORY):
        title = msg("the job ran out of memory on {hosts}", hosts=hosts)
        return _not_the_fabric(culprit, title, msg("Make the job use less memory, or give it more"))
    if sign in (Sign.CRASHED, Sign.EXITED):
        title = msg("the program itself failed on {hosts}", hosts=hosts)
        return _not_the_fabric(culprit, title, _LAST_LINES)
    if sign is Sign.HOST_FAILED:
        step = msg("See why Slurm lost it: its console, its BMC's log and sinfo -R")
        return _not_the_fabric(culprit, msg("{hosts} went down", hosts=hosts), step, culprit.hosts)
    step = msg("Read the XID in that host's dmesg, and run `dcgmi diag -r 3` if it is a hardware error")
    xid = XIDS.get(culprit.signs[0].event.code, UNKNOWN_XID)  # many are the program's own errors
    # Where NVLink joins hosts, one GPU's failure is an error on all of them.
    is_alone = sign is Sign.GPU_FAILED and len(culprit.hosts) == 1
    unfit = culprit.hosts if is_alone or xid.blames is XidCause.HARDWARE else ()
    fault = _not_the_fabric(culprit, msg("a GPU error ended the job on {hosts}", hosts=hosts), step, unfit)
    return fault._replace(folding=Folding(explains=culprit.hosts if sign is Sign.XID else ()))


def _in_software(culprit: Suspect, case: Case) -> Fault:
    title = msg("a memory or protocol error on {hosts}", hosts=listing(culprit.hosts))
    step = msg(
        "Run it once with NCCL_NET_GDR_LEVEL=LOC. If that works, look at GPUDirect's set-up: ACS, the IOMMU "
        "and nvidia_peermem. If not, look at the program, and for ranks with different versions"
    )
    fault = _not_the_fabric(culprit, title, step)
    return fault._replace(folding=Folding(causes=culprit.hosts, caused_by=Trait.BAD_SETUP))


def _not_ready(culprit: Suspect, case: Case) -> Fault:
    title = msg("the program on {hosts} stopped taking data", hosts=listing(culprit.hosts))
    return _not_the_fabric(culprit, title, msg("Look for a rank there that hangs, swaps or is stopped"))


def _ended(culprit: Suspect, case: Case) -> Fault:
    hosts = culprit.hosts
    title = plural(
        "the job's process on {hosts} ended first, and no transfer failed",
        "the job's processes on {hosts} ended first, and no transfer failed",
        len(hosts),
        hosts=listing(hosts),
    )
    return _not_the_fabric(culprit, title, _LAST_LINES)._replace(severity="warning")


def _no_connection(culprit: Suspect, case: Case) -> Fault:
    hosts = listing(culprit.hosts) or msg("one of the job's hosts")
    steps = [
        msg("See that NCCL_SOCKET_IFNAME names an interface that all of the job's hosts can reach"),
        msg("If it does, and that interface is IPoIB, read ibstat at both ends"),
    ]
    return _fault(culprit, msg("The job could not connect to {hosts}", hosts=hosts), culprit.hosts, steps)


_WRITERS: dict[Cause, Callable[[Suspect, Case], Fault]] = {
    **dict.fromkeys((Cause.PORT_DROP, Cause.BAD_ADAPTER, Cause.BAD_LINK, Cause.HOST), _at_a_host),
    Cause.MANY_DROPS: _at_a_switch,
    Cause.SWITCH: _at_a_switch,
    Cause.TRUNK: _at_a_trunk,
    Cause.RAIL: _on_a_rail,
    Cause.PAIR: _between_two,
    Cause.UNCLEAR: _unclear,
    Cause.DEATH: _died,
    Cause.SOFTWARE: _in_software,
    Cause.NOT_READY: _not_ready,
    Cause.NO_CONNECTION: _no_connection,
    Cause.ENDED: _ended,
}

RULE = Rule(
    "job-network-error",
    Description(
        Area.JOB,
        msg("A job's transfers failed"),
        msg("The job's transfers succeeded"),
        msg(
            "One bad link makes many ranks complain. This names the host, adapter, rail, link or switch that "
            "they have in common, or says that the cause is not the fabric."
        ),
        msg(
            "The job's output, from NCCL, UCX or Open MPI. A capture and the hosts' dmesg make it more exact."
        ),
        msg(
            "Only exceeded retries (status 12) and port events point at the fabric. A host is named if its "
            "port dropped, or if it is in every failed transfer with two or more others. A drop that the job "
            "lived through is a warning."
        ),
        msg("Exclude the host that is named, and mend its link."),
        "ibdoctor triage --log FILE  # of the next run",
    ),
    judge,
    supplied_by=None,
    needs=[needs.job_log],
    traits=Trait.OF_THE_JOB | Trait.DRAINS_HOST | Trait.BREAKS_TRANSFERS,
    explains=Trait.BAD_LINK | Trait.REMOVES_LINK | Trait.DOWN | Trait.BAD_ADAPTER | Trait.SICK_GPU,
)
