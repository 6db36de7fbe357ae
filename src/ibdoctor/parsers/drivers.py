"""ofed_info, and the line that `scan` writes for a host that has only the kernel's own driver.

MLNX_OFED_LINUX-5.8-1.0.1.1:
OFED-internal-24.10-1.1.4:
in-box driver: mlx5_core, kernel 5.14.0-427.el9.x86_64
"""

import re

from ibdoctor.parsers.lines import Lines
from ibdoctor.parsers.records import DriverRecord, Dump

SIGNATURE = (
    r"\s*(?:((?:MLNX_OFED_LINUX|MLNX_EN|OFED-internal|OFED)-\d[\w.-]*)(?: \(\S+\))?:\s*$|in-box driver: (.+))"
)


def parse(lines: Lines, dump: Dump) -> None:
    for line in lines.short():
        found = re.match(SIGNATURE, line)
        if found and not dump.drivers:
            dump.drivers.append(DriverRecord(None, lines.number, found[1] or f"in-box {found[2].strip()}"))
        elif found or (line.strip() and lines.starts_other(line, dump)):  # without -s, a package list follows
            lines.hold(line)
            break
