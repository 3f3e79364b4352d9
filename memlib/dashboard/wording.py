"""The templates' filters: how lines, memlib's own messages, subjects and times are worded for a person."""

import re
from collections.abc import Callable, Mapping
from datetime import date, datetime
from typing import Any

from jinja2 import pass_context
from markupsafe import Markup, escape

from memlib.commands.reword import as_written, bare_words
from memlib.format.amounts import counted, kilobytes
from memlib.format.items import marker_of, split_label
from memlib.format.markdown import plain
from memlib.format.projects import address_in, short_name
from memlib.format.times import local_time

Page = Mapping[str, Any]
"""The values of the template that calls a filter."""
LONGEST = 1500
"""The most characters of a line that are shown."""
OPEN = "Open: "
"""What a task starts with in the files. A page has its Done button instead."""
PLACES = {
    "absorb": ("waiting", "See the waiting notes"),
    "doctor": ("health", "See the checks"),
    "facts": ("facts", "See the facts"),
    "forget": ("forgetting", "Forget other words"),
    "list": ("library", "See the files"),
    "log": ("passes", "See the past passes"),
    "retire": ("questions", "See the questions"),
    "review": ("questions", "See the questions"),
    "schedule": ("connect", "See daily absorbing"),
    "search": ("search", "Search"),
    "undo": ("passes", "See the past passes"),
}
"""For each command that a message may advise, the page that does the same, and the words of the link to it."""

_MARKS = re.compile(
    r"(?P<ticks>`+)(?P<code>[^`]+)(?P=ticks)"
    r"|\*\*(?P<b>\S(?:.*?\S)??)\*\*(?!\*)"
    r"|(?<!\w)__(?P<strong>\w[^_\n]* [^_\n]*)__(?!\w)"
    r"|(?<![\w*])\*(?P<em>[^\s*](?:[^*\n]*[^\s*])?)\*(?![\w*])"
)
COMMAND = re.compile(r"""`memlib (?:--home (?:'[^']*'|"[^"]*"|\S+) )?([a-z]+)[^`]*`""")
"""A memlib command in a message. Its group is the command's name."""
_SENTENCE = re.compile(r"(?:“[^”]*”|`[^`]*`|.)+?(?:[.?!] +|$)", re.DOTALL)
_JARGON = re.compile(r"“[^”]*”|`[^`]*`|\b(?:(?P<article>[Aa])n )?(?P<word>[Aa]ddend(?:um|a))\b")


def marked(text: object) -> Markup:
    """Escape a text, and set what it marks as bold, emphasis or code. Nothing else of Markdown or HTML has effect."""
    text, parts, end = str(text), [], 0
    for found in _MARKS.finditer(text):
        tag = found.lastgroup or "code"
        inner = escape(found[tag]) if tag == "code" else marked(found[tag])
        parts += [escape(text[end : found.start()]), Markup("<{0}>{1}</{0}>").format(tag, inner)]
        end = found.end()
    return Markup().join([*parts, text[end:]])


def words(item: str, due: date | None = None) -> Markup:
    """Show what a line says, with its key in plain words, and likewise the day for which it is `due`."""
    text = bare_words(item).removeprefix(OPEN)
    if due:
        text = re.sub(rf"(?<!\S){due}(?![^\s.,;])", day({}, due), text)
    text = text if len(text) <= LONGEST else f"{text[:LONGEST]} […]"
    label, value = split_label(text)
    if not label:
        return marked(text)
    label += " (no longer)" if marker_of(item) == "no longer" else ""
    return Markup('<span class="key">{}:</span> {}').format(marked(key(label)), marked(value))


def key(name: str) -> str:
    """Word a key: `bed_height` is `bed height`."""
    return re.sub(r"(?<=[^\W_])_(?=[^\W_])", " ", name)


def subject(name: str) -> str:
    """Word a subject. A project goes by its short name."""
    address = address_in(name)
    return f"{short_name(address)} (project)" if address else name


@pass_context
def message(page: Page, text: object) -> Markup:
    """Show one of memlib's messages. Advice to run a command gives way to a link, where a page does the same."""
    kept, places = [], dict[str, str]()
    for sentence in _SENTENCE.findall(_JARGON.sub(_in_ordinary_words, str(text))):
        commands = COMMAND.findall(sentence)
        if commands and "“" not in sentence and all(each in PLACES for each in commands):
            places |= dict(PLACES[each] for each in commands)
        else:
            kept.append(sentence)
    links = (Markup('<a href="{}">{}</a>').format(page["link"](name), label) for name, label in places.items())
    return Markup(" ").join([marked("".join(kept).strip()), *links])


def _in_ordinary_words(found: re.Match[str]) -> str:
    """Say `note` for `addendum`. Quotations and commands are matched only to be left alone."""
    if not found["word"]:
        return found[0]
    word = "note" if found["word"].endswith("um") else "notes"
    if found["article"]:
        return f"{found['article']} {word}"
    return word.capitalize() if found["word"][0] == "A" else word


@pass_context
def day(page: Page, time: date | str | None) -> str:
    """Word a day, or the day of a time in the user's zone, as `9 Nov 2026`."""
    written = local_time(time, page.get("zone")) if isinstance(time, datetime) else time
    if not written:
        return "undated"
    shown = date.fromisoformat(str(written)[:10])
    return f"{shown.day} {shown:%b} {shown.year}"


@pass_context
def minute(page: Page, time: datetime | None) -> str:
    """Word a time in the user's zone, as `9 Nov 2026, 14:05`."""
    written = local_time(time, page.get("zone")) if time else None
    return ", ".join(filter(None, (day(page, time), (written or "")[11:16])))


FILTERS: dict[str, Callable[..., object]] = {
    **{
        each.__name__: each
        for each in (marked, words, bare_words, as_written, key, subject, message, day, minute, counted)
    },
    "address": address_in,
    "plain": plain,
    "number": lambda number: "–" if number is None else f"{number:,}",
    "kilobytes": lambda size: "–" if size is None else kilobytes(size),
}
