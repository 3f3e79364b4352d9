"""One Markdown file of another tool: its items, and what its name and fields say of their date and standing."""

import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import PurePosixPath

from memlib.commands.importers.dates import day_of_file, day_opening, time_in_field
from memlib.commands.importers.items import (
    MAX_HEADING,
    FormerPlace,
    ImportedItem,
    clean,
    items_in,
    subject_from,
)
from memlib.commands.importers.markup import field_in, role_of
from memlib.commands.importers.properties import Properties
from memlib.english.names import (
    GENERIC_FILE_NAMES,
    INSTRUCTION_FILES,
    SUBJECT_BY_FILE_NAME,
)
from memlib.english.notes import (
    STANDING_FIELDS,
    TIME_FIELDS,
    dates_the_last_change,
    is_called_memory,
    is_withdrawn,
    only_names_the_day,
    only_repeats,
    section_for,
)
from memlib.format.addendum import GENERAL
from memlib.format.front_matter import read_front_matter
from memlib.format.import_mark import Role
from memlib.format.items import without_bullet
from memlib.format.keys import name_key
from memlib.format.markdown import bullet, one_line, plain
from memlib.format.record import DOCTRINE, IDENTITY
from memlib.format.times import day_in
from memlib.lazy import cached_property

JOURNAL = "journal"

SUBJECT_BY_TYPE = {"user": IDENTITY, "feedback": DOCTRINE}
_ALWAYS_LOADED = ("memory.md", "projectbrief.md", *(name.casefold() for name in INSTRUCTION_FILES))
BOOKKEEPING = ("title", "name", "permalink", "type", "nodetype", "originsessionid", *STANDING_FIELDS, *TIME_FIELDS)
"""The properties that say nothing beyond what the items' subject, heading and date do."""
_FILING_AIDS = ("tags", "tag", "aliases", "alias", "cssclass", "cssclasses", "id", "uid", "publish", "banner", "icon")
_FIELD_REACH = 5
"""So many items at a note's top may be its fields, written as text."""


