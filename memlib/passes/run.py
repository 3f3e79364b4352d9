"""The frame of every pass, whether it absorbs, repairs or undoes: lease, finish what is open, plan, commit."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from memlib.backends.errors import Denied, StoreError
from memlib.clock import Clock
from memlib.errors import TryLater
from memlib.format.manifest import Manifest
from memlib.format.mark import new_pass_id
from memlib.format.times import write_time
from memlib.passes.commit import Commit
from memlib.passes.edits import Edit, edit_file
from memlib.passes.lease import Holder, Lease
from memlib.passes.redaction import redact_late_notes
from memlib.passes.staleness import check_fresh
from memlib.view.archive import Archive
from memlib.view.core import Core, CoreFile
from memlib.view.root import Root

NOTHING_CHANGED = "No core file was changed."
_UNFINISHED = "The pass is unfinished and nothing is lost: the next `memlib absorb` completes it."
_NEEDS_RIGHTS = (
    "A pass has to edit the core files and move addenda. Filing does not, and still works: the notes wait safely until "
    "`memlib absorb` runs somewhere that has those rights."
)


class Planned(NamedTuple):
    core: Core
    manifest: Manifest
    edits: Mapping[int, Edit]


class Committed(NamedTuple):
    manifest: Manifest
    pending: int
    """The count of the root afterwards."""


def as_it_was(core: Core, manifest: Manifest) -> Manifest:
    core.require_whole()
    return manifest


def run_pass(
    root: Root,
    clock: Clock,
    holder: Holder | None,
    plan: Callable[[Root, Sequence[Committed]], Planned | None],
    resume: Callable[[Core, Manifest], Manifest] = as_it_was,
    redact: Callable[[Lease, Root], None] | None = None,
) -> tuple[Committed | None, list[Committed]]:
    """Commit what `plan` makes of a listing taken under the lease. Returns that, and the passes finished first.

    `resume` sees each interrupted pass before it is finished, and may amend or refuse it. `redact` removes
    forgotten text before anything is planned; by default, from the notes that arrived late.
    """
    store, finished = root.store, list[Committed]()
    require_online(root)
    while True:
        with _under_lease(root, clock, holder or Holder()) as lease:
            if lease.manifest is None:
                root = lease.listing or Root(store)
                if redact or root.tombstones:
                    (redact or redact_late_notes)(lease, root)
                    root = Root(store)
                planned = plan(root, finished)
                if not planned:
                    return None, finished
                manifest = planned.manifest._replace(follows=planned.core.index.last_number)
                return _commit(lease, planned._replace(manifest=manifest)), finished
            core = Core(Root(store))
            finished.append(_commit(lease, Planned(core, resume(core, lease.manifest), {})))
        root = Root(store)


def require_online(root: Root) -> None:
    if offline := root.store.offline:
        raise TryLater(f"{offline.cause} A pass needs the store itself, so nothing was written. Try again later.")


def _commit(lease: Lease, planned: Planned) -> Committed:
    core, manifest, edits = planned
    if manifest != lease.manifest:
        entries = [core.files[0].entry, core.archive, *(edit.base.entry for edit in edits.values())]
        if names := [entry.name for entry in entries if entry and not entry.writable]:
            raise Denied(f"{', '.join(names)} cannot be written. Make it writable or, in git, commit your edit.")
        lease.write(manifest)
    commit = Commit(lease, manifest, core, edits)
    pending = len(commit.run().addenda)
    return Committed(commit.manifest, pending)


@contextmanager
def _under_lease(root: Root, clock: Clock, holder: Holder) -> Iterator[Lease]:
    """Hold the lease, and add to any failure of the store what it means for the pass."""
    lease = None
    try:
        with Lease.held(root, clock, holder) as lease:
            yield lease
    except (StoreError, TryLater) as error:
        if lease and lease.begun:
            error.add(written=_UNFINISHED)
        elif isinstance(error, StoreError):
            error.add(written=NOTHING_CHANGED)
        if isinstance(error, Denied):
            error.add(advice=_NEEDS_RIGHTS)
        raise


def fresh_core(root: Root, clock: Clock) -> Core:
    """Core files that a pass can be built on."""
    core = Core(root)
    core.require_whole()
    check_fresh(core, Archive(root.store, core.archive), clock.now())
    return core


def next_pass(core: Core, clock: Clock, kind: str) -> Manifest:
    return Manifest(new_pass_id(core.index.last_number + 1, clock.token()), kind, write_time(clock.now()))


def planned(core: Core, manifest: Manifest, files: Iterable[CoreFile]) -> Planned:
    """The pass that makes the manifest's changes to these files, in this order."""
    edits = {file.number: edit_file(file, manifest.changes_to(file.number), manifest) for file in files}
    return Planned(core, manifest._replace(files=tuple(edit.record for edit in edits.values())), edits)
