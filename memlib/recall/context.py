"""What an assistant reads at the start of a conversation (§3), within a budget."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import zip_longest

from memlib.format.items import is_stated
from memlib.format.manifest import Notice
from memlib.format.markdown import is_hint, is_structure, one_line, without_marks
from memlib.format.names import INDEX, LONG_TERM, SHORT_TERM
from memlib.format.note import Note
from memlib.format.record import STANDING
from memlib.format.state import CARRIED_UP, quoted
from memlib.format.times import LONG_AGO, write_day, write_time
from memlib.layout.core import Core
from memlib.layout.root import ALARM, Root
from memlib.layout.waiting import read_notes
from memlib.recall.budget import Candidate, Part, clip, share_out, size
from memlib.rules.facts import Facts, Line, fact_in, waiting_lines
from memlib.rules.state import CurrentState, label_of, wording

_BRIEF_CLOSING = "\nLeft out: see `memlib context --full`.\n"


@dataclass(frozen=True)
class Context:
    text: str
    pending: int
    left_out: Sequence[str]
    held: Sequence[Notice]
    problems: Sequence[str]
    """The core files that could not be read, without which the text is incomplete."""


def context(root: Root, now: datetime, name: str, budget: int | None, warnings: Sequence[str] = ()) -> Context:
    """The library as it would stand after a pass, in at most `budget` bytes. With no budget, §3's whole read."""
    # Notes come first: one that a pass archives meanwhile is then already in the core files.
    notes, held = read_notes(root.store, root.addenda, now)
    core = Core(root)
    opening = "\n".join(_opening(core, name, held, warnings)) + "\n"
    if budget is None:
        files = [(file.name, "\n".join(core.lines(number))) for number, file in core.files.items() if number <= 2]
        texts = (
            f"\n===== {file} =====\n{text.rstrip()}\n" for file, text in [*files, *((n.name, n.text) for n in notes)]
        )
        return Context(opening + "".join(texts), len(root.addenda), [], held, core.problems)

    parts = _parts(core, notes, now, most=budget // 16 + 1)
    if size(opening) > (most := max(budget // 2, 200)):
        opening = clip(opening, most) + " […]\n"
    reserved = size(_closing(parts, reserve=True))
    brief = reserved > budget // 2
    share_out(parts, budget - size(opening) - (size(_BRIEF_CLOSING) if brief else reserved))
    closing = _BRIEF_CLOSING if brief else _closing(parts, reserve=False)
    text = opening + "".join(part.text for part in parts) + closing
    return Context(clip(text, budget), len(root.addenda), list(_left_out(parts)), held, core.problems)


def _opening(core: Core, name: str, held: Sequence[Notice], warnings: Sequence[str]) -> Iterator[str]:
    count, offline = len(core.root.addenda), core.root.store.offline
    yield f"# Memory: {core.index.name or name}"
    yield f"{count} {'addendum is' if count == 1 else 'addenda are'} waiting to be absorbed."
    if count > ALARM:
        yield f"That is more than {ALARM}: tell the user before anything else, and offer to run `memlib absorb`."
    yield from warnings
    if offline:
        age = f"from {write_time(offline.as_of, 'minutes')}" if offline.as_of else "of unknown age"
        yield f"The store cannot be reached, so this is a local copy {age}."
    yield from (f"Incomplete: {one_line(problem)}" for problem in core.problems)
    yield from (f"{copy.name} is a conflict copy, and is not included." for copy, _ in core.conflict_copies())
    if held:
        more = f" and {len(held) - 3} more" if len(held) > 3 else ""
        yield f"Held, and not included: {', '.join(notice.file for notice in held[:3])}{more}."


def _parts(core: Core, notes: Sequence[Note], now: datetime, most: int) -> list[Part]:
    """A part gets at most this many record lines to choose from."""
    state = CurrentState(core.state, core.routing)
    for note in notes:
        state.apply(note)
    state.expire(min(now.date(), now.astimezone(UTC).date()))
    lines = core.record_lines()
    recorded = {line.digest for line in lines}
    lines += waiting_lines((note for note in notes if note.digest not in recorded), core.routing)
    facts = Facts(lines, core.routing)

    standing: dict[str, list[Line]] = {name: [] for name in STANDING}
    stated, others = [], []
    for line in _newest_first(line for line in lines if not line.superseded):
        if line.standing:
            standing[line.standing] += [] if is_hint(line.text) else [line]
        elif is_stated(line.text) or fact_in(line):
            stated.append(line)
        elif line.time > LONG_AGO and not line.text.startswith("#"):
            others.append(line)
    for section in standing.values():
        section.sort(key=lambda line: not (line.time > LONG_AGO or is_stated(line.text)))
    in_turn = (line for row in zip_longest(*standing.values()) for line in row if line)
    conflicts = [
        Candidate(
            f"- To settle with the user: they corrected {old.key} to “{old.value}”, but later said “{new.value}”."
        )
        for old, new in facts.conflicts
    ]
    stated, others = _once(stated), _once(others)
    routes = [Candidate(f"- {row.name}: {row.read}") for row in core.rows if row.number >= 3]
    record = f"`memlib read {LONG_TERM}`" + (" or a subject file" if routes else "")
    return [
        Part(
            "The user and their standing rules",
            0.27,
            [_shown(line, line.standing or "") for line in in_turn],
            "standing line",
            record,
        ),
        Part("Current state, newest first", 0.33, _state(state), "state item", f"`memlib read {SHORT_TERM}`"),
        Part(
            "Facts and the user's own words, newest first",
            0.24,
            [*conflicts, *map(_shown, stated[:most])],
            "fact",
            record,
            len(stated[most:]),
        ),
        Part(CARRIED_UP, 0.04, _carried_up(core, state, stated), "carried-up line", f"`memlib read {SHORT_TERM}`"),
        Part("Subject files: read one when the work touches it", 0.06, routes, "subject file", "`memlib index`"),
        Part(
            "Also on record, newest first",
            0.06,
            [*map(_shown, others[:most])],
            "other record line",
            record,
            len(others[most:]),
        ),
    ]


def _newest_first(lines: Iterable[Line]) -> list[Line]:
    """Lines of one entry keep their order. Of two entries of one time, the one that stands later is newer."""
    entries: dict[tuple[datetime, str], list[Line]] = {}
    for line in lines:
        entries.setdefault((line.time, line.digest or line.source), []).append(line)
    return [line for key in sorted(entries, key=lambda key: key[0])[::-1] for line in entries[key]]


def _shown(line: Line, group: str = "") -> Candidate:
    text = quoted(line.text.split("\n")) if is_structure(line.text.partition("\n")[0]) else line.text.strip()
    day = write_day(line.time) if line.time > LONG_AGO else ""
    return Candidate(text, group, ", ".join(filter(None, (None if group else line.subject, day))))


def _once(lines: Sequence[Line]) -> list[Line]:
    newest = {(line.text, line.subject): line for line in reversed(lines)}
    return [line for line in lines if newest[line.text, line.subject] is line]


def _state(state: CurrentState) -> list[Candidate]:
    items = [
        (slot.time, slot.note.stamp.key if slot.note else "", entry.subject, slot.text)
        for entry in state.entries.values()
        for slot in entry.slots
        if slot.text is not None
    ]
    # A drop that matched nothing still says that something is over.
    items += (
        (note.time, note.stamp.key, subject, f"- Reported as resolved: {one_line(without_marks(line))}")
        for note, subject, line in state.unmatched
    )
    items.sort(key=lambda item: item[:2], reverse=True)
    return [
        Candidate(text, subject or "general", write_day(time) if time > LONG_AGO else "")
        for time, _, subject, text in items
    ]


def _carried_up(core: Core, state: CurrentState, stated: Sequence[Line]) -> list[Candidate]:
    """The user's words that left state, or will with the next pass, unless a later item has taken their label."""
    items = [(item.time, item.text) for item in core.state.carried_up.items] if core.state.carried_up else []
    items += ((time, departure.text) for departure, time in state.departures if is_stated(departure.text))
    if not items:
        return []
    labels = {label_of(text) for entry in state.entries.values() for _, text in entry.live()}
    labels |= {label_of(line.text) for line in stated}
    shown = {wording(line.text) for line in stated}
    candidates = []
    for time, text in sorted(items, reverse=True):
        if wording(text) not in shown and (label_of(text) or "") not in labels:
            candidates.append(Candidate(text, aside=write_day(time) if time > LONG_AGO else ""))
        shown.add(wording(text))
        labels.add(label_of(text))
    return candidates


def _left_out(parts: Sequence[Part], *, reserve: bool = False) -> Iterator[str]:
    for part in parts:
        if missing := len(part.candidates) + part.beyond - (0 if reserve else part.taken):
            yield f"{missing} {part.noun}{'s' * (missing > 1)} ({part.source})"
    if cut := sum(len(part.candidates) if reserve else part.cut for part in parts):
        yield f"the ends of {cut} marked […]"


def _closing(parts: Sequence[Part], *, reserve: bool) -> str:
    """With `reserve`, the longest that it can be."""
    left_out = "; ".join(_left_out(parts, reserve=reserve)) or f"the rest of {INDEX} and {LONG_TERM}"
    return f"\nLeft out: {left_out}. `memlib context --full` has the core files and the waiting addenda whole.\n"
