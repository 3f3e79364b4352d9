"""The manifest: a pass as plain data, and its file, `absorbing.md`, which ends as `absorbed/pass-<id>.md`."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from memlib.errors import MemlibError
from memlib.format.document import Reversal
from memlib.format.encoding import Encoding, read_text

FORMAT = 3
"""Format 3 is that of an open pass which an older memlib would finish wrongly. No archived pass has it."""
_UNDER_A_LEAD_IN = "> ###### "
_SINCE_FORMAT_2 = ("judgements", "rewordings", "creations")
_KINDS_SINCE_FORMAT_2 = ("move", "heading")
"""The kinds of change that need format 2, as the fields above do.

A pass with none of them is written in format 1, which an older memlib on another machine can read and finish.
"""
MAX_MANIFEST_BYTES = 500 * 1024 * 1024
ABSORBED_BEFORE = "taken by an earlier pass"
_DATA = "\n```json\n"

Fate = Literal["lifted", "state", "pointer", "drop", "skipped"]


class Change(NamedTuple):
    """One edit, told by content rather than position, so that it can be made again on a file that has changed."""

    kind: Literal[
        "entry", "notice", "correction", "item", "line", "carry-up", "route", "pointer", "log", "move", "heading"
    ]
    file: int
    """The core file's number in the routing table."""
    new: str
    old: str = ""
    """The text that it replaces or removes."""
    subject: str = ""
    note: str = ""
    """The digest of the note that the text came from; for a notice, of the entry that it goes above."""
    anchor: str = ""
    """Where it applies: for a notice the line that was corrected, for a move its title, for an item its group."""


class Departure(NamedTuple):
    """An item that left state, or that came and went within one pass."""

    subject: str
    text: str
    reason: str


class Span(NamedTuple):
    """What became of an addendum's lines `first` to `last`, counted from 1."""

    first: int
    last: int
    fate: Fate
    detail: str


class AbsorbedNote(NamedTuple):
    """An addendum that a pass took, and what became of its lines."""

    name: str
    id: str
    digest: str
    archive_name: str
    spans: tuple[Span, ...]
    taken: str
    """A short digest of each line of its blocks, by which a later pass knows them should the note grow."""
    archived: bool = True

    @property
    def is_repeat(self) -> bool:
        """Whether the pass took nothing from it, because an earlier one had."""
        skipped = all(span.fate == "skipped" for span in self.spans)
        return skipped and any(span.detail == ABSORBED_BEFORE for span in self.spans)


class FileEdit(NamedTuple):
    """What a pass did to one core file: enough to recognise the result and to undo it."""

    number: int
    name: str
    previous: str
    """The file's `Last absorbed` value before this pass."""
    before: str
    after: str
    encoding: Encoding
    """The file's encoding before this pass."""
    reversals: tuple[Reversal, ...]


class Relocation(NamedTuple):
    """A file that moves between the root and the archive, provided that it still has the text of this digest."""

    name: str
    digest: str
    to_archive: bool
    new_name: str


class Creation(NamedTuple):
    """A subject file that the pass starts. Its changes are made on the header, and the result is written at once."""

    number: int
    name: str
    read: str
    """The Read cell of its row in the routing table."""
    header: str


class Notice(NamedTuple):
    """Something about a file that the user should be told."""

    file: str
    text: str

    def __str__(self) -> str:
        return f"{self.file}: {self.text}"


class Judgement(NamedTuple):
    """What became of an editor's rewrite of one subject."""

    subject: str
    editor: str
    outcome: Literal["accepted", "refused", "rejected"]
    """How it ended. The audit refuses and the reader rejects; either way the rules alone were applied."""
    reader: str = ""
    """Who checked the rewrite, or empty if nobody did."""
    findings: str = ""
    """What the audit or the reader found, one finding a line."""
    edits: str = ""
    """What was accepted, one edit a line."""


class Rewording(NamedTuple):
    """A state item that an editor wrote, and the items that it was made from."""

    subject: str
    text: str
    sources: tuple[str, ...]


class Manifest(NamedTuple):
    """All that one pass does: enough to finish it on another machine, and to undo it."""

    pass_id: str
    kind: str
    time: str
    addenda: tuple[AbsorbedNote, ...] = ()
    changes: tuple[Change, ...] = ()
    departures: tuple[Departure, ...] = ()
    files: tuple[FileEdit, ...] = ()
    notices: tuple[Notice, ...] = ()
    covered: str = ""
    """The digests of the notes that earlier passes absorbed most recently, oldest first."""
    unfinished: tuple[AbsorbedNote, ...] = ()
    """Notes of earlier passes that changed before they could be archived, and still wait."""
    moves: tuple[Relocation, ...] = ()
    undoes: str = ""
    """The pass that an undo takes back."""
    restores: tuple[FileEdit, ...] = ()
    """The `files` of the pass that an undo takes back."""
    follows: int = 0
    """The number of the last pass in the log when this one was planned."""
    judgements: tuple[Judgement, ...] = ()
    """What became of each editor's rewrite. Empty where no editor took part."""
    rewordings: tuple[Rewording, ...] = ()
    creations: tuple[Creation, ...] = ()

    def changes_to(self, number: int) -> list[Change]:
        """Return the changes to the core file of this number."""
        return [change for change in self.changes if change.file == number]


class Terms(NamedTuple):
    """The terms of the lease: who holds it, and for how long.

    Its `repr` is part of the ID of `doctor`'s finding about an interrupted pass, so the class and its fields keep their
    names.
    """

    token: str
    machine: str
    process: int
    taken: str
    expires: str


