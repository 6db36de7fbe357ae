"""The sections of db_csv that describe nodes, links and counters."""

import re
import sys
from functools import lru_cache

from ibdoctor.hardware import counters
from ibdoctor.hardware.devices import Kind
from ibdoctor.hardware.rates import LANES_BY_CODE, PHYS_BY_CODE, STATE_BY_CODE, Phys, Rate, Speed, State
from ibdoctor.parsers import values
from ibdoctor.parsers.ibdiagnet import health
from ibdoctor.parsers.ibdiagnet.table import Table
from ibdoctor.parsers.records import (
    Ability,
    Address,
    CounterRecord,
    Dump,
    EventRecord,
    NodeRecord,
    PortRecord,
    SmRecord,
    Sweep,
)
from ibdoctor.parsers.sminfo import SM_STATES

_UNAVAILABLE = 2**64 - 2
_KINDS = {"1": Kind.ADAPTER, "2": Kind.SWITCH, "3": Kind.ROUTER}
_SPEED_BITS = dict(zip([0x1, 0x2, 0x4, 0x10000, 0x100, 0x200, 0x400, 0x800, 0x1000000], Speed, strict=True))
_SERIES = {(name + wide).lower(): name + wide for name in counters.COUNTERS for wide in ("", counters.WIDE)}


_guid = lru_cache(64)(values.guid)  # a switch's rows follow each other


class Database:
    def __init__(self, dump: Dump) -> None:
        self._dump = dump
        self._nodes: dict[int | None, NodeRecord] = {}
        # By the cells' own text, which spares converting them again in every section.
        self._ports: dict[tuple[str, str], PortRecord] = {}
        self._pause = 1.0
        self._seen: set[str] = set()

    def read(self, name: str, table: Table) -> None:
        self._seen.add(name)
        readers = {
            "RUN_INFO": self._run_info,
            "NODES": self._read_nodes,
            "PORTS": self._read_ports,
            "LINKS": self._links,
            "EXTENDED_PORT_INFO": self._fdr10,
            "PORT_HIERARCHY_INFO": self._labels,
            "NODES_INFO": self._firmware,
            "GENERAL_INFO_SMP": self._firmware,
            "SM_INFO": self._subnet_managers,
        }
        if name in readers:
            readers[name](table)
        elif name in ("PM_INFO", "PM_DELTA"):
            self._counters(table, self._pause if name == "PM_DELTA" else None)
        elif name.startswith(("ERRORS_", "WARNINGS_")):
            self._events(table, name)
        elif name in health.READERS:
            health.READERS[name](table, self._dump)

    def finish(self) -> None:
        dump = self._dump
        dump.nodes, dump.ports = list(self._nodes.values()), list(self._ports.values())
        if "LINKS" not in self._seen:
            dump.lists_every_link = False
            if "NODES" in self._seen and not dump.problems:
                dump.damaged("is cut off: it has no LINKS section")
        if dump.problems:
            dump.sweep, dump.sm_silent, dump.lists_every_sm = None, None, False

    def _run_info(self, table: Table) -> None:
        for row in table.records():
            self._dump.time = values.timestamp(row.get("date", ""))
            if pause := re.search(r"--pm_pause_time[ =]+(\d{1,6})", row.get("args", "")):
                self._pause = float(pause[1])

    def _node(self, guid: str, line: int) -> NodeRecord:
        value = values.guid(guid)
        if value not in self._nodes:
            self._nodes[value] = NodeRecord(Address(node_guid=value), line)
        return self._nodes[value]

    def _port(self, guid: str, number: str, line: int) -> PortRecord:
        record = self._ports.get((guid, number))
        if record is None:
            at = Address(values.port_number(number), _guid(guid))
            record = self._ports[sys.intern(guid), sys.intern(number)] = PortRecord(at, line)
        return record

    def _read_nodes(self, table: Table) -> None:
        columns = "nodeguid", "nodedesc", "nodetype", "deviceid", "systemimageguid", "numports"
        for guid, description, kind, device, system, ports in table.select(*columns):
            node = self._node(guid, table.line)
            node.at.description = description.strip().removeprefix('"').removesuffix('"').strip()
            node.at.kind, node.device_id = _KINDS.get(kind), values.integer(device)
            node.system_guid, node.port_count = values.guid(system), values.port_number(ports)

    def _read_ports(self, table: Table) -> None:
        link = (
            "portstate",
            "portphystate",
            "linkwidthactv",
            "linkspeedactv",
            "linkwidthen",
            "linkspeeden",
            "fecactv",
        )
        for row in table.select("nodeguid", "portnum", "portguid", "lid", *link):
            guid, number, port_guid, lid = row[:4]
            if number == "0":  # not a link; it holds the switch's LID
                self._node(guid, table.line).at.lid = values.lid(lid)
                continue
            port = self._port(guid, number, table.line)
            port.state, port.phys, port.rate, port.enabled, port.fec = _decode(*row[4:])
            port.at.port_guid = port.at.node_guid if port_guid == guid else values.guid(port_guid)
            if lid != "0":
                port.at.lid = values.lid(lid)

    def _links(self, table: Table) -> None:
        for guid, number, peer_guid, peer_number in table.select(
            "nodeguid1", "portnum1", "nodeguid2", "portnum2"
        ):
            one, other = self._port(guid, number, table.line), self._port(peer_guid, peer_number, table.line)
            one.peer, other.peer = other.at, one.at

    def _fdr10(self, table: Table) -> None:
        if not any(port.rate and port.rate.speed is Speed.QDR for port in self._ports.values()):
            return
        for guid, number, active in table.select("nodeguid", "portnum", "linkspeedactive"):
            port = self._ports.get((guid, number))
            if port and port.rate and port.rate.speed is Speed.QDR and values.integer(active) == 1:
                port.rate = Rate(port.rate.lanes, Speed.FDR10)

    def _labels(self, table: Table) -> None:
        for guid, number, label in table.select("nodeguid", "portnum", "label"):
            self._port(guid, number, table.line).at.label = _label(label)

    def _firmware(self, table: Table) -> None:
        extended = [f"fwinfo_extended_{part}" for part in ("major", "minor", "subminor")]
        plain = [name.replace("extended_", "") for name in extended]
        for row in table.select("nodeguid", "fwinfo_psid", *extended, *plain):
            node = self._node(row[0], table.line)
            node.psid = values.given(row[1]) or node.psid
            if version := _version(row[2:5]) or _version(row[5:]):
                node.firmware, node.line = version, table.line

    def _subnet_managers(self, table: Table) -> None:
        self._dump.lists_every_sm = True
        for guid, state, priority in table.select("portguid", "smstate", "priority"):
            role = SM_STATES.get(values.integer(state) or 0, "inactive")
            self._dump.sms.append(
                SmRecord(values.guid(guid) or 0, table.line, role, values.integer(priority))
            )
        if not self._dump.sms:
            self._dump.sm_silent = table.line

    def _counters(self, table: Table, seconds: float | None) -> None:
        rows = 0
        for line, (guid, number), cells in table.nonzero(("nodeguid", "portnum"), list(_SERIES)):
            rows += 1
            if cells and number != "0" and (found := _sound_counters(cells)):
                self._dump.counters.append(
                    CounterRecord(self._port(guid, number, line).at, line, found, seconds)
                )
        if rows:
            self._dump.sweep = self._dump.sweep or Sweep(rows)
            self._dump.sweep.seconds = seconds or self._dump.sweep.seconds

    def _events(self, table: Table, section: str) -> None:
        for guid, number, name, text in table.select("nodeguid", "portnum", "eventname", "summary"):
            node = values.guid(guid)
            at = Address(values.port_number(number) or None, node) if node else None
            event = EventRecord(
                name.strip() or section, table.line, section.startswith("ERRORS"), text.strip('" '), at
            )
            event.check = section.partition("_")[2]
            self._dump.events.append(event)


