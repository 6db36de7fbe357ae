"""One section of db_csv. Columns move between versions, so they are found by name."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import islice
from operator import itemgetter

from ibdoctor.parsers import messages
from ibdoctor.parsers.lines import Lines
from ibdoctor.parsers.records import Dump

_CHUNK = 10_000


class Table:
    def __init__(self, header: str, rows: Iterator[str], lines: Lines, dump: Dump) -> None:
        self.columns = [name.strip().lower().replace("portnumber", "portnum") for name in header.split(",")]
        self._rows = rows
        self._lines = lines
        self._dump = dump

    @property
    def line(self) -> int:
        return self._lines.number

    def select(self, *names: str) -> Iterator[tuple[str, ...]]:
        """The named cells of each row; empty where this version has no such column."""
        width = len(self.columns)
        pick = itemgetter(*(self.columns.index(name) if name in self.columns else width for name in names))
        for line in self._rows:
            cells = line.split(",")
            if len(cells) != width:
                cells = self._split_quoted(line)
                if len(cells) != width:
                    self._reject(line)
                    continue
            cells.append("")
            yield pick(cells)

    def records(self) -> Iterator[dict[str, str]]:
        for cells in self.select(*self.columns, ""):
            yield {name: cell.strip().strip('"') for name, cell in zip(self.columns, cells, strict=False)}

    def nonzero(
        self, keys: Sequence[str], names: Sequence[str]
    ) -> Iterator[tuple[int, list[str], dict[str, str]]]:
        """For wide tables of counters: each row's line, key cells, and those named cells that are not 0."""
        import pandas  # slow to import, and a topology alone has no need of it

        names = [name for name in names if name in self.columns]
        if not set(keys) <= set(self.columns) or not names:
            return
        wanted = [self.columns.index(name) for name in (*keys, *names)]
        rows = self._whole_rows()
        while chunk := list(islice(rows, _CHUNK)):
            text = io.StringIO("\n".join(line for _, line in chunk))
            frame = pandas.read_csv(
                text, header=None, usecols=wanted, dtype=object, na_filter=False, quoting=csv.QUOTE_NONE
            )
            cells = frame[wanted].to_numpy()
            counts = cells[:, len(keys) :]
            found: list[dict[str, str]] = [{} for _ in chunk]
            for row, column in zip(*(axis.tolist() for axis in (counts != "0").nonzero()), strict=True):
                found[row][names[column]] = counts[row, column]
            yield from zip(
                (number for number, _ in chunk), cells[:, : len(keys)].tolist(), found, strict=True
            )

    def _whole_rows(self) -> Iterator[tuple[int, str]]:
        commas = len(self.columns) - 1
        for line in self._rows:
            if line.count(",") == commas:
                yield self.line, line
            else:
                self._reject(line)

    def _split_quoted(self, line: str) -> list[str]:
        # ibdiagnet does not escape quotes, so a text at either end of the row takes the spare commas.
        if self.columns[0] == "nodedesc":
            return line.rsplit(",", len(self.columns) - 1)
        if self.columns[-1] == "summary":
            return line.split(",", len(self.columns) - 1)
        try:
            return next(csv.reader([line]))
        except csv.Error:
            return []

    def _reject(self, line: str) -> None:
        if line.strip() and not messages.read(line[:400], self.line, self._dump):
            self._lines.broken(line, self._dump)
