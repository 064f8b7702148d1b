"""Whether a note bears on a prompt enough to be injected unasked.

The weights were fitted by logistic regression to the tuning projects of `benchmarks/prompts`, with
real prompts of another project as further negatives.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from recalld.search.index.terms import terms
from recalld.search.query_text import STOP_TERMS, content_terms

_CHATTER = frozenset(
    terms(
        "ahead already alright amazing another anything awesome back bye carry continue cool done"
        " else everything exactly fine get go going good got great hello help hey hi hmm keep know"
        " last later let like look lgtm make maybe much need next nice no nope not now oh ok okay"
        " one perfect please proceed really right say see seem sense something sorry sound still"
        " sure tell thank thanks thing think today try use wait want way well work wrong yeah yep"
        " yes yet"
    )
)
_SHORT_PROMPT, _SHORT_NOTE = 10, 40
_LEAST_COSINE = 0.2
_CORRECTION_ODDS, _NOTE_ODDS = -1.0, 0.0
"""In logs of odds, what it takes. Missing a correction costs more than missing a note."""
_LEAST_OVERLAP, _ODDS_PER_TERM = 2, 3.3
"""For words alone."""


class Topic(NamedTuple):
    terms: list[str]
    """The prompt's distinct terms, but for those that any prompt may have."""

    @classmethod
    def of(cls, prompt: str) -> "Topic":
        found = dict.fromkeys(content_terms(prompt))
        return cls([term for term in found if term not in STOP_TERMS and term not in _CHATTER])


class Relevance(NamedTuple):
    strength: float
    """The log of the odds that it is relevant."""
    why: str


class Shared(NamedTuple):
    """A term that a note and a prompt both have."""

    times: int
    """How often the note has it. One that it repeats is its subject."""
    rarity: float = 1
    """In the project's history, from 0 to 1."""
    rarity_in_notes: float = 1


def note_evidence(
    topic: Topic,
    shared: Sequence[Shared],
    length: int,
    cosines: Sequence[float],
    *,
    correction: bool,
) -> Relevance | None:
    """Why a note of `length` terms is relevant, if it is.

    `cosines` are those of the whole note and of any sides. There are none without a model.
    One shared word is no match: the meaning must be near too, if less so for a correction.
    Long texts share terms by chance, as do all texts the project's everyday words, so those
    count for less.
    """
    chance = max(len(topic.terms) / _SHORT_PROMPT, 1) * max(length / _SHORT_NOTE, 1)
    weights = [min(term.times, 2) * (1 + term.rarity) / 2 / math.sqrt(chance) for term in shared]
    several = len(shared) > 1
    if cosines:
        overlap = sum(w * t.rarity_in_notes**2 for w, t in zip(weights, shared, strict=True))
        odds = (
            -7.6
            + 8.8 * max(cosines)
            + 5.3 * sum(cosines) / len(cosines)
            + 4.2 * math.log1p(overlap) * (several or correction)
        )
        passes = odds >= (_CORRECTION_ODDS if correction else _NOTE_ODDS)
        passes &= several or max(cosines) >= _LEAST_COSINE
    else:
        odds = _ODDS_PER_TERM * (sum(weights) - _LEAST_OVERLAP)
        passes = odds >= 0 and (several or correction)
    return Relevance(odds, _explained(topic, len(shared), cosines)) if passes else None


def _explained(topic: Topic, shared: int, cosines: Sequence[float]) -> str:
    words = f"it has {shared} of the prompt's {len(topic.terms)} terms"
    return f"{words} and is near in meaning (cosine {max(cosines):.2f})" if cosines else words
