"""Editing a client's JSON or TOML settings by splicing, so that whatever is not added or removed keeps its bytes."""

import json
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import tomlkit

from memlib.commands.install.clients import NAME

Keys = tuple[str | int, ...]
"""The path to a value: a name for each object, and a position for each list."""
Origins = dict[str, str | None]
"""How each empty object or list was written before memlib filled it, or None if it was absent, by its keys' path."""

_STRING = r'("[^"\\]*(?:\\.[^"\\]*)*")'
_COMMENT = re.compile(rf"{_STRING}|//[^\r\n]*|/\*.*?\*/", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|[\[{{]\s*,|(,)(?=\s*[\]}}])")
_BETWEEN = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    """One member of an object or list, with the offsets of its key, its value and its end."""

    key: str | int
    start: int
    value: int
    end: int


class JsonSettings:
    """The text of a JSON settings file, with methods that edit it.

    They raise `ValueError` for text that does not parse, and for a value of the wrong shape.
    """

    def __init__(self, text: str, origins: Origins, *, comments: bool) -> None:
        self._origins, self._comments = origins, comments
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._blank = None if text.strip() else text
        self._load(text if text.strip() else "{}" + self._newline)
        indented = re.search(r'(?m)^([ \t]+)"', self._code)
        self._indent = indented[1] if indented else "  "
        self.get((), dict)

    def _load(self, text: str) -> None:
        # Comments, then trailing commas, become spaces, so that every position stays what it is in the text.
        self._text = self._code = self._plain = text
        if self._comments:
            self._code = _COMMENT.sub(lambda found: found[1] or re.sub(r"[^\r\n]", " ", found[0]), text)
            self._plain = _TRAILING_COMMA.sub(lambda found: " " if found[2] else found[0], self._code)
        self._data = json.loads(self._plain)

    @property
    def text(self) -> str:
        """The text as edited. A file that was blank is blank again once nothing is left in it."""
        blank = self._origins.get("blank") or self._blank or ""
        was_blank = self._blank is not None or "blank" in self._origins
        return blank if was_blank and re.fullmatch(r"\{\s*\}\s*", self._text) else self._text

    def get(self, keys: Keys, kind: type = object) -> Any:
        """Return the value at these keys, which must be of this kind, or None if there is none."""
        if not keys:
            value = self._data
        elif isinstance(keys[-1], int):
            value = self.get(keys[:-1], list)[keys[-1]]
        elif keys[-1] in (parent := self.get(keys[:-1], dict) or {}):
            value = parent[keys[-1]]
        else:
            return None
        if not isinstance(value, kind):
            raise ValueError(f"{_name(keys) or 'the top level'} is not {'a list' if kind is list else 'an object'}")
        return value

    def set(self, keys: Keys, value: object) -> None:
        """Store a value, making the objects above it."""
        parent = self.get(keys[:-1], dict)
        if parent is None:
            self._make(keys[:-1], {keys[-1]: value})
        elif keys[-1] not in parent:
            self._add(keys[:-1], f"{json.dumps(keys[-1])}: ", value)
        elif parent[keys[-1]] != value:
            old = self._find(keys)
            inline = "\n" not in self._text[old.value : old.end]
            self._splice((old.value, old.end, self._render(value, None if inline else self._margin(old.start))))

    def append(self, keys: Keys, value: object) -> None:
        """Add to the end of a list, making it if need be."""
        if self.get(keys, list) is None:
            self._make(keys, [value])
        else:
            self._add(keys, "", value)

    def remove(self, keys: Keys) -> None:
        """Remove a value, exactly undoing its addition. What was made to hold it goes too, once that is empty."""
        gone, siblings = self._find(keys), self._members(self._find(keys[:-1]))
        start = len(self._text[: gone.start].rstrip())
        comments = _COMMENT.finditer(self._text) if self._comments else ()
        after_comment = any(each[0].startswith("//") and each.start() < start <= each.end() for each in comments)
        if after_comment and not re.match(r",?[ \t]*[\r\n]", self._text[gone.end :]):
            start = gone.start  # Without its line end, a comment would swallow what follows.
        before = [comma for each in siblings if each.end <= start and (comma := self._comma_after(each))]
        comma = self._comma_after(gone) or (before[-1] if before else None)
        splices = [(start, gone.end, "")]
        if comma:
            splices.append((comma, comma + 1, ""))
        self._splice(*splices)
        self._restore(keys[:-1])

    def _restore(self, keys: Keys) -> None:
        """Put an object or list that has become empty back as it was before memlib filled it."""
        holder = self._find(keys)
        if self._text[holder.value + 1 : holder.end - 1].strip() or _name(keys) not in self._origins:
            return
        original = self._origins.pop(_name(keys))
        if original is None:
            self.remove(keys)
        else:
            self._splice((holder.value, holder.end, original))

    def _make(self, keys: Keys, value: object) -> None:
        self._origins[_name(keys)] = None
        self.set(keys, value)

    def _add(self, keys: Keys, label: str, value: object) -> None:
        """Add a last member to an object or list, laid out like those before it. `label` is its key and colon."""
        holder = self._find(keys)
        members, closer = self._members(holder), holder.end - 1
        at = len(self._text[:closer].rstrip())
        if self._blank is not None:
            self._origins["blank"] = self._blank
        if not members:
            outer = self._margin(holder.start)
            margin, tail = outer + self._indent, ""
            if at == holder.value + 1:
                self._origins[_name(keys)] = self._text[holder.value : holder.end]
                tail = "" if "\n" in self._text[at:closer] else self._newline + outer
            self._splice((at, at, self._newline + margin + label + self._render(value, margin) + tail))
            return
        last = members[-1]
        if "\n" in self._text[holder.value : holder.end]:
            margin = self._margin(last.start)
            added = self._newline + margin + label + self._render(value, margin)
        else:
            added = f" {label}{self._render(value, None)}"
        if self._comma_after(last):
            self._splice((at, at, added + ","))
        else:
            self._splice((last.end, at, "," + self._text[last.end : at] + added))

    def _render(self, value: object, margin: str | None) -> str:
        if margin is None:
            return json.dumps(value)
        return json.dumps(value, indent=self._indent).replace("\n", self._newline + margin)

    def _margin(self, at: int) -> str:
        """Return the indentation of the line that holds this offset."""
        line = self._text[self._text.rfind("\n", 0, at) + 1 : at]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _splice(self, *splices: tuple[int, int, str]) -> None:
        text = self._text
        for start, end, new in sorted(splices, reverse=True):
            text = text[:start] + new + text[end:]
        self._load(text)

    def _comma_after(self, member: _Member) -> int | None:
        comma = self._code.find(",", member.end, self._skip(member.end))
        return comma if comma > 0 else None

    def _skip(self, at: int) -> int:
        """Return the offset of the next key, value or closing bracket."""
        between = _BETWEEN.match(self._plain, at)
        return between.end() if between else at

    def _find(self, keys: Keys) -> _Member:
        if not keys:
            return _Member("", self._skip(0), self._skip(0), len(self._plain.rstrip()))
        # Of two members with one key, clients take the last.
        return [member for member in self._members(self._find(keys[:-1])) if member.key == keys[-1]][-1]

    def _members(self, holder: _Member) -> list[_Member]:
        members: list[_Member] = []
        start = self._skip(holder.value + 1)
        while start < holder.end - 1:
            key, value = len(members), start
            if self._plain[holder.value] == "{":
                key, after = _DECODER.raw_decode(self._plain, start)
                value = self._skip(after)
            members.append(_Member(key, start, value, _DECODER.raw_decode(self._plain, value)[1]))
            start = self._skip(members[-1].end)
        return members


def _name(keys: Keys) -> str:
    return "/".join(map(str, keys))


# TOML. These functions raise `ValueError` for text that does not parse or has another shape.

_SERVERS = "mcp_servers"
_LINES = rf"\[{_SERVERS}\.{NAME}[.\]][^\r\n]*(?:\r?\n[ \t]*[^\s#\[][^\r\n]*)*"
_TABLE = re.compile(rf"\A{_LINES}(?:\r?\n)?|(?:\r?\n){{1,2}}{_LINES}")
"""Matches the entry's table or one below it, with the line ends that came with it, but not a comment after it."""


def toml_server(text: str) -> Any:
    """Return memlib's server entry, or None."""
    servers = tomllib.loads(text).get(_SERVERS, {})
    if not isinstance(servers, dict):
        raise ValueError(f"{_SERVERS} is not a table")
    return servers.get(NAME)


def with_toml_server(text: str, fields: Mapping[str, object]) -> str:
    """Return the text with these fields in memlib's server entry. Fields that the user added to it stay."""
    old, newline, body = toml_server(text), _newline(text), text.rstrip("\r\n")
    entry, table = {**(old or {}), **fields}, _table(fields, newline)
    if old is not None:
        spliced = text.replace(_table({key: old[key] for key in fields if key in old}, newline), table, 1)
    elif text:
        spliced = body + newline * 2 + table + text[len(body) :]
    else:
        spliced = table + newline
    with suppress(ValueError):
        return _checked(text, spliced, entry)
    document = _document(text)
    if old is None:  # The servers are an inline table, which cannot be extended from outside.
        document[_SERVERS][NAME] = tomlkit.inline_table()
    for key, value in fields.items():
        if (old or {}).get(key) != value:
            document[_SERVERS][NAME][key] = value
    return _checked(text, tomlkit.dumps(document), entry)


def without_toml_server(text: str) -> str:
    """Return the text without memlib's server entry."""
    with suppress(ValueError):
        return _checked(text, _TABLE.sub("", text), None)
    document = _document(text)
    del document[_SERVERS][NAME]
    return _checked(text, tomlkit.dumps(document), None)


def _document(text: str) -> Any:
    """Parse the text with tomlkit, for an entry that cannot be spliced.

    tomlkit regroups scattered tables, so a text that it would not give back unchanged is refused.
    """
    document = tomlkit.parse(text)
    if tomlkit.dumps(document) != text:
        raise ValueError(f"{_SERVERS}.{NAME} cannot be edited without moving other settings")
    return document


def _checked(before: str, after: str, entry: object) -> str:
    """Return `after` if it has this entry and every other setting as `before` has it, else raise `ValueError`."""
    if toml_server(after) != entry or _others(before) != _others(after):
        raise ValueError(f"{_SERVERS}.{NAME} cannot be edited without changing other settings")
    return after


def _others(text: str) -> object:
    settings = tomllib.loads(text, parse_float=str)
    return settings | {_SERVERS: {name: each for name, each in settings.get(_SERVERS, {}).items() if name != NAME}}


def _table(fields: Mapping[str, object], newline: str) -> str:
    return tomlkit.dumps({_SERVERS: {NAME: fields}}).strip().replace("\n", newline)


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"
