"""What episodes are matched by: their words, held in memory, and their stored vectors.

Episodes are few beside messages, so their terms are read when a scope is first asked about, and
after that only for the episodes that are new.
"""

import threading
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from recalld.search import episode_terms
from recalld.search.embedders import ModelError
from recalld.search.index.segments import Array, read_numbers
from recalld.search.index.terms import HASH_BITS, term_hash
from recalld.search.lexical import K1, B, saturation
from recalld.store.connection import Connection
from recalld.store.queries import queries

SQL = queries("episode_index")

_SCOPES = 8
_IMAGINED_SESSIONS = 20  # Without them, a word that two of three sessions have would be common.
_MOST_NEW = 1 / 8
"""The share of the episodes that may be new or gone before all postings are sorted again."""
_EPISODE = np.dtype(
    [("number", "i8"), ("id", "O"), ("session", "i8"), ("digest", "i8"), ("terms", "O")]
)
_NO_EPISODES = np.empty(0, _EPISODE)


class TermMatches(NamedTuple):
    """A row for each episode of the corpus, and a column for each term."""

    weights: Array
    """How much the episode mentions the term."""
    sessions: Array
    """For each term, how many sessions have it. One long session does not make a term common."""
    rarity: Array
    """From 0 for a term of every session to 1 for a term of one, whatever the corpus's size."""
    idf: Array
    scores: Array
    """BM25, without the factor k1 + 1, so a row sums to less than `idf` does."""


class _Postings:
    """The terms of some episodes, sorted to find a term's episodes without reading them all."""

    def __init__(self, episodes: Array) -> None:
        self.numbers = episodes["number"].copy()
        keys, self._rows, ends = episode_terms.joined(episodes["terms"])
        self._doubled = keys.astype(np.uint16)
        sums = np.zeros(len(keys) + 1, np.uint32)
        np.cumsum(self._doubled, dtype=np.uint32, out=sums[1:])
        self.lengths = np.diff(sums[np.append(0, ends)]) / 2
        # A key's last bits become its index. So a plain sort will do, which a first prompt can
        # wait for. A hash keeps 40 bits of 48 among 200,000 episodes.
        self._index = np.uint64((1 << max(len(keys).bit_length(), 64 - HASH_BITS)) - 1)
        keys &= ~self._index
        keys |= np.arange(len(keys), dtype=np.uint32)
        keys.sort()
        self._keys = keys

    def of(self, term: str) -> tuple[Array, Array]:
        """The indexes in `numbers` of the episodes that have the term, and its weight in each."""
        hashed = np.uint64(term_hash(term))
        first = self._keys.searchsorted(hashed & ~self._index)
        after = self._keys.searchsorted(hashed | self._index, "right")
        indexes = (self._keys[first:after] & self._index).astype(np.intp)
        return self._rows[indexes], self._doubled[indexes] / np.float32(2)


