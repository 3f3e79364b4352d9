"""Writing a file anew without forgotten text, which every pass does to the notes that arrived late."""

from contextlib import suppress

from memlib.backends.errors import Changed, Denied, NotFound, StoreError
from memlib.backends.store import Content, Entry
from memlib.errors import TryLater
from memlib.format import addendum, manifest
from memlib.passes.lease import Lease
from memlib.view.root import Root


def rewrite(lease: Lease, entry: Entry, data: bytes, *, in_place: bool = False) -> Entry:
    """Redact this version of a file, and wait until that shows. Raises `Changed` if it is not that version."""
    lease.check()
    if shown := lease.verified.redact(entry, data, manifest.MAX_MANIFEST_BYTES, in_place=in_place):
        return shown
    raise TryLater(f"{entry.name} does not show its redacted text yet: the store lags, or someone is editing it.")


def redact_late_notes(lease: Lease, root: Root) -> Root:
    """Remove forgotten text from the waiting notes, and return a listing that shows them as they are then.

    A note that this misses is absorbed without the text all the same, and is not archived until it is redacted.
    """
    if not root.tombstones:
        return root
    from memlib.view.tombstones import screened_note

    written = []
    for content in root.store.read_many(root.addenda, addendum.MAX_NOTE_BYTES):
        if isinstance(content, Content):
            screened = screened_note(content, root.tombstones, lease.clock.now())
            with suppress(Changed, NotFound, Denied):
                written += [rewrite(lease, *screened)] if screened != content else []
    if written:
        with suppress(StoreError):
            root.store.erase_traces(written)
    return Root(root.store)
