"""What an older or hand-kept library lacks, and the changes that add it. The wording is a new library's."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memlib import templates
from memlib.commands.init import ONLY_MEMLIB, is_hand_kept
from memlib.format.document import Document, content_end
from memlib.format.front_matter import front_matter_end
from memlib.format.index import FORMAT, LOG, POINTERS, Index, with_format
from memlib.format.manifest import Change
from memlib.format.mark import read_mark
from memlib.format.markdown import one_line, pieces, unescape, without_marks
from memlib.format.names import (
    ARCHIVE,
    INDEX,
    INDEX_FILE,
    LONG_TERM,
    LONG_TERM_FILE,
    SHORT_TERM,
    SHORT_TERM_FILE,
)
from memlib.format.record import ARCHITECTURE
from memlib.format.splices import splices_for
from memlib.format.state import CARRIED_UP
from memlib.view.core import Core

READ_PROTOCOL, LOOP, FILING = "Read Protocol", "Absorption Loop", "Filing from now on"
KEYS = "Keys and labels"
PROTOCOL, SUBJECTS, LEGEND, CARRYING_UP = 2, 3, 5, 6
"""The numbers of the steps that change a core file."""
ADOPTION, NEW_FORMAT = 9, 10
"""The numbers of the steps that need the user's yes."""

_SUBJECTS = "Give every block of an addendum its subject, as in `## -> long | garden`. Older addenda stay as they are."
# Each sentence of the read protocol: the words that find it in the template, and how people put it.
_PROTOCOL = {
    "the line that says what “memory” means": ('"memory"', r"\bmemory[\"”'’*_,]+.{0,40}\b(mean|refer)|memory means"),
    "the step that counts the addenda": ("count", r"(?<![\w-])count[*_]* (the|them|all|any|how|una|waiting|addenda)"),
    f"the rule to ignore {ARCHIVE}/": (f"`{ARCHIVE}/`", rf"\b{ARCHIVE}\b"),
}
_UNTAGGED = r"untagged|unmarked|not tagged|\b(no|without( an?y?)?) tags?\b"


class Gap(NamedTuple):
    """Something that a core file lacks."""

    step: int
    """The number of the step of an upgrade that adds it."""
    file: int
    what: str
    text: str


def gaps(core: Core, *, adopt: bool) -> list[Gap]:
    """Return what the core files lack.

    With `adopt`, that includes the sections that need the user's yes: how to file once memlib absorbs, and the rules
    of the newest library format.
    """
    index = _words(core.lines(INDEX_FILE))
    found = [*_protocol_gaps(core.index)]
    legend = _template_item(LONG_TERM, "[inferred]")
    header = _words(core.lines(LONG_TERM_FILE)[: _header_end(core.lines(LONG_TERM_FILE))])
    if _words([legend]) not in _words(core.lines(LONG_TERM_FILE)) and not (
        "[inferred]" in header and re.search(_UNTAGGED, header)
    ):
        found.append(Gap(LEGEND, LONG_TERM_FILE, "the meaning of the inferred tag, and of having no tag", legend))
    if not core.state.carried_up:
        hint = templates.lines_of(SHORT_TERM)[-1]
        found.append(Gap(CARRYING_UP, SHORT_TERM_FILE, f"the section “{CARRIED_UP}”", hint))
    if adopt and is_hand_kept(core):
        found.append(
            Gap(ADOPTION, INDEX_FILE, "the filing example, and the rule that only memlib absorbs", _filing_section())
        )
    # A library that lacks nothing else is v2, whether or not its index shows an addendum.
    elif found and not re.search(r"(->|→) ?long(-term)?`? ?\|", index):
        found.append(Gap(SUBJECTS, INDEX_FILE, "the rule that every block names its subject", _SUBJECTS))
    if adopt and core.index.format < FORMAT:
        found.append(Gap(NEW_FORMAT, INDEX_FILE, f"the rules of library format {FORMAT}", _keys_section()))
    return found


