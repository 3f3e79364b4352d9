"""The audit, which checks a plan before it is committed.

It reads raw texts and the manifest, and on purpose shares no parsing with the planner.
"""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from html import unescape
from itertools import chain

from memlib.errors import AuditFailed
from memlib.format.document import Reversal
from memlib.format.encoding import decode, read_text, readable
from memlib.format.keys import name_key
from memlib.format.manifest import AbsorbedNote, Change, Manifest
from memlib.format.names import SHORT_TERM_FILE

PROMOTED = "promoted to the record"
"""How the reason starts for an item that leaves state for the record."""
PROMOTED_HEADING = "##### "
"""How the line starts that keeps such an item's heading above it."""

_TIME = re.compile(r" ?<!-- (as of \S+|(lapsed|ended) in [^<>]*) -->")
_BULLET = re.compile(r"^([-*+•]|\\[-*]|\d{1,3}[.)])\s+")
_EARLIER = re.compile(r"[-*+] +earlier \\?\([\w-]+\\?\): ")
_LEAD_IN = re.compile(r"###### (?=.*[:：*_]$)")
_NOT_THE_LABEL = re.compile(
    r"(?i)\[(stated|corrected|inferred)\\?\][*_`]*:?|[(（][\W_]*(also|now|no.longer)[\W_]*[)）]"
)
_UNMATCHED = "- Reported as resolved: "
_STATED = re.compile(r"[\s>*+-]*\\?\[(stated|corrected)\\?\](?![(\[])", re.IGNORECASE)
_FENCE = re.compile(r"\s*(`{3,}|~{3,})")
_PIECE = 2**20
_MARK = re.compile("last absorbed", re.IGNORECASE)
_FRAME = re.compile(
    r"#{1,6} .*|<!-- -->|\| (Title \| ID \| Note|Date \| Addenda \| Notes|# \| File \| ID \| Read) \||(\|---)+\|"
)
_LOG_ROW = re.compile(r"\|.* pass \d+\\?-[0-9a-f]{6} .* wrote ")
# What a line has to look like to be skipped for each reason.
_SKIPPABLE = {
    "disposition heading": re.compile(r"(?i)(?![-*+] )(.*(long|short|index|drop|carry|\|)|\s*[-=]{3})"),
    "title": re.compile(r"(?i)\s*\\?#|.*addendum|\s*[-=]{3}|(?![-*+] )"),
    "header line": re.compile(
        r"(?i)[\W_]*+(session|mode|subject|writ\w+( by)?|author|date|filed|continues)[\W_]*[:：]"
    ),
    "separator": re.compile(r"[\s*_-]+$"),
    "placeholder for an empty block": re.compile(r"(?i)[\W_]*+(none|n/a)?[\W_]*$"),
    "fence around the note": _FENCE,
    "front matter": re.compile(r"\s|[-.#\]}]|[\w-]+:"),
    "front matter that is not YAML": re.compile(r"\s|[-.#\]}]|[\w-]+:"),
    "taken by an earlier pass": re.compile(""),
    "already in the record": re.compile(""),
}


def audit_lines(manifest: Manifest, notes: Mapping[str, str], after: Mapping[int, bytes]) -> None:
    """Check that every filed line is accounted for, and that none is reworded or newly `[stated]`.

    `notes` has each addendum's text by digest, and `after` each core file's new bytes by number. Raises `AuditFailed`
    with the lines.
    """
    faults = [
        f"addendum {digest} is missing from the manifest"
        for digest in notes.keys() - {n.digest for n in manifest.addenda}
    ]
    sources: dict[str, list[str]] = defaultdict(list)
    lifted: dict[str, list[str]] = defaultdict(list)
    for note in manifest.addenda:
        lines = notes[note.digest].split("\n")
        faults += _unaccounted(note, lines)
        for span in note.spans:
            sources[span.fate] += lines[span.first - 1 : span.last]
            if span.fate == "lifted":
                lifted[note.digest].append("\n".join(lines[span.first - 1 : span.last]))
    by_kind: dict[str, list[Change]] = defaultdict(list)
    for change in manifest.changes:
        by_kind[change.kind].append(change)
    faults += _entry_faults(lifted, [entry for entry in by_kind["entry"] if entry.note in notes])
    faults += _promotion_faults(manifest, [entry for entry in by_kind["entry"] if entry.note not in notes], after)
    faults += _rewording_faults(manifest)
    faults += _state_faults(manifest, sources["state"], sources["drop"], by_kind["item"], by_kind["carry-up"], after)
    pointers = (change.new for change in by_kind["pointer"])
    faults += (f"lost: {line}" for line in _missing(map(_unnumbered, sources["pointer"]), pointers, _pointer_words))
    own_words = _lines(change.new for kind in ("notice", "correction") for change in by_kind[kind])
    faults += _invented(line for line in own_words if _STATED.match(line))
    _refuse(faults)


