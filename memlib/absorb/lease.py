"""The lease, `absorbing.md`: one pass at a time, and after a kill the record of what is left to do."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from typing import ClassVar, NamedTuple

from memlib import platforms
from memlib.backends.errors import Changed, NameTaken, NotFound, OutcomeUnknown, StoreError
from memlib.backends.store import Entry, Store
from memlib.clock import Clock
from memlib.errors import MemlibError, TryLater
from memlib.format.manifest import MAX_BYTES, Manifest, Terms, read_manifest, write_manifest
from memlib.format.names import LEASE, folded
from memlib.format.times import LONG_AGO, read_time, write_time
from memlib.layout.root import Root

DURATION = timedelta(minutes=10)


class Busy(TryLater):
    """Another pass has the lease."""


class Holder:
    """This process, as a lease names it."""

    running: ClassVar[set[str]] = set()
    """The tokens of the leases that this process holds now."""

    def identity(self) -> tuple[str, int]:
        return platforms.machine_id(), os.getpid()

    def knows_dead(self, terms: Terms) -> bool:
        """Only a holder on this machine can be known to be dead."""
        machine, process = self.identity()
        if terms.machine != machine:
            return False
        return (
            terms.token not in self.running if terms.process == process else not platforms.process_alive(terms.process)
        )


class Found(NamedTuple):
    entry: Entry
    terms: Terms | None
    """None where the file is damaged or still being written."""
    manifest: Manifest | None


class Lease:
    """Use `Lease.held`. After that, `manifest` is set if an earlier pass has to be finished first."""

    entry: Entry

    def __init__(self, store: Store, clock: Clock, holder: Holder) -> None:
        self.store, self.clock, self._holder = store, clock, holder
        now = clock.now()
        token = clock.token() + clock.token()
        self.terms = Terms(token, *holder.identity(), write_time(now, "milliseconds"), write_time(now + DURATION))
        self.manifest: Manifest | None = None
        self.begun = False
        """Whether a file may have been changed, after which the pass can only be finished, not dropped."""
        self._open = False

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
        found = find_leases(root)
        for other in found:
            if is_live(other, self.clock.now(), self._holder):
                until = f" until {other.terms.expires}" if other.terms else ""
                raise Busy(f"Another pass holds {other.entry.name}{until}. Nothing was written. Try again shortly.")
        try:
            if found:
                first = min(found, key=lambda other: (not other.manifest, other.manifest and other.manifest.pass_id))
                self.entry, self.manifest, self.begun = first.entry, first.manifest, bool(first.manifest)
                self._store(self.manifest)
            else:
                self.entry = self.store.create(self.store.root, LEASE, write_manifest(self.terms, None))
        except (NameTaken, Changed, NotFound):
            raise Busy("Another pass has just begun. Nothing was written. Try again shortly.") from None
        self._open = True
        if not self.store.traits.exclusive_create:
            self._give_way()

    def _give_way(self) -> None:
        """Where a name cannot be refused, two leases can be made at once. The oldest wins."""
        for _ in self.clock.attempts(self.store.traits.lag):
            live = [other for other in find_leases(Root(self.store)) if is_live(other, self.clock.now(), self._holder)]
            if any(other.entry.id == self.entry.id for other in live):
                if min(live, key=lambda other: (other.entry.created, other.entry.id)).entry.id == self.entry.id:
                    return
                raise Busy("Another pass began first. Nothing was written. Try again shortly.")
        raise TryLater(f"The store does not list {LEASE} yet, so it is lagging. Nothing was written. Try again later.")

    def check(self) -> None:
        """Raise `Busy` unless the lease is still this pass's. Call before each write."""
        if self.clock.now() + DURATION / 2 > (read_time(self.terms.expires) or LONG_AGO):
            self.write(self.manifest)
        else:
            self._confirm()

    def write(self, manifest: Manifest | None) -> None:
        """Renew the lease with this manifest in it, verified. Raises `Busy` if someone else has taken it."""
        self.terms = self.terms._replace(expires=write_time(self.clock.now() + DURATION))
        try:
            self._store(manifest)
        except (Changed, NotFound):
            raise self._lost() from None
        self.manifest = manifest

    def _store(self, manifest: Manifest | None) -> None:
        data = write_manifest(self.terms, manifest)
        with suppress(OutcomeUnknown):
            self.entry = self.store.replace(self.entry, data)
        for _ in self.clock.attempts(self.store.traits.lag):
            with suppress(NotFound):
                entry = self.store.stat(self.entry.id)
                if not entry.checksum or entry.checksum != self.store.checksum(data):
                    entry, stored = self.store.read(entry, MAX_BYTES)
                    if stored != data:
                        continue
                self.entry = entry
                return
        raise TryLater(f"{self.entry.name} does not show what was written to it yet. Run `memlib absorb` again later.")

    def _confirm(self) -> None:
        for _ in self.clock.attempts(self.store.traits.lag):
            with suppress(NotFound, ValueError):
                entry = self.store.stat(self.entry.id)
                if entry.version == self.entry.version:
                    return
                entry, data = self.store.read(entry, MAX_BYTES)
                if entry.version == self.entry.version or read_manifest(data)[0].token == self.terms.token:
                    return
        raise self._lost()

    def _lost(self) -> Busy:
        self._open = False
        return Busy("Another run has taken this pass over and will finish it. Nothing is lost.")

    def archive(self, folder: Entry, name: str) -> None:
        """End the pass by moving its manifest into the archive."""
        self.check()
        try:
            self.store.move(self.entry, folder.id, name)
        except NameTaken:  # a sync client brought back the lease of a pass that had ended
            self.store.move(self.entry, folder.id, f"{name.removesuffix('.md')} ({self.terms.token}).md")
        self._open = False

    def _release(self) -> None:
        if not self._open:
            return
        if not self.begun:
            self._confirm()
            with suppress(StoreError):
                self.store.trash(self.entry)
                return
        self.terms = self.terms._replace(expires=write_time(LONG_AGO))
        self.store.replace(self.entry, write_manifest(self.terms, self.manifest))


def is_live(other: Found, now: datetime, holder: Holder) -> bool:
    expires = (read_time(other.terms.expires) or LONG_AGO) if other.terms else other.entry.modified + DURATION
    if expires > now + 2 * DURATION:  # its holder's clock is ahead
        expires = other.entry.modified + DURATION
    return now < expires and not (other.terms and holder.knows_dead(other.terms))


def find_leases(root: Root) -> list[Found]:
    """Every lease in the root, under whatever name a sync client gave it."""
    found = []
    for entry, content in zip(root.leases, root.store.read_many(root.leases, MAX_BYTES), strict=True):
        if isinstance(content, NotFound):
            continue
        if isinstance(content, StoreError):
            raise content
        try:
            found.append(Found(content.entry, *read_manifest(content.data)))
        except ValueError:
            # Anything else named like this is somebody's own file.
            if folded(entry.name) == LEASE and (
                not content.data.strip(b"\0") or content.data.startswith((b"# Pass", b"# A pass"))
            ):
                found.append(Found(content.entry, None, None))
            elif folded(entry.name) == LEASE:
                raise MemlibError(
                    f"{LEASE} is not memlib's, but a pass needs that name. Nothing was written. Rename the file."
                ) from None
    return found
