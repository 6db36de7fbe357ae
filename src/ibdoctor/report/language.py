"""Turns messages into text that is safe to print, in the language of the report being written."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from ibdoctor.domain.message import Catalogue, Text, render
from ibdoctor.domain.names import printable

_catalogue: ContextVar[Catalogue | None] = ContextVar("catalogue", default=None)


def say(text: Text) -> str:
    return printable(render(text, _catalogue.get()))


@contextmanager
def speaking(catalogue: Catalogue | None) -> Iterator[None]:
    token = _catalogue.set(catalogue)
    try:
        yield
    finally:
        _catalogue.reset(token)
