"""Bytes as people save or paste them, to clean numbered lines. Every parser reads through this."""

import codecs
import re
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path

from ibdoctor.errors import IbdoctorError

MAX_LINE = 8 * 2**20
MAX_SIDE_FILE = 256 * 2**20
BLOCK = 2**20

Read = Callable[[int], bytes]
NumberedLines = Iterator[tuple[int, str]]

_ESCAPE = re.compile(
    rb"\x1b(?:\[[0-?]{0,40}[ -/]?[@-~]|\][^\x07\x1b\n]{0,300}(?:\x07|\x1b\\)|[()][0-B]|[=>])"
)
_CONTROLS = bytes([*range(9), 11, 12, *range(14, 32), 127])
_QUOTING = re.compile(rb"^(?:> ?)+", re.MULTILINE)
# With 2>&1 into a file, standard error lands wherever the last buffer of standard output ended.
_STDERR = rb"(?:ibwarn: \[\d+\] \w+: |(?:\./)?(?:src|libibnetdisc)/query_smp\.c:\d+; )"
_SPLIT_LINE = re.compile(
    rb"^(?![\w.@-]{1,80}: %b|%b|\S*query_smp)([^\n]{1,400}?)((?:%b[^\n]*\n)+)" % ((_STDERR,) * 3),
    re.MULTILINE,
)
_HAN = re.compile(rb"[\xa1-\xf7][\xa1-\xfe]")
_INVISIBLE = str.maketrans({"\xa0": " ", "\u202f": " ", "\ufeff": None, "\u200b": None})


class NotText(Exception):
    pass


def read_lines(read: Read, name: str) -> NumberedLines:
    """Streams, so memory does not grow with the file. Raises NotText at once for binary data."""
    first = read(BLOCK)
    chunks: Iterator[bytes] = chain([first], iter(lambda: read(BLOCK), b""))
    if encoding := _wide_encoding(first):
        chunks = (text.encode() for text in codecs.iterdecode(chunks, encoding, "ignore"))
    elif _is_binary(first[:4096]):
        raise NotText
    return chain.from_iterable(_numbered(_whole_lines(chunks, name)))


def read_side_file(path: Path) -> bytes:
    """A config, plan or name map: small enough to hold whole."""
    try:
        with path.open("rb") as stream:
            data = stream.read(MAX_SIDE_FILE + 1)
    except OSError as error:
        raise IbdoctorError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > MAX_SIDE_FILE:
        raise IbdoctorError(f"{path} is over the limit of {MAX_SIDE_FILE >> 20} MiB")
    return data


def side_text(data: bytes) -> str:
    """Without the code fence that comes along when a config is copied from a chat or a wiki."""
    return re.sub(r"(?m)^```\w*[ \t]*$", "", re.sub(r"\r\n?", "\n", decode(data)))


def decode(data: bytes) -> str:
    if encoding := _wide_encoding(data):
        return data.decode(encoding, "ignore").translate(_INVISIBLE)
    try:
        text = data.decode()
    except UnicodeDecodeError:
        text = "\n".join(map(_decode_line, data.split(b"\n")))
    return text if text.isascii() else text.translate(_INVISIBLE)


def _wide_encoding(data: bytes) -> str | None:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    head = data[:200]
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > 0.4 * len(head) and not min(even, odd):
        return "utf-16-le" if odd else "utf-16-be"
    return None


def _is_binary(head: bytes) -> bool:
    # A log that was truncated in place starts with a hole of NULs, and is still text.
    body = head.lstrip(b"\0").replace(b"\x1b", b"") or head
    return len(body) - len(body.translate(None, _CONTROLS)) > len(body) / 20


def _decode_line(line: bytes) -> str:
    for encoding in ("utf-8", "gbk") if _HAN.search(line) else ("utf-8",):
        try:
            return line.decode(encoding)
        except UnicodeDecodeError:
            continue
    return re.sub(rb"(?<![\x80-\xff])\xa0", b" ", line).decode("utf-8", "ignore")


def _whole_lines(chunks: Iterator[bytes], name: str) -> Iterator[bytes]:
    rest = b""
    for chunk in chunks:
        data = rest + chunk
        end = data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1
        rest = data[end:]
        if len(rest) > MAX_LINE:
            raise IbdoctorError(f"{name} has a line over the limit of {MAX_LINE >> 20} MiB")
        if end:
            yield data[:end]
    if rest:
        yield rest + b"\n"


def _numbered(blocks: Iterator[bytes]) -> Iterator[NumberedLines]:
    number, is_quoted = 1, False
    for block in map(_tidy, blocks):
        # Quoting is slow to search for, and no mail has a block of other text before it.
        is_quoted = is_quoted or (number == 1 and (block.startswith(b">") or b"\n>" in block))
        lines = decode(_rejoin(_QUOTING.sub(b"", block) if is_quoted else block)).split("\n")
        lines.pop()
        yield enumerate(lines, number)
        number += len(lines)


def _tidy(block: bytes) -> bytes:
    if b"\r" in block:
        block = block.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b"\x1b" in block:
        block = _ESCAPE.sub(b"", block)
    return block.translate(None, _CONTROLS).removeprefix(codecs.BOM_UTF8)


def _rejoin(block: bytes) -> bytes:
    if b"ibwarn: [" in block or b"query_smp.c:" in block:
        block = _SPLIT_LINE.sub(rb"\2\1", block)
    return block
