"""check and demo."""

from dataclasses import replace
from pathlib import Path

from ibdoctor.cli.options import Paths
from ibdoctor.cli.reporting import Reporting

DEMO = Path(__file__).parents[1] / "demo"


def check(paths: Paths, reporting: Reporting) -> None:
    reporting.finish(paths, reporting.prepare(paths))


def demo(reporting: Reporting) -> None:
    reporting.config = reporting.config or DEMO / "ibdoctor.toml"
    settings = reporting.prepare([])
    reporting.finish(
        [DEMO / "capture"], settings._replace(config=replace(settings.config, name="Simulated demo fabric"))
    )
