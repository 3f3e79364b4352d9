"""What all the manifests in the archive say together."""

from collections.abc import Iterable
from datetime import datetime

from memlib.format.manifest import Change, Manifest
from memlib.format.mark import pass_number
from memlib.format.state import split_time
from memlib.format.times import LONG_AGO, read_time
from memlib.layout.archive import Archive
from memlib.rules.state import wording


class History:
    """Every pass, oldest first, without the parts of its manifest that only a commit needs."""

    def __init__(self, archive: Archive) -> None:
        lean = {manifest.pass_id: _lean(manifest) for manifest in archive.all_manifests()}
        self.passes = sorted(lean.values(), key=lambda manifest: (pass_number(manifest.pass_id), manifest.pass_id))
        undone = {manifest.undoes for manifest in self.passes}
        self.standing = [each for each in self.passes if each.pass_id not in undone and not each.undoes]
        self.began = min((read_time(manifest.time) or LONG_AGO for manifest in self.passes), default=None)

    def departures(self) -> dict[str, datetime]:
        """By its wording, when each item last left state."""
        return {
            wording(departure.text): read_time(manifest.time) or LONG_AGO
            for manifest in self.standing
            for departure in manifest.departures
        }

    def changes_since(self, number: int, mark: str, pass_id: str | None) -> list[Change]:
        """All that passes have changed in this file since it bore this `Last absorbed` value."""
        writers = [each for each in self.passes if any(edit.number == number for edit in each.files)]
        seen = pass_number(pass_id)
        if not pass_id:
            found_it = (each for each in writers if any((e.number, e.previous) == (number, mark) for e in each.files))
            seen = min((pass_number(each.pass_id) for each in found_it), default=1) - 1
        later = [
            each for each in writers if each.pass_id != pass_id and pass_number(each.pass_id) >= seen + (not pass_id)
        ]
        standing = {each.pass_id for each in self.standing}
        due = [each for each in later if each.pass_id in standing or 0 < pass_number(each.undoes) <= seen]
        return net(change for each in due for change in each.changes_to(number))


def _lean(manifest: Manifest) -> Manifest:
    return manifest._replace(
        addenda=tuple(note._replace(spans=(), taken="") for note in manifest.addenda),
        files=tuple(edit._replace(reversals=()) for edit in manifest.files),
        covered="",
        restores=(),
    )


def net(changes: Iterable[Change]) -> list[Change]:
    """Changes of several passes as those of one: text that was added and replaced again is left out."""
    result: dict[object, Change] = {}
    for change in changes:
        earlier = result.pop(_key(change, change.old), None) if change.old else None
        change = change._replace(old=earlier.old) if earlier else change
        if change.new or change.old:
            result.setdefault(_key(change, change.new) if change.new else change, change)
    return list(result.values())


def _key(change: Change, text: str) -> object:
    if change.kind == "entry":
        return change.kind, change.note, change.subject
    return change.kind, change.file, change.subject, change.anchor, split_time(text)[0]
