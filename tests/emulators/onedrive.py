"""Microsoft Graph on loopback: the user's drive, other people's, and SharePoint libraries."""

import base64
import json
import re
import secrets
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from memlib.backends.cloud.login import Vault
from memlib.backends.onedrive.api import tokens_from
from tests.emulators.onedrive_items import CONFLICT, Items, NamedFiles, Refused
from tests.emulators.onedrive_login import ADMIN_SCOPES, CLIENT_ID, OPENID_SCOPES, Identity
from tests.emulators.server import Emulator, Reply, Request

HOST = "example.sharepoint.com"

_ITEM = re.compile(
    r"/v1\.0/(?:me/drive|drives/(?P<drive>[^/]+))/(?:root|items/(?P<id>[^/:]+))"
    r"(?::/(?P<name>[^:]+)(?::|$))?(?:/(?P<action>\w+)(?:/(?P<version>\d+)\.0)?)?"
)
_SITE = re.compile(r"/v1\.0/sites/(?P<host>[^/:,]+)(?::(?P<path>/.+)|,(?P<key>\w*),web/drives)?")
_OPERATIONS = {
    ("GET", None): (Items.get, {"$select"}),
    ("GET", "children"): (Items.children, {"$select", "$top", "$skiptoken"}),
    ("GET", "content"): (Items.content, set()),
    ("PUT", "content"): (Items.put, {CONFLICT}),
    ("POST", "children"): (Items.make_folder, set()),
    ("POST", "createUploadSession"): (Items.open_session, set()),
    ("PATCH", None): (Items.patch, {CONFLICT}),
    ("DELETE", None): (Items.delete, set()),
    ("POST", "permanentDelete"): (Items.delete_for_good, set()),
    ("GET", "versions"): (Items.versions, set()),
    ("DELETE", "versions"): (Items.delete_version, set()),
}


