"""Talking to Dropbox's API: sending requests under the saved login, and turning replies into entries and store errors.

No text from a reply or an exception is passed on in an error, since it may hold a token.
"""

from __future__ import annotations

import hashlib
import posixpath
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from memlib.backends.cloud import emulator_url
from memlib.backends.cloud.cache import CacheFiles
from memlib.backends.cloud.login import Vault
from memlib.backends.cloud.pause import Pause
from memlib.backends.cloud.tokens import Tokens, TokenSource
from memlib.backends.errors import (
    BadName,
    Changed,
    Denied,
    Interrupted,
    LoginLapsed,
    NameTaken,
    NoSpace,
    NotFound,
    OutcomeUnknown,
    StoreError,
    Unreachable,
    Unreadable,
)
from memlib.backends.store import Entry, check_name, or_raise, outcome
from memlib.lazy import cached_property
from memlib.local import folders
from memlib.local.invocation import runnable

if TYPE_CHECKING:
    import requests

SCHEME = "dropbox"
SCOPES = ("account_info.read", "files.metadata.read", "files.content.read", "files.content.write")
PORT = 28417
"""The port for a login's answer. It is fixed, as Dropbox redirects only to an address that was registered in full."""
PORT_VARIABLE = "MEMLIB_DROPBOX_PORT"

T = TypeVar("T")

ROOT = "/"
"""The top folder's ID. Dropbox gives it none, so its path serves as one."""
_NO_TIME = datetime.fromtimestamp(0, UTC)
"""A folder's modification time, since Dropbox keeps none."""
ROOT_ENTRY = Entry(ROOT, "Dropbox", ROOT, "folder", None, _NO_TIME)
_BLOCK = 4 * 1024 * 1024

_FULL = NoSpace, "Dropbox has no room for {}. Free some space."
_TAKEN = NameTaken, "The name {} is already taken in that Dropbox folder."
_NOT_FOUND = NotFound, "{} is not in Dropbox, or has been deleted."
_NO_EXPORT = Unreadable, "Dropbox cannot give {} as text. Copy its text into a Markdown file."
_REFUSALS: dict[str, tuple[type[StoreError], str]] = {
    "not_found": _NOT_FOUND,
    "not_folder": (NotFound, "{} is not a folder in Dropbox."),
    "conflict": _TAKEN,
    "duplicated_or_nested_paths": _TAKEN,
    "reset": (Changed, "Dropbox has dropped its listing of {}."),
    "malformed_path": (BadName, "Dropbox cannot hold the name {}. Choose another."),
    "disallowed_name": (BadName, "Dropbox does not allow the name {}. Choose another."),
    "no_write_permission": (Denied, "Dropbox does not let you write {}. Ask the folder's owner for edit access."),
    "insufficient_space": _FULL,
    "insufficient_quota": _FULL,
    "team_folder_insufficient_space": _FULL,
    "team_folder_insufficient_quota": _FULL,
    "member_folder_insufficient_space": _FULL,
    "member_folder_insufficient_quota": _FULL,
    "not_file": (Unreadable, "{} is a folder, not a file."),
    "restricted_content": (Unreadable, "Dropbox has restricted {}. See why at dropbox.com."),
    "unsupported_file": _NO_EXPORT,
    "unsupported_content_type": _NO_EXPORT,
    "non_exportable": _NO_EXPORT,
    "invalid_export_format": _NO_EXPORT,
    "retry_error": (Interrupted, "Dropbox cannot export {} yet. Try again later."),
    "content_hash_mismatch": (Interrupted, "{} was damaged on its way to Dropbox, which refused it. Try again."),
    "too_many_write_operations": (Interrupted, "Dropbox is too busy with other writes to take {}. Try again later."),
    "internal_error": (OutcomeUnknown, "Dropbox failed while it was writing {}."),
}