def _sound_counters(cells: dict[str, str]) -> dict[str, int]:
    found = {_SERIES[name]: value for name, cell in cells.items() if (value := values.integer(cell))}
    for name, value in list(found.items()):
        if value >= counters.BROKEN:
            del found[name]
            # A counter that ran backwards shows as saturated in its narrow twin too.
            if value != _UNAVAILABLE and counters.is_saturated(
                narrow := name.removesuffix(counters.WIDE), found.get(narrow, 0)
            ):
                del found[narrow]
    return found


@lru_cache(1024)
def _label(cell: str) -> str | None:
    return values.given(cell)


@lru_cache(1024)
def _version(cells: tuple[str, ...]) -> str | None:
    parts = [values.integer(cell) for cell in cells]
    return ".".join(map(str, parts)) if any(parts) and None not in parts else None


@lru_cache(1024)
def _decode(*cells: str) -> tuple[State | None, Phys | None, Rate | None, Ability | None, int | None]:
    state, phys, width, speed, widths_enabled, speeds_enabled = (
        values.integer(cell) or 0 for cell in cells[:6]
    )
    # An extended speed leaves a base speed's bit set too, so the fastest bit is the truth.
    active = max((value for bit, value in _SPEED_BITS.items() if speed & bit), default=None)
    rate = Rate(LANES_BY_CODE[width], active) if active and width in LANES_BY_CODE and state != 1 else None
    enabled = Ability(
        frozenset(value for bit, value in _SPEED_BITS.items() if speeds_enabled & bit),
        frozenset(lanes for bit, lanes in LANES_BY_CODE.items() if widths_enabled & bit),
    )
    return (
        STATE_BY_CODE.get(state),
        PHYS_BY_CODE.get(phys),
        rate,
        enabled if all(enabled) else None,
        values.integer(cells[6]),
    )
