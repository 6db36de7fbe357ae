"""Config entries that fit nothing. A mistyped name would otherwise turn a check off in silence."""

from ibdoctor.fabric.model import Host, Node
from ibdoctor.rules.case import Case


def unmatched(case: Case) -> list[str]:
    config, nodes = case.config, case.fabric.nodes
    names = {
        "[[links]]": [name for entry in config.links for name in (entry.node, entry.peer)],
        "[tree] roots": list(config.tree.roots),
        "[[tree.switches]]": [entry.name for entry in config.tree.switches],
        "[[hosts]]": [entry.name for entry in config.hosts],
    }
    devices: list[Node | Host] = [*nodes, *case.fabric.hosts.values()] if case.fabric.has_topology else []
    missing = [
        (table, name)
        for table, own in names.items()
        for name in own
        if devices and not any(device.matches(name) for device in devices)
    ]
    psids = {node.psid for node in nodes if node.psid}
    missing += [("[[firmware]]", e.psid) for e in config.firmware if psids and e.psid and e.psid not in psids]
    return [f'{table} in the config names "{name}", which matches no device' for table, name in missing]
