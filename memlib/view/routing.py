"""Which file a subject's record is in, and which names mean one subject. The index's table decides."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from memlib.format.index import Alias, RoutingRow
from memlib.format.keys import FILLER, subject_key
from memlib.format.names import FIRST_SUBJECT_FILE, LONG_TERM, LONG_TERM_FILE
from memlib.format.patterns import pattern
from memlib.format.projects import is_called

MAX_READ = 2000
_LEAD_IN = pattern(
    r"(?:on[- ]demand\b\W*)?(?:(?:read |open |only )*(?:when|whenever|if|for|before|any\w*)\b.*?"
    r"\b(?:touch\w*|about|on|involv\w+|concern\w*|discuss\w*|mention\w*|related to|with)\b:?"
    r"|(?:questions?|notes?|things|matters|topics|requests?|details|everything) (?:about|on|regarding|concerning)\b"
    r"|(?:for|about|anything|everything)\b)?\s*",
    re.IGNORECASE,
)
_OCCASION = pattern(r"(?:before|after|when|whenever|if|every|each|always|never|at|only|on demand)\b", re.IGNORECASE)
_COMES_UP = pattern(r"(?:when|whenever|if) (.*) (?:comes? up|(?:is|are) (?:mentioned|discussed|involved))", re.I)
_LIST = pattern(r"(?:[,;/·]|:\s)(?![^(]*\))|\s(?:or|and|&)\s(?![^(]*\))", re.IGNORECASE)
_ALIASES = pattern(r"[(),;/]|\s(?:or|aka|a\.k\.a\.)\s", re.IGNORECASE)

THE_USER = "the user"
"""The owner of the user's own subjects. No subject's key has a space, so none can be mistaken for it."""
_USERS_NAMES = frozenset(
    map(
        subject_key,
        (
            "Identity",
            "Operating Doctrine",
            "Standing Positions",
            "me",
            "myself",
            "self",
            "user",
            "owner",
            "profile",
            "personal",
            "about me",
        ),
    )
)


class Route(NamedTuple):
    """The file that a subject's long blocks go to, and why."""

    subject: str
    number: int
    file: str
    reason: str


class _Name(NamedTuple):
    """One way in which a row of the routing table names a subject."""

    row: RoutingRow
    group: int
    """A number that the names of one thing share. Group 0 is the file's own name and number."""
    how: str


