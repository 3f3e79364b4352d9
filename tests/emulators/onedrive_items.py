"""The drive items of the emulated Graph. A taken name is overwritten unless the request says otherwise."""

import json
import re
import secrets
import time
from collections import defaultdict
from dataclasses import dataclass
from urllib.parse import urlencode

from memlib.backends.onedrive.items import quick_xor_hash
from tests.emulators.account import Files
from tests.emulators.server import Reply

CONFLICT = "@microsoft.graph.conflictBehavior"
PROPERTIES = {
    *("id", "name", "size", "cTag", "eTag", "createdDateTime", "lastModifiedDateTime"),
    *("parentReference", "file", "folder", "remoteItem", "deleted"),
}


class Refused(Exception):
    def __init__(self, status, code, message="The request cannot be served.", inner=(), **headers):
        error = {"code": code, "message": message, "innerError": dict(inner)}
        self.reply = Reply.json({"error": error}, status, **headers)


class NamedFiles(Files):
    """Finds a name, in any case, without going through the folder."""

    def __init__(self, new_id):
        super().__init__(new_id)
        self._ever_named = defaultdict(dict)

    def _keep(self, node):
        self._ever_named[node.parent, node.name.lower()][node.id] = None
        return super()._keep(node)

    def named(self, folder, name, lag=0.0):
        then = time.monotonic() - lag
        for id in self._ever_named.get((folder, name.lower()), ()):
            node = next((node for at, node in reversed(self.history[id]) if at <= then), None)
            if node and not node.trashed and (node.parent, node.name.lower()) == (folder, name.lower()):
                return node
        return None


@dataclass
class Session:
    node: object
    name: str | None
    """Of a new file in `node`. None to replace `node`."""
    behaviour: str
    data: bytes = b""


