"""The commands that show a library as it is: its files and their contents. None of them writes."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby
from operator import attrgetter
from typing import TYPE_CHECKING, Literal, NamedTuple

from memlib.backends.errors import BadName, NotFound
from memlib.backends.store import Content, Entry, outcome
from memlib.errors import BadInput, MemlibError
from memlib.format.addendum import GENERAL, clean_subject
from memlib.format.answers import answer_in
from memlib.format.encoding import NotText, read_text
from memlib.format.episode import episode_label
from memlib.format.index import RoutingRow
from memlib.format.manifest import Notice
from memlib.format.markdown import is_hint
from memlib.format.names import ARCHIVE, EPISODES, folded, manifest_name, stamp_of
from memlib.format.record import SUPERSEDING, RecordItem
from memlib.format.state import CARRIED_UP, group_name
from memlib.format.times import LONG_AGO, is_unconfirmed, known_time
from memlib.local.invocation import runnable
from memlib.view.archive import Archive
from memlib.view.core import MAX_CORE_BYTES, Core, readable_core
from memlib.view.episodes import archived_episodes, live_episodes
from memlib.view.lines import Line
from memlib.view.root import Root

if TYPE_CHECKING:
    from memlib.view.statements import Statement
    from memlib.view.view import View

Role = Literal["core", "waiting", "archived", "episode", "folder", "other"]


# Files


class ListedFile(NamedTuple):
    """A file or folder as `list` shows it."""

    name: str
    id: str
    role: Role
    size: int | None
    modified: datetime


@dataclass(frozen=True)
class FileText:
    """A file as `read` gives it."""

    name: str
    id: str
    text: str


@dataclass(frozen=True)
class IndexContents:
    """The index's text, with its routing rows and the cells of its pointers."""

    text: str
    routing: Sequence[RoutingRow]
    pointers: Sequence[Sequence[str]]


def list_files(root: Root, *, archived: bool, episodes: bool = False) -> list[ListedFile]:
    """List the root, core files first, and if asked the episodes and the archive."""
    core = Core(root)
    entries: dict[str, tuple[Entry, Role]] = {file.entry.id: (file.entry, "core") for file in core.files.values()}
    for entry in root.entries:
        entries.setdefault(entry.id, (entry, _role_in_root(entry)))
    for entry in sorted(live_episodes(root), key=attrgetter("name")) if episodes else ():
        entries[entry.id] = entry._replace(name=f"{EPISODES}/{entry.name}"), "episode"
    for entry in Archive(root.store, core.archive).everything() if archived else ():
        role: Role = "folder" if entry.kind == "folder" else "archived"
        entries[entry.id] = entry._replace(name=f"{ARCHIVE}/{entry.name}"), role
    for entry in sorted(archived_episodes(root, core.archive), key=attrgetter("name")) if archived else ():
        entries[entry.id] = entry._replace(name=f"{ARCHIVE}/{EPISODES}/{entry.name}"), "archived"
    return [ListedFile(entry.name, entry.id, role, entry.size, entry.modified) for entry, role in entries.values()]


def _role_in_root(entry: Entry) -> Role:
    if entry.kind == "folder":
        return "folder"
    return "waiting" if stamp_of(entry.name) else "other"


def read_file(root: Root, wanted: str) -> FileText:
    """Read a file by ID, by name in the root or the archive, by number in the routing table, or a manifest by pass."""
    if not wanted.strip():
        raise BadInput(f"The name is empty. Give one that {runnable('list')} shows.")
    parts = wanted.replace("\\", "/").split("/")
    if ".." in parts or not parts[0] or wanted[1:3] in (":\\", ":/"):
        raise BadName(
            f"{wanted!r} leads out of the library, so it was not read. Give a name that {runnable('list')} shows."
        )
    found = _find(root, wanted, parts)
    if not found:
        raise NotFound(f"The library has no file {wanted!r}. {runnable('list --archived')} shows what it has.")
    if len(found) > 1:
        raise BadInput(
            f"{len(found)} files are named {wanted!r}. Read one by its ID: {', '.join(e.id for e in found)}."
        )
    try:
        return FileText(
            found[0].name, found[0].id, read_text(_screened(root, root.store.read(found[0], MAX_CORE_BYTES)))
        )
    except NotText as cause:
        raise MemlibError(f"{found[0].name} {cause}. Open it with another program.") from None