def changes_for(core: Core, missing: Sequence[Gap]) -> list[Change]:
    """Return the changes that fill these gaps. They add lines, and replace none but memlib's own."""
    index, changes = core.index, []
    protocol = _protocol_name(index)
    texts: dict[str, list[str]] = {}
    for gap in missing:
        if gap.step == LEGEND:
            lines = core.lines(LONG_TERM_FILE)
            changes.append(
                _inserted(core, Change("line", LONG_TERM_FILE, gap.text, subject=ARCHITECTURE), 0, _header_end(lines))
            )
        elif gap.step == CARRYING_UP:
            changes.append(Change("carry-up", SHORT_TERM_FILE, gap.text))
        elif gap.step == PROTOCOL:
            texts.setdefault(protocol, []).append(gap.text)
        else:
            # In a section of its own, so that its tables are never taken for those of the log or the pointers.
            after = LOOP if index.section(LOOP) else protocol
            level = section[0].level if (section := index.section(after)) else 2
            is_shown = gap.step == ADOPTION and FILING.casefold() in _words(index.lines)
            title = KEYS if gap.step == NEW_FORMAT else "Filing with memlib" if is_shown else FILING
            texts.setdefault(after, []).extend([f"{'#' * level} {title}", gap.text])
    for name in sorted(texts, key=lambda name: not index.section(name)):
        change, section = Change("line", INDEX_FILE, "\n\n".join(texts[name]), subject=name), index.section(name)
        # The pass starts a log at the end of the file, and what is appended to the last section would follow that.
        if section and section[1] == len(index.lines) and not index.section(LOG):
            change = _inserted(core, change, section[0].start, section[1])
        changes.append(change)
    if any(gap.step == NEW_FORMAT for gap in missing):
        changes += (_format_change(core), *_updated_lines(index))
    return changes


def _format_change(core: Core) -> Change:
    """Return the change by which the index gives the newest format: at its top, where an older memlib looks."""
    old, lines = core.index.format_line, core.index.lines
    change = Change("line", INDEX_FILE, with_format(old), old or "", _protocol_name(core.index))
    if old:
        return change
    first = pieces(lines, front_matter_end(lines, 0) or 0, open_fences=False)[:1]
    return _inserted(core, change, 0, first[0].end) if first else change


def _updated_lines(index: Index) -> Iterator[Change]:
    """Yield a change for each outdated line that is still as memlib wrote it."""
    for old in templates.lines_of(templates.OUTDATED_INDEX):
        if old in index.lines:
            new = next(line for line in templates.lines_of(INDEX) if line.startswith(old[:15]))
            yield Change("line", INDEX_FILE, new, old, LOOP)


def keeps_its_tables(index: Document, changes: Sequence[Change]) -> bool:
    """Return whether the index's tables read as before. A fence that was left open could end at the example's."""
    after = Document(index.spliced(splices_for(INDEX_FILE, index.lines, changes))[0], index.encoding)
    before, now = (
        (each.rows, each.folders, each.pointers, [row[1:] for row in each.log], bool(each.section(LOG)))
        for each in (Index(index.lines), Index(after.lines))
    )
    return before == now


def _protocol_gaps(index: Index) -> Iterator[Gap]:
    """Yield each sentence of the template's read protocol that the index does not say in any words."""
    whole, section = _words(index.lines), index.section(_protocol_name(index))
    own = _words(index.lines[section[0].start : section[1]]) if section else whole
    for what, (marker, said) in _PROTOCOL.items():
        text = _template_item(INDEX, marker, READ_PROTOCOL)
        # What follows the first sentence there leads up to the list of steps.
        text = re.sub(r"(?<=\.) [^.]*:$", "", one_line(re.sub(r"^\d+\. ", "", text)))
        # Other sections speak of counts too, but only the protocol is followed at the start.
        if _words([text]) not in whole and not re.search(said, own if marker == "count" else whole):
            yield Gap(PROTOCOL, INDEX_FILE, what, text)


