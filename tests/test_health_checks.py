"""The snippets in contrib/node, with stand-ins for Slurm's commands and NHC's `die`."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.bed.findings import ROOT
from tests.bed.hosts import write_adapters, write_program

REAL = f'exec {sys.executable} -m ibdoctor "$@" --sysfs sys --state state'
LINE = "CRITICAL: gpu01 has 1 adapter with a link, not 2"
FAILURES = {
    "not installed": "exit 127",
    "a traceback": "echo Traceback >&2; exit 1",
    "killed": "kill -9 $$",
    "a wrong option": f"{REAL} --rate fast",
    "no verdict": "echo INCOMPLETE: no port; exit 3",
}


def run(command, ibdoctor, state="idle"):
    """With no PATH, as under Slurm: the copies look in ./bin in place of /usr/local/bin."""
    folder = shutil.copytree(ROOT / "contrib/node", Path("bin").resolve(), dirs_exist_ok=True)
    for path in folder.glob("ibdoctor-*"):
        path.write_text(path.read_text().replace("/usr/local/bin", str(folder)))
    write_adapters(Path("sys"), {})
    programs = {"sinfo": f"echo {state}", "scontrol": 'printf "%s\\n" "$@" >drained', "logger": ""}
    for name, script in (programs | {"ibdoctor": ibdoctor}).items():
        write_program(folder / name, script)
    done = subprocess.run(command, env={"SLURMD_NODENAME": "n1"}, capture_output=True, text=True)
    return done.returncode, done.stdout, Path("drained").read_text() if Path("drained").exists() else None


SLURM, GATE = ["bin/ibdoctor-slurm"], ["bin/ibdoctor-gate"]
NHC = ["/bin/bash", "-c", 'PATH=bin; die() { echo "$2"; }; . bin/ibdoctor.nhc; check_ibdoctor']


def test_a_fault_drains_with_its_reason():
    faulty = f"{REAL} --adapters 2"
    assert run(GATE, faulty) == (1, f"{LINE}\n", None)
    assert run(NHC, faulty) == (1, f"check_ibdoctor: {LINE}\n", None)
    assert run(SLURM, faulty, "drained*") == (1, "", None)
    assert run(SLURM, faulty) == (1, "", f"update\nnodename=n1\nstate=drain\nreason=ibdoctor: {LINE}\n")


def test_a_healthy_node_is_left_alone():
    assert [run(command, REAL)[::2] for command in (GATE, NHC, SLURM)] == [(0, None)] * 3


@pytest.mark.parametrize("failure", FAILURES)
def test_a_failure_of_ibdoctor_drains_nothing(failure):
    assert [run(own, FAILURES[failure])[::2] for own in (GATE, NHC, SLURM)] == [
        (2, None),
        (0, None),
        (0, None),
    ]


def test_the_detector_waits_longer_than_the_gate():
    config = json.loads((ROOT / "contrib/node/node-problem-detector.json").read_text())
    gate = (ROOT / "contrib/node" / Path(config["rules"][0]["path"]).name).read_text()
    grace, limit = map(int, gate.partition("timeout -k ")[2].split()[:2])
    assert grace + limit < int(config["pluginConfig"]["timeout"].removesuffix("s"))
