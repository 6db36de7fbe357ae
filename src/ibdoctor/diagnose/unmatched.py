"""Config entries that fit nothing. A mistyped name would otherwise turn a check off in silence."""

from collections.abc import Sequence

from ibdoctor.config import Config
from ibdoctor.domain.message import Message, msg
from ibdoctor.model.devices import Host, Node
from ibdoctor.model.snapshot import Snapshot


def unmatched(config: Config, fabrics: Sequence[Snapshot]) -> list[Message]:
    names = {
        "[[links]]": [name for entry in config.links for name in (entry.node, entry.peer)],
        "[tree] roots": list(config.tree.roots),
        "[[tree.switches]]": [entry.name for entry in config.tree.switches],
        "[[hosts]]": [entry.name for entry in config.hosts],
    }
    devices: list[Node | Host] = []
    for fabric in fabrics:
        devices += [*fabric.nodes, *fabric.hosts.values()] if fabric.has_topology else []
    missing = [
        (table, name)
        for table, own in names.items()
        for name in own
        if devices and not any(device.matches(name) for device in devices)
    ]
    psids = {node.psid for fabric in fabrics for node in fabric.nodes if node.psid}
    missing += [("[[firmware]]", e.psid) for e in config.firmware if psids and e.psid and e.psid not in psids]
    return [
        msg('{table} in the config names "{name}", which matches no device', table=table, name=name)
        for table, name in missing
    ]
