"""history and note."""

import time
from pathlib import Path
from typing import Annotated

import typer

from ibdoctor.cli import options
from ibdoctor.describe.history import make_chronicle
from ibdoctor.errors import IbdoctorError
from ibdoctor.model.past import Repair
from ibdoctor.parsers.notes import NewNote, parse_notes
from ibdoctor.pipeline import read_settings
from ibdoctor.report import history as history_report
from ibdoctor.sources.text import read_side_file, side_text
from ibdoctor.store.notes import add_notes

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
    everything: Annotated[bool, typer.Option("--all", help="Print every finding and event.")] = False,
    answering: options.Answering,
) -> None:
    if port and not name:
        raise IbdoctorError("--port needs the device's name too")
    settings = read_settings(answering.config, answering.node_name_map)
    chronicle = make_chronicle(file, name, port, settings.names)
    answering.print(
        settings.config,
        lambda: history_report.screen_of(chronicle, everything),
        lambda: history_report.render_json(chronicle),
    )


def note(
    id: Annotated[str | None, typer.Argument(metavar="ID", help="A finding's id.")] = None,
    text: Annotated[str | None, typer.Argument(metavar="TEXT", help="What was done, or seen.")] = None,
    *,
    file: HistoryFile,
    did: Annotated[
        Repair | None, typer.Option(help="The repair, so that the advice moves on from it.")
    ] = None,
    saved: Annotated[
        Path | None,
        typer.Option("--from", metavar="FILE", help="In place of ID and TEXT: what an HTML report saved."),
    ] = None,
    answering: options.Answering,
) -> None:
    config = read_settings(answering.config, answering.node_name_map).config
    if saved and not (id or did):
        notes = parse_notes(side_text(read_side_file(saved), saved), str(saved))
    elif id and text is not None and not saved:
        notes = [NewNote(id.strip(), text, did and did.value, time.time())]
    else:
        raise IbdoctorError("give a finding's ID and a TEXT, or only --from FILE for a report's saved notes")
    noted = add_notes(file, notes)
    answering.print(
        config, lambda: history_report.notes_screen(noted), lambda: history_report.notes_json(noted)
    )
