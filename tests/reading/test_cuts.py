"""Cut anywhere, a healthy dump gives no warning, and a faulty one passes only if what is left is whole."""

import os
import random
import re
from typing import NamedTuple

import pytest

import ibdoctor
from ibdoctor.parsers.registry import all_formats
from tests.bed import dumps, fabrics, hosts, ibdiagnet, opensm, routing
from tests.bed.findings import ROOT, alarms
from tests.bed.hosts import card
from tests.bed.jobs import JobLog

CUTS = int(os.environ.get("IBDOCTOR_CUTS", "30"))


class Pair(NamedTuple):
    healthy: str
    faulty: str | None = None
    # For a format with no end marker: what may be left of the faulty dump, and still be a whole one.
    whole: str = "(?!)"
    beside: tuple[str, ...] = ()  # what it needs to be judged


def sample(format):
    return min((ROOT / "tests/samples" / format).glob("*.txt")).read_text()


MLXLINK = (ROOT / "tests/samples/mlxlink/switch-port.txt").read_text()


def of_fabric(dump):
    net = fabrics.two_tier(3, 2, 2, 2, ports=8)
    healthy = dump(net)
    net.links["node006", 1].rate = "1xHDR"
    return Pair(healthy, dump(net))


def of_host(dump, whole):
    roce = {"layer": "Ethernet", "lanes": 1, "speed": "EDR"}
    cards = card(0), card(1, "Down", **roce), card(2, **roce), card(3, speed="EDR", model=4119), card(4)
    return Pair(dump(*cards), dump(card(0), card(1, "Down")), whole)


def log(drops):
    entries = opensm.Log(fabrics.one_switch())
    for drop in range(drops):
        entries.bounce(100 - 10 * drop, "node002")
    return entries.text()


def of_routes(dump, whole="(?!)"):
    tables = routing.tables(TREE)
    healthy = dump(TREE, tables)
    tables["leaf03"][TREE.devices["node001"].lid] = 8
    return Pair(healthy, dump(TREE, tables), whole, (dumps.ibnetdiscover(TREE),))


def on_tree(healthy, faulty, whole="(?!)"):
    return Pair(healthy, faulty, whole, (dumps.ibnetdiscover(TREE),))


def keys(last):
    return {name: [0x7FFF, 0x8010] for name in TREE.named("node")} | {"node006": last}


def key_groups(members):
    guids = [TREE.devices[name].port_guid(1) for name in TREE.named("node")]
    groups = {"0x7fff": guids, "0x0010": guids[:members]}
    return ibdiagnet.framed(
        "".join(
            f"GROUP PKey:{key} Hosts:{len(held)}\n"
            + "".join(f"  Full n lid=0x0001 guid={g:#018x} dev=1\n" for g in held)
            for key, held in groups.items()
        )
    )


def partitions(members):
    guids = ",\n  ".join(hex(TREE.devices[name].port_guid(1)) for name in TREE.named("node")[:members])
    return f"Default=0x7fff, ipoib : ALL=limited ;\ncompute=0x10, defmember=full : {guids} ;\n"


def limits(last):
    rows = [f"{TREE.devices[name].port_guid(1):#018x} 1 5 5 4 4\n" for name in TREE.named("node")]
    return f"# ibdoctor port limits: x\n{''.join(rows)[:-4]}{last} 4\n{len(rows)} ports\n"


