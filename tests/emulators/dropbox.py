"""Dropbox's HTTP API. The SDK's own validators check every argument, result and error against the route."""

import json
import math
import secrets
import socket
import time
from pathlib import Path

from dropbox import auth, common, files, users
from stone.backends.python_rsrc import stone_serializers as stone

from memlib.backends.cloud.login import Vault
from tests.emulators.dropbox_files import FileRoutes
from tests.emulators.dropbox_oauth import APP_KEY, SCOPES, OAuth
from tests.emulators.dropbox_space import Refused, Space, digest, tagged
from tests.emulators.server import Emulator, Reply

READ_METADATA, READ, WRITE = "files.metadata.read", "files.content.read", "files.content.write"
ROUTES = {
    "files/get_metadata": (files.get_metadata, READ_METADATA),
    "files/list_folder": (files.list_folder, READ_METADATA),
    "files/list_folder/continue": (files.list_folder_continue, READ_METADATA),
    "files/download": (files.download, READ),
    "files/export": (files.export, READ),
    "files/upload": (files.upload, WRITE),
    "files/upload_session/start": (files.upload_session_start, WRITE),
    "files/upload_session/append_v2": (files.upload_session_append_v2, WRITE),
    "files/upload_session/finish_batch_v2": (files.upload_session_finish_batch_v2, WRITE),
    "files/create_folder_v2": (files.create_folder_v2, WRITE),
    "files/move_v2": (files.move_v2, WRITE),
    "files/move_batch_v2": (files.move_batch_v2, WRITE),
    "files/move_batch/check_v2": (files.move_batch_check_v2, WRITE),
    "files/delete_v2": (files.delete_v2, WRITE),
    "users/get_current_account": (users.get_current_account, "account_info.read"),
    "auth/token/revoke": (auth.token_revoke, None),
}
HOME_NAMESPACE, TEAM_NAMESPACE = "1001", "2002"


