"""A sync client between two replicas of a folder. Each path travels alone, so a move arrives as two changes."""

from functools import partial
from itertools import count

from memlib.backends.store import Content
from tests.simulator.oracle import RENAMED_IN_THE_ARCHIVE, own_part


class SyncClient:
    def __init__(self, scheduler, replicas, delay, ledger):
        self._ledger = ledger
        self._scheduler, self._replicas, self._delay = scheduler, replicas, delay
        self._agreed = {path: content.entry.version for path, content in replicas[0].files.items()}
        self._copies = count(1)
        for replica in replicas:
            replica.on_change = self._notice

    def _notice(self, path):
        self._scheduler.after(self._scheduler.random.uniform(0, self._delay), partial(self._carry, path))

    def _carry(self, path):
        """An edit beats a deletion. Of two edits either may win, and the other becomes a conflict copy."""
        sides = self._scheduler.random.sample(self._replicas, 2)
        versions = [_version(side, path) for side in sides]
        changed = [version != self._agreed.get(path) for version in versions]
        if versions[0] != versions[1]:
            if not changed[0] or (changed[1] and versions[0] is None):
                sides.reverse()
            winner, loser = sides
            change = {path: winner.files.get(path)}
            if all(changed) and None not in versions:
                self._scheduler.fire("conflict copy", "sync")
                change |= self._set_aside(loser.files[path])
                if path.startswith("absorbed/mem-"):
                    self._ledger.excuse(RENAMED_IN_THE_ARCHIVE, own_part(loser.files[path].data), b"")
            verb = "delivers" if change[path] else "deletes"
            self._scheduler.log("sync", verb, *change, "on", "AB"[self._replicas.index(loser)])
            loser.commit(None, change)
        self._agreed[path] = _version(sides[0], path)

    def _set_aside(self, content):
        entry, suffix = content.entry, f" (conflicted copy {next(self._copies)}).md"
        copy = entry._replace(id=entry.id.removesuffix(".md") + suffix, name=entry.name.removesuffix(".md") + suffix)
        return {copy.id: Content(copy, content.data)}


def _version(replica, path):
    return (replica.files[path].entry.version or "folder") if path in replica.files else None
