"""Repair steps that several rules share. The same words let folded findings share one list."""

from ibdoctor.fabric.model import Port, share_backplane
from ibdoctor.words import guid_text

RESEAT = "Reseat the cable at both ends; clean optical ends first"
CROSS_TEST = (
    "If the fault stays, move the cable to a known good switch port, then try a known good cable, one "
    "change at a time"
)
REPLACE = "Replace the part that the fault follows: the cable first, the adapter last"
CABLE = (RESEAT, CROSS_TEST, REPLACE)
BACKPLANE = (
    "This link is on the director's backplane and has no cable: reseat the leaf module, then the spine "
    "module",
    "Change one module at a time, and wait a minute between pulling one and inserting one",
    "If the fault stays, swap slots with a module of the same chip generation, and return the one it follows",
)


def link_steps(port: Port, peer: Port | None = None) -> tuple[str, ...]:
    peer = peer or port.peer
    return BACKPLANE if peer and share_backplane(port.node, peer.node) else CABLE


def enable_command(port: Port) -> str:
    node = port.node
    target = f"-G {guid_text(node.any_guid)}" if node.any_guid else str(node.lid or "LID")
    return f"ibportstate {target} {port.number} enable"
