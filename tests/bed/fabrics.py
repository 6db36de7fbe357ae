"""Describes a fabric. It shares no code with the product."""

from dataclasses import dataclass, field

QUANTUM, QUANTUM_2, QUANTUM_3 = 0xD2F0, 0xD2F2, 0xD2F4
CONNECTX_5, CONNECTX_6, CONNECTX_7, CONNECTX_8 = 0x1017, 0x101B, 0x1021, 0x1023


@dataclass(eq=False)
class Device:
    name: str
    description: str
    guid: int
    lid: int
    ports: int
    device_id: int
    is_switch: bool
    system_guid: int = 0
    firmware: tuple = (20, 39, 1002)
    psid: str = "MT_0000000223"

    def port_guid(self, port):
        return self.guid if self.is_switch else self.guid + port


@dataclass
class Link:
    rate: str
    state: str = "Active"


@dataclass
class Net:
    rate: str = "4xHDR"
    switch_id: int = QUANTUM
    adapter_id: int = CONNECTX_6
    base: int = 0x0002C90300000000
    devices: dict = field(default_factory=dict)
    peers: dict = field(default_factory=dict)  # (name, port) to (name, port), both ways
    links: dict = field(default_factory=dict)  # by either end
    disabled: set = field(default_factory=set)
    added: int = 0

    def _add(self, name, description, ports, device_id, is_switch):
        self.added += 1
        guid = self.base + 0x10 * self.added
        self.devices[name] = Device(name, description, guid, self.added, ports, device_id, is_switch, guid)
        return name

    def switch(self, name, ports=40, device_id=None):
        self._add(name, name, ports, device_id or self.switch_id, True)
        self.devices[name].firmware, self.devices[name].psid = (27, 2012, 1010), "MT_0000000062"
        return name

    def host(self, name, switch, port, device="mlx5_0", rate=None, device_id=None):
        """An adapter goes by its host's name, unless it is a further one."""
        key = name if device == "mlx5_0" else f"{name} {device}"
        self._add(key, f"{name} {device}", 1, device_id or self.adapter_id, False)
        self.connect(key, 1, switch, port, rate)
        return key

    def connect(self, one, port, other, other_port, rate=None):
        a, b = (one, port), (other, other_port)
        assert a not in self.peers and b not in self.peers, (a, b)
        assert port <= self.devices[one].ports and other_port <= self.devices[other].ports, (a, b)
        self.peers[a], self.peers[b] = b, a
        self.links[a] = self.links[b] = Link(rate or self.rate)

    def ends(self, name, port):
        return {(name, port), self.peers[name, port]}

    def cut(self, name, port):
        far = self.peers.pop((name, port))
        del self.peers[far], self.links[far], self.links[name, port]
        return far

    def remove(self, name):
        for port, _ in self.cabled(name):
            self.cut(name, port)
        del self.devices[name]

    def swap(self, one, other):
        """Exchanges the far ends of two cables."""
        far, other_far = self.cut(*one), self.cut(*other)
        self.connect(*one, *other_far)
        self.connect(*other, *far)

    def cabled(self, name):
        return [
            (p, self.peers[name, p])
            for p in range(1, self.devices[name].ports + 1)
            if (name, p) in self.peers
        ]

    def named(self, prefix):
        return [name for name in self.devices if name.startswith(prefix)]

    def between(self, lower, upper):
        return [
            (name, port)
            for name in self.named(lower)
            for port, (far, _) in self.cabled(name)
            if far.startswith(upper)
        ]

    def visible(self):
        """Discovery sees only what has a link."""
        linked = {name for name, _ in self.peers}
        return [device for device in self.devices.values() if device.name in linked]

    def append(self, name, port, upper):
        """Connects to the upper switch's lowest free port."""
        free = next(p for p in range(1, self.devices[upper].ports + 1) if (upper, p) not in self.peers)
        self.connect(name, port, upper, free)


def two_tier(leaves=6, spines=4, hosts=8, uplinks=8, ports=40, **options):
    """Hosts on the lower half of a leaf's ports, and uplinks from the first of the upper half."""
    net = Net(**options)
    lower = [net.switch(f"leaf{n:02}", ports) for n in range(1, leaves + 1)]
    upper = [net.switch(f"spine{n:02}", ports) for n in range(1, spines + 1)]
    for index, leaf in enumerate(lower):
        for port in range(1, hosts + 1):
            net.host(f"node{index * hosts + port:03}", leaf, port)
        for step, turn in enumerate(sorted((index * uplinks + step) % spines for step in range(uplinks))):
            net.append(leaf, max(hosts, ports // 2) + 1 + step, upper[turn])
    return net


def three_hundred(**options):
    return two_tier(15, 8, 20, 20, **options)


def three_tier(pods=4, half=4, hosts=None, ports=None, **options):
    """`half` leaves and spines in each pod; the nth spines of all pods share `half` cores."""
    net = Net(**options)
    ports, hosts = ports or max(2 * half, pods), hosts or half
    cores = [[net.switch(f"core{g * half + n + 1:03}", ports) for n in range(half)] for g in range(half)]
    for pod in range(pods):
        spines = [net.switch(f"spine{pod * half + n + 1:03}", ports) for n in range(half)]
        for index in range(pod * half, (pod + 1) * half):
            leaf = net.switch(f"leaf{index + 1:03}", ports)
            for port in range(1, hosts + 1):
                net.host(f"node{index * hosts + port:03}", leaf, port)
            for step, spine in enumerate(spines):
                net.connect(leaf, half + 1 + step, spine, index % half + 1)
        for group, spine in enumerate(spines):
            for step, core in enumerate(cores[group]):
                net.connect(spine, half + 1 + step, core, pod + 1)
    return net


def k_ary(arity, tiers):
    """A k-ary n-tree."""
    net = Net()
    width = arity ** (tiers - 1)
    names = [[net.switch(f"t{tier}-{n:03}", 2 * arity) for n in range(width)] for tier in range(1, tiers + 1)]
    for n, leaf in enumerate(names[0]):
        for port in range(1, arity + 1):
            net.host(f"node{n * arity + port:03}", leaf, port)
    for tier in range(tiers - 1):
        for n in range(width):
            digit = n // arity**tier % arity
            for step in range(arity):
                upper = names[tier + 1][n + (step - digit) * arity**tier]
                net.connect(names[tier][n], arity + 1 + step, upper, digit + 1)
    return net


def rail_optimised(groups=2, rails=4, hosts=8, **options):
    net = two_tier(groups * rails, 4, 0, hosts, **options)
    for group in range(groups):
        for port in range(1, hosts + 1):
            for rail in range(rails):
                net.host(
                    f"gpu{group * hosts + port:03}",
                    f"leaf{group * rails + rail + 1:02}",
                    port,
                    f"mlx5_{rail}",
                )
    return net


def one_switch(hosts=6, **options):
    return two_tier(1, 0, hosts, 0, **options)
