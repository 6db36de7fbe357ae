"""The intended cabling: what it must tell apart, and what it may advise."""

import csv
import os
import random
from pathlib import Path

import pytest

import ibdoctor
from tests.bed import designs, dumps, fabrics, miscabling
from tests.bed.findings import alarms, of_rule, only, ports


def named(result):
    return set().union(*map(ports, alarms(result)))


def cut(net, *ends):
    return {side for end in ends for side in (end, net.cut(*end))}


def in_order(name, seed=0):
    rng = random.Random(seed)
    net = designs.build((designs.TREES | designs.OTHERS)[name](rng), rng, designs.IN_ORDER)
    for device in net.devices.values():
        if device.is_switch and not device.description.startswith("MF0"):
            device.description = device.name
    return net


@pytest.mark.parametrize("name", designs.TREES | designs.OTHERS)
@pytest.mark.parametrize("order", [designs.IN_ORDER, designs.PERMUTED, designs.SCATTERED])
def test_a_healthy_design_is_named_and_raises_no_alarm(name, order, tmp_path):
    assert miscabling.trial(name, 100, order, miscabling.HEALTHY, tmp_path / "dump").wrongs == []


@pytest.mark.parametrize(
    ("family", "how", "share"),
    [
        (designs.TREES, miscabling.FEW, 0.98),
        (designs.TREES, miscabling.TENTH, 0.95),
        (designs.OTHERS, miscabling.FEW, 0.95),
        (designs.OTHERS, miscabling.TENTH, 0.95),
    ],
    ids=["trees", "trees, a tenth", "others", "others, a tenth"],
)
def test_a_sample_of_the_benchmark(family, how, share, tmp_path):
    jobs = [(name, seed, designs.IN_ORDER, how) for name in family for seed in range(2)]
    scores = [miscabling.trial(*job, tmp_path / "dump") for job in jobs]
    assert [wrong for score in scores for wrong in score.wrongs] == []
    assert sum(len(score.missed) for score in scores) <= (1 - share) * sum(score.planted for score in scores)


def test_the_benchmark_notices_a_miss_and_harmful_advice(check):
    harm = miscabling.make("two links side by side", 0, designs.IN_ORDER, miscabling.HEALTHY)
    harm.missing()
    assert miscabling.score(harm, check(dumps.ibnetdiscover(fabrics.two_tier()))).missed
    harm.swapped()
    harm.before = dict(harm.net.peers)  # as if the swapped cables were the sound ones
    assert "touches" in miscabling.score(harm, check(dumps.ibnetdiscover(harm.net))).wrongs[0]


def test_every_leaf_short_of_one_uplink_is_damage(check):
    net = fabrics.two_tier(7, 7, 7, 7)
    lost = cut(net, *((f"leaf0{n}", 21 + 3 * n % 7) for n in range(1, 8)))
    result = check(dumps.ibnetdiscover(net))
    assert named(result) == lost and {f.rule for f in alarms(result)} == {"tree-missing-uplink"}


def test_a_leaf_that_lost_half_its_cables_is_told_from_a_storage_leaf(check):
    net = fabrics.two_tier()
    net.switch("storage")
    for step, spine in enumerate(net.named("spine"), 1):
        net.host(f"oss{step}", "storage", step), net.append("storage", 4 + step, spine)
    assert not alarms(check(dumps.ibnetdiscover(net)))
    lost = cut(net, *(("leaf03", port) for port in (22, 24, 26, 28)))
    assert ports(only(check(dumps.ibnetdiscover(net)), "tree-missing-uplink")) == lost


def test_a_moved_and_a_missing_cable_on_one_leaf_share_no_port(check):
    net = fabrics.two_tier()
    lost, home = cut(net, ("leaf02", 21)), net.cut("leaf02", 27)
    net.connect("leaf02", 27, "spine03", 36)
    result = check(dumps.ibnetdiscover(net))
    (moved,), (missing,) = of_rule(result, "tree-miswired"), of_rule(result, "tree-missing-uplink")
    assert moved.actions == (f"Move the end at spine03 port 36 to {home[0]} port {home[1]}",)
    assert ports(missing) == lost


