"""What the parsers found to be a site's own, and what they found to be a vendor's."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ibdoctor.domain.names import Guid
from ibdoctor.model.merge.naming import ADAPTER, MANAGED
from ibdoctor.parsers.format import Dump
from ibdoctor.store.anonymous.vocabulary import TOKEN, is_the_tools

# Records call the same thing by the same field name.
_NAMES = {"host", "hosts", "prompt_host", "user", "users", "pod", "ranks"}
_NAMED_RECORDS = {"Job", "Partition"}  # whose `name` a user chose
_PUBLIC = {"psid", "firmware", "version", "part", "vendor", "length", "model", "product", "files"}
_GUIDS = {"guid", "node_guid", "port_guid", "system_guid", "switch_guid", "port_guids", "who"}
# Of several labels that name a host or a pod, a parser keeps one.
_LABEL = re.compile(
    r"(?i)\b(?:exported_)?(?:host|node|instance|pod|namespace|container|cluster)_?(?:name)?"
    r'(?:=|": ?)"([^"\n]+)"'
)
_SLURM_NAME = re.compile(r"\b(?:JobName|UserId|GroupId|Account|QOS|Partitions?)=(\w[\w.,-]*)")
_SERIAL = re.compile(r'(?i)serial\w*(?:=|": ?)"([^"\n]{4,})"')
_USUAL_DEVICE = r"(?:mlx|hfi|qib|mthca|ib|hca|roce|bnxt_re)(?:[-_]|bond|ib|an|\d|[dfnopsv]\d)*"
_NOBODY = {"localhost", "localdomain", "default"}


@dataclass
class Known:
    """Words are in lower case."""

    names: set[str] = field(default_factory=set)
    serials: set[str] = field(default_factory=set)
    public: set[str] = field(default_factory=set)
    devices: set[str] = field(default_factory=set)  # adapters that a site has renamed
    guids: set[Guid] = field(default_factory=set)

    def learn(self, dump: Dump) -> None:
        records = [record for batch in dump.batches.values() for record in batch]
        found = {("host", dump.prompt_host), *(("host", host) for host in dump.hosts), *_leaves(records)}
        for kind, value in found:
            if isinstance(value, int):
                self.guids.add(value)
            elif value and kind == "description":
                self.describe(value)
            elif value and kind == "device":
                self._device(value)
            elif value and kind in _PUBLIC:
                self.public.update(_tokens(value))
            elif value and kind == "serial":
                self.serials.update(own for own in _tokens(value) if len(own) > 3)
            elif value:
                self._name(re.sub("^(?:pod|job) ", "", value))

    def learn_labels(self, text: str) -> None:
        for value in {*_LABEL.findall(text), *_SLURM_NAME.findall(text)}:
            self._name(value)
        self.serials.update(own for value in _SERIAL.findall(text) for own in _tokens(value) if len(own) > 3)

    def describe(self, description: str) -> None:
        adapter = ADAPTER.fullmatch(description)
        if managed := MANAGED.fullmatch(description):
            self._name(managed[1])
            self.public.update(_tokens(description[managed.end(1) :]))
        elif adapter:
            self._name(adapter[1])
            self._device(adapter[2] or "")
        elif not re.search("Mellanox|NVIDIA|^Voltaire|^QLogic|Aggregation Node", description):
            first, *rest = _tokens(description) or [""]
            self._name(" ".join([first, *(own for own in rest if not is_the_tools(own))]))

    def _device(self, name: str) -> None:
        for own in _tokens(name):
            (self.public if is_the_tools(own) or re.fullmatch(_USUAL_DEVICE, own) else self.devices).add(own)

    def _name(self, text: str) -> None:
        self.names.update(own for own in _tokens(text) if not own.isdecimal() and own not in _NOBODY)


def _tokens(text: str) -> list[str]:
    return re.findall(TOKEN, text.lower())


def _leaves(values: Iterable[object], kind: str = "") -> Iterator[tuple[str, str | int]]:
    for value in values:
        if fields := getattr(value, "_asdict", None):
            for name, inner in fields().items():
                is_chosen = name == "name" and type(value).__name__ in _NAMED_RECORDS
                if inner is not None and name != "status":
                    yield from _leaves([inner], "host" if is_chosen else name)
        elif isinstance(value, str):
            if kind in _NAMES or kind in _PUBLIC or kind in ("description", "serial", "device"):
                yield kind, value
        elif isinstance(value, int):
            if kind in _GUIDS and value:
                yield kind, value
        elif isinstance(value, Mapping):
            yield from _leaves([*value, *value.values()] if kind in _NAMES else value.values(), kind)
        elif isinstance(value, Sequence) and not isinstance(value, bytes | range):
            yield from _leaves(value, kind)
