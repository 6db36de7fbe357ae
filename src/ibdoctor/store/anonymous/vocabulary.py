"""The words that the tools print. Any other word in a dump is taken for a site's own."""

import re
from functools import cache
from pathlib import Path

from ibdoctor.domain.names import family

TOKEN = r"[^\W_]+(?:[-_]+[^\W_]+)*"
PIECE = r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+"  # of PortXmitWait, or of port_xmit_wait
_NUMBER = re.compile(
    r"0[xX][0-9a-fA-F]+(?:-0[xX][0-9a-fA-F]+)?|[\d_-]+|\d+[eE][-+]?\d*|[\d-]+T\d+Z?|\d+Z"
    r"|(?=.*\d)[0-9a-fA-F]{1,8}h?|[a-fA-F]{1,2}|[fF]+"
)


@cache
def _words() -> frozenset[str]:
    lines = Path(__file__).with_name("vocabulary.txt").read_text().splitlines()
    return frozenset(word for line in lines if not line.startswith("# ") for word in line.split())


def is_the_tools(token: str) -> bool:
    if family(token).lower() in _words() or _NUMBER.fullmatch(token):
        return True
    pieces = re.findall(PIECE, token)
    # node01 and gpu-node are names, though made of the tools' words.
    is_identifier = token.isascii() and "-" not in token and (len(pieces) > 2 or not re.search(r"\d", token))
    is_identifier &= len(re.findall(r"\d", token)) < 6  # or it may hold a serial number
    return is_identifier and all(piece.lower() in _words() for piece in pieces)
