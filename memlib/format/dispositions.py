"""The headings that start an addendum's blocks, in every spelling that writers use."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from memlib.format.markdown import Piece, bare_name, plain
from memlib.format.patterns import pattern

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
