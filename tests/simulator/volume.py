"""What a store truly holds, and every state that it has been in. Nothing here takes time or fails by chance."""

import hashlib
from bisect import bisect_right
from itertools import count

from memlib.backends.errors import Changed, NameTaken, NotFound
from memlib.backends.store import Content, Entry, check_name


def checksum(data):
    return hashlib.sha1(data).hexdigest()


class Volume:
    def __init__(self, scheduler, profile):
        self.scheduler, self.profile = scheduler, profile
        self.root = "root" if profile.cloud else "."
        self.states, self._times = [{}], [float("-inf")]
        """Each state maps IDs to contents. A folder's data is None."""
        self.on_change = lambda id: None
        self._numbers = count(1)

    @property
    def files(self):
        return self.states[-1]

    def state_at(self, time):
        return bisect_right(self._times, time) - 1

    def forget_history(self):
        self.states, self._times = [self.files], [float("-inf")]

    def by_path(self):
        """Each file's path and bytes. A path can occur twice where a name can."""
        return [
            (entry.name if entry.parent == self.root else f"{self.files[entry.parent].entry.name}/{entry.name}", data)
            for entry, data in self.files.values()
            if data is not None
        ]

    def get(self, id):
        if id not in self.files:
            raise NotFound(f"{id} does not exist.")
        return self.files[id]

    def named(self, folder, name):
        return [entry for entry, _ in self.files.values() if entry.name == name and entry.parent == folder]

    def reserve(self):
        return f"id{next(self._numbers):04}"

    def create(self, folder, name, data, reserved=None):
        """Returns the entry and the change that makes it so, as the other writes do. `commit` makes the change."""
        if self.profile.create_overwrites and data is not None and (taken := self.named(folder, name)):
            return self.overwrite(taken[0].id, data)
        if reserved and any(reserved in state for state in self.states):
            raise NameTaken(f"{name} was created already.")
        id, now = self._place(folder, name, reserved or self.reserve()), self._now()
        if data is None:
            entry = Entry(id, name, folder, "folder", None, now, now)
            return entry, {id: Content(entry, None)}
        return self._filled(Entry(id, name, folder, "file", 0, now, now), data)

    def replace(self, entry, data):
        if self.get(entry.id).entry.version != entry.version and not self.profile.replace_is_blind:
            raise Changed(f"{entry.name} has changed since it was read.")
        return self.overwrite(entry.id, data)

    def overwrite(self, id, data):
        return self._filled(self.get(id).entry, data)

    def move(self, entry, folder, name):
        old, data = self.get(entry.id)
        new = old._replace(id=self._place(folder, name, old.id), parent=folder, name=name)
        if self.profile.moves_change_versions:
            new = new._replace(version=self._revision())
        return new, {old.id: None, new.id: Content(new, data)}

    def trash(self, entry):
        return self.get(entry.id).entry, {entry.id: None}

    def commit(self, entry, change):
        self.states.append({id: content for id, content in (self.files | change).items() if content})
        self._times.append(self.scheduler.now)
        for id in change:
            self.on_change(id)
        return entry

    def _place(self, folder, name, key):
        check_name(name)
        if folder != self.root:
            self.get(folder)
        if self.profile.traits.exclusive_create and self.named(folder, name):
            raise NameTaken(f"{name} already exists.")
        return key if self.profile.cloud else name if folder == self.root else f"{folder}/{name}"

    def _now(self):
        """A folder dates a file by its writer's clock, and any other store by a right one."""
        return self.scheduler.acting.now() if self.profile.local and self.scheduler.acting else self.scheduler.time

    def _revision(self):
        return f"r{next(self._numbers):05}"

    def _filled(self, entry, data):
        digest = checksum(data)
        entry = entry._replace(
            size=len(data),
            modified=self._now(),
            version=self._revision() if self.profile.cloud else digest,
            checksum=None if self.profile.local else digest,
        )
        return entry, {entry.id: Content(entry, data)}
