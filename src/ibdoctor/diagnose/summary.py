"""The fabric in a few figures."""

from collections import Counter, defaultdict

from ibdoctor.fabric.bandwidth import pod_load
from ibdoctor.result import Bottleneck, Gpus, Manager, Summary, Tier
from ibdoctor.rules.case import Case
from ibdoctor.rules.rule import Fault
from ibdoctor.words import guid_text


def summarise(case: Case, faults: list[Fault]) -> Summary:
    fabric = case.fabric
    managers = [
        Manager(guid_text(sm.port_guid), sm.node.title if sm.node else None, sm.state, sm.priority)
        for sm in fabric.sms
    ]
    # Without LIDs or names, iblinkinfo's rows cannot be paired, but each link still has two of them.
    unpaired = sum(not port.peer and port.hint is not None and port.is_up for port in fabric.cables) // 2
    return Summary(
        len(fabric.switches),
        len(fabric.adapters),
        len(fabric.links) + unpaired,
        _tiers(case),
        _worst_case(case),
        tuple(managers),
        _gpus(case, faults),
    )


def _tiers(case: Case) -> tuple[Tier, ...]:
    trees = [cabling.tree for cabling in case.cablings if cabling.tree.is_whole and not cabling.tree.no_tree]
    sizes = Counter(tier for tree in trees for tier in tree.tier.values())
    ratios = defaultdict(list)
    for load in case.loads.values():
        ratios[load.tier].append(round(load.ratio, 2))
    tallest = max(trees, key=lambda tree: tree.height, default=None)
    return tuple(
        Tier(t, tallest.tier_name(t), sizes[t], max(ratios[t], default=None))
        for t in sorted(sizes)
        if tallest
    )


def _worst_case(case: Case) -> Bottleneck | None:
    places = [
        (load.switch.title, load.down, load.up, load.design_up)
        for load in case.loads.values()
        if load.tier == 1
    ]
    for pod in (pod for cabling in case.cablings for pod in cabling.pods):
        if figures := pod_load(pod, case.loads):
            places.append((f"the pod of {pod.members[0].title}", *figures))
    worst = min((p for p in places if p[1]), key=lambda p: (p[2] / p[1], p[2] / p[3]), default=None)
    return (
        Bottleneck(worst[0], round(worst[1], 1), round(min(worst[1:3]), 1), round(min(worst[1], worst[3]), 1))
        if worst
        else None
    )


def _gpus(case: Case, faults: list[Fault]) -> Gpus | None:
    gpus = [samples for host in case.fabric.hosts.values() for samples in host.gpus.values()]
    if not gpus:
        return None
    use = [[record.value for record, _ in samples if record.metric == "GPU_UTIL"] for samples in gpus]
    sick = [fault for fault in faults if fault.rule == "gpu-fault" and fault.severity != "info"]
    return Gpus(
        len(gpus),
        sum(bool(own and own[-1]) for own in use),
        len(sick),
        len({fault.ends[0] for fault in sick}),
    )
