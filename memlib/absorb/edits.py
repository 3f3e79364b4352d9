"""Turning a manifest's changes into a core file's new bytes, audited."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from memlib.absorb.audit import audit_file, audit_lines
from memlib.absorb.snapshot import Snapshot
from memlib.absorb.versions import without_recorded
from memlib.errors import AuditFailed, MemlibError
from memlib.format.document import reversed_text
from memlib.format.manifest import Change, FileEdit, Manifest, Notice
from memlib.format.mark import Mark, mark_splice, pass_number
from memlib.format.names import digest
from memlib.format.splicing import splices_for
from memlib.format.times import LONG_AGO, read_time
from memlib.layout.core import MAX_BYTES, CoreFile


class Edit(NamedTuple):
    base: CoreFile
    data: bytes
    record: FileEdit


def edit_file(base: CoreFile, changes: Sequence[Change], manifest: Manifest) -> Edit:
    """Make the changes on this version of the file. Raises `AuditFailed` unless the result is exactly those."""
    document = base.document
    undone = next((record for record in manifest.restores if record.number == base.number), None)
    if undone and digest(document.text) == undone.after:
        return _restored(base, undone)
    changes = without_recorded(document.lines, changes)
    splices = splices_for(base.number, document.lines, changes)
    if undone and base.mark.pass_id == manifest.undoes:
        splices.insert(0, mark_splice(document.lines, Mark(undone.previous)))
    # A pass that is finished late must not make the file look older than a pass that has overtaken it.
    elif not undone and base.number and pass_number(base.mark.pass_id) <= pass_number(manifest.pass_id):
        mark = Mark.of_pass(manifest.pass_id, read_time(manifest.time) or LONG_AGO)
        splices.insert(0, mark_splice(document.lines, mark))
    text, reversals = document.spliced(splices)
    data = document.encode(text)
    if len(data) > MAX_BYTES:
        raise MemlibError(
            f"This pass would take {base.name} past the limit of {MAX_BYTES >> 20} MB for a core file, so it was not "
            "written. Move a subject into a file of its own."
        )
    audit_file(base.name, base.data, data, changes, reversals)
    before, after = digest(document.text), digest(text)
    record = FileEdit(base.number, base.name, base.mark.value, before, after, document.encoding, tuple(reversals))
    return Edit(base, data, record)


def _restored(base: CoreFile, undone: FileEdit) -> Edit:
    """The very bytes that the file had before a pass. Their digest, which that pass recorded, is the audit."""
    text = reversed_text(base.document.text, undone.reversals)
    if digest(text) != undone.before:
        raise AuditFailed(f"The manifest does not give back {base.name} as it was, so it has been altered.")
    record = FileEdit(base.number, base.name, base.mark.value, undone.after, undone.before, base.document.encoding, ())
    return Edit(base, undone.encoding.encode(text), record)


def in_writing_order(numbers: Iterable[int]) -> list[int]:
    """Subject files, long-term, short-term. The index is written with the log, at the very end."""
    return sorted(set(numbers) - {0}, key=lambda number: (number <= 2, number))


def edit_files(snapshot: Snapshot, plan: Manifest) -> tuple[Manifest, dict[int, Edit]]:
    """The audited edits of a plan."""
    files = snapshot.core.files
    numbers = in_writing_order(change.file for change in plan.changes)
    edits = {number: edit_file(files[number], plan.changes_to(number), plan) for number in numbers}
    after = {number: edits[number].data if number in edits else file.data for number, file in files.items()}
    audit_lines(plan, {note.digest: note.text for note in snapshot.notes}, after)
    converted = [
        Notice(edit.base.name, "Windows-1252 cannot hold its new text, so the file is now UTF-8")
        for edit in edits.values()
        if edit.record.encoding.codec == "cp1252"
        and digest(edit.data.decode("cp1252", "surrogateescape")) != edit.record.after
    ]
    records = tuple(edit.record for edit in edits.values())
    return plan._replace(files=records, notices=(*plan.notices, *converted)), edits
