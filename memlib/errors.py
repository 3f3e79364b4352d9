"""The errors that callers catch. Each message gives the cause, whether anything was written, and the next step."""


class MemlibError(Exception):
    """Something failed or was refused.

    The code that meets a failure often knows only its cause. A caller further up, which knows how far the work had
    got, fills in or replaces `written` and `advice`, and `str()` gives all three in that order.
    """

    written = ""
    """What was written before the failure, as a sentence. Empty where the cause says so itself."""
    advice = ""
    """What to do next, as a sentence. Empty where the cause says so itself."""

    def __str__(self) -> str:
        return _sentences(super().__str__(), self.written, self.advice)

    def add(self, *, written: str = "", advice: str = "") -> None:
        """Append to `written` and to `advice`, keeping what they say already."""
        self.written = _sentences(self.written, written)
        self.advice = _sentences(self.advice, advice)


class TryLater(MemlibError):
    """The same call may work later: another pass is running, or the store lags or cannot be reached."""


class Outdated(TryLater):
    """The library has changed since a preview was shown, so nothing was done. Show a new preview."""


class NoLibrary(MemlibError):
    """No library is found under the name or at the location."""


class BadInput(MemlibError):
    """What the caller gave cannot be used as it is. Nothing was written."""


class AuditFailed(MemlibError):
    """A plan would lose, double or reword a line, so it was not committed."""


def _sentences(*sentences: str) -> str:
    return " ".join(sentence for sentence in sentences if sentence)
