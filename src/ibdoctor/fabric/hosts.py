"""Joins what hosts say of themselves to their ports on the fabric: by GUID, else by host and device name."""

import posixpath
import re
from collections import Counter

from ibdoctor.fabric.fabric import Fabric
from ibdoctor.fabric.index import Index, describe
from ibdoctor.fabric.model import Host, Node, Port, Where
from ibdoctor.fabric.naming import host_key
from ibdoctor.hardware.devices import Kind
from ibdoctor.hardware.rates import State
from ibdoctor.parsers.records import Address, Dump, HostPortRecord
from ibdoctor.words import printable

_FORMATS = {"ibstat", "ibstatus", "ibv_devinfo", "sysfs", "lspci", "ofed_info", "prometheus", "mlxlink"}


class HostJoin:
    def __init__(self, dumps: list[Dump], index: Index, fabric: Fabric) -> None:
        self._index = index
        self._fabric = fabric
        self._dumps = [dump for dump in dumps if dump.format in _FORMATS and "lid-" not in dump.command]
        self._aliases: dict[str, Host] = {}
        self._devices: dict[tuple[Host, str | None], Node] = {
            (host, node.device): node for host in fabric.hosts.values() for node in host.nodes
        }
        self._unnamed = self._name_the_unnamed()
        self._jobs = {pod: job for dump in dumps for pod, job in dump.jobs.items()}

    def merge(self) -> None:
        for dump in self._dumps:
            self._learn_alias(dump)
        # Records with GUIDs first: they teach which device name is which card.
        for dump in sorted(self._dumps, key=lambda d: not any(p.node.at.node_guid for p in d.host_ports)):
            for record in dump.host_ports:
                self._merge_port(record, dump)
        for dump in self._dumps:
            self._merge_rest(dump)

    def port(self, at: Address, dump: Dump, line: int) -> Port:
        host, where = self._host(at.host, dump), Where(dump.file, line)
        named = (
            re.search(r"(?:-d|--device)[ =](?:\S*/)?(\S+)", dump.command)
            if dump.format == "mlxlink"
            else None
        )
        device = at.device or (named[1] if named else None)
        node = self._index.known(at) or (self._devices.get((host, device)) if device else None)
        if node is None:
            guid = at.node_guid or at.port_guid
            node = self._index.add(guid or f"{host.key} {device or f'block {self._block(at, dump)}'}", where)
            node.guid, node.description = at.node_guid, "" if device else f"the port in {dump.file}"
        node.kind = node.kind or Kind.ADAPTER
        if node.host is None:
            node.host = host
            host.nodes.append(node)
        node.device = node.device or device
        self._devices[host, device] = node
        port = node.port(at.number or 1)
        port.guid, port.lid = port.guid or at.port_guid, port.lid or at.lid
        return port

    def note_users(self, name: str | None, dump: Dump, users: tuple[str, ...]) -> None:
        for user in users:
            job = self._jobs.get(re.split("[ /]", user)[-1])
            self._host(name, dump).users.add(printable(f"{user} (job {job})" if job else user))

    @staticmethod
    def _block(at: Address, dump: Dump) -> int:
        """Which of a file's nameless mlxlink blocks this is; their records share one address."""
        addresses = [id(r.node.at) for r in dump.host_ports] + [id(r.at) for r in dump.ber]
        return addresses.index(id(at)) if id(at) in addresses else 0

    def _name_the_unnamed(self) -> dict[int, Host]:
        """Files in one folder are of one host, unless a format repeats there."""
        dumps = [dump for dump in self._dumps if not dump.hosts]
        files = {(posixpath.dirname(dump.file), dump.format, dump.file) for dump in dumps}
        repeats = Counter((folder, format) for folder, format, _ in files)
        names: dict[int, tuple[str, bool]] = {}
        for dump in dumps:
            folder = posixpath.dirname(dump.file)
            words = [dump.prompt_host or "", *reversed(dump.file.split("/")), *re.split(r"[/_.]", dump.file)]
            words += [part for word in words for part in (word.rpartition("-")[0], word.partition("-")[2])]
            known = next((word for word in words if host_key(word) in self._fabric.hosts), None)
            place = dump.file if repeats[folder, dump.format] > 1 else folder
            names[id(dump)] = (name, True) if (name := known or dump.prompt_host) else (place, False)
        hosts = {}
        for name, named in set(names.values()):
            if named and host_key(name) in self._fabric.hosts:
                hosts[name] = self._fabric.hosts[host_key(name)]
            else:
                # A lone host's ids must not depend on what its file is called.
                key = name if len(set(names.values())) > 1 else ""
                hosts[name] = Host(printable(name) if named or (key and name) else "this host", key, named)
        return {dump: hosts[name] for dump, (name, _) in names.items()}

    def _host(self, name: str | None, dump: Dump) -> Host:
        name = name or (dump.hosts[0] if dump.hosts else None)
        if name:
            key = host_key(name)
            host = self._aliases.get(key) or self._fabric.hosts.get(key) or Host(printable(name), key)
        else:
            host = self._unnamed[id(dump)]
            host = self._aliases.get(f"file {host.key}", host)
        host.was_read = True
        return self._fabric.hosts.setdefault(host.key, host)

    def _learn_alias(self, dump: Dump) -> None:
        """A card's GUID shows which host a dump is of, whatever ssh or a file name calls it."""
        for record in dump.host_ports:
            node = self._index.known(record.node.at)
            if node and node.host:
                alias = host_key(dump.hosts[0]) if dump.hosts else f"file {self._unnamed[id(dump)].key}"
                self._aliases.setdefault(alias, node.host)

    def _merge_port(self, record: HostPortRecord, dump: Dump) -> None:
        port, where = self.port(record.node.at, dump, record.line), Where(dump.file, record.line)
        describe(port.node, record.node, Where(dump.file, record.node.line))
        port.ethernet |= bool(record.ethernet)
        if record.state and (record.rate or not (port.host_view and port.host_view[0].rate)):
            port.host_view = record, where
            if not port.peer:
                port.state, port.phys, port.where = record.state, record.phys or port.phys, where
                port.rate = None if record.state is State.DOWN else record.rate

    def _merge_rest(self, dump: Dump) -> None:
        # clush -b prints one block for all the hosts that gave the same output.
        for name in dump.hosts or (None,):
            for driver in dump.drivers:
                host, version = self._host(name, dump), printable(driver.version)
                if (
                    not name
                    and host.driver
                    and host.driver[0] != version
                    and host.driver[1].file == dump.file
                ):
                    self._fabric.problems.append(
                        f"{dump.file} has different drivers but no host names: keep pdsh's prefixes"
                    )
                host.driver = version, Where(dump.file, driver.line)
            for link in dump.pcie:
                node = self.port(link.at, dump, link.line).node if link.at.device else None
                self._host(link.at.host or name, dump).pcie.append((link, node, Where(dump.file, link.line)))
        for gpu in dump.gpus:
            self._host(gpu.host, dump).gpus.setdefault(gpu.gpu, []).append((gpu, Where(dump.file, gpu.line)))
            self.note_users(gpu.host, dump, gpu.users)
