"""Distilling conversations into facts and episodes, each turn exactly once.

A window goes `ask → judge → begin → file → finish`. From `begin` on, what the model said is kept on this machine, so a
run that was cut short is completed without asking again. Filing can be repeated: a fact that is believed is not filed
again, nor an episode that is there.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from memlib.backends.store import Store
from memlib.clock import Clock
from memlib.commands.distill import gate
from memlib.commands.distill.conversation import Conversation
from memlib.commands.distill.episodes import file_episode
from memlib.commands.distill.gate import Verdict
from memlib.commands.distill.progress import Extraction, Progress, exclusively, opened
from memlib.commands.distill.proposal import KEYS_ROOM, Proposal, instructions
from memlib.commands.distill.windows import Window, windows
from memlib.commands.facts import current_facts
from memlib.commands.file import file_note
from memlib.config import Config
from memlib.english.secrets import without_secrets
from memlib.errors import MemlibError
from memlib.format.addendum import clean_subject
from memlib.format.compose import compose_body
from memlib.format.episode import Episode
from memlib.format.markdown import bullet
from memlib.format.times import write_time
from memlib.format.tombstone import Tombstone
from memlib.models import configured_model, required_model
from memlib.models.model import BadReply, Model
from memlib.view.occurrences import GAP
from memlib.view.redaction import without
from memlib.view.root import Root

WRITER = "memlib distill"
PATIENCE = 60.0
"""Seconds to wait for another run into the same library."""
MAX_BAD_REPLIES = 3
"""After this many in a row, it is the model that is at fault and not the window."""
LEAST_ROOM, USUAL_ROOM = 400, 32_000


@dataclass
class Distilled:
    """What a run did, or has done so far. A dry run counts what a real one would read."""

    conversations: int = 0
    turns: int = 0
    """Those that were new."""
    windows: int = 0
    """Those that went to the model and are done."""
    small_talk: int = 0
    """The windows that were not worth sending."""
    kept: list[Verdict] = field(default_factory=list)
    refused: list[Verdict] = field(default_factory=list)
    addenda: list[str] = field(default_factory=list)
    episodes: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)
    """Each window whose reply was unusable, with the cause. The next run reads it again."""
    damaged: list[str] = field(default_factory=list)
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
    room = max((model.room if model else USUAL_ROOM) - len(instructions()) - KEYS_ROOM - 50, LEAST_ROOM)
    location = root.store.location
    with opened(location, create=False) if dry_run else exclusively(location, patience) as record:
        run = _Run(root.store, clock, record, None if dry_run else model, progress)
        try:
            run.resume()
            for conversation in conversations:
                run.take(conversation, windows(conversation, (lambda _: 0) if again else record.read, room))
        except MemlibError as error:
            error.add_note(f"Windows filed before that: {run.result.windows}. The next run reads the rest.")
            raise
    return run.result


class _Run:
    def __init__(
        self, store: Store, clock: Clock, record: Progress, model: Model | None, report: Callable[[Distilled], object]
    ) -> None:
        self._store, self._clock, self._record, self._model, self._report = store, clock, record, model, report
        self._keys: list[str] | None = None
        self._bad_replies = 0
        self.result = Distilled()

    def resume(self) -> None:
        if self._model and (harvest := self._record.unfinished()):
            # What the last run sent may have landed, and not show yet.
            age = max((self._clock.now() - harvest.begun).total_seconds(), 0)
            if harvest.facts and age < self._store.traits.lag:
                self._clock.sleep(self._store.traits.lag - age)
            self._file(harvest)
            self.result.windows += 1

    def take(self, conversation: Conversation, unread: Iterable[Window]) -> None:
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
            proposal = self._model.ask(instructions(self._known_keys()), window.material, Proposal)
            self._bad_replies = 0
            undated = tuple(part.number for part in window.parts if not conversation.turns[part.number - 1].time)
            self._file(self._harvest(proposal, window, source, conversation.directory)._replace(undated=undated))
        elif self._model:
            self._record.finish(window.read)
        self.result.turns += sum(part.end >= len(part.words) for part in window.parts)
        if window.matters:
            self.result.windows += 1
        else:
            self.result.small_talk += 1

    def _known_keys(self) -> list[str]:
        if self._keys is None:
            self._keys = [fact.key for fact in reversed(current_facts(Root(self._store), self._clock.now()).current)]
        return self._keys

    def _harvest(self, proposal: Proposal, window: Window, source: str, directory: str | None) -> Extraction:
        # A time in the future would outrank all that is said until then.
        now = self._clock.now()
        window = window._replace(parts=[part._replace(time=min(part.time, now)) for part in window.parts])
        verdicts, summary = gate.judge(proposal, window, source, _project(directory))
        self.result.refused += (verdict for verdict in verdicts if verdict.reason)
        episode = Episode(window.parts[-1].time, directory, f"{source}, {window.turns}", summary) if summary else None
        facts = [verdict for verdict in verdicts if not verdict.reason]
        return Extraction(source, facts, episode, min(part.time for part in window.parts), window.read, now)

    def _file(self, harvest: Extraction) -> None:
        self._record.begin(harvest._replace(begun=self._clock.now()))
        root = Root(self._store)
        harvest = self._admitted(root, harvest)
        if harvest.facts:
            self._file_facts(root, harvest)
            self._record.begin(harvest._replace(facts=[]))
        if harvest.episode:
            self.result.episodes.append(file_episode(root, harvest.episode, self._clock).name)
        self._record.finish(harvest.read)

    def _admitted(self, root: Root, harvest: Extraction) -> Extraction:
        """What the library, as it stands now, lets in. All that distilling writes passes here just before."""
        harvest, refused = unforgotten(harvest, root.tombstones)
        self.result.refused += refused
        if not harvest.facts:
            return harvest
        facts = current_facts(root, self._clock.now())
        verdicts = [gate.against(facts, verdict) for verdict in harvest.facts]
        self.result.refused += (verdict for verdict in verdicts if verdict.reason)
        return harvest._replace(facts=[verdict for verdict in verdicts if not verdict.reason])

    def _file_facts(self, root: Root, harvest: Extraction) -> None:
        by_subject: dict[str, list[str]] = {}
        for verdict in harvest.facts:
            by_subject.setdefault(verdict.subject, []).append(verdict.item)
        (first, items), *others = by_subject.items()
        body = compose_body(first, "From a conversation", WRITER, long=items)
        body += "".join(f"\n## -> long | {name}\n\n" + "\n".join(map(bullet, more)) + "\n" for name, more in others)
        said = write_time(max(verdict.said for verdict in harvest.facts), "milliseconds")
        receipt = file_note(root, self._clock, "", body, writer=WRITER, source=harvest.source, said=said)
        self.result.kept += harvest.facts
        self.result.addenda.append(receipt.file)
        self.result.queued |= receipt.queued
        self._keys = [*(verdict.key for verdict in harvest.facts), *self._known_keys()][:KEYS_ROOM]


def _project(directory: str | None) -> str | None:
    return clean_subject(re.split(r"[/\\]", (directory or "").rstrip("/\\"))[-1])[:80] or None


REASON = "it was said before it was forgotten"


def unforgotten(harvest: Extraction, tombstones: Sequence[Tombstone]) -> tuple[Extraction, list[Verdict]]:
    """What may be filed, and the facts that may not. Those no longer hold the text either."""
    kept, refused = [], []
    for verdict in harvest.facts:
        due = [each for each in tombstones if each.covers(None if verdict.turn in harvest.undated else verdict.said)]
        line = f"- [stated] {verdict.key}: {verdict.value}"
        if without(line, due, verdict.subject) == line:
            kept.append(replace(verdict, quote=without(verdict.quote, due), subject=without(verdict.subject, due)))
        else:
            refused.append(replace(verdict, key=without(verdict.key, due), value=GAP, quote="", reason=REASON))
    due = [each for each in tombstones if each.covers(None if harvest.undated else harvest.since)]
    if episode := harvest.episode:
        directory = episode.directory and without(episode.directory, due)
        summary, source = without(episode.summary, due) or GAP, without(episode.source, due)
        episode = episode._replace(directory=directory, source=source, summary=summary)
    return harvest._replace(source=without(harvest.source, due), facts=kept, episode=episode), refused
