"""Facts: tagged record lines with a short, specific key. Which value is current is derived, never stored."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import NamedTuple

from memlib.format.items import Origin, is_specific, name_key, split_label, split_tag
from memlib.format.markdown import one_line, unescape
from memlib.format.note import Note
from memlib.format.patterns import pattern
from memlib.format.record import CORRECTIONS_LOG, STANDING, RecordItem, section_name
from memlib.format.times import LONG_AGO
from memlib.rules.routing import Routing, file_subject, subject_key
from memlib.rules.state import items_of
from memlib.rules.words import word_set

RANK: dict[Origin, int] = {"inferred": 0, "stated": 1, "corrected": 2}
MAX_KEY_WORDS = 4
_ASIDE = pattern(r" ?(?:\([^()]*\)|\[[^\[\]]*\])")
# Everything has one of these, so such a key says nothing until its subject is known.
_COMMON_KEYS = frozenset(
    ("name", "title", "date", "time", "status", "type", "topic", "subject", "project", "description")
)
_THE_USER = frozenset(("me", "self", "user", "owner", "profile", "personal", "aboutme", "identity"))
# Every person or thing has one of these, so the dog's says nothing of the user's.
_PERSONAL_KEYS = word_set(
    """birthday birthdate dateofbirth dob age phone phonenumber telephone mobile email emailaddress address postcode
    colour color size height weight"""
)
_PERSONAL_SUBJECTS = _THE_USER | word_set("general myself home contact contacts contactdetails personaldetails")
_QUOTATION_MARKS = tuple("\"'“‘„«「")


@dataclass(slots=True, eq=False)
class Line:
    """One item of the record, or of a long block that still waits."""

    text: str
    file: int
    time: datetime
    subject: str | None
    """None for a hand-written line whose subject is unknown."""
    standing: str | None
    """The standing section that it is in, or that it was filed under."""
    source: str = ""
    digest: str = ""
    waiting: bool = False
    superseded: bool = False

    @property
    def owner(self) -> str | None:
        """For a line of a standing section, the name of the sub-heading that it stands under."""
        return self.subject if self.standing and self.subject and not standing_section(self.subject) else None


class Fact(NamedTuple):
    key: str
    value: str
    origin: Origin
    line: Line


class Correction(NamedTuple):
    old: Fact
    new: Fact


def record_lines(records: Mapping[int, tuple[str, Sequence[RecordItem]]]) -> list[Line]:
    """Every item of the record files, given by number with their names. The corrections log holds no facts."""
    lines = []
    for number, (name, items) in records.items():
        known = None if number == 1 else file_subject(name)
        for text, _, section, entry, about in items:
            if entry and entry.subject is not None:
                standing = standing_section(entry.subject)
                lines.append(Line(text, number, entry.time, entry.subject, standing, entry.source, entry.digest or ""))
            elif section != CORRECTIONS_LOG:
                standing = section if number == 1 and section in STANDING else None
                time, source = (entry.time, entry.source) if entry else (LONG_AGO, "")
                lines.append(Line(text, number, time, known or about, standing, source))
    return lines


def waiting_lines(notes: Iterable[Note], routing: Routing) -> list[Line]:
    lines: list[Line] = []
    for note in notes:
        for block in (block for block in note.addendum.blocks if block.disposition == "long"):
            place = (routing.route(block.subject).number, note.time, block.subject, standing_section(block.subject))
            lines += (Line("\n".join(item), *place, note.name, note.digest, True) for item in items_of(note, block))
    return lines


@cache
def standing_section(subject: str) -> str | None:
    name = section_name(subject)
    return name if name in STANDING else None


def fact_in(line: Line) -> Fact | None:
    if "]" not in line.text or ":" not in line.text.replace("：", ":"):
        return None
    first = line.text.partition("\n")[0]
    if first.lstrip().startswith(">"):
        return None
    origin, text = split_tag(first)
    key, value = split_label(text) if origin else (None, "")
    if not (origin and key and value.strip()) or len(key.split()) > MAX_KEY_WORDS or not is_specific(key):
        return None
    # Under People a label is usually a person, and a second line about someone corrects nothing.
    if line.standing == "People" and not line.owner and (key[0].isupper() or name_key(key) in _COMMON_KEYS):
        return None
    # Anywhere, a name before a quotation is someone speaking.
    if value.startswith(_QUOTATION_MARKS) and key[0].isupper():
        return None
    return Fact(key, one_line(value), origin, line)


class Facts:
    """The current facts. Building this marks the lines that lost as `superseded`."""

    def __init__(self, lines: Sequence[Line], routing: Routing) -> None:
        self._routing = routing
        # By key, then by the subject's family. Under None are those that may meet a fact of any subject.
        self._current: dict[str, dict[int | str | None, list[Fact]]] = defaultdict(lambda: defaultdict(list))
        self._anywhere: dict[Line, str] = {}
        """The lines that took the place of a standing one, each with that one's section."""
        self.corrections: list[Correction] = []
        """Where a waiting line overturns the value that is current without it."""
        self.conflicts: list[Correction] = []
        """Where a correction blocks a later `[stated]` value, which the user has to settle."""
        facts = _without_lists([fact for line in lines if (fact := fact_in(line))])
        for fact in sorted(facts, key=lambda fact: (fact.line.waiting, fact.line.time)):
            self._add(fact)
        self.conflicts = [conflict for conflict in self.conflicts if not conflict.old.line.superseded]

    def _add(self, new: Fact) -> None:
        current = self._current[_key(new)]
        own = self._family(new)
        families = current if own is None else (None, own)
        rivals = [fact for family in families for fact in current[family] if self._same_subject(fact, new)]
        for rival in rivals:
            if (RANK[rival.origin], rival.line.time) > (RANK[new.origin], new.line.time):
                new.line.superseded = True
                if new.origin == "stated" and new.line.time > rival.line.time and not _agree(rival, new):
                    self.conflicts.append(Correction(rival, new))
                return
        for rival in rivals:
            current[self._family(rival)].remove(rival)
            rival.line.superseded = True
            if (section := self._section(rival.line)) and not rival.line.owner:
                self._anywhere[new.line] = section
            if new.line.waiting and not _agree(rival, new):
                self.corrections.append(Correction(rival, new))
        current[self._family(new)].append(new)

    def _family(self, fact: Fact) -> int | str | None:
        line = fact.line
        if line.standing or line.subject is None or line in self._anywhere or subject_key(line.subject) in _THE_USER:
            return None
        return self._routing.family(line.subject)

    def _section(self, line: Line) -> str | None:
        return line.standing or self._anywhere.get(line)

    def _same_subject(self, old: Fact, new: Fact) -> bool:
        one, other = old.line, new.line
        if one.subject and other.subject and self._routing.same_subject(one.subject, other.subject):
            return True
        if one.owner or other.owner:
            # What stands under `Identity` is the user's, whatever its sub-heading.
            return not (one.owner and other.owner) and _are_the_users(one, other)
        if _key(new) in _COMMON_KEYS:
            return _are_the_users(one, other)
        sections = self._section(one), self._section(other)
        if _key(new) in _PERSONAL_KEYS and ("Identity" in sections or "People" in sections):
            if all(sections):
                return sections[0] == sections[1]
            subject = other.subject if sections[0] else one.subject
            is_meant = sections[0] is not None and new.origin == "corrected"
            return is_meant or subject is None or subject_key(subject) in _PERSONAL_SUBJECTS
        return one in self._anywhere or any(line.standing or line.subject is None for line in (one, other))


def _are_the_users(*lines: Line) -> bool:
    return all(subject_key(line.standing or line.subject or "") in _THE_USER for line in lines)


def _key(fact: Fact) -> str:
    return name_key(fact.key)


def _agree(one: Fact, other: Fact) -> bool:
    """Whether two values are the same, but for an aside in brackets that only one of them has."""
    first, second = _bare(one.value), _bare(other.value)
    return first in (second, _bare(_ASIDE.sub("", second))) or second == _bare(_ASIDE.sub("", first))


def _bare(value: str) -> str:
    return unescape(value).casefold().strip(" .\"'“”*")


def _without_lists(facts: Sequence[Fact]) -> list[Fact]:
    """Leave out a key that one entry uses twice, or that hand-written text uses for many things: it heads a list."""

    def place(fact: Fact) -> tuple[object, ...]:
        line = fact.line
        return _key(fact), line.file, line.digest or line.source, line.time, line.subject, line.standing

    in_one_place = Counter(place(fact) for fact in facts)
    by_hand = Counter(_key(fact) for fact in facts if fact.line.subject is None)
    return [
        fact
        for fact in facts
        if in_one_place[place(fact)] == 1 and (fact.line.subject is not None or by_hand[_key(fact)] <= 3)
    ]
