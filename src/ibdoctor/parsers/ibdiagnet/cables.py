"""ibdiagnet2.cables.

Port=1 Lid=0x0018 GUID=0x0002c90300000010 Port Name=leaf1/U1/P1/1/1
SN: MT2100X00001
Temperature: 58C
"""

import re

from ibdoctor.parsers import modules, values
from ibdoctor.parsers.blocks import read_devices
from ibdoctor.parsers.lines import Lines
from ibdoctor.parsers.records import Address, CableRecord, Dump

SIGNATURE = r"Port=(\d{1,3} Lid=\S+ GUID=\S+) Port Name="


def parse(lines: Lines, dump: Dump) -> None:
    dump.from_ibdiagnet = True
    for block, _ in read_devices(lines, dump, re.compile(SIGNATURE)):
        number, _, guid = re.split(r" Lid=| GUID=", block.name, maxsplit=2)
        cable = CableRecord(
            Address(int(number), port_guid=values.guid(guid)),
            block.line,
            values.given(block.get("Vendor")),
            values.given(block.get("PN")),
            values.given(block.get("SN")),
            modules.length(block.get("Length")),
            modules.is_copper(block.get("Type")),
            modules.temperature(block.get("Temperature"), block.get("AlarmTemperatureHighThresh")),
        )
        # The latched alarm bytes are left alone: nothing says which bit is what, or how old.
        for key, (text, _line) in block.fields.items():
            if lane := re.fullmatch(r"([RT]X)(\d) Power", key):
                limits = block.get(f"{lane[1]}PowerLowThresh"), block.get(f"{lane[1]}PowerHighThresh")
                cable.power += modules.power(lane[1], lane[2], text, *limits)
        dump.cables.append(cable)