def _unaccounted(note: AbsorbedNote, lines: Sequence[str]) -> Iterator[str]:
    """Yield a fault for each line of a note that has no fate, several, or one that its text does not allow."""
    counts = Counter(number for span in note.spans for number in range(span.first, span.last + 1))
    for number, line in enumerate(lines, 1):
        if counts[number] != 1 and line.strip():
            yield f"{note.name} line {number} is accounted for {counts[number]} times: {line}"
    under_drop = False
    for span in note.spans:
        text = lines[span.first - 1 : span.last]
        if span.detail == "disposition heading" and span.fate == "skipped":
            under_drop = any("drop" in line.lower() for line in text)
        shape = _SKIPPABLE.get(span.detail)
        for line in filter(str.strip, text):
            if span.fate == "skipped" and not (shape and shape.match(line)):
                yield f"{note.name} has a line skipped as {span.detail!r}, which it is not: {line}"
            elif span.fate == "drop" and not under_drop:
                yield f"{note.name} has a line taken as a drop, which it is not: {line}"


def _entry_faults(lifted: Mapping[str, Sequence[str]], entries: Sequence[Change]) -> Iterator[str]:
    """Yield a fault wherever a note's entries are not exactly its long blocks, in order."""
    bodies: dict[str, list[str]] = defaultdict(list)
    for entry in entries:
        bodies[entry.note] += entry.new.split("\n")[2:-1]
    for digest in sorted(lifted.keys() | bodies.keys()):
        wanted, found = _lines(lifted.get(digest, ())), _lines(bodies[digest])
        yield from (f"lost: {line}" for line in wanted - found)
        yield from _invented(line for line in found - wanted if not _FENCE.fullmatch(line))
        body, at = "\n".join(bodies[digest]), 0
        for block in lifted.get(digest, ()) if wanted <= found else ():
            # Blocks keep their order unless the note has several subjects.
            if (at := body.find(block.strip("\n"), max(at, 0))) < 0 and (at := body.find(block.strip("\n"))) < 0:
                yield f"out of order: {block[:80]}"


def _promotion_faults(manifest: Manifest, entries: Sequence[Change], after: Mapping[int, bytes]) -> Iterator[str]:
    """Check that an entry which no addendum accounts for holds only items that left state, and their headings."""
    bodies = _bare(line for entry in entries for line in entry.new.split("\n")[2:-1])
    extra = [line for line in bodies - _bare(d.text for d in manifest.departures) if not _FENCE.match(line)]
    yield from _invented(line for line in extra if not line.startswith(PROMOTED_HEADING))
    if titles := [title for line in extra if line.startswith(PROMOTED_HEADING) for title in line.split("›")]:
        state = [read_text(after[SHORT_TERM_FILE]), *(unescape(change.old) for change in manifest.changes)]
        yield from _invented(_missing(titles, [*state, *(d.text for d in manifest.departures)], _words))
    if promoted := _bare(d.text for d in manifest.departures if d.reason.startswith(PROMOTED)):
        record = (
            line for number, data in after.items() if number != SHORT_TERM_FILE for line in read_text(data).split("\n")
        )
        said = (_EARLIER.sub("", line, count=1) for line in promoted)
        yield from (f"promoted, but not in the record: {line}" for line in _missing(said, record, _words))


def _rewording_faults(manifest: Manifest) -> Iterator[str]:
    """Check that an editor's text replaces items that left, and is the user's word only if they all were."""
    departed = {departure.text for departure in manifest.departures}
    for _, text, sources in manifest.rewordings:
        if not sources or not departed.issuperset(sources):
            yield f"written from no item that left: {text}"
        elif _STATED.match(text) and not all(re.search(r"(?i)\[(stated|corrected)", source) for source in sources):
            yield f"newly [stated]: {text}"


