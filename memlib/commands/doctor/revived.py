"""Forgotten text that is in the library again: in an older copy that came back, or after a forget that was killed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cache

from memlib.backends.store import Entry
from memlib.commands.doctor.findings import Problem, problem, repairable
from memlib.commands.doctor.history import PassHistory
from memlib.commands.forget.sweep import LibraryFile, LibraryFiles, Sweep, manifest_in
from memlib.errors import TryLater
from memlib.format.addendum import CLOCK_SLACK, MOST_SKEW
from memlib.format.amounts import listed
from memlib.format.document import Document
from memlib.format.encoding import NotText
from memlib.format.index import Index
from memlib.format.items import without_bullet
from memlib.format.manifest import Manifest
from memlib.format.mark import new_pass_id, pass_number, read_mark
from memlib.format.names import (
    EPISODES,
    FORGOTTEN,
    INDEX_FILE,
    SHORT_TERM_FILE,
    digest,
    folded,
)
from memlib.format.record import Record
from memlib.format.state import read_earlier, read_state, said_in, split_time
from memlib.format.times import read_time, start_of, write_time
from memlib.format.tombstone import Tombstone
from memlib.local import activity
from memlib.local.invocation import runnable
from memlib.passes.lease import Lease
from memlib.passes.staleness import missed_pass
from memlib.view.archive import Archive
from memlib.view.core import Core
from memlib.view.notes import note_in
from memlib.view.root import Root
from memlib.view.tombstones import Spared, due_for_note, redact, time_of_episode

KIND = "forgotten text"


def revived_problems(core: Core, history: PassHistory, now: datetime) -> Iterator[Problem]:
    """Yield a problem if any file holds forgotten text. A waiting note is left to the next pass."""
    if not core.root.tombstones:
        return
    waiting = {entry.id for entry in core.root.addenda}
    rewrites = _sweep(core, history, now).rewrites
    if paths := [each.file.path for each in rewrites if each.edits and each.file.content.entry.id not in waiting]:
        text = f"text that was forgotten is back, or was never removed, in: {listed(paths)}"
        found = problem(KIND, paths[0], text, f"{runnable('doctor --fix')} removes it.", "|".join(paths))
        yield repairable(found, restores_text=False)


def unfinished_forgets(core: Core) -> Iterator[Problem]:
    """Yield a problem for each forget that left a tombstone but no row in the log, which is written last.

    One that is older than the log's rows cannot be judged.
    """
    logged = [row.pass_id for row in core.index.passes]
    in_order = sorted(core.root.tombstones, key=lambda each: (each.time, each.pass_id in logged))
    latest = {tombstone.salt: tombstone for tombstone in in_order}
    oldest = pass_number(logged[0]) if logged else 0
    for each in latest.values():
        if each.pass_id not in logged and pass_number(each.pass_id) >= oldest:
            text = f"the forget of {write_time(each.time, 'minutes')} was interrupted, so copies may remain"
            yield problem("unfinished forget", FORGOTTEN, text, "Run the same forget again.", each.pass_id)


def remove_revived(lease: Lease, root: Root, history: PassHistory) -> None:
    """Remove forgotten text from every file, and from the store's old versions of those files."""
    written, is_complete = _sweep(Core(root), history, lease.clock.now()).write(lease)
    if written:
        root.store.erase_traces(written)
        activity.keep("tombstones", root.store.location)
    if not is_complete:
        raise TryLater("A file changed while forgotten text was being removed from it. Try again.")


