"""Records the demo and tests/captures with the real tools under ibsim: python -m scripts.record [NAME]"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from ibdoctor.domain.message import msg, to_plain
from tests.bed import fabrics, hosts, monitoring, need
from tests.bed.simulator import Simulator

ROOT = Path(__file__).parents[1]


def keep(capture, target):
    manifest = json.loads((capture / "manifest.json").read_text())
    manifest["host"] = "node001"  # not the machine that ran the simulator
    note = msg("this fabric is simulated: the real tools and OpenSM read it under ibsim")
    manifest["notes"], manifest["messages"] = [str(note)], [to_plain(note)]
    for command in manifest["commands"]:
        command["arguments"] = [word.rpartition("/")[2] for word in command["arguments"]]
    (capture / "manifest.json").write_text(json.dumps(manifest, indent=2) + "\n")
    for path in capture.glob("vendstat.*"):  # ibsim has no answer to it
        path.unlink()
    shutil.rmtree(target, ignore_errors=True)
    shutil.copytree(capture, target)


def record_demo(folder):
    net = fabrics.three_hundred()
    net.links["node042", 1].rate = "1xHDR"
    net.links["leaf05", 25].rate = "4xEDR"
    names = [f"node{number:03}" for number in range(2, 22)]
    for name in names:
        changes = {"node007": {"device__current_link_width": 8}, "node016": {"fw_ver": "20.35.2000"}}.get(
            name, {}
        )
        driver = "MLNX_OFED_LINUX-5.8-1.0.1.1" if name == "node012" else hosts.DRIVER
        hosts.write_host(folder / "hosts", name, hosts.adapter_files(net.devices[name], **changes), driver)
    with (
        Simulator(net, folder) as simulator,
        hosts.sshd(folder / "hosts") as ssh_config,
        monitoring.serving(lambda request: monitoring.gpu_page(names, {("node018", 2): 79})) as exporter,
        monitoring.prometheus(folder / "prometheus", {"dcgm": exporter}) as url,
    ):
        (simulator.bin / "ssh").symlink_to(need("ssh", "openssh-client"))
        simulator.start_sm().start_sm(host="node300")
        simulator.set_counter("leaf09", 3, "SymbolErrorCounter", 65535)
        simulator.bounce("node217", 1, times=5)
        simulator.bounce("node090", 1)
        simulator.unplug("leaf12", 30)
        simulator.scan(
            *(
                "--routes",
                "--sm-log",
                simulator.log,
                "--hosts",
                ",".join(names),
                "--ssh-config",
                ssh_config,
                "--prometheus",
                url,
            ),
            during=lambda: simulator.set_counter("leaf14", 33, "SymbolErrorCounter", 840),
        )
    keep(folder / "capture", ROOT / "src/ibdoctor/demo/capture")


def record_small(folder):
    """One small fabric, healthy and then faulty, in every form that the tools print."""
    target = ROOT / "tests/captures"
    net = fabrics.two_tier(4, 2, 4, 4, ports=12)
    with Simulator(net, folder / "healthy") as simulator:
        simulator.start_sm().scan("--interval", 1, "--sm-log", simulator.log)
    keep(folder / "healthy/capture", target / "healthy")
    net.links["node006", 1].rate = "1xHDR"
    with Simulator(net, folder / "faulty") as simulator:
        simulator.start_sm()
        simulator.set_counter("leaf03", 2, "SymbolErrorCounter", 65535)
        simulator.bounce("node015", 1, times=3)
        simulator.unplug("leaf02", 9)
        simulator.scan("--interval", 1, "--sm-log", simulator.log)
        lid = simulator.run("ibnetdiscover").split('# "leaf03" ')[-1].split("lid ")[1].split()[0]
        forms = {
            "iblinkinfo.txt": ["iblinkinfo"],
            "iblinkinfo-l-p.txt": ["iblinkinfo", "-l", "-p"],
            "ibnetdiscover-p.txt": ["ibnetdiscover", "-p"],
            "ibnetdiscover-g-f.txt": ["ibnetdiscover", "-g", "-f"],
            "ibqueryerrors-r.txt": ["ibqueryerrors", "-r", "--data"],
            **{
                f"perfquery{flag}.txt": ["perfquery", *flag.split(), lid, 2]
                for flag in ("", "-x", "-E", "-D")
            },
        }
        (target / "forms").mkdir(exist_ok=True)
        for name, command in forms.items():
            (target / "forms" / name).write_text(simulator.run(*command))
    keep(folder / "faulty/capture", target / "faulty")


if __name__ == "__main__":
    records = {"demo": record_demo, "small": record_small}
    for name in sys.argv[1:] or records:
        with tempfile.TemporaryDirectory() as scratch:
            records[name](Path(scratch))
