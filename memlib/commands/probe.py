"""`probe`: finding out what a store can do by trying it. No answer is taken from the store's word alone."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from os import PathLike
from typing import NamedTuple, TypeVar

from memlib.backends.errors import Changed, NameTaken, NoSpace, NotFound, StoreError
from memlib.backends.store import Content, Entry, Store, outcome
from memlib.backends.verified import Verified
from memlib.clock import Clock
from memlib.commands.file import Receipt
from memlib.config import Config
from memlib.errors import NoLibrary, TryLater
from memlib.format.record import ARCHITECTURE
from memlib.local.invocation import runnable

T = TypeVar("T")

CREATE, READ, FOLDER, RENAME, MOVE, TRASH = "create", "read", "folder", "rename", "move", "trash"
EDIT = "edit in place"
EXCLUSIVE = "refusal to overwrite"
CONDITIONAL = "conditional replace"
STABLE_IDS = "IDs that survive a move"
EXACT = "byte-exact round trip"

_WITHOUT = {
    CREATE: "Files cannot be created here, so nothing can be filed and no library can be built.",
    READ: "Files cannot be read back here, so no library can be kept.",
    FOLDER: "Folders cannot be made here, so Memory/ and absorbed/ must be made by other means.",
    RENAME: "Files cannot be renamed here, so a wrong name must be put right by other means.",
    MOVE: "Files cannot be moved here, so addenda cannot be archived: absorb from somewhere that can move them.",
    TRASH: "Files cannot be removed here, so whatever is superseded must be deleted by other means.",
    EDIT: "Files cannot be edited here, so the library is append-only: absorb from somewhere that can edit them.",
    EXCLUSIVE: "A taken name is not refused, so memlib looks before it creates; two writers can still pick one name.",
    CONDITIONAL: (
        "An edit based on an old version is not refused, so the guarantee is weaker: memlib reads each write back, "
        "but can overwrite an edit that someone makes during a pass."
    ),
    STABLE_IDS: "IDs do not survive a move, so a core file that is renamed or moved must be corrected in the index.",
    EXACT: "Text does not come back byte for byte, so writes cannot be verified: turn off the store's conversion.",
}
"""Every capability, in the order of the report, with what follows from lacking it."""

# What a store might tidy: a byte-order mark, mixed line ends, trailing space, a combining accent, no last newline.
_SAMPLE = "\ufeff# memlib probe\r\n\nScratch file, safe to delete. \t\n* e\u0301 é 記憶 _a_".encode()
_LIMIT = 100_000


class Capability(NamedTuple):
    """One thing that a store may be able to do, and what came of trying it."""

    name: str
    works: bool | None
    """Whether it worked, or None if it could not be tried."""
    detail: str


@dataclass(frozen=True)
class Probe:
    """What one store could do at one time."""

    time: datetime
    capabilities: tuple[Capability, ...]
    read_lag: float | None
    """The longest that a write took to show, in seconds. None if none did."""
    leftover: str | None
    """The name of the scratch folder, or the prefix of the scratch files, if they are still in the store's root."""

    def can(self, name: str) -> bool:
        """Return whether this capability was seen to work. A name that is no capability's raises `KeyError`."""
        return {capability.name: capability.works is True for capability in self.capabilities}[name]

    @property
    def consequences(self) -> tuple[str, ...]:
        """What follows for this store, most important first."""
        lacking = self._named(False)
        sentences = []
        if self.can(EXACT):
            both = self.can(EDIT) and self.can(MOVE)
            sentences.append("Filing and absorbing both work here." if both else "Filing works here.")
        sentences += [_WITHOUT[name] for name in sorted(lacking, key=lambda name: name not in (CREATE, READ, EDIT))]
        if self.read_lag:
            sentences.append("A write can take a while to show, so memlib waits for it instead of writing again.")
        return tuple(sentences)

    def lines(self) -> list[str]:
        """Word the findings as items for the record. Each has the date, because a claim about a tool goes stale."""
        day = f"{self.time:%Y-%m-%d}"
        groups = ("Worked", True), ("Did not work", False), ("Could not be tried", None)
        findings = [f"{label}: {', '.join(names)}." for label, works in groups if (names := self._named(works))]
        if self.read_lag is not None:
            findings.append(f"Read lag was {self.read_lag:.1f} s.")
        return [f"Probe of {day}. {' '.join(findings)}", f"As probed on {day}. {' '.join(self.consequences)}"]

    def _named(self, works: bool | None) -> list[str]:
        return [capability.name for capability in self.capabilities if capability.works is works]


