"""tests/samples/FORMAT/NAME.txt is a tool's output, and NAME.json beside it the records that it must give."""

import json
from collections.abc import Mapping
from enum import Enum

from ibdoctor.domain.rates import Rate
from ibdoctor.parsers.reading import read_material
from ibdoctor.parsers.records import CounterTable
from tests.bed.findings import ROOT

SAMPLES = sorted((ROOT / "tests/samples").glob("*/*.txt"))


def _plain(value, name=""):
    if isinstance(value, Enum | Rate):
        return getattr(value, "name", None) or str(value)
    if hasattr(value, "_asdict"):
        value = {key: own for key, own in value._asdict().items() if own is not None and own != ()}
    if isinstance(value, bytes | range):
        return list(value)
    if isinstance(value, Mapping):
        return {key: _plain(own, str(key)) for key, own in value.items()}
    if isinstance(value, list | tuple | frozenset):
        return [_plain(own) for own in (sorted(value) if isinstance(value, frozenset) else value)]
    return hex(value) if "guid" in name else value


def _unpacked(record):
    """A list of records inside one gets a line for each."""
    if isinstance(record, CounterTable):
        return list(record.records())
    lists = {name: own for name, own in record._asdict().items() if isinstance(own, list)}
    return [record._replace(**dict.fromkeys(lists)), *(item for own in lists.values() for item in own)]


def records(sample):
    dumps = read_material([sample], lambda message: None).dumps
    entries = []
    for dump in dumps:
        entries.append(
            {
                "format": dump.format.name,
                "hosts": dump.hosts,
                "unread": dump.unread,
                "problems": [*map(str, dump.problems)],
            }
        )
        found = (own for batch in dump.batches.values() for record in batch for own in _unpacked(record))
        entries += [{type(own).__name__: _plain(own)} for own in found]
    return "[\n" + ",\n".join(json.dumps(entry, default=str) for entry in entries) + "\n]\n"
