"""Talking to Drive's API: sending requests under the saved login, and turning replies into entries and store errors."""

from __future__ import annotations

import hashlib
import json
import re
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

from memlib.backends import errors
from memlib.backends.cloud import emulator_url
from memlib.backends.cloud.login import Vault
from memlib.backends.cloud.pause import Pause
from memlib.backends.cloud.retry import persist
from memlib.backends.cloud.tokens import Tokens, TokenSource
from memlib.backends.drive.quota import Quota, cost_of
from memlib.backends.errors import Denied, Interrupted, LoginLapsed, NotFound, StoreError, Unreachable
from memlib.backends.store import Entry, outcome
from memlib.clock import Clock
from memlib.local.invocation import runnable

if TYPE_CHECKING:
    import httplib2
    import requests

T = TypeVar("T")

SCHEME = "gdrive"
ID = re.compile(r"[\w-]+", re.ASCII)
BATCH = 100
"""The most calls that Drive takes in one batch. The SDK would let 1,000 through."""
_AT_ONCE = 2

TOKEN_URL = "https://oauth2.googleapis.com/token"
_REVOKE_URL = "https://oauth2.googleapis.com/revoke"
_TIMEOUT = (5.0, 60.0)
"""Seconds to connect, and seconds of silence."""
_RENEWAL_FAILED = "Google did not renew the login just now. Try again later."

Description = dict[str, Any]
"""A file resource of version 3 of the API, with `FIELDS`."""

NATIVE = "application/vnd.google-apps."
FOLDER, DOCUMENT, SHORTCUT = f"{NATIVE}folder", f"{NATIVE}document", f"{NATIVE}shortcut"
_KINDS: dict[str, Literal["file", "folder", "document"]] = {FOLDER: "folder", DOCUMENT: "document"}

_COMMON = "id,mimeType,version,headRevisionId,md5Checksum,capabilities(canEdit,canAddChildren)"
FIELDS = f"{_COMMON},name,parents,size,createdTime,modifiedTime,trashed,driveId,resourceKey,shortcutDetails"
V2_FIELDS = f"{_COMMON},title,parents(id),fileSize,createdDate,modifiedDate,labels(trashed),etag"

_THROTTLED = {"rateLimitExceeded", "userRateLimitExceeded"}
_FULL = {"storageQuotaExceeded", "teamDriveFileLimitExceeded", "numChildrenInNonRootLimitExceeded"}
_WITHHELD = {"fileNotDownloadable", "cannotDownloadFile", "cannotDownloadAbusiveFile", "cannotExportFile"}


class DriveCall(NamedTuple):
    """A request that the SDK has built, ready to be sent."""

    request: Any
    what: str
    """What an error calls the file."""
    ids: Sequence[str] = ()
    """The files that the request names, whose resource keys go with it."""


class _DriveService(NamedTuple):
    files: Any
    revisions: Any
    new_batch: Callable[..., Any]


