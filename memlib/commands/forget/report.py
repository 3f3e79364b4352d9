"""What forgetting will remove, or has removed."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from memlib.backends.store import Remnant
from memlib.commands.forget.sweep import Sweep
from memlib.commands.forget.target import ForgetTarget
from memlib.english.everyday import is_everyday
from memlib.english.terms import indexed, sought
from memlib.format.amounts import counted, listed
from memlib.format.encoding import read_text
from memlib.format.items import without_bullet
from memlib.format.keys import stem
from memlib.format.markdown import excerpt
from memlib.format.names import ARCHIVE, EPISODES, INDEX_FILE
from memlib.format.state import split_time
from memlib.view.claims import Claims
from memlib.view.facts import Facts
from memlib.view.occurrences import spelling
from memlib.view.statements import record_statements
from memlib.view.view import View


class Place(NamedTuple):
    """One line that holds the text."""

    file: str
    """The file's path in the library."""
    text: str
    """The line as it stood."""
    left: str = ""
    """What stays of the line. Empty where it goes whole."""


@dataclass(frozen=True)
class Forgotten:
    """The preview or the result of a forget."""

    values: Sequence[str]
    """The texts that are looked for: the one given, or every value that the key has had."""
    places: Sequence[Place]
    done: bool = False
    """Whether it was carried out. For a preview, nothing was written."""
    unreached: Sequence[Remnant] = ()
    """The copies that memlib cannot remove, each with its remedy."""
    notices: Sequence[str] = ()
    pass_id: str | None = None

    def lines(self) -> Iterator[str]:
        """Word the preview: each line under the first file that has it, with what stays of it."""
        seen: set[str] = set()
        for file, group in groupby(self.places, lambda place: place.file):
            places = [*group]
            new = {_shown(place.text): _shown(place.left) for place in places if _shown(place.text) not in seen}
            seen.update(new)
            copies = len(places) - len(new)
            yield f"{file} ({counted(copies, 'line')} as above)" if copies else file
            for text, left in new.items():
                yield from (f"  was: {text}", f"  now: {left}") if left else (f"  goes: {text}",)
        yield f"To forget: {self._extent}." if self.places else "No line holds it. Only a tombstone will be written."

    def report(self) -> Iterator[str]:
        """Word the result: how much was forgotten, and what was not reached."""
        yield f"Forgotten: {self._extent} (pass {self.pass_id})."
        yield from (f"Not reached: {each.what} {each.remedy}" for each in self.unreached)

    @property
    def _extent(self) -> str:
        return f"{counted(len(self.places), 'line')} in {counted(len({place.file for place in self.places}), 'file')}"


def _shown(line: str) -> str:
    return without_bullet(split_time(line)[0]).strip()


OWN_FOLDERS = (ARCHIVE, EPISODES)
"""The folders that memlib names, which the user is never told to rename."""
ELSEWHERE = (
    "Your assistants' own transcripts, files that you imported or carried text to, your other libraries and any backup "
    "still hold what they held. Delete it there.",
    "Another machine clears its cache and search index when it next uses the library.",
)
"""What every forget says of the copies that are beyond this library and this machine."""
_UNSEARCHABLE = (".gdoc", ".gsheet", ".paper", ".pdf", ".docx", ".odt", ".zip", ".gz", ".png", ".jpg", ".jpeg")


def notices_for(target: ForgetTarget, view: View, sweep: Sweep) -> Iterator[str]:
    """Yield what the user should know before agreeing: what comes back, what stays, what cannot be searched."""
    yield from _side_effects(view, sweep)
    yield from _left(target, view, sweep)
    if closed := [path for path, entry in sweep.files.entries if entry.name.lower().endswith(_UNSEARCHABLE)]:
        yield f"memlib cannot see what these files show: {listed(closed)}. Look into them yourself."


def _side_effects(view: View, sweep: Sweep) -> Iterator[str]:
    """Yield a notice for each line of the record that stays, but holds again or loses its pin because another goes."""
    edits = {edit.old: edit.new for each in sweep.rewrites for edit in each.edits}
    was = {}
    for line in view.lines:
        left = (edits.get(part, part) for part in line.text.split("\n"))
        if text := "\n".join(part for part in left if part is not None):
            was[line._replace(text=text)] = line
    lines, routing = list(was), view.core.routing
    claims = Claims(lines, routing, [line for line in lines if line.waiting])
    facts = Facts(lines, routing, claims.superseded, view.now.date())

    current = {fact.line: fact for fact in facts.current}
    for line, old in was.items():
        if line in current and (view.facts.earlier.get(old) or not view.facts.holds(old)):
            fact = current[line]
            yield f"{fact.key} goes back to its earlier value, “{fact.value}”. Forget the key to remove that too."
        elif facts.holds(line) and not view.facts.holds(old):
            yield f"{excerpt(line.text)} holds again, since the line that ended it goes."
    pinned = {each.ref for each in record_statements(view.lines, view.facts) if each.pinned}
    for each in record_statements(lines, facts):
        if each.ref in pinned and not each.pinned:
            yield f"{excerpt(each.text)} loses the pin of a line that goes. `memlib pin {each.ref}` sets it again."


def _left(target: ForgetTarget, view: View, sweep: Sweep) -> Iterator[str]:
    """Yield a notice for what stays of a value: an everyday word, a telling part, or a longer word that holds it."""
    texts = {file.entry.id: file.document.text for file in view.core.files.values() if file.number != INDEX_FILE}
    texts |= {note.id: note.text for note in view.notes}
    for each in (each for each in sweep.rewrites if each.file.content.entry.id in texts):
        texts[each.file.content.entry.id] = read_text(each.data)
    lines = [line.partition("<!--")[0].casefold() for text in texts.values() for line in text.splitlines()]
    wanted: dict[str, str] = {}
    for value in target.values:
        if not is_everyday(spelling(value)):
            words = (word for word in re.findall(r"[^\W_]{4,}", value) if not is_everyday(spelling(word)))
            wanted |= {word: re.escape(word.casefold()) for word in words}
        elif target.tombstone.key:
            wanted[value] = rf"(?<![\w:./-]){re.escape(value.casefold())}(?![\w-]|[:./]\d)"
    for word, source in wanted.items():
        if count := sum(bool(re.search(source, line)) for line in lines):
            yield (
                f"“{word}” stays in {counted(count, 'other line')}. `memlib search` shows where, and "
                "`memlib forget --text` removes whole words from any line."
            )
    for value in () if target.tombstone.key else target.values:
        if alike := _with_its_words(value, lines):
            yield (
                f"Search still finds those words, in another form or order, in {counted(len(alike), 'line')}, such as "
                f"{excerpt(alike[0])}. To remove one, give `memlib forget --text` its own words."
            )


def _with_its_words(value: str, lines: Sequence[str]) -> list[str]:
    """Return the lines that have each telling word of a value, in any form, or inside a longer word."""
    stems = [stem(word).removesuffix("i") for word in sought(value)]
    texts = ((line, " ".join(indexed(line))) for line in lines if stems)
    return [line for line, text in texts if all(_has(text, each) for each in stems)]


def _has(text: str, start: str) -> bool:
    return start in text and (len(start) > 3 or any(stem(word).removesuffix("i") == start for word in text.split()))
