"""Reading Markdown notes, by the conventions of Claude Code, OpenClaw, basic-memory, Obsidian and the like."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cached_property
from pathlib import PurePosixPath

from memlib.commands.importers.dates import day_of_file, day_opening, has_day_first, time_in_field
from memlib.commands.importers.files import READ_ERRORS, SourceFile, cause_of
from memlib.commands.importers.items import (
    MAX_HEADING,
    FormerPlace,
    ImportedDocument,
    ImportedItem,
    clean,
    items_in,
    path_of,
    subject_from,
)
from memlib.commands.importers.markup import field_in, role_of
from memlib.commands.importers.owners import Projects, is_a_clients_own, section_owners
from memlib.commands.importers.properties import Properties
from memlib.commands.importers.report import Skips
from memlib.english.names import (
    ASSISTANT_FILES,
    DAY_WORDS,
    GENERIC_FILE_NAMES,
    INSTRUCTION_FILES,
    JOURNAL_FOLDER,
    SUBJECT_BY_FILE_NAME,
    TEMPLATE_NAME,
    TITLE_WORDS,
)
from memlib.english.notes import ASSISTANT, TIME_FIELDS, is_withdrawn
from memlib.format.addendum import GENERAL
from memlib.format.encoding import NotText, read_text
from memlib.format.front_matter import read_front_matter
from memlib.format.import_mark import Role
from memlib.format.items import without_bullet
from memlib.format.keys import name_key
from memlib.format.markdown import bullet, one_line
from memlib.format.record import section_name
from memlib.format.times import day_in
from memlib.view.lines import standing_section

MAX_MARKDOWN_BYTES = 10 << 20
JOURNAL = "journal"

_SUBJECT_BY_TYPE = {"user": "Identity", "feedback": "Operating Doctrine"}
_ALWAYS_LOADED = ("memory.md", "projectbrief.md", *(name.casefold() for name in INSTRUCTION_FILES))
BOOKKEEPING = ("title", "name", "permalink", "type", "nodetype", "originsessionid", "status", *TIME_FIELDS)
"""The properties that say nothing beyond what the items' subject, heading and date do."""
_FILING_AIDS = ("tags", "tag", "aliases", "alias", "cssclass", "cssclasses", "id", "uid", "publish", "banner", "icon")
_FIELD_REACH = 5
"""So many items at a note's top may be its fields, written as text."""


