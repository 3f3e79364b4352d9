"""A quick test for the texts that cannot hold what is forgotten, which in a large library is nearly all of them.

It compares only letters and digits, without case, accents, spacing and escapes. So it lets through all that a tombstone
would match and a little more, and only that is then searched with care.
"""

import html
import re
import string
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from memlib.english.terms import words_of
from memlib.format.keys import FROZEN_VERB_FORMS, name_key, stem, stem_as_written

_ASCII, _NOT_ASCII = bytes(range(128)), bytes(range(128, 256))
_FEW = 20
"""So many characters are replaced sooner one by one."""
_ESCAPE = re.compile(r'(?:\\u[0-9a-fA-F]{4})+|\\[\\nrt"]|&#?\w{2,8};|(?:%[0-9A-Fa-f]{2})+')
_LOWER_CASE = bytes.maketrans(string.ascii_uppercase.encode(), string.ascii_lowercase.encode())
_NEITHER_LETTER_NOR_DIGIT = bytes(byte for byte in range(128) if not chr(byte).isalnum())
_SHORTEST_START = 3
"""So many letters of a value count as its start, where an excerpt is cut short."""
_BEFORE_A_CUT = 16
"""So many bytes may stand between that start and the ellipsis."""


class Sieve(NamedTuple):
    """The letters and digits of what is sought. `of` makes one."""

    texts: Sequence[bytes]
    """What counts wherever it stands whole."""
    values: Sequence[bytes] = ()
    """What also counts where it is cut short."""
    everyday: Sequence[bytes] = ()
    """What counts only in a text that has one of the `cues` too."""
    cues: Sequence[bytes] = ()

    @classmethod
    def of(
        cls, texts: Iterable[str], values: Iterable[str] = (), everyday: Iterable[str] = (), cue: str = ""
    ) -> "Sieve":
        """Return the sieve for these texts. The `cue` is a word that counts in any of its forms."""
        forms = [stem_as_written(cue), *(form for form in FROZEN_VERB_FORMS if stem(form) == stem(cue))]
        return cls(*(list(set(map(_letters, each))) for each in (texts, values, everyday, forms)))

    def adding(self, texts: Iterable[str]) -> "Sieve":
        """Return a sieve that lets these texts through as well."""
        return self._replace(texts=[*self.texts, *map(_letters, texts)])

    def passes(self, text: str) -> bool:
        """Whether a text may hold something that is sought."""
        return any(map(self._passes_as_written, _readings(text)))

    def _passes_as_written(self, text: str) -> bool:
        letters = _letters(text)
        has = letters.__contains__
        if any(map(has, self.texts)) or any(map(has, self.values)):
            return True
        if self.everyday and any(map(has, self.cues)) and any(map(has, self.everyday)):
            return True
        before_cuts = map(_letters, text.split("…")[:-1]) if self.values and "…" in text else ()
        return any(
            value[:_SHORTEST_START] in before[-len(value) - _BEFORE_A_CUT :]
            for before in before_cuts
            for value in self.values
        )


def _readings(text: str) -> Iterator[str]:
    """Yield a text as it is written, and with its escapes undone. A manifest escapes the escapes of a note."""
    yield text
    if "\\n" in text and "\\\\" not in text:
        yield (text := text.replace("\\n", " "))  # By far the commonest escape, so it is spared the pattern.
    for _ in range(2):
        if ("\\" in text or "&" in text or "%" in text) and (plainer := _ESCAPE.sub(_unescaped, text)) != text:
            yield (text := plainer)


def _unescaped(found: re.Match[str]) -> str:
    escape = found[0]
    if escape[0] != "\\":
        return html.unescape(escape) if escape[0] == "&" else unquote(escape)
    if escape[1] == "u":
        return bytes.fromhex(escape.replace("\\u", "")).decode("utf-16-be", "replace")
    return " " if escape[1] in "nrt" else escape[1]


def _letters(text: str) -> bytes:
    """Return a text's letters and digits, without case and accents."""
    data = text.encode(errors="replace").translate(_LOWER_CASE, _NEITHER_LETTER_NOR_DIGIT)
    others = set(data.translate(None, _ASCII).decode())
    if not any(map(_plain, others)):
        return data.translate(None, _NOT_ASCII)  # They are only dashes, quotation marks and the like.
    if len(others) > _FEW:
        return data.decode().translate({ord(each): _plain(each) for each in others}).encode()
    for each in others:
        data = data.replace(each.encode(), _plain(each).encode())
    return data


@lru_cache(maxsize=65536)
def _plain(character: str) -> str:
    """Return a character in the form that tombstones, keys and search all take it for."""
    parts = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())
    letters = (name_key("".join(words_of(part)) or part) for part in parts if part.isalnum())
    return "".join(letters) if character.isalnum() else ""
