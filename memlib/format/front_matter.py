"""The reader and writer of front matter: the flat YAML header of an addendum or an episode."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from memlib.format.patterns import pattern

MAX_LINES = 200
_KEY = pattern(r"[\w-]+:(\s|$)")
_MORE = pattern(r"\s*$|\s+\S|- |#(?!#| Addendum)|[\]}]")
_BARE = pattern(r"(?!(?i:y|n|yes|no|on|off|true|false|null)$)[A-Za-z][\w./-]*|\d[\dT:.Z-]*", re.ASCII)
_PLAIN_FIELD = pattern(r"(\w[\w-]*): (\w(?:[\w.:/-]*\w)?)")
_UNPRINTABLE = pattern("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


class FrontMatter(NamedTuple):
    """A header's fields, and the index of the line after it."""

    end: int
    fields: dict[str, str] | None
    """The fields that hold text, with keys in lower case. None where the lines look like a header but are not YAML."""


def front_matter_end(lines: Sequence[str], start: int) -> int | None:
    """Find where front matter that opens at `start` ends, if any does. Prose between two rules is not front matter."""
    if start + 1 >= len(lines) or lines[start].strip() != "---" or not _KEY.match(lines[start + 1]):
        return None
    for at in range(start + 1, min(len(lines), start + MAX_LINES)):
        if lines[at].strip() in ("---", "..."):
            return at + 1
        if not (_KEY.match(lines[at]) or _MORE.match(lines[at])):
            break
    # It was never closed, so only the unbroken run of keys can be told from the text.
    return next((at for at in range(start + 1, len(lines)) if not _KEY.match(lines[at])), len(lines))


def read_front_matter(lines: Sequence[str], start: int) -> FrontMatter | None:
    """Read the front matter that opens at `start`, if any does."""
    end = front_matter_end(lines, start)
    if end is None:
        return None
    # Nearly every header is plain keys and values, which need not wait for the YAML parser to load.
    plain = [_PLAIN_FIELD.fullmatch(line) for line in lines[start + 1 : end - 1]]
    if all(plain) and lines[end - 1] == "---":
        return FrontMatter(end, {field[1].lower(): field[2] for field in plain if field})
    source = "\n".join(line for line in lines[start + 1 : end] if line.strip() not in ("---", "..."))
    return FrontMatter(end, _yaml_fields(source))


def _yaml_fields(source: str) -> dict[str, str] | None:
    """Load the fields of a YAML mapping whose values are text. Return None if the source is no such mapping."""
    # Of python-frontmatter only the handler is used. Its `loads` strips the body, changes line ends, and drops prose
    # that stands between two rules.
    import yaml
    from frontmatter.default_handlers import YAMLHandler

    # The C loader recurses without a limit, so deep nesting would crash the process.
    if sum(map(source.count, ("[", "{", "- ", "? "))) >= 2 * MAX_LINES:
        return None
    # The base loader coerces nothing (`no` stays text), and only flat values are kept, so aliases cannot expand.
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        loaded = YAMLHandler().load(source, Loader=loader)
    except (yaml.YAMLError, RecursionError, ValueError):
        return None
    if not isinstance(loaded, dict):
        return None
    return {key.lower(): value for key, value in loaded.items() if isinstance(value, str)}


def write_front_matter(fields: Mapping[str, str | None]) -> str:
    """Write a header with one line a field, quoted wherever YAML could read the value as anything but itself."""
    return "---\n" + "".join(f"{key}: {_scalar(value)}\n" for key, value in fields.items() if value) + "---\n"


def _scalar(value: str) -> str:
    if _BARE.fullmatch(value) and not value.endswith(":"):
        return value
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, ensure_ascii=False))