def _state_faults(
    manifest: Manifest,
    filed: Sequence[str],
    drops: Sequence[str],
    items: Sequence[Change],
    carried: Sequence[Change],
    after: Mapping[int, bytes],
) -> Iterator[str]:
    """Check that state gains only what was filed or edited, and loses nothing without a reason."""
    sources, old, new = _bare(filed), _bare(change.old for change in items), _bare(change.new for change in items)
    departed = _bare(d.text for d in manifest.departures if d.reason)
    written = _bare(rewording.text for rewording in manifest.rewordings)
    old_carried, new_carried = _bare(change.old for change in carried), _bare(change.new for change in carried)
    was_earlier = {_EARLIER.sub("", line, count=1) for line in (*old, *sources) if _EARLIER.match(line)}
    yield from _unfollowed([line for line in new if _EARLIER.sub("", line, count=1) not in was_earlier], filed)
    sources, old, new, departed, written, old_carried, new_carried = _undressed(
        sources, old, new, departed, written, old_carried, new_carried
    )
    added = [line for line in new - sources - old - written if not line.startswith("**Carry to** ")]
    yield from _invented(line for line in added if not line.startswith(_UNMATCHED))
    reports = (line.removeprefix(_UNMATCHED) for line in added if line.startswith(_UNMATCHED))
    yield from _invented(_missing(reports, drops, _words))
    yield from _invented(new_carried - departed)
    yield from (f"left state without a reason: {line}" for line in old + old_carried - new - new_carried - departed)
    # A repeat is not stored again, so its words may stand in state with another bullet or line break.
    if unplaced := [line for line in sources if line not in new and line not in departed]:
        state = [*_TIME.sub("", read_text(after[SHORT_TERM_FILE])).split("\n"), *departed]
        yield from (f"lost: {line}" for line in _missing(unplaced, state, _words))
    if stated := [line for line in departed if _STATED.match(line)]:
        # They are nearly always in the smallest files, and the record may hold years.
        for data in sorted(after.values(), key=len):
            if stated:
                stated = _missing(stated, (_TIME.sub("", line) for line in read_text(data).split("\n")), _words)
        yield from (f"the user's words left state and stand nowhere: {line}" for line in stated)


def _unfollowed(changed: Iterable[str], filed: Sequence[str]) -> Iterator[str]:
    """Yield a fault for each item that is made an earlier value, although no filed line has its label."""
    labels = {name_key(_NOT_THE_LABEL.sub("", line)) for line in filed if ":" in line or "：" in line}
    for line in changed:
        if opening := _EARLIER.match(line):
            label = name_key(re.split("[:：]", _NOT_THE_LABEL.sub("", line[opening.end() :]))[0])
            if not any(label in each for each in labels):
                yield f"made an earlier value, but nothing follows it: {line}"


def _undressed(*counts: Counter[str]) -> list[Counter[str]]:
    """Give each line that is anywhere an earlier value or a lead-in's heading one spelling. The rest stay exact."""

    def words(line: str) -> str:
        opening = _EARLIER.match(line) or _LEAD_IN.match(line) or _BULLET.match(line)
        return line[opening.end() :] if opening else line

    dressed = {words(line) for count in counts for line in count if _EARLIER.match(line) or _LEAD_IN.match(line)}
    return [
        Counter(f"- {words(line)}" if words(line) in dressed else line for line in count.elements())
        if dressed
        else count
        for count in counts
    ]


def _missing(lines: Iterable[str], texts: Iterable[str], words: Callable[[str], str]) -> list[str]:
    """Return the lines whose words the texts do not hold, in one piece or across a line break."""
    held = list(map(words, texts))
    exact, joined = set(held), "".join(held)
    return [line for line in lines if words(line) not in exact and words(line) not in joined]