class DropboxAccount:
    """What every store on one Dropbox account shares: the login, the folders seen so far and the cache."""

    def __init__(self, home: Path) -> None:
        self.cache = CacheFiles(folders.CACHE.path(home) / SCHEME)
        self.describe = EntryDescriber().entry
        self._vault = Vault(SCHEME, home)
        self.call = DropboxLogin(self._vault).call
        self.notices: list[str] = []
        """What the user should know about where a path has led. It is said once."""

    def stat(self, id: str) -> Entry:
        return ROOT_ENTRY if id == ROOT else self.describe(self._metadata(id))

    def find(self, folder: str, name: str) -> Sequence[Entry]:
        try:
            check_name(name)
            return [self.describe(self._metadata(child(folder, name)), folder)]
        except (BadName, NotFound):
            return []

    def path_of(self, folder: str) -> str:
        """Return the path at which the folder is now, or raise `NotFound`.

        Ask before every write into it: Dropbox makes missing parents, and so might bring a deleted folder back.
        """
        return ROOT if folder == ROOT else str(self._folder(folder).path_lower)

    def folder_at(self, path: str, *, create: bool) -> str:
        """Return the ID of the folder at this path.

        With `create`, it and its parents are made where they are missing.
        """
        path = self._in_team(path, create=create) if self._vault.tokens().get("namespace") else path
        if path == ROOT:
            return ROOT
        try:
            return str(self._folder(path).id)
        except NotFound:
            if not create:
                raise
        with suppress(NameTaken):
            self.call(path, lambda client: client.files_create_folder_v2(path, autorename=False), write=True)
        return str(self._folder(path).id)

    def _in_team(self, path: str, *, create: bool) -> str:
        """Return the path from the top of the team's space, where colleagues can read what is written.

        So a path leads into the member's own folder, unless it begins with a folder that the top has.
        """
        roots = self.call("the account", lambda client: client.users_get_current_account()).root_info
        own, first = getattr(roots, "home_path", None) or "", path.split("/")[1]
        if own and first and not self.find(ROOT, first):
            return own + path
        if create and not (own and name_key(f"{path}/").startswith(name_key(f"{own}/"))):
            self.notices.append(
                f"{SCHEME}:{path} is in your team's space, where colleagues may read it. For a private library, "
                f"give a path in your own folder, such as '{SCHEME}:{own or '/Your Name'}/Notes'."
            )
        return path

    def _folder(self, address: str) -> Any:
        metadata = self._metadata(address)
        if self.describe(metadata).kind != "folder":
            raise NotFound(f"{address} is a file in Dropbox, not a folder.")
        if not metadata.path_lower:
            raise NotFound(f"{metadata.name} is shared with you but is not in your Dropbox. Add it at dropbox.com.")
        return metadata

    def _metadata(self, address: str) -> Any:
        if not address.startswith(("id:", "/")):
            raise NotFound(f"{address} is not a Dropbox ID.")
        return self.call(address, lambda client: client.files_get_metadata(address))


def new_session(pause: Pause | None = None) -> requests.Session:
    """Return a session that leads to Dropbox, or to its emulator."""
    from memlib.backends.cloud.http import HttpSession

    session = HttpSession(emulator_url(SCHEME), pause=pause)
    session.hooks["response"].append(check_status)
    return session


def new_client(
    session: requests.Session, access_token: str | None = None, namespace: str | None = None, **more: Any
) -> Any:
    """Return the SDK's client, with its own retries off.

    With a team's `namespace`, paths start at the team's space, outside which its folders cannot be reached.
    """
    import dropbox

    client = dropbox.Dropbox(
        access_token, max_retries_on_error=0, max_retries_on_rate_limit=0, user_agent="memlib", session=session, **more
    )
    return client.with_path_root(dropbox.common.PathRoot.root(namespace)) if namespace else client


class DropboxLogin(TokenSource):
    """The saved login to Dropbox, under which the SDK's client makes its requests."""

    expiry_key = "expires"

    @cached_property
    def _session(self) -> requests.Session:
        return new_session(Pause(SCHEME, self.vault.home))

    def call(self, subject: str, operation: Callable[[Any], T], *, write: bool = False) -> T:
        """Give the SDK's client to an operation of one request. Raises only `StoreError`, which names `subject`."""

        def send(tokens: Tokens) -> T:
            # The client does not get the refresh token, since it would refresh without saving the result.
            with translated(subject, write=write):
                return operation(new_client(self._session, tokens["access_token"], tokens.get("namespace")))

        result = self.authorized(lambda tokens: outcome(send, tokens), lambda result: isinstance(result, TokenRejected))
        return or_raise(result)

    def refresh(self, tokens: Tokens) -> Tokens:
        app_key = self.vault.app().get("client_id")
        try:
            with translated("the login"):
                client = new_client(self._session, oauth2_refresh_token=tokens["refresh_token"], app_key=app_key)
                client.refresh_access_token()
        except Denied as error:  # The app may have been deleted or barred, as well as the grant revoked.
            raise LoginLapsed(str(error)) from None
        # Not every supported version of the SDK has a public way to these.
        expiry = client._oauth2_access_token_expiration.replace(tzinfo=UTC)
        return tokens | {"access_token": client._oauth2_access_token, "expires": expiry.timestamp()}

    def lock_failure(self, error: OSError) -> StoreError:
        return Interrupted(f"The Dropbox login cannot be refreshed: {error.strerror}.")


