"""Existing memory, whichever tool kept it: documents of items, each item a bullet that can only be text."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from memlib.english.secrets import secret_in
from memlib.format.addendum import GENERAL, block_headings, clean_subject
from memlib.format.encoding import readable
from memlib.format.items import Origin
from memlib.format.markdown import Piece, bullet, indent, one_line, pieces

MAX_SUBJECT = 80
MAX_HEADING = 200
_MARKER = re.compile(r"[-*+•–](?:\s+|$)")
_NUMBER = re.compile(r"\d{1,3}[.)] \S")
_WHOLE_KEY = re.compile(r"(-----BEGIN [A-Z ]{0,30}PRIVATE KEY)(?:(?!-----BEGIN).){0,20000}?(-----END )", re.DOTALL)


class ImportedItem(NamedTuple):
    place: str
    headings: tuple[str, ...]
    text: str
    """A bullet, with any further lines indented."""
    origin: Origin | None = None
    """Set only where the source shows where the words came from."""


class ImportedDocument(NamedTuple):
    subject: str
    items: Sequence[ImportedItem]
    time: datetime
    is_dated: bool = False
    """Whether the source itself gives the time. A file's time changes when it is copied or added to."""
    is_named_by_file: bool = False


def clean(text: str) -> str:
    """Text that UTF-8 can hold, with LF line ends."""
    return readable(text).replace("\0", "").encode(errors="replace").decode()


def subject_from(name: str) -> str:
    """A name as the subject that a block's heading gives back unchanged."""
    subject = "" if secret_in(name) else one_line(re.sub(r"[|\[\]]|(?<![\w#])#+", " ", clean(name)))[:MAX_SUBJECT]
    while subject != clean_subject(subject):
        subject = clean_subject(subject)
    return subject if any(map(str.isalnum, subject)) else GENERAL


def items_in(text: str, name: str, above: tuple[str, ...] = (), first_line: int = 1) -> Iterator[ImportedItem]:
    """The items of Markdown, each with the headings that it stands under."""
    # A private key spans paragraphs, so it is drawn into one line, which is then known for a secret.
    text = _WHOLE_KEY.sub(lambda key: f"{key[1]} {key[2]}", text) if "PRIVATE KEY" in text else text
    lines = text.split("\n")
    parts = [part for part in pieces(lines, open_fences=False) if part.kind != "rule"]
    outline: list[Piece] = []
    for part, after in zip(parts, [*parts[1:], None], strict=False):
        if part.kind == "heading":
            outline = [heading for heading in outline if heading.level < part.level]
            has_items = after and (after.kind != "heading" or after.level > part.level)
            is_disposition = any(heading.certain for heading in block_headings(lines, [part]))
            if has_items and len(part.title) <= MAX_HEADING and not is_disposition:
                outline.append(part)
                continue
        if item := _as_bullet(lines[part.start : part.end], part):
            titles = dict.fromkeys([*above, *(heading.title for heading in outline if heading.title)])
            yield ImportedItem(f"{name}, line {part.start + first_line}", tuple(titles), item)


def _as_bullet(lines: Sequence[str], part: Piece) -> str | None:
    first, *rest = textwrap.dedent("\n".join(lines)).strip().split("\n")
    marker = _MARKER.match(first) if part.kind == "bullet" else None
    if not (marker or _NUMBER.match(first)):
        return bullet("\n".join([first, *rest]))
    if marker and not (first[marker.end() :] or rest):
        return None
    children = (line if indent(line) >= 2 or not line else f"  {line}" for line in rest)
    return "\n".join([f"- {first[marker.end() :]}" if marker else first, *children])
