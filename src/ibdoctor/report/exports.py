"""The fabric as found, in the formats of other tools."""

import re
from collections import Counter
from collections.abc import Iterable

from ibdoctor.errors import IbdoctorError
from ibdoctor.fabric.model import Node, Port
from ibdoctor.fabric.naming import has_factory_name
from ibdoctor.fabric.tiers import Tree
from ibdoctor.rules.case import Case
from ibdoctor.words import count, fold_hosts, guid_text, is_plain_host_name, natural, printable


def plan_rows(case: Case) -> list[list[object]]:
    def end(port: Port) -> list[object]:
        guid = port.node.any_guid
        return [port.node.name, port.number, port.label, guid and guid_text(guid)]

    cables = [port for port in case.fabric.links if not port.on_backplane]
    cables.sort(key=lambda port: (natural(port.node.title), port.number))
    header: list[object] = [
        f"{side}{part}" for side in ("From", "To") for part in ("", " port", " label", " GUID")
    ]
    return [header, *([cell for own in port.ends() for cell in end(own)] for port in cables)]


def graphml(case: Case) -> str:
    import networkx

    tiers = {
        switch: tier for c in case.cablings if not c.tree.no_tree for switch, tier in c.tree.tier.items()
    }

    def key(node: Node) -> str:
        return guid_text(node.any_guid) if node.any_guid else node.title

    def known(**facts: object) -> dict[str, object]:
        return {name: printable(v) if isinstance(v, str) else v for name, v in facts.items() if v is not None}

    found = case.fabric.graph()
    graph: networkx.MultiGraph[str] = networkx.MultiGraph()
    for node in found:
        facts = known(
            name=node.name,
            kind=node.kind.value if node.kind else None,
            tier=tiers.get(node),
            lid=node.lid,
            model=node.model.name if node.model else None,
            firmware=node.firmware,
            host=node.host.name if node.host else None,
        )
        graph.add_nodes_from([(key(node), facts)])
    for number, (_, _, data) in enumerate(found.edges(data=True)):
        port = data["port"]
        one, other = port.ends()
        facts = known(
            a=key(one.node),
            a_port=one.number,
            b_port=other.number,
            rate=port.rate and str(port.rate),
            gbps=port.rate and port.rate.gbps,
            backplane=port.on_backplane,
        )
        graph.add_edge(key(one.node), key(other.node), number, **facts)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + "\n".join(networkx.generate_graphml(graph)) + "\n"


def switch_names(case: Case) -> dict[Node, str]:
    """Names by tier for the switches whose own say nothing, numbered in GUID order."""
    uses = Counter(node.name for node in case.fabric.switches)
    taken = {node.name.casefold() for node in case.fabric.nodes}
    last: Counter[str] = Counter()
    names: dict[Node, str] = {}
    for tree in (cabling.tree for cabling in case.cablings):
        for switch in tree.switches:
            if has_factory_name(switch) or uses[switch.name] > 1:
                in_tree = not tree.no_tree and switch not in tree.side and tree.height > 1
                role = tree.tier_name(tree.tier[switch]) if in_tree else "switch"
                role = role.replace(" ", "") + "-" * role[-1].isdigit()
                while switch not in names or names[switch] in taken:
                    last[role] += 1
                    names[switch] = f"{role}{last[role]:02}"
    return names


def name_map(case: Case, given: dict[int, str]) -> str:
    names = {node.any_guid: name for node, name in switch_names(case).items() if node.any_guid}
    entries = sorted((given | names).items(), key=lambda entry: natural(entry[1]))
    lines = [f'{guid_text(guid)} "{printable(name)}"' for guid, name in entries]
    return "\n".join(["# Names for switches that have no distinct one of their own.", *lines]) + "\n"


def slurm(case: Case) -> str:
    new_names = switch_names(case)
    names: dict[Node, str] = {}
    taken: set[str] = set()
    for switch in case.fabric.switches:
        name = re.sub(r"[^A-Za-z0-9_.-]+", "_", new_names.get(switch, switch.name)).strip("_.-")[:48]
        names[switch] = name if name and name not in taken else f"{name}_{switch.order}"
        taken.add(names[switch])
    lines = [line for cabling in case.cablings for line in _slurm_tree(cabling.tree, names)]
    if not lines:
        raise IbdoctorError('no adapter on a switch is named after its host, as in "node001 mlx5_0"')
    nameless = sum(not (node.host and is_plain_host_name(node.host.name)) for node in case.fabric.adapters)
    left_out = [f"# Left out: {count(nameless, 'adapter')} with no host name."] if nameless else []
    return "\n".join(["# topology.conf, for TopologyPlugin=topology/tree", *left_out, *lines]) + "\n"


def _slurm_tree(tree: Tree, names: dict[Node, str]) -> list[str]:
    """A Slurm switch has nodes or switches, never both and never neither."""

    def line(name: str, key: str, members: Iterable[str]) -> str:
        return f"SwitchName={name} {key}={fold_hosts(sorted(set(members)))}"

    lines = []
    written: list[Node] = []
    for switch in sorted(tree.switches, key=lambda s: (tree.tier[s], natural(names[s]))):
        peers = [port.peer.node for port in switch.linked_ports() if port.peer]
        hosts = [p.host.name.partition(".")[0] for p in peers if p.host and is_plain_host_name(p.host.name)]
        below = [names[p] for p in tree.near[switch] if tree.tier[p] < tree.tier[switch] and p in written]
        if below and not tree.no_tree:
            lines += [line(f"{names[switch]}-hosts", "Nodes", hosts)] if hosts else []
            lines.append(line(names[switch], "Switches", below + [f"{names[switch]}-hosts"] * bool(hosts)))
        elif hosts:
            lines.append(line(names[switch], "Nodes", hosts))
        else:
            continue
        written.append(switch)
    # Slurm starts a job only on nodes that have a switch above them all.
    tops = [s for s in written if tree.no_tree or not any(tree.tier[p] > tree.tier[s] for p in tree.near[s])]
    if len(tops) > 1 and (tree.no_tree or any(tree.tier[s] < tree.height for s in tops)):
        lines.append(line(f"above-{names[tops[0]]}", "Switches", (names[switch] for switch in tops)))
    return lines
