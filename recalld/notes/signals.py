"""How well each note answers one query, by words and by meaning."""

import math

import numpy as np

from recalld.notes.cache import NoteCache
from recalld.search.index.segments import Array

_K1, _B = 1.2, 0.75
_LEXICAL = 0.6
_IMAGINED_NOTES = 20  # Without them, a word that one of two notes has would count as common.
_SHARE, _SHARE_ALONE = 0.35, 0.25
_COSINE, _WITH_A_TERM, _WITH_TERMS = 0.5, 0.45, 0.35
_SAME_SHARE, _SAME_RARITY, _SAME_MEANING = 0.55, 0.75, 0.9


class Signals:
    """What one query says of each note, as arrays in the order of the cache."""

    def __init__(self, cache: NoteCache, visible: Array, terms: list[str]) -> None:
        self._visible = visible
        size, count = len(visible), int(visible.sum()) + _IMAGINED_NOTES
        norm = _K1 * (1 - _B + _B * cache.lengths / max(cache.lengths[visible].mean(), 1))
        self.bm25, self.share, self.rarest = np.zeros((3, size))
        self.terms = np.zeros(size, int)
        self.cosine: Array = np.full(size, np.nan)
        self.weights: dict[str, float] = {}
        for term, (places, times) in zip(terms, cache.counts(terms), strict=True):
            seen = visible[places]
            places, times = places[seen], times[seen]
            idf = math.log(1 + (count - len(places) + 0.5) / (len(places) + 0.5))
            self.weights[term] = idf
            self.bm25[places] += idf * times / (times + norm[places])
            self.share[places] += idf
            self.rarest[places] = self.rarest[places].clip(idf)
            self.terms[places] += 1
        total = sum(self.weights.values()) or 1
        self.bm25 /= total
        self.share /= total

    def meaning(self) -> Array:
        return np.asarray(np.nan_to_num(self.cosine).clip(0) * self._visible)

    def score(self) -> Array:
        """For a note with no vector, its share of the query stands in for its cosine."""
        meaning = np.where(np.isnan(self.cosine), self.share, self.meaning())
        return np.asarray(_LEXICAL * self.bm25 / (self.bm25.max() or 1) + (1 - _LEXICAL) * meaning)

    def relevant(self) -> Array:
        """One shared word is no match, unless it is half of the query."""
        meaning, several = self.meaning(), self.terms >= min(len(self.weights) / 2, 2)
        by_words = self.share >= np.where(np.isnan(self.cosine), _SHARE_ALONE, _SHARE)
        by_both = (self.share > 0) & (meaning >= np.where(several, _WITH_TERMS, _WITH_A_TERM))
        return np.asarray((by_words & several) | by_both | (meaning >= _COSINE))

    def on_subject(self) -> Array:
        """The notes that answer about as well as the best: by a rare word, not by common ones."""
        best, meaning = self.share.argmax(), self.meaning()
        near = self.share >= _SAME_SHARE * self.share[best]
        near &= (self.rarest >= _SAME_RARITY * self.rarest[best]) & (self.share > 0)
        if self.share[best] < _SHARE:
            near |= (meaning >= _SAME_MEANING * meaning.max()) & (meaning > 0)
        return np.asarray(near)