class Items:
    def __init__(self, emulator):
        self.emulator, self.files = emulator, emulator.files
        self.sessions = {}
        self._downloads, self._listings, self._hashes = {}, {}, {}
        self._tags = {}
        """The number in a revision's cTag, where that is not the revision's own."""

    def restore(self, id, data):
        """Give a file other bytes under the same cTag, as restoring a version can."""
        before = self.files.nodes[id].revision
        self._tags[self.files.update(id, data=data).revision] = self._tags.get(before, before)

    def live(self, id):
        if id not in self.files.nodes or self.files.is_trashed(id):
            raise Refused(404, "itemNotFound")
        return self.files.nodes[id]

    def drive_of(self, node):
        while node.parent:
            node = self.files.nodes[node.parent]
        return self.emulator.drives[node.id]

    def describe(self, node, select=None):
        parent = {"driveId": self.drive_of(node)} | ({"id": node.parent} if node.parent else {})
        item = {
            "id": node.id,
            "name": node.name,
            "size": len(node.data or b""),
            "eTag": f'"{{{node.id}}},{node.change}"',
            "createdDateTime": f"{node.created:%Y-%m-%dT%H:%M:%SZ}",
            "lastModifiedDateTime": f"{node.modified:%Y-%m-%dT%H:%M:%SZ}",
            "parentReference": parent,
        }
        if remote := node.extra.get("remote"):
            target = self.files.nodes[remote]
            item["remoteItem"] = {"id": remote, "folder": {}, "parentReference": {"driveId": self.drive_of(target)}}
        elif node.data is None:
            item["folder"] = {}
        else:
            if node.revision not in self._hashes:
                self._hashes[node.revision] = quick_xor_hash(node.data)
            hashed = node.data and self.emulator.gives_hashes
            item["file"] = {"hashes": {"quickXorHash": self._hashes[node.revision]}} if hashed else {}
            item["cTag"] = f'"c:{{{node.id}}},{self._tags.get(node.revision, node.revision)}"'
        if node.trashed:
            item["deleted"] = {"state": "deleted"}
        wanted = set(select.split(",")) if select else PROPERTIES
        assert wanted <= PROPERTIES, f"unknown properties in {select}"
        return {key: value for key, value in item.items() if key in wanted}

    def get(self, request, node, name):
        if name and not (node := self.files.named(node.id, name, self.emulator.faults.lag)):
            raise Refused(404, "itemNotFound")
        if not self._shows(request, node):
            raise Refused(404, "itemNotFound")
        return Reply.json(self.describe(node, request.query.get("$select")))

    def children(self, request, node, name):
        """Half of the folder, then an empty page, then the rest with one item repeated."""
        if node.data is not None:
            raise Refused(422, "getChildrenOnNonFolder")
        if token := request.query.get("$skiptoken"):
            page, *rest = self._listings[token]
        else:
            nodes = [n for n in self.files.children(node.id, self.emulator.faults.lag) if self._shows(request, n)]
            top = min(int(request.query.get("$top", 200)), 1000)
            first = min(top, (len(nodes) + 1) // 2) if self.emulator.short_pages else top
            page, rest = nodes[:first], []
            if nodes[first:]:
                later = range(first - self.emulator.short_pages, len(nodes), top)
                rest = [[]] * self.emulator.short_pages + [nodes[start : start + top] for start in later]
        body = {"value": [self.describe(node, request.query.get("$select")) for node in page]}
        if rest:
            self._listings[token := secrets.token_hex(8)] = rest
            query = urlencode(request.query | {"$skiptoken": token}, safe="$,")
            body["@odata.nextLink"] = f"{self.emulator.url}{request.path}?{query}"
        return Reply.json(body)

    def content(self, request, node, name):
        if node.data is None:
            raise Refused(404, "itemNotFound")
        if not self.emulator.redirects_downloads:
            return Reply(200, node.data)
        return Reply(302, headers={"Location": self._secret_url("download", self._downloads, node.data)})

    def put(self, request, node, name):
        """`If-Match` is not documented here, so it is ignored."""
        if len(request.body) > 4 * 1024 * 1024:
            raise Refused(413, "invalidRequest", "The payload is too large.")
        return self._store(node, name, request.body, request.query.get(CONFLICT, "replace"))

    def make_folder(self, request, node, name):
        body = _json(request, "name", "folder", CONFLICT)
        assert body["folder"] == {}
        self._clear(node, body["name"], body.get(CONFLICT, "replace"))
        return Reply.json(self.describe(self.files.add(node.id, body["name"])), 201)

    def patch(self, request, node, name):
        body = _json(request, "name", "parentReference")
        folder = self.live(body.get("parentReference", {}).get("id", node.parent))
        assert self.drive_of(folder) == self.drive_of(node), "a move cannot leave its drive"
        name = body.get("name", node.name)
        self._clear(folder, name, request.query.get(CONFLICT, "replace"), unless=node.id)
        self._maybe_clash(409)
        return Reply.json(self.describe(self.files.update(node.id, parent=folder.id, name=name)))

    def delete(self, request, node, name):
        self.files.update(node.id, trashed=True)
        return Reply(204)

    def delete_for_good(self, request, node, name):
        self._require_work_account()
        self.files.destroy(node.id)
        return Reply(204)

    def versions(self, request, node, name):
        return Reply.json({"value": [{"id": f"{revision}.0"} for revision in reversed(self.files.revisions[node.id])]})

    def delete_version(self, request, node, version):
        self._require_work_account()
        if int(version) == node.revision:
            raise Refused(400, "invalidRequest", "The current version cannot be deleted.")
        if self.files.revisions[node.id].pop(int(version), None) is None:
            raise Refused(404, "itemNotFound")
        return Reply(204)

    def _require_work_account(self):
        if self.emulator.is_personal:
            raise Refused(400, "invalidRequest", "API not found")

    def open_session(self, request, node, name):
        """The tag is compared here alone, and a taken name shows only at the last byte."""
        behaviour = _json(request, "item")["item"].get(CONFLICT, "replace")
        item, tag = self.describe(node), request.headers.get("If-Match")
        if tag and self.emulator.enforces_preconditions and tag not in (item["eTag"], item.get("cTag")):
            raise Refused(412, "resourceModified", "ETag does not match current item's value")
        self._maybe_clash(412)
        return Reply.json({"uploadUrl": self._secret_url("upload", self.sessions, Session(node, name, behaviour))})

    def transfer(self, request):
        """The second host, whose URLs are their own credentials."""
        key = request.query["tempauth"]
        if "Authorization" in request.headers and self.emulator.refuses_needless_tokens:
            self.emulator.violations.append(f"a token was sent to {request.path}")
            raise Refused(401, "unauthenticated")
        if key not in (self._downloads if request.method == "GET" else self.sessions):
            raise Refused(404, "itemNotFound")
        if request.method == "GET":
            return Reply(200, self._downloads.pop(key))
        if request.method == "DELETE":
            del self.sessions[key]
            return Reply(204)
        session = self.sessions[key]
        start, last, total = map(
            int, re.fullmatch(r"bytes (\d+)-(\d+)/(\d+)", request.headers["Content-Range"]).groups()
        )
        assert start == len(session.data) and 0 < len(request.body) == last + 1 - start < 60 * 1024 * 1024
        session.data += request.body
        if last + 1 < total:
            assert len(request.body) % (320 * 1024) == 0, "a chunk is a multiple of 320 KiB"
            return Reply.json({"nextExpectedRanges": [f"{last + 1}-"]}, 202)
        del self.sessions[key]
        return self._store(self.live(session.node.id), session.name, session.data, session.behaviour)

    def _store(self, node, name, data, behaviour):
        self._maybe_clash(409)
        there = self.files.named(node.id, name) if name else node
        if there and there.data is not None and behaviour == "replace":
            status, node = 200, self.files.update(there.id, data=data)
        else:
            self._clear(node, name, behaviour)
            status, node = 201, self.files.add(node.id, name, data)
        reply = Reply.json(self.describe(node), status)
        # Both tags move on by themselves after an upload. A drive without hashes is spared: nothing else would tell.
        changed = self.files.update(node.id)
        if self.emulator.gives_hashes:
            self._tags[node.revision] = changed.change
        self._maybe_clash("409 after the write")
        return reply

    def _clear(self, folder, name, behaviour, unless=None):
        assert behaviour in ("fail", "replace")
        if folder.data is not None or "remote" in folder.extra:
            raise Refused(400, "invalidRequest", "The parent is not a folder.")
        if re.search(r'["*:<>?/\\|]|^ |[ .]$', name):
            raise Refused(400, "invalidRequest", "The name contains invalid characters.")
        if (there := self.files.named(folder.id, name)) and there.id != unless:
            if behaviour == "fail":
                raise Refused(409, "nameAlreadyExists", "The specified item name already exists.")
            self.files.update(there.id, trashed=True)

    def _maybe_clash(self, kind):
        if self.emulator.false_conflicts[:1] == [kind]:
            del self.emulator.false_conflicts[0]
            raise Refused(412 if kind == 412 else 409, "resourceModified", "The resource has changed.")

    def _shows(self, request, node):
        return "remote" not in node.extra or "Include-Feature=AddToOneDrive" in request.headers.get("Prefer", "")

    def _secret_url(self, kind, table, value):
        table[key := f"{kind}-{secrets.token_hex(12)}"] = value
        self.emulator.grants.issued.append(key)
        return f"{self.emulator.second_url}/{kind}?tempauth={key}"


def _json(request, *known):
    assert request.headers.get("Content-Type") == "application/json"
    body = json.loads(request.body)
    assert body.keys() <= set(known), f"unknown properties in {body}"
    return body
