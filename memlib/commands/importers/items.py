"""The items that another tool's memory is cut into, and what is changed in them before they may stand in a library.

Each item is a bullet that can only be text: never a heading, a disposition, an answer or the user's own words.
"""

import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from memlib.commands.importers.report import Skips
from memlib.english.secrets import HIDDEN, secret_in, without_secrets
from memlib.format.addendum import GENERAL, block_headings, clean_subject
from memlib.format.answers import answer_in
from memlib.format.encoding import readable
from memlib.format.items import VERB, Origin, claims_in, is_earlier, is_stated, marker_of, split_tag
from memlib.format.markdown import Piece, bullet, indent, one_line, pieces

MAX_SUBJECT = 80
MAX_HEADING = 200
_MARKUP = re.compile(r"[|\[\]]|(?<![\w#])#+")
_MARKER = re.compile(r"[-*+•–](?:\s+|$)")
_NUMBER = re.compile(r"\d{1,3}[.)] \S")
_WHOLE_KEY = re.compile(r"(-----BEGIN [A-Z ]{0,30}PRIVATE KEY)(?:(?!-----BEGIN).){0,20000}?(-----END )", re.DOTALL)
_PART = re.compile(r"(?s).{1,50000}(?:\s|\Z)|.{50000}")
_TAG = re.compile(r"\\?\[(stated|corrected)\\?\]", re.IGNORECASE)
_OWN_WORD = re.compile("answer|earlier")
_ENDING = re.compile(r"(?<=[(（])(?:now|no[ _-]longer)(?=\\?[)）][*_]*[:：])", re.IGNORECASE)
_VERB = re.compile(VERB, re.IGNORECASE)

IsForgotten = Callable[[str, datetime | None], bool]
"""Says whether a tombstone covers a text, given when it was said. The time is None where the source does not say."""


class ImportedItem(NamedTuple):
    """One bullet, paragraph or fact of another tool's memory."""

    place: str
    """Where it is in the input, for a report."""
    headings: tuple[str, ...]
    """The headings that it stood under, outermost first."""
    text: str
    """A bullet, with any further lines indented."""
    origin: Origin | None = None
    """Where the words came from, if the source shows that."""


class ImportedDocument(NamedTuple):
    """Items that share a subject and a time, such as those of one Markdown file."""

    subject: str
    items: Sequence[ImportedItem]
    time: datetime
    is_dated: bool = False
    """Whether the source itself gives the time. A file's time changes when it is copied or added to."""
    is_named_by_file: bool = False
    """Whether nothing but the file's path gives the subject."""


def clean(text: str) -> str:
    """Return the text with LF line ends, and without NULs or anything that UTF-8 cannot hold."""
    return readable(text).replace("\0", "").encode(errors="replace").decode()


def subject_from(name: str) -> str:
    """Turn a name into a subject that a block's heading gives back unchanged. An unusable name gives `GENERAL`."""
    subject = "" if secret_in(name) else one_line(_MARKUP.sub(" ", clean(name)))[:MAX_SUBJECT]
    while subject != clean_subject(subject):
        subject = clean_subject(subject)
    return subject if any(map(str.isalnum, subject)) else GENERAL


def items_in(text: str, name: str, above: tuple[str, ...] = (), first_line: int = 1) -> Iterator[ImportedItem]:
    """Cut Markdown into items, each with the headings that it stands under. Those `above` stand over all of them."""
    # A private key spans paragraphs, so it is drawn into one line, which is then known for a secret.
    if "PRIVATE KEY" in text:
        text = _WHOLE_KEY.sub(r"\1 \2", text)
    lines = text.split("\n")
    parts = [part for part in pieces(lines, open_fences=False) if part.kind != "rule"]
    outline: list[Piece] = []
    for part, after in zip(parts, [*parts[1:], None], strict=False):
        if part.kind == "heading":
            outline = [heading for heading in outline if heading.level < part.level]
            if _stays_a_heading(lines, part, after):
                outline.append(part)
                continue
        if item := _as_bullet(lines[part.start : part.end], part):
            titles = dict.fromkeys([*above, *(heading.title for heading in outline if heading.title)])
            yield ImportedItem(f"{name}, line {part.start + first_line}", tuple(titles), item)


def _stays_a_heading(lines: Sequence[str], heading: Piece, after: Piece | None) -> bool:
    """Return whether a heading can stand over items. One that is empty, long or a disposition is an item itself."""
    has_items = after is not None and (after.kind != "heading" or after.level > heading.level)
    is_disposition = any(found.certain for found in block_headings(lines, [heading]))
    return has_items and len(heading.title) <= MAX_HEADING and not is_disposition


def _as_bullet(lines: Sequence[str], part: Piece) -> str | None:
    """Return a piece of Markdown as one item of a list, or None for an empty bullet."""
    first, *rest = textwrap.dedent("\n".join(lines)).strip().split("\n")
    marker = _MARKER.match(first) if part.kind == "bullet" else None
    if not (marker or _NUMBER.match(first)):
        return bullet("\n".join([first, *rest]))
    if marker:
        words = first[marker.end() :]
        if not (words or rest):
            return None
        first = f"- {words}"
    children = (line if indent(line) >= 2 or not line else f"  {line}" for line in rest)
    return "\n".join([first, *children])


def screen_items(document: ImportedDocument, is_forgotten: IsForgotten, skips: Skips) -> Iterator[ImportedItem]:
    """Yield a document's items as they will be filed: without secrets or forgotten text, and cut where very long.

    This is the one place where imported words are left out.
    """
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
        yield from _as_filed(item, without_secrets(item.text) if secret else item.text)


def _as_filed(item: ImportedItem, text: str) -> Iterator[ImportedItem]:
    """Yield the item with this text and its origin's tag. Very long text goes on in further items, without a tag."""
    headings = tuple(without_authority(one_line(without_secrets(heading))) for heading in item.headings)
    first, *rest = _PART.findall(text)
    first = without_authority(first.rstrip())
    if item.origin:
        first = f"- [{item.origin}] {first[2:]}"
    yield item._replace(headings=headings, text=first)
    for part in rest:
        if words := part.strip():
            yield ImportedItem(item.place, headings, without_authority(bullet(words)))


def without_authority(text: str) -> str:
    """Change text so that it can neither pass for the user's words or memlib's, nor end a line that the library has."""
    if answer_in(text) or is_earlier(text):
        text = _OWN_WORD.sub(r"“\g<0>”", text, count=1)
    if marker_of(text) in ("now", "no longer"):
        text = _ENDING.sub(r"“\g<0>”", text, count=1)
    if claims_in(text):
        text = _VERB.sub(r"“\g<0>”", text)
    if "]" not in text:
        return text
    lines = text.split("\n")
    return "\n".join(_TAG.sub(r"(\1)", line) if is_stated(line) or split_tag(line)[0] else line for line in lines)
