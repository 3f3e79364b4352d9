"""Listing and reading a library's files as they are."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from operator import attrgetter
from typing import Literal, NamedTuple

from memlib.backends.errors import BadName, NotFound
from memlib.backends.store import Content, Entry, outcome
from memlib.errors import BadInput, MemlibError
from memlib.format.encoding import NotText, read_text
from memlib.format.episode import episode_label
from memlib.format.index import RoutingRow
from memlib.format.names import ARCHIVE, EPISODES, folded, manifest_name, stamp_of
from memlib.view.archive import Archive
from memlib.view.core import MAX_CORE_BYTES, Core, readable_core
from memlib.view.episodes import archived_episodes, live_episodes
from memlib.view.root import Root

Role = Literal["core", "waiting", "archived", "episode", "folder", "other"]


class Listed(NamedTuple):
    name: str
    id: str
    role: Role
    size: int | None
    modified: datetime


@dataclass(frozen=True)
class Text:
    name: str
    id: str
    text: str


@dataclass(frozen=True)
class IndexContents:
    text: str
    routing: Sequence[RoutingRow]
    pointers: Sequence[Sequence[str]]


def list_files(root: Root, *, archived: bool, episodes: bool = False) -> list[Listed]:
    core = Core(root)
    entries: dict[str, tuple[Entry, Role]] = {file.entry.id: (file.entry, "core") for file in core.files.values()}
    for entry in root.entries:
        entries.setdefault(
            entry.id, (entry, "folder" if entry.kind == "folder" else "waiting" if stamp_of(entry.name) else "other")
        )
    for entry in sorted(live_episodes(root), key=attrgetter("name")) if episodes else ():
        entries[entry.id] = entry._replace(name=f"{EPISODES}/{entry.name}"), "episode"
    for entry in Archive(root.store, core.archive).everything() if archived else ():
        role: Role = "folder" if entry.kind == "folder" else "archived"
        entries[entry.id] = entry._replace(name=f"{ARCHIVE}/{entry.name}"), role
    for entry in sorted(archived_episodes(root, core.archive), key=attrgetter("name")) if archived else ():
        entries[entry.id] = entry._replace(name=f"{ARCHIVE}/{EPISODES}/{entry.name}"), "archived"
    return [Listed(entry.name, entry.id, role, entry.size, entry.modified) for entry, role in entries.values()]


def read_file(root: Root, wanted: str) -> Text:
    """A file by ID, by name in the root or the archive, by number in the routing table, or a manifest by pass."""
    if not wanted.strip():
        raise BadInput("The name is empty. Give one that `memlib list` shows.")
    parts = wanted.replace("\\", "/").split("/")
    if ".." in parts or not parts[0] or wanted[1:3] in (":\\", ":/"):
        raise BadName(f"{wanted!r} leads out of the library, so it was not read. Give a name that `memlib list` shows.")
    found = _find(root, wanted, parts)
    if not found:
        raise NotFound(f"The library has no file {wanted!r}. `memlib list --archived` shows what it has.")
    if len(found) > 1:
        raise BadInput(
            f"{len(found)} files are named {wanted!r}. Read one by its ID: {', '.join(e.id for e in found)}."
        )
    try:
        return Text(found[0].name, found[0].id, read_text(_screened(root, root.store.read(found[0], MAX_CORE_BYTES))))
    except NotText as cause:
        raise MemlibError(f"{found[0].name} {cause}. Open it with another program.") from None


def _screened(root: Root, content: Content) -> bytes:
    """A note or an episode that arrived after a forget is given without what was forgotten."""
    if not root.tombstones:
        return content.data
    from memlib.view.tombstones import screened_episode, screened_note

    if stamp_of(content.entry.name):
        return screened_note(content, root.tombstones, datetime.now(UTC)).data
    is_episode = any(entry.id == content.entry.id for entry in live_episodes(root)) or episode_label(content.entry.name)
    return screened_episode(content, root.tombstones).data if is_episode else content.data


def _find(root: Root, wanted: str, parts: Sequence[str]) -> Sequence[Entry]:
    names = (folded(wanted), folded(f"{wanted}.md"))
    if found := [e for e in root.files if e.id == wanted] or [e for e in root.files if folded(e.name) in names]:
        return found
    core = Core(root)
    for row in core.rows:
        if row.number in core.files and (
            folded(row.name) in names or wanted in (row.id, str(row.number), f"{row.number:02d}")
        ):
            return [core.files[row.number].entry]
    folder = root.folder(parts[0]) if len(parts) == 2 else core.archive if len(parts) == 1 else None
    candidates = (parts[-1], f"{parts[-1]}.md", manifest_name(parts[-1]))
    if folder and parts[-1] and (inside := Archive(root.store, folder).find(candidates)):
        return next(iter(inside.values()))
    # An episode keeps its name when it is archived, so that what cites it still leads to it.
    if list(parts[:-1]) in ([], [EPISODES], [ARCHIVE, EPISODES]):
        for listed in ([] if len(parts) == 3 else live_episodes(root), archived_episodes(root, core.archive)):
            if found := [entry for entry in listed if entry.id == wanted or entry.name in candidates]:
                return found
    # An opaque ID may be any file of the account, and only the library's own are to be read through it.
    entry = outcome(root.store.stat, wanted) if root.store.traits.stable_ids else None
    folders = {each.id for each in root.entries if each.kind == "folder"}
    return [entry] if isinstance(entry, Entry) and entry.parent in folders else []


def index_view(root: Root) -> IndexContents:
    index = readable_core(root).index
    return IndexContents("\n".join(index.lines) + "\n", index.rows, index.pointers)
