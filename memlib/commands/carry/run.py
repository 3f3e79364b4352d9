"""`carry`: adding text that waits in state to a file outside the library, exactly once.

The text is added just before the pass that removes it from state commits. So it is in no manifest as a thing to do,
and whoever finishes an interrupted pass writes nothing outside the library. A marker, made first, holds how often the
file had the text: after a kill, a higher count proves that it was added.
"""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple

from memlib.backends.errors import Changed, NotFound, StoreError
from memlib.backends.store import Entry
from memlib.backends.verified import GRACE, Verified, send
from memlib.clock import Clock
from memlib.commands.carry.notes import CannotCarry, WaitingText, find_pointer, read_position, text_for, waiting_texts
from memlib.commands.carry.places import place, stands_there
from memlib.commands.carry.targets import Target, resolve
from memlib.errors import BadInput, TryLater
from memlib.format.document import Document
from memlib.format.encoding import decode
from memlib.format.manifest import Departure, NewerFormat
from memlib.format.names import SHORT_TERM_FILE
from memlib.local.invocation import runnable
from memlib.passes.lease import find_leases
from memlib.passes.run import Pass, PassPlan, finish_open_passes, require_online, run_pass
from memlib.view.archive import Archive
from memlib.view.core import MAX_CORE_BYTES, Core
from memlib.view.root import Root
from memlib.view.view import View

KIND = "carry"
MARKER_FORMAT = 1


class Marker(NamedTuple):
    """`carrying-<ID>.json`, which is in the root from before a text is added to its file until it has left state."""

    entry: Entry
    id: str
    file: str = ""
    """The name of the file that the text is for. Empty where the marker is damaged."""
    occurrences: int = 0
    """How often that file had the text before."""
    follows: int = 0
    """The number of the last pass at that time."""


def read_markers(core: Core) -> Iterator[Marker]:
    """Yield the markers in the root. Raises `NewerFormat` for one that a newer memlib wrote."""
    for entry in core.root.files:
        if named := re.fullmatch(r"carrying-([0-9a-f]{6})\.json", entry.name):
            marker = Marker(entry, named[1])
            with suppress(NotFound, ValueError, KeyError, TypeError):
                fields = json.loads(core.root.store.read(entry, MAX_CORE_BYTES).data)
                if fields["format"] > MARKER_FORMAT:
                    raise NewerFormat("A newer memlib was carrying a text. Nothing was written. Upgrade memlib.")
                marker = Marker(entry, named[1], fields["file"], int(fields["occurrences"]), int(fields["follows"]))
            yield marker


def write_marker(core: Core, id: str, file: str, occurrences: int) -> Entry:
    """Record that text `id` is about to be added to a file which has it this often already."""
    fields = {"format": MARKER_FORMAT, "file": file, "occurrences": occurrences, "follows": core.index.last_number}
    return core.root.store.create(core.root.store.root, f"carrying-{id}.json", json.dumps(fields).encode())


@dataclass(frozen=True)
class Carry:
    """One text that waits for a file outside the library, and what has come of it."""

    id: str
    """The short ID to choose it by."""
    subject: str
    destination: str
    """The file and the position, as the note gave them."""
    text: str
    """Exactly what the file gains."""
    target: str | None = None
    """The file that the pointer leads to."""
    position: str | None = None
    is_there: bool = False
    """Whether the file had the text already, so that it only has to leave state."""
    outcome: Literal["waiting", "carried", "refused"] = "waiting"
    refusal: str | None = None


@dataclass(frozen=True)
class Carried:
    """The texts that one run of `carry` listed or carried."""

    texts: Sequence[Carry]
    in_addenda: Sequence[str]
    """The waiting addenda that hold more such texts, which a pass has to absorb first."""


class _Delivery(NamedTuple):
    """A text's addition to its file, worked out but not yet written."""

    carry: Carry
    target: Target
    entry: Entry
    after: Document
    """The file with the text in it."""
    key: str
    """The text as it is counted."""
    occurrences: int
    """How often the file has the text so far."""


