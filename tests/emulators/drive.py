"""Google Drive on loopback. Every request and reply is held to the SDK's own discovery documents."""

import json
import secrets
import time
from collections import deque
from dataclasses import replace
from http import HTTPStatus
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from memlib.backends.cloud.login import Vault
from memlib.clock import Clock
from tests.emulators.drive_discovery import Violation, check_value, parse_mask, route, select
from tests.emulators.drive_files import DOCUMENT, SHORTCUT, Call, FileMethods, Refused
from tests.emulators.drive_formats import split_message, split_parts
from tests.emulators.drive_oauth import APP, OAuth
from tests.emulators.drive_revisions import RevisionMethods
from tests.emulators.server import Emulator, Reply, Request

BATCH_PATH = "/batch/drive/v3"
ONE_REQUEST = 5 * 2**20
_DEFAULT_FIELDS = "kind,id,name,mimeType,ids,nextPageToken,incompleteSearch,files(kind,id,name,mimeType)"


class DriveEmulator(Emulator):
    scheme = "gdrive"
    login_arguments = ("--client-id", APP["client_id"], "--client-secret", APP["client_secret"])

    def __init__(self):
        super().__init__()
        self.enforces_preconditions = True
        self.page_sizes = (3, 0, 100)
        """The most that each page of a listing holds. The last size goes for all further pages."""
        self.incomplete_corpora = ()
        """The values of `corpora` for which a search gives up."""
        self.name_lag = 0.0
        """Seconds by which a search by name is behind a listing."""
        self.quota = 325_000
        """The units that may be spent in any minute."""
        self.over_quota = 0
        """How many calls were refused for that."""
        self._spent, self._units = deque(), 0
        self.is_full = False
        self.deletes_revisions = "pinned"
        """Which it deletes: "all" as the reference says, "pinned" as the guide does, or "none"."""
        self.oauth, self.methods = OAuth(self.grants), FileMethods(self)
        self.revisions = RevisionMethods(self)
        self._by_name = self.methods.by_name | self.revisions.by_name
        self._uploads = {}

    def new_id(self):
        return f"1{secrets.token_urlsafe(24)}"

    def add_document(self, parent, name, text, formatted=False):
        """A Google Doc, made from plain text or, if `formatted`, from Markdown. Update its `data` to edit it."""
        return self.files.add(parent, name, text.encode(), type=DOCUMENT, formatted=formatted)

    def add_shortcut(self, parent, name, target):
        return self.files.add(parent, name, b"", type=SHORTCUT, target=target)

    def add_shared_drive(self, name):
        return self.files.add(None, name, shared_drive=True)

    def log_in(self, home):
        issued = self.oauth.issue()
        tokens = {name: issued[name] for name in ("access_token", "refresh_token")}
        Vault(self.scheme, Path(home)).save(tokens | {"expires_at": time.time() + issued["expires_in"]}, APP)

    def is_call(self, request):
        return request.path not in self.oauth.endpoints and "pageToken" not in _plain(request).query

    def refusal(self, request, kind):
        if request.path in self.oauth.endpoints:
            reply = Reply.json({"error": "temporarily_unavailable"}, 429 if kind == "throttle" else 503)
        elif kind == "throttle":
            reply = _error(*self.faults.random.choice([(403, "userRateLimitExceeded"), (429, "rateLimitExceeded")]))
        else:
            reply = _error(self.faults.random.choice([500, 502, 503]), "backendError")
        if kind == "throttle" and self.faults.retry_after:
            reply.headers["Retry-After"] = f"{self.faults.retry_after:g}"
        return reply

    def answer(self, request):
        if endpoint := self.oauth.endpoints.get(request.path):
            return endpoint(request)
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if token not in self.grants.access:
            return _error(401, "authError")
        if (request.method, request.path) == ("POST", BATCH_PATH):
            return self._batch(request, token)
        return self._call(_plain(request), token)

    def _call(self, request, token):
        try:
            if upload := self._uploads.get(request.query.get("upload_id")):
                return self._finish_upload(request, *upload)
            method, parameters = route(request.method, request.path, request.query)
            if not set(method.spec["scopes"]) & set(self.oauth.scopes[token]):
                raise Refused(403, "insufficientPermissions")
            self._charge(method, parameters, request)
            call = _unpack(method, parameters, request)
            if parameters.get("uploadType") == "resumable":
                return self._start_upload(request, method, call)
            return self._run(method, call)
        except Refused as refused:
            return _error(*refused.args)

    def _charge(self, method, parameters, request):
        """Refuse a call that is over the minute's quota. Drive does not say how long to wait."""
        now = Clock().now().timestamp()
        while self._spent and self._spent[0][0] <= now - 60:
            self._units -= self._spent.popleft()[1]
        if parameters.get("alt") == "media" or method.name == "files.export":
            units = 200
        else:
            units = 100 if method.name.endswith(".list") else 5 if request.method == "GET" else 50
        if self._units + units > self.quota:
            self.over_quota += 1
            raise Refused(403, "userRateLimitExceeded")
        self._spent.append((now, units))
        self._units += units

    def _run(self, method, call):
        result = self._by_name[method.version, method.name](call)
        if isinstance(result, Reply):
            return result
        check_value(method.version, result, method.spec["response"], is_input=False)
        mask = call.parameters.get("fields", _DEFAULT_FIELDS if method.version == "v3" else "*")
        return Reply.json(select(result, parse_mask(mask)))

    def _start_upload(self, request, method, call):
        """The precondition is looked at now, and not again when the bytes arrive."""
        self.methods.check_precondition(call)
        del call.headers["If-Match"]
        id = secrets.token_urlsafe()
        self._uploads[id] = method, call
        self.grants.issued.append(id)
        return Reply(200, headers={"Location": f"{self.url}{request.path}?uploadType=resumable&upload_id={id}"})

    def _finish_upload(self, request, method, call):
        size = len(request.body)
        if (request.method, request.headers["Content-Range"]) != ("PUT", f"bytes 0-{size - 1}/{size}"):
            raise Violation("only an upload in one piece is emulated")
        return self._run(method, call._replace(media=request.body))

    def _batch(self, request, token):
        """The parts are run and answered last first, since Drive promises no order."""
        parts, boundary, body = split_parts(request.headers, request.body), f"batch_{secrets.token_hex(8)}", b""
        if len(parts) > 100:
            raise Violation("a batch holds at most 100 calls")
        for headers, data in reversed(parts):
            reply = self._part(data, token)
            lines = [
                f"--{boundary}",
                "Content-Type: application/http",
                f"Content-ID: <response-{' '.join(headers['Content-ID'].split())[1:]}",
                "",
                f"HTTP/1.1 {reply.status} {HTTPStatus(reply.status).phrase}",
                *(f"{name}: {value}" for name, value in reply.headers.items()),
            ]
            body += "\r\n".join(lines).encode() + b"\r\n\r\n" + reply.body + b"\r\n"
        content_type = f"multipart/mixed; boundary={boundary}"
        return Reply(200, body + f"--{boundary}--\r\n".encode(), {"Content-Type": content_type})

    def _part(self, data, token):
        line, _, message = data.partition(b"\n")
        verb, target, _ = line.decode().split()
        url = urlsplit(target)
        request = Request(verb, url.path, dict(parse_qsl(url.query)), *split_message(message))
        if not url.path.startswith("/drive/v3/") or request.query.get("alt") == "media":
            raise Violation("a batch takes no media, and no other API's calls")
        fault = self.faults.draw(request)
        if fault in ("throttle", "server error"):
            return self.refusal(request, fault)
        reply = self._call(request, token)
        return self.refusal(request, "server error") if fault else reply


def _plain(request):
    """The SDK sends a long GET as a POST."""
    if request.headers.get("X-HTTP-Method-Override") != "GET":
        return request
    return replace(request, method="GET", query=dict(parse_qsl(request.body.decode())), body=b"")


def _unpack(method, parameters, request):
    metadata, media = request.body, None
    match parameters.get("uploadType"):
        case "media":
            metadata, media = b"", request.body
        case "multipart":
            (_, metadata), (_, media) = split_parts(request.headers, request.body)
        case other if other not in (None, "resumable"):
            raise Violation(f"there is no uploadType {other}")
    if len(media or b"") > ONE_REQUEST:
        raise Violation("an upload of this size must be resumable")
    body = json.loads(metadata or b"{}")
    if body:
        check_value(method.version, body, method.spec["request"], is_input=True)
    return Call(method.version, parameters, request.headers, body, media)


def _error(status, reason):
    message = HTTPStatus(status).phrase
    errors = [{"domain": "global", "reason": reason, "message": message}]
    return Reply.json({"error": {"code": status, "message": message, "errors": errors}}, status)
