"""One process's connection to a volume. Every operation lets the others run first, and any can be struck by a fault."""

from contextlib import suppress

from memlib.backends.cloud.retry import RetryingStore
from memlib.backends.errors import Interrupted, NotFound, OutcomeUnknown, StoreError, Unreachable
from memlib.backends.store import Store
from memlib.passes.lease import DURATION
from tests.simulator.oracle import ARCHIVED_AFTER_UNDO, SAVED_IN_THE_GAP, own_part
from tests.simulator.volume import checksum


class Connection(Store):
    location = "simulated"

    def __init__(self, world, process):
        self._world, self._process, self._scheduler = world, process, world.scheduler
        self._volume, self._profile = world.volume_of(process.machine), world.profile
        self.root, self.traits = self._volume.root, world.profile.traits
        self.synced = world.profile.replicas > 1
        self._newest_seen = 0
        self._reserved = {}

    def within(self, folder):
        raise NotImplementedError("the simulated store is opened at the library's own folder")

    def checksum(self, data):
        return None if self._profile.local else checksum(data)

    def refresh(self):
        if self._profile.cloned:
            self._process.step()
            self._fetch()
        return ()

    def list(self, folder):
        return self._look("list", folder, lambda files: [e for e, _ in files.values() if e.parent == folder])

    def find(self, folder, name):
        return self.find_many(folder, [name])[name]

    def find_many(self, folder, names):
        def answer(files):
            found = [entry for entry, _ in files.values() if entry.parent == folder and entry.name in names]
            return {name: [entry for entry in found if entry.name == name] for name in names}

        return self._look("find", ", ".join(names), answer)

    def stat(self, id):
        return _present(id, self._look("stat", id, lambda files: files.get(id))).entry

    def read(self, entry, limit):
        def answer(files):
            content = files.get(entry.id)
            is_older = self._profile.cloud and (not content or content.entry.version < entry.version)
            return self._volume.files.get(entry.id) if is_older else content

        return _present(entry.name, self._look("read", entry.name, answer))

    def peek(self, entry, limit):
        """What the machine has without a request. It is taken to have read the library lately."""
        at = self._world.fetched[self._process.machine] if self._profile.cloned else -1
        content = self._volume.states[at].get(entry.id)
        return content and content.data

    def create(self, folder, name, data):
        # Drive is sent an ID that was reserved beforehand, so a request that is sent again makes no second file.
        exclusive = self.traits.exclusive_create
        id = None if exclusive else self._reserved.setdefault((folder, name, data), self._volume.reserve())
        entry = self._write("create", name, lambda: self._volume.create(folder, name, data, id))
        self._reserved.pop((folder, name, data), None)
        if len(self._volume.named(folder, name)) > 1:
            self._scheduler.fire("duplicate name", self._process.name)
        return entry

    def make_folder(self, folder, name):
        return self.create(folder, name, None)

    def replace(self, entry, data, *, in_place=False):
        def plan():
            planned = self._volume.replace(entry, data)
            if not self._profile.local:
                return planned
            saves = len(self._world.ledger.saves)
            self._process.sleep(0.02)
            now = self._volume.get(entry.id).data
            if now not in self._world.ledger.saves[saves:]:
                return self._volume.replace(entry, data)
            self._scheduler.fire("save between comparison and rename", self._process.name)
            self._world.ledger.excuse(SAVED_IN_THE_GAP, now, data, "hand")
            return planned

        return self._write("replace", entry.name, plan)

    def move(self, entry, folder, name):
        tokens = [token.encode() for token in self._process.running]

        def plan():
            planned, data = self._volume.move(entry, folder, name), self._volume.get(entry.id).data
            if name.startswith("mem-") and self._came_back(entry.id, folder) and not self._has_lease(tokens):
                self._world.ledger.excuse(ARCHIVED_AFTER_UNDO, own_part(data), b"")
            return planned

        return self._write("move", f"{entry.name} to {folder}/{name}", plan)

    def _came_back(self, id, archive):
        """Whether this file is in the root, and it or its bytes have been in the archive before."""
        entry, data = self._volume.get(id)
        earlier = (content for state in self._volume.states for content in state.values())
        was_archived = any(e.parent == archive and (e.id == id or d == data) for e, d in earlier)
        return entry.parent != archive != self.root and was_archived

    def _has_lease(self, tokens):
        leases = [data for path, data in self._volume.by_path() if path.startswith("absorbing")]
        return any(token in data for token in tokens for data in leases)

    def trash(self, entry):
        self._write("trash", entry.name, lambda: self._volume.trash(entry))

    def _arrive(self):
        process, scheduler = self._process, self._scheduler
        process.step()
        if process.running and scheduler.strikes("sleep past the lease", process.name):
            process.sleep(DURATION.total_seconds() * scheduler.random.uniform(1, 1.02))
        if scheduler.strikes("crash", process.name):
            process.crash()
        if not self._profile.local and scheduler.strikes("request refused", process.name):
            raise scheduler.random.choice((Interrupted, Unreachable))("The store did not take the request.")

    def _fetch(self):
        self._world.fetched[self._process.machine] = len(self._volume.states) - 1

    def _look(self, operation, what, answer):
        self._arrive()
        scheduler, states = self._scheduler, self._volume.states
        at = newest = len(states) - 1
        if self._profile.cloned:
            at = self._world.fetched[self._process.machine]
        elif self._profile.cloud and scheduler.chance("lagging read"):
            at = self._volume.state_at(scheduler.now - self._world.lag * scheduler.random.random() ** 2)
        result = answer(states[at])
        if at < newest and result != answer(states[newest]):
            went_back = at < self._newest_seen and result != answer(states[self._newest_seen])
            scheduler.fire("read that goes backwards" if went_back else "lagging read", self._process.name)
        self._newest_seen = max(self._newest_seen, at)
        if scheduler.trace is not None:
            scheduler.log(self._process.name, operation, what, "->", _shown(result), f"(state {at} of {newest})")
        return result

    def _write(self, operation, what, plan):
        self._arrive()
        scheduler, who = self._scheduler, self._process.name
        if scheduler.strikes("write that never lands", who):
            scheduler.log(who, operation, what, "-> outcome unknown")
            raise OutcomeUnknown("No reply came.")
        if self._profile.cloud and scheduler.strikes("write that lands late", who):
            scheduler.after(scheduler.random.uniform(0, self._world.lag), lambda: self._land(operation, what, plan))
            raise OutcomeUnknown("No reply came.")
        try:
            entry, change = plan()
            if self._profile.cloud and scheduler.strikes("success reported for a write that never lands", who):
                scheduler.log(who, operation, what, "-> nothing")
                # A store that gives its own hash of the bytes has them.
                return entry._replace(checksum=None)
            self._volume.commit(entry, change)
        except StoreError as error:
            scheduler.log(who, operation, what, "->", type(error).__name__)
            raise
        finally:
            self._fetch()
        scheduler.log(who, operation.upper(), what, "->", _shown(entry), f"(state {len(self._volume.states) - 1})")
        if scheduler.strikes("crash", who):
            self._process.crash()
        if scheduler.strikes("write that lands but reports failure", who):
            raise OutcomeUnknown("The reply was lost.")
        return entry

    def _land(self, operation, what, plan):
        with suppress(StoreError):
            self._volume.commit(*plan())
            self._scheduler.log(self._process.name, operation.upper(), what, "lands late")


class RetryingInTurn(RetryingStore):
    """The real retries, without the threads that no seed could order."""

    read_many = Store.read_many

    def peek(self, entry, limit):
        return self.inner.peek(entry, limit)


def _present(name, content):
    if not content:
        raise NotFound(f"{name} does not exist.")
    return content


def _shown(result):
    if isinstance(result, dict):
        result = [entry for entries in result.values() for entry in entries]
    if isinstance(result, list):
        return f"[{', '.join(entry.name for entry in result if not entry.name.startswith('0') or '(' in entry.name)}]"
    entry = getattr(result, "entry", result)
    return entry and f"{entry.id} {(entry.version or '')[:6]}"
