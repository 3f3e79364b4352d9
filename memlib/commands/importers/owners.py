"""Whose an imported note is: a project's, the user's, or the assistant's own."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

from memlib.commands.importers.items import ImportedItem, subject_from
from memlib.english.names import ASSISTANT_FILES, INSTRUCTION_FILES
from memlib.english.notes import ASSISTANT, SELF, describes_an_assistant, person_in, section_for
from memlib.format.projects import project_subject
from memlib.format.record import IDENTITY, section_name
from memlib.local.projects import project_of

_CLIENT_FOLDERS = (".claude", ".codex", ".gemini")
_PROJECT_FOLDERS = (*_CLIENT_FOLDERS, ".cursor", ".kilocode", ".roo", ".serena", "memory-bank", ".memory-bank")
"""The folders in which tools keep their notes on the project around them."""
_ENCODED = re.compile(r"(?:([A-Za-z])-)?-(.*)")
_CWD = re.compile(rb'"cwd": ?("(?:[^"\\]|\\.)*")')
_HEAD_BYTES = 256 * 1024


class Projects:
    """Tells which project each of these notes is about. `top` is the folder that holds them all."""

    def __init__(self, top: PurePosixPath, paths: Iterable[PurePosixPath]) -> None:
        self._top = top
        self._indexed = {path.parent for path in paths if path.name == "MEMORY.md"}
        self._of_claude_folder, self._of_folder = cache(_claude_project), cache(self._project_in)

    def subject_of(self, path: PurePosixPath) -> str | None:
        """Return the subject of the project that a file's whole path shows, if it shows one."""
        for folder in path.parents:
            if folder.name == "memory" and _ENCODED.fullmatch(folder.parent.name):
                return self._of_claude_folder(folder.parent)
            if folder.name == "memory" and folder in self._indexed:
                return self._of_memory_folder(folder.parent)
            if folder.name in _PROJECT_FOLDERS:
                return self._of_folder(folder.parent)
        return self._of_folder(path.parent) if path.name in INSTRUCTION_FILES else None

    def _of_memory_folder(self, folder: PurePosixPath) -> str | None:
        """Return the project of a folder that has `memory/MEMORY.md`, unless it is an assistant's own workspace."""
        if any(Path(folder, name).exists() for name in ("USER.md", *ASSISTANT_FILES)):
            return None
        if Path(folder, ".git").exists():
            return self._of_folder(folder)
        return subject_from(folder.name) if self._holds(folder) else None

    def _holds(self, folder: PurePosixPath) -> bool:
        return self._top in folder.parents

    def _project_in(self, folder: PurePosixPath) -> str | None:
        """Return a folder's project. Without a repository, only one of several that are imported is known to be one."""
        project = project_of(folder)
        is_project = project.is_repository or self._holds(folder)
        return project.subject if is_project and Path(folder) != Path.home().resolve() else None


def is_a_clients_own(path: PurePosixPath) -> bool:
    """Whether a file holds the instructions that a client reads in every project, as `~/.claude/CLAUDE.md` does."""
    return path.name in INSTRUCTION_FILES and path.parent.name in _CLIENT_FOLDERS


def _claude_project(folder: PurePosixPath) -> str:
    """Return the project of one of Claude Code's folders, whose name is a path with `-` for all but letters and digits.

    A transcript beside the memory has the true path, and so may this disk. Else each `-` is taken for a slash, which
    gives a subject that matches all the same, since subjects are compared without their punctuation.
    """
    drive, rest = _ENCODED.findall(folder.name)[0]
    top = f"{drive.upper()}:/" if drive else "/"
    if directory := _recorded_directory(Path(folder)) or _folder_on_disk(Path(top), rest):
        return project_of(directory).subject
    return project_subject(top + re.sub("-+", "/", rest).strip("/"))


def _encoded(path: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "-", path)


def _recorded_directory(folder: Path) -> str | None:
    for transcript in folder.glob("*.jsonl"):
        with suppress(OSError, ValueError), transcript.open("rb") as stream:
            directories = map(json.loads, _CWD.findall(stream.read(_HEAD_BYTES)))
            if directory := next((each for each in directories if _encoded(each) == folder.name), None):
                return str(directory)
    return None


def _folder_on_disk(folder: Path, rest: str) -> Path | None:
    """Find the folder below this one whose path is encoded as `rest`."""
    if not rest:
        return folder
    with suppress(OSError):
        for name in sorted(os.listdir(folder)):
            is_next = f"{rest}-".startswith(f"{_encoded(name)}-") and (folder / name).is_dir()
            if is_next and (found := _folder_on_disk(folder / name, rest[len(name) + 1 :])):
                return found
    return None


def with_owners(
    items: Sequence[ImportedItem], *, is_by_an_assistant: bool, has_a_user_file: bool
) -> list[ImportedItem]:
    """Give the items of each outermost section of a profile the subject that its heading names, if it names one."""
    has_a_title = len({item.headings[0] for item in items if item.headings}) == 1
    depth = 2 if has_a_title else 1
    texts = defaultdict[str, list[str]](list)
    for item in items:
        for title in item.headings[:depth]:
            texts[title].append(item.text)
    owners = _section_owners(texts, is_by_an_assistant, has_a_user_file)

    def with_owner(item: ImportedItem) -> ImportedItem:
        subject = next((owners[title] for title in reversed(item.headings[:depth]) if title in owners), item.subject)
        headings = tuple(title for title in item.headings if section_name(title) != subject)
        return item._replace(subject=subject, headings=headings)

    return list(map(with_owner, items))


def _section_owners(texts: Mapping[str, list[str]], is_by_an_assistant: bool, has_a_user_file: bool) -> dict[str, str]:
    """Return the subject of each section of a profile that has one of its own, given their texts by their titles.

    “About me” is the user's, unless an assistant wrote it of itself. In an assistant's file it is nobody's on a guess.
    """
    owners = {title: section for title in texts if (section := section_for(title))}
    selves = [title for title, section in owners.items() if section == SELF]
    people = [title for title in texts if title not in owners and person_in(title)]
    has_the_user = IDENTITY in owners.values() or has_a_user_file
    is_assistant = any(describes_an_assistant("\n".join(texts[title])) for title in selves) or (
        bool(selves) and (has_the_user or (is_by_an_assistant and bool(people)))
    )
    for title in selves:
        if is_assistant or not is_by_an_assistant:
            owners[title] = ASSISTANT if is_assistant else IDENTITY
        else:
            del owners[title]
    if is_assistant and len(people) == 1 and IDENTITY not in owners.values():
        owners[people[0]] = IDENTITY
    return owners
