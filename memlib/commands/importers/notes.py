"""Giving Markdown notes their subjects, by the conventions of Claude Code, OpenClaw, Obsidian and the like."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import filterfalse, takewhile
from pathlib import PurePosixPath

from memlib.commands.importers.dates import has_day_first
from memlib.commands.importers.files import READ_ERRORS, SourceFile, cause_of
from memlib.commands.importers.items import (
    ImportedDocument,
    clean,
    path_of,
    subject_from,
)
from memlib.commands.importers.markdown_file import JOURNAL, SUBJECT_BY_TYPE, MarkdownFile, spaced, subject_by_name
from memlib.commands.importers.owners import Projects, is_a_clients_own, with_owners
from memlib.commands.importers.report import Skips
from memlib.english.names import (
    ASSISTANT_FILES,
    GENERIC_FILE_NAMES,
    INSTRUCTION_FILES,
    JOURNAL_FOLDER,
    TEMPLATE_NAME,
)
from memlib.english.notes import ASSISTANT
from memlib.format.addendum import GENERAL
from memlib.format.encoding import NotText, read_text
from memlib.format.keys import name_key
from memlib.format.record import DOCTRINE, IDENTITY
from memlib.view.lines import standing_section

MAX_MARKDOWN_BYTES = 10 << 20
_MOST_FOLDERS = 3
"""So many folders go into the subject of a note whose name is not enough."""


class NoteReader:
    """Reads the Markdown files of one import, which lie at or below the path `top`."""

    def __init__(self, top: PurePosixPath, files: Sequence[SourceFile], now: datetime, skips: Skips) -> None:
        self._top, self._now, self._skips = top, now, skips
        self._names = {file.name for file in files}
        self._shared = _shared_folders(self._names)
        """The folders that hold all the notes, and so say nothing of any one."""
        self._projects = Projects(top.joinpath(*self._shared), (path_of(file, top) for file in files))
        self._day_first = has_day_first(self._names)
        self._namesakes = Counter(name_key(subject_by_name(name)) for name in self._names)

    def read(self, file: SourceFile, *, is_a_seed: bool = False) -> ImportedDocument | None:
        """Read a note, or record why it is left out."""
        path = path_of(file, self._top)
        if path != self._top and _is_a_template(file.name):
            self._skips.leave_out(str(file.name), "it is a template or a drawing: import it by its own path to keep it")
            return None
        if (text := self._text_of(file)) is None:
            return None
        note = MarkdownFile(file.name, path, text, self._day_first)
        project = self._projects.subject_of(path)
        subject, is_shared = (GENERAL, False) if is_a_seed else self._subject(note, project)
        items = list(note.items(subject, min(file.modified, self._now), is_titled=is_shared))
        if is_a_seed or (note.is_always_loaded and subject == GENERAL):
            has_a_user_file = file.name.with_name("USER.md") in self._names
            items = with_owners(items, is_by_an_assistant=note.is_by_an_assistant, has_a_user_file=has_a_user_file)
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

    def _subject(self, note: MarkdownFile, project: str | None) -> tuple[str, bool]:
        """Return a note's subject, and whether other notes share it, so that a heading has to name this one."""
        name, by_type = note.name, SUBJECT_BY_TYPE.get(note.properties.get("type"))
        folders = name.parent.parts[len(self._shared) :]
        if project and by_type != IDENTITY:
            return project, not note.is_always_loaded or name.name == "projectbrief.md"
        if by_type:
            return by_type, True
        if is_a_clients_own(note.path):
            return DOCTRINE, False
        if name.name in ASSISTANT_FILES:
            return ASSISTANT, False
        if note.is_a_log:
            return subject_from(spaced(next(filterfalse(JOURNAL_FOLDER.search, reversed(folders)), JOURNAL))), True
        by_name = GENERAL if name.name in INSTRUCTION_FILES else subject_by_name(name)
        subject = note.title or by_name
        # Deep in a vault, `People` or `user` is one topic among many, and two notes of one name are two topics.
        is_ambiguous = standing_section(subject) or (by_name != GENERAL and self._namesakes[name_key(by_name)] > 1)
        telling = [spaced(each) for each in folders if name_key(each) not in (*GENERIC_FILE_NAMES, name_key(subject))]
        if is_ambiguous and telling:
            own = spaced(name.stem) if standing_section(by_name) and not note.title else subject
            subject = "/".join([*telling[-_MOST_FOLDERS:], own])
        return subject_from(subject), False


def _shared_folders(names: Iterable[PurePosixPath]) -> list[str]:
    levels = zip(*(name.parent.parts for name in names), strict=False)
    return [level[0] for level in takewhile(lambda level: len(set(level)) == 1, levels)]


def _is_a_template(name: PurePosixPath) -> bool:
    return any(map(TEMPLATE_NAME.fullmatch, (*name.parent.parts, name.stem))) or name.stem.endswith(".excalidraw")
