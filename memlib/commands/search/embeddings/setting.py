"""The embedding setting and its state, found without loading a model or asking a provider."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from memlib.commands.search.embeddings.local import DEFAULT
from memlib.commands.search.embeddings.meaning import NONSENSE
from memlib.commands.search.embeddings.model import NO_EXTRA
from memlib.commands.search.embeddings.remote import PROVIDERS
from memlib.config import Config
from memlib.errors import BadInput

CHOICES = ("off", "local", *PROVIDERS)


class Embeddings(NamedTuple):
    provider: str
    choices: Sequence[str]
    model: str
    url: str
    """Where lines and queries are sent. Empty where they are not."""
    vectors: int
    """The number of this library's lines that have a vector."""
    problem: str | None


def embeddings(config: Config, folder: Path) -> Embeddings:
    provider = config.get("embeddings.provider") or "off"
    model = url = ""
    if remote := PROVIDERS.get(provider):
        model, url = config.get("embeddings.model") or remote.model, config.get("embeddings.url") or remote.url
    elif provider == "local":
        model = config.get("embeddings.model") or DEFAULT
    problem = _unknown(provider) or (NO_EXTRA if model and not find_spec("fastembed") else None)
    return Embeddings(provider, CHOICES, model, url, _vectors(folder), problem)


def _vectors(folder: Path) -> int:
    uri = f"{(folder / 'vectors' / 'vectors.sqlite').as_uri()}?mode=ro"
    with suppress(sqlite3.Error), closing(sqlite3.connect(uri, uri=True)) as sql:
        return max(0, int(sql.execute("SELECT count(*) FROM vectors").fetchone()[0]) - len(NONSENSE))
    return 0


def choose(config: Config, provider: str) -> None:
    if problem := _unknown(provider):
        raise BadInput(f"{problem} Nothing was changed.")
    config.set("embeddings.provider", provider)


def _unknown(provider: str) -> str | None:
    return None if provider in CHOICES else f"There is no provider {provider!r}. Choose from {', '.join(CHOICES)}."
