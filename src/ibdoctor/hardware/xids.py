"""The common XID codes of NVIDIA's GPU driver."""

from typing import NamedTuple


class Xid(NamedTuple):
    meaning: str
    blames: str  # "hardware", "application", or "either"


XIDS = {
    13: Xid("graphics engine exception", "application"),
    31: Xid("GPU memory page fault", "application"),
    32: Xid("corrupted push buffer stream, often the PCIe link", "either"),
    38: Xid("driver firmware error", "either"),
    43: Xid("the GPU stopped processing a faulty job", "application"),
    45: Xid("clean-up after an earlier error or a killed job", "application"),
    48: Xid("double-bit ECC error", "hardware"),
    61: Xid("internal micro-controller warning", "either"),
    62: Xid("internal micro-controller halt", "hardware"),
    63: Xid("a memory page was retired or a row remapped", "either"),
    64: Xid("page retirement or row remapping failed", "hardware"),
    68: Xid("video decoder exception", "application"),
    69: Xid("graphics engine class error", "either"),
    74: Xid("NVLink error", "hardware"),
    79: Xid("the GPU has fallen off the bus", "hardware"),
    92: Xid("high single-bit ECC error rate", "either"),
    94: Xid("contained ECC error", "either"),
    95: Xid("uncontained ECC error", "hardware"),
    109: Xid("context switch time-out", "either"),
    119: Xid("GSP RPC time-out", "hardware"),
    120: Xid("GSP error", "hardware"),
    140: Xid("unrecovered ECC error", "hardware"),
}
UNKNOWN_XID = Xid("not in ibdoctor's table", "either")
