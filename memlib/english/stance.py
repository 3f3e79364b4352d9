"""Whether the user asserted a value whose words are all there: "I don't live in Leeds" has every word of `Leeds`."""

from memlib.english.evidence import YES_OR_NO, Evidence, is_negative, stems
from memlib.format.keys import stem
from memlib.format.markdown import one_line
from memlib.format.patterns import pattern

MOMENTS = (
    r"today|tonight|tomorrow|yesterday|right now|just now|for now|at the moment"
    r"|this (?:morning|afternoon|evening|week(?:end)?)|next week(?:end)?|last night"
    r"|heute|aujourd['’]hui|vandaag|hoy|hoje|oggi|сегодня"
)
_MOMENT = pattern(rf"(?i)\b(?:{MOMENTS})\b")
_LASTS = pattern(
    rf"(?i)\b(?:(?:from|starting|as of) (?:{MOMENTS})|(?:i|we)(?:['’]ve| have| just)* "
    r"(?:decided|moved to|switched to|joined|adopted|got married))\b"
)

_YES_NO_QUESTION = pattern(r"(?i)(?:am|is|are|was|do|does|did|should|(?:can|could|would|will) (?:i|we))\b")
_OPEN_QUESTION = pattern(r"(?i)(?:what|which|who|how|where|when|why)\b")
_TAKEN_AS_GIVEN = pattern(r"(?i)\b(?:my|our) (?:\S+ ){0,2}$")
_MAKE_BELIEVE = pattern(
    r"(?i)\b(?:if i (?:were|had)|what if|(?<!\bi )suppos(?:e|ing)|imagine|pretend|let['’]s say|hypothetically)\b"
)
_UNSURE = pattern(
    r"(?i)\b(?:might|maybe|perhaps|wish(?! to)|thinking (?:about|of)|considering|you (?:said|think|claim))\b"
    r"|\bif (?:i|we)\b\S* (?:\S+ ){0,3}$"
)

# A negation reaches a few words on, and not past a new subject or into a limit such as "before ten".
_REACH = 7
_END_OF_REACH = pattern(r"(?i)\b(?:i|we|my|our|and|before|after|until|every)\b")
_NOT = pattern(
    r"(?i)(?:n['’]t|(?<!why )\bnot)\b(?! only| just)|\b(?:never|cannot|dont|no longer|(?:have|has) no|hates?|dislikes?"
    r"|(?<!['’]m )(?<!am )(?<!got )(?<!is )used to|nicht|kein\w*|niet|geen|(?-i:pas)|não|no (?:soy|vivo|tengo)|не)\b"
    r"|\b(?:instead of|rather than|without|quit) (?:an? |the )?$"
)
_AVERSION = pattern(
    r"(?i)(?<![a-z])(?:allerg|intoleran|avoid|avers|dislike|hate|restrict|forbid|banned|exclu|unwanted|unavailable"
    r"|peeve|least|former|previous|quit|(?:no|not|non|never|dont|cannot|off|past|old|ex)(?![a-z]))"
)

_PEOPLE = (
    "wife|husband|spouse|partner|girlfriend|boyfriend|mother|mum|mom|father|dad|parent|sister|brother|sibling|son"
    "|daughter|child|children|kid|baby|aunt|uncle|cousin|niece|nephew|grandma|grandmother|grandpa|grandfather|family"
    "|friend|neighbour|neighbor|colleague|coworker|boss|manager|flatmate|roommate"
)
_OF_ANOTHER = pattern(
    rf"(?i)(?:she|he|(?:my|our) (?:(?:best|big|little|old|young|eld)(?:er|est)? )?(?:{_PEOPLE})s?)\b"
    r"(?!.*\b(?:i|me|my|we|us|our)\b)"
)
_OTHERS = frozenset(map(stem, f"{_PEOPLE}|pet|dog|cat|contact|kin".split("|")))


def is_momentary(found: Evidence) -> bool:
    """As in "I am sleepy today", and not in "I am a nurse, so I sleep late tomorrow"."""
    has_moment = _MOMENT.search(found.clause) or _MOMENT.match(found.sentence)
    return bool(has_moment) and not _LASTS.search(found.sentence)


def doubt(key: str, value: str, found: Evidence, words: str) -> str | None:
    """Why the value is not something that the user asserted. `words` is the whole turn."""
    if _is_asked(found):
        return "the user asked it, and did not say it"
    if _MAKE_BELIEVE.search(found.sentence) or _UNSURE.search(found.lead):
        return "the user only supposed it"
    if _is_denied(key, value, found.lead):
        return "the user denied it"
    if _OF_ANOTHER.match(found.lead) and not _names_another(key, value, found.clause, words):
        return "it was said of somebody else, and the key does not say of whom"
    return None


def _is_asked(found: Evidence) -> bool:
    if not found.clause.endswith("?"):
        return False
    if _OPEN_QUESTION.match(found.clause):
        return not _TAKEN_AS_GIVEN.search(found.lead)
    return bool(_YES_NO_QUESTION.match(found.clause))


def _is_denied(key: str, value: str, lead: str) -> bool:
    """An allergy is borne out by "I can't eat walnuts" and denied by "I'm not allergic to walnuts"."""
    if value.casefold() in YES_OR_NO:
        return False
    reach = " ".join(_END_OF_REACH.split(lead)[-1].split(" ")[-_REACH:])
    if len(_NOT.findall(reach)) % 2 == 0:
        return False
    if _AVERSION.search(_NOT.sub("", reach)):
        return True
    return not (is_negative(value) or _AVERSION.search(f"{key} {value}"))


def _names_another(key: str, value: str, clause: str, words: str) -> bool:
    """Whether the fact has a word such as `sister`, or its key a name or something that the turn brought up before."""
    names = " ".join(word for word in clause.split()[1:] if word.istitle())
    earlier = one_line(words).partition(clause)[0]
    return bool(stems(f"{key} {value}") & _OTHERS or stems(key) & stems(f"{names} {earlier}"))
