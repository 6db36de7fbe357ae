"""The real tools and the real subnet manager, on simulated fabrics."""

import json
import shutil
import signal
from pathlib import Path

import pytest

import ibdoctor
from tests.bed import fabrics, hosts, wait_for
from tests.bed.findings import alarms, counts, of_rule, only, ports, status
from tests.bed.planting import trial
from tests.bed.simulator import Simulator, own_guids


@pytest.fixture
def small(tmp_path):
    with Simulator(fabrics.two_tier(base=own_guids()), tmp_path) as simulator:
        yield simulator


def scanned(simulator, *arguments, **options):
    run = simulator.scan("--interval", 0, *arguments, **options)
    assert "Traceback" not in run.stderr
    return run, ibdoctor.check(simulator.folder / options.get("capture", "capture"))


def test_the_healthy_fabric_exits_0(tmp_path):
    with Simulator(fabrics.three_hundred(base=own_guids()), tmp_path) as simulator:
        run, result = scanned(simulator.start_sm(), "--interval", 1)
    assert (run.returncode, counts(result)) == (0, (23, 300, 600))
    assert run.stdout.startswith("OK") and str(tmp_path / "capture") in run.stderr
    commands = json.loads((tmp_path / "capture/manifest.json").read_text())["commands"]
    assert all(command["tool_version"] for command in commands if command["needed"])
    assert sum(command["arguments"][0] == "vendstat" for command in commands) == 8  # it gave up early


def test_three_faults_give_three_findings_and_change_nothing(tmp_path, cli):
    net = fabrics.three_hundred(base=own_guids())
    net.links["node042", 1].rate, net.links["leaf05", 25].rate = "1xHDR", "4xEDR"
    with Simulator(net, tmp_path) as simulator:
        simulator.start_sm().set_counter("leaf09", 3, "SymbolErrorCounter", 65535)
        run, result = scanned(simulator, "--interval", 1, "--format", "json")
        assert "[SymbolErrorCounter == 65535" in simulator.run("ibqueryerrors")
    assert run.returncode == 1
    assert [ports(f) for f in alarms(result)] == [
        net.ends("node042", 1),
        net.ends("leaf05", 25),
        net.ends("leaf09", 3),
    ]
    assert cli("check", tmp_path / "capture", "--format", "json").stdout == run.stdout


def test_no_subnet_manager_is_one_finding(small):
    run, result = scanned(small)
    assert run.returncode == 1
    assert {symptom.rule for symptom in only(result, "sm-missing").symptoms} == {"link-init"}


def test_a_dead_subnet_manager_is_missing_though_ports_are_active(small):
    small.start_sm().stop_sm()
    assert only(scanned(small)[1], "sm-missing").symptoms == ()


def test_the_log_of_a_master_elsewhere_proves_nothing(small):
    small.start_sm(host="node009").start_sm()
    _, result = scanned(small)
    assert "another host (node009" in status(result, "link-flapping").reason
    assert [(sm.name, sm.priority) for sm in result.summary.subnet_managers] == [
        ("node009 mlx5_0", 10),
        ("node001 mlx5_0", 1),
    ]
    assert not of_rule(result, "sm-no-standby")


def test_a_hung_tool_is_stopped_and_what_it_printed_is_kept(small):
    script = f'[ "$1" = -V ] && exit\necho "ibwarn: stuck"\nexec {shutil.which("sleep")} 100'
    hosts.write_program(small.start_sm().bin / "ibqueryerrors", script)
    run, result = scanned(small, "--timeout", 3)
    assert (
        run.returncode == 3 and "ibqueryerrors hung" in result.problems[0] and counts(result) == (10, 48, 96)
    )
    assert (small.folder / "capture/ibqueryerrors-1.txt").read_text() == "ibwarn: stuck\n"


def test_quick_reads_no_counters(small):
    run, result = scanned(small.start_sm(), "--quick")
    assert run.returncode == 0 and "--quick" in status(result, "link-errors").reason
    assert not list(small.folder.glob("capture/ibqueryerrors*"))


@pytest.mark.parametrize(
    ("flags", "answer", "cleared"),
    [(["--yes"], "", True), ([], "y\n", True), ([], "n\n", False), ([], "", False)],
)
def test_only_saturated_counters_are_cleared_and_only_when_confirmed(small, flags, answer, cleared):
    small.start_sm().set_counter("leaf02", 3, "SymbolErrorCounter", 65535)
    small.set_counter("leaf02", 3, "PortRcvErrors", 7)
    small.set_counter("leaf03", 1, "SymbolErrorCounter", 40)
    scanned(small, "--clear-counters", *flags, answer=answer)
    after = small.run("ibqueryerrors")
    assert ("65535" not in after) == cleared
    assert "PortRcvErrors == 7" in after and "SymbolErrorCounter == 40" in after
    assert "65535" in (small.folder / "capture/ibqueryerrors-1.txt").read_text()


