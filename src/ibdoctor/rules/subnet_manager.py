"""Who manages each subnet."""

from collections import defaultdict

from ibdoctor.fabric.fabric import SubnetManager
from ibdoctor.fabric.model import Port, Where
from ibdoctor.rules.case import Case
from ibdoctor.rules.link_state import stated_links, waiting_state
from ibdoctor.rules.rule import Fault, Judged, Rule, Skipped, toml
from ibdoctor.words import count, guid_text, listing

_NO_LIST = "no list of subnet managers: run saquery SMIR"


def _name(sm: SubnetManager) -> str:
    return f"{sm.node or guid_text(sm.port_guid)} (priority {sm.priority})"


def _by_subnet(case: Case) -> list[list[SubnetManager]]:
    groups = defaultdict(list)
    for sm in case.fabric.sms:
        groups[sm.subnet if case.fabric.subnet_count > 1 else None].append(sm)
    return list(groups.values())


def judge_missing(case: Case) -> Judged | Skipped:
    fabric = case.fabric
    masters = [sm for sm in fabric.sms if sm.state == "master"]
    subnets: dict[int | None, list[Port]] = defaultdict(list)
    for port in stated_links(case):
        if not port.peer_silent:
            subnets[port.subnet].append(port)
    if fabric.has_topology:
        subnets.pop(None, None)  # a host's other cards, on subnets that nobody looked at
    faults = []
    for subnet, links in subnets.items():
        managed = any(sm.subnet in (subnet, None) or subnet is None for sm in masters)
        if not managed and all(map(waiting_state, links)):
            observed = f"every link is waiting to be configured ({count(len(links), 'link')})"
            faults.append(_missing(observed, [port.where for port in links], links))
    if not faults and not masters and (fabric.sm_silent or (fabric.lists_every_sm and fabric.sms)):
        observed = (
            "no master answers. Links that were Active stay so, but nothing that changes will be configured"
        )
        links = [port for ports in subnets.values() for port in ports]
        faults.append(_missing(observed, [fabric.sm_silent or fabric.sms[0].where], links))
    total = max(1, fabric.subnet_count)
    if not faults and not masters:
        return Skipped("nothing asked the master subnet manager, and Active ports outlive it: run sminfo")
    return Judged(faults, min(total, len(faults) + len({sm.subnet for sm in masters})), total)


def _missing(observed: str, evidence: list[Where], links: list[Port]) -> Fault:
    return Fault(
        "critical",
        "No subnet manager is running",
        [],
        observed,
        "one master subnet manager",
        evidence,
        [
            "Start the subnet manager where it should run (systemctl start opensm, UFM, or `ib sm` on a "
            "managed switch)",
            "Read its log to see why it stopped",
        ],
        key="subnet",
        explains=links,
    )


def judge_masters(case: Case) -> Judged | Skipped:
    fabric = case.fabric
    faults = []
    for sms in _by_subnet(case):
        masters = [sm for sm in sms if sm.state == "master"]
        if len(masters) > 1:
            one_subnet = all(sm.subnet is not None for sm in masters) or fabric.lists_every_sm
            faults.append(
                Fault(
                    "critical" if one_subnet else "warning",
                    f"{len(masters)} subnet managers are master at once"
                    + ("" if one_subnet else ", if they share a subnet"),
                    [sm.node for sm in masters if sm.node],
                    listing(map(_name, masters)),
                    "one master",
                    [sm.where for sm in masters],
                    [
                        "Stop all but the intended one",
                        "Give them the same sm_key and different priorities, so that they see each other",
                    ],
                    key="subnet",
                )
            )
    if not faults and not (fabric.lists_every_sm and fabric.sms):
        return Skipped(_NO_LIST)
    return Judged(faults, len(fabric.sms), len(fabric.sms))


def judge_standby(case: Case) -> Judged | Skipped:
    if not (case.fabric.lists_every_sm and case.fabric.sms):
        return Skipped(_NO_LIST)
    required = case.config.sm.require_standby
    faults = [
        Fault(
            "warning" if required else "info",
            "There is no standby subnet manager",
            [sms[0].node] if sms[0].node else [],
            f"only {_name(sms[0])}",
            "a standby on another machine",
            [sms[0].where],
            ["Run a second subnet manager elsewhere, with a lower priority and the same configuration"],
            key="subnet",
            accept=toml("[sm]", require_standby=False) if required else None,
        )
        for sms in _by_subnet(case)
        if [sm.state for sm in sms if sm.state != "inactive"] == ["master"]
    ]
    return Judged(faults, len(case.fabric.sms), len(case.fabric.sms))


MISSING = Rule(
    "sm-missing",
    "Subnet manager",
    "No subnet manager is running",
    "Without one, new links stay in Init. One that died leaves every port Active, so only asking it shows "
    "that.",
    "sminfo, saquery SMIR, ibdiagnet, or every link being in Init.",
    "Critical. Links in Init are its symptoms. A virtual function that is Down says nothing about it.",
    "Start the subnet manager, and read its log.",
    judge_missing,
    "sminfo",
)
MASTERS = Rule(
    "sm-multiple-masters",
    "Subnet manager",
    "Two subnet managers are master at once",
    "They overwrite each other's LIDs and routes.",
    "saquery SMIR, ibdiagnet2.db_csv, or several sminfo answers.",
    "More than one master in one subnet.",
    "Stop all but one, and give them the same sm_key.",
    judge_masters,
    "saquery SMIR",
)
STANDBY = Rule(
    "sm-no-standby",
    "Subnet manager",
    "Nothing would take over from the subnet manager",
    "If the only subnet manager stops, the fabric can no longer react to any change.",
    "saquery SMIR or ibdiagnet.",
    "`info`; a warning with `sm.require_standby = true`.",
    "Run a second subnet manager with a lower priority.",
    judge_standby,
    "saquery SMIR",
)
