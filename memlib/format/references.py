"""References: the short name by which a line or item is shown, and can be named in return."""

import hashlib
import re
import string
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TypeVar

from memlib.format.keys import name_key
from memlib.format.markdown import one_line, unescape
from memlib.format.patterns import pattern

T = TypeVar("T")

REFERENCE = r"[a-z]\d[a-z0-9]{4}"
"""The source of a pattern for a reference. The digit keeps it from being a word."""

_ONE = rf"(?:ref:? )?{REFERENCE}\b"
_ENCLOSED = rf"(?:\\?[(\[]{_ONE}\\?[)\]]|[`\"“]{_ONE}[`\"”]|{_ONE}(?![-./]\w))"
REFERENCE_LIST = rf"{_ENCLOSED}(?:(?:[,; ]| and )+{_ENCLOSED})*"
"""The source of a pattern for one or more references, as a writer gives them: bare, in brackets or in quotes."""

_WORD = pattern(rf"\b{REFERENCE}\b")
_LEADING = pattern(rf"^\s*{REFERENCE_LIST}", re.IGNORECASE)
_IN_BRACKETS = pattern(rf" ?\\?[(\[]{_ONE}\\?[)\]]", re.IGNORECASE)
_ALONE = pattern(rf"[\W_]*(?:ref:? )?({REFERENCE})[\W_]*")
_CITED = pattern(rf"[(\[]ref:? ({REFERENCE})\\?[)\]]")
_BULLET = pattern(r"^\s*(?:[-*+•]|\\[-*])\s")
_QUOTATION = pattern(r'[“"](.*)[”"]')
_WORD_OR_MARK = pattern(r"[(\[]\w+[)\]]|(\w+)")
_ALPHABETS = (string.ascii_lowercase, string.digits, *[string.ascii_lowercase + string.digits] * 4)


@lru_cache(maxsize=4096)
def wording(text: str) -> str:
    """Return an item's words, so that a repeat is known whatever its bullet, escapes and spacing."""
    return one_line(unescape(_BULLET.sub("", text, count=1))).rstrip(".")


@lru_cache(maxsize=8192)
def reference(subject: str, heading: str, text: str) -> str:
    """Derive a line's reference from its words and its place, neither of which a pass changes.

    Copies of a line under one subject and heading share a reference, so whatever is said of one holds for them all.
    """
    source = "\n".join([name_key(subject), name_key(heading), wording(text)])
    number = int.from_bytes(hashlib.sha256(source.encode(errors="replace")).digest()[:8])
    characters = []
    for alphabet in _ALPHABETS:
        number, place = divmod(number, len(alphabet))
        characters.append(alphabet[place])
    return "".join(characters)


def is_quoted(quote: str, text: str) -> bool:
    """Whether a line has every word of a quotation. A mark such as `[secret]` stands for any."""
    return _words(quote) <= _words(text)


def _words(text: str) -> set[str]:
    return set(filter(None, _WORD_OR_MARK.findall(unescape(text).casefold())))


def the_one_meant(found: Sequence[T], words: str, text_of: Callable[[T], str]) -> list[T]:
    """Return the copies of the one line that is meant, among those that have a reference, or nothing in any doubt.

    Among years of lines a few have the same reference by chance. A quotation in `words` then has to tell.
    """

    def is_one_line(lines: Sequence[T]) -> bool:
        return len({frozenset(_words(text_of(each))) for each in lines}) <= 1

    if is_one_line(found):
        return list(found)
    quotation = _QUOTATION.search(words)
    quoted = [each for each in found if quotation and is_quoted(quotation[1], text_of(each))]
    return quoted if is_one_line(quoted) else []


def reference_in(text: str) -> str | None:
    """Return the reference that a text is, or that it cites as `(ref k3f9xa)`."""
    found = _ALONE.fullmatch(text) or _CITED.search(text)
    return found[1] if found else None


def references_in(text: str) -> list[str]:
    """Return every word of a text that has the form of a reference."""
    return _WORD.findall(text.lower())


def split_references(line: str) -> tuple[list[str], str]:
    """Split a line into the references that open it, else the first that it has in brackets, and its other words."""
    found = _LEADING.search(line) or _IN_BRACKETS.search(line)
    if not found:
        return [], line
    return references_in(found[0]), (line[: found.start()] + line[found.end() :]).strip(" :;,—–-")


def without_references(text: str) -> str:
    """Return a text in which no reference is cited any more, so that it can be quoted beside another one."""
    return _CITED.sub(r"(\1)", text)


def with_reference(words: str, ref: str) -> str:
    """Write a quotation with its reference, so that a reader needs no lookup and memlib no guess."""
    return f"{words} (ref {ref})"
