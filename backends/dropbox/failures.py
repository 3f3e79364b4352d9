"""Dropbox's failures as store errors. No text from a reply or an exception is passed on, since it may hold a token."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from memlib.backends.errors import (
    BadName,
    Changed,
    Denied,
    Interrupted,
    LoginRequired,
    NameTaken,
    NoSpace,
    NotFound,
    OutcomeUnknown,
    StoreError,
    Unreachable,
    Unreadable,
)

if TYPE_CHECKING:
    import requests

_AGAIN = "Run `memlib login dropbox`."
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


class TokenRejected(LoginRequired):
    """A fresh access token may be accepted."""

    def __init__(self) -> None:
        super().__init__(f"Dropbox no longer accepts this login. {_AGAIN}")


def check_status(response: requests.Response, **_: object) -> None:
    """Take two statuses before the SDK sees them: it would resend after a 401, and misread a 403 as a route's error."""
    if response.status_code == 401:
        if b"missing_scope" in response.content:
            raise LoginRequired(f"The Dropbox app lacks a permission. Tick it in the App Console. {_AGAIN}")
        raise TokenRejected
    if response.status_code == 403:
        response.close()
        raise Denied("Dropbox does not let this account or app do that. A team's admin may have to allow the app.")


@contextmanager
def translated(subject: str, *, write: bool = False) -> Iterator[None]:
    """Let only `StoreError` out of one request."""
    try:
        yield
    except StoreError:
        raise
    except Exception as error:  # The SDK meets a garbled reply with assertions, key errors and more.
        raise _failure(error, subject, write) from None


def refusal(error: Any, subject: str) -> StoreError:
    """The error for a route's nested tags, of which the first that is known decides."""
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
        return Interrupted("Dropbox is limiting this account's requests. Try again later.", error.backoff)
    if isinstance(error, exceptions.AuthError):
        return TokenRejected()
    if isinstance(error, exceptions.PathRootError):
        return LoginRequired(f"This Dropbox account has joined or left a team since the login. {_AGAIN}")
    if isinstance(error, exceptions.BadInputError):
        return Denied(f"Dropbox rejected the request for {subject}. Check the app's key and permissions. {_AGAIN}")
    if connection_failure(error):
        return Unreachable("Dropbox cannot be reached. Check the connection.")
    if write:
        return OutcomeUnknown(f"Dropbox did not confirm the write of {subject}.")
    return Interrupted(f"Dropbox failed to answer for {subject}. Try again later.")
