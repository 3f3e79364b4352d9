"""Search by meaning: keeping a library's vectors in step with its lines, and the setting that switches it on.

The model works outside the keyword index's lock.
"""

import math
import sqlite3
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from memlib.commands.search.database import HISTORY, Database
from memlib.commands.search.embeddings.embedder import (
    DEFAULT_LOCAL_MODEL,
    NO_EXTRA,
    PROVIDERS,
    Embedder,
    Unavailable,
    local_model,
    remote_model,
)
from memlib.commands.search.embeddings.fusion import Nearness
from memlib.commands.search.embeddings.vectors import Vectors
from memlib.commands.search.update import Progress
from memlib.config import Config
from memlib.errors import BadInput
from memlib.format.items import split_tag
from memlib.format.names import digest

IndexedLines = Sequence[tuple[str, bool]]
"""Each item's text, and whether it is in the archive."""

MAX_CHARACTERS = 2000
SEARCH_LINES = 512
SEARCH_SECONDS = 3.0
"""The most that one search spends on lines that have no vector yet."""
RETRIES = 5
NONSENSE = (
    "qzx vrkl jjwp",
    "asdfg hjkl qwerty",
    "blorf snizzle wug",
    "x7f3 09kq zz1",
    "lorem ipsum dolor sit amet",
    "something or other",
)
"""Texts that are embedded like lines, to learn what cosine the model gives the query and an unrelated text."""
MARGIN, MARGIN_PER_DIGIT = 0.07, 0.035
"""How much of the way from there to a perfect match a line must go. Among more lines, some get further by chance."""


def lines_of(database: Database) -> IndexedLines:
    """Return the index's lines, newest first, as those are the ones to embed when there is no time for all."""
    query = (
        "SELECT text, items.id >= ? FROM items JOIN passages ON passages.id = passage "
        "WHERE kind != 'answer' ORDER BY 2, time DESC"
    )
    return database.sql.execute(query, (HISTORY,)).fetchall()


def keep_vectors_of(lines: IndexedLines, folder: Path) -> None:
    """Overwrite and delete the vectors of every other line. This needs no model."""
    Vectors(folder).keep_only({digest(_gist(text)) for text in (*NONSENSE, *(text for text, _ in lines))})


class MeaningSearch:
    """Embeds a library's lines, and compares them with a query. A failure of the model goes to `notices`."""

    def __init__(self, config: Config, folder: Path, models: Path, lines: IndexedLines) -> None:
        self._config, self._vectors, self._models, self._lines = config, Vectors(folder), models, lines
        self.notices: list[str] = []

    def nearness(self, query: str, *, history: bool) -> Nearness | None:
        """Return how near the lines are to the query, after a bounded amount of embedding. None without a model."""
        return self._run(_clean(query), history=history, whole=False)

    def embed_all(self, progress: Progress | None) -> None:
        """Fetch the model if need be, and embed every line that has no vector."""
        self._run(NONSENSE[0], history=True, whole=True, progress=progress)

    def _run(self, query: str, *, history: bool, whole: bool, progress: Progress | None = None) -> Nearness | None:
        gists = {text: _gist(text) for text in (*NONSENSE, *(text for text, _ in self._lines))}
        digests = {text: digest(gist) for text, gist in gists.items()}
        searched = [text for text, is_archived in self._lines if gists[text] and (history or not is_archived)]
        wanted = {digests[text]: gists[text] for text in (*NONSENSE, *searched)}
        try:
            # First, so that a line that has gone leaves no trace even while the model is missing.
            self._vectors.keep_only(set(digests.values()))
            if not query:
                return None
            from memlib.commands.search.embeddings.cosines import Cosines

            cosines = Cosines(self._model(whole), self._vectors, query)
        except (ImportError, Unavailable) as error:
            cause = NO_EXTRA if isinstance(error, ImportError) else error
            self.notices.append(f"{'Nothing was embedded' if whole else 'Only keywords were searched'}. {cause}")
            return None
        due = ((each, gist) for each, gist in wanted.items() if each not in cosines.known)
        most, deadline = (None, math.inf) if whole else (SEARCH_LINES, time.monotonic() + SEARCH_SECONDS)
        try:
            cosines.add(dict(islice(due, most)), deadline, progress)
        except Unavailable as error:
            self.notices.append(str(error))
        known = {text: cosines.known[digests[text]] for text in searched if digests[text] in cosines.known}
        if left := len({digests[text] for text in searched if text not in known}):
            self.notices.append(f"Lines not embedded yet, and found by keywords only: {left}. Run `memlib reindex`.")
        chance = fmean(cosines.known.get(digests[text], 1) for text in NONSENSE)
        margin = MARGIN + MARGIN_PER_DIGIT * math.log10(1 + len(known))
        return Nearness(known, chance + margin * (1 - chance))

    def _model(self, may_wait: bool) -> Embedder:
        if self._config.get("embeddings.provider") == "local":
            return local_model(self._config.get("embeddings.model"), self._models, download=may_wait)
        return remote_model(self._config, retries=RETRIES if may_wait else 0)


def _gist(text: str) -> str:
    """Return what is embedded of an item: its words without bullet and tag."""
    first, _, rest = text.partition("\n")
    return _clean(f"{split_tag(first)[1]} {rest}")


def _clean(text: str) -> str:
    return " ".join(text[:MAX_CHARACTERS].encode(errors="replace").decode().split())


# The setting and its state, found without loading a model or asking a provider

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
    return Embeddings(provider, CHOICES, model, url, _count_vectors(folder), problem)


def _count_vectors(folder: Path) -> int:
    uri = f"{(folder / 'vectors' / 'vectors.sqlite').as_uri()}?mode=ro"
    with suppress(sqlite3.Error), closing(sqlite3.connect(uri, uri=True)) as sql:
        return max(0, int(sql.execute("SELECT count(*) FROM vectors").fetchone()[0]) - len(NONSENSE))
    return 0


def choose(config: Config, provider: str) -> None:
    """Set the provider for every library. Raises `BadInput` for an unknown one."""
    if problem := _unknown(provider):
        raise BadInput(f"{problem} Nothing was changed.")
    config.set("embeddings.provider", provider)


def _unknown(provider: str) -> str | None:
    return None if provider in CHOICES else f"There is no provider {provider!r}. Choose from {', '.join(CHOICES)}."
