"""The current notes, kept in memory and indexed. One small query tells whether they changed."""

import threading
from collections.abc import Sequence
from functools import cached_property, reduce
from operator import xor
from typing import NamedTuple

import numpy as np

from recalld.history.directory import Reach
from recalld.notes.states import SQL, NoteState, decode
from recalld.search.index.segments import Array
from recalld.search.index.terms import hashed_terms, term_hash
from recalld.store.connection import Connection


class CachedNote(NamedTuple):
    note: NoteState
    digest: int
    terms: bytes


class NoteCache:
    """Never changed once made. A note's place is its index in `entries`, the newest first."""

    def __init__(self, by_stamp: dict[int, CachedNote]) -> None:
        self.by_stamp = by_stamp
        self.revision = reduce(xor, by_stamp, 0)
        self.entries = sorted(by_stamp.values(), key=lambda c: (c.note.at, c.note.id), reverse=True)
        self.notes = [entry.note for entry in self.entries]
        self.lengths = np.array([len(entry.terms) // 8 for entry in self.entries], np.int64)
        self._homes: dict[tuple[str | None, str | None, str | None], int] = {}
        homes = [self._homes.setdefault(_home(note), len(self._homes)) for note in self.notes]
        self._home_of = np.array(homes, np.int64)
        self.corrections = np.array([n.written.kind == "correction" for n in self.notes], bool)
        self.imported = np.array([n.written.by.origin == "import" for n in self.notes], bool)

    def visible(self, reach: Reach, session_id: str | None) -> Array:
        """A flag for each note."""
        flags = [
            reach.covers(project, tenant)
            and (None in (session, session_id) or session == session_id)
            for project, tenant, session in self._homes
        ]
        return np.array(flags, bool)[self._home_of]

    def within(self, reach: Reach, session_id: str | None) -> list[NoteState]:
        return [self.notes[at] for at in np.flatnonzero(self.visible(reach, session_id)).tolist()]

    def counts(self, terms: Sequence[str]) -> list[tuple[Array, Array]]:
        """For each term, the places of the notes that have it and how often each does."""
        hashes, places, counts = self._postings
        wanted = np.array([term_hash(term) for term in terms], np.uint64)
        spans = zip(hashes.searchsorted(wanted), hashes.searchsorted(wanted, "right"), strict=True)
        return [(places[start:end], counts[start:end]) for start, end in spans]

    @cached_property
    def _postings(self) -> tuple[Array, Array, Array]:
        hashes = np.frombuffer(b"".join(entry.terms for entry in self.entries), "<u8")
        order = hashes.argsort(kind="stable")
        hashes, places = hashes[order], np.repeat(np.arange(len(self.entries)), self.lengths)[order]
        first = np.ones(len(hashes), bool)
        first[1:] = (hashes[1:] != hashes[:-1]) | (places[1:] != places[:-1])
        starts = np.flatnonzero(first)
        return hashes[starts], places[starts], np.diff(starts, append=len(hashes))


def _home(note: NoteState) -> tuple[str | None, str | None, str | None]:
    written = note.written
    session = (written.by.session_id or "") if written.scope == "session" else None
    return written.project, written.tenant, session


def _entry(note: NoteState, digest: int) -> CachedNote:
    written = note.written
    body = [written.text]
    if correction := written.correction:
        body = [correction.wrong, correction.right, *correction.triggers]
    body += [recorded.anchor.partition(":")[2] for recorded in note.anchors]
    return CachedNote(note, digest, hashed_terms("\n".join(body)))


class _Loader:
    """Its keys are digests of content, so it is right for any database, a restored one too."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._cache = NoteCache({})

    def __call__(self, connection: Connection) -> NoteCache:
        ((revision,),) = connection.execute(SQL["revision"])
        with self._lock:
            if revision != self._cache.revision:
                self._cache = NoteCache(self._read(connection))
            return self._cache

    def _read(self, connection: Connection) -> dict[int, CachedNote]:
        """Fetch only what is new. A note that changes between the two queries is not missed."""
        entries = dict(self._cache.by_stamp)
        while True:
            ((stamps,),) = connection.execute(SQL["stamps"], binary=True)
            new = [stamp for stamp in stamps if stamp not in entries]
            for stamp, digest, text in connection.execute(SQL["by_stamp"], {"stamps": new}):
                entries[stamp] = _entry(decode(text), digest)
            if all(stamp in entries for stamp in new):
                return {stamp: entries[stamp] for stamp in stamps}


cached_notes = _Loader()
