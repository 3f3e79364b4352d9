"""Checking a library's layout, its IDs and the age of its probe against the store itself."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta

from memlib.backends.errors import NotFound
from memlib.backends.store import Entry, outcome
from memlib.commands.doctor.findings import Problem, problem, repairable
from memlib.commands.doctor.history import PassHistory
from memlib.format.document import Splice
from memlib.format.index import BY_LISTING, FORMAT, id_splices
from memlib.format.manifest import Change, Notice
from memlib.format.names import (
    ARCHIVE,
    INDEX_FILE,
    LONG_TERM_FILE,
    MEMORY,
)
from memlib.format.record import ARCHITECTURE, section_name
from memlib.format.times import LONG_AGO, day_in, write_day
from memlib.local.invocation import runnable
from memlib.view.core import Core
from memlib.view.lines import waiting_lines
from memlib.view.routing import file_subject
from memlib.view.view import View

PROBE_LIFE = timedelta(days=90)


def layout_problems(core: Core, history: PassHistory) -> Iterator[Problem]:
    """Yield the problems of the archive folder, the routing table, the IDs and the read protocol."""
    index = core.files[INDEX_FILE].name
    if not core.archive:
        found = problem("no archive", ARCHIVE, "the folder is missing", f"{runnable('doctor --fix')} creates it.")
        yield repairable(found, restores_text=False)
    yield from _id_problems(core)
    known = {file.entry.id for file in core.files.values()} | {entry.id for entry, _ in core.conflict_copies()}
    routed = {row.name.casefold() for row in core.rows}
    for entry in core.root.files:
        is_subject_file = re.fullmatch(r"(?!0[012]\D)\d\d[-_ ].+\.md", entry.name) and entry.kind == "file"
        if is_subject_file and entry.id not in known and entry.name.casefold() not in routed:
            text = f"it is not in the routing table of {index}, so nothing is filed in it and no assistant reads it"
            found = problem("unrouted", entry.name, text, f"{runnable('doctor --fix')} adds a row for it.")
            yield repairable(found, [Change("route", INDEX_FILE, _route(core, entry, history))], restores_text=False)
    words = " ".join(core.lines(INDEX_FILE)).casefold()
    if not (ARCHIVE in words and re.search(r"\bcount", words)):
        text = "its read protocol does not say both to count the waiting addenda and to ignore absorbed/"
        yield problem(
            "read protocol", index, text, f"{runnable('upgrade')} adds those two steps, for assistants without memlib."
        )


def _route(core: Core, entry: Entry, history: PassHistory) -> str:
    """Return a file's routing row: the one that a split gave it, which an older index lacks, or else a new one."""
    for manifest in reversed(history.standing):
        if any(new.name == entry.name for new in manifest.creations) and manifest.changes_to(INDEX_FILE):
            return manifest.changes_to(INDEX_FILE)[0].new
    id = BY_LISTING if core.holds_foreign_ids else f"`{entry.id}`"
    subject = re.sub("[-_]", " ", file_subject(entry.name))
    return core.index.route_row(int(entry.name[:2]), entry.name, id, f"when the work touches {subject}")


