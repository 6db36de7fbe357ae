"""history and note."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ibdoctor.cli import options
from ibdoctor.cli.console import printing
from ibdoctor.describe.history import make_chronicle
from ibdoctor.domain.message import msg
from ibdoctor.errors import IbdoctorError
from ibdoctor.model.past import Repair
from ibdoctor.pipeline import read_settings
from ibdoctor.report import history as history_report
from ibdoctor.report import result
from ibdoctor.report.language import say
from ibdoctor.store.notes import add_note
from ibdoctor.version import SCHEMA_VERSION

HistoryFile = Annotated[
    Path, typer.Option("--history", metavar="FILE", help="As scan or check wrote it.", show_default=False)
]


def history(
    name: Annotated[
        str | None, typer.Argument(help="A host, switch, GUID, cable serial number or finding id.")
    ] = None,
    *,
    file: HistoryFile,
    port: Annotated[int | None, typer.Option(metavar="N", min=1, help="Only this port's cable.")] = None,
    format: options.PlainFormat = options.Plain.TERMINAL,
    everything: Annotated[bool, typer.Option("--all", help="Print every finding and event.")] = False,
    config: options.ConfigFile = None,
    node_name_map: options.NameMap = None,
) -> None:
    if port and not name:
        raise IbdoctorError("--port needs the device's name too")
    chronicle = make_chronicle(file, name, port, read_settings(config, node_name_map).names)
    with printing():
        if format is options.Plain.JSON:
            sys.stdout.write(history_report.render_json(chronicle))
        else:
            history_report.screen_of(chronicle, everything).show()


def note(
    id: Annotated[str, typer.Argument(metavar="ID", help="A finding's id.")],
    text: Annotated[str, typer.Argument(metavar="TEXT", help="What was done, or seen.")],
    *,
    file: HistoryFile,
    did: Annotated[
        Repair | None, typer.Option(help="The repair, so that the advice moves on from it.")
    ] = None,
    format: options.PlainFormat = options.Plain.TERMINAL,
    config: options.ConfigFile = None,
    node_name_map: options.NameMap = None,
) -> None:
    read_settings(config, node_name_map)
    title = say(add_note(file, id, text, did))
    with printing():
        if format is options.Plain.JSON:
            sys.stdout.write(
                result.text({"schema_version": SCHEMA_VERSION, "noted": [{"id": id, "title": title}]})
            )
        else:
            print(say(msg("Noted for: {title}", title=title)))
