"""All that is known of one host, switch or port."""

import difflib
import re

from rich.text import Text

from ibdoctor.diagnose.diagnosis import Diagnosis
from ibdoctor.errors import IbdoctorError
from ibdoctor.fabric.fabric import Fabric
from ibdoctor.fabric.model import Host, Node, Port
from ibdoctor.fabric.naming import host_key
from ibdoctor.hardware.counters import COUNTERS
from ibdoctor.report import terminal, verdict
from ibdoctor.report.inventory import gpu_models, pcie_text
from ibdoctor.report.screen import STYLES, Screen
from ibdoctor.result import Finding
from ibdoctor.rules.rule import Subject
from ibdoctor.words import count, duration, guid_text, listing, natural, printable

MOST_DEVICES = 32


def find(name: str, fabric: Fabric) -> list[Node]:
    """By name first: a host may be called 42."""
    folded = name.strip().casefold()
    named = [
        n for n in fabric.nodes if folded in (n.name.casefold(), n.title.casefold(), n.description.casefold())
    ]
    host = fabric.hosts.get(host_key(folded)) if " " not in folded else None
    guid = re.fullmatch(r"(?:0x|[sh]-)([0-9a-f]{1,16})|([0-9a-f]{16})", folded.replace(":", ""))
    by_guid = fabric.by_guid.get(int(guid[1] or guid[2], 16)) if guid else None
    lid = re.fullmatch(r"(?:lid[ :=-]?)?(?:([0-9]{1,5})|0x([0-9a-f]{1,4}))", folded)
    owners = fabric.by_lid.get(int(lid[1]) if lid[1] else int(lid[2], 16), []) if lid else []
    found = (
        (host.nodes if host else [])
        or named
        or ([by_guid] if by_guid else [])
        or [owner.node if isinstance(owner, Port) else owner for owner in owners]
        or [node for node in fabric.nodes if node.matches(name)]
    )
    if not found and not host:
        known = sorted(
            {*(node.name for node in fabric.switches), *(host.name for host in fabric.hosts.values())}
        )
        close = [other for other in known if folded in other.casefold()] or difflib.get_close_matches(
            name, known
        )
        hint = (
            f"; did you mean {listing(close)}?"
            if close
            else ". A host whose links are all down is not on the fabric"
        )
        raise IbdoctorError(f'no host, switch, GUID or LID "{name}" is in this input{hint}')
    return found


def describe(name: str, port_name: str | None, diagnosis: Diagnosis) -> Screen:
    fabric, result = diagnosis.case.fabric, diagnosis.result
    nodes = sorted(find(name, fabric), key=lambda node: natural(node.title))
    ports = {node: _ports(node, port_name) for node in nodes}
    if port_name and not any(ports.values()):
        raise IbdoctorError(f'{listing(nodes)}: there is no port "{port_name}"')
    hosts = list(dict.fromkeys(node.host for node in nodes if node.host))
    hosts += [] if nodes else [fabric.hosts[host_key(name)]]
    subjects: set[Subject] = {*nodes, *hosts, *(port for own in ports.values() for port in own)}
    findings = [finding for finding in result.findings if _concerns(finding, subjects, diagnosis)]
    faults = [finding for finding in findings if finding.severity != "info" and not finding.waived]

    screen = Screen()
    status = faults[0].severity if faults else "ok" if result.complete else "unknown"
    answer = count(len(faults), "finding") if faults else "no fault found in what was read"
    lead = Text(f"{verdict.verdict_word(status)}: ", STYLES[status])
    screen.add(
        f"{printable(name)}{f' port {printable(port_name)}' if port_name else ''}: {answer}", lead, "bold"
    )
    for host in hosts[:MOST_DEVICES]:
        _add_host(screen, host)
    for node in nodes[:MOST_DEVICES]:
        _add_node(screen, node, ports[node], diagnosis, in_full=bool(port_name) or not node.is_switch)
    if len(nodes) > MOST_DEVICES:
        screen.add(f"and {len(nodes) - MOST_DEVICES:,} more devices of that name: ask for one by its GUID")
    for number, finding in enumerate(faults[: terminal.MOST_FINDINGS], 1):
        terminal.add_finding(screen, finding, number, everything=len(faults) < 4)
    screen.bullets("Also", [f.title + (" (waived)" if f.waived else "") for f in findings if f not in faults])
    screen.bullets("Why the run is incomplete", result.problems)
    skipped = [check.rule for check in result.checks if check.status == "skipped"]
    gaps = {"Not read for it": _unread(nodes, diagnosis), "Rules that had no evidence": skipped}
    screen.bullets("Not checked", [f"{title}: {', '.join(items)}" for title, items in gaps.items() if items])
    return screen


