"""Writing to a store that may lag: send a write once, then poll until it shows.

A write that does not show yet is early, not broken. Sending it again could double it, so nothing here ever does.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import ParamSpec, TypeVar

from memlib.backends.errors import NotFound, OutcomeUnknown
from memlib.backends.store import Content, Entry, Store, outcome
from memlib.clock import Clock

P = ParamSpec("P")
T = TypeVar("T")

GRACE = 0.1
"""Seconds to poll beyond the store's lag, for a file that another process may be moving or replacing just then.

A store without lag would otherwise be looked at only once, and one look can fall between the other's steps.
"""


def send(write: Callable[P, T], *arguments: P.args, **options: P.kwargs) -> T | None:
    """Make one write, and return its result, or None where it may or may not have landed. Other failures raise."""
    try:
        return write(*arguments, **options)
    except OutcomeUnknown:
        return None


class Verified:
    """A store with the patience to see its writes show. Each method returns None when that patience runs out."""

    def __init__(self, store: Store, clock: Clock) -> None:
        self._store = store
        self._clock = clock

    def attempts(self, grace: float = 0.0) -> Iterator[int]:
        """Count attempts for as long as the store may lag, and `grace` seconds more. The first comes at once.

        This is for a loop that carries work from one attempt to the next. To wait for one thing, use `until`.
        """
        return self._clock.attempts(self._store.traits.lag + grace)

    def until(
        self, condition: Callable[[], T | None], *, grace: float = 0.0, despite: tuple[type[Exception], ...] = ()
    ) -> T | None:
        """Poll `condition`, and return its first true result. An error listed in `despite` means "not yet"."""
        for _ in self.attempts(grace):
            with suppress(*despite):
                if result := condition():
                    return result
        return None

    def has_checksum(self, entry: Entry, data: bytes) -> bool:
        """Return whether the store's own hash proves that the file holds `data`, which spares reading it back."""
        return bool(entry.checksum) and entry.checksum == self._store.checksum(data)

    def read_back(
        self, candidates: Callable[[], Iterable[Entry]], accept: Callable[[bytes], bool], limit: int
    ) -> Entry | None:
        """Wait for a new file, and return the first of `candidates` whose bytes `accept` takes."""

        def accepted() -> Entry | None:
            for entry in candidates():
                content = outcome(self._store.read, entry, limit)
                if isinstance(content, Content) and accept(content.data):
                    return content.entry
            return None

        return self.until(accepted, grace=GRACE)

    def replace(self, entry: Entry, data: bytes, limit: int) -> Entry | None:
        """Replace this version of a file, and return its entry once the new bytes show. May raise `Changed`."""

        def replaced() -> Entry | None:
            shown = self._store.stat(entry.id)
            return shown if self.has_checksum(shown, data) else self._holding(shown, data, limit)

        send(self._store.replace, entry, data)
        return self.until(replaced, despite=(NotFound,))

    def redact(self, entry: Entry, data: bytes, limit: int, *, in_place: bool = False) -> Entry | None:
        """Do as `replace` does, but keep no copy of the old text. A native document comes back with another ID."""
        written = send(self._store.redact, entry, data, in_place=in_place)
        if written and self.has_checksum(written, data):
            return written
        id = (written or entry).id
        return self.until(lambda: self._holding(self._store.stat(id), data, limit), grace=GRACE, despite=(NotFound,))

    def _holding(self, entry: Entry, data: bytes, limit: int) -> Entry | None:
        """Read the file, and return its entry if it holds exactly `data`."""
        content = self._store.read(entry, limit)
        return content.entry if content.data == data else None
