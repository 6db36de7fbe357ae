"""ibsim and OpenSM on a described fabric.

It cannot reach a real fabric: every tool runs through a wrapper that preloads the simulator's library, and
nothing starts until ibstat, run that way, has shown the simulator's adapter and no other.
"""

import glob
import os
import secrets
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

from tests.bed import need, search_path, skip, wait_for

PACKAGES = "infiniband-diags opensm ibsim-utils libumad2sim0"
TOOLS = (
    "ibstat",
    "ibnetdiscover",
    "iblinkinfo",
    "ibqueryerrors",
    "sminfo",
    "saquery",
    "perfquery",
    "vendstat",
    "dump_fts",
    "ibroute",
    "smpquery",
    "ibtracert",
    "ibportstate",
    "opensm",
)
_WIDTHS = {"1": 1, "2": 16, "4": 2}
_SPEEDS = {
    "SDR": "s=1 e=0",
    "DDR": "s=3 e=0",
    "QDR": "s=7 e=0",
    "FDR": "s=7 e=1",
    "EDR": "s=7 e=3",
    "HDR": "s=7 e=7",
}


def own_guids():
    """A scan locks its port by GUID, so simulators that run side by side need their own."""
    return 0x0002C90000000000 + (secrets.randbits(16) << 24)


def netfile(net):
    lines = []
    for device in net.visible():
        kind, key = ("Switch", "switchguid") if device.is_switch else ("Hca", "caguid")
        lines += ["vendid=0x2c9", f"devid={device.device_id:#x}", f"{key}={device.guid:#x}"]
        lines.append(f'{kind} {device.ports} "{device.name}" # "{device.description}"')
        for port, (far, far_port) in net.cabled(device.name):
            lanes, speed = net.links[device.name, port].rate.split("x")
            lines.append(f'[{port}] "{far}"[{far_port}] w={_WIDTHS[lanes]} {_SPEEDS[speed]}')
        lines.append("")
    return "\n".join(lines) + "\n"


