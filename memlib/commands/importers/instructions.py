"""ChatGPT's custom instructions: the profile and the rules that the user typed into its settings.

An export repeats them as a hidden message in every conversation, as they stood on that day, so the newest count.
"""

import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import PurePosixPath
from typing import NamedTuple

from memlib.commands.distill.conversation import Fields, as_object, time_of
from memlib.commands.importers.files import SourceFile
from memlib.commands.importers.items import ImportedDocument, clean, items_in, path_of
from memlib.format.record import DOCTRINE, IDENTITY
from memlib.format.times import LONG_AGO

_FIELDS = {
    IDENTITY: ("about_user_message", "user_profile"),
    DOCTRINE: ("about_model_message", "user_instructions"),
}
"""By subject, the field of a message's metadata that has the bare words, and that of its content."""
_WRAPPED = re.compile(r"(?s)The user provided .*?```(.*)```\s*")
_NAME = "custom instructions"


class _Version(NamedTuple):
    """The instructions as one conversation has them."""

    time: datetime
    texts: dict[str, str]
    file: SourceFile


def instructions_in(message: Fields) -> dict[str, str]:
    """Return the user's words by their subject, if a message holds the custom instructions."""
    content = as_object(message.get("content"))
    bare = as_object(as_object(message.get("metadata")).get("user_context_message_data"))
    texts = {subject: bare.get(own) or content.get(wrapped) for subject, (own, wrapped) in _FIELDS.items()}
    return {subject: _unwrapped(text) for subject, text in texts.items() if isinstance(text, str) and text.strip()}


def _unwrapped(text: str) -> str:
    """Return the user's words without the sentences that ChatGPT puts around them for its model."""
    wrapped = _WRAPPED.fullmatch(text)
    return clean(wrapped[1] if wrapped else text).strip()


class CustomInstructions:
    """Collects the versions of the instructions in an export."""

    def __init__(self) -> None:
        self._newest: _Version | None = None
        self._first_seen: dict[str, datetime] = {}

    def take_from(self, file: SourceFile, conversation: Fields) -> None:
        """Look for them in one conversation."""
        for node in as_object(conversation.get("mapping")).values():
            if texts := instructions_in(as_object(as_object(node).get("message"))):
                time = time_of(conversation.get("create_time")) or LONG_AGO
                if not self._newest or time >= self._newest.time:
                    self._newest = _Version(time, texts, file)
                for text in texts.values() if time > LONG_AGO else ():
                    self._first_seen[text] = min(time, self._first_seen.get(text, time))

    def documents(self, top: PurePosixPath) -> Iterator[ImportedDocument]:
        """Yield the newest version, dated by the first conversation that has it, as a file beside the conversations."""
        if not self._newest:
            return
        items = [
            item._replace(subject=subject, role="index", said=self._first_seen.get(text), origin="stated")
            for subject, text in self._newest.texts.items()
            for item in items_in(text, f"{self._newest.file.name}, {_NAME}")
        ]
        file = self._newest.file
        yield ImportedDocument(_NAME, path_of(file, top).with_name(_NAME), file.modified, items)
