"""The errors that callers catch. Each message gives the cause, whether anything was written, and the next step."""


class MemlibError(Exception):
    """Something failed or was refused."""


class TryLater(MemlibError):
    """Nothing is wrong for good: another pass is running, or the store lags or cannot be reached."""


class NoLibrary(MemlibError):
    """The name or location leads to no library."""


class BadInput(MemlibError):
    """What the caller gave cannot be used as it is. Nothing was written."""


class AuditFailed(MemlibError):
    """A plan would lose, double or reword a line, so it was not committed."""
