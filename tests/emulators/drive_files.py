"""Drive's methods on files, in versions 3 and 2 of the API.

A node's `extra` may hold `type` (a MIME type), `formatted` (of a Doc), `target` (of a shortcut), `resource_key`,
`read_only`, `others` (of a file that the user may edit but not delete for good), and `shared_drive` (of a root).
None is needed.
"""

import hashlib
import re
import secrets
from typing import NamedTuple

from tests.emulators.drive_discovery import Violation
from tests.emulators.drive_formats import export_markdown, parse_query
from tests.emulators.server import Reply

NATIVE = "application/vnd.google-apps."
FOLDER, DOCUMENT, SHORTCUT = f"{NATIVE}folder", f"{NATIVE}document", f"{NATIVE}shortcut"


class Refused(Exception):
    """An error that the real service gives too. Its arguments are the status and the reason."""


class Call(NamedTuple):
    version: str
    parameters: dict
    headers: object
    body: dict
    media: bytes | None = None


def type_of(node):
    return node.extra.get("type") or (FOLDER if node.data is None else "text/markdown")


def etag_of(node):
    return f'"etag/{node.change}"'


class FileMethods:
    def __init__(self, emulator):
        self.emulator, self.files = emulator, emulator.files
        self.by_name = {
            ("v3", "files.list"): self.list,
            ("v3", "files.get"): self.get,
            ("v3", "files.export"): self.export,
            ("v3", "files.generateIds"): self.generate_ids,
            ("v3", "files.create"): self.create,
            ("v3", "files.update"): self.update,
            ("v3", "files.delete"): self.delete,
            ("v2", "files.get"): self.get,
            ("v2", "files.update"): self.update,
        }
        self.pages = {}
        """What is left of each search, by page token."""
        self._reserved = set()

    def list(self, call):
        query, token = call.parameters["q"], call.parameters.get("pageToken")
        if token and self.pages.get(token, [None])[0] != query:
            raise Refused(400, "invalid")
        if call.parameters.get("corpora") in self.emulator.incomplete_corpora:
            return {"files": [], "incompleteSearch": True}
        _, number, nodes, start = self.pages[token] if token else (query, 0, self._search(call), 0)
        sizes = self.emulator.page_sizes if self.emulator.short_pages else (1000,)
        size = min(sizes[min(number, len(sizes) - 1)], int(call.parameters.get("pageSize", 100)))
        # A page repeats the one before it, as when a file is added during the listing.
        first = max(0, start - (size > 1 and self.emulator.short_pages))
        shown, end = nodes[first : first + size], first + size
        page = {"kind": "drive#fileList", "incompleteSearch": False, "files": [self._v3(node) for node in shown]}
        if end < len(nodes):
            page["nextPageToken"] = secrets.token_urlsafe()
            self.pages[page["nextPageToken"]] = query, number + 1, nodes, end
        return page

    def _search(self, call):
        parameters, wanted = call.parameters, parse_query(call.parameters["q"])
        corpus = parameters.get("corpora", "user")
        sees_drives = parameters.get("includeItemsFromAllDrives") == parameters.get("supportsAllDrives") == "true"
        if corpus not in ("user", "drive", "allDrives") or (corpus == "drive") != ("driveId" in parameters):
            raise Violation("driveId goes with corpora=drive, and only with it")
        if corpus != "user" and not sees_drives:
            raise Violation("searching shared drives needs includeItemsFromAllDrives and supportsAllDrives")
        [id] = wanted["parents"]
        try:
            folder = self._node(call, id)
        except Refused:
            return []
        if corpus != "allDrives" and self._drive_of(folder) != parameters.get("driveId"):
            return []
        names, in_trash = {name.casefold() for name in wanted.get("name", ())}, self.files.is_trashed(folder.id)
        lag = self.emulator.faults.lag + (self.emulator.name_lag if names else 0)
        return [
            node
            for node in reversed(self.files.children(folder.id, lag, trashed=True))
            if (not names or node.name.casefold() in names)
            and (in_trash or node.trashed) in wanted.get("trashed", (True, False))
            and ("mimeType" not in wanted or type_of(node) in wanted["mimeType"])
        ]

    def get(self, call):
        """What is in the trash is described and downloaded like anything else."""
        node = self._node(call)
        if call.parameters.get("alt") != "media":
            return self._describe(call, node)
        if type_of(node).startswith(NATIVE):
            raise Refused(403, "fileNotDownloadable")
        if not call.headers.get("Range"):
            return Reply(200, node.data)
        first, last = map(int, re.fullmatch(r"bytes=(\d+)-(\d+)", call.headers["Range"]).groups())
        if first >= len(node.data):
            raise Refused(416, "requestedRangeNotSatisfiable")
        return Reply(206, node.data[first : last + 1])

    def export(self, call):
        node = self.in_any_drive(call)
        if type_of(node) != DOCUMENT:
            raise Refused(403, "fileNotExportable")
        if call.parameters["mimeType"] != "text/markdown":
            raise Violation("only the Markdown export is emulated")
        if len(node.data) > 10_000_000:
            raise Refused(403, "exportSizeLimitExceeded")
        return Reply(200, export_markdown(node.data.decode(), node.extra.get("formatted")))

    def generate_ids(self, call):
        ids = [self.emulator.new_id() for _ in range(int(call.parameters.get("count", 10)))]
        self._reserved.update(ids)
        return {"kind": "drive#generatedIds", "space": "drive", "ids": ids}

    def create(self, call):
        """No name is refused, and neither is a folder in the trash."""
        id, type = call.body.get("id"), call.body.get("mimeType", "application/octet-stream")
        [parent] = call.body.get("parents", ["root"])
        folder = self._folder(call, parent)
        if id in self.files.nodes:
            raise Refused(409, "fileIdInUse")
        if id and id not in self._reserved:
            raise Violation("an ID must come from generateIds")
        data = None if type == FOLDER else self._fitting(call.media or b"")
        return self._v3(self.files.add(folder.id, call.body.get("name", "Untitled"), data, id, type=type))

    def update(self, call):
        """Version 3 ignores If-Match."""
        node = self._writable(self._node(call))
        self.check_precondition(call)
        if unknown := call.body.keys() - {"name", "trashed"}:
            raise Violation(f"{unknown} cannot be updated")
        changes = dict(call.body)
        added, removed = call.parameters.get("addParents"), call.parameters.get("removeParents")
        if added:
            changes["parent"] = self._folder(call, added).id
            if node.parent not in (removed, changes["parent"]):
                raise Refused(403, "cannotAddParent")
        if removed == node.parent and added in (None, removed) and removed:
            changes["parent"] = self.emulator.root
        if call.media is not None:
            changes["data"] = self._fitting(call.media)
        return self._describe(call, self.files.update(node.id, **changes))

    def delete(self, call):
        self.files.destroy(self.owned(self._node(call)).id)
        return Reply(204)

    def owned(self, node):
        if self._writable(node).extra.get("others"):
            raise Refused(403, "insufficientFilePermissions")
        return node

    def in_any_drive(self, call):
        """The file, for the methods that have no `supportsAllDrives`."""
        return self._node(call._replace(parameters=call.parameters | {"supportsAllDrives": "true"}))

    def check_precondition(self, call):
        etag = call.headers.get("If-Match")
        if etag and call.version == "v2" and self.emulator.enforces_preconditions and etag != etag_of(self._node(call)):
            raise Refused(412, "conditionNotMet")

    def _node(self, call, id=None):
        id = id or call.parameters["fileId"]
        node = self.files.nodes.get(self.emulator.root if id == "root" else id)
        if not node or (self._drive_of(node) and call.parameters.get("supportsAllDrives") != "true"):
            raise Refused(404, "notFound")
        key = node.extra.get("resource_key")
        if key and f"{id}/{key}" not in call.headers.get("X-Goog-Drive-Resource-Keys", "").split(","):
            raise Refused(404, "notFound")
        return node

    def _folder(self, call, id):
        node = self._node(call, id)
        if type_of(node) != FOLDER:
            raise Refused(403, "parentNotAFolder")
        return self._writable(node)

    def _writable(self, node):
        if node.extra.get("read_only"):
            raise Refused(403, "insufficientFilePermissions")
        return node

    def _fitting(self, data):
        if self.emulator.is_full:
            raise Refused(403, "storageQuotaExceeded")
        return data

    def _drive_of(self, node):
        while node.parent:
            node = self.files.nodes[node.parent]
        return node.id if node.extra.get("shared_drive") else None

    def _describe(self, call, node):
        return self._v3(node) if call.version == "v3" else self._v2(node)

    def _v3(self, node):
        type, can_edit = type_of(node), not node.extra.get("read_only")
        file = {
            "kind": "drive#file",
            "id": node.id,
            "name": node.name,
            "mimeType": type,
            "parents": [node.parent] if node.parent else None,
            "version": str(node.change),
            "createdTime": _time(node.created),
            "modifiedTime": _time(node.modified),
            "trashed": node.trashed or bool(node.parent and self.files.is_trashed(node.parent)),
            "capabilities": {
                "canEdit": can_edit,
                "canAddChildren": can_edit and type == FOLDER,
                "canDelete": can_edit and not node.extra.get("others"),
            },
            "driveId": self._drive_of(node),
            "resourceKey": node.extra.get("resource_key"),
        }
        if type == SHORTCUT:
            target = self.files.nodes.get(node.extra["target"])
            target_type = type_of(target) if target else "text/markdown"
            file["shortcutDetails"] = {"targetId": node.extra["target"], "targetMimeType": target_type}
        elif not type.startswith(NATIVE):
            checksum = hashlib.md5(node.data).hexdigest()
            file |= {"size": str(len(node.data)), "md5Checksum": checksum, "headRevisionId": f"0B{node.revision}"}
        elif type != FOLDER:
            file["size"] = "1024"
        return {name: value for name, value in file.items() if value is not None}

    def _v2(self, node):
        names = {"name": "title", "size": "fileSize", "createdTime": "createdDate", "modifiedTime": "modifiedDate"}
        file = {names.get(name, name): value for name, value in self._v3(node).items()}
        labels, parents = {"trashed": file.pop("trashed")}, [{"id": id} for id in file.get("parents", ())]
        return file | {"etag": etag_of(node), "labels": labels, "parents": parents}


def _time(moment):
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