def _sweep(core: Core, history: PassHistory, now: datetime) -> Sweep:
    """Plan the removal of forgotten text from every file. Writes nothing to the library.

    Each tombstone is applied only to what is older, so that what the user has said again stays. Searching is slow, so
    this machine notes the files in folders that it found clean, and for which tombstones.
    """
    location, archive = core.root.store.location, Archive(core.root.store, core.archive)
    noted = activity.kept("swept", location)
    clean, checked = set(noted.get("files", ())), noted.get("tombstones", ())
    numbers = {file.entry.id: number for number, file in core.files.items()}
    copies = {entry.id: file.number for entry, file in core.conflict_copies()}
    every = [each.values_only() if _is_misdated(each, history, now) else each for each in core.root.tombstones]
    newer_notes = defaultdict[str, list[str]](list)
    """By a tombstone's pass, the texts of the notes that came after it, although their lines may be dated before."""

    is_said_again = cache(lambda tombstone: _is_said_again(tombstone, newer_notes[tombstone.pass_id]))
    ids = {each.pass_id for each in history.passes} | {each.pass_id for each in every}
    have_crossed = len(ids) > len(set(map(pass_number, ids)))

    def may_be_unaware(manifest: Manifest, tombstone: Tombstone) -> bool:
        """Whether a later pass may have run where the forget had not arrived, or have text from one that did."""
        return have_crossed or _is_near(read_time(manifest.time) or now, tombstone)

    def if_said_again(tombstone: Tombstone) -> Spared:
        return lambda *_: is_said_again(tombstone)

    def due(file: LibraryFile) -> Sequence[tuple[Tombstone, Spared | None]]:
        entry = file.content.entry
        said, is_clean = entry.modified, _version(file.path, entry) in clean
        tombstones = [each for each in every if not (is_clean and each.pass_id in checked)]
        with suppress(NotText):
            if (number := (numbers | copies).get(entry.id)) is not None:
                lines = Document.of(file.content.data).lines
                is_doubtful = (
                    number == INDEX_FILE or entry.id in copies or missed_pass(core.files[number], core.index, archive)
                )
                return [
                    (each, _later_lines(lines, number, each, bool(is_doubtful), newer_notes[each.pass_id]))
                    for each in tombstones
                ]
            if file.role == "note":
                note = note_in(file.content, now)
                older = {each.pass_id for each in due_for_note(note, entry.modified, every)}
                text = note.text
                for each in (each for each in every if each.pass_id not in older):
                    newer_notes[each.pass_id].append(text)
                return [(each, None) for each in tombstones if each.pass_id in older]
            if EPISODES in folded(file.path).split("/"):
                said = time_of_episode(file.content)
        if manifest := manifest_in(file):
            return [
                (each, None if is_later else if_said_again(each))
                for each in tombstones
                if (is_later := each.follows(manifest.pass_id)) or may_be_unaware(manifest, each)
            ]
        return [(each, None) for each in tombstones if each.covers(said)]

    sweep = Sweep(LibraryFiles(core), due, now)
    doubtful = {*sweep.files.unread, *(each.file.path for each in sweep.rewrites)}
    files = [_version(path, entry) for path, entry in sweep.files.entries if "/" in path and path not in doubtful]
    activity.keep("swept", location, files=files, tombstones=[each.pass_id for each in core.root.tombstones])
    return sweep


def _is_misdated(tombstone: Tombstone, history: PassHistory, now: datetime) -> bool:
    """Whether a tombstone's time is in the future, or was so for a pass that came after it."""
    later = (each for each in history.passes if pass_number(each.pass_id) > pass_number(tombstone.pass_id))
    return tombstone.time > min([now, *(read_time(each.time) or now for each in later)]) + CLOCK_SLACK


def _is_said_again(tombstone: Tombstone, newer_notes: Sequence[str]) -> bool:
    return any(redact(text, tombstone).edits for text in newer_notes)


def _is_near(time: datetime, tombstone: Tombstone) -> bool:
    """Whether a time is so soon after a tombstone that a wrong clock or a slow sync may have turned the two round."""
    return time < tombstone.time + 7 * MOST_SKEW


def _version(path: str, entry: Entry) -> str:
    return digest(f"{path} {entry.size} {entry.modified.timestamp()}")


def _later_lines(
    lines: Sequence[str], number: int, tombstone: Tombstone, is_doubtful: bool, newer_notes: Sequence[str]
) -> Spared:
    """Return a test for the lines of a core file that were said after the tombstone, and so are spared.

    A line without a time is old only in an older copy of its file.
    """
    last = new_pass_id(Index(lines).last_number, "") if number == INDEX_FILE else read_mark(lines).pass_id
    is_older_copy = is_doubtful and tombstone.follows(last)
    if number == SHORT_TERM_FILE:
        state = read_state(lines)
        entries = [*state.entries, *filter(None, [state.carried_up])]
        times = {at: i.time for e in entries for i in e.items if i.is_dated for at in range(i.start, i.end)}
        times = {at: time for at, time in times.items() if time.time() != datetime.min.time()}
        # An earlier value has its own day, however late the item is that it stands under.
        earlier = {at: read_earlier(lines[at].strip()) for at in times if lines[at].startswith(" ")}
        times |= {at: start_of(value.day) for at, value in earlier.items() if value and value.day}
    else:
        times = {at: entry.time for entry in Record(lines).marked for at in range(entry.start, entry.body.stop)}

    def is_later(at: int, line: str) -> bool:
        if at not in times:
            return not is_older_copy
        if is_older_copy:
            return not tombstone.covers(times[at])
        if not tombstone.covers(times[at]):
            return True
        if not tombstone.covers(_latest(times[at])):
            return _is_said_again(tombstone, newer_notes)
        words = without_bullet(said_in(split_time(line)[0].strip()))
        return any(words in text for text in newer_notes)

    return is_later


def _latest(time: datetime) -> datetime:
    """Return the latest moment that a stored time may stand for.

    An item's time is cut to the second, that of a note without front matter to the minute, and an earlier value's to
    the day.
    """
    if time.microsecond:
        return time
    if time.time() == datetime.min.time():
        return time + timedelta(days=1)
    return time + (timedelta(seconds=1) if time.second else timedelta(minutes=1))
