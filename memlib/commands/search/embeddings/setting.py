"""The embedding setting and its state, found without loading a model or asking a provider."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from memlib.commands.search.embeddings.embedder import NO_EXTRA
from memlib.commands.search.embeddings.local import DEFAULT_LOCAL_MODEL
from memlib.commands.search.embeddings.meaning import NONSENSE
from memlib.commands.search.embeddings.remote import PROVIDERS
from memlib.commands.search.embeddings.vectors import Vectors
from memlib.config import Config
from memlib.errors import BadInput

CHOICES = ("off", "local", *PROVIDERS)


class Embeddings(NamedTuple):
    """The embedding setting and its state."""

    provider: str
    choices: Sequence[str]
    model: str
    url: str
    """Where lines and queries are sent. Empty where they are not."""
    vectors: int
    """The number of this library's lines that have a vector."""
    problem: str | None


def embeddings(config: Config, folder: Path) -> Embeddings:
    """Report the setting, and its state for the library whose index is in this folder."""
    provider = config.get("embeddings.provider") or "off"
    model = url = ""
    if remote := PROVIDERS.get(provider):
        model, url = config.get("embeddings.model") or remote.model, config.get("embeddings.url") or remote.url
    elif provider == "local":
        model = config.get("embeddings.model") or DEFAULT_LOCAL_MODEL
    problem = _unknown(provider) or (NO_EXTRA if model and not find_spec("fastembed") else None)
    return Embeddings(provider, CHOICES, model, url, max(0, Vectors(folder).count() - len(NONSENSE)), problem)


def choose(config: Config, provider: str) -> None:
    """Set the provider for every library. Raises `BadInput` for an unknown one."""
    if problem := _unknown(provider):
        raise BadInput(f"{problem} Nothing was changed.")
    config.set("embeddings.provider", provider)


def _unknown(provider: str) -> str | None:
    return None if provider in CHOICES else f"There is no provider {provider!r}. Choose from {', '.join(CHOICES)}."
