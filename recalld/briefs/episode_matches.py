"""The episodes that would change what an agent does with a prompt. For most prompts, none.

Being on topic is not enough, as in one project everything is. An episode must have most of what
is rare in the prompt, by the project's own history, and be near it in meaning. A question about
the past asks for history, so it gets the best there is. The thresholds were set on the tuning half
of `benchmarks.replay`.
"""

import math
import re
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

import numpy as np
from pgvector import HalfVector

from recalld.briefs import commit_matches
from recalld.briefs.calls import Call
from recalld.briefs.commit_matches import SQL, Commit
from recalld.briefs.intent import Intent, is_near_a_chore
from recalld.episodes import failures, outcomes, stored
from recalld.episodes.stored import StoredEpisode
from recalld.search.embedders import ModelError
from recalld.search.episode_index import Corpus
from recalld.search.index.segments import Array
from recalld.search.index.terms import terms
from recalld.search.query import Query
from recalld.search.searcher import Searcher
from recalld.store.connection import Connection

_PULL_REQUEST = re.compile(r"https://\S{1,300}?/(?:pull|merge_requests)/\d+")
_MOST_TERMS, _SHORTLIST = 200, 12
_LEAST_TERMS, _LEAST_RARITY, _COMMIT_RARITY = 2, 1.5, 0.6
_SEARCHED, _LEAST_SEARCHED, _FOUND_BY_SEARCH = 3, 0.2, 0.2
_ASKED, _UNASKED, _UNDER_WAY = 0.33, 0.36, 0.12
"""The strength that a question about the past needs, that a task does, and a follow-up besides."""
_BY_CHANCE, _MOST_BY_CHANCE = 0.031, 0.17
"""The best of many sessions is stronger by chance: by this for each unit of their logarithm."""
_LEAST_COSINE, _LEAST_ASKED_COSINE, _LEAST_TOLD = 0.42, 0.25, 0.25
_WORDS, _NO_MODEL = 0.4, 0.85
"""What words count for beside meaning, and alone."""
_RIVAL, _ALSO_ASKED = 0.7, 0.7
_SAME_SUBJECT, _RIVAL_RARITY = 0.6, 1.5
_TOLD_RARITY = 4
_ANSWER_CHARACTERS, _ANSWER_RARITY = 400, 0.3
_CERTAIN, _STRONG, _CLOSE = 1.0, 0.75, 0.6
_MOST_RIVALS, _MOST_OTHERS = 3, 3
_ERROR_RARITY, _ERROR_EPISODES = 1.0, 5


class Match(NamedTuple):
    episode: StoredEpisode | None
    """None for a commit that no captured session made."""
    strength: float
    why: str
    shared: frozenset[str] = frozenset()
    """The prompt's terms that its title, ask or outcome has."""
    commit: Commit | None = None
    fix: str = ""
    """How it mended the error that the prompt has."""
    answer: str = ""
    """What one of its turns concluded, if that says more of the prompt than its outcome does."""

    @property
    def session(self) -> int | None:
        return self.episode.session if self.episode else None

    @property
    def at(self) -> datetime:
        if self.commit:
            return self.commit.item.at
        assert self.episode
        return self.episode.ended_at


class Found(NamedTuple):
    rivals: list[Match]
    """The best, and then those on the same subject, which may have overturned it."""
    others: list[Match]
    asked: bool = False
    """The prompt asks about the past."""

    @property
    def episodes(self) -> list[StoredEpisode]:
        return [match.episode for match in self.rivals + self.others if match.episode]


class _Evidence(NamedTuple):
    words: float
    """How much of the prompt it has, from 0 to 1, each term counting by its rarity."""
    cosine: float
    shared: frozenset[str]

    @property
    def strength(self) -> float:
        if math.isnan(self.cosine):
            return _NO_MODEL * self.words
        return _WORDS * self.words + (1 - _WORDS) * self.cosine

    @property
    def why(self) -> str:
        words = f"it has {len(self.shared)} of the prompt's terms"
        near = f" and is near in meaning (cosine {self.cosine:.2f})"
        return words if math.isnan(self.cosine) else words + near


def for_prompt(connection: Connection, searcher: Searcher, project: str, call: Call) -> Found:
    intent = Intent.of(call.prompt, searcher)
    if len(intent.particular_terms) < _LEAST_TERMS and not (intent.about_the_past and intent.terms):
        return Found([], [])
    search = _Search(connection, searcher, project, call, intent)
    named = search.by_commit() + search.by_pull_request()
    if not named and (mended := search.citable(search.by_error())):
        return Found(mended, [])  # Whatever else was said of the error is a theory.
    likely = search.by_text()
    matches = search.citable(sorted(named + likely, key=lambda match: -match.strength))
    if not matches or matches[0].strength < search.least:
        return Found([], [])
    best, *rest = matches
    rivals = [match for match in rest if search.is_rival(match, best)][:_MOST_RIVALS]
    best = search.with_answer(best)
    if not intent.about_the_past:
        return Found([best, *rivals], [])
    least = max(_ASKED, _ALSO_ASKED * min(best.strength, _CLOSE))
    others = [match for match in rest if match not in rivals and match.strength >= least]
    return Found([best, *rivals], others[:_MOST_OTHERS], asked=True)


