"""Finds the formats, and tells which of them a line begins."""

import importlib
import pkgutil
import re
from functools import cache

from ibdoctor.parsers import formats
from ibdoctor.parsers.format import Format


@cache
def all_formats() -> list[Format]:
    names = [f"{formats.__name__}.{module.name}" for module in pkgutil.iter_modules(formats.__path__)]
    return [importlib.import_module(name).FORMAT for name in names]


@cache
def _signatures() -> re.Pattern[str]:
    numbered = enumerate(all_formats())
    return re.compile("|".join(f"(?P<f{n}>{own.signature})" for n, own in numbered if own.signature))


def recognise(line: str) -> Format | None:
    found = _signatures().match(line)
    return all_formats()[int(found.lastgroup[1:])] if found and found.lastgroup else None


def readable() -> str:
    return ", ".join(own.name for own in all_formats() if own.signature)
