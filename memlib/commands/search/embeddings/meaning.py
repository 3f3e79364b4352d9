"""What the model says of a library's lines: which are near a query, a prompt or another line.

Lines that have no vector get one on the way. The model works outside the keyword index's lock.
"""

import json
import math
import time
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from memlib.commands.search.database import END, HISTORY, Database, gist, id_limit, with_database
from memlib.commands.search.embeddings.embedder import NO_EXTRA, Embedder, Unavailable
from memlib.commands.search.embeddings.vectors import Vectors
from memlib.config import Config
from memlib.format.names import digest
from memlib.local.invocation import runnable
from memlib.progress import OnCount

if TYPE_CHECKING:
    from memlib.commands.search.embeddings.space import Space

Closeness = Mapping[str, float]
"""By the digest of a line's gist, how close it is to a text: about 0 if they are unrelated, and 1 if the same."""

SEARCH_LINES = 512
SEARCH_SECONDS, PASSING_SECONDS = 3.0, 1.0
"""The most that a search, and that a prompt or a receipt, spends on lines that have no vector yet."""
RECENT = 3000
"""A prompt or a note is compared with this many of the newest lines, and with all of state and the user's own words."""
NEAREST = 10
"""How many lines are given as being like another."""
RETRIES = 5
NONSENSE = (
    "qzx vrkl jjwp",
    "asdfg hjkl qwerty",
    "blorf snizzle wug",
    "x7f3 09kq zz1",
    "lorem ipsum dolor sit amet",
    "something or other",
)
"""Texts that are embedded like lines, to learn what cosine the model gives a text and an unrelated one."""

_NONSENSE = {digest(text): text for text in NONSENSE}
_EVERY = "SELECT gist FROM items JOIN passages ON passages.id = passage WHERE kind != 'answer' AND items.id < ?"
_OF_PASSAGES = "SELECT gist FROM passages CROSS JOIN items ON items.id BETWEEN passages.id AND passages.id + size - 1"
_AT_HAND = f"""
SELECT gist FROM items WHERE role = 'own' AND +id < :end
UNION ALL {_OF_PASSAGES} WHERE kind = 'state' AND +passages.id < :end
UNION ALL SELECT * FROM ({_OF_PASSAGES} WHERE kind != 'answer' AND +passages.id < :end
    ORDER BY instant DESC LIMIT {RECENT})
"""
_DUE = """
SELECT gist, text FROM items JOIN passages ON passages.id = passage WHERE gist IN (SELECT value FROM json_each(?))
GROUP BY gist ORDER BY min(items.id >= ?), max(role IS 'own') DESC, max(instant) DESC LIMIT ?
"""


def keep_vectors_of_indexed_lines(database: Database, vectors: Vectors) -> None:
    """Overwrite and delete the vectors of every other line. This needs no model."""
    vectors.keep_only({*_NONSENSE, *_digests(database, _EVERY, [END])})