def test_a_cable_that_displaces_none_gets_no_advice_to_unplug_it(check):
    net = fabrics.two_tier()
    net.connect("leaf01", 38, "leaf04", 39)
    steps = " ".join(only(check(dumps.ibnetdiscover(net)), "tree-miswired").actions)
    assert "plan" in steps and "nplug" not in steps


def test_where_any_of_several_cables_may_be_wrong_all_are_named_and_none_is_moved(check):
    rng = random.Random(1)
    net = designs.build(designs.TREES["two links side by side"](rng), rng, designs.SCATTERED)
    first, second = net.named("leaf")[:2]
    one = net.between(first, "spine")[0]
    net.swap(one, next(end for end in net.between(second, "spine") if net.peers[end][0] != net.peers[one][0]))
    finding = only(check(dumps.ibnetdiscover(net)), "tree-miswired")
    assert len(finding.ends) == 12 and finding.actions[0].startswith("Compare")


def test_a_ratio_that_damage_may_have_caused_is_not_offered_for_acceptance(check):
    net = fabrics.two_tier(6, 4, 8, 8)
    for spine in net.named("spine")[2:]:  # the cables of the last leaf's last ports were never laid
        for port, (far, _) in net.cabled(spine):
            if far == "leaf06":
                net.cut(spine, port)
    for finding in alarms(check(dumps.ibnetdiscover(net))):
        assert "oversubscription" not in (finding.accept or "")
    assert alarms(check(dumps.ibnetdiscover(net)))


@pytest.mark.parametrize("dead", [("spine02", "spine03"), ("spine02", "spine06")])
def test_two_dead_spines_are_one_finding_each(check, dead):
    net = fabrics.two_tier(6, 8, 8, 8)
    facing = [{far for _, far in net.cabled(name)} for name in dead]
    for name in dead:
        net.remove(name)
    assert sorted(map(sorted, map(ports, alarms(check(dumps.ibnetdiscover(net)))))) == sorted(
        map(sorted, facing)
    )


def line_cards(net, director):
    cards = {device.description: name for name, device in net.devices.items()}
    return [cards[text] for text in sorted(cards) if director in text and "/L" in text]


@pytest.mark.parametrize(
    ("name", "dead"),
    [
        ("split ports", lambda net: [sorted(net.named("spine"))[1]]),
        ("leaves on part-filled directors", lambda net: line_cards(net, "east")[3:4]),
        ("2D torus", lambda net: ["sw005"]),
        ("3D torus", lambda net: ["sw007"]),
        ("full mesh", lambda net: ["sw002"]),
        ("dragonfly", lambda net: ["sw001"]),
        ("dragonfly+", lambda net: [sorted(net.named("spine"))[1]]),
    ],
)
def test_a_dead_switch_is_one_finding_that_names_the_ports_that_faced_it(check, name, dead):
    net = in_order(name)
    ends = [far for switch in dead(net) for _, far in net.cabled(switch) if net.devices[far[0]].is_switch]
    facing = {(net.devices[far].guid, port) for far, port in ends}
    for switch in dead(net):
        net.remove(switch)
    finding = only(check(dumps.ibnetdiscover(net)), "node-missing")
    assert {(int(end.guid, 16), end.port) for end in finding.ends} == facing
    assert ("line card" in finding.title) == ("director" in name)


def test_a_missing_trunk_cable_has_its_own_rule_and_the_summary_names_the_shape(check, cli):
    net = in_order("2D torus, two links")
    lost = cut(net, net.between("sw004", "sw")[1])
    Path("dump").write_text(dumps.ibnetdiscover(net))
    assert ports(only(ibdoctor.check("dump"), "link-missing")) == lost
    assert "Shape: a torus" in cli("check", "dump", "--all").stdout


def test_a_ring_that_is_open_names_its_two_ends(check):
    net = in_order("ring")
    lost = cut(net, *net.between("sw002", "sw003"))
    assert named(check(dumps.ibnetdiscover(net))) == lost


