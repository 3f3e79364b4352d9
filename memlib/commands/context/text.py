"""The text of a context: what an assistant reads at the start of a conversation, within a budget."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from memlib.commands.context.budget import Part, clip, share_out, size
from memlib.commands.context.parts import episodes_part, parts_of
from memlib.commands.editor.tidy import TidyCheck
from memlib.config import Config
from memlib.errors import BadInput
from memlib.format.amounts import counted
from memlib.format.manifest import Notice
from memlib.format.markdown import one_line
from memlib.format.names import EPISODES, INDEX, LONG_TERM, START_UP_FILES
from memlib.local import activity
from memlib.view.core import MAX_CORE_BYTES
from memlib.view.root import ALARM, local_copy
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


def checked_budget(config: Config, budget: int | None, *, full: bool) -> int | None:
    """Return the given budget, else the configured one, or with `full` None. Raises `BadInput` for one below 1."""
    if budget is not None and budget < 1:
        raise BadInput(f"A budget is a number of bytes above zero, not {budget}.")
    return None if full else budget or config.get("context.budget")


def promised_characters(config: Config) -> dict[str, Any]:
    """Return the configured `profile` and `character`, as keyword arguments for `context`."""
    return {name: config.get(f"context.{name}") for name in ("profile", "character")}


def local_context(view: View, name: str, budget: int | None, config: Config, recalled: str, directory: str) -> Context:
    """Word the context for a reader on this machine: with its settings, its warnings and any offer to tidy."""
    location = view.root.store.location
    warnings = [*activity.schedule_warnings(location, view.now), *activity.flush_warnings(location)]
    tidying = TidyCheck.of(location, view.now, config)
    promised = promised_characters(config)
    return context(view, name, budget, warnings, recalled=recalled, directory=directory, tidying=tidying, **promised)


def context(
    view: View,
    name: str,
    budget: int | None,
    warnings: Sequence[str] = (),
    *,
    recalled: str = "",
    directory: str | None = None,
    tidying: TidyCheck | None = None,
    profile: int = 800,
    character: int = 1000,
) -> Context:
    """Word what is current in at most `budget` bytes. With no budget, give the files themselves.

    The first claim on the budget goes to `profile` characters of Identity and `character` of Operating Doctrine, and
    the second to the `recalled` lines, which follow the opening. Episodes are shown only for a `directory`.
    """
    opening = "\n".join(_opening(view, name, warnings)) + "\n"
    recalled = f"\n{recalled.strip()}\n" if recalled else ""
    episodes = [episodes_part(view.root, directory)] if directory and view.root.folder(EPISODES) else []
    if budget is None:
        share_out(episodes, MAX_CORE_BYTES)
        whole = opening + recalled + "".join(_whole_files(view)) + "".join(part.text for part in episodes)
        return Context(whole, len(view.root.addenda), [], view.held, view.core.problems)

    parts = parts_of(view, most=budget // 16 + 1) + episodes
    if tidying and (offer := tidying.offer(view.state)) and size(opening + offer) * 4 < budget:
        opening += f"{offer}\n"
    text = _within(budget, opening, recalled, parts, {"Identity": profile, "Operating Doctrine": character})
    return Context(text, len(view.root.addenda), list(_left_out(parts)), view.held, view.core.problems)


def _whole_files(view: View) -> Iterator[str]:
    """Yield the start-up files and the waiting addenda, and a subject file that the index cannot lead to yet."""
    core = view.core
    numbers = [*START_UP_FILES, *(row.number for row in core.coming_rows)]
    files = [(core.files[number].name, "\n".join(core.lines(number))) for number in numbers if number in core.files]
    for name, text in [*files, *((note.name, note.text) for note in view.notes)]:
        yield f"\n===== {name} =====\n{text.rstrip()}\n"


def _within(budget: int, opening: str, recalled: str, parts: Sequence[Part], promises: Mapping[str, int]) -> str:
    """Fit the pieces into the budget. `promises` are the characters that the first part's groups always get."""
    if size(opening) > (most := max(budget // 2, 200)):
        opening = clip(opening, most) + " […]\n"
    room = budget - size(opening)
    promised = parts[0].promise(promises, room - size(_BRIEF_CLOSING))
    reserved = size(_closing(parts, reserve=True))
    brief = reserved > min(budget // 2, room - promised - size(recalled))
    room -= size(_BRIEF_CLOSING) if brief else reserved
    recalled = _fitted(recalled, room - promised)
    share_out(parts, room - size(recalled))
    closing = _BRIEF_CLOSING if brief else _closing(parts, reserve=False)
    return clip(opening + recalled + "".join(part.text for part in parts) + closing, budget)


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
        yield f"The store cannot be reached, so this is {local_copy(offline, undated=' of unknown age')}."
    yield from (f"Incomplete: {one_line(problem)}" for problem in core.problems)
    yield from (f"{copy.name} is a conflict copy, and is not included." for copy, _ in core.conflict_copies())
    if held:
        more = f" and {len(held) - 3} more" if len(held) > 3 else ""
        yield f"Held, and not included: {', '.join(notice.file for notice in held[:3])}{more}."


def _fitted(recalled: str, room: int) -> str:
    """Return the recalled lines that fit whole, or nothing if that is only their heading."""
    if size(recalled) <= room:
        return recalled
    lines = clip(recalled, max(room, 0)).rpartition("\n")[0]
    return f"{lines}\n" if "\n- " in lines else ""


def _left_out(parts: Sequence[Part], *, reserve: bool = False) -> Iterator[str]:
    """Yield a phrase for each kind of thing that did not fit. With `reserve`, as if nothing had."""
    for part in parts:
        if missing := len(part.candidates) + part.beyond - (0 if reserve else part.taken):
            yield f"{counted(missing, part.noun)} ({part.source})"
    if cut := sum(len(part.candidates) if reserve else part.cut for part in parts):
        yield f"the ends of {cut} marked […]"


def _closing(parts: Sequence[Part], *, reserve: bool) -> str:
    """Word what was left out. With `reserve`, return the longest that this can be."""
    left_out = "; ".join(_left_out(parts, reserve=reserve)) or f"the rest of {INDEX} and {LONG_TERM}"
    return f"\nLeft out: {left_out}. `memlib context --full` has the core files and the waiting addenda whole.\n"
