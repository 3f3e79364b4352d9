"""Graph's refusals, as store errors."""

from __future__ import annotations

import re

from memlib.backends.errors import (
    Denied,
    Interrupted,
    LoginRequired,
    NameTaken,
    NoSpace,
    NotFound,
    OutcomeUnknown,
    StoreError,
    TooLarge,
)
from memlib.backends.onedrive.transport import Reply

LOG_IN = "Run `memlib login onedrive`."


class Invalid(StoreError):
    """Graph makes no sense of the request. That is also its answer to an ID of the wrong shape."""


class Conflict(Interrupted):
    """Graph says that the item has changed. It also says so when it has not, so only a fresh look can tell."""


class UnsureConflict(OutcomeUnknown):
    """The same in answer to a write, which may have clashed with nothing but its own effects."""


class ThrottledWrite(OutcomeUnknown, Interrupted):
    """A 5xx with `Retry-After`: the wait must be kept, but nothing promises that the write was not made."""


def failure(reply: Reply, what: str, *, writes: bool) -> StoreError | None:
    """The error that a reply stands for, if any. `what` names the item in the message."""
    status, error = reply.status, reply.body.get("error")
    if status < 400:
        return None
    code, message = (error.get("code"), error.get("message")) if isinstance(error, dict) else (None, None)
    said = f"({status} {code}: {without_links(str(message))})" if code else f"({status})"
    if status == 507 or code == "quotaLimitReached":
        return NoSpace(f"The drive has no room for {what}. Free some space, or empty the recycle bin.")
    if status in (429, 509) or code == "activityLimitReached":
        return Interrupted("OneDrive is limiting requests. Try again later.", reply.retry_after)
    if status >= 500 or status == 408:
        if not writes:
            return Interrupted(f"OneDrive failed on {what} {said}. Try again later.", reply.retry_after)
        text = f"OneDrive failed while writing {what} {said}. The write may or may not have landed."
        return ThrottledWrite(text, reply.retry_after) if reply.retry_after else OutcomeUnknown(text)
    if code == "nameAlreadyExists":
        return NameTaken(f"The folder on OneDrive already holds {what}, perhaps in another case.")
    match status:
        case 401:
            return LoginRequired(f"OneDrive no longer accepts this login. {LOG_IN}")
        case 403:
            return Denied(f"OneDrive denies access to {what} {said}. Ask its owner for the right to edit it.")
        case 404 | 410:
            return NotFound(f"OneDrive cannot find {what}. Look in the recycle bin, and check the account.")
        case 409 | 412:
            text = f"OneDrive reports a clash with another change to {what} {said}. Try again."
            return UnsureConflict(text) if writes else Conflict(text)
        case 413:
            return TooLarge(f"{what} is larger than OneDrive accepts.")
        case 423:
            return Interrupted(f"{what} is locked on OneDrive. Close it or check it in, then try again.")
    return Invalid(f"OneDrive refused the request for {what} {said}.")


def checked(reply: Reply, what: str, *, writes: bool) -> Reply:
    if error := failure(reply, what, writes=writes):
        raise error
    return reply


def garbled(what: str, *, writes: bool) -> StoreError:
    """For a reply that is missing or lacks what it must have, as when a proxy answers in Graph's place."""
    text = f"OneDrive gave no usable answer about {what}. Try again later."
    return OutcomeUnknown(text) if writes else Interrupted(text)


def without_links(message: str) -> str:
    """The first line of a message from the service, which may quote a URL that is a credential."""
    return re.sub(r"\S*(://|\?\S+=)\S*", "…", message.strip().partition("\n")[0]).strip()
