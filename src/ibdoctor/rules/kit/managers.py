"""Who manages each subnet."""

from collections import defaultdict

from ibdoctor.domain.message import Message, msg
from ibdoctor.domain.names import guid_text
from ibdoctor.model.snapshot import Snapshot, SubnetManager


def by_subnet(fabric: Snapshot) -> list[list[SubnetManager]]:
    groups = defaultdict(list)
    for sm in fabric.sms:
        groups[sm.subnet if fabric.subnet_count > 1 else None].append(sm)
    return list(groups.values())


def with_priority(sm: SubnetManager) -> Message:
    return msg(
        "{name} (priority {priority})", name=sm.node or guid_text(sm.port_guid), priority=str(sm.priority)
    )
