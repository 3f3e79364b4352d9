"""The one retry policy. A backend only says which kind of failure it met.

A write whose outcome is unknown is settled by reading. It is sent again only where that shows nothing, and even then
a second copy cannot come of it: a create is exclusive or has a reserved ID, and a replace is conditional.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import TypeVar

from memlib.backends.cloud.wrapper import StoreWrapper
from memlib.backends.errors import (
    Changed,
    Interrupted,
    LoginLapsed,
    NameTaken,
    NotFound,
    OutcomeUnknown,
    StoreError,
    Unreachable,
)
from memlib.backends.store import Content, Entry, Move, Store, for_each, or_raise, outcome
from memlib.clock import Clock

T = TypeVar("T")

PATIENCE = 30.0
"""Seconds of back-off, and the longest `Retry-After` that is waited for."""
SETTLING = 0.05
"""Seconds for which a write of unknown outcome is looked for before it is sent again."""
PARALLEL_READS = 16
MOST_PARALLEL_READS = 32
"""The number of parallel reads for a service that allows more. Connection pools have this size."""


def persist(clock: Clock, operation: Callable[[], T]) -> T:
    """Run an operation that is safe to repeat until it succeeds, or raise its last failure."""
    for attempt in _turns(clock):
        result = outcome(operation)
        if not (isinstance(result, StoreError) and _allows_another(result, attempt)):
            break
    return or_raise(result)


def _turns(clock: Clock) -> Iterator[int]:
    """Yield the number of each attempt when its time has come, until patience runs out.

    An attempt may itself wait out a `Pause`, so the time that has passed counts as well as the back-off.
    """
    deadline = clock.now() + timedelta(seconds=2 * PATIENCE)
    for attempt in clock.attempts(PATIENCE):
        yield attempt
        if attempt and clock.now() > deadline:
            return


def _allows_another(error: StoreError, attempt: int) -> bool:
    """Tell whether this failure is worth another attempt.

    A service that cannot be connected to gets one more try only, so that being offline is found out at once.
    """
    if isinstance(error, Interrupted):
        return (error.retry_after or 0) <= PATIENCE
    if isinstance(error, Unreachable):
        return not (attempt or isinstance(error, LoginLapsed))
    return isinstance(error, OutcomeUnknown)


class RetryingStore(StoreWrapper):
    """A store that retries what fails for a passing reason, and reads many files in parallel."""

    def __init__(self, inner: Store, clock: Clock, parallel_reads: int = PARALLEL_READS) -> None:
        super().__init__(inner)
        self._parallel_reads = parallel_reads
        self._clock = clock

    def list(self, folder: str) -> Sequence[Entry]:
        return persist(self._clock, lambda: self.inner.list(folder))

    def find(self, folder: str, name: str) -> Sequence[Entry]:
        return persist(self._clock, lambda: self.inner.find(folder, name))

    def find_many(self, folder: str, names: Sequence[str]) -> dict[str, Sequence[Entry]]:
        """Find the names, in as many batches as it takes.

        A backend may leave out the names whose part of a batch failed. Only those are asked for again.
        """
        found: dict[str, Sequence[Entry]] = {}

        def ask() -> dict[str, Sequence[Entry]]:
            found.update(self.inner.find_many(folder, [name for name in names if name not in found]))
            if found.keys() != set(names):
                raise Interrupted("The store keeps turning away part of a batch. Try again later.")
            return found

        return persist(self._clock, ask) if names else {}

    def stat(self, id: str) -> Entry:
        return persist(self._clock, lambda: self.inner.stat(id))

    def read(self, entry: Entry, limit: int) -> Content:
        return persist(self._clock, lambda: self.inner.read(entry, limit))

    def read_many(self, entries: Sequence[Entry], limit: int) -> Sequence[Content | StoreError]:
        """Read in parallel. Once the store has failed one read for good, those that have not begun fail with it."""
        outage: list[Unreachable] = []

        def read(entry: Entry) -> Content | StoreError:
            result = outage[0] if outage else outcome(self.read, entry, limit)
            if isinstance(result, Unreachable):
                outage.append(result)
            return result

        if len(entries) < 2:
            return [*map(read, entries)]
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(self._parallel_reads) as pool:
            return [*pool.map(read, entries)]

    def enforces_versions(self, entry: Entry) -> bool:
        return persist(self._clock, lambda: self.inner.enforces_versions(entry))

    def peek(self, entry: Entry, limit: int) -> bytes | None:
        return None

    def create(self, folder: str, name: str, data: bytes) -> Entry:
        def landed() -> Entry | None:
            return next((entry for entry in self.find(folder, name) if self._holds(entry, data)), None)

        return self._write(lambda: self.inner.create(folder, name, data), landed)

    def replace(self, entry: Entry, data: bytes, *, in_place: bool = False) -> Entry:
        def landed() -> Entry | None:
            return now if self._holds(now := self.stat(entry.id), data) else None

        return self._write(lambda: self.inner.replace(entry, data), landed)

    def make_folder(self, folder: str, name: str) -> Entry:
        def landed() -> Entry | None:
            return next((entry for entry in self.find(folder, name) if entry.kind == "folder"), None)

        return self._write(lambda: self.inner.make_folder(folder, name), landed)

    def move(self, entry: Entry, folder: str, name: str) -> Entry:
        return self._write(lambda: self.inner.move(entry, folder, name), lambda: self._moved(Move(entry, folder, name)))

    def move_many(self, moves: Sequence[Move]) -> Sequence[Entry | StoreError]:
        results: dict[int, Entry | StoreError] = {}
        pending, unsure = [*range(len(moves))], set[int]()
        for attempt in _turns(self._clock) if moves else ():
            sent = outcome(self.inner.move_many, [moves[place] for place in pending])
            results.update(zip(pending, for_each(sent, len(pending)), strict=True))
            unsure.update(place for place in pending if isinstance(results[place], OutcomeUnknown))
            doubts = [place for place in pending if place in unsure and isinstance(results[place], StoreError)]
            results.update(self._arrivals({place: moves[place] for place in doubts}))
            failures = {place: result for place in pending if isinstance(result := results[place], StoreError)}
            pending = [place for place, error in failures.items() if _allows_another(error, attempt)]
            if not pending:
                break
        return [results[place] for place in range(len(moves))]

    def trash(self, entry: Entry) -> None:
        self._remove(self.inner.trash, entry)

    def erase(self, entry: Entry) -> None:
        self._remove(self.inner.erase, entry)

    def _remove(self, remove: Callable[[Entry], None], entry: Entry) -> None:
        def send() -> Entry:
            remove(entry)
            return entry

        self._write(send, lambda: entry if isinstance(outcome(self.stat, entry.id), NotFound) else None)

    def _write(self, send: Callable[[], Entry], landed: Callable[[], Entry | None]) -> Entry:
        """Send a write until it succeeds or is refused. After a lost reply, `landed` looks whether it was made."""
        unsure = False
        for attempt in _turns(self._clock):
            result = outcome(send)
            if isinstance(result, Entry):
                return result
            unsure = unsure or isinstance(result, OutcomeUnknown)
            # A refusal after an attempt of unknown outcome may have been caused by that very attempt.
            if unsure and isinstance(result, OutcomeUnknown | NameTaken | Changed | NotFound):
                for _ in self._clock.attempts(SETTLING):
                    with suppress(NotFound, Unreachable):
                        if entry := landed():
                            return entry
            if not _allows_another(result, attempt):
                break
        assert isinstance(result, StoreError)
        raise OutcomeUnknown(f"A reply was lost, and then: {result}") if unsure else result

    def _holds(self, entry: Entry, data: bytes) -> bool:
        return entry.kind == "file" and entry.size == len(data) and entry.checksum == self.checksum(data)

    def _moved(self, move: Move) -> Entry | None:
        now = self.stat(move.entry.id)
        return now if (now.parent, now.name) == (move.folder, move.name) else None

    def _arrivals(self, moves: dict[int, Move]) -> dict[int, Entry]:
        """Return those of the moves that were made after all, by their place in the batch."""
        arrived: dict[int, Entry] = {}
        for folder in {move.folder for move in moves.values()}:
            own = {place: move for place, move in moves.items() if move.folder == folder}
            with suppress(StoreError):
                found = self.find_many(folder, [move.name for move in own.values()])
                arrived |= {at: e for at, move in own.items() for e in found[move.name] if e.id == move.entry.id}
        return arrived
