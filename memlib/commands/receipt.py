"""The receipt: telling a writer what its note did, and which lines it may have finished.

The note is stored first. Whatever goes wrong after that only leaves the receipt short.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextvars import copy_context
from dataclasses import replace
from datetime import datetime
from functools import partial
from threading import Thread
from typing import TypeVar

from memlib.backends.store import Content
from memlib.clock import Clock
from memlib.commands.file import Receipt, RelatedLine, store_note
from memlib.english.dates import vague_day
from memlib.errors import MemlibError, TryLater
from memlib.format.addendum import GENERAL, Note
from memlib.format.amounts import counted
from memlib.format.answers import answer_in
from memlib.format.items import join_headings, marker_of, without_bullet, written_label
from memlib.format.markdown import excerpt, one_line
from memlib.format.record import headline_words
from memlib.format.references import reference_in, references_in
from memlib.format.times import local_day
from memlib.progress import reporter
from memlib.view.facts import Fact, agree
from memlib.view.focus import Focus, view_with
from memlib.view.notes import items_of
from memlib.view.related import Alike, Nearest, later_lines, related
from memlib.view.root import Root
from memlib.view.statements import SHOWN_EARLIER, Statement

T = TypeVar("T")
AlikeIn = Callable[[Root], Alike | None]
"""A function that gives the means to find a library's lines by their meaning, if embeddings are on."""

SECONDS = 5.0
"""How long a receipt may take, after which it is left short."""
MEANING_SECONDS = 3.0
"""How much of that an embedding model gets, after which related lines are found by their words alone."""
MOST_EFFECTS = 8
LONGEST_LINE = 200
"""How much of a related line is shown."""

_ALL_VALUES = "(now) ends every value of its key. If one still holds, file it again with (also), or under its own key."


def file_with_receipt(
    root: Root,
    clock: Clock,
    library: str,
    body: str,
    pins: Sequence[str],
    alike_in: AlikeIn,
    **front_matter: str | None,
) -> Receipt:
    """Store a writer's note with its references written out, and return its whole receipt."""
    problems: list[str] = []
    if pins or references_in(body):
        from memlib.commands.citations import cite

        body, problems = cite(body, pins, partial(view_with, root=root, now=clock.now()))
    receipt, stored = store_note(root, clock, library, body, hints=True, **front_matter)
    return _try_to_complete(replace(receipt, effects=problems), root, stored, clock.now(), alike_in, with_effects=True)


def file_with_related(
    root: Root, clock: Clock, library: str, body: str, alike_in: AlikeIn, **front_matter: str | None
) -> Receipt:
    """Store a note for a command that says itself what it did, and add only the related lines to the receipt."""
    receipt, stored = store_note(root, clock, library, body, hints=True, **front_matter)
    return _try_to_complete(receipt, root, stored, clock.now(), alike_in, with_effects=False)


def _try_to_complete(
    receipt: Receipt, root: Root, stored: Content, now: datetime, alike_in: AlikeIn, *, with_effects: bool
) -> Receipt:
    """Complete the receipt of a stored note, or else say why it is short. `root` was listed before it was stored."""
    try:
        return _within(SECONDS, lambda: _completed(receipt, Focus.on(stored, root, now), alike_in, with_effects))
    except Exception as error:
        cause = str(error) if isinstance(error, MemlibError) else f"It failed with {error!r}."
        notice = f"This receipt does not say what the note did to other lines. {cause} The note needs no filing again."
        return replace(receipt, notices=[*receipt.notices, notice])


def _within(seconds: float, work: Callable[[], T]) -> T:
    """Return what the work gives, or raise what it raises. After this long it is abandoned, for `TryLater`."""
    outcomes: list[T | BaseException] = []

    def run() -> None:
        reporter.set(None)  # Work that is abandoned must not go on printing.
        try:
            outcomes.append(work())
        except BaseException as error:
            outcomes.append(error)

    # The context knows the library that a command in an error's message has to name.
    thread = Thread(target=copy_context().run, args=[run], daemon=True)
    thread.start()
    thread.join(seconds)
    if not outcomes:
        raise TryLater("Reading the library took too long.")
    if isinstance(outcomes[0], BaseException):
        raise outcomes[0]
    return outcomes[0]


