"""`triage --log`: the culprit is named once, and no victim is excluded."""

from pathlib import Path

import pytest

import ibdoctor
from tests.bed import dumps, fabrics, job_faults, jobs, opensm, routing
from tests.bed.findings import alarms
from tests.bed.jobs import JobLog

CASES = Path(__file__).with_name("cases")
HOSTS = [f"gpu{n:03}" for n in range(1, 17)]
NET = fabrics.rail_optimised()
TOPOLOGY = dumps.ibnetdiscover(NET, "Thu Jan  1 10:00:00 2026")


def job(**options):
    return JobLog(HOSTS, 4, **options).begin()


def the_one(answer):
    assert len(answer["alarms"]) == 1, [finding["title"] for finding in answer["alarms"]]
    return answer["alarms"][0]


def names(finding):
    return [end["name"] for end in finding["ends"]]


@pytest.mark.parametrize("prefix", jobs.PREFIXES)
@pytest.mark.parametrize("dialect", jobs.NCCL)
def test_a_port_that_drops(triage, dialect, prefix):
    log = job(dialect=dialect, prefix=prefix).port_error("gpu005", 2)
    log.fail("gpu004", "gpu005", 2).fail("gpu005", "gpu006", 2).fail("gpu004", "gpu005", 2, status=5)
    answer = triage(log.lose("gpu003", "gpu004").text())
    assert names(the_one(answer)) == ["gpu005" if dialect in jobs.NCCL[:3] else "gpu005 mlx5_2"]
    assert (answer["exclude"], answer["exit"]) == (["gpu005"], 1)


def test_a_capture_gives_both_ends_of_the_cable(triage):
    finding = the_one(
        triage(job().port_error("gpu005", 2).fail("gpu004", "gpu005", 2).text(), capture=[TOPOLOGY])
    )
    assert [(end["name"], end["port"]) for end in finding["ends"]] == [("gpu005 mlx5_2", 1), ("leaf03", 5)]


def test_the_subnet_manager_s_drop_is_part_of_the_same_finding(triage):
    adapter = NET.peers["leaf03", 5][0]
    manager = opensm.Log(NET)
    manager.add(120, "SUBNET UP")
    manager.bounce(31, adapter)
    answer = triage(
        job(dialect="2.27").fail("gpu004", "gpu005", 2).text(), capture=[TOPOLOGY, manager.text()]
    )
    assert [symptom["rule"] for symptom in the_one(answer)["symptoms"]] == ["link-flapping"]
    assert answer["exclude"] == ["gpu005"]


def test_a_silent_host_is_found_by_those_that_blame_it(triage):
    log = job().fail("gpu004", "gpu005", 1).fail("gpu006", "gpu005", 1)
    log.fail("gpu003", "gpu004", 1, seconds=40).fail("gpu002", "gpu004", 1, seconds=41)
    answer = triage(**{host: log.text(host) for host in HOSTS})
    assert (names(the_one(answer)), answer["exclude"]) == (["gpu005 mlx5_1"], ["gpu005"])


def test_without_info_lines_the_host_that_blames_several_is_the_address_that_they_blame(triage):
    log = JobLog(HOSTS, 4).begin(with_info=False)
    for neighbour in ("gpu004", "gpu006"):
        log.fail(neighbour, "gpu005").fail("gpu005", neighbour)
    assert triage(log.text())["exclude"] == ["gpu005"]


def test_an_address_with_no_name_is_named_and_nobody_is_excluded(triage):
    log = JobLog(HOSTS, 4).begin(with_info=False).fail("gpu004", "gpu005").fail("gpu006", "gpu005")
    answer = triage(log.text())
    assert (names(the_one(answer)), answer["exclude"]) == ([log.address("gpu005")], [])


def test_two_hosts_that_only_blame_each_other(triage):
    answer = triage(job().fail("gpu004", "gpu005").fail("gpu005", "gpu004").text())
    assert (sorted(names(the_one(answer))), answer["exclude"]) == (["gpu004", "gpu005"], [])
    assert "ib_write_bw -d mlx5_0" in the_one(answer)["actions"][0]


def test_a_victim_that_many_then_lose_is_not_the_culprit(triage):
    log = (
        job()
        .fail("gpu004", "gpu009")
        .fail("gpu002", "gpu004", seconds=40)
        .fail("gpu008", "gpu004", seconds=40)
    )
    assert triage(log.text())["exclude"] == []


def test_the_only_peer_of_a_silent_host_is_not_the_culprit(triage):
    log = job().fail("gpu004", "gpu009").fail("gpu002", "gpu004", seconds=40)
    answer = triage(log.text())
    assert (sorted(names(the_one(answer))), answer["exclude"]) == (["gpu004", "gpu009"], [])


def test_a_ring_breaks_at_the_host_in_both_failures(triage):
    assert triage(job().fail("gpu004", "gpu005").fail("gpu005", "gpu006").text())["exclude"] == ["gpu005"]
    log = job().fail("gpu005", "gpu006").fail("gpu004", "gpu005").lose("gpu006", "gpu005")
    assert triage(log.text())["exclude"] == ["gpu005"]


def test_the_lids_of_one_hung_host_are_not_several_peers(triage):
    log = job(dialect="ucx")
    for rail in range(4):
        log.fail("gpu004", "gpu009", rail)
    assert triage(log.text())["exclude"] == []
    assert triage(log.fail("gpu004", "gpu003").text())["exclude"] == ["gpu004"]


@pytest.mark.parametrize("pairs", [[(1, 2), (2, 3), (3, 4)], [(1, 2), (2, 3), (9, 10), (10, 11)]])
def test_live_hosts_that_blame_each_other_in_several_places_share_a_link(triage, pairs):
    log = job()
    for one, other in pairs:
        log.fail(HOSTS[one], HOSTS[other]).fail(HOSTS[other], HOSTS[one])
    answer = triage(log.text())
    assert ("on that rail" in the_one(answer)["title"], answer["exclude"]) == (True, [])