class OnedriveEmulator(Emulator):
    scheme = "onedrive"
    login_arguments = ("--client-id", CLIENT_ID)

    def __init__(self):
        super().__init__()
        self.files = NamedFiles(self.new_id)
        self.drives, self.sites = {}, {}
        """Drive IDs by root, and libraries by the site's path."""
        self.root = self.add_drive()
        self.identity, self.items = Identity(self), Items(self)
        self.enforces_preconditions = True
        self.gives_hashes = True
        self.redirects_downloads = True
        self.refuses_needless_tokens = True
        """Whether the second host turns away a request with a token, as it sometimes does."""
        self.passing_rejections = 0
        """How many of the next requests get a 401 that is no fault of their token's."""
        self.is_read_only = False
        """Whether the service is in maintenance, and takes no write."""
        self.is_personal = False
        """A personal account deletes no version. Here, as until lately, it deletes no file for good either."""
        self.false_conflicts = []
        """Conflicts to report without cause, in order: 412, 409 or "409 after the write"."""
        self.write_refusal = None
        """The status and code, and any headers, with which every write is answered."""

    def new_id(self):
        return f"01{base64.b32encode(secrets.token_bytes(20)).decode()}"

    def add_drive(self):
        """Returns the ID of its root."""
        root = self.files.add(None, "root").id
        self.drives[root] = f"b!{secrets.token_urlsafe(48)}"
        return root

    def add_library(self, site, name, in_address):
        """Returns the ID of its root."""
        root = self.add_drive()
        address = f"https://{HOST}{quote(site)}/{quote(in_address)}"
        self.sites.setdefault(site.lower(), []).append({"id": self.drives[root], "name": name, "webUrl": address})
        return root

    def add_shortcut(self, parent, name, target):
        return self.files.add(parent, name, remote=target)

    def location(self, id):
        return f"onedrive:{self.items.drive_of(self.files.nodes[id])}/{id}"

    def log_in(self, home, scopes=ADMIN_SCOPES):
        tokens = tokens_from(self.identity.issue({*scopes, *OPENID_SCOPES}), scopes)
        Vault(self.scheme, home).save(tokens, {"client_id": CLIENT_ID})

    def is_call(self, request):
        """The chunks of an upload count."""
        if request.second_host:
            return request.method != "GET"
        return request.path.startswith("/v1.0/") and "$skiptoken" not in request.query

    def refusal(self, request, kind):
        if kind == "throttle":
            return Refused(429, "activityLimitReached", **{"Retry-After": f"{self.faults.retry_after:g}"}).reply
        status = self.faults.random.choice((500, 502, 503, 504))
        return Reply(502, b"<html>Bad Gateway</html>") if status == 502 else Refused(status, "generalException").reply

    def answer(self, request):
        try:
            if request.second_host:
                return self.items.transfer(request)
            if not request.path.startswith("/v1.0/"):
                return self.identity.answer(request)
            token = request.headers.get("Authorization", "").removeprefix("Bearer ")
            if token not in self.grants.access:
                raise Refused(401, "InvalidAuthenticationToken", "The token is expired.")
            if self.passing_rejections:
                self.passing_rejections -= 1
                raise Refused(401, "unauthenticated", "Unable to initialize RPS")
            if (request.method, request.path) == ("POST", "/v1.0/$batch"):
                return self._batch(request)
            scopes = self.identity.scopes[token]
            if site := _SITE.fullmatch(request.path):
                return self._site(scopes, **site.groupdict())
            return self._item(request, scopes, **_ITEM.fullmatch(request.path).groupdict())
        except Refused as refused:
            return refused.reply

    def _item(self, request, scopes, drive, id, name, action, version):
        operation, options = _OPERATIONS[request.method, action]
        assert request.query.keys() <= options, f"unknown options in {request.query}"
        roots = {drive: root for root, drive in self.drives.items()}
        if (drive and not drive.startswith("b!")) or (id and not re.fullmatch(r"01[A-Z2-7]{32}", id)):
            raise Refused(400, "invalidRequest", "The ID is malformed.")
        if not (root := roots.get(drive) if drive else self.root):
            raise Refused(404, "itemNotFound")
        if "Files.ReadWrite.All" not in scopes and (root != self.root or "Files.ReadWrite" not in scopes):
            raise Refused(403, "accessDenied")
        if request.method != "GET" and self.is_read_only:
            raise Refused(403, "accessDenied", "Database Is Read Only", inner={"code": "serviceReadOnly"})
        if request.method != "GET" and self.write_refusal:
            status, code, *headers = self.write_refusal
            raise Refused(status, code, **dict(*headers))
        node = self.files.nodes.get(id or root)
        # What was put in the recycle bin can still be described, with a `deleted` facet.
        if not (node and node.trashed and operation is Items.get and not name):
            node = self.items.live(id or root)
        if self.items.drive_of(node) != self.drives[root]:
            raise Refused(404, "itemNotFound")
        *folders, name = [unquote(part) for part in name.split("/")] if name else [None]
        for folder in folders:
            if not (node := self.files.named(node.id, folder)):
                raise Refused(404, "itemNotFound")
        return operation(self.items, request, node, version or name)

    def _site(self, scopes, host, path, key):
        if "Sites.Read.All" not in scopes:
            raise Refused(403, "accessDenied")
        if host != HOST:
            raise Refused(400, "invalidRequest", "Invalid hostname for this tenancy")
        if key is not None:
            return Reply.json({"value": self.sites[bytes.fromhex(key).decode()]})
        if (path := unquote(path or "").lower()) not in self.sites:
            raise Refused(404, "itemNotFound")
        return Reply.json({"id": f"{HOST},{path.encode().hex()},web"})

    def _batch(self, request):
        """The parts run, and are answered, in any order."""
        assert request.headers["Content-Type"] == "application/json"
        parts = json.loads(request.body)["requests"]
        assert 0 < len(parts) == len({part["id"] for part in parts}) <= 20
        self.faults.random.shuffle(parts)
        return Reply.json({"responses": [answer for part in parts if (answer := self._part(request, part))]})

    def _part(self, batch, part):
        assert part["url"].isascii() and " " not in part["url"], "a part's URL must be encoded"
        url = urlsplit(part["url"])
        headers = part.get("headers", {}) | {"Authorization": batch.headers["Authorization"]}
        body = json.dumps(part["body"]).encode() if "body" in part else b""
        request = Request(part["method"], f"/v1.0{url.path}", dict(parse_qsl(url.query)), headers, body)
        fault = self.faults.draw(request)
        reply = self.refusal(request, fault) if fault in ("throttle", "server error") else self.answer(request)
        if fault == "lost reply":
            return None
        if fault == "error after write":
            reply = self.refusal(request, "server error")
        is_json = reply.headers.get("Content-Type") == "application/json"
        body = json.loads(reply.body) if is_json else base64.b64encode(reply.body).decode()
        return {"id": part["id"], "status": reply.status, "headers": reply.headers, "body": body}