def _id_problems(core: Core) -> Iterator[Problem]:
    """Yield a problem for each ID in the index that leads elsewhere, and for a file that holds its own ID.

    A cloud's IDs, seen through its synced folder, cannot be checked and must be left alone.
    """
    store, index = core.root.store, core.files[INDEX_FILE].name
    if core.holds_foreign_ids:
        return
    actual = {number: file.entry.id for number, file in core.files.items() if number != INDEX_FILE}
    given = {row.number: row.id for row in core.rows if row.id and row.number in actual}
    wrong = {n: actual[n] for n, id in given.items() if id != actual[n] and not id.endswith(f"/{actual[n]}")}
    own = {MEMORY.casefold(): store.root, **({ARCHIVE: core.archive.id} if core.archive else {})}
    folders = {
        name: id
        for name, id in own.items()
        if store.traits.stable_ids and core.index.folders.get(name) not in (None, id)
    }
    for number, id in wrong.items():
        yield _wrong_id(core, core.files[number].name, id_splices(core.index, {number: id}, {}))
    for name, id in folders.items():
        yield _wrong_id(core, f"the folder {name}", id_splices(core.index, {}, {name: id}))
    if not store.traits.stable_ids:
        return
    for row in core.index.pointers:
        id = _opaque_id(row, store.root)
        if id and isinstance(outcome(store.stat, id), NotFound):
            text = f"the ID of the external pointer “{row[0]}” leads to nothing in this account"
            yield problem("unresolved ID", index, text, "Correct or remove its row.", id)
    for file in core.files.values():
        if file.entry.id in file.document.text:
            remedy = (
                "Refer to it by name: an ID written into its own file is wrong after any copy, which gets a new ID."
            )
            yield problem("own ID", file.name, "it contains its own ID", remedy)


def _wrong_id(core: Core, name: str, splices: Iterable[Splice]) -> Problem:
    changes = [Change("route", INDEX_FILE, each.lines[0], core.index.lines[each.start]) for each in splices]
    text = f"the ID that it gives for {name} does not lead there, so an assistant that goes by IDs is misled"
    found = problem(
        "unresolved ID", core.files[INDEX_FILE].name, text, f"{runnable('doctor --fix')} puts the right one in.", name
    )
    return repairable(found, changes, restores_text=False)


def _opaque_id(row: Sequence[str], example: str) -> str:
    """Return a pointer's ID if it has the form of this store's own, and otherwise nothing."""
    found = re.fullmatch(r"`([\w!:-]{10,})`", row[1]) if len(row) > 1 else None
    return found[1] if found and found[1].rpartition(":")[0] == example.rpartition(":")[0] else ""


def probe_problems(view: View) -> Iterator[Problem]:
    """Yield a problem unless the library records a recent probe of what its store can do."""
    probed = max((day_in(text) or time for text, time in _architecture(view) if _is_probe(text)), default=LONG_AGO)
    if view.now - probed <= PROBE_LIFE:
        return
    if probed > LONG_AGO:
        text = f"its last probe is from {write_day(probed)}, over 90 days ago"
    else:
        text = "it records no dated probe"
    yield problem("old probe", view.core.files[LONG_TERM_FILE].name, text, f"Run {runnable('probe')}.", str(probed))


def notices(view: View) -> Iterator[Notice]:
    """Yield what is worth knowing about the library, although nothing needs mending."""
    core = view.core
    if core.index.format < FORMAT:
        text = f"it does not teach assistants (also), (now) and (no longer); {runnable('upgrade')} brings it up to date"
        yield Notice(core.files[INDEX_FILE].name, text)
    for file in (file for file in core.files.values() if not file.entry.writable):
        yield Notice(file.name, "no pass can write it from here: it is read-only or, in git, has an uncommitted edit")
    for entry in core.root.addenda:
        if entry.kind == "document":
            yield Notice(entry.name, "its writer let it become a native document; it is absorbed from an export")
    if not any(re.search(r"(?i)trigger|skill|hook", text) for text, _ in _architecture(view)):
        text = "it records neither a filing-time trigger, which reminds an assistant to file, nor why there is none"
        yield Notice(core.files[LONG_TERM_FILE].name, text)


def _architecture(view: View) -> Iterator[tuple[str, datetime]]:
    """Yield what the library says of its own workings, with the time: in that section, or filed under its name."""
    for item in view.core.records[LONG_TERM_FILE].items:
        if ARCHITECTURE in (item.section, item.entry and section_name(item.entry.subject or "")):
            yield item.text, item.entry.time if item.entry else LONG_AGO
    lines = waiting_lines(view.notes, view.core.routing)
    yield from ((line.text, line.time) for line in lines if section_name(line.subject or "") == ARCHITECTURE)


def _is_probe(text: str) -> bool:
    return bool(re.search(r"(?i)probe|capabilit|connector|creat|\bedit", text))
