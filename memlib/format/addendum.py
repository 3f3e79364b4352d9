"""The parser of addenda. It accepts loose spellings, and puts every line in a block or skips it with a reason."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from memlib.format.encoding import NotText, read_text
from memlib.format.front_matter import read_front_matter
from memlib.format.keys import name_key
from memlib.format.markdown import Piece, bare_name, closes, fence_of, one_line, pieces, plain, unescape, without_marks
from memlib.format.names import Stamp, note_digest, stamp_of
from memlib.format.patterns import pattern
from memlib.format.times import LONG_AGO, read_time

Disposition = Literal["long", "short", "index", "drop", "carry"]
"""Where a block's text is to go, as its heading says: `## -> long | garden`."""

_ARROW = r"(?:[-‐‑–—−=]++ ?(?:[>＞›]++|&gt;)|&rarr;|[→⇒⟶⟹➜➔➝➞➡➤⮕⇨↦▶►»>]\ufe0f?)"
_TERM = r"(?:[-‐‑–_ ]?term(?: memory)?)?"
_WORDS = (
    rf"(?P<long>long{_TERM})|(?P<short>short{_TERM})|(?P<index>index(?: pointers?)?)|(?P<carry>carry(?: to)?)"
    rf"|(?P<drop>(?:drop|remove)[-‐‑–_ ]?from[-‐‑–_ ]?short{_TERM}|drop)"
)
_EMOJI = r"(?:[\u2300-\u2bff\U0001f000-\U0001faff][\ufe0f\u200d]* ?){0,8}?"
_HEADING = pattern(
    rf"{_EMOJI}(?:\d+[.)] )?(?P<arrow>{_ARROW}|disposition:)? ?[\[*_]{{0,2}}(?:{_WORDS})[\]*_]{{0,2}}"
    r"(?:\.?$| ?(?P<separator>[|｜¦│:/·•,;(\[—–]|-+ |" + _ARROW + r") ?(?P<subject>.*)| (?P<bare>.+))",
    re.IGNORECASE,
)
_UNKNOWN = pattern(rf"{_ARROW} ?[\w -]{{1,24}}\| ?(?P<subject>.*)")
_EXACT = pattern(rf"{_ARROW} ?(?:{_WORDS}) ?\|", re.IGNORECASE)
_SECOND_WORD = pattern(rf"\W*(?:(?:and|or) )?(?:{_WORDS})\W*", re.IGNORECASE)
_DISPOSITIONS: tuple[Disposition, ...] = ("long", "short", "index", "drop", "carry")
_USUAL: dict[str, Disposition] = {"-> drop-from-short": "drop", **{f"-> {name}": name for name in _DISPOSITIONS}}


class BlockHeading(NamedTuple):
    """A heading that starts a block, on the lines `start` up to `end`."""

    start: int
    end: int
    disposition: Disposition | None
    """Where the block goes. None for a heading of the right form that does not name exactly one disposition."""
    subject: str
    certain: bool
    """Whether it is marked as a heading and has an arrow or a pipe, so that it can mean nothing else."""


_NO_HEADING = BlockHeading(0, 0, None, "", False)


def block_headings(lines: Sequence[str], parts: Sequence[Piece]) -> list[BlockHeading]:
    """Return the headings that start blocks.

    A loose spelling (`## Long-term`, or an arrow with no heading mark) counts only in a note that has no certain one.
    Beside certain ones it is more likely a heading of the writer's own. An unmarked `-> long | subject` at the margin
    counts in any note.
    """
    found = [heading for part in parts if part.kind != "bullet" and (heading := _block_heading(lines, part))]
    if not any(heading.certain for heading in found):
        return found
    return [heading for heading in found if heading.certain or _EXACT.match(lines[heading.start])]


