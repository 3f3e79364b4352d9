"""Answers: the lines by which an addendum settles a question, or pins a line.

An answer is one bullet of a long block. It quotes what it is about, so a person can read it, and memlib goes by the
reference:

    - [answer] no longer holds: “dose: 7.5 mg” (ref k3f9xa), because of “Her dose is back to 5 mg”
    - [answer] same subject: “veg patch” and “garden”
"""

from datetime import datetime
from typing import Literal, NamedTuple, cast, get_args

from memlib.format.markdown import one_line, unescape
from memlib.format.patterns import pattern
from memlib.format.references import REFERENCE, with_reference
from memlib.format.times import read_time, write_time

Ruling = Literal["still holds", "no longer holds", "pinned", "unpinned", "same subject", "different subjects"]

_OPENING = rf"\s*[-*+] \[answer\] ({'|'.join(get_args(Ruling))}): "
_ON_A_LINE = pattern(rf"{_OPENING}“(.*?)” \(ref ({REFERENCE})\)(?:, as of ([\d:.TZ-]+))?(?:, because of “(.*)”)?")
_ON_SUBJECTS = pattern(rf"{_OPENING}“(.*?)” and “(.*)”")


class Answer(NamedTuple):
    """What somebody has said about one line, or about two subjects."""

    ruling: Ruling
    quote: str
    """The line's words, or the first subject."""
    ref: str = ""
    other: str = ""
    """The words of the later line that ends it, or the second subject."""
    as_of: datetime | None = None
    """The time from which it counts, where a clock that was ahead has dated what it answers later than its own note."""

    @property
    def text(self) -> str:
        """The answer as a long line, without its bullet."""
        quote, other = (f"“{one_line(words)}”".replace("<!--", "\\<!--") for words in (self.quote, self.other))
        if not self.ref:
            return f"[answer] {self.ruling}: {quote} and {other}"
        reason = f", because of {other}" if self.other else ""
        as_of = f", as of {write_time(self.as_of, 'milliseconds')}" if self.as_of else ""
        return f"[answer] {self.ruling}: {with_reference(quote, self.ref)}{as_of}{reason}"


def answer_in(item: str) -> Answer | None:
    """Read an item of a long block as an answer, if it is one."""
    if "[answer" not in item[:16]:
        return None
    text = " ".join(unescape(item).split())
    if found := _ON_A_LINE.fullmatch(text):
        return Answer(cast(Ruling, found[1]), found[2], found[3], found[5] or "", read_time(found[4] or ""))
    found = _ON_SUBJECTS.fullmatch(text)
    return Answer(cast(Ruling, found[1]), found[2], other=found[3]) if found and "subject" in found[1] else None
