"""Reading an addendum as its writer meant it. Every line ends up in a block, or is skipped with a reason."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from memlib.format.encoding import NotText, read_text
from memlib.format.front_matter import read_front_matter
from memlib.format.keys import name_key
from memlib.format.markdown import Piece, bare_name, closes, fence_of, pieces, plain, unescape, without_marks
from memlib.format.names import Stamp, note_digest, stamp_of
from memlib.format.patterns import pattern
from memlib.format.times import read_time

Disposition = Literal["long", "short", "index", "drop", "carry"]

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
    start: int
    end: int
    disposition: Disposition | None
    """None for a heading of the right form that does not name exactly one disposition."""
    subject: str
    certain: bool


def block_headings(lines: Sequence[str], parts: Sequence[Piece]) -> list[BlockHeading]:
    """The headings that start blocks.

    A loose spelling (`## Long-term`, or an arrow with no heading mark) counts only in a note that has no certain
    one. Beside certain ones it is more likely a heading of the writer's own. An unmarked
    `-> long | subject` at the margin counts in any note.
    """
    found = [heading for part in parts if part.kind != "bullet" and (heading := _block_heading(lines, part))]
    if not any(heading.certain for heading in found):
        return found
    return [heading for heading in found if heading.certain or _EXACT.match(lines[heading.start])]


def _block_heading(lines: Sequence[str], part: Piece) -> BlockHeading | None:
    if part.kind == "heading":
        text, end, marked = plain(part.title), part.end, True
    elif part.kind == "paragraph" and len(lines[part.start]) < 200 and not lines[part.start].startswith("    "):
        text, end, marked = plain(lines[part.start]), part.start + 1, lines[part.start].startswith(("**", "__"))
    else:
        return None
    # The usual spellings are told at once, so that most runs never compile the pattern for all the others.
    word, pipe, subject = text.partition(" | ")
    if word in _USUAL and marked:
        return BlockHeading(part.start, end, _USUAL[word], clean_subject(subject), True)
    if text.startswith("Addendum"):
        return None
    found = _HEADING.fullmatch(text)
    if not found:
        unknown = _UNKNOWN.fullmatch(text) if part.kind == "heading" else None
        return BlockHeading(part.start, end, None, clean_subject(unknown["subject"]), True) if unknown else None
    piped = found["separator"] == "|"
    if not (found["arrow"] or marked) or (found["bare"] and not (found["arrow"] and marked)):
        return None
    subject = found["subject"] or found["bare"] or ""
    disposition: Disposition | None = next(name for name in _DISPOSITIONS if found[name])
    remark, pipe, rest = subject.partition("|")
    second = _SECOND_WORD.fullmatch(remark) if pipe and not piped else None
    if second or (pipe and "[[" not in remark and found["separator"] in (None, "(")):
        subject, disposition = rest, None if second else disposition
    elif found["separator"] in ("(", "["):
        subject = subject.rstrip(":. ").removesuffix(")").removesuffix("]")
    return BlockHeading(part.start, end, disposition, clean_subject(subject), marked and bool(found["arrow"] or piped))


def clean_subject(text: str) -> str:
    """A subject's name without the marks and punctuation that stand around it."""
    text = re.sub(r"^subject ?: ?", "", bare_name(plain(text)), flags=re.IGNORECASE).rstrip(" .:;,|·").lstrip("| ")
    if text[:1] + text[-1:] in ("<>", "[]", '""', "“”") and len(text) > 2:
        return text[1:-1].strip()
    return text


GENERAL = "general"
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
    disposition: Disposition
    subject: str
    numbers: tuple[int, ...]
    """The block's lines, by their place in the addendum, counted from 0."""
    target: str = ""
    """For a carry block, the file that its text is meant for."""

    @property
    def is_library_wide(self) -> bool:
        """Whether it holds pointers that go in the index, and not with a subject's entry."""
        return self.disposition == "index" and name_key(self.subject) in _LIBRARY_WIDE


