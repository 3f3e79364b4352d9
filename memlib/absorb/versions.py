"""Two versions of one growing note, taken by passes that could not see each other. Their common lines stand once."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from memlib.format.manifest import Change
from memlib.format.names import stamp_of
from memlib.format.record import Record, RecordEntry


class _Version(NamedTuple):
    entry: RecordEntry
    lines: Sequence[str]
    """The text that the entry's line numbers refer to."""

    @property
    def filled(self) -> list[int]:
        return [at for at in self.entry.body if self.lines[at].strip()]

    def shared_with(self, other: "_Version") -> int:
        """How many lines the two begin with, if they are versions of one note."""
        stamp, their_stamp = stamp_of(self.entry.source), stamp_of(other.entry.source)
        if not (stamp and their_stamp and stamp.key == their_stamp.key) or self.entry.digest == other.entry.digest:
            return 0
        own, theirs = ([each.lines[at] for at in each.filled] for each in (self, other))
        shared = min(len(own), len(theirs))
        # A name is used again after a pass, so the time has to agree too, unless it may be the store's.
        earliest = min(self.entry.time, other.entry.time)
        is_guessed = len(own) != len(theirs) and (not stamp.time or stamp.time - earliest > timedelta(days=1))
        return shared if own[:shared] == theirs[:shared] and (self.entry.time == other.entry.time or is_guessed) else 0


def without_recorded(lines: Sequence[str], changes: Sequence[Change]) -> list[Change]:
    """The changes to a record, without the lines that it has from a shorter or longer version of the same note."""
    if not any(change.kind == "entry" for change in changes):
        return list(changes)
    leaving = {change.note for change in changes if change.kind == "entry" and change.old}
    versions = defaultdict[tuple[str | None, str], list[_Version]](list)
    for version in (_Version(entry, lines) for entry in Record(lines).marked if entry.digest not in leaving):
        versions[_opening(version)].append(version)
    kept = []
    for change in changes:
        new = change.new.split("\n")
        if change.kind == "entry" and not change.old and (marked := Record(new).marked):
            version = _Version(marked[0], new)
            peers, filled = versions[_opening(version)], version.filled
            shared = max(map(version.shared_with, peers), default=0)
            peers.append(version)
            if shared and shared == len(filled):
                continue
            if shared:
                change = change._replace(new="\n".join(new[: filled[0]] + new[filled[shared - 1] + 1 :]))
        kept.append(change)
    return kept


def _opening(version: _Version) -> tuple[str | None, str]:
    """The subject and the first line, which any two versions have in common."""
    return version.entry.subject, next(filter(str.strip, (version.lines[at] for at in version.entry.body)), "")