NET, TREE = fabrics.one_switch(), fabrics.two_tier(3, 2, 2, 2, ports=8)
INDEXED = ibdiagnet.section("INDEX_TABLE", "Name", [])
XID = 'DCGM_FI_DEV_XID_ERRORS{{gpu="{}",Hostname="node001"}} {}\n'
DRIVER = "node00{}: MLNX_OFED_LINUX-{}.10-2.1.3.1:\n"
LINES = r"(?s).*\n?"  # each line, or block, stands alone
PAIRS = {
    "ibnetdiscover": of_fabric(dumps.ibnetdiscover),
    "ibnetdiscover-p": of_fabric(dumps.ibnetdiscover_p),
    "iblinkinfo": of_fabric(dumps.iblinkinfo),
    "iblinkinfo -l": of_fabric(dumps.iblinkinfo_l),
    "ibdiagnet2.db_csv": of_fabric(
        lambda net: "# INDEX_TABLE offset: 1\n" + ibdiagnet.db_csv(net, extra=INDEXED)
    ),
    "ibdiagnet2.db_csv with no index": of_fabric(ibdiagnet.db_csv),
    "ibdiagnet2.net_dump": of_fabric(lambda net: ibdiagnet.framed(ibdiagnet.net_dump(net))),
    "ibdiagnet2.net_dump_ext": of_fabric(lambda net: ibdiagnet.framed(ibdiagnet.net_dump_ext(net))),
    "ibqueryerrors": Pair(
        dumps.ibqueryerrors(NET, {("leaf01", 1): {"PortXmitWait": 65535, "LinkDownedCounter": 2550}}),
        dumps.ibqueryerrors(
            NET, {("leaf01", 1): {"PortXmitWait": 5}, ("leaf01", 2): {"PortRcvErrors": 9000}}
        ),
    ),
    "perfquery": Pair(sample("perfquery").replace("65535", "0"), sample("perfquery")),
    "ibstat": of_host(hosts.ibstat, r"(?s).*Link layer: InfiniBand\s*"),
    "ibstatus": of_host(hosts.ibstatus, r"(?s).*link_layer:\s+InfiniBand\s*"),
    "ibv_devinfo": of_host(hosts.ibv_devinfo, r"(?s).*link_layer:\s+InfiniBand\s*"),
    "sysfs": of_host(hosts.sysfs, r"(?s).*mlx5_0/ports/1/link_layer:InfiniBand\n?"),
    "sysfs from a scan": of_host(
        lambda *cards: f"# ibdoctor host n1 at 2026-01-15T10:00:00\n{hosts.sysfs(*cards)}{hosts.DRIVER}:\n",
        "(?!)",
    ),
    "prometheus": of_host(hosts.node_exporter, "(?!)"),
    "prometheus for GPUs": Pair(
        XID.format(0, 0) + XID.format(1, 43), XID.format(0, 0) + XID.format(1, 79), r"(?s).*\} \d+\n?"
    ),
    "lspci": Pair(hosts.lspci(16, 16), hosts.lspci(16, 8), r"(?s)(?:(?!\n3).)*LnkSta:(?:(?!\n3).)*"),
    "mlxlink": Pair(
        MLXLINK.replace("2E-12", "2E-17").replace("-11.0", "-1.0"),
        MLXLINK.replace("2E-12", "2E-09").replace("-11.0", "-1.0"),
        r"(?s).*PLR\s*",
    ),
    "ibswinfo": Pair(sample("ibswinfo"), sample("ibswinfo").replace("status         | OK", "status | ERROR")),
    "ofed_info": Pair(
        DRIVER.format(1, 23) + DRIVER.format(2, 23) + DRIVER.format(3, 23),
        DRIVER.format(1, 23) + DRIVER.format(2, 23) + DRIVER.format(3, 24),
        r"(?s).*\.1:\n?",
    ),
    "saquery": Pair(dumps.saquery(NET, "node001"), dumps.saquery(NET, "node001", "node002"), r"(?s).*\.3\s*"),
    "sminfo": Pair(sample("sminfo")),
    "vendstat": Pair(sample("vendstat") + sample("vendstat").replace("-N 1", "-N 2")),
    "opensm.log": Pair(log(1), log(4), LINES),
    "ibdiagnet2.cables": Pair(
        *(
            ibdiagnet.framed(sample("ibdiagnet2.cables").replace("58C", temperature))
            for temperature in ("58C", "85C")
        )
    ),
    "ibdiagnet2.log": Pair(re.sub(r"-E- .*\n", "", sample("ibdiagnet2.log")), sample("ibdiagnet2.log")),
    "ibroute": of_routes(routing.dump_fts),
    "ibroute from OpenSM": of_routes(routing.lfts),
    "fdbs": of_routes(routing.fdbs),
    "ibdiagnet2.far": of_routes(lambda net, tables: ibdiagnet.framed(routing.far(net, tables))),
    "pkeys": on_tree(
        *(routing.pkeys(TREE, keys(last)) for last in ([0x7FFF, 0x8010], [0x7FFF])),
        r"(?s).*pkeys capacity[^\n]*(?:\n[^\n]*\n? *0?:?)?",
    ),
    "ibdiagnet2.pkey": on_tree(key_groups(6), key_groups(5)),
    "partitions.conf": on_tree(partitions(6), partitions(5), r"[^;]*;\n?"),
    "portinfo": on_tree(
        routing.portinfo(TREE),
        routing.portinfo(TREE, {("spine02", 3): {"OperVLs": "VL0"}}),
        r"(?s).*OperVLs:\.+VL0-7\n(?:G[^\n]*\n?(?:#[^:]*:?)?)?",
    ),
    "port-limits": on_tree(limits(4), limits(1)),
    "path-records": on_tree(sample("path-records"), None),
    "perftest": on_tree(*(routing.perftest(TREE, "node001", "node006", gbps) for gbps in (195, 19))),
    "nccl-tests": on_tree(*(routing.nccl(["node001", "node006"], busbw) for busbw in (23, 2))),
    "job-log": Pair(
        JobLog(["a1", "a2"]).begin().text(), JobLog(["a1", "a2"]).begin().fail("a1", "a2").text(), LINES
    ),
    "kernel-log": Pair(
        "mlx5_core 0000:ce:00.0: Port module event: module 0, Cable plugged\n", sample("kernel-log"), LINES
    ),
    "rdma-link": Pair(
        sample("rdma-link"),
        sample("rdma-link").replace("ACTIVE physical_state LINK_UP", "DOWN physical_state POLLING"),
        LINES,
    ),
    "nvidia-smi-topo": Pair(sample("nvidia-smi-topo")),
    "sinfo": Pair(sample("sinfo")),
    "scontrol": Pair(sample("scontrol")),
    "manifest": Pair(sample("manifest")),
}


