"""mlxlink and mstlink, as text or JSON. The output does not say which port it is; the command line does.

Physical Counters and BER Info
------------------------------
Effective Physical BER          : 15E-255
"""

import re
from typing import Any

from ibdoctor.hardware.rates import Phys, State, parse_phys, parse_rate
from ibdoctor.parsers import modules, values
from ibdoctor.parsers.blocks import Block
from ibdoctor.parsers.lines import Lines
from ibdoctor.parsers.records import Address, BerRecord, CableRecord, Dump, HostPortRecord, NodeRecord

_DEVICE = r"=+ (mlx\d_\w+)\b.*=\s*$"
SIGNATURE = rf"\s*(?:Operational Info|Physical Counters and BER Info|Module Info)\s*$|{_DEVICE}"

_TITLE = re.compile(r"\s*(?:[A-Z][\w ]{0,40} (?:Info|Information)|Errors|-E- .*)\s*$")
# To db_csv's codes. The first match wins.
_FEC = {r"544.*PLR": 13, r"27[12].*PLR": 14, r"544": 4, r"271": 3, r"528": 2, r"No FEC": 0}
# Status opcodes that blame the module, and those for a poor signal or BER.
_POOR_SIGNAL = {15, 17, 42, 48, 49, 52, 70}
_MODULE_FAULTS = {1026, 1027, 1028, 1029, 1030, 1031, 1032, 1035, 1040, 1042, 1047, 1048, *range(1050, 1054)}


def parse(lines: Lines, dump: Dump) -> None:
    blocks = [Block("", lines.number)]
    for line in lines.short():
        if device := re.match(_DEVICE, line):
            blocks.append(Block(device[1], lines.number))
        elif _TITLE.match(line):
            if "Operational" in line and blocks[-1].get("State"):
                blocks.append(Block("", lines.number))
        elif not blocks[-1].take(line, lines, dump) and lines.ends_dump(line, dump):
            break
    for block in blocks:
        if block.fields:
            _read(block, dump)


def read_json(document: dict[str, Any], line: int, dump: Dump) -> None:
    block, output = Block("", line), document["result"]["output"]
    for section in output.values() if isinstance(output, dict) else ():
        for key, value in section.items():
            block.fields[key] = (",".join(value["values"]) if isinstance(value, dict) else str(value), line)
    if block.fields:
        _read(block, dump)


def _read(block: Block, dump: Dump) -> None:
    speed = block.get("Speed")
    if "ETH" in block.get("Physical state") or re.match(r"\d+G", speed):
        return  # Ethernet has limits of its own
    if block.get("State") == "Active" and "Width" not in block.fields:
        dump.damaged(f"is cut off in the block on line {block.line}")
    at = Address(device=block.name or None)
    rate = parse_rate(block.get("Width") + speed.removeprefix("IB-"))
    fec = next((code for pattern, code in _FEC.items() if re.search(pattern, block.get("FEC"))), None)
    if state := block.get("State"):
        up = {"Active": State.ACTIVE, "Physical LinkUp": State.INIT}.get(state)
        phys = Phys.LINK_UP if up else parse_phys(state)
        dump.host_ports.append(
            HostPortRecord(NodeRecord(at, block.line), block.line, up or State.DOWN, phys, rate)
        )
    keys = "Raw Physical BER", "Effective Physical BER", "Symbol BER"
    raw, effective, symbol = (values.ber(block.get(key)) for key in keys)
    if (raw, effective, symbol) != (None, None, None) and (rate or not state):
        dump.ber.append(BerRecord(at, block.line_of(keys[1]), raw, effective, symbol, rate, fec))
    is_blamed = values.integer(block.get("Status Opcode")) in _MODULE_FAULTS | _POOR_SIGNAL
    if values.given(block.get("Vendor Part Number")) or is_blamed:
        dump.cables.append(_cable(block, at))
        if is_blamed:
            dump.cables[-1].diagnosis = block.get("Recommendation").rstrip(".") or block.get("Status Opcode")


def _cable(block: Block, at: Address) -> CableRecord:
    def ranged(key: str) -> tuple[list[str], str | None, str | None]:
        """'3.5,3.2 [-9.9..6.9]'"""
        readings, _, limits = block.get(key).partition("[")
        low, _, high = limits.partition("..")
        return readings.split(","), low, high

    degrees, _, hottest = ranged("Temperature [C]")
    cable = CableRecord(
        at,
        block.line_of("Vendor Part Number"),
        values.given(block.get("Vendor Name")),
        values.given(block.get("Vendor Part Number")),
        values.given(block.get("Vendor Serial Number")),
        modules.length(block.get("Transfer Distance [m]")),
        modules.is_copper(block.get("Cable Type") + block.get("Cable Technology")),
        modules.temperature(degrees[0], hottest),
    )
    for side in ("Rx", "Tx"):
        lanes, low, high = ranged(f"{side} Power Current [dBm]")
        for lane, text in enumerate(lanes, 1):
            cable.power += modules.power(side, str(lane), text, low, high)
    cable.alarms = [key for key in ("Module FW Fault", "Tx Fault [per lane]") if "1" in block.get(key)]
    return cable
