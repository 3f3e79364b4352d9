"""Anthropic's memory tool on a library: the agent views its files, and whatever it writes becomes an addendum."""

from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

from memlib import messages
from memlib.assistants import pages
from memlib.commands.repeats import file_once
from memlib.errors import BadInput, MemlibError, TryLater
from memlib.format.addendum import clean_subject
from memlib.format.names import INDEX, LONG_TERM, SHORT_TERM, folded, stamp_of
from memlib.library import Library, Location

try:
    from anthropic.lib.tools import ToolError
    from anthropic.tools.memory import BetaAbstractMemoryTool
    from anthropic.types import beta
except ImportError as error:
    raise ImportError("The memory tool needs Anthropic's SDK: pip install 'memlib[anthropic]'") from error

ROOT = "/memories"
CONTEXT = "context.md"
CONTEXT_BUDGET = 7000
"""The bytes of the context. This leaves room on one page for the line numbers."""
HOW_TO_WRITE = f"""\
Files here are never edited, moved or deleted. To remember or change something, create {ROOT}/SUBJECT.md, as often as
you like. It is filed as a new note, and shows in {ROOT}/{CONTEXT}. Use the blocks that you need:

## -> long
- [stated] key: what will stay true. The same key with a new value corrects it.
## -> short
- Label: how things stand now. The same label replaces it.
## -> drop-from-short
- "A state item, quoted." Why it is resolved.

Tag a line [stated] only if the user said it, [corrected] if they corrected the library, and [inferred] if you
concluded it. Leave what you learned in the work untagged."""
_ARGUMENTS = {
    "view": ["path"],
    "create": ["path", "file_text"],
    "insert": ["path", "insert_text"],
    "str_replace": [],
    "delete": [],
    "rename": [],
}
"""The text arguments that each command cannot do without. The SDK checks none of them."""


class MemoryTool(BetaAbstractMemoryTool):
    """Anthropic's memory tool, backed by a library. Pass it in `tools` to the SDK's tool runner.

    Every failure reaches the agent as a `ToolError` with advice.
    """

    def __init__(self, library: Location = None, *, writer: str = "anthropic-memory-tool", **options: Any) -> None:
        """Make the tool for a library, given as for `Library.open`.

        The `options`, such as `cache_control`, are the SDK's.
        """
        super().__init__(**options)
        self._location, self._writer = library, writer

    def call(self, input: object) -> str:
        """Check one of the agent's commands and run it. Returns a result that is short enough for any client."""
        given = input if isinstance(input, dict) else {}
        try:
            needed = _ARGUMENTS.get(str(given.get("command")))
            if needed is None:
                raise BadInput(f"Nothing was done. The commands are: {', '.join(_ARGUMENTS)}.")
            if not all(isinstance(given.get(name), str) for name in needed):
                raise BadInput(f"Nothing was done. This command needs {' and '.join(needed)}, as text.")
            text = str(super().call(input))
            return pages.fitted(messages.with_login_notice(text, self._open().login_notice))
        except (MemlibError, OSError) as error:
            raise ToolError(pages.fitted(str(error))) from error

    def view(self, command: beta.BetaMemoryTool20250818ViewCommand) -> str:
        """Show one page of the context, of a file or of the list of files."""
        path, _, number = command.path.partition(pages.QUERY)
        name = _name(path)
        library = self._open()
        if not name:
            files = "".join(f"{ROOT}/{each.name}\n" for each in library.list() if each.role != "folder")
            text = f"View {ROOT}/{CONTEXT} first: it has what you need to know.\n\n{HOW_TO_WRITE}\n\n{files}"
        else:
            text = library.context(CONTEXT_BUDGET).text if name == CONTEXT else library.read(name).text
            text = _numbered(text, command.view_range)
        return pages.page(path, text, pages.number(number), f"end the path with {pages.QUERY}")

    def create(self, command: beta.BetaMemoryTool20250818CreateCommand) -> str:
        return self._file(command.path, command.file_text)

    def insert(self, command: beta.BetaMemoryTool20250818InsertCommand) -> str:
        return self._file(command.path, command.insert_text)

    def str_replace(self, command: beta.BetaMemoryTool20250818StrReplaceCommand) -> str:
        raise _refusal()

    def delete(self, command: beta.BetaMemoryTool20250818DeleteCommand) -> str:
        raise _refusal()

    def rename(self, command: beta.BetaMemoryTool20250818RenameCommand) -> str:
        raise _refusal()

    def _open(self) -> Library:
        return Library.open(self._location, check=False)

    def _file(self, path: str, text: str) -> str:
        """File the text as a new note.

        The path only suggests a subject. One that names a file of the library's own is an attempt to edit it, and is
        refused.
        """
        name = PurePosixPath(_name(path))
        library = self._open()
        own = {INDEX, LONG_TERM, SHORT_TERM, CONTEXT}
        with suppress(TryLater):  # Offline the note is still queued, and it can replace nothing.
            own |= {folded(each.name) for each in library.list() if each.role in ("core", "other")}
        if own & {folded(name.name), folded(f"{name.name}.md")}:
            raise _refusal()
        subject = None if stamp_of(name.name) else clean_subject(name.stem.replace("_", " "))
        receipt = file_once(library, text, self._writer, subject or None)
        where = f"No file is kept at {path}: the note shows in {ROOT}/{CONTEXT}."
        return "\n".join([messages.receipt_for_model(receipt), *receipt.notices, where])


def _refusal() -> BadInput:
    return BadInput(f"Nothing was changed. {HOW_TO_WRITE}")


def _name(path: str) -> str:
    """Turn the agent's path into a path within the library. Raises `BadInput` if it leads outside."""
    parts = PurePosixPath(path.replace("\\", "/")).parts
    if parts[:2] != PurePosixPath(ROOT).parts or ".." in parts:
        raise BadInput(f"Nothing was done. Give a path inside {ROOT}, without '..'.")
    return "/".join(parts[2:])


def _numbered(text: str, wanted: object) -> str:
    """Number a text's lines, and keep those in the agent's `view_range`. Raises `BadInput` for a bad range."""
    lines = [f"{number:6}\t{line}\n" for number, line in enumerate(text.removesuffix("\n").split("\n"), 1)]
    match wanted or [1, -1]:
        case [int(first), int(last)] if 1 <= first <= len(lines) and (last == -1 or last >= first):
            return "".join(lines[first - 1 : None if last == -1 else last])
    raise BadInput(f"view_range is [first, last], from 1 to {len(lines)}. A last of -1 means the end.")
