"""lspci -vv, for adapters and GPUs.

0000:81:00.0 Infiniband controller: Mellanox Technologies MT27800 Family [ConnectX-5]
        LnkCap: Port #0, Speed 8GT/s, Width x16, ASPM not supported
        LnkSta: Speed 8GT/s (ok), Width x8 (downgraded)
"""

import re

from ibdoctor.parsers.lines import Lines
from ibdoctor.parsers.records import Address, Dump, PcieRecord

SIGNATURE = r"((?:[0-9a-f]{4,8}:)?[0-9a-f]{2}:[0-9a-f]{2})\.[0-7] ([A-Za-z0-9][^:]{2,60}): (.*)"

_LINK = re.compile(r"\s*Lnk(Cap|Sta):.*?Speed (?:(\d{1,3}(?:\.\d)?) ?GT/s|unknown).*?Width x(\d{1,2})")


def parse(lines: Lines, dump: Dump) -> None:
    # A card's functions share one link, so the first stands for all.
    cards: dict[str, PcieRecord] = {}
    card = None
    for line in lines.short():
        if device := re.match(SIGNATURE, line):
            slot, kind, model = device.groups()
            is_gpu = bool(re.match(r"3D|VGA", kind)) and "NVIDIA" in model
            wanted = (
                is_gpu
                or kind.startswith("Infiniband")
                or (kind.startswith("Ethernet") and "Mellanox" in model)
            )
            card = None
            if wanted and slot not in cards and "Virtual Function" not in model:
                card = cards[slot] = PcieRecord(
                    Address(), lines.number, slot.removeprefix("0000:"), is_gpu, product=model
                )
        elif card and (link := _LINK.match(line)):
            speed = float(link[2]) if link[2] else None
            if link[1] == "Cap":
                card.max_speed, card.max_lanes = speed, int(link[3])
            else:
                card.speed, card.lanes, card.line = speed, int(link[3]), lines.number
        elif card and "Product Name:" in line:
            card.product = line.partition(":")[2].strip()
        elif line.strip() and lines.starts_other(line, dump):  # lspci has too many kinds of line to list
            lines.hold(line)
            break
    dump.pcie = [card for card in cards.values() if card.lanes is not None]
