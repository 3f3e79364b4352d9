"""Turning a manifest's changes into a core file's new bytes, audited."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from memlib.errors import AuditFailed, MemlibError
from memlib.format.document import reversed_text
from memlib.format.encoding import decode, readable
from memlib.format.manifest import Change, FileEdit, Manifest
from memlib.format.mark import Mark, mark_splice, pass_number
from memlib.format.names import INDEX_FILE, START_UP_FILES, digest
from memlib.format.splices import splices_for
from memlib.format.times import LONG_AGO, read_time
from memlib.passes.audit import audit_file
from memlib.passes.versions import without_recorded
from memlib.view.core import MAX_CORE_BYTES, CoreFile


class Edit(NamedTuple):
    """One core file's new bytes, with the version that they were made from and the manifest's record of them."""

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
    elif not undone and base.number != INDEX_FILE and pass_number(base.mark.pass_id) <= pass_number(manifest.pass_id):
        mark = Mark.of_pass(manifest.pass_id, read_time(manifest.time) or LONG_AGO)
        splices.insert(0, mark_splice(document.lines, mark))
    text, reversals = document.spliced(splices)
    data, after = document.encode(text), digest(text)
    del text  # The audit makes its own copy of what may be years of record.
    if len(data) > MAX_CORE_BYTES:
        raise MemlibError(
            f"This pass would take {base.name} past the limit of {MAX_CORE_BYTES >> 20} MB for a core file, so it "
            "was not written. Move a subject into a file of its own."
        )
    audit_file(base.name, base.data, data, changes, reversals)
    before = digest(document.text)
    record = FileEdit(base.number, base.name, base.mark.value, before, after, document.encoding, tuple(reversals))
    return Edit(base, data, record)


def _restored(base: CoreFile, undone: FileEdit) -> Edit:
    """Return the edit that gives a file the very bytes that it had before a pass.

    Their digest, which that pass recorded, is the audit.
    """
    text = reversed_text(base.document.text, undone.reversals)
    if digest(text) != undone.before:
        raise AuditFailed(f"The manifest does not give back {base.name} as it was, so it has been altered.")
    record = FileEdit(base.number, base.name, base.mark.value, undone.after, undone.before, base.document.encoding, ())
    return Edit(base, undone.encoding.encode(text), record)


def diff_of(edit: Edit) -> str:
    """Return a unified diff without context. It is taken from the splices, since comparing texts can be quadratic."""
    text, name = decode(edit.data)[0], edit.base.name
    lines = [f"--- a/{name}", f"+++ b/{name}"] if edit.record.reversals else []
    done = line = growth = 0
    for offset, length, old in edit.record.reversals:
        line += readable(text[done:offset]).count("\n")
        removed, added = (
            readable(each).removesuffix("\n").split("\n") if each else []
            for each in (old, text[offset : offset + length])
        )
        lines.append(f"@@ -{line - growth + bool(removed)},{len(removed)} +{line + bool(added)},{len(added)} @@")
        lines += [*(f"-{each}" for each in removed), *(f"+{each}" for each in added)]
        done, growth = offset, growth + len(added) - len(removed)
    return "".join(f"{each}\n" for each in lines)


def in_writing_order(numbers: Iterable[int]) -> list[int]:
    """Sort file numbers as a pass writes them: subject files, long-term, short-term.

    The index is left out, since it is written with the log, at the very end.
    """
    return sorted(set(numbers) - {INDEX_FILE}, key=lambda number: (number in START_UP_FILES, number))
