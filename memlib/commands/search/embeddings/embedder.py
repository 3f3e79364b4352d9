"""What a search needs of an embedding model, whether that is `local` or `remote`."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from memlib.errors import MemlibError

NO_EXTRA = "Embeddings need an extra that is not installed. Run `pip install 'memlib[embeddings]'`."


class Unavailable(MemlibError):
    """The model cannot be used now. The message gives the cause and the next step, and never a key."""


class Embedder(NamedTuple):
    """A model that turns texts into vectors."""

    name: str
    """A name that differs between any two models whose vectors cannot be compared."""
    batch: int
    """The most texts in one call of `embed`."""
    embed: Callable[[Sequence[str], bool], object]
    """Given texts and whether they are queries, returns an unchecked vector for each, or raises `Unavailable`."""
