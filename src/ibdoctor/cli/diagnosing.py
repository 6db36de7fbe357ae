"""scan, check and demo: three sources of one report."""

import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import typer

from ibdoctor import output, report
from ibdoctor.api import Settings, examine, read_settings
from ibdoctor.cli import options
from ibdoctor.cli.console import Exit, Spinner, printing, say
from ibdoctor.cli.options import FailOn
from ibdoctor.collect.capture import CaptureWriter, default_folder
from ibdoctor.collect.prometheus import Prometheus
from ibdoctor.errors import IbdoctorError
from ibdoctor.parsers.split import expand_hosts
from ibdoctor.report import Format, terminal
from ibdoctor.scan import Request, Scan
from ibdoctor.words import is_plain_host_name

DEMO = Path(__file__).parents[1] / "demo"
_DEMO_NAME = "Simulated demo fabric"


@dataclass
class _Reporter:
    format: Format
    outputs: list[Path]
    fail_on: FailOn
    everything: bool

    def __post_init__(self) -> None:
        for path in self.outputs:
            report.format_of(path)
            output.check_writable(path)

    def report(self, paths: list[Path], settings: Settings) -> None:
        failing = self.fail_on.severities
        with Spinner() as progress:
            diagnosis = examine(paths, settings, progress)
        result = diagnosis.result
        # An earlier .prom report in the same folder is recognised too, and is there to be replaced.
        read = [
            path / source.file
            for path in (*paths, Path())
            for source in result.sources
            if source.format != "prometheus"
        ]
        for path in self.outputs:
            output.check_not_an_input(path, [*paths, *read, *settings.files])
        with printing():
            if self.format is Format.TERMINAL:
                terminal.report(result, self.everything).show()
            else:
                sys.stdout.write(report.render(self.format, diagnosis, failing))
        for path in self.outputs:
            output.write(path, report.render(report.format_of(path), diagnosis, failing))
            say(f"wrote {path}")
        if self.format in (Format.CSV, Format.PROMETHEUS):  # these have no place to say it
            for problem in result.problems:
                say(f"incomplete: {problem}")
        if any(finding.severity in failing and not finding.waived for finding in result.findings):
            raise typer.Exit(Exit.FINDINGS)
        raise typer.Exit(Exit.OK if result.complete else Exit.INCOMPLETE)


def _settings(config: Path | None, baseline: Path | None, plan: Path | None, names: Path | None) -> Settings:
    with Spinner() as progress:
        return read_settings(config, baseline, plan, names, progress)


def check(
    paths: options.Paths,
    format: options.FormatOption = Format.TERMINAL,
    outputs: options.Outputs = None,
    fail_on: options.FailOnOption = FailOn.WARNING,
    config: options.ConfigFile = None,
    baseline: options.Baseline = None,
    plan: options.PlanFile = None,
    node_name_map: options.NameMap = None,
    everything: options.Everything = False,
) -> None:
    """Report on saved dumps or a capture."""
    reporter = _Reporter(format, outputs or [], fail_on, everything)
    reporter.report(paths, _settings(config, baseline, plan, node_name_map))


def demo(
    format: options.FormatOption = Format.TERMINAL,
    outputs: options.Outputs = None,
    fail_on: options.FailOnOption = FailOn.WARNING,
    config: options.ConfigFile = None,
    baseline: options.Baseline = None,
    plan: options.PlanFile = None,
    node_name_map: options.NameMap = None,
    everything: options.Everything = False,
) -> None:
    """Report on a simulated fabric with faults. Needs no tools."""
    reporter = _Reporter(format, outputs or [], fail_on, everything)
    settings = _settings(config or DEMO / "ibdoctor.toml", baseline, plan, node_name_map)
    settings.config = replace(settings.config, name=_DEMO_NAME)
    reporter.report([DEMO / "capture"], settings)


def scan(
    ca: Annotated[str | None, typer.Option(metavar="DEV", help="The local adapter to scan through.")] = None,
    port: Annotated[int | None, typer.Option(metavar="N", min=1, help="Its port.")] = None,
    capture: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to save. Default: ibdoctor-<UTC time>.")
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Read link state only.")] = False,
    interval: Annotated[
        float,
        typer.Option(
            metavar="SECONDS",
            min=0,
            callback=options.finite,
            help="Between two counter samples; 0 takes one.",
        ),
    ] = 10,
    timeout: Annotated[
        float,
        typer.Option(
            metavar="SECONDS", min=0.1, max=86400, callback=options.finite, help="For each fabric-wide tool."
        ),
    ] = 180,
    sm_log: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The master subnet manager's log.")
    ] = None,
    hosts: Annotated[
        str | None, typer.Option(metavar="NODESET", help="Also read these hosts over ssh, as node[001-300].")
    ] = None,
    ssh_config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="In place of ~/.ssh/config.")
    ] = None,
    prometheus: Annotated[
        str | None, typer.Option(metavar="URL", help="Also read host and GPU metrics from here.")
    ] = None,
    clear_counters: Annotated[
        bool,
        typer.Option("--clear-counters", help="Clear saturated error counters. This changes the fabric."),
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask before clearing.")] = False,
    format: options.FormatOption = Format.TERMINAL,
    outputs: options.Outputs = None,
    fail_on: options.FailOnOption = FailOn.WARNING,
    config: options.ConfigFile = None,
    baseline: options.Baseline = None,
    plan: options.PlanFile = None,
    node_name_map: options.NameMap = None,
    everything: options.Everything = False,
) -> None:
    """Collect on the live fabric, then report. Read-only by default."""
    if quick and (clear_counters or hosts or prometheus or sm_log):
        raise IbdoctorError(
            "--quick reads link state only: leave it out to use counters, hosts, metrics or the log"
        )
    for path in (sm_log, ssh_config):
        if path and not path.is_file():
            raise IbdoctorError(f"{path}: no such file")
    reporter = _Reporter(format, outputs or [], fail_on, everything)
    settings = _settings(config, baseline, plan, node_name_map)
    spinner = Spinner()
    request = Request(ca, port, quick, interval, timeout, sm_log, _host_names(hosts), ssh_config)
    request.prometheus = Prometheus(prometheus, min(timeout, 60)) if prometheus else None
    if clear_counters:
        request.confirm_clear = (lambda question: True) if yes else spinner.confirm
    writer = CaptureWriter(capture or default_folder())
    try:
        with spinner as progress:
            Scan(request, settings, writer, progress).run()
    except KeyboardInterrupt:
        kept = (
            f"; what was collected is kept in {writer.folder}, which `ibdoctor check` reads" * writer.exists
        )
        say(f"interrupted{kept}")
        raise typer.Exit(Exit.INTERRUPTED) from None
    except IbdoctorError as error:
        raise IbdoctorError(
            f"{error}" + f". What was collected is in {writer.folder}" * writer.exists
        ) from None
    try:
        reporter.report([writer.folder], settings)
    finally:
        say(f"the capture is in {writer.folder}")


def _host_names(nodeset: str | None) -> tuple[str, ...]:
    names = expand_hosts(nodeset) if nodeset else ()
    # A name that starts with a dash would be an option to ssh.
    if odd := next((name for name in names if not is_plain_host_name(name)), None):
        raise IbdoctorError(f'--hosts: "{odd}" is not a host name; write a set as node[001-300],login1')
    return names
