"""Devices or hosts, grouped by the version that they run."""

from collections.abc import Mapping, Sized

from ibdoctor.domain.message import Text, joined, msg
from ibdoctor.domain.names import natural
from ibdoctor.domain.phrases import listing


def commonest(groups: Mapping[str, Sized]) -> str:
    return max(groups, key=lambda version: (len(groups[version]), natural(version)))


def tally(groups: Mapping[str, Sized]) -> Text:
    ordered = sorted(groups, key=lambda version: (-len(groups[version]), natural(version)))
    return listing(
        (msg("{n:,} on {version}", n=len(groups[version]), version=version) for version in ordered), 6
    )


def either(versions: tuple[str, ...]) -> Text:
    return joined(versions, msg(" or "))
