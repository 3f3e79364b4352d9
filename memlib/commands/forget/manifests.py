"""A manifest after a forget. It can still be replayed and checked against the archive, but no longer undone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from memlib.format.manifest import Absorbed, Change, FileEdit, Manifest
from memlib.format.patterns import pattern

Revise = Callable[[str, str | None], str]
"""From a text and its subject to the text that takes its place."""

_DIGEST = pattern(r"(?<![0-9a-f])[0-9a-f]{12}(?![0-9a-f])")


@dataclass
class Renumbering:
    """What redacting notes does to the digests and line numbers by which they are known."""

    notes: dict[str, str] = field(default_factory=dict)
    lines: dict[str, str] = field(default_factory=dict)
    """From a line's digest to its new one, which is empty where the line went."""
    removed: dict[str, list[int]] = field(default_factory=dict)
    """By a note's old digest, the lines that went in turn, counted from 1."""

    def applied(self, text: str) -> str:
        return _DIGEST.sub(lambda found: self.notes.get(found[0], found[0]), text) if self.notes else text


def revised_manifest(manifest: Manifest, revise: Revise, renumbering: Renumbering) -> Manifest:
    """The manifest with each text revised. It is equal to the old one where nothing had to change."""

    def text(old: str, subject: str | None = None) -> str:
        return renumbering.applied(revise(old, subject)) if old else old

    def change(old: Change) -> Change:
        return old._replace(
            new=text(old.new, old.subject or None),
            old=text(old.old, old.subject or None),
            subject=text(old.subject),
            note=renumbering.applied(old.note),
            anchor=text(old.anchor),
        )

    def note(old: Absorbed) -> Absorbed:
        spans = [span._replace(detail=text(span.detail)) if span.fate != "skipped" else span for span in old.spans]
        for gone in renumbering.removed.get(old.digest, ()):
            spans = [s._replace(first=s.first - (s.first > gone), last=s.last - (s.last >= gone)) for s in spans]
        return old._replace(
            name=text(old.name),
            id=text(old.id) if old.id == old.name else old.id,
            digest=renumbering.applied(old.digest),
            archive_name=text(old.archive_name),
            spans=tuple(span for span in spans if span.first <= span.last),
            taken=" ".join(filter(None, (renumbering.lines.get(line, line) for line in old.taken.split()))),
        )

    def edits(records: Sequence[FileEdit]) -> tuple[FileEdit, ...]:
        return tuple(
            each._replace(name=text(each.name), reversals=tuple(r._replace(old=text(r.old)) for r in each.reversals))
            for each in records
        )

    new = manifest._replace(
        addenda=tuple(map(note, manifest.addenda)),
        unfinished=tuple(map(note, manifest.unfinished)),
        changes=tuple(map(change, manifest.changes)),
        departures=tuple(
            d._replace(subject=text(d.subject), text=text(d.text, d.subject), reason=text(d.reason, d.subject))
            for d in manifest.departures
        ),
        files=edits(manifest.files),
        restores=edits(manifest.restores),
        notices=tuple(n._replace(file=text(n.file), text=text(n.text)) for n in manifest.notices),
        covered=renumbering.applied(manifest.covered),
        moves=tuple(m._replace(name=text(m.name), new_name=text(m.new_name)) for m in manifest.moves),
        judgements=tuple(
            j._replace(
                subject=text(j.subject),
                editor=text(j.editor),
                reader=text(j.reader),
                findings=text(j.findings, j.subject),
                edits=text(j.edits, j.subject),
            )
            for j in manifest.judgements
        ),
        rewordings=tuple(
            r._replace(
                subject=text(r.subject),
                text=text(r.text, r.subject),
                sources=tuple(filter(None, (text(source, r.subject) for source in r.sources))),
            )
            for r in manifest.rewordings
        ),
        creations=tuple(
            c._replace(name=text(c.name), read=text(c.read), header=text(c.header)) for c in manifest.creations
        ),
    )
    return manifest if new == manifest else _tidied(new, manifest)


def _tidied(new: Manifest, old: Manifest) -> Manifest:
    """Without what has become empty, and without the offsets and digests of texts that no longer exist."""
    changes = (
        change
        for change, before in zip(new.changes, old.changes, strict=True)
        if (change.new or change.old) and not (change.kind == "notice" and before.anchor and not change.anchor)
    )
    return new._replace(
        changes=tuple(changes),
        departures=tuple(each for each in new.departures if each.text),
        rewordings=tuple(each for each in new.rewordings if each.text),
        files=tuple(each._replace(before="", after="", reversals=()) for each in new.files),
        restores=(),
        moves=tuple(each._replace(digest="") for each in new.moves),
    )
