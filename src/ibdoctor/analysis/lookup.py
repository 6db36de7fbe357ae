"""Finds a device by whatever an operator would type."""

import difflib
import re
from collections.abc import Sequence

from ibdoctor.domain.names import host_key
from ibdoctor.domain.phrases import listing
from ibdoctor.errors import IbdoctorError
from ibdoctor.model.devices import Host, Node, Port
from ibdoctor.model.snapshot import Snapshot


def find(name: str, fabrics: Sequence[Snapshot]) -> tuple[list[Host], list[Node]]:
    key = host_key(name.strip()) if " " not in name.strip() else " "
    hosts = [fabric.hosts[key] for fabric in fabrics if key in fabric.hosts]
    nodes = [node for host in hosts for node in host.nodes] or [n for f in fabrics for n in _nodes(name, f)]
    if not nodes and not hosts:
        known = sorted(
            {
                *(own.title for f in fabrics for own in f.switches),
                *(own.name for f in fabrics for own in f.hosts.values()),
            }
        )
        close = [other for other in known if name.casefold() in other.casefold()]
        close = close or difflib.get_close_matches(name, known)
        hint = (
            f"; did you mean {listing(close)}?"
            if close
            else ". A host whose links are all down is not on the fabric"
        )
        raise IbdoctorError(f'no host, switch, GUID or LID "{name}" is in this input{hint}')
    return list(dict.fromkeys([*hosts, *(node.host for node in nodes if node.host)])), nodes


def _nodes(name: str, fabric: Snapshot) -> list[Node]:
    """By name first: a host may be called 42."""
    folded = name.strip().casefold()
    named = [
        n for n in fabric.nodes if folded in (n.name.casefold(), n.title.casefold(), n.description.casefold())
    ]
    guid = re.fullmatch(r"(?:0x|[sh]-)([0-9a-f]{1,16})|([0-9a-f]{16})", folded.replace(":", ""))
    by_guid = fabric.by_guid.get(int(guid[1] or guid[2], 16)) if guid else None
    lid = re.fullmatch(r"(?:lid[ :=-]?)?(?:([0-9]{1,5})|0x([0-9a-f]{1,4}))", folded)
    owners = fabric.by_lid.get(int(lid[1]) if lid[1] else int(lid[2], 16), ()) if lid else ()
    return (
        named
        or ([by_guid] if by_guid else [])
        or [owner.node if isinstance(owner, Port) else owner for owner in owners]
        or [node for node in fabric.nodes if node.matches(name)]
    )
