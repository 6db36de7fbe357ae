import pytest

import ibdoctor
from tests.bed import dumps, fabrics, hosts, monitoring
from tests.bed.findings import alarms, only, status

LATER = "2026-01-15T10:00:10+00:00"


@pytest.fixture
def net():
    return fabrics.one_switch()


@pytest.fixture
def grown(check, net):
    def run(counter, *more, **changes):
        files = [
            hosts.adapter_files(net.devices["node002"], **{counter: value}, **changes) for value in (0, 5000)
        ]
        return check(hosts.sample("node002", files[0]), hosts.sample("node002", files[1], LATER), *more)

    return run


@pytest.mark.parametrize(
    ("changes", "severity"),
    [
        ({"device__current_link_width": 8}, "critical"),
        ({"device__max_link_speed": "32.0 GT/s PCIe"}, "warning"),
    ],
)
def test_pcie_is_critical_when_it_caps_the_link(net, tmp_path, changes, severity):
    hosts.write_tree(tmp_path / "infiniband/mlx5_0", hosts.adapter_files(net.devices["node002"], **changes))
    assert only(ibdoctor.check(tmp_path), "pcie-degraded").severity == severity


def test_a_host_that_disagrees_with_its_switch(check, net):
    files = hosts.adapter_files(net.devices["node002"], ports__1__rate="100 Gb/sec (4X EDR)")
    assert (
        "the host sees 4X EDR"
        in only(check(dumps.ibnetdiscover(net), hosts.sample("node002", files)), "link-degraded").title
    )


def test_transport_errors_are_a_symptom_of_a_bad_link(grown, net):
    counter = "ports__1__hw_counters__packet_seq_err"
    only(grown(counter, dumps.ibnetdiscover(net)), "rdma-transport-errors")
    net.links["node002", 1].rate = "1xHDR"
    finding = only(
        grown(counter, dumps.ibnetdiscover(net), ports__1__rate="50 Gb/sec (1X HDR)"), "link-degraded"
    )
    assert [symptom.rule for symptom in finding.symptoms] == ["rdma-transport-errors"]


@pytest.mark.parametrize(
    ("counter", "words"),
    [
        ("ethtool__tx_prio3_pause", "cannot keep up"),
        ("ethtool__rx_prio3_pause", "in the network"),
        ("ports__1__hw_counters__rp_cnp_ignored", "ignores congestion notices"),
    ],
)
def test_roce_ports_get_host_rules_and_no_fabric_rules(grown, counter, words):
    result = grown(counter, ports__1__link_layer="Ethernet", ports__1__rate="25 Gb/sec (1X EDR)")
    assert (
        words in only(result, "rdma-congestion").title and status(result, "link-degraded").status == "skipped"
    )


def test_drivers_from_pdsh(check):
    lines = [f"n{n}: MLNX_OFED_LINUX-{'5.4-3.1.0.0' if n == 2 else '5.8-1.0.1.1'}:" for n in range(4)]
    assert [end.name for end in only(check("\n".join(lines)), "driver-mismatch").ends] == ["n2"]


@pytest.mark.parametrize(("xid", "severities"), [(0, []), (13, []), (79, ["critical"])])
def test_hardware_xids_are_told_from_application_errors(check, xid, severities):
    found = alarms(check(monitoring.gpu_page(["n1", "n2"], {("n2", 3): xid})))
    assert [f.severity for f in found] == severities and all(f.affected == ("job 4710",) for f in found)


@pytest.mark.parametrize(
    ("series", "first", "second", "is_bad"),
    [
        ("DCGM_FI_DEV_PCIE_REPLAY_COUNTER{", 40, 90, True),
        ("DCGM_FI_DEV_PCIE_REPLAY_COUNTER{", 40, 40, False),
        ("DCGM_FI_DEV_ROW_REMAP_FAILURE{", 1, 1, True),
        ('DCGM_EXP_CLOCK_EVENTS_COUNT{clock_event="hw_power_brake",', 1, 2, True),
        ('DCGM_EXP_CLOCK_EVENTS_COUNT{clock_event="power_cap",', 1, 2, False),
    ],
)
def test_other_gpu_faults(check, series, first, second, is_bad):
    pages = [
        f'{series}gpu="0",Hostname="n1"}} {value} {1700000000000 + 60000 * n}\n'
        for n, value in enumerate((first, second))
    ]
    assert [f.rule for f in alarms(check(*pages))] == ["gpu-fault"] * is_bad


def test_a_gpu_may_slow_its_pcie_link_but_not_narrow_it(check):
    def page(width):
        values = {
            "current_link_speed": 2.5,
            "max_link_speed": 16,
            "current_link_width": width,
            "max_link_width": 16,
        }
        return "".join(
            f'mlp_node_exporter_nvidia_{name}{{device="0",instance="n1:9100"}} {v}\n'
            for name, v in values.items()
        )

    assert not alarms(check(page(16)))
    only(check(page(8)), "pcie-degraded")


def test_a_pod_s_finding_names_its_job(check):
    labels = '{device="mlx5_0",pod="train-0",namespace="ml",instance="n1"}'
    pages = [
        f"rdma_exporter_pod_infiniband_packet_seq_err_total{labels} {900 * n} {1700000000000 + 60000 * n}\n"
        for n in (0, 1)
    ]
    job = 'mlp_customtask_instance_info{pod="train-0",mlp_customtask="llm"} 1\n'
    assert only(check(pages[0], pages[1] + job), "rdma-transport-errors").affected == (
        "pod ml/train-0 (job llm)",
    )