def probe(store: Store, clock: Clock) -> Probe:
    """Try each capability in a scratch folder under the store's root, and remove it whatever happens.

    An unreachable store, a write of unknown outcome and a full disk raise, because they say nothing of what the
    store can do.
    """
    time = clock.now()
    trial = _Trial(store, clock, f"memlib-probe-{time:%Y%m%d}-{clock.token()}")
    try:
        trial.run()
        trial.attempt(TRASH, trial.trash)
    except BaseException as error:
        if isinstance(outcome(trial.trash), StoreError) and trial.made:
            error.add_note(f"The probe's scratch, {trial.name}, may still be in the store. It is safe to delete.")
        raise
    untried = "not tried: it needs a step that failed"
    capabilities = tuple(trial.found.get(name, Capability(name, None, untried)) for name in _WITHOUT)
    return Probe(time, capabilities, max(trial.lags, default=None), trial.name if trial.made else None)


def require_location(location: str | PathLike[str] | None) -> None:
    """Raise `NoLibrary` unless a location is given, or the configuration implies one."""
    if not (location or Config().implied()):
        raise NoLibrary(f"No library is set up, so say where to try: {runnable('probe FOLDER')}. Nothing was written.")


def probe_and_file(store: Store, clock: Clock, file: Callable[..., Receipt] | None) -> tuple[Probe, Receipt | None]:
    """Probe a store, and file the findings if it can create files. `file` is that of the library there, if any."""
    found = probe(store, clock)
    if not (file and found.can(CREATE)):
        return found, None
    return found, file(ARCHITECTURE, title="Capability probe", long=found.lines())


class _NoEffect(StoreError):
    """Raised when the store reported success, but the result was not there to see."""