@dataclass(frozen=True)
class Addendum:
    lines: tuple[str, ...]
    title: str
    writer: str | None
    time: datetime | None
    """When its content was said, else when it was filed, if its front matter tells."""
    continues: tuple[str, ...]
    blocks: tuple[Block, ...]
    skipped: dict[int, str]
    notices: tuple[str, ...]

    def text_of(self, numbers: Sequence[int]) -> list[str]:
        return [self.lines[number] for number in numbers]

    def only(self, places: Collection[int]) -> "Addendum":
        """The same addendum with just these of its blocks."""
        return replace(self, blocks=tuple(block for place, block in enumerate(self.blocks) if place in places))

    def without(self, taken: Collection[int], reason: str) -> "Addendum":
        """The same addendum with some of its blocks' lines skipped."""
        gone = {number: reason for block in self.blocks for number in block.numbers if number in taken}
        rest = (
            block._replace(numbers=_trimmed(self.lines, [n for n in block.numbers if n not in gone]))
            for block in self.blocks
        )
        return replace(self, blocks=tuple(block for block in rest if block.numbers), skipped=self.skipped | gone)


def read_addendum(text: str) -> Addendum:
    """Parse any text with LF line ends. This never fails: what is not understood becomes state, with a notice."""
    lines = tuple(text.split("\n"))
    skipped: dict[int, str] = {}
    notices: list[str] = []
    fields = _skip_wrapping(lines, skipped, notices)
    visible = ["" if number in skipped else line for number, line in enumerate(lines)]
    parts = pieces(visible)
    headings = block_headings(visible, parts)
    first = headings[0].start if headings else len(lines)
    header = _skip_header(visible, [part for part in parts if part.start < first], skipped)
    fields = fields | header | {key: fields[key] for key in ("writer", "filed") if key in fields}
    subject = clean_subject(_NEXT_SENTENCE.split(fields.get("subject", ""))[0]) or GENERAL

    blocks = []
    ends = [heading.start for heading in headings] + [len(lines)]
    for heading, end in zip([BlockHeading(0, 0, None, "", False), *headings], ends, strict=True):
        skipped.update(dict.fromkeys(range(heading.start, heading.end), "disposition heading"))
        numbers = _trimmed(lines, [number for number in range(heading.end, end) if number not in skipped])
        if not numbers:
            continue
        # memlib writes a line that it is given as a bullet, and that is text whatever it says.
        is_given = "memlib" in fields and lines[numbers[0]].startswith("- ")
        if heading.end and len(numbers) == 1 and not is_given and _NOTHING.fullmatch(lines[numbers[0]]):
            skipped[numbers[0]] = "placeholder for an empty block"
            continue
        if heading.disposition == "carry":
            blocks.append(Block("carry", subject, numbers, heading.subject or "a file that it does not name"))
        else:
            named = _without_remark(heading.subject, subject, lines[:first])
            blocks.append(Block(heading.disposition or "short", named or subject, numbers))
        if heading.disposition is None:
            notices.append(f"the text from line {numbers[0] + 1} has no disposition, so it is kept as state")
    if parts and parts[-1].closer:
        notices.append(f"the code fence at line {parts[-1].start + 1} is never closed, so the note may be cut off")
    prose = [part for part in parts if part.kind != "fence"] if "mem-" in text.lower().replace("\\", "") else []
    outside_fences = "\n".join(line for part in prose for line in lines[part.start : part.end])
    mentioned = _CONTINUES.findall(unescape(f"continues {fields.get('continues', '')}\n{outside_fences}"))
    return Addendum(
        lines=lines,
        title=" ".join(fields.get("title", "").split()),
        writer=fields.get("writer") or fields.get("written by") or fields.get("author"),
        time=read_time(fields.get("said", "")) or read_time(fields.get("filed", "")),
        continues=tuple(dict.fromkeys(name for name in mentioned if stamp_of(name))),
        blocks=tuple(blocks),
        skipped=skipped,
        notices=tuple(notices),
    )


def _without_remark(named: str, subject: str, header: Sequence[str]) -> str:
    """`boat — replaces the last entry` is `boat` where that, and not the whole, is the header's subject."""
    start = _REMARK.sub("", named)
    is_remark = start != named and name_key(clean_subject(start)) == name_key(subject)
    return subject if is_remark and not any(f"Subject: {named}" in line for line in header) else named


