"""Taking what a tombstone covers out of a text.

An item goes whole if it has the key, or says nothing but the value. Any other line loses only the value.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from memlib.format.addendum import clean_subject
from memlib.format.document import LINE
from memlib.format.encoding import readable
from memlib.format.items import split_label, split_tag, without_bullet, without_claim
from memlib.format.keys import name_key, stem, subject_key
from memlib.format.patterns import pattern
from memlib.format.record import CORRECTIONS_LOG, OPENING, read_subject
from memlib.format.state import split_time
from memlib.format.tombstone import OPENING as TOMBSTONE
from memlib.format.tombstone import Tombstone
from memlib.view.occurrences import GAP, occurrences, spelling

_MARGIN = pattern(r"(?:> ?)*([ \t]*)((?:\\?[-*+•]|\d{1,3}[.)])[ \t])?")
_HEADING = pattern(r"(?:\\?#){1,2} (?:.*(?:>|→).*?\|)?(.*)")
_ABOUT_ITS_ITEM = pattern(r"\W*(?:(?:said|source|supersedes)\W*:|<!-- as of )", re.IGNORECASE)
_QUOTATION = pattern(r"“((?:[^“”]|“[^“”]*”)*+(?:“[^“”]*…)?)”|“([^”]*…)”")
_CORRECTED = pattern(r"> \*\*Corrected [\d-]+:\*\* (.*) below has a newer value, in ")
_REST_OF_A_NAME = pattern(r"[\w-]*\.md\b")
_TIME = pattern(r" ?<!-- as of \S+ -->")

Spared = Callable[[int, str], bool]
"""Whether a line stays whatever it says, given its number and its text."""


class Labelled(NamedTuple):
    line: int
    key: str
    value: str
    is_tagged: bool
    subject: str | None


class LineEdit(NamedTuple):
    line: int
    """Counted from 0."""
    old: str
    new: str | None
    """None where the line goes."""


class Redacted(NamedTuple):
    text: str
    edits: Sequence[LineEdit]


def redact(text: str, tombstone: Tombstone, subject: str | None = None, spared: Spared | None = None) -> Redacted:
    """Every other character stays as it is, line ends included. `subject` is that of the text's first lines."""
    raw = LINE.findall(text)
    redaction = _Redaction([readable(line.rstrip("\r\n")) for line in raw], tombstone, subject)
    edits = []
    for at, new in sorted(redaction.revised(raw).items()):
        old = redaction.lines[at]
        if new != raw[at].rstrip("\r\n") and not (spared and spared(at, old)):
            edits.append(LineEdit(at, old, new and readable(new)))
            raw[at] = "" if new is None else new + raw[at][len(old) :]
    return Redacted("".join(raw), edits)


def without(text: str, tombstones: Sequence[Tombstone], subject: str | None = None) -> str:
    """A part of a file, which gains no line end by losing its last line."""
    for tombstone in tombstones if text else ():
        text = redact(f"{text}\n", tombstone, subject).text.removesuffix("\n")
    return text


def labelled(lines: Sequence[str], subject: str | None = None) -> Iterator[Labelled]:
    """The bullets and tagged lines that have the form `key: value`."""
    for at, (line, about) in enumerate(zip(lines, _subjects(lines, subject), strict=True)):
        if ":" in line or "：" in line:
            origin, text = split_tag(split_time(line)[0])
            key, value = split_label(text)
            if key and (origin or _margin(line)[1]) and not _ABOUT_ITS_ITEM.match(line):
                yield Labelled(at, key, without_claim(value).strip(), bool(origin), about)


def _subjects(lines: Sequence[str], subject: str | None) -> Iterator[str | None]:
    outer = subject
    for line in lines:
        if line.startswith("<!-- "):
            opening = OPENING.match(line)
            outer = subject if opening else outer
            subject = read_subject(opening[3]) if opening else outer if line.startswith("<!-- /mem ") else subject
        elif line.startswith(("#", "\\#")) and (heading := _HEADING.match(line)):
            subject = clean_subject(heading[1])
        yield subject


def _margin(line: str) -> tuple[int, bool]:
    """The line's indent inside any quotation, and whether it has a bullet."""
    found = _MARGIN.match(line)
    return (len(found[1].expandtabs(4)), bool(found[2])) if found else (0, False)


class _Redaction:
    def __init__(self, lines: Sequence[str], tombstone: Tombstone, subject: str | None) -> None:
        self.lines, self._tombstone, self._subject = lines, tombstone, subject

    def revised(self, raw: Sequence[str]) -> dict[int, str | None]:
        """By number, the lines that change."""
        spans = self._spans()
        revised: dict[int, str | None] = {at: _cut(raw[at].rstrip("\r\n"), cuts) for at, cuts in spans.items()}
        whole = set(self._with_the_key())
        whole.update(at for at in spans if self._is_only_the_value(at, revised))
        for at in sorted(whole):
            own, has_children = self._item(at)
            revised.update(dict.fromkeys(own))
            # Without a parent, its children would seem to belong to the item above.
            if has_children:
                revised[at] = self.lines[at].removesuffix(without_bullet(self.lines[at])) + GAP
        emptied = (at for at, new in revised.items() if new is not None and not any(map(str.isalnum, new)))
        return revised | dict.fromkeys(emptied)

    @cached_property
    def _about(self) -> list[str | None]:
        return list(_subjects(self.lines, self._subject))

    def _is_in_scope(self, subject: str | None, *, is_clear: bool) -> bool:
        """A line that is not clearly about the fact counts only under a subject that had it."""
        if subject in (None, CORRECTIONS_LOG) or (is_clear and self._tombstone.anywhere):
            return True
        return self._tombstone.seal(subject_key(subject or "")) in self._tombstone.subjects

    def _is_the_key(self, key: str | None) -> bool:
        return bool(key and self._tombstone.seal(name_key(key)) == self._tombstone.key)

    def _with_the_key(self) -> Iterator[int]:
        if not self._tombstone.key:
            return
        for each in labelled(self.lines, self._subject):
            if self._is_the_key(each.key) and self._is_in_scope(each.subject, is_clear=each.is_tagged):
                yield each.line
        for at, line in enumerate(self.lines if self._tombstone.anywhere else ()):
            if line[:1] == ">" and (note := _CORRECTED.match(line)) and self._is_the_key(note[1]):
                yield at

    def _spans(self) -> dict[int, list[tuple[int, int, str]]]:
        """By line, the start and end of each stretch that goes, with what takes its place."""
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
        """An item's own lines, and whether it has bullets below it that say something else."""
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
        own = [n for n in self._item(at)[0] if n == at or not _ABOUT_ITS_ITEM.match(self.lines[n])]
        first, *rest = (_TIME.sub("", revised.get(n, self.lines[n]) or "") for n in own)
        said = " ".join([without_claim(split_label(split_tag(first)[1])[1]), *rest])
        return GAP in said and not any(map(str.isalnum, said.replace(GAP, "")))


def _cut(line: str, spans: Sequence[tuple[int, int, str]]) -> str:
    parts, done = [], 0
    for start, end, gap in sorted(spans):
        parts += [line[done:start], gap] if start >= done else []
        done = max(done, end)
    return "".join(parts) + line[done:]