def _block_heading(lines: Sequence[str], part: Piece) -> BlockHeading | None:
    """Read a heading, or the first line of a paragraph, as a block's heading. Return None if it is none."""
    first = lines[part.start]
    if part.kind == "heading":
        text, end, marked = plain(part.title), part.end, True
    elif part.kind == "paragraph" and len(first) < 200 and not first.startswith("    "):
        text, end, marked = plain(first), part.start + 1, first.startswith(("**", "__"))
    else:
        return None
    # The usual spellings are told at once, so that most runs never compile the pattern for all the others.
    word, _, subject = text.partition(" | ")
    if word in _USUAL and marked:
        return BlockHeading(part.start, end, _USUAL[word], clean_subject(subject), True)
    if text.startswith(("Addendum", "Session:")):
        return None
    if found := _HEADING.fullmatch(text):
        return _loose_heading(found, part.start, end, marked)
    if part.kind == "heading" and (unknown := _UNKNOWN.fullmatch(text)):
        return BlockHeading(part.start, end, None, clean_subject(unknown["subject"]), True)
    return None


def _loose_heading(found: re.Match[str], start: int, end: int, marked: bool) -> BlockHeading | None:
    """Read an unusual spelling of a heading. `marked` says whether it is a Markdown heading or is set in bold."""
    has_arrow = bool(found["arrow"])
    # With no separator before the subject, as in `Long walks`, it takes both signs to tell a heading from prose.
    is_heading = (has_arrow and marked) if found["bare"] else (has_arrow or marked)
    if not is_heading:
        return None
    disposition, subject = _disposition_and_subject(found)
    certain = marked and (has_arrow or found["separator"] == "|")
    return BlockHeading(start, end, disposition, clean_subject(subject), certain)


def _disposition_and_subject(found: re.Match[str]) -> tuple[Disposition | None, str]:
    """Return what a heading names. One that names two dispositions, as `-> long and short | boat` does, has none."""
    disposition = next(name for name in _DISPOSITIONS if found[name])
    separator, subject = found["separator"], found["subject"] or found["bare"] or ""
    remark, pipe, rest = subject.partition("|")
    if pipe and separator != "|" and _SECOND_WORD.fullmatch(remark):
        return None, rest
    if pipe and "[[" not in remark and separator in (None, "("):
        return disposition, rest
    if separator in ("(", "["):
        return disposition, subject.rstrip(":. ").removesuffix(")").removesuffix("]")
    return disposition, subject


def clean_subject(text: str) -> str:
    """Return a subject's name without the marks and punctuation that stand around it."""
    text = re.sub(r"^subject ?: ?", "", bare_name(plain(text)), flags=re.IGNORECASE).rstrip(" .:;,|·").lstrip("| ")
    if text[:1] + text[-1:] in ("<>", "[]", '""', "“”") and len(text) > 2:
        return text[1:-1].strip()
    return text


FORMAT = 2
"""Format 2 adds `after`, markers, references, answers, import marks and unchecked `said:` lines."""
GENERAL = "general"
"""The subject of text that names none."""
_LIBRARY_WIDE = frozenset(("librarywide", "library", "wholelibrary", "global", "all", "index"))

_FIELDS = "session|mode|subject|writer|written by|author|date|filed|continues"
_HEADER = pattern(rf"(?:{_FIELDS}) ?[:：]", re.IGNORECASE)
_FIELD = pattern(rf"\b({_FIELDS}) ?[:：] ?(.*?)(?=[.;,·|—–]? (?:{_FIELDS}) ?[:：]|[.;] continue|$)", re.IGNORECASE)
_NEXT_SENTENCE = pattern(r"(?<=\w{4})(?<!Prof)\. ")
_TITLE = pattern(r"(?:memory )?addendum\b[\s:|·–—-]*", re.IGNORECASE)
_REMARK = pattern(r" (?:[—–]|--?) .*")
_NOTHING = pattern(r"\s*(?:[-*+] )?[*_(]*(?:none|n/a|[-–—])[.*_)]*\s*", re.IGNORECASE)
_CONTINUES = pattern(r"\b(?:continu\w+|follows?(?: on| up)?)\b[^.\n]{0,40}?\b(mem-\d[\w:-]*)", re.IGNORECASE)


