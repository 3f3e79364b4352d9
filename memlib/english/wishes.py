"""Lines that say how things are to be: rules, and what somebody prefers. This only ranks them higher."""

from memlib.format.patterns import pattern

_RULE = pattern(
    r"^(?:[^.!?:]{1,30}: )?(?:please |we )?(?:always|never|only|don['’]t|do not)\b"
    r"|\b(?:must|should) (?:always|never|not)\b|\(always\)"
)
_PREFERENCE = pattern(r"\b(?:prefer|dislike|avoid)s?\b")
_SIGNS = ("always", "never", "only", "don", "not", "prefer", "dislike", "avoid")
_SUBJECT_OF_RULES = pattern(r"(?<![^\W_])(?:preferences?|rules|instructions|doctrine|positions)\Z")
OPENING = 200
"""A wish is looked for this far into a line."""


def is_wish(words: str) -> bool:
    """Whether a line's words, without bullet and tag, give a rule or a preference."""
    opening = words[:OPENING].lower()
    # Looking for the signs spares most lines the patterns, which are far slower.
    return any(map(opening.__contains__, _SIGNS)) and bool(_RULE.search(opening) or _PREFERENCE.search(opening))


def names_rules(subject: str) -> bool:
    """Whether a subject's name ends in a word for rules or preferences, as `Coding rules` does."""
    return bool(_SUBJECT_OF_RULES.search(subject.casefold()))