def test_ucx_names_a_lid_and_the_capture_its_host(triage):
    lids = {("gpu005", 2): NET.devices[NET.peers["leaf03", 5][0]].lid}
    log = job(dialect="ucx", lids=lids).fail("gpu004", "gpu005", 2).fail("gpu006", "gpu005", 2)
    assert triage(log.text(), capture=[TOPOLOGY])["exclude"] == ["gpu005"]
    assert triage(log.text())["exclude"] == []


def test_two_hosts_that_hang(triage):
    log = (
        job()
        .fail("gpu004", "gpu005")
        .fail("gpu006", "gpu005")
        .fail("gpu010", "gpu011")
        .fail("gpu012", "gpu011")
    )
    assert triage(log.text())["exclude"] == ["gpu005", "gpu011"]


def test_the_same_senders_failing_to_two_hosts_is_no_fault_of_those(triage):
    log = job()
    for sender in HOSTS[:4]:
        log.fail(sender, "gpu009").fail(sender, "gpu012")
    assert triage(log.text())["exclude"] == []


def test_a_rail(triage):
    log = job().fail("gpu001", "gpu009", 3).fail("gpu002", "gpu010", 3).fail("gpu012", "gpu004", 3)
    answer = triage(log.text())
    assert ("mlx5_3" in the_one(answer)["title"], answer["exclude"]) == (True, [])


def test_the_link_on_all_their_routes(triage):
    net = fabrics.two_tier(4, 4, 4, 4)
    tables, hosts, link = routing.tables(net), net.named("node"), net.ends("leaf01", 21)
    log = JobLog(hosts).begin()
    for one, other in ((one, other) for one in hosts for other in hosts if one < other):
        if link & {*routing.walk(net, tables, one, other)[0], *routing.walk(net, tables, other, one)[0]}:
            log.fail(one, other)
    answer = triage(log.text(), capture=[dumps.ibnetdiscover(net), routing.dump_fts(net, tables)])
    assert {(end["name"], end["port"]) for end in the_one(answer)["ends"]} == link
    assert answer["exclude"] == []


def test_hosts_that_drop_together_point_at_their_switch(triage):
    net = fabrics.two_tier()
    text = (CASES / "port-events.log").read_text()
    assert names(the_one(triage(text))) == ["gpu01", "gpu02", "gpu03"]
    answer = triage(text.replace("gpu0", "node00"), capture=[dumps.ibnetdiscover(net)])
    assert (names(the_one(answer)), answer["exclude"]) == (["leaf01"], [])


@pytest.mark.parametrize(
    ("last_words", "exclude"),
    [
        ("[rank17]: torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB", []),
        ("srun: error: gpu005: task 17: Out Of Memory", []),
        ("[rank17]: RuntimeError: CUDA error: uncorrectable ECC error encountered", ["gpu005"]),
        ("srun: error: Node failure on gpu005", ["gpu005"]),
        ("gpu005: [ 4242.1] NVRM: Xid (PCI:0000:9a:00): 79, pid=1, GPU has fallen off the bus.", ["gpu005"]),
    ],
)
def test_a_peer_that_died_of_something_else(triage, last_words, exclude):
    answer = triage(job().say("gpu005", last_words).fail("gpu004", "gpu005").fail("gpu006", "gpu005").text())
    assert the_one(answer)["title"].startswith("Not the fabric")
    assert (names(the_one(answer)), answer["exclude"]) == (["gpu005"], exclude)


@pytest.mark.parametrize("dialect", ["2.14", "2.29", "ucx"])
@pytest.mark.parametrize("status", [4, 13])
def test_a_memory_or_protocol_error_sends_nobody_to_a_rack(triage, dialect, status):
    answer = triage(job(dialect=dialect).fail("gpu004", "gpu005", status=status).text(), capture=[TOPOLOGY])
    finding = the_one(answer)
    assert finding["title"].startswith("Not the fabric")
    assert (finding["drain"], answer["exclude"], {end["port"] for end in finding["ends"]}) == (
        None,
        [],
        {None},
    )


def test_a_failure_that_the_log_does_not_explain_is_no_pass(triage):
    assert triage(job(dialect="ucx").lose("gpu004", "gpu005").text())["exit"] == 3


def test_the_kernel_s_lines_join_the_finding_and_other_faults_stand_apart():
    found = alarms(ibdoctor.check(CASES / "retry-exceeded"))
    assert [(finding.rule, finding.ends[0].name) for finding in found] == [
        ("job-network-error", "gpu010 mlx5_4"),
        ("adapter-fault", "gpu008"),
        ("gpu-fault", "gpu006"),
        ("job-transport", "gpu011"),
    ]
    assert [symptom.rule for symptom in found[0].symptoms] == ["cable-health"]


def test_real_logs(real):
    assert [f.title[:14] for f in alarms(ibdoctor.check(real / "nccl/status-4.log"))] == ["Not the fabric"]
    (finding,) = alarms(ibdoctor.check(real / "nccl/status-12-roce.log"))
    assert ([end.name for end in finding.ends], finding.drain) == (
        ["kp-ddp-worker-0", "10.216.210.236"],
        None,
    )


@pytest.mark.parametrize("seed", [0, 2, 4])
def test_a_sample_of_the_benchmark(seed, tmp_path):
    score = job_faults.trial(seed, tmp_path)
    assert score.counts["logs"] > 10
    assert [wrong for wrong in score.wrongs if not ("bad trunk" in wrong and "log alone" in wrong)] == []