class Block(NamedTuple):
    """The text under one disposition heading."""

    disposition: Disposition
    subject: str
    numbers: tuple[int, ...]
    """The block's lines, by their place in the addendum, counted from 0."""
    target: str = ""
    """The file that a carry block's text is meant for."""

    @property
    def is_library_wide(self) -> bool:
        """Whether it holds pointers that go in the index, and not with a subject's entry."""
        return self.disposition == "index" and name_key(self.subject) in _LIBRARY_WIDE


@dataclass(frozen=True)
class Addendum:
    """The parsed text of an addendum."""

    lines: tuple[str, ...]
    title: str
    writer: str | None
    time: datetime | None
    """When its content was said, else when it was filed, if its front matter tells."""
    continues: tuple[str, ...]
    """The names of the earlier addenda that it says it follows on from."""
    blocks: tuple[Block, ...]
    skipped: dict[int, str]
    """The reason why each line that is in no block was left out, by line number."""
    notices: tuple[str, ...]
    after: tuple[str, ...] = ()
    """What its writer found in the library, and so came first whatever the clocks say: notes, passes and a time."""

    def text_of(self, numbers: Sequence[int]) -> list[str]:
        return [self.lines[number] for number in numbers]

    def only(self, places: Collection[int]) -> "Addendum":
        """Return the same addendum with just the blocks at these places."""
        return replace(self, blocks=tuple(block for place, block in enumerate(self.blocks) if place in places))

    def without(self, taken: Collection[int], reason: str) -> "Addendum":
        """Return the same addendum with some of its blocks' lines skipped, for this reason."""
        gone = {number: reason for block in self.blocks for number in block.numbers if number in taken}
        rest = (
            block._replace(numbers=_trimmed(self.lines, [n for n in block.numbers if n not in gone]))
            for block in self.blocks
        )
        return replace(self, blocks=tuple(block for block in rest if block.numbers), skipped=self.skipped | gone)


def read_addendum(text: str) -> Addendum:
    """Parse any text with LF line ends. This never fails: what is not understood becomes state, with a notice."""
    lines = tuple(text.split("\n"))
    # Each step adds to these two.
    skipped: dict[int, str] = {}
    notices: list[str] = []

    front_matter = _skip_wrapping(lines, skipped, notices)
    visible = ["" if number in skipped else line for number, line in enumerate(lines)]
    parts = pieces(visible)
    headings = block_headings(visible, parts)
    first = headings[0].start if headings else len(lines)
    header = _skip_header(visible, [part for part in parts if part.start < first], skipped)
    # The header outranks the front matter, except on who filed the note and when.
    fields = front_matter | header | {key: front_matter[key] for key in ("writer", "filed") if key in front_matter}

    blocks = _read_blocks(lines, headings, fields, skipped, notices)
    if _is_newer(front_matter.get("memlib", "")):
        notices.append("a newer memlib wrote it, so some of it may be taken for plain text. Upgrade memlib")
    if parts and parts[-1].closer:
        notices.append(f"the code fence at line {parts[-1].start + 1} is never closed, so the note may be cut off")
    return Addendum(
        lines=lines,
        title=one_line(fields.get("title", "")),
        writer=fields.get("writer") or fields.get("written by") or fields.get("author"),
        time=read_time(fields.get("said", "")) or read_time(fields.get("filed", "")),
        continues=_continued_notes(text, lines, parts, fields.get("continues", "")),
        blocks=tuple(blocks),
        skipped=skipped,
        notices=tuple(notices),
        after=tuple(front_matter.get("after", "").split()),
    )


def _is_newer(version: str) -> bool:
    """Whether a `memlib` field gives a format that this release does not know."""
    return version.isdecimal() and float(version) > FORMAT


