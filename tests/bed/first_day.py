"""A fabric on its first day: built from a plan, with factory names, and cabled by people."""

import csv
import io
import re

from tests.bed import fabrics

FACTORY_SWITCH = {
    fabrics.QUANTUM: "Quantum Mellanox Technologies",
    fabrics.QUANTUM_2: "Quantum-2 Mellanox Technologies",
}
FACTORY_ADAPTER = "MT4129 ConnectX7   Mellanox Technologies"
_PORT = r"(\S+) port (\d+)(?: \[\S+\])?|(\S+ mlx5_\d+)"


def built(plan, ports=64, has_twin_ports=True, **options):
    """The fabric that the rows of `ibdoctor plan --hosts` describe."""
    hardware = ("4xNDR", fabrics.QUANTUM_2, fabrics.CONNECTX_7) if has_twin_ports else ()
    net = fabrics.Net(*hardware, **options)
    for row in csv.DictReader(io.StringIO(plan.removeprefix("\ufeff"))):
        host, _, device = row["From"].partition(" ")
        for name in sorted({row["To"], *([] if device else [host])} - set(net.devices)):
            net.switch(name, ports)
        if device:
            net.host(host, row["To"], int(row["To port"]), device)
        else:
            net.connect(host, int(row["From port"]), row["To"], int(row["To port"]))
    return net


def plan_of(net):
    cables = ((one, other) for one, other in net.peers.items() if one < other)
    rows = (
        f"{net.devices[a].description},{p},{net.devices[b].description},{q}\n" for (a, p), (b, q) in cables
    )
    return "From,From port,To,To port\n" + "".join(rows)


def unname(net, switches=True, hosts=False):
    for device in net.devices.values():
        if switches if device.is_switch else hosts:
            device.description = FACTORY_SWITCH[device.device_id] if device.is_switch else FACTORY_ADAPTER
    return net


def rotate(net, *ports):
    """Each plug goes to the next of these ports, which may be free."""
    fars = [net.cut(*port) if port in net.peers else None for port in ports]
    for far, port in zip(fars, [*ports[1:], ports[0]], strict=True):
        if far:
            net.connect(*port, *far)


def miscable(net, rng, faults):
    """Moves plugs among a switch's ports, or between two switches."""
    switches = [name for name, device in net.devices.items() if device.is_switch]
    for _ in range(faults):
        boxes = rng.sample(switches, rng.choice([1, 1, 2]))
        ports = [(box, n) for box in boxes for n in range(1, net.devices[box].ports + 1)]
        chosen = [
            rng.choice([port for port in ports if port in net.peers]),
            *rng.sample(ports, rng.choice([1, 1, 2])),
        ]
        if len(set(chosen)) == len(chosen) and not any(net.peers.get(port) in chosen for port in chosen):
            rotate(net, *chosen)


def _port(found):
    switch, number, adapter = found
    return (switch, int(number)) if switch else (adapter.removesuffix(" mlx5_0"), 1)


def obey(net, order):
    """Does what one order says, to the letter. A plug that goes into a taken port is an error."""
    if swap := re.fullmatch(r"Swap ports (\d+)(?: \[\S+\])? and (\d+)(?: \[\S+\])? on (\S+)", order):
        return rotate(net, (swap[3], int(swap[1])), (swap[3], int(swap[2])))
    if swap := re.fullmatch(r"Swap the cables of (mlx5_\d+) and (mlx5_\d+) on (\S+)", order):
        return rotate(net, *(_port(("", "", f"{swap[3]} {device}")) for device in swap.groups()[:2]))
    ports = [_port(found) for found in re.findall(_PORT, order)]
    moves = list(zip(ports[::2], ports[1::2], strict=True))
    if order.startswith("Swap the cables in "):
        return rotate(net, *ports)
    assert re.match("Move the cable|Unplug all", order), order
    loose = {start: net.cut(*start) for start, _ in moves} if order.startswith("Unplug all") else {}
    for start, to in moves:
        net.connect(*to, *(loose.get(start) or net.cut(*start)))
    return None
