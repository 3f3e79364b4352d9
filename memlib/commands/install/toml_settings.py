"""The server's table in a TOML settings file. Raises `ValueError` for text that does not parse or has another shape."""

import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import tomlkit

from memlib.commands.install.clients import NAME

_SERVERS = "mcp_servers"
_LINES = rf"\[{_SERVERS}\.{NAME}[.\]][^\r\n]*(?:\r?\n[ \t]*[^\s#\[][^\r\n]*)*"
_TABLE = re.compile(rf"\A{_LINES}(?:\r?\n)?|(?:\r?\n){{1,2}}{_LINES}")
"""The entry's table or one below it, with the line ends that came with it. A comment after it is not part of it."""


def server(text: str) -> Any:
    """The entry of memlib's name, or None."""
    servers = tomllib.loads(text).get(_SERVERS, {})
    if not isinstance(servers, dict):
        raise ValueError(f"{_SERVERS} is not a table")
    return servers.get(NAME)


def with_server(text: str, fields: Mapping[str, object]) -> str:
    """The text with these fields in the entry. Fields that the user added to it stay."""
    old, newline, body = server(text), _newline(text), text.rstrip("\r\n")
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


def without_server(text: str) -> str:
    with suppress(ValueError):
        return _checked(text, _TABLE.sub("", text), None)
    document = _document(text)
    del document[_SERVERS][NAME]
    return _checked(text, tomlkit.dumps(document), None)


def _document(text: str) -> Any:
    """For an entry that cannot be spliced. tomlkit regroups scattered tables, so that is looked for first."""
    document = tomlkit.parse(text)
    if tomlkit.dumps(document) != text:
        raise ValueError(f"{_SERVERS}.{NAME} cannot be edited without moving other settings")
    return document


def _checked(before: str, after: str, entry: object) -> str:
    if server(after) != entry or _others(before) != _others(after):
        raise ValueError(f"{_SERVERS}.{NAME} cannot be edited without changing other settings")
    return after


def _others(text: str) -> object:
    settings = tomllib.loads(text, parse_float=str)
    return settings | {_SERVERS: {name: each for name, each in settings.get(_SERVERS, {}).items() if name != NAME}}


def _table(fields: Mapping[str, object], newline: str) -> str:
    return tomlkit.dumps({_SERVERS: {NAME: fields}}).strip().replace("\n", newline)


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"
