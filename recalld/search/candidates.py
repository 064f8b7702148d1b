"""The messages that have a query's words, and those that match it exactly."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from recalld.search import ranker, scope
from recalld.search.index.segments import Array
from recalld.search.index.terms import fold, fold_text, is_hex
from recalld.search.index.view import IndexView
from recalld.search.lexical import Lexical
from recalld.search.query import Query
from recalld.search.query_text import Phrase, QueryText, content_terms
from recalld.store.connection import Connection

MESSAGES = 120
SESSIONS = 30
MAX_CHECKED = 20_000
NOWHERE = np.empty(0, np.intp)
_SHARED, _RECENT = 0.5, 0.005
"""The most that its session, and its time, add to a message's first score."""
_BATCH_TERMS = 1_000_000


class Candidates(NamedTuple):
    places: Array = NOWHERE
    exact: Array = NOWHERE
    """Those that have the `phrases`."""
    phrases: Sequence[Phrase] = ()
    open: bool = True
    """Whether others may join them by meaning alone."""


class SearchState(NamedTuple):
    """What the steps of one search share."""

    connection: Connection
    query: Query
    wording: QueryText
    view: IndexView
    lexical: Lexical
    notices: list[str]

    def texts(self, places: Array) -> list[str]:
        numbers = self.view.number[places].tolist()
        rows = self.connection.execute(scope.SQL["texts"], {"numbers": numbers}, binary=True)
        texts: dict[int, str] = dict(rows.fetchall())
        return [texts.get(number, "") for number in numbers]


def by_words(search: SearchState) -> Candidates:
    wording, lexical = search.wording, search.lexical
    if wording.phrases:
        exact = _having(search, wording.phrases)
        quoted = content_terms(" ".join(phrase.text for phrase in wording.phrases))
        if len(exact) or len(set(wording.terms) - set(quoted)) < 2:
            return Candidates(exact, exact, wording.phrases, open=False)
        search.notices.append("Nothing has the quoted text, so these match the words instead.")
    phrases = [wording.literal] if wording.literal else []
    exact = _having(search, phrases) if phrases else NOWHERE
    scores = lexical.messages
    if wording.parts is not None:
        name = fold(wording.literal.text) if wording.literal else ""
        if is_hex(name) or (len(exact) and name.replace("_", "").isalnum()):
            return Candidates(exact, exact, phrases, open=False)
        if wording.literal:
            whole = lexical.holding_all(wording.literal.terms)
            scores = scores * (whole | lexical.holding_all(wording.parts))
    places = np.append(_best(search, scores), exact)
    # One word is a look-up. Its meaning is tried only if it is a plain word that nothing has.
    return Candidates(places, exact, phrases, wording.parts is None or not (len(places) or phrases))


def _credited(search: SearchState, places: Array) -> Array:
    view = search.view
    credit = ranker.credit(view.kind[places], view.length[places])
    own: Array = search.lexical.messages[places] * credit
    return own


def _first_score(search: SearchState, places: Array) -> Array:
    """A first score that is cheap enough for every match."""
    view, lexical = search.view, search.lexical
    own = _credited(search, places)
    shared = lexical.sessions / max(lexical.sessions.max(initial=0), 1e-9)
    scores: Array = own / max(own.max(initial=0), 1e-9) + _SHARED * shared[view.session[places]]
    if search.wording.periods:
        scores += ranker.timeliness(view.at[places], search.wording.periods)
    scores *= ranker.standing(view.quoting[view.session[places]])
    scores += view.at[places] * 1e-12
    return scores


def _best(search: SearchState, bm25: Array) -> Array:
    """The best messages by their first score, and the best one of each top session.

    Only those above a floor of `bm25` are scored. It is lowered until none below could be chosen.
    """
    count, sessions = max(MESSAGES, 2 * search.query.limit), SESSIONS + search.query.limit
    floor = 0 if search.wording.periods else 0.6 * float(bm25.max(initial=0))
    while True:
        places = np.flatnonzero(bm25 > floor)
        if len(places) <= count and not floor:
            return places
        scores, session = _first_score(search, places), search.view.session[places]
        tops = np.zeros(len(search.view.sessions))
        np.maximum.at(tops, session, scores)
        leaders = np.flatnonzero(scores == tops[session])
        leaders = leaders[np.unique(session[leaders], return_index=True)[1]]
        leaders = leaders[np.argsort(-scores[leaders])[:sessions]]
        if len(places) <= count or (floor and len(leaders) < sessions):
            floor = floor / 2 if floor > bm25[places].max() / 4 else 0
            continue
        chosen = np.append(np.argpartition(-scores, count)[:count], leaders)
        needed = (scores[chosen].min() - _SHARED - _RECENT) * _credited(search, places).max()
        if floor <= max(needed, 0):
            best: Array = places[chosen]
            return best
        floor = max(float(needed), 0)


def _having(search: SearchState, phrases: Sequence[Phrase]) -> Array:
    """Read the messages that have the phrases' terms, best first, until enough of them match."""
    view, query = search.view, search.query
    possible = search.lexical.holding_all(term for phrase in phrases for term in phrase.terms)
    for phrase in phrases:
        if not phrase.terms:
            possible &= scope.containing(search.connection, view, max(phrase.text.split(), key=len))
    places = np.flatnonzero(possible)
    places = places[np.argsort(-_first_score(search, places))]
    found, checked, batch = NOWHERE, 0, 2 * query.limit + 20
    while len(places) and len(set(view.session[found] if query.sessions else found)) < query.limit:
        if checked >= MAX_CHECKED:
            search.notices.append(
                f"Only {checked:,} messages were checked for the exact text. "
                "Add a rarer word or a filter to reach the rest."
            )
            break
        fitting = int(view.length[places[:batch]].cumsum().searchsorted(_BATCH_TERMS))
        part, places = np.split(places, [max(fitting, 1)])
        texts = map(fold_text, search.texts(part))
        found = np.append(found, part[[all(p.spans(text) for p in phrases) for text in texts]])
        checked, batch = checked + len(part), min(2 * batch, 2000)
        if query.sessions:
            places = places[~np.isin(view.session[places], view.session[found])]
    return found
