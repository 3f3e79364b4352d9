"""What an item must pass, and how it must change, before it may stand in a library."""

import re
from collections.abc import Callable, Iterator
from datetime import datetime

from memlib.commands.importers.documents import ImportedDocument, ImportedItem
from memlib.commands.importers.report import Skips
from memlib.english.secrets import HIDDEN, secret_in, without_secrets
from memlib.format.items import VERB, claims_in, is_stated, split_tag
from memlib.format.markdown import bullet, one_line

IsForgotten = Callable[[str, datetime | None], bool]
"""Whether a tombstone covers this text, given when it was said. The time is None where the source does not say."""

_PART = re.compile(r"(?s).{1,50000}(?:\s|\Z)|.{50000}")
_TAG = re.compile(r"\\?\[(stated|corrected)\\?\]", re.IGNORECASE)
_VERB = re.compile(VERB, re.IGNORECASE)


def screened(document: ImportedDocument, is_forgotten: IsForgotten, skips: Skips) -> Iterator[ImportedItem]:
    """The document's items as they will be filed. This is the one place where imported words are left out."""
    said = document.time if document.is_dated else None
    for item in document.items:
        if any(is_forgotten(text, said) for text in (document.subject, *item.headings, item.text)):
            skips.leave_out(item.place, "it was forgotten")
            continue
        if secret := next(filter(None, map(secret_in, (item.text, *item.headings))), None):
            instead = "the fact is left out" if item.origin else f"{HIDDEN} stands in its place"
            skips.leave_out(item.place, f"{secret}: {instead}")
            if item.origin:
                continue
        headings = tuple(_as_text(one_line(without_secrets(heading))) for heading in item.headings)
        first, *rest = _PART.findall(without_secrets(item.text) if secret else item.text)
        first = _as_text(first.rstrip())
        yield item._replace(headings=headings, text=f"- [{item.origin}] {first[2:]}" if item.origin else first)
        yield from (ImportedItem(item.place, headings, _as_text(bullet(part.strip()))) for part in rest if part.strip())


def _as_text(text: str) -> str:
    """Text that can neither pass for the user's words nor supersede a line that the library has."""
    if claims_in(text):
        text = _VERB.sub(r"“\g<0>”", text)
    if "]" not in text:
        return text
    lines = text.split("\n")
    return "\n".join(_TAG.sub(r"(\1)", line) if is_stated(line) or split_tag(line)[0] else line for line in lines)
