"""Reading a library's tombstones, and taking what they cover out of a text, a note or an episode.

An item goes whole if it has the key, or says nothing but the value. Any other line loses only the value. A
reference is a digest of its line's words, so wherever it is cited it changes with them, or goes.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import accumulate
from typing import NamedTuple

from memlib.backends.store import Content, Entry, Store, read_all
from memlib.format.addendum import Note, clean_subject, no_later_than
from memlib.format.answers import answer_in
from memlib.format.document import LINE
from memlib.format.encoding import NotText, decode, read_text, readable
from memlib.format.episode import read_episode
from memlib.format.items import (
    Origin,
    is_earlier,
    marker_of,
    split_label,
    split_tag,
    without_always,
    without_bullet,
    without_claim,
)
from memlib.format.keys import name_key, stem, subject_key
from memlib.format.patterns import pattern
from memlib.format.record import CORRECTIONS_LOG, END_OF_A_PART, NOTES, OPENING, read_subject
from memlib.format.references import REFERENCE
from memlib.format.state import UNMATCHED_DROP, carried_from, split_time
from memlib.format.tombstone import OPENING as TOMBSTONE
from memlib.format.tombstone import Tombstone, read_tombstones
from memlib.lazy import cached_property
from memlib.view.notes import note_in
from memlib.view.occurrences import GAP, occurrences, spelling

MAX_TOMBSTONES_BYTES = 50 * 1024 * 1024

_MARGIN = pattern(r"(?:> ?)*([ \t]*)((?:\\?[-*+•]|\d{1,3}[.)])[ \t])?")
_HEADING = pattern(r"(?:\\?#){1,2} (?:.*(?:>|→).*?\|)?(.*)")
_ABOUT_ITS_ITEM = pattern(r"\W*(?:(?:said|source|supersedes)\W*:|<!-- as of )", re.IGNORECASE)
_QUOTATION = pattern(r"“((?:[^“”]|“[^“”]*”)*+(?:“[^“”]*…)?)”|“([^”]*…)”")
_NOTE_ON_A_KEY = pattern(
    r"> \*\*(?:Corrected|Later value) [\d-]+:\*\* (.*?) below (?:has a (?:newer|later) value, in|no longer has the) "
)
CITATION = pattern(rf" ?\(ref ({REFERENCE})\)")
_END_OF_A_STRETCH = pattern(rf"{END_OF_A_PART}\r?\n")
_REST_OF_A_NAME = pattern(r"[\w-]*\.md\b")
_TIME = pattern(r" ?(?:<!-- (?:lapsed|ended) in [^<>]* --> )?<!-- as of \S+ -->")

Spared = Callable[[int, str], bool]
"""A function that says, of a line's number and text, whether it stays whatever it says."""


class Labelled(NamedTuple):
    """A line of the form `key: value`, with its number and the subject that it stands under."""

    line: int
    key: str
    value: str
    is_tagged: bool
    subject: str | None


class LineEdit(NamedTuple):
    """A change to one line."""

    line: int
    """The line's number, counted from 0."""
    old: str
    new: str | None
    """Its new text, or None where the line goes."""


class Redacted(NamedTuple):
    """A text without what was forgotten, and the edits that made it so."""

    text: str
    edits: Sequence[LineEdit]


# Reading files


def tombstones_in(store: Store, entries: Sequence[Entry]) -> list[Tombstone]:
    """Read the tombstones in these files: oldest first, and each once, however many copies a sync client has made.

    One whose clock was ahead counts from the time of its file.
    """
    found: dict[Tombstone, datetime] = {}
    for entry, content in read_all(store, entries, MAX_TOMBSTONES_BYTES, partial=True):
        with suppress(NotText):
            for each in read_tombstones(read_text(content.data)) if isinstance(content, Content) else ():
                found[each] = min(found.get(each, each.time), no_later_than(each.time, entry.modified))
    return sorted(each._replace(time=time) for each, time in found.items())


def redact_note(text: str, tombstone: Tombstone) -> Redacted:
    """Redact an addendum. One that would be left empty, and so be held, keeps a heading."""
    redacted = redact(text, tombstone)
    is_emptied = redacted.edits and not redacted.text.strip()
    return redacted._replace(text=f"# Addendum — {GAP}\n") if is_emptied else redacted