def _read_blocks(
    lines: Sequence[str],
    headings: Sequence[BlockHeading],
    fields: dict[str, str],
    skipped: dict[int, str],
    notices: list[str],
) -> list[Block]:
    """Cut the lines into blocks at the headings. Text above the first heading is a block with no disposition."""
    subject = clean_subject(_NEXT_SENTENCE.split(fields.get("subject", ""))[0]) or GENERAL
    ends = [heading.start for heading in headings] + [len(lines)]
    header = lines[: ends[0]]
    blocks = []
    for heading, end in zip([_NO_HEADING, *headings], ends, strict=True):
        skipped.update(dict.fromkeys(range(heading.start, heading.end), "disposition heading"))
        numbers = _trimmed(lines, [number for number in range(heading.end, end) if number not in skipped])
        if not numbers:
            continue
        if heading is not _NO_HEADING and len(numbers) == 1 and _is_placeholder(lines[numbers[0]], fields):
            skipped[numbers[0]] = "placeholder for an empty block"
            continue
        if heading.disposition is None:
            notices.append(f"the text from line {numbers[0] + 1} has no disposition, so it is kept as state")
        blocks.append(_block(heading, numbers, subject, header))
    return blocks


def _block(heading: BlockHeading, numbers: tuple[int, ...], subject: str, header: Sequence[str]) -> Block:
    """Make the block under a heading. `subject` is the note's, which stands in where the heading names none."""
    if heading.disposition == "carry":
        return Block("carry", subject, numbers, heading.subject or "a file that it does not name")
    named = _without_remark(heading.subject, subject, header)
    return Block(heading.disposition or "short", named or subject, numbers)


def _is_placeholder(line: str, fields: dict[str, str]) -> bool:
    """Whether a block's only line just says that the block is empty, as `(none)` does."""
    # memlib writes a line that it is given as a bullet, and that is text whatever it says.
    is_given = "memlib" in fields and line.startswith("- ")
    return not is_given and bool(_NOTHING.fullmatch(line))


def _continued_notes(text: str, lines: Sequence[str], parts: Sequence[Piece], field: str) -> tuple[str, ...]:
    """Return the addenda that the note says it continues, in its `continues` field or anywhere outside a fence."""
    prose = ""
    if "mem-" in text.lower().replace("\\", ""):
        prose = "\n".join(line for part in parts if part.kind != "fence" for line in lines[part.start : part.end])
    mentioned = _CONTINUES.findall(unescape(f"continues {field}\n{prose}"))
    return tuple(dict.fromkeys(name for name in mentioned if stamp_of(name)))


def _without_remark(named: str, subject: str, header: Sequence[str]) -> str:
    """Return a heading's subject without a remark after a dash.

    `boat — replaces the last entry` is `boat` where that, and not the whole, is the header's subject.
    """
    start = _REMARK.sub("", named)
    is_remark = start != named and name_key(clean_subject(start)) == name_key(subject)
    return subject if is_remark and not any(f"Subject: {named}" in line for line in header) else named


def _trimmed(lines: Sequence[str], numbers: Sequence[int]) -> tuple[int, ...]:
    """Return these line numbers without the empty lines at either end, or none if all are blank."""
    if not any(lines[number].strip() for number in numbers):
        return ()
    filled = [place for place, number in enumerate(numbers) if lines[number]]
    return tuple(numbers[filled[0] : filled[-1] + 1])


