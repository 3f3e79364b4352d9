"""Which parts of the record are a subject's. A hand-written one names no subject, so there it is a guess."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from memlib.english.words import stems
from memlib.format.keys import spoken_name
from memlib.format.markdown import bare_name
from memlib.format.movables import FIXED, Movable, movables
from memlib.format.record import Record, section_name
from memlib.view.routing import Routing


class Sign(NamedTuple):
    """A reason to think that a part of the record is a subject's, and whether it leaves no doubt."""

    why: str
    is_clear: bool


class SubjectShare(NamedTuple):
    """How much of the long-term file one subject takes up."""

    subject: str
    bytes: int
    entries: int


class SubjectMatcher:
    """Recognises one subject under all its names. Subjects that share a file count as one."""

    def __init__(self, subject: str, routing: Routing) -> None:
        self._routing, self._family = routing, routing.family(subject)
        names = filter(self.has_name, [subject, *routing.subjects, *routing.aliased])
        self._phrases = {phrase for name in names if (phrase := _phrase(spoken_name(name))).strip()}

    def has_name(self, name: str) -> bool:
        """Whether this is one of the subject's names."""
        return self._routing.family(name) == self._family

    def is_named_in(self, text: str) -> bool:
        """Whether a text is, or mentions, one of the subject's names."""
        return self.has_name(text) or any(phrase in _phrase(text) for phrase in self._phrases)

    def sign(self, part: Movable, filed_under: Sequence[str] = ()) -> Sign | None:
        """Return the sign that a part is the subject's, if there is one.

        `filed_under` has the subjects of the addendum that a hand-written entry names, where that is at hand.
        """
        if part.entry and part.entry.subject is not None:
            name = part.entry.subject
            return Sign(f"filed under {name}", self.has_name(name)) if self.is_named_in(name) else None
        if part.is_standing:
            return Sign("in a section that is read every session", False) if self.is_named_in(part.title) else None
        if not part.entry:
            return Sign("a hand-written section", self.has_name(_section_subject(part.title)))
        if any(map(self.has_name, filed_under)):
            return Sign("by hand, from a note filed under it", all(map(self.has_name, filed_under)))
        if self.is_named_in(_own_title(part)):
            return Sign("by hand, and its title names it", not filed_under)
        return Sign("by hand, and its text names it", False) if self.is_named_in(part.text) else None


@lru_cache(maxsize=4096)
def _phrase(text: str) -> str:
    return f" {' '.join(stems(re.sub('[-_/]', ' ', text)))} "


def _own_title(part: Movable) -> str:
    return re.sub(r"^[\d\W]+|\bmem-.*", "", part.title)


def _section_subject(title: str) -> str:
    return bare_name(section_name(title))


def shares(long_term: Record, routing: Routing, others: Iterable[str]) -> list[SubjectShare]:
    """Measure how much of the long-term file clearly belongs to each subject, largest first.

    `others` are further subjects to look for in the titles of hand-written entries.
    """
    filed = [part for part in movables(long_term, lambda _: False) if part.entry and part.entry.subject]
    by_hand = [part for part in movables(long_term, lambda _: True) if not (part.entry and part.entry.subject)]
    sections = [part for part in by_hand if not part.entry and not part.is_standing]
    entries = [part for part in by_hand if part.entry and not part.is_standing]

    by_family: Mapping[int | str, list[Movable]] = defaultdict(list)
    names: dict[int | str, str] = {}
    for part in [*filed, *sections]:
        name = (part.entry and part.entry.subject) or _section_subject(part.title)
        names.setdefault(routing.family(name), name)
        by_family[routing.family(name)].append(part)
    names = {routing.family(name): name for name in others if name} | names
    for family, name in names.items() if entries else ():
        matcher = SubjectMatcher(name, routing)
        by_family[family].extend(part for part in entries if matcher.is_named_in(_own_title(part)))

    found = []
    for family, parts in by_family.items():
        if section_name(names[family]) not in FIXED:
            size = sum(len(part.text.encode(errors="replace")) for part in parts)
            found.append(SubjectShare(routing.name(names[family]), size, len(parts)))
    return sorted(found, key=lambda share: -share.bytes)