class DropboxEmulator(Emulator):
    """A file added as `*.paper` is a Paper document. A node with `read_only=True` is shared for viewing only."""

    scheme = "dropbox"
    login_arguments = ("--client-id", APP_KEY)

    def __init__(self):
        super().__init__()
        self.enforces_preconditions = True
        self.full = False
        self.team_root = None
        self.routes = FileRoutes(self)
        self.oauth = OAuth(self.grants)

    def __enter__(self):
        super().__enter__()
        # Each emulator's app is registered with a port of its own, so that tests can log in side by side.
        with socket.create_server(("127.0.0.1", 0)) as spare:
            port = spare.getsockname()[1]
        self.oauth.redirect_uri = f"http://localhost:{port}/"
        self.environment["MEMLIB_DROPBOX_PORT"] = str(port)
        return self

    def new_id(self):
        return f"id:{secrets.token_urlsafe(16)}"

    def store_id(self, id):
        return "/" if id == (self.team_root or self.root) else id

    def location(self, id):
        return f"dropbox:{self.store_id(id)}"

    def join_team(self):
        """Make the account's folder a member's folder in a team's space, whose ID is returned."""
        self.team_root = self.files.add(None, "team").id
        self.files.update(self.root, name="Member", parent=self.team_root)
        return self.team_root

    def log_in(self, home):
        tokens = {
            "access_token": self.grants.issue("access"),
            "refresh_token": self.grants.issue("refresh"),
            "expires": time.time() + 14400,
            "namespace": self.team_root and TEAM_NAMESPACE,
        }
        Vault("dropbox", Path(home)).save(tokens, {"client_id": APP_KEY})

    def is_call(self, request):
        if request.path.endswith("/list_folder/continue"):
            return not self.routes.is_further_page(json.loads(request.body)["cursor"])
        return request.path.startswith("/2/") and not request.path.endswith("/check_v2")

    def refusal(self, request, kind):
        if kind == "server error":
            return Reply(self.faults.random.choice((500, 503)), b"Something went wrong", {"Content-Type": "text/plain"})
        wait = math.ceil(self.faults.retry_after)
        headers = {"Retry-After": wait}
        if self.faults.random.random() < 0.5:
            return Reply(429, b"Too many requests", headers | {"Content-Type": "text/plain"})
        writes = ROUTES.get(request.path.removeprefix("/2/"), (None, None))[1] == WRITE
        reason = tagged("too_many_write_operations" if writes else "too_many_requests")
        return _error(429, auth.RateLimitError_validator, {"reason": reason, "retry_after": wait}, **headers)

    def answer(self, request):
        if request.path.startswith("/oauth2/"):
            return self.oauth.answer(request)
        name = request.path.removeprefix("/2/")
        route, scope = ROUTES[name]
        argument = _argument(route, request)
        if refusal := self._check_token(request, scope) or self._check_root(request):
            return refusal
        top = self.team_root if self.team_root and "Dropbox-API-Path-Root" in request.headers else self.root
        jobs = self.routes.take_jobs()
        try:
            result = self._run(name, Space(self.files, top), argument, request)
        except Refused as refused:
            return _error(409, route.error_type, refused.error)
        finally:
            for job in jobs:
                job()
        if route.attrs["style"] != "download":
            return Reply.json(_valid(route.result_type, result))
        return Reply(200, result[1], {"Dropbox-API-Result": json.dumps(_valid(route.result_type, result[0]))})

    def _run(self, name, space, argument, request):
        if name == "auth/token/revoke":
            return self.grants.revoke()
        if name == "users/get_current_account":
            return self._account()
        if name == "files/upload" and argument.content_hash not in (None, digest(request.body)):
            raise Refused("content_hash_mismatch")
        return getattr(self.routes, name.removeprefix("files/").replace("/", "_"))(space, argument, request)

    def _check_token(self, request, scope):
        token = request.headers["Authorization"].removeprefix("Bearer ")
        if token not in self.grants.access:
            expired = token in self.grants.issued and self.grants.refresh
            error = tagged("expired_access_token" if expired else "invalid_access_token")
        elif scope and scope not in self.oauth.scopes.get(token, SCOPES):
            error = {".tag": "missing_scope", "required_scope": scope}
        else:
            return None
        return _error(401, auth.AuthError_validator, error)

    def _check_root(self, request):
        header, roots = request.headers["Dropbox-API-Path-Root"], self._roots()
        if header and stone.json_decode(common.PathRoot_validator, header).get_root() != roots["root_namespace_id"]:
            return _error(422, common.PathRootError_validator, tagged("invalid_root", roots))
        return None

    def _roots(self):
        roots = {".tag": "user", "root_namespace_id": HOME_NAMESPACE, "home_namespace_id": HOME_NAMESPACE}
        team = {".tag": "team", "root_namespace_id": TEAM_NAMESPACE, "home_path": "/Member"}
        return roots | team if self.team_root else roots

    def _account(self):
        names = ("given_name", "surname", "familiar_name", "display_name", "abbreviated_name")
        return {
            "account_id": "dbid:".ljust(40, "A"),
            "name": dict.fromkeys(names, "Member"),
            "email": "member@example.com",
            "email_verified": True,
            "disabled": False,
            "locale": "en",
            "referral_link": "https://example.com/",
            "is_paired": False,
            "account_type": tagged("business" if self.team_root else "basic"),
            "root_info": self._roots(),
        }


def _argument(route, request):
    assert request.method == "POST"
    style = route.attrs["style"]
    binary = "application/octet-stream"
    allowed = {"rpc": ["application/json"], "upload": [binary], "download": [None, binary]}[style]
    assert request.headers["Content-Type"] in allowed
    text = request.body.decode() if style == "rpc" else request.headers["Dropbox-API-Arg"]
    assert style == "rpc" or text.isascii(), "an argument in a header must be escaped"
    return stone.json_decode(route.arg_type, text, strict=True)


def _valid(validator, value):
    stone.json_compat_obj_decode(validator, value, strict=True)
    return value


def _error(status, validator, error, **headers):
    return Reply.json({"error_summary": "not/to/be/parsed/..", "error": _valid(validator, error)}, status, **headers)
