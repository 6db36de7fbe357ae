"""The common XID codes of NVIDIA's GPU driver."""

from enum import Enum, auto
from typing import NamedTuple

from ibdoctor.domain.message import Message, msg


class Blame(Enum):
    HARDWARE = auto()
    APPLICATION = auto()
    EITHER = auto()


class Xid(NamedTuple):
    meaning: Message
    blames: Blame


XIDS = {
    13: Xid(msg("graphics engine exception"), Blame.APPLICATION),
    31: Xid(msg("GPU memory page fault"), Blame.APPLICATION),
    32: Xid(msg("corrupted push buffer stream, often the PCIe link"), Blame.EITHER),
    38: Xid(msg("driver firmware error"), Blame.EITHER),
    43: Xid(msg("the GPU stopped processing a faulty job"), Blame.APPLICATION),
    45: Xid(msg("clean-up after an earlier error or a killed job"), Blame.APPLICATION),
    48: Xid(msg("double-bit ECC error"), Blame.HARDWARE),
    61: Xid(msg("internal micro-controller warning"), Blame.EITHER),
    62: Xid(msg("internal micro-controller halt"), Blame.HARDWARE),
    63: Xid(msg("a memory page was retired or a row remapped"), Blame.EITHER),
    64: Xid(msg("page retirement or row remapping failed"), Blame.HARDWARE),
    68: Xid(msg("video decoder exception"), Blame.APPLICATION),
    69: Xid(msg("graphics engine class error"), Blame.EITHER),
    74: Xid(msg("NVLink error"), Blame.HARDWARE),
    79: Xid(msg("the GPU has fallen off the bus"), Blame.HARDWARE),
    92: Xid(msg("high single-bit ECC error rate"), Blame.EITHER),
    94: Xid(msg("contained ECC error"), Blame.EITHER),
    95: Xid(msg("uncontained ECC error"), Blame.HARDWARE),
    109: Xid(msg("context switch time-out"), Blame.EITHER),
    119: Xid(msg("GSP RPC time-out"), Blame.HARDWARE),
    120: Xid(msg("GSP error"), Blame.HARDWARE),
    140: Xid(msg("unrecovered ECC error"), Blame.HARDWARE),
}
UNKNOWN_XID = Xid(msg("not in ibdoctor's table"), Blame.EITHER)
