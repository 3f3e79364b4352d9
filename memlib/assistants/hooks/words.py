"""The words that come before filing (§5), and what the hooks say in return."""

import re

from memlib.commands.distill.own_words import MARK

_FILING = re.compile(
    r"\b(?:remember|memori[sz]e|consolidate|absorb|don['’]?t forget|do not forget|from now on|keep in mind"
    r"|(?:make|take|add|leave) (?:a )?notes?|for the record|(?:write|jot) (?:\w+ ){0,3}down"
    r"|(?:update|to|in|into) (?:the |my |your |our )?memory)\b"
    # These four are as often nouns, or parts of a path.
    r"|(?:\b(?P<noun>the|an?|this|that|each|every|which|my|your|our|new|last|same) +)?"
    r"(?<![\w/.-])(?:file|document|note|record|commit)(?![\w/-]|\.\w)",
    re.IGNORECASE,
)
_HOW = "with the memory_file tool or `memlib file`"


def has_filing_words(prompt: str) -> bool:
    return MARK not in prompt and any(not found["noun"] for found in _FILING.finditer(prompt))


# Clients distrust injected commands, so what is injected is worded as fact.
PREFACE = f"{MARK} This is the user's memory library. What should outlast the conversation is filed in it {_HOW}."


def reminder(library: str) -> str:
    return (
        f"{MARK} Library first? What is to be remembered belongs in the library “{library}”, filed {_HOW}; "
        "built-in memory and project documents are only copies."
    )


def request(library: str, responses: int) -> str:
    return (
        f"{MARK} Responses since anything was filed in the library “{library}”: {responses}. If this conversation "
        f"holds decisions, facts or changes of state that a later one needs, file them now {_HOW}. Tag as [stated] "
        "only what the user said, which this message is not. If there is nothing to file, say so in a few words."
    )
