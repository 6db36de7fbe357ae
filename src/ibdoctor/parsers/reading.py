"""Everything that the given paths hold, as dumps."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ibdoctor.domain.message import Message, Text, msg
from ibdoctor.domain.phrases import listing
from ibdoctor.parsers.format import Dump
from ibdoctor.parsers.split import split
from ibdoctor.sources.files import Progress, read_paths


class Material(NamedTuple):
    origin: str
    dumps: tuple[Dump, ...]
    unrecognised: frozenset[str]  # files that lay beside the dumps
    problems: tuple[Text, ...]  # of whole files


def file_problem(file: str, problem: Text) -> Message:
    return msg("{file} {problem}", file=file, problem=problem)


def read_material(paths: Sequence[Path], progress: Progress, prefix: str = "") -> Material:
    dumps: list[Dump] = []
    unrecognised, problems = set(), []
    for source in read_paths(paths, progress):
        name = prefix + source.name
        found = split(source.blocks, name) if source.blocks else []
        dumps += [dump._replace(is_damaged=True) for dump in found] if source.damage else found
        if source.damage:
            problems.append(file_problem(name, source.damage))
        elif not found and source.named_by_user:
            problems.append(
                file_problem(name, msg("is empty or unrecognised") if source.blocks else msg("is binary"))
            )
        elif not found:
            unrecognised.add(name)
    return Material(str(listing(map(str, paths))), tuple(dumps), frozenset(unrecognised), tuple(problems))
