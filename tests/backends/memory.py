"""A store in memory, which can have the traits of a folder or of a cloud drive."""

import copy
import hashlib
from dataclasses import dataclass, field
from datetime import datetime
from itertools import count

from memlib.backends.errors import BadName, Changed, Denied, NameTaken, NotFound, TooLarge, Unreadable
from memlib.backends.store import Content, Entry, Store, Traits, check_name
from memlib.clock import Clock


@dataclass(eq=False)
class Node:
    key: str
    name: str
    parent: "Node | None"
    data: bytes | None
    """None for a folder."""
    created: datetime
    modified: datetime
    children: dict = field(default_factory=dict)
    """Each name, with the nodes that hold it."""


class MemoryStore(Store):
    """`MemoryStore()` is like a folder, and `MemoryStore(stable_ids=True, exclusive_create=False)` like Drive."""

    def __init__(self, *, stable_ids=False, exclusive_create=True, lag=0.0, clock=None):
        if not (stable_ids or exclusive_create):
            raise ValueError("a path cannot tell two files of one name apart")
        self.traits = Traits(stable_ids, exclusive_create, lag)
        self._clock = clock or Clock()
        self._nodes = {}
        self._numbers = count(1)
        self._open_at(self._new_node("", None))

    def within(self, folder):
        inner = copy.copy(self)
        inner._open_at(self._folder(folder.id))
        return inner

    def list(self, folder):
        return [self._entry(node) for nodes in self._folder(folder).children.values() for node in nodes]

    def find(self, folder, name):
        check_name(name)
        return [self._entry(node) for node in self._folder(folder).children.get(name, ())]

    def stat(self, id):
        return self._entry(self._node(id))

    def read(self, entry, limit):
        node = self._file(entry.id)
        if len(node.data) > limit:
            raise TooLarge(f"{node.name} is too large: {len(node.data):,} bytes, over the limit of {limit:,}.")
        return Content(self._entry(node), node.data)

    def create(self, folder, name, data):
        parent = self._vacancy(folder, name)
        return self._attach(self._new_node(name, data), parent, name)

    def replace(self, entry, data, *, in_place=False):
        node = self._file(entry.id)
        if self.checksum(node.data) != entry.version:
            raise Changed(f"{node.name} has changed since it was read.")
        node.data, node.modified = data, self._clock.now()
        return self._entry(node)

    def make_folder(self, folder, name):
        parent = self._vacancy(folder, name)
        return self._attach(self._new_node(name, None), parent, name)

    def move(self, entry, folder, name):
        node = self._node(entry.id)
        parent = self._vacancy(folder, name)
        if node in self._lineage(parent):
            raise BadName(f"Cannot move {node.name} into itself.")
        self._detach(node)
        return self._attach(node, parent, name)

    def trash(self, entry):
        self._detach(self._node(entry.id))

    def checksum(self, data):
        return hashlib.sha256(data).hexdigest()

    def _open_at(self, node):
        self._top = node
        self.root = self._id(node)
        self.location = f"memory:{node.key}"

    def _new_node(self, name, data):
        now = self._clock.now()
        node = Node(f"id{next(self._numbers):06}", name, None, data, now, now)
        self._nodes[node.key] = node
        return node

    def _attach(self, node, parent, name):
        node.parent, node.name = parent, name
        parent.children.setdefault(name, []).append(node)
        return self._entry(node)

    def _detach(self, node):
        if node is self._top:
            raise Denied("The store's root cannot be moved or deleted.")
        node.parent.children[node.name].remove(node)
        node.parent = None

    def _vacancy(self, folder, name):
        check_name(name)
        parent = self._folder(folder)
        if self.traits.exclusive_create and parent.children.get(name):
            raise NameTaken(f"{name} already exists.")
        return parent

    def _lineage(self, node):
        """The node and its ancestors, up to this store's root if it is below it."""
        while node:
            yield node
            node = None if node is self._top else node.parent

    def _id(self, node):
        if self.traits.stable_ids:
            return node.key
        return "/".join(reversed([step.name for step in self._lineage(node) if step is not self._top])) or "."

    def _node(self, id):
        if self.traits.stable_ids:
            node = self._nodes.get(id)
        else:
            node = self._top
            for name in () if id == "." else id.split("/"):
                check_name(name)
                node = node and next(iter(node.children.get(name, ())), None)
        if self._top not in self._lineage(node):
            raise NotFound(f"{id} does not exist.")
        return node

    def _folder(self, id):
        node = self._node(id)
        if node.data is not None:
            raise NotFound(f"{node.name} is not a folder.")
        return node

    def _file(self, id):
        node = self._node(id)
        if node.data is None:
            raise Unreadable(f"{node.name} is a folder.")
        return node

    def _entry(self, node):
        parent = self._id(node if node is self._top else node.parent)
        if node.data is None:
            return Entry(self._id(node), node.name, parent, "folder", None, node.modified, node.created)
        digest = self.checksum(node.data)
        size = len(node.data)
        return Entry(self._id(node), node.name, parent, "file", size, node.modified, node.created, digest, digest)
