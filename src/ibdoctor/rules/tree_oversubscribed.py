from collections import defaultdict

from ibdoctor.fabric.bandwidth import Load
from ibdoctor.fabric.cabling import design_of
from ibdoctor.fabric.tiers import Tree
from ibdoctor.rules.case import Case
from ibdoctor.rules.rule import Crowd, Fault, Judged, Rule, Skipped, toml
from ibdoctor.words import count, listing, ratio_text

# Absorbs rounding in data rates and in a ratio copied from a report.
_TOLERANCE = 1.004


def judge(case: Case) -> Judged | Skipped:
    notices = [
        _not_a_tree(cabling.tree.no_tree, cabling.tree)
        for cabling in case.cablings
        if cabling.tree.no_tree and cabling.tree.is_whole
    ]
    if case.is_whole and case.fabric.links and not case.cablings:
        notices.append(_not_a_tree("its adapters are cabled back to back", None))
    if reason := case.why_no_tree():
        return Skipped(reason, notices[:1])
    names = {
        tier: cabling.tree.tier_name(tier)
        for cabling in case.cablings
        for tier in range(1, cabling.tree.height)
    }
    alike: dict[tuple[int, int, float], list[Load]] = defaultdict(list)
    faults = notices[:1]
    for load in case.loads.values():
        stated = (design.oversubscription for design in design_of(load.switch, case.config.tree.switches))
        allowed = next(filter(None, stated), case.config.tree.oversubscription)
        if load.design_ratio > allowed * _TOLERANCE:
            alike[load.tier, load.design_uplinks, load.design_up].append(load)
        if load.ratio > max(allowed, load.design_ratio) * _TOLERANCE:
            faults.append(_worse_than_built(load, max(allowed, load.design_ratio)))
    faults += [
        _built_so(loads, names[tier], case.config.tree.oversubscription)
        for (tier, _, _), loads in alike.items()
    ]
    return Judged(faults, len(case.loads), len(case.loads))


def _not_a_tree(why: str, tree: Tree | None) -> Fault:
    return Fault(
        "info",
        "The fabric is not a fat tree, so the tree rules were skipped",
        [],
        why,
        "nothing, if that is the design",
        [tree.switches[0].where] if tree else [],
        ["If it is meant to be a tree, name its top switches in the config"] if tree else ["Nothing to do"],
        key="no tree",
        accept=toml("[tree]", roots=["spine*"]) if tree else None,
    )


def _worse_than_built(load: Load, allowed: float) -> Fault:
    return Fault(
        "warning",
        f"{load.switch} is {ratio_text(load.ratio)} oversubscribed",
        [load.switch],
        f"{load.down:,.0f} Gb/s down and {load.up:,.0f} up",
        f"{ratio_text(allowed)} or better, with {load.design_up:,.0f} Gb/s up",
        [load.switch.where],
        ["Bring its slow or missing uplinks back"],
        causes=load.uplinks,
        crowd=Crowd("slow", "switches are oversubscribed because of slow or missing uplinks"),
        weight=load.ratio,
    )


def _built_so(loads: list[Load], tier: str, allowed: float) -> Fault:
    first = loads[0]
    switches = [load.switch for load in loads]
    low, high = min(load.design_ratio for load in loads), max(load.design_ratio for load in loads)
    ratios = " to ".join(dict.fromkeys([ratio_text(low), ratio_text(high)]))
    subject = (
        f"{listing(switches)} {'is' if len(loads) == 1 else 'are'}"
        if len(loads) <= 2
        else f"{len(loads):,} {tier} switches are"
    )
    ceiling = round(high + 0.004, 2)
    return Fault(
        "warning",
        f"{subject} {ratios} oversubscribed",
        switches,
        f"up to {max(load.down for load in loads):,.0f} Gb/s down on "
        f"{count(first.design_uplinks, 'uplink')} of {first.design_up:,.0f} Gb/s in all",
        f"{ratio_text(allowed)} or better",
        [switch.where for switch in switches],
        [
            "If that is the design, accept it in the config",
            "If not, look for a spine that is switched off, add uplinks, or move hosts to emptier leaves",
        ],
        key=f"{first.tier} {first.design_uplinks}",
        accept=toml("[tree]", oversubscription=ceiling)
        if len(loads) > 1
        else toml("[[tree.switches]]", name=first.switch.title, oversubscription=ceiling),
        # A lone switch whose uplinks are all slow looks as if it were built so.
        causes=first.uplinks if len(loads) == 1 and _all_slower_than_hosts(first) else (),
        weight=high,
    )


def _all_slower_than_hosts(load: Load) -> bool:
    fastest = max(port.rate.gbps for port in load.switch.linked_ports() if port.rate)
    return load.down <= fastest * load.design_uplinks * _TOLERANCE


RULE = Rule(
    "tree-oversubscribed",
    "Topology",
    "A switch has less bandwidth up than down",
    "The fabric is not non-blocking there. Switches built alike share one finding; one that is worse than "
    "it was built gets its own, as a symptom of the slow or missing uplink. A fabric that is no tree gets "
    "one `info` finding.",
    "Any topology.",
    "Data rates, at every tier, against `tree.oversubscription` (1) or `[[tree.switches]]`. Above the "
    "leaves, only what the switches below can send counts. Hosts on spines and small side switches are left "
    "out.",
    "Add uplinks, move hosts, or accept the design.",
    judge,
    "ibdoctor scan --quick",
)