def _completed(receipt: Receipt, view: Focus, alike_in: AlikeIn, with_effects: bool) -> Receipt:
    effects = list(dict.fromkeys([*receipt.effects, *(_Effects(view).all() if with_effects else ())]))
    if len(effects) > MOST_EFFECTS + 1:
        effects[MOST_EFFECTS:] = [f"And {len(effects) - MOST_EFFECTS} more. A review shows what is still unsettled."]
    named = set(references_in(" ".join(effects)))
    alike = partial(_in_time, by_meaning) if (by_meaning := alike_in(view.root)) else None
    found = related(view.own, view.concordance, lambda old: old.ref not in named and view.covers(old.subject), alike)
    lines = [_related_line(each, view) for each in found]
    notices = list(receipt.notices)
    if view.unread:
        notices.append(f"This receipt may be out of date: {counted(view.unread, 'file')} of the library went unread.")
    return replace(receipt, effects=effects, related=lines, notices=notices)


def _in_time(alike: Alike, texts: Sequence[str]) -> Sequence[Nearest]:
    """Return what `alike` does, or nothing near any text if it is too slow or cannot read the library."""
    try:
        return _within(MEANING_SECONDS, lambda: alike(texts))
    except MemlibError:
        return [{} for _ in texts]


def _related_line(statement: Statement, view: Focus) -> RelatedLine:
    words = one_line(without_bullet(statement.text))
    if len(words) > LONGEST_LINE:
        words = f"{words[: LONGEST_LINE - 1]}…"
    # That this very note may outdate it is what the list says already.
    later = tuple(
        each for each in later_lines(statement, view.concordance, view.answers) if each.digest != view.note.digest
    )
    text = join_headings([statement.heading, words]) + statement._replace(later=later).remarks()
    return RelatedLine(statement.ref, text, statement.subject, local_day(statement.time, view.zone))


