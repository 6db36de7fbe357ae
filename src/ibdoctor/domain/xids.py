"""The common XID codes of NVIDIA's GPU driver."""

from enum import Enum, auto
from typing import NamedTuple

from ibdoctor.domain.message import Message, msg
from ibdoctor.domain.phrases import clauses


class Blame(Enum):
    HARDWARE = auto()
    APPLICATION = auto()
    EITHER = auto()
    NOTHING = auto()


class Xid(NamedTuple):
    meaning: Message
    blames: Blame
    step: Message | None = None  # in place of the one for its kind


_RESET = msg("Drain the host and reset the GPU")
_TO_VENDOR = clauses(_RESET, msg("if it recurs, go to the vendor"))
_NVLINK_LINE = msg(
    "Read the XID's line in the kernel log; reset the GPU if it says Fatal, or if an XID 154 follows"
)


def _nvlink(unit: str, blames: Blame = Blame.EITHER, step: Message = _NVLINK_LINE) -> Xid:
    return Xid(msg("NVLink error in the {unit} unit", unit=unit), blames, step)


XIDS = {
    13: Xid(msg("graphics engine exception"), Blame.APPLICATION),
    31: Xid(msg("GPU memory page fault"), Blame.APPLICATION),
    32: Xid(msg("corrupted push buffer stream, often the PCIe link"), Blame.EITHER),
    38: Xid(msg("driver firmware error"), Blame.EITHER),
    43: Xid(msg("the GPU stopped processing a faulty job"), Blame.APPLICATION),
    45: Xid(msg("clean-up after an earlier error or a killed job"), Blame.APPLICATION),
    46: Xid(msg("the GPU timed out and stopped working"), Blame.HARDWARE, _TO_VENDOR),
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
    110: Xid(msg("security fault"), Blame.HARDWARE, clauses(_RESET, msg("then look into the software"))),
    119: Xid(msg("GSP RPC time-out"), Blame.HARDWARE),
    120: Xid(msg("GSP error"), Blame.HARDWARE),
    136: Xid(
        msg("NVLink training failed"),
        Blame.HARDWARE,
        clauses(_RESET, msg("then check the link's signal quality")),
    ),
    140: Xid(msg("unrecovered ECC error"), Blame.HARDWARE),
    143: Xid(msg("the GPU failed to initialise"), Blame.HARDWARE, _TO_VENDOR),
    144: _nvlink("SAW"),
    145: _nvlink("RLW"),
    146: _nvlink("TLW"),
    147: _nvlink("TREX", Blame.NOTHING),
    148: _nvlink("NVLPW_CTRL", Blame.NOTHING),
    149: _nvlink(
        "NETIR",
        step=msg("Read the XID's line in the kernel log: mostly a link went down, and the GPU needs a reset"),
    ),
    150: _nvlink("MSE", Blame.HARDWARE, clauses(_RESET, msg("the kernel log's line has the details"))),
    154: Xid(
        msg("the driver asks for a recovery, after another XID"),
        Blame.EITHER,
        msg("Read the XID's line in the kernel log, which says whether to drain, reset the GPU or reboot"),
    ),
    155: Xid(
        msg("NVLink error raised by software"),
        Blame.EITHER,
        clauses(_RESET, msg("then look into the software")),
    ),
    156: Xid(
        msg("a part of the GPU was retired"), Blame.EITHER, clauses(_RESET, msg("nothing more is needed"))
    ),
    158: Xid(msg("fatal time-out"), Blame.HARDWARE, _TO_VENDOR),
}
FOLLOWS_ANOTHER = (45, 154)
UNKNOWN_XID = Xid(msg("not in ibdoctor's table"), Blame.EITHER)