def test_two_server_models_are_healthy_and_a_dead_rail_leaf_blames_only_those_that_used_it(check):
    net = in_order("rails, two server models")
    assert not alarms(check(dumps.ibnetdiscover(net)))
    hosts = {far.split()[0] for _, (far, _) in net.cabled("leaf005") if far.startswith("gpu")}
    net.remove("leaf005")
    finding = only(check(dumps.ibnetdiscover(net)), "node-missing")
    assert {end.name for end in finding.ends if not end.port} == hosts and "mlx5_5" in finding.symptoms[
        0
    ].title


def test_a_leaf_whose_hosts_are_off_is_told_from_an_empty_one(check):
    def title(leaf):
        net = fabrics.two_tier()
        for end in net.between(leaf, "node"):
            net.cut(*end)
        (finding,) = check(dumps.ibnetdiscover(net)).findings
        return finding.severity, finding.title

    assert title("leaf02") == ("info", "leaf02 has no hosts: they may all be off")
    assert title("leaf06") == ("info", "leaf06 has no hosts")


def test_a_rail_leaf_without_its_hosts_is_named_and_the_spare_ports_are_not(check):
    net = fabrics.rail_optimised()
    cut(net, *net.between("leaf07", "gpu"))
    finding = only(check(dumps.ibnetdiscover(net)), "node-missing")
    assert finding.title == "leaf07 has lost all of its hosts" and not ports(finding)


def test_ports_that_are_shuffled_over_the_whole_panel_leave_no_gap(check):
    rng, net = random.Random(0), fabrics.two_tier(6, 6, 6, 6)
    numbers = dict(enumerate(rng.sample(range(1, 41), 40), 1))

    def moved(end):
        return (end[0], numbers[end[1]]) if net.devices[end[0]].is_switch else end

    net.peers = {moved(one): moved(other) for one, other in net.peers.items()}
    net.links = {moved(end): link for end, link in net.links.items()}
    assert not alarms(check(dumps.ibnetdiscover(net)))


def test_the_intended_plan_is_the_undamaged_fabric_s(cli):
    net = fabrics.two_tier()
    Path("whole").write_text(dumps.ibnetdiscover(net))
    cut(net, ("leaf02", 23))
    net.swap(("leaf03", 21), ("leaf05", 28))
    Path("damaged").write_text(dumps.ibnetdiscover(net))
    cli("export", "plan", "damaged", "--intended", "-o", "plan.csv")
    rows = list(csv.reader(Path("plan.csv").read_text("utf-8-sig").splitlines()))
    assert [row[:-1] for row in rows] == list(csv.reader(cli("export", "plan", "whole").stdout.splitlines()))
    assert sum(row[-1] == "inferred: almost certain" for row in rows) == 3
    assert not alarms(ibdoctor.check("whole", plan="plan.csv"))
    assert len(alarms(ibdoctor.check("damaged", plan="plan.csv"))) == 2


def test_a_plan_that_the_site_has_corrected_settles_it(cli):
    net = fabrics.two_tier(6, 4, 7, 8)
    cut(net, ("leaf02", 23))
    Path("dump").write_text(dumps.ibnetdiscover(net))
    rows = cli("export", "plan", "dump", "--intended").stdout.splitlines()
    Path("plan.csv").write_text("\n".join(row for row in rows if "inferred" not in row))
    assert alarms(ibdoctor.check("dump")) and not alarms(ibdoctor.check("dump", plan="plan.csv"))


def test_the_intended_plan_keeps_a_dead_switch_s_place(cli):
    net = fabrics.two_tier()
    net.remove("spine02")
    Path("dump").write_text(dumps.ibnetdiscover(net))
    cli("export", "plan", "dump", "--intended", "-o", "plan.csv")
    assert "gone-switch-1" in only(ibdoctor.check("dump", plan="plan.csv"), "node-missing").title


