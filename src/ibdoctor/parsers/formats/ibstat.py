"""ibstat.

CA 'mlx5_0'
    Firmware version: 20.31.1014
    Port 1:
        State: Active
"""

import re
from collections.abc import Iterator

from ibdoctor.domain.message import msg
from ibdoctor.domain.rates import parse_phys, parse_state
from ibdoctor.parsers import values
from ibdoctor.parsers.blocks import Block, read_devices
from ibdoctor.parsers.format import Format
from ibdoctor.parsers.lines import Lines
from ibdoctor.parsers.records import (
    Address,
    HostPortRecord,
    NodeRecord,
    Record,
)

_SIGNATURE = r"\s*(?:CA|Switch|Router):? '([^']*)'\s*$"


def parse(lines: Lines) -> Iterator[Record]:
    for device, ports in read_devices(lines, re.compile(_SIGNATURE), re.compile(r"\s*Port (\d{1,3}):\s*$")):
        node = NodeRecord(
            Address(node_guid=values.guid(device.get("Node GUID")), device=device.name),
            device.line_of("Firmware version"),
            values.device_id(device.get("CA type")),
            values.guid(device.get("System image GUID")),
            values.integer(device.get("Number of ports")),
            values.given(device.get("Firmware version")),
        )
        whole = [port for port in ports if len(port.get("Port GUID")) == len("0x") + 16]
        if len(whole) < max(len(ports), node.port_count or 0) or not device.fields | dict.fromkeys(ports):
            lines.damaged(msg("is cut off in the ports of {device}", device=device.name))
        yield from (_port(port, node) for port in whole)


def _port(port: Block, node: NodeRecord) -> HostPortRecord:
    guid, lid = values.guid(port.get("Port GUID")), values.lid(port.get("Base lid"))
    return HostPortRecord(
        node._replace(at=node.at._replace(number=int(port.name), port_guid=guid, lid=lid)),
        port.line_of("State"),
        parse_state(port.get("State")),
        parse_phys(port.get("Physical state")),
        gbps=values.number(port.get("Rate")),
        ethernet=port.get("Link layer") == "Ethernet",
    )


FORMAT = Format("ibstat", _SIGNATURE, parse)
