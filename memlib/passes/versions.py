"""Keeping a line from standing twice in the record, where two passes took two versions of one note.

A note has versions when a connector adds to it or a forget redacts it, while another machine still has the old text.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from memlib.format.manifest import Change
from memlib.format.names import stamp_of, untagged
from memlib.format.record import Record, RecordEntry
from memlib.view.occurrences import GAP

_NUDGE = timedelta(milliseconds=1)
"""By so much an entry is dated after one that it follows."""


def without_recorded(lines: Sequence[str], changes: Sequence[Change]) -> list[Change]:
    """Return the changes without the lines that the record has from another version of the same note."""
    if not any(change.kind == "entry" for change in changes):
        return list(changes)
    leaving = {change.note for change in changes if change.kind == "entry" and change.old}
    versions = defaultdict[object, list[_Version]](list)
    arriving = {line for change in changes if change.kind == "entry" for line in change.new.split("\n") if line.strip()}
    # A record that has none of the new lines need not be parsed.
    recorded = [] if arriving.isdisjoint(lines) else Record(lines).marked
    for version in (_Version(entry, lines) for entry in recorded if entry.digest not in leaving):
        for key in version.keys:
            versions[key].append(version)
    kept = []
    for change in changes:
        new = change.new.split("\n")
        if change.kind == "entry" and not change.old and (marked := Record(new).marked):
            version = _Version(marked[0], new)
            shared = {at for key in version.keys for peer in versions[key] for at in version.shared_with(peer)}
            for key in version.keys:
                versions[key].append(version)
            if shared and shared == set(version.filled):
                continue
            change = change._replace(new="\n".join(line for at, line in enumerate(new) if at not in shared))
        kept.append(change)
    return kept


class _Version(NamedTuple):
    """A record entry, as one of perhaps several versions of its note."""

    entry: RecordEntry
    lines: Sequence[str]
    """The text that the entry's line numbers refer to."""

    @property
    def filled(self) -> list[int]:
        """The numbers of the body's lines that are not blank."""
        return [at for at in self.entry.body if self.lines[at].strip()]

    @property
    def keys(self) -> list[object]:
        """What it has in common with any other version: its subject, and either its first line or its file."""
        first = next(filter(str.strip, (self.lines[at] for at in self.entry.body)), "")
        return [(self.entry.subject, each) for each in (first, untagged(self.entry.source))]

    def shared_with(self, other: "_Version") -> list[int]:
        """Return the numbers of the lines that the other has too, if they are versions of one note."""
        stamp, their_stamp = stamp_of(self.entry.source), stamp_of(other.entry.source)
        if not (stamp and their_stamp and stamp.key == their_stamp.key) or self.entry.digest == other.entry.digest:
            return []
        own, theirs = ([each.lines[at] for at in each.filled] for each in (self, other))
        if untagged(self.entry.source) == untagged(other.entry.source):
            numbers = self.filled
            # A line is never left out for one that has less of it.
            return [numbers[at] for at, line in _paired(own, theirs) if own[at] == line or GAP in own[at]]
        # Another file may hold another note of that minute, so the time has to agree too, unless it may be the store's.
        earliest, latest = sorted((self.entry.time, other.entry.time))
        is_guessed = len(own) != len(theirs) and (not stamp.time or earliest < stamp.time)
        count = min(len(own), len(theirs))
        is_version = own[:count] == theirs[:count] and (latest - earliest <= _NUDGE or is_guessed)
        return self.filled[:count] if is_version else []


def _paired(own: Sequence[str], theirs: Sequence[str]) -> list[tuple[int, str]]:
    """Pair the places of one version's lines with the other's lines, provided that the longer has all the shorter's."""
    shorter, longer = sorted((own, theirs), key=len)
    rest = enumerate(longer)
    places = [next((at for at, line in rest if _is_same(each, line)), -1) for each in shorter]
    if -1 in places:
        return []
    return [*zip(places, theirs, strict=True)] if longer is own else [*enumerate(theirs[at] for at in places)]


def _is_same(one: str, other: str) -> bool:
    """Whether two lines are equal, or one begins and ends like the other around what a forget has taken out."""
    if GAP not in one + other:
        return one == other
    redacted, line = (one, other) if GAP in one else (other, one)
    return line.startswith(redacted.partition(GAP)[0]) and line.endswith(redacted.rpartition(GAP)[2])