class NoteReader:
    """Reads the Markdown files of one import, which lie at or below the path `top`."""

    def __init__(self, top: PurePosixPath, files: Sequence[SourceFile], now: datetime, skips: Skips) -> None:
        self._top, self._now, self._skips = top, now, skips
        self._projects = Projects(top, (path_of(file, top) for file in files))
        self._day_first = has_day_first(file.name for file in files)
        self._names = {file.name for file in files}
        self._stems = Counter(name_key(file.name.stem) for file in files)

    def read(self, file: SourceFile, *, is_a_seed: bool = False) -> ImportedDocument | None:
        """Read a note, or record why it is left out."""
        path = path_of(file, self._top)
        if path != self._top and not is_a_seed:
            names = (*file.name.parent.parts, file.name.stem)
            if any(map(TEMPLATE_NAME.fullmatch, names)) or file.name.stem.endswith(".excalidraw"):
                self._skips.leave_out(
                    str(file.name), "it is a template or a drawing: import it by its own path to keep it"
                )
                return None
        if (text := self._text_of(file)) is None:
            return None
        note = _Note(file.name, path, text, self._day_first)
        project = self._projects.subject_of(path)
        subject, is_shared = (GENERAL, False) if is_a_seed else self._subject(note, project)
        items = list(note.items(subject, self._now, min(file.modified, self._now), is_titled=is_shared))
        is_profile = is_a_seed or (note.is_always_loaded and subject == GENERAL)
        if is_profile:
            has_a_user_file = file.name.with_name("USER.md") in self._names
            items = _sorted_by_section(
                items, is_by_an_assistant=note.is_by_an_assistant, has_a_user_file=has_a_user_file
            )
        if is_a_seed or note.is_always_loaded or (standing_section(subject) and not is_shared):
            items = [item._replace(role="index") if item.role in ("note", "summary") else item for item in items]
        elif note.properties.get("type") == "feedback" and items and items[0].role in ("summary", "note"):
            items[0] = items[0]._replace(role="rule")
        if not items:
            self._skips.leave_out(str(file.name), "it is empty")
        return ImportedDocument(str(file.name), path, file.modified, items, not note.title, bool(is_shared or project))

    def _text_of(self, file: SourceFile) -> str | None:
        try:
            with file.open() as stream:
                data = stream.read(MAX_MARKDOWN_BYTES + 1)
            if len(data) > MAX_MARKDOWN_BYTES:
                raise NotText(f"is over the limit of {MAX_MARKDOWN_BYTES >> 20} MB: split it")
            return clean(read_text(data))
        except NotText as cause:
            self._skips.damaged(str(file.name), f"it {cause}")
        except READ_ERRORS as error:
            self._skips.damaged(str(file.name), cause_of(error))
        return None

    def _subject(self, note: "_Note", project: str | None) -> tuple[str, bool]:
        """Return a note's subject, and whether other notes share it, so that a heading has to name this one."""
        name, by_type = note.name, _SUBJECT_BY_TYPE.get(note.properties.get("type"))
        folder = next((part for part in reversed(name.parent.parts) if name_key(part) not in GENERIC_FILE_NAMES), "")
        if project and by_type != "Identity":
            return project, not note.is_always_loaded or name.name == "projectbrief.md"
        if by_type:
            return by_type, True
        if is_a_clients_own(note.path):
            return "Operating Doctrine", False
        if name.name in ASSISTANT_FILES:
            return ASSISTANT, False
        if note.is_a_log:
            named = [part for part in name.parent.parts if not JOURNAL_FOLDER.search(part)]
            return subject_from(_spaced(named[-1])) if named else JOURNAL, True
        subject = note.title or (GENERAL if name.name in INSTRUCTION_FILES else _subject_by_name(name))
        # Deep in a vault, `People` or `user` is one topic among many, and two notes of one name are two topics.
        is_named = name_key(name.stem) not in GENERIC_FILE_NAMES
        if folder and is_named and (standing_section(subject) or self._stems[name_key(name.stem)] > 1):
            subject = f"{_spaced(folder)}/{note.title or _spaced(name.stem)}"
        return subject_from(subject), False


