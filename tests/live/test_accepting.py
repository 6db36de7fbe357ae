"""The commands of docs/accepting.md, on the fabric that its plan describes."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

from tests.bed import first_day
from tests.bed.findings import ROOT
from tests.bed.simulator import Simulator, own_guids

GUIDE = re.findall(
    r"^\$ (.*)\n((?:(?!\$ |```).*\n)*)", (ROOT / "docs/accepting.md").read_text(), re.MULTILINE
)


def run(step, env=None):
    """Returns the exit status, once the output is seen to be as the guide shows it."""
    command, shown = step
    done = subprocess.run(
        [sys.executable, "-m", *shlex.split(command)], env=env, capture_output=True, text=True
    )
    assert re.match(".*".join(map(re.escape, re.split(r"\.\.\.\n", shown))), done.stdout, re.DOTALL), (
        done.stdout
    )
    return done.returncode


def simulated(net, folder):
    return Simulator(first_day.unname(net), Path(folder).absolute(), "gpu01")


def test_the_guide_from_the_plan_to_the_sign_off(cli):
    plan, first_scan, last_scan, names = GUIDE
    assert run(plan) == 0
    rows = cli(*shlex.split(plan[0])[1:-2], "--format", "csv").stdout
    net = first_day.built(rows, has_twin_ports=False, base=own_guids())  # ibsim has no NDR
    first_day.rotate(net, ("su1-leaf01", 5), ("su1-leaf02", 5))
    with simulated(net, "before") as simulator:
        assert run(first_scan, simulator.start_sm().env) == 1
    first_day.obey(net, first_scan[1].rpartition("Next")[2].strip())
    with simulated(net, "after") as simulator:
        assert run((f"{last_scan[0]} --interval 1", last_scan[1]), simulator.start_sm().env) == 0
    assert run(names) == 0
    assert f'{net.devices["su2-leaf03"].guid:016x} "su2-leaf03"' in Path("names.map").read_text()
    assert "Sign-off" in Path("handover.html").read_text()