def cuts(text, name, check):
    beside = PAIRS[name].beside
    places = range(1, len(text.rstrip()))
    ends = [found.end() for found in re.finditer("\n", text.rstrip())]
    chosen = random.Random(name)
    for size in {
        *chosen.sample(places, min(CUTS, len(places))),
        *chosen.sample(ends, min(CUTS // 2, len(ends))),
    }:
        try:
            yield text[:size], check(text[:size], *beside)
        except ibdoctor.IbdoctorError:
            continue  # nothing was left to judge, which is no pass


@pytest.mark.parametrize("name", PAIRS)
def test_a_cut_makes_no_fault(check, name):
    text = PAIRS[name].healthy
    assert [
        (left[-50:], alarms(result)[0].title) for left, result in cuts(text, name, check) if alarms(result)
    ] == []


@pytest.mark.parametrize("name", [name for name in PAIRS if PAIRS[name].faulty])
def test_a_cut_hides_no_fault(check, name):
    _, text, whole, beside = PAIRS[name]
    assert alarms(check(text, *beside))
    # With too little left to tell its format, it is named as left out, and its rules as skipped.
    passed = [
        left
        for left, result in cuts(text, name, check)
        if result.status == "ok"
        and any(source.file == "dump0.txt" and "other" not in source.format for source in result.sources)
    ]
    assert [left[-50:] for left in sorted(passed) if not re.fullmatch(whole, left)] == []


def test_every_format_is_cut():
    assert {name.split()[0] for name in PAIRS} == {format.name for format in all_formats()}
