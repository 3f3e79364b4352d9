"""`reword`: the user's correction of any one line, keyed or not. The other values of its key stay as they are."""

from collections.abc import Callable

from memlib.commands.file import Receipt
from memlib.commands.review import current_line
from memlib.errors import BadInput
from memlib.format.addendum import GENERAL
from memlib.format.compose import compose_body
from memlib.format.items import marker_of, says_always, split_label, split_tag, without_always, without_claim
from memlib.format.markdown import one_line, unescape
from memlib.format.said import without_said
from memlib.format.state import split_time
from memlib.view.statements import Statement
from memlib.view.view import View


def as_written(item: str) -> str:
    """Return an item's words without what is there for memlib: its bullet, tag, pin, claim and `said:` line."""
    first, *rest = without_said(split_time(item)[0]).split("\n")
    first = without_always(without_claim(split_tag(first)[1]))
    below = (line.removeprefix("  ") for line in rest if not line.lstrip(" -").startswith("supersedes:"))
    return unescape("\n".join([first, *below])).strip()


def bare_words(item: str) -> str:
    """Return what an item says: its words as written, but for an `(also)` or `(now)` after its key."""
    words = as_written(item)
    return "{}: {}".format(*split_label(words)) if marker_of(item) in ("also", "now") else words


def reword(view: View, ref: str, words: str, file: Callable[..., Receipt], writer: str) -> Receipt:
    """File these words in place of the line that has this reference. Raises `BadInput` if they are empty or its own."""
    old, words = current_line(view, ref), "\n".join(words.strip().splitlines())
    if not words:
        raise BadInput("The new wording is empty, so nothing was filed. Give the words that are right.")
    if one_line(words) == one_line(bare_words(old.text)):
        raise BadInput(
            "The wording is the same as before, so nothing was filed. Change it, or leave the line as it is."
        )
    first, *rest = words.split("\n")
    if not old.is_in_state:
        first = f"[corrected] {_beside_other_values(view, old, first)}"
    elif old.is_stated:
        first = f"[stated] {first}"
    if old.pinned and not says_always(first):
        first += " (always)"
    lines = [f"{old.heading}:"] * bool(old.heading) + ["\n".join([first, *rest, f"supersedes: {old.ref}"])]
    block = {"short" if old.is_in_state else "long": lines}
    return file(compose_body(old.subject or GENERAL, "Corrected", writer, **block), (), writer=writer)


def _beside_other_values(view: View, old: Statement, words: str) -> str:
    """Mark the words as one more value if their key has others, all of which a correction would otherwise end."""
    key, value = split_label(words)
    if not key or marker_of(words):
        return words
    values = view.facts.values_of(key, old.subject)
    has_others = any(view.facts.holds(each.line) and each.line.ref != old.ref for each in values)
    return f"{key} (also): {value}" if has_others else words
