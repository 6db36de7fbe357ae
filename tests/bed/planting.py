"""Plants faults at seeded places under ibsim, scans, and scores what the scan names."""

import json
import random
from dataclasses import dataclass

from tests.bed import fabrics
from tests.bed.simulator import Simulator, own_guids


@dataclass
class Score:
    shape: str
    planted: int
    missed: list
    false_alarms: list


def _fabric(rng, seed):
    if seed % 2:
        pods, half = rng.choice([(4, 4), (5, 4), (4, 6)])
        return fabrics.three_tier(pods, half, base=own_guids())
    leaves, spines, hosts = rng.choice([(15, 8, 20), (12, 4, 8), (10, 6, 12), (12, 5, 12)])
    return fabrics.two_tier(leaves, spines, hosts, hosts, base=own_guids())


def trial(seed, folder):
    rng = random.Random(seed)
    net = _fabric(rng, seed)
    shape = f"{2 + seed % 2} tiers, {len(net.devices)} nodes"
    # One thing to each leaf, since many on one are rightly one finding. The first has the subnet manager.
    leaves = rng.sample(net.named("leaf")[1:], 9)

    def link(towards):
        leaf = leaves.pop()
        return leaf, rng.choice([port for port, (far, _) in net.cabled(leaf) if far.startswith(towards)])

    narrow, slow, missing, erring = (
        link("node"),
        link("spine"),
        link("spine"),
        link(rng.choice(["node", "spine"])),
    )
    flapping, hung, rebooting, one, other = (
        link("node"),
        link("node"),
        link("node"),
        link("spine"),
        link("spine"),
    )
    planted = {
        "narrow link": ({"link-degraded"}, net.ends(*narrow)),
        "slow uplink": ({"link-degraded"}, net.ends(*slow)),
        "missing uplink": ({"tree-missing-uplink", "link-down"}, net.ends(*missing)),
        "symbol errors": ({"link-ber", "link-errors"}, net.ends(*erring)),
        "flapping link": ({"link-flapping"}, net.ends(*flapping)),
        "hung adapter": ({"node-unresponsive"}, {hung}),
        "leaf-to-leaf cable": ({"tree-miswired"}, {one, other}),
    }
    net.links[narrow].rate, net.links[slow].rate = rng.choice(["1xHDR", "2xHDR"]), "4xEDR"
    net.cut(*missing), net.cut(*one), net.cut(*other)
    net.connect(*one, *other)
    background = rng.sample(sorted(net.peers), 12)
    with Simulator(net, folder) as simulator:
        simulator.start_sm()
        for end in background:
            simulator.set_counter(*end, "LinkDownedCounter", rng.randint(1, 90))
            simulator.set_counter(*end, "PortXmitWait", rng.randint(1, 10**6))
        simulator.bounce(*net.peers[rebooting])
        simulator.bounce(*net.peers[flapping], times=rng.randint(3, 5))
        simulator.hang(net.peers[hung][0])

        def grow():
            simulator.set_counter(*erring, "SymbolErrorCounter", rng.randint(200, 900))
            simulator.set_counter(*background[0], "PortXmitWait", 2 * 10**6)

        scan = simulator.scan("--interval", 2, "--sm-log", simulator.log, "--format", "json", during=grow)
    alarms = [finding for finding in json.loads(scan.stdout)["findings"] if finding["severity"] != "info"]
    missed = []
    for kind, (rules, ends) in planted.items():
        named = [
            finding
            for finding in alarms
            if finding["rule"] in rules
            and ends <= {(e["name"].split()[0], e["port"]) for e in finding["ends"]}
        ]
        if named:
            alarms.remove(named[0])
        else:
            missed.append(f"{kind} at {sorted(ends)}")
    return Score(shape, len(planted), missed, [finding["title"] for finding in alarms])
