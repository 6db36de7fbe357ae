"""Joins what hosts say of themselves to their ports on the fabric: by GUID, else by host and device name."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import cast

from ibdoctor.domain.devices import Kind
from ibdoctor.domain.message import Text, msg
from ibdoctor.domain.names import host_key, printable
from ibdoctor.domain.rates import State
from ibdoctor.model.devices import Host, Node, Port, Where
from ibdoctor.model.merge.index import Index, add_port, describe, set_kind
from ibdoctor.parsers.format import Dump
from ibdoctor.parsers.records import (
    Address,
    BerRecord,
    CableRecord,
    CounterRecord,
    DriverRecord,
    GpuRecord,
    HostPortRecord,
    HostRecord,
    Job,
    PcieRecord,
)


def _is_of_a_host(dump: Dump) -> bool:
    readings: Iterator[CounterRecord | BerRecord | CableRecord] = chain(
        dump.batch(CounterRecord), dump.batch(BerRecord), dump.batch(CableRecord)
    )
    return any(issubclass(kind, HostRecord) for kind in dump.batches) or any(
        own.at.is_on_host for own in readings
    )


class HostJoin:
    def __init__(self, dumps: Sequence[Dump], index: Index, hosts: dict[str, Host]) -> None:
        self._index = index
        self.by_key = hosts
        self._dumps = [dump for dump in dumps if _is_of_a_host(dump)]
        self._aliases: dict[str, Host] = {}
        self._devices: dict[tuple[Host, str | None], Node] = {
            (host, node.device): node for host in hosts.values() for node in host.nodes if self._dumps
        }
        self._unnamed = self._name_the_unnamed()
        self._jobs = {job.pod: job.name for dump in dumps for job in dump.batch(Job)}

    def merge(self) -> list[Text]:
        """Returns the problems."""
        for dump in self._dumps:
            self._learn_alias(dump)
        # Records with GUIDs first: they teach which device name is which card.
        for dump in sorted(
            self._dumps, key=lambda d: not any(p.node.at.node_guid for p in d.batch(HostPortRecord))
        ):
            for record in dump.batch(HostPortRecord):
                self._merge_port(record, dump)
        self._merge_cards_and_gpus()
        return [problem for dump in self._dumps for problem in self._merge_drivers(dump)]

    def port(self, at: Address, dump: Dump, line: int) -> Port:
        host, device = self._host(at.host, dump), at.device
        node = self._index.known(at) or (self._devices.get((host, device)) if device else None)
        if node is None:
            key = at.node_guid or at.port_guid or f"{host.key} {device or f'block {at.nameless or 0}'}"
            node = self._index.add(key, Where(dump.file, line))
            node.guid, node.description = at.node_guid, "" if device else f"the port in {dump.file}"
        set_kind(node, node.kind or Kind.ADAPTER)
        if node.host is None:
            node.host = host
            host.nodes = host.nodes or []
            cast("list[Node]", host.nodes).append(node)
        node.device = node.device or device
        self._devices[host, device] = node
        port = add_port(node, at.number or 1)
        port.guid, port.lid = port.guid or at.port_guid, port.lid or at.lid
        return port

    def _name_the_unnamed(self) -> dict[int, Host]:
        """Files in one folder are of one host, unless a format repeats there."""
        dumps = [dump for dump in self._dumps if not dump.hosts]
        files = {(posixpath.dirname(dump.file), dump.format.name, dump.file) for dump in dumps}
        repeats = Counter((folder, format) for folder, format, _ in files)
        names: dict[int, tuple[str, bool]] = {}
        for dump in dumps:
            folder = posixpath.dirname(dump.file)
            words = [dump.prompt_host or "", *reversed(dump.file.split("/")), *re.split(r"[/_.]", dump.file)]
            words += [part for word in words for part in (word.rpartition("-")[0], word.partition("-")[2])]
            known = next((word for word in words if host_key(word) in self.by_key), None)
            place = dump.file if repeats[folder, dump.format.name] > 1 else folder
            names[id(dump)] = (name, True) if (name := known or dump.prompt_host) else (place, False)
        hosts, distinct = {}, sorted(set(names.values()))
        for name, named in distinct:
            if named and host_key(name) in self.by_key:
                hosts[name] = self.by_key[host_key(name)]
            else:
                # A lone host's ids must not depend on what its file is called.
                key = name if len(distinct) > 1 else ""
                hosts[name] = Host(printable(name) if named or (key and name) else "this host", key, named)
        return {dump: hosts[name] for dump, (name, _) in names.items()}

    def _host(self, name: str | None, dump: Dump) -> Host:
        name = name or (dump.hosts[0] if dump.hosts else None)
        if name:
            key = host_key(name)
            host = self._aliases.get(key) or self.by_key.get(key) or Host(printable(name), key)
        else:
            host = self._unnamed[id(dump)]
            host = self._aliases.get(f"file {host.key}", host)
        host.was_read = True
        return self.by_key.setdefault(host.key, host)

    def _learn_alias(self, dump: Dump) -> None:
        """A card's GUID shows which host a dump is of, whatever ssh or a file name calls it."""
        for record in dump.batch(HostPortRecord):
            node = self._index.known(record.node.at)
            if node and node.host:
                alias = host_key(dump.hosts[0]) if dump.hosts else f"file {self._unnamed[id(dump)].key}"
                self._aliases.setdefault(alias, node.host)

    def _merge_port(self, record: HostPortRecord, dump: Dump) -> None:
        port, where = self.port(record.node.at, dump, record.line), Where(dump.file, record.line)
        describe(port.node, record.node, dump.file)
        port.ethernet |= bool(record.ethernet)
        if record.state and (record.rate or not (port.host_view and port.host_view[0].rate)):
            port.host_view = record, where
            if not port.peer:
                port.state, port.phys, (port.file, port.line) = record.state, record.phys or port.phys, where
                port.rate = None if record.state is State.DOWN else record.rate

    def _merge_drivers(self, dump: Dump) -> Iterator[Text]:
        for driver in dump.batch(DriverRecord):
            host, version = self._host(None, dump), printable(driver.version)
            if (
                not dump.hosts
                and host.driver
                and host.driver[0] != version
                and host.driver[1].file == dump.file
            ):
                yield msg(
                    "{file} has different drivers but no host names: keep pdsh's prefixes", file=dump.file
                )
            host.driver = version, Where(dump.file, driver.line)

    def _merge_cards_and_gpus(self) -> None:
        pcie = defaultdict(list)
        users: dict[Host, set[str]] = defaultdict(set)
        gpus: dict[Host, dict[str, list[tuple[GpuRecord, Where]]]] = defaultdict(dict)
        for dump in self._dumps:
            for link in dump.batch(PcieRecord):
                node = self.port(link.at, dump, link.line).node if link.at.device else None
                pcie[self._host(link.at.host, dump)].append((link, node, Where(dump.file, link.line)))
            for gpu in dump.batch(GpuRecord):
                host = self._host(gpu.host, dump)
                gpus[host].setdefault(gpu.gpu, []).append((gpu, Where(dump.file, gpu.line)))
                users[host].update(gpu.users)
            for record in dump.batch(CounterRecord):
                if record.users:
                    users[self._host(record.at.host, dump)].update(record.users)
        for host in {*pcie, *gpus, *users}:
            host.pcie, host.gpus = pcie[host], gpus[host]
            host.users = {(user, self._jobs.get(re.split("[ /]", user)[-1])) for user in users[host]}