class Routing:
    """The index's routing table and aliases, ready to be asked about subjects."""

    def __init__(self, rows: Sequence[RoutingRow], aliases: Sequence[Alias] = ()) -> None:
        self._long_term = next((row.name for row in rows if row.number == LONG_TERM_FILE), LONG_TERM)
        self._names: dict[str, list[_Name]] = defaultdict(list)
        self.subjects: list[str] = []
        """Every name that leads to a subject file, as the table spells it."""
        for row in rows:
            for text, name in _names_of(row) if row.number >= FIRST_SUBJECT_FILE else ():
                self._names[subject_key(text)].append(name)
                self.subjects += [text] if not text[0].isdigit() else []
        self._aliases = {subject_key(alias.old): alias for alias in aliases}
        self.aliased = [name for alias in aliases for name in (alias.new, alias.old)]
        self._matches = cache(self._find)
        self.version = repr([rows, aliases])
        """A text that changes with the table and the aliases."""

    def name(self, subject: str) -> str:
        """Return the name that the aliases lead to. Of names that lead in a circle, that is the first in order."""
        passed: list[str] = []
        while (key := subject_key(subject)) in self._aliases:
            if key in passed:
                return self._aliases[min(passed[passed.index(key) :])].old
            passed.append(key)
            subject = self._aliases[key].new
        return subject

    def other_names(self, subject: str) -> list[str]:
        """Return the names that an alias has made other names for this subject."""
        return [alias.old for alias in self._aliases.values() if self.key(alias.old) == self.key(subject)]

    def key(self, subject: str) -> str:
        """Return what a name has in common with its aliases."""
        return subject_key(self.name(subject) if self._aliases else subject)

    def _find(self, subject: str) -> list[_Name]:
        """Find a subject in the table. One that no row names keeps the file that it had under an earlier name."""
        earlier = (alias.old for alias in reversed(self._aliases.values()) if self.key(alias.old) == self.key(subject))
        return next(filter(None, map(self._in_table, (self.name(subject), *earlier))), [])

    def _in_table(self, subject: str) -> list[_Name]:
        """Return the table's names that match the subject. One written as "name (alias)" matches either."""
        parts = subject[:-1].split("(") if subject.endswith(")") else ()
        whole = self._names.get(subject_key(subject))
        return whole or [name for part in parts for name in self._names.get(subject_key(part), ())]

    def family(self, subject: str) -> int | str:
        """Return a key that all names of one subject share, so that only those need to be compared."""
        numbers = {name.row.number for name in self._matches(subject)}
        return numbers.pop() if len(numbers) == 1 else self.key(subject)

    def route(self, subject: str) -> Route:
        """Return the subject file that the table gives a subject, or the long-term file unless that is exactly one."""
        names = self._matches(subject)
        files = sorted({name.row.name for name in names})
        name = self.name(subject)
        alias = f"it is another name for {name}, and " if subject_key(name) != subject_key(subject) else ""
        if len(files) == 1:
            how = names[0].how if self._in_table(name) else "has it under an earlier name"
            return Route(subject, names[0].row.number, files[0], f"{alias}row {names[0].row.number:02d} {how}")
        reason = f"it matches more than one row ({', '.join(files)})" if files else "no row from 03 up names it"
        return Route(subject, LONG_TERM_FILE, self._long_term, alias + reason)

    def owner(self, subject: str) -> int | str:
        """Return what `family` does, except that all the names for the user themself give `THE_USER`."""
        return THE_USER if self.key(subject) in _USERS_NAMES else self.family(subject)

    def is_called(self, subject: str, name: str) -> bool:
        """Whether somebody who asks for a name may mean a subject. A project also goes by the end of its address."""
        return self.same_owner(subject, name) or is_called(self.name(subject), name)

    def same_owner(self, one: str, other: str) -> bool:
        """Whether two subjects share their keys and labels: they are one subject, or both are the user."""
        return self.same_subject(one, other) or self.owner(one) == self.owner(other) == THE_USER

    def same_subject(self, one: str, other: str) -> bool:
        """Whether two names mean one subject.

        Two things that one Read cell lists ("the kitchen or the garden") share a file but stay two subjects.
        """
        if self.key(one) == self.key(other):
            return True
        ours, theirs = self._matches(one), self._matches(other)
        if not (ours and theirs) or len({name.row.number for name in ours + theirs}) > 1:
            return False
        groups, other_groups = {name.group for name in ours}, {name.group for name in theirs}
        return bool(groups & other_groups) or 0 in groups | other_groups


def file_subject(name: str) -> str:
    """Return the subject in a subject file's name: `03-tide-app.md` is about `tide-app`."""
    return re.sub(r"(?i)^(.*/)?\d+[-_ .]*|(\.md|\.txt|\.markdown)+$", "", name)


def _names_of(row: RoutingRow) -> Iterator[tuple[str, _Name]]:
    """Yield the names that lead to a row's file: its number, its file name and the things in its Read cell."""
    subject = file_subject(row.name)
    for number in (str(row.number), f"{row.number:02d}"):
        yield number, _Name(row, 0, "has this number")
        yield f"{number} {subject}", _Name(row, 0, "has this file name")
    for text in filter(None, (row.name, subject)):
        yield text, _Name(row, 0, "has this file name")
    read = row.read[:MAX_READ]
    comes_up = _COMES_UP.match(read)
    phrase = comes_up[1] if comes_up else _LEAD_IN.sub("", read, count=1)
    if _OCCASION.match(phrase):
        phrase = ", ".join(re.findall(r"\((.*?)\)", phrase) or re.findall(r"[:—–](.*)", phrase))
    how = f"gives this name in its Read cell ({row.read})"
    for group, thing in enumerate(dict.fromkeys([*_LIST.split(phrase), *re.split(r"[,;](?![^(]*\))", phrase)]), 1):
        for text in _ALIASES.split(thing):
            if text := FILLER.sub("", text).strip(" .\"'“”‘’"):
                yield text, _Name(row, group, how)
