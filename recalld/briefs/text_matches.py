"""The episodes that are near a prompt in words and in meaning, and whether the nearest would help.

Being on topic is not enough, as in one project everything is. A question about the past asks for
history, so it gets the best there is. For any other prompt the odds of helping are reckoned, with
weights fitted by logistic regression to model-labelled pairs of real prompts and episodes.
"""

import math
import re
from statistics import fmean
from typing import NamedTuple

import numpy as np
from pgvector import HalfVector

from recalld.briefs.commit_matches import SQL
from recalld.briefs.matches import CERTAIN, CLOSE, EpisodeMatch, WeighedPrompt
from recalld.briefs.relevance import Topic
from recalld.episodes import stored
from recalld.search.query import Query

_SHORTLIST, _READ = 12, 6
_WORDS, _WORDS_ALONE = 0.4, 0.85
"""What words count for in a strength: beside meaning, and with no model."""
_LEAST_COSINE, _SOME_RARITY, _ASKED_RARITY = 0.25, 0.7, 0.25
_SAME_ASK = 0.85
_SEARCHED, _LEAST_SEARCHED, _FOUND_BY_SEARCH = 3, 0.2, 0.2
_TICKET, _FEW_TERMS = re.compile(r"(?:#|/pull/|/issues/|\b[A-Za-z]{2,}-)(\d{2,6})\b"), 12
_SAMPLE, _IMAGINED, _USUAL_COSINE, _LEAST_NEARER = 24, 6, 0.15, 0.33
"""How near the prompt is to any episode is taken from a sample, and from some imagined ones."""
_OTHERS, _ABSENT, _FULL_LEAD, _SEVERAL, _FEW_SESSIONS = 3, 0.2, 0.25, 4, 10
_NO_MEANING, _EDITED = 1.0, 0.75
"""In logs of odds: what meaning is taken to add where there is no model, and what edits do."""


class _Evidence(NamedTuple):
    session: int
    share: float
    shared: frozenset[str]
    cosine: float
    """Of its title and outcome, and of its nearest turns. NaN if none is embedded."""

    @property
    def strength(self) -> float:
        if math.isnan(self.cosine):
            return _WORDS_ALONE * self.share
        return _WORDS * self.share + (1 - _WORDS) * self.cosine

    @property
    def why(self) -> str:
        words = f"it has {len(self.shared)} of the prompt's terms"
        near = f" and is near in meaning (cosine {self.cosine:.2f})"
        return words if math.isnan(self.cosine) else words + near


class Nearest:
    """The episodes that have most of a prompt's rare terms."""

    def __init__(self, prompt: WeighedPrompt) -> None:
        self._prompt = prompt
        shares = _shortlist(prompt)
        cosines, self._usual = _cosines(prompt, list(shares))
        corpus = prompt.corpus
        found = {
            corpus.ids[at]: _Evidence(corpus.sessions.item(at), share, prompt.shared_with(at), near)
            for (at, share), near in zip(shares.items(), cosines, strict=True)
        }
        self._found = dict(sorted(found.items(), key=lambda item: -item[1].strength))

    def matches(self) -> list[EpisodeMatch]:
        """The strongest first. One whose ask the prompt repeats is certain."""
        prompt = self._prompt
        ids = [id for id, found in self._found.items() if self._is_near(found)][:_READ]
        matches = []
        for episode in stored.by_ids(prompt.connection, [prompt.project], ids):
            found, ask = self._found[episode.id], Topic.of(episode.ask).terms
            same = prompt.terms.intersection(ask)
            repeats = len(same) >= _SAME_ASK * max(len(ask), len(prompt.terms))
            if episode.outcome:
                strength = CERTAIN if repeats and prompt.names_a_subject(same) else found.strength
                shared = same | prompt.terms_in(episode.title, episode.outcome)
                matches.append(EpisodeMatch(episode, strength, found.why, shared))
        return sorted(matches, key=lambda match: -match.strength)

    def _is_near(self, found: _Evidence) -> bool:
        prompt = self._prompt
        if not (prompt.intent.about_the_past or prompt.names_a_subject(found.shared, _SOME_RARITY)):
            return False
        return math.isnan(found.cosine) or found.cosine >= _LEAST_COSINE or found.share >= CLOSE

    def may_help(self) -> bool:
        """Whether any is worth reading. For most prompts none is."""
        return any(
            self._has_all(found.shared) or self._odds(found, self._lead(found)) + _EDITED >= 0
            for found in filter(self._is_near, self._found.values())
        )

    def odds(self, episode: stored.StoredEpisode) -> float:
        """The log of the odds that it helps with a session's first prompt, less what it takes."""
        prompt, found = self._prompt, self._found[episode.id]
        said = prompt.terms_in(episode.title, episode.outcome)
        # Many sessions may have said all that a prompt says, and then none stands out.
        answers = self._has_all(said) and len(said & prompt.particular) >= _SEVERAL
        lead = _FULL_LEAD if answers else self._lead(found)
        return self._odds(found, lead) + _EDITED * bool(episode.files)

    def _odds(self, found: _Evidence, lead: float) -> float:
        """As far as they are known before the episode is read."""
        prompt = self._prompt
        if (nearer := found.cosine - self._usual) < _LEAST_NEARER:
            return -math.inf
        meaning = 4.7 * nearer - 2 * prompt.chore_likeness
        return (
            -4.1
            + (_NO_MEANING if math.isnan(meaning) else meaning)
            + 1.1 * found.share
            + 5.1 * lead
            + 0.5 * math.log(min(len(prompt.particular), 30))
            # Among few sessions, fewer are near by chance.
            + 0.4 * max(math.log(_FEW_SESSIONS / prompt.corpus.session_count), 0)
        )

    def _lead(self, found: _Evidence) -> float:
        """How far it stands out from the other sessions' episodes."""
        best_of = {each.session: each.strength for each in reversed(self._found.values())}
        others = sorted(strength for at, strength in best_of.items() if at != found.session)
        return min(found.strength - fmean([*[_ABSENT] * _OTHERS, *others][-_OTHERS:]), _FULL_LEAD)

    def _has_all(self, terms: frozenset[str]) -> bool:
        return len(terms) >= _SAME_ASK * len(self._prompt.terms)


