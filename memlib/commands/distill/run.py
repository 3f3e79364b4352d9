"""Distilling conversations into facts and episodes, each turn exactly once.

A window goes `ask → judge → begin → file → finish`. From `begin` on, what the model said is kept on this machine, so a
run that was cut short is completed without asking again. Filing can be repeated: a fact that is believed is not filed
again, nor an episode that is there.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain

from memlib.backends.store import Store
from memlib.clock import Clock
from memlib.commands.distill import gate
from memlib.commands.distill.conversation import Conversation
from memlib.commands.distill.episodes import file_episode
from memlib.commands.distill.gate import USER, Proposal, Verdict, instructions
from memlib.commands.distill.progress import Extraction, Progress, lock_progress, open_progress
from memlib.commands.distill.project import joining_answers, subject_in_use
from memlib.commands.distill.windows import Window, unread_windows
from memlib.commands.file import file_note
from memlib.config import Config
from memlib.english.secrets import without_secrets
from memlib.errors import MemlibError
from memlib.format.addendum import GENERAL
from memlib.format.compose import compose_body, write_block
from memlib.format.episode import Episode
from memlib.format.markdown import bullet
from memlib.format.projects import project_subject
from memlib.format.times import write_time
from memlib.format.tombstone import Tombstone
from memlib.lazy import cached_property
from memlib.local.projects import project_of
from memlib.models import configured_model, required_model
from memlib.models.model import BadReply, Model
from memlib.view.occurrences import GAP
from memlib.view.root import Root
from memlib.view.tombstones import without
from memlib.view.view import View

WRITER = "memlib distill"
PATIENCE = 60.0
"""Seconds to wait for another run into the same library."""
MAX_BAD_REPLIES = 3
"""The unusable replies in a row that end a run. By then it is the model that is at fault and not the window."""
LEAST_ROOM = 400
"""The characters that a window may have, however small the model."""
USUAL_ROOM = 32_000
"""The characters that a model is taken to have room for, in a dry run without one."""
LEAST_KEYS_ROOM = 700
"""The characters that the list of keys may take, however small the model."""
_FORGOTTEN = "it was said before it was forgotten"


@dataclass
class Distilled:
    """What a run did, or has done so far. A dry run counts what a real one would read."""

    conversations: int = 0
    turns: int = 0
    """The number of turns that were new."""
    windows: int = 0
    """The number of windows that went to the model and are done."""
    small_talk: int = 0
    """The number of windows that were not worth sending."""
    kept: list[Verdict] = field(default_factory=list)
    refused: list[Verdict] = field(default_factory=list)
    addenda: list[str] = field(default_factory=list)
    episodes: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)
    """Each window whose reply was unusable, with the cause. The next run reads it again."""
    damaged: list[str] = field(default_factory=list)
    """Each record of a transcript that could not be read."""
    queued: bool = False
    """Whether an addendum is safe on this machine but not yet in the store."""


def distill(
    root: Root,
    config: Config,
    clock: Clock,
    conversations: Iterable[Conversation],
    *,
    dry_run: bool = False,
    again: bool = False,
    progress: Callable[[Distilled], object] = lambda so_far: None,
    patience: float = PATIENCE,
) -> Distilled:
    """File one addendum and one episode for each window of what is unread, taking the conversations one at a time.

    A dry run needs no model, asks none and writes nothing. With `again`, what was read before is read once more.
    `progress` is called after each window and each conversation. Raises `ModelError` where no model is set or it gives
    no answer, and `TryLater` while another run is under way; what was filed by then stays, and a rerun goes on there.
    """
    model = configured_model(config) if dry_run else required_model(config)
    room = _window_room(model)
    location = root.store.location
    with open_progress(location, create=False) if dry_run else lock_progress(location, patience) as record:
        run = _Distiller(root.store, clock, record, None if dry_run else model, progress)
        characters_read = (lambda _: 0) if again else record.characters_read
        try:
            run.resume()
            for conversation in conversations:
                run.take(conversation, unread_windows(conversation, characters_read, room))
        except MemlibError as error:
            error.add_note(f"Windows filed before that: {run.result.windows}. The next run reads the rest.")
            raise
    return run.result


def _window_room(model: Model | None) -> int:
    """Return the characters that are left for a window beside the instructions and their list of keys."""
    room = model.room if model else USUAL_ROOM
    return max(room - len(instructions()) - _keys_room(room), LEAST_ROOM)


def _keys_room(room: int) -> int:
    """Return how many of a model's characters the list of keys may take."""
    return max(min(room, USUAL_ROOM) // 10, LEAST_KEYS_ROOM)


class _Distiller:
    """One run of distilling. Without a model it is a dry run, which only counts."""

    def __init__(
        self, store: Store, clock: Clock, record: Progress, model: Model | None, report: Callable[[Distilled], object]
    ) -> None:
        self._store, self._clock, self._record, self._model, self._report = store, clock, record, model, report
        self._known: list[tuple[str, str, str]] | None = None
        self._project_subject = cache(self._find_project_subject)
        self._bad_replies = 0
        self.result = Distilled()

    def resume(self) -> None:
        """File the window that an earlier run left unfinished, if there is one."""
        if self._model and (extraction := self._record.unfinished()):
            # What the last run sent may have landed, and not show yet.
            age = max((self._clock.now() - extraction.begun).total_seconds(), 0)
            if extraction.facts and age < self._store.traits.lag:
                self._clock.sleep(self._store.traits.lag - age)
            self._file(extraction)
            self.result.windows += 1

    def take(self, conversation: Conversation, unread: Iterable[Window]) -> None:
        """Distil a conversation's unread windows. One whose reply is unusable is left for the next run."""
        result, source = self.result, without_secrets(conversation.source)
        result.conversations += 1
        result.damaged += (f"{source}: {cause}" for cause in conversation.damaged)
        for window in unread:
            try:
                self._take_window(window, source, conversation)
            except BadReply as error:
                self._bad_replies += 1
                if self._bad_replies == MAX_BAD_REPLIES:
                    raise
                result.failed.append(f"{source}, {window.turns}: {error}")
                # Only their times keep a window that is read late from overruling those after it. And a turn's
                # progress is one number, which the turn's next part would carry past this one.
                last = window.parts[-1]
                if last.end < len(last.words) or not all(turn.time for turn in conversation.turns):
                    break
            self._report(result)
        self._report(result)

    def _take_window(self, window: Window, source: str, conversation: Conversation) -> None:
        if self._model and window.matters:
            known = self._known_facts(self._project_subject(conversation.directory, conversation.remote))
            proposal = self._model.ask(instructions(known, _keys_room(self._model.room)), window.material, Proposal)
            self._bad_replies = 0
            self._file(self._extract(proposal, window, source, conversation))
        elif self._model:
            self._record.finish(window.read)
        self.result.turns += sum(part.end >= len(part.words) for part in window.parts)
        if window.matters:
            self.result.windows += 1
        else:
            self.result.small_talk += 1

    def _find_project_subject(self, directory: str | None, remote: str | None) -> str | None:
        return subject_in_use(self._first_view, directory, remote) if directory else None

    @cached_property
    def _first_view(self) -> View:
        """The library as it was when the run first needed it."""
        return View(Root(self._store), self._clock.now())

    def _known_facts(self, project: str | None) -> list[tuple[str, str, str]]:
        """Return each fact's subject, key and value: the user's and the project's before the others, newest first."""
        if self._known is None:
            view = self._first_view
            self._known = []
            for fact in reversed(view.facts.current):
                subject = fact.line.about or GENERAL
                is_the_users = view.core.routing.same_owner(subject, USER)
                self._known.append((USER if is_the_users else subject, fact.key, fact.value))
        return sorted(self._known, key=lambda known: known[0] not in (USER, project))

    def _extract(self, proposal: Proposal, window: Window, source: str, conversation: Conversation) -> Extraction:
        """Put a model's proposal through the gate, and return what is left to file."""
        # A time in the future would outrank all that is said until then.
        now = self._clock.now()
        window = window._replace(parts=[part._replace(time=min(part.time, now)) for part in window.parts])
        directory, remote = conversation.directory, conversation.remote
        address = project_of(directory, remote).address if directory else None
        verdicts, summary = gate.judge(proposal, window, source, self._project_subject(directory, remote))
        episode = Episode(window.parts[-1].time, directory, f"{source}, {window.turns}", summary, address)
        return Extraction(
            source=source,
            facts=self._keep(verdicts),
            episode=episode if summary else None,
            project=address,
            since=min(part.time for part in window.parts),
            read=window.read,
            begun=now,
            undated=tuple(part.number for part in window.parts if not conversation.turns[part.number - 1].time),
        )

    def _keep(self, verdicts: Sequence[Verdict]) -> list[Verdict]:
        """Return the verdicts that are kept, and add the others to the result."""
        self.result.refused += (verdict for verdict in verdicts if verdict.reason)
        return [verdict for verdict in verdicts if not verdict.reason]

    def _file(self, extraction: Extraction) -> None:
        """File a window's facts and then its episode, recording each step so that a later run can finish."""
        self._record.begin(extraction._replace(begun=self._clock.now()))
        root = Root(self._store)
        extraction, refused = _without_forgotten(extraction, root.tombstones)
        self.result.refused += refused
        rounds = list(gate.in_rounds(extraction.facts))
        while rounds:
            if self._file_facts(root, rounds.pop(0), extraction):
                self._record.begin(extraction._replace(facts=list(chain(*rounds)), begun=self._clock.now()))
                root = Root(self._store) if rounds else root
        if extraction.episode:
            self.result.episodes.append(file_episode(root, extraction.episode, self._clock).name)
        self._record.finish(extraction.read)

    def _file_facts(self, root: Root, candidates: Sequence[Verdict], extraction: Extraction) -> bool:
        """File as one addendum the candidates that the library, as it stands, lets in. Returns whether any were."""
        view = View(root, self._clock.now())
        facts = self._keep([gate.judge_against(view, verdict) for verdict in candidates])
        if not facts:
            return False
        said = write_time(max(verdict.said for verdict in facts), "milliseconds")
        body = _addendum_body(facts, view, extraction.project)
        receipt = file_note(root, self._clock, "", body, writer=WRITER, source=extraction.source, said=said)
        self.result.kept += facts
        self.result.addenda.append(receipt.file)
        self.result.queued |= receipt.queued
        if self._known is not None:
            self._known[:0] = ((each.subject, each.key, each.value) for each in facts if each.marker != "no longer")
        return True


def _addendum_body(facts: Sequence[Verdict], view: View, address: str | None) -> str:
    """Return an addendum with a block of facts for each subject. The first subject is the addendum's own."""
    by_subject: dict[str, list[str]] = {}
    for verdict in facts:
        by_subject.setdefault(verdict.subject, []).append(verdict.item)
    if address and (joins := list(joining_answers(view, by_subject, project_subject(address)))):
        by_subject.setdefault(project_subject(address), []).extend(joins)
    (first_subject, first_items), *others = by_subject.items()
    opening = compose_body(first_subject, "From a conversation", WRITER, long=first_items)
    further = [write_block("long", subject, map(bullet, items)) for subject, items in others]
    return "\n".join([opening, *further])


def _without_forgotten(extraction: Extraction, tombstones: Sequence[Tombstone]) -> tuple[Extraction, list[Verdict]]:
    """Return what tombstones allow to be filed, and the facts that they refuse. Those are without the text too."""
    kept, refused = [], []
    for verdict in extraction.facts:
        said = None if verdict.turn in extraction.undated else verdict.said
        due = [each for each in tombstones if each.covers(said)]
        line = f"- [stated] {verdict.key}: {verdict.value}"
        if without(line, due, verdict.subject) == line:
            kept.append(replace(verdict, quote=without(verdict.quote, due), subject=without(verdict.subject, due)))
        else:
            refused.append(replace(verdict, key=without(verdict.key, due), value=GAP, quote="", reason=_FORGOTTEN))

    since = None if extraction.undated else extraction.since
    due = [each for each in tombstones if each.covers(since)]
    if episode := extraction.episode:
        episode = episode._replace(
            directory=episode.directory and without(episode.directory, due),
            project=episode.project and without(episode.project, due),
            source=without(episode.source, due),
            summary=without(episode.summary, due) or GAP,
        )
    source, project = without(extraction.source, due), extraction.project and without(extraction.project, due)
    return extraction._replace(source=source, project=project, facts=kept, episode=episode), refused
