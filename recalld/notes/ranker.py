"""The order in which notes answer one query."""

import math
from functools import lru_cache
from itertools import islice

import msgspec
import numpy as np

from recalld.notes.cache import NoteCache
from recalld.notes.events import SEVERITIES
from recalld.notes.signals import Signals
from recalld.notes.states import NoteState
from recalld.notes.views import Note
from recalld.search.index.segments import Array
from recalld.search.index.terms import fold
from recalld.search.query_text import Phrase, QueryText

_ARCHIVE = 0.5
_SHORTEST_QUOTE = 6

_phrase = lru_cache(maxsize=4096)(Phrase)


class Match(msgspec.Struct, frozen=True):
    note: Note
    score: float
    """From 0 to 1, by words and meaning. Corrections and exact matches go first regardless."""
    bm25: float
    """BM25 without its k1 + 1 factor, over the summed IDF of the query: from 0 to 1."""
    share: float
    """How much of the query's summed IDF is in the note: from 0 to 1."""
    terms: int
    """How many of the query's terms are in the note."""
    cosine: float | None
    trigger: str | None
    """The correction's trigger that the query holds, if any."""
    relevant: bool
    """False for a note that only shares a word or two with the query."""


def trigger_in(note: NoteState, folded: str) -> str | None:
    """The first of a correction's triggers that stands in `folded` as whole words."""
    triggers = note.written.correction.triggers if note.written.correction else ()
    return next((trigger for trigger in triggers if _phrase(trigger).spans(folded)), None)


class Ranking:
    """Corrections on the subject come first, then exact matches, then the rest by score."""

    def __init__(
        self, cache: NoteCache, visible: Array, signals: Signals, wording: QueryText
    ) -> None:
        self._cache, self._visible, self._signals, self._wording = cache, visible, signals, wording
        self._score, self._relevant = signals.score(), signals.relevant()
        self._corrections: list[int] = np.flatnonzero(cache.corrections & visible).tolist()
        self._triggers: dict[int, str] = {}
        self._exact: set[int] = set()
        self._leading: set[int] = set()

    def shortlist(self, text: str, size: int) -> list[int]:
        """The best candidates. Neither corrections nor exact matches are crowded out of them."""
        cache, wording, places = self._cache, self._wording, self._candidates()
        best = self._holding(places, wording.phrases, size)
        best += self._holding(places[~cache.imported[places]], wording.phrases, size)
        corrections = self._holding(places[cache.corrections[places]], wording.phrases, size)
        if literal := wording.literal:
            likely = places[self._having(literal.terms)[places]]
            self._exact = set(self._holding(likely, [literal], size))
        if wording.phrases:
            self._leading = set(corrections)
            self._relevant[best] = True
        else:
            folded = fold(text)
            found = ((at, trigger_in(cache.notes[at], folded)) for at in self._corrections)
            self._triggers = {at: trigger for at, trigger in found if trigger}
            self._leading = set(self._triggers)
            self._relevant[list(self._exact)] = True
            if best and self._relevant[top := max(self._exact or best, key=self._score.item)]:
                self._leading |= self._on_subject(corrections) | self._correcting(top)
        self._relevant[list(self._leading)] = True
        return sorted({*best, *corrections, *self._exact, *self._leading})

    def order(self, places: list[int], archived: set[int]) -> list[int]:
        def rank(at: int) -> tuple[bool, bool, bool, float, int]:
            correction = self._cache.notes[at].written.correction
            severity = SEVERITIES.index(correction.severity if correction else "normal")
            score = round(self._score.item(at) * (_ARCHIVE if at in archived else 1), 2)
            behind = not self._relevant[at], at not in self._leading, at not in self._exact
            return *behind, -score, severity

        return sorted(places, key=rank)

    def match(self, at: int, note: Note) -> Match:
        signals = self._signals
        arrays = self._score, signals.bm25, signals.share, signals.cosine
        score, bm25, share, cosine = (round(array.item(at), 4) for array in arrays)
        return Match(
            note,
            score,
            bm25,
            share,
            signals.terms.item(at),
            None if math.isnan(cosine) else cosine,
            self._triggers.get(at),
            bool(self._relevant[at]),
        )

    def _candidates(self) -> Array:
        """Places, the best first."""
        wording = self._wording
        wanted = self._visible & (self._relevant | (self._signals.share > 0) | (not wording.terms))
        if wording.parts:
            # One name or address means that one, and not another that looks like it.
            whole = [term for term in wording.terms[:1] if term not in wording.parts]
            wanted &= self._having(wording.parts) | self._having(whole or wording.parts)
        for phrase in wording.phrases:
            wanted &= self._having(phrase.terms)
        places = np.flatnonzero(wanted)
        return places[np.argsort(-(self._score + self._relevant)[places], kind="stable")]

    def _having(self, terms: list[str]) -> Array:
        """Flag the notes that have all of `terms`."""
        counts = np.zeros(len(self._visible), int)
        for places, _ in self._cache.counts(terms):
            counts[places] += 1
        return np.asarray(counts == len(terms))

    def _holding(self, places: Array, phrases: list[Phrase], most: int) -> list[int]:
        def holds(at: int) -> bool:
            folded = fold(self._cache.notes[at].written.text) if phrases else ""
            return all(phrase.spans(folded) for phrase in phrases)

        return list(islice(filter(holds, map(int, places)), most))

    def _on_subject(self, corrections: list[int]) -> set[int]:
        exact = self._exact.intersection(corrections)
        if self._exact and self._wording.parts:
            return exact
        near = self._signals.on_subject()
        return exact | {at for at in corrections if near[at]}

    def _correcting(self, place: int) -> set[int]:
        """The corrections that call something in this note wrong."""
        notes = self._cache.notes
        folded = "" if self._cache.corrections[place] else fold(notes[place].written.text)
        return {
            at
            for at in self._corrections
            if (correction := notes[at].written.correction)
            and _SHORTEST_QUOTE <= len(correction.wrong) <= len(folded)
            and _phrase(correction.wrong).spans(folded)
        }
