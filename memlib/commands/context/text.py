"""What an assistant reads at the start of a conversation (§3), within a budget."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from memlib.commands.context.budget import Part, clip, share_out, size
from memlib.commands.context.parts import parts_of
from memlib.commands.editor.tidy import TidyCheck
from memlib.format.addendum import MAX_NOTE_BYTES
from memlib.format.amounts import counted
from memlib.format.manifest import Notice
from memlib.format.markdown import one_line
from memlib.format.names import EPISODES, INDEX, LONG_TERM
from memlib.format.times import write_time
from memlib.view.core import Core
from memlib.view.root import ALARM, Root
from memlib.view.view import View

_BRIEF_CLOSING = "\nLeft out: see `memlib context --full`.\n"


@dataclass(frozen=True)
class Context:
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
    """The library as it would stand after a pass, in at most `budget` bytes. With no budget, §3's whole read.

    The first claim on the budget goes to `profile` characters of Identity and `character` of Operating Doctrine, and
    the second to the `snapshot`, which stands right after the opening. Episodes are shown only for a `directory`.
    """
    root, core, notes, held = view.root, view.core, view.notes, view.held
    opening = "\n".join(_opening(core, name, held, warnings)) + "\n"
    snapshot = f"\n{snapshot.strip()}\n" if snapshot else ""
    episodes = _episodes(root, directory)
    if budget is None:
        share_out(episodes, MAX_NOTE_BYTES)
        files = [(file.name, "\n".join(core.lines(number))) for number, file in core.files.items() if number <= 2]
        texts = (
            f"\n===== {file} =====\n{text.rstrip()}\n" for file, text in [*files, *((n.name, n.text) for n in notes)]
        )
        whole = opening + snapshot + "".join(texts) + "".join(part.text for part in episodes)
        return Context(whole, len(root.addenda), [], held, core.problems)

    parts = parts_of(view, most=budget // 16 + 1) + episodes
    if tidying and (offer := tidying.offer(view.state)) and size(opening + offer) * 4 < budget:
        opening += f"{offer}\n"
    if size(opening) > (most := max(budget // 2, 200)):
        opening = clip(opening, most) + " […]\n"
    room = budget - size(opening)
    promised = parts[0].promise({"Identity": profile, "Operating Doctrine": character}, room - size(_BRIEF_CLOSING))
    reserved = size(_closing(parts, reserve=True))
    brief = reserved > min(budget // 2, room - promised - size(snapshot))
    room -= size(_BRIEF_CLOSING) if brief else reserved
    snapshot = _fitted(snapshot, room - promised)
    share_out(parts, room - size(snapshot))
    closing = _BRIEF_CLOSING if brief else _closing(parts, reserve=False)
    text = opening + snapshot + "".join(part.text for part in parts) + closing
    return Context(clip(text, budget), len(root.addenda), list(_left_out(parts)), held, core.problems)


def _episodes(root: Root, directory: str | None) -> list[Part]:
    if not (directory and root.folder(EPISODES)):
        return []
    from memlib.commands.context.parts import episodes_part

    return [episodes_part(root, directory)]


def _opening(core: Core, name: str, held: Sequence[Notice], warnings: Sequence[str]) -> Iterator[str]:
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
    """The snapshot's whole lines that fit, or nothing if that is only its heading."""
    lines = clip(snapshot, max(room, 0)).rpartition("\n")[0]
    return snapshot if size(snapshot) <= room else f"{lines}\n" if "\n- " in lines else ""


def _left_out(parts: Sequence[Part], *, reserve: bool = False) -> Iterator[str]:
    for part in parts:
        if missing := len(part.candidates) + part.beyond - (0 if reserve else part.taken):
            yield f"{counted(missing, part.noun)} ({part.source})"
    if cut := sum(len(part.candidates) if reserve else part.cut for part in parts):
        yield f"the ends of {cut} marked […]"


def _closing(parts: Sequence[Part], *, reserve: bool) -> str:
    """With `reserve`, the longest that it can be."""
    left_out = "; ".join(_left_out(parts, reserve=reserve)) or f"the rest of {INDEX} and {LONG_TERM}"
    return f"\nLeft out: {left_out}. `memlib context --full` has the core files and the waiting addenda whole.\n"
