"""The writer of addenda. Text given as lines can never turn into a heading or a disposition."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from memlib.errors import BadInput
from memlib.format.addendum import FORMAT, GENERAL, MAX_NOTE_BYTES, clean_subject
from memlib.format.answers import answer_in
from memlib.format.encoding import NotText, read_text, readable
from memlib.format.front_matter import write_front_matter
from memlib.format.import_mark import import_marks
from memlib.format.items import marker_of, says_always
from memlib.format.markdown import bullet, one_line
from memlib.format.references import reference_in, split_references
from memlib.format.said import said_under
from memlib.format.times import write_time

MAX_NAME = 200


def compose_body(
    subject: str | None,
    title: str | None,
    writer: str,
    *,
    long: Sequence[str] = (),
    short: Sequence[str] = (),
    drop: Sequence[str] = (),
    pointers: Sequence[str] = (),
    pin: Sequence[str] = (),
) -> str:
    """Write the text of an addendum below its front matter. Raises `BadInput` where there is nothing to file.

    A note that has only references needs no subject. Its `pin`s are written when it is filed, and only count here.
    """
    if not subject and not (long or short or pointers) and all(split_references(line)[0] for line in drop):
        subject, title = GENERAL, title or "Answers"
    subject = clean_subject(subject or "")
    if not subject and drop and not (long or short or pointers):
        raise BadInput(
            "A drop needs a subject, such as 'garden', unless it is a reference, such as k3f9xa. Nothing was filed."
        )
    if not subject or len(subject) > MAX_NAME:
        raise BadInput(f"A note needs a subject of 1 to {MAX_NAME} characters, such as 'garden'. Nothing was filed.")
    blocks = {"long": long, "short": short, "index": pointers, "drop-from-short": drop}
    if not (any(blocks.values()) or pin):
        raise BadInput("There is nothing to file. Give at least one long, short, drop or pointer line.")
    if any(not line.strip() for lines in blocks.values() for line in lines):
        raise BadInput("One of the lines is empty, so nothing was filed. Give it text or leave it out.")
    written = [
        write_block(disposition, subject, [bullet(readable(line)) for line in lines])
        for disposition, lines in blocks.items()
        if lines
    ]
    return write_body(one_line(title or "") or subject, one_line(writer), subject, written)


def write_body(title: str, writer: str, subject: str, blocks: Iterable[str]) -> str:
    """Return an addendum's title and session line, followed by blocks from `write_block`. Checks nothing."""
    opening = f"# Addendum — {title}\n\nSession: {writer}. Mode: connected. Subject: {subject}.\n"
    return "\n".join([opening, *blocks])


def write_block(disposition: str, subject: str, lines: Iterable[str]) -> str:
    """Return one block of an addendum. The lines are written as they are, so pass any text through `bullet` first."""
    return "\n".join([f"## -> {disposition} | {subject}", "", *lines, ""])


def compose(
    body: str,
    filed: datetime,
    writer: str | None = None,
    subject: str | None = None,
    title: str | None = None,
    source: str | None = None,
    said: str | None = None,
    *,
    after: Sequence[str] = (),
) -> str:
    """Put memlib's front matter above a body. The subject and title stand in where the body names none.

    Distilled and imported text has a `source`, and in `said` that source's time. `after` is `Addendum.after`.
    """
    fields = {
        "memlib": str(FORMAT if after or _needs_format_2(body) else 1),
        "filed": write_time(filed, "milliseconds"),
        "writer": writer and one_line(writer),
        "subject": subject,
        "title": title,
        "source": source and one_line(source),
        "said": said,
        "after": " ".join(after),
    }
    return write_front_matter(fields) + body


def _needs_format_2(body: str) -> bool:
    """Whether a body has a line to which only format 2 gives its meaning."""
    lines = body.split("\n")
    sources = (said_under(f"\n{line}") for line in lines)
    return (
        any(import_marks(lines))
        or any(answer_in(line) or marker_of(line) or says_always(line) or reference_in(line) for line in lines)
        or any(said and said.is_unchecked for said in sources)
    )


def whole_body(addendum: str | bytes) -> str:
    """Return the text of an addendum that was written elsewhere. Raises `BadInput` where a pass could not take it."""
    if len(addendum) > MAX_NOTE_BYTES:
        raise too_large()
    try:
        text = readable(addendum).removeprefix("\ufeff") if isinstance(addendum, str) else read_text(addendum)
    except NotText as cause:
        raise BadInput(f"The addendum {cause}. Nothing was filed. Save it as UTF-8 text and try again.") from None
    if not text.strip():
        raise BadInput("The addendum is empty, so nothing was filed.")
    return text if text.endswith("\n") else text + "\n"


def encode(text: str) -> bytes:
    """Return the bytes to store for an addendum. Raises `BadInput` where the text cannot be stored as an addendum."""
    try:
        data = text.encode()
    except UnicodeEncodeError as error:
        near = text[max(0, error.start - 20) : error.start]
        raise BadInput(
            f"The text after {near!r} is not valid Unicode, so nothing was filed. Give it as UTF-8."
        ) from None
    if len(data) > MAX_NOTE_BYTES:
        raise too_large()
    return data


def too_large() -> BadInput:
    """Return the error for a note that is over the size limit."""
    return BadInput(
        f"The note is over the limit of {MAX_NOTE_BYTES >> 20} MB, so nothing was filed. Split it into several."
    )
