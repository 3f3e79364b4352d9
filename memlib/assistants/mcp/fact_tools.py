"""The tools that give the user the last word on a fact."""

from dataclasses import replace

from pydantic import Field

from memlib.assistants.mcp.notes import receipt_text
from memlib.assistants.mcp.tool import Caller, Tool
from memlib.commands.context.budget import clip

PREVIEW_BYTES = 6000


class Correct(Tool):
    """Set a fact to the value that the user gave when correcting it. Only for the user's own correction, never your
    own: it outranks all but their next one.
    """

    tool = "memory_correct"
    label = "Correct a fact"
    writes = True

    key: str
    value: str
    subject: str = Field("", description="If several have the key.")

    def run(self, caller: Caller) -> str:
        corrected = caller.library.correct(self.key, self.value, subject=self.subject, writer=caller.client)
        receipt = receipt_text(replace(corrected.receipt, notices=()))
        return "\n".join([receipt, corrected.text, *corrected.notices, *caller.library.notices])


class History(Tool):
    """Trace a fact by its key: each value, what it replaced, and the note and quote behind it."""

    tool = "memory_history"
    label = "Trace a fact"

    key: str
    subject: str = ""

    def run(self, caller: Caller) -> str:
        history = caller.library.history(self.key, subject=self.subject)
        return "\n".join([*history.notices, history.text])


class Forget(Tool):
    """Erase a fact (key) or words (text) everywhere, for good, when the user asks. Without confirm it only previews."""

    tool = "memory_forget"
    label = "Forget"
    writes = True
    rewrites = True

    key: str = ""
    text: str = ""
    subject: str = ""
    confirm: bool = Field(False, description="Once the user has agreed to the preview.")

    def run(self, caller: Caller) -> str:
        library = caller.library
        result = library.forget(self.key or None, text=self.text or None, subject=self.subject, agree=self.confirm)
        if result.done:
            return "\n".join([*result.report(), *result.notices, *library.notices])
        *lines, extent = result.lines()
        whole = "\n".join(lines)
        shown = clip(whole, PREVIEW_BYTES)
        if shown != whole:
            shown += "\n[…] `memlib forget` shows every line."
        ask = "Nothing was written. Show the user this, and if they agree call again with confirm: true."
        return "\n".join([ask, extent, *result.notices, shown]).rstrip()


FACT_TOOLS: tuple[type[Tool], ...] = (Correct, History, Forget)
