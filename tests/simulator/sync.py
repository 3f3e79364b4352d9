"""A sync client among the replicas of a folder. Each path travels alone, so a move arrives as two changes."""

from functools import partial
from itertools import count

from memlib.backends.store import Content
from tests.simulator.oracle import DISCARDED, RENAMED_IN_THE_ARCHIVE, own_part


class SyncClient:
    """Some time after a path changes, each replica exchanges it with `_shared`, which the others will get."""

    def __init__(self, world):
        self._world, self._scheduler, self._ledger = world, world.scheduler, world.ledger
        self._shared = dict(world.volumes[0].files)
        self._agreed = {
            machine: {path: _version(content) for path, content in self._shared.items()} for machine in world.machines
        }
        self._copies = count(1)
        for machine in world.machines:
            world.volume_of(machine).on_change = partial(self._notice, machine)

    def _notice(self, machine, path):
        if not self._is_agreed(machine, path):
            delay = self._scheduler.random.uniform(0, self._world.lag / 2)
            self._scheduler.after(delay, partial(self._exchange, machine, path))

    def _is_agreed(self, machine, path):
        own = self._world.volume_of(machine).files.get(path)
        return _version(own) == _version(self._shared.get(path)) == self._agreed[machine].get(path)

    def _exchange(self, machine, path):
        """An edit beats a deletion. Of two edits either may win, and the other becomes a conflict copy."""
        replica, agreed = self._world.volume_of(machine), self._agreed[machine]
        own, shared, change = replica.files.get(path), self._shared.get(path), {}
        if _version(own) == _version(shared) or _version(shared) == agreed.get(path):
            winner = own
        elif _version(own) == agreed.get(path) or not own:
            winner = shared
        elif not shared:
            winner = own
        else:
            winner, loser = self._scheduler.random.sample((own, shared), 2)
            change = self._set_aside(loser, winner, replica)
        agreed[path] = _version(winner)
        if _version(winner) != _version(own):
            change[path] = winner
        if change:
            self._scheduler.log("sync", "delivers" if winner else "deletes", *change, "on", machine)
            replica.commit(None, {id: each and self._arrived(each, machine) for id, each in change.items()})
        if _version(winner) != _version(shared):
            self._shared[path] = winner
            for other in self._world.machines:
                self._notice(other, path)

    def _arrived(self, content, machine):
        return Content(content.entry._replace(created=self._world.time_on(machine)), content.data)

    def _set_aside(self, loser, winner, replica):
        """Return the change that keeps the losing side of a conflict, if the client does keep it.

        Syncthing names a copy for the second of the conflict, so two losers can get one name. It copies no copy.
        """
        self._scheduler.fire("conflict copy", "sync")
        entry = loser.entry
        if entry.id.startswith("absorbed/mem-"):
            self._ledger.excuse(RENAMED_IN_THE_ARCHIVE, own_part(loser.data), b"")
        suffix = f" (conflicted copy {next(self._copies)}).md"
        if self._world.profile.conflict_names_collide:
            if ".sync-conflict-" in entry.name:
                self._discard(loser, winner)
                return {}
            suffix = f".sync-conflict-{int(self._scheduler.now // self._world.lag)}.md"
        copy = entry._replace(id=entry.id.removesuffix(".md") + suffix, name=entry.name.removesuffix(".md") + suffix)
        if copy.id in replica.files:
            self._discard(replica.files[copy.id], loser)
        return {copy.id: Content(copy, loser.data)}

    def _discard(self, gone, kept):
        """Only a person's edits, and the notes of a connector that adds no suffix, may be lost so."""
        self._scheduler.fire("conflict names that collide", "sync")
        self._ledger.excuse(DISCARDED, gone.data, kept.data, "hand")
        if any(gone.data.startswith(note) for note in self._ledger.plainly_named):
            self._ledger.excuse(DISCARDED, own_part(gone.data), b"")


def _version(content):
    return content and (content.entry.version or "folder")
