"""Undoing what the Markdown export of a Google Doc adds to its text.

The export puts a backslash before whatever could be taken for markup, two spaces at a line break, and `&nbsp;` in an
empty paragraph. It does none of this in what the Doc formats as code. Backticks that were mere text arrive escaped,
and so does what is between them; only bare backticks mark code whose backslashes are the writer's own.
"""

import re

_FENCE = re.compile(rb"[ \t>]*(`{3,}(?=[^`]*$)|~{3,})")
_ESCAPE_OR_CODE = re.compile(rb"\\([!-/:-@\[-`{-~])|(`++)(?:.*?(?<!`)\2(?!`))?")
_PADDING = re.compile(rb"(?:^&nbsp; *|  )(?=[\r\n]*$)")


def unescaped(export: bytes) -> bytes:
    lines, fence = [], b""
    for line in export.splitlines(keepends=True):
        marks = _FENCE.match(line)
        if fence:
            if marks and marks[1].startswith(fence) and not line[marks.end() :].strip():
                fence = b""
        elif marks:
            fence = marks[1]
        else:
            line = _ESCAPE_OR_CODE.sub(lambda found: found[1] or found[0], _PADDING.sub(b"", line))
        lines.append(line)
    return b"".join(lines)
