"""Nearness in meaning: a shortlist by the signs of the vectors, then exact cosines.

The signs take 48 bytes for a passage and are scanned in memory, under the same filters as the
words. Unlike a graph index, that finds as much in a small project as in the whole history.
"""

import threading
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from recalld.search import vectors
from recalld.search.embedders import Meaning, ModelError, unit
from recalld.search.index.segments import Array
from recalld.search.index.terms import terms
from recalld.search.index.view import PROSE, IndexView
from recalld.search.lexical import Lexical
from recalld.search.query_text import STOP_TERMS
from recalld.search.scope import Scope
from recalld.search.signs import Signs, bitmap
from recalld.store.connection import Connection


class Passages(NamedTuple):
    model: int
    last: int = 0
    message: Array = np.empty(0, np.int64)
    signs: Signs = Signs()


class PassagesInScope(NamedTuple):
    model: int
    signs: Signs
    places: Array
    """For each passage, the place of its message in the view, or -1."""
    inside: Array
    """A bitmap of the passages."""
    unembedded: int
    """How many prose messages have none."""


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
        self._passages = Passages(0)
        self._view: IndexView | None = None
        self._places: Array = np.empty(0, np.intp)
        self._scoped = WeakKeyDictionary[Scope, PassagesInScope]()

    def read(
        self, connection: Connection, model: vectors.EmbeddingModel, scope: Scope
    ) -> PassagesInScope:
        with self._lock:
            passages, view = self._passages, scope.view
            if (
                passages.model != model.id
                or not model.last
                or len(passages.message) > 32 * len(view)
            ):
                passages, self._view = Passages(model.id), None
            while passages.last < model.last and (more := _extended(connection, passages)):
                passages = more
            if passages is not self._passages or view is not self._view:
                self._places = self._placed(passages.message, view)
                self._passages, self._view = passages, view
                self._scoped.clear()
            if scope not in self._scoped:
                self._scoped[scope] = _in_scope(passages, self._places, scope)
            return self._scoped[scope]

    def _placed(self, messages: Array, view: IndexView) -> Array:
        """Places in the base of the last view still hold if this one has the same base."""
        if self._view is None or view.base is None or view.base is not self._view.base:
            return view.places(messages)
        places = np.concatenate([self._places, np.full(len(messages) - len(self._places), -1)])
        moved = np.flatnonzero((places < 0) | (places >= len(view.base)))
        places[moved] = view.places(messages[moved])
        return places


class Dense:
    """The similarities of one query."""

    def __init__(
        self, passages: PassagesInScope, view: IndexView, meaning: Meaning, lexical: Lexical
    ) -> None:
        self._passages, self._view = passages, view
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

    def nearest(self, count: int) -> Array:
        """The places of about `count` messages whose signs differ least from the query's."""
        _, signs, places, inside, _ = self._passages
        if not len(places):
            return places
        if signs.dimensions != 8 * -(-self._probes.shape[1] // 8):
            raise ModelError("the model has changed since the history was embedded")
        return np.unique(places[signs.nearest(self._probes[1], inside, count)])

    def similarity(self, connection: Connection, places: Array) -> Similarity:
        numbers, dimensions = self._view.number[places], self._probes.shape[1]
        owners, found = vectors.read(connection, self._passages.model, numbers, dimensions)
        best = np.full((len(places), len(self._probes)), np.nan, np.float32)
        # einsum stays on this thread, whereas a matrix product waits for a pool of them.
        np.fmax.at(best, owners, np.einsum("pd,qd->pq", found, self._probes))
        return Similarity(best[:, 0], best[:, 1], best[:, 2:])


def _in_scope(passages: Passages, places: Array, scope: Scope) -> PassagesInScope:
    inside = np.append(scope.mask, False).take(places)
    late = np.append(scope.mask & (scope.view.kind <= PROSE), False)
    late[places] = False
    unembedded = int(np.count_nonzero(late))
    return PassagesInScope(passages.model, passages.signs, places, bitmap(inside), unembedded)


def _extended(connection: Connection, old: Passages) -> Passages | None:
    wanted = {"model": old.model, "after": old.last}
    ((last, count, packed),) = connection.execute(vectors.SQL["passages"], wanted, binary=True)
    if not count:
        return None
    rows = np.frombuffer(packed, np.uint8).reshape(count, -1)
    message = np.concatenate([old.message, rows[:, :8].copy().view(">i8")[:, 0]])
    return Passages(old.model, last, message, old.signs.extended(rows[:, 8:]))
