"""Rewriting a file in place, so that a kill at any instant can be repaired.

The old and the new bytes go to a journal outside the library. Then the file gains a trailer that names the journal,
is overwritten, and is cut to length, which removes the trailer. So a torn file always says that it is torn, to a
process with another home and to another machine alike, and no edit by a person looks like one.

Callers hold the lock of the file's folder, except for `recover`, which takes it.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import BinaryIO, NamedTuple

from memlib.backends import disk
from memlib.backends.errors import StoreError, Unreadable
from memlib.backends.store import Remnant, Revise, UnsavedText
from memlib.local import folders, platforms

MARK = b"\0\nmemlib has not finished writing this file, and repairs it when it next runs. Journal: "


class Journal(NamedTuple):
    """The record of one write in place: its own file, the target's path, and the old and the new bytes."""

    file: Path
    target: str
    old: bytes
    new: bytes

    @classmethod
    def load(cls, file: Path) -> Journal:
        target, length, texts = disk.read_whole(str(file))[1].split(b"\0", 2)
        return cls(file, os.fsdecode(target), texts[: int(length)], texts[int(length) :])

    def save(self) -> None:
        header = b"%b\0%d\0" % (os.fsencode(self.target), len(self.old))
        platforms.write_durably(self.file, header + self.old + self.new, private=True)

    @property
    def span(self) -> int:
        """Where the trailer starts."""
        return max(len(self.old), len(self.new))

    @property
    def trailer(self) -> bytes:
        return MARK + os.fsencode(self.file) + b"\n"

    def tore(self, data: bytes) -> bool:
        """Tell whether this write alone can have left these bytes. A power cut keeps any of its blocks, or zeros."""
        written = self.new.ljust(self.span, b"\0") + self.trailer
        return self.span < len(data) <= len(written) and all(
            byte in (old, new, 0, None) for byte, old, new in zip_longest(data, self.old, written)
        )


def rewrite(path: str, old: bytes, new: bytes, home: Path, check: Callable[[], object]) -> None:
    """Change the file from `old` to `new`, keeping its inode. `check` runs last, and stops the write by raising."""
    journal = Journal(folders.JOURNAL.path(home) / f"{os.urandom(8).hex()}.pending", path, old, new)
    journal.save()
    try:
        check()
        file = _open(path)
    except (OSError, StoreError):
        journal.file.unlink()
        raise
    with file:
        try:
            _write(file, journal.span, journal.trailer)
            _finish(file, new)
        except OSError:
            with disk.published(path):
                _finish(file, old)
                journal.file.unlink()
            raise
    with suppress(OSError):
        journal.file.unlink()


def is_torn(data: bytes) -> bool:
    """Tell whether a file's bytes carry the trailer of an unfinished write."""
    return MARK in data


def repair(path: str, data: bytes) -> None:
    """Finish the write that left `data` in this file, or raise `Unreadable` if that could destroy anything."""
    file = Path(os.fsdecode(data.rpartition(MARK)[2].partition(b"\n")[0]))
    with suppress(FileNotFoundError, ValueError):
        journal = Journal.load(file)
        if journal.tore(data):
            _complete(journal, path)
            return
    raise Unreadable(
        f"Cannot read {disk.legible(path)}: a write to it was interrupted. If that was on another machine, run memlib "
        f"there. If the file was edited since, compare it with the copies in {disk.legible(str(file.parent))}, then "
        "delete memlib's closing line and the NUL characters before it."
    )


def recover(root: str, home: Path) -> Iterator[str]:
    """Settle every write below `root` that a kill interrupted, and yield what the user should know."""
    for file in sorted(folders.JOURNAL.path(home).glob("*.pending")):
        try:
            # A journal that is gone, before the lock or after it, belonged to a write that was merely under way.
            with disk.failures("repair the write recorded in", str(file)), suppress(FileNotFoundError):
                journal = Journal.load(file)
                if Path(journal.target).is_relative_to(root):
                    with platforms.locked(os.path.dirname(journal.target)):
                        notice = _settle(journal) if file.exists() else None
                    if notice:
                        yield notice
        except ValueError:
            yield f"The journal {file} is damaged, so it was not used. Delete it once you have checked the library."
        except StoreError as error:
            yield str(error)


