"""The items that another tool's memory is cut into, and what is changed in them before they may stand in a library.

Each item is a bullet that can only be text: never a heading, a disposition, an answer or the user's own words.
"""

import re
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from memlib.commands.importers.files import SourceFile
from memlib.commands.importers.markup import field_in, is_struck, role_of
from memlib.commands.importers.report import Skips
from memlib.english.secrets import HIDDEN, secret_in, without_secrets
from memlib.format.addendum import GENERAL, block_headings, clean_subject
from memlib.format.answers import answer_in
from memlib.format.encoding import readable
from memlib.format.import_mark import Role
from memlib.format.items import (
    VERB,
    Origin,
    claims_in,
    is_earlier,
    is_lead_in,
    is_stated,
    lead_in_title,
    marker_of,
    split_label,
    split_tag,
    without_bullet,
)
from memlib.format.markdown import Piece, bullet, indent, one_line, pieces

MAX_SUBJECT = 80
MAX_HEADING = 200
_SENTENCE_WORDS = 4
"""A heading with nothing under it says something by itself if it has this many words."""
_MARKUP = re.compile(r"[|\[\]]|(?<![\w#])#+")
_MARKER = re.compile(r"[-*+•–](?:\s+|$)")
_IN_BOLD = re.compile(r"\*\*[^\W_][^*\n:：.!]{0,60}\*\*")
_NUMBER = re.compile(r"\d{1,3}[.)] \S")
_WHOLE_KEY = re.compile(r"(-----BEGIN [A-Z ]{0,30}PRIVATE KEY)(?:(?!-----BEGIN).){0,20000}?(-----END )", re.DOTALL)
_PART = re.compile(r"(?s).{1,50000}(?:\s|\Z)|.{50000}")
_TAG = re.compile(r"\\?\[(stated|corrected)\\?\]", re.IGNORECASE)
_OWN_WORD = re.compile("answer|earlier")
_ENDING = re.compile(r"(?<=[(（])(?:now|no[ _-]longer)(?=\\?[)）][*_]*[:：])", re.IGNORECASE)
_VERB = re.compile(VERB, re.IGNORECASE)

IsForgotten = Callable[[str, datetime | None], bool]
"""Says whether a tombstone covers a text, given when it was said. The time is None where the source does not say."""


class FormerPlace(NamedTuple):
    """Where and how an item was filed before imports had marks. A library from then knows it by these."""

    subject: str = ""
    headings: tuple[str, ...] = ()
    text: str = ""


class ImportedItem(NamedTuple):
    """One bullet, paragraph or fact of another tool's memory."""

    place: str
    """Where it is in the input, for a report."""
    headings: tuple[str, ...]
    """The headings and the lead-in line that it stood under, outermost first."""
    text: str
    """A bullet, with any further lines indented."""
    subject: str = GENERAL
    role: Role = "note"
    said: datetime | None = None
    """When it was written, if the source says. A file's own time changes when it is copied or added to."""
    origin: Origin | None = None
    """Where the words came from, if the source shows that."""
    former: FormerPlace = FormerPlace()
    """Its parts are empty where they were the same as now."""


class ImportedDocument(NamedTuple):
    """All the items of one file."""

    name: str
    """Its path from the folder or archive that was given."""
    path: PurePosixPath
    """Its whole path, by which the next import knows it."""
    modified: datetime
    items: Sequence[ImportedItem]
    is_named_by_file: bool = False
    """Whether nothing but the file's path gives the subject."""
    shares_its_subject: bool = True


def whole_path(path: Path) -> PurePosixPath:
    """Return the one spelling of a path on this machine."""
    return PurePosixPath(readable(path.resolve().as_posix()))


def path_of(file: SourceFile, top: PurePosixPath) -> PurePosixPath:
    """Return the whole path of a file that was found at `top`: the file itself, its folder or its archive."""
    return PurePosixPath(readable(file.path.as_posix())) if file.path else top / file.name


def clean(text: str) -> str:
    """Return the text with LF line ends, and without NULs or anything that UTF-8 cannot hold."""
    return readable(text).replace("\0", "").encode(errors="replace").decode()


def subject_from(name: str) -> str:
    """Turn a name into a subject that a block's heading gives back unchanged. An unusable name gives `GENERAL`."""
    subject = "" if secret_in(name) else one_line(_MARKUP.sub(" ", clean(name)))[:MAX_SUBJECT]
    while subject != clean_subject(subject):
        subject = clean_subject(subject)
    return subject if any(map(str.isalnum, subject)) else GENERAL


