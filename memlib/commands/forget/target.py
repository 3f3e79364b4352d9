"""Working out what to forget: the tombstone that covers a key or a text."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from memlib.commands.forget.manifests import texts_in
from memlib.commands.forget.sieve import Sieve
from memlib.commands.forget.spellings import plain
from memlib.commands.forget.sweep import LibraryFile, manifest_in, sparing_own_lines, text_in
from memlib.english.everyday import VAGUE_WORDS, is_everyday
from memlib.english.labels import topic_words
from memlib.errors import BadInput
from memlib.format.encoding import readable
from memlib.format.items import without_always
from memlib.format.keys import name_key, stem, subject_key
from memlib.format.markdown import one_line, unescape
from memlib.format.names import SHORT_TERM_FILE
from memlib.format.references import reference
from memlib.format.state import carried_from, group_name, own_item, read_earlier
from memlib.format.tombstone import Tombstone
from memlib.view.occurrences import GAP, sealed, spelling
from memlib.view.state import CurrentState, report_of
from memlib.view.tombstones import CITATION, Labelled, labelled, stretches, without
from memlib.view.view import View

"""Words of a key that do not say what its value is about."""


class ForgetTarget(NamedTuple):
    """What is to be forgotten."""

    tombstone: Tombstone
    """The tombstone to write. Its pass is not known yet."""
    name: str
    """What the tombstone's line calls it: the key, or "a text"."""
    values: Sequence[str]
    """The texts to look for."""
    is_repeat: bool
    """Whether it was forgotten before, perhaps by a run that was killed."""
    sieve: Sieve | None
    """What passes over the texts that cannot hold it. There is none where a value is known only by its seal."""


def by_text(text: str, earlier: Sequence[Tombstone], now: datetime) -> ForgetTarget:
    """Return the target for a text, wherever its words stand. Raises `BadInput` if it has none."""
    if not (words := spelling(readable(text))):
        raise BadInput(f"“{text}” has no word to look for, so nothing was forgotten. Give some of the text itself.")
    same = [each for each in earlier if not each.key and sealed(each, words) in each.values]
    base = _renewed(same, now)
    tombstone = base._replace(values=(sealed(base, words),), spelled=("".join(words),))
    return ForgetTarget(tombstone, "a text", [text], bool(same), _sieve(base, "", [words]))


def by_key(key: str, subject: str | None, view: View, files: Iterable[LibraryFile], now: datetime) -> ForgetTarget:
    """Return the target for every value that a key has had in these files. Raises `BadInput` for an unknown key.

    An earlier tombstone of the same key hands on its values, which a killed run may have left in few places or none.
    """
    with_the_key = Sieve.of([key])
    lines = [each for file in files for each in _labelled_in(file, with_the_key) if name_key(each.key) == name_key(key)]
    subjects = _subjects(key, subject, view, lines)
    lines = [e for e in lines if subject_key(e.subject or "") in subjects or (e.is_tagged and not subject)]
    earlier = [each for each in view.root.tombstones if _is_of_key(each, key, subject)]
    if not (lines or earlier):
        advice = view.facts.advice_on(key)
        about = f" about “{subject}”" if subject else ""
        raise BadInput(
            f"No fact{about} has the key “{key}”, so nothing was forgotten. {advice} For any other words, give --text."
        )
    base = _renewed(earlier, now)
    name = lines[0].key if lines else one_line(key)
    values = {tuple(spelling(text)): text for each in reversed(lines) for text in _forms(each.value) if spelling(text)}
    topic = spelling(" ".join(topic_words(name)))
    telling = [word for word in topic if word not in VAGUE_WORDS] or spelling(name) or [""]
    tombstone = base._replace(
        values=tuple(sorted({*base.values, *(sealed(base, words, is_everyday(words)) for words in values)})),
        key=base.seal(name_key(key)),
        cue=base.cue or base.seal(stem(telling[0])),
        subjects=tuple(sorted({*base.subjects, *map(base.seal, subjects)})),
        anywhere=not subject,
        spelled=tuple("".join(words) for words in values if not is_everyday(words)),
    )
    sieve = _sieve(base, key, values, telling[0])
    return ForgetTarget(tombstone, name, [*values.values()], bool(earlier), sieve)


def _sieve(base: Tombstone, key: str, values: Collection[Sequence[str]], cue: str = "") -> Sieve | None:
    """Return the sieve for a key and for values, which are given as their words. `base` is what is built on."""
    if base.references or (key and base.values):
        return None
    # Of a value that has some of memlib's own words inside, only the longest run between those is sure to recur.
    runs = [(max("".join(each).split("\0"), key=len), words) for words in values for each in (words, plain(words))]
    everyday = {run for run, words in runs if key and is_everyday(words)}
    return Sieve.of([key] if key else [], {run for run, _ in runs} - everyday, everyday, cue)


