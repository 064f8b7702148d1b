"""Whether a note bears on a prompt enough to be injected unasked.

The thresholds were set on the tuning half of the prompts in `benchmarks/prompts`.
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
_LEAST_COSINE, _SUBJECT_COSINE, _EVERYDAY = 0.17, 0.2, 0.1
_LONG = 1.5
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


class Shared(NamedTuple):
    """A term that a note and a prompt both have."""

    times: int
    """How often the note has it. One that it repeats is its subject."""
    rarity: float = 1
    """In the project's history, from 0 to 1."""


def note_evidence(
    topic: Topic, shared: Sequence[Shared], length: int, cosine: float | None, *, correction: bool
) -> Relevance | None:
    """Why a note of `length` terms is relevant, if it is.

    One shared word is no match: the meaning must be near too, if less so for a correction's
    subject. Long texts share terms by chance, as do all texts the project's everyday words, so
    those count for less. Missing a correction costs more than missing a note.
    """
    chance = max(len(topic.terms) / _SHORT_PROMPT, 1) * max(length / _SHORT_NOTE, 1)
    weights = [min(term.times, 2) * (1 + term.rarity) / 2 for term in shared]
    overlap = sum(weights) / math.sqrt(chance)
    is_subject = correction and len(shared) == 1 and shared[0].times > 1 and chance <= _LONG
    if cosine is None:
        strength = overlap / _FULL_OVERLAP
        passes = overlap >= 2 and (len(shared) > 1 or is_subject)
    else:
        strength = cosine + min(0.15 * overlap, 0.1 + 0.05 * overlap, 0.25)
        if is_subject:
            passes = cosine >= _SUBJECT_COSINE + _EVERYDAY * (1 - shared[0].rarity)
        elif sum(term.rarity for term in shared) > 1 and overlap > 1:
            passes = cosine >= _LEAST_COSINE and strength >= (0.44 if correction else 0.55)
        else:
            passes = cosine >= (0.35 if correction else 0.5)
    return Relevance(strength, _explained(topic, len(shared), cosine)) if passes else None


def _explained(topic: Topic, shared: int, cosine: float | None) -> str:
    words = f"it has {shared} of the prompt's {len(topic.terms)} terms"
    return words if cosine is None else f"{words} and is near in meaning (cosine {cosine:.2f})"
