"""Reading the index. Segments never change, so what was read once is kept, within a bound."""

import threading
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from recalld.search.index import segments
from recalld.search.index.segments import DOCUMENT, KINDS, PLACE, SQL, Array, PostingBlock, Segment
from recalld.search.index.terms import term_hash
from recalld.store.connection import Connection

PROSE = KINDS.index("summary")
"""Kinds up to this one are what people and agents said to each other."""

_PROMPT = KINDS.index("prompt")
_QUOTING_TERMS = 20_000
_CACHE_BYTES = 16 << 20
_ENTRY_BYTES = 400
_NOTHING = (np.empty(0, np.uint16), np.empty(0, np.uint8))


class Matches(NamedTuple):
    """The documents that hold a term, as places in a `IndexView`, and how often each does."""

    places: Array
    counts: Array


class _Table:
    """One segment's documents by column, with its sessions numbered from zero."""

    def __init__(self, documents: Array) -> None:
        self.number, self.at, self.length, self.kind, self.subagent = (
            documents[name].copy() for name in ("number", "at", "length", "kind", "subagent")
        )
        self.sessions, inverse = np.unique(documents["session"], return_inverse=True)
        self.session = inverse.astype(np.uint16)


class IndexView:
    """All documents at one moment, as columns. A document is known by its place in them."""

    def __init__(self, tables: dict[Segment, _Table], removed: Array) -> None:
        self.tables = tables
        self.removed = removed
        parts = [*tables.values(), _Table(np.empty(0, DOCUMENT))]
        self.offsets = np.cumsum([0, *(len(part.number) for part in parts)]).tolist()
        self.number = np.concatenate([part.number for part in parts])
        self.at = np.concatenate([part.at for part in parts])
        self.length = np.concatenate([part.length for part in parts], dtype=np.float32)
        self.kind = np.concatenate([part.kind for part in parts])
        self.subagent = np.concatenate([part.subagent for part in parts])
        self.sessions = np.unique(np.concatenate([part.sessions for part in parts]))
        """`sessions.number` for each value of `session`."""
        self.session = np.concatenate(
            [self.sessions.searchsorted(part.sessions).take(part.session) for part in parts]
        )
        self._by_number = np.argsort(self.number, kind="stable")
        self._numbers = self.number[self._by_number]
        self.live = np.ones(len(self), bool)
        self.live[self.known_places(removed)] = False

    def __len__(self) -> int:
        return len(self.number)

    def places(self, numbers: Array) -> Array:
        """The place of each message, or -1."""
        if not len(self):
            return np.full(len(numbers), -1)
        found = self._numbers.searchsorted(numbers).clip(max=len(self) - 1)
        return np.where(self._numbers[found] == numbers, self._by_number[found], -1)

    def known_places(self, numbers: Array) -> Array:
        places = self.places(numbers)
        known: Array = places[places >= 0]
        return known

    def windows(self, places: Array, reach: int) -> Array:
        """A row for each place: the turns before it, itself and those after; -1 past an end."""
        turns, index = self._turns
        rows = np.full((len(places), 2 * reach + 1), -1)
        if len(turns):
            steps = index[places, None] + np.arange(-reach, reach + 1)
            near = turns[steps.clip(0, len(turns) - 1)]
            inside = (index[places, None] >= 0) & (steps >= 0) & (steps < len(turns))
            inside &= self.session[near] == self.session[places, None]
            inside &= self.subagent[near] == self.subagent[places, None]
            rows[inside] = near[inside]
        rows[:, reach] = places
        return rows

    @cached_property
    def quoting(self) -> Array:
        """Flag each session that is one vast prompt and little else, as other plugins write."""
        prompts, count = (self.kind == _PROMPT) & self.live, len(self.sessions)
        prompted = np.bincount(self.session[prompts], self.length[prompts], count)
        flags: Array = prompted >= _QUOTING_TERMS
        if flags.any():
            flags &= np.bincount(self.session[prompts], minlength=count) == 1
            flags &= prompted >= 0.9 * np.bincount(self.session, self.length * self.live, count)
        return flags

    @cached_property
    def _turns(self) -> tuple[Array, Array]:
        """The places of prose in conversation order, and each place's index in that, or -1."""
        turns = self._by_number[((self.kind <= PROSE) & self.live)[self._by_number]]
        turns = turns[np.argsort((2 * self.session + self.subagent)[turns], kind="stable")]
        index = np.full(len(self), -1, np.int32)
        index[turns] = np.arange(len(turns), dtype=np.int32)
        return turns, index


class IndexReader:
    """Thread-safe. Call both methods inside one `snapshot`."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._view = IndexView({}, np.empty(0, np.int64))
        self._postings: dict[tuple[int, int], tuple[Array, Array]] = {}
        self._held = 0

    def view(self, connection: Connection) -> IndexView:
        listed = segments.list_segments(connection)
        removed = segments.read_numbers(connection, SQL["removals"])
        with self._lock:
            last = self._view
            if list(last.tables) != listed or not np.array_equal(last.removed, removed):
                tables = {
                    segment: last.tables.get(segment)
                    or _Table(segments.read_documents(connection, segment))
                    for segment in listed
                }
                self._view = IndexView(tables, removed)
            return self._view

    def matches(
        self, connection: Connection, view: IndexView, terms: Sequence[str]
    ) -> tuple[list[Matches], bool]:
        """The matches of each term, and whether every block that was needed was there."""
        hashes = [term_hash(term) for term in terms]
        found = {}
        wanted: dict[tuple[int, int], list[int]] = {}
        for segment in view.tables:
            for hashed in hashes:
                if cached := self._postings.get((segment.id, hashed)):
                    found[segment.id, hashed] = cached
                else:
                    block = hashed >> (64 - segment.bits)
                    wanted.setdefault((segment.id, block), []).append(hashed)
        whole = True
        for segment_id, block, data in _read_blocks(connection, list(wanted)):
            whole &= data is not None
            for hashed in wanted[segment_id, block] if data else ():
                found[segment_id, hashed] = postings = _find(PostingBlock.decode(data), hashed)
                self._keep((segment_id, hashed), postings)
        return [
            _joined(view, [found.get((segment.id, hashed), _NOTHING) for segment in view.tables])
            for hashed in hashes
        ], whole

    def _keep(self, key: tuple[int, int], postings: tuple[Array, Array]) -> None:
        self._held += _ENTRY_BYTES + 3 * len(postings[0])
        if self._held > _CACHE_BYTES:
            self._postings, self._held = {}, 0
        self._postings[key] = postings


def _read_blocks(
    connection: Connection, keys: list[tuple[int, int]]
) -> list[tuple[int, int, bytes]]:
    if not keys:
        return []
    wanted = {"segments": [key[0] for key in keys], "blocks": [key[1] for key in keys]}
    return connection.execute(SQL["blocks"], wanted, binary=True).fetchall()


def _find(block: PostingBlock, hashed: int) -> tuple[Array, Array]:
    index = int(block.heads.searchsorted(np.uint64(hashed)))
    extra = int(block.heads[index]) - hashed if index < len(block.heads) else -1
    if not 0 <= extra <= int(PLACE):
        return _NOTHING
    start = index + int((block.heads[:index] & PLACE).sum())
    span = slice(start, start + extra + 1)
    return block.places[span].copy(), block.counts[span].copy()


def _joined(view: IndexView, postings: list[tuple[Array, Array]]) -> Matches:
    places, counts = zip(*postings, _NOTHING, strict=True)
    offsets = np.repeat(view.offsets[:-1], list(map(len, places)))
    return Matches(offsets + np.concatenate(places), np.concatenate(counts))
