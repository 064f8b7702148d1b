"""What episodes are matched by: their words, held in memory, and their stored vectors.

Episodes are few beside messages, so their terms are read from the rows when a scope is first
asked about, and after that only for the rows that are new.
"""

import threading
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

import msgspec
import numpy as np

from recalld.episodes.stored import Detail
from recalld.search.embedders import ModelError
from recalld.search.index.segments import Array, read_numbers
from recalld.search.index.terms import hashed_terms, term_hash
from recalld.search.lexical import K1, B, saturation
from recalld.store.connection import Connection
from recalld.store.queries import queries

SQL = queries("episode_index")
HEADLINE, SUMMARY, SAID = 3.0, 1.5, 0.5
"""What one mention counts for: in a title or a commit's subject; in the ask, the outcome, a file's
path or a commit's body; in a follow-up or a reply that ends a turn."""

_SCOPES = 8
_IMAGINED_SESSIONS = 20  # Without them, a word that two of three sessions have would be common.
_BODY_CHARACTERS = 2000
_MOST_NEW = 1 / 8
"""The share of the episodes that may be new or gone before all postings are sorted again."""
_NO_HASHES = np.empty(0, np.uint64)


class _Document(NamedTuple):
    id: str
    session: int
    digest: int
    length: float
    hashes: Array
    weights: Array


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

    def __init__(self, documents: dict[int, _Document]) -> None:
        held = documents.values()
        self.numbers = np.fromiter(documents, np.int64)
        hashes = np.concatenate([_NO_HASHES, *(d.hashes for d in held)])
        order = hashes.argsort()
        self._hashes, self._starts = np.unique(hashes[order], return_index=True)
        self._starts = np.append(self._starts, len(order))
        rows = np.arange(len(held), dtype=np.int32)
        self._rows = np.repeat(rows, [len(d.hashes) for d in held])[order]
        self._weights = np.concatenate([np.empty(0, np.float32), *(d.weights for d in held)])[order]

    def of(self, term: str) -> tuple[Array, Array]:
        """The indexes in `numbers` of the episodes that have the term, and its weight in each."""
        hashed = np.uint64(term_hash(term))
        first, after = self._hashes.searchsorted(hashed), self._hashes.searchsorted(hashed, "right")
        span = slice(self._starts[first], self._starts[after])
        return self._rows[span], self._weights[span]


class Corpus:
    """The episodes of one scope at one moment, by ascending number."""

    def __init__(self, documents: dict[int, _Document], earlier: "Corpus | None" = None) -> None:
        self.documents = documents
        held = list(documents.values())
        self.ids = [document.id for document in held]
        self.sessions = np.array([document.session for document in held], np.int64)
        """Each episode's `sessions.number`."""
        self._digests = [document.digest for document in held]
        distinct, self._session_places = np.unique(self.sessions, return_inverse=True)
        self.session_count = len(distinct)
        lengths = np.array([document.length for document in held], np.float32)
        self._lengths = lengths / max(float(lengths.sum()) / max(len(held), 1), 1)
        numbers = np.fromiter(documents, np.int64)
        old = earlier._postings[0][0] if earlier else _Postings({})
        if len(np.setxor1d(numbers, old.numbers, assume_unique=True)) > _MOST_NEW * len(numbers):
            old = _Postings(documents)
        new = np.setdiff1d(numbers, old.numbers, assume_unique=True).tolist()
        self._postings: list[tuple[_Postings, Array]] = [
            (part, np.where(np.isin(part.numbers, numbers), numbers.searchsorted(part.numbers), -1))
            for part in (old, _Postings({number: documents[number] for number in new}))
        ]
        """Each with the places of its episodes, or -1 for one that has gone."""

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
        held = list(self.documents.values())
        documents = [held[self._places[id]] for id in ids]
        hashes = np.unique(np.concatenate([_NO_HASHES, *(d.hashes for d in documents)]))
        rows = np.zeros((len(documents), len(hashes)), np.float32)
        for row, document in zip(rows, documents, strict=True):
            row[hashes.searchsorted(document.hashes)] = np.log1p(document.weights)
        distinct, counts = self._frequencies
        rows *= np.log1p(len(self.ids) / counts[distinct.searchsorted(hashes)])
        rows /= np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-9)
        return rows @ rows.T

    def overlap(self, ids: Sequence[str], terms: Sequence[str]) -> Array:
        """Of the `terms` that a row's episode is about, the share that a column's is about too."""
        matches = self.match(terms)
        about = matches.weights[[self._places[id] for id in ids]] >= SUMMARY
        shared = (about * matches.idf) @ about.T
        shares: Array = shared / shared.diagonal().clip(1e-9)[:, None]
        return shares

    @cached_property
    def _places(self) -> dict[str, int]:
        return {id: place for place, id in enumerate(self.ids)}

    @cached_property
    def _frequencies(self) -> tuple[Array, Array]:
        hashes = [document.hashes for document in self.documents.values()]
        return np.unique(np.concatenate([_NO_HASHES, *hashes]), return_counts=True)

    def cosines(
        self, connection: Connection, model: int, query: Array, places: Sequence[int]
    ) -> Array:
        """With the title and outcome of the episodes at `places`. NaN for one not embedded."""
        digests = [self._digests[place] for place in places]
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
            was, corpus = self._corpora.get(scope) or (None, Corpus({}))
            if stamp != was:
                numbers = read_numbers(connection, SQL["numbers"], projects=within).tolist()
                known = corpus.documents
                known = known | _read(connection, [n for n in numbers if n not in known])
                corpus = Corpus({n: known[n] for n in numbers if n in known}, corpus)
            self._corpora.pop(scope, None)
            self._corpora = dict([*self._corpora.items(), (scope, (stamp, corpus))][-_SCOPES:])
            return corpus


def _read(connection: Connection, numbers: list[int]) -> dict[int, _Document]:
    documents = {}
    for row in connection.execute(SQL["texts"], {"numbers": numbers}, binary=True):
        number, id, session, digest, title, ask, outcome, files, encoded, said = row
        detail = msgspec.json.decode(encoded, type=Detail)
        headlines = [title, *(commit.subject for commit in detail.commits)]
        headlines += [request.title for request in detail.pull_requests]
        bodies = [commit.body for commit in detail.commits]
        bodies += [f"{request.url} {request.body}" for request in detail.pull_requests]
        summary = [ask, outcome, *files, *(body[:_BODY_CHARACTERS] for body in bodies)]
        fields = {HEADLINE: headlines, SUMMARY: summary, SAID: [said]}
        hashes, weights = _weighted(fields)
        documents[number] = _Document(id, session, digest, float(weights.sum()), hashes, weights)
    return documents


def _weighted(fields: dict[float, list[str]]) -> tuple[Array, Array]:
    hashed = [np.frombuffer(hashed_terms("\n".join(texts)), "<u8") for texts in fields.values()]
    hashes, places = np.unique(np.concatenate(hashed), return_inverse=True)
    mentions = np.repeat(list(fields), [len(part) for part in hashed])
    return hashes, np.bincount(places, mentions, len(hashes)).astype(np.float32)
