"""Finds GUIDs and addresses however they are written, and writes their replacements the same way."""

import re
from collections.abc import Callable
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import NamedTuple

from ibdoctor.domain.names import Guid

_H = "[0-9a-fA-F]"
_START, _END = r"(?:(?<![0-9A-Za-z:])|(?<=[g-zG-Z]:)|(?<=[iI][dD]:))", rf"(?![0-9A-Za-z]|:{_H})"
PATTERN = (
    rf"(?<![0-9A-Za-z])(?P<uuid>{_H}{{8}}(?:-{_H}{{4}}){{3}}-{_H}{{12}})(?![0-9A-Za-z])"
    rf"|(?<![0-9A-Za-z])(?P<gid>{_H}{{4}}(?::{_H}{{4}}){{7}}){_END}"
    rf"|(?<![0-9A-Za-z])(?P<groups>{_H}{{4}}(?:[:-]{_H}{{4}}){{3}}){_END}"
    rf"|(?<![0-9A-Za-z-])(?P<octets>{_H}{{2}}(?P<mark>[:-]){_H}{{2}}(?:(?P=mark){_H}{{2}}){{4,18}}){_END}"
    rf"|{_START}(?P<ipv6>(?:{_H}{{0,4}}:){{2,7}}{_H}{{1,4}}){_END}(?!\.\d)"
    r"|(?<![0-9A-Za-z.])(?<!\d-)(?P<ipv4>\d{1,3}(?:\.\d{1,3}){3})(?![0-9A-Za-z]|\.\d)"
    r"|(?<![0-9A-Za-z])(?<!\d-)(?P<dashed>\d{1,3}(?:-\d{1,3}){3})(?!-?\d)"
    rf"|(?<![0-9A-Za-z])(?P<lead>0[xX]|[SN](?={_H}{{16}})|)(?P<hex>{_H}{{6,32}})(?![0-9A-Za-z])"
)
# The upper half of a GID that says nothing of a site: none, link-local, or a multicast group's.
_COMMON_PREFIX = re.compile("(?i)0{16}|fe80|fec0|ff1")


class Swaps(NamedTuple):
    guid: Callable[[Guid, re.Match[str]], Guid | None]  # None for a number that is no GUID
    code: Callable[[str], str]
    address: Callable[[IPv4Address | IPv6Address], str]


def respell(found: re.Match[str], swaps: Swaps) -> str | None:
    """None if what was found is no identifier after all."""
    text = found[0]
    digits = found["hex"] or re.sub("[:-]", "", text)
    if found["ipv4"] or found["dashed"] or found["ipv6"]:
        return _address(found, swaps)
    if len(digits) == 32 and _COMMON_PREFIX.match(digits):
        guid = None if digits.lower().startswith("ff") else swaps.guid(int(digits[16:], 16), found)
        return text if guid is None else _written_as(found, f"{digits[:16]}{guid:016x}")
    is_decimal = found["hex"] and digits.isdecimal() and not found["lead"] and len(digits) > 12
    if is_decimal and (guid := swaps.guid(int(digits), found)) is not None and len(digits) != 16:
        return str(guid)
    if len(digits) == 16 or (found["hex"] and len(digits) < 16):
        guid = swaps.guid(int(digits, 16), found)
        return None if guid is None else _written_as(found, f"{guid:0{len(digits)}x}")
    if found["hex"]:
        return None if digits.isdecimal() else found["lead"] + swaps.code(digits)
    return swaps.code(text) if digits.strip("0fF") else text


def _written_as(found: re.Match[str], digits: str) -> str:
    digits = digits.upper() if (found["hex"] or found[0]).isupper() else digits
    if found["hex"]:
        return found["lead"] + digits
    each = iter(digits)
    return re.sub(_H, lambda _: next(each), found[0])


def _address(found: re.Match[str], swaps: Swaps) -> str | None:
    try:
        address = ip_address(found[0].replace("-", "."))
    except ValueError:
        return None
    if address.is_loopback or address.is_unspecified or address.is_multicast:
        return found[0]
    if address.version == 6 and _COMMON_PREFIX.match(f"{int(address):032x}"):
        prefix, guid = divmod(int(address), 2**64)
        return str(IPv6Address(prefix << 64 | (swaps.guid(guid, found) or guid)))
    return swaps.address(address).replace(".", "-" if found["dashed"] else ".")
