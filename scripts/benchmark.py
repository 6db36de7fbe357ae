"""Speed and memory, as ratios of whole processes in one run: python -m scripts.benchmark [NAME...]"""

import compileall
import json
import multiprocessing
import os
import random
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import ibdoctor
from ibdoctor.history.file.runs import History
from tests.bed import (
    browsers,
    designs,
    dumps,
    fabrics,
    first_day,
    free_port,
    hosts,
    ibdiagnet,
    jobs,
    miscabling,
    monitoring,
    rerouting,
    traffic,
    weeks,
)
from tests.bed.findings import ROOT
from tests.bed.simulator import Simulator

IBDOCTOR = [sys.executable, "-m", "ibdoctor"]
THREE_DIRECTORS_LINKS = 4168
IMPORTS = [sys.executable, "-c", "import typer, rich.console, pandas, networkx, jinja2"]


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    cpu: float


def once(command, output=os.devnull, **options):
    start = time.perf_counter()
    with open(output, "wb") as stream:
        process = subprocess.Popen(list(map(str, command)), stdout=stream, **options)
        _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if (
        process.returncode == -signal.SIGSEGV and command[0] != sys.executable
    ):  # the tools do, now and then, under ibsim
        return once(command, output, **options)
    assert process.returncode in (0, 1), (command, process.returncode)
    return Cost(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6, usage.ru_utime + usage.ru_stime)


def best(*commands, runs=3):
    """Each command's fastest run. They take turns, so that a busy moment of the machine hits them all."""
    rounds = [[once(command) for command in commands] for _ in range(runs)]
    return [min(costs) for costs in zip(*rounds, strict=True)]


def bare(code):
    return [sys.executable, "-c", code]


def report(what, value, most, detail):
    print(
        f"{'met   ' if value <= most else 'MISSED'} {what}: {value:,.3g} (at most {most:,.4g}); {detail}",
        flush=True,
    )


def apart(function, *arguments):
    """A child starts with its parent's peak memory, so large inputs are made in a process of their counts."""
    process = multiprocessing.Process(target=function, args=arguments)
    process.start()
    process.join()


def routes(folder):
    with Simulator(fabrics.two_tier(36, 18, 18, 18, ports=36), folder / "small") as simulator:
        simulator.start_sm("-R", "ftree", *rerouting.DUMPS)
        for tool in (["ibnetdiscover"], ["dump_fts", "-n"]):
            (folder / tool[0]).write_text(simulator.run(*tool))
        files = [folder / "ibnetdiscover", folder / "dump_fts"]
        both, alone = (
            cost.seconds
            for cost in best([*IBDOCTOR, "check", *files], [*IBDOCTOR, "check", files[0]], runs=9)
        )
        oracle = min(timeit.repeat(lambda: rerouting.ibdmchk(simulator.folder), number=1, repeat=9))
    report(
        "648 hosts, the routes / ibdmchk",
        (both - alone) / oracle,
        1,
        f"{both - alone:.2f} s and {oracle:.2f} s",
    )
    with Simulator(fabrics.three_tier(12, 20), folder / "large") as simulator:
        simulator.start_sm("-R", "ftree")
        files[0].write_text(simulator.run("ibnetdiscover"))
        rounds = [
            (
                once([simulator.bin / "dump_fts", "-n"], files[1], env=simulator.env),
                once([*IBDOCTOR, "check", *files]),
            )
            for _ in range(3)
        ]
    reading, checking = map(min, zip(*rounds, strict=True))
    detail = f"{checking.seconds:.1f} s and {reading.seconds:.1f} s"
    report("4,800 hosts with routes, check / dump_fts", checking.seconds / reading.seconds, 1, detail)
    report(
        "4,800 hosts with routes, MB",
        checking.megabytes,
        1000,
        f"{files[1].stat().st_size / 1e6:.0f} MB of tables",
    )