def items_in(text: str, name: str, first_line: int = 1) -> Iterator[ImportedItem]:
    """Cut Markdown into items, each with the headings and the lead-in line that it stands under."""
    # A private key spans paragraphs, so it is drawn into one line, which is then known for a secret.
    if "PRIVATE KEY" in text:
        text = _WHOLE_KEY.sub(r"\1 \2", text)
    lines = text.split("\n")
    parts = [part for part in pieces(lines, open_fences=False) if part.kind != "rule"]
    texts = ["\n".join(lines[part.start : part.end]).strip() for part in parts]
    outline: list[Piece] = []
    in_bold = lead_in = ""
    for at, (part, after) in enumerate(zip(parts, [*parts[1:], None], strict=False)):
        if part.kind == "heading":
            outline, in_bold = [heading for heading in outline if heading.level < part.level], ""
            if _stays_a_heading(lines, part, after):
                outline.append(part)
                continue
        if after and after.kind != "heading" and _is_a_title_in_bold(texts[at]):
            in_bold = lead_in_title(texts[at])
        elif after and _leads_in(parts, texts, at):
            lead_in = lead_in_title(texts[at])
        else:
            titles = tuple(dict.fromkeys(heading.title for heading in outline if heading.title))
            if item := _as_bullet(lines[part.start : part.end], part):
                headings = (*titles, *filter(None, (in_bold, lead_in)))
                role, place = _role(item, part, headings), f"{name}, line {part.start + first_line}"
                yield ImportedItem(place, headings, item, role=role, former=FormerPlace(headings=titles))
            # A lead-in reaches to the end of its list, or over the one piece that follows it.
            lead_in = lead_in if part.kind == "bullet" and after and after.kind == "bullet" else ""


def _role(item: str, part: Piece, headings: Sequence[str]) -> Role:
    if any(map(is_struck, headings)):
        return "withdrawn"
    if part.kind == "heading" and len(part.title.split()) < _SENTENCE_WORDS:
        return "markup"
    return role_of(item, is_in_a_list=part.kind == "bullet") or "note"


def _is_a_title_in_bold(text: str) -> bool:
    """Return whether a paragraph is a few words in bold, which people write in place of a heading."""
    return bool(_IN_BOLD.fullmatch(text)) and len(text.split()) < _SENTENCE_WORDS


def _leads_in(parts: Sequence[Piece], texts: Sequence[str], at: int) -> bool:
    """Return whether a piece ends in a colon, and only announces the next. Among a form's fields, it is a blank."""
    text, following = texts[at : at + 2]
    if not (
        text.rstrip("*_ ").endswith((":", "：")) and is_lead_in(text) and 0 < len(lead_in_title(text)) <= MAX_HEADING
    ):
        return False
    if "heading" in (parts[at].kind, parts[at + 1].kind) or is_lead_in(following):
        return False
    if parts[at + 1].kind != "bullet" and role_of(bullet(following)):
        return False
    is_set_as_a_field = "**" in text or "::" in text or (at > 0 and field_in(texts[at - 1])[0])
    return not (is_set_as_a_field and parts[at].kind == parts[at + 1].kind and field_in(following)[0])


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


def screen_items(items: Iterable[ImportedItem], is_forgotten: IsForgotten, skips: Skips) -> Iterator[ImportedItem]:
    """Yield items as they will be filed: without secrets or forgotten text, and cut where very long.

    This is the one place where imported words are left out.
    """
    for item in items:
        if any(is_forgotten(text, item.said) for text in (item.subject, *item.headings, item.text)):
            skips.leave_out(item.place, "it was forgotten")
            continue
        if secret := secret_in(item.text) or next(filter(None, map(_secret_in_heading, item.headings)), None):
            is_fact = item.origin and split_label(without_bullet(item.text))[0]
            instead = "the fact is left out" if is_fact else f"{HIDDEN} stands in its place"
            skips.leave_out(item.place, f"{secret}: {instead}")
            if is_fact:
                continue
        yield from _as_filed(item, without_secrets(item.text) if secret else item.text)


_secret_in_heading = lru_cache(maxsize=256)(secret_in)


@lru_cache(maxsize=256)
def _heading_as_filed(heading: str) -> str:
    return without_authority(one_line(without_secrets(heading)))


def _as_filed(item: ImportedItem, text: str) -> Iterator[ImportedItem]:
    """Yield the item with this text and its origin's tag. Very long text goes on in further items, without a tag."""
    former = item.former._replace(headings=tuple(map(_heading_as_filed, item.former.headings)))
    item = item._replace(headings=tuple(map(_heading_as_filed, item.headings)), former=former)
    first, *rest = _PART.findall(text)
    first = without_authority(first.rstrip())
    yield item._replace(text=f"- [{item.origin}] {first.removeprefix('- ')}" if item.origin else first)
    for part in rest:
        if words := part.strip():
            yield item._replace(text=without_authority(bullet(words)), origin=None)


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
