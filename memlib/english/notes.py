"""What the English headings and fields of other tools' notes say: whose a section is, and whether it still holds."""

import re

from memlib.english.names import DAY_WORDS, TITLE_WORDS
from memlib.format.markdown import plain
from memlib.format.patterns import pattern

ASSISTANT = "assistant"
"""The subject of an assistant's own profile."""
SELF = "the writer"
"""The owner of a section such as “About me”, who may be the user or an assistant."""

TIME_FIELDS = (
    *("modified", "datemodified", "modifiedat", "lastmodified", "lastmod", "updated", "updatedat", "lastupdated"),
    *("date", "created", "datecreated", "createdat", "creationdate"),
)
"""The fields that date a note, as `name_key` gives them. Of two, the earlier in this list counts."""
STANDING_FIELDS = ("status", "validuntil", "validto", "expires", "expiresat")
"""The fields that say how far or how long a note holds."""
ENDING_FIELDS = ("supersededby", "replacedby", "superseded", "deprecated", "withdrawn", "obsolete", "archived")
"""The fields that end a note by having any value but the `EMPTY_VALUES`."""
EMPTY_VALUES = ("", "null", "~", "[]", "{}", "none", "false", "no", "n/a", "-")
"""The ways of leaving a field blank."""

_WITHDRAWN = pattern(
    r"\W*(?:super[sc]eded|replaced|deprecated|obsolete|outdated|withdrawn|retracted|revoked|archived|invalidated)\b",
    re.IGNORECASE,
)
_PART = r"(?: (?:profile|identity|info|information|context|details))?"
_SECTIONS = {
    SELF: r"(?:about )?(?:me|myself)|who (?:i am|am i)|(?:my |core )?(?:identity|profile|bio|biography|background)",
    "Identity": rf"(?:about )?(?:the |my |your )?(?:user|human|owner){_PART}",
    ASSISTANT: rf"(?:about )?(?:the |my )?(?:assistant|agent|bot){_PART}|persona",
    "Operating Doctrine": r"(?:\w+ )?(?:doctrine|rules|instructions|guidelines)|working style|how (?:i|to) work",
    "Standing Positions": r"(?:\w+ )?(?:positions|preferences)|likes|dislikes|values|beliefs",
    "People": r"(?:\w+ )?(?:people|contacts)|family|friends|colleagues",
}
_ASIDE = pattern(r"(?<=\w) ?(?:[(:：—–]| - ).*")
_PERSON = pattern(r"(?:About|Who is) ([^\Wa-z\d]\w+(?: [^\Wa-z\d]\w+){0,2})")
_AN_ASSISTANT = pattern(
    r"(?:[:—–-]|\bI am|\bI['’]m)[\s*]*(?:an? |your |\w+['’]s )?(?:personal )?(?:AI|virtual|digital) (?:\w+ )?"
    r"(?:assistant|helper|agent|companion)\b|\bmy human\b|^\W*(?:creature|vibe)\W*:",
    re.IGNORECASE | re.MULTILINE,
)
_PASSING_SECTION = pattern(
    r"(?:right )?now|currently|current (?:state|status|focus|work|tasks)|today|this (?:week|month)|to ?dos?"
    r"|(?:open )?tasks|in progress|in flight|pending|waiting(?: for| on)?|short term|next steps"
)
_PASSING_ITEM = pattern(r"\W*(?:\[ \]|(?:open|to-? ?do|pending|in progress)\W*:|waiting (?:for|on)\b)", re.IGNORECASE)
_FORM_TEXT = pattern(
    r"- (?:[*_]Learn about the person you|The more you know, the better you can help|[*_]*Last [Uu]pdated\b.{0,40}$)"
)


def is_withdrawn(status: str) -> bool:
    """Whether a note's status says that it no longer holds. A note on a rejected claim or a done task is still true."""
    return bool(_WITHDRAWN.match(status))


def dates_the_last_change(field: str) -> bool:
    """Whether a field at a note's end is about the whole note, as `Last updated` is."""
    return field.startswith("last")


def _words(title: str) -> str:
    """Return a heading's words, without its number, its symbols and what follows in brackets or after a dash."""
    return " ".join(re.findall(r"[^\W\d_]+", _ASIDE.sub("", plain(title))))


def section_for(title: str) -> str | None:
    """Return the standing section that a heading of a profile means, or `ASSISTANT`, or `SELF`."""
    words = _words(title).casefold()
    return next((section for section, source in _SECTIONS.items() if re.fullmatch(source, words)), None)


def is_called_memory(name: str) -> bool:
    """Whether a file's name or title says no more than that it is a memory, as “Long-Term Memory” does."""
    return {"memory"} <= _word_set(name) <= TITLE_WORDS


def only_repeats(title: str, name: str) -> bool:
    """Whether a note's title has words of its name, and otherwise only such as any title may have."""
    words, own = _word_set(title), _word_set(name)
    return bool(words & own) and words <= own | TITLE_WORDS


def only_names_the_day(title: str, name: str) -> bool:
    """Whether the title of a day's note adds nothing to its name but a date, as “Daily log, Monday 3 March” does."""
    return {word for word in _word_set(title) if not word[0].isdigit()} <= _word_set(name) | DAY_WORDS | TITLE_WORDS


def _word_set(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.casefold()))


def person_in(title: str) -> str | None:
    """Return the name in a heading such as “About Odile”."""
    found = _PERSON.fullmatch(_words(title))
    return found[1] if found else None


def describes_an_assistant(text: str) -> bool:
    """Whether the writer of a profile calls itself an AI."""
    return bool(_AN_ASSISTANT.search(text))


def is_passing(item: str, headings: tuple[str, ...]) -> bool:
    """Whether an item of a seed is plainly about the present, as an open task is, and so belongs in state."""
    under = any(_PASSING_SECTION.fullmatch(_words(title).casefold()) for title in headings)
    return under or bool(_PASSING_ITEM.match(item))


def is_form_text(item: str) -> bool:
    """Whether an item only dates its file, or is a sentence that OpenClaw puts in every new `USER.md`."""
    return bool(_FORM_TEXT.match(item))