def write_year(site):
    """Each hour, 100 ports count errors and 5 hosts are off. Each day, one of 20 slow links is another."""
    chosen, names = random.Random(1), site.net.named("node")
    slow, ends = chosen.sample(names, 20), list(site.net.peers)
    history = History(site.file)
    for day in range(-365, 0):  # a run from the future is not recorded
        site.net.links[slow.pop(0), 1].rate = "4xHDR"
        slow.append(chosen.choice(names))
        for name in slow:
            site.net.links[name, 1].rate = "1xHDR"
        # One real run a day. The other hours repeat its findings, since judging them all would take hours.
        with mock.patch.object(History, "record") as record:
            ibdoctor.check(capture := site.capture(day), history=site.file)
        shutil.rmtree(capture)
        (run,) = record.call_args.args
        totals = {port: Counter(values) for port, values in run.counters["ibqueryerrors"].items()}
        for hour in range(24):
            for name, port in chosen.sample(ends, 100):
                site.count((name, port), SymbolErrorCounter=1)
                totals[f"{site.net.devices[name].port_guid(port):#018x}/{port}"]["SymbolErrorCounter"] += 1
            links = dict(run.facts["link"])
            for link in chosen.sample(sorted(links), 5):
                del links[link]
            facts = {**run.facts, "link": links}
            history.record(
                run._replace(time=run.time + 3600 * hour, facts=facts, counters={"ibqueryerrors": totals})
            )


def history(folder):
    site = weeks.Site(folder, fabrics.two_tier(32, 16, 32, 32, ports=64))
    write_year(site)
    report("a year of hourly scans of 1,024 hosts, MB", site.file.stat().st_size / 1e6, 500, "8,760 runs")
    rounds = []
    for hour in range(1, 10):
        command = [*IBDOCTOR, "check", site.capture(hour / 24)]
        rounds.append((once([*command, "--history", site.file]).seconds, once(command).seconds))
    recording, plain = map(min, zip(*rounds, strict=True))
    report(
        "the time that it adds to a check", recording / plain - 1, 0.2, f"{recording:.2f} s and {plain:.2f} s"
    )


def write_sick(path):
    """5,152 nodes, and 2,000 slow links, too few on any one switch to be one finding."""
    net = fabrics.three_tier(17, 16)
    chosen, slow = random.Random(1), Counter()
    links = [(end, far) for end, far in net.peers.items() if end[0].startswith(("node", "core"))]
    chosen.shuffle(links)
    count = 0
    for end, far in links:
        if count < 2000 and slow[end[0]] < 4 and slow[far[0]] < 4:
            net.links[end].rate, count = "1xHDR", count + 1
            slow.update([end[0], far[0]])
    path.write_text(dumps.ibnetdiscover(net))


def page(folder):
    write_sick(dump := folder / "dump.txt")
    writing = once([*IBDOCTOR, "check", dump, "-o", path := folder / "r.html"], stderr=subprocess.DEVNULL)
    painted = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
    with browsers.chromium() as browser:
        openings = []
        for _ in range(3):
            tab, start = browser.new_page(), time.perf_counter()
            tab.goto(path.as_uri())
            tab.evaluate(painted)
            openings.append(time.perf_counter() - start)
            if len(openings) < 3:
                tab.close()
        tab.click("#search")
        tab.wait_for_timeout(1000)
        tab.evaluate(
            f"""addEventListener("keydown", ({{timeStamp}}) => {{
                window.took = {painted}.then(() => performance.now() - timeStamp) }})"""
        )
        keys = []
        for key in [*"node1234", *["Backspace"] * 8, *"leaf07", *["Backspace"] * 6]:
            tab.keyboard.press(key)
            keys.append(tab.evaluate("took"))
            tab.wait_for_timeout(100)
        size = f"{tab.locator('.order').count():,} findings, {path.stat().st_size / 1e6:.1f} MB"
    report("the page opens, s", min(openings), 2, f"{size}, written in {writing.seconds:.1f} s")
    report("its slowest key, ms", max(keys), 100, f"the median is {statistics.median(keys):.0f} ms")


def real_capture(name):
    return Path(os.environ["IBDOCTOR_REAL_CAPTURES"], "ibnetdiscover", name)


def selene(folder):
    """IBDOCTOR_IBTOPOTOOL is the path of ibtopotool.py, from github.com/jabl/ibtopotool."""
    if not {"IBDOCTOR_REAL_CAPTURES", "IBDOCTOR_IBTOPOTOOL"} <= os.environ.keys():
        return print("skipped selene: set IBDOCTOR_REAL_CAPTURES and IBDOCTOR_IBTOPOTOOL")
    path, peer = real_capture("selene-compute.txt"), [sys.executable, os.environ["IBDOCTOR_IBTOPOTOOL"]]
    ours, theirs = (
        cost.seconds for cost in best([*IBDOCTOR, "check", path], [*peer, "--slurm", path], runs=9)
    )
    return report("selene, check / ibtopotool", ours / theirs, 1, f"{ours:.2f} s and {theirs:.2f} s")


