"""The fabric in a few figures."""

from collections import Counter, defaultdict

from ibdoctor.analysis.case import Case
from ibdoctor.analysis.tree.bandwidth import pod_load
from ibdoctor.diagnose.diagnosis import Diagnosis
from ibdoctor.domain.message import Message, msg
from ibdoctor.domain.names import guid_text
from ibdoctor.model.snapshot import Snapshot
from ibdoctor.parsers.records import Role
from ibdoctor.result import Gpus, Manager, Summary, Tier
from ibdoctor.rules.kit.rule import Trait
from ibdoctor.view.report import Bandwidth


def fabric_name(fabric: Snapshot) -> Message:
    if master := next((sm.node for sm in fabric.sms if sm.role is Role.MASTER and sm.node), None):
        return msg("Fabric managed by {host}", host=master.host or master)
    if fabric.origin:
        return msg("Fabric seen from {host}", host=fabric.origin.host or fabric.origin)
    return (
        msg("Fabric of {switch}", switch=fabric.switches[0]) if fabric.switches else msg("InfiniBand fabric")
    )


def summarise(diagnosis: Diagnosis) -> Summary:
    fabric = diagnosis.case.fabric
    managers = (
        Manager(guid_text(sm.port_guid), sm.node.title if sm.node else None, sm.role.value, sm.priority)
        for sm in fabric.sms
    )
    # Without LIDs or names, iblinkinfo's rows cannot be paired, but each link still has two of them.
    unpaired = sum(port.hint is not None for port in fabric.cables[len(fabric.links) :]) // 2
    sizes = len(fabric.switches), len(fabric.adapters), len(fabric.links) + unpaired
    return Summary(*sizes, _tiers(diagnosis.case), None, tuple(managers), _gpus(diagnosis))


def _tiers(case: Case) -> tuple[Tier, ...]:
    trees = [cabling.tree for cabling in case.cablings if cabling.tree.is_whole and not cabling.tree.no_tree]
    if not trees:
        return ()
    sizes = Counter(tier for tree in trees for tier in tree.tier.values())
    ratios = defaultdict(list)
    for load in case.loads.values():
        ratios[load.tier].append(round(load.ratio, 2))
    tallest = max(trees, key=lambda tree: tree.height)
    return tuple(Tier(t, tallest.tier_name(t), sizes[t], max(ratios[t], default=None)) for t in sorted(sizes))


def loads(case: Case) -> list[Bandwidth]:
    return [
        Bandwidth(own.switch.title, own.tier, own.down, own.up, own.design_up) for own in case.loads.values()
    ]


def worst_case(case: Case) -> Bandwidth | None:
    """The leaf or pod whose hosts get the smallest share of their bandwidth."""
    places = [load for load in loads(case) if load.tier == 1] + [
        Bandwidth(msg("the pod of {switch}", switch=pod.members[0]), 2, *figures)
        for cabling in case.cablings
        for pod in cabling.pods
        if (figures := pod_load(pod, cabling.tree, case.loads))
    ]
    if not (places := [place for place in places if place.down]):
        return None
    name, tier, down, *ups = min(places, key=lambda own: (own.up / own.down, own.up / own.design_up))
    return Bandwidth(name, tier, round(down, 1), *(round(min(down, up), 1) for up in ups))


def _gpus(diagnosis: Diagnosis) -> Gpus | None:
    gpus = [samples for host in diagnosis.case.fabric.hosts.values() for samples in host.gpus.values()]
    use = [[record.value for record, _ in samples if record.metric == "GPU_UTIL"] for samples in gpus]
    sick = [
        own.fault.ends[0]
        for own in diagnosis.everything()
        if own.has(Trait.SICK_GPU) and own.is_alarm and not own.is_group
    ]
    return (
        Gpus(len(gpus), sum(bool(own and own[-1]) for own in use), len(sick), len(set(sick)))
        if gpus
        else None
    )
