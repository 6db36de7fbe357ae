"""What stands for a word, a number or an address. Each depends on the key and the original alone."""

import string
from ipaddress import IPv4Address, IPv6Address

from ibdoctor.domain.names import Guid, guid_text
from ibdoctor.store.anonymous.key import Key

# With no vowel and no hex digit, these spell no word and no number.
CONSONANTS = "ghjklmnpqrstvwxz"
WORD_LENGTH = 8
_SHORTEST_CODE = 10  # or job numbers would meet by chance
_SERIAL = 2**40  # a GUID's part after the vendor's prefix


class Pseudonyms:
    def __init__(self, key: Key) -> None:
        self._key = key

    def word(self, letters: str) -> str:
        """One for every case, since host names have none."""
        original = letters.lower()
        made = self._spell(f"word {original}", [CONSONANTS] * WORD_LENGTH)
        return in_case_of(letters, self._key.remember(made, original))

    def code(self, text: str) -> str:
        """For a serial number or an id: a digit for each digit, and a letter for each letter."""
        is_hex = all(character in f"{string.hexdigits}:-" for character in text) and not text.isdecimal()
        letters = string.hexdigits[:16] if is_hex else CONSONANTS
        alphabets = [
            own if not own.isalnum() else string.digits if own.isdecimal() and not is_hex else letters
            for own in text.rjust(_SHORTEST_CODE, "0")
        ]
        made = self._key.remember(self._spell(f"code {text.lower()}", alphabets), text.lower())
        return made.upper() if text.isupper() else made

    def guid(self, guid: Guid) -> Guid:
        """GUIDs that are close stay as close, for a port's follows from its node's."""
        block, within = divmod(guid, 2**16)
        made = guid - guid % _SERIAL + (self._key.number(f"guid {block}") * 256 + within) % _SERIAL
        self._key.remember(guid_text(made), guid_text(guid))
        return made

    def address(self, address: IPv4Address | IPv6Address) -> str:
        """In the ranges that no network uses."""
        number = self._key.number(f"address {address}")
        made = (
            IPv4Address(0xF << 28 | number % 2**28)
            if address.version == 4
            else IPv6Address(0x20010DB8 << 96 | number % 2**96)
        )
        return self._key.remember(str(made), str(address))

    def _spell(self, text: str, alphabets: list[str]) -> str:
        number, characters = self._key.number(text), []
        for alphabet in alphabets:
            number, choice = divmod(number, len(alphabet))
            characters.append(alphabet[choice])
        return "".join(characters)


def in_case_of(model: str, word: str) -> str:
    return word.upper() if model.isupper() else word.capitalize() if model[0].isupper() else word
