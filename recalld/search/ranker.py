"""From evidence to order. Pure arithmetic: a weighted sum of signals, each from 0 to about 1."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from recalld.core.periods import Period
from recalld.search.dense import Similarity
from recalld.search.index.segments import KINDS, Array, run_starts

WEIGHTS = {
    # Of the message:
    "words": 0.06,
    "window": 0.18,
    "meaning": 0.24,
    "pairs": 0.01,
    "substance": 0.16,
    "time": 0.40,
    "recency": 0.005,
    # Of its session:
    "session_words": 0.14,
    "session_meaning": 0.25,
    "session_pairs": 0.13,
    "session_support": 0.26,
    "session_brevity": 0.18,
}
_KIND_WEIGHTS = {"thinking": 0.85, "tool_call": 0.8, "tool_result": 0.7}
_KIND_WEIGHT = np.array([_KIND_WEIGHTS.get(kind, 1) for kind in KINDS], np.float32)
LONG_TERMS = 2000
_QUOTING = 0.3
_REPEAT = 0.7
_DAY = 86400


class CandidateSignals(msgspec.Struct):
    """A row for each candidate."""

    session: Array
    kind: Array
    at: Array
    length: Array
    words: Array
    window: Array
    session_words: Array
    session_length: Array
    quoting: Array
    similarity: Similarity | None
    pairs: Array
    """A column for each pair of the query's terms."""
    periods: Sequence[Period]


class Ranked(NamedTuple):
    rows: Array
    """Best first."""
    scores: Array
    repeats: Array
    """How many better candidates the same session has."""


def credit(kind: Array, length: Array) -> Array:
    """Tool output matches many things by chance, and so does a prompt that quotes whole files."""
    factor: Array = _KIND_WEIGHT[kind] * np.sqrt(LONG_TERMS / np.maximum(length, LONG_TERMS))
    return factor


def standing(quoting: Array) -> Array:
    """What a session says about the sessions that it quotes counts for less than they do."""
    return np.where(quoting, _QUOTING, 1)


def timeliness(at: Array, periods: Sequence[Period]) -> Array:
    """1 within a period. It fades slowly after one, since things are told after they happen."""
    nearest = np.full(len(at), np.inf)
    for start, end in periods:
        early, late = (start.timestamp() - at) / (2 * _DAY), (at - end.timestamp()) / (7 * _DAY)
        nearest = np.minimum(nearest, np.maximum(early, late))
    return np.where(nearest < 0, 1, 0.8 * np.exp(-nearest.clip(0)))


def signals(evidence: CandidateSignals) -> dict[str, Array]:
    _, session = np.unique(evidence.session, return_inverse=True)
    credited = credit(evidence.kind, evidence.length)
    words = _of_best(evidence.words * credited)
    session_words = _of_best(evidence.session_words)
    most = max(float(evidence.words.max()), 1e-9)
    lengths = np.log(evidence.session_length + 200)
    found = {
        "words": words,
        "window": _of_best(evidence.window * credited),
        "pairs": evidence.pairs.sum(1) * credited / most,
        "substance": np.log1p(evidence.length.clip(max=100) / 5) / 3 * credited,
        "time": timeliness(evidence.at, evidence.periods),
        "recency": _stretched(evidence.at.astype(float)),
        "session_words": session_words,
        "session_pairs": _session_best(evidence.pairs * credited[:, None], session) / most,
        "session_brevity": ((lengths.max() - lengths) / 5).clip(max=1),
    }
    if similarity := evidence.similarity:
        # What has no vector, yet or ever, is taken to be as near in meaning as it is in words.
        meaning = _stretched(0.6 * similarity.focused + 0.4 * similarity.cosine) * credited
        found["meaning"] = np.where(np.isnan(meaning), words, meaning)
        meaning = _stretched(_session_best(similarity.words, session))
        found["session_meaning"] = np.where(np.isnan(meaning), session_words, meaning)
    strength = found["window"] + found.get("meaning", words)
    found["session_support"] = np.log(np.bincount(session, np.exp(4 * strength)))[session] / 8
    for name in found:
        if name.startswith("session_"):
            found[name] = found[name] * credit(np.zeros_like(evidence.kind), evidence.length)
    return found


def rank(evidence: CandidateSignals, eligible: Array, first: Array) -> Ranked:
    """Order the `eligible` rows, with those flagged `first` ahead of all others.

    A session lends its full weight to its best message and less to each further one, so that one
    good session does not fill the page with its weak messages.
    """
    own, shared = np.zeros((2, len(eligible)))
    for name, values in signals(evidence).items():
        total = shared if name.startswith("session_") else own
        total += WEIGHTS[name] * values * standing(evidence.quoting)
    own += first * (1 + (own + shared).max())
    rows = np.flatnonzero(eligible)
    rows = rows[np.lexsort((-(own + shared)[rows], evidence.session[rows]))]
    starts = run_starts(evidence.session[rows])
    repeats = np.arange(len(rows)) - np.repeat(starts, np.diff(starts, append=len(rows)))
    scores = own[rows] + shared[rows] * _REPEAT**repeats
    order = np.argsort(-scores, kind="stable")
    return Ranked(rows[order], scores[order], repeats[order])


def _of_best(values: Array) -> Array:
    return values / max(float(values.max()), 1e-9)


def _stretched(values: Array) -> Array:
    """Scale to the range from 0 to 1, leaving NaN as it is."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    scaled: Array = (values - low) / np.fmax(high - low, 0.2)
    return scaled


def _session_best(columns: Array, session: Array) -> Array:
    """For each row, the sum over the columns of the best value that its session has."""
    best = np.full((session.max() + 1, columns.shape[1]), np.nan, columns.dtype)
    np.fmax.at(best, session, columns)
    totals: Array = best.sum(1)[session]
    return totals
