"""The lease, `absorbing.md`, which lets one pass run at a time and after a kill records what is left to do."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from typing import ClassVar, NamedTuple

from memlib.backends.errors import Changed, Denied, NameTaken, NotFound, StoreError
from memlib.backends.store import Entry, Store
from memlib.backends.verified import Verified
from memlib.clock import Clock
from memlib.errors import MemlibError, TryLater
from memlib.format.manifest import MAX_MANIFEST_BYTES, Manifest, Terms, format_of, read_manifest, write_manifest
from memlib.format.names import LEASE, is_lease_name, lease_name, manifest_name
from memlib.format.times import LONG_AGO, read_time, write_time
from memlib.local import platforms
from memlib.local.invocation import runnable
from memlib.view.archive import Archive
from memlib.view.root import Root

DURATION = timedelta(minutes=10)
"""How long a lease lasts unless it is renewed."""


class Busy(TryLater):
    """Another pass has the lease."""


class Holder:
    """The process that holds a lease. The simulator has its own."""

    running: ClassVar[set[str]] = set()
    """The tokens of the leases that this process holds now."""

    def identity(self) -> tuple[str, int]:
        """Return the name of the space in which process IDs are unique, and this process's ID."""
        return platforms.pid_space_id(), os.getpid()

    def knows_dead(self, terms: Terms) -> bool:
        """Return whether the holder of these terms has ended, which can be known only on its own machine."""
        machine, process = self.identity()
        if terms.machine != machine:
            return False
        if terms.process == process:
            return terms.token not in self.running
        return not platforms.process_alive(terms.process)


class FoundLease(NamedTuple):
    """A lease file in the root, with what it holds."""

    entry: Entry
    terms: Terms | None
    """Who holds it, and until when. None where the file is damaged or still being written."""
    manifest: Manifest | None