def carry(
    root: Root, clock: Clock, home: Path, agree: Callable[[Carry], bool] | None, id: str | None, at: str | None
) -> Carried:
    """Carry each text that `agree` says yes to. Without it, only list them. A refusal stops no other text."""
    require_online(root)
    if at and not id:
        raise BadInput("A position is for one text, so give its ID too. Nothing was written.")
    carrier = _Carrier(root, clock, home, at)
    if agree:
        carrier.finish_interrupted()
    core = carrier.core
    waiting = [each for each in waiting_texts(core) if id in (None, each.id)]
    if id and not waiting:
        raise BadInput(
            f"No text with the ID {id!r} waits, so nothing was carried. {runnable('carry')} lists those that do."
        )
    texts = [carrier.offer(each, agree) for each in _in_order(waiting, core)]
    notes = View(carrier.core.root, clock.now()).notes
    in_addenda = [note.name for note in notes if any(block.disposition == "carry" for block in note.addendum.blocks)]
    return Carried(texts, in_addenda)


def _in_order(waiting: Sequence[WaitingText], core: Core) -> list[WaitingText]:
    """Sort the texts oldest first, except that numbered entries go by number among themselves."""
    numbers = {}
    for each in waiting:
        with suppress(CannotCarry):
            numbers[each.id] = read_position(find_pointer(each.destination, core.index.pointers)[1]).number
    by_time = sorted(waiting, key=lambda each: each.time)
    numbered = iter(sorted((each for each in by_time if numbers.get(each.id)), key=lambda each: numbers[each.id] or 0))
    return [next(numbered) if numbers.get(each.id) else each for each in by_time]