def rescued_texts(home: Path) -> Iterator[UnsavedText]:
    """Yield the texts that `recover` set aside. Nothing says which library each is from, so all are given."""
    for file in _rescued(home):
        with disk.failures("read", str(file)):
            data = disk.read_whole(str(file))[1]
        yield UnsavedText(file.name, data)


def revise_rescued(home: Path, revise: Revise) -> None:
    """Replace each text that `rescued_texts` gives with what `revise` makes of it."""
    for file in _rescued(home):
        with disk.failures("change", str(file)):
            old = disk.read_whole(str(file))[1]
            if (new := revise(file.name, old)) is None:
                file.unlink()
            elif new != old:
                platforms.write_durably(file, new, private=True)


def clear(root: str, home: Path) -> Iterator[Remnant]:
    """Settle and delete the journals of the writes below `root`, and yield those that may still be needed."""
    known = _rescued(home)
    for _ in recover(root, home):
        pass
    yield from disk.delete_temporaries(folders.JOURNAL.path(home).glob(".*.tmp"))
    left = [file for file in folders.JOURNAL.path(home).glob("*.pending") if _may_concern(file, root)]
    for file in sorted({*left, *_rescued(home)}.difference(known)):
        yield Remnant(f"{file} holds the text of an interrupted write.", "Check the library, then delete that file.")


def _rescued(home: Path) -> list[Path]:
    return sorted(folders.JOURNAL.path(home).glob("*.md"))


def _may_concern(file: Path, root: str) -> bool:
    """Tell whether a journal may belong to the library at `root`.

    A journal whose file is gone may be this library's, from before it was moved.
    """
    try:
        target = Path(Journal.load(file).target)
        return target.is_relative_to(root) or not target.exists()
    except (OSError, ValueError, StoreError):
        return file.exists()


def _settle(journal: Journal) -> str | None:
    """Finish or drop one interrupted write, or set its texts aside if the file has changed since.

    Returns any notice.
    """
    data = disk.read_whole(journal.target)[1] if os.path.exists(journal.target) else None
    name = disk.legible(journal.target)
    if data in (journal.old, journal.new):
        journal.file.unlink()
        return None
    if data and journal.tore(data):
        _complete(journal, journal.target)
        return f"Finished an interrupted write to {name}."
    before, after = journal.file.with_suffix(".before.md"), journal.file.with_suffix(".after.md")
    platforms.write_durably(before, journal.old, private=True)
    platforms.write_durably(after, journal.new, private=True)
    journal.file.unlink()
    return (
        f"A write to {name} was interrupted and the file has changed since, so it was left as it is. "
        f"Its text before that write is in {before}, and the text being written is in {after}."
    )


def _complete(journal: Journal, path: str) -> None:
    disk.require_writable(path)
    with _open(path) as file:
        _finish(file, journal.new)
    # A copy of a torn file names the same journal, which the original still needs.
    if path == journal.target:
        journal.file.unlink()


def _open(path: str) -> BinaryIO:
    # Unbuffered, or bytes that a full disk refused would be sent again in the middle of the roll-back.
    return open(path, "r+b", buffering=0, opener=platforms.open_without_waiting)


def _write(file: BinaryIO, offset: int, data: bytes) -> None:
    file.seek(offset)
    rest = memoryview(data)
    while rest:
        rest = rest[file.write(rest) :]
    platforms.sync_file(file)


def _finish(file: BinaryIO, data: bytes) -> None:
    _write(file, 0, data)
    file.truncate(len(data))
    platforms.sync_file(file)