def write_design(path, name, order, how):
    harm = miscabling.make(name, 2000, order, how, links=THREE_DIRECTORS_LINKS)
    path.write_text(dumps.ibnetdiscover(harm.net))


def untidy(folder):
    """The real three directors, and every design of `make cabling` grown to as many links."""
    if "IBDOCTOR_REAL_CAPTURES" not in os.environ:
        return print("skipped untidy: set IBDOCTOR_REAL_CAPTURES")
    of_selene = [*IBDOCTOR, "check", real_capture("selene-compute.txt")]

    def against_selene(path):
        checking, base = best([*IBDOCTOR, "check", path], of_selene, runs=2)
        return checking.seconds / base.seconds, f"{checking.seconds:.2f} s and {base.seconds:.2f} s"

    ratio, detail = against_selene(real_capture("qdr-three-directors.txt.xz"))
    report("three directors / selene", ratio, 1.5, detail)
    for order, how in ((designs.IN_ORDER, miscabling.FEW), (designs.SCATTERED, miscabling.FEW)):
        ratios = {}
        for name in designs.TREES | designs.OTHERS:
            apart(write_design, folder / "design.txt", name, order, how)
            ratios[name] = against_selene(folder / "design.txt")
        slowest, over = max(ratios, key=ratios.get), sum(ratio > 1.5 for ratio, _ in ratios.values())
        ratio, detail = ratios[slowest]
        report(f"slowest design, {order}, {how} / selene", ratio, 1.5, f"{slowest}: {detail}; {over} over")
    return None


def write_first_day(folder):
    command = [*IBDOCTOR, "plan", "--hosts", "gpu[001-576]", "--rails", "8", "--format", "csv"]
    plan = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    (folder / "plan.csv").write_text(plan)
    net = first_day.built(plan)
    first_day.miscable(net, random.Random(0), 20)
    for name, hosts_too in (("switches", False), ("anything", True)):
        (folder / name).write_text(dumps.ibnetdiscover(first_day.unname(net, hosts=hosts_too)))


def plan(folder):
    apart(write_first_day, folder)
    for name in ("switches", "anything"):
        check = [*IBDOCTOR, "check", folder / name]
        planned, alone = best([*check, "--plan", folder / "plan.csv"], check)
        detail = f"{planned.seconds:.2f} s, {alone.seconds:.2f} s"
        report(f"a plan with no names on {name}, against none", planned.seconds / alone.seconds, 2, detail)


def write_busy(folder):
    net, chosen = fabrics.three_tier(17, 16), random.Random(1)
    samples = dumps.traffic(net, {end: chosen.uniform(0, 200) for end in net.peers})
    for number, text in enumerate([dumps.ibnetdiscover(net), dumps.ibqueryerrors(net), *samples]):
        (folder / f"{number}.txt").write_text(text)


def tables(folder):
    apart(write_busy, folder)
    commands = ["check", "top", *(f"list {what}" for what in ("ports", "links", "adapters", "cables"))]
    checking, *costs = best(*([*IBDOCTOR, *command.split(), folder] for command in commands), runs=5)
    for command, (seconds, *_) in zip(commands[1:], costs, strict=True):
        detail = f"{seconds:.2f} s and {checking.seconds:.2f} s"
        report(f"5,152 nodes, {command} / check", seconds / checking.seconds, 1, detail)


def node(folder):
    hosts.write_adapters(folder / "sys", *[{}] * 8)
    (folder / "site.toml").write_text('[[hosts]]\nname = "*"\nadapters = 8\n')
    command = [*IBDOCTOR, "node", "--sysfs", folder / "sys", "--state", folder / "state"]
    plain, configured, importing = best(
        [*command, "--adapters", 8], [*command, "--config", folder / "site.toml"], IMPORTS, runs=25
    )
    for what, (seconds, *_) in (("node / imports", plain), ("the same with a config", configured)):
        report(what, seconds / importing.seconds, 1 / 2, f"{seconds:.2f} s and {importing.seconds:.2f} s")


def write_subnet(path, pods, half, dump):
    net = fabrics.three_tier(pods, half)
    background = dict.fromkeys(net.peers, {"LinkDownedCounter": 3, "PortXmitWait": 912345})  # noqa: RUF024
    path.write_text(
        ibdiagnet.db_csv(net, background, full_width=True) if dump == "db_csv" else dumps.ibnetdiscover(net)
    )


