"""check and demo."""

from pathlib import Path

from ibdoctor.cli.options import Paths
from ibdoctor.cli.reporting import Reporting
from ibdoctor.domain.message import msg

DEMO = Path(__file__).parents[1] / "demo"


def check(paths: Paths, reporting: Reporting) -> None:
    reporting.finish(paths, reporting.prepare(paths))


def demo(reporting: Reporting) -> None:
    reporting.config = reporting.config or DEMO / "ibdoctor.toml"
    reporting.finish([DEMO / "capture"], reporting.prepare([]), msg("Simulated demo fabric"))
