"""How near each line is to a query. Lines that have no vector yet get one on the way."""

import time
from collections.abc import Iterator, Mapping, Sequence

import numpy
from numpy.typing import NDArray

from memlib.commands.search.embeddings.embedder import Embedder, Unavailable
from memlib.commands.search.embeddings.vectors import DamagedVector, Rows, Vectors
from memlib.commands.search.update import Progress

Matrix = NDArray[numpy.float32]
STORED = "<f2"
"""The type of a kept number. Half precision halves the file, and moves a cosine by less than a thousandth."""


class Cosines:
    """Compares a query with the kept vectors: `known` has each cosine, by digest. Failures raise `Unavailable`."""

    def __init__(self, model: Embedder, vectors: Vectors, query: str) -> None:
        self._model, self._vectors = model, vectors
        # The query goes first: it tells the dimension, and a mistyped model fails before the old one's vectors go.
        [self._query] = _unit_vectors(model.embed([query], True), 1)
        self._name = f"{model.name} {len(self._query)}"
        self.known = vectors.read(self._name, self._compare)

    def add(self, texts: Mapping[str, str], deadline: float, progress: Progress | None) -> None:
        """Embed these texts, given by digest, in their order. Each batch is kept, and none starts after `deadline`."""
        due = list(texts)
        for start in range(0, len(due), self._model.batch):
            digests = due[start : start + self._model.batch]
            matrix = _unit_vectors(self._model.embed([texts[each] for each in digests], False), len(digests))
            if matrix.shape[1] != len(self._query):
                raise Unavailable("The model's vectors differ in size from call to call. Check embeddings.model.")
            rows = [(each, vector.tobytes()) for each, vector in zip(digests, matrix.astype(STORED), strict=True)]
            self._vectors.add(self._name, rows)
            self.known |= self._compare(iter([rows]))
            if progress:
                progress(start + len(digests), len(due))
            if time.monotonic() > deadline:
                return

    def _compare(self, parts: Iterator[Rows]) -> dict[str, float]:
        """Return the query's cosine with each kept vector, by digest. Raises `DamagedVector`."""
        cosines: dict[str, float] = {}
        for rows in parts:
            digests, stored = zip(*rows, strict=True)
            matrix = _kept_vectors(stored, len(self._query))
            cosines.update(zip(digests, (matrix @ self._query).tolist(), strict=True))
        return cosines


def _kept_vectors(stored: Sequence[bytes], dimension: int) -> Matrix:
    """Decode kept vectors. Raises `DamagedVector` unless each is a unit vector of this dimension."""
    size = dimension * numpy.dtype(STORED).itemsize
    if not all(isinstance(each, bytes) and len(each) == size for each in stored):
        raise DamagedVector
    matrix = numpy.frombuffer(b"".join(stored), STORED).reshape(len(stored), dimension).astype(numpy.float32)
    if not numpy.allclose(numpy.einsum("ij,ij->i", matrix, matrix), 1, atol=0.01):
        raise DamagedVector
    return matrix


def _unit_vectors(reply: object, count: int) -> Matrix:
    """Scale a model's reply to unit vectors. Raises `Unavailable` unless it has `count` usable ones."""
    try:
        with numpy.errstate(all="raise", under="ignore"):
            matrix = numpy.array(reply, dtype="f4")
            if matrix.ndim == 2 and len(matrix) == count and matrix.size and numpy.isfinite(matrix).all():
                unit: Matrix = matrix / numpy.linalg.norm(matrix, axis=1, keepdims=True)
                return unit
    except (ValueError, TypeError, ArithmeticError):
        pass
    raise Unavailable("The model did not give one vector for each text. Check embeddings.model.")
