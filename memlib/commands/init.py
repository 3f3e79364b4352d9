"""`init`: building a library, or adopting one that is there. No file is ever replaced."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from memlib.backends import open_store
from memlib.backends.errors import NotFound
from memlib.backends.store import Entry, Store
from memlib.backends.verified import Verified
from memlib.clock import Clock
from memlib.commands.probe import CREATE, READ, Probe, probe
from memlib.config import Config, check_library_name, check_location
from memlib.errors import MemlibError, NoLibrary, TryLater
from memlib.format.index import FORMAT, LOG, POINTERS
from memlib.format.markdown import bullet, one_line, table_row
from memlib.format.names import (
    ABSORBER,
    ARCHIVE,
    BRIEFING,
    INDEX,
    INDEX_FILE,
    LONG_TERM,
    LONG_TERM_FILE,
    MEMORY,
    SHORT_TERM,
    SHORT_TERM_FILE,
    START_UP_FILES,
    folded,
    stamp_of,
)
from memlib.format.record import CORRECTIONS_LOG, RECORD_SINCE
from memlib.format.times import write_day
from memlib.local import platforms
from memlib.local.folders import data_home
from memlib.local.invocation import command_line, runnable
from memlib.templates import render
from memlib.view.core import MAX_CORE_BYTES, Core
from memlib.view.notes import read_notes
from memlib.view.root import Root, find_root, memory_store

NO_TRIGGER = "The filing-time trigger is set up on each machine, with `memlib install CLIENT`."
ONLY_MEMLIB = "Only memlib absorbs."


@dataclass(frozen=True)
class Built:
    """What `init` created, and what it made of the library."""

    name: str
    location: str
    created: Sequence[str]
    """The core files that were written. There are none where a library was there already."""
    probe: Probe | None
    """What the store could do, if anything had to be written."""
    understood: Sequence[str]
    """How the library was read."""
    not_understood: Sequence[str]
    """What is missing or out of place."""
    problems: Sequence[str]
    """What stops a pass until a person has seen to it."""
    notices: Sequence[str] = ()
    seeded: Sequence[str] = ()
    """How the seed was sorted, in sentences."""

    @property
    def is_blank(self) -> bool:
        """Whether both the record and state are new, so that a seed cannot meet what is there."""
        return {LONG_TERM, SHORT_TERM} <= set(self.created)


def init(location: str | None, name: str | None, owner: str | None, *, complete: bool, register: bool) -> Built:
    """Build or adopt the library at a location, or at the default one, and give it a name in the configuration."""
    config = Config()
    if name is not None:
        check_library_name(name)
    where = location or default_location(config, name)
    where = config.libraries.get(where, where)
    check_location(where)
    if not (location or complete) and (known := config.name_of(where)):
        _refuse_if_gone(known, where)
    store = open_store(where, data_home(), create=True)
    notices = store.refresh()
    built = build(store, Clock(), name or name_for(store), owner or "not given", complete=complete)
    hints = synced_folder_hints() if built.created and not location else []
    built = replace(built, notices=[*notices, *built.notices, *hints])
    return _registered(built, config, name) if register else built


def _refuse_if_gone(name: str, location: str) -> None:
    """Refuse to build where a known library is missing: its disk may be unmounted, which a blank one would hide."""
    try:
        store = open_store(location, data_home())
        store.refresh()
        find_root(store)
    except (NotFound, NoLibrary):
        raise NoLibrary(
            f"The library {name} is no longer at {location}, so nothing was written. Mount or sync it, give its new "
            f"location, or start an empty one there with {runnable('init --complete', location)}."
        ) from None


def _registered(built: Built, config: Config, name: str | None) -> Built:
    """Enter the library in the configuration. It keeps the name that it has, unless it is given another."""
    wanted = name or config.name_of(built.location) or built.name
    given = config.register(wanted, built.location)
    notices = [] if given == wanted else [f"Another library is called {wanted}, so this one is {given}."]
    if (default := config.get("default")) != given:
        notices.append(
            f"The default library is still {default}. Give a command -L {given} to use this one, or make it the "
            f"default with {runnable('config set default', given)}."
        )
    return replace(built, name=given, notices=[*built.notices, *notices])


def build(store: Store, clock: Clock, name: str, owner: str, *, complete: bool) -> Built:
    """Create what a library at this location lacks, unless the files may merely be late (see `_may_be_syncing`)."""
    try:
        root: Root | None = find_root(store)
    except NoLibrary:
        root = _archive_alone(store)
    core = Core(root) if root else None
    if core and (not _missing(core.root, core) or (_may_be_syncing(core) and not complete)):
        return _report(core, clock, name, [], None)

    with (root.store if root else store).scratch() as scratch:
        found = probe(scratch, clock)
    if not (found.can(CREATE) and found.can(READ)):
        cause = next(each.detail for each in found.capabilities if each.name in (CREATE, READ) and not each.works)
        raise MemlibError(
            f"No library can be built at {store.location}: {cause} Nothing was written. Choose another place."
        )
    builder = _Builder(store, root, clock)
    builder.write(core, name, owner, found)
    return _report(builder.verified(), clock, name, builder.created, found)


def is_hand_kept(core: Core) -> bool:
    """Return whether the index was neither written by memlib nor adopted by it."""
    words = one_line(" ".join(core.lines(INDEX_FILE)))
    return INDEX_FILE in core.files and not core.index.format_line and ONLY_MEMLIB not in words


def _archive_alone(store: Store) -> Root | None:
    """Return the root of a library of which no core file has arrived, but some of the archive has."""
    root = Root(store)
    if memory := root.memory_folder:
        root = Root(store.within(memory))
    return root if _has_archived(root) else None


def _has_archived(root: Root) -> bool:
    archive = root.folder(ARCHIVE)
    return any(stamp_of(entry.name) for entry in (root.store.list(archive.id) if archive else ()))


def _missing(root: Root, core: Core | None) -> list[str]:
    """Return the names of the start-up files that are neither readable nor there under their name."""
    names = [folded(entry.name) for entry in root.files]
    return [
        name
        for number, name in zip(START_UP_FILES, (INDEX, LONG_TERM, SHORT_TERM), strict=True)
        if not (core and number in core.files)
        and not any(other.startswith(name.removesuffix(".md")) for other in names)
    ]


def _may_be_syncing(core: Core) -> bool:
    """Return whether the library was once whole, so that its missing files may only be late.

    The index is written last, so an index or a pass shows that it was. A blank file made in the meantime could win
    against the real one when that arrives.
    """
    passed = any(file.mark.pass_id for file in core.files.values())
    return INDEX not in _missing(core.root, core) or passed or _has_archived(core.root)


class _Builder:
    """Writes the files that a library lacks, and checks that they arrived."""

    def __init__(self, store: Store, root: Root | None, clock: Clock) -> None:
        self._clock = clock
        self.created: list[str] = []
        self._written: list[tuple[Entry, bytes]] = []
        self._store = root.store if root else memory_store(store)
        self._project = None if self._store.location == store.location else store.root

    def write(self, core: Core | None, name: str, owner: str, found: Probe) -> None:
        """Create the archive and the missing start-up files. The index goes last, since it has the others' IDs."""
        store, root, now = self._store, Root(self._store), self._clock.now()
        archive = root.folder(ARCHIVE) or store.make_folder(store.root, ARCHIVE)
        missing = _missing(root, core)
        ids = {number: file.entry.id for number, file in core.files.items()} if core else {}
        if LONG_TERM in missing:
            architecture = "\n".join(map(bullet, [*found.lines(), NO_TRIGGER]))
            ids[LONG_TERM_FILE] = self._create(LONG_TERM, render(LONG_TERM, architecture=architecture))
        if SHORT_TERM in missing:
            ids[SHORT_TERM_FILE] = self._create(SHORT_TERM, render(SHORT_TERM))
        if INDEX in missing:
            values = {
                "long_term_id": ids.get(LONG_TERM_FILE, LONG_TERM),
                "short_term_id": ids.get(SHORT_TERM_FILE, SHORT_TERM),
            }
            values |= {"name": name, "owner": one_line(owner), "today": write_day(now), "format": str(FORMAT)}
            self._create(INDEX, render(INDEX, folders=self._folder_rows(name, archive), **values))

    def _folder_rows(self, name: str, archive: Entry) -> str:
        project = self._project if self._store.traits.stable_ids else ".."
        rows = [
            [f"`{name}`", f"`{project}`" if project else "*(the parent of `Memory`)*", "Project root"],
            [f"`{MEMORY}`", f"`{self._store.root}`", "Core files. New addenda go here"],
            [
                f"`{ARCHIVE}`",
                f"`{archive.id}`",
                "Merged addenda and the manifests of passes. **Not read at the start**",
            ],
        ]
        return "\n".join(map(table_row, rows))

    def _create(self, name: str, text: str) -> str:
        data = text.encode("utf-8", "replace")
        entry = self._store.create(self._store.root, name, data)
        self._written.append((entry, data))
        self.created.append(name)
        return entry.id

    def verified(self) -> Core:
        """Return the library as the store lists it, once each new file reads back as plain text with the same bytes."""
        for _ in Verified(self._store, self._clock).attempts():
            root = Root(self._store)
            listed = {entry.id: entry for entry in root.files if entry.kind == "file"}
            try:
                if all(
                    entry.id in listed and self._store.read(listed[entry.id], MAX_CORE_BYTES).data == data
                    for entry, data in self._written
                ):
                    return Core(root)
            except NotFound:
                continue
        raise TryLater(
            f"{', '.join(self.created)} were written but do not read back yet. Run "
            f"{runnable('init', self._store.location)} again later."
        )