def write_hosts(path, size, name):
    """Adapters whose ports are down, as pdsh prints their hosts' ibstat."""
    card = (ROOT / "tests/samples/ibstat/infiniband-and-ethernet.txt").read_text().partition("CA 'mlx5_1")[0]
    card = card.replace("Active", "Down").replace("LinkUp", "Polling").replace("lid: 2", "lid: 0")
    cards = (card.replace("mlx5_0", f"mlx5_{n}").replace("0000020", f"{n:06x}0") for n in range(size))
    path.write_text(
        "".join(f"{name.format(n)}: {line}\n" for n, text in enumerate(cards) for line in text.splitlines())
    )


def write_faults(path, size):
    """A third of the hosts on a slow link, and an uplink missing from every seventh leaf."""
    net = fabrics.three_tier(*size)
    for host in net.named("node")[::3]:
        net.links[host, 1].rate = "1xHDR"
    for leaf in net.named("leaf")[::7]:
        net.cut(leaf, size[1] + 1)
    path.write_text(dumps.ibnetdiscover(net))


def write_files(path, size):
    path.mkdir()
    for n in range(size):
        device = fabrics.Device("", f"n{n} mlx5_0", 0x10 * n + 0x10, 0, 1, fabrics.CONNECTX_6, False)
        (path / f"n{n}.txt").write_text(hosts.sample(f"n{n}", hosts.adapter_files(device)))


def scaling(folder):
    dimensions = {
        "48,896 / 5,152 nodes": (
            lambda path, size: write_subnet(path, *size, "ibnetdiscover"),
            (17, 16),
            (44, 32),
        ),
        "the same, with 15,200 / 1,490 faults": (write_faults, (17, 16), (44, 32)),
        "20,000 / 2,000 adapters in one host": (
            lambda path, size: write_hosts(path, size, "gpu"),
            2000,
            20000,
        ),
        "20,000 / 2,000 hosts": (lambda path, size: write_hosts(path, size, "gpu{}"), 2000, 20000),
        "20,000 / 2,000 files": (write_files, 2000, 20000),
    }
    for number, (what, (write, *sizes)) in enumerate(dimensions.items()):
        paths = [folder / f"{number}-{name}" for name in ("tenth", "full")]
        for path, size in zip(paths, sizes, strict=True):
            apart(write, path, size)
        tenth, full = best(*([*IBDOCTOR, "check", path] for path in paths))
        detail = (
            f"{full.seconds:.1f} and {tenth.seconds:.2f} s, {full.megabytes:.0f} and {tenth.megabytes:.0f} MB"
        )
        report(f"{what}, time", full.seconds / tenth.seconds, 11, detail)


def db_csv(folder):
    path = folder / "ibdiagnet2.db_csv"
    apart(write_subnet, path, 44, 32, "db_csv")
    checking, (reading, *_) = best(
        [*IBDOCTOR, "check", path], bare(f"import csv\nfor row in csv.reader(open({str(path)!r})): pass")
    )
    size = path.stat().st_size / 1e6
    report(
        "db_csv, check / csv.reader",
        checking.seconds / reading,
        3,
        f"{checking.seconds:.1f} s and {reading:.1f} s",
    )
    report("db_csv, MB", checking.megabytes, 500, f"the file has {size:.0f} MB")


def write_log(path):
    """Each second: time-outs towards two of 400 ports, noise, and a sweep. Each minute, a link change."""
    when, number = datetime(2026, 1, 1), 0
    with path.open("w") as log:
        while log.tell() < 10**9:
            number += 1
            at, lines = f"{when + timedelta(seconds=number):%b %d %H:%M:%S} {number % 10**6:06} [631C6C0]", []
            for port in (number % 20 + 1, number % 19 + 1):
                lines += [
                    f"{at} 0x01 -> log_send_error: ERR 5411: DR SMP Send completed with error "
                    "(IB_TIMEOUT) -- dropping",
                    f"\t\t\tMethod 0x1, Attr 0x11, TID {number:#x}",
                    f"{at} 0x01 -> Received SMP on a 3 hop path: Initial path = "
                    f"0,1,{number // 20 % 20 + 21},{port}, Return path  = 0,0,0,0",
                    f"{at} 0x01 -> sm_mad_ctrl_send_err_cb: ERR 3113: MAD completed in error (IB_TIMEOUT): "
                    f"SubnGet(NodeInfo), attr_mod 0x0, TID {number:#x}",
                    f'{at} 0x02 -> log_notice: Reporting Informational Notice "New mcast group created", '
                    f"MGID:ff12:601b:ffff::1:ff00:{number % 5000:x}",
                ]
            if number % 60 == 0:
                lines += [
                    f"{at} 0x01 -> log_trap_info: Received Generic Notice type:1 num:128 (Link state "
                    f"change) Producer:2 (Switch) from LID:{number % 211 + 1} TID:{number:#018x}",
                    f"{at} 0x02 -> drop_mgr_remove_port: Removed port with GUID:{number % 4001 + 1:#018x} "
                    f"LID range [900, 900] of node:n{number % 4001} mlx5_0",
                ]
            log.write("\n".join([*lines, f"{at} 0x02 -> SUBNET UP", ""]))


