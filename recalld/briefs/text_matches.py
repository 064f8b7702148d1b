"""The episodes that are near a prompt in words and in meaning.

Being on topic is not enough, as in one project everything is. An episode must have much of what is
rare in the prompt, and what would be cited of it must too. A question about the past asks for
history, so it gets the best there is. The thresholds were set with `benchmarks.replay`.
"""

import math
import re
from typing import NamedTuple

import numpy as np
from pgvector import HalfVector

from recalld.briefs.commit_matches import SQL
from recalld.briefs.matches import CERTAIN, CLOSE, STRONG, EpisodeMatch, WeighedPrompt
from recalld.briefs.relevance import Topic
from recalld.episodes import outcomes, stored
from recalld.search.query import Query

_SHORTLIST, _READ, _REPLIES_READ = 12, 6, 3
_WORDS, _WORDS_ALONE = 0.4, 0.85
"""What words count for in a strength: beside meaning, and with no model."""
_LEAST_COSINE, _TASK_COSINE, _LEAST_ASKED_COSINE = 0.42, 0.58, 0.25
_SAME_MEANING, _SOME_RARITY = 0.6, 0.9
"""At this cosine, this much rarity is enough to name a subject."""
_ASKED_RARITY = 0.25
_TOLD_SHARE, _TOLD_RARITY = 0.25, 4
"""What is cited has this share of the prompt's rarity, or of a long prompt this much."""
_LITTLE_RARITY, _SAID_RARITY, _MUCH_RARITY, _MUCH_COSINE = 0.5, 1.2, 2.1, 0.66
_SAME_ASK = 0.85
_SEARCHED, _LEAST_SEARCHED, _FOUND_BY_SEARCH = 3, 0.2, 0.2
_TICKET, _FEW_TERMS = re.compile(r"(?:#|/pull/|/issues/|\b[A-Za-z]{2,}-)(\d{2,6})\b"), 12
"""A short prompt with such a number is about that one, however like another it reads."""
_ANSWER_CHARACTERS, _ANSWER_GAIN = 400, 0.3


class _Evidence(NamedTuple):
    share: float
    cosine: float
    shared: frozenset[str]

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


def find(prompt: WeighedPrompt, least: float) -> list[EpisodeMatch]:
    """Those with at least this strength, the strongest first."""
    shares = _shortlist(prompt)
    if not shares or prompt.is_chore:
        return []
    near = {
        prompt.corpus.ids[place]: found
        for place, cosine in zip(shares, _cosines(prompt, list(shares)), strict=True)
        if _is_near(prompt, found := _Evidence(shares[place], cosine, prompt.shared_with(place)))
        and found.strength >= least
    }
    ids = sorted(near, key=lambda id: -near[id].strength)[:_READ]
    asked, matches = prompt.intent.about_the_past, []
    for episode in stored.by_ids(prompt.connection, [prompt.project], ids):
        found, said = near[episode.id], prompt.terms_in(episode.title, episode.outcome)
        strength = found.strength if asked else _for_a_task(prompt, episode, found, said, least)
        if not (episode.outcome and strength):
            continue
        answer = "" if asked else nearest_answer(prompt, episode)
        told = said | prompt.terms_in(answer)
        enough = min(_TOLD_SHARE * prompt.weight(prompt.terms), _TOLD_RARITY)
        if asked or strength > found.strength or prompt.weight(told) >= enough:
            shared = told | prompt.terms_in(episode.ask)
            matches.append(EpisodeMatch(episode, strength, found.why, shared, answer=answer))
    return matches


def _for_a_task(
    prompt: WeighedPrompt,
    episode: stored.StoredEpisode,
    found: _Evidence,
    said: frozenset[str],
    least: float,
) -> float:
    """Its strength, given the terms that its title and outcome have. 0 if they have too few."""
    own = Topic.of(episode.ask).terms
    if len(prompt.terms.intersection(own)) >= _SAME_ASK * max(len(own), len(prompt.terms)):
        return CERTAIN
    rarity = prompt.weight(said & prompt.particular)
    if rarity >= _MUCH_RARITY and found.cosine >= _MUCH_COSINE:
        # A plan or a pasted review has many other words, so its share is always small.
        return max(found.strength, CLOSE)
    if found.strength >= STRONG:
        return found.strength
    if rarity >= _SAID_RARITY:
        return least if found.cosine < _TASK_COSINE else found.strength  # At most another's rival.
    # A request in everyday words may be for work that was done. As a follow-up it seldom is.
    done_before = prompt.intent.is_request and episode.files and found.cosine >= _SAME_MEANING
    return min(found.strength, CLOSE) if done_before and rarity >= _LITTLE_RARITY else 0


def nearest_answer(prompt: WeighedPrompt, episode: stored.StoredEpisode) -> str:
    """A long episode settles more things than its outcome has room for. Empty if that will do."""

    def weight(text: str) -> float:
        return prompt.weight(prompt.terms_in(text))

    rows = prompt.connection.execute(SQL["replies"], {"ids": list(episode.detail.conclusions)})
    replies = sorted((text for (text,) in rows), key=weight, reverse=True)[:_REPLIES_READ]
    least = weight(episode.outcome) + _ANSWER_GAIN
    answers = (
        outcomes.summary(text, _ANSWER_CHARACTERS) for text in replies if weight(text) > least
    )
    answer = max(answers, key=weight, default="")
    return answer if weight(answer) > least else ""


def _shortlist(prompt: WeighedPrompt) -> dict[int, float]:
    """By its place in the corpus, how much of the prompt an episode has."""
    places = np.argsort(-prompt.shares)[:_SHORTLIST].tolist()
    shares = {place: prompt.shares.item(place) for place in places if prompt.shares[place]}
    if not prompt.intent.about_the_past:
        numbers = _TICKET.findall(prompt.call.prompt) if len(prompt.terms) <= _FEW_TERMS else []
        return {
            place: share
            for place, share in shares.items()
            if prompt.names_a_subject(shared := prompt.shared_with(place), _SOME_RARITY)
            and (not numbers or not shared.isdisjoint(numbers))
        }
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


def _is_near(prompt: WeighedPrompt, found: _Evidence) -> bool:
    unknown = math.isnan(found.cosine)
    if prompt.intent.about_the_past:
        return unknown or found.cosine >= _LEAST_ASKED_COSINE or found.share >= CLOSE
    if prompt.names_a_subject(found.shared):
        return unknown or found.cosine >= _LEAST_COSINE
    return found.cosine >= _SAME_MEANING and found.strength >= CLOSE


def _cosines(prompt: WeighedPrompt, places: list[int]) -> list[float]:
    """The mean of the episode's own and of its nearest turn's. NaN if it has neither."""
    if prompt.meaning is None:
        return [math.nan] * len(places)
    (model, vector), ids = prompt.meaning, [prompt.corpus.ids[place] for place in places]
    whole = prompt.corpus.cosines(prompt.connection, model, vector, places)
    wanted = {"ids": ids, "model": model, "vector": HalfVector(vector).to_text()}
    rows = prompt.connection.execute(SQL["nearest_turns"], wanted)
    nearest: dict[str, float] = dict(rows.fetchall())
    turns = np.array([nearest.get(id, math.nan) for id in ids])
    both = np.where(np.isnan(whole + turns), np.fmax(whole, turns), (whole + turns) / 2)
    return list(map(float, both))
