import io

import openpyxl
import pytest

import ibdoctor
from tests.bed import dumps, fabrics
from tests.bed.findings import alarms, only, ports


@pytest.fixture
def net():
    return fabrics.two_tier()


def rows(net):
    return [(*one, *other) for one, other in net.peers.items() if one < other]


def plan(net, header="From,From port,To,To port", between=","):
    return "\n".join([header, *(between.join(map(str, row)) for row in rows(net))]) + "\n"


def workbook(net):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for row in [["Hall 2"], [], ["Src Device", "Src Port", "Dst Device", "Dst Port"], *rows(net)]:
        book.active.append(row)
    book.save(stream)
    return stream.getvalue()


@pytest.mark.parametrize(
    "write",
    [
        plan,
        workbook,
        lambda net: plan(
            net, "Cabling, hall 2;;;\nA-END DEVICE;A-END PORT;B-END DEVICE;B-END PORT", ";"
        ).upper(),
        lambda net: plan(net, "Switch\tPort\tNeighbor\tPort", "\t").encode("utf-16"),
    ],
)
def test_plans_as_people_keep_them(check, net, write):
    planned = write(net)
    assert not alarms(check(dumps.ibnetdiscover(net), plan=planned))
    net.swap(("node002", 1), ("node020", 1))
    assert ports(only(check(dumps.ibnetdiscover(net), plan=planned), "plan-mismatch")) == net.ends(
        "node002", 1
    ) | net.ends("node020", 1)


def test_missing_and_extra_cables(check, net):
    planned = plan(net)
    gone = net.ends("leaf02", 22)
    net.cut("leaf02", 22), net.remove("node048"), net.host("rogue", "leaf06", 9)
    found = alarms(check(dumps.ibnetdiscover(net), plan=planned))
    assert {f.rule for f in found} == {"plan-mismatch"}
    assert sorted(map(sorted, map(ports, found))) == sorted(
        map(sorted, [gone, {("leaf06", 8), ("node048", 1)}, net.ends("rogue", 1)])
    )


def test_cage_labels_and_locations(check):
    net = fabrics.one_switch(
        4, ports=64, rate="4xNDR", switch_id=fabrics.QUANTUM_2, adapter_id=fabrics.CONNECTX_7
    )
    net.links["node003", 1].rate = "1xNDR"
    lines = [f"node00{n},mlx5_0,A{n},{n},leaf01,1/{(n + 1) // 2}/{2 - n % 2},B1" for n in range(1, 5)]
    planned = "\n".join(["Host,HCA,Rack,U,Switch,Switch port,Switch rack", *lines])
    assert [
        end.location for end in only(check(dumps.ibnetdiscover(net), plan=planned), "link-degraded").ends
    ] == ["rack B1", "rack A3, U3"]


@pytest.mark.parametrize(
    ("row", "message"),
    [("leaf01,1,node009,1", "row 98: .*already has a cable"), ("leaf01,77,x,1", 'row 98: .*no port "77"')],
)
def test_an_ambiguous_plan_names_the_row(check, net, row, message):
    with pytest.raises(ibdoctor.IbdoctorError, match=message):
        check(dumps.ibnetdiscover(net), plan=plan(net) + row)


@pytest.mark.parametrize("end", [("node005", 1), ("leaf02", 22)])
def test_a_cable_gone_since_the_baseline_has_both_ends(check, net, end):
    before, ends = dumps.ibnetdiscover(net), net.ends(*end)
    net.cut(*end)
    finding = only(check(dumps.ibnetdiscover(net), baseline=[before]), "link-down")
    assert (ports(finding), finding.change) == (ends, "new")


def test_a_dead_switch_is_one_finding_with_what_was_behind_it(check, net):
    before = dumps.ibnetdiscover(net)
    net.remove("leaf06")
    finding = only(check(dumps.ibnetdiscover(net), baseline=[before]), "node-missing")
    assert finding.ends[0].name == "leaf06" and "8 adapters" in finding.title


def test_findings_are_new_persisting_or_fixed(check, net):
    net.links["node001", 1].rate = net.links["node020", 1].rate = "1xHDR"
    before = dumps.ibnetdiscover(net)
    net.links["node001", 1].rate, net.links["node030", 1].rate = "4xHDR", "1xHDR"
    result = check(dumps.ibnetdiscover(net), baseline=[before])
    assert {f.ends[1].host: f.change for f in alarms(result)} == {"node020": "persisting", "node030": "new"}
    assert [f.ends[1].host for f in result.fixed] == ["node001"]


def test_a_bad_cable_that_was_only_unplugged_or_not_looked_at_is_not_fixed(check, net):
    counters = dumps.ibqueryerrors(net, {("leaf03", 1): {"SymbolErrorCounter": 65535}})
    net.links["node001", 1].rate = "1xHDR"
    before = [dumps.ibnetdiscover(net), counters]
    net.cut("node001", 1)
    assert check(dumps.ibnetdiscover(net), baseline=before).fixed == ()


def test_a_baseline_of_another_fabric_is_refused(check, net):
    with pytest.raises(ibdoctor.IbdoctorError, match="another fabric"):
        check(dumps.ibnetdiscover(net), baseline=[dumps.ibnetdiscover(fabrics.two_tier(base=1 << 40))])


def test_sharp_nodes_are_no_hosts_and_upset_no_comparison(check):
    net = fabrics.two_tier(ports=41)
    for switch in net.named("leaf"):
        node = net.devices[net.host(f"sharp-{switch}", switch, 41, device_id=0xCF09)]
        node.guid, node.description = net.devices[switch].guid + 8, "Mellanox Technologies Aggregation Node"
    before, ends = dumps.ibnetdiscover(net), net.ends("leaf05", 22)
    net.cut("leaf05", 22)
    result = check(dumps.ibnetdiscover(net), baseline=[before])
    assert (ports(only(result, "link-down")), result.summary.adapters) == (ends, 48)


def test_a_dead_leaf_is_one_finding_with_a_plan_and_a_baseline(check, net):
    before, planned = dumps.ibnetdiscover(net), plan(net)
    net.remove("leaf03")
    only(check(dumps.ibnetdiscover(net), baseline=[before], plan=planned), "node-missing")


def test_a_rail_swap_that_a_dead_leaf_hides_is_not_fixed(check):
    net = fabrics.rail_optimised()
    net.swap(("gpu005 mlx5_1", 1), ("gpu005 mlx5_2", 1))
    before = dumps.ibnetdiscover(net)
    net.remove("leaf02")
    assert check(dumps.ibnetdiscover(net), baseline=[before]).fixed == ()