def audit_file(
    name: str, before: bytes, after: bytes, changes: Sequence[Change], reversals: Sequence[Reversal]
) -> None:
    """Check that the file differs by these changes alone, each made once. Raises `AuditFailed`."""
    # A record of years is held in memory in one version at a time.
    inserted, restored, faults = _taken_back(name, decode(after)[0], reversals)
    old = decode(before)[0]
    if _hash(_pieces(old, 0, len(old))) != restored:
        faults.append(f"{name} differs outside the places that the manifest names")
    unended = (each.old for each in reversals if each.old[-1:] not in "\r\n" and not old.endswith(each.old))
    faults += (f"{name} is cut in the middle of a line, near {text[-60:]!r}" for text in unended)

    added, removed = _lines(inserted), _lines(readable(reversal.old) for reversal in reversals)
    extra = added - _lines(change.new for change in changes)
    faults += _invented(line for line in extra if not (_FRAME.fullmatch(line) or _MARK.search(line)))
    gone = removed - _lines(change.old for change in changes)
    faults += (f"{name} would lose: {line}" for line in gone if not (_MARK.search(line) or _LOG_ROW.match(line)))
    faults += _unmade(name, readable(old), "".join(inserted), added, changes)
    _refuse(faults)


def _taken_back(name: str, new: str, reversals: Sequence[Reversal]) -> tuple[list[str], bytes, list[str]]:
    """Return the texts that were put into a file, a hash of it without them, and a fault for each that cuts a line."""
    restored, inserted, faults, done = list[Iterable[str]](), [], [], 0
    for offset, length, text in reversals:
        restored += [_pieces(new, done, offset), [text]]
        inserted.append(readable(new[offset : offset + length]))
        done = offset + length
        starts_a_line = new[offset - 1 : offset] in "\r\n" or new[offset : offset + 1] in "\r\n"
        if not starts_a_line or inserted[-1][-1:] not in "\n":
            faults.append(f"{name} is cut in the middle of a line, near {new[offset : offset + 60]!r}")
    return inserted, _hash(chain(*restored, _pieces(new, done, len(new)))), faults


def _pieces(text: str, start: int, end: int) -> Iterator[str]:
    return (text[at : min(at + _PIECE, end)] for at in range(start, end, _PIECE))


def _hash(parts: Iterable[str]) -> bytes:
    found = hashlib.sha256()
    for part in parts:
        found.update(part.encode("utf-8", "surrogatepass"))
    return found.digest()


def _unmade(name: str, before: str, inserted: str, added: Counter[str], changes: Sequence[Change]) -> Iterator[str]:
    """Yield a fault for each change that was left out, unless the file had it already."""
    had, at = None, 0
    for change in changes:
        if change.kind == "entry" and change.new:
            marker, found = change.new.split("\n", 2)[1], inserted.find(change.new, at)
            found = found if found >= 0 else inserted.find(change.new)
            at = max(at, found)
            if found < 0 and f"<!-- /mem {change.note} -->" not in before:
                yield f"{name} would lack the entry {marker}"
        elif change.kind != "notice":
            for line in (line for line in _lines([change.new]) if line not in added):
                had = had or _bare([before, inserted])
                wanted, held = _bare([line]), had
                if not wanted.keys() <= held.keys():
                    wanted, held = _undressed(wanted, held)
                if not wanted.keys() <= held.keys():
                    yield f"{name} would lack: {line}"


def _invented(lines: Iterable[str]) -> list[str]:
    return [f"{'newly [stated]' if _STATED.match(line) else 'doubled or reworded'}: {line}" for line in lines]


def _lines(texts: Iterable[str]) -> Counter[str]:
    return Counter(line for text in texts for line in text.split("\n") if line.strip())


def _bare(texts: Iterable[str]) -> Counter[str]:
    """Count lines, without the comments, quoting and margin that state may give them."""
    lines = (re.sub(r"^[\s>]+", "", _TIME.sub("", line)).rstrip() for text in texts for line in text.split("\n"))
    return Counter(filter(None, lines))


def _words(text: str) -> str:
    """Return the text's words, each in brackets, so that part of a word is never taken for it."""
    return "".join(f"<{word}>" for word in re.findall(r"[^\W_]+", text)).casefold()


def _pointer_words(text: str) -> str:
    return _words(text).replace("<pointer>", "")


def _unnumbered(line: str) -> str:
    """Return a pointer's line without its number or checkbox, which its table row does not keep."""
    return re.sub(r"(?i)^[\W_]*+(\d+[.)](\s|$))?\W*+(x\](\s|$))?", "", line)


def _refuse(faults: Sequence[str]) -> None:
    if faults:
        listed = "".join(f"\n  {fault[:300]}" for fault in faults[:20])
        more = f"\n  and {len(faults) - 20} more" if len(faults) > 20 else ""
        raise AuditFailed(
            f"The audit refused this plan, so it was not committed and the addenda still wait:{listed}{more}"
        )