class _Effects:
    """The sentences that say what one note did."""

    def __init__(self, view: Focus) -> None:
        self._view, self._note = view, view.note
        self._facts = [fact for fact in view.news.every if fact.line.digest == view.note.digest]
        self._filed = [each for each in view.state.filed if self._is_ours(each.note)]

    def all(self) -> Iterator[str]:
        """Yield what had no effect, then what is unsettled, and last what went as the writer meant."""
        yield from self._forgotten()
        yield from self._outranked()
        yield from self._unmatched_endings()
        yield from self._unmatched_drops()
        yield from self._refused_claims()
        yield from self._earlier_values()
        yield from self._vague_days()
        yield from self._answers()
        yield from self._ended_lines()
        yield from self._ended_items()

    def _is_ours(self, note: Note | None) -> bool:
        return bool(note and note.digest == self._note.digest)

    def _items(self, *dispositions: str) -> Iterator[str]:
        blocks = (block for block in self._note.addendum.blocks if block.disposition in dispositions)
        return ("\n".join(lines) for block in blocks for lines in items_of(self._note, block))

    # What had no effect

    def _forgotten(self) -> Iterator[str]:
        if self._view.is_screened:
            yield (
                "Part of this note is left out of every read: the user had it forgotten, and the note is dated before "
                "that. Ask them before you file it again."
            )

    def _outranked(self) -> Iterator[str]:
        disputed = {pair.new.line for pair in self._view.news.conflicts}
        for new in self._facts:
            old = self._view.news.blocked.get(new.line)
            if not old or (agree(old, new) and not new.marker):
                continue
            standing = f"{_quoted(old.line.text)} (ref {old.line.ref})"
            if new.line in disputed:
                yield (
                    f"{_quoted(new.line.text)} conflicts with the user's correction {standing}, so both are shown. "
                    f"{_how_to_settle(new.key)}"
                )
            else:
                yield (
                    f"{_quoted(new.line.text)} has no effect: the user's own {standing} outranks an inference. "
                    "If the user said it, file it again as [stated]."
                )

    def _unmatched_endings(self) -> Iterator[str]:
        facts = self._view.news
        effective = {pair.new.line for pair in facts.corrections} | set(facts.blocked)
        for new in self._facts:
            if new.marker == "no longer" and new.line not in effective and not facts.is_coming(new):
                yield f"{_quoted(new.line.text)} matched no value, so nothing ended.{_choices(facts.rivals(new))}"
        for item in self._filed:
            if marker_of(item.text) == "no longer":
                yield f"{_quoted(item.text)} matched no state item of {item.entry.subject}, so nothing ended."

    def _unmatched_drops(self) -> Iterator[str]:
        for note, subject, line in self._view.state.unmatched:
            # An unknown reference was reported when it was looked up.
            if self._is_ours(note) and not reference_in(line):
                yield (
                    f"The drop {excerpt(line)} does not single out a state item of {subject}, so nothing was removed. "
                    "Drop the line by its reference, which a search shows."
                )
        for name, text in self._view.state.notices:
            if name == self._note.name and "may be older" in text:
                yield _sentence(text)

    def _refused_claims(self) -> Iterator[str]:
        return (_sentence(why) for line, why in self._view.claims.refused if line.digest == self._note.digest)

    # What is unsettled

    def _earlier_values(self) -> Iterator[str]:
        """Yield, for each line that has followed other values, which they are and how to say what is meant."""
        pairs = self._view.news.displacements
        followers = {pair.new.line.ref for pair in pairs if pair.new.line.digest == self._note.digest}
        followers |= {item.ref for item in self._filed if item.followed}
        for new in (each for each in self._view.own if each.ref in followers and each.earlier):
            values = [f"{excerpt(each.value)} (ref {each.ref})" for each in new.earlier[:SHOWN_EARLIER]]
            if len(new.earlier) > SHOWN_EARLIER:
                values.append(f"{len(new.earlier) - SHOWN_EARLIER} more")
            key = written_label(new.text) or ""
            yield f"{_quoted(new.text)} stands beside the earlier {' and '.join(values)}. {_how_to_settle(key)}"

    def _vague_days(self) -> Iterator[str]:
        day = local_day(self._note.time, self._view.zone) or self._view.now.date()
        items = (item for item in self._items("long", "short") if not answer_in(item))
        for item in items:
            if words := vague_day(item.partition("\n")[0], day):
                yield f"{_quoted(item)} says “{words}” and has no date. Write days in full: today is {day}."
                return

    # What went as the writer meant

    def _answers(self) -> Iterator[str]:
        for answer in filter(None, map(answer_in, self._items("long"))):
            if answer.ruling == "pinned":
                yield f"Pinned {excerpt(answer.quote)}."
            elif answer.ruling == "no longer holds":
                yield f"Ended {excerpt(answer.quote)}."

    def _ended_lines(self) -> Iterator[str]:
        answered = {answer.ref for answer in map(answer_in, self._items("long")) if answer}
        pairs = [(old.line, new.line) for old, new in self._view.news.corrections]
        pairs += (pair for pair in self._view.claims.upheld if pair[0].ref not in answered)
        by_successor = defaultdict(list)
        for old, new in pairs:
            if new.digest == self._note.digest:
                by_successor[new].append(_quoted(old.text))
        for new, olds in by_successor.items():
            verb = "Ended" if marker_of(new.text) == "no longer" else "Replaced"
            advice = f" {_ALL_VALUES}" if len(olds) > 1 and marker_of(new.text) == "now" else ""
            yield f"{verb} {' and '.join(olds)}.{advice}"

    def _ended_items(self) -> Iterator[str]:
        ours = {(item.entry.subject, item.text) for item in self._filed}
        for leaving in self._view.state.departures:
            subject, text, reason = leaving.departure[:3]
            if self._is_ours(leaving.note):
                verb = "Replaced" if reason.startswith("replaced") else "Removed"
                yield f"{verb} {_quoted(text)} in the state of {subject or GENERAL}."
            elif (subject, text) in ours and not leaving.has_ended:
                yield f"{_quoted(text)} is not kept in state: {reason}."


def _quoted(item: str) -> str:
    return excerpt(headline_words(item))


def _sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."


def _how_to_settle(key: str) -> str:
    return f"File the same line again with `{key} (now):` if it replaces that, or `{key} (also):` if both hold."


def _choices(values: Sequence[Fact]) -> str:
    """Word the values that a `(no longer)` line may have meant."""
    listed = ", ".join(f"{excerpt(each.value)} (ref {each.line.ref})" for each in values[-5:])
    return f" The key has {listed}: drop the one that is meant by its reference." if values else ""