class Corpus:
    """The episodes of one scope at one moment, by ascending number."""

    def __init__(self, episodes: Array, earlier: "Corpus | None" = None) -> None:
        self.episodes = episodes
        self.ids: list[str] = episodes["id"].tolist()
        self.sessions: Array = episodes["session"]
        """Each episode's `sessions.number`."""
        distinct, self._session_places = np.unique(self.sessions, return_inverse=True)
        self.session_count = len(distinct)
        numbers = episodes["number"]
        old = earlier._postings[0][0] if earlier else _Postings(_NO_EPISODES)
        is_new = _find(numbers, old.numbers) < 0
        gone = len(old.numbers) - np.count_nonzero(~is_new)
        if gone + np.count_nonzero(is_new) > _MOST_NEW * len(numbers):
            old, is_new[:] = _Postings(episodes), False
        self._postings: list[tuple[_Postings, Array]] = [
            (part, _find(part.numbers, numbers)) for part in (old, _Postings(episodes[is_new]))
        ]
        """Each with the places of its episodes, or -1 for one that has gone."""
        lengths = np.zeros(len(episodes), np.float32)
        for part, places in self._postings:
            lengths[places[places >= 0]] = part.lengths[places >= 0]
        self._lengths = lengths / max(float(lengths.sum()) / max(len(episodes), 1), 1)

    def match(self, terms: Sequence[str]) -> TermMatches:
        """`terms` are distinct, and few enough for a column each."""
        weights, scores = np.zeros((2, len(terms), len(self.ids)), np.float32)
        held = np.zeros((len(terms), self.session_count), bool)
        for column, term in enumerate(terms):
            for part, places in self._postings:
                rows, mentions = part.of(term)
                found = places[rows]
                found, mentions = found[found >= 0], mentions[found >= 0]
                weights[column, found] = mentions
                scores[column, found] = saturation(mentions, self._lengths[found], K1, B)
                held[column, self._session_places[found]] = True
        sessions = held.sum(1)
        idf = np.log1p((self.session_count - sessions + 0.5) / (sessions + 0.5))
        scores *= idf[:, None].astype(np.float32)
        total = self.session_count + _IMAGINED_SESSIONS
        rarity = np.minimum(np.log(total / (sessions + 1)) / np.log(total / 2), 1)
        return TermMatches(weights.T, sessions, rarity, idf, scores.T)

    def likeness(self, ids: Sequence[str]) -> Array:
        """For each two episodes, the cosine of their terms, of which the rare ones count most."""
        packed = self.episodes["terms"][[self._places[id] for id in ids]]
        owners, held, weights = episode_terms.unpack(packed)
        hashes, columns = np.unique(held, return_inverse=True)
        rows = np.zeros((len(ids), len(hashes)), np.float32)
        rows[owners, columns] = np.log1p(weights)
        distinct, counts = self._frequencies
        rows *= np.log1p(len(self.ids) / counts[distinct.searchsorted(hashes)])
        rows /= np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-9)
        return rows @ rows.T

    def overlap(self, ids: Sequence[str], terms: Sequence[str]) -> Array:
        """Of the `terms` that a row's episode is about, the share that a column's is about too."""
        matches = self.match(terms)
        about = matches.weights[[self._places[id] for id in ids]] >= episode_terms.SUMMARY
        shared = (about * matches.idf) @ about.T
        shares: Array = shared / shared.diagonal().clip(1e-9)[:, None]
        return shares

    @cached_property
    def _places(self) -> dict[str, int]:
        return {id: place for place, id in enumerate(self.ids)}

    @cached_property
    def _frequencies(self) -> tuple[Array, Array]:
        return np.unique(episode_terms.unpack(self.episodes["terms"])[1], return_counts=True)

    def cosines(
        self, connection: Connection, model: int, query: Array, places: Sequence[int]
    ) -> Array:
        """With the title and outcome of the episodes at `places`. NaN for one not embedded."""
        digests = self.episodes["digest"][list(places)].tolist()
        rows = connection.execute(SQL["vectors"], {"model": model, "digests": digests}, binary=True)
        vectors = {digest: np.frombuffer(data, ">f2")[2:] for digest, data in rows}
        if any(len(vector) != len(query) for vector in vectors.values()):
            raise ModelError("the model has changed since the history was embedded")
        return np.array([vectors[d] @ query if d in vectors else np.nan for d in digests])


class EpisodeIndex:
    """Thread-safe. It keeps the scopes that were asked about last."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._corpora: dict[frozenset[str] | None, tuple[int, Corpus]] = {}

    def corpus(self, connection: Connection, projects: Collection[str] | None) -> Corpus:
        scope = None if projects is None else frozenset(projects)
        within = None if projects is None else list(projects)
        ((stamp,),) = connection.execute(SQL["stamp"], {"projects": within})
        with self._lock:
            was, corpus = self._corpora.get(scope) or (None, Corpus(_NO_EPISODES))
            if stamp != was:
                numbers = read_numbers(connection, SQL["numbers"], projects=within)
                known = corpus.episodes
                new = _read(connection, numbers[_find(numbers, known["number"]) < 0])
                episodes = np.concatenate([known[_find(known["number"], numbers) >= 0], new])
                corpus = Corpus(episodes[episodes["number"].argsort(kind="stable")], corpus)
            self._corpora.pop(scope, None)
            self._corpora = dict([*self._corpora.items(), (scope, (stamp, corpus))][-_SCOPES:])
            return corpus


def _find(wanted: Array, ascending: Array) -> Array:
    """The index of each, or -1."""
    places = ascending.searchsorted(wanted)
    return np.where(np.append(ascending, -1)[places] == wanted, places, -1)


def _read(connection: Connection, numbers: Array) -> Array:
    """Those of these episodes that still exist."""
    wanted = {"numbers": f"{{{','.join(map(str, numbers.tolist()))}}}"}  # As text it is quicker.
    episodes = np.array(
        connection.execute(SQL["episodes"], wanted, binary=True).fetchall(), _EPISODE
    )
    absent = np.flatnonzero([terms is None for terms in episodes["terms"]])
    if len(absent):
        unstored = episodes["number"][absent].tolist()
        made = episode_terms.make(connection, unstored)
        for place, number in zip(absent, unstored, strict=True):
            episodes["terms"][place] = made.get(number, b"")
    return episodes
