"""A model's vectors of a library's lines, and how close they are to one another and to a query."""

import time
from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy
from numpy.typing import NDArray

from memlib.commands.search.embeddings.embedder import Embedder, Unavailable
from memlib.commands.search.embeddings.vectors import DamagedVector, Rows, Vectors
from memlib.progress import OnCount

Matrix = NDArray[numpy.float32]
Stored = NDArray[numpy.float16]
STORED = "<f2"
"""The type of a kept number. Half precision halves the file, and moves a cosine by less than a thousandth."""


class Space:
    """The kept vectors of some texts, each known by its digest, and that of one query. Failures raise `Unavailable`."""

    def __init__(self, model: Embedder, vectors: Vectors, query: str, digests: Collection[str]) -> None:
        self._model, self._vectors = model, vectors
        # The query goes first: it tells the dimension, and a mistyped model fails before the old one's vectors go.
        self.query = _unit_vectors(model.embed([query], True), 1)
        self._name = f"{model.name} {self.query.size}"
        self._parts = vectors.read(self._name, digests, self._decoded)

    @property
    def digests(self) -> list[str]:
        """The texts that have a vector, in the order of the rows that `closeness` gives."""
        return [digest for digests, _ in self._parts for digest in digests]

    def add(self, texts: Mapping[str, str], deadline: float, progress: OnCount | None) -> None:
        """Embed these texts, given by digest, in their order. Each batch is kept, and none starts after `deadline`."""
        due = list(texts)
        for start in range(0, len(due), self._model.batch):
            digests = due[start : start + self._model.batch]
            matrix = _unit_vectors(self._model.embed([texts[each] for each in digests], False), len(digests))
            if matrix.shape[1] != self.query.size:
                raise Unavailable("The model's vectors differ in size from call to call. Check embeddings.model.")
            rows = [(each, vector.tobytes()) for each, vector in zip(digests, matrix.astype(STORED), strict=True)]
            self._vectors.add(self._name, rows, alone=start == 0)
            self._parts += self._decoded(iter([rows]))
            if progress:
                progress(start + len(digests), len(due))
            if time.monotonic() > deadline:
                return

    def vectors_of(self, digests: Sequence[str]) -> Matrix:
        """Return the vectors of these texts. That of a text which has none is zero, and so close to nothing."""
        wanted, nothing = set(digests), numpy.zeros(self.query.size, numpy.float32)
        found = {each: matrix[at] for part, matrix in self._parts for at, each in enumerate(part) if each in wanted}
        return numpy.array([found.get(each, nothing) for each in digests], numpy.float32)

    def closeness(self, others: Matrix, unrelated: Sequence[str]) -> Matrix:
        """Return a row for each text, with how close it is to each of these vectors.

        Every model has its own range of cosines, so 0 stands for what the `unrelated` texts get, and 1 for the same.
        """
        chance = (self.vectors_of(unrelated) @ others.T).mean(axis=0)
        cosines = numpy.concatenate([_cosines(matrix, others) for _, matrix in self._parts])
        scaled: Matrix = (cosines - chance) / numpy.maximum(1 - chance, 1e-6)
        return scaled

    def _decoded(self, parts: Iterator[Rows]) -> list[tuple[Sequence[str], Stored]]:
        """Return each part's digests with its vectors. Raises `DamagedVector`."""
        columns = (zip(*rows, strict=True) for rows in parts)
        return [(digests, _kept_vectors(stored, self.query.size)) for digests, stored in columns]


def _cosines(kept: Stored, others: Matrix) -> Matrix:
    matrix = kept.astype(numpy.float32)
    # For a single vector, waking the threads that `@` uses takes longer than the sums.
    cosines: Matrix = numpy.einsum("ij,kj->ik", matrix, others) if len(others) == 1 else matrix @ others.T
    return cosines


def _kept_vectors(stored: Sequence[bytes], dimension: int) -> Stored:
    """Decode kept vectors. Raises `DamagedVector` unless each is a unit vector of this dimension."""
    size = dimension * numpy.dtype(STORED).itemsize
    if not all(isinstance(each, bytes) and len(each) == size for each in stored):
        raise DamagedVector
    kept: Stored = numpy.frombuffer(b"".join(stored), STORED).reshape(len(stored), dimension)
    matrix = kept.astype(numpy.float32)
    if not (abs(numpy.einsum("ij,ij->i", matrix, matrix) - 1) < 0.01).all():
        raise DamagedVector
    return kept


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