def _is_of_key(tombstone: Tombstone, key: str, subject: str | None) -> bool:
    """Return whether a tombstone is of this key under this subject, or with no subject, of this key anywhere."""
    if tombstone.key != tombstone.seal(name_key(key)):
        return False
    if not subject:
        return tombstone.anywhere
    return not tombstone.anywhere and tombstone.seal(subject_key(subject)) in tombstone.subjects


def _renewed(earlier: Sequence[Tombstone], now: datetime) -> Tombstone:
    """Return the tombstone to build on: the latest earlier one, so that they share their salt, or else a new one."""
    return earlier[-1]._replace(time=now) if earlier else Tombstone(now, "", os.urandom(16).hex())


def _subjects(key: str, subject: str | None, view: View, lines: Sequence[Labelled]) -> set[str]:
    """Return every name of the subjects under which even an untagged line with this label is the fact."""
    names = {each.subject or "" for each in lines}
    if subject:
        own = {subject, *(fact.line.about or "" for fact in view.facts.values_of(key, subject))}
    else:
        own = {each.subject or "" for each in lines if each.is_tagged} or names
    aliases = {name for name in names for other in own if view.core.routing.same_subject(name, other)}
    return set(map(subject_key, own | aliases))


def _forms(value: str) -> Iterator[str]:
    """Yield the value, and what it is called for short: `14 Larch Row` for `14 Larch Row, flat 2 (since May)`."""
    value = without_always(one_line(unescape(value))).strip("\"'“”*. ")
    if GAP in value:
        return
    yield value
    yield (bare := re.sub(r" \([^()]*\)$", "", value))
    first = re.split(r"[,;] | [-–—] ", bare)[0]
    if len(words := spelling(first)) > 1 and not is_everyday(words):
        yield first


def _labelled_in(file: LibraryFile, sieve: Sieve) -> Iterator[Labelled]:
    """Yield the labelled lines of a core file, a note or a manifest. The index's examples are nobody's values."""
    decoded = text_in(file.content.data)
    if file.role == "other" or not decoded or (file.role != "core" and not sieve.passes(decoded[0])):
        return
    if manifest := manifest_in(file):
        # What is kept for undoing has no subject, so its labels cannot be told from another subject's.
        texts = texts_in(manifest._replace(files=(), restores=()))
    else:
        texts = stretches(decoded[0])
    for text, subject in (each for each in texts if sieve.passes(each[0])):
        lines, is_own = readable(text).split("\n"), sparing_own_lines(text)
        yield from (each for each in labelled(lines, subject) if not is_own(each.line, lines[each.line]))


def with_references(target: ForgetTarget, view: View) -> ForgetTarget:
    """Return the target with what becomes of each cited reference whose line has the text.

    An answer or a pin then stays with a line that only loses some words. What an earlier run found is kept, since it
    may have been killed after it had changed the line.
    """
    tombstone = target.tombstone
    texts = [*(file.document.text for file in view.core.files.values()), *(note.text for note in view.notes)]
    cited = {ref for text in texts for ref in CITATION.findall(text)}
    renamed = dict(tombstone.references)
    changed = []
    for subject, heading, text in _referable(view, cited) if cited else ():
        may_change = not target.sieve or target.sieve.passes("\n".join([subject, heading, text]))
        if may_change and (old := reference(subject, heading, text)) in cited:
            left = without(text, [tombstone], subject)
            new = left and reference(without(subject, [tombstone]), without(heading, [tombstone], subject), left)
            if new != old:
                renamed[tombstone.seal(old)] = new
                changed.append(old)
    tombstone = tombstone._replace(references=tuple(sorted(renamed.items())))
    return target._replace(tombstone=tombstone, sieve=target.sieve and target.sieve.adding(changed))


def _referable(view: View, cited: Iterable[str]) -> Iterator[tuple[str, str, str]]:
    """Yield the subject, heading and text that make the reference of each line and item, ended ones included.

    Of the record's lines, those are left out that are not `cited`.
    """
    catalogue = view.core.catalogue
    for line in (*catalogue.lines(catalogue.find("ref", cited)), *view.waiting_lines):
        yield line.about or "", line.heading, (read_earlier(line.text) or line).text
    for state in CurrentState(view.core.state, view.core.routing), view.state:
        for entry in state.entries.values():
            yield from (
                (entry.subject, group_name(entry.slots[at.place].group), _own(text)) for at, text in entry.values()
            )
    yield from ((subject, "", report_of(line)) for _, subject, line in view.state.unmatched)
    yield from ((each.departure.subject, "", _own(each.departure.text)) for each in view.state.departures)
    lines, carried_up = view.core.lines(SHORT_TERM_FILE), view.core.state.carried_up
    for item in carried_up.items if carried_up else ():
        origin = carried_from("\n".join(lines[item.start : item.end]))
        yield origin.subject if origin else "", "", _own(item.text)


def _own(item: str) -> str:
    earlier = read_earlier(item)
    return own_item(earlier.text if earlier else item)
