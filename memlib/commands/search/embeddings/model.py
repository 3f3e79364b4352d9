"""What a search needs of an embedding model."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from memlib.errors import MemlibError

NO_EXTRA = "Embeddings need an extra that is not installed. Run `pip install 'memlib[embeddings]'`."


class Unavailable(MemlibError):
    """The model cannot be used now. The message gives the cause and the next step, and never a key."""


class Embedder(NamedTuple):
    name: str
    """Differs between any two models whose vectors cannot be compared."""
    batch: int
    """The most texts in one call of `embed`."""
    embed: Callable[[Sequence[str], bool], object]
    """Takes texts and whether they are queries. Gives a vector for each, not yet checked, or raises `Unavailable`."""
