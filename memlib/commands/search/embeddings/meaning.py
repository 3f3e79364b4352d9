"""Keeping a library's vectors in step with its lines. All of it runs outside the keyword index's lock."""

import math
import time
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from statistics import fmean

from memlib.commands.search.database import HISTORY, Database
from memlib.commands.search.embeddings.fusion import Nearness
from memlib.commands.search.embeddings.local import local_model
from memlib.commands.search.embeddings.model import NO_EXTRA, Embedder, Unavailable
from memlib.commands.search.embeddings.remote import remote_model
from memlib.commands.search.embeddings.vectors import Vectors
from memlib.commands.search.update import Progress
from memlib.config import Config
from memlib.format.items import split_tag
from memlib.format.names import digest

Lines = Sequence[tuple[str, bool]]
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
"""Embedded like lines, to learn what cosine this model gives the query and a text that has nothing to do with it."""
MARGIN, MARGIN_PER_DIGIT = 0.07, 0.035
"""How much of the way from there to a perfect match a line must go. Among more lines, some get further by chance."""


def lines_of(database: Database) -> Lines:
    """The newest first, as those are the ones to embed when there is no time for all."""
    query = "SELECT text, items.id >= ? FROM items JOIN passages ON passages.id = passage ORDER BY 2, time DESC"
    return database.sql.execute(query, (HISTORY,)).fetchall()


def keep_vectors_of(lines: Lines, folder: Path) -> None:
    """Overwrite and delete the vectors of every other line. This needs no model."""
    Vectors(folder).keep_only({digest(_gist(text)) for text in (*NONSENSE, *(text for text, _ in lines))})


class Meaning:
    """No failure of the model is raised: `notices` says what happened."""

    def __init__(self, config: Config, folder: Path, models: Path, lines: Lines) -> None:
        self._config, self._vectors, self._models, self._lines = config, Vectors(folder), models, lines
        self.notices: list[str] = []

    def nearness(self, query: str, *, history: bool) -> Nearness | None:
        """How near the lines are to the query, after a bounded amount of embedding. None where there is no model."""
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
    """What is embedded of an item: its words without bullet and tag."""
    first, _, rest = text.partition("\n")
    return _clean(f"{split_tag(first)[1]} {rest}")


def _clean(text: str) -> str:
    return " ".join(text[:MAX_CHARACTERS].encode(errors="replace").decode().split())
