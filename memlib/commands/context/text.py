"""The text of a context: what an assistant reads at the start of a conversation, within a budget."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from memlib.commands.context.budget import Part, clip, share_out, size
from memlib.commands.context.parts import episodes_part, parts_of
from memlib.commands.editor.tidy import TidyCheck
from memlib.format.amounts import counted
from memlib.format.manifest import Notice
from memlib.format.markdown import one_line
from memlib.format.names import EPISODES, INDEX, LONG_TERM, START_UP_FILES
from memlib.format.times import write_time
from memlib.view.core import MAX_CORE_BYTES
from memlib.view.root import ALARM
from memlib.view.view import View

_BRIEF_CLOSING = "\nLeft out: see `memlib context --full`.\n"


@dataclass(frozen=True)
class Context:
    """What `context` gives."""

    text: str
    pending: int
    left_out: Sequence[str]
    held: Sequence[Notice]
    problems: Sequence[str]
    """The core files that could not be read, without which the text is incomplete."""


def context(
    view: View,
    name: str,
    budget: int | None,
    warnings: Sequence[str] = (),
    *,
    snapshot: str = "",
    directory: str | None = None,
    tidying: TidyCheck | None = None,
    profile: int = 800,
    character: int = 1000,
) -> Context:
    """Word what is current in at most `budget` bytes. With no budget, give the files themselves.

    The first claim on the budget goes to `profile` characters of Identity and `character` of Operating Doctrine, and
    the second to the `snapshot`, which stands right after the opening. Episodes are shown only for a `directory`.
    """
    opening = "\n".join(_opening(view, name, warnings)) + "\n"
    snapshot = f"\n{snapshot.strip()}\n" if snapshot else ""
    episodes = [episodes_part(view.root, directory)] if directory and view.root.folder(EPISODES) else []
    if budget is None:
        share_out(episodes, MAX_CORE_BYTES)
        whole = opening + snapshot + "".join(_whole_files(view)) + "".join(part.text for part in episodes)
        return Context(whole, len(view.root.addenda), [], view.held, view.core.problems)

    parts = parts_of(view, most=budget // 16 + 1) + episodes
    if tidying and (offer := tidying.offer(view.state)) and size(opening + offer) * 4 < budget:
        opening += f"{offer}\n"
    text = _within(budget, opening, snapshot, parts, {"Identity": profile, "Operating Doctrine": character})
    return Context(text, len(view.root.addenda), list(_left_out(parts)), view.held, view.core.problems)


def _whole_files(view: View) -> Iterator[str]:
    """Yield the start-up files and the waiting addenda, and a subject file that the index cannot lead to yet."""
    core = view.core
    numbers = [*START_UP_FILES, *(row.number for row in core.coming_rows)]
    files = [(core.files[number].name, "\n".join(core.lines(number))) for number in numbers if number in core.files]
    for name, text in [*files, *((note.name, note.text) for note in view.notes)]:
        yield f"\n===== {name} =====\n{text.rstrip()}\n"


def _within(budget: int, opening: str, snapshot: str, parts: Sequence[Part], promises: Mapping[str, int]) -> str:
    """Fit the pieces into the budget. `promises` are the characters that the first part's groups always get."""
    if size(opening) > (most := max(budget // 2, 200)):
        opening = clip(opening, most) + " […]\n"
    room = budget - size(opening)
    promised = parts[0].promise(promises, room - size(_BRIEF_CLOSING))
    reserved = size(_closing(parts, reserve=True))
    brief = reserved > min(budget // 2, room - promised - size(snapshot))
    room -= size(_BRIEF_CLOSING) if brief else reserved
    snapshot = _fitted(snapshot, room - promised)
    share_out(parts, room - size(snapshot))
    closing = _BRIEF_CLOSING if brief else _closing(parts, reserve=False)
    return clip(opening + snapshot + "".join(part.text for part in parts) + closing, budget)


def _opening(view: View, name: str, warnings: Sequence[str]) -> Iterator[str]:
    """Yield the first lines: the library's name, what waits, and whatever is amiss."""
    core, held = view.core, view.held
    count, offline = len(core.root.addenda), core.root.store.offline
    yield f"# Memory: {core.index.name or name}"
    yield f"{counted(count, 'addendum is', 'addenda are')} waiting to be absorbed."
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


def _fitted(snapshot: str, room: int) -> str:
    """Return the snapshot's whole lines that fit, or nothing if that is only its heading."""
    lines = clip(snapshot, max(room, 0)).rpartition("\n")[0]
    return snapshot if size(snapshot) <= room else f"{lines}\n" if "\n- " in lines else ""


def _left_out(parts: Sequence[Part], *, reserve: bool = False) -> Iterator[str]:
    for part in parts:
        if missing := len(part.candidates) + part.beyond - (0 if reserve else part.taken):
            yield f"{counted(missing, part.noun)} ({part.source})"
    if cut := sum(len(part.candidates) if reserve else part.cut for part in parts):
        yield f"the ends of {cut} marked […]"


def _closing(parts: Sequence[Part], *, reserve: bool) -> str:
    """Word what was left out. With `reserve`, return the longest that this can be."""
    left_out = "; ".join(_left_out(parts, reserve=reserve)) or f"the rest of {INDEX} and {LONG_TERM}"
    return f"\nLeft out: {left_out}. `memlib context --full` has the core files and the waiting addenda whole.\n"
