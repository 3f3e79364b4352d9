"""The texts in a manifest, and the manifest with forgotten text removed from them.

A redacted manifest can still be replayed and checked against the archive, but its pass cannot be undone.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from memlib.format.document import Reversal
from memlib.format.manifest import (
    AbsorbedNote,
    Change,
    Creation,
    Departure,
    FileEdit,
    Judgement,
    Manifest,
    Notice,
    Relocation,
    Rewording,
    Span,
)
from memlib.format.patterns import pattern

ReviseText = Callable[[str, str | None], str]
"""A function from a text and its subject to the text that takes its place."""

_DIGEST = pattern(r"(?<![0-9a-f])[0-9a-f]{12}(?![0-9a-f])")
_FEW = 150
"""Fewer digests than this are found sooner one by one."""
_RECORD_LISTS = (
    "addenda",
    "unfinished",
    "changes",
    "departures",
    "files",
    "restores",
    "notices",
    "moves",
    "judgements",
    "rewordings",
    "creations",
)


def _text_fields(record: object) -> dict[str, str | None]:
    """Return the fields of a manifest's record that can hold a user's text, each with the subject that it is about.

    Such a field is a text, or a tuple of texts or of further records. Reading and redacting both go by this.
    """
    match record:
        case Change(subject=subject):
            return {"new": subject or None, "old": subject or None, "subject": None, "anchor": None}
        case Span(fate=fate):
            return {} if fate == "skipped" else {"detail": None}
        case AbsorbedNote(id=id, name=name) if id == name:
            return dict.fromkeys(["spans", "name", "id", "archive_name"])
        case AbsorbedNote():
            return dict.fromkeys(["spans", "name", "archive_name"])
        case Departure(subject=subject):
            return {"subject": None, "text": subject, "reason": subject}
        case Judgement(subject=subject):
            return {"subject": None, "editor": None, "reader": None, "findings": subject, "edits": subject}
        case Rewording(subject=subject):
            return {"subject": None, "text": subject, "sources": subject}
        case FileEdit():
            return dict.fromkeys(["name", "reversals"])
        case Reversal():
            return dict.fromkeys(["old"])
        case Notice():
            return dict.fromkeys(["file", "text"])
        case Relocation():
            return dict.fromkeys(["name", "new_name"])
        case Creation():
            return dict.fromkeys(["name", "read", "header"])
        case Manifest():
            return dict.fromkeys(_RECORD_LISTS)
    raise TypeError(f"Nothing says which fields of {type(record).__name__} hold text.")


def texts_in(part: Any, subject: str | None = None) -> Iterator[tuple[str, str | None]]:
    """Yield each text of a manifest, or of a part of one, with its subject. Empty texts are left out."""
    if not part:
        return
    if isinstance(part, str):
        yield part, subject
    elif hasattr(part, "_fields"):
        for name, about in _text_fields(part).items():
            yield from texts_in(getattr(part, name), about)
    else:
        for each in part:
            yield from texts_in(each, subject)


def _with_texts_revised(part: Any, subject: str | None, revise: ReviseText) -> Any:
    """Return a manifest, or a part of one, with each text that `texts_in` yields revised."""
    if not part:
        return part
    if isinstance(part, str):
        return revise(part, subject)
    if hasattr(part, "_fields"):
        fields = _text_fields(part).items()
        return part._replace(
            **{name: _with_texts_revised(getattr(part, name), about, revise) for name, about in fields}
        )
    return tuple(_with_texts_revised(each, subject, revise) for each in part)


@dataclass
class Renumbering:
    """The new digests and line numbers of the notes that were redacted. Other files refer to notes by these."""

    notes: dict[str, str] = field(default_factory=dict)
    """Each note's new digest, by its old one."""
    lines: dict[str, str] = field(default_factory=dict)
    """Each line's new digest, by its old one. It is empty where the line went."""
    removed: dict[str, list[int]] = field(default_factory=dict)
    """The lines that went from each note in turn, counted from 1, by its old digest."""

    def bears_on(self, text: str) -> bool:
        """Whether a text may have the old digest of a note."""
        if len(self.notes) < _FEW:
            return any(map(text.__contains__, self.notes))
        return not self.notes.keys().isdisjoint(_DIGEST.findall(text))

    def applied(self, text: str) -> str:
        """Return the text with every old digest of a note replaced by the new one."""
        return _DIGEST.sub(lambda found: self.notes.get(found[0], found[0]), text) if self.bears_on(text) else text

    def applied_to_note(self, note: AbsorbedNote) -> AbsorbedNote:
        """Return a manifest's account of a note, with the digests and line numbers that the note has come to have."""
        spans = list(note.spans)
        for gone in self.removed.get(note.digest, ()):
            spans = [_without_line(span, gone) for span in spans]
        taken = (self.lines.get(line, line) for line in note.taken.split())
        return note._replace(
            digest=self.applied(note.digest),
            spans=tuple(span for span in spans if span.first <= span.last),
            taken=" ".join(filter(None, taken)),
        )


def _without_line(span: Span, line: int) -> Span:
    first = span.first - 1 if span.first > line else span.first
    last = span.last - 1 if span.last >= line else span.last
    return span._replace(first=first, last=last)


def revised_manifest(old: Manifest, revise: ReviseText, renumbering: Renumbering) -> Manifest:
    """Return the manifest with each text revised and each note renumbered. It equals `old` if nothing had to change."""
    new: Manifest = _with_texts_revised(old, None, lambda text, subject: renumbering.applied(revise(text, subject)))
    new = new._replace(
        addenda=tuple(map(renumbering.applied_to_note, new.addenda)),
        unfinished=tuple(map(renumbering.applied_to_note, new.unfinished)),
        changes=tuple(change._replace(note=renumbering.applied(change.note)) for change in new.changes),
        covered=renumbering.applied(new.covered),
    )
    return old if new == old else _tidied(new, old)


def _tidied(new: Manifest, old: Manifest) -> Manifest:
    """Drop the records that have become empty, and the offsets and digests of texts that are gone."""
    changes = (
        change
        for change, before in zip(new.changes, old.changes, strict=True)
        if (change.new or change.old) and not (change.kind == "notice" and before.anchor and not change.anchor)
    )
    return new._replace(
        changes=tuple(changes),
        departures=tuple(each for each in new.departures if each.text),
        rewordings=tuple(
            each._replace(sources=tuple(filter(None, each.sources))) for each in new.rewordings if each.text
        ),
        files=tuple(each._replace(before="", after="", reversals=()) for each in new.files),
        restores=(),
        moves=tuple(each._replace(digest="") for each in new.moves),
    )
