"""Replaces what is a site's own in a text, and turns replacements back."""

import re
from functools import lru_cache

from ibdoctor.domain.names import Guid, guid_text
from ibdoctor.parsers.registry import all_formats
from ibdoctor.store.anonymous import spellings
from ibdoctor.store.anonymous.key import Key
from ibdoctor.store.anonymous.known import Known
from ibdoctor.store.anonymous.pseudonyms import CONSONANTS, WORD_LENGTH, Pseudonyms, in_case_of
from ibdoctor.store.anonymous.spellings import Swaps
from ibdoctor.store.anonymous.vocabulary import TOKEN, is_the_tools

_LETTERS = r"[^\W\d_]+"
_KEPT = r'\\[ntr"\\]|(?<![\w.-])(?:[0-9a-f]{4}:)?[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]\b'  # an escape, a PCI slot
_JOB = r'(?:(?<=hpc_job=")|(?<=hpc_job":")|(?<=hpc_job": "))(?P<job>[\d_]+)(?=")'
_IDENTIFIER = re.compile(f"(?P<kept>{_KEPT})|{_JOB}|{spellings.PATTERN}")
# Where a word of the tools' can only be a name: "master HCA-1", MF0;switch:, root@gpu, and pdsh's prefix.
_BEFORE_A_NAME = re.compile(r"""(?:["'(;@,=]|[Hh]ost|\bon|\bssh|Desc:|\bfor|desc:|: ) *$|^$""")
_AFTER_A_NAME = re.compile(r""" +(?:mlx|HCA|hca|hfi|qib|\d|device|at )|"(?!:)|[':.,() ]|$""")
_DRIVER = r"mlx\d?|hfi\d?|qib|mthca|ib|HCA|hca|roce|bnxt"
_FILE_WORDS = (
    r"sys|class|infiniband|sos_commands|pci|ofed|metrics|mstlink|mlx\d_\d+|out(?:put)?|err|txt|log|prom|json"
    r"|ibdiagnet2?|opensm|conf|old|dump|manifest"
)