def _trimmed(lines: Sequence[str], numbers: Sequence[int]) -> tuple[int, ...]:
    if not any(lines[number].strip() for number in numbers):
        return ()
    filled = [place for place, number in enumerate(numbers) if lines[number]]
    return tuple(numbers[filled[0] : filled[-1] + 1])


def _skip_wrapping(lines: Sequence[str], skipped: dict[int, str], notices: list[str]) -> dict[str, str]:
    """Skip the front matter, and a fence around the whole note, in whichever order they come."""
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
    """The lines of a fence that holds the whole note, as when it was copied from a chat."""
    opener = next((n for n in range(start, min(start + 4, len(lines))) if fence_of(lines[n])), None)
    if opener is None or any(line.lstrip().startswith(("#", "- ", "**")) for line in lines[start:opener]):
        return []
    fence = fence_of(lines[opener]) or ""
    closer = next((n for n in range(len(lines) - 1, opener, -1) if closes(lines[n], fence)), len(lines))
    inside = pieces(lines, opener + 1, closer)
    if not inside or (inside[-1].closer and not pieces(lines, opener)[-1].closer):
        return []
    has_chatter = opener > start or any(line.strip() for line in lines[closer + 1 :])
    is_titled = any(_TITLE.match(plain(part.title)) for part in inside)
    is_note = is_titled or (not has_chatter and block_headings(lines, inside))
    has_own_blocks = block_headings(lines, pieces(lines, closer + 1))
    return [number for number in (opener, closer) if number < len(lines)] if is_note and not has_own_blocks else []


def _skip_header(lines: Sequence[str], parts: Sequence[Piece], skipped: dict[int, str]) -> dict[str, str]:
    """Skip the title and the `Session: … Subject: …` lines above the first block, and return what they say."""
    fields: dict[str, str] = {}
    in_header = True
    for part in parts:
        first = plain(part.title or lines[part.start])
        is_title = _TITLE.match(first) or (part.kind == "heading" and in_header and not _HEADER.match(first))
        if part.kind == "rule":
            skipped[part.start] = "separator"
        elif is_title and "title" not in fields and part.kind in ("heading", "paragraph"):
            fields["title"] = _TITLE.sub("", first, count=1) if _TITLE.match(first) else first
            skipped.update(dict.fromkeys(range(part.start, part.end if part.title else part.start + 1), "title"))
            in_header = True
        if part.kind == "fence":
            in_header = False
        for number in range(part.start, part.end):
            if number in skipped or not in_header:
                continue
            line = plain(without_marks(lines[number]))
            if _HEADER.match(line):
                fields |= {key.lower(): value.rstrip(". ") for key, value in _FIELD.findall(line)}
                skipped[number] = "header line"
            elif not re.match(r"[\w ]{1,20}:", line):
                in_header = False
    return fields


MAX_NOTE_BYTES = 1024 * 1024
_POINTERS = (".gdoc", ".gsheet", ".gslides", ".paper", ".url", ".webloc", ".desktop")


class Note(NamedTuple):
    name: str
    id: str
    stamp: Stamp
    digest: str
    time: datetime
    guessed: bool
    """Its writer's date cannot be right, so `time` is the store's."""
    addendum: Addendum

    @property
    def text(self) -> str:
        return "\n".join(self.addendum.lines)


def read_note(name: str, id: str, data: bytes, modified: datetime, now: datetime, *, exported: bool = False) -> Note:
    """Parse a file whose name is an addendum's. Raises `NotText` with the cause where it must be held."""
    stamp = stamp_of(name) or Stamp(name, None)
    if name.lower().endswith(_POINTERS) and not exported:
        raise NotText("is only a pointer to a cloud document: download that as Markdown and put it here instead")
    text = read_text(data)
    if not text.strip():
        raise NotText("is empty")
    addendum = read_addendum(text)
    time = addendum.time or stamp.time
    if time is None or time > now + timedelta(days=1):
        return Note(name, id, stamp, note_digest(stamp, text), min(modified, now), True, addendum)
    return Note(name, id, stamp, note_digest(stamp, text), time, False, addendum)


def in_order(note: Note) -> tuple[datetime, str, int, str]:
    """Oldest first. Of two notes of one minute, the one that got a suffix came second."""
    return note.time, note.stamp.key, len(note.name), note.name + note.digest
