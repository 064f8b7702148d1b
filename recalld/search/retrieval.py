"""From candidates to hits: add those that are near in meaning, weigh them all, fetch the best."""

from typing import Any

import numpy as np
from psycopg.rows import dict_row

from recalld.search import ranker
from recalld.search.candidates import Candidates, SearchState
from recalld.search.dense import Dense
from recalld.search.excerpts import excerpt
from recalld.search.index.segments import Array
from recalld.search.query import Hit
from recalld.search.scope import SQL

NEAREST = 120
READ_CLOSELY = 60
MIN_COSINE = 0.25
"""Below this, a message that shares no word with the query is not a hit."""


def retrieve(search: SearchState, candidates: Candidates, dense: Dense | None) -> list[Hit]:
    query, places = search.query, candidates.places
    # Words that the model does not know all get much the same vector.
    widen = dense and candidates.open and (dense.legible or (len(places) and query.text.isascii()))
    if dense and widen:
        places = np.append(places, dense.nearest(max(NEAREST, 2 * query.limit)))
    places = np.unique(places)
    if not len(places):
        return []
    evidence = _evidence(search, places, dense)
    exact = np.isin(places, candidates.exact)
    sure = exact.copy()
    if evidence.similarity and widen:
        sure |= evidence.similarity.cosine >= MIN_COSINE
    eligible = sure | (evidence.words > 0)
    order = ranker.rank(evidence, eligible, exact)
    if len(search.lexical.matches) > 1 and evidence.words.any():
        evidence.pairs = _pairs(search, places, evidence, order)
        order = ranker.rank(evidence, eligible, exact)
    shown = order.repeats == 0 if query.sessions else slice(None)
    ranked = list(zip(order.rows[shown].tolist(), order.scores[shown].tolist(), strict=True))
    cosines = evidence.similarity.cosine if evidence.similarity else np.full(len(places), np.nan)
    hits: list[Hit] = []
    while ranked and (room := query.limit - len(hits)):
        page, ranked = ranked[:room], ranked[room:]
        stored = _stored(search, places[[row for row, _ in page]])
        for (row, score), fields in zip(page, stored, strict=True):
            if fields is None:
                search.lexical.whole = False
                continue
            text, spans = excerpt(fields.pop("text"), search.lexical.idf, candidates.phrases)
            if spans or sure[row]:  # Otherwise it is here because two terms share a hash.
                bm25 = search.lexical.messages[places[row]] / (search.lexical.total_idf or 1)
                hit = Hit(
                    **fields,
                    text=text,
                    highlights=spans,
                    score=round(score, 4),
                    bm25=round(float(bm25), 4),
                    cosine=None if np.isnan(cosines[row]) else round(float(cosines[row]), 4),
                )
                hits.append(hit)
    return hits


def _evidence(search: SearchState, places: Array, dense: Dense | None) -> ranker.CandidateSignals:
    view, lexical = search.view, search.lexical
    session = view.session[places]
    by_words = search.query.ranking != "dense"
    return ranker.CandidateSignals(
        session=session,
        kind=view.kind[places],
        at=view.at[places],
        length=view.length[places],
        words=lexical.messages[places] * by_words,
        window=lexical.windows(places) * by_words,
        session_words=lexical.sessions[session] * by_words,
        session_length=lexical.session_length[session],
        quoting=view.quoting[session],
        similarity=dense.similarity(search.connection, places) if dense else None,
        pairs=np.zeros((len(places), 0)),
        periods=search.wording.periods,
    )


def _pairs(
    search: SearchState, places: Array, evidence: ranker.CandidateSignals, order: ranker.Ranked
) -> Array:
    """The index has no positions, so the best hits are read to see which words stand together."""
    worthwhile = (evidence.length <= ranker.LONG_TERMS) & (evidence.words > 0)
    rows = order.rows[worthwhile[order.rows]][:READ_CLOSELY]
    rows = rows[search.lexical.holding_a_pair(places[rows], search.wording.pairs)]
    found = search.lexical.adjacent(search.texts(places[rows]), search.wording.pairs)
    pairs = np.zeros((len(places), found.shape[1]))
    pairs[rows] = found
    return pairs


def _stored(search: SearchState, places: Array) -> list[dict[str, Any] | None]:
    numbers = search.view.number[places].tolist()
    with search.connection.cursor(row_factory=dict_row, binary=True) as cursor:
        rows = {row.pop("number"): row for row in cursor.execute(SQL["hits"], {"numbers": numbers})}
    return [rows.get(number) for number in numbers]
