"""Ranking episodes: by their own words, by their messages and by their commits."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple
from uuid import UUID

from recalld.core.text import storable
from recalld.episodes.views import Episode
from recalld.search.episode_index import SQL, Corpus
from recalld.search.query import Hit, Query
from recalld.search.query_text import content_terms, read_wording
from recalld.store.connection import Connection

_MESSAGE, _SUPPORT, _WORDS, _COMMIT = 0.5, 0.1, 0.4, 0.3
_DROPPED = ("gone", "never_committed")
_LASTING = ("standing", "changed")
_ALIKE, _VERY_ALIKE, _SAME_TERMS = 0.2, 0.35, 0.75
_NEARLY_AS_GOOD, _AS_GOOD = 0.5, 0.75
_MOST_TERMS = 256


class Scored(NamedTuple):
    id: str
    score: float
    hit: Hit | None
    """Its best message or commit."""
    has_answer: bool
    """Whether the best hit of all is a commit that it made."""


def ranked(connection: Connection, corpus: Corpus, query: Query, hits: list[Hit]) -> list[Scored]:
    """The best first. `hits` are the messages and commits that the query finds, in order."""
    messages = [UUID(hit.id) for hit in hits if hit.kind != "commit"]
    holders: dict[str, str] = dict(connection.execute(SQL["holding"], {"ids": messages}).fetchall())
    held: dict[str, list[Hit]] = defaultdict(list)
    for hit in hits:
        if holder := hit.episode or holders.get(hit.id):
            held[holder].append(hit)

    wording = read_wording(query.text, datetime.now(UTC), quotes=query.quotes)
    words = corpus.match(_terms(query.text)).scores.sum(1)
    words *= (query.ranking != "dense") / max(float(words.max(initial=0)), 1e-9)
    # What must match exactly, or in a certain kind of message, has only the hits to go by.
    is_open = not (wording.phrases or wording.parts or wording.huge or query.kinds)
    passing = _passing(connection, query) if query.filters else None
    best = max((hit.score for hit in hits), default=0) or 1
    found = []
    for id, own in zip(corpus.ids, words.tolist(), strict=True):
        its = held.get(id, [])
        if (its or (own and is_open)) and (passing is None or id in passing):
            first, *others = sorted((hit.score / best for hit in its), reverse=True) or [0]
            score = _WORDS * own + _MESSAGE * first + _SUPPORT * sum(others[:3]) / 3
            score += _COMMIT * any(hit.kind == "commit" for hit in its)
            has_answer = bool(its) and hits[0].episode == id
            found.append(Scored(id, round(score, 4), its[0] if its else None, has_answer))
    return sorted(found, key=lambda scored: -scored.score)


def _passing(connection: Connection, query: Query) -> set[str]:
    texts = {name: getattr(query, name) for name in ("tool", "machine", "branch")}
    texts["file"] = query.file and query.file.removeprefix("./")
    filters = {name: text and storable(text) for name, text in texts.items()}
    filters |= {"since": query.since, "until": query.until}
    filters["projects"] = None if query.projects is None else list(query.projects)
    return {id for (id,) in connection.execute(SQL["passing"], filters)}


def lasting_first(
    episodes: Sequence[Episode], found: Sequence[Scored], corpus: Corpus, text: str
) -> dict[int, int | None]:
    """The places of ranked episodes in their final order, each with that of its successor.

    Where two are on one subject and only one lasted, that one goes just ahead of the other.
    """
    ids = [episode.id for episode in episodes]
    likeness = corpus.likeness(ids) * (corpus.overlap(ids, _terms(text)) >= _SAME_TERMS)
    # A commit that answers the query puts its episode on the subject, in whatever words.
    likeness[:, [scored.has_answer for scored in found]] = 1
    order: dict[int, int | None] = {}
    for place, episode in enumerate(episodes):
        successors = [
            rival
            for rival, other in enumerate(episodes)
            if found[rival].score >= _NEARLY_AS_GOOD * found[place].score
            and _outlasts(other, episode, likeness[place, rival])
            and (episode.fate in _DROPPED or found[rival].score >= _AS_GOOD * found[place].score)
        ]
        order.setdefault(next(iter(successors), place), None)
        later = (rival for rival in successors if episodes[rival].started_at > episode.started_at)
        order[place] = next(later, None) if episode.fate in _DROPPED else None
    return order


def _outlasts(other: Episode, episode: Episode, likeness: float) -> bool:
    """A later conclusion outlasts talk and dropped work, as does earlier work that still stands."""
    if other.project != episode.project or other.fate in _DROPPED:
        return False
    if other.started_at <= episode.started_at:
        return episode.fate in _DROPPED and other.fate in _LASTING and likeness >= _VERY_ALIKE
    has_result = bool(other.outcome) or other.fate in _LASTING
    return episode.fate in (*_DROPPED, "no_edits") and has_result and likeness >= _ALIKE


def _terms(text: str) -> list[str]:
    return list(dict.fromkeys(content_terms(text)))[:_MOST_TERMS]