class NewerFormat(MemlibError):
    """A later version of memlib wrote the file, in a format that this one cannot read."""


def format_of(manifest: Manifest | None, *, is_open: bool = True) -> int:
    """Return the oldest format that holds a pass."""
    if not manifest:
        return 1
    # An older memlib would put such an item under the wrong heading, and write only one of the notices about a line.
    noticed = [(change.note, change.anchor) for change in manifest.changes if change.kind == "notice"]
    has_lead_in = any(change.kind == "item" and _UNDER_A_LEAD_IN in change.anchor for change in manifest.changes)
    if is_open and (has_lead_in or len(set(noticed)) < len(noticed)):
        return FORMAT
    has_new_kinds = any(change.kind in _KINDS_SINCE_FORMAT_2 for change in manifest.changes)
    return 2 if has_new_kinds or any(getattr(manifest, name) for name in _SINCE_FORMAT_2) else 1


def write_manifest(terms: Terms, manifest: Manifest | None, *, is_open: bool = True) -> bytes:
    """Write the file of a pass: a summary for people, then the data.

    A pass that is not yet planned has only its lease.
    """
    own = (
        {name: value for name, value in manifest._asdict().items() if value or name not in _SINCE_FORMAT_2}
        if manifest
        else {}
    )
    fields = {"format": format_of(manifest, is_open=is_open), "lease": terms, **own}
    data = ",\n".join(f'"{name}": {_dump(value)}' for name, value in fields.items())
    summary = _summary(manifest) if manifest else ["# A pass is starting", "", "memlib removes this file when it ends."]
    # A core file's stray bytes are lone surrogates here, and this error handler writes them as JSON escapes.
    return ("\n".join(summary) + f"\n{_DATA}{{\n{data}\n}}\n```\n").encode("utf-8", "backslashreplace")


def _summary(manifest: Manifest) -> Iterator[str]:
    """Yield the lines of the summary for people, leaving out the sections that have nothing to say."""
    moved = [change for change in manifest.changes if change.kind == "move" and change.new]
    sections = {
        "Addenda": [f"- {note.name}: {_whereabouts(note)}" for note in manifest.addenda],
        "Judgement": list(_judged(manifest.judgements)) if manifest.kind in ("absorb", "retire") else [],
        "Moved": [f"- to {change.file:02d}: {change.anchor}" for change in moved],
        "Left short-term": list(_departed(manifest.departures)),
        "Notices": [f"- {' '.join(str(notice).split())}" for notice in manifest.notices],
    }
    yield from (f"# Pass {manifest.pass_id}", "", f"{manifest.kind}, {manifest.time}. Do not edit this file.")
    for title, lines in sections.items():
        if lines:
            yield from ("", f"## {title}", "", *lines)
    yield from ("", "## Data")


def _whereabouts(note: AbsorbedNote) -> str:
    return f"archived as {note.archive_name}" if note.archived else "changed meanwhile, so it was left waiting"


def _departed(departures: Sequence[Departure]) -> Iterator[str]:
    for place, departure in enumerate(departures):
        if place:
            yield ""
        yield from (f"From {departure.subject}, {' '.join(departure.reason.split())}:", "")
        yield from (f"> {line}" for line in departure.text.split("\n"))


def _judged(judgements: Sequence[Judgement]) -> Iterator[str]:
    if not judgements:
        yield "The rules alone made this pass. Nobody edited it, and nobody read it."
    for each in judgements:
        yield f"- {each.subject}: edited by {each.editor}, read by {each.reader or 'nobody'}, {each.outcome}"
        yield from (f"  - {line}" for line in (*each.findings.splitlines(), *each.edits.splitlines()))


def _dump(value: object) -> str:
    """Write JSON with one record a line."""
    if type(value) is tuple and value:
        return "[\n" + ",\n".join(f"  {_dump(record)}" for record in value) + "\n]"
    return json.dumps(value._asdict() if hasattr(value, "_asdict") else value, ensure_ascii=False)


def read_manifest(data: bytes) -> tuple[Terms, Manifest | None]:
    """Read the file of a pass. Raises `ValueError` where it is not a whole manifest, and `NewerFormat`."""
    try:
        fields = json.loads(read_text(data).rpartition(_DATA)[2].rstrip().removesuffix("```"))
        if fields.pop("format") > FORMAT:
            raise NewerFormat("A newer memlib made a pass over this library. Nothing was written. Upgrade memlib.")
        return Terms(**fields.pop("lease")), _manifest(**fields) if fields else None
    except (KeyError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(f"not a manifest: {error!r}") from error


def _manifest(**fields: Any) -> Manifest:
    def absorbed(spans: list[Any], **rest: Any) -> AbsorbedNote:
        return AbsorbedNote(spans=tuple(Span(*span) for span in spans), **rest)

    def file_edit(encoding: list[Any], reversals: list[Any], **rest: Any) -> FileEdit:
        return FileEdit(encoding=Encoding(*encoding), reversals=tuple(Reversal(*each) for each in reversals), **rest)

    def rewording(sources: list[str], **rest: Any) -> Rewording:
        return Rewording(sources=tuple(sources), **rest)

    records: dict[str, Any] = {
        "addenda": absorbed,
        "unfinished": absorbed,
        "files": file_edit,
        "restores": file_edit,
        "moves": Relocation,
        "creations": Creation,
        "changes": Change,
        "departures": Departure,
        "notices": Notice,
        "judgements": Judgement,
        "rewordings": rewording,
    }
    for name, record in records.items():
        fields[name] = tuple(record(**each) for each in fields.get(name, ()))
    return Manifest(**fields)
