"""The cursor that parsers pull lines from."""

from collections.abc import Callable, Iterator
from itertools import chain

from ibdoctor.parsers import messages
from ibdoctor.parsers.records import Dump

# No tool prints lines this long, and patterns need not then be fast on them.
LONGEST = 4000
MAX_UNREAD_RUN = 100_000


class Lines:
    def __init__(
        self, numbered: Iterator[tuple[int, str]], starts_other: Callable[[str, Dump], bool]
    ) -> None:
        self._numbered = numbered
        self.starts_other = starts_other
        self._held: str | None = None
        self._last_skipped = self._run = 0
        self.number = 0
        self.gave_up = False

    def __iter__(self) -> Iterator[str]:
        if self._held is not None:
            line, self._held = self._held, None
            yield line
        for self.number, line in self._numbered:  # noqa: B020
            yield line

    def numbered(self) -> Iterator[tuple[int, str]]:
        """For a parser that cannot afford a step per line. It must keep `number` current itself."""
        held, self._held = self._held, None
        return self._numbered if held is None else chain([(self.number, held)], self._numbered)

    def short(self) -> Iterator[str]:
        for line in self:
            yield line if len(line) < LONGEST else f"(a long line) {line[:60]}"

    def hold(self, line: str) -> None:
        """Gives a line back, for whoever reads next."""
        self._held = line

    def ends_dump(self, line: str, dump: Dump) -> bool:
        """Takes a line that a parser has no use for. True if something else starts there."""
        text = line[:LONGEST].strip()
        if text and self.starts_other(line[:LONGEST], dump):
            self.hold(line)
            return True
        self.pass_over(text, dump)
        return self.gave_up

    def pass_over(self, text: str, dump: Dump) -> None:
        self._run = self._run + 1 if self._last_skipped == self.number - 1 else 0
        self._last_skipped = self.number
        if self._run > MAX_UNREAD_RUN:
            self.gave_up = True
            dump.damaged(f"was given up at line {self.number}, after {MAX_UNREAD_RUN:,} unreadable lines")
        if text.strip("-=~*") and not messages.read(text, self.number, dump) and not text.startswith("#"):
            self.count_unread(text, dump)

    def count_unread(self, line: str, dump: Dump) -> None:
        dump.unread += 1
        dump.first_unread = dump.first_unread or (self.number, line.strip()[:100])

    def broken(self, line: str, dump: Dump) -> None:
        """A line that is plainly the format's own, but cannot be read: it may have held a fault."""
        self.count_unread(line, dump)
        if not dump.problems:
            dump.damaged(f"has a damaged row on line {self.number}")