class Lease:
    """The right to make a pass, taken with `Lease.held`.

    If `manifest` is set once it is taken, that is an interrupted pass, which has to be finished first.
    """

    entry: Entry

    def __init__(self, store: Store, clock: Clock, holder: Holder) -> None:
        self.store, self.clock, self._holder = store, clock, holder
        self.verified = Verified(store, clock)
        now = clock.now()
        taken, expires = write_time(now, "milliseconds"), write_time(now + DURATION)
        self.terms = Terms(_token(clock), *holder.identity(), taken, expires)
        self.manifest: Manifest | None = None
        """The pass that the lease holds."""
        self.begun = False
        """Whether a file may have been changed, after which the pass can only be finished, not dropped."""
        self.listing: Root | None = None
        """The root as it was listed once the lease was held, where taking the lease needed a listing."""
        self._is_held = False

    @classmethod
    @contextmanager
    def held(cls, root: Root, clock: Clock, holder: Holder) -> Iterator["Lease"]:
        """Hold the lease, or raise `Busy`. On leaving, an unfinished pass is left for anyone to take up at once."""
        lease = cls(root.store, clock, holder)
        holder.running.add(lease.terms.token)
        try:
            lease._acquire(root)
            yield lease
        except (Exception, KeyboardInterrupt):
            with suppress(MemlibError):
                lease._release()
            raise
        else:
            lease._release()
        finally:
            holder.running.discard(lease.terms.token)

    def _acquire(self, root: Root) -> None:
        """Take over the oldest interrupted pass's lease, or else create one. Dead, empty leases are cleared away."""
        found = find_leases(root)
        for other in found:
            if is_live(other, self.clock.now(), self._holder):
                until = f" until {other.terms.expires}" if other.terms else ""
                raise Busy(f"Another pass holds {other.entry.name}{until}. Nothing was written. Try again shortly.")
        try:
            for other in found:
                if not other.manifest:
                    self._discard(other.entry)
            if unfinished := [(other.manifest, other.entry) for other in found if other.manifest]:
                self.manifest, entry = min(unfinished, key=lambda each: each[0].pass_id)
                self.begun = True
                self.entry = self._put(entry, write_manifest(self.terms, self.manifest))
            else:
                # Of several files with one name, a sync client may discard one, and with it the record of a pass.
                name = lease_name(self.terms.token) if self.store.synced else LEASE
                self.entry = self.store.create(self.store.root, name, write_manifest(self.terms, None))
        except (NameTaken, Changed, NotFound):
            raise Busy("Another pass has just begun. Nothing was written. Try again shortly.") from None
        self._is_held = True
        if not self.store.traits.exclusive_create:
            self._yield_to_older()
        elif self.store.synced and len(self._live_leases() or ()) != 1:
            raise Busy("Another pass has just begun. Nothing was written. Try again shortly.")

    def _yield_to_older(self) -> None:
        """Raise `Busy` unless this is the oldest live lease. A store that cannot refuse a name can have two."""
        live = self.verified.until(self._live_leases)
        if not live:
            raise TryLater(
                f"The store does not list {LEASE} yet, so it is lagging. Nothing was written. Try again later."
            )
        if min(live, key=lambda entry: (entry.created, entry.id)).id != self.entry.id:
            raise Busy("Another pass began first. Nothing was written. Try again shortly.")

    def _live_leases(self) -> list[Entry] | None:
        """List the root anew, and return its live leases, provided that this one is among them."""
        self.listing = Root(self.store)
        live = [other.entry for other in find_leases(self.listing) if is_live(other, self.clock.now(), self._holder)]
        return live if any(entry.id == self.entry.id for entry in live) else None

    def check(self) -> None:
        """Raise `Busy` unless the lease is still this pass's. Call before each write."""
        if self.clock.now() + DURATION / 2 > (read_time(self.terms.expires) or LONG_AGO):
            self.write(self.manifest)
        elif not self.verified.until(self._is_still_held, despite=(NotFound, ValueError)):
            raise self._lost()

    def write(self, manifest: Manifest | None, *, is_open: bool = True) -> None:
        """Renew the lease with this manifest in it, verified. Raises `Busy` if someone else has taken it."""
        self.terms = self.terms._replace(expires=write_time(self.clock.now() + DURATION))
        try:
            self.entry = self._put(self.entry, write_manifest(self.terms, manifest, is_open=is_open))
        except (Changed, NotFound):
            raise self._lost() from None
        self.manifest = manifest

    def _put(self, entry: Entry, data: bytes) -> Entry:
        """Replace this version of a lease, and wait until that shows."""
        if shown := self.verified.replace(entry, data, MAX_MANIFEST_BYTES):
            return shown
        raise TryLater(f"{entry.name} does not show what was written to it yet. Run {runnable('absorb')} again later.")

    def _is_still_held(self) -> bool:
        """Return whether the lease file is the version that this run wrote, or has this run's token."""
        entry = self.store.stat(self.entry.id)
        if entry.version == self.entry.version:
            return True
        entry, data = self.store.read(entry, MAX_MANIFEST_BYTES)
        return entry.version == self.entry.version or read_manifest(data)[0].token == self.terms.token

    def _lost(self) -> Busy:
        """Note that another run has the lease, and return the error that says so."""
        self._is_held = False
        return Busy("Another run has taken this pass over and will finish it. Nothing is lost.")

    def archive(self, folder: Entry, pass_id: str) -> None:
        """End the pass by moving its manifest into the archive."""
        name = manifest_name(pass_id)
        self.check()
        if format_of(self.manifest) != format_of(self.manifest, is_open=False):
            self.write(self.manifest, is_open=False)
        try:
            self.store.move(self.entry, folder.id, name)
        except NameTaken:
            # A sync client brought back the lease of a pass that had ended, or another run has ended this one.
            if any(other.id != self.entry.id for other in self.store.find(folder.id, name)):
                self._archive_despite_name(folder, pass_id)
        self._is_held = False

    def _archive_despite_name(self, folder: Entry, pass_id: str) -> None:
        """End the pass although its manifest's name is taken.

        The lease's path may be another pass's by now, so it is moved only where the archive lacks this manifest.
        """
        try:
            if Archive(self.store, folder).manifests([pass_id]):
                self._discard(self.entry)
            else:
                self.write(self.manifest, is_open=False)
                self.store.move(self.entry, folder.id, manifest_name(f"{pass_id} ({self.terms.token})"))
        except (Changed, NotFound):
            raise self._lost() from None

    def _release(self) -> None:
        """Let go of the lease. One whose pass has begun is left expired, for the next run to finish."""
        if self._is_held and self.begun:
            self.store.replace(self.entry, self._expired(self.manifest))
        elif self._is_held:
            # If this fails the lease expires, and the next pass clears it away.
            with suppress(StoreError, TryLater):
                self._discard(self.entry)

    def _expired(self, manifest: Manifest | None) -> bytes:
        return write_manifest(self.terms._replace(expires=write_time(LONG_AGO)), manifest)

    def _discard(self, entry: Entry) -> None:
        """Remove this version of a lease, and never a later one, which could hold the only record of an open pass.

        No store deletes conditionally, and a process can sleep between any check and its delete. So the lease is first
        emptied, conditionally, and nobody takes over an empty one. Where an ID is a path, which a new lease could have
        by now, the file also gets a name that is never used again, and is checked under that.
        """
        empty = self._expired(None)
        # Someone who may not edit or move still has to clear the way for those who may.
        with suppress(Denied):
            entry = self._put(entry, empty)
            if not self.store.traits.stable_ids:
                entry = self.store.rename(entry, f"{LEASE.removesuffix('.md')} ({_token(self.clock)}).md")
                if self.store.read(entry, MAX_MANIFEST_BYTES).data != empty:
                    return
        self.store.trash(entry)


def _token(clock: Clock) -> str:
    return clock.token() + clock.token()


def is_live(other: FoundLease, now: datetime, holder: Holder) -> bool:
    """Return whether a lease has not expired and its holder may still be running."""
    expires = (read_time(other.terms.expires) or LONG_AGO) if other.terms else other.entry.modified + DURATION
    if expires > now + 2 * DURATION:  # its holder's clock is ahead
        expires = other.entry.modified + DURATION
    return now < expires and not (other.terms and holder.knows_dead(other.terms))


def find_leases(root: Root) -> list[FoundLease]:
    """Return every lease in the root, under whatever name a sync client gave it."""
    found = []
    for entry, content in zip(root.leases, root.store.read_many(root.leases, MAX_MANIFEST_BYTES), strict=True):
        if isinstance(content, NotFound):
            continue
        if isinstance(content, StoreError):
            raise content
        try:
            found.append(FoundLease(content.entry, *read_manifest(content.data)))
        except ValueError:
            if not is_lease_name(entry.name):
                continue  # It is somebody's own file, whose name only starts like a lease's.
            is_torn = not content.data.strip(b"\0") or content.data.startswith((b"# Pass", b"# A pass"))
            if not is_torn:
                raise MemlibError(
                    f"{entry.name} is not memlib's, but a pass needs that name. Nothing was written. Rename the file."
                ) from None
            found.append(FoundLease(content.entry, None, None))
    return found