class Rewriter:
    def __init__(self, key: Key, known: Known) -> None:
        self._known, self._pseudonyms = known, Pseudonyms(key)
        self._vendors = {guid >> 40 for guid in known.guids}
        self._swaps = Swaps(self._guid, self._pseudonyms.code, self._pseudonyms.address)
        self._replacement = lru_cache(2**16)(self._replace_token)
        self._new_guid = lru_cache(2**18)(self._pseudonyms.guid)
        self.has_hex_counters = False  # so that a long hex number need not be a GUID
        self.strangers = 0  # words so far that neither the tools nor the records account for

    def text(self, text: str) -> str:
        parts, end = [], 0
        for found in _IDENTIFIER.finditer(text):
            if (spelled := self._identifier(found)) is not None:
                parts += [self._words(text, end, found.start()), spelled]
                end = found.end()
        return "".join([*parts, self._words(text, end, len(text))])

    def file_name(self, name: str) -> str:
        """Only the tools' names stay: a folder called `master` or `gpu` is likely a host's."""
        if all(token in self._known.public for token in re.findall(TOKEN, name.lower())):
            return name
        formats = "|".join(re.escape(own) for own in sorted((f.name for f in all_formats()), reverse=True))
        parts = re.split(rf"(?i)((?<![^-_.])(?:{formats}|{_FILE_WORDS})(?![^-_.]))", name)
        return "".join(part if number % 2 else self._file_part(part) for number, part in enumerate(parts))

    def _file_part(self, part: str) -> str:
        """A tool's word goes from the name alone: active.txt makes no name of the state in it."""
        tokens = set(re.findall(TOKEN, _IDENTIFIER.sub(" ", part)))
        self._known.names.update(own.lower() for own in tokens if not is_the_tools(own))
        left = {own for own in tokens if len(own) > 2}
        return re.sub(TOKEN, lambda own: self._name(own[0]) if own[0] in left else own[0], self.text(part))

    def _identifier(self, found: re.Match[str]) -> str | None:
        if found["kept"]:
            return found[0]
        if found["job"]:
            return self._pseudonyms.code(found[0])
        word = found[0].lower()
        if word in self._known.serials:
            return self._pseudonyms.code(found[0])
        return None if word in self._known.public else spellings.respell(found, self._swaps)

    def _guid(self, number: Guid, found: re.Match[str]) -> Guid | None:
        text, start = found[0], found.start()
        before = found.string[max(0, start - 16) : start].lower()
        is_bare = found["hex"] and not found["lead"]
        if number in self._known.guids:
            # A simulator's and a blanked GUID are small, and can be a count by chance.
            is_guid = not is_bare or len(text) > 10 or before.endswith(("(", "guid ", "guid:"))
        elif number in (0, 2**64 - 1) or number >> 48 in (0xFE80, 0xFEC0, 0xFFFF):
            is_guid = False
        elif len(text) == 16 and re.search("guid[:= ]*$", before):
            is_guid = True
        elif self.has_hex_counters:
            is_guid = number >> 40 in self._vendors - {0}
        elif is_bare and text.isdecimal():
            is_guid = len(text) == 16 and text == f"{number:016x}" and number >> 40 in self._vendors
        else:
            is_long = number >= 2**40 or len(found["hex"] or text) >= 16
            is_guid = (is_long or "guid" in before) and not re.search("tid|key|mask|prefix", before[-10:])
        return self._new_guid(number) if is_guid else None

    def _words(self, line: str, start: int, end: int) -> str:
        def replace(found: re.Match[str]) -> str:
            replacement, is_stranger, is_ambiguous = self._replacement(found[0])
            self.strangers += is_stranger
            if is_ambiguous:
                at = start + found.start()
                before, after = line[max(0, at - 12) : at], line[at + len(found[0]) :]
                if not (_BEFORE_A_NAME.search(before) and _AFTER_A_NAME.match(after)):
                    return found[0]
            return replacement

        return re.sub(TOKEN, replace, line[start:end])

    def _replace_token(self, token: str) -> tuple[str, bool, bool]:
        """Its replacement, whether it is a stranger, and whether it is both a name and a tool's word."""
        word, known = token.lower(), self._known
        if word in known.serials:
            return self._pseudonyms.code(token), False, False
        if word in known.devices:  # its first part makes it an adapter's name
            prefix = re.match(_DRIVER, token)
            return (
                (prefix[0] + self._name(token[prefix.end() :]) if prefix else self._name(token)),
                False,
                False,
            )
        is_common = word in known.public or is_the_tools(token)
        if word in known.names:
            return self._name(token), False, is_common and not re.search(r"\d\d", token)
        if is_common:
            return token, False, False
        return re.sub(r"[^\W_]+", lambda piece: self._stranger(piece[0]), token), True, False

    def _name(self, text: str) -> str:
        """Digits stay, so that node017 and node203 remain of one family, and in their order."""
        word = self._pseudonyms.word
        return re.sub(_LETTERS, lambda run: run[0] if run[0] == "exporter" else word(run[0]), text)

    def _stranger(self, piece: str) -> str:
        is_serial = len(re.findall(r"\d", piece)) > 5 and piece.lower() not in self._known.names
        return self._pseudonyms.code(piece) if is_serial else self._name(piece)


def reveal(text: str, key: Key) -> str:
    originals = key.originals

    def guid(number: Guid, found: re.Match[str]) -> Guid | None:
        return int(own, 16) if (own := originals.get(guid_text(number))) else None

    def code(text: str) -> str:
        original = originals.get(text.lower(), text)
        return original.upper() if text.isupper() else original

    def word(found: re.Match[str]) -> str:
        return in_case_of(found[0], own) if (own := originals.get(found[0].lower())) else found[0]

    swaps = Swaps(guid, code, lambda address: originals.get(str(address), str(address)))
    for pattern in (r"[a-z]+(?:-[a-z]+)+-[0-9a-f]{12}", TOKEN, r"[0-9A-Za-z]+"):  # ids, then serial numbers
        text = re.sub(
            pattern, lambda found: code(found[0]) if len(found[0]) > WORD_LENGTH else found[0], text
        )
    text = re.sub(spellings.PATTERN, lambda found: spellings.respell(found, swaps) or found[0], text)
    return re.sub(rf"(?i)(?<![a-z])[{CONSONANTS}]{{{WORD_LENGTH}}}(?![a-z])", word, text)
