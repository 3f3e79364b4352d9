"""Telling the items that only a note-taking program needs, and those that are struck out, from what a note says."""

import re

from memlib.english.notes import is_form_text
from memlib.format.import_mark import Role
from memlib.format.items import split_label, without_bullet

_MARKUP = re.compile(
    r"!\[\[[^\]]*\]\]|!\[[^\]]*\]\([^)]*\)|<!--.*?-->|%%.*?%%"  # Embeds and comments
    r"|(?<!`)(?:<%.*?%>|\{\{.*?\}\})|[*_]\([^\n]*?\)[*_]"  # Placeholders, and a form's hints
    r"|(?<!\S)\^[\w-]+$|\[ \]|</?(?:br|hr|div|details|p)\b[^>]*>",
    re.DOTALL,
)
_TAGS = re.compile(r"(?i:\W*tags\W*:\W*\s)?(?:#[^\W\d][\w/-]*[\s,]*)+")
_MOST_FIELD_WORDS = 4
_LONGEST = 2000
"""A longer item is not looked through for markup."""
_QUERY = re.compile(r"[\s>]*(?:```|~~~)\s*(?:dataview\w*|tasks|query|base|button|meta-bind[\w-]*|toc)\s*\n")
_NAVIGATION = re.compile(r"(?=.*(?:<<|>>|[←→⬅➡«»]|\]\] *\| *\[\[))[^\w\[]*(?:\[\[[^\]]*\]\][^\w\[]*)+")
_STRUCK = re.compile(r"[*_]*~~(?:(?!~~).)+~~[\W_]*|\[-\] .*", re.DOTALL)


def role_of(item: str, *, is_in_a_list: bool = False) -> Role | None:
    """Return `markup` or `withdrawn` for an item that is one of them. In a list, `#general` may be a name."""
    text = without_bullet(item)
    if is_struck(text):
        return "withdrawn"
    if len(text) > _LONGEST:
        return "markup" if _QUERY.match(text) else None
    words = _MARKUP.sub("", text).strip()
    is_tags = not is_in_a_list and _TAGS.fullmatch(words)
    if is_tags or _QUERY.match(text) or _NAVIGATION.fullmatch(text) or is_form_text(item):
        return "markup"
    label, value = field_in(words)
    said = value if label and len(label.split()) <= _MOST_FIELD_WORDS else words
    return None if said.strip(" \n*_\"'>|-") else "markup"


def field_in(text: str) -> tuple[str | None, str]:
    """Split a line into its label, if it has one, and its value. Dataview writes two colons."""
    return split_label(without_bullet(text).replace("::", ":", 1))


def is_struck(text: str) -> bool:
    """Whether all of a text is struck through, or it is a cancelled task."""
    return bool(_STRUCK.fullmatch(text))
