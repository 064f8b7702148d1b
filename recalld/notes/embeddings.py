"""Notes' vectors: made in the background, or by the search that first needs them."""

import threading
import time
from collections.abc import Sequence

import numpy as np

from recalld.core.instance import Instance
from recalld.notes.cache import NoteCache
from recalld.notes.states import SQL
from recalld.search import vectors
from recalld.search.index.segments import Array
from recalld.search.searcher import Searcher
from recalld.store.connection import Connection

_WHILE_SEARCHING = 8
_BATCH = 32


def embed_waiting(
    connection: Connection, instance: Instance, searcher: Searcher, seconds: float
) -> None:
    """Embed the notes that have no vector yet, for about this long."""
    if not instance.settings.embeddings.enabled:
        return
    model = vectors.register(connection, instance.settings.embeddings).id
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        waiting = connection.execute(SQL["unembedded"], {"model": model, "limit": _BATCH})
        if not _embed(connection, searcher, model, waiting.fetchall()):
            return


def _embed(
    connection: Connection, searcher: Searcher, model: int, notes: Sequence[tuple[str, int, str]]
) -> dict[int, bytes]:
    """Store a vector for each id, digest and text, and return them by digest."""
    made = searcher.embed([_unlabelled(text) for _, _, text in notes]) if notes else None
    if made is None:
        return {}
    stored = {}
    for (id, digest, _), vector in zip(notes, made.astype("<f2"), strict=True):
        row = {"id": id, "digest": digest, "model": model, "embedding": vector.tobytes()}
        connection.execute(SQL["add_vector"], row)
        stored[digest] = vector.tobytes()
    return stored


def _unlabelled(text: str) -> str:
    """The labels would draw every correction towards any prompt about a mistake."""
    rest = text.removeprefix("Wrong: ")
    return text if rest == text else rest.replace("\nRight: ", "\n", 1)


class _Matrix:
    """The vectors of the cached notes, a row for each place."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._key: object = None
        self._cache = NoteCache({})
        self._rows: Array = np.zeros((0, 0), np.float32)
        self._has: Array = np.zeros(0, bool)

    def __call__(
        self,
        connection: Connection,
        instance: Instance,
        searcher: Searcher,
        cache: NoteCache,
        text: str,
        wanted: Array,
    ) -> Array | None:
        """The cosine of `text` with each note: NaN for one with no vector, None with no model.

        `wanted` are the places that matter, the most urgent first.
        """
        settings = instance.settings.embeddings
        query = searcher.embed([text]) if settings.enabled else None
        if query is None:
            return None
        model, dimensions = vectors.register(connection, settings).id, query.shape[1]
        with self._lock:
            self._follow(cache, (settings, model), dimensions)
            rows, has = self._rows, self._has
        if lacking := wanted[~has[wanted]].tolist():
            entries = [cache.entries[place] for place in lacking]
            ids = {"model": model, "ids": [entry.note.id for entry in entries]}
            stored = connection.execute(SQL["vectors"], ids, binary=True).fetchall()
            found: dict[int, bytes] = dict(stored)
            new = [entry for entry in entries if entry.digest not in found][:_WHILE_SEARCHING]
            texts = [(entry.note.id, entry.digest, entry.note.written.text) for entry in new]
            found |= _embed(connection, searcher, model, texts)
            for place, entry in zip(lacking, entries, strict=True):
                if len(vector := found.get(entry.digest, b"")) == 2 * dimensions:
                    rows[place] = np.frombuffer(vector, "<f2")
                    has[place] = True
        return np.where(has, rows @ query[0], np.nan)

    def _follow(self, cache: NoteCache, key: object, dimensions: int) -> None:
        same_model = key == self._key and dimensions == self._rows.shape[1]
        if same_model and cache is self._cache:
            return
        rows = np.zeros((len(cache.entries), dimensions), np.float32)
        has = np.zeros(len(cache.entries), bool)
        if same_model:
            old = {self._cache.entries[at].digest: at for at in np.flatnonzero(self._has).tolist()}
            before = np.array([old.get(entry.digest, -1) for entry in cache.entries], np.int64)
            has = before >= 0
            rows[has] = self._rows[before[has]]
        self._key, self._cache, self._rows, self._has = key, cache, rows, has


cosines = _Matrix()