class _Search:
    def __init__(
        self, connection: Connection, searcher: Searcher, project: str, call: Call, intent: Intent
    ) -> None:
        self._connection, self._searcher = connection, searcher
        self._project, self._call, self._intent = project, call, intent
        self._corpus: Corpus = searcher.episodes.corpus(connection, [project])
        self._terms = intent.terms[:_MOST_TERMS]
        matches = self._corpus.match(self._terms)
        rarity = matches.rarity
        self._rarity: dict[str, float] = dict(zip(self._terms, rarity.tolist(), strict=True))
        self._words = (matches.scores / matches.idf) @ rarity / rarity.sum()
        self._mentions = matches.weights
        [(under_way,)] = connection.execute(SQL["under_way"], call.context)
        under_way = under_way or intent.is_reply
        chance = min(_BY_CHANCE * math.log1p(self._corpus.session_count), _MOST_BY_CHANCE)
        unasked = _UNASKED + chance + (_UNDER_WAY if under_way else 0)
        self.least = _ASKED if intent.about_the_past else unasked

    def by_error(self) -> list[Match]:
        """What mended an error that the prompt quotes."""
        connection, project = self._connection, self._project
        lines = failures.telling_lines(self._call.prompt)
        errors = [line for line in lines if failures.is_error(line) and self._is_rare(line)]
        if commit := commit_matches.quoting(connection, project, errors, self._is_rare):
            episode = commit_matches.maker(connection, project, commit)
            why = "its commit quotes the prompt's error"
            return [Match(episode, _CERTAIN, why, frozenset(self._terms), commit)]
        signatures = set(filter(None, map(failures.signature, errors)))
        why = "it met the prompt's error and mended it"
        return [
            Match(
                episode,
                _CERTAIN,
                why,
                frozenset(self._terms),
                fix=f"{met.diagnosis} {met.fix}".strip(),
            )
            for episode in stored.by_errors(connection, [project], signatures, _ERROR_EPISODES)
            for met in episode.detail.failures
            if met.fix and signatures.intersection(met.signatures)
        ]

    def by_commit(self) -> list[Match]:
        """What made the commit that the prompt describes."""
        connection, project, asked = self._connection, self._project, self._intent.about_the_past
        if not asked and not self._is_particular(frozenset(self._terms), _COMMIT_RARITY):
            return []
        commits = commit_matches.named(connection, project, self._rarity)[:2]
        if not commits or self._is_chore:
            return []
        why, shared = "its commit says what the prompt says", frozenset(self._terms)
        made = [
            Match(commit_matches.maker(connection, project, commit), _CERTAIN, why, shared, commit)
            for commit in commits
        ]
        near = commit_matches.around(connection, project, commits[0])[:2] if asked else []
        why = "it edited the files of the commit that the prompt describes, at about that time"
        return made + [Match(episode, _CLOSE, why) for episode in near if episode.outcome]

    def by_pull_request(self) -> list[Match]:
        """What opened a pull request whose address the prompt has."""
        if not (addresses := set(_PULL_REQUEST.findall(self._call.prompt)[:_MOST_RIVALS])):
            return []
        asked = {"project": self._project, "addresses": list(addresses)}
        ids = [id for (id,) in self._connection.execute(SQL["opening"], asked)]
        opened = stored.by_ids(self._connection, [self._project], ids)
        return [Match(episode, _CERTAIN, "it opened that pull request") for episode in opened]

    def by_text(self) -> list[Match]:
        corpus, asked = self._corpus, self._intent.about_the_past
        places = np.argsort(-self._words)[:_SHORTLIST].tolist()
        words = {place: self._words.item(place) for place in places if self._words[place]}
        if asked:
            for rank, (place, share) in enumerate(self._searched(), 1):
                words[place] = max(self._words.item(place), share) + _FOUND_BY_SEARCH / rank
        else:
            words = {p: share for p, share in words.items() if self._is_particular(self._shared(p))}
        if not words or self._is_chore:
            return []
        evidence = {
            corpus.ids[place]: _Evidence(words[place], cosine, self._shared(place))
            for place, cosine in zip(words, self._cosines(list(words)), strict=True)
            if math.isnan(cosine)
            or cosine >= (_LEAST_ASKED_COSINE if asked else _LEAST_COSINE)
            or (asked and words[place] >= _CLOSE)
        }
        return [
            Match(episode, found.strength, found.why, self._said(episode))
            for episode in stored.by_ids(self._connection, [self._project], evidence)
            for found in [evidence[episode.id]]
            if episode.outcome and (asked or self._is_told(episode))
        ]

    def _searched(self) -> list[tuple[int, float]]:
        """The episodes of the best messages, since an answer may lie in the middle of a turn."""
        scope, own = frozenset([self._project]), self._call.session
        subject = self._intent.subject
        query = Query(subject, scope, _SEARCHED, sessions=True, exclude_session=own, quotes=False)
        hits = self._searcher.search(self._connection, query).results
        shares = {hit.id: hit.bm25 for hit in hits if hit.bm25 >= _LEAST_SEARCHED}
        rows = self._connection.execute(SQL["holding"], {"ids": list(shares)})
        holders: dict[str, str] = dict(rows.fetchall())
        places = {id: place for place, id in enumerate(self._corpus.ids)}
        return [(places[holders[id]], shares[id]) for id in shares if holders.get(id, "") in places]

    def citable(self, matches: list[Match]) -> list[Match]:
        """Each episode once, and none that the context holds by itself."""
        ids = [match.episode.id for match in matches if match.episode]
        rows = self._connection.execute(SQL["citable"], self._call.context | {"ids": ids})
        left, kept = {id for (id,) in rows}, []
        for match in matches:
            if match.episode is None or match.episode.id in left:
                kept.append(match)
                left.discard(match.episode and match.episode.id)
        return kept

    def with_answer(self, match: Match) -> Match:
        """A long episode settles more things than its outcome has room for."""
        if match.episode is None or not (ids := list(match.episode.detail.conclusions)):
            return match

        def mass(text: str) -> float:
            return self._mass(frozenset(terms(text)))

        replies = [text for (text,) in self._connection.execute(SQL["replies"], {"ids": ids})]
        nearest = sorted(replies, key=mass, reverse=True)[:_MOST_RIVALS]
        answers = (outcomes.summary(reply, _ANSWER_CHARACTERS) for reply in nearest)
        answer = max(answers, key=mass, default="")
        better = mass(answer) > mass(match.episode.outcome) + _ANSWER_RARITY
        return match._replace(answer=answer) if better else match

    def is_rival(self, match: Match, best: Match) -> bool:
        least = min(_RIVAL_RARITY, _SAME_SUBJECT * sum(self._rarity.values()))
        least = max(least, _SAME_SUBJECT * self._mass(best.shared))
        same = self._mass(match.shared & best.shared) >= least
        return same and match.strength >= _RIVAL * min(best.strength, _STRONG)

    def _shared(self, place: int) -> frozenset[str]:
        return frozenset(self._terms[at] for at in np.flatnonzero(self._mentions[place]))

    def _mass(self, shared: frozenset[str]) -> float:
        return sum(self._rarity.get(term, 0) for term in shared)

    def _said(self, episode: StoredEpisode) -> frozenset[str]:
        said = terms(f"{episode.title} {episode.ask} {episode.outcome}")
        return frozenset(said).intersection(self._terms)

    def _is_told(self, episode: StoredEpisode) -> bool:
        """Whether what would be cited bears on the prompt, and not only some other part of it."""
        told = frozenset(terms(f"{episode.title} {episode.outcome}"))
        return self._mass(told) >= min(_LEAST_TOLD * sum(self._rarity.values()), _TOLD_RARITY)

    def _is_rare(self, text: str) -> bool:
        particular = frozenset(terms(text)).intersection(self._intent.particular_terms)
        return self._mass(particular) >= _ERROR_RARITY

    def _is_particular(self, shared: frozenset[str], rarity: float = _LEAST_RARITY) -> bool:
        particular = shared.intersection(self._intent.particular_terms)
        return len(particular) >= _LEAST_TERMS and self._mass(particular) >= rarity

    @cached_property
    def _meaning(self) -> tuple[int, Array] | None:
        """The model's id and the subject's vector."""
        try:
            model, meaning = self._searcher.understand(self._connection, self._intent.subject)
        except ModelError:  # Words alone decide. `health` says why.
            return None
        return (model.id, meaning.vector) if model else None

    @cached_property
    def _is_chore(self) -> bool:
        if self._intent.about_the_past or self._meaning is None:
            return False
        return is_near_a_chore(self._searcher, self._meaning[1])

    def _cosines(self, places: list[int]) -> list[float]:
        """The mean of the episode's own and of its nearest turn's. NaN if it has neither."""
        if self._meaning is None:
            return [math.nan] * len(places)
        (model, vector), ids = self._meaning, [self._corpus.ids[place] for place in places]
        whole = self._corpus.cosines(self._connection, model, vector, places)
        asked = {"ids": ids, "model": model, "vector": HalfVector(vector).to_text()}
        nearest: dict[str, float] = dict(
            self._connection.execute(SQL["nearest_turns"], asked).fetchall()
        )
        turns = np.array([nearest.get(id, math.nan) for id in ids])
        both = np.where(np.isnan(whole + turns), np.fmax(whole, turns), (whole + turns) / 2)
        return list(map(float, both))
