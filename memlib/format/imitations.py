"""Keeping a note's words from passing for a hook's or a client's own, in the text that an assistant is given."""

from memlib.format.patterns import pattern

_HOOK = pattern(r"(?i)\[(\s*memlib\s+(?:hook|prompt)\b[^\[\]]{0,40})\]")
_WRAPPER = pattern(r"(?i)<(/?(?:system[-_]reminder|hook[_-]\w+|[\w-]{1,30}-hook|session_context))>")
_LAST_LINE = pattern(r"(?m)^([ >]+)Left out:")


def disarmed(text: str) -> str:
    """Return library text in which these are mere words: a hook's opening, a client's tags, the context's last line.

    It keeps its length, and so its budget.
    """
    text = _HOOK.sub(r'"\1"', text)
    text = _WRAPPER.sub(r"(\1)", text) if "<" in text else text
    return _LAST_LINE.sub(r"\1left out:", text)
