"""The reading of an item's own `until <date>`, after which it is spent. In doubt there is no date, and it stays."""

import re
from datetime import date, timedelta

from memlib.english.phrases import is_task
from memlib.english.words import MONTHS, WEEKDAYS, own_text, read, split, word_set

# A date without a year that lies this little before the item's time is taken as past, not as nearly a year ahead.
JUST_PAST = timedelta(days=14)
# An item of more characters than this says more than one thing.
MAX_STATEMENT = 500

# Patterns are compiled on first use, since most libraries never get that far.
_QUOTED = r"""`+[^`]*`+|["“„][^"“”]*(?:["“”]|$)|«[^»]*»|「[^」]*」|(?<!\w)['‘].*?['’](?!\w)|\]\([^()]*\)|\w+://\S+"""
_MONTH = rf"(?P<month>{'|'.join(MONTHS)}|(?:sept|{'|'.join(month[:3] for month in MONTHS)})\b(?:\.(?= \d))?)"
_WEEKDAY = rf"(?P<weekday>{'|'.join(WEEKDAYS)}|tues|weds|thurs?|{'|'.join(day[:3] for day in WEEKDAYS)})"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?:,?[ -](?P<year>\d{4}))?"
_TIME = r"(?:\d\d?(?:[:.]\d\d){0,2} ?[ap]m|\d\d?(?::\d\d){1,2}|noon|midnight)(?:z| utc| gmt)?"
_OPENING = rf":? (?:and including )?(?:{_TIME},? (?:on )?)?(?:the )?(?:end of )?(?:{_WEEKDAY}\.?,? (?:the )?)?"
_CLOSING = rf"(?:(?:t|,? (?:at )?){_TIME})?(?: inclusive| only)?(?![\w/]|[-–.:]\d)"
_DATES = (
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
    r"(?P<day>\d\d?)[-/.](?P<either>\d\d?)[-/.](?P<year>\d{4})",
    rf"{_DAY}\.?[ -](?:of )?{_MONTH}{_YEAR}",
    rf"{_MONTH} (?:the )?{_DAY}{_YEAR}",
    rf"{_MONTH}{_YEAR}",
)
# After these, the date is when something starts to matter, or when it stopped being true in the past.
_NOT_AN_END = (
    r"\b(?:not|cannot|never|nothing|nobody|none|unable|due|expected|was|were|had|used to"
    r"|(?:a?wait|postpon|defer|delay|snooz|shelv|paus|suspend|block|stall|adjourn|embargo|ignor|sav)(?:e|e?s|ed|ing)?"
    r"|hold(?:s|ing)?|held|parked|park (?:it|this|the)|tabled|stuck|pending|leav(?:e|ing) \w+|left|on ice|back.?burner"
    r"|(?:put|push|mov|bump|reschedul)(?:e|e?s|ed|t?ing)?|then|after(?:wards)?|(?:i|we|he|she|they) \w+ed"
    r"|no \w+ \w+ \w+|remind\w*|deadline)\b|n['’]t\b|\b(?:ha(?:ve|s)|got) $"
)
_CLAUSE_ENDS = word_set(". ? ; , — ( and but so or because though although while when if unless which")
_AFTER_THE_DATE = word_set("for in on with during")


def expiry(text: str, confirmed: date) -> date | None:
    """Return the last day on which an item holds, or None unless it has one `until <date>` that covers all it says.

    `text` is the raw item, and `confirmed` the day it was last confirmed, which supplies a missing year.
    """
    # A task whose date has passed is overdue, not spent.
    if "until" not in text.lower() or is_task(text):
        return None
    own, children = own_text(text)
    if len(own) > MAX_STATEMENT:
        return None
    own = " ".join(re.sub(r"[*_]", "", re.sub(_QUOTED, " quotation ", own)).lower().split())
    pieces = re.split(r"(?<![\w-])until\b", own)
    if len(pieces) != 2 or re.search(r"(?i)\b(?:until|then|after(?:wards)?)\b", children):
        return None
    before, after = pieces
    for form in _DATES:
        if found := re.match(_OPENING + form + _CLOSING, after):
            return _day(found.groupdict(), confirmed) if _covers_all(before, after[found.end() :]) else None
    return None


def _covers_all(before: str, after: str) -> bool:
    """Whether the text around `until <date>` is a single statement that ends on that date."""
    if re.search(_NOT_AN_END, before) or re.search(_NOT_AN_END, after):
        return False
    opening, closing = read(before), read(after)
    while closing and closing[0].text in (")", "."):
        closing.pop(0)
    if not any(word.kind != "mark" for word in opening):
        return len(split(closing, _CLAUSE_ENDS)) == 1 and after.lstrip()[:1] in ",:)—–-"
    if len(split(opening, _CLAUSE_ENDS)) > 1:
        return False
    if not closing:
        return True
    if before.endswith(("(", "[")) and closing[0].text == ":":
        return len(split(closing, _CLAUSE_ENDS)) == 1
    # A number there may be the rest of the date.
    is_circumstance = closing[0].text in _AFTER_THE_DATE and not any(word.kind == "number" for word in closing)
    return is_circumstance and after[0] == " " and len(split(closing, _CLAUSE_ENDS)) == 1


def _day(fields: dict[str, str | None], confirmed: date) -> date | None:
    """Return the day that the fields name: the later of two readings, and None where it is impossible."""
    day, month, either, year = (fields.get(name) or "" for name in ("day", "month", "either", "year"))
    if either:
        readings = [_date(int(year), int(either), int(day)), _date(int(year), int(day), int(either))]
        named = max(filter(None, readings), default=None)
    else:
        number = int(month) if month.isdigit() else [name[:3] for name in MONTHS].index(month[:3]) + 1
        years = [int(year)] if year else range(confirmed.year - 1, confirmed.year + 2)
        readings = [_date(each, number, int(day) if day else None) for each in years]
        named = next((each for each in readings if each and (year or confirmed - each <= JUST_PAST)), None)
    weekday = fields["weekday"]
    # A weekday that contradicts the date shows that one of the two is wrong.
    return None if named and weekday and not WEEKDAYS[named.weekday()].startswith(weekday[:3]) else named


def _date(year: int, month: int, day: int | None) -> date | None:
    """Return that day, or without one the month's last. Return None if the calendar has no such day."""
    try:
        if day is None:
            return date(year + month // 12, month % 12 + 1, 1) - timedelta(days=1)
        return date(year, month, day)
    except (ValueError, OverflowError):
        return None
