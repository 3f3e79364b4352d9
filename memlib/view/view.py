"""`View`: the one reading of a library, which every command asks for what is current."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import datetime
from operator import attrgetter
from typing import TYPE_CHECKING

from memlib.backends.store import Content
from memlib.format.addendum import Note
from memlib.format.answers import answer_in
from memlib.format.manifest import Manifest, Notice
from memlib.format.mark import pass_number
from memlib.format.names import INDEX_FILE, SHORT_TERM_FILE, digest
from memlib.format.state import State
from memlib.format.times import earliest_today, zone_of
from memlib.lazy import cached_property
from memlib.view.core import Core
from memlib.view.lines import Line, combined, waiting_lines
from memlib.view.notes import NoteFile, Notes, parse_notes, read_note_files, version_of
from memlib.view.root import Root

# A search or a context that is answered from what was kept would spend much of its time on importing these.
if TYPE_CHECKING:
    from memlib.view.answers import Answers
    from memlib.view.claims import Claims
    from memlib.view.concordance import Concordance
    from memlib.view.facts import Facts
    from memlib.view.state import CurrentState
    from memlib.view.statements import Statement


class View:
    """A library at one moment: its core files, with the waiting addenda applied as the next pass would apply them.

    Each part is read and worked out when it is first asked for, and then kept, so treat what it returns as read-only.
    To see later changes, make a new view of a new listing. A caller that has read the `core` under the lease, or has
    other `notes` to apply than those that wait, passes them in.
    """

    def __init__(
        self, root: Root, now: datetime, core: Core | None = None, notes: Sequence[Note] | None = None
    ) -> None:
        self.root, self.now = root, now
        self.zone = zone_of(now)
        """The user's time zone, in which days are shown. None is the machine's."""
        self._given_core, self._given_notes = core, notes

    def with_notes(self, notes: Sequence[Note]) -> View:
        """Return a view of the same core files with these notes in place of the waiting ones."""
        return View(self.root, self.now, self.core, notes)

    # The files

    @cached_property
    def waiting_files(self) -> Sequence[NoteFile]:
        """The addenda in the root, read but not parsed."""
        return read_note_files(self.root.store, self.root.addenda)

    @cached_property
    def core(self) -> Core:
        """The core files."""
        if self._given_core:
            return self._given_core
        # The addenda are read first: one that a pass archives meanwhile is then already in the core files.
        _ = self.waiting_files
        return Core(self.root)

    @cached_property
    def version(self) -> str:
        """A digest of all that the view is made from. What is worked out from a view can be cached under it."""
        core = [(file.name, file.entry.version) for file in self.core.files.values()]
        waiting = [version_of(content) for _, content in self.waiting_files if isinstance(content, Content)]
        day = earliest_today(self.now)
        return digest(repr([core, waiting, self.root.forgotten_version, bool(self.root.leases), day]))

    @cached_property
    def _waiting(self) -> Notes:
        return parse_notes(self._files_to_apply(), self.now, self.root.tombstones if self.root.addenda else ())

    @property
    def notes(self) -> Sequence[Note]:
        """The waiting addenda, oldest first, without what was forgotten after it was said."""
        return self._waiting.notes if self._given_notes is None else self._given_notes

    @property
    def held(self) -> Sequence[Notice]:
        """The addenda that cannot be absorbed as they are, each with its cause."""
        return self._waiting.held

    @property
    def omissions(self) -> list[str]:
        """Sentences that say what the view lacks, for the end of a result."""
        omissions = [f"Not included: {problem}" for problem in (*self.core.problems, *self.held)]
        if self.root.store.offline:
            omissions.append("The store cannot be reached, so a local copy was read.")
        return omissions

    # What is worked out. A `Focus` narrows these.

    def _files_to_apply(self) -> Iterable[NoteFile]:
        return self.waiting_files

    def _stored_state(self) -> State:
        return self.core.state

    def _may_resume(self) -> bool:
        """Whether state may come from the cache. A pass gives its own notes, and so works from the files alone."""
        return self._given_notes is None

    # A pass that is running, or was interrupted, has written some core files while its addenda still wait.

    @cached_property
    def _open_pass(self) -> Manifest | None:
        """The pass that has written a core file and is not in the log yet."""
        if not self.root.leases:
            return None
        marks = (file.mark.pass_id for file in self.core.files.values() if file.number != INDEX_FILE)
        unlogged = {pass_id for pass_id in marks if pass_number(pass_id) > self.core.index.last_number}
        manifests = self.root.open_manifests() if unlogged else ()
        return next((manifest for manifest in manifests if manifest.pass_id in unlogged), None)

    @cached_property
    def _being_absorbed(self) -> frozenset[str]:
        """The digests of the open pass's notes."""
        return frozenset(note.digest for note in self._open_pass.addenda) if self._open_pass else frozenset()

    @cached_property
    def already_in_state(self) -> frozenset[str]:
        """The digests of the waiting notes that the open pass has applied to the short-term file."""
        short_term = self.core.files.get(SHORT_TERM_FILE)
        is_written = self._open_pass and short_term and short_term.mark.pass_id == self._open_pass.pass_id
        return self._being_absorbed if is_written else frozenset()

    # What is current

    @cached_property
    def state(self) -> CurrentState:
        """State by subject, without the items that the notes replace or drop, or whose own date has passed."""
        from memlib.view.checkpoint import state_after

        first_copies: dict[str, Note] = {}
        for note in self.notes:
            first_copies.setdefault(note.digest, note)
        notes = [note for note in first_copies.values() if note.digest not in self.already_in_state]
        state = state_after(notes, self._stored_state(), self.core, self.now, may_resume=self._may_resume())
        state.expire(earliest_today(self.now))
        return state

    @cached_property
    def waiting_lines(self) -> Sequence[Line]:
        """The lines that the notes add to the record."""
        from memlib.view.catalogue import instant
        from memlib.view.entry_times import with_entry_times
        from memlib.view.facts import key_of

        if not (lines := waiting_lines(self.notes, self.core.routing)):
            return []
        catalogue, first = self.core.catalogue, instant(min(note.time for note in self.notes))
        rivals = catalogue.find("key", {key_of(line.text) for line in lines})
        later = {place for place in rivals if catalogue.columns.times[place] >= first}
        stored = catalogue.lines(later | catalogue.find("digest", {line.digest for line in lines}))
        return with_entry_times(combined(stored, lines), self.notes)[len(stored) :]

    @cached_property
    def claims(self) -> Claims:
        """Which lines the notes supersede by naming them."""
        from memlib.view.claims import Claims, unfollowed_answers

        catalogue = self.core.catalogue
        # An open pass may have recorded a line without having marked yet, in another file, the one that it names.
        recorded = catalogue.lines(catalogue.find("digest", self._being_absorbed))
        claimants = [*(line for line in recorded if line.digest in self._being_absorbed), *self.waiting_lines]
        return Claims(self.waiting_lines, self.core.routing, [*unfollowed_answers(self.core), *claimants], catalogue)

    @cached_property
    def answers(self) -> Answers:
        """What the answers in the record and in the notes say together."""
        from memlib.view.concordance import stored_answers

        answers = stored_answers(self.core.catalogue)
        answers.add(self.waiting_lines)
        return answers

    # A few lines, at a cost that does not grow with the record

    def facts_around(self, more: Sequence[Line] = (), refs: Iterable[str] = ()) -> Facts:
        """Return the verdicts on the waiting lines, on `more` new ones, and on the stored lines that they bear on.

        The lines with these references are judged too.
        """
        from memlib.view.facts import Facts

        new, claimed = [*self.waiting_lines, *more], self.claims.superseded
        answered = (answer.ref for line in new if (answer := answer_in(line.text)))
        stored = self.core.catalogue.around([*new, *claimed], [*refs, *answered])
        return Facts([*stored, *new], self.core.routing, claimed, self.now.date(), self.answers)

    @cached_property
    def news(self) -> Facts:
        """The verdicts on the waiting lines, and on the stored lines that they bear on."""
        return self.facts_around()

    @cached_property
    def concordance(self) -> Concordance:
        """All that is current, to be asked by word, subject or time."""
        from memlib.view.concordance import Concordance, settled
        from memlib.view.statements import carried_statements, item_statements, record_statements

        catalogue, routing, lines = self.core.catalogue, self.core.routing, self.news.lines
        record = catalogue, settled(catalogue, routing, self.now.date())
        revised = [line for line in lines if not line.waiting]
        fresh = [*record_statements(lines, self.news), *item_statements(self.state, self.answers)]
        concordance = Concordance(fresh, routing, record, revised)
        carried = list(carried_statements(self.core, self.state, self.answers))
        if not carried:
            return concordance
        shown = {each.sameness for each in concordance.with_references({each.ref for each in carried})}
        fresh += (each for each in carried if each.sameness not in shown)
        return Concordance(fresh, routing, record, revised)

    @cached_property
    def notable(self) -> Sequence[Statement]:
        """The `statements` but for the record's ordinary lines, which are no facts and have nothing beside them."""
        from memlib.view.related import with_later

        return with_later(self.concordance.notable, self.core.routing, self.answers, self.concordance)

    def with_reference(self, ref: str) -> list[Statement]:
        """Return what is current and has this reference, be it an earlier value or one side of a conflict."""
        return self.concordance.with_references({ref})

    # Every fact, and every line

    @cached_property
    def facts(self) -> Facts:
        """Which of the lines are facts, and which lines still hold."""
        from memlib.view.facts import Facts

        catalogue = self.core.catalogue
        touched = (line.place for line in self.news.lines if not line.waiting)
        lines = [*catalogue.lines({*touched, *catalogue.find("key", catalogue.columns.fact_keys)}), *self.waiting_lines]
        return Facts(lines, self.core.routing, self.claims.superseded, self.now.date(), self.answers)

    @cached_property
    def lines(self) -> Sequence[Line]:
        """The record's lines, then those that the notes add to it. Superseded ones are among them."""
        return [*self.core.catalogue.lines(), *self.waiting_lines]

    @cached_property
    def statements(self) -> Sequence[Statement]:
        """All that is current: the record's lines, the state items, and what has lapsed from state unanswered."""
        return sorted([*self.concordance.ordinary(), *self.notable], key=attrgetter("place"))