def due_for_note(note: Note, modified: datetime, tombstones: Sequence[Tombstone]) -> list[Tombstone]:
    """Return the tombstones that apply to a note, as they do.

    Where it gives only its minute, the time at which its file was `modified` places it within that.
    """
    said = note.time if note.guessed and not note.addendum.time else note.written
    if not (note.guessed or note.addendum.time):
        said = min(max(said, modified), said + timedelta(minutes=1))
    return [due for each in tombstones if (due := each.for_text_of(said, note.read_at, note.addendum.after))]


def time_of_episode(content: Content) -> datetime:
    """Return the time of an episode. Raises `NotText`."""
    return read_episode(read_text(content.data), content.entry.name, content.entry.modified)[0].time


def screened_note(content: Content, tombstones: Sequence[Tombstone], now: datetime) -> Content:
    """Return a note as a pass will leave it: without what was forgotten after it was said."""
    with suppress(NotText):
        return _screened(content, due_for_note(note_in(content, now), content.entry.modified, tombstones))
    return content


def screened_episode(content: Content, tombstones: Sequence[Tombstone]) -> Content:
    """Return an episode without what was forgotten after its time."""
    with suppress(NotText):
        said = time_of_episode(content)
        return _screened(content, [each for each in tombstones if each.covers(said)])
    return content


def _screened(content: Content, tombstones: Sequence[Tombstone]) -> Content:
    text, encoding = decode(content.data)
    for tombstone in tombstones:
        text = redact_note(text, tombstone).text
    return content._replace(data=encoding.encode(text))


# Redacting a text


def redact(text: str, tombstone: Tombstone, subject: str | None = None, spared: Spared | None = None) -> Redacted:
    """Take what a tombstone covers out of a text. `subject` is that of the text's first lines.

    Every other character stays as it is, line ends included.
    """
    raw = LINE.findall(text)
    redaction = _Redaction([readable(line.rstrip("\r\n")) for line in raw], tombstone, subject)
    edits = []
    for at, new in sorted(redaction.revised(raw).items()):
        old = redaction.lines[at]
        if new != raw[at].rstrip("\r\n") and not (spared and spared(at, old)):
            edits.append(LineEdit(at, old, new and readable(new)))
            raw[at] = "" if new is None else new + raw[at][len(old) :]
    return Redacted("".join(raw), edits)


def stretches(text: str) -> Iterator[tuple[str, str | None]]:
    """Cut a record into stretches that can be redacted alone. Yields each with the subject under which it starts."""
    start, subject = 0, None
    for end in (*(found.end() for found in _END_OF_A_STRETCH.finditer(text)), len(text)):
        yield (stretch := text[start:end]), subject
        start, subject = end, [subject, *_subjects_above(readable(stretch).split("\n"), subject)][-1]


def without(text: str, tombstones: Sequence[Tombstone], subject: str | None = None) -> str:
    """Redact a part of a file by each tombstone. It gains no line end by losing its last line."""
    for tombstone in tombstones if text else ():
        text = redact(f"{text}\n", tombstone, subject).text.removesuffix("\n")
    return text


def labelled(lines: Sequence[str], subject: str | None = None) -> Iterator[Labelled]:
    """Yield the bullets and tagged lines that have the form `key: value`."""
    for at, (line, about) in enumerate(zip(lines, _subjects(lines, subject), strict=True)):
        if ":" in line or "：" in line:
            origin, key, value = _parts(line)
            if key and (origin or _margin(line)[1]) and not _ABOUT_ITS_ITEM.match(line):
                yield Labelled(at, key, without_claim(value).strip(), bool(origin), about)


def _parts(line: str) -> tuple[Origin | None, str | None, str]:
    """Split a line into its tag, key and value. Those of a report are the ones of the drop line that it keeps."""
    text = split_time(line)[0].replace(UNMATCHED_DROP, "- ", 1)
    origin, text = split_tag(text)
    return origin, *split_label(text)


def _subjects(lines: Sequence[str], subject: str | None) -> list[str | None]:
    """Return each line's subject. A carried-up item names its own, and a note has that of the entry below it."""
    subjects = list(_subjects_above(lines, subject))
    for at, line in enumerate(lines):
        if " --> <!-- as of " in line and (origin := carried_from(line)):
            first = next((n for n in range(at, -1, -1) if not lines[n].startswith((" ", "\t", "<!--"))), at)
            subjects[first : at + 1] = [origin.subject] * (at + 1 - first)
        elif line.startswith(NOTES) and subjects[at] is not None:
            below = (lines[n] for n in range(at, len(lines)) if lines[n].strip())
            first_below = next((each for each in below if not each.startswith((*NOTES, "#### "))), "")
            if opening := OPENING.match(first_below):
                subjects[at] = read_subject(opening[3])
    return subjects


