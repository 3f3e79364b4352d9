"""Words that leave nothing to remember: greetings, thanks, errands of the moment and questions about the memory."""

import re

from memlib.english.words import word_set
from memlib.format.patterns import pattern

_PLEASANTRIES = word_set(
    """a afternoon again all alright and awesome bye cheers continue cool day done evening fine for go good goodbye
    goodnight got great hello help hey hi hmm is it k later lot lovely many me morning much nice night no nope now oh ok
    okay on perfect please pls proceed right s see so sorry sounds sure ta thank thanks that the then there thx ty very
    wow yeah yep yes you your how are ahead will be"""
)
_ERRAND = pattern(
    r"(?i)\b(?:(?:set|start|stop|cancel|put|give me|make) (?:[\w-]+ ){0,4}(?:timer|alarm|reminder)|^timer"
    r"|remind me (?:in|at|to|tomorrow|tonight|later)|wake me"
    r"|what time is it|what(?:['’]s| is) the (?:time|date|weather)"
    r"|(?:turn|switch) (?:on |off )?the \w* ?lights?|what (?:do|can) you (?:know|remember|recall))\b"
)
_CLAUSES = pattern(r"[.!?;,\n]+| (?:and|but|because|since) (?=(?:[Ii]|my|we|our)\b)")


def is_errand(sentence: str) -> bool:
    return bool(_ERRAND.search(sentence))


def is_small_talk(words: str) -> bool:
    return all(
        is_errand(clause.strip()) or _PLEASANTRIES.issuperset(re.findall(r"\w+", clause.casefold()))
        for clause in _CLAUSES.split(words)
    )