class DriveApi:
    """One account's way into Drive's API. It sends requests, singly or in batches, and raises only `StoreError`."""

    def __init__(self, vault: Vault) -> None:
        self.resource_keys: dict[str, str] = {}
        """The key of each ID that has one. Some files that are shared by link are not found without theirs."""
        self._vault, self._quota, self._pause = vault, Quota(vault.home), Pause(SCHEME, vault.home)
        self._login: GoogleLogin | None = None
        self._services: dict[str, _DriveService] = {}
        self._lock = threading.Lock()

    def files(self, version: str = "v3") -> Any:
        """Return the SDK's builder of requests about files."""
        return self._service(version).files

    def revisions(self) -> Any:
        return self._service("v3").revisions

    def send(self, call: DriveCall, *, write: bool = False) -> Any:
        """Send one call and return its reply. With `write`, a lost reply is `OutcomeUnknown`."""
        self._quota.spend(cost_of(call.request))
        return self._execute(self._keyed(call), call.what, write)

    def send_all(self, calls: Sequence[DriveCall], *, write: bool = False) -> list[Any]:
        """Send the calls in batches, and return each one's reply or `StoreError`, in order."""
        if len(calls) == 1:
            return [outcome(lambda: self.send(calls[0], write=write))]
        batches = [partial(self._batch, calls[at : at + BATCH], write) for at in range(0, len(calls), BATCH)]
        return [reply for replies in in_parallel(*batches) for reply in replies]

    def describe(self, id: str, what: str | None = None) -> Description:
        """Return the description of what has this ID, even in the trash."""
        if not ID.fullmatch(id):
            raise NotFound(f"{id!r} is not an ID in Google Drive.")
        return self.noted(self.send(self.describe_call(id, what or f"the ID {id}")))

    def describe_call(self, id: str, what: str) -> DriveCall:
        return DriveCall(self.files().get(fileId=id, fields=FIELDS, supportsAllDrives=True), what, [id])

    def noted(self, file: Description) -> Description:
        """Keep the resource keys that a description gives, and return it."""
        details = file.get("shortcutDetails", {})
        keys = {file["id"]: file.get("resourceKey"), details.get("targetId"): details.get("targetResourceKey")}
        self.resource_keys.update({id: key for id, key in keys.items() if key})
        return file

    def _keyed(self, call: DriveCall) -> Any:
        if keys := [f"{id}/{self.resource_keys[id]}" for id in call.ids if id in self.resource_keys]:
            call.request.headers["X-Goog-Drive-Resource-Keys"] = ",".join(keys)
        return call.request

    def _batch(self, calls: Sequence[DriveCall], write: bool) -> list[Any]:
        replies: list[Any] = [unanswered(call.what, "gave no answer", write=write) for call in calls]

        def receive(place: str, reply: Any, error: Any) -> None:
            if error:
                self._pause.note(error.resp)
                reply = refusal(error.resp.status, error.content, calls[int(place)].what, write=write)
            replies[int(place)] = reply

        batch = self._service("v3").new_batch(callback=receive)
        for place, call in enumerate(calls):
            batch.add(self._keyed(call), request_id=str(place))
        self._quota.spend(sum(cost_of(call.request) for call in calls))
        failure = outcome(self._execute, batch, f"a batch of {len(calls)} files", write)
        return [failure] * len(calls) if failure else replies

    def _execute(self, request: Any, what: str, write: bool) -> Any:
        from googleapiclient.errors import BatchError, HttpError

        try:
            return request.execute()
        # The last three are how the SDK fails on a reply that is cut short, or is not Google's.
        except (BrokenReply, BatchError, ValueError, LookupError, AttributeError):
            failure = unanswered(what, "gave no whole answer", write=write)
        except HttpError as error:
            failure = refusal(error.resp.status, error.content, what, write=write)
        # Raised out here so that the SDK's error, which holds the URL, is not chained.
        raise failure

    def _service(self, version: str) -> _DriveService:
        with self._lock:
            if version not in self._services:
                from googleapiclient.discovery import build_from_document
                from googleapiclient.discovery_cache import get_static_doc

                self._login = self._login or GoogleLogin(self._vault, self._pause)
                document = json.loads(get_static_doc("drive", version))
                # Or a setting that is meant for other programs could pick the host that wants a client certificate.
                document.pop("mtlsRootUrl", None)
                # The SDK needs the schemas only for docstrings, which are most of what building a service costs.
                document["schemas"] = {name: {"type": "object"} for name in document["schemas"]}
                service = build_from_document(document, http=self._login)
                self._services[version] = _DriveService(
                    service.files(), service.revisions(), service.new_batch_http_request
                )
            return self._services[version]


def read_patiently(step: Callable[[], T]) -> T:
    """Retry one read among the many of an operation, which would rarely get through if each failure restarted it.

    Once patience has run out the failure is `Unreachable`, so that the wait is not repeated at every outer attempt.
    """
    try:
        return persist(Clock(), step)
    except Interrupted as error:
        raise Unreachable(str(error)) from None