def _subjects_above(lines: Sequence[str], subject: str | None) -> Iterator[str | None]:
    """Yield for each line the subject that it stands under, beginning with `subject`."""
    outer = subject
    for line in lines:
        if line.startswith("<!-- "):
            if opening := OPENING.match(line):
                outer, subject = subject, read_subject(opening[3])
            elif line.startswith("<!-- /mem "):
                subject = outer
        elif line.startswith(("#", "\\#")) and (heading := _HEADING.match(line)):
            subject = clean_subject(heading[1])
        yield subject


def _margin(line: str) -> tuple[int, bool]:
    """Return the line's indent inside any quotation, and whether it has a bullet."""
    found = _MARGIN.match(line)
    return (len(found[1].expandtabs(4)), bool(found[2])) if found else (0, False)


class _Redaction:
    """The work of applying one tombstone to the lines of one text."""

    def __init__(self, lines: Sequence[str], tombstone: Tombstone, subject: str | None) -> None:
        self.lines, self._tombstone, self._subject = lines, tombstone, subject

    def revised(self, raw: Sequence[str]) -> dict[int, str | None]:
        """Return the lines that change, by number: each with its new text, or None where it goes."""
        spans = self._spans()
        with_the_key = set(self._with_the_key())
        whole = with_the_key | self._follow_references(spans)
        revised: dict[int, str | None] = {at: _cut(raw[at].rstrip("\r\n"), cuts) for at, cuts in spans.items()}
        whole.update(at for at in spans if self._is_only_the_value(at, revised))
        for at in sorted(whole):
            own, has_children = self._item(at)
            earlier = self._earlier_values(own[-1] + 1) if has_children else []
            if any(n not in whole for n in earlier) and at not in with_the_key:
                continue  # Its label and its time are also theirs.
            revised.update(dict.fromkeys(own))
            # Without a parent, its children would seem to belong to the item above.
            if has_children and not (earlier and whole.issuperset(earlier)):
                revised[at] = self.lines[at].removesuffix(without_bullet(self.lines[at])) + GAP
        emptied = (at for at, new in revised.items() if new is not None and not any(map(str.isalnum, new)))
        return revised | dict.fromkeys(emptied)

    @cached_property
    def _about(self) -> list[str | None]:
        return _subjects(self.lines, self._subject)

    def _is_in_scope(self, subject: str | None, *, is_clear: bool) -> bool:
        """Whether the tombstone reaches a line of this subject.

        A line that is not clearly about the fact counts only under a subject that had it.
        """
        if subject in (None, CORRECTIONS_LOG) or (is_clear and self._tombstone.anywhere):
            return True
        return self._tombstone.seal(subject_key(subject or "")) in self._tombstone.subjects

    def _is_the_key(self, key: str | None) -> bool:
        return bool(key and self._tombstone.seal(name_key(key)) == self._tombstone.key)

    def _with_the_key(self) -> Iterator[int]:
        """Yield the numbers of the lines that have the key, and of the notes about it above an entry."""
        if not self._tombstone.key:
            return
        for each in labelled(self.lines, self._subject):
            if self._is_the_key(each.key) and self._is_in_scope(each.subject, is_clear=each.is_tagged):
                yield each.line
        for at, line in enumerate(self.lines):
            if line[:1] == ">" and (note := _NOTE_ON_A_KEY.match(line)) and self._is_the_key(note[1]):
                subject = self._about[at]
                if self._tombstone.anywhere or (subject and self._is_in_scope(subject, is_clear=True)):
                    yield at

    def _follow_references(self, spans: dict[int, list[tuple[int, int, str]]]) -> set[int]:
        """Add to `spans` the citations that change or go. Returns the answers that go, because their line has."""
        answers, renamed = set(), dict(self._tombstone.references)
        for at, line in enumerate(self.lines):
            answer = answer_in(line)
            if answer and not answer.ref and at in spans:
                answers.add(at)
            for cited in CITATION.finditer(line) if "(ref " in line else ():
                new = renamed.get(self._tombstone.seal(cited[1]))
                quoted = range(0 if answer else line.rfind("supersedes", 0, cited.start()) + 1, cited.start())
                is_cut = any(start in quoted for start, _, _ in spans.get(at, ()))
                if new:
                    spans[at].append((*cited.span(1), new))
                elif new is None and (not is_cut or cited[1] in renamed.values()):
                    continue
                elif answer:
                    answers.add(at)
                else:
                    spans[at].append((*cited.span(), ""))
        return answers

    def _earlier_values(self, first: int) -> list[int]:
        """Return the first line of each earlier value that stands from here on as a child line."""
        found = []
        while first < len(self.lines) and _margin(self.lines[first])[0] and is_earlier(self.lines[first]):
            found.append(first)
            first = self._item(first)[0][-1] + 1
        return found

    def _spans(self) -> dict[int, list[tuple[int, int, str]]]:
        """Return, by line, the start and end of each stretch that goes, with what takes its place."""
        text, spans = "\n".join(self.lines), defaultdict(list)
        starts = list(accumulate((len(line) + 1 for line in self.lines), initial=0))
        at = 0
        for start, end, is_everyday in occurrences(text, self._tombstone):
            while starts[at + 1] <= start:
                at += 1
            in_a_name = _REST_OF_A_NAME.match(text, end)
            if is_everyday and (in_a_name or not self._speaks_of_the_key(at)):
                continue
            spans[at].append((start - starts[at], end - starts[at], GAP.strip("()") if in_a_name else GAP))
            for wrapped in range(at + 1, len(self.lines)):
                if starts[wrapped] >= end:
                    break
                line = self.lines[wrapped]
                spans[wrapped].append((len(line) - len(line.lstrip("> \t")), end - starts[wrapped], ""))
        for at, line in enumerate(self.lines if self._tombstone.key and "“" in text else ()):
            for quoted in _QUOTATION.finditer(line):
                key = split_label(split_tag(quoted[1] or quoted[2] or "")[1])[0]
                if self._is_the_key(key) and self._is_in_scope(self._about[at], is_clear=True):
                    spans[at].append((quoted.start() + 1, quoted.end() - 1, GAP))
        return spans

    def _speaks_of_the_key(self, at: int) -> bool:
        """Whether the line's item has the key's telling word, and is not about another key."""
        first = at
        while first and _margin(self.lines[first])[0] and not _margin(self.lines[first])[1]:
            first -= 1
        origin, text = split_tag(self.lines[first])
        key = split_label(text)[0]
        if (origin and key and not self._is_the_key(key)) or not self._is_in_scope(self._about[at], is_clear=True):
            return False
        words = spelling("\n".join(self.lines[first : max(at, *self._item(first)[0]) + 1]))
        return any(self._tombstone.seal(stem(word)) == self._tombstone.cue for word in words)

    def _item(self, first: int) -> tuple[list[int], bool]:
        """Return an item's own lines, and whether it has bullets below it that say something else."""
        own, depth = [first], _margin(self.lines[first])[0]
        for at in range(first + 1, len(self.lines)):
            indent, is_bullet = _margin(line := self.lines[at])
            if not line.strip("> \t") or (indent <= depth and not _TIME.fullmatch(line.lstrip("> "))):
                break
            if is_bullet and not _ABOUT_ITS_ITEM.match(line):
                return own, True
            own.append(at)
        return own, False

    def _is_only_the_value(self, at: int, revised: dict[int, str | None]) -> bool:
        line = self.lines[at]
        if TOMBSTONE in line or not (_margin(line)[1] or split_tag(line)[0]):
            return False
        if marker_of(line) in ("now", "no longer"):
            return False  # What it has ended would hold again.
        own = [n for n in self._item(at)[0] if n == at or not _ABOUT_ITS_ITEM.match(self.lines[n])]
        first, *rest = (_TIME.sub("", revised.get(n, self.lines[n]) or "") for n in own)
        said = " ".join([without_always(without_claim(_parts(first)[2])), *rest])
        return GAP in said and not any(map(str.isalnum, said.replace(GAP, "")))


def _cut(line: str, spans: Sequence[tuple[int, int, str]]) -> str:
    """Replace these stretches of a line, each by its gap. Stretches that overlap get one gap."""
    parts, done = [], 0
    for start, end, gap in sorted(spans):
        parts += [line[done:start], gap] if start >= done else []
        done = max(done, end)
    return "".join(parts) + line[done:]