class MarkdownFile:
    """One Markdown file, with what its name and its front matter say of it."""

    def __init__(self, name: PurePosixPath, path: PurePosixPath, text: str, day_first: bool | None) -> None:
        self.name, self.path, self._lines = name, path, text.split("\n")
        self.properties = Properties(self._lines)
        self.title = clean(self.properties.get("title", "name"))[:MAX_HEADING]
        self._day = day = day_of_file(path, day_first=day_first)
        has_no_other_name = not self.title or bool(time_in_field(self.title))
        self.is_a_log = bool(day and (day.is_the_whole_name or (day.opens_the_name and has_no_other_name)))
        self.is_always_loaded = name.name.casefold() in _ALWAYS_LOADED
        end = self.properties.end
        self._body = list(items_in("\n".join(self._lines[end:]), str(name), end + 1))

    def items(self, subject: str, latest: datetime, *, is_titled: bool) -> Iterator[ImportedItem]:
        """Yield its description, its text and then its other properties. No line is dated after `latest`."""
        is_ended = self.properties.say_withdrawn or is_withdrawn(self._status_in_text)
        standing = [f"status: {self._status_in_text}"] if 0 < len(self._status_in_text.split()) < 3 else []
        above = [*([self._label] if is_titled else []), *(self.properties.standing or standing)]
        former_subject, *former_above = self._former_place()
        said = self._time
        for item in self._all_items():
            own = item.headings[1:] if item.headings and item.headings[0] in self._titles_to_drop else item.headings
            role: Role = "withdrawn" if is_ended else "log" if self.is_a_log and item.role == "note" else item.role
            dated = None if self.is_a_log else _day_of(item, is_dated=said is not None)
            former = item.former._replace(subject=former_subject, headings=(*former_above, *item.former.headings))
            yield item._replace(
                subject=subject,
                headings=tuple(dict.fromkeys([*above, *own])),
                role=role,
                said=dated if dated and dated <= max(latest, said or latest) else said,
                former=former,
            )

    @property
    def is_by_an_assistant(self) -> bool:
        """Whether it is named or titled as the memory that an assistant keeps."""
        return any(map(is_called_memory, (self.name.stem, *self._titles)))

    @property
    def _label(self) -> str:
        """What names it among other notes. That of a day starts with the day, however the file's name spells it."""
        label = self.title or self.name.stem
        day = str(self._day.time.date()) if self._day and self.is_a_log else ""
        if label.startswith(day):
            return label
        is_only_the_day = self._day and self._day.is_the_whole_name and not (self.title or self._day.is_a_period)
        return day if is_only_the_day else f"{day} {label}"

    def _all_items(self) -> Iterator[ImportedItem]:
        place, others = f"{self.name}, front matter", []
        for each in self.properties.all:
            text = bullet(each.text)
            item = ImportedItem(place, (), text, former=FormerPlace("", (), text))
            if each.key in ("description", "summary") and each.value:
                yield item._replace(text=bullet(clean(each.value)), role="summary")
            elif each.key not in BOOKKEEPING:
                is_aid = each.key in _FILING_AIDS or not self.properties.get(each.key)
                others.append(item._replace(role="markup" if is_aid else role_of(text) or "note"))
        yield from self._body
        yield from others

    @cached_property
    def _time(self) -> datetime | None:
        """When the note was written. The note of a day has that day, however much later it was edited."""
        named = self._day.time if self._day else None
        if self.is_a_log:
            return named
        in_text = (time_in_field(self._fields[key]) for key in TIME_FIELDS if key in self._fields)
        return self.properties.time or next(filter(None, in_text), named)

    @cached_property
    def _status_in_text(self) -> str:
        """The status at its top. In a day's note or an index, that is only of the first thing in it."""
        return "" if self.is_a_log or self.is_always_loaded else self._fields.get("status", "")

    @cached_property
    def _fields(self) -> dict[str, str]:
        """The fields in its text, such as `Status: superseded` at the top or `Last updated` at the end."""
        fields: dict[str, str] = {}
        for item in self._body[:_FIELD_REACH]:
            if item.headings and name_key(item.headings[-1]) == "status":
                fields.setdefault("status", plain(without_bullet(item.text)))
            elif self._titles.issuperset(item.headings):
                fields |= _field_in(item)
        last = _field_in(self._body[-1]) if self._body else {}
        return {key: value for key, value in last.items() if dates_the_last_change(key)} | fields

    @cached_property
    def _titles(self) -> set[str]:
        """Its headings of the first level."""
        return {line[2:].strip() for line in self._lines if line.startswith("# ")}

    @cached_property
    def _titles_to_drop(self) -> set[str]:
        """Those that only repeat the note's name or its day."""
        return {title for title in self._titles if self._is_its_name(title) and not section_for(title)}

    def _is_its_name(self, title: str) -> bool:
        own = f"{self.title} {self.name.name}"
        if self._day and day_in(title) == self._day.time:
            return only_names_the_day(title, own)
        is_spelled_alike = name_key(title) in (name_key(self.title), name_key(self.name.stem))
        return is_spelled_alike or is_called_memory(title) or only_repeats(title, own)

    def _former_place(self) -> tuple[str, ...]:
        """Return the subject and the heading that this note was given before imports had marks."""
        end, fields = read_front_matter(self._lines, 0) or (0, None)
        title = one_line(clean((fields or {}).get("title") or (fields or {}).get("name") or ""))[:MAX_HEADING]
        declared = re.search(r"(?m)^\s*type: [\"']?(\w+)", "\n".join(self._lines[:end]))
        is_daily = re.match(r"\d{4}-\d\d-\d\d", self.name.stem) and not title
        shared = SUBJECT_BY_TYPE.get(declared[1] if declared else "") or (JOURNAL if is_daily else None)
        subject = shared or subject_from(title or subject_by_name(self.name))
        return (subject, title or self.name.stem) if title or shared else (subject,)


def _field_in(item: ImportedItem) -> dict[str, str]:
    label, value = field_in(without_bullet(item.text.partition("\n")[0]).strip("*_ ").replace("**", ""))
    return {name_key(label): value} if label else {}


def _day_of(item: ImportedItem, *, is_dated: bool) -> datetime | None:
    """Return the day that opens an item, or else that of the nearest heading above it which has one.

    In a note that `is_dated`, a heading must open with its day, as a log's does. Any other only mentions one.
    """
    days = (day_opening(bullet(title)) if is_dated else day_in(title) for title in reversed(item.headings))
    return day_opening(item.text) or next(filter(None, days), None)


def subject_by_name(path: PurePosixPath) -> str:
    """Return the subject that a file's name gives, or its folder's where the file's says nothing."""
    names = (name for name in (path.stem, path.parent.name) if name_key(name) not in GENERIC_FILE_NAMES)
    name = next(names, GENERAL)
    return SUBJECT_BY_FILE_NAME.get(name.casefold()) or spaced(name)


def spaced(name: str) -> str:
    """Return a file's or a folder's name as words."""
    return re.sub(r"[_-]+", " ", name)