class Meaning:
    """Compares texts with the lines of the index in a folder. A failure of the model goes to `notices`."""

    def __init__(self, config: Config, folder: Path, models: Path) -> None:
        self._config, self._folder, self._vectors, self._models = config, folder, Vectors(folder), models
        self.notices: list[str] = []

    def near_query(self, query: str, *, history: bool) -> Closeness:
        """Compare a query with every line."""
        return self._near(query, self._every_line(history), SEARCH_SECONDS)

    def near_prompt(self, prompt: str) -> Closeness:
        """Compare a prompt with the lines at hand, which a hook has time for."""
        return self._near(prompt, self._lines_at_hand(), PASSING_SECONDS)

    def alike(self, items: Sequence[str]) -> list[Closeness]:
        """Compare each item with the lines at hand, and return the nearest of those."""
        texts = {digest(gist(item)): gist(item) for item in items if gist(item)}
        space = self._space(NONSENSE[0], self._lines_at_hand(), PASSING_SECONDS, texts) if texts else None
        if not space:
            return [{} for _ in items]
        digests, own = space.digests, space.vectors_of([digest(gist(item)) for item in items])
        columns = space.closeness(own, list(_NONSENSE)).T
        return [{digests[at]: float(column[at]) for at in column.argsort()[-NEAREST:]} for column in columns]

    def embed_all(self, progress: OnCount | None) -> None:
        """Fetch the model if need be, and embed every line that has no vector."""
        self._space(NONSENSE[0], self._every_line(history=True), math.inf, progress=progress)

    def _every_line(self, history: bool) -> set[str]:
        """Return the lines' digests. The vectors of lines that have gone are erased, with or without a model."""

        def read(database: Database) -> set[str]:
            try:
                keep_vectors_of_indexed_lines(database, self._vectors)
            except Unavailable as error:
                self.notices.append(str(error))
            return _digests(database, _EVERY, [id_limit(history)])

        return with_database(self._folder, read)

    def _lines_at_hand(self) -> set[str]:
        return with_database(self._folder, lambda database: _digests(database, _AT_HAND, {"end": HISTORY}))

    def _near(self, text: str, lines: Collection[str], seconds: float) -> Closeness:
        space = self._space(gist(text), lines, seconds) if gist(text) else None
        if not space:
            return {}
        closeness = zip(space.digests, space.closeness(space.query, list(_NONSENSE))[:, 0].tolist(), strict=True)
        return {line: value for line, value in closeness if line in lines}

    def _space(
        self,
        query: str,
        lines: Collection[str],
        seconds: float,
        others: Mapping[str, str] | None = None,
        progress: OnCount | None = None,
    ) -> "Space | None":
        """Return the vectors of a query, of some lines and of `others`, after embedding for at most about `seconds`."""
        is_whole, first = seconds == math.inf, _NONSENSE | dict(others or {})
        try:
            from memlib.commands.search.embeddings.space import Space

            space = Space(self._model(is_whole), self._vectors, query, [*first, *lines])
        except (ImportError, Unavailable) as error:
            cause = NO_EXTRA if isinstance(error, ImportError) else error
            self.notices.append(f"{'Nothing was embedded' if is_whole else 'Only keywords were searched'}. {cause}")
            return None
        if missing := {*first, *lines}.difference(space.digests):
            due = {each: text for each, text in first.items() if each in missing}
            due |= self._texts(missing - due.keys(), -1 if is_whole else max(SEARCH_LINES - len(due), 0))
            try:
                space.add(due, time.monotonic() + seconds, progress)
            except Unavailable as error:
                self.notices.append(str(error))
            missing.difference_update(space.digests)
        if left := len(missing - first.keys()):
            advice = f"Run {runnable('reindex')}."
            self.notices.append(f"Lines not embedded yet, and found by keywords only: {left}. {advice}")
        return space if missing.isdisjoint(_NONSENSE) else None

    def _texts(self, lines: Collection[str], most: int) -> dict[str, str]:
        """Return the gists of the lines that are most worth embedding: the user's own words, and the newest."""
        values = json.dumps(list(lines)), HISTORY, most
        rows = with_database(self._folder, lambda database: database.sql.execute(_DUE, values).fetchall())
        return {line: gist(text) for line, text in rows}

    def _model(self, may_wait: bool) -> Embedder:
        if self._config.get("embeddings.provider") == "local":
            from memlib.commands.search.embeddings.local import local_model

            return local_model(self._config.get("embeddings.model"), self._models, download=may_wait)
        from memlib.commands.search.embeddings.remote import remote_model

        return remote_model(self._config, retries=RETRIES if may_wait else 0)


def _digests(database: Database, query: str, values: Sequence[object] | Mapping[str, object]) -> set[str]:
    """Return the digests that a query selects, but for that of a line without words."""
    found = database.sql.execute(f"SELECT group_concat(gist) FROM ({query})", values).fetchone()[0]
    return set(found.split(",")) - {digest("")} if found else set()