def _report(core: Core, clock: Clock, name: str, created: Sequence[str], found: Probe | None) -> Built:
    root = core.root
    held = read_notes(root.store, root.addenda, clock.now()).held
    problems = [
        *core.problems,
        *(f"{copy.name} looks like a conflict copy of {file.name}." for copy, file in core.conflict_copies()),
    ]
    notices = []
    if is_hand_kept(core):
        notices.append(f"This library was kept by hand. {runnable('upgrade --dry-run')} shows what memlib would add.")
    return Built(
        name,
        root.store.location,
        created,
        found,
        understood=list(understood(core)),
        not_understood=[*not_understood(core), *(f"{notice.file} is held: {notice.text}" for notice in held)],
        problems=problems,
        notices=notices,
    )


def default_location(config: Config, name: str | None) -> str:
    """Return the location of the library of this name if there is one, else a folder in the user's home."""
    if name is None and (chosen := config.implied()):
        return chosen
    return config.libraries.get(name or "") or str(Path.home() / "memlib" / (name or "main"))


def name_for(store: Store) -> str:
    """Return a name for a new library: that of the project's folder."""
    path = store.stat(store.root).name if store.traits.stable_ids else store.location
    folders = [part for part in re.split(r"[/\\:#]", path) if part != MEMORY]
    project = folders[-1].removesuffix(".git") if folders else ""
    return re.sub(r"[^\w' -]+", "-", project).strip("-' ")[:80] or "main"


