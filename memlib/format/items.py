"""What one item says about itself: its provenance tag and its label."""

import re
from functools import lru_cache
from typing import Literal

from memlib.format.patterns import pattern

Origin = Literal["corrected", "stated", "inferred"]
RANK: dict[Origin, int] = {"inferred": 0, "stated": 1, "corrected": 2}

_BULLET = pattern(r"[ \t>]*(?:(?:[-*+•–]|\\[-*]|\d{1,3}[.)])[ \t]+)?(?:\[[ xX]\][ \t]+)?")
_MARGIN = pattern(r"^[\s>*+-]+")
# A tag may be escaped by an export or set in bold or code. Followed by a target it is a link's text.
_TAG = r"[*_`]{0,2}\\?\[(corrected|stated|inferred)\\?\](?![(\[])[*_`]{0,2}"
_LEADING_TAG = pattern(_TAG + r":?[ \t]*", re.IGNORECASE)
_TRAILING_TAG = pattern(r"[ \t]" + _TAG + r"[ \t.]*$", re.IGNORECASE)
_LABEL = pattern(r"([*_]{0,2})([^\W_][^:：\"“”«»„`\[\]<>|;,!?]{0,47}?)\1?(?::[*_]{0,2}(?:[ \t]+|$)|：)")
MAX_LABEL_WORDS = 5


def without_bullet(line: str) -> str:
    """A line without its indent, quotation marks, bullet and checkbox."""
    if line[:2] == "- " and line[2:3].isalpha():
        return line[2:]
    bullet = _BULLET.match(line)
    return line[bullet.end() :] if bullet else line


def split_tag(line: str) -> tuple[Origin | None, str]:
    """The line's provenance tag, if it has one, and its text without bullet and tag."""
    text = without_bullet(line)
    if "]" not in text:
        return None, text
    if tag := _LEADING_TAG.match(text):
        text = text[tag.end() :]
    elif tag := _TRAILING_TAG.search(text):
        text = text[: tag.start()]
    else:
        return None, text
    origin: Origin = tag[1].lower()  # type: ignore[assignment]
    return origin, text


def is_stated(item: str) -> bool:
    """Whether any line of the item is tagged as the user's own words."""
    lines = item.split("\n") if "]" in item else ()
    return any(split_tag(_MARGIN.sub("", line))[0] in ("stated", "corrected") for line in lines)


@lru_cache(maxsize=4096)
def split_label(text: str) -> tuple[str | None, str]:
    """The short name before a colon in untagged text, and what follows it."""
    found = _LABEL.match(text) if ":" in text[:54] or "：" in text[:54] else None
    if not found or len(found[2].split()) > MAX_LABEL_WORDS or ". " in found[2] or "(" in found[2].rpartition(")")[2]:
        return None, text
    return found[2].replace("\\", "").strip(" *"), text[found.end() :]
