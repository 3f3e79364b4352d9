"""What becomes of each candidate, by the window that it came from and then by what the library believes."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from memlib.commands.distill.own_words import own_words, quotable
from memlib.commands.distill.proposal import Proposal, ProposedFact
from memlib.commands.distill.windows import Window
from memlib.english.evidence import MOMENTS, doubt, evidence, is_errand, is_momentary, is_small_talk, passage
from memlib.english.secrets import HIDDEN, secret_in, without_secrets
from memlib.format.items import claims_in
from memlib.format.keys import name_key
from memlib.format.markdown import one_line
from memlib.format.patterns import pattern
from memlib.view.facts import Fact, Facts, agree, fact_in
from memlib.view.lines import Line

USER = "user"
"""The subject of facts about the person."""
MAX_KEY = 60
MAX_VALUE = 120
MAX_SUMMARY = 800

_SECRET_KEY = pattern(
    r"(?:^|_)(?:pass(?:word|wd|phrase|code)s?|pwd|pin_(?:code|number)|secret|credentials?"
    r"|(?:api|access|secret|private|ssh)_?key|(?:seed|recovery)_phrase)$"
)
# These have everyday meanings too, as in `auth_token: JWT`.
_PERHAPS_SECRET_KEY = pattern(r"(?:^|_)(?:pin|token)$")
_CODE = pattern(r"\d{4}|\S{16}|(?=\S*\d)\S{6}")
_EVENT_KEY = pattern(
    r"(?:^|_)(?:timers?|reminders?|weather|asked|mood|todays?|tonight|tomorrow|now|thanks|greeting)(?:_|$)"
    r"|(?:^|_)(?:last|current|latest)_(?!name$)"
)
_MOMENTARY_VALUE = pattern(rf"(?i)\b(?:{MOMENTS}|currently|minutes|o['’]clock)\b")


@dataclass(frozen=True)
class Verdict:
    """A candidate and what became of it. It holds no password or key."""

    key: str
    value: str
    quote: str
    source: str
    turn: int
    said: datetime
    subject: str
    reason: str | None = None
    """Why it was refused."""

    @property
    def item(self) -> str:
        return f"[stated] {self.key}: {self.value}\nsaid: “{self.quote}” (turn {self.turn})"

    def fact(self, standing: str | None = None) -> Fact | None:
        return fact_in(Line(f"- {self.item}", 1, self.said, standing or self.subject, standing, waiting=True))


def judge(proposal: Proposal, window: Window, source: str, project: str | None) -> tuple[list[Verdict], str]:
    """A verdict on each candidate by the window alone, and the summary as it may be stored."""
    secrets = window.secrets | {_clean(each.value) for each in proposal.facts if _is_secret(each, window)}
    verdicts = [_verdict(candidate, window, source, project, secrets) for candidate in proposal.facts]
    summary = without_secrets(_clean(proposal.summary), secrets)
    if len(summary) > MAX_SUMMARY:
        summary = f"{summary[:MAX_SUMMARY].rsplit(' ', 1)[0]}…"
    return _one_to_a_key(verdicts), summary


def against(facts: Facts, verdict: Verdict) -> Verdict:
    """The verdict once what the library believes is counted."""
    new, anywhere = verdict.fact(), verdict.fact("Identity")
    assert new and anywhere
    met, everywhere = facts.rivals(new), facts.rivals(anywhere)
    if verdict.subject == USER and any(rival not in met for rival in everywhere):
        # The key was filed under another subject, which only a standing line can overrule.
        met, verdict = everywhere, replace(verdict, subject="Identity")
    if any(agree(rival, new) and rival.origin != "inferred" for rival in met + everywhere):
        return replace(verdict, reason="it is already believed")
    if any(rival.origin == "corrected" for rival in met + everywhere):
        return replace(verdict, reason="the user has corrected this key, and only `memlib correct` changes it")
    if any(rival.origin == "stated" and rival.line.time > verdict.said for rival in met):
        return replace(verdict, reason="a value that was said later stands")
    return verdict


def is_asserted(key: str, value: str, turn: str) -> bool:
    """Whether the user says so anywhere in a turn. For a fact that another tool has kept, and that has no quote."""
    words = quotable(own_words(turn))
    found = evidence(key, value, words, (0, len(words)))
    return found is not None and not doubt(key, value, found, words)


def _verdict(
    candidate: ProposedFact, window: Window, source: str, project: str | None, secrets: frozenset[str]
) -> Verdict:
    key, value = _key(without_secrets(candidate.key, secrets)), _clean(candidate.value)
    quote, reason = _examine(candidate, key, value, window)
    value = HIDDEN if _is_secret(candidate, window) else without_secrets(value, secrets)
    if not reason and HIDDEN in value:
        reason = "it holds a password or key"
    return Verdict(
        key=key[:MAX_KEY],
        value=value[: 2 * MAX_VALUE],
        quote=without_secrets(quote, secrets),
        source=source,
        turn=candidate.turn,
        said=(window.part(candidate.turn) or window.parts[-1]).time,
        subject=project if candidate.about == "project" and project else USER,
        reason=reason,
    )


def _examine(candidate: ProposedFact, key: str, value: str, window: Window) -> tuple[str, str | None]:
    """The quote as the user wrote it, or else the reason for refusing."""
    if reason := _fault_of(candidate, key, value, window):
        return "", reason
    part = window.part(candidate.turn)
    if part is None:
        return "", "it cites no turn of the window that was read"
    if part.speaker != "user":
        return "", "it cites the assistant, not the user"
    words = quotable(part.words)
    if (span := passage(candidate.quote, words)) is None:
        return "", "the quote is not among the user's own words in that turn"
    if (found := evidence(key, value, words, span)) is None:
        return "", "the quote does not bear the value out"
    if is_small_talk(found.sentence) or (is_errand(found.quote) and "," not in found.quote):
        return "", "it was small talk or an errand"
    if is_momentary(found):
        return "", "it was said of one moment"
    if reason := doubt(key, value, found, words):
        return "", reason
    return _clean(found.quote), None


def _fault_of(candidate: ProposedFact, key: str, value: str, window: Window) -> str | None:
    """What is wrong with a candidate whatever was said."""
    if not key or not value:
        return "its key or value is empty"
    if _is_secret(candidate, window):
        return "it holds a password or key"
    if candidate.origin != "stated":
        return "the model worked it out; the user did not say it"
    if _EVENT_KEY.search(key):
        return "the key names an event, not a property"
    if _MOMENTARY_VALUE.search(value):
        return "the value is pinned to a moment"
    if len(value) > MAX_VALUE:
        return "it is too long to be one fact"
    line = f"- [stated] {key}: {value}"
    if claims_in(line):
        return "it would supersede a line of the record"
    fact = fact_in(Line(line, 1, window.parts[0].time, USER, None))
    if not fact or fact.key != key:
        return "the key is not a short name for one thing"
    return None


def _is_secret(candidate: ProposedFact, window: Window) -> bool:
    key, value = _key(candidate.key), _clean(candidate.value)
    if _SECRET_KEY.search(key) or (_PERHAPS_SECRET_KEY.search(key) and _CODE.search(value)):
        return True
    return bool(secret_in(f"{candidate.key}: {value}")) or HIDDEN in without_secrets(value, window.secrets)


def _one_to_a_key(verdicts: Sequence[Verdict]) -> list[Verdict]:
    """A key that one addendum uses twice heads a list, and is no fact. The value that was said last stays."""
    result = list(verdicts)
    places: dict[str, int] = {}
    for at, new in sorted(enumerate(verdicts), key=lambda pair: pair[1].turn):
        if new.reason:
            continue
        key = name_key(new.key)
        if key in places:
            old = result[places[key]]
            if both := _listed_together(old, new):
                result[at] = both
            reason = "it is kept with the rest of its list" if both else "the window gives this key again after it"
            result[places[key]] = replace(old, reason=reason)
        places[key] = at
    return result


def _listed_together(first: Verdict, second: Verdict) -> Verdict | None:
    """One fact for two values that were said as a list, as in "I am allergic to sesame and walnuts"."""
    listed = re.search(rf"(?i){re.escape(first.value)}(?:,? and|,) {re.escape(second.value)}", second.quote)
    return replace(second, value=listed[0]) if listed and len(listed[0]) <= MAX_VALUE else None


def _key(written: str) -> str:
    """In snake_case."""
    key = "_".join(re.findall(r"[^\s!-/:-@\[-`{-~]+", _clean(written).lower()))
    # In a library `Job:` and `Work:` head tasks, so they cannot be keys.
    return "occupation" if key.removeprefix("user_") in ("job", "work") else key


def _clean(text: str) -> str:
    """One line, without the characters that a file or a terminal would take badly."""
    return one_line("".join(" " if unicodedata.category(each) in ("Cc", "Cs") else each for each in text))