class _Trial:
    """The steps of a probe, which take one scratch file through every operation.

    On a store that can do everything, that is seven writes.
    """

    def __init__(self, store: Store, clock: Clock, name: str) -> None:
        self.store, self.clock, self.name = store, clock, name
        self.found: dict[str, Capability] = {}
        self.lags: list[float] = []
        self.made: dict[str, Entry] = {}
        """What the trial has in the store's root, by ID."""

    def run(self) -> None:
        scratch = self.attempt(FOLDER, lambda: self.make_folder(self.store.root, self.name))
        folder = scratch.id if scratch else self.store.root
        file = self.attempt(CREATE, lambda: self.create(folder, f"{self.name}.md", _SAMPLE))
        if not file:
            return
        if content := self.attempt(READ, lambda: self.read(file, b"memlib probe")):
            exact = content.data == _SAMPLE and content.entry.kind == "file"
            self.note(EXACT, exact, "every byte came back" if exact else "the store converted the text")
            if self.attempt(EDIT, lambda: self.edit(content.entry, b"edited")):
                self.attempt_refusal(CONDITIONAL, Changed, lambda: self.edit_stale(content.entry))
                if self.found[CONDITIONAL].works and not self.store.enforces_versions(self.store.stat(file.id)):
                    self.note(CONDITIONAL, False, "the service accepted an edit with a stale version")
        self.attempt_refusal(EXCLUSIVE, NameTaken, lambda: self.create_again(file))
        current = self.attempt(RENAME, lambda: self.rename(file)) or file
        if scratch and (moved := self.attempt(MOVE, lambda: self.move(current))):
            stable = moved.id == current.id
            self.note(STABLE_IDS, stable, "the file kept its ID" if stable else "the file got a new ID")

    def note(self, name: str, works: bool | None, detail: str) -> None:
        self.found[name] = Capability(name, works, detail)

    def attempt(self, name: str, step: Callable[[], T | None]) -> T | None:
        """Run a step, and note whether it works. One that returns None had nothing to try."""
        result = _answer(step)
        if isinstance(result, StoreError):
            self.note(name, False, str(result))
            return None
        if result is not None:
            self.note(name, True, "tried and confirmed")
        return result

    def attempt_refusal(self, name: str, refusal: type[StoreError], step: Callable[[], str]) -> None:
        """Run a step that the store should refuse, and note whether it does. Else the step says what came of it."""
        result = _answer(step)
        if isinstance(result, refusal):
            self.note(name, True, "the store refused, as it should")
        elif isinstance(result, StoreError):
            self.note(name, None, str(result))
        else:
            self.note(name, False, result)

    def make_folder(self, parent: str, name: str) -> Entry:
        return self.wait_for_entry(self.keep(self.store.make_folder(parent, name)))

    def create(self, folder: str, name: str, data: bytes) -> Entry:
        return self.keep(self.store.create(folder, name, data))

    def create_again(self, file: Entry) -> str:
        second = self.create(file.parent, file.name, b"second")
        return "the store overwrote the file" if second.id == file.id else "the store made a second file"

    def read(self, file: Entry, text: bytes) -> Content:
        def observe() -> Content | None:
            content = self.store.read(file, _LIMIT)
            return content if text in content.data else None

        return self.wait("the text", observe)

    def edit(self, file: Entry, text: bytes) -> Content:
        edited = self.keep(self.store.replace(file, text))
        if edited.id != file.id:
            raise _NoEffect("the store made a new file instead")
        return self.read(edited, text)

    def edit_stale(self, file: Entry) -> str:
        self.store.replace(file, b"stale")
        return "the store took an edit based on an old version"

    def rename(self, file: Entry) -> Entry:
        name = f"{self.name}-renamed.md"
        return self.arrival(file, self.store.rename(file, name), file.parent, name)

    def move(self, file: Entry) -> Entry:
        folder = self.make_folder(file.parent, "moved").id
        return self.arrival(file, self.store.move(file, folder, file.name), folder, file.name)

    def arrival(self, old: Entry, new: Entry, folder: str, name: str) -> Entry:
        """Wait until a renamed or moved file shows in its new place, and not in its old one."""
        self.wait_for_entry(self.keep(new)._replace(parent=folder, name=name))
        self.wait_for_absence(old)
        if old.id != new.id:
            self.made.pop(old.id, None)
        return new

    def trash(self) -> bool | None:
        """Clean up, which is also the test of trashing."""
        # A write whose outcome was unknown returned no entry, so look for it by name.
        names = [self.name, f"{self.name}.md", f"{self.name}-renamed.md"]
        self.made.update({entry.id: entry for entry in self.store.list(self.store.root) if entry.name in names})
        if not self.made:
            return None
        for entry in list(self.made.values()):
            failure = outcome(self.store.trash, entry)
            if failure and not isinstance(failure, NotFound):
                raise failure
            self.wait_for_absence(entry)
            del self.made[entry.id]
        return True

    def keep(self, entry: Entry) -> Entry:
        """Return the entry, and remember it for cleaning up if it is in the store's root."""
        if entry.parent == self.store.root:
            self.made[entry.id] = entry
        return entry

    def is_listed(self, entry: Entry) -> bool:
        """Look for the entry in its folder's listing, since a store's search by name may lag far behind that."""
        return any((other.id, other.name) == (entry.id, entry.name) for other in self.store.list(entry.parent))

    def wait_for_entry(self, entry: Entry) -> Entry:
        return self.wait(entry.name, lambda: entry if self.is_listed(entry) else None)

    def wait_for_absence(self, entry: Entry) -> None:
        self.wait(f"the removal of {entry.name}", lambda: not self.is_listed(entry))

    def wait(self, what: str, observe: Callable[[], T | None]) -> T:
        """Poll until the write that was just made shows, and keep the time that it took."""
        start = self.clock.now()
        for attempt in Verified(self.store, self.clock).attempts():
            lag = (self.clock.now() - start).total_seconds() if attempt else 0.0
            try:
                seen = observe()
            except NotFound:
                continue
            if seen:
                self.lags.append(lag)
                return seen
        raise _NoEffect(f"the store reported success, but {what} did not show within {self.store.traits.lag:g} s")


def _answer(step: Callable[[], T]) -> T | StoreError:
    """Return the step's result or the store's refusal. A passing failure is neither, and is raised."""
    result = outcome(step)
    if isinstance(result, TryLater | NoSpace):
        raise result
    return result
