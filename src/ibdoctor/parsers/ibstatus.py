"""ibstatus.

Infiniband device 'mlx5_0' port 1 status:
    state:           4: ACTIVE
    rate:            200 Gb/sec (4X HDR)
"""

import re

from ibdoctor.hardware.rates import parse_phys, parse_state
from ibdoctor.parsers import values
from ibdoctor.parsers.blocks import read_devices
from ibdoctor.parsers.lines import Lines
from ibdoctor.parsers.records import Address, Dump, HostPortRecord, NodeRecord

SIGNATURE = r"\s*Infiniband device '([^']*' port \d{1,3}) status:"


def parse(lines: Lines, dump: Dump) -> None:
    for port, _ in read_devices(lines, dump, re.compile(SIGNATURE)):
        device, _, number = port.name.partition("' port ")
        if not port.get("rate").endswith((")", "unknown")):
            dump.damaged(f"is cut off in the status of {device}")
            continue
        guid, lid = values.guid(port.get("default gid")), values.lid(port.get("base lid"))
        record = HostPortRecord(
            NodeRecord(Address(int(number), port_guid=guid, lid=lid, device=device), port.line),
            port.line,
            parse_state(port.get("state").partition(":")[2]),
            parse_phys(port.get("phys state").partition(":")[2]),
            values.sysfs_rate(port.get("rate")),
            ethernet=port.get("link_layer") == "Ethernet",
        )
        dump.host_ports.append(record)