def _screened(root: Root, content: Content) -> bytes:
    """Return a file's bytes. A note or an episode that arrived after a forget is without what was forgotten."""
    if not root.tombstones:
        return content.data
    from memlib.view.tombstones import screened_episode, screened_note

    if stamp_of(content.entry.name):
        return screened_note(content, root.tombstones, datetime.now(UTC)).data
    is_episode = any(entry.id == content.entry.id for entry in live_episodes(root)) or episode_label(content.entry.name)
    return screened_episode(content, root.tombstones).data if is_episode else content.data


def _find(root: Root, wanted: str, parts: Sequence[str]) -> Sequence[Entry]:
    """Return the files that a name, ID or number may mean. `parts` are its folders and its last part."""
    names = (folded(wanted), folded(f"{wanted}.md"))
    if found := [e for e in root.files if e.id == wanted] or [e for e in root.files if folded(e.name) in names]:
        return found
    core = Core(root)
    for row in core.rows:
        if row.number in core.files and (
            folded(row.name) in names or wanted in (row.id, str(row.number), f"{row.number:02d}")
        ):
            return [core.files[row.number].entry]
    folder = None
    if len(parts) == 1:
        folder = core.archive
    elif len(parts) == 2:
        folder = root.folder(parts[0])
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


def index_contents(root: Root) -> IndexContents:
    """Read the index."""
    index = readable_core(root).index
    return IndexContents("\n".join(index.lines) + "\n", index.rows, index.pointers)


def checked_subject(subject: str) -> str:
    """Return a subject as a note would have it. Raises `BadInput` where nothing is left of it."""
    if not (cleaned := clean_subject(subject)):
        raise BadInput("The subject is empty. Give one, such as 'garden'.")
    return cleaned


# State, the record and the waiting addenda


class ShownItem(NamedTuple):
    """One item of state."""

    text: str
    group: str
    """The sub-headings that it stands under."""
    confirmed: datetime | None
    stale: bool
    waiting: str | None
    """The waiting addendum that sets or confirms it."""
    ref: str
    subject: str | None
    """None for a carried-up line whose subject is unknown."""
    heading: str
    """Its sub-headings and its lead-in line."""
    earlier: Sequence[str]
    """The values that it has followed without withdrawing them, newest first."""
    is_earlier: bool
    """Whether it is such a value itself."""
    pinned: bool
    timing: str | None
    """What its dates say today: `coming`, `overdue` or `passed`."""
    day: str | None
    """The day that `timing` is about."""
    remarks: str
    """What has to be shown after the text. It is empty, or starts with a space."""


class SubjectState(NamedTuple):
    """A subject's state items, and how many of them are stale."""

    name: str
    items: Sequence[ShownItem]
    stale: int


class ShownLine(NamedTuple):
    """One line of the record, and how it stands."""

    text: str
    superseded: bool
    """Whether a note in the record says that it is superseded."""
    ended: bool = False
    """Whether it no longer holds, by any cause."""
    ref: str | None = None
    """None for a heading, and for a row of the corrections log."""
    heading: str = ""
    earlier: Sequence[str] = ()
    """The values that it has followed without withdrawing them, newest first."""
    is_earlier: bool = False
    """Whether it is such a value itself."""
    pinned: bool = False
    starts: str | None = None
    """The day from which it holds, while that is still ahead."""
    remarks: str = ""
    """What has to be shown after the text. It is empty, or starts with a space."""


class ShownEntry(NamedTuple):
    """A dated entry of the record, or the lines of a section that stand in none."""

    title: str
    subject: str | None
    time: datetime | None
    line: int
    source: str | None
    """The addendum that it came from, by the name that `read` takes."""
    items: Sequence[ShownLine]


class WaitingAddendum(NamedTuple):
    """An addendum that the next pass will take."""

    name: str
    id: str
    title: str
    subjects: Sequence[str]
    writer: str | None
    time: datetime


class Waiting(NamedTuple):
    """What is in the root for the next pass."""

    addenda: Sequence[WaitingAddendum]
    """The addenda that can be absorbed, oldest first."""
    held: Sequence[Notice]
    open_pass: bool
    """Whether a pass is running or was interrupted."""


