"""Telling the items that only a note-taking program needs, and those that are struck out, from what a note says."""

import re

from memlib.english.notes import is_form_text
from memlib.format.import_mark import Role
from memlib.format.items import split_label, without_bullet

_MARKUP = re.compile(
    r"!\[\[[^\]]*\]\]|!\[[^\]]*\]\([^)]*\)|<!--.*?-->|%%.*?%%|<%.*?%>|\{\{.*?\}\}"  # Embeds, comments and placeholders
    r"|(?<!\S)#[^\W\d][\w/-]*|(?<!\S)\^[\w-]+$|\[ \]|</?(?:br|hr|div|details|p)\b[^>]*>"  # Tags, anchors, bare boxes
    r"|[*_]\([^\n]*\)[*_]",  # A form's hints
    re.DOTALL,
)
_QUERY = re.compile(r"[\s>]*(?:```|~~~)\s*(?:dataview\w*|tasks|query|base|button|meta-bind[\w-]*|toc)\s*\n")
_NAVIGATION = re.compile(r"(?=.*(?:<<|>>|[←→⬅➡«»]|\]\] *\| *\[\[))\W*(?:\[\[[^\]]*\]\]\W*)+")
_STRUCK = re.compile(r"[*_]*~~(?:(?!~~).)+~~[\W_]*|\[-\] .*", re.DOTALL)


def role_of(item: str) -> Role | None:
    """Return `markup` or `withdrawn` for an item that is one of them."""
    text = without_bullet(item)
    if is_struck(text):
        return "withdrawn"
    if _QUERY.match(text) or _NAVIGATION.fullmatch(text) or is_form_text(item):
        return "markup"
    words = _MARKUP.sub("", text).strip()
    # A blank field has a label and no more. Dataview writes its own with two colons.
    label, value = split_label(words.replace("::", ":", 1))
    said = value if label else words
    return None if any(map(str.isalnum, said)) or (said and words == text and not said.isascii()) else "markup"


def is_struck(text: str) -> bool:
    """Whether all of a text is struck through, or it is a cancelled task."""
    return bool(_STRUCK.fullmatch(text))
