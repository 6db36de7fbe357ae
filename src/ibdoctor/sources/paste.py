"""Undoes what terminals, mail and chat do to a tool's output. Each step first checks that it is needed."""

import re
from collections.abc import Iterator

from ibdoctor.domain.message import Message, msg
from ibdoctor.sources import prefixes

_ESCAPE = r"\x1b(?:\[[0-?]{0,40}[ -/]?[@-~]|\][^\x07\x1b\n]{0,300}(?:\x07|\x1b\\)|[()][0-B]|[=>])"
# A log that was truncated in place starts with NULs; the rest are a terminal's or an editor's.
_DROPPED = "\0\a\b\v\f\x0e\x0f\x1a\x1b\x7f\ufeff\u200b"
_SPACES = "\xa0\u202f"
# A word processor curls every quote of a line. Where a straight one is left, the curly ones are in a name.
_TYPESET = '(?m)^[^"\n\u2018-\u201e]*[\u2018-\u201e][^"\n]*$'
_STRAIGHT = str.maketrans("\u2018\u2019\u201a\u201c\u201d\u201e\u2013", "'''\"\"\"-")
_MASKED = r'(0x|"[SHR]-|\]\()([0-9a-fA-F]{0,15}[xX*#?]{2}[0-9a-fA-FxX*#?]{0,18})(?!\w)'
_QUOTING = r"(?m)^(?:> ?)+"
# With 2>&1 into a file, standard error lands wherever the last buffer of standard output ended.
_STDERR = (
    r"(?:ibwarn: \[\d+\] \w+: |(?:\./)?(?:src|libibnetdisc)/query_smp\.c:\d+; |SubnGet\((?:LFT)?\) failed)"
)
_WHOLE = rf'[\w.@-]{{1,80}}: {_STDERR}|{_STDERR}|\S*query_smp|\s*[{{"]'  # the last is JSON, quoting one
_SPLIT_LINE = rf"(?m)^(?!{_WHOLE})([^\n]{{1,400}}?)((?:{_STDERR}[^\n]*\n)+)"
_LARGEST_DUMP = 2**26  # that such a tool prints; only logs are longer, and searching them is slow


def plain(text: str) -> str:
    """With newlines for line ends, and without colours and invisible characters."""
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    if "\x1b" in text:
        text = re.sub(_ESCAPE, "", text)
    for character in _DROPPED + _SPACES:
        if character in text:
            text = text.replace(character, " " if character in _SPACES else "")
    if not text.isascii():
        text = re.sub(_TYPESET, lambda line: line[0].translate(_STRAIGHT), text)
    return text


def undo(blocks: Iterator[str], remarks: list[Message]) -> Iterator[str]:
    """Only the last block can end without a newline."""
    size, is_quoted, is_masked, prefix = 0, False, False, None
    for block in map(plain, blocks):
        # These are slow to search for, and show from a file's start.
        is_quoted = is_quoted or (not size and (block.startswith(">") or "\n>" in block))
        if is_quoted:
            block = re.sub(_QUOTING, "", block)
        if not size:
            prefix, is_masked = prefixes.find(block), bool(re.search(_MASKED, block[: 2**16]))
            remarks += [msg("has masked GUIDs; the report shows zeros for the hidden digits")] * is_masked
        if prefix:
            block = prefix.sub("", block)
        if is_masked:
            block = re.sub(_MASKED, lambda guid: guid[1] + re.sub("[xX*#?]", "0", guid[2])[-16:], block)
        if size < _LARGEST_DUMP and ("ibwarn: [" in block or "query_smp.c:" in block):
            block = re.sub(_SPLIT_LINE, r"\2\1", block)
        size += len(block)
        if block:
            yield block