def _unread(nodes: list[Node], diagnosis: Diagnosis) -> list[str]:
    ports = [end for node in nodes for port in node.ports.values() for end in port.ends()]
    hosts = [node.host for node in nodes if node.host]
    read = {
        "port state": any(port.state for port in ports),
        "firmware": any(node.firmware for node in nodes),
        "error counters": any(port.counters for port in ports)
        or diagnosis.case.fabric.coverage.ports >= len(diagnosis.case.fabric.links) > 0,
        "BER": any(port.ber for port in ports),
        "driver": not hosts or any(host.driver for host in hosts),
        "PCIe link": not hosts or any(host.pcie for host in hosts),
        "GPUs": not hosts or any(host.gpus for host in hosts),
    }
    return [what for what, is_read in read.items() if not is_read]


def _ports(node: Node, name: str | None) -> list[Port]:
    if node.is_switch and node.listed:
        for number in node.free_numbers():
            node.port(number)
    ports = [port for _, port in sorted(node.ports.items()) if not port.internal]
    return [port for port in ports if name in (None, str(port.number), port.label)]


def _concerns(finding: Finding, subjects: set[Subject], diagnosis: Diagnosis) -> bool:
    fault = diagnosis.faults[finding.id]
    return any(end in subjects for own in (fault, *fault.symptoms) for end in (*own.ends, *own.explains))


def _add_host(screen: Screen, host: Host) -> None:
    facts = [f"driver {host.driver[0]}"] if host.driver else []
    facts += [f"{node.device if node else link.slot}: {pcie_text(link)}" for link, node, _ in host.pcie]
    facts += gpu_models(host)
    screen.bullets(f"Host {host}", [printable(fact) for fact in dict.fromkeys([*facts, *sorted(host.users)])])


def _add_node(screen: Screen, node: Node, ports: list[Port], diagnosis: Diagnosis, in_full: bool) -> None:
    screen.heading(node.title)
    trees = [c.tree for c in diagnosis.case.cablings if node in c.tree.tier and c.can_judge]
    facts = [
        node.model and node.model.name,
        *(tree.tier_name(tree.tier[node]) for tree in trees),
        node.any_guid and f"GUID {guid_text(node.any_guid)}",
        node.lid and f"LID {node.lid}",
        node.firmware and f"firmware {node.firmware}",
        node.psid and f"PSID {node.psid}",
        diagnosis.site.location(node),
    ]
    screen.add(printable(", ".join(str(fact) for fact in facts if fact)), "  ")
    if load := diagnosis.case.loads.get(node):
        screen.add(f"{load.down:,g} Gb/s down, {load.up:,g} Gb/s up ({load.design_up:,g} by design)", "  ")
    for port in ports:
        label = f" [{port.label}]" if port.label != str(port.number) else ""
        states = "/".join(state.value for state in (port.state, port.phys) if state)
        link = ", ".join(filter(None, ["Ethernet" * port.ethernet, port.rate and str(port.rate), states]))
        text = f"to {port.peer}: {link}" if port.peer else link or "no link"
        screen.add(text, printable(f"  port {port.number}{label} ").ljust(10))
        for end in port.ends() if in_full else ():
            for fact in _readings(end):
                screen.add(printable(f"{'far end' if end is not port else 'this end'}: {fact}"), "    - ")


def _readings(port: Port) -> list[str]:
    def named(values: dict[str, int]) -> str:
        return ", ".join(f"{v:,} {COUNTERS[n].words if n in COUNTERS else n}" for n, v in values.items() if v)

    facts = []
    if port.counters:
        facts.append(named(port.counters.totals))
        for window in port.counters.windows:
            span = f" in {duration(window.seconds)}" if window.seconds else ""
            facts += [f"grew by {named(window.growth)}{span}"] if any(window.growth.values()) else []
    if port.ber:
        ber = port.ber[0]
        values = {"raw": ber.raw, "effective": ber.effective, "symbol": ber.symbol}
        facts.append(
            "BER " + ", ".join(f"{what} {value:.0e}" for what, value in values.items() if value is not None)
        )
    if port.module:
        cable = port.module[0]
        age = ", as an older run saw it" * port.module_is_stale
        facts.append(f"cable {verdict.cable_text(cable.vendor, cable.part, cable.serial, cable.length)}{age}")
    return list(filter(None, facts))
