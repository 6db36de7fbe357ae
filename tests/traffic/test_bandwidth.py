import pytest

from tests.bed import dumps, fabrics, hosts, routing
from tests.bed.findings import alarms, only, ports, status

NET = fabrics.two_tier(4, 2, 4, 4)
TOPOLOGY, HOSTS, TABLES = dumps.ibnetdiscover(NET), NET.named("node"), routing.tables(NET)


def results(is_slow, net=NET):
    pairs = [(one, other) for one in HOSTS for other in HOSTS if one < other]
    return "".join(routing.perftest(net, *pair, 60 if is_slow(*pair) else 194) for pair in pairs)


def test_the_host_that_the_slow_pairs_share(check):
    finding = only(check(TOPOLOGY, results(lambda *pair: "node006" in pair)), "bandwidth-low")
    assert finding.title == "node006 mlx5_0 is slow: 15 slow tests share it" and "node006" in finding.drain


def test_two_slow_hosts_are_two_findings(check):
    result = check(TOPOLOGY, results(lambda *pair: bool({"node006", "node011"} & {*pair})))
    assert sorted(own.title.split()[0] for own in alarms(result)) == ["node006", "node011"]


@pytest.mark.parametrize("both_ways", [True, False])
def test_the_link_that_the_slow_pairs_share(check, both_ways):
    link = NET.ends("leaf02", 22)

    def crosses(one, other):
        ways = [(one, other), (other, one)][: 1 + both_ways]
        return any(link & set(routing.walk(NET, TABLES, *way)[0]) for way in ways)

    finding = only(check(TOPOLOGY, routing.dump_fts(NET, TABLES), results(crosses)), "bandwidth-low")
    assert ports(finding) == link and not finding.drain


def test_one_slow_pair_blames_neither_end(check):
    both_ends = routing.perftest(NET, "node001", "node006", 60) + routing.perftest(
        NET, "node006", "node001", 60
    )
    finding = only(check(TOPOLOGY, both_ends), "bandwidth-low")
    assert "another partner" in finding.actions[0] and not finding.drain


def test_a_test_is_held_to_its_own_path(check):
    net = fabrics.two_tier(4, 2, 4, 4)
    net.links["node006", 1].rate = "1xHDR"
    result = check(dumps.ibnetdiscover(net), routing.perftest(net, "node001", "node006", 48))
    assert only(result, "link-degraded").symptoms == () and status(result, "bandwidth-low").status == "passed"


def test_a_slow_pcie_link_explains_the_slow_tests(check):
    files = hosts.adapter_files(NET.devices["node006"], device__current_link_width=4)
    finding = only(
        check(TOPOLOGY, hosts.sample("node006", files), results(lambda *pair: "node006" in pair)),
        "pcie-degraded",
    )
    assert [own.rule for own in finding.symptoms] == ["bandwidth-low"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (routing.perftest(NET, "node001", "node006", 23300).replace("Gb/sec", "MB/sec"), "passed"),
        (routing.perftest(NET, "node001", "node006", 12000).replace("Gb/sec", "MiB/sec"), "failed"),
        (routing.perftest(NET, "node001", "node006", 195, "RDMA_Write Bidirectional BW Test"), "failed"),
        (routing.perftest(NET, "node001", "node006", 3, size=64), "skipped"),
        (routing.perftest(NET, "node001", "node006", 3).replace("LID 0x07", "LID 0000"), "skipped"),
        (routing.nccl(HOSTS, 23), "passed"),
        (routing.nccl(HOSTS, 180, ranks=8), "passed"),
        (routing.nccl(HOSTS, 6), "failed"),
        (routing.nccl(HOSTS, 1, size=2**20), "skipped"),
        (routing.nccl(HOSTS[:1], 6, ranks=8), "skipped"),
    ],
    ids=range(10),
)
def test_units_sizes_and_kinds_of_test(check, text, expected):
    result = check(TOPOLOGY, text)
    assert (status(result, "bandwidth-low").status, result.complete) == (expected, True)


def test_a_collective_is_held_to_the_rails_that_its_ranks_use(check):
    topology, names = dumps.ibnetdiscover(fabrics.rail_optimised()), ["gpu001", "gpu002", "gpu003", "gpu004"]
    assert not alarms(check(topology, routing.nccl(names, 23)))
    runs = [
        routing.nccl(pair, 23 if "gpu003" in pair else 95, 4)
        for pair in (names[:2], names[1:3], names[2:], names[::3])
    ]
    assert only(check(topology, "".join(runs)), "bandwidth-low").title.startswith("gpu003 is slow")


def test_a_test_that_cannot_be_placed_is_named(check):
    assert "3f2a9c1b7d4e" in check(TOPOLOGY, routing.nccl(["node001", "3f2a9c1b7d4e"], 6)).problems[0]
    text = routing.perftest(NET, "node001", "node006", 60).replace("LID 0x07", "LID 0x99")
    assert "LID 153" in check(TOPOLOGY, text).problems[0]
