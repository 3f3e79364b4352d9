"""A store that tells a test before and after each operation, so that the test can interfere at that instant."""

from memlib.backends.store import Store

WRITES = ("create", "replace", "make_folder", "move", "trash", "redact", "erase", "erase_traces")


class Killed(BaseException):
    """The process died here: no handler gets to tidy up."""


class Watched(Store):
    """Calls `watch(moment, operation, name)`. Batches go through the default loops, so each part is seen."""

    def __init__(self, inner, watch):
        self.inner, self.watch = inner, watch
        self.root, self.location, self.traits = inner.root, inner.location, inner.traits
        self.local_folder, self.cloned_from = inner.local_folder, inner.cloned_from

    def _do(self, operation, name, *arguments, **options):
        self.watch("before", operation, name)
        result = getattr(self.inner, operation)(*arguments, **options)
        self.watch("after", operation, name)
        return result

    def within(self, folder):
        return Watched(self.inner.within(folder), self.watch)

    def list(self, folder):
        return self._do("list", folder, folder)

    def find(self, folder, name):
        return self._do("find", name, folder, name)

    def stat(self, id):
        return self._do("stat", id, id)

    def read(self, entry, limit):
        return self._do("read", entry.name, entry, limit)

    def create(self, folder, name, data):
        return self._do("create", name, folder, name, data)

    def replace(self, entry, data, *, in_place=False):
        return self._do("replace", entry.name, entry, data, in_place=in_place)

    def make_folder(self, folder, name):
        return self._do("make_folder", name, folder, name)

    def move(self, entry, folder, name):
        return self._do("move", entry.name, entry, folder, name)

    def trash(self, entry):
        return self._do("trash", entry.name, entry)

    def redact(self, entry, data, *, in_place=False):
        if entry.kind == "document":
            return super().redact(entry, data)
        return self._do("redact", entry.name, entry, data, in_place=in_place)

    def erase(self, entry):
        return self._do("erase", entry.name, entry)

    def erase_traces(self, entries):
        return self._do("erase_traces", "", entries)

    def unsaved(self):
        return self._do("unsaved", "")

    def revise_unsaved(self, revise):
        return self._do("revise_unsaved", "", revise)

    def checksum(self, data):
        return self.inner.checksum(data)

    def refresh(self):
        return self.inner.refresh()


def once(moment, operation, name, action):
    """A watcher that acts the first time that this operation is made on a name that starts so."""
    pending = [action]

    def watch(*event):
        if pending and event[:2] == (moment, operation) and event[2].startswith(name):
            pending.pop()()

    return watch


def kill():
    raise Killed


def kill_at(step, *, reads=True):
    """A watcher that kills at its nth call, and at every later one.

    Without `reads`, only the calls before and after a write count. A kill between two writes leaves the same store.
    """
    left = step + 1

    def watch(_moment, operation, _name):
        nonlocal left
        left -= reads or operation in WRITES
        if left <= 0:
            kill()

    return watch
