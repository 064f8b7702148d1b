"""Whether a note bears on a prompt enough to be injected unasked.

The thresholds were set on the tuning half of the prompts in `benchmarks/prompts`.
"""

import math
from collections.abc import Collection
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
_LEAST_COSINE = 0.17
_FULL_OVERLAP = 10


class Topic(NamedTuple):
    terms: list[str]
    """The prompt's distinct terms, but for those that any prompt may have."""

    @classmethod
    def of(cls, prompt: str) -> "Topic":
        found = dict.fromkeys(content_terms(prompt))
        return cls([term for term in found if term not in STOP_TERMS and term not in _CHATTER])


class Relevance(NamedTuple):
    strength: float
    why: str


def note_evidence(
    topic: Topic, counts: Collection[int], length: int, cosine: float | None, *, correction: bool
) -> Relevance | None:
    """Why a note is relevant, if it is.

    `counts` says how often the note has each term that it shares with the prompt, and `length` how
    many it has in all. A term that it repeats is its subject, and counts twice. Long texts share
    terms by chance, so theirs count for less. Missing a correction costs more than missing a note.
    """
    chance = max(len(topic.terms) / _SHORT_PROMPT, 1) * max(length / _SHORT_NOTE, 1)
    overlap = sum(min(count, 2) for count in counts) / math.sqrt(chance)
    if cosine is None:
        strength, passes = overlap / _FULL_OVERLAP, overlap >= 2
    else:
        strength = cosine + min(0.15 * overlap, 0.1 + 0.05 * overlap, 0.25)
        passes = cosine >= _LEAST_COSINE and strength >= (0.39 if correction else 0.52)
    return Relevance(strength, _explained(topic, len(counts), cosine)) if passes else None


def _explained(topic: Topic, shared: int, cosine: float | None) -> str:
    words = f"it has {shared} of the prompt's {len(topic.terms)} terms"
    return words if cosine is None else f"{words} and is near in meaning (cosine {cosine:.2f})"
