"""Exact BM25 over everything in scope: for messages, for runs of turns and for whole sessions.

Frequencies and lengths are those of the scope, so a word that fills one project counts for
little there, however rare it is elsewhere.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from recalld.search.index.reader import IndexReader, Matches
from recalld.search.index.segments import Array
from recalld.search.index.terms import hashed_terms, term_hash
from recalld.search.query_text import STOP_TERMS, QueryText
from recalld.search.scope import Scope
from recalld.store.connection import Connection

MAX_TERMS = 32
K1, B = 1.2, 0.75
WINDOW = np.array([0.35, 0.5, 1, 0.5, 0.35], np.float32)
WINDOW_B = 0.6
SESSION_K1, SESSION_B = 2.0, 0.6
_BATCH = 256
_FRAGMENT = 16
_STOP_HASHES = np.sort(np.array([term_hash(term) for term in STOP_TERMS], np.uint64))


def idf(frequency: int, total: int) -> float:
    return float(np.log1p((total - frequency + 0.5) / (frequency + 0.5)))


def saturation(count: Array, relative_length: Array, k1: float, b: float) -> Array:
    saturated: Array = count / (count + (k1 * (1 - b) + k1 * b * relative_length))
    return saturated


class Lexical:
    """The scores of one query. Only its `MAX_TERMS` rarest terms that occur at all are used."""

    def __init__(
        self, connection: Connection, reader: IndexReader, scope: Scope, wording: QueryText
    ) -> None:
        self._source = connection, reader
        self._view, self._scope = scope.view, scope
        self.whole = True
        """False once a block of the index was found missing."""
        terms, view, size = wording.terms, scope.view, scope.size
        self.matches, occurring = self._rarest(wording, size)
        self.cut = occurring > len(self.matches)
        self.idf = {term: idf(len(found.places), size) for term, found in self.matches.items()}
        self.unseen_idf = idf(0, size)
        absent = min(len(terms) - occurring, MAX_TERMS - len(self.matches))
        self.total_idf = sum(self.idf.values()) + absent * self.unseen_idf

        self.session_length = scope.session_length
        self._mean_length = max(float(self.session_length.sum()) / max(size, 1), 1)
        self.messages = np.zeros(len(view), np.float32)
        self.sessions = np.zeros(len(view.sessions))
        self._score()

    def holding_all(self, terms: Iterable[str]) -> Array:
        """Flag the documents in scope that have every one of `terms`."""
        wanted = list(dict.fromkeys(terms))
        known = self.matches | self._read([term for term in wanted if term not in self.matches])
        held = np.zeros(len(self._view), np.int16)
        for term in wanted:
            held[known[term].places] += 1
        return np.asarray((held == len(wanted)) & self._scope.mask)

    def windows(self, places: Array) -> Array:
        """BM25 of each message together with the turns around it, which count for less."""
        rows = self._view.windows(places, len(WINDOW) // 2)
        weights = WINDOW * (rows >= 0)
        # A huge neighbour must not dilute the score.
        lengths = self._view.length[rows]
        lengths = np.minimum(lengths, np.maximum(self._view.length[places, None], 1000))
        relative = (lengths * weights).sum(1) / (self._mean_length * WINDOW.sum())
        scores = np.zeros(len(places))
        for term, found in self.matches.items():
            near = (found.counts_at(rows) * weights).sum(1)
            scores += self.idf[term] * saturation(near, relative, K1, WINDOW_B)
        return scores

    def holding_a_pair(self, places: Array, pairs: Iterable[tuple[str, str]]) -> Array:
        """Flag those of `places` that have both terms of a pair, wherever they stand."""
        flags = np.zeros(len(places), bool)
        for pair in self._known(pairs):
            first, second = (self.matches[term].counts_at(places) > 0 for term in pair)
            flags |= first & second
        return flags

    def adjacent(self, texts: Sequence[str], pairs: Iterable[tuple[str, str]]) -> Array:
        """For each text and pair of terms, the pair's weight if they stand together there."""
        known = self._known(pairs)
        weights = np.zeros((len(texts), len(known)))
        if not weights.size:
            return weights
        hashed = [hashed_terms(text) for text in texts]
        hashes = np.frombuffer(b"".join(hashed), "<u8")
        owners = np.repeat(np.arange(len(texts)), [len(part) // 8 for part in hashed])
        content = _STOP_HASHES.take(_STOP_HASHES.searchsorted(hashes), mode="clip") != hashes
        hashes, owners = hashes[content], owners[content]
        for column, (first, second) in enumerate(known):
            at = np.flatnonzero(hashes[:-1] == np.uint64(term_hash(first)))
            at = at[
                (hashes[at + 1] == np.uint64(term_hash(second))) & (owners[at] == owners[at + 1])
            ]
            weights[owners[at], column] = (self.idf[first] + self.idf[second]) / 2
        return weights

    def _known(self, pairs: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
        return [pair for pair in pairs if pair[0] in self.idf and pair[1] in self.idf][:MAX_TERMS]

    def _rarest(self, wording: QueryText, size: int) -> tuple[dict[str, Matches], int]:
        """The terms to use, and how many occur at all."""

        def rarity(item: tuple[str, Matches]) -> float:
            frequency = len(item[1].places) * (_FRAGMENT if item[0] in wording.fragments else 1)
            return idf(min(frequency, size), size)

        kept: list[tuple[str, Matches]] = []
        occurring = 0
        ordered = sorted(wording.terms, key=term_hash)  # Those of one block are read together.
        for start in range(0, len(ordered), _BATCH):
            batch = self._read(ordered[start : start + _BATCH])
            found = [item for item in batch.items() if len(item[1].places)]
            occurring += len(found)
            kept = sorted(kept + found, key=rarity, reverse=True)[:MAX_TERMS]
        if wording.huge:  # Or many common terms would outweigh a few telling ones.
            kept = [item for item in kept if rarity(item) >= 0.7 * rarity(kept[0])]
        return dict(kept), occurring

    def _read(self, terms: Sequence[str]) -> dict[str, Matches]:
        connection, reader = self._source
        everywhere, whole = reader.matches(connection, self._view, terms)
        self.whole &= whole
        found = {}
        for term, (places, counts) in zip(terms, everywhere, strict=True):
            inside = self._scope.mask.take(places)
            if not inside.all():
                kept = np.flatnonzero(inside)
                places, counts = places.take(kept), counts.take(kept)
            found[term] = Matches(places, counts)
        return found

    def _score(self) -> None:
        view = self._view
        sessions = max(int(np.count_nonzero(self.session_length)), 1)
        relative = self.session_length / max(self.session_length.sum() / sessions, 1)
        for term, (places, counts) in self.matches.items():
            lengths = view.length.take(places) / self._mean_length
            np.add.at(self.messages, places, self.idf[term] * saturation(counts, lengths, K1, B))
            totals = np.bincount(view.session.take(places), counts, len(view.sessions))
            weight = idf(int(np.count_nonzero(totals)), sessions)
            self.sessions += weight * saturation(totals, relative, SESSION_K1, SESSION_B)
