"""Hosts as file trees, and one real sshd on loopback that stands in for all of them."""

import getpass
import os
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.bed import free_port, need, wait_for

DRIVER = "MLNX_OFED_LINUX-23.10-2.1.3.1"


def _groups(guid):
    return ":".join(f"{guid:016x}"[n : n + 4] for n in range(0, 16, 4))


def adapter_files(device, **changes):
    """What sysfs has for a healthy adapter. In `changes`, two underscores stand for a slash."""
    files = {
        "fw_ver": ".".join(map(str, device.firmware)),
        "board_id": device.psid,
        "hca_type": f"MT{device.device_id}",
        "node_guid": _groups(device.guid),
        "node_desc": device.description,
        "device/current_link_speed": "16.0 GT/s PCIe",
        "device/current_link_width": 16,
        "device/max_link_speed": "16.0 GT/s PCIe",
        "device/max_link_width": 16,
        "ports/1/state": "4: ACTIVE",
        "ports/1/phys_state": "5: LinkUp",
        "ports/1/rate": "200 Gb/sec (4X HDR)",
        "ports/1/link_layer": "InfiniBand",
        "ports/1/gids/0": f"fe80:0000:0000:0000:{_groups(device.port_guid(1))}",
        "ports/1/hw_counters/packet_seq_err": 0,
        "ports/1/hw_counters/rp_cnp_ignored": 0,
    }
    return files | {path.replace("__", "/"): value for path, value in changes.items()}


def write_tree(folder, files):
    for path, value in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(f"{value}\n")


def sample(name, files, time="2026-01-15T10:00:00+00:00", device="mlx5_0", driver=DRIVER):
    """As a scan saves it."""
    lines = [f"/sys/class/infiniband/{device}/{path}:{value}" for path, value in files.items()]
    return "\n".join([f"# ibdoctor host {name} at {time}", *lines, f"{driver}:", ""])


def write_program(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def write_host(folder, name, files, driver=DRIVER):
    write_tree(folder / name / "sys/mlx5_0", files)
    if driver:
        write_program(folder / name / "bin/ofed_info", f"echo {driver}:")


@contextmanager
def sshd(folder, refusing=(), hanging=(), strangers=()):
    """Serves the hosts that `write_host` made. Yields an ssh config that sends every name to loopback."""
    program = need("sshd", "openssh-server")
    keygen = need("ssh-keygen", "openssh-client")
    names = [path.name for path in folder.iterdir()]
    for name in ("host_key", "user_key"):
        subprocess.run([keygen, "-q", "-t", "ed25519", "-N", "", "-f", folder / name], check=True)
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    # The script that arrives runs with no tools on its path, and with the host's own tree as sysfs.
    write_program(
        folder / "login",
        f'echo "Welcome to $TEST_HOST: have a nice day"\n[ -z "$TEST_HANG" ] || exec sleep 20\n'
        f'sed "s#^root=.*#root={folder}/$TEST_HOST/sys#" | PATH={folder}/$TEST_HOST/bin '
        "/bin/$SSH_ORIGINAL_COMMAND",
    )
    port = free_port()
    (folder / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host_key\nAuthorizedKeysFile "
        f"{folder}/user_key.pub\n"
        f"ForceCommand {folder}/login\nAcceptEnv TEST_*\nMaxStartups 200\nStrictModes no\nPidFile none\n"
        "PasswordAuthentication no\nKbdInteractiveAuthentication no\n"
    )
    (folder / "known_hosts").write_text(f"known {(folder / 'host_key.pub').read_text()}")
    with socket.socket() as closed:  # bound and never listening, so that nothing else can be on that port
        closed.bind(("127.0.0.1", 0))
        blocks = [f"Host {name}\n Port {closed.getsockname()[1]}" for name in refusing]
        blocks += [f"Host {name}\n SetEnv TEST_HANG=1" for name in hanging]
        blocks += [f"Host {name}\n HostKeyAlias unknown" for name in strangers]
        blocks += [f"Host {name}\n SetEnv TEST_HOST={name}" for name in names]
        blocks.append(
            f"Host *\n HostName 127.0.0.1\n Port {port}\n User {getpass.getuser()}\n IdentityFile "
            f"{folder}/user_key\n"
            f" IdentitiesOnly yes\n HostKeyAlias known\n UserKnownHostsFile {folder}/known_hosts\n"
            " StrictHostKeyChecking yes\n KexAlgorithms curve25519-sha256\n"
        )
        (folder / "ssh_config").write_text("\n".join(blocks))
        server = subprocess.Popen([program, "-D", "-f", folder / "sshd_config", "-E", folder / "sshd.log"])
        try:
            wait_for(lambda: "listening" in (folder / "sshd.log").read_text(), "sshd")
            yield folder / "ssh_config"
        finally:
            server.kill()
            server.wait()
