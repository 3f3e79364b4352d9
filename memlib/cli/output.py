"""Printing. Results go to standard output and everything else to standard error, as UTF-8 in any locale."""

import io
import os
import re
import sys
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import TextIO

import click

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class ExitCode(IntEnum):
    """How a command ended. docs/commands.md gives the meaning of each."""

    DONE = 0
    FAILED = 1
    USAGE = 2
    NEEDS_A_PERSON = 3
    TRY_LATER = 75


def emit(result: object, text: str | Iterable[str], *, asides: Iterable[str] = (), end: str = "\n") -> None:
    """Print a command's result: as one JSON object under `--json`, and otherwise as its text.

    `text` is a string or lines, and `end` follows each that has no line feed at its end. `asides` go with the text
    alone, to standard error. Under `--json` neither is read, so a generator of lines does no work.
    """
    if wants_json():
        import json

        data, opened = _plain_data(result), click.get_current_context().meta.get("opened")
        # A script that reads only standard output must learn of a lapsed login too.
        if opened and opened.login_notice and isinstance(data, dict):
            data["login_notice"] = opened.login_notice
        say(json.dumps(data, ensure_ascii=False, indent=2))
    else:
        lines = [text] if isinstance(text, str) else text
        say(*lines, end=end)
        warn(*asides)


def wants_json() -> bool:
    """Tell whether the running command was given `--json`."""
    return "as_json" in click.get_current_context().meta


def _plain_data(value: object) -> object:
    """Convert a result to lists, dictionaries and scalars."""
    fields = getattr(value, "_fields", None) or getattr(value, "__dataclass_fields__", None)
    if fields:
        return {name: _plain_data(getattr(value, name)) for name in fields}
    if isinstance(value, dict):
        return {key: _plain_data(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain_data(each) for each in value]
    return value.isoformat() if hasattr(value, "isoformat") else value


def table(rows: Iterable[Sequence[object]]) -> list[str]:
    """Lay rows out as lines whose columns align."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in cells]


def say(*lines: str, end: str = "\n") -> None:
    """Print lines on standard output. If they cannot be written, say so and exit 1."""
    try:
        _write(sys.stdout, "".join(line if line.endswith("\n") else line + end for line in lines))
    except BrokenPipeError:
        raise
    except OSError as error:
        warn(f"The command did its work, but its result could not be printed: {error.strerror}.")
        os._exit(ExitCode.FAILED)  # On its way out Python would try standard output again.


def warn(*lines: object) -> None:
    """Print notices or errors on standard error, each behind `memlib:`."""
    _write(sys.stderr, "".join(f"memlib: {line}\n" for line in lines))


def prompt(text: str) -> None:
    """Print a question on standard error, and leave the line open for its answer."""
    _write(sys.stderr, text)


def _write(stream: TextIO, text: str) -> None:
    """Write and flush. For a terminal, control characters are escaped, so that it never obeys those in a note."""
    if stream.isatty():
        text = _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)
    stream.write(text)
    stream.flush()


def set_up_streams() -> list[str]:
    """Switch the standard streams to UTF-8, and return the arguments read as UTF-8 where they are that."""
    # A stream may be closed, or absent as under pythonw.exe, which runs the schedule on Windows.
    for name, mode in ("stdin", "r"), ("stdout", "w"), ("stderr", "w"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    return [_as_utf8(argument) for argument in sys.argv[1:]]


def _as_utf8(argument: str) -> str:
    try:
        return argument if os.path.exists(argument) else os.fsencode(argument).decode()
    except ValueError:
        return argument
