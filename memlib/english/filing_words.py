"""The English phrases with which a user asks for something to be remembered."""

import re

_FILING = re.compile(
    r"\b(?:remember|memori[sz]e|consolidate|absorb|don['’]?t forget|do not forget|from now on|keep in mind"
    r"|(?:make|take|add|leave) (?:a )?notes?|for the record|(?:write|jot) (?:\w+ ){0,3}down"
    r"|(?:update|to|in|into) (?:the |my |your |our )?memory)\b"
    # These four are as often nouns, or parts of a path.
    r"|(?:\b(?P<noun>the|an?|this|that|each|every|which|my|your|our|new|last|same) +)?"
    r"(?<![\w/.-])(?:file|document|note|record|commit)(?![\w/-]|\.\w)",
    re.IGNORECASE,
)


def has_filing_words(prompt: str) -> bool:
    """Tell whether a prompt may ask for something to be filed. "Note that" does, and "the note" does not."""
    return any(not found["noun"] for found in _FILING.finditer(prompt))