class _Note:
    """One Markdown file, with what its name and its front matter say of it."""

    def __init__(self, name: PurePosixPath, path: PurePosixPath, text: str, day_first: bool | None) -> None:
        self.name, self.path, self._lines = name, path, text.split("\n")
        self.properties = Properties(self._lines)
        self.title = clean(self.properties.get("title", "name"))[:MAX_HEADING]
        self._day = day = day_of_file(path, day_first=day_first)
        has_no_other_name = not self.title or bool(time_in_field(self.title))
        self.is_a_log = bool(day and (day.is_the_whole_name or (day.opens_the_name and has_no_other_name)))
        self.is_always_loaded = name.name.casefold() in _ALWAYS_LOADED
        self.is_by_an_assistant = name.name.casefold() == "memory.md"
        end = self.properties.end
        self._body = list(items_in("\n".join(self._lines[end:]), str(name), end + 1))

    def items(self, subject: str, now: datetime, latest: datetime, *, is_titled: bool) -> Iterator[ImportedItem]:
        """Yield its description, its text and then its other properties. No line is dated after `latest`."""
        status = self.properties.status
        is_ended = self.properties.say_withdrawn(now) or is_withdrawn(self._field("status"))
        above = (*([self._label] if is_titled else []), *([f"status: {status[:MAX_HEADING]}"] if status else []))
        former_subject, *former_above = self._former_place()
        said = self._time
        for item in self._all_items():
            own = self._without_its_title(item.headings)
            role: Role = "withdrawn" if is_ended else "log" if self.is_a_log and item.role == "note" else item.role
            dated = None if self.is_a_log else _day_of(item)
            former = item.former._replace(subject=former_subject, headings=(*former_above, *item.former.headings))
            yield item._replace(
                subject=subject,
                headings=tuple(dict.fromkeys([*above, *own])),
                role=role,
                said=dated if dated and dated <= max(latest, said or latest) else said,
                former=former,
            )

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
        return self.properties.time or next(filter(None, map(time_in_field, map(self._field, TIME_FIELDS))), named)

    def _field(self, key: str) -> str:
        return self._fields.get(key, "")

    @cached_property
    def _fields(self) -> dict[str, str]:
        """The fields in its text, such as `Status: superseded` at the top or `Last updated` at the end."""
        fields = {}
        for item in self._body[:_FIELD_REACH]:
            own = [name_key(title) for title in item.headings[-1:] if name_key(title) == "status"]
            if own:
                fields["status"] = without_bullet(item.text)
            elif len(item.headings) > (self._heading_of_all is not None):
                break
            else:
                fields |= _field_in(item)
        last = _field_in(self._body[-1]) if self._body else {}
        return {key: value for key, value in last.items() if key.startswith("last")} | fields

    @cached_property
    def _heading_of_all(self) -> str | None:
        """The heading of the first level that all the note's sections stand under."""
        titles = {item.headings[0] for item in self._body if item.headings}
        is_first_level = any(line.startswith("# ") for line in self._lines)
        return titles.pop() if len(titles) == 1 and is_first_level else None

    def _without_its_title(self, headings: tuple[str, ...]) -> tuple[str, ...]:
        """Leave out the heading over the whole note where it only repeats the note's name or day."""
        return headings[1:] if headings and headings[0] == self._heading_of_all and self._is_named_twice else headings

    @cached_property
    def _is_named_twice(self) -> bool:
        heading = self._heading_of_all or ""
        words = _words(heading) - _words(f"{self.title} {self.name.name}") - TITLE_WORDS
        if self._day and day_in(heading) == self._day.time:
            words = {word for word in words if not word[0].isdigit()} - DAY_WORDS
        return not words or name_key(heading) in (name_key(self.title), name_key(self.name.stem))

    def _former_place(self) -> tuple[str, ...]:
        """Return the subject and the heading that this note was given before imports had marks."""
        end, fields = read_front_matter(self._lines, 0) or (0, None)
        title = one_line(clean((fields or {}).get("title") or (fields or {}).get("name") or ""))[:MAX_HEADING]
        declared = re.search(r"(?m)^\s*type: [\"']?(\w+)", "\n".join(self._lines[:end]))
        is_daily = re.match(r"\d{4}-\d\d-\d\d", self.name.stem) and not title
        shared = _SUBJECT_BY_TYPE.get(declared[1] if declared else "") or (JOURNAL if is_daily else None)
        subject = shared or subject_from(title or _subject_by_name(self.name))
        return (subject, title or self.name.stem) if title or shared else (subject,)


def _field_in(item: ImportedItem) -> dict[str, str]:
    label, value = field_in(without_bullet(item.text.partition("\n")[0]).strip("*_ ").replace("**", ""))
    return {name_key(label): value} if label else {}


def _day_of(item: ImportedItem) -> datetime | None:
    """Return the day that opens an item, or else that of the nearest heading above it which has one."""
    return day_opening(item.text) or next(filter(None, map(day_in, reversed(item.headings))), None)


def _sorted_by_section(items: Sequence[ImportedItem], **writer: bool) -> list[ImportedItem]:
    """Give each outermost section of a profile the standing subject that its heading names, if it names one."""
    is_under_one = len({item.headings[0] for item in items if item.headings}) == 1
    texts = defaultdict[str, str](str)
    for item in items:
        for title in item.headings[: 1 + is_under_one]:
            texts[title] += f"{item.text}\n"
    owners = section_owners(texts, **writer)

    def sorted_item(item: ImportedItem) -> ImportedItem:
        titles = [title for title in item.headings[: 1 + is_under_one] if title in owners]
        if not titles:
            return item
        subject = owners[titles[-1]]
        return item._replace(subject=subject, headings=tuple(h for h in item.headings if section_name(h) != subject))

    return list(map(sorted_item, items))


def _subject_by_name(path: PurePosixPath) -> str:
    """Return the subject that a file's name gives, or its folder's where the file's says nothing."""
    names = (name for name in (path.stem, path.parent.name) if name_key(name) not in GENERIC_FILE_NAMES)
    name = next(names, GENERAL)
    return SUBJECT_BY_FILE_NAME.get(name.casefold()) or _spaced(name)


def _spaced(name: str) -> str:
    return re.sub(r"[_-]+", " ", name)


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.casefold()))
