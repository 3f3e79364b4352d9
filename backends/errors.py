"""How a store fails. Unless the error is `OutcomeUnknown`, the operation changed nothing.

A message names the file and the cause in words for a user, with the remedy where the store knows one.
"""

from memlib.errors import MemlibError, TryLater


class StoreError(MemlibError):
    """The parent of every store failure."""


class NotFound(StoreError):
    """Nothing has this ID, or it is in the trash."""


class NameTaken(StoreError):
    """The folder already holds that name."""


class Changed(StoreError):
    """The file is no longer the version that was read."""


class Denied(StoreError):
    """The user lacks the right, or the store is in a state in which it must not be written."""


class LoginRequired(Denied):
    """There is no login that works."""


class NoSpace(StoreError):
    """The disk or the quota is full."""


class BadName(StoreError):
    """The name or ID is one that the store cannot hold, or it leads out of the store."""


class TooLarge(StoreError):
    """The file is over the limit that the reader set."""


class Unreadable(StoreError):
    """The file exists but its bytes cannot be had, as with a placeholder that a sync client has not filled."""


class Unreachable(StoreError, TryLater):
    """The store did not take the request, because it cannot be connected to. Sending it again is safe."""


class LoginLapsed(LoginRequired, Unreachable):
    """A saved login no longer works. Until the user logs in again the store counts as offline, so no note is lost."""


class Interrupted(Unreachable):
    """The store is there, but it throttled the request, or a read broke off. It is worth trying again soon."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        """The seconds before which another try is pointless, where that is known."""


class OutcomeUnknown(StoreError, TryLater):
    """A write may or may not have landed. Read the target before doing anything else."""
