"""Writes the copy: every line that was understood, rewritten, under a file name that is rewritten too."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ibdoctor.domain.names import Guid, guid_text
from ibdoctor.parsers.complaints import LEFT_OUT
from ibdoctor.parsers.format import Dump
from ibdoctor.parsers.lines import Passed
from ibdoctor.parsers.records import CounterTable, Manifest
from ibdoctor.parsers.split import split
from ibdoctor.sources import keys, sysfs
from ibdoctor.sources.files import Input
from ibdoctor.store.anonymous.known import Known
from ibdoctor.store.anonymous.rewriting import Rewriter

NAME_MAP = ".node-name-map"  # hidden, so that it is not taken for a dump
_PACKED = r"(?i)(?:\.(?:tar|t?gz|t?xz|t?bz2?|zst|zip))+$"
_FIELD = re.compile(r"(?:[\w.-]+: )?\s*([^\W\d][\w ]*):")


@dataclass
class Original:
    """A text is read twice, first for its names, and standard input cannot be: so it waits in `spool`."""

    source: Input
    spool: Path
    dumps: Sequence[Dump]
    passed: Passed

    @property
    def is_understood(self) -> bool:
        return any(dump.batches or dump.problems or dump.is_evidence for dump in self.dumps)


def read_original(source: Input, spool: Path, known: Known) -> Original:
    passed = Passed()
    with spool.open("w+", encoding="utf-8", errors="replace", newline="\n") as stream:
        for block in source.blocks or ():
            stream.write(block)
            known.learn_labels(block)
        stream.seek(0)
        dumps = split(_blocks(iter(lambda: "".join(stream.readlines(2**22)), "")), source.name, passed=passed)
    for dump in dumps:
        known.learn(dump)
    return Original(source, spool, dumps, passed)


def _blocks(texts: Iterable[str]) -> Iterator[str]:
    """A last line with no newline is a block of its own, as the parsers expect."""
    for text in texts:
        end = text.rfind("\n") + 1
        yield from filter(None, [text[:end], text[end:]])


def new_names(names: Sequence[str], rewriter: Rewriter) -> list[Path]:
    """Without the folders that all share, which say where a site keeps its files."""
    split_up = [[part for part in name.split("/") if part.strip(".")] or ["input"] for name in names]
    while all(len(parts) > 1 for parts in split_up) and len({parts[0] for parts in split_up}) == 1:
        split_up = [parts[1:] for parts in split_up]
    taken: dict[Path, None] = {}
    for parts in split_up:
        path = Path(*(_short(rewriter.file_name(re.sub(_PACKED, "", part) or part)) for part in parts))
        while path in taken or any(parent in taken for parent in path.parents if parent.suffix):
            path = Path(str(len(taken)), path)
        taken[path] = None
    return list(taken)


def _short(name: str) -> str:
    return name.lstrip(".").encode()[-200:].decode(errors="ignore")


def write_copy(original: Original, path: Path, rewriter: Rewriter) -> int:
    """Returns how many lines were left out."""
    rewriter.has_hex_counters = any(
        dump.format.name == "ibdiagnet2.db_csv" or dump.batch(CounterTable) for dump in original.dumps
    )
    left_out: list[int] = []
    with original.spool.open("rb") as stream:
        texts: Iterable[str] = (line.decode() for line in keys.blank_lines(stream))
        if [dump for dump in original.dumps if dump.batch(Manifest)] == original.dumps:
            texts = _without_translations(texts)
        lines = _rewritten(texts, original, rewriter, left_out)
        if original.source.is_tree:
            _write_tree(lines, path)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("w", encoding="utf-8", newline="\n") as copy:
                copy.writelines(lines)
    return len(left_out)


def _without_translations(manifest: Iterable[str]) -> list[str]:
    """A template would not survive the loss of a word, and the English sentences say the same."""
    lines = list(manifest)
    try:
        document = json.loads("".join(lines))
    except ValueError:
        return lines
    document.pop("messages", None)
    return f"{json.dumps(document, indent=2)}\n".splitlines(keepends=True)


def _rewritten(
    lines: Iterable[str], original: Original, rewriter: Rewriter, left_out: list[int]
) -> Iterator[str]:
    passed = original.passed
    unread = sorted(passed.unread, key=lambda span: -span.start)
    is_damaged = any(dump.problems for dump in original.dumps)
    is_marked, new = False, "\n"
    for number, line in enumerate(lines, 1):
        while unread and unread[-1].stop <= number:
            unread.pop()
        is_unread = bool(unread) and number in unread[-1]
        if not is_unread and (kept := _rewrite(line, number in passed.skimmed, rewriter)) is not None:
            yield (new := kept)
        elif line.strip("#\n "):
            left_out.append(number)
            if number in passed.damaging:
                is_marked = True
                yield f"{LEFT_OUT}\n"
    # What showed the damage may be gone: a wrapped line, or the end of a compressed file.
    if new.endswith("\n") and (original.source.damage or (is_damaged and left_out and not is_marked)):
        yield f"{LEFT_OUT}\n"


def _rewrite(line: str, is_skimmed: bool, rewriter: Rewriter) -> str | None:
    if "\\u" in line:  # JSON's way to write a letter
        line = re.sub(r"\\u([0-9a-fA-F]{4})", lambda own: _letter(own[1]), line)
    before = rewriter.strangers
    new = rewriter.text(line)
    if rewriter.strangers == before:
        return new
    # Parsers take a `key: value` line with any key, since tools gain new ones.
    before, field = rewriter.strangers, _FIELD.match(line)
    rewriter.text(field[1] if field else "")
    return None if is_skimmed or rewriter.strangers > before else new


def _letter(code: str) -> str:
    return letter if (letter := chr(int(code, 16))).isalnum() else " "


def _write_tree(lines: Iterable[str], root: Path) -> None:
    for line in lines:
        name, _, value = line.removeprefix(f"{sysfs.LIVE}/").partition(":")
        if sysfs.split_member(name) and ".." not in name.split("/"):
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(value, "utf-8")


def write_name_map(names: Mapping[Guid, str], path: Path, rewriter: Rewriter) -> None:
    rewriter.has_hex_counters = False
    path.write_text(
        "".join(rewriter.text(f'{guid_text(guid)} "{name}"\n') for guid, name in names.items()), "utf-8"
    )