def in_parallel(*steps: Callable[[], T]) -> list[T]:
    """Run steps that need not wait for each other, and return their results in order."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(_AT_ONCE) as pool:
        return list(pool.map(lambda step: step(), steps))


def new_session(pause: Pause | None = None) -> requests.Session:
    """Return a session that leads to Google, or to its emulator."""
    from memlib.backends.cloud.http import HttpSession

    return HttpSession(emulator_url(SCHEME), _TIMEOUT, pause=pause)


class GoogleLogin(TokenSource):
    """The saved login to Google. It sends the SDK's requests, in the place of httplib2, and signs each.

    httplib2 silently sends a request again when the connection closes without a reply. A replace that landed would
    then be refused as stale, and a failure to reconnect would pass for "nothing was sent". It also cannot be shared
    between threads.
    """

    def __init__(self, vault: Vault, pause: Pause) -> None:
        super().__init__(vault)
        self._session = new_session(pause)

    def request(
        self, uri: str, method: str = "GET", body: Any = None, headers: Mapping[str, str] | None = None
    ) -> tuple[httplib2.Response, bytes]:
        """Send a request as `httplib2.Http.request` does, and a second time only if its token was turned away."""
        import httplib2

        data = body.read() if hasattr(body, "read") else body

        def send(tokens: Tokens) -> requests.Response:
            signed = {**(headers or {}), "Authorization": f"Bearer {tokens['access_token']}"}
            return self._send(method, uri, data, signed)

        reply = self.authorized(send, lambda reply: reply.status_code == 401)
        return httplib2.Response({**reply.headers, "status": reply.status_code}), reply.content

    def revoke(self) -> None:
        """End the login at Google, if it can be reached."""
        with suppress(StoreError, BrokenReply):
            self._send("POST", _REVOKE_URL, {"token": self.vault.tokens()["refresh_token"]}, None)

    def refresh(self, tokens: Tokens) -> Tokens:
        from google.auth.exceptions import GoogleAuthError
        from google.oauth2.credentials import Credentials

        app = self.vault.app()
        credentials = Credentials(
            None,
            refresh_token=tokens["refresh_token"],
            token_uri=TOKEN_URL,
            client_id=app.get("client_id"),
            client_secret=app.get("client_secret"),
        )
        try:
            credentials.refresh(self._ask_for_token)
        except GoogleAuthError:
            raise LoginLapsed(
                f"The login to Google Drive has expired or was revoked. Run {runnable('login gdrive')}."
            ) from None
        return {
            "access_token": credentials.token,
            "refresh_token": credentials.refresh_token,
            "expires_at": credentials.expiry.replace(tzinfo=UTC).timestamp() if credentials.expiry else 0,
        }

    def lock_failure(self, error: OSError) -> StoreError:
        if isinstance(error, TimeoutError):
            return Interrupted(_RENEWAL_FAILED)
        return Denied(f"The login cannot be locked for renewal: {error.strerror}.")

    def _ask_for_token(self, url: str, method: str, body: bytes, headers: Mapping[str, str], **_: object) -> object:
        """Send google-auth's request. Raising on a passing failure keeps it from retrying on its own."""
        try:
            reply = self._send(method, url, body, headers)
        except BrokenReply:
            raise Interrupted(_RENEWAL_FAILED) from None
        is_verdict = reply.status_code < 500 and reply.status_code != 429
        if not is_verdict or "json" not in reply.headers.get("Content-Type", ""):
            raise Interrupted(_RENEWAL_FAILED)
        return SimpleNamespace(status=reply.status_code, headers=reply.headers, data=reply.content)

    def _send(self, method: str, url: str, body: Any, headers: Mapping[str, str] | None) -> requests.Response:
        """Send one request. Raises `Unreachable` where nothing went out, and otherwise `BrokenReply`."""
        from memlib.backends.cloud.http import connection_failure

        failure: Exception = BrokenReply()
        try:
            return self._session.request(method, url, data=body, headers=headers, allow_redirects=method == "GET")
        except OSError as error:
            if connection_failure(error):
                failure = Unreachable(f"Google Drive cannot be reached ({type(error).__name__}). Check the connection.")
        # Raised out here so that the original, which holds the URL, is not chained.
        raise failure


def from_v2(file: dict[str, Any]) -> Description:
    """Translate a file resource of version 2 of the API to version 3's field names."""
    return file | {
        "name": file["title"],
        "parents": [parent["id"] for parent in file.get("parents", ())],
        "size": file.get("fileSize"),
        "createdTime": file["createdDate"],
        "modifiedTime": file["modifiedDate"],
        "trashed": file["labels"]["trashed"],
    }


