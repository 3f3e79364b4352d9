"""Markdown files, with the conventions of Claude Code, OpenClaw, basic-memory and the structured folder.

A file is read the same alone as in its folder, so that importing both adds it once.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from memlib.commands.importers.documents import (
    MAX_HEADING,
    ImportedDocument,
    ImportedItem,
    clean,
    items_in,
    subject_from,
)
from memlib.commands.importers.files import READ_ERRORS, SourceFile, cause_of
from memlib.commands.importers.report import Skips
from memlib.format.addendum import GENERAL
from memlib.format.encoding import NotText, read_text
from memlib.format.front_matter import read_front_matter
from memlib.format.keys import name_key
from memlib.format.markdown import bullet, one_line
from memlib.format.times import day_in, read_time

MAX_MARKDOWN_BYTES = 10 << 20
JOURNAL = "journal"
_BY_TYPE = {"user": "Identity", "feedback": "Operating Doctrine"}
_BY_NAME = {
    "user": "Identity",
    "profile": "Identity",
    "soul": "Operating Doctrine",
    "preferences": "Standing Positions",
}
_SAYS_NOTHING = ("memory", "memories", "readme", "index", "notes", "shared", "semantic", "")
_TIMES = ("modified", "updated", "date", "created")
_BOOKKEEPING = re.compile(
    rf"(?i)(?:title|name|permalink|{'|'.join(_TIMES)}):|\s*(?:metadata:\s*$|(?:node_)?type: \S+\s*$|originSessionId:)"
)
_TYPE = re.compile(r"(?m)^\s*type: [\"']?(\w+)")
_DAILY = re.compile(r"\d{4}-\d\d-\d\d")


def read_markdown(file: SourceFile, skips: Skips) -> Iterator[ImportedDocument]:
    name = str(file.name)
    if (text := _text_of(file, skips)) is None:
        return
    lines = text.split("\n")
    end, fields = read_front_matter(lines, 0) or (0, None)
    title = one_line(clean((fields or {}).get("title") or (fields or {}).get("name") or ""))[:MAX_HEADING]
    kind = _TYPE.search("\n".join(lines[:end]))
    day = day_in(file.name.stem[:10]) if _DAILY.match(file.name.stem) else None
    shared = _BY_TYPE.get(kind[1] if kind else "") or (JOURNAL if day and not title else None)
    above = (title or file.name.stem,) if title or shared else ()
    items = [*items_in("\n".join(lines[end:]), name, above, end + 1)]
    if properties := _properties(lines[:end], is_understood=fields is not None):
        items.insert(0, ImportedItem(f"{name}, front matter", above, bullet(properties)))
    if not items:
        skips.leave_out(name, "it is empty")
        return
    said = next(filter(None, (read_time((fields or {}).get(key, "")) for key in _TIMES)), day)
    subject = shared or subject_from(title or _subject_of(file.name))
    yield ImportedDocument(subject, items, said or file.modified, is_dated=bool(said), is_named_by_file=not above)


def _text_of(file: SourceFile, skips: Skips) -> str | None:
    try:
        with file.open() as stream:
            data = stream.read(MAX_MARKDOWN_BYTES + 1)
        if len(data) > MAX_MARKDOWN_BYTES:
            raise NotText(f"is over the limit of {MAX_MARKDOWN_BYTES >> 20} MB: split it")
        return clean(read_text(data))
    except NotText as cause:
        skips.damaged(str(file.name), f"it {cause}")
    except READ_ERRORS as error:
        skips.damaged(str(file.name), cause_of(error))
    return None


def _properties(matter: Sequence[str], *, is_understood: bool) -> str:
    """What front matter says beyond naming and dating its file, such as a description or tags."""
    lines = (line for line in matter if line.strip() not in ("---", "...", ""))
    return "\n".join(line for line in lines if not (is_understood and _BOOKKEEPING.match(line))).strip()


def _subject_of(name: PurePosixPath) -> str:
    telling = next((part for part in (name.stem, name.parent.name) if name_key(part) not in _SAYS_NOTHING), GENERAL)
    return _BY_NAME.get(telling.casefold()) or re.sub(r"[_-]+", " ", telling)
