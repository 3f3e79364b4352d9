"""Lines as models give them, and receipts as models should read them."""

import json
import re
from contextlib import suppress
from textwrap import dedent
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from memlib.commands.file import Receipt

_BULLET = re.compile(r"^[-*•][ \t]+", re.MULTILINE)


def as_items(given: object) -> object:
    """A list of lines, from that, one line, or a list in JSON or Markdown. Anything else is left for the caller."""
    if isinstance(given, str):
        with suppress(ValueError, RecursionError):
            parsed = json.loads(given)
            if isinstance(parsed, list) and all(isinstance(each, str) for each in parsed):
                return as_items(parsed)
        return items_in(given)
    if isinstance(given, list):
        return [item for each in given for item in (items_in(each) if isinstance(each, str) else [each])]
    return given


def items_in(text: str) -> list[str]:
    """The items of a bulleted list, without their bullets. Any other text is one item, or if it is blank, none."""
    text = dedent(text).strip()
    if not _BULLET.match(text):
        return [text] if text else []
    # A bullet inside a fence is code.
    items = _BULLET.split(text, maxsplit=1 if "```" in text or "~~~" in text else 0)
    return [item.strip().replace("\n  ", "\n") for item in items if item.strip()]


def receipt_text(receipt: "Receipt") -> str:
    """Starts with "Saved" only if the store has the note."""
    if receipt.queued:
        outcome = (
            f"Queued only: the library {receipt.library} does not have this note yet. It is kept on this machine as "
            f"{receipt.file}, and is delivered at the library's next use. Tell the user so, and do not file it again."
        )
    else:
        outcome = f"Saved {receipt.file} in the library {receipt.library}."
    return "\n".join([outcome, *receipt.notices])
