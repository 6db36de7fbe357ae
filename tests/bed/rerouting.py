"""Plants faults in the tables of a simulated fabric, and asks ibdmchk and ibtracert what they make of it."""

import re
import subprocess

from tests.bed import need, routing

DUMPS = ("-D", "0x43", "--dump_files_dir", ".")


def read_tables(simulator):
    """As `routing.tables` gives them. The fabric's description takes OpenSM's LIDs."""
    net, text = simulator.net, (simulator.folder / "opensm-lfts.dump").read_text()
    by_guid = {device.port_guid(1): device for device in net.devices.values()}
    for lid, guid in reversed(re.findall(r"(0x\w{4}) .*portguid (\w+)", text)):
        by_guid[int(guid, 16)].lid = int(lid, 16)
    return {
        by_guid[int(re.search(r" guid (\w+)", table)[1], 16)].name: {
            int(lid, 16): int(port) for lid, port in re.findall(r"(?m)^(0x\w{4}) (\d+)", table)
        }
        for table in text.split("Unicast")[1:]
    }


def load_tables(simulator, tables):
    (simulator.folder / "planted").write_text(routing.lfts(simulator.net, tables).replace(" # ", ""))
    simulator.restart_sm("-R", "file", "-U", "planted", *DUMPS)
    assert "file tables configured" in simulator.log.read_text()


def ibdmchk(folder):
    """What it prints. It crashes after its verdict, even a clean one."""
    files = ["-s", "opensm-subnet.lst", "-f", "opensm.fdbs", "-m", "opensm.mcfdbs"]
    run = subprocess.run([need("ibdmchk", "ibutils"), *files], cwd=folder, capture_output=True, text=True)
    return run.stdout


def ibtracert(simulator, source, target):
    """Each hop's exit port, and the description and port that it leads to."""
    devices = simulator.net.devices
    text = simulator.run("ibtracert", devices[source].lid, devices[target].lid)
    return [
        (int(out), name, int(to))
        for out, to, name in re.findall(r'\[(\d+)\] -> .*\}\[(\d+)\] .*"(.*)"', text)
    ]
