"""Turns messages into text that is safe to print, in the language of the report being written."""

import gettext
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path

from ibdoctor.domain.message import Catalogue, Language, Text, render
from ibdoctor.domain.names import printable

LOCALES = Path(__file__).parents[1] / "locale"

_spoken: ContextVar[Language] = ContextVar("language", default=Language.ENGLISH)


@cache
def catalogue(language: Language) -> Catalogue | None:
    return (
        None if language is Language.ENGLISH else gettext.translation("ibdoctor", LOCALES, [language.value])
    )


def spoken() -> Language:
    return _spoken.get()


def say(text: Text) -> str:
    return printable(render(text, catalogue(_spoken.get())))


@contextmanager
def speaking(language: Language) -> Iterator[None]:
    token = _spoken.set(language)
    try:
        yield
    finally:
        _spoken.reset(token)
