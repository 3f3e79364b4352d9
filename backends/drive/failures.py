"""Which of the store's errors each of Google's refusals is."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress

from memlib.backends import errors

LOG_IN = "Run `memlib login gdrive`."
_THROTTLED = {"rateLimitExceeded", "userRateLimitExceeded"}
_FULL = {"storageQuotaExceeded", "teamDriveFileLimitExceeded", "numChildrenInNonRootLimitExceeded"}
_WITHHELD = {"fileNotDownloadable", "cannotDownloadFile", "cannotDownloadAbusiveFile", "cannotExportFile"}


class Broken(Exception):
    """A request went out, and no whole reply came back. What that means depends on whether it was a write."""


class IdTaken(errors.StoreError):
    """A reserved ID has its file already."""


class BadRequest(errors.StoreError):
    """Drive did not accept the request's form, as with a page token that has expired."""


class NoSuchRange(errors.StoreError):
    """The file has none of the bytes that were asked for."""


def unanswered(what: str, cause: str, *, write: bool, retry_after: float | None = None) -> errors.StoreError:
    if write:
        return errors.OutcomeUnknown(f"Google Drive {cause} while writing {what}, which may or may not have landed.")
    return errors.Interrupted(f"Google Drive {cause} while reading {what}. Try again later.", retry_after)


def retry_after(headers: Mapping[str, str]) -> float | None:
    seconds = headers.get("retry-after", "")
    return float(seconds) if seconds.replace(".", "", 1).isdecimal() else None


def refusal(status: int, headers: Mapping[str, str], body: bytes, what: str, *, write: bool) -> errors.StoreError:
    """The error for a reply. Of the reply it quotes only Google's one-word reason."""
    reason = f"HTTP {status}"
    with suppress(ValueError, LookupError, TypeError):
        reason = str(json.loads(body)["error"]["errors"][0]["reason"])
    if status == 429 or reason in _THROTTLED:
        return errors.Interrupted("Google Drive is limiting requests. Try again later.", retry_after(headers))
    if status >= 500 or status == 408:
        return unanswered(what, f"failed (HTTP {status})", write=write, retry_after=retry_after(headers))
    if status == 401 or reason == "insufficientPermissions":
        return errors.LoginRequired(f"Google Drive does not accept this login. {LOG_IN}")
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