class Simulator:
    def __init__(self, net, folder, host="node001"):
        self.net, self.folder, self.host = net, Path(folder), host
        self.log = self.folder / "opensm.log"
        self._ibsim = None
        self._managers = []
        self._marks = 0

    def __enter__(self):
        ibsim = need("ibsim", PACKAGES)
        tools = {tool: need(tool, PACKAGES) for tool in TOOLS}
        library = next(iter(glob.glob("/usr/lib/*/umad2sim/libumad2sim.so")), None)
        if not library:
            skip(f"needs libumad2sim: sudo apt-get install {PACKAGES}")
        self.bin = self.folder / "bin"
        self.bin.mkdir(parents=True)
        for tool, path in tools.items():
            (self.bin / tool).write_text(
                f'#!/bin/sh\ncd "{self.folder}"\nLD_PRELOAD={library} exec {path} "$@"\n'
            )
            (self.bin / tool).chmod(0o755)
        # Only the wrappers are on the path, so that no real ibdiagnet or mlxlink is found.
        self.env = os.environ | {
            "PATH": str(self.bin),
            "IBSIM_SOCKNAME": f"t{secrets.token_hex(5)}",
            "SIM_HOST": self.host,
        }
        (self.folder / "net").write_text(netfile(self.net))
        devices = self.net.devices.values()
        limits = [
            "-N",
            len(devices) + 1,
            "-S",
            sum(d.is_switch for d in devices) + 1,
            "-P",
            sum(d.ports + 1 for d in devices) + 9,
        ]
        self._console = self.folder / "console"
        with self._console.open("w") as console:
            self._ibsim = subprocess.Popen(
                [shutil.which("stdbuf", path=search_path()), "-o0", ibsim, *map(str, limits), "-s", "net"],
                cwd=self.folder,
                env=self.env,
                text=True,
                stdin=subprocess.PIPE,
                stdout=console,
                stderr=subprocess.STDOUT,
            )
        try:
            wait_for(lambda: "Network simulator ready" in self._console.read_text(), "ibsim")
            assert self.run("ibstat", "-l").split() == ["ibsim0"], "the tools do not see the simulator alone"
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *details):
        for process in (*self._managers, self._ibsim):
            process.kill()
            process.wait()
        self._ibsim.stdin.close()

    def run(self, tool, *arguments):
        command = [self.bin / tool, *map(str, arguments)]
        run = subprocess.run(command, env=self.env, text=True, capture_output=True, timeout=120)
        # ibqueryerrors crashes, rarely, under the simulator.
        return self.run(tool, *arguments) if run.returncode == -signal.SIGSEGV else run.stdout

    def start_sm(self, *arguments, host=None):
        """The first one started is the master, and logs to `log`."""
        home = self.folder / f"sm{len(self._managers)}"
        home.mkdir(exist_ok=True)
        log = home / "opensm.log" if self._managers else self.log
        env = self.env | {"OSM_CACHE_DIR": str(home), "OSM_TMP_DIR": str(home), "SIM_HOST": host or self.host}
        priority = "1" if self._managers else "10"
        command = [
            self.bin / "opensm",
            "-F",
            os.devnull,
            "-f",
            log,
            "-d2",
            "-s",
            "0",
            "-p",
            priority,
            *arguments,
        ]
        self._managers.append(
            subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        )
        wait_for(
            lambda: any(state in log.read_text() for state in ("SUBNET UP", "STANDBY state")), "OpenSM", 300
        )
        return self

    def restart_sm(self, *arguments):
        """With the same LIDs, and a new log."""
        self.stop_sm()
        self._managers.clear()
        self.log.unlink()
        return self.start_sm(*arguments)

    def stop_sm(self):
        self._managers[0].terminate()
        self._managers[0].wait()

    def console(self, *commands):
        """Returns once ibsim has run them: it answers an unknown command by repeating it."""
        self._marks += 1
        self._ibsim.stdin.write("".join(f"{command}\n" for command in (*commands, f"mark{self._marks}x")))
        self._ibsim.stdin.flush()
        wait_for(lambda: f"mark{self._marks}x" in self._console.read_text(), "ibsim's console")

    def _change(self, *commands):
        def sweeps():
            text = self.log.read_text()
            return text.count("SUBNET UP") + text.count("Errors during initialization")

        before = sweeps()
        self.console(*commands)
        # OpenSM ignores a switch's traps after ten in a row, so a sweep is also asked for.
        time.sleep(0.05)
        self._managers[0].send_signal(signal.SIGHUP)
        wait_for(lambda: sweeps() > before, "a sweep")
        size = -1
        while size != (size := self.log.stat().st_size):
            time.sleep(0.15)

    def unplug(self, name, port):
        self._change(f'Unlink "{name}"[{port}]')

    def replug(self, name, port):
        self._change(f'ReLink "{name}"[{port}]')

    def bounce(self, name, port, times=1):
        for _ in range(times):
            self.unplug(name, port)
            self.replug(name, port)

    def hang(self, name):
        self._change(f'Error "{name}"[1] 100')

    def set_counter(self, name, port, counter, value):
        self.console(f'PerformanceSet "{name}"[{port}] PortCounters.{counter}={value}')

    def start_scan(self, *arguments, capture="capture", **options):
        command = [
            sys.executable,
            "-m",
            "ibdoctor",
            "scan",
            "--capture",
            self.folder / capture,
            *map(str, arguments),
        ]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(
            command, **{"env": self.env, "text": True, "cwd": self.folder} | pipes | options
        )

    def scan(self, *arguments, capture="capture", during=None, answer="", **options):
        """`during` is called between the two counter samples."""
        process = self.start_scan(*arguments, capture=capture, **options)
        if during:
            wait_for((self.folder / capture / "ibqueryerrors-1.txt").exists, "the first sample")
            during()
        output, errors = process.communicate(answer, timeout=200)
        return subprocess.CompletedProcess(process.args, process.returncode, output, errors)
