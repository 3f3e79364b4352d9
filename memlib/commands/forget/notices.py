"""What the user should know before agreeing to a forget: what holds again, what stays, and what cannot be searched."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from operator import attrgetter

from memlib.commands.forget.sieve import Sieve
from memlib.commands.forget.sweep import Sweep
from memlib.commands.forget.target import ForgetTarget
from memlib.english.everyday import is_everyday
from memlib.english.forms import ENDING, other_forms, spellings
from memlib.english.terms import indexed, sought
from memlib.english.words import IRREGULAR_FORMS
from memlib.format.addendum import GENERAL
from memlib.format.amounts import counted, listed
from memlib.format.answers import answer_in
from memlib.format.encoding import read_text
from memlib.format.keys import stem_as_written
from memlib.format.markdown import excerpt
from memlib.format.names import INDEX_FILE
from memlib.local.invocation import runnable
from memlib.view.catalogue import Sort
from memlib.view.claims import Claims
from memlib.view.concordance import Handle
from memlib.view.facts import Facts
from memlib.view.occurrences import spelling
from memlib.view.statements import Statement, record_statements
from memlib.view.tombstones import stretches, without
from memlib.view.view import View

_UNSEARCHABLE = (".gdoc", ".gsheet", ".paper", ".pdf", ".docx", ".odt", ".zip", ".gz", ".png", ".jpg", ".jpeg")


def notices_for(target: ForgetTarget, view: View, sweep: Sweep) -> Iterator[str]:
    """Yield the notices for a planned sweep."""
    yield from _side_effects(view, sweep)
    yield from _names_left(target, view)
    yield from _left(target, view, sweep)
    if closed := [path for path, entry in sweep.files.entries if entry.name.lower().endswith(_UNSEARCHABLE)]:
        yield f"memlib cannot see what these files show: {listed(closed)}. Look into them yourself."


def _side_effects(view: View, sweep: Sweep) -> Iterator[str]:
    """Yield a notice for each line of the record that stays, but holds again or loses its pin because another goes."""
    edits = {edit.old: edit.new for each in sweep.rewrites for edit in each.edits}
    if not edits:
        return
    routing, today = view.core.routing, view.now.date()
    before, was = _facts_around_the_edits(view, sweep), {}
    for line in before.lines:
        left = (edits.get(part, part) for part in line.text.split("\n"))
        if text := "\n".join(part for part in left if part is not None):
            was[line._replace(text=text)] = line
    lines = list(was)
    claims = Claims(lines, routing, [line for line in lines if line.waiting])
    facts = Facts(lines, routing, claims.superseded, today)

    current = {fact.line: fact for fact in facts.current}
    for line, old in was.items():
        if line in current and (before.earlier.get(old) or not before.holds(old)):
            fact = current[line]
            yield f"{fact.key} goes back to its earlier value, “{fact.value}”. Forget the key to remove that too."
        elif facts.holds(line) and not before.holds(old):
            yield f"{excerpt(line.text)} holds again, since the line that ended it goes."
    pinned = {each.ref for each in record_statements(before.lines, before) if each.pinned}
    for each in record_statements(lines, facts):
        if each.ref in pinned and not each.pinned:
            yield f"{excerpt(each.text)} loses the pin of a line that goes. {runnable('pin', each.ref)} sets it again."


def _facts_around_the_edits(view: View, sweep: Sweep) -> Facts:
    """Return the verdicts on the lines that a sweep edits and those that they bear on, together with every answer."""
    catalogue, numbers = view.core.catalogue, {file.entry.id: number for number, file in view.core.files.items()}
    edited = [
        line
        for each in sweep.rewrites
        for edit in (each.edits if each.file.content.entry.id in numbers else ())
        if (line := catalogue.line_at(numbers[each.file.content.entry.id], edit.line + 1))
    ]
    answered = [answer.ref for line in edited if (answer := answer_in(line.text))]
    near = view.facts_around(refs=[*(line.ref for line in edited), *answered]).lines
    lines = sorted(dict.fromkeys([*near, *catalogue.lines(catalogue.of_sort(Sort.ANSWER))]), key=attrgetter("place"))
    return Facts(lines, view.core.routing, view.claims.superseded, view.now.date())


def _names_left(target: ForgetTarget, view: View) -> Iterator[str]:
    """Yield a notice for each subject that loses its last current line, but not its name."""

    def goes(statement: Statement) -> bool:
        if statement.subject in (None, GENERAL) or statement.standing:
            return False
        return not any(without(each.text, [target.tombstone], each.subject) for each in statement.with_values())

    concordance, name_of = view.concordance, cache(view.core.routing.name)
    handles: dict[str, list[Handle]] = defaultdict(list)
    for statement in view.notable:
        handles[name_of(statement.subject or GENERAL)].append(statement)
    for (subject, _), places in concordance.shelves.items():
        handles[name_of(subject or GENERAL)] += places
    for name, own in handles.items():
        if own and all(map(goes, map(concordance.at, own))) and without(name, [target.tombstone]) == name:
            yield (
                f"“{name}” is left with no current line, but its name stays in headings. "
                f"{runnable('forget --text', name)} removes the name too."
            )


def _left(target: ForgetTarget, view: View, sweep: Sweep) -> Iterator[str]:
    """Yield a notice for what stays of a value: an everyday word, a telling part, or a longer word that holds it."""
    files = {file.entry.id: file.data for file in view.core.files.values() if file.number != INDEX_FILE}
    files |= {note.id: note.text.encode(errors="replace") for note in view.notes}
    files |= {each.file.content.entry.id: each.data for each in sweep.rewrites if each.file.content.entry.id in files}
    parts = (stretch for data in files.values() for stretch, _ in stretches(read_text(data)))
    stays = [re.sub("<!--.*", "", part).casefold() for part in parts]
    wanted: dict[str, str] = {}
    for value in target.values:
        if not is_everyday(spelling(value)):
            words = (word for word in re.findall(r"[^\W_]{4,}", value) if not is_everyday(spelling(word)))
            wanted |= {word: re.escape(word.casefold()) for word in words}
        elif target.tombstone.key:
            wanted[value] = rf"{(literal := re.escape(value.casefold()))}(?<![\w:./-]{literal})(?![\w-]|[:./]\d)"
    for word, source in wanted.items():
        if count := sum(len(re.findall(f"{source}.*", part)) for part in stays):
            yield (
                f"“{word}” stays in {counted(count, 'other line')}. {runnable('search', word)} shows where, and "
                f"{runnable('forget --text WORDS')} removes whole words from any line."
            )
    for value in () if target.tombstone.key else target.values:
        if alike := _with_its_words(value, stays):
            yield (
                f"Search still finds those words, in another form or order, in {counted(len(alike), 'line')}, such as "
                f"{excerpt(alike[0])}. To remove one, give its own words to {runnable('forget --text WORDS')}."
            )


def _with_its_words(value: str, texts: Sequence[str]) -> list[str]:
    """Return the lines that have each telling word of a value, in any form, or inside a longer word."""
    words = sought(value)
    if not words:
        return []
    longest = max(words, key=len)
    root = longest[: max(len(longest) - ENDING, ENDING)]
    irregular = (form for form, word in IRREGULAR_FORMS.items() if stem_as_written(longest) in word)
    sieve = Sieve.of([root, stem_as_written(longest), *spellings(longest), *irregular])
    every_line = (line for text in texts for line in text.split("\n") if line)
    # Search spells out the signs in `C++` and `C#`.
    lines = (line for line in every_line if "++" in line or "#" in line.lstrip("#") or sieve.passes(line))
    indexed_lines = ((line, f" {' '.join(indexed(line))} ") for line in lines)
    return [line for line, terms in indexed_lines if all(_has(terms, word) for word in words)]


def _has(terms: str, word: str) -> bool:
    """Whether a line's terms, each between spaces, have a word in any way in which search finds it."""
    start = stem_as_written(word)
    if start in terms and (len(start) > 3 or start in map(stem_as_written, terms.split())):
        return True
    return any(f" {each} " in terms for each in (*spellings(word), *other_forms(word, terms)))