def test_a_second_scan_is_refused_and_ctrl_c_keeps_the_capture(small):
    first = small.start_sm().start_scan("--interval", 60)
    wait_for((small.folder / "capture/vendstat.txt").exists, "the first sample")
    second = small.scan(capture="second")
    first.send_signal(signal.SIGINT)
    errors = first.communicate()[1]
    assert (
        second.returncode == 2
        and "already running" in second.stderr
        and not (small.folder / "second").exists()
    )
    assert first.returncode == 130 and "kept in" in errors
    result = ibdoctor.check(small.folder / "capture")
    assert (result.status, result.problems, counts(result)) == (
        "unknown",
        ("the scan did not finish",),
        (10, 48, 96),
    )


def test_a_stuck_counter_is_cleared_behind_its_64_bit_twin(small):
    small.start_sm().set_counter("leaf02", 3, "SymbolErrorCounter", 65535)
    small.set_counter("leaf02", 3, "PortRcvErrors", 7)
    real = (small.bin / "ibqueryerrors").rename(small.bin / "narrow")
    widen = f"{shutil.which('sed')} 's/== 65535/== 70000 (68.359K)/'"  # ibsim has no 64-bit error counters
    hosts.write_program(small.bin / "ibqueryerrors", f'{real} "$@" | {widen}')
    scanned(small, "--clear-counters", "--yes")
    after = small.run("narrow")
    assert "SymbolErrorCounter" not in after and "PortRcvErrors == 7" in after


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_the_running_tool_and_keeps_the_capture(small, number):
    child = small.folder / "child"
    hosts.write_program(
        small.bin / "iblinkinfo", f"[ $1 = -V ] && exit\n/bin/sleep 99 &\necho $! >{child}\nwait"
    )
    scan = small.start_sm().start_scan()
    state = Path(f"/proc/{wait_for(lambda: child.read_text().strip(), 'the tool')}/stat")
    scan.send_signal(number)
    assert "kept in" in scan.communicate()[1] and scan.returncode == 128 + number
    wait_for(lambda: not state.exists() or ") Z " in state.read_text(), "the tool's child to end", 10)
    result = ibdoctor.check(small.folder / "capture")
    assert (result.complete, counts(result)) == (False, (10, 48, 96))


def test_a_flapping_cable_between_switches_is_found_by_its_link_downs(small):
    small.start_sm().bounce("leaf03", 24, times=4)
    for end in small.net.ends("leaf03", 24):
        small.set_counter(*end, "LinkDownedCounter", 4)  # ibsim does not count them itself
    _, result = scanned(small, "--sm-log", small.log)
    assert ports(only(result, "link-flapping")) == small.net.ends("leaf03", 24)


def test_a_fall_back_to_minhop_is_reported(small):
    small.start_sm("-R", "ftree").unplug("leaf03", 24)
    small.unplug("leaf04", 21)
    small.console('Link "leaf03"[24] "leaf04"[21]')
    small.replug("leaf03", 24)
    _, result = scanned(small, "--sm-log", small.log)
    titles = [f.title for top in result.findings for f in (top, *top.symptoms) if f.rule == "sm-log-errors"]
    assert any("minhop" in title for title in titles), titles


def test_a_repair_is_signed_off_against_the_baseline(small):
    small.start_sm().unplug("leaf02", 23)
    scanned(small, capture="before")
    small.replug("leaf02", 23)
    run, _ = scanned(small, "--baseline", small.folder / "before", "--format", "json")
    assert (run.returncode, [f["rule"] for f in json.loads(run.stdout)["fixed"]]) == (
        0,
        ["tree-missing-uplink"],
    )


@pytest.mark.parametrize("seed", range(2))
def test_planted_faults_are_each_named_once(seed, tmp_path):
    score = trial(seed, tmp_path)
    assert (score.missed, score.false_alarms) == ([], [])


@pytest.mark.parametrize("switch", ["spine02", "leaf04"])
def test_a_hung_switch_is_one_finding(small, switch):
    scanned(small.start_sm(), capture="before")
    small.console(f'Error "{switch}" 100')
    facing = {far for _, far in small.net.cabled(switch) if not far[0].startswith("node")}
    assert ports(only(scanned(small)[1], "node-unresponsive")) == facing
    compared = ibdoctor.check(small.folder / "capture", baseline=small.folder / "before")
    assert only(compared, "node-unresponsive").title == f"{switch} does not answer"


def test_a_host_that_left_is_named(small):
    small.start_sm().unplug("node006", 1)
    _, result = scanned(small, "--sm-log", small.log)
    assert result.status == "ok" and any(f.title.startswith("node006 mlx5_0 left") for f in result.findings)