def state_by_subject(view: "View", days: int) -> list[SubjectState]:
    """Return state with the waiting addenda applied. An item is stale once nobody has confirmed it for `days`."""
    statements = {each.ref: each for each in view.notable if each.kind != "record"}
    subjects = []
    for entry in view.state.entries.values():
        stale = {place for place, slot in entry.open_items() if is_unconfirmed(slot.time, view.now, days)}
        items = []
        for place, text in entry.live():
            slot = entry.slots[place]
            if statement := statements.get(entry.ref(slot, text)):
                items.append(_shown_item(statement, view.now, group_name(slot.group), place in stale))
        if items:
            subjects.append(SubjectState(entry.subject or GENERAL, items, sum(item.stale for item in items)))
    subjects.sort(key=lambda subject: subject.name.casefold())
    carried = [_shown_item(each, view.now) for each in statements.values() if each.kind == "carried"]
    return [*subjects, SubjectState(CARRIED_UP, carried, 0)] if carried else subjects


def _shown_item(statement: "Statement", now: datetime, group: str = "", is_stale: bool = False) -> ShownItem:
    timing = statement.timing(now)
    return ShownItem(
        text=statement.text,
        group=group,
        confirmed=known_time(statement.time),
        stale=is_stale,
        waiting=statement.source or None,
        ref=statement.ref,
        subject=statement.subject,
        heading=statement.heading,
        earlier=[each.value for each in statement.earlier],
        is_earlier=statement.is_earlier,
        pinned=statement.pinned,
        timing=timing.kind if timing else None,
        day=timing.day.isoformat() if timing else None,
        remarks=statement.remarks(),
    )


def record_entries(view: "View", number: int) -> list[ShownEntry]:
    """Return a record file's undated sections, then its entries, newest first. Raises `NotFound`."""
    from memlib.commands.facts import Sources

    core = view.core
    if number not in core.records:
        advice = " ".join(core.problems) or f"{runnable('index')} shows the routing table."
        raise NotFound(f"The library has no readable record file numbered {number:02d}. {advice}")
    items = filter(_is_listed, core.records[number].items)
    sources, shown = Sources(core, ()), _shown_lines(view, number)
    undated, dated = [], []
    for (section, about, entry), run in groupby(items, lambda item: (item.section, item.about, item.entry)):
        found = list(run)
        lines = [shown.get(item.line + 1) or ShownLine(item.text, item.superseded) for item in found]
        if entry:
            source = sources.name_of(Line("", number, entry.time, entry.subject, None, entry.source, entry.digest))
            dated.append(ShownEntry(entry.title, entry.subject, known_time(entry.time), entry.start + 1, source, lines))
        else:
            undated.append(ShownEntry(section, about, None, found[0].line + 1, None, lines))
    return undated + sorted(dated, key=lambda entry: (entry.time or LONG_AGO, entry.line), reverse=True)


def _is_listed(item: RecordItem) -> bool:
    return item.section != SUPERSEDING and not is_hint(item.text) and not answer_in(item.text)


def _shown_lines(view: "View", file: int) -> dict[int, ShownLine]:
    """Return the lines that a record file holds, by their number in it."""
    holding = {each.ref: each for shown in view.statements if shown.kind == "record" for each in shown.with_values()}
    found = {}
    for line in (line for line in view.lines if line.file == file and not (line.waiting or line.is_heading)):
        shown = ShownLine(line.text, line.noted, view.facts.has_ended(line), line.ref, line.heading)
        if view.facts.holds(line) and (statement := holding.get(line.ref)):
            timing = statement.timing(view.now)
            shown = shown._replace(
                earlier=[each.value for each in statement.earlier],
                is_earlier=statement.is_earlier,
                pinned=statement.pinned,
                starts=timing.day.isoformat() if timing else None,
                remarks=statement.remarks(),
            )
        found[line.number] = shown
    return found


def waiting(view: "View") -> Waiting:
    """List the addenda that wait, and those that are held."""
    addenda = []
    for note in view.notes:
        addendum = note.addendum
        subjects = list(dict.fromkeys(block.subject for block in addendum.blocks))
        addenda.append(WaitingAddendum(note.name, note.id, addendum.title, subjects, addendum.writer, note.time))
    return Waiting(addenda, view.held, bool(view.root.leases))