def synced_folder_hints() -> list[str]:
    """Return a suggestion for each folder on this machine that a cloud keeps in step, or one for none."""
    return [
        f"{found.service} syncs {found.path}. A library there reaches your phone and needs no login: "
        + command_line("init", str(found.path / "memlib"))
        for found in platforms.synced_folders()
    ] or ["This library stays on this machine. One in a folder that a cloud's app syncs also reaches your phone."]


def understood(core: Core) -> Iterator[str]:
    """Yield what each core file was taken for."""
    for number, file in core.files.items():
        if number == INDEX_FILE:
            what = f"the index (routing rows: {len(core.index.rows)}, logged passes: {len(core.index.log)})"
        elif number == SHORT_TERM_FILE:
            subjects = ", ".join(entry.subject or "(no heading)" for entry in core.state.entries)
            what = f"the state of {subjects}" if subjects else "current state, with no entry yet"
        else:
            names = [name for name in core.routing.subjects if core.routing.route(name).number == number]
            what = f"the record of {', '.join(dict.fromkeys(names)) or 'every subject without a file of its own'}"
        yield f"{file.name}: {what}"
    yield f"Addenda waiting: {len(core.root.addenda)}"
    if core.holds_foreign_ids:
        yield "The index holds a cloud store's IDs. They are left alone: files are found by name, edited in place."


def not_understood(core: Core) -> Iterator[str]:
    """Yield what is missing or out of place, and what follows from that."""
    if INDEX_FILE in core.files:
        if not core.index.rows:
            yield f"{INDEX} has no routing table, so every subject goes to {LONG_TERM}"
        for row in core.index.unread_rows:
            yield f"{INDEX} has a routing row that names no numbered file: {row}"
        for name in POINTERS, LOG:
            if not core.index.table(name):
                yield f"{INDEX} has no {name} table; a pass adds it when needed"
    if LONG_TERM_FILE in core.files:
        for name in RECORD_SINCE, CORRECTIONS_LOG:
            if not core.records[LONG_TERM_FILE].section(name):
                yield f"{LONG_TERM} has no “{name}” section; a pass adds it when needed"
    known = {file.entry.id for file in core.files.values()} | {entry.id for entry in core.root.leases}
    for entry in core.root.files:
        if (
            entry.id in known
            or entry.name == BRIEFING
            or stamp_of(entry.name)
            or entry.name.startswith((".", ABSORBER))
        ):
            continue
        why = "is not in the routing table" if entry.name[0].isdigit() else "is neither a core file nor an addendum"
        yield f"{entry.name} {why}, so it is left alone"
