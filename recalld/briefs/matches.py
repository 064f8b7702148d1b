"""A prompt as it is weighed against a project's episodes, and what is found for it."""

from collections.abc import Sequence
from collections.abc import Set as AbstractSet
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

import numpy as np

from recalld.briefs.calls import Call
from recalld.briefs.commit_matches import CapturedCommit, Nearby
from recalld.briefs.intent import Intent, nearest_chore
from recalld.episodes import failures
from recalld.episodes.stored import StoredEpisode
from recalld.search.embedders import ModelError
from recalld.search.index.segments import Array
from recalld.search.index.terms import terms
from recalld.search.searcher import Searcher
from recalld.search.vectors import EmbeddingModel
from recalld.store.connection import Connection

LEAST_TERMS, LEAST_RARITY = 2, 1.5
"""What it takes to name a subject: this many terms that no chore has, with this much rarity."""
CERTAIN, STRONG, CLOSE = 1.0, 0.75, 0.6
"""Strengths."""

_MOST_TERMS = 200
_NEAR_A_CHORE = 0.6
_VARYING_RARITY = 0.05


class EpisodeMatch(NamedTuple):
    episode: StoredEpisode | None
    """None for a commit that no captured session made."""
    strength: float
    why: str
    shared: frozenset[str] = frozenset()
    """The prompt's terms that it is about."""
    commit: CapturedCommit | None = None
    fix: str = ""
    """How it mended the error that the prompt has."""
    answer: str = ""
    """What one of its turns concluded, if that says more of the prompt than its outcome does."""
    nearby: Nearby | None = None
    """For a commit that no captured session made, where to look."""

    @property
    def session(self) -> int | None:
        return self.episode.session if self.episode else None

    @property
    def at(self) -> datetime:
        if self.commit:
            return self.commit.item.at
        assert self.episode
        return self.episode.ended_at


class EpisodeMatches(NamedTuple):
    rivals: list[EpisodeMatch]
    """The best, and then those on the same subject, which may have overturned it."""
    others: list[EpisodeMatch]
    asked: bool = False
    """The prompt asks about the past."""
    later: Sequence[EpisodeMatch] = ()
    """After the best and on its subject, but further from the prompt. Told only as its reversal."""
    doubtful: bool = False
    """The best is only just near enough, and not worth telling if it was dropped."""

    @property
    def episodes(self) -> list[StoredEpisode]:
        further = [match for match in self.later if match not in self.others]
        return [match.episode for match in self.rivals + self.others + further if match.episode]


class WeighedPrompt:
    """A prompt whose terms each count by their rarity in one project's episodes."""

    def __init__(
        self, connection: Connection, searcher: Searcher, project: str, call: Call, intent: Intent
    ) -> None:
        self.connection, self.searcher = connection, searcher
        self.project, self.call, self.intent = project, call, intent
        self.corpus = searcher.episodes.corpus(connection, [project])
        self.errors = list(filter(failures.is_error, failures.telling_lines(call.prompt)))
        self._terms = intent.terms[:_MOST_TERMS]
        matches = self.corpus.match(self._terms)
        # An error's hashes and numbers differ each time, so lacking them counts against nothing.
        varying = np.array([bool(self.errors) and not term.isalpha() for term in self._terms])
        rarity = np.where(varying & (matches.sessions == 0), _VARYING_RARITY, matches.rarity)
        self.rarity: dict[str, float] = dict(zip(self._terms, rarity.tolist(), strict=True))
        self.terms = frozenset(self._terms)
        self.particular = self.terms.intersection(intent.particular_terms)
        self.shares: Array = (matches.scores / matches.idf) @ rarity / rarity.sum()
        """For each episode of the corpus, how much of the prompt it has, from 0 to 1."""
        self._mentions = matches.weights

    def shared_with(self, place: int) -> frozenset[str]:
        return frozenset(self._terms[at] for at in np.flatnonzero(self._mentions[place]))

    def terms_in(self, *texts: str) -> frozenset[str]:
        return self.terms.intersection(terms("\n".join(texts)))

    def weight(self, shared: AbstractSet[str]) -> float:
        return sum(self.rarity[term] for term in shared)

    def names_a_subject(self, shared: frozenset[str], rarity: float = LEAST_RARITY) -> bool:
        particular = shared & self.particular
        return len(particular) >= LEAST_TERMS and self.weight(particular) >= rarity

    @cached_property
    def meaning(self) -> tuple[EmbeddingModel, Array] | None:
        """The subject's vector, from the model whose stored vectors serve best."""
        try:
            model, meaning = self.searcher.understand(self.connection, self.intent.subject)
        except ModelError:  # Words alone decide. `health` says why.
            return None
        return (model, meaning.vector) if model else None

    @cached_property
    def vector(self) -> Array | None:
        """To compare with what is embedded now, though a former model may give the `meaning`."""
        if self.meaning is None:
            return None
        if self.searcher.embeds_with(self.meaning[0]):
            return self.meaning[1]
        vectors = self.searcher.embed([self.intent.subject])
        return None if vectors is None else vectors[0]

    @cached_property
    def chore_likeness(self) -> float:
        """Its cosine with the nearest chore. 0 with no model."""
        return 0 if self.vector is None else nearest_chore(self.searcher, self.vector)

    @property
    def is_chore(self) -> bool:
        return not self.intent.about_the_past and self.chore_likeness >= _NEAR_A_CHORE