def _skip_wrapping(lines: Sequence[str], skipped: dict[int, str], notices: list[str]) -> dict[str, str]:
    """Skip the front matter and a fence around the whole note, in either order. Return the front matter's fields."""
    fields: dict[str, str] = {}
    at = 0
    while at < len(lines):
        if not lines[at].strip() or at in skipped:
            at += 1
        elif matter := read_front_matter(lines, at):
            reason = "front matter" if matter.fields is not None else "front matter that is not YAML"
            skipped.update(dict.fromkeys(range(at, matter.end), reason))
            if matter.fields is None:
                notices.append("its front matter is not YAML and was skipped")
            fields = (matter.fields or {}) | fields
        elif "fence around the note" not in skipped.values() and (fence := _fence_around(lines, at)):
            skipped.update(dict.fromkeys(fence, "fence around the note"))
        else:
            break
    return fields


def _fence_around(lines: Sequence[str], start: int) -> list[int]:
    """Return the opening and closing lines of a fence around the whole note, as when it was copied from a chat."""
    opener = _early_fence(lines, start)
    if opener is None:
        return []
    fence = fence_of(lines[opener]) or ""
    closer = next((n for n in range(len(lines) - 1, opener, -1) if closes(lines[n], fence)), len(lines))
    if not _holds_the_note(lines, start, opener, closer):
        return []
    return [opener, closer] if closer < len(lines) else [opener]


def _early_fence(lines: Sequence[str], start: int) -> int | None:
    """Find a fence that opens within the first lines, after nothing but plain prose."""
    for at in range(start, min(start + 4, len(lines))):
        if fence_of(lines[at]):
            return at
        if lines[at].lstrip().startswith(("#", "- ", "**")):
            break
    return None


def _holds_the_note(lines: Sequence[str], start: int, opener: int, closer: int) -> bool:
    """Whether the fence holds the note itself, and not a piece of code in it."""
    inside = pieces(lines, opener + 1, closer)
    if not inside or (inside[-1].closer and not pieces(lines, opener)[-1].closer):
        return False
    if block_headings(lines, pieces(lines, closer + 1)):
        return False
    if any(_TITLE.match(plain(part.title)) for part in inside):
        return True
    has_chatter = opener > start or any(line.strip() for line in lines[closer + 1 :])
    return not has_chatter and bool(block_headings(lines, inside))


def _skip_header(lines: Sequence[str], parts: Sequence[Piece], skipped: dict[int, str]) -> dict[str, str]:
    """Skip the title and the `Session: … Subject: …` lines above the first block, and return what they say."""
    fields: dict[str, str] = {}
    in_header = True
    for part in parts:
        if part.kind == "rule":
            skipped[part.start] = "separator"
        elif part.kind == "fence":
            in_header = False
        elif "title" not in fields and (title := _title(lines, part, in_header)) is not None:
            fields["title"] = title
            skipped.update(dict.fromkeys(range(part.start, part.end if part.title else part.start + 1), "title"))
            in_header = True
        if in_header:
            in_header = _skip_fields(lines, part, fields, skipped)
    return fields


def _title(lines: Sequence[str], part: Piece, in_header: bool) -> str | None:
    """Return the note's title if this piece is one: a line that opens with `Addendum`, or a heading in the header."""
    if part.kind not in ("heading", "paragraph"):
        return None
    first = plain(part.title or lines[part.start])
    if opening := _TITLE.match(first):
        return first[opening.end() :]
    return first if part.kind == "heading" and in_header and not _HEADER.match(first) else None


def _skip_fields(lines: Sequence[str], part: Piece, fields: dict[str, str], skipped: dict[int, str]) -> bool:
    """Skip a piece's header lines and add what they say to `fields`. Return whether the header goes on after it."""
    for number in range(part.start, part.end):
        if number in skipped:
            continue
        line = plain(without_marks(lines[number]))
        if _HEADER.match(line):
            fields.update((key.lower(), value.rstrip(". ")) for key, value in _FIELD.findall(line))
            skipped[number] = "header line"
        elif not re.match(r"[\w ]{1,20}:", line):
            return False
    return True


MAX_NOTE_BYTES = 1024 * 1024
_POINTERS = (".gdoc", ".gsheet", ".gslides", ".paper", ".url", ".webloc", ".desktop")

