"""Seeded properties of generated trees, and the untidy things that real ones have."""

import random
import re

import pytest

from tests.bed import dumps, fabrics
from tests.bed.findings import alarms, of_rule, only, ports, status

SEEDS = range(40)


def generate(rng):
    match rng.randrange(5):
        case 0:
            return fabrics.three_tier(rng.randint(3, 6), rng.choice([4, 6]))
        case 1:
            return fabrics.three_hundred()
        case 2:
            spines, hosts = rng.choice([(5, 12), (6, 16), (8, 18)])
            return fabrics.two_tier(rng.randint(6, 12), spines, hosts, hosts)
        case _:
            spines = rng.randint(2, 9)
            uplinks = spines * rng.randint(1 + (spines < 4), 2)
            return fabrics.two_tier(
                rng.randint(5, 14), spines, rng.randint(uplinks // 2 + 1, uplinks), uplinks
            )


def untidy(net, rng):
    leaves = rng.sample(net.named("leaf"), 2)
    for leaf, keep in zip(leaves, (0, 2), strict=True):
        for _, (far, _) in net.cabled(leaf)[keep:]:
            if far.startswith("node"):
                net.remove(far)
    spine = net.devices[rng.choice(net.named("spine"))]
    if (spine.name, spine.ports) not in net.peers:
        net.host("ufm1", spine.name, spine.ports)
    return net


def scrambled(net, rng):
    """The same cables, with other names and in another order."""
    devices = list(net.devices.values())
    rng.shuffle(devices)
    net.devices = {device.name: device for device in devices}
    for device in devices:
        device.description = (
            f"x{rng.getrandbits(32):x}" + "" if device.is_switch else f"h{rng.getrandbits(32):x} mlx5_0"
        )
    return net


def shuffle_guids(net, rng):
    guids = [device.guid for device in net.devices.values()]
    rng.shuffle(guids)
    for device, guid in zip(net.devices.values(), guids, strict=True):
        device.guid = device.system_guid = guid
    return net


@pytest.mark.parametrize("seed", SEEDS)
def test_healthy_trees_give_no_warning(check, seed):
    rng = random.Random(seed)
    net = shuffle_guids(untidy(generate(rng), rng), rng)
    sizes = [len(names) for role in ("leaf", "spine", "core") if (names := net.named(role))]
    result = check(dumps.ibnetdiscover(scrambled(net, rng)))
    assert [f.title for f in alarms(result)] == [] and [
        tier.switches for tier in result.summary.tiers
    ] == sizes


@pytest.mark.parametrize(("arity", "tiers"), [(8, 1), (4, 2), (3, 3), (3, 4), (2, 5)])
def test_one_to_five_tiers(check, arity, tiers):
    result = check(dumps.ibnetdiscover(fabrics.k_ary(arity, tiers)))
    assert (
        not alarms(result)
        and [tier.switches for tier in result.summary.tiers] == [arity ** (tiers - 1)] * tiers
    )


def missing_uplink(net, rng):
    end = rng.choice(net.between("leaf", "spine") + net.between("spine", "core"))
    return "tree-missing-uplink", {end, net.cut(*end)}


def leaf_to_leaf(net, rng):
    one, other = (rng.choice(net.between(leaf, "spine")) for leaf in rng.sample(net.named("leaf"), 2))
    net.cut(*one), net.cut(*other), net.connect(*one, *other)
    return "tree-miswired", {one, other}


def loop(net, rng):
    one, other = rng.sample(net.between(rng.choice(net.named("leaf")), "spine"), 2)
    net.cut(*one), net.cut(*other), net.connect(*one, *other)
    return "tree-miswired", {one, other}


def dead_leaf(net, rng):
    leaf = rng.choice(net.named("leaf")[1:-1])
    facing = {net.peers[end] for end in net.between(leaf, "spine")}
    if net.named("core") and not 1 < min(port for _, port in facing) < len(facing):
        return dead_leaf(net, rng)  # a pod's last leaf leaves no hole between others
    net.remove(leaf)
    return "node-missing", facing


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("plant", [missing_uplink, leaf_to_leaf, loop, dead_leaf])
def test_one_fault_is_one_finding_whatever_the_names_and_order(check, plant, seed):
    rng = random.Random(seed)
    net = shuffle_guids(generate(rng), rng)
    rule, ends = plant(net, rng)
    finding = only(check(dumps.ibnetdiscover(net)), rule)
    assert ends <= ports(finding)
    again = only(check(dumps.ibnetdiscover(scrambled(net, rng))), rule)
    assert (again.id, [(e.guid, e.port) for e in again.ends]) == (
        finding.id,
        [(e.guid, e.port) for e in finding.ends],
    )


@pytest.mark.parametrize("seed", range(15))
@pytest.mark.parametrize(
    "shape", [lambda: fabrics.two_tier(8, 4, 8, 8), lambda: fabrics.two_tier(8, 8, 8, 8), fabrics.three_tier]
)
def test_two_swapped_cables_are_one_finding(check, shape, seed):
    rng, net = random.Random(seed), shape()
    uplinks = net.between("leaf", "spine")
    one = rng.choice(uplinks)
    reached = (
        {net.peers[end][0] for end in uplinks if end[0] == one[0]}
        if net.named("core")
        else {net.peers[one][0]}
    )
    other = rng.choice([end for end in uplinks if end[0] != one[0] and net.peers[end][0] not in reached])
    net.swap(one, other)
    assert ports(only(check(dumps.ibnetdiscover(net)), "tree-miswired")) == net.ends(*one) | net.ends(*other)


def test_an_uplink_to_the_wrong_spine_is_told_where_to_go(check):
    net = fabrics.two_tier()
    right = net.cut("leaf03", 21)
    net.append("leaf03", 21, "spine04")
    assert (
        f"to {right[0]} port {right[1]}" in only(check(dumps.ibnetdiscover(net)), "tree-miswired").actions[0]
    )


def test_both_ports_of_a_cage_are_one_finding(check):
    net = fabrics.two_tier(
        8, 4, 8, 8, ports=64, rate="4xNDR", switch_id=fabrics.QUANTUM_2, adapter_id=fabrics.CONNECTX_7
    )
    ends = [end for port in (35, 36) for end in (("leaf03", port), net.cut("leaf03", port))]
    finding = only(check(dumps.ibnetdiscover(net)), "tree-missing-uplink")
    assert [(end.name, end.port) for end in finding.ends] == ends


def test_a_dead_spine(check):
    net = fabrics.two_tier()
    net.remove("spine02")
    assert len(only(check(dumps.ibnetdiscover(net)), "node-missing").ends) == 12


def test_leaves_built_alike_are_one_finding_that_the_config_accepts(check):
    net = fabrics.two_tier(6, 4, 16, 8)
    for name in net.named("node00")[:4]:
        net.remove(name)
    finding = only(check(dumps.ibnetdiscover(net)), "tree-oversubscribed")
    assert "1.5:1 to 2:1" in finding.title and len(finding.ends) == 6
    assert not alarms(check(dumps.ibnetdiscover(net), config=finding.accept))


def test_a_slow_uplink_counts_in_the_worst_case(check):
    net = fabrics.two_tier()
    net.links["leaf04", 21].rate = "4xEDR"
    worst = check(dumps.ibnetdiscover(net)).summary.worst_case
    assert (worst.name, worst.gbps, worst.design_gbps) == ("leaf04", 1500, 1600)


def test_side_switches_upset_nothing(check):
    net = fabrics.two_tier(8, 4, 12, 12)
    net.switch("lab", 12), net.connect("lab", 12, "leaf02", 40), net.host("pc1", "lab", 1)
    net.switch("bridge", 24), net.connect("bridge", 23, "leaf03", 40), net.connect("bridge", 24, "leaf04", 40)
    net.switch("far", 24), net.connect("far", 24, "bridge", 22)
    for port in range(1, 7):
        net.host(f"old{port}", "bridge", port), net.host(f"older{port}", "far", port)
    result = check(dumps.ibnetdiscover(net))
    assert not alarms(result) and result.summary.tiers[1].switches == 4


@pytest.mark.parametrize("shape", ["pair", "ring", "torus", "dragonfly"])
def test_what_is_no_tree_gets_one_info_finding(check, shape):
    net, size = fabrics.Net(), {"pair": 2, "ring": 6, "torus": 16, "dragonfly": 12}[shape]
    names = [net.switch(f"s{n}") for n in range(size)]
    for n, name in enumerate(names):
        for port in range(1, 5 + 6 * (n == 0 and size == 2)):
            net.host(f"h{n}x{port}", name, port)
    near = {
        "pair": lambda n: [1][n:],
        "ring": lambda n: [(n + 1) % 6],
        "torus": lambda n: [(n + 4) % 16, n // 4 * 4 + (n + 1) % 4],
        "dragonfly": lambda n: [*range(n + 1, n // 4 * 4 + 4), (n + 4) % 12],
    }[shape]
    for n, name in enumerate(names):
        for step, other in enumerate(near(n)):
            net.append(name, 40 - step, names[other])
    result = check(dumps.ibnetdiscover(net))
    assert [f.severity for f in result.findings] == ["info"] and status(
        result, "tree-miswired"
    ).status == "skipped"


def test_two_subnets_in_one_input_are_judged_apart(check):
    one, other = fabrics.two_tier(), fabrics.three_tier(base=0x0002C90400000000)
    for device in other.devices.values():
        device.description = f"b-{device.description}"
    end = one.cut("leaf02", 22)
    result = check(dumps.ibnetdiscover(one), dumps.ibnetdiscover(other))
    assert end in ports(only(result, "tree-missing-uplink")) and "2 separate subnets" in result.notes[0]


def test_the_config_can_name_the_roots(check):
    result = check(dumps.ibnetdiscover(fabrics.two_tier(hosts=0)), config='[tree]\nroots = ["spine*"]')
    assert [tier.switches for tier in result.summary.tiers] == [6, 4]


def test_swapped_rails_are_one_finding(check):
    net = fabrics.rail_optimised()
    assert not alarms(check(dumps.ibnetdiscover(net)))
    net.swap(("gpu005 mlx5_1", 1), ("gpu005 mlx5_2", 1))
    assert {("leaf02", 5), ("leaf03", 5)} <= ports(only(check(dumps.ibnetdiscover(net)), "rail-miswired"))


def test_a_host_short_of_an_adapter_names_it_and_its_port(check):
    net = fabrics.rail_optimised()
    net.remove("gpu005 mlx5_2")
    finding = only(check(dumps.ibnetdiscover(net)), "link-down")
    assert re.search("gpu005 mlx5_2.*leaf03 port 5", finding.title)


def test_hosts_with_all_adapters_on_one_leaf_have_no_rails(check):
    net = fabrics.two_tier(hosts=0)
    for number, leaf in enumerate(net.named("leaf")):
        for port in range(8):
            net.host(f"gpu{number}{port // 2}", leaf, port + 1, f"mlx5_{port % 2}")
    assert not of_rule(check(dumps.ibnetdiscover(net)), "rail-miswired")


@pytest.mark.parametrize("spine", range(1, 9))
def test_any_dead_spine_of_the_uneven_tree_is_one_finding(check, spine):
    net = fabrics.three_hundred()
    before, facing = dumps.ibnetdiscover(net), {far for _, far in net.cabled(f"spine0{spine}")}
    net.remove(f"spine0{spine}")
    for baseline in (None, [before]):
        assert ports(only(check(dumps.ibnetdiscover(net), baseline=baseline), "node-missing")) == facing


def test_spare_ports_beside_the_uplinks_are_no_dead_spine(check):
    net = fabrics.two_tier(6, 4, 16, 16)
    net.cut("leaf04", 22)
    only(check(dumps.ibnetdiscover(net)), "tree-missing-uplink")


def test_a_spine_that_lost_most_links_is_one_finding(check):
    net = fabrics.three_hundred()
    lost = {net.cut("spine03", port) for port, _ in net.cabled("spine03")[6:]}
    finding = only(check(dumps.ibnetdiscover(net)), "tree-missing-uplink")
    assert "spine03" in finding.title and lost <= ports(finding)


def test_a_dead_spine_between_leaves_and_cores_is_one_finding(check):
    net = fabrics.three_tier(5, 4)
    net.remove("spine006")
    assert len(only(check(dumps.ibnetdiscover(net)), "node-missing").ends) == 8


@pytest.mark.parametrize("seed", range(15))
def test_a_swap_in_the_uneven_tree_shows_by_position(check, seed):
    rng, net = random.Random(seed), fabrics.three_hundred()
    one, other = (
        rng.choice(net.between(leaf, spine))
        for leaf, spine in zip(
            rng.sample(net.named("leaf"), 2), rng.sample(net.named("spine"), 2), strict=True
        )
    )
    net.swap(one, other)
    assert ports(only(check(dumps.ibnetdiscover(net)), "tree-miswired")) == net.ends(*one) | net.ends(*other)


def test_a_host_cable_swapped_with_an_uplink(check):
    net = fabrics.two_tier()
    net.swap(("node011", 1), ("leaf01", 23))
    assert {("node011", 1), ("leaf02", 3), ("leaf01", 23), ("spine02", 1)} == ports(
        only(check(dumps.ibnetdiscover(net)), "tree-miswired")
    )


def test_a_wrong_cable_between_the_only_two_leaves_explains_their_oversubscription(check):
    net = fabrics.two_tier(2, 2, 8, 8)
    net.cut("leaf01", 21), net.cut("leaf02", 28), net.connect("leaf01", 21, "leaf02", 28)
    only(check(dumps.ibnetdiscover(net)), "tree-miswired")


def test_an_empty_leaf_module_of_a_director_is_no_core(check):
    net = fabrics.two_tier(6, 4, 20, 20)
    for name in net.named("leaf") + net.named("spine"):
        net.devices[name].system_guid = net.base
        net.devices[name].description = f"MF0;director:MCS8500/{name[0].upper()}{name[-2:]}/U1"
    for name in net.named("node")[100:]:
        net.remove(name)
    result = check(dumps.ibnetdiscover(net))
    assert (result.status, [tier.switches for tier in result.summary.tiers]) == ("ok", [6, 4])


def test_a_dead_last_leaf_shows_by_the_rail_that_its_hosts_lack(check):
    net = fabrics.rail_optimised()
    (
        net.remove("gpu001"),
        net.remove("gpu001 mlx5_1"),
        net.remove("gpu001 mlx5_2"),
        net.remove("gpu001 mlx5_3"),
    )
    net.remove("leaf08")
    only(check(dumps.ibnetdiscover(net)), "node-missing")


def test_most_of_a_rail_s_hosts_gone_is_one_finding_on_its_leaf(check):
    net = fabrics.rail_optimised()
    for port in range(1, 7):
        net.cut("leaf02", port)
    assert only(check(dumps.ibnetdiscover(net)), "link-down").ends[0].name == "leaf02"
