"""Nearness in meaning: a shortlist by the signs of the vectors, then exact cosines.

The signs take 48 bytes for a passage and are scanned in memory, under the same filters as the
words. Unlike a graph index, that finds as much in a small project as in the whole history.
"""

import threading
from typing import NamedTuple

import numpy as np

from recalld.search import vectors
from recalld.search.embedders import Meaning, ModelError, unit
from recalld.search.index.reader import IndexView
from recalld.search.index.segments import Array
from recalld.search.index.terms import terms
from recalld.search.lexical import Lexical
from recalld.search.query_text import STOP_TERMS
from recalld.store.connection import Connection


class Passages(NamedTuple):
    model: int
    last: int
    message: Array
    digest: Array
    signs: tuple[Array, ...]
    """A column for each 64 dimensions."""


class Similarity(NamedTuple):
    """A row for each message, from its nearest passage; NaN if it has none."""

    cosine: Array
    """With the query as the model reads it."""
    focused: Array
    """With the query's words weighted by their rarity."""
    words: Array
    """With each word alone, times its share of the weight."""


class PassageCache:
    """Follows the `passages` table for one model at a time. Thread-safe."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._passages = _no_passages(0)
        self._placed: tuple[IndexView, Array] | None = None

    def read(
        self, connection: Connection, model: vectors.EmbeddingModel, view: IndexView
    ) -> tuple[Passages, Array]:
        """The passages, and the place in `view` of each one's message, or -1."""
        with self._lock:
            passages = self._passages
            if (
                passages.model != model.id
                or not model.last
                or len(passages.message) > 32 * len(view)
            ):
                passages, self._placed = _no_passages(model.id), None
            while passages.last < model.last and (more := _extended(connection, passages)):
                passages = more
            known = (
                self._placed[1]
                if self._placed and self._placed[0] is view
                else passages.message[:0]
            )
            if len(known) < len(passages.message):
                known = np.concatenate([known, view.places(passages.message[len(known) :])])
            self._passages, self._placed = passages, (view, known)
            return passages, known


class Dense:
    """The similarities of one query."""

    def __init__(
        self, passages: Passages, places: Array, mask: Array, meaning: Meaning, lexical: Lexical
    ) -> None:
        self._passages = passages
        self._places = places
        self._size = len(mask)
        self._inside = np.append(mask, False)[places]
        content = [
            (lexical.idf.get(found[0], lexical.unseen_idf), word)
            for word in meaning.words
            if (found := terms(word.text)) and found[0] not in STOP_TERMS
        ]
        self.legible = not meaning.words or any(word.is_known for _, word in content)
        """Whether the model knows any of the words, as far as can be told."""
        weighted = [(idf, word.vector) for idf, word in content] or [(1.0, meaning.vector)]
        total = sum(weight for weight, _ in weighted)
        words = np.array([vector * (weight / total) for weight, vector in weighted], np.float32)
        self._probes = np.vstack([meaning.vector, unit(words.sum(0)), words])

    def embedded(self) -> Array:
        """Flag the documents that have a vector."""
        flags = np.zeros(self._size + 1, bool)
        flags[self._places] = True
        return flags[:-1]

    def nearest(self, count: int) -> Array:
        """The places of about `count` messages whose signs differ least from the query's."""
        inside = np.flatnonzero(self._inside)
        if len(inside) > count:
            wanted = _columns(np.packbits(self._probes[1:2] > 0, axis=1))
            if len(wanted) != len(self._passages.signs):
                raise ModelError("the model has changed since the history was embedded")
            few = 4 * len(inside) < len(self._inside)
            distances = np.zeros(len(inside) if few else len(self._inside), np.uint16)
            for column, bits in zip(self._passages.signs, wanted, strict=True):
                distances += np.bitwise_count((column[inside] if few else column) ^ bits)
            inside = inside[np.argpartition(distances if few else distances[inside], count)[:count]]
        return np.unique(self._places[inside])

    def similarity(self, connection: Connection, places: Array) -> Similarity:
        """`places` is sorted."""
        wanted = np.zeros(self._size + 1, bool)
        wanted[places] = True
        chosen = np.flatnonzero(wanted[self._places])
        digests, dimensions = self._passages.digest[chosen], self._probes.shape[1]
        found = vectors.read(connection, self._passages.model, digests, dimensions)
        best = np.full((len(places), len(self._probes)), np.nan, np.float32)
        # einsum stays on this thread, whereas a matrix product waits for a pool of them.
        products = np.einsum("pd,qd->pq", found, self._probes)
        np.fmax.at(best, places.searchsorted(self._places[chosen]), products)
        return Similarity(best[:, 0], best[:, 1], best[:, 2:])


def _no_passages(model: int) -> Passages:
    return Passages(model, 0, np.empty(0, np.int64), np.empty(0, np.int64), ())


def _columns(signs: Array) -> Array:
    padded = np.zeros((len(signs), -(-signs.shape[1] // 8) * 8), np.uint8)
    padded[:, : signs.shape[1]] = signs
    return padded.view(np.uint64).T


def _extended(connection: Connection, old: Passages) -> Passages | None:
    wanted = {"model": old.model, "after": old.last}
    ((last, count, packed),) = connection.execute(vectors.SQL["passages"], wanted, binary=True)
    if not count:
        return None
    rows = np.frombuffer(packed, np.uint8).reshape(count, -1)
    message, digest = rows[:, :16].copy().view(">i8").T
    signs = _columns(rows[:, 16:])
    return Passages(
        old.model,
        last,
        np.concatenate([old.message, message]),
        np.concatenate([old.digest, digest]),
        tuple(map(np.concatenate, zip(old.signs or signs[:, :0], signs, strict=True))),
    )