TICK = timedelta(seconds=2)
"""How coarse a store's times may be."""
CLOCK_SLACK = timedelta(minutes=30)
"""Two times that are further apart than this come from clocks that disagree."""
MOST_SKEW = timedelta(days=1)
"""The most by which a wrong time zone can put a time ahead. A file's date that is further off proves nothing."""


class Note(NamedTuple):
    """An addendum as a file in a store: its parsed text, with its name, identity and time."""

    name: str
    id: str
    stamp: Stamp
    digest: str
    time: datetime
    """When it was said, as far as that can be right: no later than it arrived."""
    guessed: bool
    """Whether `time` is the store's, because the writer's date cannot be right."""
    addendum: Addendum
    written: datetime
    """When it was said by its writer's clock, which this machine's may be behind."""
    read_at: datetime
    archive_name: str = ""
    """The name that a pass is about to give it in the archive."""

    @property
    def text(self) -> str:
        return "\n".join(self.addendum.lines)

    @property
    def source(self) -> str:
        """The name by which the record refers to it."""
        return self.archive_name or self.name

    @property
    def is_ahead(self) -> bool:
        """Whether its writer's clock has dated it in the future."""
        return self.written > self.read_at

    def follows(self, time: datetime) -> bool:
        """Whether the note came after stored text of this time.

        It did if its time is no earlier, if the stored time is still in the future, or if its `after` field says so.
        """
        filed = self.addendum.time if self.guessed else None
        if time <= max(self.time, filed or self.written) or self.time <= self.read_at < time - CLOCK_SLACK:
            return True
        return any(time <= _latest_time(each) for each in self.addendum.after)


def _latest_time(found: str) -> datetime:
    """Return the latest time that an item of an `after` field stands for."""
    stamp = stamp_of(found)
    if stamp and stamp.time:
        return stamp.time.replace(second=59, microsecond=999_999)
    return read_time(found) or LONG_AGO


def no_later_than(time: datetime, stored: datetime, slack: timedelta = TICK) -> datetime:
    """Return the time that a text gives itself, or the store's time for its file if the text's is ahead of that."""
    return stored if slack < time - stored <= MOST_SKEW else time


def read_note(
    name: str,
    id: str,
    data: bytes,
    modified: datetime,
    now: datetime,
    *,
    exported: bool = False,
    arrived: datetime | None = None,
) -> Note:
    """Parse a file whose name is an addendum's. Raises `NotText` with the cause where it must be left waiting.

    A time that is ahead must not outrank what arrives later, so it gives way to the file's. A sync client passes on
    `modified` from the writer's clock, which then gives way to when the file `arrived`.
    """
    stamp = stamp_of(name) or Stamp(name, None)
    if name.lower().endswith(_POINTERS) and not exported:
        raise NotText("is only a pointer to a cloud document: download that as Markdown and put it here instead")
    text = read_text(data)
    if not text.strip():
        raise NotText("is empty")
    addendum = read_addendum(text)
    claimed = addendum.time or stamp.time
    guessed = claimed is None or claimed > now + (CLOCK_SLACK if claimed - modified > MOST_SKEW else MOST_SKEW)
    written = min(claimed or modified, modified) if guessed or not claimed else no_later_than(claimed, modified)
    time = no_later_than(written, arrived or written, CLOCK_SLACK)
    if guessed or abs(written - modified) < CLOCK_SLACK:
        # One clock dated both the text and its file, so it may be any way ahead.
        time = min(arrived if arrived and time - arrived > CLOCK_SLACK else time, now)
    return Note(name, id, stamp, note_digest(stamp, text), time, guessed, addendum, written, now)


def in_order(note: Note) -> tuple[datetime, datetime, str, int, str]:
    """Return the key that sorts notes oldest first. Of two notes of one minute, the one with a suffix came second."""
    return note.time, note.written, note.stamp.key, len(note.name), note.name + note.digest
