"""Reading the index. Segments never change, so what was read once is kept, within a bound."""

import threading
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from recalld.search.index import segments
from recalld.search.index.segments import MAX_DOCUMENTS, SQL, Array, Segment
from recalld.search.index.terms import term_hash
from recalld.search.index.view import IndexView
from recalld.store.connection import Connection

_LARGE_SEGMENT = 8192
_CACHE_BYTES, _CACHE_BYTES_A_DOCUMENT = 16 << 20, 48
_ENTRY_BYTES = 300

_Stored = tuple[bytes, bytes]
"""A term's places in one segment, and its counts. Most are too few to be worth an array."""
_NOTHING = b"", b""


class Matches(NamedTuple):
    """The documents that hold a term, as ascending places in a view, and how often each does."""

    places: Array
    counts: Array

    def counts_at(self, places: Array) -> Array:
        """Zero for a document without the term. There must be one with it."""
        found = self.places.searchsorted(places).clip(max=len(self.places) - 1)
        counts: Array = self.counts[found] * (self.places[found] == places)
        return counts


class IndexReader:
    """Thread-safe. Call both methods inside one `snapshot`."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._view = IndexView({}, np.empty(0, np.int64))
        self._small: dict[Segment, Array] = {}
        self._postings: dict[tuple[int, int], _Stored] = {}
        self._held = 0

    def view(self, connection: Connection) -> IndexView:
        listed = segments.list_segments(connection)
        removed = segments.read_numbers(connection, SQL["removals"])
        with self._lock:
            last = self._view
            if last.segments != listed or not np.array_equal(last.removed, removed):
                large = [segment for segment in listed if segment.size >= _LARGE_SEGMENT]
                base = last.base
                if base is None or not _still_holds(base, large, removed):
                    base = IndexView(_read_tables(connection, large, {}), removed)
                self._small = _read_tables(connection, listed[len(large) :], self._small)
                self._view = IndexView(self._small, removed, base)
            return self._view

    def matches(
        self, connection: Connection, view: IndexView, terms: Sequence[str]
    ) -> tuple[list[Matches], bool]:
        """The matches of each term, and whether every block that was needed was there."""
        hashes = [term_hash(term) for term in terms]
        found = {}
        wanted: dict[tuple[int, int], list[int]] = {}
        for segment in view.segments:
            for hashed in hashes:
                if cached := self._postings.get((segment.id, hashed)):
                    found[segment.id, hashed] = cached
                else:
                    block = hashed >> (64 - segment.bits)
                    wanted.setdefault((segment.id, block), []).append(hashed)
        whole, room = True, max(_CACHE_BYTES, _CACHE_BYTES_A_DOCUMENT * len(view))
        for segment_id, block, data in _read_blocks(connection, list(wanted)):
            whole &= data is not None
            for hashed in wanted[segment_id, block] if data else ():
                found[segment_id, hashed] = postings = _find(data, hashed)
                self._keep((segment_id, hashed), postings, room)
        return [
            _joined(view, [found.get((segment.id, hashed), _NOTHING) for segment in view.segments])
            for hashed in hashes
        ], whole

    def _keep(self, key: tuple[int, int], postings: _Stored, room: int) -> None:
        self._held += _ENTRY_BYTES + 3 * len(postings[1])
        if self._held > room:
            self._postings, self._held = {}, 0
        self._postings[key] = postings


def _still_holds(base: IndexView, large: list[Segment], removed: Array) -> bool:
    before, now = (np.sort(base.known_places(numbers)) for numbers in (base.removed, removed))
    return base.segments == large and np.array_equal(before, now)


def _read_tables(
    connection: Connection, listed: list[Segment], known: dict[Segment, Array]
) -> dict[Segment, Array]:
    return {
        segment: known[segment]
        if segment in known
        else segments.read_documents(connection, segment)
        for segment in listed
    }


def _read_blocks(
    connection: Connection, keys: list[tuple[int, int]]
) -> list[tuple[int, int, bytes]]:
    if not keys:
        return []
    # In order, as neighbours share pages; and as text, which psycopg need not look through.
    ids, blocks = (f"{{{','.join(map(str, part))}}}" for part in zip(*sorted(keys), strict=True))
    wanted = {"segments": ids, "blocks": blocks}
    return connection.execute(SQL["blocks"], wanted, binary=True).fetchall()


def _find(block: bytes, hashed: int) -> _Stored:
    """A query reads a block for each term and segment, and numpy takes ten times as long on one."""
    places = 8 + 8 * int.from_bytes(block[:8], "little")
    heads = memoryview(block)[8:places]
    hashes = heads.cast("Q")
    index = bisect_left(hashes, hashed)
    if index == len(hashes) or (size := hashes[index] - hashed + 1) > MAX_DOCUMENTS:
        return _NOTHING
    before = index + sum(heads.cast("H")[: 4 * index : 4])
    first, count = places + 2 * before, places + 2 * (len(block) - places) // 3 + before
    return block[first : first + 2 * size], block[count : count + size]


def _joined(view: IndexView, postings: list[_Stored]) -> Matches:
    places, counts = zip(*postings, _NOTHING, strict=True)
    offsets = np.repeat(view.offsets, list(map(len, counts)))
    offsets += np.frombuffer(b"".join(places), "<u2")
    return Matches(offsets, np.frombuffer(b"".join(counts), np.uint8))