class _Carrier:
    """One run of `carry`, which offers the texts one by one and reads the library again after each pass."""

    def __init__(self, root: Root, clock: Clock, home: Path, at: str | None) -> None:
        self._store, self._clock, self._home, self._at = root.store, clock, home, at
        self._foreseen: dict[str, Document] = {}
        """In a listing, each file as the texts so far would leave it."""
        self._read_library(Core(root))

    def _read_library(self, core: Core | None = None) -> None:
        self.core = core or Core(Root(self._store))
        self.core.require_whole()
        self._markers = list(read_markers(self.core))

    def finish_interrupted(self) -> None:
        """Finish a carry that was killed, and clear its marker away."""
        if any(lease.manifest and lease.manifest.kind == KIND for lease in find_leases(self.core.root)):
            finish_open_passes(self.core.root, self._clock)
            self._read_library()
        self._clear_markers()

    def offer(self, waiting: WaitingText, agree: Callable[[Carry], bool] | None) -> Carry:
        """Show a text to `agree`, and carry it on a yes. Returns what came of it."""
        shown = self._delivery_of(waiting)
        if isinstance(shown, Carry):
            return shown
        if not agree:
            self._foreseen[shown.target.shown] = shown.after
        if not (agree and agree(shown.carry)):
            return shown.carry
        try:
            run_pass(CarryPass(self._clock, self, shown), Root(self._store))
            result = replace(shown.carry, outcome="carried")
        except CannotCarry as refusal:
            result = replace(shown.carry, outcome="refused", refusal=str(refusal))
        self._read_library()
        self._clear_markers()
        return result

    def _delivery_of(self, waiting: WaitingText) -> _Delivery | Carry:
        """Work out what carrying would do to the file as it is now, or return the refusal."""
        carry = Carry(waiting.id, waiting.removal.subject, waiting.destination, "\n".join(waiting.lines))
        try:
            pointer, words = find_pointer(waiting.destination, self.core.index.pointers)
            target = resolve(self.core, pointer.address, self._home)
            carry = replace(carry, target=target.shown)
            position = read_position(self._at or words)
            carry = replace(carry, position=str(position))
            entry, document = target.read()
            document = self._foreseen.get(target.shown, document)
            text = text_for(waiting.lines, markdown=target.is_markdown)
            if not "".join(text).strip():
                raise CannotCarry("It has no text. File a drop for it.")
            carry = replace(carry, text="\n".join(text))
            key = f"{carry.text}\n"
            marked = [each.occurrences for each in self._markers if (each.id, each.file) == (waiting.id, entry.name)]
            count = _count(key, document)
            if marked:
                is_there = count > min(marked)
            else:
                is_there = stands_there(document.lines, text, position) and not self._is_a_repeat(waiting, entry)
            if is_there:
                return _Delivery(replace(carry, is_there=True), target, entry, document, key, count)
            splice = place(document.lines, text, position, markdown=target.is_markdown)
            after = Document(document.spliced([splice])[0], document.encoding)
            if document.encoding.codec == "cp1252" and decode(document.encode(after.text))[1] != document.encoding:
                raise CannotCarry(f"{target.shown} is in Windows-1252, which cannot hold this text. Save it as UTF-8.")
            return _Delivery(replace(carry, text="\n".join(splice.lines).strip("\n")), target, entry, after, key, count)
        except TryLater:
            raise
        except (CannotCarry, StoreError) as refusal:
            return replace(carry, outcome="refused", refusal=str(refusal))

    def _is_a_repeat(self, waiting: WaitingText, entry: Entry) -> bool:
        """Return whether the same words at the same place are from before this note, as two equal lines of a ledger."""
        if entry.modified < waiting.time:
            return True
        earlier = (row.pass_id or "" for row in self.core.index.passes if row.kind == KIND)
        manifests = Archive(self._store, self.core.archive).manifests(earlier)
        return any(departure.text == waiting.item for manifest in manifests for departure in manifest.departures)

    def confirm(self, core: Core, agreed: _Delivery) -> tuple[WaitingText, _Delivery]:
        """Return the text and its delivery as they are under the lease, or raise `CannotCarry` if either changed."""
        self._read_library(core)
        waiting = next((each for each in waiting_texts(core) if each.id == agreed.carry.id), None)
        if not waiting:
            raise CannotCarry("It has left state since it was shown, so this run did not add it.")
        return waiting, self._as_agreed(waiting, agreed)

    def _as_agreed(self, waiting: WaitingText, agreed: _Delivery) -> _Delivery:
        """Return the delivery on the file as it is now, or raise `CannotCarry` if that is not what was agreed.

        A write that an earlier run sent may not show yet, so where one was begun, this waits for it.
        """
        was_begun = any(marker.id == waiting.id for marker in self._markers)
        for _ in Verified(agreed.target.store, self._clock).attempts() if was_begun else range(1):
            now = self._delivery_of(waiting)
            if isinstance(now, Carry):
                raise CannotCarry(now.refusal)
            if now.carry.is_there and now.carry.target == agreed.carry.target:
                return now
        if isinstance(now, Carry) or now.carry != agreed.carry:
            raise CannotCarry(f"Its pointer or its file has changed since it was shown. Run {runnable('carry')} again.")
        return now

    def deliver(self, delivery: _Delivery) -> None:
        """Write the marker, then the text, once, and wait until the text reads back."""
        store, target = self._store, delivery.target
        for old in (marker for marker in self._markers if marker.id == delivery.carry.id):
            store.trash(old.entry)
        marker = write_marker(self.core, delivery.carry.id, delivery.entry.name, delivery.occurrences)
        try:
            new = delivery.after.encoding.encode(delivery.after.text)
            send(target.store.replace, delivery.entry, new, in_place=self.core.holds_foreign_ids)
        except TryLater:
            raise
        except StoreError as error:
            store.trash(marker)
            advice = f" Run {runnable('carry')} again." if isinstance(error, Changed) else ""
            raise CannotCarry(f"{error}{advice}") from None
        verified = Verified(target.store, self._clock)
        if verified.until(lambda: _count(delivery.key, target.read()[1]) > delivery.occurrences, grace=GRACE):
            return
        raise TryLater(
            f"{target.shown} does not show the text yet, so it stays in state. Run {runnable('carry')} later."
        )

    def _clear_markers(self) -> None:
        """Remove each marker whose text a later pass has taken out of state."""
        due, last = {waiting.id for waiting in waiting_texts(self.core)}, self.core.index.last_number
        spent = [marker for marker in self._markers if marker.id not in due and marker.follows < last]
        for marker in spent:
            self._store.trash(marker.entry)
        if spent:
            self._read_library()


class CarryPass(Pass):
    """Add one text to its file, as it was shown to the user, and take it out of state."""

    kind = KIND

    def __init__(self, clock: Clock, carrier: _Carrier, agreed: _Delivery) -> None:
        super().__init__(clock)
        self._carrier = carrier
        self._delivery = agreed

    def plan(self, view: View) -> PassPlan:
        core = view.core
        waiting, self._delivery = self._carrier.confirm(core, self._delivery)
        carry = self._delivery.carry
        verb = "found in" if carry.is_there else "carried to"
        departure = Departure(waiting.removal.subject, waiting.item, f"{verb} {carry.target}, {carry.position}")
        manifest = self.new_manifest(core)._replace(changes=(waiting.removal,), departures=(departure,))
        return PassPlan.of(core, manifest, [core.files[SHORT_TERM_FILE]])

    def before_commit(self) -> None:
        if not self._delivery.carry.is_there:
            self._carrier.deliver(self._delivery)


def _count(key: str, document: Document) -> int:
    """Return how often the document has this text."""
    return "\n".join([*document.lines, ""]).count(key)