def write_job_log(path):
    """512 ranks start, print their progress for 1 GB, and fail. A tenth of the lines are NCCL's."""
    log = jobs.JobLog([f"gpu{n:03}" for n in range(64)], 8, prefix="srun").begin()
    with path.open("w") as stream:
        stream.write(log.text())
        step, log.lines = 0, []
        while stream.tell() < 10**9:
            step += 1
            stream.writelines(
                f"{rank:3}: [2026-01-01 09:00:00] step {step} | loss {1 / step:.6f} | 41,230 tokens/s\n"
                if rank % 10
                else f"{rank:3}: gpu001:4100:4170 [0] NCCL INFO AllReduce: opCount {step:x} count 4096\n"
                for rank in range(512)
            )
        stream.write(log.port_error("gpu005").fail("gpu004", "gpu005").text())


def against_a_bare_pass(path, *command):
    checking, reading = best([*IBDOCTOR, *command, path], bare(f"for line in open({str(path)!r}): pass"))
    detail = f"{checking.seconds:.1f} s and {reading.seconds:.1f} s"
    report(f"1 GB {path.name} / bare pass", checking.seconds / reading.seconds, 5, detail)
    report(f"1 GB {path.name}, MB", checking.megabytes, 300, "streamed")


def opensm_log(folder):
    write_log(path := folder / "opensm.log")
    against_a_bare_pass(path, "check")


def job_log(folder):
    write_job_log(path := folder / "slurm.out")
    against_a_bare_pass(path, "triage", "--log")


def watch(folder):
    mbps = 100_000
    hosts.write_adapters(folder / "sys", *[{}] * 8)
    address = f"127.0.0.1:{free_port()}"
    command = [*IBDOCTOR, "watch", "--sysfs", folder / "sys", "--format", "json", "--count", "10"]
    command += ["--listen", address]
    windows, readings = [], []
    with traffic.flowing(folder / "sys", mbps), subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        for line in process.stdout:
            windows.append(json.loads(line))
            if len(windows) % 8 == 1 and len(windows) < 9 * 8:
                monitoring.get(f"http://{address}/metrics")
            if len(windows) in (3 * 8, 9 * 8):  # a minute apart, once it has warmed up
                stat = Path(f"/proc/{process.pid}/stat").read_text().split()
                cpu = (int(stat[13]) + int(stat[14])) / os.sysconf("SC_CLK_TCK")
                readings.append(Cost(time.monotonic(), int(stat[23]) * os.sysconf("SC_PAGESIZE") / 1e6, cpu))
    early, later = readings
    report(
        "watch, cores for 8 adapters",
        (later.cpu - early.cpu) / (later.seconds - early.seconds),
        0.03,
        "over a minute, with a verdict and a scrape every 10 s",
    )
    report(
        "watch, MB gained in that minute",
        later.megabytes - early.megabytes,
        1,
        f"{later.megabytes:.0f} MB in all",
    )
    error = max(abs(window["rx_mbps"]["avg"] / mbps - 1) for window in windows)
    middle = statistics.median(window["rx_mbps"]["p50"] for window in windows)
    late = sum(window["late"] for window in windows) / 8
    report(
        "watch, worst error of an average in %",
        100 * error,
        1,
        f"P50 {middle:,.0f} of {mbps:,} Mb/s, {late:.0f} of 10,000 late",
    )


if __name__ == "__main__":
    compileall.compile_dir(Path(__file__).parents[1] / "src", quiet=1)  # as installing it does
    benchmarks = {
        function.__name__: function
        for function in (
            selene,
            untidy,
            plan,
            tables,
            node,
            scaling,
            db_csv,
            opensm_log,
            job_log,
            watch,
            routes,
            history,
            page,
        )
    }
    for name in sys.argv[1:] or benchmarks:
        with tempfile.TemporaryDirectory() as scratch:
            benchmarks[name](Path(scratch))
