"""The small words and marks that turn an item's sense round: a denial, a hedge, an opposite, a tick."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from memlib.english.particulars import TAG, clauses, meaning, meaning_of, spelt, tags, tokens
from memlib.format.keys import stem
from memlib.format.markdown import unescape

_DENIAL = re.compile(
    r"\b(?:no|not|never|none|nothing|nobody|without|cannot|nicht|kein\w*|pas|jamais|nunca|non|não|niet|geen|inte|nie|не"
    r"|нет)\b|n['’]t\b|[不没未]|ない|ません",
    re.IGNORECASE,
)
_NOT_YET = re.compile(
    r"\b(?:a?wait\w*|pending|still|outstanding|to ?do|to be|un\w+ed|un(?:paid|sent|read|known|done)|need\w*)\b",
    re.IGNORECASE,
)
_HEDGE = re.compile(
    r"\b(?:maybe|might|(?-i:may)|perhaps|probably|possibly|likely|apparently|seem\w*|suspect\w*)\b", re.IGNORECASE
)
_OPPOSITE_WORDS = """before/after earlier/later early/late above/below over/under more/less more/fewer most/least
    min/max minimum/maximum first/second first/last increase/decrease higher/lower left/right north/south east/west
    approved/rejected approved/denied approved/refused accepted/rejected accepted/declined confirmed/cancelled
    booked/cancelled pass/fail succeed/fail works/broken fixed/broken open/closed enabled/disabled include/exclude
    add/remove allowed/forbidden buy/sell won/lost true/false"""
_OPPOSITES = [("<", ">"), *((stem(one), stem(other)) for one, other in re.findall(r"(\w+)/(\w+)", _OPPOSITE_WORDS))]
_COMPARISON = re.compile(r"(?<![-=])[<>](?==? ?\W?\d)")
_MARK = re.compile(r"\[(?! \])[^\[\]\n]{1,30}\](?![(\[])|~~|[✓✔✅☑]")
_CLAIM = re.compile(r"\b(?:user|owner) (?:said|says|confirmed|decided|told)\b", re.IGNORECASE)


def added_sense(text: str, sources: Sequence[str]) -> Iterator[str]:
    """What a new text says by such means, and none of its sources does."""
    if loses_denial(text, sources):
        yield "denies something that none of them denies"
    for new, old in _opposites(text, sources):
        yield f"says “{new}” where they say “{old}”"
    for mark in sorted(_marks([text]) - _marks(sources)):
        yield f"has “{mark}”, which none of them has"
    if hidden := sorted(_hidden([text]) - _hidden(sources)):
        yield f"has the invisible character U+{ord(hidden[0]):04X}, which none of them has"


def lost_hedge(source: str, texts: Sequence[str]) -> str:
    """The word that made the source a guess, if none of the texts reads as one."""
    hedge = _HEDGE.search(source)
    is_doubtful = any(_HEDGE.search(text) or "?" in text or "inferred" in tags(text) for text in texts)
    return hedge[0] if hedge and not is_doubtful else ""


def loses_denial(text: str, others: Sequence[str]) -> bool:
    """Whether the others deny nothing, or say outright what one of this text's clauses denies."""
    if not _DENIAL.search(text):
        return False
    denying, asserting = list[set[str]](), list[set[str]]()
    for clause in (clause for other in others for clause in clauses(other)):
        is_negative = _DENIAL.search(spelt(clause)) or _NOT_YET.search(spelt(clause))
        (denying if is_negative else asserting).append(set(meaning_of(clause)))
    asserted = frozenset().union(*map(meaning, others)).difference(*denying)

    def is_said_outright(words: set[str]) -> bool:
        if any(words <= each for each in denying):
            return False
        return words <= asserted or any(words <= each for each in asserting)

    own = (set(meaning_of(clause)) for clause in clauses(text) if _DENIAL.search(spelt(clause)))
    return not denying or any(map(is_said_outright, own))


def _opposites(text: str, sources: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each new word with the one that has gone, of which it is the opposite."""
    new, old = _spellings([text]), _spellings(sources)
    changed = new.keys() ^ old.keys()
    pairs = list(_OPPOSITES)
    # "Not paid" and "unpaid" are one thing.
    if bool(_DENIAL.search(text)) == any(map(_DENIAL.search, sources)):
        pairs += ((key, stem(word[2:])) for key, word in (new | old).items() if re.match(r"(?i)un....", word))
    for one, other in pairs:
        if {one, other} <= changed and (one in new) != (other in new):
            yield (new[one], old[other]) if one in new else (new[other], old[one])


def _spellings(texts: Sequence[str]) -> dict[str, str]:
    """How each word is written, by its stem."""
    signs = {sign: sign for text in texts for sign in _COMPARISON.findall(text)}
    return signs | {token.key: token.written for text in texts for token in tokens(text)}


def _marks(texts: Iterable[str]) -> set[str]:
    """Whatever reads as a tag, a tick or the user's word, apart from memlib's own tags, which have their own rules."""
    untagged = [unescape(TAG.sub("", text)).casefold() for text in texts]
    return {mark for text in untagged for mark in (*_MARK.findall(text), *_CLAIM.findall(text))}


def _hidden(texts: Iterable[str]) -> set[str]:
    return {c for text in texts for c in text if c not in "\n\t" and unicodedata.category(c) in ("Cc", "Cf", "Cs")}