class EntryDescriber:
    """Turns Dropbox's metadata into entries.

    Metadata names no parent, only a path. So the folders seen so far are remembered by their paths. A folder that has
    not been seen is given by its path, which every call takes in place of an ID.
    """

    def __init__(self) -> None:
        self._folders: dict[str, str] = {}

    def entry(self, metadata: Any, parent: str | None = None) -> Entry:
        """Return the entry for a file's or folder's metadata. `parent` is the folder that the request named, if any."""
        # A file in a shared folder that is not mounted has no path.
        above = posixpath.dirname(metadata.path_lower or "")
        if parent:
            self._folders[above] = parent
        parent = parent or self._folders.get(above, above)
        writable = not (metadata.sharing_info and metadata.sharing_info.read_only)
        if not hasattr(metadata, "rev"):
            self._folders[metadata.path_lower] = metadata.id
            return Entry(metadata.id, metadata.name, parent, "folder", None, _NO_TIME, writable=writable)
        modified = metadata.server_modified.replace(tzinfo=UTC)
        if not metadata.is_downloadable:
            # The size, hash and rev are a stub's, and need not follow the text. Without a version it is never cached.
            return Entry(metadata.id, metadata.name, parent, "document", None, modified, writable=writable)
        entry = Entry(metadata.id, metadata.name, parent, "file", metadata.size, modified, writable=writable)
        return entry._replace(version=metadata.rev, checksum=metadata.content_hash)


def child(folder: str, name: str) -> str:
    """Return the address of a name in a folder, be that an ID or a path."""
    return f"{folder.rstrip('/')}/{name}"


def name_key(name: str) -> str:
    """Return a key that is equal for the names that Dropbox takes to be the same."""
    return unicodedata.normalize("NFC", name).lower()


def content_hash(data: bytes) -> str:
    """Return Dropbox's hash of the bytes: SHA-256 over the SHA-256 of each block."""
    blocks = (hashlib.sha256(data[start : start + _BLOCK]).digest() for start in range(0, len(data), _BLOCK))
    return hashlib.sha256(b"".join(blocks)).hexdigest()


class TokenRejected(LoginLapsed):
    """Dropbox turned the access token away. A fresh one may be accepted."""

    def __init__(self) -> None:
        super().__init__(f"Dropbox no longer accepts this login. Run {runnable('login dropbox')}.")


def check_status(response: requests.Response, **_: object) -> None:
    """Raise for a 401 or a 403 before the SDK sees it.

    The SDK would resend after a 401, and misread a 403 as a route's error.
    """
    if response.status_code == 401:
        if b"missing_scope" in response.content:
            raise LoginLapsed(
                f"The Dropbox app lacks a permission. Tick it in the App Console. Run {runnable('login dropbox')}."
            )
        raise TokenRejected
    if response.status_code == 403:
        response.close()
        raise Denied("Dropbox does not let this account or app do that. A team's admin may have to allow the app.")


@contextmanager
def translated(subject: str, *, write: bool = False) -> Iterator[None]:
    """Turn whatever one request raises into a `StoreError` that names `subject`."""
    try:
        yield
    except StoreError:
        raise
    except Exception as error:  # The SDK meets a garbled reply with assertions, key errors and more.
        raise _failure(error, subject, write) from None


def refusal(error: Any, subject: str) -> StoreError:
    """Return the error for a route's nested tags, of which the first that is known decides."""
    from dropbox import files

    tags = []
    while hasattr(error := getattr(error, "reason", error), "_tag"):
        # What cannot be a path cannot be found. Only to a write is it a bad name.
        tags.append("not_found" if isinstance(error, files.LookupError) and error.is_malformed_path() else error._tag)
        error = error._value
    for tag in tags:
        if tag in _REFUSALS:
            kind, message = _REFUSALS[tag]
            return kind(message.format(subject))
    return Denied(f"Dropbox refused the request for {subject} ({'/'.join(tags)}). Check it at dropbox.com.")


def _failure(error: Exception, subject: str, write: bool) -> StoreError:
    from dropbox import exceptions

    from memlib.backends.cloud.http import connection_failure

    if isinstance(error, exceptions.ApiError):
        return refusal(error.error, subject)
    if isinstance(error, exceptions.RateLimitError):
        return Interrupted("Dropbox is limiting this account's requests. Try again later.")
    if isinstance(error, exceptions.AuthError):
        return TokenRejected()
    if isinstance(error, exceptions.PathRootError):
        return LoginLapsed(
            f"This Dropbox account has joined or left a team since the login. Run {runnable('login dropbox')}."
        )
    if isinstance(error, exceptions.BadInputError):
        return Denied(
            f"Dropbox rejected the request for {subject}. Check the app's key and permissions. Run "
            f"{runnable('login dropbox')}."
        )
    if connection_failure(error):
        return Unreachable("Dropbox cannot be reached. Check the connection.")
    if write:
        return OutcomeUnknown(f"Dropbox did not confirm the write of {subject}.")
    return Interrupted(f"Dropbox failed to answer for {subject}. Try again later.")