def _protocol_name(index: Index) -> str:
    """Return the title of the section that says what to read at the start, whatever its keeper called it."""
    if index.section(READ_PROTOCOL):
        return READ_PROTOCOL
    for heading in (part for part in pieces(index.lines, open_fences=False) if part.kind == "heading"):
        name = heading.title.lstrip("0123456789.) \N{SECTION SIGN}")
        section = index.section(name) if name else None
        if section and section[0] == heading and not name.startswith("Filing "):
            prose = _words([line for line in index.lines[heading.end : section[1]] if "|" not in line])
            is_titled = re.search(r"(?i)\bread|start|begin", name) and re.search(r"addend|mem-|long.term|\b01", prose)
            if is_titled or all(re.search(each, prose) for each in (r"\b01\b(?!-\d)", r"\b02\b(?!-\d)", ARCHIVE)):
                return name
    return READ_PROTOCOL


def _header_end(lines: Sequence[str]) -> int:
    """Return where the first section starts, or in a file without sections, the first list."""
    parts = pieces(lines, front_matter_end(lines, 0) or 0, open_fences=False)
    body = parts[1:] if parts and parts[0].level == 1 else parts
    starts = (part.start for kind in ("heading", "bullet") for part in body if part.kind == kind)
    return next(starts, len(lines))


def _inserted(core: Core, change: Change, start: int, end: int) -> Change:
    """Return the change placed as late as it can go in these lines, tied to a neighbour that keeps its bytes.

    Where there is no such neighbour, the change is returned as it is.
    """
    document = core.files[change.file].document
    lines = document.lines
    above = pieces(lines, max(start, front_matter_end(lines, 0) or 0), end, open_fences=False)
    above = [part for part in reversed(above) if part.start < content_end(lines, start, end)]
    below = pieces(lines, end, open_fences=False)[:1]
    for part in [*above[:1], *below, *above[1:]]:
        old = "\n".join(lines[part.start : part.end])
        if part in below:
            space = "\n" if end and lines[end - 1].strip() else ""
            new = f"{space}{change.new}\n\n{old}"
        else:
            space = "\n" if part.end < len(lines) and lines[part.end].strip() else ""
            new = f"{old}\n\n{change.new}{space}"
        swap = change._replace(old=old, new=new)
        [splice] = splices_for(change.file, lines, [swap])
        text, [(offset, length, was)] = document.spliced([splice])
        is_kept = splice.start == part.start and was in text[offset : offset + length]
        if is_kept and not read_mark(old.split("\n")).value:
            return swap
    return change


def _filing_section() -> str:
    """Return the template's instructions for filing, without the numbers that its own sections happen to have."""
    lines = templates.lines_of(INDEX)
    text = _template_text(LOOP).partition(f"### {KEYS}")[0].strip()
    titles = dict(re.findall(r"(?m)^## (\d+)\. (.*)", "\n".join(lines)))
    text = re.sub(r"\bsection (\d+)", lambda found: titles.get(found[1], POINTERS), text)
    return (
        f"**{ONLY_MEMLIB}** Where this index says otherwise about filing or absorbing, follow this section.\n\n{text}"
    )


def _keys_section() -> str:
    """Return the template's rules for keys and labels, for an index that may still say otherwise."""
    return f"Where this index says otherwise about replacing a value, follow this section.\n\n{_template_text(KEYS)}"


def _template_text(name: str) -> str:
    lines = templates.lines_of(INDEX)
    section = _template_section(lines, name)
    return "\n".join(lines[section.start : section.stop]).strip()


def _template_section(lines: Sequence[str], name: str) -> range:
    section = Index(lines).section(name)
    assert section
    return range(section[0].end, section[1])


def _template_item(template: str, marker: str, section: str | None = None) -> str:
    """Return the template's first paragraph or step that has these words."""
    lines = templates.lines_of(template)
    within = _template_section(lines, section) if section else range(len(lines))
    parts = pieces(lines, within.start, within.stop)
    texts = ("\n".join(lines[part.start : part.end]) for part in parts)
    return next(text for text in texts if marker in text)


def _words(lines: Sequence[str]) -> str:
    """Return text as it reads, however it is wrapped, quoted or escaped."""
    return one_line(unescape(" ".join(map(without_marks, lines)))).casefold()
