"""Dropbox's view of the emulated files: paths that ignore case, addresses below an ID, and metadata."""

import hashlib
import unicodedata
from functools import cache

BLOCK = 4 * 1024 * 1024
DISALLOWED = ("desktop.ini", "thumbs.db", ".ds_store", ".dropbox")


def tagged(*tags):
    """A union's value from its nested tags. The last may be a whole value."""
    first, *rest = tags
    if not isinstance(first, str):
        return first
    return {".tag": first} | ({first: tagged(*rest)} if rest else {})


class Refused(Exception):
    """A route's own error, which is always a 409."""

    def __init__(self, *tags):
        self.error = tagged(*tags)


def digest(data):
    whole = hashlib.sha256()
    for start in range(0, len(data), BLOCK):
        whole.update(hashlib.sha256(data[start : start + BLOCK]).digest())
    return whole.hexdigest()


@cache
def fold(name):
    return unicodedata.normalize("NFC", name).lower()


def _is_malformed(name):
    return name in ("", ".", "..") or name.endswith(" ") or len(name) > 255 or "\\" in name or "\0" in name


class Space:
    """The files below `top`, the namespace that one request is rooted in."""

    def __init__(self, files, top):
        self.files, self.top = files, top

    def line(self, node):
        """The node and its folders below the top, outermost first. None if it is outside."""
        if node.id == self.top:
            return []
        above = self.line(self.files.nodes[node.parent]) if node.parent else None
        return None if above is None else [*above, node]

    def path(self, node):
        return "".join(f"/{each.name}" for each in self.line(node))

    def child(self, folder, name):
        key = fold(name)
        return next((node for node in self.files.children(folder.id) if fold(node.name) == key), None)

    def walk(self, address):
        """The last node that exists on the way, and the names beyond it. A deleted ID stands for its old path."""
        start, *names = address.split("/")
        node = self.files.nodes.get(start or self.top)
        if not node or self.line(node) is None:
            return None, names
        if self.files.is_trashed(node.id):
            return self.walk("/".join([self.path(node), *names]))
        while names and (found := self.child(node, names[0])):
            node, names = found, names[1:]
        return node, names

    def look_up(self, address, *tags):
        start, *names = address.split("/")
        if any(map(_is_malformed, names)):
            raise Refused(*tags, "malformed_path")
        node, missing = self.walk(address)
        if not node or missing or (start and self.files.is_trashed(start)):
            raise Refused(*tags, "not_found")
        return node

    def place(self, address, *tags):
        """The folder and name for something new. Missing parents are made, deleted ones too."""
        node, names = self.walk(address)
        if not node or any(map(_is_malformed, names)):
            raise Refused(*tags, "malformed_path")
        if not names:
            raise Refused(*tags, "conflict", "folder" if node.data is None else "file")
        if node.data is not None:
            raise Refused(*tags, "conflict", "file_ancestor")
        if fold(names[-1]) in DISALLOWED:
            raise Refused(*tags, "disallowed_name")
        self.require_writable(node, *tags)
        for name in names[:-1]:
            node = self.files.add(node.id, name)
        return node.id, names[-1]

    def is_paper(self, node):
        return node.data is not None and self.files.history[node.id][0][1].name.endswith(".paper")

    def is_read_only(self, node):
        return any(each.extra.get("read_only") for each in self.line(node))

    def require_writable(self, node, *tags):
        if self.is_read_only(node):
            raise Refused(*tags, "no_write_permission")

    def rev(self, node):
        """It changes when the file or a folder above it moves, but not when a Paper document is edited."""
        *folders, _ = self.line(node)
        own = self.files.history[node.id][0][1] if self.is_paper(node) else node
        return f"{own.change:09x}{max((folder.change for folder in folders), default=0):07x}"

    def metadata(self, node):
        path = self.path(node)
        fields = {"id": node.id, "name": node.name, "path_lower": fold(path), "path_display": path}
        if self.is_read_only(node):
            fields["sharing_info"] = {"read_only": True, "parent_shared_folder_id": "3003"}
        if node.data is None:
            return fields
        stored, time = b"stub" if self.is_paper(node) else node.data, f"{node.modified:%Y-%m-%dT%H:%M:%SZ}"
        if self.is_paper(node):
            fields["export_info"] = {"export_as": "html", "export_options": ["html", "markdown"]}
        return fields | {
            "client_modified": "2001-01-01T00:00:00Z",
            "server_modified": time,
            "rev": self.rev(node),
            "size": len(stored),
            "content_hash": digest(stored),
            "is_downloadable": not self.is_paper(node),
        }

    def tagged_metadata(self, node):
        return {".tag": "folder" if node.data is None else "file"} | self.metadata(node)
