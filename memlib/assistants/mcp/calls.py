"""What all tools share: who calls one, how it is described to a model, and how a call's arguments are read."""

import json
import re
from abc import abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from difflib import get_close_matches
from inspect import cleandoc
from textwrap import dedent
from typing import Annotated, Any, ClassVar, NamedTuple, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from memlib.errors import BadInput
from memlib.format.markdown import one_line
from memlib.library import Library
from memlib.templates import EXAMPLE

_CLIENTS_OWN = re.compile(r"wait_for_previous|_.*")
"""The names of arguments that clients add for their own use. Gemini CLI adds the first to every tool."""
_ID = re.compile(r"[!-~]*")
_BULLET = re.compile(r"^[-*•][ \t]+", re.MULTILINE)


def _as_items(given: object) -> object:
    """Make a list of lines from what a model gives: a list, one line, or a list written in JSON or Markdown.

    Anything else is returned as it is, for the validation to refuse.
    """
    if isinstance(given, str):
        with suppress(ValueError, RecursionError):
            parsed = json.loads(given)
            if isinstance(parsed, list) and all(isinstance(each, str) for each in parsed):
                return _as_items(parsed)
        return _items_in(given)
    if isinstance(given, list):
        items: list[object] = []
        for each in given:
            items += _items_in(each) if isinstance(each, str) else [each]
        return items
    return given


def _items_in(text: str) -> list[str]:
    """Split a bulleted list into its items, without their bullets. Any other text is one item, or if blank, none."""
    text = dedent(text).strip()
    if not _BULLET.match(text):
        return [text] if text else []
    # A bullet inside a fence is code, so a text with a fence is one item.
    has_fence = "```" in text or "~~~" in text
    items = _BULLET.split(text, maxsplit=1 if has_fence else 0)
    return [item.strip().replace("\n  ", "\n") for item in items if item.strip()]


Lines = Annotated[list[str], BeforeValidator(_as_items)]
"""An argument that is a list of lines, in whichever form the model gives it."""


def client_name(given: str) -> str:
    """Return the name that a client gave itself as one short line, without the characters that hide or reorder text."""
    return "".join(filter(str.isprintable, one_line(given))).strip()[:80].strip()


class Caller(NamedTuple):
    """Who calls a tool, by the name that the client gave itself, and the library that the call is for."""

    client: str
    library: Library


class Tool(BaseModel):
    """The base of every tool. An instance holds the arguments of one call."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, defer_build=True)

    tool: ClassVar[str]
    """The name by which a model calls it."""
    label: ClassVar[str]
    """The title that a client shows its user."""
    writes: ClassVar[bool] = True
    """Whether a read-only server or token is refused it. A tool counts as writing unless it says otherwise."""
    rewrites: ClassVar[bool] = False
    """Whether it changes files that exist, rather than only adding one."""

    _ignored: tuple[str, ...] = ()

    @property
    def notices(self) -> list[str]:
        """What the result must say of the arguments that were ignored."""
        return [f"Ignored, since {self.tool} has no such argument: {name[:80]}." for name in self._ignored[:5]]

    @abstractmethod
    def run(self, caller: Caller) -> str:
        """Do what the call asks, and return the text for the model."""

    def wanted_library(self) -> str | None:
        """Return the library that the call names instead of the server's own, if it names one."""
        return None

    @classmethod
    def description(cls) -> str:
        """Return the class's docstring for the model, with each paragraph on one line."""
        paragraphs = (" ".join(paragraph.split()) for paragraph in cleandoc(cls.__doc__ or "").split("\n\n"))
        return "\n".join(paragraphs).replace("$example", EXAMPLE)

    @classmethod
    def input_schema(cls) -> dict[str, Any]:
        """Return the JSON schema of the arguments, without its titles, its defaults and the tool's description."""
        schema = cls.model_json_schema()
        for each in (schema, *schema["properties"].values()):
            each.pop("title", None)
            each.pop("default", None)
        del schema["description"]
        return schema

    @classmethod
    def parse(cls, arguments: Mapping[str, Any]) -> Self:
        """Check a call's arguments. A null stands for one that was left out. Raises `BadInput`.

        An unknown argument is ignored where that loses nothing, since clients add their own.
        """
        given = {name: value for name, value in arguments.items() if value is not None}
        ignored = [
            name for name, value in given.items() if name not in cls.model_fields and cls._may_ignore(name, value)
        ]
        try:
            tool = cls.model_validate({name: value for name, value in given.items() if name not in ignored})
        except ValidationError as error:
            faults = "; ".join(f"{each['loc'][0]}: {each['msg']}" for each in error.errors())
            raise BadInput(
                f"Nothing was done. Call {cls.tool} again, with only these arguments: {', '.join(cls.model_fields)}. "
                f"To mend: {faults}."
            ) from None
        tool._ignored = tuple(name for name in ignored if not _CLIENTS_OWN.fullmatch(name))
        return tool

    @classmethod
    def _may_ignore(cls, name: str, value: object) -> bool:
        """Return whether an unknown argument is no misspelling, no line to save, and no limit on what is rewritten."""
        if get_close_matches(name.lower(), cls.model_fields, cutoff=0.7):
            return False
        if _CLIENTS_OWN.fullmatch(name) or not cls.writes:
            return True
        is_flag_or_id = isinstance(value, bool | int | float) or (isinstance(value, str) and _ID.fullmatch(value))
        return bool(is_flag_or_id) and not cls.rewrites
