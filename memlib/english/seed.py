"""The sorting of a document that seeds a new library into lasting and passing items.

An item in doubt is short-term: it can be promoted later, but is hard to take out of the record again.
"""

import re
from collections import defaultdict
from typing import NamedTuple

from memlib.format.addendum import GENERAL
from memlib.format.markdown import pieces, plain
from memlib.format.record import section_name
from memlib.format.state import as_item


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w)(?:{words})(?!\w)", re.IGNORECASE)


_HEADINGS = {
    "Identity": _any_of("identity|about|bio|biography|profile|background|who i am|personal|me"),
    "Operating Doctrine": _any_of("doctrine|rules?|instructions?|how (i|to) work|working style|guidelines|principles"),
    "People": _any_of("people|family|contacts|friends|colleagues|team|relationships"),
    "Tooling": _any_of("tooling|tools|stack|set-?up|hardware|software|equipment"),
    "Standing Positions": _any_of("positions|preferences|likes|dislikes|values|beliefs|long[- ]term|durable|facts"),
}
_PASSING = _any_of(
    r"current(ly)?|now|at the moment|today|tonight|tomorrow|yesterday|(this|next|last) (week|month|year|\w+day)|"
    r"to-? ?do|in progress|in flight|waiting|pending|deadline|due|until|short[- ]term|working on|need to|^\W*open|\[ \]"
)
_LASTING = {
    "Identity": _any_of(r"my name is|^\W*name:|born|i (live in|work as|am an?)|i['’]m an?|lives in|works as|allergic"),
    "People": _any_of(r"(my|her|his|their) (wife|husband|partner|son|daughter|mother|father|sister|brother)( is|,|:)"),
    "Standing Positions": _any_of(r"always|never|prefers?|favou?rite|dislikes?|\[stated\]"),
}


class Seed(NamedTuple):
    """A seed document's items, sorted."""

    lasting: dict[str, list[str]]
    """The items for the long-term file, by section."""
    passing: dict[str, list[str]]
    """The items for state, by subject."""


def sort_seed(text: str) -> Seed:
    """Sort a document's items by how long they will hold.

    Every line is kept in its own words, and none gains a tag. A heading lives on as a subject or a subheading.
    """
    seed = Seed(defaultdict(list), defaultdict(list))
    lines = text.split("\n")
    above: list[tuple[int, str]] = []
    shown: set[str] = set()
    headed: set[tuple[str, str]] = set()
    titles = []
    for piece in pieces(lines):
        if piece.kind == "heading":
            titles.append(plain(piece.title))
            above = [*(heading for heading in above if heading[0] < piece.level), (piece.level, titles[-1])]
        elif piece.kind != "rule":
            item, title = as_item(lines[piece.start : piece.end]), above[-1][1] if above else ""
            section = _section(item, [heading for _, heading in above])
            shown.add(title)
            if section is None:
                seed.passing[title or GENERAL].append(item)
                continue
            if title and section_name(title) != section and (section, title) not in headed:
                headed.add((section, title))
                seed.lasting[section].append(f"### From “{title}”")
            seed.lasting[section].append(item)
    for title in dict.fromkeys(title for title in titles if title and title not in shown):
        seed.passing[GENERAL].append(f"- The seed had a heading: {title}")
    return seed


def _section(item: str, headings: list[str]) -> str | None:
    """Return the long-term section that an item belongs in, or None if it is state.

    What the item says about time counts first, then the nearest heading that tells, then the item's wording.
    """
    if _PASSING.search(item) and not _any_of("always|never").search(item):
        return None
    for heading in reversed(headings):
        if _PASSING.search(heading) or _any_of("projects?|tasks|status|plans").search(heading):
            return None
        if section := next((name for name, words in _HEADINGS.items() if words.search(heading)), None):
            return section
    return next((name for name, words in _LASTING.items() if words.search(item)), None)