def entry_of(file: Description) -> Entry:
    """Turn a description into an entry.

    Raises `NotFound` for what is in the trash, which Drive describes like anything else.
    """
    if file["trashed"]:
        raise NotFound(f"{file['name']} is in Google Drive's trash. Restore it there if it is still needed.")
    type, checksum = file["mimeType"], file.get("md5Checksum")
    # `version` also rises on changes that nobody can see, so it serves only where there is no hash. A shortcut's
    # says nothing of its target, and a Doc's size is not that of its export.
    version = checksum or file["version"]
    return Entry(
        id=file["id"],
        name=file["name"],
        parent=next(iter(file.get("parents", ())), ""),
        kind=_KINDS.get(type, "file"),
        size=int(file["size"]) if checksum else None,
        modified=datetime.fromisoformat(file["modifiedTime"]),
        created=datetime.fromisoformat(file["createdTime"]),
        version=None if type == SHORTCUT else version,
        checksum=checksum,
        writable=file.get("capabilities", {}).get("canAddChildren" if type == FOLDER else "canEdit", True),
    )


def target_of(file: Description) -> tuple[str, str]:
    """Return the ID and type of what a shortcut points to, or else of the file itself."""
    details = file.get("shortcutDetails")
    return (details["targetId"], details["targetMimeType"]) if details else (file["id"], file["mimeType"])


def md5(data: bytes) -> str:
    return hashlib.md5(data, usedforsecurity=False).hexdigest()


class BrokenReply(Exception):
    """A request went out, and no whole reply came back. What that means depends on whether it was a write."""


class IdTaken(errors.StoreError):
    """A reserved ID has its file already."""


class BadRequest(errors.StoreError):
    """Drive did not accept the request's form, as with a page token that has expired."""


class NoSuchRange(errors.StoreError):
    """The file has none of the bytes that were asked for."""


def unanswered(what: str, cause: str, *, write: bool) -> errors.StoreError:
    """Return the error for a request without a usable reply: `OutcomeUnknown` for a write, else `Interrupted`."""
    if write:
        return errors.OutcomeUnknown(f"Google Drive {cause} while writing {what}, which may or may not have landed.")
    return errors.Interrupted(f"Google Drive {cause} while reading {what}. Try again later.")


def refusal(status: int, body: bytes, what: str, *, write: bool) -> errors.StoreError:
    """Return the store error for a reply that refuses. Of the reply it quotes only Google's one-word reason."""
    reason = f"HTTP {status}"
    with suppress(ValueError, LookupError, TypeError):
        reason = str(json.loads(body)["error"]["errors"][0]["reason"])
    if status == 429 or reason in _THROTTLED:
        return errors.Interrupted("Google Drive is limiting requests. Try again later.")
    if status >= 500 or status == 408:
        return unanswered(what, f"failed (HTTP {status})", write=write)
    if status == 401 or reason == "insufficientPermissions":
        return errors.LoginLapsed(f"Google Drive does not accept this login. Run {runnable('login gdrive')}.")
    if reason == "dailyLimitExceeded":
        return errors.Unreachable("Your app has used up its Google Drive requests for today. Try again tomorrow.")
    if reason == "accessNotConfigured":
        return errors.Denied("The Google Drive API is off in your app's project. Enable it in Google Cloud's console.")
    if reason in _FULL:
        return errors.NoSpace(f"Google Drive has no room for {what} ({reason}). Free some space there.")
    if reason == "exportSizeLimitExceeded":
        return errors.TooLarge(f"{what} is too large for Google Drive to export. Split it.")
    if reason in _WITHHELD:
        return errors.Unreadable(f"Google Drive will not hand out {what} ({reason}). Ask its owner for a copy.")
    kind, message = {
        400: (BadRequest, f"Google Drive did not accept a request about {what} ({reason})."),
        403: (errors.Denied, f"Google Drive denies this for {what} ({reason}). Ask its owner for more access."),
        404: (errors.NotFound, f"Google Drive does not have {what}, or does not share it with this account."),
        409: (IdTaken, f"Google Drive already has {what}."),
        412: (errors.Changed, f"{what} has changed since it was read."),
        416: (NoSuchRange, f"{what} is empty."),
    }.get(status, (errors.StoreError, f"Google Drive refused a request about {what} ({reason})."))
    return kind(message)