def tickets(prompt: WeighedPrompt) -> set[str]:
    """A short prompt with such a number is about that one, however like another it reads."""
    return set(_TICKET.findall(prompt.call.prompt) if len(prompt.terms) <= _FEW_TERMS else ())


def _shortlist(prompt: WeighedPrompt) -> dict[int, float]:
    """By its place in the corpus, how much of the prompt an episode has."""
    places = np.argsort(-prompt.shares)[:_SHORTLIST].tolist()
    shares = {place: prompt.shares.item(place) for place in places if prompt.shares[place]}
    if not prompt.intent.about_the_past:
        if numbers := tickets(prompt):
            return {at: s for at, s in shares.items() if prompt.shared_with(at) & numbers}
        return shares
    if prompt.weight(prompt.particular) < _ASKED_RARITY:
        return {}  # "Why did it fail?" is about what the context holds.
    for rank, (place, share) in enumerate(_searched(prompt), 1):
        shares[place] = max(prompt.shares.item(place), share) + _FOUND_BY_SEARCH / rank
    return shares


def _searched(prompt: WeighedPrompt) -> list[tuple[int, float]]:
    """The episodes of the best messages, since an answer may lie in the middle of a turn."""
    subject, scope, own = prompt.intent.subject, frozenset([prompt.project]), prompt.call.session
    query = Query(subject, scope, _SEARCHED, sessions=True, exclude_session=own, quotes=False)
    hits = prompt.searcher.search(prompt.connection, query).results
    shares = {hit.id: hit.bm25 for hit in hits if hit.bm25 >= _LEAST_SEARCHED}
    rows = prompt.connection.execute(SQL["holding"], {"ids": list(shares)})
    places = {id: place for place, id in enumerate(prompt.corpus.ids)}
    holders = {message: places[episode] for message, episode in rows if episode in places}
    return [(holders[id], share) for id, share in shares.items() if id in holders]


def _cosines(prompt: WeighedPrompt, places: list[int]) -> tuple[list[float], float]:
    """Those of these episodes, and that of a usual one, which differs by project and by model."""
    if not places or prompt.meaning is None:
        return [math.nan] * len(places), math.nan
    (model, vector), corpus = prompt.meaning, prompt.corpus
    count, ids = len(corpus.ids), [corpus.ids[place] for place in places]
    sample = [at for at in range(0, count, -(-count // _SAMPLE)) if at not in places[:3]]
    whole, usual = np.split(
        corpus.cosines(prompt.connection, model.id, vector, places + sample), [len(places)]
    )
    wanted = {"ids": ids, "model": model.id, "vector": HalfVector(vector).to_text()}
    turns: dict[str, list[float]] = dict(
        prompt.connection.execute(SQL["nearest_turns"], wanted).fetchall()
    )
    cosines = []
    for id, own in zip(ids, whole.tolist(), strict=True):
        nearest = sorted(turns.get(id, []) + [own] * (not math.isnan(own)))[-3:]
        mean = fmean(nearest) if nearest else math.nan
        cosines.append(mean if math.isnan(own) else (own + mean) / 2)
    known = [*usual[~np.isnan(usual)].tolist(), *[_USUAL_COSINE] * _IMAGINED]
    return cosines, fmean(known)
