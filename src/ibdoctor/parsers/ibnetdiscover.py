"""ibnetdiscover's default output and ibdiagnet's dialect, with tabs, spaces or nothing between fields.

switchguid=0x200001(200001)
Switch  6 "S-0000000000200001"    # "leaf2" base port 0 lid 3 lmc 0
[1]  "H-0000000000100006"[1](100007)    # "node04 mlx5_0" lid 6 4xHDR
"""

import re

from ibdoctor.hardware.devices import Kind
from ibdoctor.hardware.rates import parse_rate
from ibdoctor.parsers import values
from ibdoctor.parsers.lines import Lines
from ibdoctor.parsers.records import Address, Dump, NodeRecord, PortRecord
from ibdoctor.words import count

SIGNATURE = r'\s*(?:# Topology file: |vendid=0x|(?:switch|ca)guid=0x|(?:Switch|Ca|Rt)\s*\d+\s*"[SHR]-)'

_HEX = "[0-9a-fA-F]{1,16}"
_NODE = re.compile(rf'\s*(?:Switch|Ca|Hca|Rt)\s*(\d{{1,3}})\s*"([SHR])-({_HEX})"\s*#\s*"(.*)"([^"]*)$')
_EXTRAS = r"(?:\[ext \d+\])?(?:\(([^)]*)\))?(?:\(([^)]*)\))?"
_PORT = re.compile(
    rf'\s*\[(\d{{1,3}})\]{_EXTRAS}\s*"([SHR])-({_HEX})"\[(\d{{1,3}})\] ?{_EXTRAS}\s*#\s*'
    r'(?:lid (\d+) lmc \d+\s*)?"(.*)"\s*lid (\d+)\s*(\d+x[A-Z]{3}\d*|[\dx?]+\?[A-Z]*)(?:\s[^"]*)?$'
)
_SETTING = re.compile(rf"\s*(vendid|devid|sysimgguid|switchguid|caguid|rtguid)=0x({_HEX})")
_ORIGIN = re.compile(rf"\s*# Initiated from node ({_HEX}) port ({_HEX})")
_GROUPING = re.compile(r"\s*(?:Chassis \d|Non-Chassis Nodes|Hostname: )")
_KINDS = {"S": Kind.SWITCH, "H": Kind.ADAPTER, "R": Kind.ROUTER}


def parse(lines: Lines, dump: Dump) -> None:
    dump.lists_every_link = True
    settings: dict[str, int] = {}
    node: Address | None = None
    for line in lines.short():
        if not line:
            continue
        if node and (port := _PORT.match(line)):
            dump.ports.append(_port(port, node, lines.number))
        elif setting := _SETTING.match(line):
            settings[setting[1]], node = int(setting[2], 16), None
        elif found := _NODE.match(line):
            lid = re.search(r"lid (\d+)", found[5])
            node = Address(
                None,
                int(found[3], 16),
                None,
                values.lid(lid[1] if lid else None),
                found[4].strip(),
                _KINDS[found[2]],
            )
            device, system = settings.get("devid") or None, settings.get("sysimgguid") or None
            dump.nodes.append(NodeRecord(node, lines.number, device, system, int(found[1])))
            settings = {}
        elif "# Topology file: " in line:
            if dump.nodes:
                lines.hold(line)
                break
            dump.time = values.timestamp(line)
        elif origin := _ORIGIN.match(line):
            dump.origin = Address(node_guid=int(origin[1], 16), port_guid=int(origin[2], 16))
        elif re.match(r'\s*(?:\[\d+\][\s("]|(?:Switch|Ca|Rt)\s*\d+\s*")', line):
            lines.broken(line, dump)
        elif not _GROUPING.match(line) and lines.ends_dump(line, dump):
            break
    check_both_ends(dump)


def _port(found: re.Match[str], node: Address, line: int) -> PortRecord:
    number, one, two, kind, guid, peer_number, peer_one, peer_two, lid, name, peer_lid, rate = found.groups()
    at = Address(int(number), node.node_guid, None, values.lid(lid), None, node.kind)
    peer = Address(int(peer_number), int(guid, 16), None, values.lid(peer_lid), name.strip(), _KINDS[kind])
    if one:
        _read_brackets(at, one, two)
    if peer_one:
        _read_brackets(peer, peer_one, peer_two)
    return PortRecord(at, line, None, None, parse_rate(rate), peer)


def _read_brackets(at: Address, one: str, two: str | None) -> None:
    """A switch port's brackets hold ibdiagnet's label; an adapter's last hold its port GUID."""
    if at.kind is Kind.SWITCH:
        at.label = values.given(one)
    else:
        at.port_guid, at.label = values.guid(two or one), one if two else None


def check_both_ends(dump: Dump) -> None:
    """A whole dump lists each link twice, so a cut always leaves some far end unlisted."""
    listed = {(port.at.node_guid or port.at.port_guid, port.at.number) for port in dump.ports}
    peers = [port.peer for port in dump.ports if port.peer]
    absent = [peer for peer in peers if (peer.node_guid or peer.port_guid, peer.number) not in listed]
    if absent:
        dump.damaged(
            f"is cut off or partial: the far end of {count(len(absent), 'link')} never appears "
            f'(the first is "{absent[0].description}")'
        )
    elif not dump.ports:
        dump.damaged("is cut off: it lists no link")
