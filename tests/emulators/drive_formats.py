"""The small languages that Drive speaks: search queries, multipart bodies, and the Markdown export of a Doc."""

import re
from http.client import parse_headers
from io import BytesIO

from tests.emulators.drive_discovery import Violation

MAX_TERMS = 100
_TEXT = r"'(?:[^'\\]|\\['\\])*'"
_TERM = rf"{_TEXT} in parents|(?:name|mimeType) ?= ?{_TEXT}|trashed ?= ?(?:true|false)"
_CLAUSE = rf"{_TERM}|\((?:{_TERM})(?: or (?:{_TERM}))*\)"


def parse_query(query):
    """The values that each field may have. This is the part of the language that is an `and` of `or`s on one field."""
    if not re.fullmatch(rf"(?:{_CLAUSE})(?: and (?:{_CLAUSE}))*", query) or len(re.findall(_TERM, query)) > MAX_TERMS:
        raise Violation(f"the query {query!r} is malformed or too complex")
    wanted = {}
    for clause in re.findall(_CLAUSE, query):
        terms = re.findall(_TERM, clause)
        [field] = {"parents" if term[0] == "'" else re.match(r"\w+", term)[0] for term in terms}
        values = (re.search(rf"{_TEXT}|true|false", term)[0] for term in terms)
        wanted[field] = {re.sub(r"\\(.)", r"\1", text[1:-1]) if text[0] == "'" else text == "true" for text in values}
    return wanted


def split_message(data):
    """Headers and body."""
    stream = BytesIO(data)
    return parse_headers(stream), stream.read()


def split_parts(headers, body):
    """The SDK ends lines with a bare LF, so a CR before a boundary belongs to the content."""
    boundary = b"--" + headers.get_boundary().encode()
    line_end = b"\r\n" if body.startswith(boundary + b"\r\n") else b"\n"
    _, *parts, end = (line_end + body).split(line_end + boundary)
    if not end.startswith(b"--"):
        raise Violation("a multipart body has no closing boundary")
    return [split_message(part.removeprefix(line_end)) for part in parts]


def export_markdown(text, formatted):
    """A Doc's export. In one made from plain text, every mark is mere text. In a `formatted` one, code is code."""
    lines, in_code = [], False
    for line in text.split("\n"):
        is_fence = formatted and line.startswith("```")
        if is_fence or in_code:
            in_code ^= is_fence
        elif line:
            marker = re.match(r"(#+ |\s*- )?" if formatted else "", line)[0]
            pieces = re.split(r"(`[^`]+`)", line[len(marker) :]) if formatted else [line]
            line = marker + "".join(piece if at % 2 else _escape(piece) for at, piece in enumerate(pieces)) + "  "
        elif lines[-1:] == [""]:
            line = "&nbsp;"
        lines.append(line)
    return "\n".join(lines).encode()


def _escape(text):
    return re.sub(r"[\\`*_\[\]#<>!~+=&|]|(?<!\w)-|(?<=\d)[.)](?!\S)", r"\\\g<0>", text)