@pytest.mark.parametrize("by_its_leaves", [False, True])
def test_an_old_tree_hung_on_the_cores_is_left_alone(check, by_its_leaves):
    net = fabrics.three_tier(3, 4, ports=20)
    spines = [net.switch(f"oldspine{n}") for n in range(2)]
    leaves = [net.switch(f"oldleaf{n}") for n in range(4)]
    for number, leaf in enumerate(leaves):
        for port in (1, 2):
            net.host(f"old{number}{port}", leaf, port), net.append(leaf, 20 + port, spines[port - 1])
    hung = leaves if by_its_leaves else spines
    for number, core in enumerate(net.named("core")):
        net.connect(hung[number % len(hung)], 30 + number // len(hung), core, 20)
    assert not alarms(check(dumps.ibnetdiscover(net)))


def test_a_management_leaf_on_the_top_ports_of_two_spines_has_lost_nothing(check):
    net = fabrics.two_tier()
    net.switch("mgmt"), net.connect("mgmt", 39, "spine01", 40), net.connect("mgmt", 40, "spine02", 40)
    for port in range(1, 7):
        net.host(f"admin{port}", "mgmt", port)
    assert not alarms(check(dumps.ibnetdiscover(net)))


def test_a_baseline_outweighs_the_pattern(check):
    net = fabrics.two_tier()
    net.cut("leaf02", 27), net.connect("leaf02", 27, "spine04", 30)  # a bad port was avoided
    before = dumps.ibnetdiscover(net)
    net.cut("leaf02", 27), net.connect("leaf02", 27, "spine03", 36)
    finding = only(check(dumps.ibnetdiscover(net), baseline=[before]), "tree-miswired")
    assert "spine04 port 30" in finding.actions[0]


def test_an_uplink_swapped_with_a_core_s_cable_leaves_the_core_a_core(check):
    net = fabrics.three_tier(3, 4)
    net.swap(("leaf001", 5), ("core009", 3))
    assert [tier.switches for tier in check(dumps.ibnetdiscover(net)).summary.tiers] == [12, 12, 16]


def tangle(rng):
    """A small tree, with cables cut, crossed and added until little of it is left."""
    net = rng.choice(
        [fabrics.two_tier(rng.randint(2, 5), rng.randint(2, 3), 3, 6, 16), fabrics.three_tier(2, 2, ports=16)]
    )
    switches = [name for name, device in net.devices.items() if device.is_switch]
    for _ in range(rng.randint(0, 25)):
        ends = [(rng.choice(switches), rng.randint(1, 16)) for _ in range(2)]
        for end in ends:
            if end in net.peers:
                net.cut(*end)
        if ends[0] != ends[1] and rng.random() < 0.6:
            net.connect(*ends[0], *ends[1])
    return net


@pytest.mark.parametrize("seed", range(int(os.environ.get("IBDOCTOR_TANGLES", 60))))
def test_whatever_the_cabling_the_intended_plan_uses_no_port_twice(cli, seed):
    rng = random.Random(seed)
    Path("dump").write_text(dumps.ibnetdiscover(tangle(rng)))
    Path("config").write_text(rng.choice(["", '[[tree.switches]]\nname = "leaf*"\nuplinks = 7']))
    assert cli("check", "dump", "--config", "config", "-o", "report.html").returncode in (0, 1)
    rows = list(
        csv.reader(cli("export", "plan", "dump", "--intended", "--config", "config").stdout.splitlines())
    )
    ends = [(row[at], row[at + 1]) for row in rows[1:] for at in (0, 4)]
    assert len(ends) == len(set(ends)) > 0


def test_an_empty_slot_is_no_dead_line_card_unless_the_past_had_one_there(check):
    net = in_order("a part-filled director")
    before = dumps.ibnetdiscover(net)
    assert not alarms(check(before))
    net.remove(line_cards(net, "big")[1])
    only(check(dumps.ibnetdiscover(net), baseline=[before]), "node-missing")


@pytest.mark.parametrize("name", ["uplinks in any free port", "uplinks to any spine"])
def test_where_ports_are_in_no_order_the_switch_is_named_and_no_port(check, name):
    net = in_order(name)
    leaf = net.named("leaf")[2]
    net.cut(leaf, next(number for number, far in net.cabled(leaf) if far[0].startswith("spine")))
    finding = only(check(dumps.ibnetdiscover(net)), "tree-missing-uplink")
    assert leaf in finding.title
    assert not ports(finding)


def test_a_dead_leaf_among_two_server_models_is_one_finding(check):
    for place in range(1, 7):
        net = in_order("rails, two server models")
        net.remove(sorted(net.named("leaf"))[place])
        only(check(dumps.ibnetdiscover(net)), "node-missing")
